use predict_core::jobs::Seconds;

/// When Slurm's two schedulers make their passes, and how far each looks. The defaults are Slurm's.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(default, deny_unknown_fields))]
#[non_exhaustive]
pub struct Scheduler {
    /// How often the main scheduler goes through the whole queue: `sched_interval`.
    #[cfg_attr(feature = "serde", serde(with = "super::units::length"))]
    pub interval: Seconds,
    /// How many jobs it tries after a submission or an end: `default_queue_depth`.
    pub depth: u32,
    /// How long it may put off the pass after a submission: `batch_sched_delay`.
    #[cfg_attr(feature = "serde", serde(with = "super::units::length"))]
    pub submit_delay: Seconds,
    /// How long it takes to notice an end or a submission. Slurm's is half a second on average; a
    /// scheduler that works in cycles takes far longer.
    #[cfg_attr(feature = "serde", serde(with = "super::units::length"))]
    pub reaction: Seconds,
    /// Whether there is a backfill scheduler.
    pub backfill: bool,
    /// How often it makes a pass: `bf_interval`.
    #[cfg_attr(feature = "serde", serde(with = "super::units::length"))]
    pub backfill_interval: Seconds,
    /// How many jobs it tries: `bf_max_job_test`.
    pub backfill_depth: u32,
    /// How many of one user: `bf_max_job_user`.
    #[cfg_attr(feature = "serde", serde(skip_serializing_if = "super::is_default"))]
    pub backfill_user_depth: Option<u32>,
    /// How many of one partition: `bf_max_job_part`.
    #[cfg_attr(feature = "serde", serde(skip_serializing_if = "super::is_default"))]
    pub backfill_partition_depth: Option<u32>,
    /// How many tasks of one array it reserves nodes for: `bf_max_job_array_resv`.
    pub backfill_array_depth: u32,
    /// How many waiting jobs hold reservations, among partitions that share nodes. Slurm reserves
    /// for all that it tries, and EASY backfilling for one.
    #[cfg_attr(feature = "serde", serde(skip_serializing_if = "super::is_default"))]
    pub reservations: Option<u32>,
    /// How far ahead it reserves nodes: `bf_window`.
    #[cfg_attr(feature = "serde", serde(with = "super::units::length"))]
    pub backfill_window: Seconds,
    /// What it rounds reservations to: `bf_resolution`.
    #[cfg_attr(feature = "serde", serde(with = "super::units::length"))]
    pub backfill_resolution: Seconds,
}

impl Default for Scheduler {
    fn default() -> Self {
        Self {
            interval: Seconds::MINUTE,
            depth: 100,
            submit_delay: Seconds::new(3),
            reaction: Seconds::from_millis(500),
            backfill: true,
            backfill_interval: Seconds::new(30),
            backfill_depth: 500,
            backfill_user_depth: None,
            backfill_partition_depth: None,
            backfill_array_depth: 20,
            reservations: None,
            backfill_window: Seconds::DAY,
            backfill_resolution: Seconds::MINUTE,
        }
    }
}

/// Slurm's multifactor priority: each weight times a factor from 0 to 1, summed.
///
/// Jobs of equal priority go in submit order. So with no weights, which is the default, it is
/// Slurm's basic priority.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(default, deny_unknown_fields))]
#[non_exhaustive]
pub struct Weights {
    /// Of the time since a job became eligible, as a share of `max_age`.
    #[cfg_attr(feature = "serde", serde(skip_serializing_if = "super::is_default"))]
    pub age: u32,
    /// Of its user's rank in its account under Fair Tree.
    #[cfg_attr(feature = "serde", serde(skip_serializing_if = "super::is_default"))]
    pub fair_share: u32,
    /// Of the mean of its shares of the machine's nodes and CPUs.
    #[cfg_attr(feature = "serde", serde(skip_serializing_if = "super::is_default"))]
    pub size: u32,
    /// Of its wait as a share of its wait and limit together, so that short jobs rise faster. Slurm
    /// has no such factor; Maui and others do.
    #[cfg_attr(feature = "serde", serde(skip_serializing_if = "super::is_default"))]
    pub expansion: u32,
    /// Of its partition's priority.
    #[cfg_attr(feature = "serde", serde(skip_serializing_if = "super::is_default"))]
    pub partition: u32,
    /// Of its QOS's priority.
    #[cfg_attr(feature = "serde", serde(skip_serializing_if = "super::is_default"))]
    pub qos: u32,
    /// Of its user's or account's priority.
    #[cfg_attr(feature = "serde", serde(skip_serializing_if = "super::is_default"))]
    pub association: u32,
    /// Whether size counts for small jobs and not for large ones.
    #[cfg_attr(feature = "serde", serde(skip_serializing_if = "super::is_default"))]
    pub favour_small: bool,
    /// The wait from which age adds no more.
    #[cfg_attr(feature = "serde", serde(with = "super::units::length"))]
    pub max_age: Seconds,
    /// The time in which past usage counts for half; 0 never to forget it.
    #[cfg_attr(feature = "serde", serde(with = "super::units::length"))]
    pub half_life: Seconds,
    /// How often priorities are recomputed.
    #[cfg_attr(feature = "serde", serde(with = "super::units::length"))]
    pub period: Seconds,
    /// The rule of the policy `site-predictive`, if it is not the [usual one](Self::factor_rule).
    #[cfg_attr(feature = "serde", serde(skip_serializing_if = "Option::is_none"))]
    pub site_factor: Option<super::FactorRule>,
}

impl Weights {
    /// The rule that is set, or else the one that suits these weights.
    pub fn factor_rule(&self) -> super::FactorRule {
        let usual = if self.fair_share > 0 {
            super::FactorRule::BREVITY
        } else {
            super::FactorRule::URGENCY
        };
        self.site_factor.unwrap_or(usual)
    }
}

impl Default for Weights {
    fn default() -> Self {
        Self {
            age: 0,
            fair_share: 0,
            size: 0,
            expansion: 0,
            partition: 0,
            qos: 0,
            association: 0,
            favour_small: false,
            max_age: Seconds::DAY * 7,
            half_life: Seconds::DAY * 7,
            period: Seconds::MINUTE * 5,
            site_factor: None,
        }
    }
}
