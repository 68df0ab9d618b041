//! Fair Tree: users ranked by their own and their accounts' shares against their decayed usage.

use std::f64::consts::LN_2;

use predict_core::jobs::Seconds;

use crate::Usage;
use crate::machine::Nodes;

#[derive(Clone, Debug, Default)]
pub(super) struct FairTree {
    /// By association. Only users' are kept; an account's usage is the sum of those below it.
    meters: Vec<Meter>,
    factors: Vec<f64>,
    /// The association of each running job and its cost a second, by slot.
    costs: Vec<Option<(usize, f64)>>,
    ended: Vec<(usize, f64)>,
    /// Each association's children, and the sum of their shares.
    children: Vec<(Vec<usize>, f64)>,
}

/// Usage that grows at a steady rate and decays.
#[derive(Clone, Copy, Debug, Default)]
struct Meter {
    amount: f64,
    rate: f64,
    /// When it was last read; `None` until it is first used.
    time: Option<Seconds>,
}

impl Meter {
    fn at(self, time: Seconds, half_life: Seconds) -> f64 {
        let Some(since) = self.time else { return self.amount };
        let passed = (time - since).as_f64().max(0.0);
        if half_life <= Seconds::ZERO {
            return self.amount + self.rate * passed;
        }
        let lost = -libm::expm1(-LN_2 * passed / half_life.as_f64());
        self.amount * (1.0 - lost) + self.rate * half_life.as_f64() / LN_2 * lost
    }
}

impl FairTree {
    /// From 0 to 1, as of the last ranking.
    #[inline]
    pub(super) fn factor(&self, association: usize) -> f64 {
        self.factors.get(association).copied().unwrap_or(1.0)
    }

    pub(super) fn start(&mut self, nodes: &Nodes, slot: usize, now: Seconds) {
        let seat = &nodes.seats[slot];
        let charge = &nodes.charges[seat.class.charge as usize];
        let factor =
            charge.service.map_or(1.0, |service| nodes.accounts.services[service].usage_factor);
        let cost = factor * nodes.layout().billing(nodes.demand(seat.class), &seat.placement);
        self.costs.resize(self.costs.len().max(slot + 1), None);
        self.costs[slot] = Some((charge.association, cost));
        self.change_rate(nodes, charge.association, cost, now);
    }

    /// The end counts from the next [`catch_up`](Self::catch_up), which comes in the same instant.
    pub(super) fn end(&mut self, slot: usize) {
        self.ended.extend(self.costs.get_mut(slot).and_then(Option::take));
    }

    /// Counts the jobs that ended now, and ranks again if a user is new to the tree.
    #[inline]
    pub(super) fn catch_up(&mut self, nodes: &Nodes, now: Seconds) {
        while let Some((association, cost)) = self.ended.pop() {
            self.change_rate(nodes, association, -cost, now);
        }
        if self.factors.len() < nodes.accounts.associations.len() {
            self.rank(nodes, now);
        }
    }

    pub(super) fn restore(&mut self, nodes: &Nodes, usage: &[Usage], now: Seconds) {
        self.meters.resize(nodes.accounts.associations.len(), Meter::default());
        for &Usage { user, account, amount } in usage {
            if let Some(association) = nodes.accounts.find(user, account) {
                let meter = &mut self.meters[association];
                (meter.amount, meter.time) = (meter.amount + amount, Some(now));
            }
        }
    }

    pub(super) fn usage(&self, nodes: &Nodes, now: Seconds) -> Vec<Usage> {
        let half_life = nodes.layout().site.priority.half_life;
        let all = nodes.accounts.associations.iter().zip(&self.meters);
        all.filter_map(|(association, meter)| {
            Some(Usage::new(association.user?, association.account, meter.at(now, half_life)))
        })
        .collect()
    }

    /// Ranks the users as of `time`. All those of an account that has had less than its share come
    /// before those of a sibling that has had more.
    pub(super) fn rank(&mut self, nodes: &Nodes, time: Seconds) {
        let (tree, weights) = (&nodes.accounts.associations, &nodes.layout().site.priority);
        self.factors.resize(tree.len(), 1.0);
        if weights.fair_share == 0 {
            return;
        }
        self.meters.resize(tree.len(), Meter::default());
        if self.children.len() < tree.len() {
            self.children = vec![Default::default(); tree.len()];
            for (index, association) in tree.iter().enumerate().skip(1).rev() {
                let siblings = &mut self.children[association.parent];
                siblings.0.push(index);
                siblings.1 += f64::from(association.shares);
            }
        }
        let mut usage: Vec<f64> =
            self.meters.iter().map(|meter| meter.at(time, weights.half_life)).collect();
        for (index, association) in tree.iter().enumerate().skip(1).rev() {
            usage[association.parent] += usage[index];
        }
        let children = &self.children;
        // Slurm's "level fair share": its part of its siblings' shares, over its part of their usage.
        let level = |index: usize| match (f64::from(tree[index].shares), tree[index].parent) {
            (0.0, _) => 0.0,
            _ if usage[index] <= 0.0 => f64::INFINITY,
            (shares, parent) => (shares / children[parent].1) / (usage[index] / usage[parent]),
        };

        let users = tree.iter().filter(|association| association.user.is_some()).count() as f64;
        let (mut ahead, mut rank) = (0.0, users);
        // The associations as they are reached, with siblings side by side from the lowest level.
        let mut reached = Vec::with_capacity(tree.len());
        reached.push((0.0, 0));
        // Each is some siblings that tie, and whether they also tie with the users just before.
        let mut stack = vec![(0..1, false)];
        while let Some((tied, shares_rank)) = stack.pop() {
            if !shares_rank {
                rank = users - ahead;
            }
            let mut has_users = false;
            // The children of accounts that tie are ranked together.
            let (mut first, before) = (reached.len(), stack.len());
            for place in tied {
                let index: usize = reached[place].1;
                if tree[index].user.is_some() {
                    self.factors[index] = rank / users;
                    (ahead, has_users) = (ahead + 1.0, true);
                }
                reached.extend(children[index].0.iter().map(|&child| (level(child), child)));
            }
            let below = &mut reached[first..];
            below.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
            for tied in below.chunk_by(|a, b| a.0 == b.0) {
                stack.push((first..first + tied.len(), false));
                first += tied.len();
            }
            if let Some(first) = stack[before..].last_mut() {
                first.1 = has_users || shares_rank;
            }
        }
    }

    fn change_rate(&mut self, nodes: &Nodes, association: usize, by: f64, now: Seconds) {
        self.meters.resize(nodes.accounts.associations.len(), Meter::default());
        let meter = &mut self.meters[association];
        let amount = meter.at(now, nodes.layout().site.priority.half_life);
        *meter = Meter { amount, rate: (meter.rate + by).max(0.0), time: Some(now) };
    }
}
