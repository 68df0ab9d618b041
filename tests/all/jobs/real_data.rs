//! Tests on other people's logs, in the folder that `FORESCHED_DATA` names.

use std::collections::HashMap;
use std::fs::{self, File};
use std::path::PathBuf;

use crate::support::{Folder, Row};

fn data(name: &str) -> PathBuf {
    PathBuf::from(
        std::env::var_os("FORESCHED_DATA").expect("FORESCHED_DATA names the data's folder"),
    )
    .join(name)
}

fn folder_with(log: &str) -> Folder {
    let folder = Folder::new();
    fs::copy(data(log), folder.path("real")).unwrap();
    folder
}

#[test]
#[ignore = "needs FORESCHED_DATA"]
fn twelve_schedules_equal_the_reference_job_for_job() {
    for name in ["KTH-SP2", "SDSC-SP2"] {
        let folder = folder_with(&format!("golden/{name}.swf.xz"));
        let starts = liblzma::read::XzDecoder::new(
            File::open(data(&format!("golden/{name}.starts.csv.xz"))).unwrap(),
        );
        let expected: Vec<Row> =
            csv::Reader::from_reader(starts).deserialize().map(Result::unwrap).collect();
        assert_eq!(expected[0].len(), 7);
        for (policy, estimates) in expected[0].keys().filter_map(|setting| setting.split_once('/'))
        {
            let rows =
                folder.rows(&format!("simulate real --policy {policy} --estimates {estimates}"));
            let found: HashMap<_, _> =
                rows.iter().map(|row| (&row["job_id"], &row["starting_time"])).collect();
            let setting = format!("{policy}/{estimates}");
            let wrong = expected.iter().find(|row| *found[&row["job_id"]] != row[&setting]);
            assert_eq!(wrong, None, "{name} under {setting}");
        }
    }
}

#[test]
#[ignore = "needs FORESCHED_DATA"]
fn paper_matches_catboost_and_learned_beats_it() {
    // The MAE and LogMAE of CatBoost 1.2.10, set up as in the paper.
    for (name, mae, log_mae) in [("KTH-SP2", 6_479.0, 1.722), ("SDSC-SP2", 5_094.0, 1.86)] {
        let results =
            folder_with(&format!("jobs/{name}.swf.xz")).json("evaluate real --model paper,learned");
        let figure = |model: usize, name: &str| results["models"][model][name].as_f64().unwrap();
        assert!(figure(0, "mae") < 1.1 * mae, "{name}: {results}");
        assert!(
            figure(1, "mae") < 0.9 * mae && figure(1, "log_mae") < 0.65 * log_mae,
            "{name}: {results}"
        );
        assert!((0.88..0.92).contains(&figure(1, "coverage")), "{name}: {results}");
    }
}

#[test]
#[ignore = "needs FORESCHED_DATA"]
fn forecasts_shorten_waits() {
    let results =
        folder_with("jobs/SDSC-SP2.swf.xz").json("simulate real --policy easy,predictive");
    let ratio = |pointer| {
        let [easy, ours] = [0, 1]
            .map(|index| results["results"][index].pointer(pointer).unwrap().as_f64().unwrap());
        ours / easy
    };
    assert!(
        ratio("/bounded_slowdown") < 0.75 && ratio("/wait/mean") < 0.9 && ratio("/wait/max") < 1.5,
        "{results}"
    );
}

#[test]
#[ignore = "needs FORESCHED_DATA"]
fn nextflow_traces_give_their_tasks_runtimes_and_memory() {
    // Summed from the columns themselves, without the tasks that were timed at 0.
    for (name, tasks, seconds, peak) in [
        ("sizey-chipseq", 2_616, 597_720.311, 13_799_632_896.0),
        ("wow-rnaseq", 1_268, 1_718_265.722, 37_511_319_552.0),
    ] {
        let found = folder_with(&format!("workflows/nextflow/{name}.csv.xz")).json("inspect real");
        assert_eq!(
            (found["jobs"].as_u64(), found["peak_memory"]["max"].as_f64()),
            (Some(tasks), Some(peak))
        );
        assert!((found["runtime"]["mean"].as_f64().unwrap() * tasks as f64 - seconds).abs() < 1e-3);
    }
}
