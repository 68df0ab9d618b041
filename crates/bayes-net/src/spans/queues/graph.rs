//! Every request as a graph of steps, with the recorded waits for workers taken out.
//!
//! Call `i` of a request starts at step `2i` and ends at step `2i + 1`. Further steps mark where a
//! stage of many calls is over.

use super::pool::QueuePlace;
use crate::names::Names;
use crate::spans::NONE;
use crate::spans::call::{Call, MOST_ORDERED, Recovered, bits};

/// Happens `delay` seconds after the last of its inputs.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Milestone {
    pub(super) delay: f64,
    /// Whose time the delay is.
    pub(super) variable: u32,
    /// The station that a call's start enters, or that its end leaves.
    pub(super) station: u32,
    pub(super) inputs: u32,
    /// Where its outputs end among the graph's.
    outputs_end: u32,
}

#[derive(Debug, Default, PartialEq)]
pub(super) struct EventGraph {
    /// Those of all endpoints.
    pub(super) variables: Names,
    /// The stations that each endpoint visits, and the calls to each that a response waits for.
    pub(super) stations: Vec<Vec<(u32, f64)>>,
    pub(super) steps: Vec<Milestone>,
    /// Where each request's steps begin, and then where the last one's end.
    pub(super) bounds: Vec<usize>,
    outputs: Vec<u32>,
}

impl EventGraph {
    pub(super) fn new(endpoints: &[Recovered], place: impl Fn(u32) -> Option<QueuePlace>) -> Self {
        let calls: usize = endpoints.iter().map(|endpoint| endpoint.calls.len()).sum();
        let steps = Vec::with_capacity(2 * calls);
        let (mut graph, mut edges) =
            (Self { steps, bounds: vec![0], ..Self::default() }, Vec::new());
        let wait = |call: &Call, at| if place(call.station) == Some(at) { call.wait } else { 0.0 };
        for endpoint in endpoints {
            let variables: Vec<_> = (endpoint.sites.iter())
                .map(|site| graph.variables.intern(&endpoint.services[site.variable]) as u32)
                .collect();
            for bounds in endpoint.bounds.windows(2) {
                graph.add(&endpoint.calls[bounds[0]..bounds[1]], &variables, wait, &mut edges);
            }
            let (mut stations, share) =
                (Vec::<(u32, f64)>::new(), 1.0 / endpoint.starts.len() as f64);
            for (call, is_awaited) in endpoint.calls.iter().zip(endpoint.awaited()) {
                if call.station != NONE {
                    let at = stations.partition_point(|it| it.0 < call.station);
                    if stations.get(at).is_none_or(|it| it.0 != call.station) {
                        stations.insert(at, (call.station, 0.0));
                    }
                    stations[at].1 += share * f64::from(is_awaited);
                }
            }
            graph.stations.push(stations);
        }
        graph
    }

    /// The step at which a call of an endpoint starts.
    pub(super) fn start_of(&self, endpoints: &[Recovered], (endpoint, call): (u32, u32)) -> usize {
        let (earlier, later) = endpoints.split_at(endpoint as usize);
        let (bounds, call) = (&later[0].bounds, call as usize);
        let request = bounds.partition_point(|&first| first <= call) - 1;
        let before: usize = earlier.iter().map(|endpoint| endpoint.starts.len()).sum();
        self.bounds[before + request] + 2 * (call - bounds[request])
    }

    /// The steps that wait for `step`, counted from the first of its request.
    pub(super) fn outputs(&self, step: usize) -> &[u32] {
        let first = step.checked_sub(1).map_or(0, |before| self.steps[before].outputs_end);
        &self.outputs[first as usize..self.steps[step].outputs_end as usize]
    }

    fn add(
        &mut self,
        calls: &[Call],
        variables: &[u32],
        wait: impl Fn(&Call, QueuePlace) -> f64,
        edges: &mut Vec<(usize, usize)>,
    ) {
        let first = self.steps.len();
        let blank = Milestone { delay: 0.0, variable: 0, station: NONE, inputs: 0, outputs_end: 0 };
        self.steps.extend(
            calls.iter().flat_map(|call| [Milestone { station: call.station, ..blank }; 2]),
        );
        edges.clear();
        for (at, call) in calls.iter().enumerate() {
            let (start, end, siblings) = (2 * at, 2 * at + 1, call.children());
            let (variable, inside) =
                (variables[call.site as usize], wait(call, QueuePlace::Inside));
            // What the current stage began with, and the first child that is in it.
            let (mut entry, mut opened) = (start, siblings.start);
            let awaited_ends = |children: std::ops::Range<usize>| {
                children.filter(|&child| calls[child].is_awaited).map(|child| 2 * child + 1)
            };
            for child in siblings.clone() {
                let Call { after, handover, .. } = calls[child];
                let is_staged = siblings.len() > MOST_ORDERED;
                if is_staged && after != 0 {
                    let join = self.steps.len() - first;
                    self.steps.push(blank);
                    edges.extend(awaited_ends(opened..child).chain([entry]).map(|it| (it, join)));
                    (entry, opened) = (join, child);
                }
                let mut delay =
                    calls[child].replayed_lag() - wait(&calls[child], QueuePlace::Before);
                let after_end_of = |sibling: usize| (2 * (siblings.start + sibling) + 1, 2 * child);
                if let Some((sibling, _)) = handover {
                    edges.push(after_end_of(sibling as usize));
                } else if !is_staged && after != 0 {
                    edges.extend(bits(after).map(after_end_of));
                } else {
                    edges.push((entry, 2 * child));
                    delay -= if entry == start { inside } else { 0.0 };
                }
                let step = &mut self.steps[first + 2 * child];
                (step.delay, step.variable) = (delay, variable);
            }
            let before = edges.len();
            edges.extend(awaited_ends(siblings).map(|child| (child, end)));
            let step = &mut self.steps[first + end];
            (step.delay, step.variable) = (call.tail, variable);
            if edges.len() == before {
                edges.push((start, end));
                step.delay -= inside;
            }
        }
        edges.sort_unstable();
        let mut rest = &edges[..];
        for step in 0..self.steps.len() - first {
            while let [(from, to), later @ ..] = rest
                && *from == step
            {
                self.steps[first + to].inputs += 1;
                self.outputs.push(*to as u32);
                rest = later;
            }
            self.steps[first + step].outputs_end = self.outputs.len() as u32;
        }
        self.bounds.push(self.steps.len());
    }
}
