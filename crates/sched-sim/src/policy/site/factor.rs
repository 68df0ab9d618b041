//! The site factor that forecasts add to Slurm's priorities.

use predict_core::jobs::{Forecast, Seconds};

use crate::site::{FactorForm, Weights};

/// The factor's range where the site's weights give it no scale.
const LEAST_RANGE: u64 = 10_000;
/// Slurm takes a site factor up to 2^31 - 3, and its priorities must not overflow.
const MOST_RANGE: u64 = 1 << 30;
/// The logarithms of the urgencies that are told apart.
const URGENCIES: std::ops::Range<f64> = -12.0..6.0;
/// Added to every wait, so that new jobs are ordered too.
const HEAD_START: f64 = 600.0;

/// Under [`FactorForm::Brevity`], a job goes first after this many times the longest wait.
const LONG_PATIENCE: i64 = 6;

/// What the [`SiteFactor`] needs to know of a job.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct WaitingJob {
    /// How long it has been eligible.
    pub wait: Seconds,
    /// Its runtime, as forecast. With none, it is taken to run to its limit.
    pub forecast: Option<Forecast>,
    /// Its time limit, or [`Seconds::NEVER`].
    pub limit: Seconds,
    /// The CPUs that it asks for.
    pub cpus: u32,
}

/// The priority that `site-predictive` adds to a waiting job, in the simulator and on a real Slurm,
/// where it is set with `scontrol update job=ID SiteFactor=N`.
///
/// Short and small jobs rise first, by the weights' [rule](Weights::factor_rule). The factor grows with
/// the logarithm of a measure of the job, over a range that is the rule's strength times the sum of the
/// site's weights for age, fair share and size. A QOS or partition that outweighs twice that range
/// still comes first.
///
/// - Under *urgency* the measure is the job's wait over its expected length and the square root of
///   its CPUs.
/// - Under *brevity* it is the fourth root of its wait, over its expected length and its CPUs to the
///   power 0.75. The square of its wait over the longest so far is added to the logarithm.
///
/// Nobody starves. A job that has waited for the [`patience`](Self::patience) gets the
/// [`highest`](Self::highest) factor whatever its forecast, and among such jobs the order is the
/// site's own. No time limit is changed.
///
/// ```
/// use predict_core::jobs::{Forecast, Seconds};
/// use sched_sim::policy::{SiteFactor, WaitingJob};
/// use sched_sim::site::Weights;
///
/// let mut weights = Weights::default();
/// (weights.age, weights.fair_share) = (1_000, 10_000);
/// let mut factor = SiteFactor::new(&weights);
/// factor.record_wait(Seconds::DAY);
///
/// let long = WaitingJob { wait: Seconds::HOUR, forecast: None, limit: Seconds::DAY, cpus: 16 };
/// let short = WaitingJob { forecast: Forecast::point(300.0), ..long };
/// assert!(factor.of(&short) > factor.of(&long));
/// assert_eq!(factor.of(&WaitingJob { wait: factor.patience(), ..long }), factor.highest());
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct SiteFactor {
    form: FactorForm,
    range: u32,
    longest_wait: Seconds,
}

impl SiteFactor {
    /// The factor for a site with these priority weights, where no job is yet known to have waited.
    pub fn new(weights: &Weights) -> Self {
        let own = [weights.age, weights.fair_share, weights.size, weights.expansion];
        let range = match own.into_iter().map(u64::from).sum() {
            0 => LEAST_RANGE,
            sum => sum,
        };
        let rule = weights.factor_rule();
        let range = ((range as f64 * rule.strength) as u64).min(MOST_RANGE / 2);
        Self { form: rule.form, range: range as u32, longest_wait: Seconds::ZERO }
    }

    /// Notes how long a job waited before it started, which suits the patience to the site.
    pub fn record_wait(&mut self, wait: Seconds) {
        self.longest_wait = self.longest_wait.max(wait);
    }

    /// The wait after which a job goes first. Under urgency that is half the longest that was
    /// recorded, from an hour to three days. Under brevity it is six times the longest, or six hours.
    pub fn patience(&self) -> Seconds {
        match self.form {
            FactorForm::Urgency => {
                Seconds::new(self.longest_wait.whole() / 2).clamp(Seconds::HOUR, Seconds::DAY * 3)
            }
            FactorForm::Brevity => {
                self.longest_wait.clamp(Seconds::HOUR, Seconds::DAY * 365) * LONG_PATIENCE
            }
        }
    }

    /// The factor of a job that has waited for the patience.
    pub fn highest(&self) -> u32 {
        2 * self.range
    }

    /// The factor of a job, from 0 to the highest. With the same forecast it never falls as the job
    /// waits, unless the patience grows.
    #[inline]
    pub fn of(&self, job: &WaitingJob) -> u32 {
        if job.wait >= self.patience() {
            return self.highest();
        }
        let limit = job.limit.as_f64().max(1.0);
        // The mean counts too, so that a job which is probably short but may be very long comes after
        // one that is surely short.
        let [median, mean] = job.forecast.map_or([limit; 2], |forecast| {
            [forecast.median(), forecast.mean()].map(|length| length.clamp(1.0, limit))
        });
        let (wait, cpus) = (job.wait.as_f64().max(0.0), f64::from(job.cpus.max(1)));
        let width = URGENCIES.end - URGENCIES.start;
        let share = |measure: f64| ((measure - URGENCIES.start) / width).clamp(0.0, 1.0);
        let aged = wait + HEAD_START;
        let share = match self.form {
            FactorForm::Urgency => share(0.5 * libm::log(aged * aged / (median * mean * cpus))),
            FactorForm::Brevity => {
                let bulk = mean * cpus / HEAD_START;
                let of_longest = wait * LONG_PATIENCE as f64 / self.patience().as_f64();
                share(0.25 * libm::log(aged / (median * bulk * bulk * bulk)))
                    + of_longest * of_longest / width
            }
        };
        (share.min(2.0) * f64::from(self.range)) as u32
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::site::FactorRule;

    const JOB: WaitingJob =
        WaitingJob { wait: Seconds::MINUTE, forecast: None, limit: Seconds::DAY, cpus: 16 };

    #[test]
    fn short_small_and_old_jobs_come_first() {
        let factors = [0, 1_000]
            .map(|fair_share| SiteFactor::new(&Weights { fair_share, ..Weights::default() }));
        for other in [
            WaitingJob { forecast: Forecast::point(600.0), ..JOB },
            WaitingJob { limit: Seconds::HOUR, ..JOB },
            WaitingJob { cpus: 1, ..JOB },
            WaitingJob { wait: Seconds::MINUTE * 30, ..JOB },
        ] {
            assert!(factors.iter().all(|factor| factor.of(&other) > factor.of(&JOB)), "{other:?}");
        }
        let past_its_limit = WaitingJob { forecast: Forecast::point(1e9), ..JOB };
        assert!(factors.iter().all(|factor| factor.of(&past_its_limit) == factor.of(&JOB)));
    }

    #[test]
    fn under_fair_share_an_old_backlog_does_not_pass_a_light_user_until_it_starves() {
        let mut factor =
            SiteFactor::new(&Weights { age: 1_000, fair_share: 10_000, ..Weights::default() });
        factor.record_wait(Seconds::DAY * 4);
        let lead =
            |days| factor.of(&WaitingJob { wait: Seconds::DAY * days, ..JOB }) - factor.of(&JOB);
        assert!(lead(3) < 2_500 && lead(14) > 10_000, "{:?}", [3, 14].map(lead));
    }

    #[test]
    fn the_patience_follows_the_longest_wait_within_bounds() {
        let mut factor = SiteFactor::new(&Weights::default());
        let patiences = [0, 20, 4, 1_000].map(|hours| {
            factor.record_wait(Seconds::HOUR * hours);
            factor.patience().whole() / 3_600
        });
        assert_eq!(patiences, [1, 10, 10, 72]);
    }

    #[test]
    fn extreme_figures_stay_within_what_slurm_takes() {
        let weights = Weights { age: u32::MAX, fair_share: u32::MAX, ..Weights::default() };
        let brevity = SiteFactor::new(&weights);
        let factor =
            SiteFactor::new(&Weights { site_factor: Some(FactorRule::URGENCY), ..weights });
        assert_eq!(brevity.highest(), factor.highest());
        assert!(factor.highest() < i32::MAX as u32 - 2);
        let endless = WaitingJob { limit: Seconds::NEVER, cpus: u32::MAX, ..JOB };
        let empty = WaitingJob { wait: Seconds::new(-5), limit: Seconds::ZERO, cpus: 0, ..JOB };
        assert_eq!(factor.of(&endless), 0);
        assert_eq!(brevity.of(&WaitingJob { wait: Seconds::ZERO, ..endless }), 0);
        assert_eq!(brevity.of(&WaitingJob { wait: Seconds::NEVER, ..endless }), brevity.highest());
        assert!(factor.of(&empty) <= factor.highest() / 2);
        assert_eq!(factor.of(&WaitingJob { wait: Seconds::NEVER, ..endless }), factor.highest());
    }
}
