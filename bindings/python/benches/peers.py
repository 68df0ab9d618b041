"""The booster beside CatBoost's and LightGBM's Python calls, and the environment beside CartPole.

Install a release wheel with catboost, lightgbm, pandas, scikit-learn and gymnasium. Everything uses
one thread. Each figure is the least CPU time of three rounds, in which the contenders take turns.
"""

import os
import time
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

os.environ["RAYON_NUM_THREADS"] = os.environ["OMP_NUM_THREADS"] = "1"

import catboost
import gymnasium
import lightgbm
import numpy as np
import pandas

import foresched
from foresched.booster import BoosterRegressor
from foresched.gym import SchedulingEnv

TRAINING_ROWS, ROWS, STEPS = 100_000, 1_000_000, 20_000


def least_times(calls: Mapping[str, Callable[[], object]], repeats: int = 1) -> dict[str, float]:
    least = dict.fromkeys(calls, float("inf"))
    for _ in range(3):
        for name, call in calls.items():
            began = time.process_time()
            for _ in range(repeats):
                call()
            least[name] = min(least[name], (time.process_time() - began) / repeats)
    return least


def compare_boosters(title: str, X: Any, y: Any, categories: list[str]) -> None:
    """All have 300 trees of depth 6, and a learning rate of 0.1."""
    quiet = {"thread_count": 1, "verbose": False, "allow_writing_files": False}
    models = {
        "foresched": BoosterRegressor(),
        "CatBoost": catboost.CatBoostRegressor(
            iterations=300, depth=6, learning_rate=0.1, cat_features=categories, **quiet
        ),
        "LightGBM": lightgbm.LGBMRegressor(
            n_estimators=300, max_depth=6, num_leaves=64, n_jobs=1, verbose=-1
        ),
    }
    training = X[:TRAINING_ROWS], y[:TRAINING_ROWS]
    fits = least_times({name: partial(model.fit, *training) for name, model in models.items()})
    predictors = {name: model.predict for name, model in models.items()}
    predictors["CatBoost"] = partial(predictors["CatBoost"], thread_count=1)
    one = least_times({name: partial(call, X[:1]) for name, call in predictors.items()}, 300)
    many = least_times({name: partial(call, X) for name, call in predictors.items()})
    print(f"\n{title:28}{'fit, s':>8}{'one row, µs':>13}{'a million, s':>14}{'RMSE':>8}")
    for name, predict in predictors.items():
        rmse = np.sqrt(np.mean((predict(X[-100_000:]) - y[-100_000:]) ** 2))
        print(f"{name:28}{fits[name]:8.2f}{one[name] * 1e6:13.0f}{many[name]:14.2f}{rmse:8.3f}")


def compare_environments() -> None:
    def play(environment: Any, choose: Callable[[dict[str, Any]], int]) -> None:
        _, info = environment.reset(seed=0)
        for _ in range(STEPS):
            _, _, terminated, truncated, info = environment.step(choose(info))
            if terminated or truncated:
                _, info = environment.reset()

    scheduling = SchedulingEnv(foresched.Jobs.generate(20_000, load=0.9))
    times = least_times(
        {
            "SchedulingEnv": partial(play, scheduling, lambda info: info["action_mask"].argmax()),
            "CartPole-v1": partial(play, gymnasium.make("CartPole-v1").unwrapped, lambda _: 0),
        }
    )
    print(f"\n{'environment':28}{'steps a second':>14}")
    for name, seconds in times.items():
        print(f"{name:28}{STEPS / seconds:14,.0f}")


def main() -> None:
    random = np.random.default_rng(0)
    X = random.random((ROWS, 10))
    y = np.sin(5 * X[:, 0]) + X[:, 1] * X[:, 2] + X[:, 3] + random.normal(0, 0.1, ROWS)
    compare_boosters("10 numbers, NumPy", X, y, [])
    frame = pandas.DataFrame(X[:, :6], columns=list("abcdef"))
    for name, count in (("user", 200), ("queue", 8)):
        codes = random.integers(count, size=ROWS)
        frame[name] = pandas.Categorical.from_codes(codes, [f"{name}{it}" for it in range(count)])
        y = y + random.normal(0, 0.5, count)[codes]
    compare_boosters("6 and 2 categories, pandas", frame, y, ["user", "queue"])
    compare_environments()


if __name__ == "__main__":
    main()
