//! Why logged jobs waited, and what they wasted.

use predict_core::jobs::{Job, Label, Resource, Seconds, Status};
use sched_sim::Machine;
use sched_sim::logged::{Reason, Waste, usual_programs, why_jobs_waited};
use sched_sim::site::{NodeGroup, Outage, OutageKind, Site, User};

use crate::support::jobs;

fn waited(rows: &[[i64; 4]], waits: &[i64]) -> Vec<Job> {
    let mut jobs = jobs(rows);
    jobs.iter_mut().zip(waits).for_each(|(job, &wait)| job.outcome.wait = Some(Seconds::new(wait)));
    jobs
}

fn reasons(jobs: &[Job], site: &Site) -> Vec<(Reason, f64)> {
    why_jobs_waited(jobs, &Machine::new(site).unwrap()).remove(0).seconds.into_iter().collect()
}

#[test]
fn each_second_of_a_wait_gets_one_reason() {
    let site = Site::default().with_nodes(NodeGroup::new("g1", 8).with_resource("gpu", 2));
    let rows = [[0, 100, 6, 100], [0, 10, 4, 10], [0, 10, 1, 10], [0, 10, 4, 10], [0, 10, 1, 10]];
    let mut jobs = waited(&rows, &[0, 100, 120, 100, 50]);
    for at in [0, 2] {
        jobs[at].submission = jobs[at].submission.clone().with_amount(Resource::GPUS, 2);
    }
    jobs[2].submission.eligible = Some(Seconds::new(90));
    let mut expected = vec![
        (Reason::NotEligible, 90.0),
        // From 90 s the third job lacks GPUs, from 100 s CPUs, and from 110 s nothing.
        (Reason::Full(Resource::GPUS), 12.0),
        (Reason::Full(Resource::CPUS), 100.0 + 6.0),
        (Reason::OwnJobs, 100.0),
        (Reason::RoomLeftIdle, 50.0 + 12.0),
    ];
    expected.sort_by_key(|one| one.0);
    assert_eq!(reasons(&jobs, &site), expected);
}

#[test]
fn outages_and_limits_are_told_from_idle_room() {
    let outage = Outage::new("ALL", Seconds::new(500)..Seconds::new(600), OutageKind::Planned);
    let mut site = Site::default().with_nodes(NodeGroup::pool("main", 8)).with_outage(outage);
    site.users.push(User::new("ada", None));
    site.users[0].limits.total.insert("jobs".into(), 1);
    let jobs = waited(
        &[[0, 100, 1, 100], [0, 10, 1, 900], [0, 10, 1, 10], [0, 10, 1, 10]],
        &[0, 600, 0, 100],
    );
    assert_eq!(reasons(&jobs, &site), [(Reason::OwnJobs, 100.0), (Reason::Outage, 600.0)]);
}

#[test]
fn waste_is_summed_where_it_is_logged() {
    let mut jobs = jobs(&[[0, 3_600, 4, 10_800], [0, 7_200, 2, 3_600]]);
    assert_eq!((Waste::of(&jobs).idle_cpu, Waste::of(&jobs).idle_gpu), (None, None));
    let Job { submission, outcome } = &mut jobs[0];
    *submission =
        submission.clone().with_amount(Resource::MEMORY, 8 << 30).with_amount(Resource::GPUS, 2);
    *outcome = outcome.clone().with_cpu_time(Seconds::new(36)).with_peak_memory(3 << 30);
    let all = Waste::of(&jobs);
    assert_eq!((all.held, all.unused_limit, all.unused_limit_cpu), (8.0, Some(2.0), Some(8.0)));
    assert_eq!((all.idle_cpu, all.idle_memory, all.idle_gpu), (Some(3.99), Some(5.0), Some(2.0)));
    let by_user = Waste::by(&jobs, |job| job.submission.user);
    assert!(by_user.iter().map(|one| one.0).eq(["ada", "bob"].map(Label::new)));
}

#[test]
fn a_limit_is_advised_only_from_enough_runs_that_ended_well() {
    let runs = |name: &str, count: usize, runtime, status| {
        let mut jobs = jobs(&vec![[0, runtime, 2, 86_400]; count]);
        for job in &mut jobs {
            (job.submission, job.outcome.status) =
                (job.submission.clone().with_user("ada").with_name(name), status);
        }
        jobs
    };
    let jobs = [
        runs("fit", 30, 3_100, Status::Completed),
        runs("fit", 10, 5, Status::Failed),
        runs("crash", 50, 5, Status::Failed),
        runs("rare", 5, 60, Status::Completed),
        runs("mixed", 30, 60, Status::Completed),
        runs("mixed", 2, 86_400, Status::Failed),
    ];
    let [fit] = usual_programs(&jobs.concat())[..] else { panic!("one program was expected") };
    assert_eq!(
        (fit.name, fit.runs, fit.enough, fit.longer_runs),
        (Some(Label::new("fit")), 40, Seconds::MINUTE * 90, 0)
    );
    assert_eq!(fit.saved, 22.5 * 2.0 * 40.0);
}
