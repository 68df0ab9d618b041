//! The answer to a question of `when`, whether a `watch` gives that or `when` itself.

use std::cell::OnceCell;
use std::time::Instant;

use predict_core::RuntimePredictor;
use predict_core::jobs::{Forecast, Seconds, Wait};
use serde::{Deserialize, Serialize};

use super::cluster::Cluster;
use super::futures::{PATIENCE, combined};
use super::question::{Choice, Request};
use super::reasons;

#[derive(Serialize, Deserialize)]
pub(super) struct Answer {
    pub(super) cluster: String,
    /// When the queue was looked at.
    pub(super) time: i64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) jobs: Option<Vec<Waiting>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) partitions: Option<Vec<Prospect>>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Waiting {
    pub(super) id: String,
    pub(super) user: String,
    pub(super) name: String,
    pub(super) partition: String,
    /// Whether it is held, waits for another job or cannot start as things are, and so has no times.
    pub(super) held: bool,
    pub(super) reason: String,
    #[serde(flatten)]
    pub(super) times: Times,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Prospect {
    pub(super) partition: String,
    pub(super) limit: Option<f64>,
    /// Why it could not run there.
    pub(super) refused: Option<String>,
    #[serde(flatten)]
    pub(super) times: Times,
}

/// The likely and the latest start and end, in Unix time.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(super) struct Times {
    pub(super) median: Option<i64>,
    pub(super) upper: Option<i64>,
    pub(super) end_median: Option<i64>,
    pub(super) end_upper: Option<i64>,
}

/// What a job's times are worked out from. That takes longer than its forecasts did.
struct Forecasts {
    from: Seconds,
    wait: Wait,
    runtime: Option<Forecast>,
    limit: Option<Seconds>,
}

/// A waiting job, whose times are worked out when it is first asked about.
pub(super) struct Entry {
    pub(super) user_id: u32,
    job: Waiting,
    forecasts: Forecasts,
    times: OnceCell<Times>,
}

impl Forecasts {
    fn times(&self) -> Times {
        let Self { from, wait, runtime, limit } = *self;
        let Some(wait) = wait.forecast() else { return Times::default() };
        let limit = limit.map_or(f64::INFINITY, Seconds::as_f64);
        let at = |seconds: f64| from.whole().saturating_add(seconds.round() as i64);
        let figures = |of: Forecast| [of.median(), of.upper().unwrap_or(of.median())];
        let [likely, latest] = figures(wait);
        let end = runtime.map(|runtime| figures(wait.followed_by(&runtime)));
        let end = end.map(|[median, upper]| {
            let median = median.clamp(likely, likely + limit);
            [median, upper.clamp(latest, latest + limit).max(median)]
        });
        Times {
            median: Some(at(likely)),
            upper: Some(at(latest)),
            end_median: end.map(|end| at(end[0])),
            end_upper: end.map(|end| at(end[1])),
        }
    }
}

impl Entry {
    /// The job, if `ids` and `users` choose it. An array's id chooses its tasks.
    pub(super) fn among(&self, ids: &[String], users: &[String]) -> Option<Waiting> {
        let (job, array) = (&self.job, self.job.array());
        let is_chosen = (ids.is_empty()
            || ids.iter().any(|id| *id == job.id || Some(&**id) == array))
            && (users.is_empty() || users.contains(&job.user));
        let times = || *self.times.get_or_init(|| self.forecasts.times());
        is_chosen.then(|| Waiting { times: times(), ..job.clone() })
    }
}

impl Waiting {
    pub(super) fn array(&self) -> Option<&str> {
        Some(self.id.split_once('_')?.0)
    }
}

impl Cluster {
    pub(super) fn waiting(&self) -> Vec<Entry> {
        let simulated = self.simulated_waits(None, Instant::now() + PATIENCE);
        let jobs = self.queue.waiting().map(|(record, listing)| {
            let held = record.submission.eligible == Some(Seconds::NEVER)
                || reasons::is_lasting(&listing.reason);
            let (from, wait) = match self.live.wait(&record.id, self.time) {
                _ if held => (self.time, Wait::Held),
                // The queue of that time is not known, so today's stands in for it.
                Ok(Wait::NotBefore(time)) => {
                    let mut job = record.submission.clone();
                    (job.time, job.eligible) = (self.time, None);
                    (time, self.live.wait_if_submitted(&job))
                }
                wait => {
                    (self.time, combined(wait.unwrap_or(Wait::Unknown), simulated.get(&*record.id)))
                }
            };
            let runtime = self.live.latest_forecast(&record.id);
            let job = Waiting {
                id: record.id.clone(),
                user: listing.user.clone(),
                name: listing.name.clone(),
                partition: listing.partitions.clone(),
                held,
                reason: listing.reason.clone(),
                times: Times::default(),
            };
            let forecasts = Forecasts { from, wait, runtime, limit: record.submission.limit() };
            Entry { user_id: listing.user_id, job, forecasts, times: OnceCell::new() }
        });
        jobs.collect()
    }

    pub(super) fn prospects(&self, job: &Request, choices: Vec<Choice>) -> Vec<Prospect> {
        let deadline = Instant::now() + PATIENCE;
        let prospect = |choice: Choice| {
            let mut job = job.submission(&choice, self.time);
            job.local_time = self.local_time();
            let Choice { partition, limit, .. } = choice;
            let (wait, runtime) =
                (self.live.wait_if_submitted(&job), self.live.predictor().forecast(&job));
            let wait = combined(wait, self.simulated_waits(Some((job, runtime)), deadline).get(""));
            let times = Forecasts { from: self.time, wait, runtime, limit }.times();
            Prospect { partition, limit: limit.map(Seconds::as_f64), refused: None, times }
        };
        choices.into_iter().map(prospect).collect()
    }

    pub(super) fn empty_answer(&self) -> Answer {
        let (cluster, time) = (self.settings.cluster.clone(), self.time.whole());
        Answer { cluster, time, jobs: None, partitions: None }
    }
}
