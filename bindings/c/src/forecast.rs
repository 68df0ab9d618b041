//! A forecast of a runtime or a wait, as C is given it.

use predict_core::Probability;
use predict_core::jobs::{self, Wait};

use crate::pointers::{Growable, Output, array};
use crate::status::{Failure, Result};

const MAX_QUANTILES: usize = 1_024;

/// What kind of answer a forecast is. Take one that you do not know as unknown.
#[repr(u32)]
#[derive(Clone, Copy, Debug)]
pub enum Answer {
    /// There is nothing to go by: no request, and no job like it has finished.
    Unknown = 0,
    /// The figures are set.
    Known = 1,
    /// Of a wait: the job is held.
    Held = 2,
    /// Of a wait: another job must end first.
    Dependency = 3,
    /// Of a wait: the job may not start before `not_before`.
    NotBefore = 4,
}

/// The distribution of a runtime or a wait. A figure that is not known is NaN.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct Forecast {
    /// `sizeof(foresched_forecast)`.
    pub size: usize,
    /// Yours to set: levels above 0 and below 1, at which you want quantiles, or NULL.
    pub levels: *const f64,
    /// Yours to set: room for a quantile at each level, or NULL.
    pub quantiles: *mut f64,
    /// Yours to set: how many levels there are, up to 1,024.
    pub quantile_count: usize,
    /// Yours to set: a time whose `chance` you want, or 0.
    pub within: f64,
    /// A `foresched_answer`.
    pub answer: u64,
    /// The expected time.
    pub mean: f64,
    /// The time that it is as likely to pass as not, unless `underestimate_cost` leans it.
    pub median: f64,
    /// The time that holds for the predictor's `level` of the jobs.
    pub upper: f64,
    /// The chance that the time is no more than `within`.
    pub chance: f64,
    /// When the job becomes eligible, if that is the answer.
    pub not_before: f64,
}

// SAFETY: it begins with its size, and has only numbers and raw pointers.
unsafe impl Growable for Forecast {}

/// A caller's [`Forecast`] that has been checked, and is ready to be filled in.
pub(crate) struct Wanted {
    output: Output<Forecast>,
    /// A copy, since the quantiles may be written over them.
    levels: Vec<Probability>,
}

impl Wanted {
    /// # Safety
    /// `out`, and each pointer in it, follows the header's rules for as long as the result lives.
    pub(crate) unsafe fn new(out: *mut Forecast) -> Result<Self> {
        // SAFETY: the caller's promise is the same.
        let output = unsafe { Output::new(out, "forecast") }?;
        let Forecast { levels, quantiles, quantile_count, within, .. } = output.value;
        // SAFETY: the caller vouches for the array.
        let levels = unsafe { array(levels, quantile_count, MAX_QUANTILES, "forecast.levels") }?;
        if quantile_count > 0 && quantiles.is_null() {
            return Err(Failure::null("forecast.quantiles"));
        }
        if within.is_nan() || within < 0.0 {
            return Err(Failure::value("forecast.within", "0 or more", within));
        }
        let levels = levels.iter().map(|&level| probability(level, "each of forecast.levels"));
        Ok(Self { output, levels: levels.collect::<Result<_>>()? })
    }

    pub(crate) fn give_runtime(self, runtime: Option<jobs::Forecast>) {
        self.give(runtime.map_or(Wait::Unknown, Wait::Expected));
    }

    pub(crate) fn give(mut self, wait: Wait) {
        let (out, forecast) = (&mut self.output.value, wait.forecast());
        let (answer, not_before) = match wait {
            Wait::Expected(_) => (Answer::Known, f64::NAN),
            Wait::Held => (Answer::Held, f64::NAN),
            Wait::After(_) => (Answer::Dependency, f64::NAN),
            Wait::NotBefore(time) => (Answer::NotBefore, time.as_f64()),
            _ => (Answer::Unknown, f64::NAN),
        };
        (out.answer, out.not_before) = (answer as u64, not_before);
        out.mean = forecast.map_or(f64::NAN, |forecast| forecast.mean());
        out.median = forecast.map_or(f64::NAN, |forecast| forecast.median());
        out.upper = forecast.and_then(|forecast| forecast.upper()).unwrap_or(f64::NAN);
        let timed = forecast.filter(|_| out.within > 0.0);
        out.chance = timed.map_or(f64::NAN, |forecast| forecast.chance_within(out.within));
        for (index, &level) in self.levels.iter().enumerate() {
            let quantile = forecast.map_or(f64::NAN, |forecast| forecast.quantile(level));
            // SAFETY: `new` saw that it is not NULL, and was promised room for every level.
            unsafe { out.quantiles.add(index).write(quantile) };
        }
        self.output.write();
    }
}

pub(crate) fn probability(value: f64, name: &str) -> Result<Probability> {
    Probability::new(value).map_err(|_| Failure::value(name, "between 0 and 1", value))
}
