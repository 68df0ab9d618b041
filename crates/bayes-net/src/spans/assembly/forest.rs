use std::ops::Range;

use super::groups::Groups;
use super::links::Links;
use crate::spans::{NONE, SamplingRate, SpanKind};

const MILLISECOND: i64 = 1_000_000;
const MICROSECOND: f64 = 1e3;

/// A span in its tree. Times are nanoseconds from the start of the request.
#[derive(Clone, Debug)]
pub(in crate::spans) struct Node {
    pub(in crate::spans) start: f64,
    pub(in crate::spans) end: f64,
    pub(in crate::spans) service: u32,
    pub(in crate::spans) operation: u32,
    pub(in crate::spans) peer: u32,
    pub(in crate::spans) parent: u32,
    pub(in crate::spans) kind: SpanKind,
    /// Its parent is known not to wait for it.
    pub(in crate::spans) is_detached: bool,
    pub(in crate::spans) failed: bool,
    pub(in crate::spans) instance: u32,
    /// Its position in the [`Links`].
    pub(super) link: u32,
    children: Range<u32>,
    is_coarse: bool,
}

impl Node {
    pub(in crate::spans) fn length(&self) -> f64 {
        self.end - self.start
    }

    /// In order of their starts.
    pub(in crate::spans) fn children(&self) -> Range<usize> {
        self.children.start as usize..self.children.end as usize
    }

    /// How finely this span and `other` can be compared.
    pub(in crate::spans) fn resolution(&self, other: &Self) -> f64 {
        if self.is_coarse || other.is_coarse { MILLISECOND as f64 } else { MICROSECOND }
    }
}

#[derive(Clone, Debug)]
pub(in crate::spans) struct Request {
    /// The root, and then level after level.
    pub(in crate::spans) nodes: Range<usize>,
    pub(in crate::spans) start: i64,
    pub(in crate::spans) trace: u128,
    pub(in crate::spans) sampling: Option<SamplingRate>,
}

/// Every request's tree, by endpoint and then by time.
#[derive(Debug)]
pub(in crate::spans) struct Forest {
    pub(in crate::spans) nodes: Vec<Node>,
    pub(in crate::spans) requests: Vec<Request>,
}

impl Forest {
    pub(super) fn new(links: &Links<'_>, roots: &[u32]) -> Self {
        let children = Groups::new(links.records.len(), links.parents.iter().copied());
        let (mut nodes, mut requests) = (Vec::with_capacity(links.records.len()), Vec::new());
        for &root in roots {
            let origin = links.records[root as usize].start;
            let node = |link: u32, parent: u32| {
                let span = links.records[link as usize];
                let start = span.start.saturating_sub(origin) as f64;
                Node {
                    start,
                    end: start + span.duration.unwrap_or(0) as f64,
                    service: span.service,
                    operation: span.operation,
                    peer: span.peer,
                    parent,
                    kind: span.kind,
                    is_detached: span.follows || span.kind == SpanKind::Consumer,
                    failed: span.failed,
                    instance: span.instance,
                    link,
                    children: 0..0,
                    is_coarse: span.start % MILLISECOND == 0,
                }
            };
            let first = nodes.len();
            nodes.push(node(root, NONE));
            let mut at = first;
            while at < nodes.len() {
                let eldest = nodes.len();
                nodes.extend(
                    children.of(nodes[at].link).iter().map(|&child| node(child, at as u32)),
                );
                nodes[eldest..]
                    .sort_by(|a, b| a.start.total_cmp(&b.start).then(a.end.total_cmp(&b.end)));
                nodes[at].children = eldest as u32..nodes.len() as u32;
                at += 1;
            }
            requests.push(Request {
                nodes: first..nodes.len(),
                start: origin,
                trace: links.trace_id(root as usize),
                sampling: links.records[root as usize].sampling,
            });
        }
        Self { nodes, requests }
    }

    /// The first span of the other service, if `node` is only the caller's side of a call to it.
    pub(in crate::spans) fn callee(&self, node: &Node) -> Option<&Node> {
        let children = &self.nodes[node.children()];
        let first = children.first().filter(|child| child.service != node.service)?;
        let is_client = match node.kind {
            SpanKind::Client => children.iter().all(|child| child.service == first.service),
            // A service's own first span does its work, even if it makes just one call.
            SpanKind::Unspecified => {
                let parent = self.nodes.get(node.parent as usize);
                children.len() == 1 && parent.is_some_and(|parent| parent.service == node.service)
            }
            _ => false,
        };
        (is_client && !first.is_detached).then_some(first)
    }
}
