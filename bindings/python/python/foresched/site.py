"""Descriptions of clusters."""

import json
import pathlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Self

from . import _native, _values
from ._types import Path, Paths, Progress, Record, Table
from .jobs import Jobs, native_jobs


class Site:
    """A cluster's nodes, partitions, priorities and limits, checked and ready to simulate on.

    `description` has the keys of the TOML file that `foresched site` writes.

    >>> Site({"nodes": [{"names": "c[1-16]", "cpus": 64}]}).procs
    1024
    """

    def __init__(self, description: Mapping[str, Any]) -> None:
        self._native = _native.Site.from_json(json.dumps(dict(description)))

    @classmethod
    def from_toml(cls, text: str) -> Self:
        """Reads the text of a description."""
        return cls._of(_native.Site.from_toml(text))

    @classmethod
    def load(cls, path: Path) -> Self:
        """Reads a file that `save` or `foresched site` wrote."""
        return cls.from_toml(pathlib.Path(path).read_text(encoding="utf-8"))

    @classmethod
    def from_slurm(
        cls, conf: Paths, *, associations: Path | None = None, qos: Path | None = None
    ) -> Self:
        """Reads `slurm.conf` or what `scontrol show` prints, and the exports of `sacctmgr`."""
        options = {"paths": _values.paths(conf), "associations": associations, "qos": qos}
        return cls._of(_native.Site.from_slurm(options))

    @classmethod
    def _of(cls, native: _native.Site) -> Self:
        site = cls.__new__(cls)
        site._native = native
        return site

    @property
    def procs(self) -> int:
        """The CPUs of all its nodes."""
        return self._native.procs()

    def description(self) -> Record:
        """A copy of its description, to change and make another site of."""
        return self._native.description()

    def to_toml(self) -> str:
        """The text that `--site` reads."""
        return self._native.to_toml()

    def save(self, path: Path) -> None:
        """Writes the file that `--site` reads."""
        pathlib.Path(path).write_text(self.to_toml(), encoding="utf-8")

    def __reduce__(self) -> tuple[Callable[[str], Self], tuple[str]]:
        return type(self).from_toml, (self.to_toml(),)

    def __repr__(self) -> str:
        return f"<Site: {self.procs:,} CPUs>"


@dataclass(frozen=True)
class FittedSite:
    """A site that was worked out from a log."""

    site: Site
    agreement: Record | None
    """How near its simulated waits come to the logged ones. None if there were hardly any."""
    obstacle: Record | None
    """Why its simulations should not be trusted, or None."""
    rejected: dict[str, int]
    """How many of the jobs it could never run, by the reason."""


def fit_site(
    jobs: Jobs | Table,
    *,
    configuration: Site | None = None,
    procs: int | None = None,
    feedback: bool = False,
    progress: Progress | None = None,
) -> FittedSite:
    """Works out a site from jobs with their waits, as `foresched site` does.

    It starts from a `configuration` if there is one. `procs` makes the machine one pool of that
    size. With `feedback`, users wait for their results.
    """
    options = {
        "configuration": native_site(configuration),
        "procs": procs,
        "feedback": feedback,
        "progress": progress,
    }
    site, facts = _native.Site.fit(native_jobs(jobs), options)
    return FittedSite(Site._of(site), **facts)


def demonstration(jobs: int = 3000, *, seed: int = 0) -> tuple[Jobs, Site]:
    """A synthetic log with its waits, and the cluster of CPUs and GPUs that it was simulated on."""
    log, site = _native.Jobs.demonstration({"jobs": jobs, "seed": seed})
    return Jobs._of(log), Site._of(site)


def native_site(site: Site | None) -> _native.Site | None:
    """What the compiled module takes for an argument `site`."""
    if site is not None and not isinstance(site, Site):
        raise TypeError(f"expected a Site, found {type(site).__name__}; see Site.load")
    return None if site is None else site._native
