//! Version 2: MessagePack, with every field and every feature known by its name.
//!
//! A reader passes over a name that it does not know. So a field can be added without a new
//! version, if it is an `Option` or has `#[serde(default)]`, and so can a feature. No name may be
//! changed, or given another meaning.
//!
//! Times are in milliseconds, labels are their hashes, and a log time is ln(1 + seconds).

use std::num::NonZeroU64;

use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

pub(crate) type Label = NonZeroU64;

#[derive(Serialize, Deserialize)]
pub(crate) struct Predictor {
    pub(crate) params: Params,
    /// The name of each value in a row of features. A split's column is a place in this list.
    pub(crate) features: Vec<String>,
    /// The name of each of an active job's keys.
    pub(crate) keys: Vec<String>,
    pub(crate) history: Generations<Label, Summary>,
    /// By user, the latest job first.
    pub(crate) neighbours: Generations<Option<Label>, Vec<Past>>,
    pub(crate) active: Generations<u64, Active>,
    /// The oldest first.
    pub(crate) examples: Vec<Example>,
    pub(crate) heads: Option<Heads>,
    /// What calibration adds to the bound's log time.
    pub(crate) margin: f32,
    /// When each running job will pass its bound, and its id.
    pub(crate) deadlines: Vec<(i64, u64)>,
    /// How many jobs reached each bin and how many ended in it, for each class of forecast.
    pub(crate) life_table: Vec<Vec<(f32, f32)>>,
    /// How many examples there have been in all.
    pub(crate) finished: u64,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Params {
    pub(crate) level: f64,
    pub(crate) underestimate_cost: f64,
    pub(crate) window: u64,
    pub(crate) seed: u64,
}

/// A map whose old half is the next to be forgotten.
#[derive(Serialize, Deserialize)]
pub(crate) struct Generations<K, V> {
    pub(crate) young: Vec<(K, V)>,
    pub(crate) old: Vec<(K, V)>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Summary {
    pub(crate) outcomes: Option<Outcomes>,
    pub(crate) activity: Option<Activity>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Outcomes {
    pub(crate) count: u32,
    pub(crate) last: f32,
    pub(crate) last_but_one: f32,
    pub(crate) fast_mean: f32,
    pub(crate) slow_mean: f32,
    pub(crate) spread: f32,
    pub(crate) plain_mean: f32,
    pub(crate) last_end: i64,
    pub(crate) last_ending: f32,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Activity {
    pub(crate) waiting: u32,
    pub(crate) running: u32,
    pub(crate) starts: f64,
    pub(crate) last_start: i64,
    pub(crate) last_submit: Option<i64>,
    pub(crate) worked: f32,
    pub(crate) stopped: f32,
    pub(crate) worked_until: i64,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Past {
    pub(crate) request: f32,
    pub(crate) procs: u32,
    pub(crate) executable: u32,
    pub(crate) family: u32,
    pub(crate) rest: u32,
    pub(crate) submitted: i64,
    pub(crate) runtime: f32,
    pub(crate) censored: bool,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Active {
    pub(crate) keys: Vec<Option<Label>>,
    pub(crate) started: Option<i64>,
    pub(crate) outlook: Option<Outlook>,
}

/// A job's features, and its forecast in log times.
#[derive(Serialize, Deserialize)]
pub(crate) struct Outlook {
    pub(crate) features: Floats,
    pub(crate) mean: f32,
    pub(crate) median: f32,
    pub(crate) upper: f32,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Example {
    pub(crate) features: Floats,
    pub(crate) runtime: f32,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Heads {
    pub(crate) mean: Head,
    pub(crate) median: Head,
    pub(crate) upper: Head,
    /// How many examples there had been when they were fitted.
    pub(crate) finished: u64,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Head {
    pub(crate) trees: Vec<Tree>,
    pub(crate) start: f64,
    pub(crate) log_link: bool,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Tree {
    /// The column and the border of each level.
    pub(crate) splits: Vec<(u64, f32)>,
    pub(crate) leaves: Vec<f32>,
}

/// Little-endian `f32`s as one string of bytes, which is a fifth shorter than a list of them.
#[derive(Serialize, Deserialize)]
#[serde(transparent)]
pub(crate) struct Floats(ByteBuf);

impl Floats {
    pub(crate) fn new(values: &[f32]) -> Self {
        Self(ByteBuf::from(values.iter().flat_map(|value| value.to_le_bytes()).collect::<Vec<_>>()))
    }

    /// The bytes of each value; `None` unless there are `count` of them.
    pub(crate) fn exactly(&self, count: usize) -> Option<&[[u8; 4]]> {
        let (values, rest) = self.0.as_chunks();
        (values.len() == count && rest.is_empty()).then_some(values)
    }
}
