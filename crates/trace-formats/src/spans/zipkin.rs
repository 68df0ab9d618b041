//! Zipkin's v2 JSON.

use std::fmt;
use std::io::Read;

use bayes_net::spans::{Span, SpanKind, Spans};
use serde::de::{IgnoredAny, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};

use super::Problem;
use super::cursor::{Cursor, Failure, first};
use super::scalar::{Scalar, required};
use crate::model::fault;
use crate::{Error, ErrorKind};

const MICROSECOND: i64 = 1000;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound = "'de: 'a", expecting = "a span")]
struct ZipkinSpan<'a> {
    trace_id: Scalar<'a>,
    id: Scalar<'a>,
    parent_id: Scalar<'a>,
    name: Scalar<'a>,
    kind: Scalar<'a>,
    timestamp: Scalar<'a>,
    duration: Scalar<'a>,
    shared: Scalar<'a>,
    local_endpoint: Option<Endpoint<'a>>,
    remote_endpoint: Option<Endpoint<'a>>,
    /// Only v1 has these.
    binary_annotations: Option<IgnoredAny>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound = "'de: 'a", expecting = "an endpoint")]
struct Endpoint<'a> {
    service_name: Scalar<'a>,
    ipv4: Scalar<'a>,
    ipv6: Scalar<'a>,
}

/// Whether the object at the cursor is a span, by the first of its keys that tells.
pub(super) fn is_span(cursor: &mut Cursor<impl Read>) -> Result<bool, Error> {
    let mut verdict = None;
    cursor.value(|text| {
        match serde_json::Deserializer::from_str(text).deserialize_map(Keys(&mut verdict)) {
            Err(error) if verdict.is_none() => Err(Failure::Json(error)),
            _ => Ok(0),
        }
    })?;
    Ok(verdict == Some(true))
}

struct Keys<'a>(&'a mut Option<bool>);

impl<'de> Visitor<'de> for Keys<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut object: A) -> Result<(), A::Error> {
        while let Some(key) = object.next_key::<Scalar<'_>>()? {
            *self.0 = match key.text().as_deref() {
                Some("traceId" | "localEndpoint" | "parentId") => Some(true),
                Some(
                    "traceID" | "spans" | "processes" | "data" | "result" | "trace" | "traces",
                )
                | Some("resourceSpans" | "resource_spans" | "batches") => Some(false),
                _ => None,
            };
            if self.0.is_some() {
                break;
            }
            object.next_value::<IgnoredAny>()?;
        }
        Ok(())
    }
}

pub(super) fn span(cursor: &mut Cursor<impl Read>, spans: &mut Spans) -> Result<(), Error> {
    cursor.value(|text| first(text, |span| push(&span, spans)))
}

fn push(span: &ZipkinSpan<'_>, spans: &mut Spans) -> Result<(), ErrorKind> {
    if span.binary_annotations.is_some() {
        return Err(Problem::NoService("Zipkin v2, with a `localEndpoint`; this is v1").into());
    }
    let local = span.local_endpoint.iter().flat_map(|at| [&at.service_name, &at.ipv4, &at.ipv6]);
    let service = local.filter_map(Scalar::text).next();
    let start = span.timestamp.nanoseconds("timestamp", MICROSECOND)?;
    let kind = match span.kind.kind() {
        SpanKind::Unspecified if span.shared.is("true") => SpanKind::Server,
        kind => kind,
    };
    let peer = span.remote_endpoint.as_ref().and_then(|remote| remote.service_name.text());
    let pushed = spans.push(Span {
        trace: required(span.trace_id.id(), "traceId")?,
        id: required(span.id.span_id(), "id")?,
        parent: span.parent_id.parent_id(),
        service: service.as_deref().unwrap_or("unknown"),
        operation: &span.name.text().unwrap_or_default(),
        start: start.unwrap_or(0),
        duration: start.and(span.duration.nanoseconds("duration", MICROSECOND)?),
        kind,
        peer: peer.as_deref().filter(|_| kind == SpanKind::Client),
        follows: false,
    });
    pushed.map_err(fault)
}
