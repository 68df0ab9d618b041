use std::collections::BTreeMap;

use predict_core::jobs::Seconds;

use super::Preemption;

/// Amounts of [named](super::resource_named) resources, with memory in bytes.
pub type Amounts = BTreeMap<String, u64>;

/// What running jobs may hold. Beside resources, an amount may be of `jobs`, `node` or `billing`.
///
/// The first of these levels that sets a limit applies: a job's partition's QOS, its own QOS, its user,
/// and then its account and those above. Totals apply at the user and at every account above it.
#[derive(Clone, Debug, Default, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(default, deny_unknown_fields))]
#[non_exhaustive]
pub struct Limits {
    /// All jobs together: Slurm's `Grp` limits.
    #[cfg_attr(feature = "serde", serde(skip_serializing_if = "super::is_default"))]
    #[cfg_attr(feature = "serde", serde(with = "super::units::amounts"))]
    pub total: Amounts,
    /// The jobs of each user.
    #[cfg_attr(feature = "serde", serde(skip_serializing_if = "super::is_default"))]
    #[cfg_attr(feature = "serde", serde(with = "super::units::amounts"))]
    pub per_user: Amounts,
    /// The jobs of each account.
    #[cfg_attr(feature = "serde", serde(skip_serializing_if = "super::is_default"))]
    #[cfg_attr(feature = "serde", serde(with = "super::units::amounts"))]
    pub per_account: Amounts,
    /// One job.
    #[cfg_attr(feature = "serde", serde(skip_serializing_if = "super::is_default"))]
    #[cfg_attr(feature = "serde", serde(with = "super::units::amounts"))]
    pub per_job: Amounts,
    /// The longest limit that a job may ask for.
    #[cfg_attr(feature = "serde", serde(skip_serializing_if = "super::is_default"))]
    #[cfg_attr(feature = "serde", serde(with = "super::units::some_length"))]
    pub max_time: Option<Seconds>,
}

/// A quality of service.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(deny_unknown_fields))]
#[non_exhaustive]
pub struct Qos {
    /// As the log spells it.
    pub name: String,
    /// Its part in a job's priority, as a share of the highest QOS's.
    #[cfg_attr(feature = "serde", serde(default, skip_serializing_if = "super::is_default"))]
    pub priority: u32,
    /// What its jobs' usage is multiplied by in fair share; 1 if there is none.
    #[cfg_attr(feature = "serde", serde(default, skip_serializing_if = "super::is_default"))]
    pub usage_factor: Option<f64>,
    /// Whether its jobs may be longer than their partition allows: Slurm's `PartitionTimeLimit`.
    #[cfg_attr(feature = "serde", serde(default, skip_serializing_if = "super::is_default"))]
    pub overrides_partition_time: bool,
    /// The QOS whose jobs must make room for its own.
    #[cfg_attr(feature = "serde", serde(default, skip_serializing_if = "super::is_default"))]
    pub preempts: Vec<String>,
    /// What happens to its jobs when they must make room. With none they are cancelled.
    #[cfg_attr(feature = "serde", serde(default, skip_serializing_if = "super::is_default"))]
    pub preemption: Option<Preemption>,
    /// How long its jobs go on once they are cancelled for another.
    #[cfg_attr(feature = "serde", serde(default, skip_serializing_if = "super::is_default"))]
    #[cfg_attr(feature = "serde", serde(with = "super::units::some_length"))]
    pub grace: Option<Seconds>,
    /// What its jobs may hold.
    #[cfg_attr(feature = "serde", serde(default, skip_serializing_if = "super::is_default"))]
    pub limits: Limits,
}

/// An account, in the tree of fair share and limits.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(deny_unknown_fields))]
#[non_exhaustive]
pub struct Account {
    /// As the log spells it.
    pub name: String,
    /// The account above it, which must be listed earlier. With none it is at the top.
    #[cfg_attr(feature = "serde", serde(default, skip_serializing_if = "super::is_default"))]
    pub parent: Option<String>,
    /// Its shares among its siblings.
    #[cfg_attr(feature = "serde", serde(default = "super::one"))]
    #[cfg_attr(feature = "serde", serde(skip_serializing_if = "super::is_one"))]
    pub shares: u32,
    /// Its part in a job's priority, as a share of the highest. With none it is its parent's.
    #[cfg_attr(feature = "serde", serde(default, skip_serializing_if = "super::is_default"))]
    pub priority: Option<u32>,
    /// Its users who have one share and no limits of their own. Idle users count in Fair Tree too.
    #[cfg_attr(feature = "serde", serde(default, skip_serializing_if = "super::is_default"))]
    pub users: Vec<String>,
    /// What its jobs, and those of the accounts below, may hold.
    #[cfg_attr(feature = "serde", serde(default, skip_serializing_if = "super::is_default"))]
    pub limits: Limits,
}

/// A user within one account: Slurm's association.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(deny_unknown_fields))]
#[non_exhaustive]
pub struct User {
    /// As the log spells it.
    pub name: String,
    /// The account. With none, this is for the jobs that name no account.
    #[cfg_attr(feature = "serde", serde(default, skip_serializing_if = "super::is_default"))]
    pub account: Option<String>,
    /// Its shares among the account's users and accounts.
    #[cfg_attr(feature = "serde", serde(default = "super::one"))]
    #[cfg_attr(feature = "serde", serde(skip_serializing_if = "super::is_one"))]
    pub shares: u32,
    /// Its part in a job's priority. With none it is its account's.
    #[cfg_attr(feature = "serde", serde(default, skip_serializing_if = "super::is_default"))]
    pub priority: Option<u32>,
    /// What its jobs may hold.
    #[cfg_attr(feature = "serde", serde(default, skip_serializing_if = "super::is_default"))]
    pub limits: Limits,
}

impl Qos {
    /// One with no priority and no limits.
    pub fn new(name: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            priority: 0,
            usage_factor: None,
            overrides_partition_time: false,
            preempts: Vec::new(),
            preemption: None,
            grace: None,
            limits: Limits::default(),
        }
    }
}

impl Account {
    /// One at the top, with one share and no limits.
    pub fn new(name: impl Into<String>) -> Self {
        let (name, limits) = (name.into(), Limits::default());
        Self { name, parent: None, shares: 1, priority: None, users: Vec::new(), limits }
    }
}

impl User {
    /// One with one share and no limits.
    pub fn new(name: impl Into<String>, account: Option<String>) -> Self {
        Self { name: name.into(), account, shares: 1, priority: None, limits: Limits::default() }
    }
}
