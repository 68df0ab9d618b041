"""A simulation in which the caller makes every decision."""

import sys
from typing import Self, SupportsIndex, Unpack

from . import _native, _values
from ._native import Cluster
from ._types import Instant, Table
from .jobs import Jobs, native_jobs
from .simulation import Rules, Schedule
from .site import Site, native_site

_RULES = frozenset(Rules.__annotations__)
_NO_JOBS: dict[str, list[float]] = {"submit": [], "runtime": [], "procs": []}


class Simulation:
    """A cluster to drive from a loop of your own. A job is known by its row in `jobs`.

    >>> simulation = Simulation({"submit": [0, 0], "runtime": [60, 10], "procs": [4, 4]}, procs=4)
    >>> while simulation.advance():
    ...     waiting = simulation.cluster().waiting
    ...     simulation.start(waiting["job"][waiting["fits"]][-1])
    >>> simulation.schedule().columns()["wait"].tolist()
    [10.0, 0.0]

    An action that is refused raises ValueError and changes nothing.
    """

    def __init__(
        self,
        jobs: Jobs | Table | None = None,
        *,
        procs: int | None = None,
        site: Site | None = None,
        estimates: str = "requested",
        **rules: Unpack[Rules],
    ) -> None:
        _values.check_keys(rules, _RULES)
        options = {**rules, "procs": procs, "site": native_site(site), "estimates": estimates}
        self._native = _native.Simulation(native_jobs(_NO_JOBS if jobs is None else jobs), options)
        self._waited = 0.0
        self._estimates = estimates

    @property
    def waited(self) -> float:
        """The seconds that all jobs together have spent in the queue so far."""
        return self._waited

    def advance(self, until: Instant | None = None, *, oldest: int | None = None) -> bool:
        """Runs to the next submission or end after which a waiting job fits.

        Returns False if none comes before `until`, or at all. With `oldest`, only that many
        of the waiting jobs count. Start all the jobs that you want to before you call it again.
        """
        time = _values.optional(until, "instant", "until")
        has_decision, waited = self._native.advance(time, _most(oldest))
        self._waited += waited
        return has_decision

    def cluster(self, *, oldest: int | None = None) -> Cluster:
        """The machine and its queue now, perhaps with only so many of the `oldest` waiting jobs."""
        return self._native.cluster(_most(oldest))

    def start(self, job: SupportsIndex) -> None:
        """Starts a waiting job now."""
        self._native.start(job)

    def submit(self, jobs: Jobs | Table) -> range:
        """Adds jobs, which arrive at their `submit` times: now or later. Returns their numbers."""
        if self._estimates == "actual":
            raise ValueError('the estimates "actual" know only the jobs that it began with')
        table = native_jobs(jobs)
        first = self._native.submit(table)
        return range(first, first + len(table))

    def cancel(self, job: SupportsIndex) -> None:
        """Cancels a job that is waiting, running or still to come."""
        self._native.cancel(job)

    def drain(self, nodes: str) -> None:
        """Starts no more jobs on the nodes of a host list such as "c[1-4]"."""
        self._native.drain(nodes)

    def undrain(self, nodes: str) -> None:
        """Puts drained nodes back in service."""
        self._native.undrain(nodes)

    def schedule(self, *, explain: bool = False) -> Schedule:
        """The result, once every job has been started or cancelled."""
        return Schedule(*self._native.schedule({"explain": explain}))

    def copy(self) -> Self:
        """A simulation that goes on by itself from this moment, to look ahead with."""
        twin = type(self).__new__(type(self))
        twin.__dict__ = self.__dict__ | {"_native": self._native.copy()}
        return twin

    def __copy__(self) -> Self:
        return self.copy()

    def __deepcopy__(self, memo: object) -> Self:
        return self.copy()


def _most(oldest: int | None) -> int:
    if oldest is not None and oldest < 1:
        raise ValueError(f"oldest: expected 1 or more, found {oldest}")
    return sys.maxsize if oldest is None else min(oldest, sys.maxsize)
