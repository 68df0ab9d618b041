//! Runs of consecutive nodes, in the order in which a job is given them.

use std::cmp::Ordering;
use std::collections::BinaryHeap;
use std::ops::Range;

use smallvec::SmallVec;

use super::selection::{Need, Offer};

/// Offers of consecutive nodes of one weight.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Run {
    weight: u32,
    cpus: u32,
    /// The places of its offers.
    first: u32,
    past: u32,
    pub(super) nodes: u32,
    /// Its smallest offer, and its largest.
    pub(super) least: u32,
    most: u32,
}

/// The runs that are left, of the offers above a floor. A run is split at its offers that the floor
/// has passed only when it could be the next.
pub(super) struct Runs<'a> {
    offers: &'a [Offer],
    floor: u32,
    /// Those that have as many CPUs as are needed.
    large: SmallVec<[Run; 32]>,
    small: BinaryHeap<Run>,
}

impl Run {
    pub(super) fn offers(&self) -> Range<usize> {
        self.first as usize..self.past as usize
    }

    pub(super) fn is_enough(&self, need: Need) -> bool {
        self.cpus >= need.cpus && self.nodes >= need.nodes.unwrap_or(0)
    }

    /// The lightest goes first, then the smallest that is enough, and failing that the largest.
    #[inline]
    fn rank(&self, is_enough: bool) -> u128 {
        let size = if is_enough { self.cpus } else { !self.cpus };
        let fit = u64::from(!is_enough) << 32 | u64::from(size);
        u128::from(self.weight) << 96 | u128::from(fit) << 32 | u128::from(self.first)
    }
}

/// Of runs that are not enough, the greatest goes first.
impl Ord for Run {
    #[inline]
    fn cmp(&self, other: &Self) -> Ordering {
        other.rank(false).cmp(&self.rank(false))
    }
}

impl PartialOrd for Run {
    #[inline]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl<'a> Runs<'a> {
    pub(super) fn new(offers: &'a [Offer], floor: u32, need: Need) -> Self {
        let (large, small) = Default::default();
        let mut runs = Self { offers, floor, large, small };
        runs.add(0..offers.len(), need);
        runs
    }

    /// The run to take from next.
    pub(super) fn best(&mut self, need: Need) -> Option<Run> {
        while let Some(&top) = self.small.peek()
            && (top.least <= self.floor || top.cpus >= need.cpus)
        {
            self.small.pop();
            self.add(top.offers(), need);
        }
        self.large
            .iter()
            .chain(self.small.peek())
            .min_by_key(|run| run.rank(run.is_enough(need)))
            .copied()
    }

    /// Takes away the [best](Self::best) run.
    pub(super) fn remove(&mut self, best: Run) {
        match self.large.iter().position(|run| run.first == best.first) {
            Some(at) => _ = self.large.swap_remove(at),
            None => _ = self.small.pop(),
        }
    }

    /// The lowest floor at which a better run than `failed` could come first. That takes a split of
    /// `failed`, or of a run that is enough and has an offer as large as the mean that is needed.
    pub(super) fn floor_past(&self, failed: Run, need: Need) -> u32 {
        let nodes = need.nodes.unwrap_or(u32::MAX);
        let may_do =
            |run: &&Run| run.is_enough(need) && run.most.saturating_mul(nodes) >= need.cpus;
        self.large.iter().filter(may_do).fold(failed.least, |floor, run| floor.min(run.least))
    }

    pub(super) fn raise_floor(&mut self, floor: u32, need: Need) {
        self.floor = floor;
        for at in (0..self.large.len()).rev() {
            if self.large[at].least <= floor {
                let run = self.large.swap_remove(at);
                self.add(run.offers(), need);
            }
        }
    }

    fn add(&mut self, offers: Range<usize>, need: Need) {
        let mut at = offers.start;
        while at < offers.end {
            let Offer { first, count, cpus, weight } = self.offers[at];
            at += 1;
            if cpus <= self.floor {
                continue;
            }
            let mut run = Run {
                weight,
                cpus: count * cpus,
                first: at as u32 - 1,
                past: 0,
                nodes: count,
                least: cpus,
                most: cpus,
            };
            while at < offers.end
                && let next = self.offers[at]
                && next.first == first + run.nodes
                && next.cpus > self.floor
                && next.weight == weight
            {
                run.nodes += next.count;
                run.cpus += next.count * next.cpus;
                (run.least, run.most) = (run.least.min(next.cpus), run.most.max(next.cpus));
                at += 1;
            }
            run.past = at as u32;
            if run.cpus >= need.cpus { self.large.push(run) } else { self.small.push(run) }
        }
    }
}
