//! The `site` policy against recordings of a real Slurm.

use std::collections::BTreeMap;
use std::fs::File;
use std::path::{Path, PathBuf};

use predict_core::jobs::{Job, Label};
use trace_formats::jobs::{self, JobLog};

use crate::support::Folder;

/// The sum of the errors in waits, as a share of all waiting: once they are summed within each
/// program, and job by job.
fn errors(jobs: &[Job], others: impl Iterator<Item = f64>) -> [f64; 2] {
    let (mut by_program, mut by_job, mut total) = (BTreeMap::<Option<Label>, f64>::new(), 0.0, 0.0);
    for (job, other) in jobs.iter().zip(others) {
        let wait = job.eligible_wait().unwrap().as_f64();
        *by_program.entry(job.submission.executable).or_default() += other - wait;
        (by_job, total) = (by_job + (other - wait).abs(), total + wait);
    }
    [by_program.values().map(|error| error.abs()).sum::<f64>() / total, by_job / total]
}

/// A recording's jobs, program by program, and its errors when it is simulated.
fn replay(site: &Path, run: &str) -> (Vec<Job>, [f64; 2]) {
    let folder = Folder::new();
    let mut text = Vec::new();
    match File::open(site.join(run).join("sacct.psv.xz")) {
        Ok(packed) => liblzma::copy_decode(packed, &mut text).unwrap(),
        Err(_) => text = std::fs::read(site.join(run).join("sacct.psv")).unwrap(),
    }
    folder.write("log", &text);
    let reservations = std::fs::read(site.join(run).join("reservations.txt")).unwrap_or_default();
    folder.write("conf", [std::fs::read(site.join("site.conf")).unwrap(), reservations].concat());
    for name in ["associations", "qos"] {
        folder.write(name, std::fs::read(site.join(run).join(format!("{name}.psv"))).unwrap());
    }
    folder
        .output("site log --slurm-conf conf --associations associations --qos qos --out site.toml");
    let rows = folder.rows("simulate log --site site.toml --policy site");
    let waits: BTreeMap<&str, f64> =
        rows.iter().map(|row| (&*row["job_id"], row["waiting_time"].parse().unwrap())).collect();

    let log: JobLog = jobs::read(&text[..], &Default::default()).unwrap();
    let mut jobs = log.jobs.clone();
    jobs.sort_by_key(|job| job.submission.executable);
    let errors = errors(&jobs, jobs.iter().map(|job| waits[log.id(job.submission.id).unwrap()]));
    (jobs, errors)
}

/// Checks that the simulator is at most `slack` further from Slurm than Slurm is from itself.
#[allow(clippy::print_stdout, reason = "the table is the measurement")]
fn compare(site: &Path, slack: f64) {
    let [(first, one), (second, other)] = ["run-1", "run-2"].map(|run| replay(site, run));
    let own = errors(&first, second.iter().map(|job| job.eligible_wait().unwrap().as_f64()));
    let ours = [0, 1].map(|kind| one[kind].midpoint(other[kind]));
    let [own_shown, ours_shown] =
        [own, ours].map(|[a, b]| format!("{:.0}% / {:.0}%", 100.0 * a, 100.0 * b));
    println!(
        "| {} | {} | {own_shown} | {ours_shown} |",
        site.file_name().unwrap().display(),
        first.len()
    );
    assert!(ours[0] <= own[0] + slack && ours[1] <= own[1] + slack);
}

#[test]
fn simulated_waits_are_near_slurms() {
    for site in ["limits", "mixed", "basic", "features"] {
        compare(
            &Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/slurm").join(site),
            0.15,
        );
    }
}

#[test]
#[ignore = "needs FORESCHED_DATA"]
fn simulated_waits_are_near_slurms_on_the_recordings_beside_the_data() {
    let data = PathBuf::from(std::env::var_os("FORESCHED_DATA").unwrap());
    for site in ["gpu", "fair"] {
        compare(&data.join("../slurm").join(site), 0.12);
    }
}
