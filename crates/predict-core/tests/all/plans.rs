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

#[test]
fn rows_by_the_month_go_on_by_the_calendar() {
    /// Days from 1 January 2023.
    fn next_days<const N: usize>(days: &[f64]) -> [f64; N] {
        const START: f64 = 1_672_531_200.0;
        let rows = days.iter().map(|day| (START + 86_400.0 * day, Some(1.0)));
        let timeline = Forecaster::default().plan(rows, true).unwrap().timeline();
        std::array::from_fn(|at| (timeline.time(at + 1).unwrap() - START) / 86_400.0)
    }
    // From 1 October, with November missing, into a leap year.
    assert_eq!(next_days(&[273.0, 334.0, 365.0]), [396.0, 425.0, 456.0]);
    // Months' last days, and the 30th at noon, which February lacks.
    assert_eq!(next_days(&[30.0, 58.0, 89.0, 119.0]), [150.0, 180.0, 211.0]);
    assert_eq!(next_days(&[302.5, 333.5, 363.5, 394.5]), [424.5, 454.5]);
    assert_eq!(next_days(&[-1.5, 29.5, 58.5]), [88.5, 119.5]);
    // Quarters and years.
    assert_eq!(next_days(&[0.0, 90.0, 181.0]), [273.0, 365.0, 456.0]);
    assert_eq!(next_days(&[-365.0, 0.0]), [365.0, 731.0]);
    // Midnight on the first in a zone whose clocks go from three hours ahead of UTC to a little more.
    assert_eq!(next_days(&[30.875, 58.875, 89.8125]), [119.8125, 150.8125]);
    // Every 30 days, and every four weeks, are not months.
    assert_eq!(next_days(&[0.0, 30.0, 60.0, 90.0]), [120.0, 150.0]);
    assert_eq!(next_days(&[0.0, 28.0, 56.0]), [84.0]);
}
