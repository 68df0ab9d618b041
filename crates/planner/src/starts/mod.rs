//! When the jobs of a live queue will start and end, and when a new one would.
//!
//! A [`Live`] predictor that follows the scheduler forecasts each wait from the waits that it has
//! seen. Given the [machine](LiveMachine) too, the queue is also simulated forward. The simulation
//! then gives the likely start, and the later of the two bounds gives the latest.
//!
//! ```
//! use planner::Unwatched;
//! use planner::starts::Starts;
//! use predict_core::jobs::{JobId, JobRecord, Phase, Seconds, Submission};
//! use runtime_ml::live::{Live, Look, Refits};
//!
//! // Each of 200 jobs waited ten minutes, and one more has just been submitted.
//! let record = |id: u64| {
//!     let submission = Submission::new(JobId(id), Seconds::HOUR * id as i64, 4).with_request(Seconds::HOUR);
//!     JobRecord { id: id.to_string(), submission, start: None, phase: Phase::Waiting }
//! };
//! let ended = (0..200).map(record).map(|job| {
//!     let (start, runtime) = (job.submission.time + Seconds::MINUTE * 10, Seconds::MINUTE);
//!     let phase = Phase::Finished { end: start + runtime, runtime, status: Default::default() };
//!     JobRecord { start: Some(start), phase, ..job }
//! });
//! let (ended, queue, now) = (Vec::from_iter(ended), [record(200)], Seconds::HOUR * 200);
//!
//! let mut live = Live::default();
//! let look = Look { time: now, queue: &queue, accounting: Some(&ended), accounted_until: None };
//! live.follow(look, Refits::AtOnce, &mut Unwatched)?;
//!
//! let forecasts = Starts::new(&live, now, &queue).waiting(&mut Unwatched);
//! let start = forecasts[0].1.start().expect("waits have been seen");
//! assert!((9..=11).contains(&((start.likely - now).whole() / 60)));
//! # Ok::<(), planner::Error>(())
//! ```

mod forecast;
mod futures;
mod machine;
mod queued;

use predict_core::jobs::{Forecast, JobRecord, Phase, Seconds, Submission, Wait};
use predict_core::{Progress, RuntimePredictor};
use runtime_ml::live::Live;

pub use self::forecast::{StartForecast, When};
pub use self::machine::LiveMachine;
pub use self::queued::{Queued, WaitsFor};

/// A scheduler's queue at one moment, to ask about. Asking changes nothing.
#[derive(Clone, Debug)]
pub struct Starts<'a> {
    live: &'a Live,
    now: Seconds,
    queue: Vec<Queued<'a>>,
    machine: Option<&'a LiveMachine>,
}

impl<'a> Starts<'a> {
    /// A queue with more waiting and running jobs than this is not simulated.
    pub const MAX_SIMULATED_JOBS: usize = 2_000;

    /// `queue` has the waiting and running jobs at `now`, and `live` has
    /// [followed](Live::follow) the scheduler up to then.
    pub fn new(
        live: &'a Live,
        now: Seconds,
        queue: impl IntoIterator<Item = impl Into<Queued<'a>>>,
    ) -> Self {
        Self { live, now, queue: queue.into_iter().map(Into::into).collect(), machine: None }
    }

    /// Simulates the queue on `machine` too, which makes the likely starts more exact.
    #[must_use]
    pub fn on(self, machine: &'a LiveMachine) -> Self {
        Self { machine: Some(machine), ..self }
    }

    /// A forecast for each waiting job, in the order of the queue.
    ///
    /// `progress` follows the simulation. If it cancels that, as at a deadline, or if the queue
    /// cannot be simulated, the learned waits stand alone.
    pub fn waiting(&self, progress: &mut dyn Progress) -> Vec<(&'a JobRecord, StartForecast)> {
        let simulated = self.simulated_waits(None, progress);
        let waiting = self.queue.iter().zip(simulated);
        waiting
            .filter(|(job, _)| job.record.phase == Phase::Waiting)
            .map(|(job, simulated)| (job.record, self.forecast(job, simulated)))
            .collect()
    }

    /// The forecast for `job` if it were submitted now, behind every waiting job. Its own time of
    /// submission is ignored. `progress` is as for [`waiting`](Self::waiting).
    pub fn if_submitted(&self, job: &Submission, progress: &mut dyn Progress) -> StartForecast {
        let job = submitted_at(self.now, job);
        let (learned, runtime) =
            (self.live.wait_if_submitted(&job), self.live.predictor().forecast(&job));
        let simulated =
            self.simulated_waits(Some((job.clone(), runtime)), progress).pop().flatten();
        self.combine(&job, learned, simulated, runtime)
    }

    fn forecast(&self, job: &Queued<'_>, simulated: Option<Forecast>) -> StartForecast {
        let JobRecord { id, submission, .. } = job.record;
        let is_held =
            submission.eligible == Some(Seconds::NEVER) || job.waits_for == WaitsFor::Change;
        let learned = if is_held { Ok(Wait::Held) } else { self.live.wait(id, self.now) };
        let runtime = self.live.latest_forecast(id);
        self.combine(submission, learned.unwrap_or(Wait::Unknown), simulated, runtime)
    }

    fn combine(
        &self,
        job: &Submission,
        learned: Wait,
        simulated: Option<Forecast>,
        runtime: Option<Forecast>,
    ) -> StartForecast {
        let (from, wait, is_simulated) = match (learned, simulated) {
            // The queue of that time is not known, so today's stands in for it.
            (Wait::NotBefore(time), _) => {
                let mut at_once = submitted_at(self.now, job);
                at_once.eligible = None;
                (time, self.live.wait_if_submitted(&at_once), false)
            }
            // A simulation has the better median, but foresees no new job that will overtake.
            (Wait::Expected(learned), Some(simulated)) => {
                (self.now, Wait::Expected(simulated.with_later_bound(&learned)), true)
            }
            _ => (self.now, learned, false),
        };
        StartForecast { from, wait, runtime, limit: job.limit(), is_simulated }
    }
}

/// The job as it would be if it were submitted at `time`, in the same time zone.
fn submitted_at(time: Seconds, job: &Submission) -> Submission {
    let mut moved = job.clone();
    (moved.time, moved.local_time) = (time, time + (job.local_time - job.time));
    moved
}
