//! How a mixture turns its members' forecasts into one, and learns from the outcome.

use alloc::{boxed::Box, vec};

use super::consensus::Consensus;
use crate::series::horizon::is_scored;

/// From this many steps ahead, a blend is a [`Consensus`].
const CONSENSUS_STEPS: usize = 8;
/// A memory of about 200 values.
const DISCOUNT: f64 = 0.995;
/// One value adds at most this many times the usual regret, so one spike does not set the weights.
const REGRET_CAP: f64 = 10.0;
/// Remembered regrets are shrunk to this many times the recent ones, so that a storm does not
/// outweigh the calm after it for thousands of values.
const MEMORY_CAP: f64 = 100.0;
const RECENT_RATE: f64 = 0.05;

/// How a [`Mixture`](super::Mixture) combines its members.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Rule {
    /// A weighted mean. The weights are the mean of two ML-Poly rules (Gaillard, Stoltz and van
    /// Erven), one for squared and one for absolute error. Neither has a learning rate to tune.
    /// From 8 steps ahead, it is a trimmed mean weighted by recent absolute errors.
    #[default]
    Blend,
    /// The one member with the least recent squared error, as in the Network Weather Service.
    Best,
}

#[derive(Clone, Debug)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(super) enum Weights {
    Blend { squared: MlPoly, absolute: MlPoly },
    Best(Box<[MeanLoss]>),
    Consensus(Consensus),
}

impl Weights {
    pub(super) fn new(rule: Rule, members: usize, steps: usize) -> Self {
        match rule {
            Rule::Blend if steps >= CONSENSUS_STEPS => {
                Self::Consensus(Consensus::new(members, steps))
            }
            Rule::Blend => {
                Self::Blend { squared: MlPoly::new(members), absolute: MlPoly::new(members) }
            }
            Rule::Best => Self::Best(vec![MeanLoss::default(); members].into()),
        }
    }

    /// Whether enough forecasts `steps` ahead have met their values for the weights to be used.
    #[inline]
    pub(super) fn is_scored(&self, steps: usize) -> bool {
        // The rules with a fixed memory never count beyond it.
        let remembered = steps.min((1.0 / (1.0 - DISCOUNT)) as usize);
        match self {
            Self::Blend { squared, .. } => is_scored(squared.count, remembered),
            Self::Best(losses) => losses.iter().any(|loss| is_scored(loss.count, remembered)),
            Self::Consensus(consensus) => is_scored(consensus.count(), steps),
        }
    }

    /// Combines one forecast a member. Members that have none are left out.
    #[inline]
    pub(super) fn combine(&self, forecasts: impl Iterator<Item = Option<f64>>) -> Option<f64> {
        match self {
            Self::Blend { squared, absolute } => {
                Some(blends(squared, absolute, forecasts)?.iter().sum::<f64>() / 2.0)
            }
            Self::Consensus(consensus) => consensus.combine(forecasts),
            Self::Best(losses) => {
                let awake = forecasts.zip(losses).filter_map(|(x, loss)| Some((x?, loss.get())));
                awake.min_by(|a, b| a.1.total_cmp(&b.1)).map(|(forecast, _)| forecast)
            }
        }
    }

    pub(super) fn learn(&mut self, forecasts: &[Option<f64>], value: f64) {
        match self {
            Self::Blend { squared, absolute } => {
                let Some([first, second]) = blends(squared, absolute, forecasts.iter().copied())
                else {
                    return;
                };
                squared.learn(forecasts, first, first - value);
                let sign = if second == value { 0.0 } else { (second - value).signum() };
                absolute.learn(forecasts, second, sign);
            }
            Self::Consensus(consensus) => consensus.learn(forecasts, value),
            Self::Best(losses) => {
                for (forecast, loss) in forecasts.iter().zip(losses) {
                    if let Some(forecast) = forecast {
                        loss.sum = DISCOUNT * loss.sum + (forecast - value) * (forecast - value);
                        loss.count = DISCOUNT * loss.count + 1.0;
                    }
                }
            }
        }
    }

    #[cfg(feature = "serde")]
    pub(super) fn is_consistent(&self, members: usize) -> bool {
        use crate::series::saved::is_energy;

        match self {
            Self::Blend { squared, absolute } => [squared, absolute].iter().all(|rule| {
                rule.members.len() == members
                    && is_energy(rule.count)
                    && is_energy(rule.recent)
                    && rule.members.iter().all(|m| m.sum.is_finite() && is_energy(m.squares))
            }),
            Self::Consensus(consensus) => consensus.is_consistent(members),
            Self::Best(losses) => {
                losses.len() == members
                    && losses.iter().all(|loss| is_energy(loss.sum) && is_energy(loss.count))
            }
        }
    }
}

/// The forecast of each rule. A rule that favours nobody takes the plain mean.
#[inline]
fn blends(
    squared: &MlPoly,
    absolute: &MlPoly,
    forecasts: impl Iterator<Item = Option<f64>>,
) -> Option<[f64; 2]> {
    // Measuring from one of the forecasts keeps the blend exact when they all agree.
    let mut origin = None;
    let (mut sums, mut totals) = ([0.0; 3], [0.0; 3]);
    for (forecast, (first, second)) in forecasts.zip(squared.members.iter().zip(&absolute.members))
    {
        let Some(forecast) = forecast else { continue };
        let offset = forecast - *origin.get_or_insert(forecast);
        for (rule, weight) in [first.weight(), second.weight(), 1.0].into_iter().enumerate() {
            sums[rule] += weight * offset;
            totals[rule] += weight;
        }
    }
    let origin = origin?;
    Some([0, 1].map(|rule| {
        let weighted = sums[rule] / totals[rule];
        origin + if weighted.is_finite() { weighted } else { sums[2] / totals[2] }
    }))
}

/// Polynomially weighted averaging with a learning rate for each member.
#[derive(Clone, Debug)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(super) struct MlPoly {
    members: Box<[Regret]>,
    count: f64,
    /// The recent mean of each step's largest regret.
    recent: f64,
}

/// How much better the blend would have done by leaning towards a member.
#[derive(Clone, Copy, Debug, Default)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
struct Regret {
    sum: f64,
    squares: f64,
}

impl Regret {
    #[inline]
    fn weight(&self) -> f64 {
        larger(self.sum, 0.0) / (self.squares + f64::MIN_POSITIVE)
    }
}

impl MlPoly {
    fn new(members: usize) -> Self {
        Self { members: vec![Regret::default(); members].into(), count: 0.0, recent: 0.0 }
    }

    /// `slope` is the derivative of the loss at `blend`.
    #[inline]
    fn learn(&mut self, forecasts: &[Option<f64>], blend: f64, slope: f64) {
        let regrets = forecasts.iter().map(|x| x.map_or(0.0, |x| slope * (blend - x)));
        let largest = regrets.clone().map(f64::abs).fold(0.0, larger);
        let most_squares = self.members.iter().map(|member| member.squares).fold(0.0, larger);
        let cap = REGRET_CAP * libm::sqrt(most_squares / larger(self.count, 1.0));
        let scale = if cap > 0.0 && largest > cap { cap / largest } else { 1.0 };
        self.count = DISCOUNT * self.count + 1.0;
        // A step on which nobody could have done better says nothing about the size of regrets.
        if largest > 0.0 {
            self.recent += RECENT_RATE * (scale * largest - self.recent);
        }
        let ceiling = self.count * (MEMORY_CAP * self.recent) * (MEMORY_CAP * self.recent);
        for (member, regret) in self.members.iter_mut().zip(regrets) {
            let regret = scale * regret;
            member.sum = DISCOUNT * member.sum + regret;
            member.squares = DISCOUNT * member.squares + regret * regret;
            if member.squares > ceiling {
                member.sum *= libm::sqrt(ceiling / member.squares);
                member.squares = ceiling;
            }
        }
    }
}

/// `f64::max` without its care for NaN, which costs three more instructions.
#[inline]
fn larger(left: f64, right: f64) -> f64 {
    if left > right { left } else { right }
}

#[derive(Clone, Copy, Debug, Default)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(super) struct MeanLoss {
    sum: f64,
    count: f64,
}

impl MeanLoss {
    fn get(&self) -> f64 {
        if self.count > 0.0 { self.sum / self.count } else { f64::INFINITY }
    }
}
