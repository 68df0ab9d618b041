//! The answer to a question of `when`, whether a `watch` gives that or `when` itself.

use std::cell::OnceCell;
use std::time::{Duration, Instant};

use anyhow::Result;
use planner::slurm::{Barred, dependencies, queued};
use planner::starts::{NoForecast, StartForecast, Starts};
use predict_core::jobs::{Seconds, Submission};
use predict_core::{Cancelled, Progress};
use serde::{Deserialize, Serialize};
use trace_formats::site::Access;
use trace_formats::slurm::Settings;
use trace_formats::slurm::squeue::Listing;

use super::cluster::Cluster;
use super::question::{Choice, Request};
use super::viewer::Viewer;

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
    /// Whether it cannot start as things are, and so has no times.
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
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Times {
    pub(super) median: Option<i64>,
    pub(super) upper: Option<i64>,
    pub(super) end_median: Option<i64>,
    pub(super) end_upper: Option<i64>,
    /// Why there are none.
    pub(super) why: Option<String>,
    /// With none, a time before which it is unlikely to start.
    pub(super) not_before: Option<i64>,
}

/// A waiting job, whose times are worked out when it is first asked about.
pub(super) struct Entry {
    user_id: u32,
    job: Waiting,
    forecast: StartForecast,
    times: OnceCell<Times>,
}

impl From<&StartForecast> for Times {
    fn from(forecast: &StartForecast) -> Self {
        let (start, end) = (forecast.start(), forecast.end());
        Self {
            median: start.map(|start| start.likely.whole()),
            upper: start.map(|start| start.latest.whole()),
            end_median: end.map(|end| end.likely.whole()),
            end_upper: end.map(|end| end.latest.whole()),
            why: forecast.wait.as_ref().err().map(NoForecast::to_string),
            not_before: forecast.not_before.map(Seconds::whole),
        }
    }
}

impl Entry {
    /// Whether Slurm would list it for `viewer`, who may have asked for it by its id.
    pub(super) fn is_shown_to(
        &self,
        viewer: &Viewer,
        is_named: bool,
        settings: &Settings,
        access: &[Access],
    ) -> bool {
        let is_listed = || self.job.partition.split(',').any(|name| viewer.sees(name, access));
        settings.shows_job(self.user_id, viewer.id)
            && (is_named || viewer.id == Some(self.user_id) || is_listed())
    }

    /// The job, if `ids` and `users` choose it. An array's id chooses its tasks.
    pub(super) fn among(&self, ids: &[String], users: &[String]) -> Option<Waiting> {
        let (job, array) = (&self.job, self.job.array());
        let is_chosen = (ids.is_empty()
            || ids.iter().any(|id| *id == job.id || Some(&**id) == array))
            && (users.is_empty() || users.contains(&job.user));
        let times = || self.times.get_or_init(|| Times::from(&self.forecast)).clone();
        is_chosen.then(|| Waiting { times: times(), ..job.clone() })
    }
}

impl Prospect {
    pub(super) fn refused(partition: String, limit: Option<Seconds>, why: impl ToString) -> Self {
        let (limit, refused) = (limit.map(Seconds::as_f64), Some(why.to_string()));
        Self { partition, limit, refused, times: Times::default() }
    }
}

impl Waiting {
    pub(super) fn array(&self) -> Option<&str> {
        Some(self.id.split_once('_')?.0)
    }
}

impl Cluster {
    fn starts(&self) -> Starts<'_> {
        let jobs = queued(&self.queue, self.details.as_ref(), &self.live);
        let starts = Starts::new(&self.live, self.time, jobs);
        match (&self.machine, &self.details) {
            (Some(machine), Some(_)) => starts.on(machine),
            _ => starts,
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
                held: forecast.wait.as_ref().is_err_and(NoForecast::is_lasting),
                reason: listing.reason.clone(),
                times: Times::default(),
            };
            Entry { user_id: listing.user_id, job, forecast, times: OnceCell::new() }
        });
        jobs.collect()
    }

    pub(super) fn prospects(
        &self,
        job: &Request,
        choices: Vec<Choice>,
        viewer: &Viewer,
    ) -> Result<Vec<Prospect>> {
        let is_shown = |job: &Listing| self.settings.shows_job(job.user_id, viewer.id);
        let parents = job
            .dependency
            .as_ref()
            .map(|text| dependencies(text, &self.queue, &self.live, is_shown));
        let parents = parents.transpose()?.unwrap_or_default();
        let (starts, mut deadline) = (self.starts(), deadline());
        let prospect = |choice: Choice| {
            if !viewer.may_name(&choice.partition, &self.access) {
                return Prospect::refused(choice.partition, None, Barred::Unknown);
            }
            let mut job = parents
                .iter()
                .copied()
                .fold(job.submission(&choice, self.time), Submission::with_dependency);
            job.local_time = self.local_time();
            let forecast = starts.if_submitted(&job, &mut deadline);
            let Choice { partition, limit, .. } = choice;
            match &forecast.wait {
                Err(why) if why.is_lasting() => Prospect::refused(partition, limit, why),
                _ => Prospect {
                    partition,
                    limit: limit.map(Seconds::as_f64),
                    refused: None,
                    times: Times::from(&forecast),
                },
            }
        };
        Ok(choices.into_iter().map(prospect).collect())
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
