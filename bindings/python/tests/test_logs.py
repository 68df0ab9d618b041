"""Reading job logs."""

import gzip
from pathlib import Path

import numpy as np
import pytest

from foresched import Jobs, read_log
from support import FIXTURES, LOGS, CommandLine, assert_same_columns


@pytest.mark.parametrize(
    "name",
    [
        "accounting.pbs",
        "grid-engine.accounting",
        "grid.gwf",
        "lsb.acct",
        "nextflow-trace.txt",
        "sacct-parsable.txt",
        "slurm-22.05.json",
        "untidy.swf",
    ],
)
def test_a_log_reads_as_inspect_reads_it(cli: CommandLine, name: str) -> None:
    jobs, expected = read_log(LOGS / name), cli.frame("inspect", LOGS / name)
    for column in ("submit", "wait", "runtime", "procs", "requested_time"):
        np.testing.assert_array_equal(jobs.columns()[column], expected[column])
    summary = cli.json("inspect", LOGS / name)
    assert (jobs.format, jobs.procs) == (summary["format"], summary["machine_procs"])
    assert (len(jobs), jobs.skipped) == (summary["jobs"], summary["skipped"])


def test_a_folder_of_compressed_parts_is_one_log(log_file: Path, log: Jobs, tmp_path: Path) -> None:
    header, *rows = log_file.read_bytes().splitlines(keepends=True)
    (tmp_path / "1.csv.gz").write_bytes(gzip.compress(b"".join([header, *rows[:500]])))
    (tmp_path / "2.csv").write_bytes(b"".join([header, *rows[500:]]))
    assert_same_columns(read_log(tmp_path).columns(), log.columns())


def test_options_settle_what_a_log_leaves_open(tmp_path: Path) -> None:
    path = tmp_path / "jobs.txt"
    path.write_text("7;01/02/2024 01:00;1,5;4\n")
    jobs = read_log(
        path,
        header=["job_id", "submit", "took", "procs"],
        columns={"runtime": "took"},
        units={"runtime": "min"},
        delimiter=";",
        decimal=",",
        date_order="day-first",
        timezone="Europe/Paris",
    )
    columns = jobs.columns().dated()
    assert columns["submit"][0] == np.datetime64("2024-02-01T00:00")
    assert columns["runtime"][0] == np.timedelta64(90, "s")


def test_one_of_several_clusters_must_be_chosen() -> None:
    path = FIXTURES / "inputs" / "two-clusters.psv"
    with pytest.raises(ValueError, match="several clusters"):
        read_log(path)
    assert len(read_log(path, columns={"cluster": ""})) > 1


def test_faults_name_the_file_and_the_line(tmp_path: Path) -> None:
    path = tmp_path / "jobs.csv"
    with pytest.raises(FileNotFoundError, match="jobs.csv"):
        read_log(path)
    with pytest.raises(ValueError, match="has no files"):
        read_log(tmp_path)
    path.write_text("job_id,submit,runtime,procs\n1,0,5,1\n2,0,soon,1\n")
    with pytest.raises(ValueError, match="jobs.csv: line 3.*soon"):
        read_log(path)
    with pytest.raises(ValueError, match="format: expected one of swf"):
        read_log(path, format="xlsx")
