"""What the live predictor answers."""

from dataclasses import dataclass
from typing import Literal, Self

from ._types import Record


@dataclass(frozen=True, slots=True)
class Wait:
    """The seconds that a job has still to wait."""

    mean: float
    median: float
    upper: float | None


@dataclass(frozen=True, slots=True)
class Blocked:
    """Why a job's wait cannot be forecast. A job that is not yet eligible waits `until` then."""

    reason: Literal["held", "dependency", "eligible"]
    until: float | None = None


@dataclass(frozen=True, slots=True)
class Memory:
    """A job's peak memory in bytes. `ask` is the request of least expected waste."""

    median: int
    upper: int
    ask: int


@dataclass(frozen=True, slots=True)
class Forecast:
    """How long a job will run, in seconds.

    The figures are None if the job has no time limit and nothing like it has finished.
    """

    mean: float | None
    """The figure to add up."""
    median: float | None
    """The figure to rank by."""
    upper: float | None
    """A time that the job stays within at the predictor's level."""
    wait: Wait | Blocked | None = None
    """For a job that has not started."""
    memory: Memory | None = None
    """If any memory is known or requested."""
    quantiles: tuple[float | None, ...] = ()
    """The runtime at each of the `quantiles` that were asked for."""
    chance: float | None = None
    """The chance that the runtime is `within` the time that was asked about."""

    @classmethod
    def _of(cls, reply: Record) -> Self:
        wait, memory = reply.get("wait"), reply.get("memory")
        if wait is not None:
            wait = (
                Blocked(wait["blocked"], wait.get("until")) if "blocked" in wait else Wait(**wait)
            )
        return cls(
            reply["mean"],
            reply["median"],
            reply["upper"],
            wait,
            memory and Memory(**memory),
            tuple(reply.get("quantiles", ())),
            reply.get("chance"),
        )
