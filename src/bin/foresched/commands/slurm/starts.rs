//! The answer to a question of `when`, whether a `watch` gives that or `when` itself.

use std::cell::OnceCell;
use std::time::{Duration, Instant};

use planner::starts::{StartForecast, Starts};
use predict_core::jobs::{Seconds, Wait};
use predict_core::{Cancelled, Progress};
use serde::{Deserialize, Serialize};

use super::cluster::Cluster;
use super::question::{Choice, Request};

/// How long one question may spend on simulating.
const PATIENCE: Duration = Duration::from_secs(2);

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

/// A waiting job, whose times are worked out when it is first asked about.
pub(super) struct Entry {
    pub(super) user_id: u32,
    job: Waiting,
    forecast: StartForecast,
    times: OnceCell<Times>,
}

impl From<StartForecast> for Times {
    fn from(forecast: StartForecast) -> Self {
        let (start, end) = (forecast.start(), forecast.end());
        Self {
            median: start.map(|start| start.likely.whole()),
            upper: start.map(|start| start.latest.whole()),
            end_median: end.map(|end| end.likely.whole()),
            end_upper: end.map(|end| end.latest.whole()),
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
        let times = || *self.times.get_or_init(|| self.forecast.into());
        is_chosen.then(|| Waiting { times: times(), ..job.clone() })
    }
}

impl Waiting {
    pub(super) fn array(&self) -> Option<&str> {
        Some(self.id.split_once('_')?.0)
    }
}

impl Cluster {
    fn starts(&self) -> Starts<'_> {
        let starts = Starts::new(&self.live, self.time, self.queue.jobs());
        match &self.machine {
            Some(machine) => starts.on(machine),
            None => starts,
        }
    }

    pub(super) fn waiting(&self) -> Vec<Entry> {
        let forecasts = self.starts().waiting(&mut deadline());
        let jobs = self.queue.waiting().zip(forecasts).map(|((record, listing), (_, forecast))| {
            let job = Waiting {
                id: record.id.clone(),
                user: listing.user.clone(),
                name: listing.name.clone(),
                partition: listing.partitions.clone(),
                held: forecast.wait == Wait::Held,
                reason: listing.reason.clone(),
                times: Times::default(),
            };
            Entry { user_id: listing.user_id, job, forecast, times: OnceCell::new() }
        });
        jobs.collect()
    }

    pub(super) fn prospects(&self, job: &Request, choices: Vec<Choice>) -> Vec<Prospect> {
        let (starts, mut deadline) = (self.starts(), deadline());
        let prospect = |choice: Choice| {
            let mut job = job.submission(&choice, self.time);
            job.local_time = self.local_time();
            let times = starts.if_submitted(&job, &mut deadline).into();
            let Choice { partition, limit, .. } = choice;
            Prospect { partition, limit: limit.map(Seconds::as_f64), refused: None, times }
        };
        choices.into_iter().map(prospect).collect()
    }

    pub(super) fn empty_answer(&self) -> Answer {
        let (cluster, time) = (self.settings.cluster.clone(), self.time.whole());
        Answer { cluster, time, jobs: None, partitions: None }
    }
}

/// Cancels a simulation once the patience has run out.
fn deadline() -> impl Progress {
    let deadline = Instant::now() + PATIENCE;
    move |_, _| if Instant::now() < deadline { Ok(()) } else { Err(Cancelled) }
}
