"""The types that several modules' signatures share."""

from collections.abc import Callable, Iterable
from datetime import date, timedelta
from os import PathLike
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Table: TypeAlias = Any
"""A pandas or polars frame, an Arrow table, a dict of arrays or lists, or a structured array."""

Instant: TypeAlias = float | date | np.datetime64
"""Unix seconds or a date. A date with no zone is in UTC."""

Duration: TypeAlias = float | timedelta | np.timedelta64
"""Seconds or a duration."""

Path: TypeAlias = str | PathLike[str]
Paths: TypeAlias = Path | Iterable[Path]

Progress: TypeAlias = Callable[[str, int, int], object]
"""Is called with (task, done, total) on the caller's thread, about ten times a second at most.

An exception that it raises stops the work.
"""

Arrays: TypeAlias = dict[str, NDArray[Any]]

Record: TypeAlias = dict[str, Any]
"""Nested dicts and lists, with the keys of the command line's `--json`."""
