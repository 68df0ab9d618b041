//! A span in Zipkin's v2 JSON.

use bayes_net::spans::{Span, SpanKind};
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::Problem;
use super::attributes::Attributes;
use super::scalar::{Name, Scalar, new_span};
use crate::ErrorKind;

const MICROSECOND: i64 = 1000;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound = "'de: 'a", expecting = "a span")]
pub(super) struct ZipkinSpan<'a> {
    trace_id: Scalar<'a>,
    id: Scalar<'a>,
    parent_id: Scalar<'a>,
    name: Name<'a>,
    kind: Scalar<'a>,
    timestamp: Scalar<'a>,
    duration: Scalar<'a>,
    shared: Scalar<'a>,
    local_endpoint: Option<ZipkinEndpoint<'a>>,
    remote_endpoint: Option<ZipkinEndpoint<'a>>,
    tags: Attributes<'a>,
    /// Only v1 has these.
    binary_annotations: Option<IgnoredAny>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound = "'de: 'a", expecting = "an endpoint")]
struct ZipkinEndpoint<'a> {
    service_name: Name<'a>,
    ipv4: Name<'a>,
    ipv6: Name<'a>,
}

impl ZipkinSpan<'_> {
    pub(super) fn span(&self) -> Result<Span<'_>, ErrorKind> {
        if self.binary_annotations.is_some() {
            return Err(Problem::NoService("Zipkin v2, with a `localEndpoint`; this is v1").into());
        }
        let start = self.timestamp.nanoseconds("timestamp", MICROSECOND)?;
        let times = start.zip(self.duration.nanoseconds("duration", MICROSECOND)?);
        let ids = [("traceId", &self.trace_id), ("id", &self.id)];
        let mut span = self.tags.describe(new_span(ids, &self.parent_id, &self.name, times)?, "");
        let local =
            self.local_endpoint.iter().flat_map(|at| [&at.service_name, &at.ipv4, &at.ipv6]);
        span.service =
            local.map(|name| &*name.0).find(|name| !name.is_empty()).unwrap_or("unknown");
        let addresses = self.local_endpoint.iter().flat_map(|at| [&*at.ipv4.0, &*at.ipv6.0]);
        span.instance = span.instance.into_iter().chain(addresses).find(|name| !name.is_empty());
        span.namespace = self.tags.namespace.as_deref();
        span.kind = match self.kind.kind() {
            SpanKind::Unspecified if self.shared.as_str() == "true" => SpanKind::Server,
            kind => kind,
        };
        let remote = self.remote_endpoint.as_ref().map(|remote| &*remote.service_name.0);
        let peer = remote.filter(|name| !name.is_empty()).or(span.peer);
        span.peer = peer.filter(|_| span.kind == SpanKind::Client);
        Ok(span)
    }
}
