"""Searches for a small policy in the Gymnasium environment, and compares it with EASY.

The policy scores each waiting job by three weights, and starts the best one that fits. The
cross-entropy method searches the weights on the first half of the jobs. The comparison is on the
second half. The search only shortens the mean wait, so look at the longest wait too.

    python search_policy.py [LOG] [--procs N]
"""

import argparse

import numpy as np
from numpy.typing import NDArray

import foresched
from foresched.gym import SchedulingEnv

Weights = NDArray[np.float64]

CANDIDATES, ELITE, EPISODES = 16, 4, 3


def play(environment: SchedulingEnv, weights: Weights, seed: int) -> dict[str, float]:
    """The figures of an episode's waits, under the policy with these weights."""
    observation, info = environment.reset(seed=seed)
    while "metrics" not in info:
        # The last three features are the job's processors, its estimate and its wait so far.
        scores = observation["jobs"][:, 2:] @ weights
        scores[info["action_mask"][:-1] == 0] = -np.inf
        observation, _, _, _, info = environment.step(scores.argmax())
    return dict(info["metrics"]["wait"])


def search(environment: SchedulingEnv, rounds: int) -> Weights:
    random = np.random.default_rng(0)
    centre, spread = np.zeros(3), np.ones(3)
    for number in range(rounds):
        # The candidates of a round meet the same episodes, so luck does not choose among them.
        seeds = range(number * EPISODES, (number + 1) * EPISODES)
        candidates = random.normal(centre, spread, (CANDIDATES, 3))
        waits = [sum(play(environment, it, seed)["mean"] for seed in seeds) for it in candidates]
        elite = candidates[np.argsort(waits)[:ELITE]]
        centre, spread = elite.mean(axis=0), elite.std(axis=0) + 0.05
        print(f"round {number + 1}: weights of processors, estimate and wait {centre.round(2)}")
    return centre


def main() -> None:
    parser = argparse.ArgumentParser(description="Search for a policy, and compare it with EASY.")
    parser.add_argument("log", nargs="?", help="a job log [default: synthetic jobs]")
    parser.add_argument("--procs", type=int, help="the machine's size [default: as the log says]")
    parser.add_argument("--jobs", type=int, default=10_000, help="how many synthetic jobs")
    parser.add_argument("--rounds", type=int, default=8)
    given = parser.parse_args()

    jobs = foresched.read_log(given.log) if given.log else foresched.Jobs.generate(given.jobs)
    half = len(jobs) // 2
    training, test = jobs.consecutive(0, half), jobs.consecutive(half, half)
    weights = search(SchedulingEnv(training, procs=given.procs, episode_jobs=512), given.rounds)

    waits = {
        policy: foresched.simulate(test, procs=given.procs, policy=policy).metrics["wait"]
        for policy in ("easy", "easy-sjbf")
    }
    waits["searched"] = play(SchedulingEnv(test, procs=given.procs, episode_jobs=half), weights, 0)
    print(f"\n{'wait, hours':12}{'mean':>8}{'p95':>8}{'longest':>9}")
    for policy, wait in waits.items():
        mean, p95, longest = (wait[figure] / 3600 for figure in ("mean", "p95", "max"))
        print(f"{policy:12}{mean:8.2f}{p95:8.1f}{longest:9.1f}")


if __name__ == "__main__":
    main()
