//! Version 2's outer part: a predictor in service, with its ledger and its clock. The rules of
//! [`v2`](super::v2) hold here too.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::v2::{Label, Predictor};

#[derive(Serialize, Deserialize)]
pub(crate) struct Model {
    pub(crate) predictor: Predictor,
    /// The waiting and running jobs, by their scheduler's ids.
    pub(crate) ledger: BTreeMap<String, Tracked>,
    pub(crate) clock: Clock,
    pub(crate) submissions: u64,
    pub(crate) time_zone: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Tracked {
    pub(crate) submission: Submission,
    pub(crate) stage: Stage,
    pub(crate) reported: i64,
    pub(crate) since: i64,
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
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Clock {
    pub(crate) now: i64,
    pub(crate) lead: i64,
    pub(crate) far_behind: u8,
}
