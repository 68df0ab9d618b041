//! Version 2's outer part: a predictor in service, with its ledger and its clock. The rules of
//! [`v2`](super::v2) hold here too.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::v2::{Label, Predictor};

#[derive(Serialize, Deserialize)]
pub(crate) struct Model {
    pub(crate) predictor: Predictor,
    pub(crate) waits: Option<super::v2_waits::Waits>,
    #[serde(default)]
    pub(crate) memory: super::v2_memory::Memory,
    /// The waiting and running jobs, by their scheduler's ids.
    pub(crate) ledger: BTreeMap<String, Tracked>,
    /// The jobs that were given up, and may yet be taken back.
    #[serde(default)]
    pub(crate) forgotten: BTreeMap<String, Tracked>,
    pub(crate) clock: Clock,
    pub(crate) submissions: u64,
    pub(crate) time_zone: Option<String>,
    /// When the jobs that ended last did so.
    #[serde(default)]
    pub(crate) ended: BTreeMap<String, i64>,
    /// Every job that ended before this has been learned from.
    pub(crate) known_until: Option<i64>,
    #[serde(default)]
    pub(crate) tally: Tally,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Tracked {
    pub(crate) submission: Submission,
    pub(crate) stage: Stage,
    pub(crate) reported: i64,
    pub(crate) submitted: Option<i64>,
    /// When it reached its stage by the clock's calendar; without it, `reported`.
    pub(crate) since: Option<i64>,
    /// What was added to its time of eligibility; without it, the clock's `lead`.
    pub(crate) lead: Option<i64>,
    /// The mean, the median and the bound of its runtime, in seconds, as forecast at its submission.
    pub(crate) first: Option<[f64; 3]>,
    /// The same of its wait.
    pub(crate) first_wait: Option<[f64; 3]>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Stage {
    Waiting,
    Requeued,
    Running,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Submission {
    pub(crate) id: u64,
    pub(crate) time: i64,
    pub(crate) local_time: i64,
    pub(crate) eligible: Option<i64>,
    pub(crate) requested_time: Option<i64>,
    pub(crate) procs: u32,
    pub(crate) nodes: Option<u32>,
    /// In bytes, for the whole job.
    pub(crate) memory: u64,
    /// GPUs whose type may be any.
    pub(crate) gpus: u64,
    /// The name, the type and the amount of each other resource.
    pub(crate) resources: Vec<(Label, Option<Label>, u64)>,
    pub(crate) user: Option<Label>,
    pub(crate) group: Option<Label>,
    pub(crate) executable: Option<Label>,
    pub(crate) family: Option<Label>,
    pub(crate) queue: Option<Label>,
    pub(crate) qos: Option<Label>,
    pub(crate) origin: Option<Label>,
    pub(crate) cluster: Option<Label>,
    /// The array, and the index in it.
    pub(crate) array: Option<(u64, u32)>,
    pub(crate) exclusive: bool,
    /// Each job that it waits for, and whether that must succeed.
    pub(crate) dependencies: Vec<(u64, bool)>,
    /// The attributes, by their names.
    pub(crate) numbers: Vec<(Label, f64)>,
    pub(crate) categories: Vec<(Label, Label)>,
    pub(crate) constraints: Option<Constraints>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Constraints {
    /// A node must have all the features of one of the first, and all nodes the same one of the second.
    pub(crate) any_features: Vec<Vec<Label>>,
    pub(crate) one_feature: Vec<Label>,
    pub(crate) named_nodes: String,
    pub(crate) excluded_nodes: String,
    pub(crate) other_partitions: Vec<Label>,
    pub(crate) licences: Vec<(Label, u64)>,
    pub(crate) reservation: Option<Label>,
    pub(crate) array_limit: Option<u32>,
    pub(crate) cpus_per_task: Option<u32>,
    pub(crate) may_spread: bool,
    /// The name, the type and the amount of each resource.
    pub(crate) on_each_node: Vec<(Label, Option<Label>, u64)>,
    pub(crate) memory_per_cpu: Option<u64>,
    pub(crate) takes_all_memory: bool,
    pub(crate) starts_with: Option<u64>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Clock {
    pub(crate) now: i64,
    pub(crate) lead: i64,
    pub(crate) support: u32,
    pub(crate) far_ahead: u32,
    pub(crate) far_behind: u32,
    pub(crate) earliest: [i64; 2],
    pub(crate) in_block: u32,
    pub(crate) skew: i64,
    pub(crate) home: Option<Home>,
    pub(crate) landed: i64,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Home {
    pub(crate) calendar: i64,
    pub(crate) skew: i64,
    pub(crate) support: u32,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Tally {
    pub(crate) finished: u64,
    pub(crate) forgotten: u64,
    pub(crate) far_ahead: u64,
    pub(crate) far_behind: u64,
    pub(crate) longest_wait: i64,
    /// Each has a number of jobs, the sum of their log errors, and how many were within the bound.
    pub(crate) runtimes: (u64, f64, u64),
    pub(crate) limits: (u64, f64, u64),
    pub(crate) waits: (u64, f64, u64),
}
