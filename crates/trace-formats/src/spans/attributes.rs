//! The few attributes that matter, from any of the shapes that the formats give them.

use std::borrow::Cow;
use std::fmt;

use bayes_net::spans::{Endpoint, SamplingRate, Span, SpanKind};
use serde::de::{Deserialize, Deserializer, Error, MapAccess, SeqAccess, Visitor};

use super::scalar::Scalar;

/// The attributes that name what a client span calls, the best first.
const PEER_KEYS: [&str; 7] = [
    "service.peer.name",
    "peer.service",
    "db.system.name",
    "db.system",
    "db.type",
    "server.address",
    "net.peer.name",
];
/// From this rank on, a key names a kind of database or an address, which several peers may share.
const FIRST_VAGUE_PEER: usize = 2;
const FIRST_ADDRESS: usize = 5;
/// The attributes that name an instance of a service, the best first.
const INSTANCE_KEYS: [&str; 6] =
    ["service.instance.id", "k8s.pod.name", "container.id", "host.name", "hostname", "ip"];
/// OpenTelemetry's name for a service that was given none.
const UNKNOWN_SERVICE: &str = "unknown_service";

#[derive(Debug, Default)]
pub(super) struct Attributes<'a> {
    pub(super) service: Option<Cow<'a, str>>,
    pub(super) namespace: Option<Cow<'a, str>>,
    peer_namespace: Option<Cow<'a, str>>,
    pub(super) kind: SpanKind,
    /// These two come with the rank of their key.
    peer: Option<(usize, Cow<'a, str>)>,
    instance: Option<(usize, Cow<'a, str>)>,
    database: Option<Cow<'a, str>>,
    host: Option<Cow<'a, str>>,
    port: Option<Cow<'a, str>>,
    failed: bool,
    /// Jaeger's `sampler.param` is a share for some samplers, and traces a second for others.
    sampler_param: Option<f64>,
    is_probabilistic: bool,
    one_in: Option<f64>,
}

impl<'a> Attributes<'a> {
    pub(super) fn add(&mut self, key: &str, value: Scalar<'a>) {
        match key {
            "service.name" => self.service = value.into_text(),
            "service.namespace" => self.namespace = value.into_text(),
            "service.peer.namespace" => self.peer_namespace = value.into_text(),
            "span.kind" => self.kind = value.kind(),
            // Zipkin's holds the message, which may be empty.
            "error" => self.failed |= value.as_str() != "false" && value != Scalar::Nothing,
            "otel.status_code" => self.failed |= value.as_str().eq_ignore_ascii_case("error"),
            "http.status_code" | "http.response.status_code" => {
                self.failed |= value.number().is_some_and(|code| code >= 500.0);
            }
            "sampler.type" => self.is_probabilistic = value.as_str() == "probabilistic",
            "sampler.param" => self.sampler_param = value.number(),
            "SampleRate" | "sampleRate" => self.one_in = value.number(),
            "db.namespace" | "db.name" | "db.instance" => self.database = value.into_text(),
            "server.port" | "net.peer.port" | "peer.port" => self.port = value.into_text(),
            "peer.hostname" => self.host = value.into_text(),
            _ => {
                if PEER_KEYS[FIRST_ADDRESS..].contains(&key) {
                    self.host = value.clone().into_text();
                }
                let rank = |keys: &[&str]| keys.iter().position(|known| *known == key);
                let (best, rank) = match (rank(&PEER_KEYS), rank(&INSTANCE_KEYS)) {
                    (Some(rank), _) => (&mut self.peer, rank),
                    (_, Some(rank)) => (&mut self.instance, rank),
                    _ => return,
                };
                *best = best.take().into_iter().chain(value.into_text().map(|it| (rank, it))).min();
            }
        }
    }

    /// `span`, with what these attributes of its own say of it, and its W3C trace state.
    pub(super) fn describe<'s>(&'s self, mut span: Span<'s>, trace_state: &str) -> Span<'s> {
        span.peer = self.peer.as_ref().map(|(_, name)| &**name);
        span.peer_namespace = self.peer_namespace.as_deref();
        if let Some((rank @ FIRST_VAGUE_PEER.., _)) = self.peer {
            let host = self.host.as_deref().filter(|_| rank < FIRST_ADDRESS);
            span.peer_endpoint =
                Endpoint { host, port: self.port.as_deref(), database: self.database.as_deref() };
        }
        span.instance = self.instance();
        span.failed |= self.failed;
        let share = (sampled_share(trace_state).or(self.one_in.map(f64::recip)))
            .or(self.sampler_param.filter(|_| self.is_probabilistic));
        span.sampling = share.and_then(|share| SamplingRate::new(share).ok());
        span
    }

    fn instance(&self) -> Option<&str> {
        self.instance.as_ref().map(|(_, name)| &**name)
    }

    /// `span`, as one of the service that these attributes of a resource describe.
    pub(super) fn claim<'s>(&'s self, mut span: Span<'s>) -> Span<'s> {
        span.service = self.service.as_deref().unwrap_or(UNKNOWN_SERVICE);
        span.namespace = self.namespace.as_deref();
        span.instance = self.instance().or(span.instance);
        span
    }

    pub(super) fn into_resource(self) -> Attributes<'static> {
        let [service, namespace] =
            [self.service, self.namespace].map(|name| Some(name?.into_owned().into()));
        let instance = self.instance.map(|(rank, name)| (rank, name.into_owned().into()));
        Attributes { service, namespace, instance, ..Attributes::default() }
    }
}

/// OpenTelemetry's `ot=th:HEX` gives the share of traces that are dropped, as a hex fraction.
fn sampled_share(trace_state: &str) -> Option<f64> {
    let ours = trace_state.split(',').find_map(|entry| entry.trim().strip_prefix("ot="))?;
    let digits = ours.split(';').find_map(|field| field.strip_prefix("th:"))?;
    let shift_in = |rest: f64, digit: char| Some((rest + f64::from(digit.to_digit(16)?)) / 16.0);
    Some(1.0 - digits.chars().rev().try_fold(0.0, shift_in)?)
}

#[derive(Default, serde::Deserialize)]
#[serde(default, bound = "'de: 'a", expecting = "a status")]
pub(super) struct Status<'a> {
    #[serde(alias = "status_code", alias = "Code")]
    code: Scalar<'a>,
}

impl Status<'_> {
    /// By OTLP's number, or by name in any of the formats.
    pub(super) fn is_error(&self) -> bool {
        self.code == Scalar::Whole(2)
            || matches!(self.code.as_str(), "STATUS_CODE_ERROR" | "ERROR" | "Error")
    }
}

#[derive(Default, serde::Deserialize)]
#[serde(default, bound = "'de: 'a", expecting = "an attribute")]
struct Pair<'a> {
    #[serde(alias = "Key")]
    key: Scalar<'a>,
    #[serde(alias = "Value")]
    value: Scalar<'a>,
}

impl<'de: 'a, 'a> Deserialize<'de> for Attributes<'a> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Attributes::default())
    }
}

impl<'de> Visitor<'de> for Attributes<'de> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("attributes")
    }

    fn visit_unit<E: Error>(self) -> Result<Self, E> {
        Ok(self)
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut list: A) -> Result<Self, A::Error> {
        while let Some(Pair { key, value }) = list.next_element()? {
            self.add(key.as_str(), value);
        }
        Ok(self)
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut object: A) -> Result<Self, A::Error> {
        while let Some(key) = object.next_key::<Scalar<'_>>()? {
            self.add(key.as_str(), object.next_value()?);
        }
        Ok(self)
    }
}

#[derive(Default, serde::Deserialize)]
#[serde(default, bound = "'de: 'a", expecting = "a resource")]
pub(super) struct Resource<'a> {
    pub(super) attributes: Attributes<'a>,
}
