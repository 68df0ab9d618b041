//! Finds each span's parent, and sets aside duplicates and traces that cannot be trees.

use std::cmp::Reverse;
use std::iter::successors;
use std::ops::Range;

use super::groups::Groups;
use crate::spans::span::Record;
use crate::spans::{Census, Irregularity, MAX_DEPTH, NONE, SpanKind, Spans};

/// The usable spans, trace by trace. The other lists have an entry for each of `records`.
#[derive(Debug)]
pub(super) struct Links<'a> {
    pub(super) spans: &'a Spans,
    pub(super) records: Vec<&'a Record>,
    pub(super) parents: Vec<u32>,
    /// The highest ancestor that is present.
    pub(super) tops: Vec<u32>,
    pub(super) traces: Vec<Range<usize>>,
}

impl<'a> Links<'a> {
    pub(super) fn new(spans: &'a Spans, census: &mut Census) -> Self {
        let by_trace = Groups::new(spans.traces.len(), spans.records.iter().map(|span| span.trace));
        let mut links = Self {
            spans,
            records: Vec::with_capacity(spans.len()),
            parents: Vec::with_capacity(spans.len()),
            tops: Vec::with_capacity(spans.len()),
            traces: Vec::new(),
        };
        let (mut trace, mut climb) = (Vec::<&Record>::new(), Climb::default());
        for (&id, position) in spans.traces.iter().zip(0..) {
            let members = by_trace.of(position);
            trace.clear();
            trace.extend(members.iter().map(|&member| &spans.records[member as usize]));
            if trace.iter().any(|span| span.duration.is_some_and(|duration| duration < 0)) {
                census.add(Irregularity::NegativeDuration, trace.len(), id);
                continue;
            }
            deduplicate(&mut trace);
            census.add(Irregularity::Duplicate, members.len() - trace.len(), id);
            let distinct = trace.len();
            match climb.link(&mut trace) {
                Ok(()) => links.keep(&trace, &climb),
                Err(reason) => census.add(reason, trace.len(), id),
            }
            census.add(Irregularity::Untimed, distinct - trace.len(), id);
        }
        links
    }

    fn keep(&mut self, trace: &[&'a Record], climb: &Climb) {
        let first = self.records.len();
        self.records.extend(trace);
        self.parents.extend(climb.parents.iter().map(|parent| parent.saturating_add(first as u32)));
        self.tops.extend(climb.tops.iter().map(|top| top + first as u32));
        self.traces.push(first..self.records.len());
    }

    pub(super) fn trace_id(&self, span: usize) -> u128 {
        self.spans.traces[self.records[span].trace as usize]
    }
}

/// Sorts by id and keeps one span of each, or a client and then the server that shares its id.
fn deduplicate(trace: &mut Vec<&Record>) {
    let is_server = |span: &Record| span.kind == SpanKind::Server;
    trace.sort_unstable_by_key(|span| {
        (span.id, is_server(span), Reverse(span.duration), span.start, span.kind, span.parent)
    });
    trace.dedup_by(|later, kept| {
        later.id == kept.id && !(is_server(later) && kept.kind == SpanKind::Client)
    });
}

/// The position of the parent of the span `at`.
fn parent_of(trace: &[&Record], at: usize) -> Option<usize> {
    if at > 0 && trace[at - 1].id == trace[at].id {
        return Some(at - 1);
    }
    let id = trace[at].parent?;
    let first = trace.partition_point(|span| span.id < id);
    let parent = trace.get(first).filter(|span| span.id == id)?;
    // Where two share the id, a child is the server's unless only the client is in its service.
    let server = trace.get(first + 1).filter(|span| span.id == id);
    let is_servers = |server: &&Record| {
        server.service == trace[at].service || parent.service != trace[at].service
    };
    Some(first + usize::from(server.is_some_and(is_servers)))
}

/// Walks up from every span of a trace, without recursion and past each span once.
#[derive(Debug, Default)]
struct Climb {
    parents: Vec<u32>,
    tops: Vec<u32>,
    depths: Vec<usize>,
    path: Vec<u32>,
}

impl Climb {
    /// Finds parents and tops. Untimed spans are removed, and their children go to the span above.
    fn link(&mut self, trace: &mut Vec<&Record>) -> Result<(), Irregularity> {
        self.parents.clear();
        self.parents
            .extend((0..trace.len()).map(|at| parent_of(trace, at).map_or(NONE, |at| at as u32)));
        self.find_tops()?;
        if trace.iter().all(|span| span.duration.is_some()) {
            return Ok(());
        }
        let timed: Vec<_> =
            (0..trace.len() as u32).filter(|&at| trace[at as usize].duration.is_some()).collect();
        let timed_parent = |&at: &u32| {
            let mut ancestors =
                successors(Some(at), |&at| self.parents.get(at as usize).copied()).skip(1);
            ancestors
                .find_map(|above| timed.binary_search(&above).ok())
                .map_or(NONE, |at| at as u32)
        };
        self.parents = timed.iter().map(timed_parent).collect();
        trace.retain(|span| span.duration.is_some());
        self.find_tops()
    }

    fn find_tops(&mut self) -> Result<(), Irregularity> {
        const UNSEEN: usize = 0;
        const ON_PATH: usize = usize::MAX;
        let Self { parents, tops, depths, path } = self;
        tops.resize(parents.len(), NONE);
        depths.clear();
        depths.resize(parents.len(), UNSEEN);
        for start in 0..parents.len() as u32 {
            path.clear();
            let mut at = start;
            while at != NONE && depths[at as usize] == UNSEEN {
                depths[at as usize] = ON_PATH;
                path.push(at);
                at = parents[at as usize];
            }
            let (mut depth, top) = match at {
                NONE => (0, path[path.len() - 1]),
                _ => (depths[at as usize], tops[at as usize]),
            };
            if depth == ON_PATH {
                return Err(Irregularity::Cycle);
            } else if depth + path.len() > MAX_DEPTH {
                return Err(Irregularity::TooDeep);
            }
            for &span in path.iter().rev() {
                depth += 1;
                (depths[span as usize], tops[span as usize]) = (depth, top);
            }
        }
        Ok(())
    }
}
