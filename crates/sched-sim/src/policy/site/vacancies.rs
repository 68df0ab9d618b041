//! What will be free on each node as the running jobs reach their limits.
//!
//! A backfill pass asks this for every job that it reserves nodes for. It is kept from pass to pass,
//! so that a question costs by the nodes and not by the running jobs.

use smallvec::SmallVec;

use super::ends::End;
use super::journal::Journal;
use crate::Placement;
use crate::machine::{Demand, Layout, NodeSet, Nodes, Seat, Share, Word};

#[derive(Clone, Debug, Default)]
pub(super) struct Vacancies {
    pub(super) idle: NodeSet,
    /// The nodes that have jobs, of which none has the whole node.
    pub(super) shared: NodeSet,
    /// By node.
    steps: Vec<Steps>,
    /// The first and last of each shared node's ends, apart since most questions need no more.
    spans: Vec<[End; 2]>,
    /// What jobs hold whole, by their ends.
    whole: Vec<(End, Share)>,
    /// How often shared nodes' jobs have changed, and the nodes of the latest of those changes.
    changes: u64,
    changed: Vec<Word>,
    /// How many columns a row has.
    width: usize,
}

/// One shared node's jobs.
#[derive(Clone, Debug, Default)]
struct Steps {
    ends: Vec<End>,
    /// What is free: a row of columns for now, and one for after each end.
    rows: Vec<u64>,
}

impl Vacancies {
    #[inline]
    pub(super) fn is_in_use(&self) -> bool {
        !self.steps.is_empty()
    }

    pub(super) fn update(&mut self, nodes: &Nodes, journal: &mut Journal<Placement>) {
        let layout = nodes.layout();
        if !self.is_in_use() {
            let count = layout.names.len();
            (self.idle, self.shared) = (NodeSet::all(count), NodeSet::none(count));
            self.width = layout.columns.len();
            self.steps.resize_with(count, Steps::default);
            self.spans.resize(count, [End::NONE; 2]);
        }
        let leave = |own: &mut Self, end, placement: Placement| {
            placement.shares.iter().for_each(|&share| own.remove(end, share));
        };
        let enter = |own: &mut Self, end, slot: usize| {
            let Seat { class, placement } = &nodes.seats[slot];
            placement
                .shares
                .iter()
                .for_each(|&share| own.insert(layout, end, nodes.demand(*class), share));
            placement.clone()
        };
        journal.catch_up(self, leave, enter);
    }

    /// Takes out of `known` the shared nodes whose jobs have changed since it had `seen` so many changes.
    #[inline]
    pub(super) fn forget_changed(&self, known: &mut NodeSet, seen: &mut u64) {
        let unseen = (self.changes - std::mem::replace(seen, self.changes)) as usize;
        match self.changed.len().checked_sub(unseen) {
            Some(first) => known.remove(self.changed[first..].iter().copied()),
            None => *known = NodeSet::none(self.steps.len()),
        }
    }

    /// What jobs hold whole, up to the end `last`.
    #[inline]
    pub(super) fn whole_until(&self, last: End) -> impl Iterator<Item = &(End, Share)> {
        self.whole.iter().take_while(move |whole| whole.0 <= last)
    }

    /// Of all the jobs on some nodes.
    pub(super) fn first_end_on(&self, nodes: &NodeSet) -> Option<End> {
        let shared = nodes.words().flat_map(|word| word.and(&self.shared).iter());
        let of_shared = shared.map(|node| self.first_end(node)).min();
        let mut earlier = self.whole_until(of_shared.unwrap_or(End::NEVER));
        earlier.find(|whole| whole.1.nodes.and(nodes).bits != 0).map(|whole| whole.0).or(of_shared)
    }

    /// Of a shared node's jobs.
    #[inline]
    pub(super) fn first_end(&self, node: u32) -> End {
        self.spans[node as usize][0]
    }

    #[inline]
    pub(super) fn last_end(&self, node: u32) -> End {
        self.spans[node as usize][1]
    }

    /// What is free on a shared node once the jobs up to `last` have ended, by column.
    #[inline]
    pub(super) fn free_after(&self, node: u32, last: End) -> &[u64] {
        let Steps { ends, rows } = &self.steps[node as usize];
        &rows[ends.partition_point(|&end| end <= last) * self.width..][..self.width]
    }

    /// The first end that leaves enough free on a shared node.
    #[inline]
    pub(super) fn first_with(&self, node: u32, is_enough: impl Fn(&[u64]) -> bool) -> End {
        let Steps { ends, rows } = &self.steps[node as usize];
        let too_little = rows.chunks_exact(self.width).rposition(|row| !is_enough(row));
        too_little.map_or(End::NONE, |ended| ends.get(ended).copied().unwrap_or(End::NEVER))
    }

    fn note_change(&mut self, nodes: Word) {
        // Whoever is further behind than this may as well start afresh.
        if self.changed.len() == 2 * self.steps.len() {
            self.changed.drain(..self.steps.len());
        }
        self.changed.push(nodes);
        self.changes += 1;
    }

    fn insert(&mut self, layout: &Layout, end: End, demand: &Demand, share: Share) {
        self.idle.remove([share.nodes]);
        if share.is_whole {
            return self.whole.insert(self.whole.partition_point(|it| it.0 <= end), (end, share));
        }
        self.shared.insert([share.nodes]);
        self.note_change(share.nodes);
        let capacity = &layout.groups[share.group as usize].capacity;
        let mut held: SmallVec<[u64; 8]> = smallvec::smallvec![0; capacity.len()];
        demand.amounts(share.cpus, |column, amount| held[column] += amount);
        for node in share.nodes.iter() {
            let steps = &mut self.steps[node as usize];
            steps.insert(end, &held, capacity);
            self.spans[node as usize] = steps.span();
        }
    }

    fn remove(&mut self, end: End, share: Share) {
        if share.is_whole {
            self.whole.remove(self.whole.partition_point(|whole| whole.0 < end));
            return self.idle.insert([share.nodes]);
        }
        self.note_change(share.nodes);
        for node in share.nodes.iter() {
            let steps = &mut self.steps[node as usize];
            steps.remove(end, self.width);
            self.spans[node as usize] = steps.span();
            self.idle.set(node, steps.ends.is_empty());
            self.shared.set(node, !steps.ends.is_empty());
        }
    }
}

impl Steps {
    fn span(&self) -> [End; 2] {
        [self.ends.first(), self.ends.last()].map(|end| end.copied().unwrap_or(End::NONE))
    }

    fn insert(&mut self, end: End, held: &[u64], capacity: &[u64]) {
        if self.rows.is_empty() {
            self.rows.extend_from_slice(capacity);
        }
        let (at, width) = (self.ends.partition_point(|&other| other < end), held.len());
        self.ends.insert(at, end);
        let rows = self.rows.len();
        self.rows.resize(rows + width, 0);
        self.rows.copy_within(at * width..rows, (at + 1) * width);
        for row in self.rows[..(at + 1) * width].chunks_exact_mut(width) {
            row.iter_mut().zip(held).for_each(|(free, held)| *free -= held);
        }
    }

    fn remove(&mut self, end: End, width: usize) {
        let at = self.ends.partition_point(|&other| other < end);
        self.ends.remove(at);
        let (earlier, later) = self.rows.split_at_mut(at * width);
        for column in 0..width {
            let held = later[width + column] - later[column];
            earlier.iter_mut().skip(column).step_by(width).for_each(|free| *free += held);
        }
        self.rows.drain(at * width..(at + 1) * width);
    }
}
