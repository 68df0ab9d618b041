//! Policies and sites side by side.

use std::num::NonZeroUsize;

use planner::compare::{Breakdown, Contender, Estimates, PolicyChoice, Replay};
use planner::{Error, Progress, Unwatched, Watcher};
use predict_core::Cancelled;
use predict_core::jobs::{Job, LastTwo};
use sched_sim::policy::Backfilling;
use sched_sim::site::{NodeGroup, Site};
use sched_sim::{Machine, Settings, Simulation, Workload};

fn jobs() -> Vec<Job> {
    Workload { jobs: 600, ..Workload::default() }.generate().unwrap()
}

fn replay() -> Replay {
    Replay::new(Settings::new(256)).with_repeats(NonZeroUsize::new(3).unwrap())
}

fn site(nodes: u32) -> (String, Machine) {
    let site = Site::default().with_nodes(NodeGroup::new(format!("n[1-{nodes}]"), 16));
    (format!("{nodes} nodes"), Machine::new(&site).unwrap())
}

pub(crate) struct Impatient;

impl Watcher for Impatient {
    fn begin(&self, _task: &str) -> Box<dyn Progress + '_> {
        Box::new(|_, _| Err(Cancelled))
    }
}

#[test]
fn a_contender_of_ones_own_is_run_as_those_with_names_are() {
    let jobs = jobs();
    let named = Contender::new(PolicyChoice::EasySjbf, Estimates::LastTwo);
    let own = Contender::new(
        PolicyChoice::own("mine", Backfilling::easy_sjbf),
        Estimates::own("two", LastTwo::default),
    );
    let results =
        replay().by(Breakdown::Size).compare(&jobs, &[named, own], &Unwatched).unwrap().results;

    let direct =
        Simulation::new(&jobs, Settings::new(256), Backfilling::easy_sjbf(), LastTwo::default());
    assert_eq!(results[0].metrics, direct.unwrap().run(&mut Unwatched).unwrap().metrics());
    assert_eq!(results[0].over_repeats, results[1].over_repeats);
    assert!(results[0].over_repeats.mean_wait.margin > Some(0.0));
    assert_eq!(
        results[0].breakdown.iter().map(|class| class.metrics.jobs).sum::<usize>(),
        jobs.len()
    );
    let json = serde_json::to_value(&results[1]).unwrap();
    assert_eq!((json["policy"].as_str(), json["estimates"].as_str()), (Some("mine"), Some("two")));
}

#[test]
fn with_the_papers_model_nobody_is_scored_on_the_jobs_that_it_saw() {
    let contenders = [Contender::EASY, Contender::new(PolicyChoice::Easy, Estimates::Paper)];
    let comparison =
        Replay::new(Settings::new(256)).compare(&jobs(), &contenders, &Unwatched).unwrap();
    assert!(comparison.test_period_only);
    assert!(comparison.results.iter().all(|result| result.metrics.jobs == 120));
}

#[test]
fn sites_are_compared_on_the_jobs_that_all_can_run() {
    let (jobs, sites) = (jobs(), [site(8), site(8), site(32)]);
    let comparison = replay()
        .compare_sites(&jobs, &sites, &[Contender::EASY], &|_| String::new(), &Unwatched)
        .unwrap();
    let too_large = jobs.iter().filter(|job| job.submission.procs > 128).count();
    assert!(too_large > 0);
    assert_eq!((comparison.rejected, comparison.jobs), (too_large, jobs.len() - too_large));
    let [same, larger] = [0, 1].map(|site| comparison.changes[site].changes.mean_wait);
    assert_eq!(same.before, same.after);
    assert!(larger.direction().is_lt() && comparison.changes[1].rejected == 0);
}

#[test]
fn what_cannot_be_compared_is_refused() {
    let mut jobs = jobs();
    let compare = |jobs: &[Job], sites: &[_], contenders: &[_]| {
        replay().compare_sites(jobs, sites, contenders, &|_| String::new(), &Unwatched)
    };
    assert!(matches!(compare(&jobs, &[site(8)], &[Contender::EASY]), Err(Error::NothingToCompare)));
    assert!(matches!(compare(&jobs, &[site(8), site(9)], &[]), Err(Error::NothingToCompare)));
    assert!(matches!(
        replay().compare(&jobs, &[Contender::EASY], &Impatient),
        Err(Error::Cancelled(_))
    ));
    let on_pool = replay().compare(&jobs, &[Contender::SITE], &Unwatched);
    assert!(matches!(on_pool, Err(Error::Simulation(sched_sim::Error::NoMachine))));
    jobs.retain(|job| job.submission.procs > 16);
    assert!(matches!(
        compare(&jobs, &[site(1), site(9)], &[Contender::EASY]),
        Err(Error::NoCommonJobs)
    ));
}
