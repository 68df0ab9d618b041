"""Scoring a predictor of runtimes without letting it see the future."""

from dataclasses import dataclass, field
from typing import Unpack

from . import _native, _values
from ._types import Arrays, Progress, Record, Table
from .columns import Columns
from .contenders import RuntimePredictor, predictor_choice
from .jobs import Jobs, native_jobs
from .predictor import LEARNING, Learning


@dataclass(frozen=True)
class Evaluation:
    """A predictor's forecasts of the test jobs."""

    scores: Record
    """`jobs`, `r2`, `rmse`, `mae`, `log_mae`, `bias`, `underestimated` and `coverage`."""
    _arrays: Arrays = field(repr=False)

    def columns(self) -> Columns:
        """Each test job's row as `job`, its `runtime`, and the `mean`, `median` and `upper`."""
        return Columns(self._arrays, durations=["runtime", "mean", "median", "upper"])


def evaluate(
    jobs: Jobs | Table,
    predictor: str | RuntimePredictor = "learned",
    *,
    split: str = "temporal",
    progress: Progress | None = None,
    **options: Unpack[Learning],
) -> Evaluation:
    """Replays `jobs` to `predictor`, and scores its forecasts of a fifth of them.

    `predictor` is "learned", "requested", "last-two", "actual" or your own. Under the temporal
    split the last fifth is scored, and the predictor hears of each job's end as it would in
    service. The other splits are those of `foresched evaluate --split`.
    """
    _values.check_keys(options, LEARNING)
    choice = predictor_choice(predictor, copies=False)
    given = {**options, "split": split, "progress": progress}
    return Evaluation(*_native.evaluate(native_jobs(jobs), choice, given))
