use predict_core::jobs::{Forecast, Job, JobId, LastTwo, Seconds, Submission};
use predict_core::{Probability, RuntimePredictor};
use runtime_ml::Unwatched;
use runtime_ml::evaluate::{Moment, Scores, Split, replay};
use runtime_ml::learned::{Learned, LearnedParams, RefitAtOnce};

use crate::support::*;

fn score(jobs: &[Job], predictor: &mut dyn RuntimePredictor) -> Scores {
    let evaluation =
        Split::Temporal.apply(jobs, 0).unwrap().score_online(predictor, &mut Unwatched).unwrap();
    assert!(
        evaluation.forecasts.iter().all(|(_, f)| f.upper().is_none_or(|upper| upper >= f.median()))
    );
    evaluation.scores()
}

fn learned(params: LearnedParams) -> RefitAtOnce {
    RefitAtOnce(Learned::new(params.with_window(2_000)).unwrap())
}

#[test]
fn it_beats_last_two_with_or_without_requests() {
    let mut jobs = workload(4_000);
    for _ in 0..2 {
        let (ours, theirs) =
            (score(&jobs, &mut learned(Default::default())), score(&jobs, &mut LastTwo::default()));
        assert!(
            ours.log_mae < 0.7 * theirs.log_mae && ours.rmse < theirs.rmse,
            "{ours:?} {theirs:?}"
        );
        assert!((0.85..0.96).contains(&ours.coverage.unwrap()), "{ours:?}");
        jobs.iter_mut().for_each(|job| job.submission.requested_time = None);
    }
}

#[test]
fn the_level_and_the_cost_of_underestimating_are_followed() {
    let jobs = workload(4_000);
    let level = Probability::new(0.7).unwrap();
    let loose = score(&jobs, &mut learned(LearnedParams::default().with_level(level)));
    assert!((0.63..0.78).contains(&loose.coverage.unwrap()), "{loose:?}");
    let wary = score(&jobs, &mut learned(LearnedParams::default().with_underestimate_cost(4.0)));
    assert!(wary.underestimated < 0.7 * loose.underestimated, "{wary:?} {loose:?}");
    assert!(Learned::new(LearnedParams::default().with_underestimate_cost(f64::NAN)).is_err());
}

#[test]
fn it_falls_back_to_history_and_then_to_the_request() {
    let mut predictor = Learned::default();
    let bare = Submission::new(JobId(9), Seconds::HOUR, 1).with_user("ada");
    assert_eq!(predictor.forecast(&bare), None);
    let forecasts =
        replay(&[job(0, "ada", 0, 300), job(1, "ada", 400, 300)], &mut predictor, &mut Unwatched)
            .unwrap();
    assert_eq!(
        forecasts.iter().flatten().map(|f| f.median()).collect::<Vec<_>>(),
        [86_400.0, 300.0]
    );
    assert_eq!(predictor.forecast(&bare).unwrap().median(), 300.0);
    assert!(predictor.refit_task().is_none());
}

#[test]
fn any_quantile_holds_about_as_often_as_it_should_and_no_forecast_allocates() {
    let jobs = workload(4_000);
    let mut predictor = learned(Default::default());
    let forecasts = replay(&jobs, &mut predictor, &mut Unwatched).unwrap();
    for level in [0.1, 0.25, 0.75, 0.95] {
        let scored = jobs.iter().zip(&forecasts).skip(1_000);
        let quantile = |forecast: &Option<Forecast>| {
            forecast.unwrap().quantile(Probability::new(level).unwrap())
        };
        let share = scored.filter(|(job, f)| job.outcome.runtime.as_f64() <= quantile(f)).count()
            as f64
            / 3_000.0;
        assert!((share - level).abs() < 0.13, "{level}: {share}");
    }
    let ask = || assert!(jobs.iter().all(|job| predictor.forecast(&job.submission).is_some()));
    assert_eq!(allocation_counter::measure(ask).count_total, 0);
}

#[test]
fn a_waiting_job_is_forecast_from_the_jobs_that_were_sent_with_it() {
    // Batches of eight like jobs, which run one after another. Each batch has a length of its own.
    let in_batch = |id: u64| {
        let runtime = 10 << (predict_core::jobs::Label::from_number(id / 8).get() % 8);
        let mut job = job(id, "ada", 20_000 * (id / 8) as i64, runtime);
        job.outcome.wait = Some(Seconds::new(runtime) * (id % 8) as i64);
        job
    };
    let jobs: Vec<Job> = (0..1_200).map(in_batch).collect();
    let partition = Split::Temporal.apply(&jobs, 0).unwrap();
    let [submitted, starting] = [Moment::Submission, Moment::Start].map(|moment| {
        partition
            .score_online_at(moment, &mut RefitAtOnce::default(), &mut Unwatched)
            .unwrap()
            .scores()
            .log_mae
    });
    assert!(starting < 0.25 * submitted, "{starting} {submitted}");
}

#[test]
fn a_job_that_is_stopped_at_its_request_as_forecast_is_not_too_short() {
    let too_short = |past_request: i64| {
        let jobs: Vec<Job> = (0..10).map(|id| job(id, "ada", 0, 86_400 + past_request)).collect();
        score(&jobs, &mut predict_core::jobs::Requested).underestimated
    };
    assert_eq!([too_short(40), too_short(4_000)], [0.0, 1.0]);
}

#[test]
fn a_regular_job_gets_a_tight_bound_and_mean_from_the_first_trees_on() {
    let regular = |id: u64| {
        job(
            id,
            ["ada", "bob"][id as usize % 2],
            9_000 * id as i64,
            [600, 7_000][id as usize % 2] + id as i64 * 7 % 20,
        )
    };
    let jobs: Vec<Job> = (0..260).map(regular).collect();
    let predictor = Learned::train(LearnedParams::default(), &jobs, &mut Unwatched).unwrap();
    let forecast = predictor.forecast(&regular(260).submission).unwrap();
    assert!(
        (614.0..700.0).contains(&forecast.upper().unwrap()) && forecast.mean() < 700.0,
        "{forecast:?}"
    );
}

#[test]
fn job_names_tell_a_users_programs_apart() {
    let named = |id: u64| {
        let (name, runtime) = [("prepare", 40), ("solve", 7_000), ("plot", 300)][id as usize % 3];
        let mut job = job(id, "ada", 10_000 * id as i64, runtime);
        job.submission = job.submission.with_name(&format!("{name}_{id}"));
        job
    };
    let jobs: Vec<Job> = (0..60).map(named).collect();
    assert_eq!(score(&jobs, &mut Learned::default()).mae, 0.0);
}

#[test]
fn what_has_not_happened_yet_moves_no_forecast() {
    let mut jobs = workload(1_500);
    let now = jobs[1_000].submission.time;
    let forecasts =
        |jobs: &[Job]| replay(jobs, &mut learned(Default::default()), &mut Unwatched).unwrap();
    let plain = forecasts(&jobs);
    jobs.iter_mut()
        .filter(|job| job.end() > now)
        .for_each(|job| job.outcome.runtime = job.outcome.runtime * 3);
    let rewritten = on_threads(3, || forecasts(&jobs));
    assert!(plain[..=1_000] == rewritten[..=1_000] && plain != rewritten);
}

#[test]
fn a_job_that_outlives_its_forecast_gets_a_longer_one() {
    // Two jobs in three crash within a minute, and the others run for two hours.
    let runtime = |id: u64| {
        if predict_core::jobs::Label::from_number(id).get().is_multiple_of(3) { 7_200 } else { 60 }
    };
    let jobs: Vec<Job> =
        (0..900).map(|id| job(id, "ada", 10_000 * id as i64, runtime(id))).collect();
    let predictor = Learned::train(LearnedParams::default(), &jobs, &mut Unwatched).unwrap();
    let next = job(900, "ada", 9_000_000, 1).submission;
    assert!(predictor.forecast(&next).unwrap().median() < 200.0);
    let revised = predictor.revise(&next, Seconds::new(600)).unwrap();
    assert!((5_000.0..10_000.0).contains(&revised.median()), "{revised:?}");
    assert_eq!(revised.chance_within(599.0), 0.0);
    assert!(predictor.revise(&next, Seconds::DAY * 2).unwrap().median() >= 172_800.0);
}

#[test]
fn memory_stays_within_its_bound_however_many_users_come() {
    let mut predictor = Learned::default();
    let usage = allocation_counter::measure(|| {
        for id in 0..150_000 {
            let Job { submission, outcome } = job(id, &id.to_string(), id as i64, 1);
            predictor.on_submit(&submission);
            predictor.on_finish(&submission, &outcome, submission.time + outcome.runtime);
        }
    });
    assert!(usage.bytes_max < 100_000_000, "{usage:?}");
}

#[test]
fn jobs_killed_at_their_bounds_do_not_pull_the_bounds_down() {
    let jobs = workload(3_000);
    let mut settings = sched_sim::Settings::new(256);
    settings.hard_limit = Some(sched_sim::HardLimit::Upper);
    let policy = sched_sim::policy::Backfilling::easy();
    let simulation =
        sched_sim::Simulation::new(&jobs, settings, policy, learned(Default::default()));
    let killed = simulation.unwrap().run(&mut Unwatched).unwrap().metrics().killed_at_forecast;
    assert!((150..400).contains(&killed), "{killed}");
}
