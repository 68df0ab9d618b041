use predict_core::Unwatched;
use predict_core::jobs::{ArrayTask, Dependency, Label, Resource, Seconds};
use runtime_ml::live::Live;
use runtime_ml::protocol::{MAX_LINE_BYTES, Refits, Reply, Server, TimeZone};
use serde_json::{Value, json};

fn server(refits: Refits) -> Server {
    Server::new(Live::default(), TimeZone::UTC, refits)
}

fn send(server: &mut Server, line: &str, now: i64) -> Reply {
    server.answer(line.as_bytes(), Seconds::new(now))
}

/// Jobs that take five minutes by the caller's clock.
fn run_jobs(server: &mut Server, ids: std::ops::Range<i64>) {
    for id in ids {
        for (event, delay) in [("submit", 0), ("start", 0), ("finish", 300)] {
            let line = format!(r#"{{"event":"{event}","id":{id},"requested_time":3600}}"#);
            assert_eq!(send(server, &line, 1_000 * id + delay).error(), None);
        }
    }
}

#[test]
fn an_event_with_no_time_takes_the_callers() {
    let server = &mut server(Refits::AtOnce);
    run_jobs(server, 0..3);
    let reply = send(server, r#"{"event":"forecast","requested_time":3600}"#, 4_000);
    assert!(reply.to_string().contains(r#""median":300.0"#), "{reply}");
}

#[test]
fn questions_and_refusals_leave_the_revision_alone() {
    let server = &mut server(Refits::AtOnce);
    send(server, r#"{"event":"submit","id":1}"#, 0);
    assert_eq!(server.revision(), 1);
    assert_eq!(send(server, r#"{"event":"forecast"}"#, 0).error(), None);
    for (line, error) in [
        (r#"{"event":"start"}"#, "missing field `id`"),
        (r#"{"event":"submit","id":2,"procs":1.5}"#, "whole number from 1, found 1.5"),
        (r#"{"event":"finish","id":1,"status":"RUNNING"}"#, "a job that has ended"),
        (&" ".repeat(MAX_LINE_BYTES + 1), "at most 65536 bytes"),
        ("{", "EOF"),
    ] {
        let reply = send(server, line, 0);
        assert!(reply.error().is_some_and(|said| said.contains(error)), "{reply}");
    }
    assert_eq!(server.revision(), 1);
}

#[test]
fn the_caller_is_given_one_refit_at_a_time() {
    let server = &mut server(Refits::ByCaller);
    run_jobs(server, 0..250);
    let first = server.take_refit_task().unwrap();
    run_jobs(server, 250..500);
    assert!(server.take_refit_task().is_none());
    let before = server.revision();
    server.finish_refit(first.run(&mut Unwatched));
    assert!(server.revision() > before && server.take_refit_task().is_some());
}

#[test]
fn a_server_that_refits_at_once_leaves_the_caller_nothing() {
    let server = &mut server(Refits::AtOnce);
    run_jobs(server, 0..250);
    assert!(server.take_refit_task().is_none());
    assert!(server.revision() > 3 * 250, "a refit was installed");
}

fn ask(server: &mut Server, line: Value) -> Value {
    serde_json::to_value(send(server, &line.to_string(), 10_000)).unwrap()
}

#[track_caller]
fn tell(server: &mut Server, line: Value) {
    assert_eq!(ask(server, line).get("error"), None);
}

#[track_caller]
fn assert_refused(server: &mut Server, line: Value, message: &str) {
    let (before, reply) = (format!("{server:?}"), ask(server, line));
    assert!(reply["error"].as_str().is_some_and(|error| error.contains(message)), "{reply}");
    assert_eq!(format!("{server:?}"), before);
}

#[test]
fn a_submission_carries_the_whole_job_model() {
    let server = &mut server(Refits::AtOnce);
    tell(server, json!({"event": "submit", "id": "first", "time": 1}));
    tell(
        server,
        json!({"event": "submit", "id": "90_4", "time": 2.125, "procs": 8, "nodes": 2.0, "exclusive": true,
               "resources": {"gpu:a100": 4, "licence": 1}, "eligible": 60.5, "cluster": "north",
               "array": 90, "array_index": 4, "dependencies": ["first", "ended"],
               "attributes": {"cells": 1.5e6, "solver": "multigrid", "unknown": null}}),
    );
    let job = server.live().request("90_4").unwrap();
    assert_eq!([Some(job.time), job.eligible], [2.125, 60.5].map(Seconds::from_f64));
    assert_eq!((job.procs, job.nodes(), job.gpus(), job.is_exclusive()), (8, Some(2), 4, true));
    assert_eq!(
        [Resource::gpu("a100"), Resource::named("licence")].map(|it| job.amount(it)),
        [4, 1]
    );
    assert_eq!((job.cluster(), job.array()), (Some("north".into()), Some(ArrayTask::new(90, 4))));
    assert_eq!(job.dependencies(), [Dependency::after_end(server.live().job_id("first").unwrap())]);
    let attributes = ["cells", "solver", "unknown"].map(|name| job.attribute(name));
    assert_eq!(attributes, [Some(1.5e6.into()), Some("multigrid".into()), None]);

    let many: serde_json::Map<_, _> = (0..65).map(|n| (n.to_string(), json!(n))).collect();
    for (field, value, message) in [
        ("attributes", json!(many), "at most 64 attributes"),
        ("attributes", json!({"a": [1]}), "a number or a string"),
        ("resources", json!({"cpu": 0}), "each of resources"),
        ("dependencies", json!("first"), "a list"),
        ("held", json!("yes"), "true or false"),
        ("quantiles", json!([1.5]), "between 0 and 1"),
    ] {
        assert_refused(server, json!({"event": "submit", "id": "bad", field: value}), message);
    }
}

#[test]
fn an_update_changes_only_what_it_names() {
    let server = &mut server(Refits::AtOnce);
    let state =
        |server: &mut Server| ask(server, json!({"event": "status", "id": 1}))["state"].clone();
    tell(
        server,
        json!({"event": "submit", "id": 1, "user": "ada", "requested_time": 60, "held": true}),
    );
    tell(server, json!({"event": "update", "id": 1, "requested_time": 600}));
    for time in [0, 9_000] {
        tell(server, json!({"event": "update", "id": 1, "begin_time": time}));
    }
    assert_eq!(state(server), "held");
    assert_eq!(ask(server, json!({"event": "forecast", "id": 1}))["median"], 600.0);
    tell(server, json!({"event": "update", "id": 1, "held": false}));
    assert_eq!(state(server), "waiting");
    tell(server, json!({"event": "start", "id": 1}));
    tell(server, json!({"event": "update", "id": 1, "requested_time": 6_000}));
    assert_eq!(state(server), "running");
    let job = server.live().request("1").unwrap();
    assert_eq!((job.user, job.limit()), (Some(Label::new("ada")), Some(Seconds::new(6_000))));
    for event in ["update", "status", "forecast"] {
        assert_refused(server, json!({"event": event, "id": 2}), "not known");
    }
}

#[test]
fn a_finish_with_the_whole_job_needs_no_submit_and_counts_once() {
    let server = &mut server(Refits::AtOnce);
    let end = |id| json!({"event": "finish", "id": id, "user": "ada", "start_time": 700, "end_time": 1_000});
    tell(server, end(1));
    assert_refused(server, end(1), "has ended already");
    assert_refused(server, json!({"event": "finish", "id": 2, "runtime": 5}), "not known");
    assert_eq!(ask(server, json!({"event": "forecast", "user": "ada"}))["median"], 300.0);
    let status = ask(server, json!({"event": "status"}));
    assert_eq!([&status["finished"], &status["waiting"], &status["running"]], [1, 0, 0]);
}

#[test]
fn slurms_names_are_taken_or_refused() {
    let server = &mut server(Refits::AtOnce);
    tell(
        server,
        json!({"event": "submit", "JobID": 1, "user_name": "ada", "NumCPUs": 4, "work_dir": "/"}),
    );
    let job = server.live().request("1").unwrap();
    assert_eq!((job.user, job.procs), (Some(Label::new("ada")), 4));
    assert_refused(
        server,
        json!({"event": "finish", "job_id": 1, "job_state": "RUNNING"}),
        "has ended",
    );
    for (theirs, ours) in [
        ("time_limit", "requested_time"),
        ("Timelimit", "requested_time"),
        ("user_id", "user"),
        ("min_cpus", "procs"),
        ("pn_min_memory", "requested_memory"),
        ("tres_per_node", "gpus"),
    ] {
        assert_refused(
            server,
            json!({"event": "submit", "id": 2, theirs: 60}),
            &format!("send `{ours}`"),
        );
        tell(server, json!({"event": "forecast", theirs: 60, ours: 60}));
    }
}

#[test]
fn a_request_can_ask_for_quantiles_and_a_chance() {
    let server = &mut server(Refits::AtOnce);
    for id in 0..40 {
        let runtime = 100 + id * 37 % 900;
        tell(server, json!({"event": "finish", "id": id, "user": "ada", "runtime": runtime}));
    }
    let usual = ask(server, json!({"event": "forecast", "user": "ada"}));
    let line = json!({"event": "forecast", "user": "ada", "quantiles": [0.1, 0.5], "within": usual["median"]});
    let reply = ask(server, line);
    assert!(reply["quantiles"][0].as_f64() < usual["median"].as_f64(), "{reply}");
    assert_eq!(reply["quantiles"][1], usual["median"]);
    assert!((0.5..0.9).contains(&reply["chance"].as_f64().unwrap()), "{reply}");
}

#[test]
fn a_waiting_job_is_revised_by_what_has_ended_since() {
    let server = &mut server(Refits::AtOnce);
    let first =
        ask(server, json!({"event": "submit", "id": "late", "time": 0, "requested_time": 3_600}));
    run_jobs(server, 0..5);
    let revised = ask(server, json!({"event": "revise", "id": "late"}));
    assert_eq!(first["median"], 3_600.0);
    assert!(revised["median"].as_f64().unwrap() < 400.0, "{revised}");
}

#[test]
fn a_job_that_has_not_started_is_told_its_wait_or_what_blocks_it() {
    let server = &mut server(Refits::AtOnce);
    for id in 0..9 {
        for (event, delay) in [("submit", 0), ("start", 600), ("finish", 900)] {
            tell(server, json!({"event": event, "id": id, "time": 1_000 * id + delay}));
        }
    }
    let mut wait = |line| ask(server, line)["wait"].clone();
    for line in [
        json!({"event": "forecast"}),
        json!({"event": "submit", "id": "a"}),
        json!({"event": "revise", "id": "a"}),
    ] {
        let wait = wait(line);
        assert!((300.0..1_200.0).contains(&wait["median"].as_f64().unwrap()), "{wait}");
    }
    assert_eq!(wait(json!({"event": "forecast", "held": true})), json!({"blocked": "held"}));
    let later = json!({"blocked": "eligible", "until": 20_000.0});
    assert_eq!(wait(json!({"event": "forecast", "eligible": 20_000})), later);
    wait(json!({"event": "submit", "id": "b", "dependencies": ["a"]}));
    for event in ["update", "start", "requeue", "start"] {
        wait(json!({"event": event, "id": "a"}));
        assert_eq!(wait(json!({"event": "revise", "id": "b"})), json!({"blocked": "dependency"}));
    }
    assert_eq!(wait(json!({"event": "revise", "id": "a"})), Value::Null);
    wait(json!({"event": "finish", "id": "a", "runtime": 5}));
    assert!(wait(json!({"event": "revise", "id": "b"}))["median"].is_f64());
    assert!(ask(server, json!({"event": "status"}))["waits"]["jobs"].as_u64() >= Some(8));
}
