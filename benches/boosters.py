"""Our booster and the learned predictor beside CatBoost, LightGBM and XGBoost, in one run.

pip install -r benches/requirements.txt
python benches/boosters.py HPC2N.swf
"""

import ctypes
import heapq
import json
import math
import os
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import catboost
import lightgbm
import numpy as np
import xgboost

ROOT = Path(__file__).parent.parent
TREES, DEPTH, RATE = 300, 6, 0.05
Job = list[float]
SUBMIT, WAIT, RUNTIME, ALLOCATED, PROCS, REQUEST, MEMORY, STATUS, USER = 1, 2, 3, 4, 7, 8, 9, 10, 11
QUEUE = 14


@dataclass
class History:
    """The finished jobs that share a key. Runtimes are ln(1 + seconds)."""

    latest: list[float] = field(default_factory=lambda: [math.nan] * 3)
    fast: float = math.nan
    slow: float = math.nan
    spread: float = 0.0
    count: int = 0
    end: float = math.nan
    ratio: float = math.nan
    status: float = math.nan
    active: int = 0
    submit: float = math.nan

    def add(self, job: Job, end: float) -> None:
        value = math.log1p(job[RUNTIME])
        if not self.count:
            self.fast = self.slow = value
        self.spread += 0.15 * (abs(value - self.fast) - self.spread)
        self.fast += 0.3 * (value - self.fast)
        self.slow += 0.04 * (value - self.slow)
        self.latest = [value, *self.latest[:2]]
        self.count, self.active, self.end = self.count + 1, self.active - 1, end
        self.ratio, self.status = job[RUNTIME] / max(job[REQUEST], 1), job[STATUS]

    def features(self, now: float) -> list[float]:
        means = [self.fast, self.slow, self.spread, self.count, self.ratio, self.status]
        return [*self.latest, *means, now - self.end, self.active, now - self.submit]


def read_jobs(log: Path) -> list[Job]:
    lines = (line for line in log.read_text(errors="replace").splitlines() if line.strip())
    jobs = [[float(cell) for cell in line.split()] for line in lines if line.lstrip()[0] != ";"]
    for job in jobs:
        job[PROCS] = job[PROCS] if job[PROCS] > 0 else job[ALLOCATED]
    ran = (job for job in jobs if job[RUNTIME] > 0 and job[PROCS] > 0 and job[SUBMIT] >= 0)
    return sorted(ran, key=lambda job: job[SUBMIT])


def matrix(jobs: list[Job]) -> Any:
    """66 features of each job from before its submission, and then its log runtime."""

    def keys(job: Job) -> list[tuple[float, ...]]:
        user, request, procs, queue = job[USER], job[REQUEST], job[PROCS], job[QUEUE]
        whole = (0, user, request, procs, queue)
        return [whole, (1, user, request), (2, user, procs), (3, user), (4, request, queue)]

    histories: dict[tuple[float, ...], History] = defaultdict(History)
    ends: list[tuple[float, int]] = []
    rows = []
    for index, job in enumerate(jobs):
        now = job[SUBMIT]
        while ends and ends[0][0] <= now:
            end, ended = heapq.heappop(ends)
            for key in keys(jobs[ended]):
                histories[key].add(jobs[ended], end)
        row = [job[REQUEST], job[PROCS], job[MEMORY], job[QUEUE], now % 86400, now // 86400 % 7]
        for key in keys(job):
            row += histories[key].features(now)
            histories[key].active += 1
            histories[key].submit = now
        rows.append([*row, math.log1p(job[RUNTIME])])
        heapq.heappush(ends, (now + max(job[WAIT], 0) + job[RUNTIME], index))
    return np.array(rows, dtype="<f4")


def timed(work: Callable[[], Any], runs: int) -> tuple[float, Any]:
    """The least time of some runs, and the last one's result."""
    least, result = math.inf, None
    for _ in range(runs):
        start = time.perf_counter()
        result = work()
        least = min(least, time.perf_counter() - start)
    return least, result


def fit_peer(name: str, x: Any, y: Any, threads: int) -> Any:
    if name == "CatBoost":
        options = {"iterations": TREES, "depth": DEPTH, "learning_rate": RATE}
        quiet = {"verbose": 0, "allow_writing_files": False}
        return catboost.CatBoostRegressor(**options, **quiet, thread_count=threads).fit(x, y)
    if name == "LightGBM":
        leaves = {"max_depth": DEPTH, "num_leaves": 2**DEPTH, "learning_rate": RATE}
        settings = {**leaves, "num_threads": threads, "verbose": -1}
        return lightgbm.train(settings, lightgbm.Dataset(x, y), TREES)
    data = xgboost.QuantileDMatrix(x, y, nthread=threads)
    return xgboost.train({"max_depth": DEPTH, "eta": RATE, "nthread": threads}, data, TREES)


def batch_scorer(name: str, model: Any, x: Any) -> Callable[[], Any]:
    """Each peer's quickest way to score a batch on one thread, with its input made beforehand."""
    if name == "CatBoost":
        pool = catboost.Pool(np.asfortranarray(x))
        return lambda: model.predict(pool, thread_count=1)
    if name == "LightGBM":
        return lambda: model.predict(x, num_threads=1)
    model.set_param("nthread", 1)
    return lambda: model.inplace_predict(x)


def lightgbm_row_seconds(model: Any, x: Any) -> float:
    """LightGBM's fast single-row C call, less what it costs Python to make a call."""
    library, config = lightgbm.basic._LIB, ctypes.c_void_p()
    library.LGBM_BoosterPredictForMatSingleRowFastInit(
        model._handle, 0, 0, -1, 0, x.shape[1], b"num_threads=1", ctypes.byref(config)
    )
    rows = [ctypes.c_void_p(row.ctypes.data) for row in x]
    length, result = ctypes.byref(ctypes.c_int64()), ctypes.byref(ctypes.c_double())

    def loop(call: Any) -> float:
        return timed(lambda: [call(config, row, length, result) for row in rows], 5)[0] / len(rows)

    return loop(library.LGBM_BoosterPredictForMatSingleRowFast) - loop(library.LGBM_GetLastError)


def catboost_paper_cpu_seconds(jobs: list[Job]) -> float:
    """One fit in the set-up of the runtime-prediction paper, on one thread."""

    def features(job: Job) -> list[object]:
        now = job[SUBMIT]
        turns = (now // 3600 % 24 / 24, now // 86400 % 7 / 7, now // 604800 % 52 / 52)
        cyclic = [wave(math.tau * turn) for turn in turns for wave in (math.sin, math.cos)]
        names = [str(value) for value in job[USER : QUEUE + 1]]
        return [now, now, *cyclic, job[PROCS], job[REQUEST], job[MEMORY], *names, "0"]

    rows, runtimes = [features(job) for job in jobs], [job[RUNTIME] for job in jobs]
    pool = catboost.Pool(rows, runtimes, cat_features=[*range(11, 16)])
    paper = {"depth": 8, "iterations": 500, "learning_rate": 0.03, "l2_leaf_reg": 5}
    start = time.process_time()
    catboost.CatBoostRegressor(**paper, thread_count=1, verbose=0, allow_writing_files=False).fit(
        pool
    )
    return time.process_time() - start


def learned_cpu_seconds(log: Path) -> float:
    subprocess.run(["cargo", "build", "--release", "-q"], cwd=ROOT, check=True)
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    command = [ROOT / "target/release/foresched", "evaluate", log, "--model=learned", "--threads=1"]
    subprocess.run([str(part) for part in command], check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def our_figures(log: Path, training: Any, test: Any) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as folder:
        training.tofile(Path(folder, "training"))
        test.tofile(Path(folder, "test"))
        shutil.copy(log, Path(folder, "log"))
        environment = {**os.environ, "BOOSTERS_FOLDER": folder}
        command = ["cargo", "bench", "-q", "--bench", "boosters"]
        figures: dict[str, Any] = json.loads(
            subprocess.check_output(command, cwd=ROOT, env=environment)
        )
    return figures


def main(log: Path) -> None:
    jobs = read_jobs(log)
    cut = len(jobs) * 4 // 5
    training, test = np.split(matrix(jobs), [cut])
    x, y, holdout = training[:, :-1].copy(), training[:, -1].copy(), test[:, :-1].copy()
    ours = our_figures(log, training, test)

    print(f"{x.shape[0]} x {x.shape[1]}, {TREES} trees of depth {DEPTH}; x is theirs over ours")
    headings = ["fit, 1 thread", "fit, 2 threads", "batch, a row", "holdout RMSE"]
    print(" " * 9, *(f"{heading:>18}" for heading in headings))
    our_row = [*ours["fit"], ours["batch"] * 1e6, ours["rmse"]]

    def show(name: str, row: list[float]) -> None:
        cells = zip(row, ["s", "s", "us", ""], our_row, strict=True)
        print(
            f"{name:9}",
            *(f"{x:7.3f} {unit:2} x{x / our:6.3f}" for x, unit, our in cells),
            flush=True,
        )

    show("foresched", our_row)
    models = {}
    for name in ("CatBoost", "LightGBM", "XGBoost"):
        fits = [timed(partial(fit_peer, name, x, y, threads), 2) for threads in (1, 2)]
        models[name] = fits[0][1]
        seconds, found = timed(batch_scorer(name, models[name], holdout), 5)
        rmse = math.sqrt(np.mean((found - test[:, -1]) ** 2))
        show(name, [fits[0][0], fits[1][0], seconds / len(test) * 1e6, rmse])

    theirs = lightgbm_row_seconds(models["LightGBM"], holdout)
    print(f"\nLightGBM's single-row C call: {theirs * 1e6:.2f} us")
    for name, seconds in [("our single row", ours["row"]), ("a whole forecast", ours["forecast"])]:
        print(f"{name}: {seconds * 1e6:.2f} us, x{theirs / seconds:.1f} as fast")
    learned, paper = learned_cpu_seconds(log), catboost_paper_cpu_seconds(jobs[:cut])
    print(
        f"evaluate --model learned: {learned:.1f} s of CPU, {learned / paper:.2f} of CatBoost's",
        end=" ",
    )
    print(f"one fit in the paper's set-up ({paper:.1f} s)")


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
