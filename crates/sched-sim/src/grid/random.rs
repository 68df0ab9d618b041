//! The random quantities of the model. They use `libm`, so every platform gives the same bits.

use rand::{Rng, SeedableRng};
use rand_distr::StandardNormal;
use rand_pcg::Pcg64;

use super::STEP;

/// What a stream of random numbers is for. Each has its own, so that changing how often sites are
/// probed, say, does not change the grid.
#[derive(Clone, Copy)]
pub(super) enum Purpose {
    Load,
    Conditions,
    Probes,
    Selection,
    Tasks,
}

pub(super) fn stream(seed: u64, trial: u32, purpose: Purpose) -> Pcg64 {
    let base: u64 = Pcg64::seed_from_u64(seed).random();
    Pcg64::seed_from_u64(base ^ (u64::from(trial) << 8 | purpose as u64))
}

pub(super) fn log_normal(random: &mut Pcg64, median: f64, sigma: f64) -> f64 {
    median * libm::exp(sigma * random.sample::<f64, _>(StandardNormal))
}

/// A standard normal quantity that drifts from step to step.
pub(super) struct Drift {
    value: f64,
    kept: f64,
}

impl Drift {
    /// `memory` is the seconds over which its correlation falls to 1/e.
    pub(super) fn new(random: &mut Pcg64, memory: f64) -> Self {
        Self { value: random.sample(StandardNormal), kept: libm::exp(-f64::from(STEP) / memory) }
    }

    pub(super) fn step(&mut self, random: &mut Pcg64) -> f64 {
        let shock: f64 = random.sample(StandardNormal);
        self.value = self.kept * self.value + (1.0 - self.kept * self.kept).sqrt() * shock;
        self.value
    }
}
