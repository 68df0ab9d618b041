//! Settles which spans are of one trace and of one service, which takes all the spans to see.

use std::borrow::Cow;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Span, SpanKind, Spans};
use crate::Result;

/// The names that stand for more than one service.
pub(super) struct SharedNames<'a> {
    /// Those that occur in more than one namespace. Having none counts as one more.
    in_namespaces: FxHashSet<&'a str>,
    /// Those of peers with several endpoints, and the parts of the endpoints that differ.
    at_endpoints: FxHashMap<&'a str, [bool; 3]>,
}

impl<'a> SharedNames<'a> {
    pub(super) fn among(periods: &[&'a Spans]) -> Self {
        let (mut first_namespace, mut shared) = (FxHashMap::default(), FxHashSet::default());
        if periods.iter().any(|spans| !spans.namespaces.is_empty()) {
            for span in periods.iter().flat_map(|spans| spans.iter()) {
                // Few callers know their peer's namespace, so to give none says nothing.
                let peer = span.peer.zip(span.peer_namespace.map(Some));
                for (name, namespace) in peer.into_iter().chain([(span.service, span.namespace)]) {
                    if *first_namespace.entry(name).or_insert(namespace) != namespace {
                        shared.insert(name);
                    }
                }
            }
        }
        Self { in_namespaces: shared, at_endpoints: differing_endpoints(periods) }
    }

    /// The span's peer, with whatever it takes to identify it.
    fn peer<'s>(&self, span: &Span<'s>) -> Option<Cow<'s, str>> {
        let mut name = self.qualified(span.peer?, span.peer_namespace);
        let differs = self.at_endpoints.get(span.peer?).copied().unwrap_or_default();
        for (part, differs) in span.peer_endpoint.parts().into_iter().zip(differs) {
            if let Some(part) = part.filter(|_| differs) {
                name.to_mut().extend([":", part]);
            }
        }
        Some(name)
    }

    /// The span's service, as `namespace/name` if the name alone would not identify it.
    pub(super) fn service<'s>(&self, span: &Span<'s>) -> Cow<'s, str> {
        self.qualified(span.service, span.namespace)
    }

    fn qualified<'s>(&self, name: &'s str, namespace: Option<&str>) -> Cow<'s, str> {
        match namespace.filter(|_| self.in_namespaces.contains(name)) {
            Some(namespace) => format!("{namespace}/{name}").into(),
            None => name.into(),
        }
    }
}

/// For each peer that sends no spans and has several endpoints, which of their parts differ. A part
/// that a span leaves out says nothing.
fn differing_endpoints<'a>(periods: &[&'a Spans]) -> FxHashMap<&'a str, [bool; 3]> {
    let (mut first_parts, mut differing) = (FxHashMap::default(), FxHashMap::default());
    if periods.iter().all(|spans| spans.endpoints.is_empty()) {
        return differing;
    }
    let all = || periods.iter().flat_map(|spans| spans.iter());
    for span in all().filter(|span| span.kind == SpanKind::Client) {
        let Some(peer) = span.peer else { continue };
        for (place, part) in span.peer_endpoint.parts().into_iter().enumerate() {
            if part.is_some() && *first_parts.entry((peer, place)).or_insert(part) != part {
                differing.entry(peer).or_insert([false; 3])[place] = true;
            }
        }
    }
    if !differing.is_empty() {
        for span in all() {
            differing.remove(span.service);
        }
    }
    differing
}

/// `spans` with one id for each trace and one name for each service. Most need no change.
pub(super) fn resolve<'a>(spans: &'a Spans, shared: &SharedNames<'_>) -> Result<Cow<'a, Spans>> {
    let full_ids = full_trace_ids(&spans.traces);
    if full_ids.is_empty() && shared.in_namespaces.is_empty() && shared.at_endpoints.is_empty() {
        return Ok(Cow::Borrowed(spans));
    }
    let mut resolved = Spans::new();
    for span in spans.iter() {
        let trace = full_ids.get(&span.trace).copied().unwrap_or(span.trace);
        let peer = shared.peer(&span);
        let (service, peer) = (&*shared.service(&span), peer.as_deref());
        resolved.push(Span { trace, service, peer, ..span })?;
    }
    Ok(Cow::Owned(resolved))
}

/// A tracer with 64-bit ids keeps the low half of a 128-bit one. This maps each such half to the
/// whole id, if only one ends in it.
fn full_trace_ids(traces: &[u128]) -> FxHashMap<u128, u128> {
    let (short, long) = (|id: &&u128| **id >> 64 == 0, |id: &&u128| **id >> 64 != 0);
    if !traces.iter().any(|id| long(&id)) {
        return FxHashMap::default();
    }
    let mut matches: FxHashMap<_, _> =
        traces.iter().filter(short).map(|&id| (id, (0, id))).collect();
    for &id in traces.iter().filter(long) {
        if let Some((count, full)) = matches.get_mut(&u128::from(id as u64)) {
            (*count, *full) = (*count + 1, id);
        }
    }
    matches
        .into_iter()
        .filter_map(|(id, (count, full))| (count == 1).then_some((id, full)))
        .collect()
}
