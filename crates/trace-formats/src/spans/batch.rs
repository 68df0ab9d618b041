//! Spans that wait for their service's name, which a file may give after them.

use std::ops::Range;

use bayes_net::spans::{MAX_SPANS, Span, Spans};

use crate::ErrorKind;
use crate::model::fault;

/// The most text that waiting spans' names may take, in bytes.
const MOST_TEXT: usize = 1 << 30;

#[derive(Debug, Default)]
pub(super) struct Batch {
    /// Each without its names, and where its service's key, operation and peer are in `text`.
    spans: Vec<(Span<'static>, [Range<u32>; 3])>,
    text: String,
}

impl Batch {
    /// Holds `span`, whose `service` is a key that `finish` will look up.
    pub(super) fn push(&mut self, span: Span<'_>) -> Result<(), ErrorKind> {
        if self.spans.len() == MAX_SPANS {
            return Err(ErrorKind::TooLarge { limit: MAX_SPANS as u64, unit: "spans" });
        } else if self.text.len() > MOST_TEXT {
            return Err(ErrorKind::TooLarge { limit: MOST_TEXT as u64, unit: "bytes of names" });
        }
        let Span { trace, id, parent, service, operation, start, duration, kind, peer, follows } =
            span;
        let places = [service, operation, peer.unwrap_or("")].map(|name| {
            let start = self.text.len() as u32;
            self.text.push_str(name);
            start..self.text.len() as u32
        });
        let bare =
            Span { parent, duration, kind, follows, ..Span::new(trace, id, "", "", start, 0) };
        self.spans.push((bare, places));
        Ok(())
    }

    pub(super) fn finish<'a>(
        &'a self,
        spans: &mut Spans,
        service_of: impl Fn(&'a str) -> Result<&'a str, ErrorKind>,
    ) -> Result<(), ErrorKind> {
        self.spans.iter().try_for_each(|(span, places)| {
            let [key, operation, peer] =
                places.clone().map(|at| &self.text[at.start as usize..at.end as usize]);
            let peer = Some(peer).filter(|peer| !peer.is_empty());
            spans.push(Span { service: service_of(key)?, operation, peer, ..*span }).map_err(fault)
        })
    }
}
