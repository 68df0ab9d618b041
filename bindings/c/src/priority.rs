//! The priority that `site-predictive` simulates, and that `foresched slurm watch --apply` sets.

use std::ffi::c_char;
use std::mem::MaybeUninit;

use predict_core::jobs::{Forecast, Seconds, time_limit};
use sched_sim::policy::{self, SiteFactor};
use sched_sim::site::{self, FactorRule};

use crate::pointers::{Growable, instant, required, seconds, text};
use crate::predictor::Predictor;
use crate::status::{Failure, Result, Status, guard};

/// What a priority goes by. Under each form, short and small jobs rise first.
#[repr(u32)]
#[derive(Clone, Copy, Debug)]
pub enum Form {
    /// Brevity if there is a weight for fair share, and otherwise urgency.
    Usual = 0,
    /// A job's wait over its length and size.
    Urgency = 1,
    /// Mostly its length and size, until its wait nears the longest.
    Brevity = 2,
}

/// The weights of your scheduler's own priority, to which ours is scaled. If all are 0, ours is
/// scaled as if they summed to 10,000.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct Weights {
    /// `sizeof(foresched_weights)`.
    pub size: usize,
    /// Of a job's age, as Slurm's PriorityWeightAge.
    pub age: u32,
    /// Of its user's fair share, as PriorityWeightFairshare.
    pub fair_share: u32,
    /// Of its size, as PriorityWeightJobSize.
    pub job_size: u32,
    /// Of its wait as a share of its wait and limit together, as Maui has it.
    pub expansion: u32,
    /// A `foresched_form`.
    pub form: u64,
    /// Our range as a multiple of those weights, up to 10. 0 is 1 for urgency and 1.5 for brevity.
    pub strength: f64,
}

// SAFETY: it begins with its size, and has only numbers.
unsafe impl Growable for Weights {}

impl Weights {
    fn factor(self, longest_wait: Seconds) -> Result<SiteFactor> {
        let mut weights = site::Weights::default();
        (weights.age, weights.fair_share) = (self.age, self.fair_share);
        (weights.size, weights.expansion) = (self.job_size, self.expansion);
        let mut rule = match self.form {
            form if form == Form::Usual as u64 => weights.factor_rule(),
            form if form == Form::Urgency as u64 => FactorRule::URGENCY,
            form if form == Form::Brevity as u64 => FactorRule::BREVITY,
            form => return Err(Failure::value("weights.form", "a foresched_form", form)),
        };
        if !(0.0..=FactorRule::MAX_STRENGTH).contains(&self.strength) {
            let expected = format_args!("from 0 to {}", FactorRule::MAX_STRENGTH);
            return Err(Failure::value("weights.strength", expected, self.strength));
        }
        if self.strength > 0.0 {
            rule.strength = self.strength;
        }
        weights.site_factor = Some(rule);
        let mut factor = SiteFactor::new(&weights);
        factor.record_wait(longest_wait);
        Ok(factor)
    }
}

/// What the priority needs to know of a job that no predictor holds.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct WaitingJob {
    /// `sizeof(foresched_waiting_job)`.
    pub size: usize,
    /// How long it has been eligible.
    pub wait: f64,
    /// The longest that any job at the site has waited before it started.
    pub longest_wait: f64,
    /// Its time limit. 0, or 365 days and more, is none.
    pub requested_time: f64,
    /// The median of its runtime. At 0 or NaN it is taken to run to its limit.
    pub median: f64,
    /// The mean of its runtime. At 0 or NaN it is the median.
    pub mean: f64,
    /// Its CPUs in all. 0 is 1.
    pub procs: u64,
}

// SAFETY: it begins with its size, and has only numbers.
unsafe impl Growable for WaitingJob {}

impl WaitingJob {
    fn convert(self) -> Result<policy::WaitingJob> {
        let length = |value: f64, name| match value {
            ..0.0 | f64::INFINITY => Err(Failure::value(name, "in seconds, from 0", value)),
            _ => Ok(Some(value).filter(|&value| value > 0.0)),
        };
        let (median, mean) = (length(self.median, "job.median")?, length(self.mean, "job.mean")?);
        let limit = time_limit(seconds(self.requested_time, "job.requested_time")?);
        Ok(policy::WaitingJob {
            wait: seconds(self.wait, "job.wait")?,
            forecast: median
                .and_then(|median| Forecast::new(mean.unwrap_or(median), median, median)),
            limit: limit.unwrap_or(Seconds::NEVER),
            cpus: self.procs.try_into().unwrap_or(u32::MAX),
        })
    }
}

/// Sets `*out` to what to add to a waiting job's priority, from 0 to twice the range. A job that
/// has waited too long gets the highest whatever its forecast, so none starves.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn foresched_priority(
    weights: *const Weights,
    job: *const WaitingJob,
    out: Option<&mut MaybeUninit<u32>>,
) -> Status {
    guard(|| {
        // SAFETY: the header's rules cover both structs.
        let (weights, job) =
            unsafe { (Weights::read(weights, "weights")?, WaitingJob::read(job, "job")?) };
        let factor = weights.factor(seconds(job.longest_wait, "job.longest_wait")?)?;
        required(out, "out")?.write(factor.of(&job.convert()?));
        Ok(())
    })
}

/// The same at `time`, for a job that `predictor` holds. It looks up the job's latest forecast and
/// makes no new one. A job that is not yet eligible gets the priority of one that has not waited.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn foresched_priority_of(
    predictor: Option<&Predictor>,
    weights: *const Weights,
    id: *const c_char,
    time: f64,
    out: Option<&mut MaybeUninit<u32>>,
) -> Status {
    guard(|| {
        let live = &Predictor::model(predictor)?.live;
        // SAFETY: the header's rules cover the struct and the text.
        let (weights, id) = unsafe { (Weights::read(weights, "weights")?, text(id, "id")?) };
        let request = live.request(id)?;
        let job = policy::WaitingJob {
            wait: instant(time, "time")? - request.earliest_start(),
            forecast: live.latest_forecast(id),
            limit: request.limit().unwrap_or(Seconds::NEVER),
            cpus: request.procs,
        };
        required(out, "out")?.write(weights.factor(live.tally().longest_wait)?.of(&job));
        Ok(())
    })
}

/// Forecasts up to `most` of the waiting jobs anew for `foresched_priority_of`, beginning with those
/// whose forecasts are the oldest. It looks at every job, so call it once a pass.
#[unsafe(no_mangle)]
pub extern "C" fn foresched_refresh_oldest(
    predictor: Option<&mut Predictor>,
    most: usize,
) -> Status {
    guard(|| {
        Predictor::change(predictor, |model| {
            model.live.refresh_oldest(most);
            Ok(())
        })
    })
}
