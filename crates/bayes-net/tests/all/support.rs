use bayes_net::kert::{Bins, KertLearner};
use bayes_net::{Table, Workflow};
use proptest::test_runner::{Config, RngSeed};
use rand::{Rng, SeedableRng};
use rand_distr::StandardNormal;
use rand_pcg::Pcg64Mcg;

pub(crate) const EDIAMOND: &str = "X1 + X2 + max(X3 + X5, X4 + X6)";

pub(crate) fn cases(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

pub(crate) fn generator(seed: u64) -> Pcg64Mcg {
    Pcg64Mcg::seed_from_u64(seed)
}

pub(crate) fn normal(random: &mut Pcg64Mcg, mean: f64, sd: f64) -> f64 {
    mean + sd * random.sample::<f64, _>(StandardNormal)
}

#[track_caller]
pub(crate) fn assert_near(found: f64, expected: f64, tolerance: f64) {
    assert!(
        (found - expected).abs() <= tolerance,
        "{found} is not within {tolerance} of {expected}"
    );
}

pub(crate) fn both_kinds() -> [KertLearner; 2] {
    [KertLearner::continuous(), KertLearner::discrete(Bins::Auto)]
}

/// Rows of service times from `draw`, each with the workflow's response time as `D`.
pub(crate) fn simulate(
    workflow: &Workflow,
    rows: usize,
    seed: u64,
    mut draw: impl FnMut(&mut Pcg64Mcg) -> Vec<f64>,
) -> Table {
    let mut table =
        Table::new(workflow.services().iter().map(String::as_str).chain(["D"])).unwrap();
    let mut random = generator(seed);
    for _ in 0..rows {
        let mut row = draw(&mut random);
        row.push(workflow.response_time(&row, random.random()).unwrap());
        table.push(&row).unwrap();
    }
    table
}

/// Independent Gaussian services with these means and deviations.
pub(crate) fn independent(workflow: &Workflow, services: &[(f64, f64)], rows: usize) -> Table {
    simulate(workflow, rows, 1, |random| {
        services.iter().map(|&(mean, sd)| normal(random, mean, sd)).collect()
    })
}

/// Gaussian services that each inherit half of the deviation of those upstream.
pub(crate) fn linked(workflow: &Workflow, rows: usize, seed: u64) -> Table {
    let dag = workflow.upstream();
    simulate(workflow, rows, seed, |random| {
        let mut times = vec![0.0; dag.len()];
        for &service in dag.order() {
            let parents = dag.parents(service);
            let inherited: f64 =
                parents.iter().map(|&parent| (times[parent] - 20.0) / parents.len() as f64).sum();
            times[service] = normal(random, 20.0 + 0.5 * inherited, 2.0 + (service % 3) as f64);
        }
        times
    })
}

/// A copy of `table` with `change(row number, row)` applied to each row.
pub(crate) fn edited(table: &Table, mut change: impl FnMut(usize, &mut [f64])) -> Table {
    let mut copy = Table::new(table.names()).unwrap();
    for (at, mut row) in table.rows().enumerate() {
        change(at, &mut row);
        copy.push(&row).unwrap();
    }
    copy
}

pub(crate) fn slice(table: &Table, names: &[String], rows: std::ops::Range<usize>) -> Table {
    Table::from_columns(
        names.iter().map(|name| (name, table.column(name).unwrap()[rows.clone()].to_vec())),
    )
    .unwrap()
}
