//! Named columns, early stopping and importance.

use predict_core::Probability;
use runtime_ml::boost::{BoostedTrees, Booster, BoosterParams, Dataset, Loss};
use runtime_ml::{Error, Table, Unwatched};

use crate::support::*;

const NAMES: [&str; 5] = ["size", "depth", "noise", "user", "shift"];

/// The columns with these `names`, in their order.
fn table(rows: std::ops::Range<u32>, names: &[&str]) -> Table {
    let mut table = Table::new(rows.len());
    for &name in names {
        let rows = rows.clone();
        table = match name {
            "size" => table.with_numeric_column(name, rows.map(|row| row % 11)),
            "depth" => table.with_numeric_column(name, rows.map(|row| row % 7)),
            "user" => table.with_categorical_column(name, rows.map(|row| (row % 3).to_string())),
            "shift" => table.with_categorical_column(name, rows.map(|row| (row % 2).to_string())),
            _ => table.with_numeric_column(name, rows.map(|row| noise(row + 9_999))),
        }
        .unwrap();
    }
    table
}

fn noise(row: u32) -> f64 {
    (runtime_ml::Label::from_number(row.into()).and(1).get() % 1_000) as f64 / 100.0
}

fn targets(rows: std::ops::Range<u32>) -> Vec<f64> {
    rows.map(|row| f64::from(10 * (row % 11) + 2 * (row % 7) + 15 * (row % 3)) + noise(row))
        .collect()
}

fn booster(loss: Loss, trees: usize) -> Booster {
    BoosterParams::default()
        .with_loss(loss)
        .with_trees(trees)
        .with_learning_rate(0.3)
        .check()
        .unwrap()
}

fn fitted() -> BoostedTrees {
    booster(Loss::Squared, 30)
        .fit(&table(0..600, &NAMES), &targets(0..600), &mut Unwatched)
        .unwrap()
}

fn finds_columns_by_name(model: &dyn runtime_ml::Model) {
    let predict = |names: &[&str]| model.predict(&table(600..700, names));
    let expected = predict(&NAMES).unwrap();
    assert_eq!(predict(&["shift", "noise", "extra", "depth", "user", "size"]).unwrap(), expected);
    let missing = Error::MissingColumn { name: "depth".into(), kind: "numeric" };
    assert_eq!(predict(&["size", "extra", "noise", "user", "shift"]), Err(missing.clone()));
    let rest = table(600..700, &["size", "noise", "user", "shift"]);
    for other in [
        rest.clone().with_numbers(vec![1.0; 100]),
        rest.with_categorical_column("depth", ["1"; 100]),
    ] {
        assert_eq!(model.predict(&other.unwrap()), Err(missing.clone()));
    }
}

#[test]
fn the_booster_finds_its_columns_by_name() {
    finds_columns_by_name(&fitted());
}

#[cfg(feature = "study")]
#[test]
fn every_model_of_the_study_finds_its_columns_by_name() {
    use runtime_ml::Regressor;
    use runtime_ml::study::*;

    let targets = targets(0..200);
    for algorithm in Algorithm::ALL {
        let regressor = algorithm.regressor(Encoding::OneHot, 0);
        let model = regressor.fit_model(&table(0..200, &NAMES), &targets, &mut Unwatched).unwrap();
        finds_columns_by_name(&*model);
    }
    let numeric: [&dyn Regressor; 3] =
        [&Linear::LeastSquares, &NearestNeighbours { count: 3 }, &TreeEnsemble::decision_tree()];
    for regressor in numeric {
        let [straight, swapped] =
            [["size", "depth"], ["depth", "size"]].map(|names| table(0..200, &names));
        let model = regressor.fit_model(&straight, &targets, &mut Unwatched).unwrap();
        assert_eq!(model.predict(&swapped).unwrap(), model.predict(&straight).unwrap());
    }
}

#[cfg(feature = "serde")]
#[test]
fn names_and_gains_are_saved() {
    let model = fitted();
    let json = serde_json::to_string(&model).unwrap();
    let binary = postcard::to_allocvec(&model).unwrap();
    let reloaded: [BoostedTrees; 2] =
        [serde_json::from_str(&json).unwrap(), postcard::from_bytes(&binary).unwrap()];
    for reloaded in reloaded {
        finds_columns_by_name(&reloaded);
        assert_eq!(reloaded.importance(), model.importance());
    }
    assert!(serde_json::from_str::<BoostedTrees>(&json.replace("depth", "size")).is_err());
}

#[cfg(feature = "serde")]
#[test]
fn a_booster_that_was_saved_without_names_opens_and_goes_by_place() {
    let json = r#"{"shape": {"numbers": 2, "categories": 0}, "encoder": {"groupings": []},
        "trees": [{"splits": [{"column": 1, "border": 0.5}], "leaves": [-1.0, 1.0]}],
        "start": 10.0, "log_link": false}"#;
    let tree = (vec![(1_usize, 0.5_f32)], vec![-1.0_f32, 1.0]);
    let by_place = ((2_usize, 0_usize), (Vec::<u8>::new(),), vec![tree], 10.0_f64, false);
    // What follows a model in a file of the user's own must be left unread.
    let binary = postcard::to_allocvec(&(&by_place, 7_u8)).unwrap();
    let (binary, after): (BoostedTrees, u8) = postcard::from_bytes(&binary).unwrap();
    assert_eq!(after, 7);
    let list = rmp_serde::from_slice(&rmp_serde::to_vec(&by_place).unwrap()).unwrap();
    for model in [serde_json::from_str(json).unwrap(), binary, list] {
        assert_eq!(model.predict(&table(0..2, &["size", "depth"])).unwrap(), [9.0, 11.0]);
        let most = &model.importance()[0];
        assert_eq!((most.column.as_str(), most.gain, most.splits), ("numbers[1]", 0.0, 1));
    }
}

#[test]
fn a_bad_column_is_named() {
    let repeated = table(0..2, &["size"]).with_categorical_column("size", ["a", "b"]);
    assert_eq!(repeated.unwrap_err(), Error::RepeatedColumn("size".into()));
    let short = Table::new(2).with_numeric_column("size", [1.0]).unwrap_err();
    assert_eq!(short.to_string(), r#"the column "size" has 1 values, and the table has 2 rows"#);
}

#[test]
fn early_stopping_keeps_the_best_of_the_trees_that_a_plain_fit_grows() {
    let (training, known) = (table(0..300, &NAMES), targets(0..300));
    let held_out = table(300..600, &["shift", "user", "noise", "depth", "size"]);
    let (truth, weights): (_, Vec<f64>) = (targets(300..600), (0..300).map(noise).collect());
    let quantile = Loss::Quantile { level: Probability::P90, smoothing: 1.0 };
    type Formula = fn(f64, f64) -> f64;
    let losses: [(Loss, Formula); 6] = [
        (Loss::Squared, |y, m| (y - m).powi(2)),
        (Loss::Asymmetric { under: 3.0 }, |y, m| (y - m).powi(2) * if y > m { 3.0 } else { 1.0 }),
        (quantile, |y, m| if y > m { 0.9 * (y - m) } else { 0.1 * (m - y) }),
        (Loss::Tweedie { power: 1.0 }, |y, m| 2.0 * (y * (y / m).ln() - y + m)),
        (Loss::Tweedie { power: 1.5 }, |y, m| 4.0 * (y.sqrt() - m.sqrt()).powi(2) / m.sqrt()),
        (Loss::Tweedie { power: 2.0 }, |y, m| 2.0 * ((m / y).ln() + y / m - 1.0)),
    ];
    for (loss, of) in losses {
        let validation = Dataset::new(&held_out, &truth).with_weights(&weights);
        let stopped = booster(loss, 5_000)
            .fit_early_stopping(Dataset::new(&training, &known), validation, 10, &mut Unwatched)
            .unwrap();
        assert_eq!(stopped.scores.len(), stopped.best_iteration + 10, "{loss:?}");
        assert!(stopped.scores.iter().all(|&score| score >= stopped.best_score()));

        let plain = booster(loss, stopped.best_iteration).fit(&training, &known, &mut Unwatched);
        let predictions = stopped.model.predict(&held_out).unwrap();
        assert_eq!(plain.unwrap().predict(&held_out).unwrap(), predictions);
        let total: f64 = (0..300).map(|row| weights[row] * of(truth[row], predictions[row])).sum();
        let score = total / weights.iter().sum::<f64>();
        assert!((score / stopped.best_score() - 1.0).abs() < 1e-4, "{loss:?}: {score}");
    }
}

#[test]
fn a_bad_validation_set_is_refused() {
    let (training, known) = (table(0..50, &NAMES), targets(0..50));
    let refusal = |table: &Table, targets: &[f64], patience| {
        let (training, validation) =
            (Dataset::new(&training, &known), Dataset::new(table, targets));
        let booster = booster(Loss::Squared, 5);
        booster.fit_early_stopping(training, validation, patience, &mut Unwatched).unwrap_err()
    };
    assert!(matches!(refusal(&training, &known, 0), Error::Parameter { name: "patience", .. }));
    assert!(matches!(refusal(&training, &known[1..], 3), Error::Length { .. }));
    assert!(matches!(refusal(&table(0..0, &NAMES), &[], 3), Error::NoRows));
    assert!(matches!(refusal(&table(0..50, &["size"]), &known, 3), Error::MissingColumn { .. }));
}

#[test]
fn importance_ranks_the_columns_by_what_they_explain() {
    let ranked: Vec<String> = fitted().importance().into_iter().map(|of| of.column).collect();
    assert_eq!(ranked[..2], ["size", "user"]);

    // One split parts 100 targets of 0 from 100 of 6, and so removes all 1,800 of their squares.
    let (table, _) = uniform(200, |x, _, _| x);
    let table = table.with_numeric_column("odd", (0..200).map(|row| row % 2)).unwrap();
    let targets: Vec<f64> = (0..200).map(|row| f64::from(6 * (row % 2))).collect();
    let stump = BoosterParams::default().with_trees(1).with_depth(1).with_l2(0.0).check().unwrap();
    let all = stump.fit(&table, &targets, &mut Unwatched).unwrap().importance();
    let all: Vec<_> =
        all.iter().map(|of| (of.column.as_str(), of.gain.round(), of.splits)).collect();
    assert_eq!(all, [("odd", 1_800.0, 1), ("numbers[0]", 0.0, 0), ("numbers[1]", 0.0, 0)]);
}
