//! The active jobs: found by ticket, and listed in order, each in constant time.

use predict_core::jobs::{Job, Seconds};

use super::{ActiveJob, Ticket};
use crate::Fate;

const NONE: u32 = u32::MAX;

/// An active job, with what only the engine may know.
#[derive(Clone, Copy, Debug)]
pub(super) struct Entry<'a> {
    pub(super) job: ActiveJob<'a>,
    /// How long it will run in all.
    pub(super) runtime: Seconds,
    pub(super) fate: Fate,
    pub(super) first_start: Option<Seconds>,
    /// The number of its current segment among all that have begun; 0 while it waits.
    pub(super) segment: u64,
}

/// A doubly linked list of slots.
#[derive(Clone, Copy, Debug)]
struct List {
    first: u32,
    last: u32,
    length: usize,
}

#[derive(Clone, Debug)]
pub(super) struct Slots<'a> {
    entries: Vec<Entry<'a>>,
    /// Each slot's neighbours in its list: previous, next.
    links: Vec<(u32, u32)>,
    vacant: Vec<u32>,
    by_ticket: Vec<u32>,
    /// The waiting jobs, then the running ones.
    lists: [List; 2],
}

impl<'a> Slots<'a> {
    /// With room for the tickets of so many jobs.
    pub(super) fn new(jobs: usize) -> Self {
        Self {
            entries: Vec::new(),
            links: Vec::new(),
            vacant: Vec::new(),
            by_ticket: vec![NONE; jobs],
            lists: [List { first: NONE, last: NONE, length: 0 }; 2],
        }
    }

    #[inline]
    pub(super) fn get(&self, ticket: Ticket) -> Option<&Entry<'a>> {
        self.entries.get(*self.by_ticket.get(ticket.index())? as usize)
    }

    #[inline]
    pub(super) fn get_mut(&mut self, ticket: Ticket) -> Option<&mut Entry<'a>> {
        self.entries.get_mut(*self.by_ticket.get(ticket.index())? as usize)
    }

    /// Makes room for one more ticket.
    pub(super) fn add_ticket(&mut self) {
        self.by_ticket.push(NONE);
    }

    /// The slot of a job that is active.
    #[inline]
    pub(super) fn slot_of(&self, ticket: Ticket) -> usize {
        self.by_ticket[ticket.index()] as usize
    }

    /// A copy that refers to `jobs`, which are copies of its own.
    pub(super) fn rebound<'b>(&self, jobs: &[&'b Job]) -> Slots<'b> {
        let rebound = |&Entry { job, runtime, fate, first_start, segment }: &Entry<'a>| {
            let job = job.rebound(&jobs[job.ticket.index()].submission);
            Entry { job, runtime, fate, first_start, segment }
        };
        Slots {
            entries: self.entries.iter().map(rebound).collect(),
            links: self.links.clone(),
            vacant: self.vacant.clone(),
            by_ticket: self.by_ticket.clone(),
            lists: self.lists,
        }
    }

    #[inline]
    pub(super) fn at(&mut self, slot: usize) -> &mut Entry<'a> {
        &mut self.entries[slot]
    }

    /// Adds a waiting job, and returns its slot.
    #[inline]
    pub(super) fn insert(&mut self, mut entry: Entry<'a>) -> usize {
        let slot = self.vacant.pop().map_or(self.entries.len(), |slot| slot as usize);
        entry.job.slot = slot;
        self.by_ticket[entry.job.ticket.index()] = slot as u32;
        if slot == self.entries.len() {
            self.entries.push(entry);
            self.links.push((NONE, NONE));
        } else {
            self.entries[slot] = entry;
        }
        self.link(slot, false);
        slot
    }

    /// Takes out a job. Its entry stays readable until the next insertion.
    #[inline]
    pub(super) fn remove(&mut self, slot: usize) -> &Entry<'a> {
        self.unlink(slot, self.entries[slot].job.started.is_some());
        self.vacant.push(slot as u32);
        self.by_ticket[self.entries[slot].job.ticket.index()] = NONE;
        // That silences any alarm which it still has.
        self.entries[slot].segment = 0;
        &self.entries[slot]
    }

    /// Moves a job to the end of the other list.
    #[inline]
    pub(super) fn set_running(&mut self, slot: usize, running: bool) {
        self.unlink(slot, !running);
        self.link(slot, running);
    }

    pub(super) fn count(&self, running: bool) -> usize {
        self.lists[usize::from(running)].length
    }

    #[inline]
    pub(super) fn list(&self, running: bool) -> impl Iterator<Item = &ActiveJob<'a>> {
        let mut slot = self.lists[usize::from(running)].first as usize;
        std::iter::from_fn(move || {
            let job = &self.entries.get(slot)?.job;
            slot = self.links[slot].1 as usize;
            Some(job)
        })
    }

    #[inline]
    fn link(&mut self, slot: usize, running: bool) {
        let list = &mut self.lists[usize::from(running)];
        self.links[slot] = (list.last, NONE);
        match self.links.get_mut(list.last as usize) {
            Some(last) => last.1 = slot as u32,
            None => list.first = slot as u32,
        }
        list.last = slot as u32;
        list.length += 1;
    }

    #[inline]
    fn unlink(&mut self, slot: usize, running: bool) {
        let list = &mut self.lists[usize::from(running)];
        let (previous, next) = self.links[slot];
        *self.links.get_mut(previous as usize).map_or(&mut list.first, |links| &mut links.1) = next;
        *self.links.get_mut(next as usize).map_or(&mut list.last, |links| &mut links.0) = previous;
        list.length -= 1;
    }
}
