"""When a whole graph of tasks will finish."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Self

from . import _native, _tables, _values
from ._types import Arrays, Duration, Instant, Path, Paths, Progress, Record, Table
from .columns import Columns

_NO_LINKS: dict[str, list[str]] = {"parent": [], "child": []}


class Run:
    """A run of a workflow: yet to begin, under way or whole.

    `tasks` has an `id` and a `program` for each task, and may have its `procs`, its `start` and,
    once it has ended, its `runtime`. In each row of `links`, a `child` waits for a `parent`.
    `procs` are the processors that the tasks share, and `makespan` is how long a whole run took.
    """

    def __init__(
        self,
        tasks: Table,
        links: Table | None = None,
        *,
        start: Instant | None = None,
        procs: int | None = None,
        makespan: Duration | None = None,
    ) -> None:
        task_columns = _tables.Reader(tasks).read_all(
            {"id": "text", "program": "text"},
            {"procs": "number", "start": "instant", "runtime": "duration"},
        )
        link_reader = _tables.Reader(_NO_LINKS if links is None else links)
        options = {
            "start": _values.optional(start, "instant", "start"),
            "makespan": _values.optional(makespan, "duration", "makespan"),
            "procs": procs,
        }
        link_columns = link_reader.read_all({"parent": "text", "child": "text"}, {})
        self._native = _native.Run(task_columns, link_columns, options)

    @classmethod
    def read(cls, path: Path) -> Self:
        """Reads a file of WfFormat."""
        runs = cls.read_all(path)
        if len(runs) != 1:
            raise ValueError(f"{path} holds {len(runs)} runs; use Run.read_all")
        return runs[0]

    @classmethod
    def read_all(cls, paths: Paths, *, progress: Progress | None = None) -> list[Self]:
        """Reads files and folders of WfFormat."""
        options = {"paths": _values.paths(paths), "progress": progress}
        return [cls._of(native) for native in _native.Run.read(options)]

    @classmethod
    def _of(cls, native: _native.Run) -> Self:
        run = cls.__new__(cls)
        run._native = native
        return run

    def start_task(self, id: str | int, time: Instant) -> None:
        """A task began to run. One that had begun before is being tried again."""
        self._native.start_task(_task_id(id), _values.finite(time, "instant", "time"))

    def end_task(self, id: str | int, time: Instant) -> None:
        """A running task ended."""
        self._native.end_task(_task_id(id), _values.finite(time, "instant", "time"))

    def columns(self) -> Columns:
        """The table of tasks."""
        return Columns(self._native.tasks(), instants=["start"], durations=["runtime"])

    def links(self) -> Columns:
        """The table of links."""
        return Columns(self._native.links())

    @property
    def start(self) -> float | None:
        """When it began."""
        return self._fact("start")

    @property
    def makespan(self) -> float | None:
        """How long it took, once every task has ended."""
        return self._fact("makespan")

    @property
    def last_event(self) -> float | None:
        """The time of the last start or end, or of the run's own start."""
        return self._fact("last_event")

    def __getstate__(self) -> str:
        return self._native.to_json()

    def __setstate__(self, state: str) -> None:
        self._native = _native.Run.from_json(state)

    def _fact(self, name: str) -> float | None:
        seconds: float | None = self._native.facts()[name]
        return seconds


@dataclass(frozen=True)
class Finish:
    """When a run will finish. The times are None if something that decides them is `unknown`."""

    lower: float | None
    """It ends before this with one chance in ten."""
    median: float | None
    upper: float | None
    """It ends by this with nine chances in ten."""
    chance: float | None
    """The chance of meeting the deadline, if one was given."""
    unknown: Record | None
    """What the history `lacks`, for which `programs`, and a time that the end is `not_before`."""
    programs: list[Record]
    """Each program's progress, and its chance of being `critical`."""
    _tasks: Arrays | None = field(repr=False)

    def columns(self) -> Columns:
        """Each task's likely `start` and `end`, and its chance of being on the `critical` path."""
        if self._tasks is None:
            raise ValueError("there is no forecast: the run has ended, or its finish is unknown")
        return Columns(self._tasks, instants=["start", "end"])


class History:
    """Whole runs to forecast from. They may be of any sizes, and of several applications."""

    def __init__(self, runs: Iterable[Run] = ()) -> None:
        self._native = _native.History()
        # A history has no saved format, so a pickle holds the runs that it learned from.
        self._runs: list[Run] = []
        for run in runs:
            self.learn(run)

    def learn(self, run: Run) -> None:
        """Learns from a run in which every task has ended."""
        self._native.learn(_native_run(run))
        self._runs.append(Run._of(run._native.copy()))

    def finish(
        self,
        run: Run,
        now: Instant,
        *,
        deadline: Instant | None = None,
        procs: int | None = None,
        scale: Mapping[str, float] | None = None,
        seed: int = 0,
    ) -> Finish:
        """When `run` will finish, from what was known of it at `now`.

        `procs` asks what if it had that many processors from now on, and `scale` what if some
        programs took so many times as long. Questions with one seed meet the same luck.
        """
        options = {
            "now": _values.finite(now, "instant", "now"),
            "deadline": _values.optional(deadline, "instant", "deadline"),
            "procs": procs,
            "scale": _values.pairs(scale, "scale"),
            "seed": seed,
        }
        answer, tasks = self._native.finish(_native_run(run), options)
        return Finish(**answer, _tasks=tasks)

    def __len__(self) -> int:
        return len(self._native)

    def __reduce__(self) -> tuple[type[Self], tuple[list[Run]]]:
        return type(self), (self._runs,)


def _task_id(id: str | int) -> str:
    """Spelt as the table's cell was."""
    return _values.text(id, "id") or ""


def _native_run(run: Run) -> _native.Run:
    if not isinstance(run, Run):
        raise TypeError(f"expected a Run, found {type(run).__name__}; see Run.read")
    return run._native
