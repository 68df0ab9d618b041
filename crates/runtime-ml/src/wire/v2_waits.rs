//! Version 2's predictor of waits. The rules of [`v2`](super::v2) hold here too, but its log times
//! are ln(seconds + 60).

use serde::{Deserialize, Serialize};

use super::v2::{Calibration, Example, Floats, Generations, Label, Trees};

#[derive(Serialize, Deserialize)]
pub(crate) struct Waits {
    /// The name of each value in a row of features.
    pub(crate) features: Vec<String>,
    /// The name of each of an active job's groups.
    pub(crate) groups: Vec<String>,
    pub(crate) active: Generations<u64, Active>,
    /// Each job that others wait for, with those others.
    pub(crate) dependents: Vec<(u64, Vec<u64>)>,
    pub(crate) history: Generations<Label, Starts>,
    /// The oldest first.
    pub(crate) examples: Vec<Example>,
    pub(crate) trees: Option<Trees>,
    /// How many examples there have been in all.
    pub(crate) learned: u64,
    pub(crate) calibration: Calibration,
    /// The time of the latest event.
    pub(crate) now: i64,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Active {
    /// Each group, and how many starts that will have had when it is this job's turn.
    pub(crate) groups: Vec<(Label, u32)>,
    pub(crate) user: Option<Label>,
    pub(crate) procs: u32,
    pub(crate) gpus: u32,
    pub(crate) megabytes: u32,
    pub(crate) nodes: u32,
    pub(crate) limit: i64,
    pub(crate) expected: i64,
    /// What the site's clocks are ahead of the log's.
    pub(crate) zone: i64,
    pub(crate) eligible: i64,
    /// How many of the jobs that it depends on are active.
    pub(crate) blockers: u32,
    pub(crate) waiting_since: Option<i64>,
    pub(crate) running_since: Option<i64>,
    /// When it will pass its bound.
    pub(crate) deadline: Option<i64>,
    /// When it joins the queue, or is next looked at.
    pub(crate) alarm: Option<i64>,
    /// The times and the features that become examples; `None` if it is to give none.
    pub(crate) looks: Option<Vec<(i64, Floats)>>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Starts {
    pub(crate) count: u32,
    /// The last log wait, and a fast and a slow mean of them.
    pub(crate) waits: [f32; 3],
    pub(crate) last: i64,
    pub(crate) gap: f32,
    /// Jobs, processors, GPUs and megabytes.
    pub(crate) peak: [f32; 4],
    pub(crate) usage: f32,
}
