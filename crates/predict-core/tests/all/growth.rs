//! When a series is full, on series whose future is known.

use std::f64::consts::TAU;

use predict_core::Probability;
use predict_core::series::*;
use proptest::prelude::*;

use crate::support::{assert_near, noise, seeded};

const DAY: f64 = 86_400.0;
const FULL: f64 = 90.0;

/// A value from the days after the last row, which are negative in the history.
type Shape = fn(f64) -> f64;

fn learned(rows: impl IntoIterator<Item = Row>) -> Growth {
    let mut growth = Growth::new();
    for (time, value) in rows {
        match value {
            Some(value) => growth.observe_at(time, value).unwrap(),
            None => growth.observe_gap_at(time).unwrap(),
        }
    }
    growth
}

/// Rows of `shape` at these days, with a little noise.
fn rows(days: impl Iterator<Item = f64>, shape: impl Fn(f64) -> f64) -> impl Iterator<Item = Row> {
    days.zip(noise(1)).map(move |(day, x)| (DAY * day, Some(shape(day) + 0.15 * x)))
}

fn past(days: i32, per_day: i32) -> impl Iterator<Item = f64> + Clone {
    (-days * per_day..=0).map(move |row| f64::from(row) / f64::from(per_day))
}

fn rising(rows: impl IntoIterator<Item = Row>) -> Reach {
    learned(rows).reach(FULL, Some(Direction::Up), Probability::P90).unwrap()
}

fn hourly(values: impl IntoIterator<Item = f64>) -> impl Iterator<Item = Row> {
    (0..).zip(values).map(|(hour, value)| (3_600.0 * f64::from(hour), Some(value)))
}

fn days(reach: &Reach) -> [f64; 3] {
    reach.answer.waits().map(|wait| wait.map_or(f64::INFINITY, |seconds| seconds / DAY))
}

fn tooth(day: f64, period: f64) -> f64 {
    day.rem_euclid(period) / period
}

fn if_before(day: f64, end: f64, value: f64) -> f64 {
    if day < end { value } else { 0.0 }
}

/// Restarts at uneven times, the last of them a day and a half ago.
fn leak(day: f64) -> f64 {
    let restarts = [-29.0, -25.5, -20.0, -17.2, -11.0, -6.4, -1.5];
    30.0 + 9.0 * (day - restarts.into_iter().rfind(|&start| start <= day).unwrap())
}

fn office_hours(day: f64) -> f64 {
    let (week, within) = (day.div_euclid(7.0), day.rem_euclid(7.0));
    let worked = if within < 5.0 { within.floor() + (2.4 * within.fract()).min(1.0) } else { 5.0 };
    76.5 + 5.0 * week + worked
}

const FILLING: [(&str, Course, Shape); 19] = [
    ("steady", Course::Steady, |day| 70.0 + day),
    ("exponential", Course::Quickening, |day| 50.0 * (day / 20.0).exp()),
    ("slowing, too late", Course::Slowing, |day| 110.0 - 30.0 * (-day / 30.0).exp()),
    ("office hours", Course::Steady, office_hours),
    ("daily peak", Course::Steady, |day| 60.0 + day + 20.0 * (TAU * day).sin()),
    ("growing swing", Course::Steady, |day| (50.0 + day) * (1.0 + 0.4 * (TAU * day).sin())),
    ("nightly backups", Course::Steady, |day| 70.5 + 2.0 * day.floor()),
    ("nightly clean-up", Course::Steady, |day| 70.0 + day + 9.0 * tooth(day + 0.3, 1.0)),
    ("clean-up every five days", Course::Steady, |day| 60.0 + day + 15.0 * tooth(day + 1.1, 5.0)),
    ("clean-up that has stopped", Course::Steady, |day| {
        40.0 + if day < -2.0 { 10.0 * tooth(day, 1.0) } else { 10.0 * (day + 2.0) }
    }),
    ("cleaned once", Course::Steady, |day| 60.0 + day + if_before(day, -9.3, 25.0)),
    ("one step up", Course::Steady, |day| 75.0 + day - if_before(day, -9.3, 25.0)),
    ("restarted leak", Course::Steady, leak),
    ("runaway", Course::Steady, |day| 50.0 + 30.0 * (day + 0.4).max(0.0)),
    ("quicker lately", Course::Steady, |day| 70.0 + (0.3 * day).max(2.0 * day + 6.0)),
    ("began long ago", Course::Steady, |day| 70.0 + day.max(-19.0)),
    (
        "failed probes",
        Course::Steady,
        |day| if tooth(day + 1.0, 3.1) < 0.02 { 0.0 } else { 70.0 + day },
    ),
    ("whole percents", Course::Steady, |day| (75.0 + day / 2.0).floor() + 0.2),
    ("fast week of a quota", Course::Steady, |day| {
        tooth(day + 3.0, 7.0) * if day < -3.0 { 70.0 } else { 120.0 }
    }),
];

fn true_days(shape: Shape) -> f64 {
    (1..).map(|row| f64::from(row) / 288.0).find(|&day| shape(day) >= FULL).unwrap()
}

#[test]
fn growth_is_seen_through_whatever_rides_on_it() {
    let mut wrong = Vec::new();
    for (name, course, shape) in FILLING {
        // The quicker pace overflows the history, so its older rows are grouped.
        for per_day in [24, 1_440] {
            let (reach, truth) = (rising(rows(past(28, per_day), shape)), true_days(shape));
            let [soonest, median, latest] = days(&reach);
            let is_near = (median / truth - 1.0).abs() < 0.12;
            let is_inside = soonest - 0.05 <= truth && truth <= latest + 0.05;
            if !(is_near && is_inside && reach.pattern.unwrap().course == course) {
                wrong.push(format!(
                    "{name}, {per_day}: {truth} {:?} {:?}",
                    days(&reach),
                    reach.pattern
                ));
            }
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn a_fall_is_the_mirror_of_a_rise_at_any_scale() {
    for (name, _, shape) in FILLING {
        let up = rising(rows(past(28, 24), shape));
        let mirrored =
            rows(past(28, 24), shape).map(|(time, value)| (time, value.map(|x| -1024.0 * x)));
        let down = learned(mirrored).reach(-1024.0 * FULL, None, Probability::P90).unwrap();
        assert_eq!((down.direction, down.answer), (Direction::Down, up.answer), "{name}");
    }
}

#[test]
fn a_series_that_is_not_heading_there_is_clear_for_a_stated_time() {
    let shapes: [(&str, Shape); 9] = [
        ("level", |_| 78.0),
        ("wave", |day| 65.0 + 20.0 * (TAU * day).sin()),
        ("falling", |day| 50.0 - day),
        ("levels off", |day| 82.0 - 2.0 * (-day / 9.0).exp()),
        ("one step", |day| 75.0 - if_before(day, -9.3, 12.0)),
        ("rotation", |day| 40.0 + 45.0 * tooth(day + 0.9, 1.0)),
        ("rotation at a loose time", |day| {
            40.0 + 40.0 * tooth(day + 0.5 + 0.04 * (2.0 * day).sin(), 1.0)
        }),
        ("collected at one height", |day| {
            40.0 + 45.0 * tooth(day + 1.5 * (0.4 * day).sin() + 2.0, 4.0)
        }),
        ("quota that is quick at first", |day| 80.0 * tooth(day + 2.0, 7.0).sqrt()),
    ];
    for (name, shape) in shapes {
        for per_day in [24, 1_440] {
            let Reach { answer, pattern, .. } = rising(rows(past(28, per_day), shape));
            let is_clear = matches!(answer, Answer::Clear { within, .. } if (7.0..=14.0).contains(&(within / DAY)));
            assert!(is_clear, "{name}, {per_day}: {answer:?} {pattern:?}");
        }
    }
}

#[test]
fn growth_that_has_only_just_paused_gets_no_long_all_clear() {
    let reach = rising(rows(past(28, 24), |day| 86.0 + 2.0 * day.min(-1.5)));
    // At its old pace, it would be full in three and a half days.
    assert!(days(&reach)[0] <= 3.5, "{:?}", reach.answer);
}

#[test]
fn the_pattern_names_the_cycle_the_resets_and_the_new_pace() {
    let pattern = |name| {
        let shape = FILLING.iter().find(|it| it.0 == name).unwrap().2;
        rising(rows(past(28, 24), shape)).pattern.unwrap()
    };
    assert_eq!(pattern("steady").cycle, None);
    assert_eq!(pattern("daily peak").cycle, Some(DAY));
    assert_eq!(pattern("office hours").cycle, Some(7.0 * DAY));
    let cleaned = pattern("clean-up every five days");
    assert_eq!((cleaned.cycle, cleaned.resets), (Some(5.0 * DAY), Some(Resets::Regular)));
    assert_eq!(pattern("restarted leak").resets, Some(Resets::Irregular));
    assert_near(pattern("runaway").new_pace.unwrap() / DAY, 0.4, 0.05);
}

#[test]
fn two_weeks_show_a_weekly_swing_that_grows_with_the_level() {
    for start in 0..7 {
        let load = |day: f64| {
            let weekend = if (day + f64::from(start)).rem_euclid(7.0) < 5.0 { 1.0 } else { 0.7 };
            (65.0 + 3.5 * day) * (0.75 - 0.25 * (TAU * day).cos()) * weekend
        };
        let reach = rising(rows(past(14, 24), load));
        let truth =
            (1..).map(|hour| f64::from(hour) / 24.0).find(|&day| load(day) >= FULL).unwrap();
        let [soonest, median, latest] = days(&reach);
        assert_eq!(reach.pattern.unwrap().cycle, Some(7.0 * DAY), "{start}");
        assert!(
            soonest <= truth && truth <= latest && median < 1.5 * truth,
            "{start}: {truth} {:?}",
            reach.answer
        );
    }
}

#[test]
fn a_quota_restarts_with_the_calendar_month() {
    // February, March and April have gone, and it is 12 May.
    let quota = |this_month: f64| {
        let months = [
            (-100.0, 28.0, 70.0),
            (-72.0, 31.0, 74.0),
            (-41.0, 30.0, 68.0),
            (-11.0, 31.0, this_month),
        ];
        rising(rows(past(100, 24), move |day| {
            let (start, length, total) = months.into_iter().rfind(|month| month.0 <= day).unwrap();
            total * (day - start) / length
        }))
    };
    assert_near(days(&quota(124.0))[1], 11.5, 0.3);
    assert!(matches!(quota(85.0).answer, Answer::Clear { .. }), "{:?}", quota(85.0).answer);
}

#[test]
fn a_long_gap_is_not_taken_as_measured() {
    let shape = |day: f64| if day < -50.0 { 40.0 } else { 74.0 + 4.0 * day };
    let is_measured = |day: f64| !(-93.0..-3.0).contains(&day);
    let absent = rows(past(94, 24).filter(|&day| is_measured(day)), shape);
    let empty =
        rows(past(94, 24), shape).map(|(time, x)| (time, x.filter(|_| is_measured(time / DAY))));
    for reach in [rising(absent), rising(empty)] {
        assert_near(days(&reach)[1], 4.0, 0.3);
    }
}

#[test]
fn a_few_monthly_rows_give_a_date() {
    let months = (0..).zip([50.0, 54.5, 57.8, 62.1, 66.3, 70.0]);
    let [soonest, median, latest] =
        days(&rising(months.map(|(at, x)| (30.0 * DAY * f64::from(at), Some(x)))));
    assert!(soonest <= 150.0 && (150.0..=180.0).contains(&median) && latest < 300.0, "{median}");
}

#[test]
fn a_line_that_lands_on_the_threshold_reaches_it_at_that_row() {
    for count in [5, 12, 60] {
        let reach = rising(hourly((1..=count).map(f64::from)));
        assert_near(24.0 * days(&reach)[1], FULL - f64::from(count), 1e-6);
    }
}

#[test]
fn many_rows_at_one_time_do_not_hide_the_rest() {
    let repeated = std::iter::repeat_n((-3_600.0, Some(59.0)), 5_000);
    let reach = rising(repeated.chain(hourly((60..70).map(f64::from))));
    assert_near(24.0 * days(&reach)[1], 21.0, 1.0);
}

#[test]
fn ranges_hold_for_growth_in_bursts() {
    let (mut inside, mut dated) = (0, 0);
    for seed in 0..100 {
        let bursts = noise(seed).map(|x| if x > 0.9 { 12.0 * (x - 0.9) } else { 0.0 });
        let mut totals = bursts.scan(55.0, |total, burst| {
            *total += burst;
            Some(*total)
        });
        let [soonest, median, latest] = days(&rising(hourly(totals.by_ref().take(720))));
        let truth = (totals.position(|total| total >= FULL).unwrap() + 1) as f64 / 24.0;
        inside += usize::from(soonest <= truth && truth <= latest);
        dated += usize::from(median.is_finite());
    }
    assert!((85..=98).contains(&inside) && dated >= 98, "{inside} {dated}");
}

#[test]
fn spikes_that_have_reached_the_threshold_are_expected_again() {
    let spiky = noise(3).take(720).map(|x| if x > 0.97 { 95.0 } else { 30.0 + x });
    let [soonest, median, latest] = days(&rising(hourly(spiky.chain([30.0]))));
    assert!(soonest < 0.5 && (1.0..4.0).contains(&median) && latest < 15.0, "{median}");
}

#[test]
fn one_outlier_gives_no_date_and_only_brings_the_near_end_closer() {
    let with = |count: usize, at: usize, heights: &[f64]| {
        let mut values: Vec<f64> = noise(4).take(count).map(|x| 30.0 + x).collect();
        values[at..at + heights.len()].copy_from_slice(heights);
        rising(hourly(values))
    };
    let hump = [45.0, 60.0, 80.0, 100.0, 120.0, 110.0, 90.0, 70.0, 55.0, 40.0];
    for count in [720, 20_000] {
        for heights in [&[120.0][..], &[89.5], &[120.0, 95.0], &hump] {
            for at in [0, 20, count / 2, count - 30] {
                let [_, median, _] = days(&with(count, at, heights));
                assert_eq!(median, f64::INFINITY, "{heights:?} at {at} of {count}");
            }
        }
    }
    let [soonest, ..] = days(&with(720, 360, &[120.0]));
    assert!((3.0..15.0).contains(&soonest), "{soonest}");
    // The last row may be the first of a new level, so it is no all-clear either.
    let last = with(720, 719, &[89.0]).answer;
    assert!(matches!(last, Answer::Unknown { .. }), "{last:?}");

    let glitch = |day: f64| if day == -9.0 { 99.0 } else { 70.0 + day };
    assert_near(days(&rising(rows(past(28, 24), glitch)))[1], 20.0, 1.0);
}

#[test]
fn too_little_evidence_is_never_an_all_clear() {
    let reason = |rows: Vec<Row>| match rising(rows).answer {
        Answer::Unknown { reason, .. } => reason,
        other => panic!("{other:?}"),
    };
    let level = || rows(past(28, 24), |_| 50.0);
    for count in 0..10 {
        assert_eq!(reason(level().take(count).collect()), Shortfall::TooShort, "{count}");
    }
    assert_eq!(reason(hourly([50.0; 500]).collect()), Shortfall::Constant);
    let kept = |keep: fn(usize) -> bool| {
        level().enumerate().map(move |(at, row)| (row.0, row.1.filter(|_| keep(at))))
    };
    assert_eq!(reason(kept(|at| at % 5 == 0).collect()), Shortfall::MostlyMissing);
    assert_eq!(reason(kept(|at| at < 100).collect()), Shortfall::MostlyMissing);
    let ends = kept(|at| !(30..640).contains(&at)).filter(|row| row.1.is_some());
    assert_eq!(reason(ends.collect()), Shortfall::MostlyMissing);
    let mut walk: Vec<f64> = noise(2).take(500).collect();
    (1..500).for_each(|at| walk[at] += walk[at - 1]);
    let near = walk.iter().map(|value| value - walk[499] + 85.0);
    assert_eq!(reason(hourly(near).collect()), Shortfall::Erratic);

    let two = rising(hourly([70.0, 85.0])).answer;
    assert_eq!(two, Answer::Unknown { reason: Shortfall::TooShort, soonest: Some(1_200.0) });
    for (count, reason) in
        [(1, Shortfall::TooShort), (3, Shortfall::TooShort), (500, Shortfall::Constant)]
    {
        let still = rising(hourly(vec![50.0; count])).answer;
        assert_eq!(still, Answer::Unknown { reason, soonest: None });
    }
    let clear = rising(level()).answer;
    assert_eq!(clear.after_silence(DAY), clear);
    assert!(matches!(clear.after_silence(20.0 * DAY), Answer::Unknown { .. }));
}

#[test]
fn a_series_that_has_come_through_the_threshold_has_reached_it() {
    use Direction::{Down, Up};
    let cases: [(&str, Direction, bool, Shape); 8] = [
        ("rose through", Up, true, |day| 96.0 + day),
        ("rose and stayed", Up, true, |day| (110.0 + day).min(100.0)),
        ("jumped through", Up, true, |day| 95.0 - if_before(day, -3.0, 30.0)),
        ("rose on a wave", Up, true, |day| 91.0 + day + 3.0 * (TAU * day).cos()),
        ("sank through", Down, true, |day| 85.0 - day),
        ("always above", Down, false, |day| 130.0 + day),
        ("cleaned from above", Up, false, |day| 60.0 + if_before(day, -9.0, 35.0)),
        ("refilled, and falling again", Down, false, |day| {
            100.0 - day - if_before(day, -20.0, 60.0)
        }),
    ];
    for (name, direction, is_past, shape) in cases {
        let reach = learned(rows(past(28, 24), shape)).reach(FULL, None, Probability::P90).unwrap();
        assert_eq!(
            (reach.direction, reach.answer == Answer::Already),
            (direction, is_past),
            "{name}"
        );
    }
}

#[test]
fn a_refused_row_changes_nothing_and_learning_allocates_nothing() {
    let mut growth = learned(rows(past(28, 24), leak));
    let before = growth.reach(FULL, None, Probability::P90);
    assert!(matches!(growth.observe_at(-1.0, 5.0), Err(Error::TimeWentBack { .. })));
    assert!(growth.observe_at(DAY, f64::NAN).is_err() && growth.observe_gap_at(f64::NAN).is_err());
    assert!(growth.reach(f64::NAN, None, Probability::P90).is_err());
    assert!(Growth::with_period(0.0).is_err());
    assert_eq!(growth.reach(FULL, None, Probability::P90), before);

    let learn = || (0..50_000).for_each(|row| growth.observe_at(f64::from(row), 1.0).unwrap());
    assert_eq!(allocation_counter::measure(learn).count_total, 0);
}

#[cfg(feature = "serde")]
#[test]
fn a_saved_history_goes_on_and_a_damaged_one_is_refused() {
    let growth = learned(rows(past(28, 24), leak));
    let mut state = serde_json::to_value(&growth).unwrap();
    let loaded: Growth = serde_json::from_value(state.clone()).unwrap();
    let [saved, loaded] = [growth, loaded].map(|mut growth| {
        growth.observe_at(3_600.0, 44.0).unwrap();
        growth.reach(FULL, None, Probability::P90)
    });
    assert_eq!(saved, loaded);
    state["history"]["groups"][7]["time"] = 5.0.into();
    assert!(serde_json::from_value::<Growth>(state).unwrap_err().to_string().contains("damaged"));
}

fn awkward_rows() -> impl Strategy<Value = Vec<(f64, Option<f64>)>> {
    let step = prop_oneof![20 => Just(3_600.0), 1 => prop::sample::select(&[0.0, 1e-300, 1e-3, DAY, 1e9, 1e55][..])];
    let value = prop_oneof![10 => -3.0..3.0, 3 => Just(0.0), 1 => prop::sample::select(&[-50.0, 1e-300, 1e60, -1e60][..])];
    prop::collection::vec((step, prop::option::weighted(0.9, value)), 0..120)
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn any_rows_get_an_answer_in_order(
        rows in awkward_rows(),
        period in prop::sample::select(&[1e-300, 14_400.0, 1e60][..]),
        threshold in prop::sample::select(&[0.0, 4.0, -4.0, 1e60][..]),
    ) {
        let (mut growth, mut time) = (Growth::with_period(period).unwrap(), 0.0);
        for (step, value) in rows {
            time += step;
            match value {
                Some(value) => growth.observe_at(time, value).unwrap(),
                None => growth.observe_gap_at(time).unwrap(),
            }
        }
        let reach = growth.reach(threshold, None, Probability::P90).unwrap();
        prop_assert!(days(&reach).is_sorted() && days(&reach)[0] >= 0.0, "{:?}", reach.answer);
        prop_assert!(reach.path.iter().all(|point| point.outlook.forecast.is_some_and(f64::is_finite)));
    }
}
