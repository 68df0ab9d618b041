use predict_core::jobs::{Resource, Seconds, Status};
use trace_formats::jobs::SkipReason::*;

use super::*;

#[test]
fn json_gives_the_jobs_that_sacct_prints_with_their_steps() {
    let (json, table) = (read(&fixture("slurm-22.05.json")), read(&fixture("slurm-22.05.psv")));
    let job = |log: &JobLog, id| {
        log.jobs[ids(log).iter().position(|&found| found == id).unwrap()].clone()
    };
    assert_eq!(job(&json, "2").submission.amount(Resource::gpu("a100")), 2);
    assert_eq!(job(&json, "4_2").outcome.allocated(), job(&table, "4_2").outcome.allocated());
    let quoted = read(&fixture("slurm-22.05.json").replace(":224964608", ":\"224964608\""));
    for log in [&json, &table, &quoted] {
        let outcome = job(log, "1").outcome;
        assert_eq!(
            (outcome.peak_memory(), outcome.cpu_time().map(Seconds::whole)),
            (Some(219_692 << 10), Some(3))
        );
    }
}

const QUEUE: &str = r#"[
  {"job_id": 9, "array_job_id": {"set": true, "infinite": false, "number": 8},
   "array_task_id": {"set": true, "infinite": false, "number": 0}, "job_state": ["TIMEOUT", "COMPLETING"],
   "submit_time": {"set": true, "infinite": false, "number": 100}, "start_time": 110, "end_time": 200,
   "suspend_time": 150, "pre_sus_time": 10, "time_limit": {"set": true, "infinite": false, "number": 1.0},
   "user_name": "", "user_id": 1001, "cpus": 8, "tres_req_str": "cpu=2,mem=1G,node=1"},
  {"job_id": 10, "job_state": "COMPLETED", "submit_time": 100, "start_time": 100, "end_time": 105,
   "time_limit": {"set": false, "infinite": true, "number": 0}, "cpus": 1},
  {"job_id": 11, "job_state": ["RUNNING"], "submit_time": 100, "start_time": 100, "end_time": 900, "cpus": 1}
]"#;

#[test]
fn the_queue_gives_its_finished_jobs_in_any_version_and_wrapping() {
    let document = format!(r#"{{"meta": {{"jobs": 1}}, "jobs": {QUEUE}, "errors": []}}"#);
    let bare_jobs = QUEUE.trim_matches(['[', ']']).replace("},\n  {\"job_id", "}\n{\"job_id");
    for text in
        [QUEUE.into(), bare_jobs, format!("\u{feff}{document}\r\n{{\"jobs\": []}}"), document]
    {
        let log = read(&text);
        assert_eq!(
            (ids(&log), runtimes(&log), skipped(&log)),
            (vec!["8_0", "10"], vec![60.0, 5.0], vec![(Unfinished, 1)])
        );
        let limits: Vec<_> = log.jobs.iter().map(|job| job.submission.limit()).collect();
        assert_eq!(limits, [Some(Seconds::MINUTE), None]);
        let job = &log.jobs[0];
        assert_eq!(
            (job.submission.procs, job.held_procs(), job.outcome.status),
            (2, 8, Status::TimedOut)
        );
    }
}

#[test]
fn damage_is_refused_with_its_place() {
    assert!(refusal(&QUEUE[..QUEUE.len() - 20]).to_string().contains("line 9"));
    assert!(refusal(&format!("{QUEUE}\nmore")).to_string().contains("line 11"));
    assert!(refusal(&QUEUE.replace("105", "\"soon\"")).to_string().starts_with("job 10: end:"));
}
