"""A throwaway Slurm. It must run as root, in a network namespace of its own."""

import os
import pwd
import shutil
import subprocess
import time
from collections.abc import Callable
from pathlib import Path

PATIENCE = 90.0

SLURM_CONF = """
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmUser=slurm
AuthInfo=socket={folder}/munge/socket
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool/%n
SlurmctldPidFile={folder}/state/slurmctld.pid
SlurmdPidFile={folder}/spool/%n.pid
SlurmdParameters=config_overrides
ProctrackType=proctrack/pgid
TaskPlugin=task/none
MailProg=/bin/true
ReturnToService=2
AccountingStorageType=accounting_storage/slurmdbd
AccountingStorageHost=127.0.0.1
AccountingStoragePass={folder}/munge/socket
AccountingStorageEnforce=associations
"""

SLURMDBD_CONF = """
AuthInfo=socket={folder}/munge/socket
CommunicationParameters=NoInAddrAny
DbdHost=localhost
DbdAddr=127.0.0.1
SlurmUser=slurm
PidFile={folder}/state/slurmdbd.pid
StorageType=accounting_storage/mysql
StorageHost=127.0.0.1
StorageUser=slurm
StoragePass=throwaway
"""


def run(*command: str | Path, user: str = "root") -> str:
    """What a command prints. It must succeed."""
    account = pwd.getpwnam(user)
    done = subprocess.run(
        command,
        user=account.pw_uid,
        group=account.pw_gid,
        extra_groups=[],
        cwd="/",
        capture_output=True,
        text=True,
        timeout=PATIENCE,
    )
    if done.returncode:
        raise RuntimeError(f"{command} exited {done.returncode}: {done.stderr}")
    return done.stdout


def wait_until(what: str, holds: Callable[[], object]) -> None:
    """Nothing here is timed, so that a busy machine only makes it slower."""
    deadline, failure = time.monotonic() + PATIENCE, None
    while time.monotonic() < deadline:
        try:
            if holds():
                return
        except RuntimeError as error:
            failure = error
        time.sleep(0.2)
    raise TimeoutError(f"gave up waiting until {what}") from failure


class Cluster:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.processes: dict[str, subprocess.Popen[bytes]] = {}

    def start(self, name: str, *command: str | Path, user: str = "root") -> None:
        account = pwd.getpwnam(user)
        with (self.folder / f"{name}.log").open("a") as log:
            self.processes[name] = subprocess.Popen(
                command,
                user=account.pw_uid,
                group=account.pw_gid,
                cwd="/",
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )

    def stop(self, name: str, signal: int = 15) -> int:
        process = self.processes.pop(name)
        process.send_signal(signal)
        try:
            return process.wait(PATIENCE)
        finally:
            process.kill()

    def log(self, name: str) -> str:
        return (self.folder / f"{name}.log").read_text(errors="replace")

    def up(self, site: str, nodes: list[str]) -> None:
        """`site` is the part of slurm.conf with the scheduling, nodes and partitions."""
        self.configure(site.replace(" CPUs=", " NodeHostname=localhost NodeAddr=127.0.0.1 CPUs="))
        run("ip", "link", "set", "lo", "up")
        # Names are not resolved while 127.0.0.1 is the only address.
        run("ip", "address", "replace", "127.0.0.2/8", "dev", "lo")
        run("hostname", "localhost")
        files = {"key-file": "key", "socket": "socket", "pid-file": "pid", "seed-file": "seed"}
        paths = [f"--{option}={self.folder}/munge/{name}" for option, name in files.items()]
        self.start("munged", "munged", "--foreground", "--force", *paths)
        self.start_database()
        self.start("slurmdbd", "slurmdbd", "-D")
        wait_until("slurmdbd is up", lambda: run("sacctmgr", "-i", "add", "cluster", "test"))
        run("sacctmgr", "-i", "add", "account", "lab")
        run("sacctmgr", "-i", "add", "user", "daemon,bin", "account=lab")
        self.start("slurmctld", "slurmctld", "-D")
        wait_until("slurmctld is up", lambda: run("sinfo"))
        for node in nodes:
            self.start(f"slurmd-{node}", "slurmd", "-D", "-N", node)
        wait_until(
            "the nodes are idle", lambda: run("sinfo", "-ah", "-o", "%T").split() == ["idle"]
        )

    def configure(self, site: str) -> None:
        self.folder.chmod(0o755)
        for name in ("state", "spool", "munge", "database"):
            (self.folder / name).mkdir()
        (self.folder / "slurm.conf").write_text(SLURM_CONF.format(folder=self.folder) + site)
        (self.folder / "slurmdbd.conf").write_text(SLURMDBD_CONF.format(folder=self.folder))
        (self.folder / "munge/key").write_bytes(os.urandom(128))
        for name in ("slurmdbd.conf", "munge/key"):
            (self.folder / name).chmod(0o600)
        for name in ("slurmdbd.conf", "state"):
            shutil.chown(self.folder / name, "slurm")
        os.environ["SLURM_CONF"] = str(self.folder / "slurm.conf")

    def start_database(self) -> None:
        socket = f"--socket={self.folder}/database/socket"
        options = ["--no-defaults", f"--datadir={self.folder}/database", "--user=root"]
        options += ["--innodb-log-file-size=16M", "--innodb-flush-log-at-trx-commit=0"]
        run("mariadb-install-db", *options, "--skip-test-db")
        network = ["--bind-address=127.0.0.1", "--skip-name-resolve"]
        self.start("mariadbd", "mariadbd", *options, socket, *network)
        grant = "grant all on slurm_acct_db.* to slurm@'127.0.0.1' identified by 'throwaway'"
        wait_until("MariaDB is up", lambda: run("mariadb", socket, "-e", grant) == "")

    def down(self) -> None:
        nodes = [name for name in self.processes if name.startswith("slurmd-")]
        try:
            if nodes and "slurmctld" in self.processes:
                for user in ("daemon", "bin"):
                    run("scancel", f"--user={user}")
                wait_until("the jobs have ended", lambda: not run("squeue", "-ah"))
        finally:
            order = ["watch", *nodes, "slurmctld", "slurmdbd", "mariadbd", "munged"]
            for name in [name for name in order if name in self.processes]:
                self.stop(name)
