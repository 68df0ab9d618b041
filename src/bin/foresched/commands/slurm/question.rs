//! What `when` asks. Any user can send one to `watch`, so it is checked before it is answered.

use anyhow::{Result, ensure};
use nix::unistd::User;
use predict_core::jobs::{
    Constraints, JobId, Label, Resource, Resources, Seconds, Submission, time_limit,
};
use sched_sim::site::hostlist;
use serde::{Deserialize, Serialize};
use trace_formats::slurm::Settings;

/// Of ids, and of users.
const MAX_LISTED: usize = 1_000;
const MAX_CHOICES: usize = 256;
const MAX_PARENTS: usize = 100;
const MAX_NAMED_NODES: usize = 10_000;
const MAX_RESOURCES: usize = 16;
/// These are beyond any machine, and far from overflowing.
const MAX_UNITS: u64 = 100_000_000;
const MAX_BYTES: u64 = 1 << 56;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Question {
    /// The waiting jobs with these ids and of these users. An empty list allows any.
    Waiting { ids: Vec<String>, users: Vec<String> },
    /// A job that is not yet submitted, in each of some partitions.
    New { job: Request, choices: Vec<Choice> },
}

/// What is the same of a new job in every partition.
#[derive(Serialize, Deserialize)]
pub(super) struct Request {
    pub(super) user: String,
    pub(super) account: Option<String>,
    pub(super) qos: Option<String>,
    pub(super) name: Option<String>,
    pub(super) exclusive: bool,
    /// As `sbatch --dependency` takes it.
    pub(super) dependency: Option<String>,
}

/// A partition, with what the job would get there.
#[derive(Serialize, Deserialize)]
pub(super) struct Choice {
    pub(super) partition: String,
    pub(super) limit: Option<Seconds>,
    pub(super) resources: Resources,
    #[serde(default)]
    pub(super) constraints: Constraints,
}

impl Question {
    /// Fails unless it makes sense, and the user with this number may ask it.
    pub(super) fn check(&self, asker: Option<u32>, settings: &Settings) -> Result<()> {
        match self {
            Self::Waiting { ids, users } => {
                let longest = ids.len().max(users.len());
                ensure!(longest <= MAX_LISTED, "expected at most {MAX_LISTED} jobs or users");
                Ok(())
            }
            Self::New { job, choices } => {
                // Another user's forecasts would tell of that user's jobs.
                let is_own = |id: u32| {
                    User::from_uid(id.into()).ok().flatten().is_some_and(|it| it.name == job.user)
                };
                ensure!(
                    !settings.jobs_are_private
                        || asker.is_some_and(|id| settings.is_administrator(id) || is_own(id)),
                    "jobs are private here, so you can ask only about a job of your own"
                );
                ensure!(choices.len() <= MAX_CHOICES, "expected at most {MAX_CHOICES} partitions");
                let parents = job.dependency.as_ref().map_or(0, |list| list.matches(':').count());
                ensure!(
                    parents <= MAX_PARENTS,
                    "expected a dependency on at most {MAX_PARENTS} jobs"
                );
                choices.iter().try_for_each(Choice::check)
            }
        }
    }
}

impl Request {
    pub(super) fn submission(&self, choice: &Choice, time: Seconds) -> Submission {
        let mut job = Submission::new(JobId(0), time, 1)
            .with_resources(choice.resources.clone())
            .with_constraints(choice.constraints.clone())
            .with_exclusive(self.exclusive)
            .with_user(&self.user);
        (job.queue, job.requested_time) = (Some(Label::new(&choice.partition)), choice.limit);
        [job.group, job.qos] = [&self.account, &self.qos].map(|it| it.as_ref().map(Label::new));
        match &self.name {
            Some(name) => job.with_name(name),
            None => job,
        }
    }
}

impl Choice {
    fn check(&self) -> Result<()> {
        let Self { limit, resources, constraints, .. } = self;
        ensure!(limit.and_then(time_limit) == *limit, "expected a limit above 0 and below a year");
        ensure!(resources.procs() > 0, "expected at least one CPU");
        let Constraints { features, licences, on_each_node, .. } = constraints;
        let kinds =
            [resources.iter().count(), features.one_of().len(), licences.len(), on_each_node.len()];
        ensure!(
            kinds.iter().all(|&kinds| kinds <= MAX_RESOURCES),
            "expected at most {MAX_RESOURCES} kinds of resource, licence or feature"
        );
        ensure!(
            constraints.other_partitions.is_empty() && constraints.starts_with.is_none(),
            "expected one job in one partition"
        );
        for list in [&constraints.named_nodes, &constraints.excluded_nodes] {
            ensure!(
                hostlist::expand(list)?.len() <= MAX_NAMED_NODES,
                "expected at most {MAX_NAMED_NODES} nodes in a list"
            );
        }
        let most = |resource| if resource == Resource::MEMORY { MAX_BYTES } else { MAX_UNITS };
        ensure!(
            resources
                .iter()
                .chain(on_each_node.iter().copied())
                .all(|(resource, amount)| amount <= most(resource))
                && licences.iter().all(|&(_, count)| count <= MAX_UNITS)
                && constraints.memory_per_cpu.is_none_or(|bytes| bytes <= MAX_BYTES)
                && u64::from(resources.nodes().unwrap_or(1)) <= MAX_UNITS,
            "expected a size that some machine could have"
        );
        Ok(())
    }
}
