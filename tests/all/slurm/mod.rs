//! `foresched slurm`, beside a script that plays back what Slurm's commands print.

mod watch;
mod when;

use std::io::{BufRead, BufReader, Lines};
use std::os::unix::fs::symlink;
use std::process::{Child, ChildStdout, Command, Output, Stdio};
use std::time::{SystemTime, UNIX_EPOCH};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;

use crate::support::Folder;

const STAND_IN: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/slurm-stand-in/slurm");
const CONFIG: &str = include_str!("../../fixtures/slurm-stand-in/config");
const NODES: &str = "NodeName=n1 CPUTot=4 RealMemory=4000 Gres=(null)\n\n\
                     NodeName=g1 CPUTot=8 RealMemory=4000 Gres=gpu:a100:4\n";
const PARTITIONS: &str = "PartitionName=batch Default=YES MaxTime=UNLIMITED Nodes=n1\n\n\
                          PartitionName=gpu Default=NO MaxTime=1-00:00:00 Nodes=g1\n";

/// A cluster where `slow` has always taken eight hours and `quick` a minute. Jobs 1 to 3 are `slow`
/// and wait, ahead of job 4 and the array 5, which are `quick`. Job 6 is held.
struct Slurm {
    folder: Folder,
    now: u64,
}

impl Slurm {
    fn new() -> Self {
        let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_secs();
        let slurm = Self { folder: Folder::new(), now };
        for program in ["squeue", "sacct", "sprio", "scontrol", "sacctmgr"] {
            symlink(STAND_IN, slurm.folder.path(program)).unwrap();
        }
        let past = (0..40)
            .map(|n| slurm.ended(100 + n, ["slow", "quick"][n as usize % 2], 600 * (90 - n)));
        slurm.folder.write("accounting", past.collect::<String>());
        let slow = (1..=3).map(|id| slurm.waiting(id, "N/A", "slow"));
        let quick =
            [(4, "N/A"), (5, "1"), (5, "2")].map(|(id, task)| slurm.waiting(id, task, "quick"));
        let held =
            slurm.waiting(6, "N/A", "slow").replace("Priority|(null)|9", "JobHeldUser|(null)|0");
        slurm.folder.write("queue", slow.chain(quick).chain([held]).collect::<String>());
        slurm.set_factors([0; 5]);
        slurm.folder.write("config", CONFIG);
        slurm.folder.write("nodes", NODES);
        slurm.folder.write("partitions", PARTITIONS);
        slurm
    }

    fn ended(&self, id: u64, name: &str, ago: u64) -> String {
        let (runtime, elapsed) =
            if name == "slow" { (28_800, "08:00:00") } else { (60, "00:01:00") };
        let (submit, start) = (self.now - ago, self.now - ago + 120);
        let end = start + runtime;
        format!(
            "{id}|{id}|COMPLETED|ada|lab|batch|normal|{submit}|{submit}|{start}|{end}|{elapsed}|10:00:00|cpu=1,node=1|{name}|\n"
        )
    }

    fn waiting(&self, id: u32, task: &str, name: &str) -> String {
        let at = self.now - 30;
        format!(
            "{id}|{id}|{task}|N/A|PENDING|Priority|(null)|9|7001|ada|lab|batch|normal|{at}|{at}|N/A|N/A|0:00|10:00:00|cpu=1,node=1|{name}|\n"
        )
    }

    fn set_factors(&self, factors: [i64; 5]) {
        let line = |(id, factor)| format!("{id} {} {factor} 9 0 0 0 0 0 0 \n", 9 + factor);
        self.folder.write("priorities", (1..).zip(factors).map(line).collect::<String>());
    }

    fn factors(&self) -> Vec<i64> {
        let factor = |line: &str| line.split(' ').nth(2).unwrap().parse().unwrap();
        self.folder.read("priorities").lines().map(factor).collect()
    }

    fn calls(&self, containing: &str) -> usize {
        self.folder.read("calls").lines().filter(|call| call.contains(containing)).count()
    }

    fn process(&self, arguments: &str) -> Command {
        let (mut process, folder) = (self.folder.process(arguments), self.folder.path(""));
        process.env("PATH", format!("{}:{}", folder.display(), std::env::var("PATH").unwrap()));
        process.env("XDG_STATE_HOME", &folder).env("FORESCHED_SOCKET", folder.join("socket"));
        process
    }

    fn run(&self, arguments: &str) -> Output {
        self.process(arguments).output().unwrap()
    }

    #[track_caller]
    fn json(&self, arguments: &str) -> Value {
        let output = self.run(&format!("{arguments} --json"));
        assert!(output.status.success(), "{output:?}");
        serde_json::from_slice(&output.stdout).unwrap()
    }

    #[track_caller]
    fn assert_refused(&self, arguments: &str, message: &str) {
        let output = self.run(arguments);
        assert!(!output.status.success() && said(&output).contains(message), "{output:?}");
    }

    fn round(&self, options: &str) -> Value {
        self.json(&format!("slurm watch --rounds 1 --history 1 {options}"))
    }

    /// A `watch` that has made its first round.
    fn watch(&self, options: &str) -> Watch {
        let mut process = self.process(&format!("slurm watch --history 1 --json {options}"));
        let mut process = process.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let rounds = BufReader::new(process.stdout.take().unwrap()).lines();
        let mut watch = Watch { process, rounds };
        watch.next_round();
        watch
    }
}

fn said(output: &Output) -> String {
    String::from_utf8_lossy(&output.stderr).into()
}

struct Watch {
    process: Child,
    rounds: Lines<BufReader<ChildStdout>>,
}

impl Watch {
    fn next_round(&mut self) -> Value {
        serde_json::from_str(&self.rounds.next().unwrap().unwrap()).unwrap()
    }

    /// Returns whether it ended well.
    fn stop(mut self) -> bool {
        kill_process(Pid::from_child(&self.process), Signal::TERM).unwrap();
        self.process.wait().unwrap().success()
    }
}

/// This is `kill -9`.
impl Drop for Watch {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

#[test]
fn a_site_is_read_from_the_running_slurm_with_or_without_a_log() {
    let slurm = Slurm::new();
    let site = slurm.json("site --live --out site.toml");
    assert_eq!([&site["nodes"], &site["procs"], &site["partitions"]], [2, 12, 2]);
    let description = slurm.folder.read("site.toml");
    assert!(description.contains("age = 100000") && description.contains("ada"), "{description}");
    assert_eq!(slurm.json("site log.swf --live --out site.toml")["jobs"], 700);
    slurm.assert_refused("site --out site.toml", "<LOG>");
}
