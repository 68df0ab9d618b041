//! The pools of workers in `latency what-if`: as recorded, after the change, and in words.

use bayes_net::spans::{Balance, Pool, PoolKind, PoolLoad, QueuePlace, Study, TraceModel};
use serde::Serialize;
use trace_formats::text::printable;

use super::figures::time;
use crate::table::Table;
use crate::units::{or_dash, percent};

/// A sentence names this many services.
const MOST_NAMED: usize = 8;

#[derive(Debug, Serialize)]
pub(super) struct Pools {
    /// The share of requests that were traced.
    sampled: f64,
    /// As recorded.
    pools: Vec<Pool>,
    pub(super) pools_after: Vec<PoolLoad>,
    pub(super) overloaded: Vec<String>,
}

pub(super) fn label(pool: &PoolLoad) -> String {
    let name = match &pool.caller {
        Some(caller) => format!("connections:{} of {caller}", pool.service),
        None => pool.service.clone(),
    };
    pool.instance.as_ref().map_or(name.clone(), |instance| format!("{name} ({instance})"))
}

fn size(replicas: usize, workers: usize) -> String {
    if replicas > 1 { format!("{replicas} × {workers}") } else { workers.to_string() }
}

fn queue(pool: &Pool) -> String {
    let place = match (pool.kind, pool.queue) {
        (PoolKind::Shared, _) => "none: cores are shared",
        (_, QueuePlace::Inside) => "in the span",
        _ => "before the span",
    };
    let is_balanced = pool.balance == Balance::LeastConnections;
    format!("{place}{}", if is_balanced { ", by least connections" } else { "" })
}

pub(super) fn names<'a>(names: impl IntoIterator<Item = &'a String>) -> String {
    let mut names: Vec<_> = names.into_iter().map(|name| printable(name)).collect();
    names.dedup();
    let rest = names.len().saturating_sub(MOST_NAMED);
    names.truncate(MOST_NAMED);
    names.join(", ") + &if rest > 0 { format!(" and {rest} more") } else { String::new() }
}

impl Pools {
    pub(super) fn new(model: &TraceModel, study: &Study<'_>) -> Self {
        Self {
            sampled: model.sampled(),
            pools: model.pools().to_vec(),
            pools_after: study.pools.clone(),
            overloaded: study.overloaded.clone(),
        }
    }

    pub(super) fn table(&self, is_changed: bool) -> Table {
        let header = ["pool", "queue", "workers", "service time", "wait", "utilisation"];
        let mut table = Table::new(2, header);
        for after in &self.pools_after {
            let is_same = |pool: &&Pool| {
                (&pool.service, &pool.caller, &pool.instance)
                    == (&after.service, &after.caller, &after.instance)
            };
            let pool = self.pools.iter().find(is_same);
            let both = |before: String, after: String| match is_changed && before != after {
                true => format!("{before} -> {after}"),
                false => before,
            };
            table.row([
                label(after),
                or_dash(pool, queue),
                both(
                    or_dash(pool, |it| size(it.replicas, it.workers)),
                    size(after.replicas, after.workers),
                ),
                or_dash(pool, |pool| time(pool.service_time)),
                both(
                    or_dash(pool, |pool| time(pool.wait)),
                    after.wait.map_or("overloaded".into(), time),
                ),
                both(or_dash(pool, |pool| percent(pool.utilisation)), percent(after.utilisation)),
            ]);
        }
        table
    }

    /// What a reader must know before trusting the figures.
    pub(super) fn caveats(&self) -> Vec<String> {
        let near =
            self.pools_after.iter().filter(|pool| pool.near_capacity).map(|pool| &pool.service);
        let about =
            |names: String, say: fn(String) -> String| (!names.is_empty()).then(|| say(names));
        let caveats = [
            about(names(&self.overloaded), |names| {
                format!(
                    "Overloaded: {names}. Work arrives faster than it is done, so waits grow for as long as the load lasts."
                )
            }),
            about(names(near), |names| {
                format!(
                    "Near capacity: {names}. The recording is too short to tell this from overload, so waits may be far longer."
                )
            }),
            (self.sampled < 1.0).then(|| {
                let share = percent(self.sampled);
                format!(
                    "Only {share} of requests were traced, so the pools' waits come from a formula."
                )
            }),
        ];
        caveats.into_iter().flatten().collect()
    }
}
