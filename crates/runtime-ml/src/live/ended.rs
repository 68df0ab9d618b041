//! The jobs that ended last, so that a second report of one is not learned from again.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use predict_core::jobs::Seconds;

#[derive(Clone, Debug, Default)]
pub(super) struct Ended {
    ends: BTreeMap<Arc<str>, Seconds>,
    by_time: BTreeSet<(Seconds, Arc<str>)>,
}

impl Ended {
    /// Whether a run of this job from `start` to `end` is not later than the one that is known.
    pub(super) fn covers(&self, id: &str, start: Seconds, end: Seconds) -> bool {
        self.ends.get(id).is_some_and(|&known| start < known || end <= known)
    }

    pub(super) fn insert(&mut self, id: &str, end: Seconds) {
        let id = Arc::<str>::from(id);
        if let Some(earlier) = self.ends.insert(Arc::clone(&id), end) {
            self.by_time.remove(&(earlier, Arc::clone(&id)));
        }
        self.by_time.insert((end, id));
    }

    /// Forgets those that ended before `time`, and the earliest of any more than `most`. Returns
    /// the last end that it forgot.
    pub(super) fn trim(&mut self, time: Seconds, most: usize) -> Option<Seconds> {
        let mut last = None;
        while self.by_time.first().is_some_and(|(end, _)| *end < time || self.ends.len() > most) {
            let (end, id) = self.by_time.pop_first()?;
            self.ends.remove(&id);
            last = Some(end);
        }
        last
    }

    #[cfg(feature = "serde")]
    pub(super) fn iter(&self) -> impl Iterator<Item = (&str, Seconds)> {
        self.ends.iter().map(|(id, &end)| (&**id, end))
    }
}
