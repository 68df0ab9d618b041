//! Choosing a site factor from a site's history.

use planner::Unwatched;
use planner::factor::{Evidence, FactorChoice};
use predict_core::jobs::{
    Job, JobId, JobRecord, Outcome, Phase, Requested, Seconds, Status, Submission,
};
use sched_sim::policy::SitePolicy;
use sched_sim::site::{FactorForm, FactorRule, NodeGroup, Site};
use sched_sim::{Machine, Settings, Simulation, Workload};

pub(crate) fn pool(cpus: u32, age: u32, fair_share: u32) -> Machine {
    let mut site = Site::default().with_nodes(NodeGroup::pool("all", cpus));
    (site.priority.age, site.priority.fair_share, site.scheduler.reservations) =
        (age, fair_share, Some(30));
    Machine::new(&site).unwrap()
}

/// The jobs, with the waits that `machine` gives them.
pub(crate) fn logged_on(machine: &Machine, mut jobs: Vec<Job>) -> Vec<Job> {
    let simulation =
        Simulation::new(&jobs, Settings::on(machine.clone()), SitePolicy::default(), Requested);
    let waits = Vec::from_iter(
        simulation.unwrap().run(&mut Unwatched).unwrap().runs().map(|run| run.wait()),
    );
    jobs.iter_mut().zip(waits).for_each(|(job, wait)| job.outcome.wait = Some(wait));
    jobs
}

pub(crate) fn workload() -> Vec<Job> {
    Workload { jobs: 3_000, ..Workload::default() }.generate().unwrap()
}

#[test]
fn a_fair_share_site_gets_a_confirmed_factor_from_its_accounting() {
    let machine = pool(256, 1_000, 10_000);
    let record = |job: Job| {
        let (start, runtime) = (job.start(), job.outcome.runtime);
        let phase = Phase::Finished {
            end: start + runtime,
            runtime,
            status: Status::Completed,
            peak_memory: None,
        };
        JobRecord {
            id: job.submission.id.to_string(),
            submission: job.submission,
            start: Some(start),
            phase,
        }
    };
    let records = Vec::from_iter(logged_on(&machine, workload()).into_iter().rev().map(record));
    let choice = FactorChoice::of_records(&records, &machine, &Unwatched).unwrap();
    assert!(matches!(choice.evidence, Evidence::Confirmed { .. }), "{choice:?}");
    assert_eq!(choice.to_apply().map(|rule| rule.form), Some(FactorForm::Brevity));
}

#[test]
fn no_factor_is_set_where_jobs_are_all_alike() {
    let job = |id: u64| Job {
        submission: Submission::new(JobId(id), Seconds::HOUR * (id / 10) as i64, 1)
            .with_request(Seconds::MINUTE * 10)
            .with_user(["ada", "bob"][id as usize % 2]),
        outcome: Outcome::new(Seconds::MINUTE * 5, Status::Completed),
    };
    let machine = pool(1, 1_000, 0);
    let choice = FactorChoice::of(
        &logged_on(&machine, (0..600).map(job).collect()),
        &machine,
        0,
        &Unwatched,
    )
    .unwrap();
    assert!(
        matches!(choice.evidence, Evidence::NoGain { .. }) && choice.to_apply().is_none(),
        "{choice:?}"
    );
}

#[test]
fn an_untested_factor_is_set_only_where_there_is_no_fair_share() {
    let to_apply = |fair_share| {
        FactorChoice::of_records(&[], &pool(8, 1_000, fair_share), &Unwatched).unwrap().to_apply()
    };
    assert_eq!([0, 10_000].map(to_apply), [Some(FactorRule::URGENCY), None]);
}
