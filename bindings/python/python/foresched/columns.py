"""Tables on their way out."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray


class Columns(dict[str, NDArray[Any]]):
    """A dict of equally long NumPy arrays, which `pandas.DataFrame` takes as it is.

    Times are seconds. A missing number is NaN, and a missing name is None.
    """

    def __init__(
        self,
        arrays: Mapping[str, NDArray[Any]],
        *,
        instants: Iterable[str] = (),
        durations: Iterable[str] = (),
    ) -> None:
        super().__init__(arrays)
        self._time_types = dict.fromkeys(instants, "datetime64[ms]")
        self._time_types |= dict.fromkeys(durations, "timedelta64[ms]")

    def dated(self) -> "Columns":
        """The same, with instants as dates in UTC and lengths of time as durations."""
        arrays = dict(self)
        for name in self._time_types.keys() & self.keys():
            milliseconds = np.round(self[name] * 1000)
            milliseconds[~np.isfinite(milliseconds)] = np.nan
            arrays[name] = milliseconds.astype("timedelta64[ms]").view(self._time_types[name])
        return Columns(arrays)

    def to_pandas(self) -> Any:
        """A `pandas.DataFrame`."""
        import pandas

        return pandas.DataFrame(self)

    def to_polars(self) -> Any:
        """A `polars.DataFrame`, in which what is missing is null."""
        import polars

        return polars.DataFrame(
            [
                polars.Series(name, array.tolist(), polars.String)
                if array.dtype == object
                else polars.Series(name, array, nan_to_null=True)
                for name, array in self.items()
            ]
        )

    def to_arrow(self) -> Any:
        """A `pyarrow.Table`, in which what is missing is null."""
        import pyarrow

        def convert(array: NDArray[Any]) -> Any:
            kind = pyarrow.string() if array.dtype == object else None
            return pyarrow.array(array, kind, from_pandas=True)

        return pyarrow.table({name: convert(array) for name, array in self.items()})
