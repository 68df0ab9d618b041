use predict_core::jobs::{Label, Resource, Seconds, Status};
use trace_formats::jobs::SkipReason::*;
use trace_formats::jobs::{Field, Format};

use super::*;

const HEADER: &str = "task_id,process,status,cpus,time,memory,submit,start,complete,duration,realtime,queue,%cpu,peak_rss\n";
const RAW: &str = "1,ALIGN,COMPLETED,2,93600000,4294967296,1714557600250,1714557660000,\
                   1714557752000,151750,90500,-,150.0,1610612736\n";
const READABLE: &str = "1,ALIGN,COMPLETED,2,1d 2h,4 GB,2024-05-01 10:00:00.250,2024-05-01 10:01:00.000,\
                        2024-05-01 10:02:32.000,2m 32s,1m 30.5s,-,150.0%,1.5 GB\n";

#[test]
fn raw_and_readable_traces_give_the_same_task() {
    let [raw, readable] = [RAW, READABLE].map(|row| read(&[HEADER, row].concat()));
    assert_eq!((raw.format, contents(&raw)), (Format::Nextflow, contents(&readable)));
    let Job { submission, outcome } = &raw.jobs[0];
    assert_eq!((submission.limit(), submission.queue), (Some(Seconds::HOUR * 26), None));
    assert_eq!((submission.procs, submission.amount(Resource::MEMORY)), (2, 4 << 30));
    let times = [outcome.wait.unwrap(), outcome.runtime, outcome.cpu_time().unwrap()];
    assert_eq!(times.map(Seconds::as_f64), [59.75, 90.5, 135.75]);
    assert_eq!(outcome.peak_memory(), Some(3 << 29));
}

#[test]
fn the_duration_includes_the_wait() {
    let text = fixture("nextflow-trace.txt");
    for text in [text.clone(), text.replace("7.5 GB", "7,5 GB")] {
        let log = read(&text);
        assert_eq!(
            (runtimes(&log), waits(&log)),
            (vec![600.0, 1_230.0], vec![Some(7_200), Some(3_600)])
        );
        assert_eq!(log.jobs[0].submission.executable, Some(Label::new("ALIGN")));
        assert_eq!(
            (log.jobs[0].outcome.peak_memory(), log.assumes_one_proc),
            (Some(15 << 29), false)
        );
    }
    let only_duration = "task_id\thash\tsubmit\tduration\tcpus\n1\taa/1\t1714557600250\t9000\t1\n";
    assert!(
        matches!(problem(only_duration), Problem::MissingColumns { fields, .. } if fields == [Field::Runtime])
    );
    let leak = configured(|options| options.attributes = vec!["duration".into()]);
    let error = jobs::read(text.as_bytes(), &leak).unwrap_err();
    assert!(matches!(Problem::of(&error), Some(Problem::OutcomeAsAttribute { .. })));
}

#[test]
fn the_default_fields_have_no_cpus_and_a_resumed_run_repeats_its_cached_tasks() {
    let header = "task_id\thash\tnative_id\tname\tstatus\texit\tsubmit\tduration\trealtime\t%cpu\n";
    let row = |id, status, second, time| {
        format!(
            "{id}\taa/1\t-\tA (\"x)\t{status}\t-\t2024-05-01 10:00:0{second}.000\t{time}\t{time}\t-\n"
        )
    };
    let first =
        [row(1, "COMPLETED", 1, "350ms"), row(2, "FAILED", 2, "2s"), row(3, "ABORTED", 3, "-")];
    let second = [row(7, "CACHED", 1, "350ms"), row(8, "RUNNING", 4, "-")];
    let log = read(&[header, &first.concat(), header, &second.concat()].concat());
    let found =
        Vec::from_iter(log.jobs.iter().map(|job| (job.submission.procs, job.outcome.status)));
    assert_eq!(
        (found, log.assumes_one_proc),
        (vec![(1, Status::Completed), (1, Status::Failed)], true)
    );
    assert_eq!(skipped(&log), [(Unfinished, 1), (Duplicate, 1), (NoRuntime, 1)]);
}
