//! What each event does.

use jiff::tz::TimeZone;
use predict_core::jobs::{JobId, Outcome, Resource, Resources, Seconds, State, Status, Submission};
use predict_core::{Probability, RuntimePredictor};
use serde::Deserialize;
use serde_json::Value;

use super::fields::Fields;
use super::job::describe;
use super::refusal::{Refusal, Result};
use super::reply::{Answer, Overview, Wanted};
use crate::live::{Live, Standing, local_time};
use crate::memory::{FailureCost, MemoryForecast, MemorySummary, Need};

const MAX_QUANTILES: usize = 32;

/// One line. Fields that its event does not use are ignored.
#[derive(Debug)]
pub(super) struct Request<'a> {
    fields: &'a Fields,
    zone: &'a TimeZone,
    event: Event,
    id: Option<String>,
    time: Seconds,
    failure_cost: FailureCost,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Event {
    Submit,
    Update,
    Start,
    Finish,
    Cancel,
    Requeue,
    Forecast,
    Revise,
    Status,
}

impl<'a> Request<'a> {
    pub(super) fn new(
        fields: &'a Fields,
        zone: &'a TimeZone,
        now: Seconds,
        failure_cost: FailureCost,
    ) -> Result<Self> {
        let event = fields.get("event").ok_or(Refusal::Missing("event"))?;
        let event = Event::deserialize(event).map_err(Refusal::UnknownEvent)?;
        fields.check()?;
        let own_time = match event {
            Event::Submit if !fields.has("time") => "submit_time",
            Event::Start if !fields.has("time") => "start_time",
            Event::Finish | Event::Cancel if !fields.has("time") => "end_time",
            _ => "time",
        };
        let id = fields.name("id")?.map(|id| id.text().into_owned());
        let cost = |value: &Value| FailureCost::new(value.as_f64()?).ok();
        let failure_cost =
            fields.read("failure_cost", "from 1 to 1,000", cost)?.unwrap_or(failure_cost);
        let time = fields.seconds(own_time)?.unwrap_or(now);
        Ok(Self { fields, zone, event, id, time, failure_cost })
    }

    /// Whether it only asks, and so changes nothing.
    pub(super) fn is_question(&self) -> bool {
        matches!(self.event, Event::Forecast | Event::Revise | Event::Status)
    }

    pub(super) fn apply(&self, live: &mut Live) -> Result<Answer> {
        let time = self.time;
        match self.event {
            Event::Forecast | Event::Revise | Event::Submit => return self.forecast(live),
            Event::Status => return self.status(live),
            Event::Update => live.update(self.id()?, self.changed_job(live)?)?,
            Event::Start => live.start(self.id()?, time)?,
            Event::Finish => return self.finish(live, self.ending()?),
            Event::Cancel => return self.finish(live, Status::Cancelled),
            Event::Requeue => live.requeue(self.id()?, time)?,
        }
        Ok(Answer::Done { ok: true })
    }

    fn forecast(&self, live: &mut Live) -> Result<Answer> {
        let (wanted, time) = (self.wanted()?, self.time);
        let standing = self.id.as_ref().and_then(|id| live.standing(id).ok());
        let is_id_alone = self.id.is_some() && !self.fields.describes_job();
        let of_new = |live: &Live, job| {
            (live.predictor().forecast(&job), Some(live.wait_if_submitted(&job)), job)
        };
        let (runtime, wait, job) = match (self.event, standing) {
            (Event::Submit, _) => {
                let job = self.new_job(time, live)?;
                let runtime = live.submit(self.id()?, job.clone())?;
                (runtime, live.wait(self.id()?, time).ok(), job)
            }
            (_, Some(Standing::Running)) => {
                (live.revise(self.id()?, time)?, None, live.request(self.id()?)?)
            }
            (event, _) if is_id_alone || matches!(event, Event::Revise) => {
                let id = self.id()?;
                (live.revise(id, time)?, Some(live.wait(id, time)?), live.request(id)?)
            }
            (_, Some(_)) => of_new(live, self.changed_job(live)?),
            (_, None) => of_new(live, self.new_job(time, live)?),
        };
        let memory = live.memory().forecast(&job).map(|forecast| self.memory(&forecast, live));
        Ok(Answer::Forecast(wanted.of(runtime, wait, memory)))
    }

    fn memory(&self, forecast: &MemoryForecast, live: &Live) -> MemorySummary {
        forecast.summary(live.predictor().params().level, self.failure_cost)
    }

    fn finish(&self, live: &mut Live, status: Status) -> Result<Answer> {
        let (id, time, mut outcome) = (self.id()?, self.time, self.outcome(status)?);
        let runtime = self.fields.seconds("runtime")?;
        let start = if runtime.is_none() { self.fields.seconds("start_time")? } else { None };
        // Slurm writes a start of 0 for a job that never ran.
        let start = start.filter(|&start| start > Seconds::ZERO);
        let believed = |live: &Live, limit| {
            runtime.or(start.map(|start| live.believed_runtime(id, limit, start, time)))
        };
        let job = match runtime.map(|runtime| time - runtime).or(start) {
            Some(start) if live.job_id(id).is_none() && self.fields.describes_job() => {
                let job =
                    self.new_job(self.fields.seconds("submit_time")?.unwrap_or(start), live)?;
                outcome.runtime = believed(live, job.limit()).unwrap_or_default();
                live.finish_whole(id, job.clone(), time, &outcome)?;
                Some(job)
            }
            _ => {
                let job = (status == Status::OutOfMemory).then(|| live.request(id).ok()).flatten();
                live.finish_with(id, time, believed(live, None), outcome.clone())?;
                job
            }
        };
        let next = job.and_then(|job| match Need::of(&job, &outcome)? {
            Need::MoreThan(had) => Some(live.memory().forecast(&job)?.after_failure(had)),
            _ => None,
        });
        Ok(match next {
            Some(next) => Answer::RanOut { ok: true, memory: self.memory(&next, live) },
            None => Answer::Done { ok: true },
        })
    }

    /// What the line says of how the job ended, but for its runtime.
    fn outcome(&self, status: Status) -> Result<Outcome> {
        let mut outcome = Outcome::new(Seconds::ZERO, status);
        if let Some(bytes) = self.fields.bytes("peak_bytes")? {
            outcome = outcome.with_peak_memory(bytes);
        }
        if let Some(bytes) = self.fields.bytes("allocated_bytes")? {
            outcome = outcome.with_allocated(Resources::default().with(Resource::MEMORY, bytes));
        }
        Ok(outcome)
    }

    fn status(&self, live: &Live) -> Result<Answer> {
        let Some(id) = &self.id else { return Ok(Answer::Predictor(Overview::of(live))) };
        let state = match live.standing(id)? {
            Standing::Waiting => "waiting",
            Standing::Held => "held",
            Standing::Running => "running",
        };
        Ok(Answer::Job { state })
    }

    fn id(&self) -> Result<&str> {
        self.id.as_deref().ok_or(Refusal::Missing("id"))
    }

    fn new_job(&self, time: Seconds, live: &Live) -> Result<Submission> {
        let mut job = Submission::new(JobId(0), time, 1);
        job.local_time = local_time(self.zone, time);
        describe(job, self.fields, live)
    }

    fn changed_job(&self, live: &Live) -> Result<Submission> {
        let mut job = live.request(self.id()?)?;
        job.time = self.time;
        describe(job, self.fields, live)
    }

    fn ending(&self) -> Result<Status> {
        let state = self.fields.read("status", "a word", Value::as_str)?.unwrap_or_default();
        match State::named(state) {
            State::Ended(status) => Ok(status),
            _ => Err(Refusal::Status(state.chars().take(40).collect())),
        }
    }

    fn wanted(&self) -> Result<Wanted> {
        let level = |value: &Value| {
            let level = value.as_f64().and_then(|level| Probability::new(level).ok());
            level.ok_or_else(|| Refusal::value("each of quantiles", "between 0 and 1", value))
        };
        let levels = self.fields.list("quantiles", MAX_QUANTILES)?;
        Ok(Wanted {
            quantiles: levels.map(|levels| levels.iter().map(level).collect()).transpose()?,
            within: self.fields.seconds("within")?.map(Seconds::as_f64),
        })
    }
}
