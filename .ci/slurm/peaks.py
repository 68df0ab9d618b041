"""`slurm watch` on a real Slurm: a job's peak is that of all its tasks."""

import json
import subprocess
import sys
from pathlib import Path

from cluster import run
from trial import Trial, trial_on

SITE = """
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
JobAcctGatherType=jobacct_gather/linux
JobAcctGatherFrequency=1
SchedulerParameters=bf_interval=1,sched_interval=1,batch_sched_delay=0
NodeName=n1 Port=17001 CPUs=8 RealMemory=8000
PartitionName=batch Nodes=n1 Default=YES
"""
MIB = 1 << 20
HOLD = """/usr/bin/python3 -c 'import time; held = b"x" * (100 << 20); time.sleep(6)'"""


def play(trial: Trial) -> None:
    trial.train()
    trial.watch()
    job = ["sbatch", "--output=/dev/null", "--time=10", "--mem=1000"]
    run(*job, "--job-name=three", "--ntasks=3", f"--wrap=srun --mpi=none {HOLD}", user="daemon")
    run(*job, "--job-name=array", "--array=1-2", f"--wrap={HOLD}", user="daemon")
    trial.learned(3)
    trial.cluster.stop("watch")
    for name, tasks in (("three", 3), ("array", 1)):
        event = json.dumps({"event": "forecast", "user": "daemon", "name": name})
        command: list[str | Path] = [trial.binary, "predict", trial.folder / "state/live.model"]
        reply = json.loads(subprocess.check_output(command, input=event, text=True))
        peak = reply["memory"]["median"] / MIB
        print(f"{name}: {peak:.0f} MiB")
        assert 100 * tasks <= peak <= 130 * tasks, reply


if __name__ == "__main__":
    with trial_on(SITE, ["n1"], Path(sys.argv[1])) as running:
        play(running)
