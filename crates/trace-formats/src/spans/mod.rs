//! Distributed traces in OTLP, Jaeger and Zipkin v2, told apart by their content.
//!
//! | Feature | Reads |
//! |---|---|
//! | `otlp` | protobuf, `{"resourceSpans": [...]}`, Tempo's `{"batches": [...]}`, and the SDKs' console output |
//! | `jaeger` | `{"data": [trace, ...]}` from the query API or the UI, or bare traces |
//! | `zipkin` | a list of spans, a list of such lists, or bare spans |
//!
//! An input may hold any number of documents, one after another or one a line. It is read a span
//! at a time, so memory follows the number of spans and not the size of the file.
//!
//! ```
//! # #[cfg(feature = "zipkin")] {
//! let text = r#"[{"traceId": "a1", "id": "1", "name": "get", "timestamp": 1000, "duration": 250,
//!                 "localEndpoint": {"serviceName": "gateway"}}]"#;
//! let spans = trace_formats::spans::read(text.as_bytes())?;
//! assert_eq!(spans.iter().next().unwrap().duration, Some(250_000));
//! # }
//! # Ok::<(), trace_formats::Error>(())
//! ```

#![cfg_attr(
    not(all(feature = "jaeger", feature = "otlp", feature = "zipkin")),
    allow(unused, reason = "the formats share helpers that each needs only some of")
)]

mod attributes;
#[cfg(feature = "otlp")]
mod console;
mod group;
#[cfg(feature = "jaeger")]
mod jaeger;
mod json;
#[cfg(feature = "otlp")]
mod otlp;
#[cfg(feature = "otlp")]
mod protobuf;
mod scalar;
#[cfg(feature = "zipkin")]
mod zipkin;

use std::io::Read;

use bayes_net::spans::Spans;

use crate::Error;

/// What can be wrong with a file of spans. It travels inside
/// [`ErrorKind::Format`](crate::ErrorKind::Format).
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Problem {
    /// The bytes are not an OTLP request.
    #[error("expected OTLP protobuf: {0}")]
    Protobuf(String),
    /// Spans do not say which service they are from.
    #[error("spans have no service: expected {0}")]
    NoService(&'static str),
}

crate::error::format_problem!(Problem);

/// Reads every span of `input`, which need not be buffered. An empty list gives none.
///
/// Whether the spans make sense together is left to [`bayes_net::spans::TraceModel::fit`].
///
/// # Errors
/// Input that is cut short or is none of the formats, a span without an id, too little memory, or
/// input past [`MAX_VALUE_BYTES`](crate::text::MAX_VALUE_BYTES) or [`bayes_net::spans::MAX_SPANS`].
pub fn read(input: impl Read) -> Result<Spans, Error> {
    #[cfg(feature = "otlp")]
    let input = match crate::text::sniff(input, protobuf::starts)? {
        (true, input) => return Ok(protobuf::read(input)?),
        (false, input) => input,
    };
    json::read(input)
}
