"""Policies and predictors that are written in Python."""

import copy
from collections.abc import Callable
from typing import SupportsIndex, TypeAlias

from ._native import Cluster, Submission
from ._types import Duration

Policy: TypeAlias = Callable[[Cluster], SupportsIndex | None]
"""Returns one of `cluster.waiting["job"]` to start it now, or None to start no more.

It is called after each instant's submissions and ends, and again after each start, for as long as
some waiting job fits.
"""


class RuntimePredictor:
    """The base class of a predictor of your own. Only `forecast` is required.

    It hears of jobs in time order, and of a runtime only once the job has ended.
    """

    def forecast(self, job: Submission) -> Duration | tuple[Duration, Duration, Duration] | None:
        """How long `job` will run, or (mean, median, upper), or None to abstain."""
        raise NotImplementedError(f"{type(self).__name__} must define forecast")

    def on_start(self, job: Submission, now: float) -> None:
        """`job` started."""

    def on_finish(self, job: Submission, runtime: float, status: str, now: float) -> None:
        """`job` ended. `status` is a word such as "completed", "failed" or "timeout"."""


Choice: TypeAlias = str | tuple[str, Callable[[], object]]
"""A built-in's name, or a name and a function that gives the object for each run."""


def policy_choice(policy: str | Policy, *, copies: bool) -> Choice:
    """With `copies`, each run gets a deep copy of your own."""
    if not isinstance(policy, str) and (isinstance(policy, type) or not callable(policy)):
        raise TypeError(f"policy: expected a name or a function, found {policy!r:.60}")
    return _choice(policy, copies)


def predictor_choice(predictor: str | RuntimePredictor, *, copies: bool) -> Choice:
    """With `copies`, each run gets a deep copy of your own."""
    if not isinstance(predictor, str | RuntimePredictor):
        raise TypeError(f"expected a name or a RuntimePredictor, found {predictor!r:.60}")
    return _choice(predictor, copies)


def _choice(given: object, copies: bool) -> Choice:
    if isinstance(given, str):
        return given
    name = getattr(given, "__name__", type(given).__name__)
    return name, (lambda: copy.deepcopy(given)) if copies else (lambda: given)
