"""Workflows, beside `foresched workflow finish`."""

import json
import pickle
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import pytest

from foresched import read_log, simulate
from foresched.workflows import History, Run
from support import CommandLine, assert_same_columns

NOW = 1_710_000_000
PARENTS = {"split": [], "a": ["split"], "b": ["split"], "join": ["a", "b"]}
TASKS = {"id": list(PARENTS), "program": ["split", "work", "work", "join"]}
LINKS = {"parent": ["split", "split", "a", "b"], "child": ["a", "b", "join", "join"]}


def write_run(path: Path, start: int, times: dict[str, tuple[int, int]]) -> Path:
    """`times` has each ended task's seconds from the start, and its runtime."""

    def date(seconds: int) -> str:
        return datetime.fromtimestamp(start + seconds, UTC).isoformat()

    tasks = [
        {"id": id, "name": program, "parents": PARENTS[id]}
        for id, program in zip(TASKS["id"], TASKS["program"], strict=True)
    ]
    ran = [
        {"id": id, "executedAt": date(at), "runtimeInSeconds": took}
        for id, (at, took) in times.items()
    ]
    execution = {"executedAt": date(0), "tasks": ran}
    path.write_text(
        json.dumps({"workflow": {"specification": {"tasks": tasks}, "execution": execution}})
    )
    return path


@pytest.fixture
def earlier(tmp_path: Path) -> Path:
    folder = tmp_path / "earlier"
    folder.mkdir()
    for day in range(1, 4):
        times = {"split": (2, 10), "a": (14, 100 * day), "b": (14, 80), "join": (16 + 100 * day, 5)}
        write_run(folder / f"{day}.json", NOW - 86_400 * day, times)
    return folder


def test_a_finish_is_the_command_lines(cli: CommandLine, earlier: Path, tmp_path: Path) -> None:
    path = write_run(tmp_path / "run.json", NOW, {"split": (2, 11)})
    options = ["--now", NOW + 13, "--deadline", NOW + 250, "--scale", "work=0.5", "--procs", 1]
    expected = cli.json("workflow", "finish", path, "--history", earlier, *options)

    history, driven = History(Run.read_all(earlier)), Run(TASKS, LINKS, start=NOW)
    driven.start_task("split", NOW + 2)
    driven.end_task("split", NOW + 13)
    for run in (Run.read(path), driven, Run(driven.columns(), driven.links(), start=NOW)):
        found = history.finish(run, NOW + 13, deadline=NOW + 250)
        assert dict(lower=found.lower, median=found.median, upper=found.upper) == expected["finish"]
        assert (found.chance, found.programs) == (
            expected["deadline"]["chance"],
            expected["programs"],
        )
        changed = history.finish(run, NOW + 13, scale={"work": 0.5}, procs=1)
        assert changed.median == expected["what_if"]["finish"]["median"]
    assert found.columns()["critical"][3] == 1


def test_runs_and_histories_pickle(earlier: Path) -> None:
    runs, run = Run.read_all(earlier), Run(TASKS, LINKS, procs=2)
    history, again = pickle.loads(pickle.dumps((History(runs), run)))
    assert len(history) == 3
    assert_same_columns(
        history.finish(again, NOW).columns(), History(runs).finish(run, NOW).columns()
    )


def test_with_no_history_the_finish_is_unknown() -> None:
    found = History().finish(Run(TASKS, LINKS), NOW)
    assert found.median is None
    assert found.unknown == {"lacks": "history", "programs": [], "not_before": NOW}


def test_runs_are_simulated_with_their_dependencies(cli: CommandLine, earlier: Path) -> None:
    (expected,) = cli.json("simulate", earlier, "--procs", 8, "--policy", "workflow")["results"]
    jobs = read_log(earlier)
    assert simulate(jobs, procs=8, policy="workflow").metrics == expected
    first_run = simulate(jobs.consecutive(0, 4), procs=8, policy="fcfs")
    assert first_run.metrics["makespan"] == 10 + 300 + 5


@pytest.mark.parametrize(
    ("tasks", "links", "message"),
    [
        (TASKS, {"parent": ["a"], "child": ["z"]}, "column 'child', row 0"),
        (TASKS, {"parent": ["a", "b"], "child": ["b", "a"]}, "cycle"),
        (TASKS | {"program": ["x", None, "x", "x"]}, None, "column 'program', row 1"),
        (TASKS | {"runtime": [1, 1, -1, 1]}, None, "column 'runtime', row 2"),
        ({"id": ["a"]}, None, "no column 'program'"),
    ],
)
def test_bad_input(tasks: Any, links: Any, message: str) -> None:
    with pytest.raises(ValueError, match=message):
        Run(tasks, links)
