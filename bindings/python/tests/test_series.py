"""Series, beside `foresched forecast`."""

from dataclasses import asdict
from datetime import timedelta
from pathlib import Path
from typing import Any

import numpy as np
import pandas
import pytest

from foresched.series import Series
from support import CommandLine

HOURS = np.arange(24 * 14)
DISK = pandas.DataFrame(
    {
        "time": pandas.date_range("2024-03-04", periods=len(HOURS), freq="h", tz="UTC"),
        "value": np.round(40 + HOURS / 12 + 3 * np.sin(HOURS * np.pi / 12) + HOURS * 7 % 5 / 5, 3),
    }
)
DISK.loc[100, "value"] = np.nan


@pytest.fixture
def disk_file(tmp_path: Path) -> Path:
    DISK.to_csv(tmp_path / "disk.csv", index=False)
    return tmp_path / "disk.csv"


def test_forecasts_are_the_command_lines(cli: CommandLine, disk_file: Path) -> None:
    found = Series(DISK[::-1], horizon=timedelta(hours=6), level=0.8).forecast()
    arguments = ["forecast", disk_file, "--horizon", "6h", "--level", 0.8]
    past, future = cli.frame(*arguments), cli.frame(*arguments, option="--future")
    for name in ("forecast", "lower", "upper"):
        np.testing.assert_array_equal(found.backtest()[name][::-1], past[name])
        np.testing.assert_array_equal(found.columns()[name], future[name])
    assert found.columns().dated()["time"][0] == np.datetime64("2024-03-18T00:00")
    assert found.period == cli.json(*arguments)["period"]


def test_models_compare_as_on_the_command_line(cli: CommandLine, disk_file: Path) -> None:
    found = Series(DISK, window=7, alpha=0.4).compare()
    expected = cli.frame("forecast", disk_file, "--compare", "--window", 7, "--alpha", 0.4)
    for name in ("model", "scored", "rmse", "mae"):
        assert found[name].tolist() == expected[name].tolist()


def test_a_crossing_is_the_command_lines(cli: CommandLine, disk_file: Path) -> None:
    found = asdict(Series(DISK).crossing(80))
    expected = cli.json("forecast", disk_file, "--until", 80)["crossing"]
    assert found["answer"] == "date"
    assert found == {name: expected[name] for name in found}


def test_an_all_clear_runs_out() -> None:
    level = Series(DISK.assign(value=40 + HOURS * 7 % 5))
    assert level.crossing(1000).answer == "clear"
    assert level.crossing(1000, now=np.datetime64("2025-01-01")).answer == "unknown"
    assert level.crossing(10, direction="up").answer == "already"


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (DISK, {"value": "used"}, "no column 'used'"),
        (DISK, {"model": "arima"}, "model: expected one of"),
        (DISK, {"horizon": 0}, "horizon"),
        ({"time": [0, None], "value": [1, 2]}, {}, "column 'time', row 1"),
        ({"time": [9, 0], "value": [1e300, 2]}, {}, "column 'value', row 0"),
        ({"time": [], "value": []}, {}, "column 'value' has no value"),
    ],
)
def test_bad_input(table: Any, options: dict[str, Any], message: str) -> None:
    with pytest.raises(ValueError, match=message):
        Series(table, **options)
