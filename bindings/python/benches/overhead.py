"""What a call from Python costs beside the same call from Rust, on one row and on a million.

Install a release wheel with pandas, polars, pyarrow and scikit-learn, and run this from anywhere.
Both sides use one thread and take turns. Each figure is the least CPU time of some rounds.
Rust starts from the same file or columns. Where a case has a star, it starts from its own ready
types instead, and so converts nothing. Arguments choose the cases whose names contain them.
"""

import itertools
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

os.environ["RAYON_NUM_THREADS"] = os.environ["POLARS_MAX_THREADS"] = "1"

import numpy as np

import foresched
from foresched.booster import BoosterRegressor

ROWS, TRAINING_JOBS = 1_000_000, 20_000


@dataclass
class Case:
    name: str
    rust_case: str
    rows: int
    call: Callable[[], Any]
    """Returns the figure that the Rust side also gives."""
    rounds: int = 5


def cases(folder: Path) -> Iterator[Case]:
    frame = foresched.Jobs.generate(ROWS).columns().to_pandas()
    frame = frame[["submit", "runtime", "procs", "requested_time", "user"]]
    frame["user"] = [f"user{code}" for code in frame["user"].factorize()[0]]
    frame.to_csv(folder / "all.csv", index_label="job_id")
    frame[:1].to_csv(folder / "one.csv", index_label="job_id")
    log = foresched.read_log(folder / "all.csv")
    predictor = foresched.Predictor.train(log.consecutive(0, TRAINING_JOBS), auto_refit=False)
    predictor.save(folder / "live.model")
    matrix = np.random.default_rng(0).random((ROWS, 10))
    targets = np.sin(5 * matrix[:, 0]) + matrix[:, 1] * matrix[:, 2] + matrix[:, 3]
    matrix.tofile(folder / "matrix")
    targets.tofile(folder / "targets")
    model = BoosterRegressor().fit(matrix[:20_000], targets[:20_000])
    (folder / "trees.json").write_text(model.to_json())

    def simulate(jobs: Any) -> Callable[[], float]:
        def call() -> float:
            schedule = foresched.simulate(jobs, procs=256)
            schedule.columns()
            return float(schedule.metrics["wait"]["mean"])

        return call

    def series(rows: int) -> Callable[[], float]:
        table = {"time": np.arange(rows), "value": targets[:rows]}
        return lambda: foresched.series.Series(table).forecast().columns()["forecast"][0]

    job = {"user": frame["user"][0], "procs": int(frame["procs"][0])}
    job["requested_time"] = float(frame["requested_time"][0])
    clock = itertools.count(int(frame["submit"][TRAINING_JOBS]), 60)
    busy = foresched.Predictor.from_bytes(predictor.to_bytes(), auto_refit=False)

    def events() -> float:
        now = next(clock)
        busy.submit("7", time=now, **job)
        busy.start("7", time=now)
        busy.finish("7", time=now + 60)
        return 0

    first, submitted = frame[:1], float(frame["submit"][0])
    yield Case("read_log", "read", 1, lambda: len(foresched.read_log(folder / "one.csv")))
    yield Case("simulate, pandas", "simulate-columns", 1, simulate(first))
    yield Case("forecast", "forecast", 1, lambda: predictor.forecast(time=submitted, **job).median)
    yield Case("submit, start and finish", "events", 1, events)
    yield Case("booster predict, NumPy", "predict", 1, lambda: model.predict(matrix[:1])[0])
    yield Case("series", "series", 1, series(1))

    columns = foresched.Columns({name: it for name, it in log.columns().items() if name in frame})
    yield Case("read_log", "read", ROWS, lambda: len(foresched.read_log(folder / "all.csv")))
    yield Case("simulate, Jobs *", "simulate", ROWS, simulate(log))
    yield Case("simulate, pandas *", "simulate", ROWS, simulate(frame))
    yield Case("simulate, pandas", "simulate-columns", ROWS, simulate(frame))
    yield Case("simulate, polars", "simulate-columns", ROWS, simulate(columns.to_polars()))
    yield Case("simulate, Arrow", "simulate-columns", ROWS, simulate(columns.to_arrow()))
    yield Case("simulate, dict", "simulate-columns", ROWS, simulate(columns))
    yield Case(
        "forecast_table, pandas *",
        "forecast",
        ROWS,
        lambda: predictor.forecast_table(frame)["median"][-1],
        3,
    )
    yield Case(
        "train, pandas *",
        "train",
        ROWS,
        lambda: foresched.Predictor.train(frame).status()["waiting"],
        1,
    )
    yield Case(
        "booster fit, NumPy",
        "fit",
        ROWS,
        lambda: BoosterRegressor(trees=100).fit(matrix, targets).n_trees_,
        3,
    )
    yield Case("booster predict, NumPy", "predict", ROWS, lambda: model.predict(matrix)[-1])
    yield Case("booster predict, NumPy *", "predict-table", ROWS, lambda: model.predict(matrix)[-1])
    yield Case("series", "series", ROWS, series(ROWS), 3)


def build_rust_side() -> str:
    command = ["cargo", "bench", "--no-run", "--bench", "rust_calls", "--message-format", "json"]
    output = subprocess.check_output(command, cwd=Path(__file__).parent.parent, text=True)
    built = [json.loads(line).get("executable") for line in output.splitlines()]
    return str(next(path for path in built if path))


def measure(case: Case, rust: subprocess.Popen[str]) -> tuple[float, float]:
    assert rust.stdin is not None and rust.stdout is not None
    calls, in_python, in_rust = 2000 if case.rows == 1 else 1, [], []
    for _ in range(case.rounds):
        print(case.rust_case, case.rows, calls, file=rust.stdin, flush=True)
        seconds, expected = map(float, rust.stdout.readline().split())
        in_rust.append(seconds)
        began = time.process_time()
        for _ in range(calls):
            figure = case.call()
        in_python.append((time.process_time() - began) / calls)
        assert figure == expected, f"{case.name} gives {figure}, and Rust {expected}"
    return min(in_python), min(in_rust)


def main() -> None:
    program = build_rust_side()
    with tempfile.TemporaryDirectory() as folder:
        chosen = [
            it
            for it in cases(Path(folder))
            if any(word in it.name for word in sys.argv[1:] or [""])
        ]
        pipe = subprocess.PIPE
        with subprocess.Popen([program, folder], stdin=pipe, stdout=pipe, text=True) as rust:
            print(f"{'call':26}{'rows':>10}{'Python':>13}{'Rust':>13}{'ratio':>8}")
            for case in chosen:
                times = measure(case, rust)
                scale, unit = (1e6, "µs") if case.rows == 1 else (1e3, "ms")
                cells = "".join(f"{seconds * scale:10.1f} {unit}" for seconds in times)
                print(f"{case.name:26}{case.rows:10,}{cells}{times[0] / times[1]:8.2f}", flush=True)


if __name__ == "__main__":
    main()
