use super::Probe;
use crate::series::number::{check_time, usable};
use crate::series::{Error, Ewma, Predictor, SortedWindow};

/// The failure rate remembers about ten probes.
const FAILURE_ALPHA: f64 = 0.1;
/// The chance of supplying cores is judged from this many recent forecast errors.
const REMEMBERED_ERRORS: usize = 200;

/// What is known of one site, and what is expected at its next probe.
///
/// Forecasts are never negative, and are `None` until that quantity has been measured.
#[derive(Clone, Debug)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Profile<P> {
    /// In the order of [`Probe::measurements`].
    streams: [P; 3],
    failures: Ewma,
    core_errors: SortedWindow,
    #[cfg_attr(feature = "serde", serde(deserialize_with = "crate::series::saved::level"))]
    last_probe: Option<f64>,
    #[cfg_attr(feature = "serde", serde(deserialize_with = "crate::series::saved::level"))]
    last_answer: Option<f64>,
}

impl<P: Predictor> Profile<P> {
    pub(super) fn new(predictor: &P) -> Result<Self, Error>
    where
        P: Clone,
    {
        Ok(Self {
            streams: core::array::from_fn(|_| predictor.clone()),
            failures: Ewma::new(FAILURE_ALPHA)?,
            core_errors: SortedWindow::new(REMEMBERED_ERRORS)?,
            last_probe: None,
            last_answer: None,
        })
    }

    pub(super) fn record(&mut self, time: f64, probe: &Probe) -> Result<(), Error> {
        check_time(time, self.last_probe)?;
        probe.check()?;
        self.failures.observe(f64::from(probe.failed))?;
        if let (Some(forecast), Some(found)) = (self.free_cores(), probe.free_cores) {
            self.core_errors.push(found - forecast);
        }
        for (stream, value) in self.streams.iter_mut().zip(probe.measurements()) {
            if value.is_none_or(|value| stream.observe(value).is_err()) {
                stream.observe_gap();
            }
        }
        self.last_probe = Some(time);
        if !probe.failed {
            self.last_answer = Some(time);
        }
        Ok(())
    }

    fn forecast(&self, stream: usize) -> Option<f64> {
        usable(self.streams[stream].predict()).map(|forecast| forecast.max(0.0))
    }

    /// The forecast of the free cores.
    pub fn free_cores(&self) -> Option<f64> {
        self.forecast(0)
    }

    /// The forecast of the queue wait, in seconds.
    pub fn queue_wait(&self) -> Option<f64> {
        self.forecast(1)
    }

    /// The forecast of the response time, in seconds.
    pub fn response_time(&self) -> Option<f64> {
        self.forecast(2)
    }

    /// The share of recent probes that failed, weighted towards the last ten or so.
    pub fn failure_rate(&self) -> Option<f64> {
        self.failures.predict().map(|rate| rate.clamp(0.0, 1.0))
    }

    /// The probability that the site answers its next probe with at least `cores` free.
    ///
    /// It is the chance of an answer, times the share of the last 200 forecast errors that would
    /// leave that many, to the nearest core. It is `None` until the cores have been counted twice.
    pub fn supply_probability(&self, cores: u32) -> Option<f64> {
        let errors = self.core_errors.sorted().len();
        let least_error = f64::from(cores) - 0.5 - self.free_cores()?;
        let too_few = if cores == 0 { 0 } else { self.core_errors.count_below(least_error) };
        let answers = 1.0 - self.failure_rate()?;
        (errors > 0).then(|| answers * (errors - too_few) as f64 / errors as f64)
    }

    /// The time of the last probe that did not fail.
    pub fn last_answer(&self) -> Option<f64> {
        self.last_answer
    }
}
