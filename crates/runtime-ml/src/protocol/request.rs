//! What each event does.

use jiff::Timestamp;
use jiff::tz::TimeZone;
use predict_core::jobs::{JobId, Outcome, Seconds, State, Status, Submission};
use predict_core::{Probability, RuntimePredictor};
use serde::Deserialize;
use serde_json::Value;

use super::fields::Fields;
use super::job::describe;
use super::refusal::{Refusal, Result};
use super::reply::{Answer, Overview, Wanted};
use crate::live::{Live, Standing};

const MAX_QUANTILES: usize = 32;

/// One line. Fields that its event does not use are ignored.
#[derive(Debug)]
pub(super) struct Request<'a> {
    fields: &'a Fields,
    zone: &'a TimeZone,
    event: Event,
    id: Option<String>,
    time: Seconds,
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
    pub(super) fn new(fields: &'a Fields, zone: &'a TimeZone, now: Seconds) -> Result<Self> {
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
        Ok(Self { fields, zone, event, id, time: fields.seconds(own_time)?.unwrap_or(now) })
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
            Event::Finish => self.finish(live, self.ending()?)?,
            Event::Cancel => self.finish(live, Status::Cancelled)?,
            Event::Requeue => live.requeue(self.id()?, time)?,
        }
        Ok(Answer::Done { ok: true })
    }

    fn forecast(&self, live: &mut Live) -> Result<Answer> {
        let (wanted, time) = (self.wanted()?, self.time);
        let standing = self.id.as_ref().and_then(|id| live.standing(id).ok());
        let is_id_alone = self.id.is_some() && !self.fields.describes_job();
        let of_new = |live: &Live, job| {
            (live.predictor().forecast(&job), Some(live.wait_if_submitted(&job)))
        };
        let (runtime, wait) = match (self.event, standing) {
            (Event::Submit, _) => {
                let runtime = live.submit(self.id()?, self.new_job(time, live)?)?;
                (runtime, live.wait(self.id()?, time).ok())
            }
            (_, Some(Standing::Running)) => (live.revise(self.id()?, time)?, None),
            (event, _) if is_id_alone || matches!(event, Event::Revise) => {
                (live.revise(self.id()?, time)?, Some(live.wait(self.id()?, time)?))
            }
            (_, Some(_)) => of_new(live, self.changed_job(live)?),
            (_, None) => of_new(live, self.new_job(time, live)?),
        };
        Ok(Answer::Forecast(wanted.of(runtime, wait)))
    }

    fn finish(&self, live: &mut Live, status: Status) -> Result<()> {
        let (id, time) = (self.id()?, self.time);
        let runtime = self.fields.seconds("runtime")?;
        let start = if runtime.is_none() { self.fields.seconds("start_time")? } else { None };
        // Slurm writes a start of 0 for a job that never ran.
        let start = start.filter(|&start| start > Seconds::ZERO);
        let believed = |live: &Live, limit| {
            runtime.or(start.map(|start| live.believed_runtime(id, limit, start, time)))
        };
        match runtime.map(|runtime| time - runtime).or(start) {
            Some(start) if live.job_id(id).is_none() && self.fields.describes_job() => {
                let job =
                    self.new_job(self.fields.seconds("submit_time")?.unwrap_or(start), live)?;
                let runtime = believed(live, job.limit()).unwrap_or_default();
                Ok(live.finish_whole(id, job, time, &Outcome::new(runtime, status))?)
            }
            _ => Ok(live.finish(id, time, status, believed(live, None))?),
        }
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
        if let Ok(instant) = Timestamp::from_second(time.whole()) {
            job.local_time += Seconds::new(self.zone.to_offset(instant).seconds().into());
        }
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
