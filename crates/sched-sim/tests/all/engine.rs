use predict_core::jobs::{Forecast, LastTwo, Outcome, Requested, Seconds, Status, Submission};
use predict_core::{Cancelled, RuntimePredictor};
use sched_sim::correction::{AskAgain, Doubling, ToRequest};
use sched_sim::{Cluster, Error, EventKind, HardLimit, Policy, Settings, Simulation, Unwatched};

use crate::support::{jobs, policy, run, starts};

struct Decide<F>(F);

impl<F: FnMut(&mut Cluster<'_>) -> Result<(), Error>> Policy for Decide<F> {
    fn schedule(&mut self, cluster: &mut Cluster<'_>) -> Result<(), Error> {
        self.0(cluster)
    }
}

fn failure(rows: &[[i64; 4]], decide: impl FnMut(&mut Cluster<'_>) -> Result<(), Error>) -> Error {
    let jobs = jobs(rows);
    let simulation = Simulation::new(&jobs, Settings::new(4), Decide(decide), Requested);
    simulation.and_then(|simulation| simulation.run(&mut Unwatched)).unwrap_err()
}

fn start_all(cluster: &mut Cluster<'_>) -> Result<(), Error> {
    let tickets: Vec<_> = cluster.waiting().map(|job| job.ticket).collect();
    tickets.into_iter().try_for_each(|ticket| cluster.start(ticket).map(drop))
}

/// Forecasts 100 s, at most 500 s, and 1,000 s more whenever it is asked again.
#[derive(Default)]
struct Hopeful {
    heard: Vec<(i64, Outcome)>,
}

impl RuntimePredictor for Hopeful {
    fn forecast(&self, _: &Submission) -> Option<Forecast> {
        Forecast::new(100.0, 100.0, 500.0)
    }

    fn on_finish(&mut self, _: &Submission, outcome: &Outcome, now: Seconds) {
        self.heard.push((now.whole(), outcome.clone()));
    }

    fn revise(&self, _: &Submission, age: Seconds) -> Option<Forecast> {
        Forecast::point(age.as_f64() + 1_000.0)
    }
}

#[test]
fn impossible_decisions_are_refused() {
    let error = failure(&[[0, 10, 3, 10], [0, 10, 3, 10]], start_all);
    assert!(matches!(error, Error::TooFewProcessors { needed: 3, free: 1, .. }), "{error}");
    let error = failure(&[[0, 10, 1, 10]], |cluster| {
        let ticket = cluster.waiting().next().unwrap().ticket;
        cluster.start(ticket)?;
        cluster.start(ticket).map(drop)
    });
    assert!(matches!(error, Error::UnknownJob { expected: "waiting", .. }), "{error}");
}

#[test]
fn a_policy_that_never_starts_a_job_is_reported() {
    assert!(matches!(failure(&[[0, 10, 1, 10]], |_| Ok(())), Error::Stalled { waiting: 1, .. }));
    let dawdle = |cluster: &mut Cluster<'_>| {
        cluster.wake_at(cluster.now() + Seconds::ONE);
        Ok(())
    };
    assert!(matches!(failure(&[[0, 10, 1, 10]], dawdle), Error::Stalled { .. }));
}

#[test]
fn bad_jobs_and_an_overflowing_clock_are_errors() {
    assert!(matches!(
        failure(&[[5, 1, 1, 1], [4, 1, 1, 1]], start_all),
        Error::Job { index: 1, .. }
    ));
    assert!(matches!(failure(&[[0, 0, 1, 1]], start_all), Error::Job { index: 0, .. }));
    let endless = jobs(&[[0, 5_000_000_000_000_000, 1, 0]; 2]);
    for name in crate::support::POLICIES {
        let simulation =
            Simulation::new(&endless, Settings::new(1), policy(name), Requested).unwrap();
        assert!(matches!(simulation.run(&mut Unwatched), Err(Error::ClockOverflow(_))), "{name}");
    }
}

#[test]
fn a_run_can_be_cancelled() {
    let jobs = jobs(&[[0, 10, 1, 10]]);
    let simulation = Simulation::new(&jobs, Settings::new(1), policy("easy"), Requested).unwrap();
    assert_eq!(
        simulation.run(&mut |_, _| Err(Cancelled)).unwrap_err(),
        Error::Cancelled(Cancelled)
    );
}

#[test]
fn within_an_instant_ends_come_before_submissions_and_one_pass() {
    let jobs = jobs(&[[0, 10, 1, 10], [10, 5, 1, 5]]);
    let mut simulation =
        Simulation::new(&jobs, Settings::new(1), policy("fcfs"), Requested).unwrap();
    let events = std::iter::from_fn(|| simulation.step().unwrap());
    let kinds: Vec<_> =
        events.filter(|event| event.time.whole() == 10).map(|event| event.kind).collect();
    use EventKind::*;
    assert!(matches!(kinds[..], [Ended(..), Submitted(_), Pass, Started(_)]), "{kinds:?}");
}

#[test]
fn each_correction_rule_gives_its_estimates() {
    let times = |request, settings| {
        let jobs = jobs(&[[0, 1_500, 1, request]]);
        let mut simulation =
            Simulation::new(&jobs, settings, policy("easy"), Hopeful::default()).unwrap();
        let events = std::iter::from_fn(|| simulation.step().unwrap());
        let corrections = events.filter(|event| matches!(event.kind, EventKind::Corrected(_)));
        corrections.map(|event| event.time.whole()).collect::<Vec<_>>()
    };
    let settings = || Settings::new(1);
    assert_eq!(times(5_000, settings()), [100, 160, 400, 1_000]);
    assert_eq!(times(5_000, settings().with_correction(ToRequest)), [100]);
    assert_eq!(times(5_000, settings().with_correction(Doubling)), [100, 200, 400, 800]);
    assert_eq!(times(5_000, settings().with_correction(AskAgain)), [100, 1_100]);
    // With no request the bound stands in, and is doubled whenever it is outlived.
    assert_eq!(times(0, settings().with_correction(ToRequest)), [100, 500, 1_000]);
}

#[test]
fn the_predictor_hears_the_simulated_outcomes() {
    let mut jobs = jobs(&[[0, 100, 1, 30], [0, 20, 1, 50]]);
    jobs[1].outcome.wait = Some(Seconds::DAY);
    let mut predictor = Hopeful::default();
    let simulation = Simulation::new(&jobs, Settings::new(1), policy("fcfs"), &mut predictor);
    simulation.unwrap().run(&mut Unwatched).unwrap();
    let heard = predictor
        .heard
        .iter()
        .map(|(now, o)| (*now, o.wait.unwrap().whole(), o.runtime.whole(), o.status));
    assert!(heard.eq([(30, 0, 30, Status::TimedOut), (50, 30, 20, Status::Completed)]));
}

#[test]
fn forecasts_kill_only_as_hard_limits() {
    let jobs = jobs(&[[0, 50, 1, 900], [0, 300, 1, 900], [0, 800, 1, 900]]);
    for (hard_limit, killed) in
        [(None, 0), (Some(HardLimit::Upper), 1), (Some(HardLimit::Median), 2)]
    {
        let mut settings = Settings::new(4);
        settings.hard_limit = hard_limit;
        let simulation = Simulation::new(&jobs, settings, policy("predictive"), Hopeful::default());
        assert_eq!(
            simulation.unwrap().run(&mut Unwatched).unwrap().metrics().killed_at_forecast,
            killed
        );
    }
}

#[test]
fn a_short_job_preempts_a_long_one() {
    let jobs = jobs(&[[0, 100, 1, 100], [10, 5, 1, 5]]);
    let schedule = run(&jobs, Settings::new(1), policy("srtf"), "actual");
    assert_eq!(starts(&schedule), [Some(0), Some(10)]);
    assert_eq!(
        schedule.runs().map(|run| (run.end.whole(), run.wait().whole())).collect::<Vec<_>>(),
        [(105, 5), (15, 0)]
    );
}

#[test]
fn predictive_does_not_let_short_jobs_starve_a_wide_one() {
    let stream = (0..2_000).map(|k| [1 + 600 * k, 3_000, 1, 3_600]);
    let mut rows: Vec<_> = stream.collect();
    rows.insert(10, [6_000, 400_000, 4, 400_000]);
    let jobs = jobs(&rows);
    let wait = |name| {
        let simulation = Simulation::new(&jobs, Settings::new(4), policy(name), LastTwo::default());
        simulation.unwrap().run(&mut Unwatched).unwrap().run(10).unwrap().wait()
    };
    assert!(wait("sjf") > Seconds::DAY * 10);
    assert!(wait("predictive") <= Seconds::HOUR * 3);
}

/// Expects every job to take its request, and job 2 a second when asked again.
#[derive(Default)]
struct SecondThoughts {
    asked: std::cell::Cell<usize>,
}

impl RuntimePredictor for SecondThoughts {
    fn forecast(&self, job: &Submission) -> Option<Forecast> {
        Requested.forecast(job)
    }

    fn refresh(&self, job: &Submission, _: Seconds) -> Option<Forecast> {
        self.asked.set(self.asked.get() + 1);
        Forecast::point(1.0).filter(|_| job.id.0 == 2)
    }
}

#[test]
fn predictive_goes_by_refreshed_forecasts_at_a_cost_that_does_not_grow_with_the_queue() {
    let run = |rows: &[[i64; 4]], name| {
        let mut jobs = jobs(rows);
        jobs.iter_mut().for_each(|job| job.submission.user = None);
        let mut predictor = SecondThoughts::default();
        let simulation = Simulation::new(&jobs, Settings::new(1), policy(name), &mut predictor);
        (starts(&simulation.unwrap().run(&mut Unwatched).unwrap()), predictor.asked.get())
    };
    let rows = [[0, 10, 1, 10], [1, 10, 1, 50], [1, 10, 1, 90]];
    assert_eq!(run(&rows, "predictive").0, [0, 20, 10].map(Some));
    assert_eq!(run(&rows, "easy-sjbf"), ([0, 10, 20].map(Some).into(), 0));
    // An array is asked about once for each end, and not once for each waiting task.
    assert_eq!(run(&[[0, 10, 1, 50]; 2_000], "predictive").1, 1_999);
}
