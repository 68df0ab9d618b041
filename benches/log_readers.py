"""Time `foresched inspect` beside pandas and DuckDB, and measure its memory on a huge log.

pip install -r benches/requirements.txt
python benches/log_readers.py

All times are CPU time on one thread. Ours is the whole process, which also summarises the jobs.
A peer's is its one call to `read_csv`. pandas leaves dates as strings, and both leave lengths of
time, memory and lists of resources so.
"""

import argparse
import csv
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import duckdb
import pandas

ROOT = Path(__file__).parent.parent
REPEATS = 5
DUCKDB = duckdb.connect(config={"threads": 1})
SACCT_HEADER = (
    "JobID|User|Account|Partition|QOS|Submit|Start|End|Elapsed|Timelimit"
    "|ReqCPUS|ReqNodes|ReqMem|ReqTRES|State|JobName\n"
)


class Job(NamedTuple):
    id: int
    submit: int
    wait: int
    runtime: int
    procs: int
    request: int
    user: int


def jobs(count: int) -> Iterator[Job]:
    draw = random.Random(1).random
    submit = 1_600_000_000
    for number in range(1, count + 1):
        submit += int(20 * draw() ** 2)
        request = 900 << int(8 * draw())
        runtime = 1 + int(request * draw() ** 3)
        wait, procs = int(9000 * draw() ** 4), 1 << int(8 * draw())
        yield Job(number, submit, wait, runtime, procs, request, int(500 * draw() ** 2))


def swf_lines(count: int) -> Iterator[str]:
    yield "; MaxProcs: 4096\n"
    for number, submit, wait, runtime, procs, request, user in jobs(count):
        yield (
            f"{number} {submit} {wait} {runtime} {procs} -1 -1 {procs} {request} -1 1"
            f" {user} {user % 40} -1 {procs % 3} -1 -1 -1\n"
        )


def sacct_lines(count: int) -> Iterator[str]:
    def date(seconds: int) -> str:
        return time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(seconds))

    def clock(seconds: int) -> str:
        days = f"{seconds // 86400}-" if seconds >= 86400 else ""
        return days + time.strftime("%H:%M:%S", time.gmtime(seconds))

    yield SACCT_HEADER
    for number, submit, wait, runtime, procs, request, user in jobs(count):
        start = submit + wait
        yield (
            f"{number}|user{user}|lab{user % 40}|batch|normal|{date(submit)}|{date(start)}"
            f"|{date(start + runtime)}|{clock(runtime)}|{clock(request)}|{procs}|1|{procs}G"
            f"|billing={procs},cpu={procs},mem={procs}G,node=1|COMPLETED|run_{number % 97}\n"
        )


def pandas_swf(path: Path) -> int:
    return len(pandas.read_csv(path, sep=r"\s+", comment=";", header=None))


def pandas_sacct(path: Path) -> int:
    return len(pandas.read_csv(path, sep="|", quoting=csv.QUOTE_NONE))


def duckdb_sacct(path: Path) -> int:
    query = "CREATE OR REPLACE TABLE jobs AS FROM read_csv(?, delim = '|', quote = '')"
    return int(DUCKDB.execute(query, [str(path)]).fetchall()[0][0])


def inspect(program: Path, path: Path, count: int) -> tuple[float, int]:
    """The CPU seconds and the peak resident bytes of one run."""
    command = [str(program), "inspect", str(path), "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        _, status, usage = os.wait4(process.pid, 0)
        report, _ = process.communicate()
    if status != 0 or json.loads(report)["jobs"] != count:
        raise SystemExit(f"foresched did not find {count} jobs in {path}")
    unit = 1 if sys.platform == "darwin" else 1024
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss * unit


def peer_seconds(read: Callable[[Path], int], path: Path, count: int) -> float:
    start = time.process_time()
    if read(path) != count:
        raise SystemExit(f"{read.__name__} did not find {count} rows in {path}")
    return time.process_time() - start


def write(path: Path, lines: Iterator[str]) -> None:
    with path.open("w") as file:
        file.writelines(lines)


def main() -> None:
    parser = argparse.ArgumentParser(description="Time foresched beside pandas and DuckDB.")
    parser.add_argument("--jobs", type=int, default=300_000, help="jobs to time")
    parser.add_argument(
        "--memory-jobs",
        type=int,
        default=10_000_000,
        help="jobs for the test of memory, whose files take 200 bytes a job; 0 skips it",
    )
    options = parser.parse_args()
    subprocess.run(["cargo", "build", "--release", "-p", "foresched"], cwd=ROOT, check=True)
    program = ROOT / os.environ.get("CARGO_TARGET_DIR", "target") / "release/foresched"
    formats = [
        ("SWF", swf_lines, {"pandas": pandas_swf}),
        ("sacct", sacct_lines, {"pandas": pandas_sacct, "DuckDB": duckdb_sacct}),
    ]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "log")
        for name, lines, peers in formats:
            count = options.jobs
            write(path, lines(count))
            ours = min(inspect(program, path, count)[0] for _ in range(REPEATS))
            for peer, read in peers.items():
                theirs = min(peer_seconds(read, path, count) for _ in range(REPEATS))
                print(
                    f"{name:5} {count:,} jobs: foresched {ours:.3f} s, {peer} {theirs:.3f} s;"
                    f" {theirs / ours:.1f} times as fast"
                )
        for name, lines, _ in formats if options.memory_jobs else []:
            count = options.memory_jobs
            write(path, lines(count))
            seconds, peak = inspect(program, path, count)
            print(f"{name:5} {count:,} jobs: {peak / 1e9:.2f} GB at most, {seconds:.1f} s")


if __name__ == "__main__":
    main()
