"""The driven simulation, and the Gymnasium environment over it."""

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from foresched import Jobs, Simulation, Site, simulate
from foresched.gym import SchedulingEnv
from support import assert_same_columns, three_jobs


def serve_in_order(simulation: Simulation, until: float | None = None) -> None:
    while simulation.advance(until):
        while (waiting := simulation.cluster(oldest=1).waiting)["fits"].any():
            simulation.start(waiting["job"][0])


def test_a_loop_gives_its_built_in_twins_schedule(log: Jobs) -> None:
    simulation = Simulation(log, procs=256)
    serve_in_order(simulation)
    expected = simulate(log, procs=256, policy="fcfs").columns()
    assert_same_columns(simulation.schedule().columns(), expected)
    assert simulation.waited == pytest.approx(expected["wait"].sum())


def test_a_copy_goes_on_by_itself() -> None:
    simulation = Simulation(three_jobs(), procs=4, estimates="learned")
    serve_in_order(simulation, until=50)
    twin = simulation.copy()
    twin.cancel(1)
    twin.start(2)
    serve_in_order(simulation)
    assert simulation.schedule().columns()["start"].tolist() == [0, 100, 150]
    np.testing.assert_array_equal(twin.schedule().columns()["start"], [0, np.nan, 50])


def test_jobs_are_submitted_and_nodes_drained_on_the_way() -> None:
    simulation = Simulation(site=Site({"nodes": [{"names": "n[1-2]", "cpus": 2}]}))
    simulation.drain("n2")
    assert simulation.submit({"submit": [5], "runtime": [10], "procs": [4]}) == range(1)
    assert not simulation.advance(until=60)
    simulation.undrain("n2")
    assert simulation.submit({"submit": [90, 80], "runtime": [1, 1], "procs": [1, 1]}) == range(
        1, 3
    )
    serve_in_order(simulation)
    assert simulation.schedule().columns()["start"].tolist() == [60, 90, 80]


def test_a_refused_action_changes_nothing() -> None:
    simulation = Simulation(three_jobs(), procs=4)
    serve_in_order(simulation, until=50)
    with pytest.raises(ValueError, match="job 1 does not fit"):
        simulation.start(1)
    with pytest.raises(ValueError, match="job 0 is not waiting"):
        simulation.start(0)
    with pytest.raises(ValueError, match="40"):
        simulation.submit({"submit": [70, 40], "runtime": [1, 1], "procs": [1, 1]})
    with pytest.raises(ValueError, match="waiting for ever"):
        simulation.schedule()
    serve_in_order(simulation)
    assert simulation.schedule().columns()["start"].tolist() == [0, 100, 150]


def test_the_environment_passes_gymnasiums_checker() -> None:
    environment = gymnasium.make("foresched/Scheduling-v0")
    assert isinstance(environment.unwrapped, SchedulingEnv)
    check_env(environment.unwrapped)


def test_an_episodes_return_is_minus_its_mean_wait(log: Jobs) -> None:
    environment = SchedulingEnv(log, procs=256, slots=8, episode_jobs=200)
    environment.action_space.seed(0)
    observation, info = environment.reset(seed=1)
    total, is_over = 0.0, False
    while not is_over:
        assert observation in environment.observation_space
        assert (observation["jobs"][:, 1] == info["action_mask"][:-1]).all()
        action = environment.action_space.sample(info["action_mask"])
        observation, reward, is_over, _, info = environment.step(action)
        assert not info["was_impossible"]
        total += reward
    assert info["metrics"]["jobs"] == 200
    assert -total * 3600 == pytest.approx(info["metrics"]["wait"]["mean"])
    assert total < 0


def test_always_the_oldest_job_is_first_come_first_served(log: Jobs) -> None:
    environment = SchedulingEnv(log, procs=256)
    _, info = environment.reset(options={"first": 300})
    while "metrics" not in info:
        *_, info = environment.step(0 if environment.action_masks()[0] else environment.slots)
    expected = simulate(environment.episode, procs=256, policy="fcfs")
    assert info["metrics"]["wait"] == expected.metrics["wait"]
    assert environment.episode.columns()["user"][0] == log.columns()["user"][300]
    with pytest.raises(gymnasium.error.ResetNeeded):
        environment.step(0)


def test_an_idle_machine_cannot_wait() -> None:
    environment = SchedulingEnv(three_jobs(), procs=4, slots=2)
    _, info = environment.reset()
    assert info["action_mask"].tolist() == [1, 0, 0]
    *_, info = environment.step(2)
    assert info["was_impossible"]
    assert info["action_mask"].tolist() == [0, 1, 1]


def test_an_episode_in_which_nothing_can_run_ends_at_once() -> None:
    environment = SchedulingEnv(three_jobs(procs=[8, 8, 8]), procs=4)
    environment.reset()
    _, reward, is_over, _, info = environment.step(0)
    assert (reward, is_over, info["metrics"]["rejected"]) == (0, True, 3)
