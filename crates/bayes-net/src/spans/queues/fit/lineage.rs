//! The history of each guess at the replicas, so that one whole history can be kept.

use crate::random::Random;
use crate::spans::NONE;
use crate::spans::queues::layout::Labels;

/// What one guess says of one call.
#[derive(Clone, Copy, Debug)]
pub(super) struct Choice {
    /// What it says of the call before, among the pending choices.
    pub(super) previous: u32,
    /// A call that was open at the same replica, if any was.
    pub(super) mate: u32,
    pub(super) wait: f64,
}

#[derive(Debug, Default)]
pub(super) struct Lineage {
    pub(super) settled: Vec<Choice>,
    pub(super) pending: Vec<Choice>,
}

impl Lineage {
    pub(super) fn push(&mut self, choice: Choice) -> u32 {
        self.pending.push(choice);
        self.pending.len() as u32 - 1
    }

    /// Keeps the history that ends in the choice `last`, and forgets the others.
    pub(super) fn settle(&mut self, mut last: u32) {
        let first = self.settled.len();
        while last != NONE {
            self.settled.push(self.pending[last as usize]);
            last = self.pending[last as usize].previous;
        }
        self.settled[first..].reverse();
        self.pending.clear();
    }

    /// Numbers the replicas of the settled calls, whose starts and ends are `spans`. Nothing tells
    /// one empty replica from another, so each pass draws among those anew.
    pub(super) fn labels(
        &self,
        spans: impl Iterator<Item = (f64, f64)>,
        replicas: usize,
    ) -> Vec<Labels> {
        let (mut all, mut random) = (Vec::<Labels>::new(), Random::new(0, 1));
        let mut busy_until = Labels::default().map(|_| vec![f64::NEG_INFINITY; replicas]);
        for (choice, (start, end)) in self.settled.iter().zip(spans) {
            let labels = std::array::from_fn(|pass| {
                let until = &mut busy_until[pass];
                let label = match all.get(choice.mate as usize) {
                    Some(mate) => usize::from(mate[pass]),
                    None => {
                        random.pick(&Vec::from_iter(until.iter().map(|&it| f64::from(it <= start))))
                    }
                };
                until[label] = until[label].max(end);
                label as u8
            });
            all.push(labels);
        }
        all
    }
}
