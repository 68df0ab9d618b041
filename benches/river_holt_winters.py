"""Time an update of `auto` beside one of river's Holt-Winters, on the same series.

pip install -r benches/requirements.txt
python benches/river_holt_winters.py
"""

import math
import re
import statistics
import subprocess
import time
from pathlib import Path

from river.time_series import HoltWinters

PERIOD = 288
REPEATS = 15


def series() -> list[float]:
    """The values of `series` in crates/predict-core/benches/series.rs."""
    values = []
    random = 1
    for step in range(70 * PERIOD):
        random = (random * 1_664_525 + 1_013_904_223) % 2**32
        cycle = 30 * math.sin(math.tau * step / PERIOD)
        values.append(100 + cycle + 20 * random / (2**32 - 1))
    return values


def river_nanoseconds(values: list[float], *, forecasting: bool) -> float:
    """The median time to learn one value and, if asked, to forecast the next."""
    model = HoltWinters(alpha=0.3, beta=0.1, gamma=0.2, seasonality=PERIOD)
    for value in values:
        model.learn_one(value)
    times = []
    for _ in range(REPEATS):
        start = time.perf_counter_ns()
        for value in values:
            model.learn_one(value)
            if forecasting:
                model.forecast(1)
        times.append((time.perf_counter_ns() - start) / len(values))
    return statistics.median(times)


def auto_nanoseconds() -> float:
    """The median time to learn one value, update the interval and forecast the next."""
    report = subprocess.run(
        ["cargo", "bench", "-p", "predict-core", "--bench", "series", "--", "auto"],
        cwd=Path(__file__).parent,
        stdout=subprocess.PIPE,
        text=True,
        check=True,
    ).stdout
    found = re.search(r"^auto +([\d.]+) ns an update", report, re.MULTILINE)
    if found is None:
        raise SystemExit(f"the benchmark printed no time for auto:\n{report}")
    return float(found[1])


def main() -> None:
    ours = auto_nanoseconds()
    print(f"{'auto, learn and forecast':26} {ours:6.0f} ns an update")
    for task, forecasting in [("learn and forecast", True), ("learn only", False)]:
        theirs = river_nanoseconds(series(), forecasting=forecasting)
        print(
            f"river, {task:19} {theirs:6.0f} ns an update;"
            f" auto takes {ours / theirs:.2f} times as long"
        )


if __name__ == "__main__":
    main()
