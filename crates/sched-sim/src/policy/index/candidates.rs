use predict_core::jobs::Seconds;

use rustc_hash::FxHashMap;

use super::length_tree::{Key, LengthTrees, Root, Shortest};
use crate::{ActiveJob, Ticket};

/// The room in which a job may be backfilled.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Opening {
    /// It must fit in these processors,
    pub(crate) free: u32,
    /// and either in these too,
    pub(crate) extra: u32,
    /// or within this time,
    pub(crate) window: Seconds,
    /// going by its limit or by its estimate.
    pub(crate) by_limit: bool,
}

/// How long the jobs of some shape may be, to be backfilled.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Reach {
    pub(crate) length: Seconds,
    /// Whether that is of their limits, and not of their estimates.
    pub(crate) by_limit: bool,
}

/// The waiting jobs in backfill order, with a tree for each size, or on nodes for each shape.
///
/// Once a pass has started what it can, the narrow jobs left are long and the short ones wide, so
/// one tree could prune nothing. Within a size, the shortest length of a subtree decides.
#[derive(Clone, Debug, Default)]
pub(crate) struct Candidates {
    trees: LengthTrees,
    /// Ascending, and only sizes that have a waiting job.
    sizes: Vec<(u32, Root)>,
    /// Many jobs start as they arrive, so the latest stays out of the trees until another comes.
    newest: Option<Candidate>,
}

#[derive(Clone, Copy, Debug)]
struct Candidate {
    key: Key,
    slot: usize,
    procs: u32,
    lengths: Shortest,
}

impl Opening {
    fn admits(self, procs: u32, shortest: Shortest) -> bool {
        let length = if self.by_limit { shortest.limit } else { shortest.estimate };
        (procs <= self.free) & ((procs <= self.extra) | (length <= self.window))
    }
}

impl Candidates {
    pub(crate) fn insert(&mut self, job: &ActiveJob<'_>, rank: i64) {
        let lengths = Shortest { estimate: job.estimate, limit: job.limit };
        let newest =
            Candidate { key: (rank, job.ticket), slot: job.slot, procs: job.kind, lengths };
        let Some(Candidate { key, slot, procs, lengths }) = self.newest.replace(newest) else {
            return;
        };
        let size = self.sizes.binary_search_by_key(&procs, |size| size.0).unwrap_or_else(|gap| {
            self.sizes.insert(gap, (procs, Root::default()));
            gap
        });
        self.trees.insert(&mut self.sizes[size].1, slot, key, lengths);
    }

    pub(crate) fn remove(&mut self, job: &ActiveJob<'_>) {
        if self.newest.take_if(|newest| newest.slot == job.slot).is_some() {
            return;
        }
        if let Ok(size) = self.sizes.binary_search_by_key(&job.kind, |size| size.0) {
            self.trees.remove(&mut self.sizes[size].1, job.slot);
            if self.sizes[size].1.is_empty() {
                self.sizes.remove(size);
            }
        }
    }

    #[inline]
    pub(crate) fn any_fits(&self, free: u32) -> bool {
        self.sizes.first().is_some_and(|&(procs, _)| procs <= free)
            || self.newest.is_some_and(|newest| newest.procs <= free)
    }

    /// The shapes that have a waiting job, perhaps with one repeated.
    pub(crate) fn shapes(&self) -> impl Iterator<Item = u32> + '_ {
        self.sizes.iter().map(|size| size.0).chain(self.newest.map(|newest| newest.procs))
    }

    /// The first job in backfill order that is within the reach of its shape.
    pub(crate) fn first_within(&self, reaches: &FxHashMap<u32, Reach>) -> Option<Ticket> {
        let admits = |reach: &Reach, of: Shortest| {
            reach.length >= if reach.by_limit { of.limit } else { of.estimate }
        };
        let firsts = reaches.iter().filter_map(|(shape, reach)| {
            let root = self.sizes[self.sizes.binary_search_by_key(shape, |size| size.0).ok()?].1;
            let fits = |shortest| admits(reach, shortest);
            fits(self.trees.shortest(root)).then(|| self.trees.first_where(root, fits))?
        });
        let newest = self.newest.filter(|newest| {
            reaches.get(&newest.procs).is_some_and(|reach| admits(reach, newest.lengths))
        });
        Some(firsts.chain(newest.map(|newest| newest.key)).min()?.1)
    }

    /// The first job in backfill order that fits `opening`.
    pub(crate) fn first_in(&self, opening: Opening) -> Option<Ticket> {
        let narrow = self.sizes.iter().take_while(|&&(procs, _)| procs <= opening.free);
        let firsts = narrow.filter_map(|&(procs, root)| {
            let fits = |shortest| opening.admits(procs, shortest);
            fits(self.trees.shortest(root)).then(|| self.trees.first_where(root, fits))?
        });
        let newest = self.newest.filter(|newest| opening.admits(newest.procs, newest.lengths));
        Some(firsts.chain(newest.map(|newest| newest.key)).min()?.1)
    }
}
