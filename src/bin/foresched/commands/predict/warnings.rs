//! Telling the operator of wrong times and lost jobs, without filling the log.

use std::time::{Duration, Instant};

use runtime_ml::live::Tally;

use crate::context::tell;
use crate::units::count;

const QUIET: Duration = Duration::from_secs(60);
const KINDS: [&str; 3] = [
    "events dated over a week ahead, and taken as happening now",
    "events over a day late",
    "jobs forgotten because their ends never came",
];

/// For each kind, the count that was last told, and when.
pub(super) struct Warnings([(u64, Option<Instant>); 3]);

fn counts(tally: &Tally) -> [u64; 3] {
    [tally.far_ahead, tally.far_behind, tally.forgotten]
}

impl Warnings {
    pub(super) fn since(tally: &Tally) -> Self {
        Self(counts(tally).map(|count| (count, None)))
    }

    /// Tells of each count that has risen, at most once a minute unless this `is_last`.
    pub(super) fn update(&mut self, tally: &Tally, is_last: bool) {
        for ((told, when), (total, kind)) in
            self.0.iter_mut().zip(counts(tally).into_iter().zip(KINDS))
        {
            if total > *told && (is_last || when.is_none_or(|when| when.elapsed() >= QUIET)) {
                tell("warning", format_args!("{kind}: {} more", count(total - *told)));
                (*told, *when) = (total, Some(Instant::now()));
            }
        }
    }
}
