//! `predict` as a daemon: its socket, and what survives each way of stopping it.

use std::io::{BufRead, BufReader, Read, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::net::UnixStream;
use std::process::{Child, Command, Stdio};
use std::time::Duration;
use std::{fs, thread};

use runtime_ml::live::Live;
use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;

use crate::support::{ASK, BINARY, Folder, job_events};

struct Daemon<'a>(Child, &'a Folder);

impl<'a> Daemon<'a> {
    fn start(folder: &'a Folder, options: &str) -> Self {
        Self::of(folder, folder.process(&format!("predict --socket socket {options}")))
    }

    fn of(folder: &'a Folder, mut process: Command) -> Self {
        let mut daemon = Self(process.stderr(Stdio::piped()).spawn().unwrap(), folder);
        let said =
            BufReader::new(daemon.0.stderr.as_mut().unwrap()).lines().next().unwrap().unwrap();
        assert!(said.contains("listening"), "{said}");
        daemon
    }

    fn connect(&self) -> UnixStream {
        UnixStream::connect(self.1.path("socket")).unwrap()
    }

    /// Sends each line on a connection of its own, and returns the last reply.
    fn send(&self, events: &str) -> Value {
        let replies = events.split_inclusive('\n').map(|line| {
            let mut client = self.connect();
            client.write_all(line.as_bytes()).unwrap();
            serde_json::from_str(&BufReader::new(client).lines().next().unwrap().unwrap()).unwrap()
        });
        replies.collect::<Vec<Value>>().pop().unwrap()
    }
}

fn event(kind: &str, id: usize) -> String {
    format!("{{\"event\":\"{kind}\",\"id\":{id},\"requested_time\":3600}}\n")
}

const STATUS: &str = "{\"event\":\"status\"}\n";

fn eventually(holds: impl Fn() -> bool) -> bool {
    (0..1_200).any(|_| {
        thread::sleep(Duration::from_millis(50));
        holds()
    })
}

/// This is `kill -9`.
impl Drop for Daemon<'_> {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

#[test]
fn clients_share_a_private_socket_and_a_slow_one_blocks_nobody() {
    let folder = Folder::new();
    let daemon = Daemon::start(&folder, "");
    assert_eq!(fs::metadata(folder.path("socket")).unwrap().permissions().mode() & 0o777, 0o600);
    let (mut halting, mut deaf) = (daemon.connect(), daemon.connect());
    halting.write_all(b"{\"event\":").unwrap();
    // Its unread replies are more than the socket holds.
    deaf.write_all(ASK.repeat(10_000).as_bytes()).unwrap();
    assert_eq!(daemon.send(&(job_events(1, 300) + ASK))["median"], 300.0);
    folder.assert_refused("predict --socket socket", 1, "in use");
    folder.assert_refused("predict --socket log.swf", 1, "not a socket");
}

#[test]
fn a_client_that_leaves_without_reading_is_still_heard() {
    let folder = Folder::new();
    let daemon = Daemon::start(&folder, "");
    let events: String = (0..20).map(|id| job_events(id, if id < 15 { 20 } else { 300 })).collect();
    let mut client = daemon.connect();
    client.shutdown(std::net::Shutdown::Read).unwrap();
    client.write_all(events.as_bytes()).unwrap();
    drop(client);
    assert!(eventually(|| daemon.send(ASK)["median"] == 300.0));
}

#[test]
fn sigterm_loses_nothing() {
    let folder = Folder::new();
    let mut daemon = Daemon::start(&folder, "--state state");
    kill_process(Pid::from_child(&daemon.0), Signal::HUP).unwrap();
    daemon.send(&job_events(1, 300));
    folder.assert_refused("predict --state state", 1, "another process");
    folder.assert_refused("train log.swf --out state", 1, "would overwrite it");
    kill_process(Pid::from_child(&daemon.0), Signal::TERM).unwrap();
    assert!(daemon.0.wait().unwrap().success() && !folder.path("socket").exists());
    assert_eq!(folder.predict("--state state", ASK)[0]["median"], 300.0);
}

#[test]
fn kill_9_loses_only_the_events_since_the_last_checkpoint() {
    let folder = Folder::new();
    let daemon = Daemon::start(&folder, "--state state --checkpoint-every 1");
    daemon.send(&(job_events(1, 300) + job_events(2, 1).split_inclusive('\n').next().unwrap()));
    let is_saved = || {
        let live = Live::from_bytes(&fs::read(folder.path("state")).unwrap()).unwrap();
        live.active_jobs() == 1
            && live
                .revise("1", Default::default())
                .is_err_and(|e| e.to_string().contains("not known"))
    };
    assert!(eventually(is_saved));
    drop(daemon);

    let daemon = Daemon::start(&folder, "--state state --checkpoint-every 3600");
    assert_eq!(daemon.send(&(job_events(3, 20) + &job_events(4, 20) + ASK))["median"], 20.0);
    drop(daemon);

    let daemon = Daemon::start(&folder, "--state state");
    assert_eq!(daemon.send(ASK)["median"], 300.0);
    assert_eq!(daemon.send("{\"event\":\"start\",\"id\":2,\"time\":1700008000}\n")["ok"], true);
}

#[test]
fn the_python_client_gets_a_forecast() {
    let folder = Folder::new();
    let _daemon = Daemon::start(&folder, "");
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/client.py");
    let output = Command::new("python3").arg(script).arg(folder.path("socket")).output();
    let output = output.expect("this test needs python3");
    assert!(String::from_utf8_lossy(&output.stdout).contains("'median': 300.0"), "{output:?}");
}

#[test]
fn a_batch_that_is_written_before_any_reply_is_read_gets_every_reply() {
    let folder = Folder::new();
    let daemon = Daemon::start(&folder, "");
    let mut client = daemon.connect();
    client
        .write_all((0..10_000).map(|id| event("submit", id)).collect::<String>().as_bytes())
        .unwrap();
    for (id, reply) in BufReader::new(client).lines().take(10_000).enumerate() {
        assert!(reply.unwrap().starts_with(&format!("{{\"id\":{id},\"mean\":3600")));
    }
    assert_eq!(daemon.send(STATUS)["waiting"], 10_000);
}

#[test]
fn a_client_that_never_reads_loses_its_replies_and_none_of_its_events() {
    let folder = Folder::new();
    let daemon = Daemon::start(&folder, "");
    // Each reply repeats the id, so that together they are twice what is kept for a client.
    let ask = format!("{{\"event\":\"status\",\"id\":\"{}\"}}\n", "x".repeat(20_000));
    let mut client = daemon.connect();
    client.write_all((ask.repeat(200) + &event("submit", 1)).as_bytes()).unwrap();
    assert_eq!(daemon.send(STATUS)["waiting"], 1);
    let mut replies = String::new();
    client.read_to_string(&mut replies).unwrap();
    assert!(replies.lines().count() < 200);
}

#[test]
fn events_on_a_connection_each_keep_their_order_up_to_a_stop() {
    let folder = Folder::new();
    let mut daemon = Daemon::start(&folder, "--state state");
    for line in (0..1_000).flat_map(|id| [event("submit", id), event("start", id)]) {
        daemon.connect().write_all(line.as_bytes()).unwrap();
    }
    kill_process(Pid::from_child(&daemon.0), Signal::TERM).unwrap();
    assert!(daemon.0.wait().unwrap().success());
    assert_eq!(folder.predict("--state state", STATUS)[0]["running"], 1_000);
}

#[test]
fn idle_clients_make_way_and_leave_files_to_save_with() {
    let folder = Folder::new();
    let mut limited = Command::new("sh");
    let script =
        r#"ulimit -n 100; exec "$0" predict --socket socket --state state --checkpoint-every 1"#;
    limited.current_dir(folder.path("")).args(["-c", script, BINARY]);
    let daemon = Daemon::of(&folder, limited);
    let mut idle: Vec<_> = (0..150).map(|_| daemon.connect()).collect();
    assert_eq!(daemon.send(&event("submit", 1))["median"], 3_600.0);
    let saved = || Live::from_bytes(&fs::read(folder.path("state")).unwrap()).unwrap();
    assert!(eventually(|| saved().active_jobs() == 1));
    assert!(idle[0].write_all(STATUS.as_bytes()).is_err(), "a dismissed client is told");
}

#[test]
fn the_socket_can_be_opened_to_a_group() {
    let folder = Folder::new();
    let group = rustix::process::getegid().as_raw();
    let _daemon = Daemon::start(&folder, &format!("--socket-group {group}"));
    let socket = fs::metadata(folder.path("socket")).unwrap();
    assert_eq!((socket.mode() & 0o777, socket.gid()), (0o660, group));
    folder.assert_refused("predict --socket other --socket-group no-such", 1, "no group no-such");
    assert!(!folder.path("other").exists());
}
