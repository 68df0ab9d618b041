//! A kinetic tournament: the highest of some priorities that grow at different rates.
//!
//! Each match knows the earliest time at which its result could change, and is replayed only then.
//! So the queue is never sorted anew, although its order changes as time passes.

use predict_core::jobs::Seconds;

use crate::policy::Priority;
use crate::{ActiveJob, Ticket};

#[derive(Clone, Copy, Debug)]
struct Entrant {
    ticket: Ticket,
    queued: Seconds,
    priority: Priority,
}

#[derive(Clone, Copy, Debug)]
struct Match {
    /// The slot of the highest job below, if there is one.
    winner: Option<u32>,
    /// When this match, or one below it, must be replayed.
    expires: Seconds,
}

const VACANT: Match = Match { winner: None, expires: Seconds::NEVER };
const EXPIRED: Seconds = Seconds::from_millis(i64::MIN);

#[derive(Clone, Debug, Default)]
pub(crate) struct Tournament {
    /// By slot. Its length is a power of two.
    entrants: Vec<Entrant>,
    /// A binary tree from index 1, whose second half is the slots.
    matches: Vec<Match>,
}

impl Entrant {
    fn at(&self, now: Seconds) -> f64 {
        self.priority.initial + self.priority.per_second * (now - self.queued).as_f64()
    }
}

impl Tournament {
    pub(crate) fn insert(&mut self, job: &ActiveJob<'_>, priority: Priority) {
        let entrant = Entrant { ticket: job.ticket, queued: job.queued, priority };
        let old = self.entrants.len();
        if job.slot >= old {
            let size = (job.slot + 1).next_power_of_two();
            self.entrants.resize(size, entrant);
            let mut matches = vec![Match { winner: None, expires: EXPIRED }; size];
            matches.extend(&self.matches[old..]);
            matches.resize(2 * size, VACANT);
            self.matches = matches;
        }
        self.entrants[job.slot] = entrant;
        self.set(job.slot, Some(job.slot as u32));
    }

    pub(crate) fn remove(&mut self, job: &ActiveJob<'_>) {
        self.set(job.slot, None);
    }

    /// The job with the highest priority at `now`; of equals, the first submitted.
    pub(crate) fn highest(&mut self, now: Seconds) -> Option<Ticket> {
        if self.matches.get(1)?.expires <= now {
            self.replay(1, now);
        }
        Some(self.entrants[self.matches[1].winner? as usize].ticket)
    }

    fn set(&mut self, slot: usize, winner: Option<u32>) {
        let mut at = self.entrants.len() + slot;
        self.matches[at].winner = winner;
        while at > 1 && self.matches[at / 2].expires != EXPIRED {
            at /= 2;
            self.matches[at].expires = EXPIRED;
        }
    }

    fn replay(&mut self, at: usize, now: Seconds) {
        let [left, right] = [2 * at, 2 * at + 1].map(|below| {
            if self.matches[below].expires <= now {
                self.replay(below, now);
            }
            self.matches[below]
        });
        let (winner, expires) = match (left.winner, right.winner) {
            (Some(left), Some(right)) => self.play(left, right, now),
            (left, right) => (left.or(right), Seconds::NEVER),
        };
        self.matches[at] = Match { winner, expires: expires.min(left.expires).min(right.expires) };
    }

    fn play(&self, left: u32, right: u32, now: Seconds) -> (Option<u32>, Seconds) {
        let (a, b) = (&self.entrants[left as usize], &self.entrants[right as usize]);
        let (a_now, b_now) = (a.at(now), b.at(now));
        let a_wins = a_now.total_cmp(&b_now).then(b.ticket.cmp(&a.ticket)).is_gt();
        let closing =
            (b.priority.per_second - a.priority.per_second) * if a_wins { 1.0 } else { -1.0 };
        let expires = if closing > 0.0 {
            // A little early, so that rounding cannot hide the moment at which they cross.
            let millis = (a_now - b_now).abs() / closing * 999.0;
            now + Seconds::from_millis((millis as i64).max(1))
        } else {
            Seconds::NEVER
        };
        (Some(if a_wins { left } else { right }), expires)
    }
}
