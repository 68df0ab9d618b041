use std::num::NonZeroU32;

use rustc_hash::FxHashMap;

use super::NONE;
use crate::Result;
use crate::error::check;
use crate::names::Names;

/// The most spans that one collection holds.
pub const MAX_SPANS: usize = 20_000_000;
/// The deepest that a trace's spans may nest.
pub const MAX_DEPTH: usize = 1000;

/// A span's part in a call, as OpenTelemetry names it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum SpanKind {
    /// Not recorded. The span's place in its trace then decides.
    #[default]
    Unspecified,
    /// Work within a service.
    Internal,
    /// The caller's side of a call.
    Client,
    /// The callee's side of a call. It may share its id with the client's span, as in Zipkin.
    Server,
    /// Sending a message.
    Producer,
    /// Handling a message, which its sender does not wait for.
    Consumer,
}

/// The share of requests that were traced.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SamplingRate {
    billionths: NonZeroU32,
}

impl SamplingRate {
    /// A share from one in a billion to 1.
    ///
    /// # Errors
    /// Any other number.
    pub fn new(share: f64) -> Result<Self> {
        let what = || "the sampling rate".to_owned();
        check(share, (1e-9..=1.0).contains(&share), "from one in a billion to 1", what)?;
        let billionths = NonZeroU32::new((share * 1e9).round() as u32).unwrap_or(NonZeroU32::MIN);
        Ok(Self { billionths })
    }

    /// The share.
    pub fn get(self) -> f64 {
        f64::from(self.billionths.get()) / 1e9
    }
}

/// Where a client span's peer is, as far as that is known.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Endpoint<'a> {
    /// Its host, unless that is its name.
    pub host: Option<&'a str>,
    /// Its port.
    pub port: Option<&'a str>,
    /// The database that was used there.
    pub database: Option<&'a str>,
}

impl<'a> Endpoint<'a> {
    pub(super) fn parts(self) -> [Option<&'a str>; 3] {
        [self.host, self.port, self.database]
    }
}

/// One timed operation in one request. Start from [`Span::new`], and set the fields that differ.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Span<'a> {
    /// The id of its trace. One of 64 bits joins the one trace of 128 bits that ends in it.
    pub trace: u128,
    /// Its id within the trace.
    pub id: u64,
    /// The id of its parent.
    pub parent: Option<u64>,
    /// The service that recorded it.
    pub service: &'a str,
    /// The service's namespace. Where a name occurs in several, a model calls it `namespace/name`.
    pub namespace: Option<&'a str>,
    /// What the service did.
    pub operation: &'a str,
    /// Nanoseconds from any fixed origin, on the service's own clock.
    pub start: i64,
    /// Nanoseconds; `None` for a span that was not timed.
    pub duration: Option<i64>,
    /// Its part in a call.
    pub kind: SpanKind,
    /// What a client span called. It is given the time if it has no spans of its own.
    pub peer: Option<&'a str>,
    /// The namespace of the peer, which counts as a service's does.
    pub peer_namespace: Option<&'a str>,
    /// What tells apart peers of one name that send no spans. A model adds the parts in which they
    /// differ to the name, as in `postgresql:orders` or `api:8080`.
    pub peer_endpoint: Endpoint<'a>,
    /// It follows from its parent, which is known not to wait for it.
    pub follows: bool,
    /// It ended in an error.
    pub failed: bool,
    /// The process or host of the service that recorded it.
    pub instance: Option<&'a str>,
    /// The chance that its request had of being traced. Only a root span's is used.
    pub sampling: Option<SamplingRate>,
}

impl<'a> Span<'a> {
    /// A span with no parent and no kind.
    pub fn new(
        trace: u128,
        id: u64,
        service: &'a str,
        operation: &'a str,
        start: i64,
        duration: i64,
    ) -> Self {
        let (parent, duration, kind) = (None, Some(duration), SpanKind::Unspecified);
        Self {
            trace,
            id,
            parent,
            service,
            namespace: None,
            operation,
            start,
            duration,
            kind,
            peer: None,
            peer_namespace: None,
            peer_endpoint: Endpoint::default(),
            follows: false,
            failed: false,
            instance: None,
            sampling: None,
        }
    }

    /// Sets the parent.
    #[must_use]
    pub fn child_of(self, parent: u64) -> Self {
        Self { parent: Some(parent), ..self }
    }

    /// Sets the kind.
    #[must_use]
    pub fn kind(self, kind: SpanKind) -> Self {
        Self { kind, ..self }
    }
}

/// A span with its names and its trace as positions.
#[derive(Clone, Copy, Debug)]
pub(super) struct Record {
    pub(super) id: u64,
    pub(super) parent: Option<u64>,
    pub(super) start: i64,
    pub(super) duration: Option<i64>,
    pub(super) trace: u32,
    pub(super) service: u32,
    pub(super) namespace: u32,
    pub(super) operation: u32,
    pub(super) peer: u32,
    peer_namespace: u32,
    peer_endpoint: u32,
    pub(super) kind: SpanKind,
    pub(super) follows: bool,
    pub(super) failed: bool,
    pub(super) instance: u32,
    pub(super) sampling: Option<SamplingRate>,
}

/// Spans of any number of traces, in any order. Each takes about 80 bytes.
#[derive(Clone, Debug, Default)]
pub struct Spans {
    pub(super) records: Vec<Record>,
    pub(super) traces: Vec<u128>,
    pub(super) services: Names,
    pub(super) namespaces: Names,
    pub(super) instances: Names,
    endpoint_parts: Names,
    /// The parts of each endpoint, as positions.
    pub(super) endpoints: Vec<[u32; 3]>,
    endpoint_positions: FxHashMap<[u32; 3], u32>,
    /// The service and the name of each operation.
    pub(super) operations: Vec<(u32, u32)>,
    operation_names: Names,
    trace_positions: FxHashMap<u128, u32>,
    operation_positions: FxHashMap<(u32, u32), u32>,
}

impl Spans {
    /// No spans yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a span. Whether it makes sense is judged later, with the rest of its trace.
    ///
    /// # Errors
    /// More than [`MAX_SPANS`], or memory that runs out.
    pub fn push(&mut self, span: Span<'_>) -> Result<()> {
        check_count(self.len() + 1)?;
        let Span { id, parent, start, duration, kind, follows, failed, sampling, .. } = span;
        self.records.try_reserve(1)?;
        self.traces.try_reserve(1)?;
        self.trace_positions.try_reserve(1)?;
        self.operations.try_reserve(1)?;
        self.operation_positions.try_reserve(1)?;
        let service = self.services.try_intern(span.service)? as u32;
        let name = self.operation_names.try_intern(span.operation)? as u32;
        let optional = |names: &mut Names, name: Option<&str>| {
            name.map_or(Ok(NONE), |name| names.try_intern(name).map(|at| at as u32))
        };
        let namespace = optional(&mut self.namespaces, span.namespace)?;
        let instance = optional(&mut self.instances, span.instance)?;
        let peer = optional(&mut self.services, span.peer)?;
        let peer_namespace = optional(&mut self.namespaces, span.peer_namespace)?;
        let mut peer_endpoint = NONE;
        if span.peer_endpoint != Endpoint::default() {
            self.endpoints.try_reserve(1)?;
            self.endpoint_positions.try_reserve(1)?;
            let [host, port, database] =
                span.peer_endpoint.parts().map(|part| optional(&mut self.endpoint_parts, part));
            let parts = [host?, port?, database?];
            peer_endpoint = position(&mut self.endpoint_positions, &mut self.endpoints, parts);
        }
        let trace = position(&mut self.trace_positions, &mut self.traces, span.trace);
        let operation =
            position(&mut self.operation_positions, &mut self.operations, (service, name));
        let record = Record {
            id,
            parent,
            start,
            duration,
            trace,
            service,
            namespace,
            operation,
            peer,
            peer_namespace,
            peer_endpoint,
            kind,
            follows,
            failed,
            instance,
            sampling,
        };
        self.records.push(record);
        Ok(())
    }

    /// Adds all of `other`. A trace may have spans in both.
    ///
    /// # Errors
    /// More than [`MAX_SPANS`] together, in which case nothing is added, or memory that runs out.
    pub fn append(&mut self, other: Self) -> Result<()> {
        check_count(self.len() + other.len())?;
        if self.is_empty() {
            *self = other;
            return Ok(());
        }
        other.iter().try_for_each(|span| self.push(span))
    }

    /// The number of spans.
    pub fn len(&self) -> usize {
        self.records.len()
    }

    /// Whether there are no spans.
    pub fn is_empty(&self) -> bool {
        self.records.is_empty()
    }

    /// The spans, in the order in which they were added.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = Span<'_>> + Clone {
        self.records.iter().map(|record| Span {
            trace: self.traces[record.trace as usize],
            id: record.id,
            parent: record.parent,
            service: self.service_name(record.service),
            namespace: self.namespaces.get(record.namespace as usize).map(String::as_str),
            operation: self.operation_name(record.operation),
            start: record.start,
            duration: record.duration,
            kind: record.kind,
            peer: (record.peer != NONE).then(|| self.service_name(record.peer)),
            peer_namespace: self.namespaces.get(record.peer_namespace as usize).map(String::as_str),
            peer_endpoint: self.endpoint(record.peer_endpoint),
            follows: record.follows,
            failed: record.failed,
            instance: self.instances.get(record.instance as usize).map(String::as_str),
            sampling: record.sampling,
        })
    }

    fn endpoint(&self, endpoint: u32) -> Endpoint<'_> {
        let Some(parts) = self.endpoints.get(endpoint as usize) else { return Endpoint::default() };
        let [host, port, database] =
            parts.map(|part| self.endpoint_parts.get(part as usize).map(String::as_str));
        Endpoint { host, port, database }
    }

    pub(super) fn service_name(&self, service: u32) -> &str {
        &self.services[service as usize]
    }

    pub(super) fn operation_name(&self, operation: u32) -> &str {
        &self.operation_names[self.operations[operation as usize].1 as usize]
    }

    /// An operation's service and name, which mean the same in every collection.
    pub(super) fn label(&self, operation: u32) -> (&str, &str) {
        (self.service_name(self.operations[operation as usize].0), self.operation_name(operation))
    }
}

fn check_count(spans: usize) -> Result<()> {
    let what = || "the number of spans".to_owned();
    check(spans as f64, spans <= MAX_SPANS, "at most 20 million", what).map(drop)
}

/// The position of `key` in `list`, to which it is added if it is new.
pub(super) fn position<K: Copy + Eq + std::hash::Hash>(
    positions: &mut FxHashMap<K, u32>,
    list: &mut Vec<K>,
    key: K,
) -> u32 {
    *positions.entry(key).or_insert_with(|| {
        list.push(key);
        list.len() as u32 - 1
    })
}
