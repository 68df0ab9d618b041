"""`foresched slurm` on a real Slurm, through a restart of slurmctld and a `kill -9`."""

import shutil
import sys
import tempfile
from pathlib import Path

from cluster import run, wait_until
from trial import Trial, queue, submit, trial_on

SITE = """
PrivateData=jobs
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerType=sched/builtin
SchedulerParameters=sched_interval=1,batch_sched_delay=0
PriorityType=priority/multifactor
PriorityWeightAge=100000
NodeName=n1 CPUs=4
PartitionName=batch Nodes=n1 Default=YES
PartitionName=short Nodes=n1 MaxTime=60
"""
ODD_NAME = "a|b $(touch x)\n9|9|N/A"
# More than any factor of ours, which could otherwise not move a job without passing this one.
LIFT = 5_000_000


def factors() -> dict[str, int]:
    rows = (line.split() for line in run("sprio", "-h", "-o", "%i %S").splitlines())
    return {job: int(factor) for job, factor in rows if factor != "0"}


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
    run("scontrol", "update", f"job={others}", f"SiteFactor={LIFT}")
    plan = trial.next_round()["priorities"]
    assert int(quick) in [change["job"] for change in plan["changes"]], plan
    assert factors() == {others: LIFT}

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
    assert 0 < factors()[quick] < factors()[others] == LIFT
    cluster.stop("watch", signal=9)
    assert quick in factors()
    trial.watch()
    assert factors() == {others: LIFT}
    assert cluster.stop("watch") == 0

    print("it outlives a restart of slurmctld")
    trial.watch("--apply", "--timeout=5")
    cluster.stop("slurmctld")
    failures = cluster.log("watch").count("trying again")
    wait_until("it notices", lambda: cluster.log("watch").count("trying again") > failures)
    cluster.start("slurmctld", "slurmctld", "-D")
    assert trial.next_round()["waiting"] == 10

    print("short jobs start first, after the one that was lifted, with their limits as they were")
    run("scancel", blocker)
    wait_until("four jobs run", lambda: len(queue("R", "%i")) == 4)
    assert sorted(queue("R", "%j")) == ["quick"] * 3 + ["slow"] and others in queue("R", "%i")
    assert set(queue("PD,R", "%l")) == {"10:00:00"}
    trial.learned(3)
    late = submit("quick", 900)
    wait_until("a new job has a factor", lambda: late in factors())
    assert cluster.stop("watch") == 0
    assert factors() == {}

    print("site --live reads the description")
    site = trial.json("site", trial.folder / "log", "--live", "--out", trial.folder / "site.toml")
    assert (site["nodes"], site["procs"], site["partitions"]) == (1, 4, 2), site


if __name__ == "__main__":
    with trial_on(SITE, ["n1"], Path(sys.argv[1])) as running:
        play(running)
