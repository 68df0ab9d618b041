"""Replays of jobs under scheduling policies."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Literal, TypeAlias, Unpack

import numpy as np

from . import _native, _values
from ._types import Arrays, Progress, Record, Table
from .columns import Columns
from .contenders import Choice, Policy, RuntimePredictor, policy_choice, predictor_choice
from .jobs import Jobs, native_jobs
from .predictor import Learning
from .site import Site, native_site

Contender: TypeAlias = str | Policy | tuple[str | Policy, str | RuntimePredictor]
"""A policy, or a policy with its source of estimates."""


class Rules(Learning, total=False):
    """What happens at a job's limit and at its estimate."""

    overrun: bool
    """Lets jobs run past their limits, where they would be killed."""
    hard_limit: Literal["median", "upper"] | None
    """Kills jobs at this figure of their forecasts, to see what that would cost."""
    correction: Literal["request", "stepped", "doubling", "ask-again"]
    """What replaces an estimate that a running job outlives: "stepped" by default."""


class Options(Rules, total=False):
    """How jobs are replayed. These are the options of `foresched simulate`."""

    load: float | None
    """Makes jobs arrive this many times as often."""
    feedback: bool
    """Makes users wait for their results before they submit again."""
    depth: int | None
    """How many waiting jobs hold reservations under "conservative". By default all do."""
    by: Iterable[Literal["size", "length", "partition", "cause"]]
    """Adds a `breakdown` of the metrics."""
    progress: Progress | None


_FATES = np.array(_native.fates(), object)
_OPTIONS = frozenset(Options.__annotations__)


@dataclass(frozen=True)
class Schedule:
    """What happened in one simulation."""

    metrics: Record
    """`jobs`, `wait` with its `mean`, `median`, `p95`, `p99` and `max`, `bounded_slowdown`,
    `utilisation` and the rest of a result of `foresched simulate --json`."""
    _arrays: Arrays = field(repr=False)

    def columns(self) -> Columns:
        """`start`, `end`, `wait` and `fate` for each row of the jobs, in their order.

        A job that never ran has NaN. With `explain`, there are also `waited_for` and `rejected`.
        """
        arrays = self._arrays | {"fate": _FATES[self._arrays["fate"]]}
        return Columns(arrays, instants=["start", "end"], durations=["wait"])


@dataclass(frozen=True)
class Comparison:
    """How some contenders fared on the same jobs."""

    procs: int
    repeats: int
    test_period_only: bool
    """Whether only the last fifth of the jobs was scored, as "paper" had seen the rest."""
    depth: int | None
    results: list[Record]
    """For each contender, the metrics of its first run and the means `over_repeats`."""

    def columns(self) -> Columns:
        """A row for each contender: the means over the runs, each with its 95% margin."""
        arrays = {
            name: np.array([result[name] for result in self.results], object)
            for name in ("policy", "estimates")
        }
        for name in ("mean_wait", "p95_wait", "longest_wait", "bounded_slowdown"):
            figures = [result["over_repeats"][name] for result in self.results]
            arrays[name] = np.array([figure["mean"] for figure in figures], float)
            arrays[f"{name}_margin"] = np.array([figure["margin"] for figure in figures], float)
        return Columns(arrays, durations=[name for name in arrays if "wait" in name])


def simulate(
    jobs: Jobs | Table,
    *,
    procs: int | None = None,
    site: Site | None = None,
    policy: str | Policy = "easy",
    estimates: str | RuntimePredictor | None = None,
    explain: bool = False,
    **options: Unpack[Options],
) -> Schedule:
    """Replays `jobs` on a pool of `procs` processors or on a `site`. A log may state its own size.

    `policy` is "fcfs", "sjf", "srtf", "easy", "easy-sjbf", "conservative", "predictive", "site",
    "site-predictive", "workflow", or a function. `estimates` is "requested", "actual", "last-two",
    "paper", "learned", or a `RuntimePredictor`. It is "learned" by default for "workflow" and the
    predictive policies, and otherwise "requested".

    An exception in your own policy or predictor is raised from here as it is.
    """
    choices = _choices(policy if estimates is None else (policy, estimates), copies=False)
    given = _options(options, procs=procs, site=native_site(site), explain=explain)
    return Schedule(*_native.simulate(native_jobs(jobs), choices, given))


def compare(
    jobs: Jobs | Table,
    contenders: Iterable[Contender],
    *,
    procs: int | None = None,
    site: Site | None = None,
    repeats: int = 1,
    **options: Unpack[Options],
) -> Comparison:
    """Runs each contender `repeats` times, in parallel, as `simulate` would.

    Schedules are chaotic, so one run says little. Each repeat after the first delays every
    submission by up to a minute, and all contenders get the same delays. Each run gets a deep copy
    of your own policy or predictor.
    """
    given = _options(options, procs=procs, site=native_site(site), repeats=repeats)
    return Comparison(**_native.compare(native_jobs(jobs), _all_choices(contenders), given))


def compare_sites(
    jobs: Jobs | Table,
    sites: Mapping[str, Site],
    contenders: Iterable[Contender] = ("site",),
    *,
    repeats: int = 5,
    **options: Unpack[Options],
) -> Record:
    """What would change from the first of `sites` to each of the others, and who would pay.

    The result is that of `foresched simulate --site A --site B --json`.
    """
    machines = [(name, native_site(site)) for name, site in _values.pairs(sites, "sites")]
    given = _options(options, repeats=repeats)
    return _native.compare_sites(native_jobs(jobs), machines, _all_choices(contenders), given)


def _options(options: Options, **more: object) -> Record:
    _values.check_keys(options, _OPTIONS)
    return {**options, "by": _values.names(options.get("by", ())), **more}


def _choices(contender: Contender, *, copies: bool) -> tuple[Choice, Choice | None]:
    if isinstance(contender, tuple):
        policy, estimates = contender
        return policy_choice(policy, copies=copies), predictor_choice(estimates, copies=copies)
    return policy_choice(contender, copies=copies), None


def _all_choices(contenders: Iterable[Contender]) -> list[tuple[Choice, Choice | None]]:
    listed = [contenders] if isinstance(contenders, str) else contenders
    return [_choices(contender, copies=True) for contender in listed]
