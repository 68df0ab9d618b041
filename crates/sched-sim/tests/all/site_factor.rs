//! `site-predictive`: the site's scheduler with a site factor from forecasts.

use predict_core::RuntimePredictor;
use predict_core::jobs::{ArrayTask, Forecast, Requested, Seconds, Submission};
use sched_sim::policy::{SiteFactor, SitePolicy, WaitingJob};
use sched_sim::site::{NodeGroup, Qos, Site};
use sched_sim::{Fate, Simulation, Unwatched};

use crate::sites::on;
use crate::support::{jobs, run, starts};

fn site(cpus: u32) -> Site {
    let mut site = Site::default().with_nodes(NodeGroup::pool("main", cpus));
    site.priority.age = 10_000;
    site
}

#[test]
fn it_is_the_sites_policy_with_the_public_factor() {
    let rows: Vec<_> = (0..40).map(|at| [at * 7, 10 + at * 37 % 90, 1 + at % 3, 600]).collect();
    let (jobs, site) = (jobs(&rows), site(4));
    let factor = SiteFactor::new(&site.priority);
    let by_hand = SitePolicy::default().with_site_factor(move |job, now| {
        let wait = now - job.queued;
        factor
            .of(&WaitingJob { wait, forecast: job.forecast, limit: job.limit, cpus: job.procs })
            .into()
    });
    let [ours, by_hand, as_it_is] = [SitePolicy::predictive(), by_hand, SitePolicy::default()]
        .map(|policy| run(&jobs, on(&site), policy, "actual"));
    assert_eq!(starts(&ours), starts(&by_hand));
    assert!(ours.metrics().wait.mean < 0.9 * as_it_is.metrics().wait.mean);
}

#[test]
fn short_jobs_do_not_starve_a_long_one_and_no_forecast_kills() {
    let mut rows = vec![[0, 60, 1, 60], [1, 40_000, 1, 86_400]];
    rows.extend((1..2_000).map(|at| [at * 50, 60, 1, 60]));
    let jobs = jobs(&rows);
    let schedule = run(&jobs, on(&site(1)), SitePolicy::predictive(), "last-two");
    assert!(schedule.run(1).unwrap().wait() < Seconds::MINUTE * 70);
    assert!(schedule.runs().all(|run| run.fate == Fate::Finished));
}

#[test]
fn a_qos_that_outweighs_the_factor_still_comes_first() {
    let mut site = site(1);
    site.priority.qos = 100_000;
    site.qos.push(Qos::new("urgent"));
    site.qos[0].priority = 1;
    let mut jobs = jobs(&[[0, 7_200, 1, 7_200], [1, 10, 1, 10], [7_000, 9_000, 1, 9_000]]);
    jobs[2].submission.qos = Some("urgent".into());
    let starts = starts(&run(&jobs, on(&site), SitePolicy::predictive(), "actual"));
    assert!(starts[2] < starts[1]);
}

/// Finds out, when asked again, that the tasks of arrays are short.
struct Hindsight;

impl RuntimePredictor for Hindsight {
    fn forecast(&self, job: &Submission) -> Option<Forecast> {
        Requested.forecast(job)
    }

    fn refresh(&self, job: &Submission, _: Seconds) -> Option<Forecast> {
        Forecast::point(10.0).filter(|_| job.array().is_some())
    }
}

#[test]
fn one_refreshed_task_moves_its_whole_array() {
    let mut rows = vec![[0, 100, 1, 100], [0, 900, 1, 900], [2, 10, 1, 3_000]];
    rows.extend([[3, 10, 1, 9_000]; 100]);
    let mut jobs = jobs(&rows);
    for (index, job) in (0..).zip(&mut jobs[3..]) {
        job.submission =
            job.submission.clone().with_user("ada").with_array(ArrayTask::new(7, index));
    }
    let simulation = Simulation::new(&jobs, on(&site(1)), SitePolicy::predictive(), Hindsight);
    let starts = starts(&simulation.unwrap().run(&mut Unwatched).unwrap());
    assert!(starts[3..].iter().all(|&start| start < starts[2]), "{starts:?}");
}
