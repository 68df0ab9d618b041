use predict_core::jobs::{ArrayTask, Label, Resource, Seconds, Status};
use trace_formats::jobs::Format;
use trace_formats::jobs::SkipReason::*;

use super::*;

/// The fixture's second record, with some text replaced.
fn record(changes: &[(&str, &str)]) -> String {
    let mut text = fixture("lsb.acct").lines().last().unwrap().to_owned() + "\n";
    for (from, to) in changes {
        assert!(text.contains(from), "{from}");
        text = text.replacen(from, to, 1);
    }
    text
}

fn job(changes: &[(&str, &str)]) -> Job {
    read(&record(changes)).jobs.remove(0)
}

#[test]
fn a_record_gives_its_request_and_its_use() {
    let log = read(&fixture("lsb.acct"));
    assert_eq!((log.format, ids(&log), log.skipped_total()), (Format::Lsf, vec!["301", "302"], 0));
    assert_eq!((waits(&log), runtimes(&log)), (vec![Some(50), Some(300)], vec![600.0, 1_800.0]));
    let Job { submission, outcome } = &log.jobs[1];
    assert_eq!((submission.procs, submission.nodes(), submission.limit()), (4, Some(1), None));
    assert_eq!(
        (submission.amount(Resource::MEMORY), outcome.status),
        (2_000 << 20, Status::Completed)
    );
    assert_eq!(
        (outcome.peak_memory(), outcome.cpu_time()),
        (Some(1 << 30), Some(Seconds::new(102)))
    );
}

#[test]
fn lists_of_any_length_shift_nothing() {
    let Job { submission, outcome } = job(&[
        (r#"0 4 "n2" "n2" "n2" "n2""#, r#"1 "big" 2 "16*n1" "16*n2""#),
        ("0 0 0 -1 0 500000", r#"1 1032 "0" 2 n1 9 0 9 9 0 n2 9 0 9 9 0 43200 64 500000"#),
        ("\"./run\"", "\"echo \"\"a b\"\"\n./run\""),
        ("mem=2000.00", "mem=2GB:ngpus_physical=1.00"),
        (r#""" 1800 "/home"#, r#""" 1500 "/home"#),
    ]);
    assert_eq!((submission.procs, outcome.allocated().unwrap().procs()), (4, 32));
    assert_eq!((submission.limit(), outcome.runtime.whole()), (Some(Seconds::HOUR * 12), 1_500));
    assert_eq!((submission.amount(Resource::MEMORY), submission.gpus()), (4 << 30, 2));
    let for_each_task = job(&[("mem=2000.00", "mem=100/task")]).submission;
    assert_eq!(for_each_task.amount(Resource::MEMORY), 400 << 20);
}

#[test]
fn tasks_attempts_and_endings_are_told_apart() {
    let task = |index: u32, reason: u32| {
        record(&[
            (r#"64 60.0 "four""#, &format!(r#"32 60.0 "four[{index}]""#)),
            (r#""" 0 1048576"#, &format!(r#""" {index} 1048576"#)),
            (r#"0 "" 0 "" -1 "/bob""#, &format!(r#"0 "" {reason} "" -1 "/bob""#)),
        ])
    };
    let others =
        "\"JOB_RESIZE\" \"10.1\" 1700000900 302\n".to_owned() + &record(&[(" 1700000400 ", " 0 ")]);
    let log =
        read(&[others, task(1, 5), task(2, 16), task(3, 14), task(4, 0), task(5, 10)].concat());
    let statuses = Vec::from_iter(log.jobs.iter().map(|job| job.outcome.status));
    assert_eq!(
        statuses,
        [Status::TimedOut, Status::OutOfMemory, Status::Cancelled, Status::Failed]
    );
    let second = &log.jobs[1].submission;
    assert_eq!(
        (second.array(), second.executable),
        (Some(ArrayTask::new(302, 2)), Some(Label::new("four")))
    );
    assert_eq!(skipped(&log), [(Requeued, 1), (NoRuntime, 1)]);
}

#[test]
fn an_old_versions_record_ends_early() {
    let text = record(&[("10.108", "5.1")]);
    let (old, _) = text.split_once(r#" "" "" 0 "" 0 "" -1"#).unwrap();
    assert_eq!(runtimes(&read(old)), [1_800.0]);
}

#[test]
fn a_cut_or_joined_record_is_refused_with_its_line() {
    let whole = record(&[]);
    for damaged in [&whole[..8], &whole[..120], &whole[..370], &[whole.trim_end(), &whole].concat()]
    {
        assert_eq!(refusal(&format!("{whole}{damaged}")).line(), Some(2), "{damaged}");
    }
}
