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
