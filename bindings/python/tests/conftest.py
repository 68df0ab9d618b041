"""The command line to compare with, and the logs that several tests share."""

import os
from pathlib import Path

import pytest

import foresched
from support import CommandLine


@pytest.fixture(scope="session")
def cli() -> CommandLine:
    binary = os.environ.get("FORESCHED")
    if binary is None:
        pytest.fail("set FORESCHED to the path of the built `foresched` binary")
    return CommandLine(Path(binary).resolve())


@pytest.fixture(scope="session")
def log_file(tmp_path_factory: pytest.TempPathFactory) -> Path:
    """1,200 jobs with waits, on 256 processors, as CSV with Unix times."""
    jobs = foresched.Jobs.generate(1200, load=0.9)
    frame = jobs.columns().to_pandas()
    frame["wait"] = foresched.simulate(jobs, overrun=True).columns()["wait"]
    frame["submit"] += 1_700_000_000
    # A log tells programs apart by their letters, and the generated names are all digits.
    frame["user"] = "user" + frame["user"].factorize()[0].astype(str).astype(object)
    frame["name"] = [chr(97 + code % 26) + str(code) for code in frame["name"].factorize()[0]]
    path = tmp_path_factory.mktemp("log") / "jobs.csv"
    columns = ["submit", "wait", "runtime", "procs", "requested_time", "user", "name", "status"]
    frame[columns].to_csv(path, index_label="job_id")
    return path


@pytest.fixture(scope="session")
def log(log_file: Path) -> foresched.Jobs:
    return foresched.read_log(log_file)
