"""Simulations and comparisons, with built-in policies and with Python's."""

from pathlib import Path
from typing import Any

import numpy as np
import pytest

import foresched
from foresched import Cluster, Jobs, RuntimePredictor, Submission, compare, evaluate, simulate
from support import CommandLine, assert_same_columns, three_jobs


def first_come(cluster: Cluster) -> int | None:
    return int(cluster.waiting["job"][0]) if cluster.waiting["fits"][0] else None


class LastTwo(RuntimePredictor):
    def __init__(self) -> None:
        self.runtimes: dict[str | None, list[float]] = {}

    def forecast(self, job: Submission) -> float | None:
        known, limit = self.runtimes.get(job.user, []), job.requested_time
        if len(known) < 2:
            return limit
        return min(sum(known[-2:]) // 2, limit or np.inf)

    def on_finish(self, job: Submission, runtime: float, status: str, now: float) -> None:
        self.runtimes.setdefault(job.user, []).append(runtime)


@pytest.mark.parametrize("policy", ["fcfs", "srtf", "easy", "conservative", "predictive"])
def test_the_metrics_are_the_command_lines(
    cli: CommandLine, log_file: Path, log: Jobs, policy: str
) -> None:
    (expected,) = cli.json("simulate", log_file, "--procs", 256, "--policy", policy)["results"]
    assert simulate(log, procs=256, policy=policy).metrics == expected
    assert simulate(log.columns().to_pandas(), procs=256, policy=policy).metrics == expected


def test_each_row_is_the_command_lines(cli: CommandLine, log_file: Path, log: Jobs) -> None:
    arguments = ["simulate", log_file, "--procs", 64, "--policy", "easy"]
    expected = cli.frame(*arguments, option="--explain")
    found = simulate(log, procs=64, explain=True).columns().to_pandas()
    assert found["rejected"].notna().any()
    for name in ("wait", "waited_for", "rejected"):
        assert found[name].equals(expected[name].astype(found[name].dtype))


def test_the_options_are_the_command_lines(cli: CommandLine, log_file: Path, log: Jobs) -> None:
    options = (
        "--procs 256 --policy easy-sjbf,conservative --estimates last-two --repeats 3 --seed 4 "
        "--load 1.1 --feedback --overrun --correction doubling --depth 5 --by size"
    )
    found = compare(
        log,
        [("easy-sjbf", "last-two"), ("conservative", "last-two")],
        procs=256,
        repeats=3,
        seed=4,
        load=1.1,
        feedback=True,
        overrun=True,
        correction="doubling",
        depth=5,
        by=["size"],
    )
    expected = cli.json("simulate", log_file, *options.split())["results"]
    assert found.results == expected
    assert (
        found.columns()["mean_wait_margin"][1] == expected[1]["over_repeats"]["mean_wait"]["margin"]
    )


def test_rows_keep_their_places_when_users_wait_for_results(
    cli: CommandLine, log_file: Path, log: Jobs
) -> None:
    arguments = ["simulate", log_file, "--procs", 256, "--policy", "fcfs", "--feedback"]
    expected = cli.frame(*arguments).set_index("job_id")["starting_time"]
    found = simulate(log, procs=256, policy="fcfs", feedback=True).columns()["start"]
    assert found.tolist() == expected[log.columns()["job_id"].astype(int)].tolist()


def test_an_empty_table_is_refused() -> None:
    with pytest.raises(ValueError, match="there are no jobs"):
        simulate({"submit": [], "runtime": [], "procs": []}, procs=4)


def test_a_python_policy_gives_its_built_in_twins_schedule(log: Jobs) -> None:
    shuffled = log.columns().to_pandas().sample(frac=1, random_state=0)
    for jobs in (log, shuffled):
        expected = simulate(jobs, procs=256, policy="fcfs").columns()
        assert_same_columns(simulate(jobs, procs=256, policy=first_come).columns(), expected)


def test_a_policy_sees_the_queue_and_no_runtime() -> None:
    seen: list[Cluster] = []

    def policy(cluster: Cluster) -> int | None:
        seen.append(cluster)
        return first_come(cluster)

    simulate(three_jobs(runtime=[90, 50, 30]), procs=4, policy=policy)
    cluster = seen[1]
    assert (cluster.now, cluster.procs, cluster.free, cluster.queue_length) == (20, 4, 1, 2)
    assert cluster.waiting["estimate"].tolist() == [60, 40]
    assert cluster.waiting["fits"].tolist() == [False, True]
    assert cluster.running["expected_end"].tolist() == [100]


def test_python_contenders_start_afresh_in_each_repeat(log: Jobs) -> None:
    mine = LastTwo()
    contenders: list[Any] = [("easy-sjbf", "last-two"), ("easy-sjbf", mine), "fcfs", first_come]
    found = compare(log, contenders, procs=256, repeats=3).columns()
    assert found["mean_wait"][0] == found["mean_wait"][1]
    assert found["mean_wait"][2] == found["mean_wait"][3]
    assert (found["estimates"][1], found["policy"][3]) == ("LastTwo", "first_come")
    assert not mine.runtimes


def test_scores_are_the_command_lines(cli: CommandLine, log_file: Path, log: Jobs) -> None:
    expected = cli.frame("evaluate", log_file, "--model", "learned")
    found = evaluate(log).columns()
    for figure in ("mean", "median", "upper"):
        np.testing.assert_array_equal(found[figure], expected[figure])
    np.testing.assert_array_equal(log.columns()["runtime"][found["job"]], found["runtime"])
    assert evaluate(log, LastTwo()).scores == evaluate(log, "last-two").scores


def test_a_predictor_sees_names_and_attributes() -> None:
    class BySize(RuntimePredictor):
        def forecast(self, job: Submission) -> tuple[float, float, float]:
            seen.append((job.job, job.name, job.attribute("size"), job.attribute("solver")))
            return 10, 10, 25

    seen: list[object] = []
    table = three_jobs(name=["a", "b", "a"], size=[1, None, 3], solver=[None, "cg", "lu"])
    jobs = Jobs(table, procs=4, attributes=["size", "solver"])
    schedule = simulate(jobs, estimates=BySize(), hard_limit="upper")
    assert seen == [(0, "a", 1, None), (1, "b", None, "cg"), (2, "a", 3, "lu")]
    assert set(schedule.columns()["fate"]) == {"killed_at_forecast"}


class Mine(Exception):
    pass


def test_an_exception_reaches_the_caller_as_itself(log: Jobs) -> None:
    raised = Mine()

    def policy(cluster: Cluster) -> None:
        raise raised

    class Broken(LastTwo):
        def on_finish(self, job: Submission, runtime: float, status: str, now: float) -> None:
            raise raised

    calls: list[Any] = [
        lambda: simulate(log, procs=256, policy=policy),
        lambda: simulate(log, procs=256, estimates=Broken()),
        lambda: compare(log, ["easy", policy], procs=256, repeats=3),
        lambda: evaluate(log, Broken()),
    ]
    for call in calls:
        with pytest.raises(Mine) as caught:
            call()
        assert caught.value is raised
        assert {"policy", "on_finish"} & {entry.name for entry in caught.traceback}


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"policy": lambda cluster: 99}, ValueError, "job 99 is not waiting"),
        ({"policy": lambda cluster: cluster.waiting["job"][0]}, ValueError, "job 1 does not fit"),
        ({"policy": lambda cluster: "first"}, TypeError, "a policy must return"),
        ({"policy": lambda cluster: None}, ValueError, "waiting for ever"),
        ({"policy": "fastest"}, ValueError, "policy: expected one of fcfs"),
        ({"policy": 7}, TypeError, "policy: expected a name or a function"),
        ({"policy": "site"}, ValueError, "machine"),
        ({"estimates": RuntimePredictor()}, NotImplementedError, "must define forecast"),
        ({"procs": None}, ValueError, "pass procs or site"),
        ({"procs": -1}, ValueError, "procs: "),
        ({"procs": 0}, ValueError, "procs: "),
        ({"procs": "four"}, TypeError, "procs: "),
        ({"level": 2}, ValueError, "level: "),
        ({"overun": True}, TypeError, "unexpected argument 'overun'"),
    ],
)
def test_bad_options(options: dict[str, Any], error: type[Exception], message: str) -> None:
    with pytest.raises(error, match=message):
        simulate(three_jobs(), **{"procs": 4, **options})


@pytest.mark.parametrize(("answer", "error"), [("soon", TypeError), (np.nan, ValueError)])
def test_a_bad_forecast_names_its_row(answer: Any, error: type[Exception]) -> None:
    class Odd(RuntimePredictor):
        def forecast(self, job: Submission) -> Any:
            return answer if job.job == 1 else None

    with pytest.raises(error, match="the forecast of row 1"):
        foresched.simulate(three_jobs(), procs=4, estimates=Odd())
