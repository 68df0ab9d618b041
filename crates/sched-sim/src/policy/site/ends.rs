//! When running jobs' ends make room for a waiting one.

use predict_core::jobs::Seconds;

use super::clock::last_multiple;
use crate::machine::{Class, Nodes};
use crate::machine::{NodeSet, Word};
use crate::policy::index::Releases;
use crate::{Cluster, Placement};

/// Slurm first takes running jobs' ends this many seconds at a time, and doubles that at each try.
const FIRST_PRECISION: Seconds = Seconds::new(30);

/// The running jobs by their limits, laid out flat since a pass goes through them many times.
#[derive(Clone, Debug, Default)]
pub(super) struct Ends {
    ends: Vec<End>,
    /// The nodes of each in turn.
    words: Vec<Word>,
    is_current: bool,
    released: Vec<usize>,
}

#[derive(Clone, Copy, Debug)]
struct End {
    time: Seconds,
    slot: u32,
    /// Where its words stop.
    past: u32,
}

impl Ends {
    /// Call this when a job has started or ended.
    pub(super) fn forget(&mut self) {
        self.is_current = false;
    }

    #[inline]
    pub(super) fn refresh(&mut self, cluster: &Cluster<'_>, nodes: &Nodes, releases: &Releases) {
        if std::mem::replace(&mut self.is_current, true) {
            return;
        }
        self.ends.clear();
        self.words.clear();
        for (time, ticket) in releases.iter() {
            let slot = cluster.slot_of(ticket);
            self.words.extend(nodes.seats[slot].placement.words());
            self.ends.push(End { time, slot: slot as u32, past: self.words.len() as u32 });
        }
    }

    /// When and where a job has room on the nodes of `among`, if that is by `latest`.
    #[inline]
    pub(super) fn room(
        &mut self,
        nodes: &mut Nodes,
        class: Class,
        among: &NodeSet,
        now: Seconds,
        latest: Seconds,
    ) -> Option<(Seconds, Placement)> {
        let Nodes { machine, occupancy, shapes, seats, .. } = nodes;
        let (layout, demand) = (&*machine.0, &shapes[class.shape as usize].demand);
        let job_in = |slot: usize| {
            (&shapes[seats[slot].class.shape as usize].demand, &seats[slot].placement)
        };
        let mut missing = occupancy.shortfall(layout, demand, among);
        let (mut start, mut origin, mut precision) = (now, None, FIRST_PRECISION);
        let (mut first, mut is_batch_over) = (0, true);

        // The ends are played on the real occupancy and then undone, which is quicker than a copy.
        let mut placement =
            (missing == 0).then(|| occupancy.place(layout, demand, among)).flatten();
        for (index, end) in self.ends.iter().enumerate() {
            let words =
                &self.words[std::mem::replace(&mut first, end.past as usize)..end.past as usize];
            if placement.is_some() || (end.time > latest && (missing > 0 || is_batch_over)) {
                break;
            } else if words.iter().fold(0, |met, word| met | among.word(word.index) & word.bits)
                == 0
            {
                continue;
            } else if end.time > latest {
                is_batch_over = true;
                break;
            }
            let (own, held) = job_in(end.slot as usize);
            if missing > 0 {
                missing =
                    missing.saturating_sub(occupancy.release_for(layout, own, held, demand, among));
            } else {
                occupancy.release(layout, own, held);
            }
            self.released.push(end.slot as usize);
            start = end.time;

            // Slurm's estimates show that a batch goes on if the very next end is within it, even
            // one on other nodes. It then takes in the next end on these nodes, however late.
            let origin = *origin
                .get_or_insert_with(|| last_multiple(end.time, FIRST_PRECISION) + FIRST_PRECISION);
            let next = self.ends.get(index + 1).map_or(Seconds::NEVER, |next| next.time);
            is_batch_over = next > origin + precision;
            while origin + precision < next && next != Seconds::NEVER {
                precision += precision;
            }
            if is_batch_over && missing == 0 {
                placement = occupancy.place(layout, demand, among);
            }
        }
        if !is_batch_over && missing == 0 {
            placement = occupancy.place(layout, demand, among);
        }
        for (own, held) in self.released.drain(..).map(job_in) {
            occupancy.occupy(layout, own, held);
        }
        Some((start, placement?))
    }
}
