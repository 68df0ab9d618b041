//! The runtimes of one program in one run.

use std::collections::BTreeSet;

use predict_core::jobs::Label;

use super::programs::{Column, Program, column, mean};
use super::tuning::{LEAST_EXPLAINED, WITHIN_RUN};

#[derive(Clone, Debug)]
pub(super) struct Sample {
    /// In the order of its tasks; never empty.
    pub(super) runtimes: Vec<f64>,
    pub(super) numbers: Vec<Column>,
    pub(super) mean: f64,
    pub(super) longest: f64,
    /// The mean and the standard deviation of their [logs](Self::log).
    pub(super) mean_log: f64,
    pub(super) spread: f64,
}

impl Sample {
    pub(super) fn new(runtimes: Vec<f64>, numbers: Vec<Column>) -> Self {
        let mut sample = Self {
            mean: mean(runtimes.iter().copied()),
            longest: runtimes.iter().copied().fold(0.0, f64::max),
            runtimes,
            numbers,
            mean_log: 0.0,
            spread: 0.0,
        };
        sample.mean_log = mean(sample.logs());
        let variance = mean(sample.logs().map(|log| (log - sample.mean_log).powi(2)));
        sample.spread = variance.sqrt().max(WITHIN_RUN);
        sample
    }

    /// What is added to a runtime before its logarithm is taken, since many are recorded as 0.
    pub(super) fn floor(&self) -> f64 {
        0.1 * self.mean + 1e-3
    }

    pub(super) fn log(&self, runtime: f64) -> f64 {
        (runtime + self.floor()).ln()
    }

    fn logs(&self) -> impl Iterator<Item = f64> {
        self.runtimes.iter().map(|&runtime| self.log(runtime))
    }
}

/// A program's runtime goes as one of its attributes to a power.
#[derive(Clone, Copy, Debug)]
pub(super) struct Scaling {
    pub(super) attribute: Label,
    pub(super) power: f64,
}

impl Scaling {
    /// The attribute that best explains the runtimes in `samples`, if any explains enough.
    pub(super) fn best<'a>(
        program: &Program<'_>,
        samples: impl Iterator<Item = &'a Sample> + Clone,
    ) -> Option<Self> {
        let fitted = program.numbers.iter().filter_map(|own| Self::fit(own.name, samples.clone()));
        fitted.max_by(|a, b| a.1.total_cmp(&b.1)).map(|(scaling, _)| scaling)
    }

    /// A line through the logarithms, and the share of the variance that it explains. Every run
    /// weighs the same, as its tasks are not independent.
    fn fit<'a>(
        attribute: Label,
        samples: impl Iterator<Item = &'a Sample> + Clone,
    ) -> Option<(Self, f64)> {
        // So that attributes which hardly differ explain nothing.
        const RIDGE: f64 = 0.003;
        const SAME_SIZE: f64 = 0.1;
        let runs = samples.filter_map(|sample| Some((column(&sample.numbers, attribute)?, sample)));
        let expect = |of: &dyn Fn(f64, f64) -> f64| {
            mean(runs.clone().map(|(column, sample)| {
                let tasks = column.logs.iter().zip(&sample.runtimes);
                mean(tasks.map(|(&size, runtime)| of(size, (runtime + 0.01).ln())))
            }))
        };
        let (size, time) = (expect(&|size, _| size), expect(&|_, time| time));
        let covariance = expect(&|x, y| (x - size) * (y - time));
        let power = covariance / (expect(&|x, _| (x - size).powi(2)) + RIDGE);
        let explained = power * covariance / expect(&|_, y| (y - time).powi(2));
        // A line passes through any two points, whatever else set those runs apart.
        let logs = runs.flat_map(|(column, _)| &column.logs);
        let levels = BTreeSet::from_iter(logs.map(|log| (log / SAME_SIZE).round() as i64));
        (levels.len() >= 3 && explained >= LEAST_EXPLAINED)
            .then_some((Self { attribute, power: power.clamp(-1.0, 2.0) }, explained))
    }
}
