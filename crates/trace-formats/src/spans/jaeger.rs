//! The JSON of Jaeger's query API and UI.

use std::collections::HashMap;
use std::io::Read;

use bayes_net::spans::{Span, Spans};
use serde::Deserialize;

use super::Problem;
use super::batch::Batch;
use super::cursor::{Cursor, first};
use super::scalar::{Scalar, peer, required};
use crate::{Error, ErrorKind};

const MICROSECOND: i64 = 1000;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound = "'de: 'a", expecting = "a span")]
struct JaegerSpan<'a> {
    #[serde(rename = "traceID")]
    trace_id: Scalar<'a>,
    #[serde(rename = "spanID")]
    span_id: Scalar<'a>,
    #[serde(rename = "parentSpanID")]
    parent_span_id: Scalar<'a>,
    #[serde(rename = "processID")]
    process_id: Scalar<'a>,
    process: Option<Process<'a>>,
    operation_name: Scalar<'a>,
    start_time: Scalar<'a>,
    duration: Scalar<'a>,
    references: Option<Vec<Reference<'a>>>,
    tags: Option<Vec<Tag<'a>>>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound = "'de: 'a", expecting = "a reference")]
struct Reference<'a> {
    #[serde(rename = "refType")]
    kind: Scalar<'a>,
    #[serde(rename = "traceID")]
    trace_id: Scalar<'a>,
    #[serde(rename = "spanID")]
    span_id: Scalar<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound = "'de: 'a", expecting = "a tag")]
struct Tag<'a> {
    key: Scalar<'a>,
    value: Scalar<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound = "'de: 'a", expecting = "a process")]
struct Process<'a> {
    service_name: Scalar<'a>,
}

/// A trace's spans and processes, which come in either order.
#[derive(Debug, Default)]
pub(super) struct Trace {
    /// The spans that name their process, and those that hold it.
    by_process: Batch,
    by_service: Batch,
    services: HashMap<String, String>,
}

impl Trace {
    pub(super) fn read_spans(&mut self, cursor: &mut Cursor<impl Read>) -> Result<(), Error> {
        cursor.list(|cursor| cursor.value(|text| first(text, |span| self.hold(&span))))
    }

    pub(super) fn read_processes(&mut self, cursor: &mut Cursor<impl Read>) -> Result<(), Error> {
        cursor.object(|cursor, id| {
            cursor.value(|text| {
                first(text, |process: Process<'_>| {
                    self.services
                        .extend(process.service_name.text().map(|name| (id.into(), name.into())));
                    Ok(())
                })
            })
        })
    }

    pub(super) fn finish(&self, spans: &mut Spans) -> Result<(), ErrorKind> {
        let nameless =
            || Problem::NoService("a `processID` that `processes` has a name for").into();
        self.by_service.finish(spans, Ok)?;
        self.by_process
            .finish(spans, |id| self.services.get(id).map(String::as_str).ok_or_else(nameless))
    }

    fn hold(&mut self, span: &JaegerSpan<'_>) -> Result<(), ErrorKind> {
        let trace = required(span.trace_id.id(), "traceID")?;
        let follows = |reference: &&Reference<'_>| reference.kind.is("FOLLOWS_FROM");
        let is_local = |reference: &&Reference<'_>| {
            reference.trace_id == span.trace_id
                || reference.trace_id.id().is_none_or(|id| id == trace)
        };
        let reference = span.references.iter().flatten().filter(is_local).min_by_key(follows);
        let tags = || span.tags.iter().flatten().map(|tag| (&tag.key, &tag.value));
        let start = span.start_time.nanoseconds("startTime", MICROSECOND)?;
        let (batch, service) =
            match span.process.as_ref().and_then(|process| process.service_name.text()) {
                Some(name) => (&mut self.by_service, name),
                None => (&mut self.by_process, span.process_id.text().unwrap_or_default()),
            };
        batch.push(Span {
            trace,
            id: required(span.span_id.span_id(), "spanID")?,
            parent: reference
                .map_or(&span.parent_span_id, |reference| &reference.span_id)
                .parent_id(),
            service: &service,
            operation: &span.operation_name.text().unwrap_or_default(),
            start: start.unwrap_or(0),
            duration: start.and(span.duration.nanoseconds("duration", MICROSECOND)?),
            kind: tags()
                .find(|(key, _)| key.is("span.kind"))
                .map(|(_, kind)| kind.kind())
                .unwrap_or_default(),
            peer: peer(tags()).as_deref(),
            follows: reference.as_ref().is_some_and(follows),
        })
    }
}
