//! Mostly faults that have been reported against other boosters.

use predict_core::{Cancelled, Probability};
use runtime_ml::boost::{BoostedTrees, BoosterParams, Loss};
use runtime_ml::paper::Features;
use runtime_ml::{Error, Table, Unwatched};

use crate::support::*;

fn fit(loss: Loss, table: &Table, targets: &[f64]) -> BoostedTrees {
    BoosterParams::default()
        .with_loss(loss)
        .check()
        .unwrap()
        .fit(table, targets, &mut Unwatched)
        .unwrap()
}

fn abc(rows: usize) -> BoostedTrees {
    let column = (0..rows).map(|row| category(["A", "B", "C"][row % 3])).collect();
    let targets: Vec<f64> = (0..rows).map(|row| [10.0, 20.0, 30.0][row % 3]).collect();
    fit(Loss::Squared, &Table::new(rows).with_categories(column).unwrap(), &targets)
}

#[test]
fn categories_are_learned_as_such() {
    for rows in [30, 3_000] {
        let model = abc(rows);
        for (name, expected) in [("A", 10.0), ("B", 20.0), ("C", 30.0)] {
            let found = model.predict_row(&[], &[category(name)]).unwrap();
            assert!((found - expected).abs() < 0.5, "{name} is {found} from {rows} rows");
        }
    }
}

#[test]
fn unseen_and_missing_categories_get_the_prior() {
    let column = (0..3_000).map(|row| category(["A", "B"][row % 2])).collect();
    let targets: Vec<f64> = (0..3_000).map(|row| [10.0, 30.0][row % 2]).collect();
    let model = fit(Loss::Squared, &Table::new(3_000).with_categories(column).unwrap(), &targets);
    let unseen = model.predict_row(&[], &[category("Z")]).unwrap();
    assert!((unseen - 20.0).abs() < 3.0, "{unseen}");
    assert_eq!(model.predict_row(&[], &[None]).unwrap(), unseen);
}

#[test]
fn a_combination_is_found_where_neither_category_says_anything() {
    let name = |value: usize| category(&value.to_string());
    let table =
        Table::new(4_000).with_categories((0..4_000).map(|row| name(row % 10)).collect()).unwrap();
    let table = table.with_categories((0..4_000).map(|row| name(row / 10 % 10)).collect()).unwrap();
    let targets: Vec<f64> = (0..4_000).map(|row| f64::from((row + row / 10) % 2)).collect();
    assert!(
        mean_error(&fit(Loss::Squared, &table, &targets).predict(&table).unwrap(), &targets) < 0.05
    );
}

#[test]
fn constant_and_wholly_missing_columns_change_nothing() {
    let (table, targets) = uniform(500, |x, y, _| x + y);
    let padded = table
        .clone()
        .with_numbers(vec![7.0; 500])
        .unwrap()
        .with_numbers(vec![f32::NAN; 500])
        .unwrap();
    let predict = |table: &Table| fit(Loss::Squared, table, &targets).predict(table).unwrap();
    assert_eq!(predict(&table), predict(&padded));

    let blank = Table::new(2)
        .with_numbers(vec![f32::NAN; 2])
        .unwrap()
        .with_categories(vec![None; 2])
        .unwrap();
    assert_eq!(fit(Loss::Squared, &blank, &[1.0, 3.0]).predict(&blank).unwrap(), [2.0, 2.0]);
}

#[test]
fn a_missing_number_can_carry_the_signal() {
    let column = (0..600).map(|row| if row % 3 == 0 { f32::NAN } else { row as f32 }).collect();
    let targets: Vec<f64> = (0..600).map(|row| if row % 3 == 0 { 50.0 } else { 5.0 }).collect();
    let model = fit(Loss::Squared, &Table::new(600).with_numbers(column).unwrap(), &targets);
    let found = [f32::NAN, -1e30].map(|value| model.predict_row(&[value], &[]).unwrap().round());
    assert_eq!(found, [50.0, 5.0]);
}

#[test]
fn each_loss_estimates_its_summary() {
    // The target is spread evenly from 0 to 10 where x is low, and to 20 where it is high.
    let scale = |x: f64| if x < 0.5 { 10.0 } else { 20.0 };
    let (table, targets) = uniform(8_000, |x, _, noise| scale(x) * noise);
    let quantile =
        |level| Loss::Quantile { level: Probability::new(level).unwrap(), smoothing: 0.3 };
    let tweedie = Loss::Tweedie { power: 1.5 };
    // An expectile of an even spread is where 9 (1 - e)² = e².
    let asymmetric = Loss::Asymmetric { under: 9.0 };
    for (loss, share) in [
        (Loss::Squared, 0.5),
        (tweedie, 0.5),
        (asymmetric, 0.75),
        (quantile(0.1), 0.1),
        (quantile(0.9), 0.9),
    ] {
        let booster =
            BoosterParams::default().with_loss(loss).with_depth(2).with_trees(150).check().unwrap();
        let found = booster.fit(&table, &targets, &mut Unwatched).unwrap().predict(&table).unwrap();
        let expected: Vec<f64> =
            table.numbers()[0].iter().map(|&x| share * scale(x.into())).collect();
        assert!(mean_error(&found, &expected) < 0.4, "{loss:?}: {}", mean_error(&found, &expected));
    }
}

#[test]
fn threads_and_single_rows_give_the_same_bits() {
    let jobs = workload(30_000);
    let table =
        Features::new(jobs[0].submission.time).table(jobs.iter().map(|job| &job.submission));
    let targets: Vec<f64> = jobs.iter().map(|job| job.outcome.runtime.as_f64()).collect();
    let booster = BoosterParams::default().with_trees(8).check().unwrap();
    let [one, three] = [1, 3].map(|threads| {
        on_threads(threads, || {
            let model = booster.fit(&table, &targets, &mut Unwatched).unwrap();
            (model.predict(&table).unwrap(), model)
        })
    });
    assert!(one.0 == three.0);
    let numbers: Vec<f32> = table.numbers().iter().map(|column| column[77]).collect();
    let categories: Vec<_> = table.categories().iter().map(|column| column[77]).collect();
    let allocations = allocation_counter::measure(|| {
        assert_eq!(one.1.predict_row(&numbers, &categories), Ok(one.0[77]))
    });
    assert_eq!(allocations.count_total, 0);
}

#[test]
fn a_truncated_model_is_a_shorter_fit() {
    let (table, targets) = uniform(1_000, |x, y, noise| x * y + noise);
    let short = BoosterParams::default().with_trees(40).check().unwrap();
    let short = short.fit(&table, &targets, &mut Unwatched).unwrap().predict(&table);
    assert_eq!(fit(Loss::Squared, &table, &targets).truncated(40).predict(&table), short);
}

#[test]
fn bad_input_is_named() {
    let message = BoosterParams::default().with_depth(9).check().unwrap_err().to_string();
    assert_eq!(message, "depth must be from 1 to 8, found 9");
    let booster = BoosterParams::default().check().unwrap();
    let (table, mut targets) = uniform(10, |x, _, _| x);
    assert_eq!(
        booster.fit(&table, &targets, &mut |_, _| Err(Cancelled)).unwrap_err(),
        Cancelled.into()
    );
    assert!(matches!(abc(30).predict(&table), Err(Error::Length { .. })));
    assert!(matches!(booster.fit(&Table::new(0), &[], &mut Unwatched), Err(Error::NoRows)));
    assert!(matches!(
        booster.fit(&table, &targets[1..], &mut Unwatched),
        Err(Error::Length { .. })
    ));
    targets[4] = f64::NAN;
    assert!(matches!(
        booster.fit(&table, &targets, &mut Unwatched),
        Err(Error::Value { row: 4, .. })
    ));
}

#[test]
fn one_huge_target_does_not_spill_onto_new_rows_of_its_categories() {
    // Only the categories could single the row out, and they say nothing.
    let row = |row: u64, column: u64| {
        Some(runtime_ml::Label::from_number(
            runtime_ml::Label::from_number(row).and(column).get() % (2 + 3 * column),
        ))
    };
    let table = |rows: std::ops::Range<u64>| {
        let columns = (0..3).map(|column| rows.clone().map(|at| row(at, column)).collect());
        columns.fold(Table::new(rows.clone().count()), |table, column| {
            table.with_categories(column).unwrap()
        })
    };
    let mut targets: Vec<f64> = (0..3_000).map(|row| f64::from(row * 37 % 200)).collect();
    targets[1_234] = 3e5;
    for seed in 0..4 {
        let booster = BoosterParams::default().with_trees(100).with_seed(seed).check().unwrap();
        let model = booster.fit(&table(0..3_000), &targets, &mut Unwatched).unwrap();
        let highest = model.predict(&table(3_000..4_000)).unwrap().into_iter().fold(0.0, f64::max);
        assert!(highest < 600.0, "{highest}");
    }
}
