//! Finds the spans in JSON documents, and tells their formats by their keys.

use std::collections::BTreeMap;
use std::io::Read;

use bayes_net::spans::Spans;
use serde::de::IgnoredAny;

use super::group::Group;
use crate::json::{Cursor, first};
use crate::{Error, ErrorKind};

/// How deep lists and envelopes such as `{"data": ...}` may nest around the spans.
const MOST_ENVELOPES: u64 = 10;
/// How many lines of a program's own output may come before the first span that it prints.
const MOST_OPENING_LINES: u64 = 1_000;

enum Object {
    ZipkinSpan,
    ConsoleSpan,
    /// Something that may hold spans.
    Envelope,
}

fn object_with_key(key: &str) -> Option<Object> {
    match key {
        "traceId" | "localEndpoint" | "parentId" => Some(Object::ZipkinSpan),
        "context" | "SpanContext" => Some(Object::ConsoleSpan),
        "traceID" | "spans" | "processes" => Some(Object::Envelope),
        _ => (holds_documents(key) || holds_scopes(key)).then_some(Object::Envelope),
    }
}

fn holds_documents(key: &str) -> bool {
    matches!(
        key,
        "data" | "result" | "trace" | "traces" | "resourceSpans" | "resource_spans" | "batches"
    )
}

fn holds_scopes(key: &str) -> bool {
    matches!(key, "scopeSpans" | "scope_spans" | "instrumentationLibrarySpans")
}

/// Whether a key is one that loggers write, and that no span or envelope has.
fn is_log_key(key: &str) -> bool {
    const KEYS: &str = "level levelname severity severity_text log.level logger logger_name msg \
                        message event body @timestamp @t";
    KEYS.split(' ').any(|known| key.eq_ignore_ascii_case(known))
}

/// Whether the next object, which has a key of `shape`, is a program's own log line. Those often
/// hold the ids of the span that they were written in.
fn is_log_line(cursor: &mut Cursor<impl Read>, shape: &Object) -> Result<bool, Error> {
    if let Object::Envelope = shape {
        // An envelope may be too large to look through, and a log line is one line.
        let keys = serde_json::from_str::<BTreeMap<String, IgnoredAny>>(cursor.rest_of_line());
        return Ok(keys.is_ok_and(|keys| keys.keys().any(|key| is_log_key(key))));
    }
    let verdict = cursor.judge_keys(|key| match key {
        "parent_id" | "SpanContext" | "localEndpoint" | "binaryAnnotations" => Some(false),
        _ => is_log_key(key).then_some(true),
    })?;
    if let Some(verdict) = verdict {
        return Ok(verdict);
    }
    let object = cursor.look_ahead()?;
    let id = if let Object::ConsoleSpan = shape { "/context/span_id" } else { "/id" };
    Ok(object.pointer(id).is_none())
}

pub(super) fn read(input: impl Read) -> Result<Spans, Error> {
    let (mut cursor, mut spans, mut is_known) = (Cursor::new(input), Spans::new(), false);
    // A console exporter shares its stream with the program, so only there may other text stand.
    let (mut is_console, mut other_text, mut other_lines) = (false, None, 0);
    while let Some(opening) = cursor.peek()? {
        if cursor.is_at_document() {
            if (is_console || spans.is_empty())
                && opening == b'{'
                && let Some(shape) = cursor.judge_keys(object_with_key)?
            {
                if is_log_line(&mut cursor, &shape)? {
                    other_text.get_or_insert_with(|| cursor.unexpected("a span with an id"));
                    cursor.skip()?;
                    continue;
                }
                is_console |= matches!(shape, Object::ConsoleSpan);
            }
            is_known |= document(&mut cursor, &mut spans, 0)?;
        } else if is_console || other_lines < MOST_OPENING_LINES {
            other_text.get_or_insert_with(|| cursor.unexpected("OTLP, Jaeger or Zipkin v2 JSON"));
            other_lines += 1;
            let line = cursor.take_line();
            let has = |keys: [&str; 2]| keys.iter().any(|key| line.contains(key));
            // A log line may hold a span's id too, but in a whole object that has no context.
            if has(["\"span_id\":", "\"SpanID\":"])
                && (!line.contains('{') || has(["\"context\":", "\"SpanContext\":"]))
            {
                let fault =
                    ErrorKind::field("span", "JSON with no prefix on its lines", line.as_bytes());
                return Err(fault.at(cursor.line()));
            }
        } else {
            break;
        }
    }
    if let Some(fault) = other_text.filter(|_| !is_console) {
        return Err(fault);
    }
    let nothing = ErrorKind::Empty("spans: expected OTLP, Jaeger or Zipkin v2 JSON");
    if is_known || !spans.is_empty() { Ok(spans) } else { Err(nothing.into()) }
}

/// Returns whether it had the shape of a format, even if it held no span.
fn document(cursor: &mut Cursor<impl Read>, spans: &mut Spans, depth: u64) -> Result<bool, Error> {
    if depth > MOST_ENVELOPES {
        let unit = "lists and envelopes around the spans";
        return Err(ErrorKind::TooLarge { limit: MOST_ENVELOPES, unit }.at(cursor.line()));
    }
    let mut is_known = None;
    let mut inner = |cursor: &mut _, spans: &mut _| {
        document(cursor, spans, depth + 1).map(|known| is_known = is_known.max(Some(known)))
    };
    match cursor.peek()? {
        Some(b'[') => {
            return cursor.list(|cursor| inner(cursor, spans)).map(|()| is_known != Some(false));
        }
        Some(b'{') => match cursor.judge_keys(object_with_key)? {
            #[cfg(feature = "zipkin")]
            Some(Object::ZipkinSpan) => cursor.value(|text| {
                first(text, |it: super::zipkin::ZipkinSpan<'_>| Ok(spans.push(it.span()?)?))
            })?,
            #[cfg(feature = "otlp")]
            Some(Object::ConsoleSpan) => cursor.value(|text| {
                first(text, |it: super::console::ConsoleSpan<'_>| Ok(spans.push(it.span()?)?))
            })?,
            _ => {
                let mut group = Group::default();
                cursor.object(|cursor, key| match holds_documents(key) {
                    true => inner(cursor, spans),
                    false => member(cursor, key, &mut group, spans),
                })?;
                is_known = is_known.max(group.has_resources().then_some(true));
                group.finish(spans).map_err(|kind| kind.at(cursor.line()))?;
            }
        },
        _ => cursor.skip()?,
    }
    Ok(is_known == Some(true))
}

/// Reads the value under `key` in an OTLP resource or a Jaeger trace.
fn member(
    cursor: &mut Cursor<impl Read>,
    key: &str,
    group: &mut Group,
    spans: &mut Spans,
) -> Result<(), Error> {
    match key {
        #[cfg(feature = "otlp")]
        "resource" => cursor.value(|text| {
            first(text, |resource: Option<super::attributes::Resource<'_>>| {
                let resource = resource.unwrap_or_default().attributes.into_resource();
                group.add_resource("", resource);
                Ok(())
            })
        }),
        #[cfg(feature = "otlp")]
        _ if holds_scopes(key) => {
            let mut take = |it: super::otlp::OtlpSpan<'_>| group.push(it.span()?, spans);
            cursor.list(|cursor| {
                cursor.object(|cursor, key| match key {
                    "spans" => cursor.list(|cursor| cursor.value(|text| first(text, &mut take))),
                    _ => cursor.skip(),
                })
            })
        }
        #[cfg(feature = "jaeger")]
        "spans" => {
            let mut take = |mut it: super::jaeger::JaegerSpan<'_>| match it.process.take() {
                Some(process) => Ok(spans.push(process.into_resource().claim(it.span()?))?),
                None => group.push(it.span()?, spans),
            };
            cursor.list(|cursor| cursor.value(|text| first(text, &mut take)))
        }
        #[cfg(feature = "jaeger")]
        "processes" => cursor.object(|cursor, id| {
            let mut take = |process: super::jaeger::Process<'_>| {
                group.add_resource(id, process.into_resource());
                Ok(())
            };
            cursor.value(|text| first(text, &mut take))
        }),
        _ => cursor.skip(),
    }
}
