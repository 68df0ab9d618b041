"""Keyword arguments as the JSON lines of the `predict` protocol."""

import json
import math
from collections.abc import Iterable, Mapping
from datetime import date, timedelta
from typing import TypeAlias, TypedDict

import numpy as np

from . import _values
from ._types import Duration, Instant

Name: TypeAlias = str | int


class JobFields(TypedDict, total=False):
    """What describes a job. None and NaN are missing values."""

    user: Name | None
    group: Name | None
    account: Name | None
    name: Name | None
    queue: Name | None
    partition: Name | None
    qos: Name | None
    cluster: Name | None
    procs: int | None
    nodes: int | None
    gpus: int | None
    resources: Mapping[str, int] | None
    """Amounts for the whole job, such as `{"gpu:a100": 4}`."""
    requested_time: Duration | None
    memory: int | None
    """Bytes for the whole job."""
    requested_memory: float | None
    """Kilobytes a processor, in place of `memory`."""
    exclusive: bool | None
    held: bool | None
    eligible: Instant | None
    dependencies: Iterable[Name] | None
    """The ids of jobs that must end first."""
    array: Name | None
    array_index: int | None
    attributes: Mapping[str, Duration | Instant | str | None] | None
    """Numbers and categories of your own to learn from. Times count as seconds, as in a table."""


class Question(JobFields, total=False):
    """A job, and what else to say of its forecast."""

    quantiles: Iterable[float] | None
    within: Duration | None
    failure_cost: float | None


JOB_FIELDS = frozenset(JobFields.__annotations__)
QUESTION = frozenset(Question.__annotations__)

_TIMES: dict[str, _values.Kind] = {
    "time": "instant",
    "eligible": "instant",
    "submit_time": "instant",
    "start_time": "instant",
    "requested_time": "duration",
    "runtime": "duration",
    "within": "duration",
}
_encode = json.JSONEncoder(separators=(",", ":")).encode


def line(event: str, fields: Mapping[str, object]) -> str:
    plain = {name: _plain(value, name) for name, value in fields.items() if value is not None}
    # A missing time would otherwise be taken as now.
    if "time" in plain and plain["time"] is None:
        raise ValueError(f"time: expected seconds or a date, found {fields['time']!r}")
    if (memory := plain.pop("memory", None)) is not None:
        resources = plain.get("resources") or {}
        if not isinstance(resources, dict):
            raise TypeError(f"resources: expected a dict, found {resources!r:.60}")
        plain["resources"] = {**resources, "mem": memory}
    plain["event"] = event
    return _encode(plain)


def _plain(value: object, name: str) -> object:
    if type(value) is int or (type(value) is str and name not in _TIMES):
        return value
    if name in _TIMES:
        value = _values.number(value, _TIMES[name], name)
    elif isinstance(value, date | timedelta | np.datetime64 | np.timedelta64):
        value = _values.number(
            value, "instant" if name.startswith("attributes") else "number", name
        )
    elif isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float):
        if math.isinf(value):
            raise ValueError(f"{name}: expected a finite number, found {value}")
        return None if math.isnan(value) else value
    if isinstance(value, str | int):
        return value
    if _values.is_missing(value):
        return None
    if isinstance(value, Mapping):
        return {str(key): _plain(item, f"{name}[{key!r}]") for key, item in value.items()}
    if isinstance(value, Iterable) and not isinstance(value, bytes):
        return [_plain(item, f"each of {name}") for item in value]
    raise TypeError(f"{name}: expected a string or a number, found {value!r:.60}")
