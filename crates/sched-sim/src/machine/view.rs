//! What the nodes offer a job at one moment.

use super::demand::Demand;
use super::layout::{Group, Layout};
use super::node_set::{NodeSet, Word};
use super::placement::Placement;
use super::selection::{Offer, Offers, select, settled_by_largest};

/// What is free on each node, now or at some later time.
pub(crate) trait View {
    /// Those of `nodes` that have no job, and those that may have room for `demand` beside other
    /// jobs. The second count only if it `can_share`.
    fn with_room(&self, nodes: Word, demand: &Demand, can_share: bool) -> [Word; 2];

    /// What is free on one of the second, by column.
    fn left_on(&self, node: u32) -> &[u64];

    /// Those of some nodes of `group` that make the least offer that is of use to `demand`, given that
    /// an idle one would.
    fn of_use(&self, nodes: Word, demand: &Demand, group: &Group) -> Word;

    /// Where `demand` would go among some nodes, if they have room.
    #[inline]
    fn select(&self, layout: &Layout, demand: &Demand, among: &NodeSet) -> Option<Placement> {
        let mut offers = Offers::new();
        if demand.takes_largest_offers() {
            let mut full = NodeSet::none(layout.names.len());
            full.insert(layout.strips.iter().filter(|strip| demand.suits(strip.1)).map(
                |&(strip, group)| {
                    self.of_use(strip.and(among), demand, &layout.groups[group as usize])
                },
            ));
            self.list_offers(layout, demand, &full, &mut offers);
            let offer_on = |node| self.offer_on(layout, demand, among, node);
            if let Some(placement) = settled_by_largest(layout, demand, &offers, offer_on) {
                return Some(placement);
            }
            offers.clear();
        }
        self.list_offers(layout, demand, among, &mut offers);
        select(layout, demand, &mut offers)
    }

    #[inline]
    fn offer_on(&self, layout: &Layout, demand: &Demand, among: &NodeSet, node: u32) -> u32 {
        let (group, word) = (layout.group(node), Word::of(node).and(among));
        match self.with_room(word, demand, true).map(|nodes| nodes.bits != 0) {
            [true, _] => demand.when_idle[layout.group_of[node as usize] as usize],
            [_, true] => demand.offer(group, self.left_on(node)),
            _ => 0,
        }
    }

    /// Adds to `offers`, in the order of the nodes.
    fn list_offers(&self, layout: &Layout, demand: &Demand, among: &NodeSet, offers: &mut Offers) {
        for &(strip, group) in &layout.strips {
            let (whole, group) = (demand.when_idle[group as usize], &layout.groups[group as usize]);
            let allowed = strip.and(among);
            if whole == 0 || allowed.bits == 0 {
                continue;
            }
            let can_share = demand.can_share(group);
            let [idle, shared] = self.with_room(allowed, demand, can_share).map(|nodes| nodes.bits);
            let mut open = idle | if can_share { shared } else { 0 };
            while open != 0 {
                let bit = open.trailing_zeros();
                let (first, run) = (strip.index * 64 + bit, (idle >> bit).trailing_ones());
                let cpus = if run > 0 { whole } else { demand.offer(group, self.left_on(first)) };
                let count = run.max(1);
                open &= u64::MAX.unbounded_shl(bit + count);
                match offers.last_mut() {
                    Some(last)
                        if last.first + last.count == first
                            && last.cpus == cpus
                            && first > group.nodes.start =>
                    {
                        last.count += count;
                    }
                    _ if cpus > 0 => {
                        offers.push(Offer { first, count, cpus, weight: group.weight })
                    }
                    _ => {}
                }
            }
        }
    }
}
