//! Which of the nodes that have room a job gets.
//!
//! This follows what Slurm's `cons_tres` does without a topology: the lowest weight first, then
//! the run of consecutive nodes that fits most tightly, and within that the first nodes, or for a
//! job's last node the one that fits most tightly.

use smallvec::SmallVec;

use super::demand::Demand;
use super::layout::Layout;
use super::node_set::NodeSet;
use super::placement::Placement;

/// Consecutive nodes of one group that can each give a job the same number of CPUs.
#[derive(Clone, Copy, Debug)]
pub(super) struct Offer {
    pub(super) first: u32,
    pub(super) count: u32,
    pub(super) cpus: u32,
}

pub(super) type Offers = SmallVec<[Offer; 32]>;

/// Offers of consecutive nodes of one weight.
#[derive(Clone, Copy)]
struct Stretch {
    offers: (usize, usize),
    weight: u32,
    nodes: u32,
    cpus: u32,
}

/// Whether `offers` are enough.
pub(super) fn suffice(demand: &Demand, offers: &mut [Offer]) -> bool {
    let mut nodes = demand.nodes.unwrap_or(u32::MAX);
    offers.sort_unstable_by_key(|offer| std::cmp::Reverse(offer.cpus));
    let mut cpus = 0;
    for offer in offers {
        cpus += offer.count.min(nodes) * offer.cpus;
        nodes -= offer.count.min(nodes);
    }
    cpus >= demand.cpus && (nodes == 0 || demand.nodes.is_none())
}

/// A placement among `offers`, which are in the order of the nodes, if they are enough.
pub(super) fn select(layout: &Layout, demand: &Demand, offers: &mut Offers) -> Option<Placement> {
    if let Some(named) = demand.named() {
        return beginning_with(named, layout, demand, offers);
    } else if let Some(placement) = best_fit(layout, demand, offers) {
        return Some(placement);
    }
    // So many nodes had too few CPUs between them, so try without the smallest.
    let (nodes, all) = (demand.nodes?, offers.clone());
    loop {
        let smallest = offers.iter().map(|offer| offer.cpus).min()?;
        offers.retain(|offer| offer.cpus > smallest);
        if offers.iter().map(|offer| offer.count).sum::<u32>() < nodes {
            return largest(layout, demand, all);
        } else if let Some(placement) = best_fit(layout, demand, offers) {
            return Some(placement);
        }
    }
}

/// For a job that names some of its nodes. The rest are those that offer most.
fn beginning_with(
    named: &NodeSet,
    layout: &Layout,
    demand: &Demand,
    offers: &Offers,
) -> Option<Placement> {
    let singly = |&Offer { first, count, cpus }: &Offer| {
        (first..first + count).map(move |first| Offer { first, count: 1, cpus })
    };
    let mut offers: Vec<Offer> = offers.iter().flat_map(singly).collect();
    if offers.iter().filter(|offer| named.contains(offer.first)).count() < named.len() as usize {
        return None;
    }
    offers.sort_by_key(|offer| (!named.contains(offer.first), std::cmp::Reverse(offer.cpus)));
    let mut taking = Taking::new(demand);
    offers.into_iter().for_each(|offer| taking.take(layout, offer));
    taking.finish()
}

/// For a job that needs the largest nodes and some of the next size too.
fn largest(layout: &Layout, demand: &Demand, mut offers: Offers) -> Option<Placement> {
    suffice(demand, &mut offers).then(|| {
        let mut taking = Taking::new(demand);
        offers.iter().for_each(|&offer| taking.take(layout, offer));
        taking.finish()
    })?
}

fn best_fit(layout: &Layout, demand: &Demand, offers: &[Offer]) -> Option<Placement> {
    let mut runs = SmallVec::<[Stretch; 32]>::new();
    let (mut past, mut most) = (u32::MAX, 0);
    for (index, offer) in offers.iter().enumerate() {
        let weight = layout.group(offer.first).weight;
        match runs.last_mut().filter(|run| past == offer.first && run.weight == weight) {
            Some(run) => {
                run.offers.1 = index + 1;
                run.nodes += offer.count;
                run.cpus += offer.count * offer.cpus;
            }
            None => runs.push(Stretch {
                offers: (index, index + 1),
                weight,
                nodes: offer.count,
                cpus: offer.count * offer.cpus,
            }),
        }
        (past, most) = (offer.first + offer.count, offer.cpus.max(most));
    }

    let mut taking = Taking::new(demand);
    let mut taken = 0;
    while taking.wants_more() {
        if taking.nodes.is_some_and(|nodes| nodes.saturating_mul(most) < taking.cpus) {
            return None;
        }
        // Most jobs need one run. For the others, sorting leaves only a few to look at each time.
        if taken == 1 {
            runs[1..].sort_unstable_by_key(|run| (run.weight, !run.cpus, run.offers.0));
        }
        let rest = &mut runs[taken..];
        let lightest = rest.first()?.weight;
        let may_suffice = |run: &&Stretch| run.weight == lightest && run.cpus >= taking.cpus;
        let candidates = if taken == 0 {
            rest.len()
        } else {
            rest.iter().take_while(may_suffice).count().max(1)
        };
        let rank = |run: &Stretch| {
            let is_enough = run.cpus >= taking.cpus && run.nodes >= taking.nodes.unwrap_or(0);
            (run.weight, !is_enough, if is_enough { run.cpus } else { !run.cpus }, run.offers.0)
        };
        let best = (0..candidates).min_by_key(|&index| rank(&rest[index]))?;
        rest[..=best].rotate_right(1);
        let (from, until) = rest[0].offers;
        taken += 1;
        let offers = &offers[from..until];
        let alone = offers
            .iter()
            .filter(|offer| offer.cpus >= taking.cpus && taking.nodes.unwrap_or(1) == 1);
        match alone.min_by_key(|offer| offer.cpus) {
            Some(&offer) => taking.take(layout, offer),
            None => offers.iter().for_each(|&offer| taking.take(layout, offer)),
        }
    }
    taking.finish()
}

/// A placement in the making, and what it still needs.
struct Taking<'a> {
    demand: &'a Demand,
    cpus: u32,
    nodes: Option<u32>,
    placement: Placement,
}

impl<'a> Taking<'a> {
    fn new(demand: &'a Demand) -> Self {
        Self { demand, cpus: demand.cpus, nodes: demand.nodes, placement: Placement::default() }
    }

    fn wants_more(&self) -> bool {
        self.nodes.map_or(self.cpus > 0, |nodes| nodes > 0)
    }

    /// Takes nodes from the start of `offer`. Each is filled, short of what the later ones need.
    fn take(&mut self, layout: &Layout, mut offer: Offer) {
        let index = layout.group_of[offer.first as usize];
        let (group, least) = (&layout.groups[index as usize], self.demand.least_cpus);
        while offer.count > 0 && self.wants_more() {
            let later = self.nodes.map_or(0, |nodes| (nodes - 1) * least);
            let used = self.cpus.saturating_sub(later).clamp(least, offer.cpus);
            let held = if self.demand.is_exclusive {
                group.cpus()
            } else {
                if group.core == 1 { used } else { used.next_multiple_of(group.core) }
            };
            // Full nodes are taken many at a time.
            let count = match self.nodes {
                None if used * offer.count <= self.cpus => offer.count,
                None => (self.cpus / used).max(1),
                Some(nodes) if used == least => nodes.min(offer.count),
                Some(nodes) if used == offer.cpus => {
                    let more = (self.cpus - later - used) / (used - least);
                    (1 + more).min(nodes).min(offer.count)
                }
                Some(_) => 1,
            };
            self.cpus = self.cpus.saturating_sub(count * held.min(offer.cpus));
            self.nodes = self.nodes.map(|nodes| nodes - count);
            self.placement.add(offer.first..offer.first + count, index, held, group.cpus());
            (offer.first, offer.count) = (offer.first + count, offer.count - count);
        }
    }

    fn finish(self) -> Option<Placement> {
        (self.cpus == 0 && !self.wants_more()).then_some(self.placement)
    }
}
