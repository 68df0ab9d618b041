//! Distributed traces as JSON: OTLP, Jaeger and Zipkin v2, told apart by their keys.
//!
//! | Feature | Reads |
//! |---|---|
//! | `otlp` | `{"resourceSpans": [...]}`, and Tempo's `{"batches": [...]}` |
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

mod batch;
mod cursor;
#[cfg(feature = "jaeger")]
mod jaeger;
#[cfg(feature = "otlp")]
mod otlp;
mod scalar;
#[cfg(feature = "zipkin")]
mod zipkin;

use std::io::Read;

use bayes_net::spans::Spans;

use self::cursor::Cursor;
use crate::{Error, ErrorKind};

/// The most JSON that one span, or one value that is passed over, may take, in bytes.
pub const MAX_VALUE_BYTES: u64 = 64 << 20;
/// How deep lists and envelopes such as `{"data": ...}` may nest around the spans.
const MOST_ENVELOPES: u64 = 8;

/// What can be wrong with a file of spans. It travels inside [`ErrorKind::Format`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Problem {
    /// The text is not JSON, or not of the format's shape.
    #[error("at byte {offset}: {fault}")]
    Json {
        /// Bytes from the start of the decoded text.
        offset: u64,
        /// What is wrong there.
        fault: String,
    },
    /// The text ends within a document.
    #[error("the JSON ends early: the file is cut short")]
    CutShort,
    /// Spans do not say which service they are from.
    #[error("spans have no service: expected {0}")]
    NoService(&'static str),
}

impl From<Problem> for ErrorKind {
    fn from(problem: Problem) -> Self {
        Self::Format(Box::new(problem))
    }
}

/// Reads every span of `input`, which need not be buffered. An empty list gives none.
///
/// Whether the spans make sense together is left to [`bayes_net::spans::TraceModel::fit`].
///
/// # Errors
/// Text that is cut short or is none of the formats, a span without an id or a service, or input
/// past [`MAX_VALUE_BYTES`] or [`bayes_net::spans::MAX_SPANS`].
pub fn read(input: impl Read) -> Result<Spans, Error> {
    let mut reader = Reader { spans: Spans::new(), is_known: false };
    let mut cursor = Cursor::new(input);
    while cursor.peek()?.is_some() {
        reader.document(&mut cursor, 0)?;
    }
    if reader.is_known || !reader.spans.is_empty() {
        Ok(reader.spans)
    } else {
        Err(ErrorKind::Empty("spans: expected OTLP, Jaeger or Zipkin v2 JSON").into())
    }
}

struct Reader {
    spans: Spans,
    /// Something had the shape of a format, even if it held no span.
    is_known: bool,
}

impl Reader {
    fn document(&mut self, cursor: &mut Cursor<impl Read>, depth: u64) -> Result<(), Error> {
        if depth > MOST_ENVELOPES {
            let unit = "lists and envelopes around the spans";
            return Err(ErrorKind::TooLarge { limit: MOST_ENVELOPES, unit }.at(cursor.line()));
        }
        match cursor.peek()? {
            Some(b'[') => {
                let mut is_empty = true;
                cursor.list(|cursor| {
                    is_empty = false;
                    self.document(cursor, depth + 1)
                })?;
                self.is_known |= is_empty;
                Ok(())
            }
            #[cfg(feature = "zipkin")]
            Some(b'{') if zipkin::is_span(cursor)? => zipkin::span(cursor, &mut self.spans),
            Some(b'{') => self.object(cursor, depth),
            _ if depth == 0 => Err(cursor.unexpected("OTLP, Jaeger or Zipkin v2 JSON")),
            _ => cursor.skip(),
        }
    }

    /// An envelope, a list of OTLP resources or a Jaeger trace.
    fn object(&mut self, cursor: &mut Cursor<impl Read>, depth: u64) -> Result<(), Error> {
        #[cfg(feature = "jaeger")]
        let mut trace = jaeger::Trace::default();
        cursor.object(|cursor, key| match key {
            "data" | "result" | "trace" | "traces" => self.document(cursor, depth + 1),
            #[cfg(feature = "otlp")]
            "resourceSpans" | "resource_spans" | "batches" => {
                self.is_known = true;
                cursor.list(|cursor| otlp::resource(cursor, &mut self.spans))
            }
            #[cfg(feature = "jaeger")]
            "spans" => trace.read_spans(cursor),
            #[cfg(feature = "jaeger")]
            "processes" => trace.read_processes(cursor),
            _ => cursor.skip(),
        })?;
        #[cfg(feature = "jaeger")]
        trace.finish(&mut self.spans).map_err(|kind| kind.at(cursor.line()))?;
        Ok(())
    }
}
