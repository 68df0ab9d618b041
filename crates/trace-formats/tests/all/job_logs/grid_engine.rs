use predict_core::jobs::{ArrayTask, Label, Resource, Seconds, Status};
use trace_formats::jobs::Format;
use trace_formats::jobs::SkipReason::*;

use super::*;

/// The fixture's second record, with some entries replaced or added.
fn record(changes: &[(usize, &str)]) -> String {
    let text = fixture("grid-engine.accounting");
    let mut entries: Vec<&str> = text.lines().last().unwrap().split(':').collect();
    for &(place, entry) in changes {
        entries.resize(entries.len().max(place + 1), "NONE");
        entries[place] = entry;
    }
    entries.join(":") + "\n"
}

fn job(changes: &[(usize, &str)]) -> Job {
    read(&record(changes)).jobs.remove(0)
}

#[test]
fn a_record_gives_its_request_and_its_use() {
    let log = read(&fixture("grid-engine.accounting"));
    assert_eq!(
        (log.format, ids(&log), log.skipped_total()),
        (Format::GridEngine, vec!["11", "12"], 0)
    );
    assert_eq!((waits(&log), runtimes(&log)), (vec![Some(120), Some(300)], vec![600.0, 3_600.0]));
    let Job { submission, outcome } = &log.jobs[1];
    assert_eq!((submission.procs, submission.amount(Resource::MEMORY)), (8, 16 << 30));
    assert_eq!(
        (submission.limit(), submission.group),
        (Some(Seconds::HOUR * 2), Some(Label::new("lab")))
    );
    assert_eq!(
        (outcome.peak_memory(), outcome.cpu_time()),
        (Some(1_200_000_000), Some(Seconds::new(503)))
    );
}

#[test]
fn a_category_may_hold_colons_decimal_suffixes_and_soft_requests() {
    let asked = job(&[(39, "-l gpu=2,h_rt=1:30:00,mem_free=2g -soft -l h_vmem=9G")]).submission;
    assert_eq!((asked.limit(), asked.gpus()), (Some(Seconds::new(5_400)), 2));
    assert_eq!(asked.amount(Resource::MEMORY), 16_000_000_000);
    assert_eq!(job(&[(39, "-l h_rt=INFINITY")]).submission.limit(), None);
}

#[test]
fn univa_writes_milliseconds_and_the_resident_peak() {
    let times = [(8, "1700000100000"), (9, "1700000400250"), (10, "1700004000250")];
    let more = [(12, "137"), (46, "bob@login"), (47, "5000"), (51, "qsub -l h_rt=2:0:0 run")];
    let Job { submission, outcome } = job(&[&times[..], &more].concat());
    assert_eq!((submission.time, outcome.runtime), (Seconds::new(1_700_000_100), Seconds::HOUR));
    assert_eq!((outcome.status, outcome.peak_memory()), (Status::Cancelled, Some(5_000)));
}

#[test]
fn tasks_attempts_and_endings_are_told_apart() {
    let records = [
        record(&[(35, "1")]),
        record(&[(35, "2"), (12, "1")]),
        record(&[(35, "3"), (11, "37"), (12, "137"), (39, "-l h_rt=3600")]),
        record(&[(35, "4"), (11, "25")]),
        record(&[(35, "5"), (11, "26"), (9, "0"), (10, "0")]),
        record(&[(35, "1"), (41, "1.node02"), (8, "0")]),
        record(&[(35, "1")]),
    ];
    let log = read(&records.concat());
    let statuses = Vec::from_iter(log.jobs.iter().map(|job| job.outcome.status));
    assert_eq!(statuses, [Status::Completed, Status::Failed, Status::TimedOut]);
    assert_eq!(
        (ids(&log)[1], log.jobs[1].submission.array()),
        ("12.2", Some(ArrayTask::new(12, 2)))
    );
    assert_eq!(skipped(&log), [(PartOfJob, 1), (Requeued, 1), (Duplicate, 1), (NoRuntime, 1)]);
}

#[test]
fn a_cut_or_joined_record_is_refused_with_its_line() {
    let whole = record(&[]);
    for damaged in [&whole[..25], &whole[..150], &[whole.trim_end(), &whole].concat()] {
        assert_eq!(refusal(&format!("{whole}{damaged}")).line(), Some(2), "{damaged}");
    }
}
