use crate::random::Random;
use crate::workflow::Evaluator;

/// Draws the services given those that were observed. This is all that sampling needs of a kind of
/// model.
pub(super) trait Sampler: Sync {
    /// Fills `values` with a draw, and returns the log of its importance weight.
    fn draw(&self, random: &mut Random, values: &mut [f64]) -> f64;

    /// Roughly each variable's standard deviation, and exactly 0 for one that is observed or
    /// constant.
    fn spreads(&self) -> Vec<f64>;

    /// Prepares for `land`. `shortfall_of` runs more trials, for a sampler that changes its draws
    /// and wants to check.
    fn aim(&mut self, aim: &Aim, shortfall_of: &mut dyn FnMut(&dyn Sampler) -> f64);

    /// Moves a draw to where the formula gives `target`.
    ///
    /// Returns the log of the factor for its weight, whose mean over draws is the density of the
    /// formula at `target`; or `None` if this draw cannot get there.
    fn land(
        &self,
        evaluator: &mut Evaluator<'_>,
        target: f64,
        random: &mut Random,
        values: &mut [f64],
    ) -> Option<f64>;

    /// Writes to `after` the draw `before` as it would be if each variable were scaled and its
    /// children responded.
    fn pass_down(&self, factor: &dyn Fn(usize) -> f64, before: &[f64], after: &mut [f64]);
}

/// What a few trial draws showed of how the unobserved services can produce an observed response
/// time.
///
/// It only steers the sampling. A poor aim widens the standard errors.
pub(super) struct Aim {
    /// As [`Sampler::spreads`].
    pub(super) spreads: Vec<f64>,
    /// The formula's mean slope in each variable, where it meets the response time.
    pub(super) slopes: Vec<f64>,
    /// The slopes along the most frequent critical paths there, each with its share of the trials.
    pub(super) paths: Vec<(Vec<f64>, f64)>,
    /// How far those paths usually fall short of the response time, and the variance of that.
    pub(super) shortfall: f64,
    pub(super) variance: f64,
}
