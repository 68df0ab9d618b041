//! Fair Tree: users ranked by their own and their accounts' shares against their decayed usage.

use std::f64::consts::LN_2;

use predict_core::jobs::Seconds;

use super::levels::Levels;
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
    levels: Levels,
    ranked: Option<Seconds>,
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
        self.time.map_or(self.amount, |since| self.after(Decay::over(time - since, half_life)))
    }

    fn after(self, decay: Decay) -> f64 {
        self.amount * decay.kept + self.rate * decay.seconds
    }
}

/// What some time does to usage.
#[derive(Clone, Copy)]
struct Decay {
    /// The share of the usage before it that is left.
    kept: f64,
    /// What is left of the time itself.
    seconds: f64,
}

impl Decay {
    fn over(passed: Seconds, half_life: Seconds) -> Self {
        let passed = passed.as_f64().max(0.0);
        if half_life <= Seconds::ZERO {
            return Self { kept: 1.0, seconds: passed };
        }
        let lost = -libm::expm1(-LN_2 * passed / half_life.as_f64());
        Self { kept: 1.0 - lost, seconds: half_life.as_f64() / LN_2 * lost }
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

    /// Ranks the users as of `time`.
    pub(super) fn rank(&mut self, nodes: &Nodes, time: Seconds) {
        let (tree, weights) = (&nodes.accounts.associations, &nodes.layout().site.priority);
        self.factors.resize(tree.len(), 1.0);
        if weights.fair_share == 0 {
            return;
        }
        self.meters.resize(tree.len(), Meter::default());
        if self.levels.len() != tree.len() {
            self.levels = Levels::new(&nodes.accounts);
        }
        // Most meters were last read at the last ranking, and so decay alike.
        let last = self.ranked.replace(time);
        let since_last = Decay::over(time - last.unwrap_or(time), weights.half_life);
        let read = |meter: &mut Meter| {
            if meter.time.is_some_and(|read| read < time) {
                meter.amount = match meter.time == last {
                    true => meter.after(since_last),
                    false => meter.at(time, weights.half_life),
                };
                meter.time = Some(time);
            }
            meter.amount
        };
        self.levels.update(self.meters.iter_mut().map(read).collect());
        self.levels.rank_users(&mut self.factors);
    }

    fn change_rate(&mut self, nodes: &Nodes, association: usize, by: f64, now: Seconds) {
        self.meters.resize(nodes.accounts.associations.len(), Meter::default());
        let meter = &mut self.meters[association];
        let amount = meter.at(now, nodes.layout().site.priority.half_life);
        *meter = Meter { amount, rate: (meter.rate + by).max(0.0), time: Some(now) };
    }
}
