"""What a log says of its cluster, and what its programs should ask for."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from . import _native
from ._types import Progress, Record, Table
from .columns import Columns
from .jobs import Jobs, native_jobs
from .site import Site, native_site


@dataclass(frozen=True)
class Findings:
    """The figures behind the page of `foresched report`."""

    site: Site
    """The site that was simulated."""
    gains: Record | None
    """What priorities from forecasts would change. Its `range` holds the least and the greatest
    change in the mean wait, as shares. None if there is an `obstacle`."""
    obstacle: Record | None
    """Why the log supports no figure for the gains, or None."""
    verdict: Record | None
    """Which way the mean wait goes, and what to do `next`."""
    choice: Record | None
    """The site factor that `slurm watch --apply` would choose."""
    agreement: Record
    """How near the simulated waits come to the logged ones."""
    held_out: Record | None
    """The same on the log's second half, of a site that was fitted to the first."""
    caveats: list[Record]
    """What limits the findings, the most pressing first. Each has a `kind`."""
    suspects: list[Record]
    """What may keep the simulation from the log, the likeliest first. Each has a `kind`."""
    rejections: dict[str, int]
    """How many jobs the site could never run, by the reason."""
    why_jobs_waited: list[Record]
    """The logged waiting, as rows of `partition`, `reason` and `seconds`."""
    waste: Record
    """What users asked for and did not use."""
    misses: Record | None
    """How far the learned forecasts miss the runtimes, beside the time limits."""


@dataclass(frozen=True)
class Advice:
    """What programs should ask for."""

    programs: list[Record]
    """Those that should change, with the most to gain first. Each has `lines` to paste."""
    unchanged_programs: int
    jobs_without_advice: int
    """How many jobs are of programs that ran too seldom."""
    trial: Record
    """How advice from each program's earlier runs did on its later ones."""
    site_gain: Record | None
    """What the site would gain if all took the advice, if a `site` or `procs` was given."""

    def columns(self) -> Columns:
        """A row for each program, with what it `asked` for and is `advised` to ask for."""
        arrays = {
            name: np.array([program[name] for program in self.programs], kind)
            for name, kind in (("user", object), ("program", object), ("runs", int))
        }
        for resource in ("memory", "time", "cpus"):
            amounts = [program[resource] or {} for program in self.programs]
            for figure in ("asked", "advised"):
                arrays[f"{resource}_{figure}"] = np.array([it.get(figure) for it in amounts], float)
        return Columns(arrays, durations=["time_asked", "time_advised"])


def report(
    jobs: Jobs | Table,
    *,
    site: Site | None = None,
    configuration: Site | None = None,
    procs: int | None = None,
    repeats: int = 5,
    seed: int = 0,
    progress: Progress | None = None,
) -> Findings:
    """Why a cluster's jobs wait, and what priorities from forecasts would change.

    A `site` is used as it is. Otherwise one is fitted, as by `fit_site`.
    """
    if site is not None and (configuration is not None or procs is not None):
        raise ValueError(
            "configuration and procs are for fitting a site, and site is used as it is"
        )
    options = {
        "site": native_site(site),
        "configuration": native_site(configuration),
        "procs": procs,
        "repeats": repeats,
        "seed": seed,
        "progress": progress,
    }
    simulated, findings = _native.report(native_jobs(jobs), options)
    return Findings(Site._of(simulated), **findings)


def advise(
    jobs: Jobs | Table,
    *,
    failure_cost: float | None = None,
    dialect: Literal["sbatch", "nextflow"] | None = None,
    site: Site | None = None,
    procs: int | None = None,
    repeats: int = 5,
    seed: int = 0,
    progress: Progress | None = None,
) -> Advice:
    """The memory, time and CPUs that each program should ask for, as `foresched advise` gives.

    `failure_cost` is how many times the memory of a rerun counts as waste: 20, or 3 for Nextflow.
    With a `site` or `procs`, the log is also simulated with and without the advice.
    """
    options = {
        "failure_cost": failure_cost,
        "dialect": dialect,
        "site": native_site(site),
        "procs": procs,
        "repeats": repeats,
        "seed": seed,
        "progress": progress,
    }
    return Advice(**_native.advise(native_jobs(jobs), options))
