use sched_sim::workload::Demonstration;

use crate::support::Folder;

const MARKUP: &str = "<img src=x onerror=alert(1)>";

/// A folder with the log of a cluster whose users, accounts, partitions and programs are markup.
pub(super) fn with_cluster_log(jobs: usize) -> Folder {
    let (folder, log) = (Folder::new(), Demonstration::new(jobs, 1).unwrap());
    let rows = log.jobs.iter().map(|job| {
        let (asked, outcome) = (&job.submission, &job.outcome);
        let [user, queue] = [asked.user, asked.queue].map(|name| log.name(name.unwrap()).unwrap());
        let (submit, wait, limit) = (asked.local_time, outcome.wait.unwrap(), asked.limit().unwrap());
        let (runtime, procs, gpus) = (outcome.runtime, asked.procs, asked.gpus());
        format!("{MARKUP}{user},{MARKUP},{MARKUP}{queue},{MARKUP},{submit},{wait},{runtime},{procs},{gpus},{limit}\n")
    });
    let header = "user,account,partition,job_name,submit,wait,runtime,procs,gpus,requested_time\n";
    folder.write("jobs.csv", header.to_owned() + &rows.collect::<String>());
    folder
}

#[test]
fn a_site_that_matches_gets_a_verdict_and_users_text_stays_text() {
    let folder = with_cluster_log(2_500);
    let found = folder.json("report jobs.csv --repeats 2 --out page.html");
    let page = folder.read("page.html");
    assert_eq!(page.matches("<svg").count(), 14);
    assert!(page.contains("onerror") && !page.contains(MARKUP) && !page.contains("Left out"));
    assert!(!page.contains("<script") && !page.contains("href"));
    for said in found["findings"].as_array().unwrap().iter().chain([&found["answer"]]) {
        assert!(page.replace("&#39;", "'").contains(said.as_str().unwrap()), "{said}");
    }
    assert!(found["obstacle"].is_null() && found["held_out"]["jobs"].as_u64() > Some(500));
    let answer = found["answer"].as_str().unwrap();
    assert!(answer.contains("were guessed") && answer.contains("What to do next"), "{answer}");
    let [low, high] = [0, 1].map(|end| found["gains"]["range"][end].as_f64().unwrap());
    assert!(low < high, "{low} {high}");
    let (gains, wait) = (&found["gains"], &found["gains"]["site_predictive"]["mean_wait"]);
    assert!(wait["after"].as_f64() < wait["before"].as_f64() && wait["by"]["margin"].is_f64());
    assert_eq!(gains["by_partition"][1]["class"], format!("{MARKUP}gpu"));
    let on_gpus = found["why_jobs_waited"]["by_partition"].as_array().unwrap().iter();
    assert_eq!(on_gpus.filter(|one| one["seconds"]["no GPUs free"].is_f64()).count(), 1);
    assert_eq!(found["waste"]["by_account"][0]["jobs"], 2_500);
    assert_eq!(found["waste"]["programs"][0]["program"], MARKUP);
}

#[test]
fn a_site_that_does_not_match_gets_causes_and_no_figure() {
    let folder = with_cluster_log(2_500);
    folder.write("large.toml", "[[nodes]]\nnames = 'main'\ncpus = 2000\npool = true\n");
    let found = folder.json("report jobs.csv --site large.toml --out page.html");
    assert_eq!((&found["obstacle"]["kind"], found["gains"].is_null()), (&"mismatch".into(), true));
    assert!(found["answer"].as_str().unwrap().starts_with("No figure is given"));
    assert!(found["caveats"][0].as_str().unwrap().contains("there was room for the job"));
    assert!(!folder.read("page.html").contains("site-predictive"));
    folder.assert_refused(
        "report jobs.csv --site large.toml --procs 8 --out page.html",
        2,
        "--procs",
    );
}

/// Four users, each of whom submits three jobs every four hours, which run one after another.
fn with_chained_jobs(pending: usize) -> Folder {
    let ended = (0..600).map(|job| {
        let (user, submit, wait) = (job % 4, job / 12 * 14_400, job / 4 % 3 * 3_000);
        format!("u{user},{submit},{wait},3000,2,3600,COMPLETED\n")
    });
    let rows = ended.collect::<String>() + &"u0,700000,,,2,3600,PENDING\n".repeat(pending);
    let folder = Folder::new();
    let header = "user,submit,wait,runtime,procs,requested_time,state\n";
    folder.write("jobs.csv", header.to_owned() + &rows);
    folder
}

#[test]
fn a_wrong_size_that_fitted_limits_make_up_for_gets_no_figure() {
    let folder = with_chained_jobs(0);
    let found = folder.json("report jobs.csv --procs 4096 --out page.html");
    let expected = serde_json::json!({"kind": "oversized", "procs": 4096, "peak": 8});
    assert_eq!((&found["obstacle"], found["gains"].is_null()), (&expected, true));
    assert!(folder.output("site jobs.csv --procs 4096 --out site.toml").contains("Do not rely"));
    let said = folder.output("report jobs.csv --procs 8 --repeats 1 --out page.html");
    assert!(said.contains("from one run") && !said.contains("clearly"), "{said}");
}

#[test]
fn pending_and_rejected_jobs_are_named() {
    let folder = with_chained_jobs(200);
    folder.write("small.toml", "[[nodes]]\nnames = 'main'\ncpus = 1\npool = true\n");
    let said = folder.output("report jobs.csv --site small.toml --out page.html");
    for words in ["200 jobs (25%) never started", "which the site rejects", "commonest reason"] {
        assert!(said.contains(words), "{said}");
    }
}

#[test]
fn what_a_log_cannot_support_is_left_out_with_the_reason() {
    let folder = Folder::new();
    folder.write("bare.csv", "submit,runtime,procs\n0,10,1\n");
    assert!(folder.output("report bare.csv --out page.html").contains("when its jobs started"));
    for reason in ["names no users", "no requested times", "too short to split", "has no waits"] {
        assert!(folder.read("page.html").contains(reason), "{reason}");
    }
    folder.write("one.csv", "submit,wait,runtime,procs\n0,500,10,2\n");
    for options in ["", "--procs 1"] {
        let said = folder.output(&format!("report one.csv {options} --out page.html"));
        assert!(said.contains("too short to judge"), "{said}");
    }
}

#[test]
fn series_and_rankings_get_pages_too() {
    let folder = Folder::new();
    let rows = (0..300).flat_map(|step| {
        ["plain", MARKUP].map(|site| format!("{step},{site},{}\n", site.len() + step % 7))
    });
    folder.write("sites.csv", "timestamp,site,value\n".to_owned() + &rows.collect::<String>());
    for (options, charts, words) in [
        ("", 1, "should have the most free cores"),
        ("--site plain", 2, "90% interval"),
        ("--site plain --compare", 2, "afolr"),
    ] {
        folder.output(&format!("forecast sites.csv --report page.html {options}"));
        let page = folder.read("page.html");
        assert!(
            page.matches("<svg").count() == charts
                && page.contains(words)
                && !page.contains("<img"),
            "{options}"
        );
    }
}
