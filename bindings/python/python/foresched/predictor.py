"""The live predictor of runtimes, waits and memory."""

import os
import pathlib
import tempfile
import time as clock
from collections.abc import Iterable, Mapping
from typing import Self, TypedDict, Unpack

from . import _events, _native, _values
from ._events import JobFields, Name, Question
from ._types import Duration, Instant, Path, Progress, Record, Table
from .columns import Columns
from .forecasts import Forecast, Memory
from .jobs import Jobs, convert, native_jobs


class Serving(TypedDict, total=False):
    """How a predictor answers. Of these, only the zone is in the saved format."""

    timezone: str | None
    """The site's zone, for the hours of the day. By default that of the training jobs, or UTC."""
    failure_cost: float | None
    """How many times the memory of a rerun counts as waste: 3 by default."""
    auto_refit: bool
    """Whether an event that makes a refit due runs it, as by default. If not, call `refit`."""


class Learning(TypedDict, total=False):
    """The options of the learned predictor."""

    level: float
    """The share of jobs that should end within their upper bound: 0.9 by default."""
    underestimate_cost: float
    """How many times worse too short a forecast is than too long a one: 1 by default."""
    window: int
    """How many of the latest jobs a refit learns from: 50,000 by default."""
    seed: int


class Options(Learning, Serving, total=False):
    """The options of a new predictor."""


LEARNING = frozenset(Learning.__annotations__)
_SERVING = frozenset(Serving.__annotations__)


class Predictor:
    """Hears of jobs as they are submitted, start and end, and forecasts the next ones.

    It gives the answers of `foresched predict --sync`, and shares its saved format. An event with
    no `time` happens now. One that is refused raises ValueError and changes nothing. Any thread
    may call any method.

    >>> predictor = Predictor()
    >>> _ = predictor.submit("a", time=0, user="ada", requested_time=3600)
    >>> predictor.start("a", time=5)
    >>> predictor.finish("a", time=305)
    >>> predictor.forecast(time=400, user="ada", requested_time=3600).median
    300.0
    """

    def __init__(self, **options: Unpack[Options]) -> None:
        _values.check_keys(options, LEARNING | _SERVING)
        self._native = _native.Predictor(self._remember(options))

    @classmethod
    def train(
        cls, jobs: Jobs | Table, *, progress: Progress | None = None, **options: Unpack[Options]
    ) -> Self:
        """A predictor that has lived through `jobs`, as `foresched train` makes one."""
        _values.check_keys(options, LEARNING | _SERVING)
        timezone = options.get("timezone")
        if isinstance(jobs, Jobs) and timezone not in (None, jobs.timezone):
            raise ValueError("timezone: give it to read_log or Jobs, which set local times")
        table = native_jobs(jobs) if isinstance(jobs, Jobs) else convert(jobs, timezone=timezone)
        self = cls.__new__(cls)
        self._native = _native.Predictor.train(
            table, self._remember(options) | {"progress": progress}
        )
        return self

    @classmethod
    def from_bytes(cls, saved: bytes, **options: Unpack[Serving]) -> Self:
        """Loads what `to_bytes`, the command line or the C library saved."""
        _values.check_keys(options, _SERVING)
        self = cls.__new__(cls)
        self._native = _native.Predictor.from_bytes(saved, self._remember(options))
        return self

    @classmethod
    def load(cls, path: Path, **options: Unpack[Serving]) -> Self:
        """Loads a file that `save`, the command line or the C library wrote."""
        return cls.from_bytes(pathlib.Path(path).read_bytes(), **options)

    def to_bytes(self) -> bytes:
        """The predictor with its history, and its waiting and running jobs."""
        return self._native.to_bytes()

    def save(self, path: Path) -> None:
        """Replaces a file whole or not at all. Only its owner may read it."""
        target = pathlib.Path(path).resolve()
        if target.exists() and not target.is_file():
            raise ValueError(f"cannot write {path}: it is not a regular file")
        handle, draft = tempfile.mkstemp(dir=target.parent, prefix=f".{target.name}.")
        try:
            with os.fdopen(handle, "wb") as file:
                file.write(self.to_bytes())
                file.flush()
                os.fsync(handle)
            os.replace(draft, target)
        except BaseException:
            os.unlink(draft)
            raise

    def submit(self, id: Name, *, time: Instant | None = None, **job: Unpack[Question]) -> Forecast:
        """A job joined the queue. Returns its forecast."""
        _values.check_keys(job, _events.QUESTION)
        return Forecast._of(self._send("submit", {"id": id, "time": time, **job}))

    def update(self, id: Name, *, time: Instant | None = None, **job: Unpack[JobFields]) -> None:
        """Some of a job's fields changed, such as its limit or `held`."""
        _values.check_keys(job, _events.JOB_FIELDS)
        self._send("update", {"id": id, "time": time, **job})

    def start(self, id: Name, *, time: Instant | None = None) -> None:
        """A waiting job started."""
        self._send("start", {"id": id, "time": time})

    def finish(
        self,
        id: Name,
        *,
        time: Instant | None = None,
        status: str = "completed",
        runtime: Duration | None = None,
        peak_bytes: int | None = None,
        allocated_bytes: int | None = None,
        submit_time: Instant | None = None,
        **job: Unpack[JobFields],
    ) -> Memory | None:
        """A job ended. With its fields and a `runtime`, it needs no earlier `submit`.

        `status` is "completed", "failed", "cancelled", "timeout", or Slurm's name for the state.
        If the job ran out of memory, this returns what to ask for next.
        """
        _values.check_keys(job, _events.JOB_FIELDS)
        outcome = {
            "status": status,
            "runtime": runtime,
            "peak_bytes": peak_bytes,
            "allocated_bytes": allocated_bytes,
            "submit_time": submit_time,
        }
        memory = self._send("finish", {"id": id, "time": time, **outcome, **job}).get("memory")
        return None if memory is None else Memory(**memory)

    def cancel(self, id: Name, *, time: Instant | None = None) -> None:
        """A job was cancelled. It is learned from if it ran."""
        self._send("cancel", {"id": id, "time": time})

    def requeue(self, id: Name, *, time: Instant | None = None) -> None:
        """A running job went back to the queue."""
        self._send("requeue", {"id": id, "time": time})

    def forecast(
        self, id: Name | None = None, *, time: Instant | None = None, **job: Unpack[Question]
    ) -> Forecast:
        """What a job would get if it were submitted. Nothing changes.

        With the `id` of a waiting or running job, it is a new forecast of that job.
        """
        _values.check_keys(job, _events.QUESTION)
        return Forecast._of(self._send("forecast", {"id": id, "time": time, **job}))

    def forecast_table(
        self,
        jobs: Jobs | Table,
        *,
        attributes: Iterable[str] = (),
        waits: bool = False,
        memory: bool = False,
        progress: Progress | None = None,
    ) -> Columns:
        """The `mean`, `median` and `upper` runtime that each row would get. Nothing changes.

        A table needs `submit` and `procs`, and no runtime. `waits` adds `wait_mean`, `wait_median`
        and `wait_upper`, and `memory` adds `memory_median`, `memory_upper` and `memory_ask`.
        """
        timezone = self._native.timezone() or "UTC"
        if isinstance(jobs, Jobs):
            if _values.names(attributes):
                raise ValueError(
                    "attributes: give them to read_log or Jobs, which read the columns"
                )
            if jobs.timezone is None and timezone != "UTC":
                raise ValueError(
                    f"the predictor counts hours in {timezone}, and the jobs have no zone; "
                    "give that timezone to read_log or Jobs"
                )
            table = native_jobs(jobs)
        else:
            table = convert(jobs, attributes, have_run=False, timezone=timezone)
        options = {"waits": waits, "memory": memory, "progress": progress}
        durations = ["mean", "median", "upper", "wait_mean", "wait_median", "wait_upper"]
        return Columns(self._native.forecast_table(table, options), durations=durations)

    def state(self, id: Name) -> str:
        """Whether a job is "waiting", "held" or "running"."""
        return str(self._send("status", {"id": id})["state"])

    def status(self) -> Record:
        """Counts of jobs, and how far the forecasts of `runtimes` and `waits` have missed."""
        return self._send("status", {})

    def refit(self, *, progress: Progress | None = None) -> bool:
        """Runs a refit if one is due, and says whether it did. It is for `auto_refit=False`.

        Other threads can send events meanwhile.
        """
        return self._native.refit({"progress": progress})

    def __getstate__(self) -> tuple[bytes, Record]:
        return self.to_bytes(), self._serving

    def __setstate__(self, state: tuple[bytes, Record]) -> None:
        self._native = _native.Predictor.from_bytes(state[0], self._remember(state[1]))

    def _remember(self, options: Mapping[str, object]) -> Record:
        """Keeps the options that a pickle needs beside the saved format."""
        self._serving: Record = {
            "auto_refit": options.get("auto_refit", True),
            "failure_cost": options.get("failure_cost"),
        }
        return {**options, **self._serving}

    def _send(self, event: str, fields: Mapping[str, object]) -> Record:
        return self._native.answer(_events.line(event, fields), clock.time())
