//! What an endpoint's requests together say of each call: who waits for it, and its clock's skew.

use rustc_hash::FxHashMap;

use super::sites::Sites;
use crate::spans::assembly::{Forest, Groups, Node};
use crate::spans::call::MOST_ORDERED;
use crate::spans::timing::{FEWEST_TO_FOLLOW, Observation, follows, quantiles, waits};

/// The most requests that one judgement looks at.
const MOST_OBSERVATIONS: usize = 1000;
/// Enough to judge calls that plainly overlap.
const ENOUGH_OVERLAPS: usize = 64;
/// The share of requests in which a sequence may overlap, and in which a parent may give up.
const STRAY_OVERLAPS: f64 = 0.01;
const TIMEOUT_SHARE: f64 = 0.05;
/// How many siblings may be looked at in judging pairs. Operations with ids in their names would
/// otherwise make the pairs, and so the time and memory, grow faster than the spans.
const MOST_PAIRS: usize = 10_000_000;
const BUDGET_PER_SPAN: usize = 100;
/// What keeping one judgement counts as.
const PAIR_COST: usize = 100;

/// How the calls in one slot stand to their parents.
#[derive(Clone, Copy, Debug)]
pub(super) struct Habit {
    /// If the parent waits, the overrun that skew explains.
    pub(super) allowance: Option<f64>,
    /// What to add to the call's times to put them on its parent's clock.
    pub(super) shift: f64,
}

pub(super) struct Order<'a> {
    forest: &'a Forest,
    sites: &'a Sites,
    by_slot: Groups,
    habits: Vec<Habit>,
    /// For two slots that run in sequence, the overlap that skew explains. Judged when first needed.
    sequences: FxHashMap<(u32, u32), Option<f64>>,
    /// What is left for judging pairs. After that, each request is taken at its word.
    budget: usize,
}

impl<'a> Order<'a> {
    pub(super) fn new(forest: &'a Forest, sites: &'a Sites) -> Self {
        let budget = MOST_PAIRS + BUDGET_PER_SPAN * sites.nodes.len();
        let by_slot = Groups::new(sites.slot_count(), sites.slot_of.iter().copied());
        let mut order = Self {
            forest,
            sites,
            by_slot,
            habits: Vec::new(),
            sequences: FxHashMap::default(),
            budget,
        };
        order.habits = (0..sites.slot_count() as u32).map(|slot| order.judge_habit(slot)).collect();
        order
    }

    pub(super) fn habit(&self, node: usize) -> Habit {
        self.habits[self.sites.slot(node) as usize]
    }

    /// Whether the node `later` waited for its sibling `earlier`, which started first.
    pub(super) fn precedes(&mut self, earlier: usize, later: usize) -> bool {
        let (a, b) = (self.sites.slot(earlier), self.sites.slot(later));
        let observation = self.observe(earlier, later);
        let pair = (a.min(b), a.max(b));
        let allowance = match self.sequences.get(&pair) {
            Some(&allowance) => allowance,
            None if self.budget == 0 || self.sites.is_shared(a) || self.sites.is_shared(b) => {
                return observation.overrun <= 0.0;
            }
            None => {
                let (judged, cost) = self.judge_turns(a, b);
                self.budget = self.budget.saturating_sub(cost);
                *self.sequences.entry(pair).or_insert(judged)
            }
        };
        allowance.is_some_and(|allowance| observation.is_in_time(allowance))
    }

    fn start(&self, node: usize) -> f64 {
        self.forest.nodes[node].start + self.habit(node).shift
    }

    fn observe(&self, earlier: usize, later: usize) -> Observation {
        let (call, next) = (&self.forest.nodes[earlier], &self.forest.nodes[later]);
        let overrun = self.start(earlier) + call.length() - self.start(later);
        // Rounding cannot excuse calls that start together.
        Observation {
            length: call.length(),
            overrun,
            resolution: call.resolution(next).min(call.length() / 2.0),
        }
    }

    /// Nodes of `slot` from all over the period, so that any first few of them are a fair sample.
    fn sample(&self, slot: u32) -> impl Iterator<Item = usize> + Clone {
        /// A prime above any number of nodes, so that its multiples visit each once.
        const STRIDE: u64 = 2_654_435_761;
        let nodes = self.by_slot.of(slot);
        let node = |draw: u64| nodes[(draw * STRIDE % nodes.len() as u64) as usize] as usize;
        (0..nodes.len().min(MOST_OBSERVATIONS) as u64)
            .map(move |draw| self.sites.nodes.start + node(draw))
    }

    fn judge_habit(&self, slot: u32) -> Habit {
        let nodes = &self.forest.nodes;
        let with_parent = |at: usize| Some((&nodes[at], nodes.get(nodes[at].parent as usize)?));
        let calls: Vec<_> = self.sample(slot).filter_map(with_parent).collect();
        let observe = |(call, parent): &(&Node, &Node)| Observation {
            length: call.length(),
            overrun: call.end - parent.end,
            resolution: call.resolution(parent),
        };
        let shares_clock =
            calls.first().is_none_or(|(call, parent)| call.service == parent.service);
        let allowance = waits(&mut calls.iter().map(observe).collect(), TIMEOUT_SHARE)
            .or_else(|| (!shares_clock && self.is_followed(slot)).then_some(f64::INFINITY));
        let Some(slack) = allowance.filter(|_| !shares_clock) else {
            return Habit { allowance, shift: 0.0 };
        };
        let awaited: Vec<_> = calls.iter().filter(|call| observe(call).is_in_time(slack)).collect();
        if awaited.len() < FEWEST_TO_FOLLOW {
            return Habit { allowance, shift: 0.0 };
        }
        // The room before and after the calls: the least, and how much more is usual.
        let [(before, slack_before), (after, slack_after)] = [true, false].map(|is_before| {
            let room = awaited.iter().map(|(call, parent)| {
                if is_before { call.start - parent.start } else { parent.end - call.end }
            });
            let [least, usual] = quantiles(room, [0.02, 0.5]);
            (least, usual - least + 1.0)
        });
        // Negative room is skew. The true room is taken to be on the side on which it varies.
        let is_skewed = before.min(after) < -observe(awaited[0]).resolution;
        let true_before = (before + after) * slack_before / (slack_before + slack_after);
        Habit { allowance, shift: if is_skewed { true_before - before } else { 0.0 } }
    }

    /// Whether a sibling's start follows the end of the calls in `slot`. They are then waited for,
    /// even if skew puts them after their parent's end.
    fn is_followed(&self, slot: u32) -> bool {
        let nodes = &self.forest.nodes;
        let mut by_sibling = FxHashMap::<_, Vec<_>>::default();
        for at in self.sample(slot).take(MOST_OBSERVATIONS / 4) {
            let (call, parent) = (&nodes[at], &nodes[nodes[at].parent as usize]);
            if call.length() > parent.length() + call.resolution(parent) {
                return false;
            }
            for sibling in parent.children().take(MOST_ORDERED).filter(|&sibling| sibling != at) {
                let overrun = call.end - nodes[sibling].start;
                let observation = Observation { length: call.length(), overrun, resolution: 0.0 };
                by_sibling.entry(self.sites.slot(sibling)).or_default().push(observation);
            }
        }
        by_sibling.values_mut().any(|observations| follows(observations))
    }

    /// Whether the calls of two slots run in sequence, in whichever order, and the cost of judging it.
    fn judge_turns(&self, a: u32, b: u32) -> (Option<f64>, usize) {
        let mut cost = PAIR_COST;
        let (rarer, other) =
            if self.by_slot.of(a).len() <= self.by_slot.of(b).len() { (a, b) } else { (b, a) };
        let (mut observations, mut overlaps, mut shares_clock) = (Vec::new(), 0, false);
        for node in self.sample(rarer) {
            let siblings = self.forest.nodes[self.forest.nodes[node].parent as usize].children();
            let mut near = siblings.take(MOST_ORDERED);
            cost += near.len();
            let Some(sibling) = near.find(|&sibling| self.sites.slot(sibling) == other) else {
                continue;
            };
            let is_first = (self.start(node), node) < (self.start(sibling), sibling);
            let observation =
                if is_first { self.observe(node, sibling) } else { self.observe(sibling, node) };
            overlaps += usize::from(!observation.is_in_time(0.0));
            shares_clock = self.forest.nodes[node].service == self.forest.nodes[sibling].service;
            observations.push(observation);
            if overlaps == ENOUGH_OVERLAPS {
                break;
            }
        }
        // On one clock, a span may be closed late, but not so late that most of it overlaps.
        let deep = observations
            .iter()
            .filter(|observation| !observation.is_in_time(observation.length / 2.0));
        if shares_clock && 2 * deep.count() > observations.len() {
            return (None, cost);
        }
        (waits(&mut observations, STRAY_OVERLAPS), cost)
    }
}
