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
//!     let (end, status) = (start + runtime, Default::default());
//!     let phase = Phase::Finished { end, runtime, status, peak_memory: None };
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

use predict_core::jobs::{
    Forecast, Job, JobRecord, Outcome, Phase, Seconds, Status, Submission, Wait,
};
use predict_core::{Probability, Progress, RuntimePredictor};
use runtime_ml::live::Live;
use sched_sim::Timing;

use self::forecast::later;
pub use self::forecast::{NoForecast, NotSimulated, StartForecast, When};
use self::futures::Simulated;
pub use self::machine::LiveMachine;
pub use self::queued::{Queued, WaitsFor};

/// A job that asks for more than is simulated starts before the simulation's bound no more often.
const EARLY: Probability = match Probability::new(0.1) {
    Ok(level) => level,
    Err(_) => unreachable!(),
};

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
    /// cannot be simulated, the jobs that wait their turn get their learned waits.
    pub fn waiting(&self, progress: &mut dyn Progress) -> Vec<(&'a JobRecord, StartForecast)> {
        let simulated = self.simulate(None, progress);
        let waiting =
            self.queue.iter().enumerate().filter(|(_, job)| job.record.phase == Phase::Waiting);
        let forecast = |(place, job): (usize, &Queued<'a>)| {
            let learned = match self.live.wait(&job.record.id, self.now) {
                Ok(Wait::Expected(wait)) => Some(wait),
                Ok(Wait::Unknown) | Err(_) => None,
                // The queue of a later time is not known, so today's stands in for it.
                Ok(_) => self
                    .live
                    .wait_if_submitted(&at_once(self.now, &job.record.submission))
                    .forecast(),
            };
            let simulated = simulated.as_ref().map(|all| &all[place]);
            (
                job.record,
                self.forecast(job, learned, simulated, self.live.latest_forecast(&job.record.id)),
            )
        };
        waiting.map(forecast).collect()
    }

    /// The forecast for `job` if it were submitted now, behind every waiting job. Its own time of
    /// submission is ignored. `progress` is as for [`waiting`](Self::waiting).
    pub fn if_submitted(&self, job: &Submission, progress: &mut dyn Progress) -> StartForecast {
        let dependencies = job.dependencies().iter().copied();
        let mut submission = dependencies.fold(at_once(self.now, job), Submission::with_dependency);
        (submission.eligible, submission.procs) = (job.eligible, job.procs.max(1));
        let learned = self.live.wait_if_submitted(&at_once(self.now, &submission)).forecast();
        let runtime = self.live.predictor().forecast(&submission);
        let trial = [Job {
            submission: submission.clone(),
            outcome: Outcome::new(Seconds::ONE, Status::Unknown),
        }];
        let simulated =
            match self.machine.and_then(|site| site.machine.rejections(&trial).next()?) {
                Some(reason) => Ok(Some(Err(NoForecast::Never(reason)))),
                None => self
                    .simulate(Some((submission.clone(), runtime)), progress)
                    .map(|mut all| all.pop().flatten()),
            };
        let asked = submission.constraints();
        let has_condition = asked.reservation.is_some()
            || !asked.licences.is_empty()
            || !asked.named_nodes.is_empty()
            || !submission.dependencies().is_empty();
        let record =
            JobRecord { id: String::new(), submission, start: None, phase: Phase::Waiting };
        let job = Queued::from(&record).waiting_for(if has_condition {
            WaitsFor::Condition
        } else {
            WaitsFor::Turn
        });
        self.forecast(&job, learned, simulated.as_ref(), runtime)
    }

    /// `learned` is counted from when the job may start.
    fn forecast(
        &self,
        job: &Queued<'_>,
        learned: Option<Forecast>,
        simulated: Result<&Simulated, &NotSimulated>,
        runtime: Option<Forecast>,
    ) -> StartForecast {
        let (begin, not_simulated) = (job.request.earliest_start(), simulated.err().cloned());
        let simulated = simulated.ok().cloned().flatten();
        let timing = simulated.clone().and_then(Result::ok);
        let lacking = || self.machine?.lacks(&job.request).map(String::from);
        let wait = match (&job.waits_for, &simulated, &not_simulated) {
            _ if begin == Seconds::NEVER => Err(NoForecast::Held),
            (WaitsFor::Change, ..) => Err(NoForecast::NeedsChange),
            (WaitsFor::Other(reason), ..) => Err(NoForecast::NotModelled(reason.clone())),
            (WaitsFor::Condition, _, Some(why)) => Err(NoForecast::NotSimulated(why.clone())),
            _ if let Some(what) = job.not_modelled.clone().or_else(lacking) => {
                Err(NoForecast::NotModelled(what))
            }
            (_, Some(Err(why)), _) => Err(why.clone()),
            _ => {
                let simulated = timing.map(|timing| timing.wait);
                learned
                    .map(|learned| self.combine(&job.request, learned, simulated))
                    .ok_or(NoForecast::TooLittleHistory)
            }
        };
        let earliest = timing.map(|timing| later(self.now, timing.wait.quantile(EARLY)));
        let is_likely =
            |timing: &Timing| wait.as_ref().is_ok_and(|wait| wait.median() == timing.wait.median());
        let simulated_end = timing.filter(is_likely).map(|timing| timing.end.median());
        let bound = earliest
            .max(Some(begin))
            .filter(|&time| self.now + Seconds::ONE < time && time < Seconds::NEVER);
        let not_before = bound.filter(|_| wait.is_err());
        StartForecast {
            now: self.now,
            wait,
            not_before,
            runtime,
            limit: job.request.limit(),
            not_simulated,
            simulated_end,
        }
    }

    /// A simulation has the better median, but foresees no new job that will overtake.
    fn combine(
        &self,
        job: &Submission,
        learned: Forecast,
        simulated: Option<Forecast>,
    ) -> Forecast {
        let delay = job.earliest_start() - self.now;
        let learned = if delay > Seconds::ZERO { learned.after(delay) } else { learned };
        match simulated {
            // It joins the queue only then, behind jobs that have not yet been submitted.
            Some(wait) if !job.dependencies().is_empty() => {
                wait.with_later_bound(&wait.followed_by(&learned))
            }
            Some(wait) if delay <= Seconds::ZERO || wait.median() > learned.median() => {
                wait.with_later_bound(&learned)
            }
            _ => learned,
        }
    }
}

/// The job as it would be if it were submitted at `time` and free to start, in the same time zone.
fn at_once(time: Seconds, job: &Submission) -> Submission {
    let mut moved = job.clone().without_dependencies();
    (moved.time, moved.eligible) = (time, None);
    moved.local_time = time + (job.local_time - job.time);
    moved
}
