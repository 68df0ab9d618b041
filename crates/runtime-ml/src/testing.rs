//! What the unit tests share.

use proptest::test_runner::{Config, RngSeed};
use rand::{Rng, SeedableRng};
use rand_pcg::Pcg64Mcg;

use crate::columns::Columns;
use crate::{Label, Table};

pub(crate) fn seeded() -> Config {
    Config { rng_seed: RngSeed::Fixed(7), ..Config::default() }
}

/// Ten numeric and two categorical columns with gaps, and a positive target that depends on both.
pub(crate) fn mixed_table(rows: usize) -> (Table, Vec<f64>) {
    let mut random = Pcg64Mcg::seed_from_u64(1);
    let mut number = || if random.random_bool(0.05) { f32::NAN } else { random.random() };
    let numbers: Vec<Vec<f32>> = (0..10).map(|_| (0..rows).map(|_| number()).collect()).collect();
    let column = |kinds: usize| {
        (0..rows).map(|row| Some(Label::from_number((row % kinds) as u64))).collect()
    };
    let targets =
        (0..rows).map(|row| f64::from(numbers[0][row].max(0.1)) * (1 + row % 7) as f64).collect();
    let (columns, categories) = (Columns::unnamed(10, 2), vec![column(7), column(5)]);
    (Table { rows, columns, numbers, categories }, targets)
}

/// Every instruction set that this processor has.
pub(crate) fn instruction_sets() -> Vec<pulp::Arch> {
    let mut sets = vec![pulp::Arch::Scalar, pulp::Arch::new()];
    #[cfg(target_arch = "x86_64")]
    sets.extend(pulp::x86::V3::try_new().map(pulp::Arch::V3));
    sets
}
