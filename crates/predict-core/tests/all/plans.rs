//! Whole series with their timestamps.

use predict_core::series::*;
use predict_core::{Cancelled, Unwatched};

fn hourly(values: impl IntoIterator<Item = Option<f64>>) -> impl Iterator<Item = Row> {
    (0..).map(|hour| 3_600.0 * f64::from(hour)).zip(values)
}

#[test]
fn a_comparison_scores_as_each_replay_does_and_can_be_cancelled() {
    let rows = hourly((0..200).map(|hour| Some(f64::from(hour % 24))));
    let plan = Forecaster::default().plan(rows, true).unwrap();
    let found = plan.compare(&mut Unwatched).unwrap();
    assert_eq!((found.scores.len(), found.period), (ModelKind::ALL.len(), Some(24)));
    for (kind, score) in found.scores {
        assert_eq!(plan.replay(kind, &mut Unwatched).unwrap().score, score);
    }
    assert_eq!(plan.compare(&mut |_, _| Err(Cancelled)), Err(Cancelled.into()));
}

#[test]
fn bad_rows_and_lengths_say_what_and_where() {
    let mut forecaster = Forecaster::default();
    let refused = forecaster.plan(hourly([Some(1.0), Some(f64::INFINITY)]), true).unwrap_err();
    assert_eq!(refused, PlanError::Row { row: 1, problem: Error::NotFinite(f64::INFINITY) });
    let refused = forecaster.plan([(5.0, None), (4.0, None)], true).unwrap_err();
    assert!(matches!(refused, PlanError::Row { row: 1, problem: Error::TimeWentBack { .. } }));

    forecaster.horizon = Extent::Seconds(1e9);
    let refused = forecaster.plan(hourly([None]), true).unwrap_err();
    assert_eq!(refused, PlanError::NoPace { setting: "horizon" });
    let refused = forecaster.plan(hourly([None; 2]), true).unwrap_err();
    assert!(matches!(refused, PlanError::Extent { rows: 277_778, .. }));
}

#[test]
fn a_series_with_no_rows_has_no_forecast() {
    let plan = Forecaster::default().plan([], false).unwrap();
    assert_eq!(plan.fit().unwrap().outlook(1).forecast, None);
    assert_eq!(plan.replay(ModelKind::Auto, &mut Unwatched).unwrap().score, None);
}
