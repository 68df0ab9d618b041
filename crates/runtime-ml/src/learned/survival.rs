//! How much longer jobs run once they have reached some age.

use super::outlook::Outlook;
use super::tuning::survival::{BINS, MEMORY, PRIOR_HAZARD, REACH, SPREADS};
use crate::boost::Lanes;

const WIDTH: f32 = 3.0 * REACH / BINS as f32;

/// The median and the bound that a job was given at submission, as log times.
#[derive(Clone, Copy, Debug)]
pub(super) struct LogForecast {
    pub(super) median: f32,
    pub(super) upper: f32,
}

/// A life table of log runtime less its forecast median.
///
/// A job killed at its limit is censored: it counts as having reached each bin up to its end, and
/// as ending in none. So limits do not teach the table that jobs end of themselves.
#[derive(Clone, Debug)]
pub(super) struct LifeTable(pub(super) [[Bin; BINS]; SPREADS.len() + 1]);

#[derive(Clone, Copy, Debug)]
pub(super) struct Bin {
    pub(super) reached: f32,
    pub(super) ended: f32,
}

impl Default for LifeTable {
    fn default() -> Self {
        Self([[Bin { reached: 1.0, ended: PRIOR_HAZARD }; _]; _])
    }
}

fn class(forecast: LogForecast) -> usize {
    SPREADS.partition_point(|&spread| spread < forecast.upper - forecast.median)
}

/// Where a log runtime falls, in bins.
fn position(forecast: LogForecast, runtime: f32) -> f32 {
    (runtime - forecast.median + REACH) / WIDTH
}

impl LifeTable {
    pub(super) fn observe(&mut self, forecast: LogForecast, runtime: f32, censored: bool) {
        let end = position(forecast, runtime).clamp(0.0, BINS as f32 - 0.5);
        let bins = &mut self.0[class(forecast)][..=end as usize];
        for (index, bin) in bins.iter_mut().enumerate() {
            let is_last = index == end as usize;
            bin.reached += if is_last && censored { end.fract() } else { 1.0 };
            bin.ended += f32::from(is_last && !censored);
            if bin.reached > MEMORY {
                *bin = Bin { reached: bin.reached / 2.0, ended: bin.ended / 2.0 };
            }
        }
    }

    /// The forecast for a job that is still running at `age` and will be stopped at `limit`, with
    /// its quantiles at `levels`. All are log times.
    pub(super) fn given_age(
        &self,
        forecast: LogForecast,
        age: f32,
        limit: f32,
        levels: Lanes,
    ) -> Outlook {
        let bins = &self.0[class(forecast)];
        let first = position(forecast, age).floor();
        let (mut from, mut alive, mut mean) = (age, 1.0, 0.0);
        let mut quantiles = [None; 8];
        for step in 0..BINS {
            let index = first + step as f32;
            let to = (forecast.median - REACH + (index + 1.0) * WIDTH).min(limit).max(from);
            let hazard = bins
                .get(index.max(0.0) as usize)
                .map_or(PRIOR_HAZARD, |bin| bin.ended / bin.reached);
            let ending = alive * (hazard * (to - from) / WIDTH).min(1.0);
            for (quantile, level) in quantiles.iter_mut().zip(levels) {
                if quantile.is_none() && alive - ending < 1.0 - level {
                    *quantile = Some(from + (to - from) * (alive - (1.0 - level)) / ending);
                }
            }
            mean += ending * libm::expf(from.midpoint(to) - age);
            (from, alive) = (to, alive - ending);
            if from >= limit || alive < 1e-4 {
                break;
            }
        }
        let mean = age + libm::logf(mean + alive * libm::expf(from - age));
        Outlook {
            quantiles: quantiles.map(|quantile| quantile.unwrap_or(from)),
            mean,
            longest: limit,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const FORECAST: LogForecast = LogForecast { median: 5.0, upper: 6.0 };
    const LEVELS: Lanes = [0.5, 0.9, 0.9, 0.9, 0.9, 0.9, 0.9, 0.9];

    /// Log runtimes spread evenly from 5 to 9, of which those past `limit` are killed there.
    fn table(limit: impl Fn(usize) -> f32) -> LifeTable {
        let mut table = LifeTable::default();
        for job in 0..3_000 {
            let needed = 5.0 + (job * 37 % 400) as f32 / 100.0;
            table.observe(FORECAST, needed.min(limit(job)), needed >= limit(job));
        }
        table
    }

    #[test]
    fn the_median_is_that_of_the_jobs_that_got_so_far() {
        let revised = table(|_| 99.0).given_age(FORECAST, 7.0, f32::INFINITY, LEVELS);
        assert!(
            (revised.quantiles[0] - 8.0).abs() < 0.05 && (revised.quantiles[1] - 8.8).abs() < 0.05,
            "{revised:?}"
        );
        // The mean of e^x from 7 to 9.
        assert!((revised.mean - 8.161).abs() < 0.05, "{revised:?}");
    }

    #[test]
    fn killed_jobs_do_not_shorten_the_others() {
        let table = table(|job| if job % 3 == 0 { 99.0 } else { 7.4 });
        assert!(
            (table.given_age(FORECAST, 7.0, f32::INFINITY, LEVELS).quantiles[0] - 8.0).abs() < 0.1
        );
        assert_eq!(table.given_age(FORECAST, 7.0, 7.4, LEVELS).quantiles[0], 7.4);
    }
}
