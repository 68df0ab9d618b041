"""Jobs: from a log, from a table, or generated."""

from collections.abc import Iterable, Mapping
from typing import Literal, Self

from . import _native, _tables, _values
from ._types import Paths, Progress, Table
from .columns import Columns

_REQUEST: dict[str, _tables.Kind] = {"submit": "instant", "procs": "number"}
_OPTIONAL_REQUEST: dict[str, _tables.Kind] = {
    "requested_time": "duration",
    "eligible": "instant",
    "local_time": "instant",
    "nodes": "number",
    "gpus": "number",
    "memory": "number",
    "user": "text",
    "group": "text",
    "name": "text",
    "queue": "text",
    "qos": "text",
}
_OPTIONAL_OUTCOME: dict[str, _tables.Kind] = {
    "wait": "duration",
    "status": "text",
    "allocated_procs": "number",
    "peak_memory": "number",
    "cpu_time": "duration",
}


class Jobs:
    """Finished jobs, checked and converted once for any number of calls.

    Every function that takes jobs also takes a table, and converts it each time.

    The table needs `submit`, `runtime` and `procs`, and may be in any order. It may also have
    `requested_time`, `wait`, `eligible`, `local_time`, `user`, `group`, `name`, `queue`, `qos`,
    `status`, `nodes`, `gpus`, `allocated_procs`, `cpu_time`, and `memory` and `peak_memory` in
    bytes for the whole job. Other columns are ignored, unless `attributes` names them as features
    for the learned predictor.

    `procs` is the machine's size. Hours of the day are counted in `timezone`, which by default is
    the named zone of the `submit` column, or else UTC.
    """

    def __init__(
        self,
        table: Table,
        *,
        procs: int | None = None,
        timezone: str | None = None,
        attributes: Iterable[str] = (),
    ) -> None:
        self._native = convert(table, attributes, procs=procs, timezone=timezone)

    @classmethod
    def generate(
        cls, jobs: int, *, procs: int = 256, users: int = 60, load: float = 0.7, seed: int = 0
    ) -> Self:
        """A synthetic workload whose users have habits. It is no model of any real site."""
        options = {"jobs": jobs, "procs": procs, "users": users, "load": load, "seed": seed}
        return cls._of(_native.Jobs.generate(options))

    @classmethod
    def _of(cls, native: _native.Jobs) -> Self:
        jobs = cls.__new__(cls)
        jobs._native = native
        return jobs

    def columns(self) -> Columns:
        """A row for each job. A log's rows are in submit order, and also have its `job_id`.

        The columns leave out a log's dependencies, arrays, QOS, constraints and attributes, and
        the nodes that a job was given. To keep those, pass this object itself.
        """
        return Columns(
            self._native.columns(),
            instants=["submit", "eligible", "local_time"],
            durations=["wait", "runtime", "requested_time", "cpu_time"],
        )

    def consecutive(self, first: int, count: int) -> Self:
        """`count` jobs in submit order from the `first`, as rows of their own."""
        return self._of(self._native.consecutive({"first": first, "count": count}))

    @property
    def procs(self) -> int | None:
        """The machine's processors, if they are known."""
        procs: int | None = self._native.facts()["procs"]
        return procs

    @property
    def timezone(self) -> str | None:
        """The zone of the jobs' local times, or None if UTC was assumed."""
        timezone: str | None = self._native.facts()["timezone"]
        return timezone

    @property
    def format(self) -> str | None:
        """What a log was read as, such as "SWF"."""
        name: str | None = self._native.facts()["format"]
        return name

    @property
    def skipped(self) -> dict[str, int]:
        """How many of a log's records were not usable jobs, by the reason."""
        return dict(self._native.facts()["skipped"])

    def __deepcopy__(self, memo: object) -> Self:
        return self  # Nothing can change it.

    def __len__(self) -> int:
        return len(self._native)

    def __repr__(self) -> str:
        return f"<Jobs: {len(self):,}>"


def read_log(
    paths: Paths,
    *,
    format: str | None = None,
    timezone: str | None = None,
    cluster: str | None = None,
    attributes: Iterable[str] = (),
    columns: Mapping[str, str] | None = None,
    units: Mapping[str, str] | None = None,
    header: Iterable[str] | None = None,
    delimiter: str | None = None,
    date_order: Literal["day-first", "month-first"] | None = None,
    decimal: Literal[".", ","] | None = None,
    tres: Mapping[str, str] | None = None,
    progress: Progress | None = None,
) -> Jobs:
    """Reads files or folders as one job log. They may be compressed with gzip, xz or zstd.

    The format is told from the content: sacct, Slurm's JSON, PBS, Grid Engine, LSF, Nextflow,
    WfFormat, SWF, GWF or CSV. The options are those of `foresched inspect`:

    - `columns` names the column of a field, as in `{"runtime": "took"}`.
    - `units` gives the unit of a field, as in `{"runtime": "min"}`.
    - `header` names all the columns of a log that has no header.
    - `attributes` names further columns for the learned predictor.
    - `tres` names ids in Slurm's database, as in `{"1001": "gres/gpu"}`.

    Raises OSError for a file that cannot be opened, and ValueError with the line of a fault.
    """
    options = {
        "paths": _values.paths(paths),
        "format": format,
        "timezone": timezone,
        "cluster": cluster,
        "attributes": _values.names(attributes),
        "columns": _values.pairs(columns, "columns"),
        "units": _values.pairs(units, "units"),
        "header": None if header is None else _values.names(header),
        "delimiter": delimiter,
        "date_order": date_order,
        "decimal": decimal,
        "tres": _values.pairs(tres, "tres"),
        "progress": progress,
    }
    return Jobs._of(_native.Jobs.read(options))


def convert(
    table: Table, attributes: Iterable[str] = (), *, have_run: bool = True, **options: object
) -> _native.Jobs:
    """A table as the compiled module's jobs. Unless they `have_run`, only requests are read."""
    reader = _tables.Reader(table)
    if have_run:
        required: dict[str, _tables.Kind] = {**_REQUEST, "runtime": "duration"}
        columns = reader.read_all(required, _OPTIONAL_REQUEST | _OPTIONAL_OUTCOME)
    else:
        columns = reader.read_all(_REQUEST, _OPTIONAL_REQUEST)
    names = _values.names(attributes)
    for name in names:
        if name == "runtime" or name in _OPTIONAL_OUTCOME:
            raise ValueError(f"column {name!r} is not known at submission, so it is no attribute")
    features = [(name, reader.read(name, reader.natural_kind(name))) for name in names]
    if "local_time" in reader.names:
        zone = _tables.zone_name(reader.column("local_time"))
        if zone not in (None, "UTC"):
            expected = "what the site's clocks showed, with no zone"
            raise TypeError(f"column 'local_time', row 0: expected {expected}, found one in {zone}")
    own_zone = _tables.zone_name(reader.column("submit"))
    options |= {"have_run": have_run, "own_zone": own_zone}
    return _native.Jobs.from_columns(columns, features, options)


def native_jobs(jobs: Jobs | Table) -> _native.Jobs:
    """What the compiled module takes for an argument `jobs`."""
    return jobs._native if isinstance(jobs, Jobs) else convert(jobs)
