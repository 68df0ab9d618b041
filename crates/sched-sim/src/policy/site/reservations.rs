//! The whole nodes that one backfill pass has set aside, over time.

use std::ops::Range;

use predict_core::jobs::Seconds;

use crate::Placement;
use crate::active::end_of;
use crate::machine::{NodeSet, Word};

#[derive(Clone, Debug, Default)]
pub(super) struct Reservations {
    /// In the order of time. Each lasts until the next.
    slices: Vec<Slice>,
    /// The nodes that are taken: a row of `width` words for each slice, in any order.
    taken: Vec<u64>,
    width: usize,
}

#[derive(Clone, Copy, Debug)]
struct Slice {
    start: Seconds,
    /// Where its row begins.
    row: u32,
    /// How many nodes are not taken.
    left: u32,
}

/// A time, with the slice that it falls in until more is taken.
#[derive(Clone, Copy, Debug)]
pub(super) struct Moment {
    pub(super) time: Seconds,
    slice: usize,
}

impl Reservations {
    pub(super) fn reset(&mut self, now: Seconds, nodes: usize) {
        self.width = nodes.div_ceil(64);
        self.slices.clear();
        self.slices.push(Slice { start: now, row: 0, left: nodes as u32 });
        self.taken.clear();
        self.taken.resize(self.width, 0);
    }

    /// The first moment that the pass knows.
    pub(super) fn now(&self) -> Moment {
        Moment { time: self.slices[0].start, slice: 0 }
    }

    #[inline]
    pub(super) fn moment(&self, time: Seconds) -> Moment {
        Moment { time, slice: self.slice_at(time) }
    }

    /// Removes from `among` the nodes that are taken at some point within `length`, its end included.
    #[inline]
    pub(super) fn keep_free(&self, from: Moment, length: Seconds, among: &mut NodeSet) {
        let end = end_of(from.time, length);
        let during = self.slices[from.slice..].iter().take_while(|slice| slice.start <= end);
        let span = among.span();
        let among = &mut among.bits_mut()[span.clone()];
        for slice in during {
            let taken = &self.row(slice)[span.clone()];
            among.iter_mut().zip(taken).for_each(|(among, taken)| *among &= !taken);
        }
    }

    /// When one of `among` next stops being taken, leaving at least `nodes` of all that are not.
    #[inline]
    pub(super) fn next_release(
        &self,
        after: Moment,
        among: &NodeSet,
        nodes: u32,
    ) -> Option<Moment> {
        let (mut later, span) = (after.slice + 1..self.slices.len(), among.span());
        let slice = later
            .find(|&at| self.slices[at].left >= nodes && self.releases(at, among, span.clone()))?;
        Some(Moment { time: self.slices[slice].start, slice })
    }

    /// Moves on from release to release, past each start at which fewer than `nodes` would be left
    /// at some point within `length`.
    #[inline]
    pub(super) fn skip_crowded(
        &self,
        mut from: Moment,
        length: Seconds,
        among: &NodeSet,
        nodes: u32,
    ) -> Option<Moment> {
        loop {
            let end = end_of(from.time, length);
            let mut during =
                self.slices[from.slice..].iter().take_while(|slice| slice.start <= end);
            let Some(crowded) = during.position(|slice| slice.left < nodes) else {
                return Some(from);
            };
            from =
                self.next_release(Moment { slice: from.slice + crowded, ..from }, among, nodes)?;
        }
    }

    pub(super) fn clashes(&self, time: Range<Seconds>, placement: &Placement) -> bool {
        let mut during = self.slices[self.slice_at(time.start)..]
            .iter()
            .take_while(|slice| slice.start < time.end);
        during.any(|slice| {
            placement.words().any(|word| self.row(slice)[word.index as usize] & word.bits != 0)
        })
    }

    #[inline]
    pub(super) fn take(&mut self, time: Range<Seconds>, nodes: impl Iterator<Item = Word>) {
        let first = self.cut(time.start);
        let past = if time.end == Seconds::NEVER { self.slices.len() } else { self.cut(time.end) };
        for Word { index, bits } in nodes {
            let count = bits.count_ones();
            for slice in &mut self.slices[first..past] {
                let taken = &mut self.taken[(slice.row + index) as usize];
                slice.left -=
                    if *taken & bits == 0 { count } else { (bits & !*taken).count_ones() };
                *taken |= bits;
            }
        }
    }

    #[inline]
    fn row(&self, slice: &Slice) -> &[u64] {
        &self.taken[slice.row as usize..][..self.width]
    }

    /// Whether one of `among`, in some words, is taken just before a slice and not in it.
    #[inline]
    fn releases(&self, at: usize, among: &NodeSet, span: Range<usize>) -> bool {
        let [before, after] = [at - 1, at].map(|at| &self.row(&self.slices[at])[span.clone()]);
        let words = before.iter().zip(after).zip(&among.bits()[span]);
        words.fold(0, |freed, ((before, after), among)| freed | before & !after & among) != 0
    }

    #[inline]
    fn slice_at(&self, time: Seconds) -> usize {
        self.slices.partition_point(|slice| slice.start <= time).saturating_sub(1)
    }

    /// The index of the slice that begins at `time`, or of the first if that begins later.
    fn cut(&mut self, time: Seconds) -> usize {
        let at = self.slice_at(time);
        let Slice { start, row, left } = self.slices[at];
        if start >= time {
            return at;
        }
        self.slices.insert(at + 1, Slice { start: time, row: self.taken.len() as u32, left });
        self.taken.extend_from_within(row as usize..row as usize + self.width);
        at + 1
    }
}
