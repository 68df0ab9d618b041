use rand::{Rng, SeedableRng};
use rand_pcg::Pcg64Mcg;
use serde_json::json;

use super::{Folder, assert_near};

/// Requests in which `web` calls `<db>`, whose two workers are busy for 60% of the time.
fn zipkin(failures: f64) -> String {
    let (mut random, mut lines) = (Pcg64Mcg::seed_from_u64(1), String::new());
    let (mut now, mut free) = (1_000_u64, [0; 2]);
    for trace in 1..=600 {
        now += (-50_000.0 * (1.0 - random.random::<f64>()).ln()) as u64;
        let end = now.max(free[0]) + random.random_range(30_000..90_000);
        free = [end.min(free[1]), end.max(free[1])];
        let tags = if random.random::<f64>() < failures { json!({"error": ""}) } else { json!({}) };
        for (id, service, margin) in [(1, "web", 500), (2, "<db>", 0)] {
            let span = json!({
                "traceId": format!("{trace:x}"), "id": id.to_string(), "parentId": (id > 1).then_some("1"),
                "name": "get", "timestamp": now - margin, "duration": end - now + 2 * margin,
                "localEndpoint": {"serviceName": service}, "tags": tags,
            });
            lines += &format!("{span}\n");
        }
    }
    lines
}

fn folder() -> Folder {
    Folder::with(&[("normal.json", &zipkin(0.0)), ("failing.json", &zipkin(0.4))])
}

#[test]
fn more_workers_remove_the_wait_and_more_load_overloads() {
    let folder = folder();
    let found = folder.json("what-if normal.json --workers <db>=50 --slo 0.2");
    assert_eq!((&found["pools"][0]["workers"], &found["overloaded"]), (&json!(2), &json!([])));
    assert_near(&found["endpoints"][0]["after"]["mean"], 0.061, 0.002);
    // `web` was never seen with as many calls open as 50 workers would serve.
    let highest = &found["endpoints"][0]["highest_load"];
    assert!(highest["limit"] == "at-least" && highest["load"].as_f64() > Some(3.0), "{highest}");
    let range = &found["endpoints"][0]["range"]["mean"];
    assert!(range[0].as_f64() < Some(0.061) && range[1].as_f64() > Some(0.061), "{range}");

    let found = folder.json("what-if normal.json --load 2 --out o.csv");
    assert_eq!(found["overloaded"], json!(["<db>"]));
    assert!(found["endpoints"][0]["after"].is_null() && !folder.read("o.csv").contains("after"));
    let [text, _] = folder.run("what-if normal.json --load 2 --report page.html", 0);
    assert!(
        text.contains("Overloaded: <db>") && !text.contains("Declined") && !text.contains("model")
    );
    let page = folder.read("page.html");
    assert!(page.contains("Response time against load") && page.contains("Utilisation"));
    assert!(page.contains("would be overloaded") && !page.contains("<db>"));
}

#[test]
fn a_sampling_rate_and_bad_changes_are_named() {
    let folder = folder();
    assert!(
        folder.run("what-if normal.json --sampled 0.5", 0)[0].contains("Only 50.0% of requests")
    );
    for (words, code, expected) in [
        ("--load 0", 2, "a load is from"),
        ("--workers web=1.5", 2, "a whole number"),
        ("--sampled 2", 2, "sampling rate"),
        ("--workers bd=2", 1, "the known ones are"),
        ("--pool bd=2", 1, "there is no service \"bd\""),
        ("--pool <db>=5", 1, "contradict a pool of 5 for \"<db>\": they show 2"),
        ("--timeout <db>=1", 1, "no service with client spans"),
        ("--load 2 --speed-up downstream", 1, "need --speed-up own"),
    ] {
        folder.assert_refuses(&format!("what-if normal.json {words}"), code, expected);
    }
}

#[test]
fn a_decline_has_no_figure_in_json_the_terminal_or_the_page() {
    let (folder, words) = (folder(), "what-if normal.json --workers <db>=500 --load 100");
    let found = folder.json(words);
    let endpoint = &found["endpoints"][0];
    assert!(endpoint["after"].is_null() && endpoint["range"].is_null());
    assert_eq!(found["overloaded"], json!([]));
    assert_eq!(endpoint["declined"]["reason"]["kind"], "beyond-recording");
    let [text, _] = folder.run(&format!("{words} --report page.html"), 0);
    assert!(text.contains("Declined: \"web\" would need room") && text.contains("--pool web=N"));
    assert!(folder.read("page.html").contains("no figure can be given"));

    let found = folder.json(&format!("{words} --pool web=1000"));
    assert_near(&found["endpoints"][0]["after"]["mean"], 0.061, 0.002);
}

#[test]
fn failures_are_a_cause_though_nothing_is_slower() {
    let folder = folder();
    let words = "diagnose --normal normal.json --incident failing.json --report page.html";
    let found = folder.json(words);
    assert_eq!([&found["verdict"], &found["suspects"][0]["cause"]], ["failing", "errors"]);
    let trace = found["suspects"][0]["traces"][0].as_str().unwrap();
    assert!(folder.run(words, 0)[0].contains(trace) && folder.read("page.html").contains(trace));
    assert!(!folder.read("page.html").contains("<db>"));
}
