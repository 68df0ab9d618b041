"""Response times, from distributed traces or from a workflow's formula."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Literal, Self, TypedDict, Unpack

from . import _native, _tables, _values
from ._native import Distribution
from ._types import Duration, Paths, Progress, Record, Table

__all__ = ["Diagnosis", "Distribution", "Endpoint", "Gain", "Traces", "WhatIf", "WorkflowModel"]


@dataclass(frozen=True)
class Gain:
    """What speeding up one service would take off the mean response time."""

    service: str
    gain: float
    gain_error: float
    """The standard error of the gain."""
    critical: float | None
    """The chance that the service is on the critical path."""
    after: Distribution


@dataclass(frozen=True)
class Endpoint:
    """One endpoint's response time in seconds, before and after a change."""

    name: str
    requests: int
    before: Distribution
    after: Distribution | None
    """None if the endpoint would be overloaded, or the answer is `declined`."""
    range: Record | None
    """The least and greatest that the `mean`, `p50`, `p95` and `p99` may be."""
    declined: str | None
    """Why the traces do not settle the answer."""
    at_least: Distribution | None
    """A bound that holds though the answer is declined."""
    at_most: Distribution | None
    """The same, for a change that can only shorten the waits that the model lacks."""
    ranking: list[Gain]
    """The services, the largest gain first."""
    unranked: dict[str, str]
    """The services whose gain the traces do not settle, each with the reason."""
    highest_load: Record | None
    """The highest multiple of the recorded load that keeps the `slo`."""


@dataclass(frozen=True)
class WhatIf:
    """A traced system after a change."""

    endpoints: list[Endpoint]
    """The busiest first."""
    pools: list[Record]
    overloaded: list[str]
    """The services whose queues would grow without end."""


@dataclass(frozen=True)
class Diagnosis:
    """What made a period slow or unreliable."""

    verdict: str
    suspects: list[Record]
    """The likeliest cause first, each with its `service`, its `cause` and what it `explained`."""
    slowdown: float
    """The seconds that the mean response time lost."""
    response_p_value: float
    unmatched_spans: int
    """The spans that were not compared, since the normal period lacks their operations."""


class Known(TypedDict, total=False):
    """What you know of a system, and its spans may not show."""

    sampled: float | None
    """The share of requests that were traced."""
    pools: Mapping[str, int] | None
    """The workers that each instance of a service has today."""
    timeouts: Mapping[str, Duration] | None
    """After how long a service's callers give up."""


class Traces:
    """Recorded requests, with the workflows and the pools of workers that they show.

    A table has a row for each span: its `trace`, `span` and `parent` ids, `service`, `start` and
    `duration`, and perhaps its `operation` and whether it `failed`. Seconds since 1970 are held to
    a quarter of a microsecond.
    """

    def __init__(self, spans: Table, **known: Unpack[Known]) -> None:
        columns = _tables.Reader(spans).read_all(
            {
                "trace": "text",
                "span": "text",
                "parent": "text",
                "service": "text",
                "start": "instant",
                "duration": "duration",
            },
            {"operation": "text", "failed": "number"},
        )
        self._native = _native.Traces.from_columns(columns, _known(known))

    @classmethod
    def read(
        cls, paths: Paths, *, progress: Progress | None = None, **known: Unpack[Known]
    ) -> Self:
        """Reads files of OTLP, Jaeger or Zipkin, and every file of any folders."""
        traces = cls.__new__(cls)
        options = _known(known) | {"paths": _values.paths(paths), "progress": progress}
        traces._native = _native.Traces.read(options)
        return traces

    def summary(self) -> Record:
        """The counts of `spans` and `requests`, what was `set_aside`, and the `pools` found."""
        return self._native.facts()

    def what_if(
        self,
        *,
        scale: Mapping[str, float] | None = None,
        load: float = 1.0,
        workers: Mapping[str, int] | None = None,
        endpoint: str = "",
        rank_factor: float | None = None,
        slo: Duration | None = None,
        slo_share: float = 0.95,
    ) -> WhatIf:
        """Replays all requests through the pools, as `foresched latency what-if` does.

        `scale` multiplies services' own times, `load` the rate of requests, and `workers` resizes
        pools. Only endpoints whose names contain `endpoint` are kept. `rank_factor` ranks the
        services by what that factor on each would gain. `slo` asks for the highest load at which a
        share `slo_share` of requests take at most that long.
        """
        options = {
            "scale": _values.pairs(scale, "scale"),
            "load": load,
            "workers": _values.pairs(workers, "workers"),
            "endpoint": endpoint,
            "rank_factor": rank_factor,
            "slo": _values.optional(slo, "duration", "slo"),
            "slo_share": slo_share,
        }
        endpoints, pools = self._native.what_if(options)
        for found in endpoints:
            found["ranking"] = [Gain(**gain) for gain in found["ranking"]]
            found["unranked"] = dict(found["unranked"])
        return WhatIf([Endpoint(**found) for found in endpoints], **pools)

    def diagnose(self, incident: "Traces") -> Diagnosis:
        """What made `incident` slower or less reliable than this period."""
        return Diagnosis(**self._native.diagnose(_native_traces(incident)))

    def estimate(self, current: "Traces", services: Iterable[str] | None = None) -> list[Record]:
        """The times of `services` that had spans in this period, and have none in `current`."""
        names = None if services is None else _values.names(services)
        return self._native.estimate(_native_traces(current), names)


class Query(TypedDict, total=False):
    """A question for a `WorkflowModel`."""

    given: Mapping[str, Duration] | None
    """Observed times of services, or of the response."""
    scale: Mapping[str, float] | None
    """Factors on services' times: 0.5 is twice as fast."""
    speed_up: Literal["own", "downstream", "condition"]
    """What scaling a service does to the others. By default, nothing."""
    samples: int | None
    seed: int


class WorkflowModel:
    """A KERT-BN: a network whose structure is a workflow's formula, learned from a table of times.

    The table has a column for each service, and may have the response time as `D`.

    >>> times = {"gateway": [5, 6, 5, 6], "cache": [9, 9, 8, 8], "database": [40, 42, 41, 45]}
    >>> model = WorkflowModel("gateway + max(cache, database)", times)
    >>> model.rank()[0].service
    'database'
    """

    def __init__(
        self,
        formula: str,
        times: Table,
        *,
        kind: Literal["continuous", "discrete"] = "continuous",
        bins: int | None = None,
        leak: float | None = None,
    ) -> None:
        services, others = _native.WorkflowModel.columns_of(formula)
        columns = _tables.Reader(times).read_all(
            dict.fromkeys(services, "duration"), dict.fromkeys(others, "duration")
        )
        options = {"kind": kind, "bins": bins, "leak": leak}
        self._native = _native.WorkflowModel.fit(formula, columns, options)

    def query(self, **query: Unpack[Query]) -> dict[str, Distribution]:
        """The distribution of every service's time, and last that of the response time."""
        return dict(self._native.query(_query(query)))

    def rank(self, factor: float = 0.5, **query: Unpack[Query]) -> list[Gain]:
        """What scaling each service by `factor` would gain, the largest gain first."""
        return [Gain(**gain) for gain in self._native.rank(_query(query) | {"factor": factor})]

    def __getstate__(self) -> str:
        return self._native.to_json()

    def __setstate__(self, state: str) -> None:
        self._native = _native.WorkflowModel.from_json(state)


def _known(known: Known) -> Record:
    _values.check_keys(known, frozenset(Known.__annotations__))
    return {
        "sampled": known.get("sampled"),
        "pools": _values.pairs(known.get("pools"), "pools"),
        "timeouts": _values.durations(known.get("timeouts"), "timeouts"),
    }


def _query(query: Query) -> Record:
    _values.check_keys(query, frozenset(Query.__annotations__))
    given = _values.durations(query.get("given"), "given")
    return {**query, "given": given, "scale": _values.pairs(query.get("scale"), "scale")}


def _native_traces(traces: Traces) -> _native.Traces:
    if not isinstance(traces, Traces):
        raise TypeError(f"expected Traces, found {type(traces).__name__}; see Traces.read")
    return traces._native
