use predict_core::jobs::Seconds;

use super::fields::{name, number};
use crate::jobs::SLURM_SAMPLING;
use crate::{Error, ErrorKind};

/// The settings that matter to a program beside Slurm, from `scontrol show config`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Settings {
    /// `ClusterName`.
    pub cluster: String,
    /// The controller's release.
    pub version: String,
    /// `PriorityType`.
    pub priority_type: String,
    /// `PrioritySiteFactorPlugin`, unless there is none.
    pub site_factor_plugin: Option<String>,
    /// `PriorityWeightAge`.
    pub age_weight: u32,
    /// `PriorityWeightFairShare`.
    pub fair_share_weight: u32,
    /// `PriorityWeightJobSize`.
    pub size_weight: u32,
    /// Whether `sacct` has anything to read.
    pub has_accounting: bool,
    /// How often Slurm samples what jobs use, if it does: the tasks' `JobAcctGatherFrequency`.
    pub sampling: Option<Seconds>,
    /// Whether a user needs an association to submit a job.
    pub enforces_associations: bool,
    /// Whether `PrivateData` hides jobs from other users.
    pub jobs_are_private: bool,
    /// The number of `SlurmUser`, who like root may see and change every job.
    pub slurm_user_id: Option<u32>,
}

impl Settings {
    /// Whether a partition that allows or denies an account does the same for those below it, as
    /// from release 23.02.
    pub fn accounts_inherit_access(&self) -> bool {
        self.version
            .split('.')
            .next()
            .and_then(|year| year.parse::<u32>().ok())
            .is_none_or(|year| year >= 23)
    }

    /// The arguments of `scontrol`.
    pub const ARGUMENTS: [&str; 3] = ["--local", "show", "config"];

    /// Reads what it printed.
    ///
    /// # Errors
    /// Text without the cluster's name or `PrivateData`, and a weight that is not a number.
    pub fn read(text: &str) -> Result<Self, Error> {
        let value = |key: &str| {
            let mut pairs = text.lines().filter_map(|line| line.split_once('='));
            pairs
                .find(|(found, _)| found.trim().eq_ignore_ascii_case(key))
                .map(|pair| pair.1.trim())
        };
        let needed = |key| value(key).ok_or(ErrorKind::Empty(key));
        let plugin = |key| name(value(key)?).filter(|plugin| !plugin.ends_with("none"));
        let weight = |key| value(key).map_or(Ok(0), |weight| number(key, weight));
        let user_id = |user: &str| user.strip_suffix(')')?.rsplit_once('(')?.1.parse().ok();
        let intervals = value("JobAcctGatherFrequency").unwrap_or_default().to_lowercase();
        let of_tasks = |interval: &str| interval.trim_start_matches("task=").parse::<u32>().ok();
        let sampling = intervals.split(',').find_map(of_tasks);
        let sampling = sampling.map_or(SLURM_SAMPLING, |seconds| Seconds::new(seconds.into()));
        Ok(Self {
            cluster: needed("ClusterName")?.into(),
            version: value("SLURM_VERSION").unwrap_or_default().into(),
            priority_type: value("PriorityType").unwrap_or_default().into(),
            site_factor_plugin: plugin("PrioritySiteFactorPlugin").map(String::from),
            age_weight: weight("PriorityWeightAge")?,
            fair_share_weight: weight("PriorityWeightFairShare")?,
            size_weight: weight("PriorityWeightJobSize")?,
            has_accounting: plugin("AccountingStorageType").is_some(),
            sampling: plugin("JobAcctGatherType")
                .and(Some(sampling).filter(|&it| it > Seconds::ZERO)),
            enforces_associations: value("AccountingStorageEnforce")
                .is_some_and(|kinds| kinds.contains("associations")),
            jobs_are_private: needed("PrivateData")?.split(',').any(|kind| kind.trim() == "jobs"),
            slurm_user_id: value("SlurmUser").and_then(user_id),
        })
    }

    /// Whether jobs have priorities that `sprio` shows.
    pub fn is_multifactor(&self) -> bool {
        self.priority_type == "priority/multifactor"
    }

    /// Whether `PrivateData` lets a user, who may be unknown, see the job of an `owner`. Slurm also
    /// shows it to operators and coordinators, of whom these settings say nothing.
    pub fn shows_job(&self, owner: u32, user_id: Option<u32>) -> bool {
        !self.jobs_are_private || user_id.is_some_and(|id| id == owner || self.is_administrator(id))
    }

    /// Whether the user with this number is root or `SlurmUser`.
    pub fn is_administrator(&self, user_id: u32) -> bool {
        user_id == 0 || self.slurm_user_id == Some(user_id)
    }
}
