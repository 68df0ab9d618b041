"""Bayesian networks, beside `foresched infer`."""

import pickle
from pathlib import Path

import numpy as np
import pytest

from foresched.networks import DiscreteNetwork, GaussianNetwork
from support import FIXTURES, CommandLine

SHOP = DiscreteNetwork.load(FIXTURES / "shop.bif")


def test_answers_are_the_command_lines(cli: CommandLine, tmp_path: Path) -> None:
    pickle.loads(pickle.dumps(SHOP)).save(tmp_path / "shop.bif")
    arguments = ["infer", tmp_path / "shop.bif", "--given", "slow=yes"]
    expected, found = cli.json(*arguments), SHOP.query({"slow": "yes"})
    assert (found.marginals, found.log10_evidence) == (
        expected["marginals"],
        expected["log10_evidence"],
    )
    sampled = SHOP.query({"slow": "yes"}, samples=2000, seed=3)
    assert sampled.marginals == cli.json(*arguments, "--samples", 2000, "--seed", 3)["marginals"]


def test_forcing_a_state_says_nothing_of_its_causes() -> None:
    prior = SHOP.query()["load"]
    assert SHOP.intervene({"slow": "yes"}).query()["load"] == pytest.approx(prior)
    assert SHOP.query({"slow": "yes"})["load"] != pytest.approx(prior)


def test_a_network_is_learned_back_from_its_samples() -> None:
    cases = SHOP.sample(20_000).to_pandas()
    cases.loc[::10, "load"] = None
    learned = DiscreteNetwork.fit(cases)
    assert set(learned.edges()) == set(SHOP.edges())
    expected = SHOP.query({"slow": "yes"})["load"]
    assert learned.query({"slow": "yes"})["load"] == pytest.approx(expected, abs=0.02)


def test_a_gaussian_network_is_learned_and_conditioned() -> None:
    load, noise = np.random.default_rng(0).normal(size=(2, 5000))
    learned = GaussianNetwork.fit({"load": 10 + 2 * load, "delay": 6 + load + noise})
    stated = GaussianNetwork(
        [
            {"name": "load", "intercept": 10, "variance": 4},
            {"name": "delay", "intercept": 1, "variance": 1, "parents": [("load", 0.5)]},
        ]
    )
    assert learned.edges() == stated.edges() == [("load", "delay")]
    assert stated.query({"delay": 8})["load"] == pytest.approx((12, 2))
    assert pickle.loads(pickle.dumps(learned)).query({"delay": 8})["load"] == pytest.approx(
        (12, 2), abs=0.15
    )
    assert stated.intervene({"delay": 8}).query()["load"].mean == 10


def test_bad_input() -> None:
    with pytest.raises(ValueError, match="maybe"):
        SHOP.query({"slow": "maybe"})
    with pytest.raises(ValueError, match="coin"):
        DiscreteNetwork([{"name": "coin", "states": ["h", "t"], "table": np.array([0.5, 0.6])}])
    with pytest.raises(ValueError, match="column 'a', row 1"):
        GaussianNetwork.fit({"a": [1, np.inf]})
    with pytest.raises(ValueError, match="rows: "):
        SHOP.sample(-1)
