//! Fair Tree: users ranked by their own and their accounts' shares against their decayed usage.

use predict_core::jobs::Seconds;

use super::levels::Levels;
use super::meters::Meters;
use crate::Usage;
use crate::machine::{Association, Nodes};

#[derive(Clone, Debug, Default)]
pub(super) struct FairTree {
    meters: Meters,
    levels: Levels,
    /// The association of each running job and its cost a second, by slot.
    costs: Vec<Option<(usize, f64)>>,
    ended: Vec<(usize, f64)>,
}

fn half_life(nodes: &Nodes) -> Seconds {
    nodes.layout().site.priority.half_life
}

impl FairTree {
    /// From 0 to 1, as of the last ranking.
    #[inline]
    pub(super) fn factor(&self, association: usize) -> f64 {
        self.levels.factor(association).unwrap_or(1.0)
    }

    pub(super) fn start(&mut self, nodes: &Nodes, slot: usize, now: Seconds) {
        let seat = &nodes.seats[slot];
        let charge = &nodes.charges[seat.class.charge as usize];
        let factor =
            charge.service.map_or(1.0, |service| nodes.accounts.services[service].usage_factor);
        let cost = factor * nodes.layout().billing(nodes.demand(seat.class), &seat.placement);
        self.costs.resize(self.costs.len().max(slot + 1), None);
        self.costs[slot] = Some((charge.association, cost));
        self.meters.change_rate(charge.association, cost, now, half_life(nodes));
    }

    /// The end counts from the next [`catch_up`](Self::catch_up), which comes in the same instant.
    pub(super) fn end(&mut self, slot: usize) {
        self.ended.extend(self.costs.get_mut(slot).and_then(Option::take));
    }

    /// Counts the jobs that ended now, and ranks again if a user is new to the tree.
    #[inline]
    pub(super) fn catch_up(&mut self, nodes: &Nodes, now: Seconds) {
        while let Some((association, cost)) = self.ended.pop() {
            self.meters.change_rate(association, -cost, now, half_life(nodes));
        }
        if self.levels.len() < nodes.accounts.associations.len() {
            self.rank(nodes, now);
        }
    }

    pub(super) fn restore(&mut self, nodes: &Nodes, usage: &[Usage], now: Seconds) {
        for &Usage { user, account, amount } in usage {
            if let Some(association) = nodes.accounts.find(user, account) {
                self.meters.add(association, amount, now, half_life(nodes));
            }
        }
    }

    pub(super) fn usage(&self, nodes: &Nodes, now: Seconds) -> Vec<Usage> {
        let of_user = |(index, association): (usize, &Association)| {
            let amount = self.meters.usage(index, now, half_life(nodes));
            Some(Usage::new(association.user?, association.account, amount))
        };
        let all = nodes.accounts.associations.iter().enumerate();
        all.filter(|_| self.meters.are_in_use()).filter_map(of_user).collect()
    }

    /// Ranks the users as of `time`. That costs by the users who have run jobs since the last
    /// ranking, and by those that they pass. If one is new or has a tie, it costs by all users.
    pub(super) fn rank(&mut self, nodes: &Nodes, time: Seconds) {
        let (Self { meters, levels, .. }, tree) = (self, &nodes.accounts.associations);
        if nodes.layout().site.priority.fair_share == 0 {
            return;
        }
        let is_same_tree = levels.len() == tree.len();
        let has_same_units = meters.read(time, half_life(nodes), |association, usage| {
            if is_same_tree {
                levels.raise_usage(association, usage);
            }
        });
        if !(is_same_tree && has_same_units) {
            *levels = Levels::new(tree, |association| meters.amount(association));
        }
        levels.rank_users();
    }
}
