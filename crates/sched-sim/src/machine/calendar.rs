//! What is free on each node from now on, with some jobs planned.

use std::cmp::Ordering;
use std::ops::Range;

use predict_core::jobs::Seconds;
use rustc_hash::FxHashMap;

use super::closures::Closure;
use super::demand::Demand;
use super::layout::Layout;
use super::placement::Placement;
use super::selection::{Offer, Offers, select};
use super::terms::TokenKind;
use crate::active::end_of;

#[derive(Clone, Debug, Default)]
pub(crate) struct Calendar {
    nodes: Vec<Steps>,
    /// How many of each are taken, counted down from 0.
    tokens: FxHashMap<TokenKind, Steps>,
    now: Seconds,
}

/// One node's free amounts as a step function of time. Neighbouring steps differ.
#[derive(Clone, Debug)]
struct Steps {
    times: Vec<Seconds>,
    /// A row of columns for each time.
    rows: Vec<u64>,
}

impl Calendar {
    pub(crate) fn new(layout: &Layout, now: Seconds) -> Self {
        let idle = |node| Steps { times: vec![now], rows: layout.group(node).capacity.clone() };
        Self {
            nodes: (0..layout.names.len() as u32).map(idle).collect(),
            tokens: FxHashMap::default(),
            now,
        }
    }

    pub(crate) fn take(
        &mut self,
        layout: &Layout,
        demand: &Demand,
        placement: &Placement,
        time: Range<Seconds>,
    ) {
        self.change(layout, demand, placement, time, u64::wrapping_sub);
    }

    pub(crate) fn give_back(
        &mut self,
        layout: &Layout,
        demand: &Demand,
        placement: &Placement,
        time: Range<Seconds>,
    ) {
        self.change(layout, demand, placement, time, u64::wrapping_add);
    }

    /// The earliest start, if that is `before` a time, at which `demand` has room for `length` and no
    /// known outage comes within `limit`; and where.
    pub(crate) fn earliest(
        &self,
        layout: &Layout,
        closures: &[&Closure],
        demand: &Demand,
        [length, limit]: [Seconds; 2],
        before: Seconds,
    ) -> Option<(Seconds, Placement)> {
        let mut from = self.now;
        loop {
            let (start, placement) =
                self.earliest_on_nodes(layout, closures, demand, [length, limit], from..before)?;
            from = self.earliest_with_tokens(demand, start, length)?;
            if from == start {
                return Some((start, placement));
            }
        }
    }

    /// `start`, or the next time to try if a token is short within `length` of it.
    fn earliest_with_tokens(
        &self,
        demand: &Demand,
        start: Seconds,
        length: Seconds,
    ) -> Option<Seconds> {
        for token in demand.tokens() {
            let Some(steps) = self.tokens.get(&token.kind) else { continue };
            let is_short = |&step: &usize| {
                steps.rows[step].wrapping_neg().saturating_add(token.amount) > token.most
            };
            if let Some(short) = steps.within(start, length).rfind(is_short) {
                return steps.times.get(short + 1).copied();
            }
        }
        Some(start)
    }

    fn earliest_on_nodes(
        &self,
        layout: &Layout,
        closures: &[&Closure],
        demand: &Demand,
        [length, limit]: [Seconds; 2],
        between: Range<Seconds>,
    ) -> Option<(Seconds, Placement)> {
        // Each is a start time, a node, and what it offers to a job that starts from then on.
        let mut changes: Vec<(Seconds, u32, u32)> = Vec::new();
        let (mut starts, mut offers) = (Vec::new(), Vec::new());
        for node in demand.area(layout).iter() {
            let (group, steps) = (layout.group(node), &self.nodes[node as usize]);
            let closures = || closures.iter().filter(|closure| closure.nodes.contains(node));
            let rows = steps.rows.chunks_exact(steps.width()).zip(&steps.times);
            offers.clear();
            let offer = |(row, _)| demand.offer(group, row);
            offers.extend(rows.clone().take_while(|step| *step.1 < between.end).map(offer));
            // A job that has a reservation seldom finds a node with room before it.
            if offers.iter().all(|&offer| offer == 0) {
                continue;
            }
            let horizon = end_of(between.end, length);
            offers.extend(rows.skip(offers.len()).take_while(|step| *step.1 < horizon).map(offer));
            starts.clear();
            for (step, &time) in steps.times[..offers.len()].iter().enumerate() {
                // A step that offers less counts from when a job would first reach into it.
                match step.checked_sub(1).map(|before| offers[step].cmp(&offers[before])) {
                    Some(Ordering::Greater) => starts.push(time),
                    Some(Ordering::Less) => starts.push(time - length + Seconds::TICK),
                    _ => {}
                }
            }
            starts.extend(closures().flat_map(|closure| {
                [closure.time.end, closure.time.start - limit + Seconds::TICK]
            }));
            starts.push(between.start);
            starts.retain(|start| between.contains(start));
            starts.sort_unstable();
            let mut last = 0;
            for &start in &starts {
                let is_barred = closures()
                    .any(|closure| closure.bars(self.now, &(start..end_of(start, limit))));
                let offer = offers[steps.within(start, length)]
                    .iter()
                    .min()
                    .filter(|_| !is_barred)
                    .map_or(0, |&least| least);
                if offer != std::mem::replace(&mut last, offer) {
                    changes.push((start, node, offer));
                }
            }
        }
        changes.sort_unstable();

        let mut offered = vec![0; self.nodes.len()];
        let (mut nodes, mut cpus) = (0, 0);
        changes.chunk_by(|a, b| a.0 == b.0).find_map(|together| {
            for &(_, node, offer) in together {
                let before = std::mem::replace(&mut offered[node as usize], offer);
                let of_use = |offer| u32::from(offer >= demand.least_offer);
                (nodes, cpus) = (nodes + of_use(offer) - of_use(before), cpus + offer - before);
            }
            if cpus < demand.cpus || nodes < demand.nodes.unwrap_or(1) {
                return None;
            }
            let open = (0..).zip(&offered).filter(|&(_, &cpus)| cpus > 0);
            let mut offers: Offers = open
                .map(|(first, &cpus)| Offer {
                    first,
                    count: 1,
                    cpus,
                    weight: layout.group(first).weight,
                })
                .collect();
            Some((together[0].0, select(layout, demand, &mut offers)?))
        })
    }

    fn change(
        &mut self,
        layout: &Layout,
        demand: &Demand,
        placement: &Placement,
        time: Range<Seconds>,
        change: fn(u64, u64) -> u64,
    ) {
        let time = time.start.max(self.now)..time.end;
        if time.is_empty() {
            return;
        }
        for (node, cpus) in placement.nodes() {
            let capacity = &layout.group(node).capacity;
            self.nodes[node as usize].change(&time, |row| {
                demand.amounts(cpus, |column, amount| {
                    row[column] = change(row[column], amount.min(capacity[column]))
                });
            });
        }
        for token in demand.tokens() {
            let none_taken = || Steps { times: vec![self.now], rows: vec![0] };
            let steps = self.tokens.entry(token.kind).or_insert_with(none_taken);
            steps.change(&time, |row| row[0] = change(row[0], token.amount));
        }
    }
}

impl Steps {
    /// The steps that a job of `length` meets.
    fn within(&self, start: Seconds, length: Seconds) -> Range<usize> {
        let first = self.times.partition_point(|&time| time <= start) - 1;
        first..self.times.partition_point(|&time| time < end_of(start, length))
    }

    fn change(&mut self, time: &Range<Seconds>, change: impl FnMut(&mut [u64])) {
        let (first, width) = (self.cut(time.start), self.width());
        let past = if time.end == Seconds::NEVER { self.times.len() } else { self.cut(time.end) };
        self.rows[first * width..past * width].chunks_exact_mut(width).for_each(change);
        self.join(past);
        self.join(first);
    }

    fn width(&self) -> usize {
        self.rows.len() / self.times.len()
    }

    /// The index of the step that begins at `time`, which is made if there is none.
    fn cut(&mut self, time: Seconds) -> usize {
        let width = self.width();
        self.times.binary_search(&time).unwrap_or_else(|at| {
            self.times.insert(at, time);
            self.rows.extend_from_within((at - 1) * width..at * width);
            self.rows[at * width..].rotate_right(width);
            at
        })
    }

    /// Removes a step that is no different from the one before.
    fn join(&mut self, at: usize) {
        let width = self.width();
        let row = |at: usize| self.rows.get(at * width..(at + 1) * width);
        if at > 0 && row(at) == row(at - 1) {
            self.times.remove(at);
            self.rows.drain(at * width..(at + 1) * width);
        }
    }
}
