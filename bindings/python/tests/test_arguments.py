"""Single values are read as the cells of a table are."""

from datetime import timedelta
from typing import Any

import numpy as np
import pytest

from foresched import RuntimePredictor, Simulation, Submission, evaluate, simulate
from foresched.latency import WorkflowModel
from foresched.networks import GaussianNetwork
from foresched.series import Series
from foresched.workflows import Run
from support import three_jobs

every_minute = pytest.mark.parametrize(
    "minute", [timedelta(minutes=1), np.timedelta64(1, "m"), np.timedelta64(60 * 10**9, "ns")]
)


class Constant(RuntimePredictor):
    def __init__(self, answer: Any) -> None:
        self.answer = answer

    def forecast(self, job: Submission) -> Any:
        return self.answer


@every_minute
def test_a_predictor_may_answer_with_durations(minute: Any) -> None:
    jobs = {"submit": range(10), "runtime": [1] * 10, "procs": [1] * 10}
    for answer in (minute, (minute, 60, minute)):
        assert set(evaluate(jobs, Constant(answer)).columns()["mean"]) == {60}


@every_minute
def test_what_was_learned_from_durations_is_asked_in_them(minute: Any) -> None:
    first = np.arange(40, 80).astype("m8[s]")
    times = {"first": first, "second": first * 2 + np.arange(40) % 3}
    network = GaussianNetwork.fit(times, [("first", "second")])
    assert network.query({"first": minute}) == network.query({"first": 60})
    assert network.intervene({"first": minute}).query()["first"].mean == 60
    model = WorkflowModel("first + second", times)
    assert model.query(given={"first": minute})["first"].mean == pytest.approx(60)
    series = Series({"time": range(40), "value": np.arange(40).astype("m8[s]")})
    assert series.crossing(minute) == series.crossing(60)


def test_tasks_may_be_numbered() -> None:
    run = Run({"id": [7], "program": ["fit"]}, start=0)
    run.start_task(7, 1)
    run.end_task(7, 5)
    assert run.columns()["runtime"].tolist() == [4]


def test_false_is_not_job_0() -> None:
    with pytest.raises(TypeError, match="a policy must return .* and not False"):
        simulate(three_jobs(), procs=4, policy=lambda cluster: False)


def test_later_jobs_are_refused_where_they_would_lack_their_true_runtimes() -> None:
    simulation = Simulation(procs=4, estimates="actual")
    for either in (simulation, simulation.copy()):
        with pytest.raises(ValueError, match='"actual" know only'):
            either.submit(three_jobs())
