"""Single values as the compiled module takes them."""

import math
import numbers
from collections.abc import Iterable, Mapping
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from os import PathLike
from typing import Any, Literal, TypeAlias

import numpy as np

from ._types import Path, Paths

Kind: TypeAlias = Literal["number", "duration", "instant"]

EXPECTED: dict[Kind, str] = {
    "number": "a number",
    "duration": "seconds or a duration",
    "instant": "seconds or a date",
}
EPOCH = np.datetime64(0, "s")
SECOND = np.timedelta64(1, "s")


def is_missing(value: object) -> bool:
    # pandas' own missing values are known by name, so that pandas need not be imported.
    return value is None or type(value).__name__ in ("NAType", "NaTType")


def has_fixed_length(dtype: np.dtype[Any]) -> bool:
    """Whether a type of durations can be turned into seconds, as months and years cannot."""
    return np.datetime_data(dtype)[0] not in ("Y", "M")


def number(value: object, kind: Kind, where: str) -> float:
    """A number, or a time as seconds. A missing value is NaN."""
    if is_missing(value):
        return math.nan
    if isinstance(value, timedelta | np.timedelta64):
        if kind != "number" and (isinstance(value, timedelta) or has_fixed_length(value.dtype)):
            return value.total_seconds() if isinstance(value, timedelta) else float(value / SECOND)
    elif isinstance(value, float | int | numbers.Real | Decimal | np.bool_):
        try:
            return float(value)
        except OverflowError:
            raise ValueError(f"{where}: the number is too large") from None
    elif kind == "instant" and isinstance(value, np.datetime64):
        return float((value - EPOCH) / SECOND)
    elif kind == "instant" and isinstance(value, datetime):
        return (value if value.tzinfo else value.replace(tzinfo=UTC)).timestamp()
    elif kind == "instant" and isinstance(value, date):
        return datetime(value.year, value.month, value.day, tzinfo=UTC).timestamp()
    raise TypeError(f"{where}: expected {EXPECTED[kind]}, found {value!r:.60}")


def finite(value: object, kind: Kind, where: str) -> float:
    converted = number(value, kind, where)
    if not math.isfinite(converted):
        raise ValueError(f"{where}: expected {EXPECTED[kind]}, found {value!r:.60}")
    return converted


def optional(value: object, kind: Kind, where: str) -> float | None:
    return None if value is None else finite(value, kind, where)


def text(value: object, where: str) -> str | None:
    """A name. Whole numbers are names too, also those that a missing value has made floats."""
    if isinstance(value, str):
        return str(value)
    if is_missing(value):
        return None
    if isinstance(value, bool | np.bool_):
        return "true" if value else "false"
    if isinstance(value, int | np.integer) and not isinstance(value, np.timedelta64):
        return str(int(value))
    if isinstance(value, float | np.floating):
        if math.isnan(value):
            return None
        return str(int(value)) if float(value).is_integer() else str(value)
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    raise TypeError(f"{where}: expected a string or a number, found {value!r:.60}")


def paths(given: Paths) -> list[Path]:
    return [given] if isinstance(given, str | PathLike) else list(given)


def names(given: str | Iterable[str]) -> list[str]:
    """One name stands for a list of it, and not for its letters."""
    return [given] if isinstance(given, str) else list(given)


def pairs(given: Mapping[str, Any] | None, where: str) -> list[tuple[str, Any]]:
    if given is None:
        return []
    if not isinstance(given, Mapping):
        raise TypeError(f"{where}: expected a dict, found {type(given).__name__}")
    return list(given.items())


def durations(given: Mapping[str, Any] | None, where: str) -> list[tuple[str, float]]:
    """The items of a dict of numbers or durations."""
    items = pairs(given, where)
    return [(name, finite(value, "duration", f"{where}[{name!r}]")) for name, value in items]


def check_keys(given: Mapping[str, object], known: frozenset[str]) -> None:
    """Refuses a misspelt name among keyword arguments that were collected in a dict."""
    if not known.issuperset(given):
        unknown = min(given.keys() - known)
        raise TypeError(f"unexpected argument {unknown!r}; there are: {', '.join(sorted(known))}")
