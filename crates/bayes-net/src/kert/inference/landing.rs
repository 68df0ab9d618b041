//! Sampling given the response time.
//!
//! D is a function of the services, so no free draw ever hits an observed value. Each draw is moved
//! onto that value and weighted by the density of doing so, which needs no tolerance and so adds no
//! bias. A draw can explain the value in four ways: with or without a leak, and with an unobserved
//! service on the critical path (it is moved) or with only observed ones there (it stays as it is).

use super::sampler::{Aim, Sampler};
use crate::gaussian::Moments;
use crate::kert::Leak;
use crate::math::{dot, exp, ln, ln_add, normal_ln_density, same};
use crate::random::Random;
use crate::workflow::Evaluator;

const TRIALS: usize = 256;
const MOST_PATHS: usize = 16;
/// The share of leaks that are drawn as if nothing were observed, in case the aim is poor.
const UNAIMED_LEAKS: f64 = 0.25;

/// What became of one draw.
#[derive(Clone, Copy, Debug)]
pub(super) struct Landed {
    pub(super) ln_weight: f64,
    /// D − f(X).
    pub(super) leak: f64,
    /// The observed services give the response time exactly. That has a probability, which
    /// outweighs any density.
    pub(super) is_exact_hit: bool,
}

pub(super) struct Landing {
    response: f64,
    leak: Leak,
    spreads: Vec<f64>,
    /// The mean and variance of the leak, given the response time, if the formula were Gaussian.
    likely_leak: (f64, f64),
}

impl Landing {
    pub(super) fn new(
        sampler: &mut dyn Sampler,
        evaluator: &mut Evaluator<'_>,
        leak: Leak,
        response: f64,
        seed: u64,
    ) -> Self {
        let target = response - leak.probability * leak.mean;
        let mut random = Random::new(seed, u64::MAX);
        let aim = take_aim(sampler, evaluator, target, &mut random);
        sampler.aim(&aim, &mut |aimed| take_aim(aimed, evaluator, target, &mut random).shortfall);
        let (noise, excess) = (leak.sd * leak.sd, response - target + aim.shortfall - leak.mean);
        let share = noise / (noise + aim.variance);
        let likely_leak =
            (leak.mean + share * excess, (1.5 * share * aim.variance).max(1e-12 * noise));
        Self { response, leak, spreads: aim.spreads, likely_leak }
    }

    /// Turns the free draw in `values` into one that gives the response time.
    pub(super) fn settle(
        &self,
        sampler: &dyn Sampler,
        evaluator: &mut Evaluator<'_>,
        random: &mut Random,
        values: &mut [f64],
    ) -> Landed {
        let Leak { probability, mean, sd } = self.leak;
        let time = evaluator.time(values);
        evaluator.find_slopes();
        let mut kept = Landed {
            ln_weight: f64::NEG_INFINITY,
            leak: self.response - time,
            is_exact_hit: false,
        };
        if dot(&evaluator.slopes, &self.spreads) == 0.0 {
            if probability < 1.0 && same(time, self.response) {
                return Landed { ln_weight: 0.0, is_exact_hit: true, ..kept };
            }
            kept.ln_weight = ln(probability) + normal_ln_density(kept.leak, mean, sd * sd);
        }
        // One of the ways is kept, in proportion to its weight, and carries the weight of them all.
        let free = values.to_vec();
        for (chance, leaks) in [(1.0 - probability, false), (probability, true)] {
            if chance == 0.0 {
                continue;
            }
            let (leak, ln_ratio) = if leaks { self.draw_leak(random) } else { (0.0, 0.0) };
            let mut moved = free.clone();
            let landed = sampler.land(evaluator, self.response - leak, random, &mut moved);
            let Some(ln_density) = landed.filter(|density| density.is_finite()) else { continue };
            let ln_weight = ln(chance) + ln_ratio + ln_density;
            kept.ln_weight = ln_add(kept.ln_weight, ln_weight);
            if random.uniform() < exp(ln_weight - kept.ln_weight) {
                values.copy_from_slice(&moved);
                kept.leak = leak;
            }
        }
        kept
    }

    /// A leak, and the log of its importance weight.
    fn draw_leak(&self, random: &mut Random) -> (f64, f64) {
        let prior = (self.leak.mean, self.leak.sd * self.leak.sd);
        let (mean, variance) =
            if random.uniform() < UNAIMED_LEAKS { prior } else { self.likely_leak };
        let leak = mean + variance.sqrt() * random.normal();
        let density = |(mean, variance)| normal_ln_density(leak, mean, variance);
        let proposed = ln_add(
            ln(UNAIMED_LEAKS) + density(prior),
            ln(1.0 - UNAIMED_LEAKS) + density(self.likely_leak),
        );
        (leak, density(prior) - proposed)
    }
}

/// Moves trial draws to `target` by slowing every unobserved service alike, and notes which paths
/// get there.
fn take_aim(
    sampler: &dyn Sampler,
    evaluator: &mut Evaluator<'_>,
    target: f64,
    random: &mut Random,
) -> Aim {
    let spreads = sampler.spreads();
    let mut values = vec![0.0; spreads.len()];
    let (mut paths, mut shortfalls) = (Vec::<(Vec<f64>, f64)>::new(), Vec::new());
    for _ in 0..TRIALS {
        sampler.draw(random, &mut values);
        evaluator.draw_route(random);
        let Some(distance) = evaluator.reach(&mut values, &spreads, target) else { continue };
        shortfalls.push(distance * dot(&evaluator.slopes, &spreads));
        let slope = |at: usize| {
            evaluator.slopes.get(at).filter(|_| spreads[at] > 0.0).copied().unwrap_or(0.0)
        };
        let path: Vec<_> = (0..spreads.len()).map(slope).collect();
        match paths.iter_mut().find(|(known, _)| *known == path) {
            Some((_, count)) => *count += 1.0,
            None => paths.push((path, 1.0)),
        }
    }
    let mut slopes = vec![0.0; spreads.len()];
    for (path, share) in &mut paths {
        *share /= shortfalls.len() as f64;
        slopes.iter_mut().zip(path).for_each(|(mean, slope)| *mean += *share * *slope);
    }
    paths.sort_by(|a, b| b.1.total_cmp(&a.1));
    paths.truncate(MOST_PATHS);
    let shortfalls = Moments::of(&[&shortfalls]);
    let variance =
        if shortfalls.count < 10.0 { dot(&spreads, &spreads) } else { shortfalls.variance(0) };
    Aim { spreads, slopes, paths, shortfall: shortfalls.means[0], variance }
}
