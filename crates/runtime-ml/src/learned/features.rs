//! What the trees are told of a job.

use predict_core::jobs::{Seconds, Submission};

use super::attributes::{SLOTS, Values};
use super::ballots::Memory;
use super::history::{self, CATEGORY_KEYS, COMMON_KEYS, OUTCOME_FEATURES, View};
use super::votes::{self, Votes};
use crate::log_time::log_time;
use crate::online::RowWriter;

const OWN: [&str; 9] = [
    "anchor",
    "request",
    "request_over_anchor",
    "procs",
    "gpus",
    "kilobytes_per_proc",
    "hour",
    "weekday",
    "waited",
];
/// Many logs lack these. They come last, since a row is kept without its missing end.
const RARE: [&str; 2] = ["nodes", "array_index"];

const COMMON: usize = OWN.len() + votes::FEATURES + history::FEATURES;
pub(super) const FEATURES: usize =
    COMMON + RARE.len() * (1 + OUTCOME_FEATURES) + SLOTS * (1 + OUTCOME_FEATURES);

/// The name of each feature, in a row's order. Saved models find their features by these.
#[cfg(feature = "serde")]
pub(super) fn names() -> Vec<String> {
    let own = OWN.into_iter().map(String::from);
    let numbers = (0..SLOTS).map(|slot| format!("number_{slot}"));
    let rare = RARE.into_iter().map(String::from).chain(numbers).zip(COMMON_KEYS..);
    let rare = rare.flat_map(|(own, key)| [own].into_iter().chain(history::outcome_names(key)));
    own.chain(votes::feature_names()).chain(history::feature_names()).chain(rare).collect()
}

/// A job's features, all from before the moment of its forecast.
///
/// Trees cannot copy an input to their output, and a job often runs just as long as the last one
/// like it. So the neighbours' median is an *anchor*: runtimes are learned relative to it.
///
/// `None` if there is nothing to go by: no history of any kind, and no request.
pub(super) fn features(
    job: &Submission,
    now: Seconds,
    values: Option<&Values>,
    history: &View<'_>,
    votes: Option<&Votes>,
) -> Option<[f32; FEATURES]> {
    let request = job.limit().map(log_time);
    let typical = || history.typical().map(|typical| typical.min(request.unwrap_or(typical)));
    // Once it has waited, the jobs that were sent with it may have ended.
    let memory = if now > job.time { Memory::Batch } else { Memory::Short };
    let voted = votes.map(|votes| votes.quantile(memory, 0.5));
    let anchor = voted.or_else(typical).or(request)?;
    let request = request.unwrap_or(f32::NAN);
    let hours = job.local_time.whole().div_euclid(3_600);
    // 1970-01-01 was a Thursday.
    let (hour, weekday) = (hours.rem_euclid(24), (hours.div_euclid(24) + 3).rem_euclid(7));
    let waited = if now > job.time { log_time(now - job.time) - anchor } else { f32::NAN };

    let mut features = [0.0; FEATURES];
    let row = &mut RowWriter::new(&mut features);
    row.push([anchor, request, request - anchor, job.procs as f32, job.gpus() as f32]);
    row.push([job.kilobytes_per_proc().unwrap_or(f32::NAN), hour as f32, weekday as f32, waited]);
    Votes::write(votes, anchor, row);
    history.write(now, anchor, row);
    let rare = [job.nodes(), job.array().map(|task| task.index)];
    let rare = rare.map(|count| count.map_or(f32::NAN, |count| count as f32));
    const _: () = assert!(COMMON_KEYS + RARE.len() == CATEGORY_KEYS);
    let numbers = values.unwrap_or(&Values::NONE).numbers;
    for (own, key) in rare.into_iter().chain(numbers).zip(COMMON_KEYS..) {
        row.push([own]);
        history.write_outcomes(key, now, anchor, row);
    }
    debug_assert!(row.is_full());
    Some(features)
}

/// The few features that are also read outside the trees.
#[derive(Clone, Copy, Debug)]
pub(super) struct Gist {
    anchor: f32,
    request: f32,
    /// The long memory's low and high votes, and their weight.
    spread: [f32; 3],
    /// The identical jobs that were waiting, and running.
    active: [f32; 2],
}

impl Gist {
    #[inline]
    pub(super) fn of(row: &[f32]) -> Self {
        let get = |feature: usize| row.get(feature).copied().unwrap_or(f32::NAN);
        let [low, high, weight] = votes::LONG_SPREAD;
        let waiting = COMMON - history::FEATURES + history::ACTIVE_IDENTICAL;
        Self {
            anchor: get(0),
            request: get(1),
            spread: [get(OWN.len() + low), get(OWN.len() + high), get(OWN.len() + weight)],
            active: [get(waiting), get(waiting + 1)],
        }
    }

    pub(super) fn anchor(self) -> f32 {
        self.anchor
    }

    /// The request, if there is one.
    pub(super) fn request(self) -> Option<f32> {
        Some(self.request).filter(|request| !request.is_nan())
    }

    /// How far apart its neighbours' runtimes lie, from 0 if they agree to 1 if they differ by a
    /// factor of e or more, or are too few to say.
    pub(super) fn doubt(self) -> f32 {
        let [low, high, weight] = self.spread;
        let doubt = high - low + (3.0 - weight).max(0.0) / 2.0;
        if doubt.is_nan() { 1.0 } else { doubt.clamp(0.0, 1.0) }
    }

    /// From 0, if twenty or so jobs just like it all ran within a tenth of each other, to 1.
    pub(super) fn irregularity(self) -> f32 {
        let [low, high, weight] = self.spread;
        let irregularity = 5.0 * (high - low - 0.1).max(0.0) + (10.0 - weight).max(0.0) / 2.0;
        if weight.is_nan() { 1.0 } else { irregularity.min(1.0) }
    }

    /// The size of its burst: itself, and the identical jobs that were waiting or running.
    pub(super) fn crowd(self) -> f32 {
        1.0 + (self.active[0] + self.active[1]).max(0.0)
    }
}
