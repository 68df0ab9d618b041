"""Times pyAgrum and pgmpy, on one thread, at the work of the Bayesian-network benchmarks.

    pip install -r benches/requirements.txt
    FORESCHED_DATA=... OMP_NUM_THREADS=1 python benches/bayes_peers.py

Compare with `cargo bench --bench junction_tree` and `cargo bench -p bayes-net`.
"""

import lzma
import os
import statistics
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyagrum
from pgmpy.inference import VariableElimination
from pgmpy.models import LinearGaussianBayesianNetwork
from pgmpy.readwrite import BIFReader

NETWORKS = ("alarm", "hepar2", "win95pts", "andes")
# Only pyAgrum is timed on these.
LARGE_NETWORKS = ("pigs", "munin")
NODES = 500
ROWS = 1080


def milliseconds(work: Callable[[], object], repeats: int) -> float:
    """The median processor time of `work`."""
    times = []
    for _ in range(repeats):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return 1000 * statistics.median(times)


def pyagrum_marginals(network: Any, evidence: dict[str, str]) -> list[object]:
    engine = pyagrum.LazyPropagation(network)
    engine.setNumberOfThreads(1)
    engine.setEvidence(evidence)
    engine.makeInference()
    return [engine.posterior(node) for node in network.nodes()]


def pgmpy_marginals(network: Any, evidence: dict[str, str]) -> list[object]:
    engine = VariableElimination(network)
    free = (node for node in network.nodes() if node not in evidence)
    return [engine.query([node], evidence, show_progress=False) for node in free]


def time_marginals(path: Path) -> None:
    """Every marginal, given the first state of the last variable."""
    reader = BIFReader(str(path))
    last = reader.variable_names[-1]
    evidence = {last: reader.variable_states[last][0]}
    agrum = milliseconds(partial(pyagrum_marginals, pyagrum.loadBN(str(path)), evidence), 21)
    pgm = milliseconds(partial(pgmpy_marginals, reader.get_model(), evidence), 3)
    print(f"{path.stem:10} pyAgrum {agrum:8.2f} ms   pgmpy {pgm:8.1f} ms")


def time_large_marginals(path: Path) -> None:
    """The same by pyAgrum alone. The file may be under xz."""
    packed = path.with_suffix(".bif.xz")
    with tempfile.TemporaryDirectory() as folder:
        plain = Path(folder, path.name)
        plain.write_bytes(
            path.read_bytes() if path.exists() else lzma.decompress(packed.read_bytes())
        )
        network = pyagrum.loadBN(str(plain))
    last = network.variable(max(network.nodes()))
    agrum = milliseconds(partial(pyagrum_marginals, network, {last.name(): last.label(0)}), 5)
    print(f"{path.stem:10} pyAgrum {agrum:8.2f} ms")


def time_gaussian_fit() -> None:
    """Each node follows the one before it and the one at half its position."""
    values = np.random.default_rng(1).normal(10, 1, (ROWS, NODES))
    edges = []
    for node in range(1, NODES):
        for parent in sorted({node // 2, node - 1}):
            values[:, node] += 0.3 * values[:, parent]
            edges.append((f"X{parent}", f"X{node}"))
    rows = pd.DataFrame(values, columns=[f"X{node}" for node in range(NODES)])
    network = LinearGaussianBayesianNetwork(edges)
    print(f"{NODES} Gaussian nodes: pgmpy {milliseconds(partial(network.fit, rows), 3):.0f} ms")


def main() -> None:
    folder = Path(os.environ["FORESCHED_DATA"]) / "networks"
    pyagrum.setNumberOfThreads(1)
    for name in NETWORKS:
        time_marginals(folder / f"{name}.bif")
    for name in LARGE_NETWORKS:
        time_large_marginals(folder / f"{name}.bif")
    time_gaussian_fit()


if __name__ == "__main__":
    main()
