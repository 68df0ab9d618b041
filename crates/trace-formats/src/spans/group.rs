//! Spans that are listed apart from their services: an OTLP resource's, or a Jaeger trace's.

use std::collections::HashMap;

use bayes_net::spans::{Span, Spans};

use super::Problem;
use super::attributes::Attributes;
use crate::ErrorKind;

/// Until it is claimed, a span's `service` is the key of its resource, which may come after it.
/// That is a process id in Jaeger, and empty in OTLP.
#[derive(Debug, Default)]
pub(super) struct Group {
    resources: HashMap<String, Attributes<'static>>,
    /// That of the empty key, which is slow to compare.
    unkeyed: Option<Attributes<'static>>,
    waiting: Spans,
}

impl Group {
    pub(super) fn add_resource(&mut self, key: &str, resource: Attributes<'static>) {
        match key {
            "" => self.unkeyed = Some(resource),
            _ => _ = self.resources.insert(key.into(), resource),
        }
    }

    pub(super) fn has_resources(&self) -> bool {
        self.unkeyed.is_some() || !self.resources.is_empty()
    }

    fn resource(&self, key: &str) -> Option<&Attributes<'static>> {
        if key.is_empty() { self.unkeyed.as_ref() } else { self.resources.get(key) }
    }

    pub(super) fn push(&mut self, span: Span<'_>, spans: &mut Spans) -> Result<(), ErrorKind> {
        match self.resource(span.service) {
            Some(resource) => Ok(spans.push(resource.claim(span))?),
            None => Ok(self.waiting.push(span)?),
        }
    }

    pub(super) fn finish(self, spans: &mut Spans) -> Result<(), ErrorKind> {
        let nameless = Attributes::default();
        self.waiting.iter().try_for_each(|span| {
            let resource =
                self.resource(span.service).or(span.service.is_empty().then_some(&nameless));
            let resource =
                resource.ok_or(Problem::NoService("a `processID` that is in `processes`"))?;
            Ok(spans.push(resource.claim(span))?)
        })
    }
}
