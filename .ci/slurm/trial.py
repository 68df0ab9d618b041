"""foresched beside a throwaway Slurm."""

import json
import os
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from cluster import Cluster, run, wait_until


def submit(name: str, seconds: int, *options: str, user: str = "daemon") -> str:
    job = ["--parsable", "--output=/dev/null", "--time=600", f"--job-name={name}", *options]
    return run("sbatch", *job, f"--wrap=sleep {seconds}", user=user).strip()


def queue(states: str, field: str) -> list[str]:
    return run("squeue", "-ah", "-r", "-t", states, "-o", field).splitlines()


class Trial:
    def __init__(self, cluster: Cluster, binary: Path) -> None:
        self.cluster, self.folder = cluster, cluster.folder / "foresched"
        self.folder.mkdir()
        shutil.chown(self.folder, "slurm")
        # Other users may not be allowed into the folder where it was built.
        self.binary = Path(shutil.copy(binary, self.folder))
        os.environ["FORESCHED_SOCKET"] = str(self.folder / "socket")

    def json(self, *arguments: str | Path, user: str = "root") -> Any:
        return json.loads(run(self.binary, *arguments, "--json", user=user))

    def train(self) -> None:
        """A model to which `slow` takes eight hours and `quick` a minute."""
        lines = ["JobID|User|Account|Partition|QOS|Submit|Start|End|Timelimit|ReqCPUS|JobName"]
        for job in range(60):
            name, runtime = (("slow", 28800), ("quick", 60))[job % 2]
            at = int(time.time()) - 600 * (120 - job)
            times = f"{at}|{at + 90}|{at + 90 + runtime}"
            lines.append(f"{9000 + job}|daemon|lab|batch|normal|{times}|10:00:00|1|{name}")
        (self.folder / "log").write_text("\n".join(lines) + "\n")
        run(self.binary, "train", self.folder / "log", "--out", self.folder / "model", user="slurm")

    def watch(self, *options: str) -> None:
        files = [self.folder / "model", "--state", self.folder / "state"]
        command = [self.binary, "slurm", "watch", *files, "--every=1", "--json", *options]
        self.cluster.start("watch", *command, user="slurm")  # type: ignore[arg-type]
        self.next_round()

    def rounds(self) -> list[Any]:
        lines = self.cluster.log("watch").splitlines()
        return [json.loads(line) for line in lines if line.startswith("{") and line.endswith("}")]

    def next_round(self) -> Any:
        """A round that began after this call."""
        seen = len(self.rounds())
        wait_until("two rounds have passed", lambda: len(self.rounds()) >= seen + 2)
        return self.rounds()[-1]

    def learned(self, jobs: int) -> None:
        wait_until(f"{jobs} jobs are learned", lambda: self.rounds()[-1]["finished"] >= jobs)
        assert self.next_round()["finished"] == jobs


@contextmanager
def trial_on(site: str, nodes: list[str], binary: Path) -> Iterator[Trial]:
    """Prints the ends of the logs if the trial fails."""
    with tempfile.TemporaryDirectory() as folder:
        cluster = Cluster(Path(folder))
        try:
            cluster.up(site, nodes)
            yield Trial(cluster, binary)
        except BaseException:
            for log in sorted(cluster.folder.glob("*.log")):
                print(f"-- {log.name}", *cluster.log(log.stem).splitlines()[-15:], sep="\n")
            raise
        finally:
            cluster.down()
