//! What one user's array, or one wrong record, does to everyone else's forecasts.

use predict_core::RuntimePredictor;
use predict_core::jobs::{Job, Seconds};
use runtime_ml::Unwatched;
use runtime_ml::evaluate::replay;
use runtime_ml::learned::{Learned, LearnedParams, RefitAtOnce};

use crate::support::*;

#[test]
fn an_array_that_outruns_its_bounds_moves_nobody_elses_forecasts_much() {
    let jobs = workload(3_300);
    let (past, later) = jobs.split_at(3_000);
    let trained = Learned::train(LearnedParams::default(), past, &mut Unwatched).unwrap();
    let begin = later[0].submission.time.whole();
    let mut array: Vec<Job> =
        (0..8).map(|id| job(9_000 + id, "sweeper", begin + id as i64, 1)).collect();
    array.extend((0..20_000).map(|task| {
        let mut task = job(10_000 + task, "sweeper", begin + 10, 100 + task as i64 % 500);
        task.submission.requested_time = None;
        task
    }));
    let mut swamped = RefitAtOnce(trained.clone());
    replay(&array, &mut swamped, &mut Unwatched).unwrap();

    let figures = |predictor: &dyn RuntimePredictor, job: &Job| {
        let forecast = predictor.forecast(&job.submission).unwrap();
        let revised =
            predictor.revise(&job.submission, Seconds::new(forecast.median() as i64)).unwrap();
        [forecast.median(), forecast.upper().unwrap(), revised.mean()]
    };
    for figure in 0..3 {
        let shift = |job| (figures(&swamped, job)[figure] / figures(&trained, job)[figure]).ln();
        let shift = later.iter().map(shift).sum::<f64>() / later.len() as f64;
        assert!(shift.abs() < 0.3, "{figure}: {shift}");
    }
}

#[test]
fn one_absurd_runtime_is_not_learned_but_a_habit_of_them_is() {
    let hour = |id: u64, runtime| {
        let mut job = job(id, "ada", 700_000 * id as i64, runtime);
        job.submission.requested_time = Some(Seconds::HOUR);
        job
    };
    let after = |absurd: u64| {
        let jobs: Vec<Job> =
            (0..20 + absurd).map(|id| hour(id, if id < 20 { 600 } else { 600_000 })).collect();
        let predictor = Learned::train(LearnedParams::default(), &jobs, &mut Unwatched).unwrap();
        predictor.forecast(&hour(40, 1).submission).unwrap()
    };
    assert_eq!((after(1).median(), after(1).upper()), (after(0).median(), after(0).upper()));
    assert!(after(1).mean() < 1.1 * after(0).mean());
    assert_eq!(after(5).median(), 600_000.0);

    let mut jobs: Vec<Job> =
        (0..31).map(|id| hour(id, if id < 30 { 100 } else { 600_000 })).collect();
    jobs.iter_mut().for_each(|job| job.submission.requested_time = None);
    let predictor = Learned::train(LearnedParams::default(), &jobs, &mut Unwatched).unwrap();
    assert!(
        predictor.forecast(&jobs[30].submission).unwrap().mean() < 200.0,
        "with no request either"
    );
}

#[test]
fn a_fan_out_of_any_width_leaves_the_long_task_its_own_runtime() {
    type Names = fn(u64) -> [String; 2];
    let plain: Names = |_| ["compile".into(), "link".into()];
    let numbered: Names = |task| [format!("step{}", task + 1), "step0".into()];
    let cases = [
        (30, plain, None),
        (300, numbered, None),
        (300, plain, Some(Seconds::HOUR)),
        (3_000, plain, None),
    ];
    for (width, names, limit) in cases {
        let (mut predictor, mut ids) = (RefitAtOnce::default(), 0..);
        for build in 0..6 {
            let mut task = |name: &str, after: i64, runtime| {
                let mut task = job(ids.next().unwrap(), "ci", 3_600 * build + after, runtime);
                task.submission = task.submission.with_name(name);
                (task.submission.requested_time, task.outcome.wait) = (limit, None);
                task
            };
            let short = Vec::from_iter((0..width).map(|k| task(&names(k)[0], 0, 2)));
            let link = task(&names(0)[1], 2, 600);
            let next = predictor.forecast(&short[0].submission).map(|it| it.median());
            assert!(build == 0 || next.is_some_and(|median| median < 3.0), "{width}: {next:?}");
            replay(&short, &mut predictor, &mut Unwatched).unwrap();

            let waited = link.submission.time + Seconds::new(5);
            let forecasts =
                [predictor.forecast(&link.submission), predictor.refresh(&link.submission, waited)];
            for median in forecasts.map(|forecast| forecast.unwrap().median()) {
                assert!(
                    build == 0 || (540.0..=665.0).contains(&median),
                    "{width}, {build}: {median}"
                );
            }
            replay(&[link], &mut predictor, &mut Unwatched).unwrap();
        }
    }
}
