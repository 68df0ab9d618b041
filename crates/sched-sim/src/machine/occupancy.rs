//! What is free on each node at one moment.

use std::ops::RangeInclusive;

use rustc_hash::FxHashMap;

use super::Rejection;
use super::demand::Demand;
use super::layout::{CPUS, Group, Layout, MEMORY};
use super::node_set::{NodeSet, Word};
use super::placement::{Placement, Share};
use super::selection::{Offers, suffice};
use super::terms::{Request, Terms, Token, TokenKind};
use super::view::View;

/// A node is idle, shared with a CPU to spare, or full. A job that has whole nodes only clears
/// their bits, so a machine of such jobs is scheduled a word of nodes at a time.
#[derive(Clone, Debug)]
pub(crate) struct Occupancy {
    idle: NodeSet,
    shared: NodeSet,
    /// A row of columns for each node, less what the jobs that share it hold.
    free: Vec<u64>,
    width: usize,
    tokens_held: FxHashMap<TokenKind, u64>,
}

impl Occupancy {
    /// An idle machine.
    pub(crate) fn new(layout: &Layout) -> Self {
        let nodes = layout.names.len();
        let rows = (0..nodes as u32).flat_map(|node| layout.group(node).capacity.iter().copied());
        Self {
            idle: NodeSet::all(nodes),
            shared: NodeSet::none(nodes),
            free: rows.collect(),
            width: layout.columns.len(),
            tokens_held: FxHashMap::default(),
        }
    }

    /// How much of a column a new job could get on a node.
    pub(crate) fn free(&self, node: u32, column: usize) -> u64 {
        if self.idle.contains(node) || self.shared.contains(node) {
            self.row(node)[column]
        } else {
            0
        }
    }

    #[inline]
    pub(crate) fn occupy(&mut self, layout: &Layout, demand: &Demand, placement: &Placement) {
        self.count_tokens(demand, u64::saturating_add);
        for &share in &placement.shares {
            if share.is_whole {
                self.idle.remove([share.nodes]);
            } else {
                self.change(layout, demand, share, |free, amount| *free -= amount);
            }
        }
    }

    #[inline]
    pub(crate) fn release(&mut self, layout: &Layout, demand: &Demand, placement: &Placement) {
        self.count_tokens(demand, u64::saturating_sub);
        for &share in &placement.shares {
            if share.is_whole {
                self.idle.insert([share.nodes]);
            } else {
                self.change(layout, demand, share, |free, amount| *free += amount);
            }
        }
    }

    /// Whether [`place`](Self::place) would find a placement.
    #[inline]
    pub(crate) fn fits(&self, layout: &Layout, demand: &Demand, among: &NodeSet) -> bool {
        if demand.named().is_some() {
            return self.place(layout, demand, among).is_some();
        }
        let uneven = demand.nodes.filter(|nodes| nodes * demand.least_offer < demand.cpus);
        self.shortfall(layout, demand, among) == 0
            && self.missing_token(demand).is_none()
            && uneven.is_none_or(|nodes| self.has_cpus_on(nodes, layout, demand, among))
    }

    /// Whether the largest offers of so many nodes add up to the CPUs of `demand`, given that it has
    /// no [`shortfall`](Self::shortfall).
    fn has_cpus_on(&self, nodes: u32, layout: &Layout, demand: &Demand, among: &NodeSet) -> bool {
        // The few nodes that offer the mean mostly settle it.
        let mean = demand.cpus.div_ceil(nodes);
        let (mut ample, mut cpus) = (0, 0);
        let suffices = |ample: u32, cpus: u32, of_others: u32| {
            ample >= nodes || (nodes - ample) * of_others >= demand.cpus.saturating_sub(cpus)
        };
        for &(strip, group) in &layout.strips {
            let (whole, group) = (demand.when_idle[group as usize], &layout.groups[group as usize]);
            let allowed = strip.and(among);
            if whole < mean || allowed.bits == 0 {
                continue;
            }
            let idle = allowed.and(&self.idle).len();
            (ample, cpus) = (ample + idle, cpus + idle * whole);
            let roomy =
                allowed.and(&self.shared).keeping(|node| self.row(node)[CPUS] >= mean.into());
            let offers = roomy.iter().map(|node| demand.offer(group, self.row(node)));
            for offer in offers.filter(|&offer| offer >= mean) {
                (ample, cpus) = (ample + 1, cpus + offer);
            }
            if suffices(ample, cpus, demand.least_offer) {
                return true;
            }
        }
        if !suffices(ample, cpus, mean - 1) {
            return false;
        }
        let mut offers = Offers::new();
        self.list_offers(layout, demand, among, &mut offers);
        suffice(demand, &mut offers)
    }

    /// How many more nodes with room `demand` needs, or CPUs if it leaves its nodes open. With none
    /// it fits, unless its CPUs are to be spread over nodes that have too few between them.
    #[inline]
    fn shortfall(&self, layout: &Layout, demand: &Demand, among: &NodeSet) -> u32 {
        let mut missing = demand.nodes.unwrap_or(demand.cpus);
        for &(Word { index, bits }, group) in &layout.strips {
            let allowed = among.word(index) & bits;
            let (idle, shared) =
                (self.idle.word(index) & allowed, self.shared.word(index) & allowed);
            if idle | shared == 0 {
                continue;
            }
            let whole = demand.when_idle[group as usize];
            let mut found = idle.count_ones() * demand.worth(whole);
            if shared != 0 && whole > 0 && !demand.needs_idle(&layout.groups[group as usize]) {
                found += self.worth_of(layout, demand, Word { index, bits: shared }, group);
            }
            missing = missing.saturating_sub(found);
            if missing == 0 {
                break;
            }
        }
        missing
    }

    /// Where `demand` would go among some nodes, if it fits there.
    pub(crate) fn place(
        &self,
        layout: &Layout,
        demand: &Demand,
        among: &NodeSet,
    ) -> Option<Placement> {
        if self.missing_token(demand).is_some() {
            return None;
        }
        self.select(layout, demand, among)
    }

    /// Whether a job of one node would go to `last` again, where the last job like it has just gone
    /// from among the same nodes. Taking from the tightest fit leaves it the tightest.
    #[inline]
    pub(crate) fn takes_another(&self, layout: &Layout, demand: &Demand, last: &Placement) -> bool {
        let has_room = |share: &Share| {
            self.worth_of(layout, demand, share.nodes.and(&self.shared), share.group) > 0
        };
        demand.nodes == Some(1) && last.shares.first().is_some_and(has_room)
    }

    /// A licence, or a place in its array, of which too few are free.
    #[inline]
    pub(crate) fn missing_token(&self, demand: &Demand) -> Option<TokenKind> {
        let is_short = |token: &&Token| {
            self.tokens_held.get(&token.kind).unwrap_or(&0).saturating_add(token.amount)
                > token.most
        };
        Some(demand.tokens().iter().find(is_short)?.kind)
    }

    #[inline]
    fn count_tokens(&mut self, demand: &Demand, change: fn(u64, u64) -> u64) {
        for token in demand.tokens() {
            let held = self.tokens_held.entry(token.kind).or_default();
            *held = change(*held, token.amount);
            if *held == 0 {
                self.tokens_held.remove(&token.kind);
            }
        }
    }

    /// Whether a placement gives `demand` all that it needs, and is free.
    pub(crate) fn admits(
        &self,
        layout: &Layout,
        demand: &Demand,
        placement: &Placement,
        among: &NodeSet,
    ) -> bool {
        let mut usable = 0;
        let is_free = placement.nodes().all(|(node, cpus)| {
            if node as usize >= layout.names.len() || !among.contains(node) {
                return false;
            }
            let group = layout.group(node);
            let offer =
                if self.free(node, CPUS) > 0 { demand.offer(group, self.row(node)) } else { 0 };
            usable += offer.min(cpus);
            let most = if demand.is_exclusive {
                group.cpus()..=group.cpus()
            } else {
                demand.least_cpus..=offer.next_multiple_of(group.core)
            };
            offer > 0 && most.contains(&cpus)
        });
        let has = |node| placement.nodes().any(|(own, _)| own == node);
        is_free
            && self.missing_token(demand).is_none()
            && demand.named().is_none_or(|named| named.iter().all(has))
            && usable >= demand.cpus
            && demand.nodes.is_none_or(|nodes| nodes == placement.node_count())
            && placement.shares.iter().all(|share| {
                layout.groups.get(share.group as usize).is_some_and(|group| {
                    share.is_whole == (share.cpus == group.cpus())
                        && share.nodes.iter().all(|node| group.nodes.contains(&node))
                })
            })
    }

    /// The demand of a request and where it would go on this machine, or why it fits nowhere. A
    /// request for GPUs or the like that leaves its nodes open gets as few as will do.
    pub(super) fn resolve(
        &self,
        layout: &Layout,
        request: &Request,
        usable: &NodeSet,
    ) -> Result<(Demand, Placement), Rejection> {
        let terms = Terms::of(layout, request)?;
        let on = |nodes| Demand::new(layout, request, terms.as_ref(), nodes);
        let place = |demand: &Demand| self.place(layout, demand, &demand.area(layout).and(usable));
        let partition = &layout.partitions[request.partition];
        let count = terms.as_ref().map_or(&partition.nodes, |terms| &terms.nodes).and(usable).len();
        let most = partition.rules.max_nodes.unwrap_or(u32::MAX).min(count);
        let fewest_within = |counts: RangeInclusive<u32>| {
            let least = *counts.start();
            let mut demands = counts.filter_map(|nodes| on(Some(nodes)).ok());
            demands.find(|demand| place(demand).is_some()).map_or_else(|| on(Some(least)), Ok)
        };
        let is_shared_out =
            |resource| layout.is_special(resource) && request.on_each_node(resource).is_none();
        let shared_out = request.resources.iter().filter(|&(resource, _)| is_shared_out(resource));
        let named = terms.as_ref().and_then(|terms| terms.named.as_ref());
        let demand = match (request.nodes(), shared_out.map(|(_, amount)| amount).max()) {
            (Some(nodes), _) if nodes > most => return Err(Rejection::TooLarge),
            (None, _) if let Some(named) = named => fewest_within(named.len()..=most)?,
            (None, Some(units)) => fewest_within(1..=u64::from(most).min(units) as u32)?,
            (None, None) if most < count.min(request.resources.procs()) => {
                // Spreading might pass the partition's limit, so it keeps to the nodes that it needs.
                on(place(&on(None)?).map(|placement| placement.node_count()))?
            }
            (nodes, _) => on(nodes)?,
        };
        match place(&demand) {
            Some(placement) if placement.node_count() <= most => Ok((demand, placement)),
            Some(_) => Err(Rejection::TooLarge),
            None => Err(match self.lacking(layout, &demand, &demand.area(layout).and(usable)) {
                CPUS => Rejection::TooLarge,
                column => Rejection::Lacks(layout.columns[column].0),
            }),
        }
    }

    /// The column that keeps out a demand which does not fit. GPUs and the like are blamed if too
    /// few are idle even beside busy CPUs, then memory if that alone is short, and otherwise CPUs.
    pub(crate) fn lacking(&self, layout: &Layout, demand: &Demand, among: &NodeSet) -> usize {
        let special = || demand.per_node.iter().filter(|&&(column, _)| column != MEMORY);
        let is_short = |&&(column, amount): &&(usize, u64)| {
            let is_held_whole = |node| {
                !self.idle.contains(node)
                    && self.row(node)[CPUS] == layout.group(node).capacity[CPUS]
            };
            let enough = among
                .iter()
                .filter(|&node| !is_held_whole(node) && self.row(node)[column] >= amount);
            enough.count() < demand.nodes.unwrap_or(1) as usize
        };
        let fits = |demand: Demand| self.fits(layout, &demand, among);
        match special().rfind(is_short) {
            Some(&(column, _)) => column,
            None if fits(demand.keeping(layout, |column| column != MEMORY)) => MEMORY,
            None => CPUS,
        }
    }

    /// What some nodes that no job holds whole count for against a shortfall.
    #[inline]
    fn worth_of(&self, layout: &Layout, demand: &Demand, nodes: Word, group: u32) -> u32 {
        let group = &layout.groups[group as usize];
        let nodes = nodes.keeping(|node| demand.may_get(self.row(node)));
        nodes.iter().map(|node| demand.worth(demand.offer(group, self.row(node)))).sum()
    }

    /// What the jobs that share a node leave free, by column.
    #[inline]
    pub(crate) fn row(&self, node: u32) -> &[u64] {
        &self.free[node as usize * self.width..][..self.width]
    }

    #[inline]
    fn change(
        &mut self,
        layout: &Layout,
        demand: &Demand,
        share: Share,
        change: impl Fn(&mut u64, u64),
    ) {
        let all = layout.groups[share.group as usize].capacity[CPUS];
        for node in share.nodes.iter() {
            let row = &mut self.free[node as usize * self.width..][..self.width];
            demand.amounts(share.cpus, |column, amount| change(&mut row[column], amount));
            self.idle.set(node, row[CPUS] == all);
            self.shared.set(node, 0 < row[CPUS] && row[CPUS] < all);
        }
    }
}

impl View for Occupancy {
    #[inline]
    fn with_room(&self, nodes: Word, demand: &Demand, can_share: bool) -> [Word; 2] {
        let shared = if can_share { nodes.and(&self.shared) } else { Word { bits: 0, ..nodes } };
        [nodes.and(&self.idle), shared.keeping(|node| demand.may_get(self.row(node)))]
    }

    #[inline]
    fn of_use(&self, nodes: Word, demand: &Demand, group: &Group) -> Word {
        let [idle, shared] = self.with_room(nodes, demand, !demand.needs_idle(group));
        let shared =
            shared.keeping(|node| demand.offer(group, self.row(node)) >= demand.least_offer);
        Word { bits: idle.bits | shared.bits, ..nodes }
    }

    #[inline]
    fn left_on(&self, node: u32) -> &[u64] {
        self.row(node)
    }
}
