//! Which of the nodes that have room a job gets.
//!
//! This follows what Slurm's `cons_tres` does without a topology: the lowest weight first, then
//! the run of consecutive nodes that fits most tightly, and within that the first nodes, or for a
//! job's last node the one that fits most tightly.

use std::ops::Range;

use smallvec::SmallVec;

use super::demand::Demand;
use super::layout::Layout;
use super::node_set::NodeSet;
use super::placement::Placement;
use super::runs::{Run, Runs};

/// Consecutive nodes of one group that can each give a job the same number of CPUs.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Offer {
    pub(super) first: u32,
    pub(super) count: u32,
    pub(super) cpus: u32,
    pub(super) weight: u32,
}

pub(crate) type Offers = SmallVec<[Offer; 128]>;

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
    }
    best_fit(layout, demand, offers).or_else(|| largest(layout, demand, offers))
}

/// For a job that names some of its nodes. The rest are those that offer most.
fn beginning_with(
    named: &NodeSet,
    layout: &Layout,
    demand: &Demand,
    offers: &Offers,
) -> Option<Placement> {
    let singly = |&offer: &Offer| {
        (offer.first..offer.first + offer.count).map(move |first| Offer {
            first,
            count: 1,
            ..offer
        })
    };
    let mut offers: Vec<Offer> = offers.iter().flat_map(singly).collect();
    if offers.iter().filter(|offer| named.contains(offer.first)).count() < named.len() as usize {
        return None;
    }
    offers.sort_by_key(|offer| (!named.contains(offer.first), std::cmp::Reverse(offer.cpus)));
    placement_on(layout, demand, &offers)
}

/// For a job that needs the largest nodes and some of the next size too.
fn largest(layout: &Layout, demand: &Demand, offers: &mut Offers) -> Option<Placement> {
    (demand.nodes.is_some() && suffice(demand, offers))
        .then(|| placement_on(layout, demand, offers.iter()))?
}

/// Takes the best runs in turn. Where that would give a job its number of nodes with too few CPUs
/// between them, Slurm starts again without the smallest offers, one size at a time. This skips the
/// sizes that would change nothing, and goes on from the runs that it has taken while those stand.
fn best_fit(layout: &Layout, demand: &Demand, offers: &[Offer]) -> Option<Placement> {
    let most = offers.iter().map(|offer| offer.cpus).max()?;
    let mut need = Need::of(demand);
    let mut runs = Runs::new(offers, 0, need);
    let (mut taken, mut least_taken) = (SmallVec::<[&[Offer]; 16]>::new(), u32::MAX);
    while need.wants_more() {
        let run = runs.best(need)?;
        let (part, mut left) = (part_of(run, offers, need), need);
        let goes_well = part.iter().all(|&offer| {
            left.take(layout, demand, offer, |_, _| {});
            left.nodes.is_none_or(|nodes| nodes.saturating_mul(most) >= left.cpus)
        });
        if goes_well {
            runs.remove(run);
            taken.push(part);
            (need, least_taken) = (left, least_taken.min(run.least));
        } else if let floor = runs.floor_past(run, need)
            && floor < least_taken
        {
            runs.raise_floor(floor, need);
        } else {
            need = Need::of(demand);
            runs = Runs::new(offers, least_taken, need);
            (taken, least_taken) = (SmallVec::new(), u32::MAX);
        }
    }
    placement_on(layout, demand, taken.into_iter().flatten())
}

/// What [`best_fit`] would give a job that can use only the largest `offers`, without a list of the
/// smaller ones. `None` if it takes that list to tell; `offer_on` gives any node's offer.
///
/// A smaller offer joins the runs beside it, and spoils them until `best_fit` leaves its size out. By
/// then the job gets the same runs as from the largest offers alone, except perhaps for its last. That
/// one is the same too if no other run is enough, if it has no smaller offer beside it, or if an
/// earlier run has one as large beside it, so that both were left out.
pub(super) fn settled_by_largest(
    layout: &Layout,
    demand: &Demand,
    offers: &[Offer],
    offer_on: impl Fn(u32) -> u32,
) -> Option<Placement> {
    let mut need = Need::of(demand);
    let (mut runs, mut taken) = (Runs::new(offers, 0, need), SmallVec::<[Run; 16]>::new());
    let last = loop {
        let run = runs.best(need)?;
        runs.remove(run);
        if run.is_enough(need) {
            break run;
        }
        offers[run.offers()].iter().for_each(|&offer| need.take(layout, demand, offer, |_, _| {}));
        taken.push(run);
    };
    let beside = |run: &Run| {
        let Offer { first, weight, .. } = offers[run.offers().start];
        let neighbours = [first.wrapping_sub(1), first + run.nodes].into_iter();
        let joining = neighbours.filter(|&node| {
            (node as usize) < layout.names.len() && layout.group(node).weight == weight
        });
        joining.map(&offer_on).fold(0, u32::max)
    };
    let is_settled = runs.best(need).is_none_or(|rival| !rival.is_enough(need)) || {
        let neighbour = beside(&last);
        neighbour == 0 || taken.iter().any(|run| beside(run) >= neighbour)
    };
    taken.push(last);
    is_settled
        .then(|| placement_on(layout, demand, taken.iter().flat_map(|run| &offers[run.offers()])))?
}

/// The offers of a run to take from: the tightest if one will do, and otherwise all in order.
fn part_of(run: Run, offers: &[Offer], need: Need) -> &[Offer] {
    let offers = &offers[run.offers()];
    if need.nodes.unwrap_or(1) > 1 {
        return offers;
    }
    let alone = offers.iter().filter(|offer| offer.cpus >= need.cpus);
    alone.min_by_key(|offer| offer.cpus).map_or(offers, std::slice::from_ref)
}

/// Takes from `offers` in turn, if they are enough.
pub(super) fn placement_on<'a>(
    layout: &Layout,
    demand: &Demand,
    offers: impl IntoIterator<Item = &'a Offer>,
) -> Option<Placement> {
    let (mut need, mut placement) = (Need::of(demand), Placement::default());
    for &offer in offers {
        let group = layout.group_of[offer.first as usize];
        let all = layout.groups[group as usize].cpus();
        need.take(layout, demand, offer, |nodes, cpus| placement.add(nodes, group, cpus, all));
        if !need.wants_more() {
            break;
        }
    }
    (need.cpus == 0 && !need.wants_more()).then_some(placement)
}

/// What a placement in the making still needs.
#[derive(Clone, Copy)]
pub(super) struct Need {
    pub(super) cpus: u32,
    pub(super) nodes: Option<u32>,
}

impl Need {
    pub(super) fn of(demand: &Demand) -> Self {
        Self { cpus: demand.cpus, nodes: demand.nodes }
    }

    pub(super) fn wants_more(&self) -> bool {
        self.nodes.map_or(self.cpus > 0, |nodes| nodes > 0)
    }

    /// Takes nodes from the start of `offer`, and gives them to `hold` with their CPUs. Each is
    /// filled, short of what the later ones need.
    #[inline]
    pub(super) fn take(
        &mut self,
        layout: &Layout,
        demand: &Demand,
        mut offer: Offer,
        mut hold: impl FnMut(Range<u32>, u32),
    ) {
        let (group, least) = (layout.group(offer.first), demand.least_cpus);
        while offer.count > 0 && self.wants_more() {
            let later = self.nodes.map_or(0, |nodes| (nodes - 1) * least);
            let used = self.cpus.saturating_sub(later).clamp(least, offer.cpus);
            let held = if demand.is_exclusive {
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
            hold(offer.first..offer.first + count, held);
            (offer.first, offer.count) = (offer.first + count, offer.count - count);
        }
    }
}
