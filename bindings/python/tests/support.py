"""What the tests share beside fixtures."""

import io
import json
import subprocess
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas

PROJECT = Path(__file__).resolve().parents[3]
FIXTURES = PROJECT / "tests" / "fixtures"
LOGS = PROJECT / "crates" / "trace-formats" / "tests" / "fixtures" / "logs"


class CommandLine:
    def __init__(self, binary: Path) -> None:
        self.binary = binary

    def run(self, *arguments: object, stdin: str = "") -> str:
        command = [str(self.binary), *map(str, arguments)]
        done = subprocess.run(command, input=stdin, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def json(self, *arguments: object) -> Any:
        return json.loads(self.run(*arguments, "--json"))

    def frame(self, *arguments: object, option: str = "--out") -> Any:
        text = self.run(*arguments, option, "-")
        return pandas.read_csv(io.StringIO(text))


def assert_same_columns(found: Mapping[str, Any], expected: Mapping[str, Any]) -> None:
    assert list(found) == list(expected)
    for name in expected:
        np.testing.assert_array_equal(found[name], expected[name], err_msg=name)


def three_jobs(**columns: object) -> dict[str, Any]:
    """On 4 processors, the second job waits for the first, and the third can be backfilled."""
    jobs = {
        "submit": [0, 10, 20],
        "runtime": [100, 50, 30],
        "procs": [3, 4, 1],
        "requested_time": [100, 60, 40],
    }
    return jobs | columns
