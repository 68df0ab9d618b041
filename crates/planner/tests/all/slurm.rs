//! Site factors and the sizes of new jobs.

use planner::slurm::{FactorPlan, Journal, Sizing};
use predict_core::jobs::{JobId, Label, Resource, Seconds, Submission};
use runtime_ml::live::Live;
use sched_sim::site::{NodeGroup, Partition, Site};
use sched_sim::{Machine, Rejection};
use trace_formats::slurm::sbatch::Size;
use trace_formats::slurm::{Delimiter, Settings, sprio, squeue};

/// A round over waiting jobs, each given as its number, its limit in hours and its site factor.
/// Lower numbers have the higher priority of their own.
fn plan(journal: &mut Journal, jobs: &[(u32, u32, i64)]) -> FactorPlan {
    let (mut queue, mut priorities) = (String::new(), String::new());
    for (job, hours, factor) in jobs {
        let age = 100 - job;
        queue += &format!(
            "{job}|{job}|N/A|N/A|PENDING|Priority|(null)|{age}|1000|ada|lab|batch|normal|"
        );
        queue += &format!("1000|1000|N/A|N/A|0:00|{hours}:00:00|cpu=4|run|");
        priorities += &format!("{job} {} {factor} {age}\n", i64::from(age) + factor);
    }
    let delimiter = Delimiter(0);
    let queue = squeue::read(&queue.replace('|', &delimiter.to_string()), delimiter, None).unwrap();
    let priorities = sprio::read(&priorities).unwrap();
    journal.plan(&Live::default(), Seconds::new(1_060), &Settings::default(), &queue, &priorities)
}

#[test]
fn a_short_job_is_moved_up_once() {
    let mut journal = Journal::default();
    let first = plan(&mut journal, &[(1, 24, 0), (2, 1, 0)]);
    let [change] = journal.record(&first, 100) else { panic!("{first:?}") };
    assert!(change.job == 2 && change.to > 1);

    let second = plan(&mut journal, &[(1, 24, 0), (2, 1, change.to)]);
    assert_eq!((second.reordering.changes.len(), second.left_alone), (0, 0));
    assert!(journal.jobs().eq([2]));
}

#[test]
fn a_factor_that_someone_else_has_set_is_theirs() {
    let mut journal = Journal::default();
    let first = plan(&mut journal, &[(1, 24, 0), (2, 1, 0)]);
    journal.record(&first, 100);
    let second = plan(&mut journal, &[(1, 24, 0), (2, 1, -7)]);
    assert_eq!((second.left_alone, journal.jobs().len()), (1, 0));
    assert!(second.reordering.changes.iter().all(|change| change.job != 2));
}

#[test]
fn a_change_that_was_never_made_is_not_ours_to_take_back() {
    let mut journal = Journal::default();
    let first = plan(&mut journal, &[(1, 24, 0), (2, 1, 0)]);
    assert!(journal.record(&first, 0).is_empty() && journal.jobs().len() == 0);
    let changes = journal.record(&first, 1);
    journal.retract(changes);
    assert_eq!(journal, Journal::default());
}

#[test]
fn a_stored_journal_opens() {
    let stored = r#"{"2":{"user_id":1000,"before":0,"after":500}}"#;
    let mut journal: Journal = serde_json::from_str(stored).unwrap();
    assert_eq!(serde_json::to_string(&journal).unwrap(), stored);
    assert_eq!(plan(&mut journal, &[(2, 1, 500)]).left_alone, 0);
}

#[test]
fn a_request_gets_the_fewest_nodes_and_the_defaults_of_its_partition() {
    let mut batch = Partition::new("batch", "ALL");
    (batch.max_time, batch.memory_per_cpu) = (Some(Seconds::DAY), Some(1 << 30));
    let nodes = NodeGroup::new("n[1-4]", 16).with_memory(64 << 30);
    let machine = Machine::new(&Site::default().with_nodes(nodes).with_partition(batch)).unwrap();
    let mut job = Submission::new(JobId(0), Seconds::ZERO, 1);
    job.queue = Some(Label::new("batch"));
    let sized = |ntasks, cpus_per_task| {
        let size =
            Size { ntasks: Some(ntasks), cpus_per_task: Some(cpus_per_task), ..Size::default() };
        Sizing::of(&job, &size, Some(&machine)).unwrap()
    };
    let Sizing { resources, limit, rejection, .. } = sized(3, 10);
    assert_eq!((resources.nodes(), limit, rejection), (Some(3), Some(Seconds::DAY), None));
    assert_eq!(resources.amount(Resource::MEMORY), 30 << 30);
    assert_eq!(sized(1, 17).rejection, Some(Rejection::TooLarge));
    assert!(Sizing::of(&job, &Size { mem: Some("lots"), ..Size::default() }, None).is_err());
}
