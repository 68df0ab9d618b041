"""Bayesian networks: of named states, and linear-Gaussian."""

import json
import pathlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

from . import _native, _tables, _values
from ._types import Duration, Path, Progress, Record, Table
from .columns import Columns


@dataclass(frozen=True)
class Posterior:
    """Every variable's distribution, given some evidence."""

    marginals: dict[str, dict[str, float]]
    """For each variable, the probability of each state."""
    log10_evidence: float

    def __getitem__(self, variable: str) -> dict[str, float]:
        return self.marginals[variable]


class DiscreteNetwork:
    """A table of probabilities for each variable.

    Each node has a `name`, `states`, any `parents`, and a flat `table`: a row of probabilities for
    each combination of the parents' states, with the last parent changing fastest.

    >>> network = DiscreteNetwork([
    ...     {"name": "load", "states": ["low", "high"], "table": [0.8, 0.2]},
    ...     {"name": "slow", "states": ["no", "yes"], "parents": ["load"],
    ...      "table": [0.9, 0.1, 0.4, 0.6]},
    ... ])
    >>> round(network.query({"slow": "yes"})["load"]["high"], 6)
    0.6
    """

    def __init__(self, nodes: Iterable[Mapping[str, Any]]) -> None:
        listed = [{"parents": [], **node} for node in nodes]
        self._native = _native.DiscreteNetwork.from_json(json.dumps(listed, default=_listed))

    @classmethod
    def load(cls, path: Path) -> Self:
        """Reads a file of BIF, as `foresched infer` does."""
        return cls._of(_native.DiscreteNetwork.read({"path": path}))

    @classmethod
    def fit(
        cls,
        cases: Table,
        edges: Iterable[tuple[str, str]] | None = None,
        *,
        max_parents: int = 3,
        equivalent_samples: float = 1.0,
        seed: int = 0,
        progress: Progress | None = None,
    ) -> Self:
        """Learns a network from a table with a column for each variable. Cells may be missing.

        `edges` are (parent, child). Without them the K2 search finds some, and takes the columns'
        order to be causes first. The prior is worth `equivalent_samples` cases.
        """
        reader = _tables.Reader(cases)
        columns = [(name, reader.read(name, "text")) for name in reader.names]
        options = _structure(edges, max_parents, progress)
        options |= {"equivalent_samples": equivalent_samples, "seed": seed}
        return cls._of(_native.DiscreteNetwork.fit(columns, options))

    @classmethod
    def _of(cls, native: _native.DiscreteNetwork) -> Self:
        network = cls.__new__(cls)
        network._native = native
        return network

    def query(
        self,
        given: Mapping[str, object] | None = None,
        *,
        samples: int | None = None,
        seed: int = 0,
    ) -> Posterior:
        """Every variable's distribution once some states are observed.

        It is exact. For a network that is too large for that, give a number of `samples`.
        """
        options = {"given": _states(given), "samples": samples, "seed": seed}
        marginals, log10_evidence = self._native.query(options)
        return Posterior({name: dict(states) for name, states in marginals}, log10_evidence)

    def intervene(self, forced: Mapping[str, object]) -> Self:
        """The network in which some states are forced, so that they say nothing of their causes."""
        return self._of(self._native.intervene(_states(forced)))

    def sample(self, rows: int, *, seed: int = 0) -> Columns:
        """Independent draws of every variable."""
        return Columns(self._native.sample({"rows": rows, "seed": seed}))

    def edges(self) -> list[tuple[str, str]]:
        """Each (parent, child)."""
        return self._native.edges()

    def nodes(self) -> list[Record]:
        """The nodes from which the same network is built."""
        return list(json.loads(self._native.to_json()))

    def save(self, path: Path) -> None:
        """Writes a file of BIF."""
        pathlib.Path(path).write_text(self._native.to_bif(), encoding="utf-8")

    def __reduce__(self) -> tuple[type[Self], tuple[list[Record]]]:
        return type(self), (self.nodes(),)


class Moments(NamedTuple):
    """A Gaussian distribution."""

    mean: float
    variance: float


class GaussianNetwork:
    """Each variable is a linear function of its parents, plus Gaussian noise.

    Each node has a `name`, an `intercept`, a `variance`, and any `parents` as (name, coefficient).
    """

    def __init__(self, nodes: Iterable[Mapping[str, Any]]) -> None:
        listed = [{"parents": [], **node} for node in nodes]
        self._native = _native.GaussianNetwork.from_json(json.dumps(listed, default=_listed))

    @classmethod
    def fit(
        cls,
        table: Table,
        edges: Iterable[tuple[str, str]] | None = None,
        *,
        max_parents: int = 3,
        progress: Progress | None = None,
    ) -> Self:
        """Learns a network from columns of numbers, as `DiscreteNetwork.fit` does from states."""
        reader = _tables.Reader(table)
        columns = [(name, reader.read(name, "duration")) for name in reader.names]
        return cls._of(
            _native.GaussianNetwork.fit(columns, _structure(edges, max_parents, progress))
        )

    @classmethod
    def _of(cls, native: _native.GaussianNetwork) -> Self:
        network = cls.__new__(cls)
        network._native = native
        return network

    def query(self, given: Mapping[str, Duration] | None = None) -> dict[str, Moments]:
        """Every variable's exact distribution once some values are observed."""
        found = self._native.query(_values.durations(given, "given"))
        return {name: Moments(mean, variance) for name, mean, variance in found}

    def intervene(self, forced: Mapping[str, Duration]) -> Self:
        """The network in which some values are forced, so that they say nothing of their causes."""
        return self._of(self._native.intervene(_values.durations(forced, "forced")))

    def edges(self) -> list[tuple[str, str]]:
        """Each (parent, child)."""
        return self._native.edges()

    def nodes(self) -> list[Record]:
        """The nodes from which the same network is built."""
        return list(json.loads(self._native.to_json()))

    def __reduce__(self) -> tuple[type[Self], tuple[list[Record]]]:
        return type(self), (self.nodes(),)


def _structure(
    edges: Iterable[tuple[str, str]] | None, max_parents: int, progress: Progress | None
) -> Record:
    listed = None if edges is None else [tuple(edge) for edge in edges]
    return {"edges": listed, "max_parents": max_parents, "progress": progress}


def _states(given: Mapping[str, object] | None) -> list[tuple[str, str]]:
    """States are spelt as the cells of a table are. A missing one is left out."""
    states = [(name, _values.text(state, name)) for name, state in _values.pairs(given, "states")]
    return [(name, state) for name, state in states if state is not None]


def _listed(value: Any) -> Any:
    if not hasattr(value, "tolist"):
        raise TypeError(f"expected a list or an array, found {type(value).__name__}")
    return value.ravel().tolist() if value.ndim else value.tolist()
