//! Site factors and the sizes of new jobs.

use planner::slurm::{FactorPlan, Journal, as_granted};
use predict_core::jobs::{JobId, Label, Resource, Seconds, Submission};
use runtime_ml::live::Live;
use sched_sim::site::{NodeGroup, Partition, Site};
use sched_sim::{Machine, Rejection};
use trace_formats::slurm::sbatch::{Place, Size};
use trace_formats::slurm::{Delimiter, sprio, squeue};

/// A round over waiting jobs, each given as its number, its limit in hours and its site factor.
/// Lower numbers have the higher priority of their own.
fn plan(journal: &mut Journal, jobs: &[(u32, u32, i64)]) -> FactorPlan {
    plan_with_nice(journal, jobs, &[])
}

/// The same, where some jobs have a nice value.
fn plan_with_nice(
    journal: &mut Journal,
    jobs: &[(u32, u32, i64)],
    nice: &[(u32, i64)],
) -> FactorPlan {
    let (mut queue, mut priorities) = (String::new(), String::new());
    for (job, hours, factor) in jobs {
        let age = 100 - job;
        let nice = nice.iter().find(|own| own.0 == *job).map_or(0, |own| own.1);
        queue += &format!(
            "{job}|{job}|N/A|N/A|PENDING|Priority|(null)|{age}|1000|ada|lab|batch|normal|"
        );
        queue += &format!("1000|1000|N/A|N/A|0:00|{hours}:00:00|cpu=4|run|");
        priorities +=
            &format!("{job} {} {factor} {age} 0 0 0 0 0 {nice}\n", i64::from(age) + factor - nice);
    }
    let delimiter = Delimiter(0);
    let queue = squeue::read(&queue.replace('|', &delimiter.to_string()), delimiter, None).unwrap();
    let priorities = sprio::read(&priorities).unwrap();
    journal.plan(&Live::default(), Seconds::new(1_060), &Default::default(), &queue, &priorities)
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

/// The jobs by their priorities once the plan has been carried out.
fn order(jobs: &[(u32, u32, i64)], nice: &[(u32, i64)]) -> Vec<u32> {
    let plan = plan_with_nice(&mut Journal::default(), jobs, nice);
    let priority = |&(job, _, factor): &(u32, u32, i64)| {
        let change = plan.reordering.changes.iter().find(|change| change.job == job);
        let nice = nice.iter().find(|own| own.0 == job).map_or(0, |own| own.1);
        i64::from(100 - job) + change.map_or(factor, |change| change.to) - nice
    };
    let mut jobs = jobs.to_vec();
    jobs.sort_by_key(|job| (-priority(job), job.0));
    jobs.iter().map(|job| job.0).collect()
}

#[test]
fn a_boosted_job_stays_ahead_and_a_nice_one_behind() {
    let jobs = [(1, 24, 0), (2, 24, 0), (3, 1, 0), (4, 1, 0)];
    assert_eq!(order(&jobs, &[]), [3, 4, 1, 2]);
    assert_eq!(order(&jobs, &[(2, -20), (3, 20)]), [2, 4, 1, 3]);
}

#[test]
fn no_job_passes_one_that_someone_else_has_lifted() {
    assert_eq!(order(&[(1, 24, 0), (2, 24, 50), (3, 1, 0)], &[]), [2, 3, 1]);
}

#[test]
fn a_job_that_slurm_refuses_to_update_is_skipped_and_told_of_once() {
    let (mut journal, jobs) = (Journal::default(), [(1, 24, 0), (2, 1, 0), (3, 1, 0)]);
    assert_eq!([(); 2].map(|()| journal.note_refusal(2, Seconds::new(1_000))), [true, false]);
    let plan = plan(&mut journal, &jobs);
    let changed = Vec::from_iter(plan.reordering.changes.iter().map(|change| change.job));
    assert_eq!((changed, plan.refused), (vec![3], 1));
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
fn a_request_spreads_its_tasks_and_gets_the_defaults_of_its_partition() {
    let mut batch = Partition::new("batch", "ALL");
    (batch.max_time, batch.memory_per_cpu) = (Some(Seconds::DAY), Some(1 << 30));
    let nodes = NodeGroup::new("n[1-4]", 16).with_memory(64 << 30);
    let machine = Machine::new(&Site::default().with_nodes(nodes).with_partition(batch)).unwrap();
    let mut job = Submission::new(JobId(0), Seconds::ZERO, 1);
    job.queue = Some(Label::new("batch"));
    let sized = |ntasks, cpus_per_task| {
        let size =
            Size { ntasks: Some(ntasks), cpus_per_task: Some(cpus_per_task), ..Size::default() };
        let job = job.clone().with_resources(size.resources().unwrap());
        as_granted(&job.with_constraints(Place::default().constraints(&size).unwrap()), &machine)
    };
    let (job, rejection) = sized(3, 10);
    assert_eq!(
        (job.amount(Resource::MEMORY), job.limit(), rejection),
        (30 << 30, Some(Seconds::DAY), None)
    );
    assert_eq!([sized(1, 17).1, sized(5, 10).1], [Some(Rejection::TooLarge); 2]);
}
