use rand::{Rng, SeedableRng};
use rand_distr::StandardNormal;
use rand_pcg::Pcg64Mcg;

/// The crate's one generator.
#[derive(Clone, Debug)]
pub(crate) struct Random(Pcg64Mcg);

impl Random {
    /// One of the independent streams of `seed`, so that work can be split without changing its
    /// draws.
    pub(crate) fn new(seed: u64, stream: u64) -> Self {
        let key: u64 = Pcg64Mcg::seed_from_u64(seed).random();
        Self(Pcg64Mcg::seed_from_u64(key.wrapping_add(stream)))
    }

    /// A draw from the open interval (0, 1).
    pub(crate) fn uniform(&mut self) -> f64 {
        self.0.sample(rand::distr::Open01)
    }

    pub(crate) fn normal(&mut self) -> f64 {
        self.0.sample(StandardNormal)
    }

    /// A position, drawn in proportion to `weights`.
    pub(crate) fn pick(&mut self, weights: &[f64]) -> usize {
        locate(weights, self.uniform() * weights.iter().sum::<f64>()).0
    }
}

/// The position at which the running sum of `weights` passes `level`, and how far through that
/// weight it does.
///
/// A weight of zero is never chosen, even when rounding leaves `level` past the total.
pub(crate) fn locate(weights: &[f64], mut level: f64) -> (usize, f64) {
    for (position, &weight) in weights.iter().enumerate() {
        if level < weight {
            return (position, level / weight);
        }
        level -= weight;
    }
    (weights.iter().rposition(|&weight| weight > 0.0).unwrap_or(0), 1.0)
}
