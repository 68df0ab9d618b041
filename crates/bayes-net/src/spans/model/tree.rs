//! The recovered workflow, for people to read.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::ops::Range;

use super::{Call, EndpointModel, MOST_ORDERED, bits};
use crate::dag::dot_label;

/// One call in a [`CallTree`], over all the requests that make it.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct CallSite {
    /// The service that records the span.
    pub service: String,
    /// The span's operation.
    pub operation: String,
    /// The model's variable that its own time belongs to.
    pub variable: String,
    /// The position of its parent.
    pub parent: Option<usize>,
    /// The siblings that it immediately waits for in a quarter or more of its calls. It is among
    /// them itself if it is repeated in sequence.
    pub after: Vec<usize>,
    /// Its mean number of calls in a request.
    pub calls: f64,
    /// The mean duration of a call, in seconds.
    pub duration: f64,
    /// The mean time of a call in which it waits for no child.
    pub own: f64,
    /// The mean time from the end of what it waits for to its start.
    pub lag: f64,
    /// The share of its calls that the parent waits for.
    pub awaited: f64,
}

/// An endpoint's calls, with every shape of request merged into one tree.
///
/// Siblings that do not wait for each other run in parallel, or in different requests.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize), serde(transparent))]
pub struct CallTree {
    sites: Vec<CallSite>,
}

impl EndpointModel {
    /// The recovered workflow.
    pub fn call_tree(&self) -> CallTree {
        let mut sums = vec![[0.0; 5]; self.sites.len()];
        let mut waits = BTreeMap::<_, f64>::new();
        for calls in self.each_request() {
            for call in calls {
                let figures = [1.0, call.length, call.own, call.lag, f64::from(call.is_awaited)];
                sums[call.site as usize]
                    .iter_mut()
                    .zip(figures)
                    .for_each(|(sum, figure)| *sum += figure);
                for_each_wait(&calls[call.children()], |later, earlier| {
                    *waits.entry((later.site as usize, earlier.site as usize)).or_default() += 1.0;
                });
            }
        }
        let sites = self.sites.iter().zip(&sums).enumerate().map(|(at, (site, sums))| {
            let [_, duration, own, lag, awaited] = sums.map(|sum| sum / sums[0]);
            let waits = waits.range((at, 0)..(at + 1, 0));
            // Of a call that is repeated in sequence, only the first waits for a different one.
            let repeats =
                waits.clone().find(|((_, earlier), _)| *earlier == at).map_or(0.0, |(_, n)| *n);
            let usual = waits.filter(|&(_, &count)| 4.0 * count >= sums[0] - repeats);
            CallSite {
                service: site.service.clone(),
                operation: site.operation.clone(),
                variable: self.services[site.variable].clone(),
                parent: site.parent,
                after: usual.map(|(&(_, earlier), _)| earlier).collect(),
                calls: sums[0] / self.requests() as f64,
                duration,
                own,
                lag,
                awaited,
            }
        });
        CallTree { sites: sites.collect() }
    }
}

/// Visits each of `siblings` with each that it waits for; in a stage, with the one before it.
fn for_each_wait(siblings: &[Call], mut visit: impl FnMut(&Call, &Call)) {
    for (at, call) in siblings.iter().enumerate().filter(|(_, call)| call.after != 0) {
        if siblings.len() <= MOST_ORDERED {
            bits(call.after).for_each(|earlier| visit(call, &siblings[earlier]));
        } else {
            visit(call, &siblings[at - 1]);
        }
    }
}

impl CallTree {
    /// The calls, each after its parent.
    pub fn sites(&self) -> &[CallSite] {
        &self.sites
    }

    /// Each call's position and depth, in the order of an outline.
    pub fn outline(&self) -> Vec<(usize, usize)> {
        let (mut children, mut pending) = (vec![Vec::new(); self.sites.len()], Vec::new());
        for (at, site) in self.sites.iter().enumerate().rev() {
            match site.parent {
                Some(parent) => children[parent].push(at),
                None => pending.push((at, 0)),
            }
        }
        let mut outline = Vec::new();
        while let Some((at, depth)) = pending.pop() {
            outline.push((at, depth));
            pending.extend(children[at].iter().map(|&child| (child, depth + 1)));
        }
        outline
    }

    /// The seconds at which each call starts and ends in a typical request: at its mean length,
    /// after its parent's own time, and as early as its order allows.
    pub fn timeline(&self) -> Vec<Range<f64>> {
        let mut spans = vec![0.0..0.0; self.sites.len()];
        for (at, _) in self.outline() {
            let site = &self.sites[at];
            let ready = site.parent.map_or(0.0, |it| spans[it].start + self.sites[it].own);
            let earlier = site.after.iter().filter(|&&earlier| earlier != at);
            let start = earlier.map(|&earlier| spans[earlier].end).fold(ready, f64::max);
            let repeats = if site.after.contains(&at) { site.calls.max(1.0) } else { 1.0 };
            spans[at] = start..start + site.duration * repeats;
        }
        spans
    }

    /// The tree in Graphviz's DOT language. A solid arrow is a call, a dotted one a call that is
    /// not waited for, and a dashed one leads from a call to the sibling that waits for it.
    pub fn to_dot(&self) -> String {
        let mut dot = String::from("digraph workflow {\n  node [shape=box];\n");
        for (at, site) in self.sites.iter().enumerate() {
            let (service, operation) = (dot_label(&site.service), dot_label(&site.operation));
            let figures = format!("{:.2} calls, own {:.3} ms", site.calls, site.own * 1e3);
            // Writing to a string cannot fail.
            let _ = writeln!(dot, "  n{at} [label=\"{service}\\n{operation}\\n{figures}\"];");
            let style = if site.awaited < 0.5 { " [style=dotted]" } else { "" };
            dot.extend(site.parent.map(|parent| format!("  n{parent} -> n{at}{style};\n")));
            let then =
                |earlier| format!("  n{earlier} -> n{at} [style=dashed, constraint=false];\n");
            dot.extend(site.after.iter().map(then));
        }
        dot + "}\n"
    }
}
