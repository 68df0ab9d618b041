"""Tables of every kind, on their way in and out."""

from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np
import pandas
import polars
import pyarrow
import pytest

from foresched import Jobs, simulate
from support import assert_same_columns, three_jobs

START = datetime(2024, 7, 1, 12, tzinfo=UTC)
SECONDS = three_jobs(
    submit=[START.timestamp() + offset for offset in (0, 10.5, 20)],
    requested_time=[100, None, 40],
    user=["ada", None, "bob"],
    group=[7, None, 7],
)
DATED: dict[str, Any] = SECONDS | {
    "submit": [START + timedelta(seconds=offset) for offset in (0, 10.5, 20)],
    "runtime": [timedelta(seconds=length) for length in (100, 50, 30)],
    "requested_time": [timedelta(seconds=100), None, timedelta(seconds=40)],
}


class Stream:
    """A table that offers only Arrow's C stream, as a database's result does."""

    def __init__(self, columns: dict[str, Any]) -> None:
        self.__arrow_c_stream__ = pyarrow.table(columns).__arrow_c_stream__


KINDS: dict[str, Callable[[dict[str, Any]], Any]] = {
    "lists": dict,
    "arrays": lambda columns: {name: np.array(cells) for name, cells in columns.items()},
    "pandas": pandas.DataFrame,
    "pandas, nullable": lambda columns: pandas.DataFrame(columns).convert_dtypes(),
    "pandas, categories": lambda columns: pandas.DataFrame(columns).astype({"user": "category"}),
    "pandas, on Arrow": lambda it: pyarrow.table(it).to_pandas(types_mapper=pandas.ArrowDtype),
    "polars": lambda columns: polars.DataFrame(columns, strict=False),
    "polars, categories": lambda it: polars.DataFrame(it).cast({"user": polars.Categorical}),
    "arrow": pyarrow.table,
    "arrow, in chunks": lambda it: pyarrow.concat_tables(
        [pyarrow.table(it).slice(0, 1), pyarrow.table(it).slice(1)]
    ),
    "arrow, a batch": pyarrow.record_batch,
    "arrow, a stream": Stream,
}
every_kind = pytest.mark.parametrize("make", KINDS.values(), ids=KINDS.keys())


@every_kind
@pytest.mark.parametrize("columns", [SECONDS, DATED], ids=["seconds", "dated"])
def test_every_kind_gives_the_same_jobs(make: Any, columns: dict[str, Any]) -> None:
    found = Jobs(make(columns)).columns()
    assert found["submit"].tolist() == SECONDS["submit"]
    assert found["runtime"].tolist() == [100, 50, 30]
    np.testing.assert_array_equal(found["requested_time"], [100, np.nan, 40])
    assert found["user"].tolist() == ["ada", None, "bob"]
    assert found["group"].tolist() == ["7", None, "7"]


@every_kind
def test_a_fault_is_named_by_its_column_and_row(make: Any) -> None:
    with pytest.raises(ValueError, match="column 'procs', row 2: .* found -1"):
        Jobs(make(SECONDS | {"procs": [1, 1, -1]}))
    with pytest.raises(ValueError, match="column 'runtime', row 1: .* a missing value"):
        Jobs(make(SECONDS | {"runtime": [1, None, 1]}))
    with pytest.raises(TypeError, match="column 'runtime', row 0: .* found '100'"):
        Jobs(make(SECONDS | {"runtime": ["100", "50", "30"]}))
    with pytest.raises(TypeError, match="column 'runtime', row 0"):
        Jobs(make(SECONDS | {"runtime": DATED["submit"]}))
    with pytest.raises(ValueError, match="no column 'runtime'; it has: submit, procs"):
        Jobs(make({name: cells for name, cells in SECONDS.items() if name != "runtime"}))


@pytest.mark.parametrize(
    ("columns", "error", "message"),
    [
        ({"procs": [1, 1.5, 1]}, ValueError, "'procs', row 1: expected a whole number"),
        ({"procs": [1, 1, 2**32]}, ValueError, "'procs', row 2"),
        ({"procs": [1, 10**400, 1]}, ValueError, "'procs', row 1"),
        ({"procs": [1, "four", 1]}, TypeError, "'procs', row 1"),
        ({"procs": np.ones((3, 2))}, TypeError, "'procs': expected one value a row"),
        (
            {"procs": np.ma.array([1, 1, 1], mask=[False, True, False])},
            ValueError,
            "'procs', row 1",
        ),
        ({"procs": [1, 1]}, ValueError, "'procs' has 2 rows"),
        ({"runtime": [1, 0, 1]}, ValueError, "'runtime', row 1"),
        ({"runtime": [1, 1, np.inf]}, ValueError, "'runtime', row 2"),
        ({"submit": [0, 0, 1.7e12]}, ValueError, "'submit', row 2"),
        ({"user": ["ada", "ada", {"bob"}]}, TypeError, "'user', row 2"),
        ({"user": pandas.Series(["ada", "ada", object()])}, TypeError, "'user', row 2"),
        ({"status": ["completed", "RUNNING", None]}, ValueError, "'status', row 1"),
        ({"runtime": [1, np.timedelta64(1, "M"), 1]}, TypeError, "'runtime', row 1"),
        ({"memory": [0, -1, 0]}, ValueError, "'memory', row 1"),
    ],
)
def test_bad_cells(columns: dict[str, Any], error: type[Exception], message: str) -> None:
    with pytest.raises(error, match=message):
        Jobs(three_jobs(**columns))


@pytest.mark.parametrize("table", ["jobs.csv", None, [1, 2], polars.LazyFrame(three_jobs())])
def test_what_is_no_table_is_refused(table: object) -> None:
    with pytest.raises(TypeError, match="expected a"):
        Jobs(table)


def test_a_repeated_column_is_refused() -> None:
    frame = pandas.DataFrame(three_jobs())
    with pytest.raises(ValueError, match="several columns called 'procs'"):
        Jobs(pandas.concat([frame, frame[["procs"]]], axis=1))


def test_strided_big_endian_and_structured_arrays_are_read() -> None:
    rows = np.array([(0, 9, 1), (1, 8, 2)], [("submit", ">i2"), ("runtime", "f8"), ("procs", "u1")])
    found = Jobs(rows[::-1]).columns()
    assert (found["submit"].tolist(), found["runtime"].tolist()) == ([1, 0], [8, 9])


def test_a_frames_zone_gives_the_local_time() -> None:
    in_pandas = pandas.DataFrame(DATED)
    in_pandas["submit"] = in_pandas["submit"].dt.tz_convert("Europe/Paris")
    for frame in (in_pandas, polars.from_pandas(in_pandas), pyarrow.table(in_pandas)):
        jobs = Jobs(frame)
        assert jobs.timezone == "Europe/Paris"
        assert jobs.columns()["submit"].tolist() == SECONDS["submit"]
        assert set(jobs.columns()["local_time"] - jobs.columns()["submit"]) == {7200}


IN_PARIS = [time.astimezone(ZoneInfo("Europe/Paris")) for time in DATED["submit"]]


@pytest.mark.parametrize(
    "submit",
    [
        IN_PARIS,
        pandas.Series(IN_PARIS, dtype=object),
        pandas.Series(IN_PARIS).astype("category"),
        pandas.Series(IN_PARIS).dt.tz_convert("dateutil/Europe/Paris"),
        pyarrow.array(IN_PARIS).dictionary_encode(),
    ],
    ids=["list", "objects", "categories", "dateutil", "dictionary"],
)
def test_the_zone_is_found_however_the_dates_are_held(submit: Any) -> None:
    jobs = Jobs(three_jobs(submit=submit))
    assert jobs.timezone == "Europe/Paris"
    assert (jobs.columns()["local_time"] - 7200).tolist() == SECONDS["submit"]


def test_dates_in_several_zones_give_no_zone() -> None:
    jobs = Jobs(three_jobs(submit=IN_PARIS[:2] + DATED["submit"][2:]))
    assert (jobs.timezone, jobs.columns()["submit"].tolist()) == (None, SECONDS["submit"])


def test_a_local_time_with_a_zone_is_not_read_as_utc() -> None:
    with pytest.raises(TypeError, match="'local_time', row 0: .* Europe/Paris"):
        Jobs(three_jobs(local_time=pandas.Series(IN_PARIS)))


@pytest.mark.parametrize("unit", ["s", "us", "ns"])
def test_masked_times_keep_their_unit(unit: str) -> None:
    lengths = np.array([1, 2, 3], "m8[s]").astype(f"m8[{unit}]")
    submit = np.ma.array(np.datetime64(0, "s") + lengths)
    wait = np.ma.array(lengths, mask=[False, True, False])
    found = Jobs(three_jobs(submit=submit, wait=wait)).columns()
    assert found["submit"].tolist() == [1, 2, 3]
    np.testing.assert_array_equal(found["wait"], [1, np.nan, 3])


def test_a_column_of_only_nat_is_missing() -> None:
    frame = pandas.DataFrame(three_jobs()).assign(wait=pandas.NaT)
    assert np.isnan(Jobs(frame).columns()["wait"]).all()


def test_integers_that_numpy_lacks_are_read() -> None:
    frame = polars.DataFrame(three_jobs()).cast(polars.Int128)
    assert_same_columns(Jobs(frame).columns(), Jobs(three_jobs()).columns())


@pytest.mark.parametrize("export", ["to_pandas", "to_polars", "to_arrow"])
def test_tables_come_back_as_they_went_out(export: str) -> None:
    columns = Jobs(SECONDS | {"user": [None, "ada", "bob"], "gpus": [0, 2, 0]}).columns()
    for form in (columns, columns.dated()):
        assert_same_columns(Jobs(getattr(form, export)()).columns(), columns)


def test_dated_columns_have_the_frames_own_types() -> None:
    frame = Jobs(SECONDS).columns().dated().to_polars()
    assert frame["submit"][1] == datetime(2024, 7, 1, 12, 0, 10, 500_000)
    assert frame["requested_time"].to_list() == DATED["requested_time"]


def test_results_keep_the_order_of_rows_that_are_not_sorted() -> None:
    frame = pandas.DataFrame(three_jobs()).iloc[[2, 0, 1]]
    assert simulate(frame, procs=4).columns()["start"].tolist() == [20, 0, 100]


def test_an_outcome_cannot_be_an_attribute() -> None:
    with pytest.raises(ValueError, match="'runtime' is not known at submission"):
        Jobs(three_jobs(), attributes=["runtime"])
