"""The driven simulation as a Gymnasium environment. This module needs Gymnasium.

Importing it registers `foresched/Scheduling-v0`.
"""

import math
from typing import Any, TypeAlias, Unpack

import gymnasium
import numpy as np
from numpy.typing import NDArray

from ._native import Cluster
from ._types import Record, Table
from .driving import Simulation
from .jobs import Jobs
from .simulation import Rules
from .site import Site

Observation: TypeAlias = dict[str, NDArray[np.float32]]

JOB_FEATURES = ("is_there", "fits", "procs", "estimate", "waited")
"""The columns of an observation's `jobs`."""
CLUSTER_FEATURES = ("free", "queue_length", "next_end")
"""The entries of an observation's `cluster`."""

_HOUR = 3600.0
_LOG_MONTH = math.log1p(30 * 86400.0)
_LOG_LONG_QUEUE = math.log1p(10_000.0)


class SchedulingEnv(gymnasium.Env[Observation, np.int64]):
    """An agent chooses which waiting job starts next.

    An episode is `episode_jobs` consecutive jobs on an empty machine, from a random place in
    `jobs`. `reset(options={"first": n})` chooses the place. Without `jobs`, they are synthetic.

    **Action.** A number below `slots` starts that one of the oldest waiting jobs, and `slots`
    itself waits for the next submission or end. `action_masks()` and `info["action_mask"]` say
    which are possible: a job must fit, and waiting needs a running job. An impossible action is
    replaced by the first possible one, and sets `info["was_impossible"]`.

    **Observation.** `jobs` has a row of `JOB_FEATURES` for each slot, and `cluster`
    has the `CLUSTER_FEATURES`. All are from 0 to 1: processors are a share of the machine.
    Times and the queue's length are on a log scale that ends at 30 days and at 10,000 jobs.

    **Reward.** Minus the hours that jobs waited during the step, over the episode's jobs. So an
    episode's return is minus its mean wait in hours. The last step's `info` has the `metrics`.
    """

    metadata: dict[str, Any] = {"render_modes": []}

    def __init__(
        self,
        jobs: Jobs | Table | None = None,
        *,
        procs: int | None = None,
        site: Site | None = None,
        slots: int = 32,
        episode_jobs: int = 256,
        estimates: str = "requested",
        render_mode: None = None,
        **rules: Unpack[Rules],
    ) -> None:
        if slots < 1 or episode_jobs < 1:
            raise ValueError("slots and episode_jobs must be 1 or more")
        if jobs is None:
            jobs = Jobs.generate(10_000, procs=procs or (site.procs if site else 256))
        self._jobs = jobs if isinstance(jobs, Jobs) else Jobs(jobs)
        if len(self._jobs) == 0:
            raise ValueError("there are no jobs")
        self.slots = slots
        self.episode_jobs = min(episode_jobs, len(self._jobs))
        self._options: Record = {"procs": procs, "site": site, "estimates": estimates, **rules}
        self._simulation: Simulation | None = None
        self._episode: Jobs | None = None
        self._mask = np.zeros(slots + 1, bool)
        self.render_mode = render_mode
        self.action_space = gymnasium.spaces.Discrete(slots + 1)
        spaces: Any = gymnasium.spaces.Dict(
            jobs=gymnasium.spaces.Box(0, 1, (slots, len(JOB_FEATURES)), np.float32),
            cluster=gymnasium.spaces.Box(0, 1, (len(CLUSTER_FEATURES),), np.float32),
        )
        self.observation_space = spaces

    @property
    def episode(self) -> Jobs:
        """The jobs of this episode, to `simulate` under another policy."""
        if self._episode is None:
            raise gymnasium.error.ResetNeeded("call reset first")
        return self._episode

    def reset(
        self, *, seed: int | None = None, options: Record | None = None
    ) -> tuple[Observation, Record]:
        """Begins an episode, at its first decision."""
        super().reset(seed=seed)
        places = len(self._jobs) - self.episode_jobs + 1
        first = (options or {}).get("first")
        first = int(self.np_random.integers(places)) if first is None else first
        if not 0 <= first < places:
            raise ValueError(f"first: expected 0 to {places - 1}, found {first}")
        self._episode = self._jobs.consecutive(first, self.episode_jobs)
        self._simulation = Simulation(self._episode, **self._options)
        self._simulation.advance(oldest=self.slots)
        return self._look(self._simulation), {"action_mask": self._mask.astype(np.int8)}

    def step(self, action: np.int64 | int) -> tuple[Observation, float, bool, bool, Record]:
        """Starts a job or waits, and runs on to the next moment at which a job could start."""
        simulation = self._simulation
        if simulation is None:
            raise gymnasium.error.ResetNeeded("call reset first, and after an episode has ended")
        if not 0 <= action <= self.slots:
            raise ValueError(f"expected an action from 0 to {self.slots}, found {action}")
        was_impossible = not self._mask[action]
        place = int(self._mask.argmax() if was_impossible else action)
        waited, goes_on = simulation.waited, True

        observation = None
        if place < self.slots:
            simulation.start(self._waiting[place])
            observation = self._look(simulation)
        if observation is None or not self._mask[:-1].any():
            goes_on = simulation.advance(oldest=self.slots)
            observation = self._look(simulation)

        info: Record = {"action_mask": self._mask.astype(np.int8), "was_impossible": was_impossible}
        if not goes_on:
            self._simulation = None
            info["metrics"] = simulation.schedule().metrics
        reward = (waited - simulation.waited) / _HOUR / self.episode_jobs
        return observation, reward, not goes_on, False, info

    def action_masks(self) -> NDArray[np.bool_]:
        """Which actions are possible now. sb3-contrib's MaskablePPO asks for it by this name."""
        return self._mask.copy()

    def _look(self, simulation: Simulation) -> Observation:
        """The observation. It also notes the mask, and the job behind each action."""
        cluster = simulation.cluster(oldest=self.slots)
        waiting = cluster.waiting
        self._waiting, count = waiting["job"], len(waiting["job"])
        self._mask = np.zeros(self.slots + 1, bool)
        self._mask[:count] = waiting["fits"]
        self._mask[-1] = len(cluster.running["job"]) > 0 or not waiting["fits"].any()
        return _observe(cluster, self.slots)


def _observe(cluster: Cluster, slots: int) -> Observation:
    waiting, now = cluster.waiting, cluster.now
    jobs = np.zeros((slots, len(JOB_FEATURES)), np.float32)
    rows = jobs[: len(waiting["job"])]
    rows[:, 0] = 1
    rows[:, 1] = waiting["fits"]
    rows[:, 2] = waiting["procs"] / cluster.procs
    rows[:, 3] = np.log1p(waiting["estimate"]) / _LOG_MONTH
    rows[:, 4] = np.log1p(now - waiting["queued"]) / _LOG_MONTH
    ends = cluster.running["expected_end"]
    next_end = max(ends.min() - now, 0.0) if len(ends) else 0.0
    state = [
        min(cluster.free / cluster.procs, 1.0),
        min(math.log1p(cluster.queue_length) / _LOG_LONG_QUEUE, 1.0),
        min(math.log1p(next_end) / _LOG_MONTH, 1.0),
    ]
    return {"jobs": np.minimum(jobs, 1, out=jobs), "cluster": np.array(state, np.float32)}


gymnasium.register("foresched/Scheduling-v0", entry_point="foresched.gym:SchedulingEnv")
