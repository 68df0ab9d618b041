"""Ask `forecast --until` about real series whose future is known, beside `predict_linear`.

python benches/crossings.py FORESCHED FOLDER
python benches/crossings.py FORESCHED --speed

FOLDER holds `timestamp,value` files. Each is cut at four points, and asked about four levels above
its last value. Prometheus' `predict_linear` is a least-squares line, here through the whole history
and through its last six hours. A date beyond the end of the file counts as none.

`--speed` gives the CPU time of `--each --until` on 1,000 made-up series.
"""

import argparse
import csv
import json
import math
import random
import resource
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import linear_regression, median
from typing import Any

CUTS = (0.3, 0.45, 0.6, 0.75)
# How far levels lie above the record, as multiples of its height above the median.
MARGINS = (0.1, 0.5, 2.0)
START = 1_790_035_200


@dataclass
class Case:
    past: list[float]
    step: int
    level: float
    is_record: bool
    # Seconds from the cut to the crossing, which may be infinite, and to the end of the file.
    truth: float
    known: float


def cases(path: Path) -> Iterator[Case]:
    """The `mslat` series are hourly, and the rest are taken as 5-minute."""
    with path.open() as file:
        values = [float(row["value"]) for row in csv.DictReader(file)]
    step = 3600 if path.name.startswith("mslat") else 300
    for share in CUTS:
        cut = int(share * len(values))
        past, future = values[:cut], values[cut:]
        ranked = sorted(past)
        record, height = ranked[-1], ranked[-1] - ranked[cut // 2]
        for level in (ranked[int(0.99 * cut)], *(record + it * height for it in MARGINS)):
            if level > past[-1]:
                waits = (step * row for row, value in enumerate(future, 1) if value >= level)
                truth = next(waits, math.inf)
                yield Case(past, step, level, level > record, truth, step * len(future))


def forecast(program: str, table: str, *options: str) -> Any:
    command = [program, "forecast", "-", "--direction", "up", "--json", *options]
    done = subprocess.run(command, input=table, stdout=subprocess.PIPE, text=True, check=True)
    return json.loads(done.stdout)


def ours(program: str, case: Case) -> dict[str, float]:
    """The seconds from the cut to each time of the answer."""
    rows = (f"{START + case.step * row},{value!r}\n" for row, value in enumerate(case.past))
    table, now = "timestamp,value\n" + "".join(rows), START + case.step * (len(case.past) - 1)
    found = forecast(program, table, "--until", repr(case.level))["crossing"]
    keys = ("lower", "median", "upper", "clear_until")
    return {key: math.inf if found.get(key) is None else found[key] - now for key in keys}


def predict_linear(case: Case, seconds: int) -> float:
    values = case.past[-(seconds // case.step) :]
    slope, now = linear_regression(range(1 - len(values), 1), values)
    return case.step * max(1.0, (case.level - now) / slope) if slope > 0 else math.inf


def score(name: str, dates: list[tuple[Case, float]]) -> None:
    crossing = [(case, date) for case, date in dates if case.truth < math.inf]
    factors = [max(d / case.truth, case.truth / d) for case, d in crossing if d <= case.known]
    alarms = sum(date <= case.known for case, date in dates if case.truth == math.inf)
    print(
        f"  {name:22} missed {len(crossing) - len(factors)} of {len(crossing)};"
        f" false alarms {alarms} of {len(dates) - len(crossing)};"
        f" the dates given are off by x{median(factors or [math.nan]):.1f}"
    )


def compare(program: str, paths: list[Path]) -> None:
    answers = [(case, ours(program, case)) for path in paths for case in cases(path)]
    for title, is_record in (("a level seen before", False), ("a new record", True)):
        print(title)
        chosen = [(case, said) for case, said in answers if case.is_record == is_record]
        score("foresched", [(case, said["median"]) for case, said in chosen])
        for name, seconds in (("whole", 10**9), ("6 h", 6 * 3600)):
            dates = [(case, predict_linear(case, seconds)) for case, _ in chosen]
            score(f"predict_linear, {name}", dates)
        crossing = [(case.truth, said) for case, said in chosen if case.truth < math.inf]
        inside = sum(said["lower"] <= truth <= said["upper"] for truth, said in crossing)
        clear = [case.truth < it["clear_until"] for case, it in chosen if it["clear_until"] < 1e99]
        print(
            f"  in range {inside} of {len(crossing)}; wrong all-clears {sum(clear)} of {len(clear)}"
        )


def speed(program: str) -> None:
    """Half of the series grow, and half have a daily wave."""
    for step, days in ((3600, 14), (3600, 60), (300, 14)):
        draw, lines = random.Random(1), ["time," + ",".join(f"disk{it}" for it in range(1000))]
        for time in range(0, days * 86400, step):
            growth, wave = 20 * time / (days * 86400), 3 * math.sin(math.tau * time / 86400)
            cells = (
                50 + it % 2 * growth + it // 2 % 2 * wave + draw.random() for it in range(1000)
            )
            lines.append(f"{START + time}," + ",".join(f"{cell:.2f}" for cell in cells))
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        forecast(program, "\n".join(lines), "--each", "--until", "90", "--threads", "1")
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        seconds = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
        print(f"{len(lines) - 1} rows, one every {step} s: {seconds:.2f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description="Score `forecast --until`, or time it.")
    parser.add_argument("program")
    what = parser.add_mutually_exclusive_group(required=True)
    what.add_argument("folder", type=Path, nargs="?")
    what.add_argument("--speed", action="store_true")
    parser.add_argument(
        "--all", action="store_true", help="also the series on which the settings were chosen"
    )
    options = parser.parse_args()
    if options.speed:
        speed(options.program)
    else:
        paths = sorted(options.folder.glob("*.csv"))
        compare(options.program, paths if options.all else paths[1::2])


if __name__ == "__main__":
    main()
