use std::collections::VecDeque;
use std::num::NonZeroUsize;

use predict_core::jobs::Seconds;

use super::Policy;
use crate::index::{Profile, end_of};
use crate::{ActiveJob, Cluster, Error, Ticket};

/// Conservative backfilling: every waiting job holds a reservation that no later job may delay.
///
/// A new job takes the earliest slot that moves nobody. When jobs end, each waiting job in submit
/// order moves up as far as it can. That takes time in proportion to d (d + r), for d reservations
/// and r running jobs, so a long queue needs a [depth](Self::with_depth).
///
/// Reservations hold as long as estimates do. After a correction they are all made anew, in the
/// order of their old starts.
#[derive(Clone, Debug, Default)]
pub struct Conservative {
    depth: Option<NonZeroUsize>,
    profile: Profile,
    /// In submit order.
    reservations: Vec<Reservation>,
    /// The jobs that have no reservation yet.
    backlog: VecDeque<Ticket>,
    changes: u64,
    profile_is_valid: bool,
    jobs_have_ended: bool,
}

#[derive(Clone, Copy, Debug)]
struct Reservation {
    ticket: Ticket,
    procs: u32,
    length: Seconds,
    /// [`Seconds::NEVER`] behind a job that may never end.
    start: Seconds,
    /// Jobs that are due together start in the order in which their slots last changed.
    changed: u64,
}

impl Conservative {
    /// Only the first `depth` waiting jobs hold reservations. The others wait for one, in order.
    pub fn with_depth(depth: NonZeroUsize) -> Self {
        Self { depth: Some(depth), ..Self::default() }
    }

    /// Moves a reservation to the earliest slot that moves nobody.
    fn move_up(&mut self, index: usize) {
        let Reservation { procs, length, start, .. } = self.reservations[index];
        let earliest = self.profile.earliest(procs, length, start);
        if earliest < start {
            self.profile.give_back(procs, start, end_of(start, length));
            self.profile.take(procs, earliest, end_of(earliest, length));
            self.changes += 1;
            self.reservations[index].start = earliest;
            self.reservations[index].changed = self.changes;
        }
    }

    fn plan_anew(&mut self, cluster: &Cluster<'_>) {
        self.profile.reset(cluster.now(), cluster.procs());
        for job in cluster.running() {
            self.profile.take(job.procs, cluster.now(), job.expected_end());
        }
        let mut order: Vec<usize> = (0..self.reservations.len()).collect();
        order.sort_by_key(|&index| self.reservations[index].start);
        for index in order {
            self.reservations[index].start = Seconds::NEVER;
            self.move_up(index);
        }
    }

    fn reserve_for_backlog(&mut self, cluster: &mut Cluster<'_>) -> Result<(), Error> {
        while self.depth.is_none_or(|depth| self.reservations.len() < depth.get())
            && let Some(ticket) = self.backlog.pop_front()
        {
            let &ActiveJob { procs, estimate: length, .. } = cluster.job(ticket)?;
            let index = self.reservations.len();
            self.reservations.push(Reservation {
                ticket,
                procs,
                length,
                start: Seconds::NEVER,
                changed: 0,
            });
            self.move_up(index);
            cluster.promise(ticket, self.reservations[index].start)?;
        }
        Ok(())
    }
}

impl Policy for Conservative {
    fn schedule(&mut self, cluster: &mut Cluster<'_>) -> Result<(), Error> {
        let now = cluster.now();
        if self.profile_is_valid {
            self.profile.advance(now);
            if self.jobs_have_ended {
                (0..self.reservations.len()).for_each(|index| self.move_up(index));
            }
        } else {
            self.plan_anew(cluster);
        }
        (self.profile_is_valid, self.jobs_have_ended) = (true, false);

        loop {
            self.reserve_for_backlog(cluster)?;
            let mut due: Vec<_> =
                self.reservations.extract_if(.., |slot| slot.start == now).collect();
            due.sort_unstable_by_key(|slot| slot.changed);
            for slot in &due {
                cluster.start(slot.ticket)?;
            }
            if due.is_empty() || self.backlog.is_empty() {
                break;
            }
        }
        // A slot may begin where another's once ended, at a time when nothing else happens.
        cluster.wake_at(
            self.reservations.iter().map(|slot| slot.start).fold(Seconds::NEVER, Ord::min),
        );
        Ok(())
    }

    fn on_submit(&mut self, job: &ActiveJob<'_>) {
        self.backlog.push_back(job.ticket);
    }

    fn on_correction(&mut self, _: &ActiveJob<'_>, _: &ActiveJob<'_>) {
        self.profile_is_valid = false;
    }

    fn on_end(&mut self, job: &ActiveJob<'_>) {
        self.jobs_have_ended = true;
        if let Some(started) = job.started.filter(|_| self.profile_is_valid) {
            self.profile.give_back(job.procs, started, job.expected_end());
        }
    }
}
