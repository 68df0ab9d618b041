use std::fs;

use serde_json::{Value, json};

use super::{CONFIG, Slurm, said};

fn changed(round: &Value) -> Vec<u64> {
    let changes = round["priorities"]["changes"].as_array().unwrap();
    let mut jobs: Vec<_> = changes.iter().map(|change| change["job"].as_u64().unwrap()).collect();
    jobs.sort_unstable();
    jobs
}

#[test]
fn by_default_it_says_what_it_would_do_in_five_queries_and_changes_nothing() {
    let slurm = Slurm::new();
    let round = slurm.round("");
    assert_eq!([&round["waiting"], &round["finished"]], [7, 40]);
    assert!(round["runtimes"]["factor"].as_f64() < round["limits"]["factor"].as_f64(), "{round}");
    assert_eq!((changed(&round), &round["priorities"]["applied"]), (vec![4, 5], &json!(false)));

    slurm.folder.write("calls", "");
    let text = slurm.run("slurm watch --rounds 2 --every 1");
    assert!(String::from_utf8_lossy(&text.stdout).contains("Would set 2 of 2 factors"), "{text:?}");
    let calls = ["show config", "squeue", "sacct ", "sprio", "show jobs", "update"]
        .map(|call| slurm.calls(call));
    assert_eq!(calls, [3 + 2, 2, 2, 2, 2, 0], "three of those come before the first round");
}

#[test]
fn it_learns_memory_from_all_the_tasks_of_a_step_and_asks_of_each_job_once() {
    let slurm = Slurm::new();
    slurm.folder.write("config", format!("JobAcctGatherType = jobacct_gather/linux\n{CONFIG}"));
    let steps = (100..140).map(|id| {
        format!("{id}|{id}||||\n{id}.batch|{id}.batch|1|9000K|9000K|\n{id}.0|{id}.0|4|3G|2G|\n")
    });
    slurm.folder.write("steps", steps.collect::<String>());
    assert!(
        slurm.run("slurm watch --rounds 2 --every 1 --history 1 --state kept").status.success()
    );
    assert_eq!(slurm.calls("sacct --local --jobs="), 1);
    let event = json!({"event": "forecast", "user": "ada", "name": "quick"});
    let memory = &slurm.folder.predict("kept/live.model", format!("{event}\n"))[0]["memory"];
    assert_eq!((memory["median"].as_f64().unwrap() / f64::from(1 << 30)).round(), 8.0);
}

#[test]
fn it_learns_no_memory_from_jobs_that_ended_before_slurm_sampled_them() {
    let slurm = Slurm::new();
    let sampling = "JobAcctGatherType = jobacct_gather/linux\nJobAcctGatherFrequency = task=120";
    slurm.folder.write("config", format!("{sampling}\n{CONFIG}"));
    slurm.folder.write("steps", "");
    slurm.round("");
    // The jobs with even numbers took hours, and the others a minute.
    assert_eq!(slurm.calls("--jobs=100,102,104,"), 1);
}

#[test]
fn it_catches_up_after_being_down_and_learns_no_job_twice() {
    let slurm = Slurm::new();
    slurm.round("");
    let accounting = slurm.folder.read("accounting") + &slurm.ended(200, "quick", 200);
    slurm.folder.write("accounting", accounting);
    assert_eq!([slurm.round(""), slurm.round("")].map(|round| round["finished"].clone()), [41, 41]);
}

#[test]
fn it_updates_an_array_once_and_only_where_the_order_changes_and_takes_it_back() {
    let slurm = Slurm::new();
    let mut watch = slurm.watch("--apply --every 1");
    let factors = slurm.factors();
    assert!(factors[..3] == [0; 3] && factors[3] > 0 && factors[4] > 0, "{factors:?}");
    assert!(changed(&watch.next_round()).is_empty());
    assert_eq!([slurm.calls("update"), slurm.calls("update JobId=5 SiteFactor=")], [2, 1]);
    slurm.folder.assert_refused(
        "train log.swf --out foresched/lab/live.model",
        1,
        "another process",
    );
    slurm.assert_refused("slurm watch", "another process");
    assert!(watch.stop());
    assert_eq!(slurm.factors(), [0; 5]);
}

#[test]
fn the_updates_of_a_round_are_bounded() {
    let slurm = Slurm::new();
    let round = slurm.round("--apply --max-updates 1");
    assert_eq!((changed(&round).len(), &round["priorities"]["changes_needed"]), (1, &json!(2)));
    assert_eq!(slurm.calls("update") - slurm.calls("SiteFactor=0"), 1);
}

#[test]
fn a_factor_that_someone_else_set_is_left_alone_before_and_after_ours() {
    let slurm = Slurm::new();
    slurm.set_factors([0, 0, 0, 70, 0]);
    let watch = slurm.watch("--apply");
    assert!(slurm.factors()[3] == 70 && (1..70).contains(&slurm.factors()[4]), "it stays ahead");
    slurm.set_factors([0, 0, 0, 70, 80]);
    assert!(watch.stop());
    assert_eq!(slurm.factors(), [0, 0, 0, 70, 80]);
}

#[test]
fn factors_are_taken_back_at_the_next_start_after_a_crash_or_a_failed_stop() {
    let slurm = Slurm::new();
    drop(slurm.watch("--apply"));
    assert_ne!(slurm.factors(), [0; 5]);
    slurm.round("");
    assert_eq!(slurm.factors(), [0; 5]);

    let watch = slurm.watch("--apply");
    slurm.folder.write("scontrol.error", "Unable to contact slurm controller");
    assert!(!watch.stop());
    fs::remove_file(slurm.folder.path("scontrol.error")).unwrap();
    slurm.round("");
    assert_eq!(slurm.factors(), [0; 5]);
}

#[test]
fn a_job_that_slurm_will_not_update_stops_nothing() {
    let slurm = Slurm::new();
    slurm.folder.write("failing", "JobId=4");
    let output =
        slurm.run("slurm watch --apply --history 1 --rounds 2 --every 1 --metrics metrics");
    assert!(output.status.success() && said(&output).matches("job 4").count() == 1, "{output:?}");
    assert_eq!([slurm.calls("JobId=4"), slurm.calls("JobId=5 ")], [1, 2]);
    assert!(slurm.folder.read("metrics").contains("refused_factors{cluster=\"lab\"} 1"));

    fs::remove_file(slurm.folder.path("failing")).unwrap();
    let watch = slurm.watch("--apply");
    slurm.folder.write("failing", "JobId=4");
    assert!(watch.stop());
    assert!(slurm.factors()[3] > 0 && slurm.factors()[4] == 0);
    slurm.round("");
    fs::remove_file(slurm.folder.path("failing")).unwrap();
    slurm.round("");
    assert_eq!(slurm.factors(), [0; 5]);
}

#[test]
fn under_fair_share_it_sets_nothing_that_the_history_has_not_confirmed() {
    let slurm = Slurm::new();
    let config = CONFIG.lines().filter(|line| !line.starts_with("PriorityWeightFair"));
    let config =
        format!("PriorityWeightFairShare = 10000\n{}\n", Vec::from_iter(config).join("\n"));
    slurm.folder.write("config", config);
    for _ in 0..2 {
        let output = slurm.run("slurm watch --apply --rounds 1 --history 1");
        assert!(
            output.status.success() && said(&output).contains("no factor is set"),
            "{output:?}"
        );
    }
    assert_eq!([slurm.calls("update"), slurm.calls("show qos")], [0, 2 + 1], "it chose once");

    let priorities = &slurm.round("--apply --factor brevity:3")["priorities"];
    assert_eq!(priorities["factor"], json!({"form": "brevity", "strength": 3.0}));
    assert!(priorities["applied"] == true && slurm.calls("update") > 0);
    slurm.assert_refused("slurm watch --factor brevity:0", "a strength above 0");
}

#[test]
fn it_says_why_priorities_cannot_work() {
    let slurm = Slurm::new();
    for (from, to) in
        [("priority/multifactor", "priority/basic"), ("= (null)", "= site_factor/ours")]
    {
        slurm.folder.write("config", CONFIG.replace(from, to));
        slurm.assert_refused("slurm watch --apply", to.trim_start_matches("= "));
        assert_eq!(slurm.round("")["priorities"], Value::Null);
    }
    slurm.folder.write("config", CONFIG);
    slurm.folder.write("update.error", "Access/permission denied for job 4");
    slurm.assert_refused("slurm watch --apply", "no right to set priorities");
    slurm.round("");
    slurm.folder.write("update.error", "5_1: Job has already finished\n5_2: No error");
    assert_eq!(changed(&slurm.round("--apply")), [4, 5]);
}

#[test]
fn it_backs_off_from_a_controller_that_fails_or_hangs() {
    let slurm = Slurm::new();
    slurm.folder.write("squeue.error", "slurm_load_jobs error: Unable to contact slurm controller");
    let output = slurm.run("slurm watch --every 1 --rounds 3 --metrics metrics");
    let pauses: Vec<_> =
        said(&output).split("trying again in ").skip(1).map(|rest| rest[..3].to_owned()).collect();
    assert_eq!((pauses, output.status.code()), (vec!["2 s".into(), "4 s".into()], Some(1)));
    assert!(
        slurm.folder.read("metrics").contains("foresched_failed_rounds_total{cluster=\"lab\"} 3")
    );
    slurm.folder.write("squeue.hangs", "");
    slurm.assert_refused("slurm watch --rounds 1 --timeout 3", "squeue did not answer in 3 s");
}

#[test]
fn the_history_is_learned_once_the_accounting_is_back() {
    let slurm = Slurm::new();
    slurm.folder.write("sacct.error", "Problem talking to the database");
    slurm.assert_refused("slurm watch --rounds 1 --history 1", "cannot read the history");
    fs::remove_file(slurm.folder.path("sacct.error")).unwrap();
    let (round, unhindered) = (slurm.round(""), Slurm::new().round(""));
    assert_eq!(round["finished"], 40);
    assert!(round["waits"]["jobs"].as_u64() > Some(0), "{round}");
    assert_eq!(round["waits"]["jobs"], unhindered["waits"]["jobs"]);
}

#[test]
fn an_accounting_that_stays_down_is_asked_less_often_and_no_day_is_given_up() {
    let slurm = Slurm::new();
    slurm.folder.write("sacct.error", "Problem talking to the database");
    let output = slurm.run("slurm watch --rounds 5 --every 1 --history 3");
    assert!(output.status.success() && !said(&output).contains("skipping"), "{output:?}");
    assert_eq!(slurm.calls("sacct "), 3 + 1, "three tries, and one to see if any day works");
    fs::remove_file(slurm.folder.path("sacct.error")).unwrap();
    assert_eq!(slurm.round("")["finished"], 40);
}

#[test]
fn a_site_without_accounting_is_followed_from_the_first_round() {
    let slurm = Slurm::new();
    slurm.folder.write("config", CONFIG.replace("storage/slurmdbd", "storage/none"));
    assert_eq!((&slurm.round("")["waiting"], slurm.calls("sacct ")), (&json!(7), 0));
}

#[test]
fn a_day_that_keeps_failing_is_skipped_and_the_others_are_asked_for_once() {
    let slurm = Slurm::new();
    let [good, bad] = [5, 3].map(|days| {
        let time = jiff::Timestamp::from_second((slurm.now - days * 86_400) as i64).unwrap();
        format!("--starttime={}", time.strftime("%Y-%m-%d"))
    });
    slurm.folder.write("failing", &bad);
    let output = slurm.run("slurm watch --rounds 3 --every 1 --history 6 --json");
    assert_eq!(said(&output).matches("skipping the day").count(), 1, "{output:?}");
    assert_eq!([slurm.calls(&good), slurm.calls(&bad)], [1, 3]);
    let round: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert!(round["finished"] == 40 && round["waits"]["jobs"].as_u64() > Some(0), "{round}");
    assert!(said(&slurm.run("slurm when")).contains("skipping the day"));
}

#[test]
fn a_new_model_starts_the_state_again_and_the_same_one_resumes_it() {
    let slurm = Slurm::new();
    slurm.folder.output("train log.swf --out model");
    slurm.round("");
    let start = || said(&slurm.run("slurm watch model --rounds 1 --history 1"));
    assert!(start().contains("previous.model") && start().contains("resuming"));
}

#[test]
fn metrics_hold_the_clusters_name_as_text() {
    let slurm = Slurm::new();
    slurm.folder.write("config", CONFIG.replace("= lab", r#"= ../l"a\b"#));
    slurm.round("--metrics metrics");
    let metrics = slurm.folder.read("metrics");
    assert!(metrics.contains(r#"foresched_waiting_jobs{cluster="../l\"a\\b"} 7"#), "{metrics}");
    assert!(slurm.folder.path("foresched/___l_a_b/live.model").exists());
}
