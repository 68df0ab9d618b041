"""Forecasts of a series, and when it will reach a threshold."""

from dataclasses import dataclass, field
from datetime import timedelta
from typing import Literal, TypeAlias

import numpy as np

from . import _native, _tables, _values
from ._types import Arrays, Duration, Instant, Progress, Record, Table
from .columns import Columns

Length: TypeAlias = int | timedelta | np.timedelta64
"""A number of rows, or a length of time."""


@dataclass(frozen=True)
class SeriesForecast:
    """One model's pass over a series."""

    score: Record | None
    """`scored`, `rmse`, `mae` and `coverage` of the rows' forecasts."""
    period: int | None
    """The rows in the cycle that the model found."""
    _past: Arrays = field(repr=False)
    _future: Arrays = field(repr=False)

    def columns(self) -> Columns:
        """The rows to come, up to the horizon: `time`, `forecast`, `lower` and `upper`."""
        return Columns(self._future, instants=["time"])

    def backtest(self) -> Columns:
        """Each row of the table with its `value`, and what was forecast a horizon before it."""
        return Columns(self._past, instants=["time"])


@dataclass(frozen=True)
class Crossing:
    """When a series reaches a threshold. Times are on the series' clock, and None if not known."""

    answer: Literal["already", "date", "clear", "unknown"]
    direction: Literal["up", "down"]
    lower: float | None
    median: float | None
    upper: float | None
    clear_until: float | None
    """For "clear": it should not be reached before this."""
    reason: str | None
    """For "unknown": why the history supports no answer."""
    pattern: Record | None
    """The course, the cycle and the resets that the history shows."""


class Series:
    """The `time` and `value` columns of a table, in any order. A missing value is a gap.

    The options are those of `foresched forecast`. The default model tunes itself, and finds a daily
    or weekly `period` from the times. Intervals hold a share `level` of the values.

    >>> disk = Series({"time": range(0, 6000, 60), "value": range(100)})
    >>> round(disk.crossing(150).median / 60)
    150
    """

    def __init__(
        self,
        table: Table,
        *,
        time: str = "time",
        value: str = "value",
        model: str = "auto",
        horizon: Length = 1,
        period: Length | None = None,
        level: float = 0.9,
        window: int | None = None,
        alpha: float | Literal["fitted", "stdev"] | None = None,
        by_row: bool = False,
        warm_up: int = 0,
    ) -> None:
        reader = _tables.Reader(table)
        columns = [(time, reader.read(time, "instant")), (value, reader.read(value, "duration"))]
        options = {
            "is_dated": _tables.holds_dates(reader.column(time), time),
            "model": model,
            "level": level,
            "window": window,
            "alpha": alpha,
            "by_row": by_row,
            "warm_up": warm_up,
        }
        options |= _length("horizon", horizon) | _length("period", period)
        self._native = _native.Series(columns, options)

    def forecast(self, *, progress: Progress | None = None) -> SeriesForecast:
        """Forecasts and scores each row before it is seen, and then the rows to come."""
        facts, past, future = self._native.replay({"progress": progress})
        return SeriesForecast(facts["score"], facts["period"], past, future)

    def compare(self, *, progress: Progress | None = None) -> Columns:
        """Each `model` with its `rmse`, `mae` and `coverage`, the least RMSE first."""
        return Columns(self._native.compare({"progress": progress}))

    def crossing(
        self,
        threshold: Duration,
        *,
        direction: Literal["up", "down"] | None = None,
        now: Instant | None = None,
    ) -> Crossing:
        """When the series will reach `threshold`, through clean-ups, cycles and changes of pace.

        Give `now` if the last row may be old: an all-clear runs out while no rows come.
        """
        moment = _values.optional(now, "instant", "now")
        level = _values.finite(threshold, "duration", "threshold")
        options = {"threshold": level, "direction": direction, "now": moment}
        return Crossing(**self._native.crossing(options))


def _length(name: str, length: Length | None) -> Record:
    if isinstance(length, timedelta | np.timedelta64):
        return {f"{name}_seconds": _values.finite(length, "duration", name)}
    return {name: length}
