"""Every kind of table as NumPy columns, without importing a library that the caller has not."""

import re
import sys
from collections.abc import Hashable, Iterable, Mapping
from datetime import datetime
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from . import _native, _values
from ._types import Table

Numbers: TypeAlias = NDArray[np.float64]
Texts: TypeAlias = tuple[NDArray[np.int64], list[str]]
"""Each row's place among the distinct texts, or -1 if it is missing, and those texts."""
NamedColumns: TypeAlias = list[tuple[str, Numbers | Texts]]
Kind: TypeAlias = _values.Kind | Literal["text"]


def is_table(value: object) -> bool:
    return (
        # One of SciPy's sparse matrices is a dict too.
        (isinstance(value, Mapping) and not hasattr(value, "nnz"))
        or _library(value) == "polars"
        or hasattr(value, "columns")
        or hasattr(value, "__arrow_c_stream__")
        or (isinstance(value, np.ndarray) and value.dtype.names is not None)
    )


class Reader:
    """The columns of one table, by name."""

    def __init__(self, table: Table) -> None:
        if not is_table(table):
            expected = "a data frame, an Arrow table or a dict of arrays"
            raise TypeError(f"expected {expected}, found {type(table).__name__}")
        keys: Iterable[Hashable]
        if isinstance(table, Mapping):
            keys = table.keys()
        elif isinstance(table, np.ndarray):
            keys = table.dtype.names or ()
        elif _library(table) == "polars" and hasattr(table, "collect"):
            raise TypeError("expected a DataFrame, found a LazyFrame; collect it first")
        elif hasattr(table, "column_names"):
            keys = table.column_names
        elif callable(getattr(table, "columns", None)):
            table = table.columns()
            keys = table.keys()
        elif _library(table) in ("pandas", "polars") or not hasattr(table, "__arrow_c_stream__"):
            if not hasattr(table, "columns"):
                raise TypeError(f"expected a table, found {type(table).__name__}")
            keys = table.columns
        else:
            import pyarrow

            table = pyarrow.table(table)
            keys = table.column_names
        self._table: Any = table
        self._keys = {str(key): key for key in keys}
        self.names = [str(key) for key in keys]

    def column(self, name: str) -> Any:
        if name not in self._keys:
            found = ", ".join(self.names[:20]) or "none"
            raise ValueError(f"the table has no column {name!r}; it has: {found}")
        if len(self._keys) < len(self.names) and self.names.count(name) > 1:
            raise ValueError(f"the table has several columns called {name!r}")
        return self._table[self._keys[name]]

    def read(self, name: str, kind: Kind) -> Numbers | Texts:
        column = self.column(name)
        return texts(column, name) if kind == "text" else numbers(column, name, kind)

    def read_all(self, required: Mapping[str, Kind], optional: Mapping[str, Kind]) -> NamedColumns:
        kinds = {**required, **{name: optional[name] for name in optional if name in self._keys}}
        return [(name, self.read(name, kind)) for name, kind in kinds.items()]

    def natural_kind(self, name: str) -> Kind:
        """Text for a column of strings or categories, and otherwise numbers or times."""
        return "text" if holds_text(self.column(name)) else "instant"


def numbers(column: Any, name: str, kind: _values.Kind) -> Numbers:
    """A column of numbers or times, as floats or seconds."""
    array = _array(column, name)
    code = array.dtype.kind
    if code == "M" and kind == "instant":
        array = (array - _values.EPOCH) / _values.SECOND
    elif code == "m" and kind != "number" and _values.has_fixed_length(array.dtype):
        array = array / _values.SECOND
    elif code in "mM" and np.isnat(array).all():
        # pandas takes a column of nothing but NaT for dates.
        array = np.full(len(array), np.nan)
    elif code in "OUST":

        def convert(cell: object, row: int) -> float:
            return _values.number(cell, kind, f"column {name!r}, row {row}")

        return _native.numbers_of_objects(array.tolist(), convert)
    elif code not in "fiub":
        expected = _values.EXPECTED[kind]
        raise TypeError(f"column {name!r}, row 0: expected {expected}, found {array.dtype}")
    return np.require(array, np.float64, ["C", "A", "E"])


def texts(column: Any, name: str) -> Texts:
    """A column of names. The column's own library finds the distinct ones, which is fastest."""

    def encode(cells: list[Any]) -> Texts:
        return _native.encode_objects(
            cells, lambda cell, row: _values.text(cell, f"column {name!r}, row {row}")
        )

    try:
        found = _factorize(column, name)
        if found is not None:
            codes, distinct = found
            places, names = encode(distinct)
            if len(names) < len(distinct):
                # Some are missing or read alike. A code of -1 takes the entry that is appended.
                codes = np.append(places, -1)[codes]
            return np.require(codes, np.int64, ["C", "A", "E"]), names
    except (TypeError, NotImplementedError):
        pass  # Going cell by cell finds the row that is at fault.
    array = _array(column, name)
    if array.dtype.kind in "mM":
        raise TypeError(f"column {name!r}, row 0: expected a string or a number, found a time")
    return encode(array.tolist())


def holds_text(column: Any) -> bool:
    library = _library(column)
    dtype = str(column.type if library == "pyarrow" else getattr(column, "dtype", "")).lower()
    if dtype.startswith(("str", "large_string", "categor", "enum", "dictionary")):
        return True
    array = _array(column, "") if not isinstance(column, list | tuple) else column
    if isinstance(array, np.ndarray) and array.dtype.kind != "O":
        return array.dtype.kind in "UST"
    is_known = (cell for cell in array if not _values.is_missing(cell) and cell == cell)
    return isinstance(next(is_known, None), str | bytes)


def holds_dates(column: Any, name: str) -> bool:
    array = _array(column, name)
    if array.dtype.kind == "O" and len(array):
        return hasattr(array[0], "year") or isinstance(array[0], np.datetime64)
    return array.dtype.kind == "M"


def zone_name(column: Any) -> str | None:
    """The zone of a column of dates, if it has one."""
    dtype = column.type if _library(column) == "pyarrow" else getattr(column, "dtype", None)
    dtype = getattr(dtype, "pyarrow_dtype", dtype)
    # The dates may be the categories of pandas or of Arrow.
    dtype = getattr(dtype, "categories", None) if str(dtype) == "category" else dtype
    dtype = getattr(dtype, "value_type", dtype)
    zone = getattr(dtype, "tz", None) or getattr(dtype, "time_zone", None)
    if isinstance(column, list | tuple) or str(dtype) == "object":
        zone = _zone_of_cells(column)
    if zone is None:
        return None
    # A zone of dateutil's has no name, but shows the path of its file.
    in_path = re.fullmatch(r"tzfile\('(?:.*zoneinfo/)?(.+)'\)", str(zone))
    return in_path[1] if in_path else str(zone)


def _zone_of_cells(cells: Iterable[object]) -> str | None:
    """The zone that all the dates share, if they do."""
    if not isinstance(next((it for it in cells if not _values.is_missing(it)), None), datetime):
        return None
    zones = {str(getattr(it, "tzinfo", None)) for it in cells if not _values.is_missing(it)}
    return zones.pop() if len(zones) == 1 and "None" not in zones else None


def unmasked(array: np.ma.MaskedArray[Any, Any]) -> NDArray[Any]:
    """A plain array, in which what was masked is missing."""
    # Among objects, NumPy would turn times in nanoseconds into plain numbers.
    missing = np.array(None, array.dtype if array.dtype.kind in "fmM" else object)
    return np.where(np.ma.getmaskarray(array), missing, array.data)


def _library(value: object) -> str:
    """The library of a value's class, or of the class that it extends."""
    for cls in type(value).__mro__:
        library = cls.__module__.partition(".")[0]
        if library in ("pandas", "polars", "pyarrow"):
            return library
    return ""


def _array(column: Any, name: str) -> NDArray[Any]:
    """A column as NumPy has it, with dates in UTC."""
    library = _library(column)
    if library == "pandas" and hasattr(column, "dtype"):
        array = _from_pandas(column)
    elif library == "pyarrow":
        array = _decoded(column).to_numpy(zero_copy_only=False)
    elif library == "polars":
        is_wide = str(column.dtype) in ("Int128", "UInt128")
        array = (column.cast(float) if is_wide else column).to_numpy()
    elif isinstance(column, list | tuple):
        # NumPy would turn a list that has one string into strings, and hide the row.
        array = np.fromiter(column, object, len(column))
    elif isinstance(column, np.ma.MaskedArray):
        array = unmasked(column)
    else:
        array = np.asarray(column)
    if array.ndim != 1:
        raise TypeError(f"column {name!r}: expected one value a row, found the shape {array.shape}")
    return np.asarray(array)


def _from_pandas(column: Any) -> Any:
    dtype = column.dtype
    if isinstance(dtype, np.dtype):
        return column.to_numpy()
    if hasattr(dtype, "pyarrow_dtype"):
        return _decoded(sys.modules["pyarrow"].array(column)).to_numpy(zero_copy_only=False)
    if dtype.kind == "M":
        return column.array.tz_convert(None).to_numpy()
    if dtype.kind in "fiub":
        return column.to_numpy(np.float64, na_value=np.nan)
    return column.to_numpy()


def _decoded(column: Any) -> Any:
    is_dictionary = sys.modules["pyarrow"].types.is_dictionary(column.type)
    return column.cast(column.type.value_type) if is_dictionary else column


def _factorize(column: Any, name: str) -> tuple[NDArray[Any], list[Any]] | None:
    library = _library(column)
    if library == "pandas" and hasattr(column, "factorize"):
        codes, distinct = column.factorize()
        return codes, distinct.tolist()
    if library == "pyarrow":
        whole = column.combine_chunks() if hasattr(column, "combine_chunks") else column
        encoded = whole.dictionary_encode()
        return encoded.indices.cast("int64").fill_null(
            -1
        ).to_numpy(), encoded.dictionary.to_pylist()
    if library == "polars":
        polars = sys.modules["polars"]
        if column.dtype.is_integer() or column.dtype in (
            polars.String,
            polars.Categorical,
            polars.Enum,
        ):
            strings = column.cast(polars.String)
            distinct = strings.drop_nulls().unique(maintain_order=True)
            codes = strings.cast(polars.Enum(distinct)).to_physical().cast(polars.Int64)
            return codes.fill_null(-1).to_numpy(), distinct.to_list()
    array = _array(column, name)
    if array.dtype.kind in "fiub":
        distinct, codes = np.unique(array, return_inverse=True)
        return codes, distinct.tolist()
    return None
