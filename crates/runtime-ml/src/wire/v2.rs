//! Version 2: MessagePack, with every field and every feature known by its name.
//!
//! A reader passes over a name that it does not know. So a field can be added without a new
//! version, if it is an `Option` or has `#[serde(default)]`, and so can a feature. No name may be
//! changed, or given another meaning. The types that [`v1`](super::v1) imports can gain no field.
//!
//! Times are in milliseconds, labels are their hashes, and a log time is ln(seconds).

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
    /// The same by category.
    pub(crate) neighbours_by_category: Generations<Label, Vec<Past>>,
    pub(crate) attributes: Attributes,
    pub(crate) active: Generations<u64, Active>,
    /// The oldest first.
    pub(crate) examples: Vec<Example>,
    pub(crate) trees: Option<Trees>,
    pub(crate) calibration: Calibration,
    /// By user, for how many more jobs a runtime far past the request is believed.
    pub(crate) overruns: Generations<Option<Label>, u8>,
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

impl<K, V> Default for Generations<K, V> {
    fn default() -> Self {
        Self { young: Vec::new(), old: Vec::new() }
    }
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
    pub(crate) user: u32,
    pub(crate) shape: u32,
    pub(crate) array: u32,
    /// Its numbers and its categories, by slot.
    pub(crate) attributes: Option<(Floats, Vec<Option<Label>>)>,
    pub(crate) submitted: i64,
    pub(crate) runtime: f32,
    pub(crate) censored: bool,
}

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Attributes {
    pub(crate) numbers: Vec<Option<Slot<Number>>>,
    /// Each with the error of its votes.
    pub(crate) categories: Vec<Option<Slot<Average>>>,
    pub(crate) error_by_user: Average,
    pub(crate) submissions: u64,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Slot<T> {
    pub(crate) name: Label,
    /// The count of submissions when one last had it.
    pub(crate) seen: u64,
    pub(crate) known: T,
}

/// A value is scaled as asinh(value / unit).
#[derive(Serialize, Deserialize)]
pub(crate) struct Number {
    pub(crate) unit: f64,
    pub(crate) mean: Average,
    pub(crate) variance: Average,
    pub(crate) slope: Average,
}

/// A mean, and how many values it has seen.
pub(crate) type Average = (f32, u32);

#[derive(Serialize, Deserialize)]
pub(crate) struct Active {
    pub(crate) keys: Vec<Option<Label>>,
    pub(crate) started: Option<i64>,
    pub(crate) had_turn: bool,
    /// The median and the bound that it was given, as log times.
    pub(crate) forecast: Option<(f32, f32)>,
    pub(crate) features: Option<Floats>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Example {
    /// Those past the end are missing.
    pub(crate) features: Floats,
    /// A log time.
    pub(crate) target: f32,
    pub(crate) user: Option<Label>,
    pub(crate) censored: bool,
}

/// Each has eight figures: the quantiles at 5, 25, 50, 70, 85 and 97%, the bound and the mean. With
/// no trees, they are fitted to the examples on loading.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Trees {
    pub(crate) start: [f32; 8],
    pub(crate) trees: Vec<Tree>,
    /// How many fits have led to this one.
    pub(crate) generation: u64,
    /// How many examples there had been when they were fitted.
    pub(crate) learned: u64,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Tree {
    /// The column and the border of each level.
    pub(crate) splits: Vec<(u64, f32)>,
    pub(crate) leaves: Floats,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Calibration {
    /// What is added to every bound's log time.
    pub(crate) margin: f32,
    pub(crate) users: Generations<Option<Label>, Account>,
    /// How many jobs have had a turn.
    pub(crate) counted: u64,
    pub(crate) watched: Vec<Watched>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Account {
    /// What is added for this user.
    pub(crate) margin: f32,
    /// The turns that they had spent at this count and this time.
    pub(crate) spent: f32,
    pub(crate) counted: u64,
    pub(crate) time: i64,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Watched {
    /// When it will pass its bound.
    pub(crate) deadline: i64,
    pub(crate) job: u64,
    pub(crate) user: Option<Label>,
    pub(crate) had_turn: bool,
}

/// Little-endian `f32`s as one string of bytes, which is a fifth shorter than a list of them.
#[derive(Serialize, Deserialize)]
#[serde(transparent)]
pub(crate) struct Floats(ByteBuf);

impl Floats {
    pub(crate) fn new(values: &[f32]) -> Self {
        Self(ByteBuf::from(values.iter().flat_map(|value| value.to_le_bytes()).collect::<Vec<_>>()))
    }

    /// The bytes of each value; `None` if there are more than `count`.
    pub(crate) fn at_most(&self, count: usize) -> Option<&[[u8; 4]]> {
        let (values, rest) = self.0.as_chunks();
        (values.len() <= count && rest.is_empty()).then_some(values)
    }
}
