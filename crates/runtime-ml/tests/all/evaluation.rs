use std::collections::HashSet;

use predict_core::jobs::{Job, Key, LastTwo, Length, Requested, Seconds};
use runtime_ml::evaluate::{Split, replay};
use runtime_ml::{Error, Unwatched};

use crate::support::*;

#[test]
fn the_temporal_split_trains_on_the_first_four_fifths() {
    let jobs = workload(14);
    let partition = Split::Temporal.apply(&jobs, 0).unwrap();
    assert!(partition.training().eq(&jobs[..11]) && partition.test().eq(&jobs[11..]));
    assert!(matches!(Split::Temporal.apply(&jobs[..9], 0), Err(Error::TooShort { found: 9, .. })));
}

#[test]
fn cold_start_splits_share_no_key() {
    let jobs = workload(2_000);
    for (split, key) in
        [(Split::UserColdStart, Key::User), (Split::ExecutableColdStart, Key::Executable)]
    {
        let partition = split.apply(&jobs, 3).unwrap();
        let known: HashSet<_> = partition.training().map(|job| key.of(&job.submission)).collect();
        assert!(partition.test().count() > 0);
        assert!(partition.test().all(|job| !known.contains(&key.of(&job.submission))));
    }
    // Nor does an online predictor get to know the held-out users.
    let partition = Split::UserColdStart.apply(&jobs, 3).unwrap();
    assert_eq!(
        partition.score_online(&mut LastTwo::default(), &mut Unwatched),
        partition.score_online(&mut Requested, &mut Unwatched)
    );
}

#[test]
fn an_outcome_is_told_at_its_end() {
    let mut jobs = vec![
        job(0, "ada", 0, 10),
        job(1, "ada", 0, 30),
        job(2, "ada", 129, 1_000),
        job(3, "ada", 130, 1),
    ];
    jobs[1].outcome.wait = Some(Seconds::new(100));
    let forecasts = replay(&jobs, &mut LastTwo::default(), &mut Unwatched).unwrap();
    assert!(forecasts[2..].iter().map(|forecast| forecast.unwrap().median()).eq([86_400.0, 20.0]));
    jobs.swap(2, 3);
    assert_eq!(replay(&jobs, &mut Requested, &mut Unwatched), Err(Error::OutOfOrder(3)));
}

#[test]
fn scores_match_those_worked_out_by_hand() {
    let mut jobs: Vec<Job> = (0..10).map(|id| job(id, "ada", id as i64, 99)).collect();
    jobs[9].outcome.runtime = Seconds::new(999);
    jobs[8].submission.requested_time = Some(Seconds::new(399));
    jobs[9].submission.requested_time = None;
    let evaluation = Split::Temporal
        .apply(&jobs, 0)
        .unwrap()
        .score_online(&mut Requested, &mut Unwatched)
        .unwrap();
    // The second has no request, so the training median of 99 stands in: the errors are 300 and -900.
    let scores = evaluation.scores();
    assert_eq!(
        (evaluation.abstentions, scores.mae, scores.bias, scores.underestimated),
        (1, 600.0, -300.0, 0.5)
    );
    assert_eq!((scores.rmse, scores.r2), (450_000_f64.sqrt(), Some(1.0 - 450_000.0 / 202_500.0)));
    assert!((scores.log_mae - 40_f64.ln() / 2.0).abs() < 1e-12);
    let classes =
        evaluation.by_length().into_iter().map(|(length, scores)| (length, scores.underestimated));
    assert!(classes.eq([(Length::Short, 0.0), (Length::Medium, 1.0)]));
}
