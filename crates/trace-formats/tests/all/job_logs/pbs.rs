use predict_core::jobs::{ArrayTask, Resource, Seconds, Status};
use trace_formats::jobs::Format;
use trace_formats::jobs::SkipReason::*;

use super::*;

#[test]
fn torque_and_pbs_give_their_requests_allocations_and_endings() {
    let figures = |job: &Job| {
        let asked = &job.submission;
        (
            asked.procs,
            job.held_procs(),
            asked.gpus(),
            asked.amount(Resource::MEMORY) >> 30,
            job.outcome.status,
        )
    };
    let log = read(&fixture("accounting.pbs"));
    assert_eq!((log.format, &log.clusters), (Format::Pbs, &vec!["head".into()]));
    assert_eq!(skipped(&log), [(PartOfJob, 1), (Requeued, 1)]);
    let expected = [
        (12, 12, 2, 24, Status::TimedOut),
        (1, 5, 0, 0, Status::Cancelled),
        (8, 16, 2, 64, Status::OutOfMemory),
    ];
    assert_eq!(Vec::from_iter(log.jobs.iter().map(figures)), expected);
    let Job { submission, outcome } = &log.jobs[2];
    assert_eq!(submission.array(), Some(ArrayTask::new(13, 4)));
    assert_eq!(submission.earliest_start() - submission.time, Seconds::new(50));
    assert_eq!((outcome.peak_memory(), outcome.cpu_time()), (Some(2 << 20), Some(Seconds::HOUR)));
}

#[test]
fn a_damaged_record_is_refused_with_its_line() {
    let text = fixture("accounting.pbs");
    assert_eq!(refusal(&text[..text.rfind(" end=").unwrap()]).line(), Some(8));
    assert_eq!(refusal(&text.replacen("Exit_status=-11 ", "\n", 1)).line(), Some(4));
    assert_eq!(refusal(&text.replacen("walltime=01:00:00", "walltime=1:x", 1)).line(), Some(3));
}

#[test]
fn a_suspended_job_ran_for_the_walltime_that_it_used() {
    let end = "03/04/2024 11:00:00;E;7.head;ctime=1709539200 start=1709539260 end=1709540260 \
               Resource_List.ncpus=4 resources_used.walltime=00:09:00 Exit_status=0\n";
    let suspension = "03/04/2024 08:05:00;z;7.head;resources_used.walltime=00:04:00\n";
    assert_eq!(runtimes(&read(end)), [1_000.0]);
    assert_eq!(runtimes(&read(&end.replace("1709540260", "1709549260"))), [540.0], "unlogged");
    assert_eq!(runtimes(&read(&format!("{suspension}{end}"))), [540.0]);
}

#[test]
fn a_suspension_or_deletion_in_one_days_file_counts_in_the_next() {
    let monday = "03/04/2024 23:00:00;z;7.head;resources_used.walltime=00:04:00\n\
                  03/04/2024 23:59:59;D;7.head;requestor=ada@login\n";
    let tuesday = "03/05/2024 00:00:05;E;7.head;ctime=1709590000 start=1709595060 end=1709596805 \
                   Resource_List.ncpus=4 resources_used.walltime=00:09:00 Exit_status=271\n";
    let mut reader = jobs::Reader::new(&Options::default());
    [monday, tuesday].iter().for_each(|day| reader.add(day.as_bytes()).unwrap());
    let log = reader.finish().unwrap();
    assert_eq!((runtimes(&log), log.jobs[0].outcome.status), (vec![540.0], Status::Cancelled));
}

#[test]
fn nodes_are_hosts_and_a_crays_processors_are_its_width() {
    let size = |keys: &str| {
        let log = read(&format!(
            "03/04/2024 11:00:00;E;7.head;ctime=100 start=160 end=200 {keys} Exit_status=0\n"
        ));
        (log.jobs[0].held_procs(), log.jobs[0].submission.nodes(), log.jobs[0].submission.gpus())
    };
    let chunks = "exec_vnode=(a:ncpus=2)+(a:ncpus=2)+(b:ncpus=2) exec_host=a/0*2+a/1*2+b/0*2 \
                  Resource_List.nodect=3 Resource_List.select=3:ncpus=2";
    assert_eq!(size(chunks), (6, Some(2), 0));
    let cray =
        "exec_host=mom/17 Resource_List.ncpus=1 Resource_List.nodect=1 Resource_List.mppwidth=64";
    assert_eq!(size(cray), (64, None, 0));
    assert_eq!(
        size("exec_host=a/0-3 Resource_List.nodect=1:ppn=4 Resource_List.gpu=2"),
        (4, Some(1), 2)
    );
}
