//! What the running jobs hold against each limit.

use rustc_hash::FxHashMap;

use super::accounts::{Charge, Counter, Measure, Scope};
use super::demand::Demand;
use super::layout::Layout;
use super::placement::Placement;

#[derive(Clone, Debug, Default)]
pub(crate) struct Ledger {
    held: FxHashMap<Counter, u64>,
    /// How many of a counter's jobs are on each node. A node that they share counts once.
    on_node: FxHashMap<(Counter, u32), u32>,
}

impl Layout {
    /// What a second of a job costs in fair share, if it is placed so.
    pub(crate) fn billing(&self, demand: &Demand, placement: &Placement) -> f64 {
        let costs = self.partitions[demand.partition].billing.iter();
        costs
            .map(|&(column, cost)| cost * demand.held(self, placement, column) as f64)
            .sum::<f64>()
            .floor()
    }

    pub(crate) fn measure(&self, measure: Measure, demand: &Demand, placement: &Placement) -> u64 {
        match measure {
            Measure::Jobs => 1,
            Measure::Nodes => placement.node_count().into(),
            Measure::Billing => self.billing(demand, placement) as u64,
            Measure::Column(column) => demand.held(self, placement, column),
        }
    }
}

impl Ledger {
    /// Whether a job that is placed so stays within its limits.
    #[inline]
    pub(crate) fn allows(
        &self,
        layout: &Layout,
        charge: &Charge,
        demand: &Demand,
        placement: &Placement,
    ) -> bool {
        charge.limits.iter().all(|&(counter, most)| {
            let more = match counter.measure {
                Measure::Nodes => placement
                    .nodes()
                    .filter(|&(node, _)| !self.on_node.contains_key(&(counter, node)))
                    .count() as u64,
                measure => layout.measure(measure, demand, placement),
            };
            self.held.get(&counter).unwrap_or(&0).saturating_add(more) <= most
        })
    }

    /// Counts a job in as it starts, or out as it ends.
    #[inline]
    pub(crate) fn count(
        &mut self,
        layout: &Layout,
        charge: &Charge,
        demand: &Demand,
        placement: &Placement,
        is_start: bool,
    ) {
        let counters = charge.limits.iter().map(|limit| &limit.0).chain(&charge.overridden);
        for &counter in counters.filter(|counter| counter.scope != Scope::Job) {
            let amount = match counter.measure {
                Measure::Nodes => placement
                    .nodes()
                    .filter(|&(node, _)| self.count_on(counter, node, is_start))
                    .count() as u64,
                measure => layout.measure(measure, demand, placement),
            };
            let held = self.held.entry(counter).or_default();
            *held =
                if is_start { held.saturating_add(amount) } else { held.saturating_sub(amount) };
        }
    }

    /// Returns whether the job is the counter's first on the node, or its last.
    fn count_on(&mut self, counter: Counter, node: u32, is_start: bool) -> bool {
        let jobs = self.on_node.entry((counter, node)).or_default();
        *jobs = if is_start { *jobs + 1 } else { jobs.saturating_sub(1) };
        let jobs = *jobs;
        if jobs == 0 {
            self.on_node.remove(&(counter, node));
        }
        jobs == u32::from(is_start)
    }
}
