//! OTLP protobuf: bare requests, or the Collector's file, in which each follows its 32-bit length.
//!
//! A request can be larger than memory, so prost is handed one resource or span at a time.

use std::io::{BufRead, BufReader, Read};

use bayes_net::spans::{Span, Spans};
use prost::Message;

use super::Problem;
use super::attributes::Attributes;
use super::group::Group;
use super::scalar::{Scalar, id_of_bytes};
use crate::ErrorKind;
use crate::text::{MAX_INPUT_BYTES, MAX_VALUE_BYTES};

#[derive(Message)]
struct ProtoSpan {
    #[prost(bytes = "vec", tag = "1")]
    trace_id: Vec<u8>,
    #[prost(bytes = "vec", tag = "2")]
    span_id: Vec<u8>,
    #[prost(string, tag = "3")]
    trace_state: String,
    #[prost(bytes = "vec", tag = "4")]
    parent_span_id: Vec<u8>,
    #[prost(string, tag = "5")]
    name: String,
    #[prost(int64, tag = "6")]
    kind: i64,
    #[prost(sfixed64, tag = "7")]
    start: i64,
    #[prost(sfixed64, tag = "8")]
    end: i64,
    #[prost(message, repeated, tag = "9")]
    attributes: Vec<KeyValue>,
    #[prost(message, required, tag = "15")]
    status: Status,
}

#[derive(Message)]
struct Status {
    /// 2 is an error.
    #[prost(int64, tag = "3")]
    code: i64,
}

#[derive(Message)]
struct Resource {
    #[prost(message, repeated, tag = "1")]
    attributes: Vec<KeyValue>,
}

#[derive(Message)]
struct KeyValue {
    #[prost(string, tag = "1")]
    key: String,
    #[prost(message, required, tag = "2")]
    value: AnyValue,
}

#[derive(Message)]
struct AnyValue {
    /// Bytes, so that an attribute cut short within a character does not spoil the file.
    #[prost(bytes = "vec", tag = "1")]
    string_value: Vec<u8>,
    #[prost(bool, optional, tag = "2")]
    bool_value: Option<bool>,
    #[prost(int64, optional, tag = "3")]
    int_value: Option<i64>,
    #[prost(double, optional, tag = "4")]
    double_value: Option<f64>,
}

/// A request's first byte is also a line break. But it soon has the key of a second field, 0x12,
/// which JSON cannot hold.
pub(super) fn starts(head: &[u8]) -> bool {
    matches!(head, [b'\n', ..] if head.contains(&0x12))
        || matches!(head, [0..9, _, _, _, b'\n' | 0x28, ..])
}

pub(super) fn read(input: impl Read) -> Result<Spans, ErrorKind> {
    let mut spans = Spans::new();
    let mut input = BufReader::new(input).take(MAX_INPUT_BYTES + 1);
    let is_bare = input.fill_buf()?.starts_with(b"\n");
    let mut read_all = || {
        while !is_bare && !input.fill_buf()?.is_empty() {
            let length = (0..4).try_fold(0, |sum, _| byte(&mut input).map(|low| sum << 8 | low))?;
            within(&mut input, length, |input| request(input, &mut spans))?;
        }
        request(&mut input, &mut spans)
    };
    match (read_all(), input.limit()) {
        (_, 0) => Err(ErrorKind::TooLarge { limit: MAX_INPUT_BYTES, unit: "bytes" }),
        (result, _) => result.map(|()| spans),
    }
}

fn request(input: &mut dyn BufRead, spans: &mut Spans) -> Result<(), ErrorKind> {
    each_field(input, &[1], |_, resource_spans| {
        let mut group = Group::default();
        // Field 1000 held the spans before scopes did.
        each_field(resource_spans, &[1, 2, 1000], |number, field| match number {
            1 => decode(field).map(|Resource { attributes: pairs }| {
                group.add_resource("", attributes(&pairs).into_resource());
            }),
            _ => each_field(field, &[2], |_, span| push(&decode(span)?, &mut group, spans)),
        })?;
        group.finish(spans)
    })
}

fn push(proto: &ProtoSpan, group: &mut Group, spans: &mut Spans) -> Result<(), ErrorKind> {
    if !matches!((proto.trace_id.len(), proto.span_id.len()), (8 | 16, 8)) {
        return Err(
            Problem::Protobuf("a span lacks a trace id of 16 bytes or an id of 8".into()).into()
        );
    }
    let [trace, id, parent] =
        [&proto.trace_id, &proto.span_id, &proto.parent_span_id].map(|bytes| id_of_bytes(bytes));
    let attributes = attributes(&proto.attributes);
    let mut span = Span::new(trace, id as u64, "", &proto.name, proto.start, 0);
    span.duration =
        (proto.start != 0 && proto.end != 0).then(|| proto.end.saturating_sub(proto.start));
    (span.parent, span.failed) = ((parent != 0).then_some(parent as u64), proto.status.code == 2);
    let span = attributes.describe(span, &proto.trace_state);
    group.push(span.kind(Scalar::Whole(proto.kind).kind()), spans)
}

fn attributes(pairs: &[KeyValue]) -> Attributes<'_> {
    let mut attributes = Attributes::default();
    for KeyValue { key, value } in pairs {
        let value = match *value {
            AnyValue { bool_value: Some(truth), .. } => Scalar::Text(truth.to_string().into()),
            AnyValue { int_value: Some(number), .. } => Scalar::Whole(number),
            AnyValue { double_value: Some(number), .. } => Scalar::Real(number),
            _ => Scalar::Text(String::from_utf8_lossy(&value.string_value)),
        };
        attributes.add(key, value);
    }
    attributes
}

/// Calls `read` on the `wanted` fields of a message around the spans. All of those have a length.
fn each_field(
    input: &mut dyn BufRead,
    wanted: &[u64],
    mut read: impl FnMut(u64, &mut dyn BufRead) -> Result<(), ErrorKind>,
) -> Result<(), ErrorKind> {
    while !input.fill_buf()?.is_empty() {
        let (key, length) = (varint(input)?, varint(input)?);
        if key & 7 != 2 {
            let hint = "an unknown field; the Collector's own `compression` is not read";
            return Err(Problem::Protobuf(hint.into()).into());
        }
        within(input, length, |field| match wanted.contains(&(key >> 3)) {
            true => read(key >> 3, field),
            false => std::io::copy(field, &mut std::io::sink()).map(drop).map_err(ErrorKind::Io),
        })?;
    }
    Ok(())
}

/// Lets `read` have the next `length` bytes, which must all be there.
fn within(
    input: &mut dyn BufRead,
    length: u64,
    read: impl FnOnce(&mut dyn BufRead) -> Result<(), ErrorKind>,
) -> Result<(), ErrorKind> {
    let mut part = input.take(length);
    let result = read(&mut part);
    let is_cut = part.limit() > 0 && part.fill_buf().is_ok_and(<[u8]>::is_empty);
    if is_cut { Err(ErrorKind::CutShort) } else { result }
}

fn decode<M: Message + Default>(input: &mut dyn BufRead) -> Result<M, ErrorKind> {
    let mut bytes = Vec::new();
    input.take(MAX_VALUE_BYTES).read_to_end(&mut bytes)?;
    if bytes.len() as u64 == MAX_VALUE_BYTES {
        return Err(ErrorKind::TooLarge { limit: MAX_VALUE_BYTES, unit: "bytes in one value" });
    }
    M::decode(&bytes[..]).map_err(|error| Problem::Protobuf(error.to_string()).into())
}

fn varint(input: &mut dyn BufRead) -> Result<u64, ErrorKind> {
    let mut value = 0;
    for shift in (0..64).step_by(7) {
        let byte = byte(input)?;
        value |= (byte & 0x7f) << shift;
        if byte < 0x80 {
            break;
        }
    }
    Ok(value)
}

fn byte(input: &mut dyn BufRead) -> Result<u64, ErrorKind> {
    Ok(input.bytes().next().ok_or(ErrorKind::CutShort)??.into())
}
