//! When running jobs' ends make room for a waiting one.
//!
//! Slurm takes the ends on a job's nodes in batches, and looks for room only after each batch.

use predict_core::jobs::Seconds;

use super::clock::last_multiple;
use super::running::RunningJobs;
use crate::machine::{Class, NodeSet};
use crate::policy::index::Releases;
use crate::{Cluster, Placement, Ticket};

/// Slurm first takes running jobs' ends this many seconds at a time, and doubles that at each try.
const FIRST_PRECISION: Seconds = Seconds::new(30);

/// A running job's place in the order of their ends: its limit and its ticket, in one number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct End(i128);

impl End {
    /// Before any job has ended.
    pub(super) const NONE: Self = Self(i128::MIN);
    /// After every job's.
    pub(super) const NEVER: Self = Self(i128::MAX);

    #[inline]
    pub(super) fn new(time: Seconds, ticket: Ticket) -> Self {
        Self(i128::from(time.as_millis()) << 32 | i128::from(ticket.0))
    }

    /// After every end at `time`.
    fn past(time: Seconds) -> Self {
        Self::new(time, Ticket(u32::MAX))
    }

    #[inline]
    pub(super) fn parts(self) -> (Seconds, Ticket) {
        (Seconds::from_millis((self.0 >> 32) as i64), Ticket(self.0 as u32))
    }
}

/// When and where a job has room on the nodes of `among`, if that is by `latest`.
pub(super) fn room(
    cluster: &Cluster<'_>,
    running: &mut RunningJobs,
    class: Class,
    among: &NodeSet,
    latest: Seconds,
) -> Option<(Seconds, Placement)> {
    let (nodes, RunningJobs { releases, placements, vacancies, openings, .. }) =
        (cluster.nodes.as_deref()?, running);
    vacancies.update(nodes, placements);
    let outlook = openings.outlook(nodes, vacancies, class, among);
    let chance = outlook.first_chance(End::past(latest))?;
    if chance == End::NONE
        && let Some(placement) = outlook.place(chance)
    {
        return Some((cluster.now(), placement));
    }

    let is_on_them = |&(_, ticket): &(Seconds, Ticket)| {
        nodes.seats[cluster.slot_of(ticket)].placement.meets(among)
    };
    // In a large partition it is among the first few of all, and in a small one far down the list.
    let soon = releases.iter().take(4).find(is_on_them);
    let first = soon
        .or_else(|| Some(vacancies.first_end_on(among)?.parts()))
        .filter(|first| first.0 <= latest)?;
    let origin = last_multiple(first.0, FIRST_PRECISION) + FIRST_PRECISION;
    let mut from = if chance == End::NONE { first } else { chance.parts() };
    loop {
        let last =
            end_of_batch(releases, from, origin, is_on_them).filter(|last| last.0 <= latest)?;
        if let Some(placement) = outlook.place(End::new(last.0, last.1)) {
            return Some((last.0, placement));
        }
        from = releases.since(last).nth(1).filter(|from| from.0 <= latest)?;
    }
}

/// The last end of the batch that has the first end on a job's nodes at or after `from`.
///
/// Slurm's estimates show that a batch goes on if the very next end is within it, even one on other
/// nodes. It then takes in the next end on these nodes, however late.
#[inline]
fn end_of_batch(
    releases: &Releases,
    from: (Seconds, Ticket),
    origin: Seconds,
    is_on_them: impl Fn(&(Seconds, Ticket)) -> bool + Copy,
) -> Option<(Seconds, Ticket)> {
    // The precision has doubled until it reached whatever came after the last end on these nodes.
    let (mut precision, mut next) = (FIRST_PRECISION, from.0);
    for earlier in releases.before(from) {
        if is_on_them(&earlier) {
            while origin + precision < next {
                precision += precision;
            }
            break;
        }
        next = earlier.0;
    }
    let last_within = releases.before(End::past(origin + precision).parts()).next();
    let edge = last_within.map_or(from, |last| last.max(from));
    let last =
        releases.since(edge).find(is_on_them).or_else(|| releases.before(edge).find(is_on_them));
    last.filter(|&last| from <= last)
}

#[cfg(test)]
mod tests {
    use predict_core::jobs::Requested;
    use rand::{Rng, SeedableRng};
    use rand_pcg::Pcg64Mcg;

    use super::*;
    use crate::policy::SitePolicy;
    use crate::testing::{crowded_log, some_of, uneven_machine};
    use crate::{Settings, Simulation};

    /// Ends the jobs one by one, and tries after each batch.
    fn plainly(
        cluster: &Cluster<'_>,
        class: Class,
        among: &NodeSet,
        latest: Seconds,
    ) -> Option<(Seconds, Placement)> {
        let nodes = cluster.nodes.as_deref()?;
        let (layout, demand, mut occupancy) =
            (nodes.layout(), nodes.demand(class), nodes.occupancy.clone());
        if let Some(placement) = occupancy.place(layout, demand, among) {
            return Some((cluster.now(), placement));
        }
        let mut ends =
            Vec::from_iter(cluster.running().map(|job| (job.latest_end(), job.ticket, job.slot)));
        ends.sort_unstable();
        let on_them = (0..ends.len()).filter(|&at| nodes.seats[ends[at].2].placement.meets(among));
        let on_them: Vec<usize> = on_them.collect();
        let origin = last_multiple(ends[*on_them.first()?].0, FIRST_PRECISION) + FIRST_PRECISION;
        let mut precision = FIRST_PRECISION;
        for &at in on_them.iter().take_while(|&&at| ends[at].0 <= latest) {
            let seat = &nodes.seats[ends[at].2];
            occupancy.release(layout, nodes.demand(seat.class), &seat.placement);
            let next = ends.get(at + 1).map_or(ends[at].0, |next| next.0);
            let is_batch_over = next > origin + precision || Some(&at) == on_them.last();
            while origin + precision < next {
                precision += precision;
            }
            if is_batch_over && let Some(placement) = occupancy.place(layout, demand, among) {
                return Some((ends[at].0, placement));
            }
        }
        None
    }

    #[test]
    fn room_is_found_when_and_where_ending_the_jobs_in_turn_would_find_it() {
        let (mut later, mut never) = (0, 0);
        for seed in 0..12 {
            let random = &mut Pcg64Mcg::seed_from_u64(seed);
            let (settings, jobs) = (Settings::on(uneven_machine(random)), crowded_log(random, 500));
            let mut simulation =
                Simulation::new(&jobs, settings, SitePolicy::default(), Requested).unwrap();
            while simulation.step().unwrap().is_some() {
                let mut running = std::mem::take(&mut simulation.policy_mut().running);
                let cluster = simulation.cluster();
                let nodes = cluster.nodes.as_deref().unwrap();
                for _ in 0..nodes.shapes.len().min(3) {
                    let class = Class {
                        shape: random.random_range(0..nodes.shapes.len() as u32),
                        charge: 0,
                    };
                    let among = some_of(nodes.demand(class).area(nodes.layout()), random);
                    let latest = cluster.now() + Seconds::new(random.random_range(0..9_000));
                    let found = room(cluster, &mut running, class, &among, latest);
                    assert_eq!(found, plainly(cluster, class, &among, latest), "seed {seed}");
                    never += usize::from(found.is_none());
                    later += usize::from(found.is_some_and(|found| found.0 > cluster.now()));
                }
                simulation.policy_mut().running = running;
            }
        }
        assert!(later > 3_000 && never > 3_000, "{later} {never}");
    }
}
