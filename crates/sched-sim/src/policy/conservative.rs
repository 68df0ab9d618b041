use std::collections::VecDeque;
use std::num::NonZeroUsize;

use predict_core::jobs::Seconds;

use super::Policy;
use crate::active::end_of;
use crate::machine::Calendar;
use crate::machine::Nodes;
use crate::policy::index::Profile;
use crate::{ActiveJob, Cluster, Error, Placement, Ticket};

/// Conservative backfilling: every waiting job holds a reservation that no later job may delay.
///
/// A new job takes the earliest slot that moves nobody. When jobs end, each waiting job in submit
/// order moves up as far as it can. That takes time in proportion to d (d + r), for d reservations
/// and r running jobs, so a long queue needs a [depth](Self::with_depth).
///
/// Reservations hold as long as estimates do. After a correction they are all made anew, in the
/// order of their old starts.
///
/// On nodes a reservation is of amounts on particular nodes, and finding one looks at them all.
#[derive(Clone, Debug, Default)]
pub struct Conservative {
    depth: Option<NonZeroUsize>,
    profile: Profile,
    /// In place of the profile, where it matters which nodes a job gets.
    calendar: Calendar,
    /// The reserved nodes, by slot.
    placements: Vec<Placement>,
    /// In submit order.
    reservations: Vec<Reservation>,
    /// The jobs that have no reservation yet.
    backlog: VecDeque<Ticket>,
    changes: u64,
    profile_is_valid: bool,
    jobs_have_ended: bool,
    is_on_nodes: bool,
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
    fn move_up(&mut self, cluster: &Cluster<'_>, index: usize) {
        let Reservation { procs, length, start, .. } = self.reservations[index];
        let earliest = self.move_up_on_nodes(cluster, index).unwrap_or_else(|| {
            let earliest = self.profile.earliest(procs, length, start);
            if earliest < start {
                self.profile.give_back(procs, start, end_of(start, length));
                self.profile.take(procs, earliest, end_of(earliest, length));
            }
            earliest
        });
        if earliest < start {
            self.changes += 1;
            self.reservations[index].start = earliest;
            self.reservations[index].changed = self.changes;
        }
    }

    /// The new start; `None` on a pool.
    #[inline]
    fn move_up_on_nodes(&mut self, cluster: &Cluster<'_>, index: usize) -> Option<Seconds> {
        let (nodes, Reservation { ticket, length, mut start, .. }) =
            (cluster.uneven_nodes()?, self.reservations[index]);
        let (layout, job) = (nodes.layout(), cluster.job(ticket).ok()?);
        self.placements.resize_with(self.placements.len().max(job.slot + 1), Placement::default);
        let class = nodes.seats[job.slot].class;
        let (demand, placement) = (nodes.demand(class), &mut self.placements[job.slot]);
        self.calendar.give_back(layout, demand, placement, start..end_of(start, length));
        let closures: Vec<_> = nodes.closures_to(class).collect();
        if let Some(sooner) =
            self.calendar.earliest(layout, &closures, demand, [length, job.limit], start)
        {
            (start, *placement) = sooner;
        }
        self.calendar.take(layout, demand, placement, start..end_of(start, length));
        Some(start)
    }

    /// Enters the running jobs in a new calendar, and the reservations if they still hold.
    fn fill_calendar(&mut self, cluster: &Cluster<'_>, nodes: &Nodes) {
        let (layout, now) = (nodes.layout(), cluster.now());
        self.calendar = Calendar::new(layout, now);
        for job in cluster.running() {
            let seat = &nodes.seats[job.slot];
            self.calendar.take(
                layout,
                nodes.demand(seat.class),
                &seat.placement,
                now..job.expected_end(),
            );
        }
        for &Reservation { ticket, length, start, .. } in
            self.reservations.iter().filter(|_| self.profile_is_valid)
        {
            let slot = cluster.slot_of(ticket);
            self.calendar.take(
                layout,
                nodes.demand(nodes.seats[slot].class),
                &self.placements[slot],
                start..end_of(start, length),
            );
        }
    }

    fn plan_anew(&mut self, cluster: &Cluster<'_>) {
        self.profile.reset(cluster.now(), cluster.procs());
        for job in cluster.running().filter(|_| !self.is_on_nodes) {
            self.profile.take(job.procs, cluster.now(), job.expected_end());
        }
        let mut order: Vec<usize> = (0..self.reservations.len()).collect();
        order.sort_by_key(|&index| self.reservations[index].start);
        for index in order {
            self.reservations[index].start = Seconds::NEVER;
            self.move_up(cluster, index);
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
            self.move_up(cluster, index);
            cluster.promise(ticket, self.reservations[index].start)?;
        }
        Ok(())
    }
}

impl Policy for Conservative {
    fn schedule(&mut self, cluster: &mut Cluster<'_>) -> Result<(), Error> {
        let now = cluster.now();
        if let Some(nodes) = cluster.uneven_nodes() {
            self.is_on_nodes = true;
            self.fill_calendar(cluster, nodes);
        }
        if self.profile_is_valid {
            self.profile.advance(now);
            if self.jobs_have_ended {
                (0..self.reservations.len()).for_each(|index| self.move_up(cluster, index));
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
                if self.is_on_nodes {
                    cluster.start_on(
                        slot.ticket,
                        self.placements[cluster.slot_of(slot.ticket)].clone(),
                    )?;
                } else {
                    cluster.start(slot.ticket)?;
                }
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
        if let Some(started) = job.started.filter(|_| self.profile_is_valid && !self.is_on_nodes) {
            self.profile.give_back(job.procs, started, job.expected_end());
        }
    }

    fn on_withdraw(&mut self, job: &ActiveJob<'_>) {
        self.backlog.retain(|&ticket| ticket != job.ticket);
        self.reservations.retain(|slot| slot.ticket != job.ticket);
        self.profile_is_valid = false;
    }

    fn on_machine_change(&mut self) {
        self.profile_is_valid = false;
    }
}
