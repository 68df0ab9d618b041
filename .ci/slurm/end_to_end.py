"""`foresched slurm` on a real Slurm, through a restart of slurmctld and a `kill -9`."""

import json
import os
import shutil
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from cluster import Cluster, run, wait_until

ODD_NAME = "a|b $(touch x)\n9|9|N/A"


def submit(name: str, seconds: int, *options: str, user: str = "daemon") -> str:
    job = ["--parsable", "--output=/dev/null", "--time=600", f"--job-name={name}", *options]
    return run("sbatch", *job, f"--wrap=sleep {seconds}", user=user).strip()


def factors() -> dict[str, int]:
    rows = (line.split() for line in run("sprio", "-h", "-o", "%i %S").splitlines())
    return {job: int(factor) for job, factor in rows if factor != "0"}


def queue(states: str, field: str) -> list[str]:
    return run("squeue", "-h", "-r", "-t", states, "-o", field).splitlines()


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


def play(trial: Trial) -> None:
    cluster = trial.cluster
    trial.train()
    print("it learns from jobs that ended before it started")
    for name in ("early", ODD_NAME):
        submit(name, 2)
    wait_until("they have ended", lambda: not queue("PD,R,CG", "%i"))
    trial.watch()
    trial.learned(2)

    print("by default it changes nothing")
    blocker = submit("blocker", 900, "--cpus-per-task=4")
    wait_until("the node is full", lambda: queue("R", "%i") == [blocker])
    slow = [submit("slow", 900) for _ in range(4)]
    quick = submit("quick", 900, "--array=1-4")
    held, others = submit(ODD_NAME, 900, "--hold"), submit("slow", 900, user="bin")
    run("scontrol", "update", f"job={others}", "SiteFactor=7")
    plan = trial.next_round()["priorities"]
    assert int(quick) in [change["job"] for change in plan["changes"]], plan
    assert factors() == {others: 7}

    print("users are told of their own jobs, and no others")
    jobs = {job["id"]: job for job in trial.json("slurm", "when", user="daemon")["jobs"]}
    assert set(jobs) == {*slow, held, *(f"{quick}_{task}" for task in range(1, 5))}, jobs
    assert (jobs[held]["name"], jobs[held]["reason"]) == (ODD_NAME, "JobHeldUser")
    assert jobs.pop(held)["median"] is None
    assert all(job["median"] <= job["upper"] <= job["end_upper"] for job in jobs.values()), jobs
    assert trial.json("slurm", "when", "--user=daemon", user="bin")["jobs"] == []
    assert len(trial.json("slurm", "when")["jobs"]) == 10
    places = trial.json("slurm", "when", "-n2", "-t2:00:00", user="daemon")["partitions"]
    assert [(it["partition"], not it["refused"]) for it in places] == [
        ("batch", True),
        ("short", False),
    ]
    assert cluster.stop("watch") == 0

    print("a user without the right is told so")
    try:
        state = tempfile.mkdtemp(dir=cluster.folder)
        shutil.chown(state, "bin")
        run(trial.binary, "slurm", "watch", "--apply", "--rounds=1", "--state", state, user="bin")
        raise AssertionError("it ran")
    except RuntimeError as error:
        assert "no right to set priorities" in str(error), error

    print("it takes its factors back at the next start after a kill -9")
    trial.watch("--apply")
    assert factors()[quick] > 7 and factors()[others] == 7
    cluster.stop("watch", signal=9)
    assert quick in factors()
    trial.watch()
    assert factors() == {others: 7}
    assert cluster.stop("watch") == 0

    print("it outlives a restart of slurmctld")
    trial.watch("--apply", "--timeout=5")
    cluster.stop("slurmctld")
    failures = cluster.log("watch").count("trying again")
    wait_until("it notices", lambda: cluster.log("watch").count("trying again") > failures)
    cluster.start("slurmctld", "slurmctld", "-D")
    assert trial.next_round()["waiting"] == 10

    print("short jobs start first, with their limits as they were")
    run("scancel", blocker)
    wait_until("four jobs run", lambda: len(queue("R", "%i")) == 4)
    assert queue("R", "%j") == ["quick"] * 4
    assert set(queue("PD,R", "%l")) == {"10:00:00"}
    trial.learned(3)
    late = submit("quick", 900)
    wait_until("a new job has a factor", lambda: late in factors())
    assert cluster.stop("watch") == 0
    assert factors() == {others: 7}

    print("site --live reads the description")
    site = trial.json("site", trial.folder / "log", "--live", "--out", trial.folder / "site.toml")
    assert (site["nodes"], site["procs"], site["partitions"]) == (1, 4, 2), site


def main(binary: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        cluster = Cluster(Path(folder))
        try:
            cluster.up()
            play(Trial(cluster, binary))
        except BaseException:
            for log in sorted(cluster.folder.glob("*.log")):
                print(f"-- {log.name}", *cluster.log(log.stem).splitlines()[-15:], sep="\n")
            raise
        finally:
            cluster.down()


if __name__ == "__main__":
    main(Path(sys.argv[1]))
