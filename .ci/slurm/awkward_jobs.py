"""`foresched slurm when` on a real Slurm, for jobs that wait beside free CPUs."""

import sys
from pathlib import Path

from cluster import run, wait_until
from trial import Trial, queue, submit, trial_on

NODES = [f"n{number}" for number in range(1, 8)]
SITE = """
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
DefMemPerCPU=100
SchedulerParameters=bf_interval=1,sched_interval=1,batch_sched_delay=0
PriorityType=priority/multifactor
NodeName=n[1-5] Port=[17001-17005] CPUs=4 RealMemory=4000
NodeName=n6 Port=17006 CPUs=4 RealMemory=4000 Features=amd
NodeName=n7 Port=17007 CPUs=4 RealMemory=4000 Features=intel,ib
PartitionName=batch Nodes=n1 Default=YES
PartitionName=memory Nodes=n2
PartitionName=paused Nodes=n3
PartitionName=idle Nodes=n4
PartitionName=busy Nodes=n5
PartitionName=mixed Nodes=n[6-7]
PartitionName=hidden Nodes=n5 Hidden=YES
PartitionName=staff Nodes=n5 AllowGroups=daemon
"""
HOUR = 3600


def play(trial: Trial) -> None:
    trial.train()
    places = ["-p batch", "-p memory", "-p busy -c4", "-p mixed -w n7 -c4"]
    blockers = [submit("slow", 900, *options.split()) for options in places]
    paused = submit("slow", 900, "-p", "paused", "-c4", "--mem=3000")
    wait_until("they run", lambda: len(queue("R", "%i")) == 5)
    run("scontrol", "suspend", paused)
    requests = {
        "exclusive": "-p batch --exclusive",
        "all memory": "-p memory --mem=0",
        "features from left to right": "-p mixed -C amd|intel&ib",
        "heterogeneous": "-p idle : -p busy -t 600",
        "hidden": "-p hidden",
        "for staff": "-p staff",
    }
    waiting = {case: submit("quick", 1, *options.split()) for case, options in requests.items()}
    stuck = submit("quick", 1, "-p", "paused", "--mem=2000")
    trial.watch()
    answer = trial.json("slurm", "when")
    jobs = {job["id"]: job for job in answer["jobs"]}

    print("each waits for the long job that is in its way")
    for case, job in waiting.items():
        assert jobs[job]["median"] > answer["time"] + HOUR, (case, jobs[job])
    assert len(queue("PD", "%i")) == len(jobs) == len(waiting) + 2

    print("a suspended job keeps its memory, and gives up its CPUs")
    assert jobs[stuck]["median"] is None and jobs[stuck]["why"], jobs[stuck]
    beside = ["-p", "paused", "-c4", "--mem=500"]
    run("scontrol", "hold", stuck)
    trial.next_round()
    new = trial.json("slurm", "when", "-t5", *beside, user="daemon")
    assert new["partitions"][0]["median"] < new["time"] + 60, new
    small = submit("quick", 900, *beside)
    wait_until("such a job runs", lambda: small in queue("R", "%i"))
    # Answers are from the watcher's last round, in which that job may still have waited.
    trial.next_round()

    print("a user is shown the partitions and the jobs that Slurm shows")
    shown = set(run("sinfo", "-h", "-o", "%R", user="bin").split())
    offered = trial.json("slurm", "when", "-t5", user="bin")["partitions"]
    assert {it["partition"] for it in offered} == shown and len(shown) == 6, offered
    shown = set(run("squeue", "-h", "-t", "PD", "-o", "%A", user="bin").split())
    told = {job["id"] for job in trial.json("slurm", "when", user="bin")["jobs"]}
    assert told == shown == jobs.keys() - {waiting["hidden"], waiting["for staff"]}, (told, shown)

    print("they start once the long jobs have ended")
    run("scancel", *blockers, small, paused)
    run("scontrol", "release", stuck)
    wait_until("none waits", lambda: not queue("PD", "%i"))


if __name__ == "__main__":
    with trial_on(SITE, NODES, Path(sys.argv[1])) as running:
        play(running)
