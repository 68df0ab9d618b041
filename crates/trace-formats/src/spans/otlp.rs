//! The OpenTelemetry protocol's JSON encoding.

use std::io::Read;

use bayes_net::spans::{Span, Spans};
use serde::Deserialize;

use super::Problem;
use super::batch::Batch;
use super::cursor::{Cursor, first};
use super::scalar::{Scalar, peer, required};
use crate::model::fault;
use crate::{Error, ErrorKind};

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound = "'de: 'a", expecting = "a span")]
struct OtlpSpan<'a> {
    #[serde(alias = "trace_id")]
    trace_id: Scalar<'a>,
    #[serde(alias = "span_id")]
    span_id: Scalar<'a>,
    #[serde(alias = "parent_span_id")]
    parent_span_id: Scalar<'a>,
    name: Scalar<'a>,
    kind: Scalar<'a>,
    #[serde(alias = "start_time_unix_nano")]
    start_time_unix_nano: Scalar<'a>,
    #[serde(alias = "end_time_unix_nano")]
    end_time_unix_nano: Scalar<'a>,
    attributes: Option<Vec<Attribute<'a>>>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound = "'de: 'a", expecting = "a resource")]
struct Resource<'a> {
    attributes: Option<Vec<Attribute<'a>>>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound = "'de: 'a", expecting = "an attribute")]
struct Attribute<'a> {
    key: Scalar<'a>,
    value: Option<AnyValue<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound = "'de: 'a", expecting = "a typed value")]
struct AnyValue<'a> {
    #[serde(alias = "string_value")]
    string_value: Scalar<'a>,
}

fn pairs<'a, 'b>(
    attributes: &'a Option<Vec<Attribute<'b>>>,
) -> impl Iterator<Item = (&'a Scalar<'b>, &'a Scalar<'b>)> {
    attributes
        .iter()
        .flatten()
        .filter_map(|pair| Some((&pair.key, &pair.value.as_ref()?.string_value)))
}

/// Reads one element of `resourceSpans`.
pub(super) fn resource(cursor: &mut Cursor<impl Read>, spans: &mut Spans) -> Result<(), Error> {
    let (mut service, mut batch) = (None::<String>, Batch::default());
    cursor.object(|cursor, key| match key {
        "resource" => cursor.value(|text| {
            first(text, |resource: Option<Resource<'_>>| {
                let attributes = resource.unwrap_or_default().attributes;
                let name = pairs(&attributes).find(|(key, _)| key.is("service.name"));
                service = name.and_then(|(_, name)| name.text()).map(String::from);
                Ok(())
            })
        }),
        "scopeSpans" | "scope_spans" | "instrumentationLibrarySpans" => {
            let mut take = |span: Span<'_>| match &service {
                Some(service) => spans.push(Span { service, ..span }).map_err(fault),
                None => batch.push(span),
            };
            cursor.list(|cursor| scope(cursor, &mut take))
        }
        _ => cursor.skip(),
    })?;
    let nameless = || Problem::NoService("a resource with the attribute `service.name`").into();
    let finished = batch.finish(spans, |_| service.as_deref().ok_or_else(nameless));
    finished.map_err(|kind| kind.at(cursor.line()))
}

fn scope(
    cursor: &mut Cursor<impl Read>,
    take: &mut impl FnMut(Span<'_>) -> Result<(), ErrorKind>,
) -> Result<(), Error> {
    cursor.object(|cursor, key| match key {
        "spans" => {
            cursor.list(|cursor| cursor.value(|text| first(text, |span| convert(&span, take))))
        }
        _ => cursor.skip(),
    })
}

fn convert(
    span: &OtlpSpan<'_>,
    take: &mut impl FnMut(Span<'_>) -> Result<(), ErrorKind>,
) -> Result<(), ErrorKind> {
    let start = span.start_time_unix_nano.nanoseconds("startTimeUnixNano", 1)?;
    // An end of 0 is the protocol's way of leaving it out.
    let end = span.end_time_unix_nano.nanoseconds("endTimeUnixNano", 1)?.filter(|&end| end != 0);
    take(Span {
        trace: required(span.trace_id.id(), "traceId")?,
        id: required(span.span_id.span_id(), "spanId")?,
        parent: span.parent_span_id.parent_id(),
        service: "",
        operation: &span.name.text().unwrap_or_default(),
        start: start.unwrap_or(0),
        duration: start.zip(end).map(|(start, end)| end.saturating_sub(start)),
        kind: span.kind.kind(),
        peer: peer(pairs(&span.attributes)).as_deref(),
        follows: false,
    })
}
