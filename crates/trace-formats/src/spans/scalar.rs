//! Values that exporters write as text or as numbers, as they please.

use std::borrow::Cow;
use std::fmt;

use base64::Engine;
use base64::engine::general_purpose::{STANDARD_NO_PAD, URL_SAFE_NO_PAD};
use bayes_net::spans::{Span, SpanKind};
use serde::de::{Deserialize, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};

use crate::ErrorKind;

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) enum Scalar<'a> {
    /// Absent, `null` or a list.
    #[default]
    Nothing,
    Text(Cow<'a, str>),
    Whole(i64),
    Real(f64),
}

impl<'a> Scalar<'a> {
    /// Empty unless it is text.
    pub(super) fn as_str(&self) -> &str {
        if let Self::Text(text) = self { text } else { "" }
    }

    /// Trimmed, and `None` if that leaves nothing.
    #[inline]
    pub(super) fn into_text(self) -> Option<Cow<'a, str>> {
        match self {
            Self::Nothing => None,
            Self::Text(text) if text.trim_ascii().is_empty() => None,
            Self::Text(Cow::Borrowed(text)) => Some(text.trim_ascii().into()),
            Self::Text(Cow::Owned(text)) => Some(text.trim_ascii().to_owned().into()),
            Self::Whole(number) => Some(number.to_string().into()),
            Self::Real(number) => Some(number.to_string().into()),
        }
    }

    pub(super) fn number(&self) -> Option<f64> {
        match self {
            Self::Nothing => None,
            Self::Text(text) => text.trim_ascii().parse().ok(),
            Self::Whole(number) => Some(*number as f64),
            Self::Real(number) => Some(*number),
        }
    }

    /// An id in hexadecimal of any case and width, or in base64. Any other text is hashed.
    pub(super) fn id(&self) -> Option<u128> {
        const FNV_PRIME: u128 = (1 << 88) + 0x13b;
        let hash = |hash: u128, byte: u8| (hash ^ u128::from(byte)).wrapping_mul(FNV_PRIME);
        let text = self.clone().into_text()?;
        let decoded =
            hexadecimal(text.strip_prefix("0x").unwrap_or(&text)).or_else(|| base64(&text));
        Some(decoded.unwrap_or_else(|| text.bytes().fold(FNV_PRIME, hash)))
    }

    /// The value of `field` in nanoseconds, where it counts in `unit`s of those.
    pub(super) fn nanoseconds(&self, field: &str, unit: i64) -> Result<Option<i64>, ErrorKind> {
        let real = |number: f64| {
            // A float holds today's microseconds exactly, but not its nanoseconds.
            let whole = (number.abs() < i64::MAX as f64).then_some(number as i64)?;
            whole.checked_mul(unit)?.checked_add((number.fract() * unit as f64).round() as i64)
        };
        let scaled = match self {
            Self::Nothing => return Ok(None),
            Self::Whole(number) => number.checked_mul(unit),
            Self::Real(number) => real(*number),
            Self::Text(text) => match text.parse::<i64>() {
                Ok(number) => number.checked_mul(unit),
                Err(_) => text.parse().ok().and_then(real),
            },
        };
        let expected = if unit == 1 { "a time in nanoseconds" } else { "a time in microseconds" };
        let found = || self.clone().into_text().unwrap_or_default();
        scaled.ok_or_else(|| ErrorKind::field(field, expected, found().as_bytes())).map(Some)
    }

    /// A kind by OTLP's number, or by its name in any of the formats.
    pub(super) fn kind(&self) -> SpanKind {
        const KINDS: [(&str, SpanKind); 5] = [
            ("internal", SpanKind::Internal),
            ("server", SpanKind::Server),
            ("client", SpanKind::Client),
            ("producer", SpanKind::Producer),
            ("consumer", SpanKind::Consumer),
        ];
        let name =
            self.as_str().rsplit(['_', '.', ' ']).find(|word| !word.is_empty()).unwrap_or("");
        let named = KINDS.iter().find(|(known, _)| known.eq_ignore_ascii_case(name.trim()));
        let found = named.or_else(|| KINDS.get((self.number()? as usize).checked_sub(1)?));
        found.map_or(SpanKind::Unspecified, |&(_, kind)| kind)
    }
}

/// A scalar as text, which is empty if it is missing.
#[derive(Default)]
pub(super) struct Name<'a>(pub(super) Cow<'a, str>);

impl<'de: 'a, 'a> Deserialize<'de> for Name<'a> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(Self(Scalar::deserialize(deserializer)?.into_text().unwrap_or_default()))
    }
}

/// Ids are a third of a span's text, and `from_str_radix` branches on every digit.
fn hexadecimal(digits: &str) -> Option<u128> {
    const VALUES: [u8; 256] = {
        let (mut values, mut value) = ([u8::MAX; 256], 0);
        while value < 16 {
            values[b"0123456789abcdef"[value] as usize] = value as u8;
            values[b"0123456789ABCDEF"[value] as usize] = value as u8;
            value += 1;
        }
        values
    };
    let values = digits.bytes().map(|digit| VALUES[usize::from(digit)]);
    let (number, all) = values.fold((0, 0), |(sum, all), it| (sum << 4 | u128::from(it), all | it));
    (digits.len() <= 32 && all < 16).then_some(number)
}

/// Eight or sixteen bytes, in either alphabet.
fn base64(text: &str) -> Option<u128> {
    let text = text.trim_end_matches('=');
    let bytes = STANDARD_NO_PAD.decode(text).or_else(|_| URL_SAFE_NO_PAD.decode(text)).ok()?;
    matches!(bytes.len(), 8 | 16).then(|| id_of_bytes(&bytes))
}

pub(super) fn id_of_bytes(bytes: &[u8]) -> u128 {
    bytes.iter().fold(0, |id, &byte| id << 8 | u128::from(byte))
}

/// A span with no service yet, from its named trace id and id, and its start and duration.
pub(super) fn new_span<'a>(
    [trace, id]: [(&str, &Scalar<'_>); 2],
    parent: &Scalar<'_>,
    operation: &'a Name<'_>,
    times: Option<(i64, i64)>,
) -> Result<Span<'a>, ErrorKind> {
    let required = |(field, id): (_, &Scalar<'_>)| {
        id.id().ok_or_else(|| ErrorKind::field(field, "an id", b""))
    };
    let (fold, (start, duration)) = (|id: u128| (id ^ id >> 64) as u64, times.unzip());
    let mut span =
        Span::new(required(trace)?, fold(required(id)?), "", &operation.0, start.unwrap_or(0), 0);
    // Some exporters give a root a parent of zeros.
    (span.parent, span.duration) = (parent.id().map(fold).filter(|&id| id != 0), duration);
    Ok(span)
}

impl<'de: 'a, 'a> Deserialize<'de> for Scalar<'a> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(ScalarVisitor)
    }
}

struct ScalarVisitor;

impl<'de> Visitor<'de> for ScalarVisitor {
    type Value = Scalar<'de>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("text or a number")
    }

    fn visit_borrowed_str<E>(self, text: &'de str) -> Result<Self::Value, E> {
        Ok(Scalar::Text(text.into()))
    }

    fn visit_str<E>(self, text: &str) -> Result<Self::Value, E> {
        Ok(Scalar::Text(text.to_owned().into()))
    }

    fn visit_i64<E>(self, number: i64) -> Result<Self::Value, E> {
        Ok(Scalar::Whole(number))
    }

    fn visit_u64<E>(self, number: u64) -> Result<Self::Value, E> {
        Ok(number
            .try_into()
            .map_or_else(|_| Scalar::Text(number.to_string().into()), Scalar::Whole))
    }

    fn visit_f64<E>(self, number: f64) -> Result<Self::Value, E> {
        Ok(Scalar::Real(number))
    }

    fn visit_bool<E>(self, truth: bool) -> Result<Self::Value, E> {
        Ok(Scalar::Text(if truth { "true" } else { "false" }.into()))
    }

    fn visit_unit<E>(self) -> Result<Self::Value, E> {
        Ok(Scalar::Nothing)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, list: A) -> Result<Self::Value, A::Error> {
        IgnoredAny.visit_seq(list).map(|_| Scalar::Nothing)
    }

    /// OTLP and Go wrap an attribute's value in an object that gives its type.
    fn visit_map<A: MapAccess<'de>>(self, mut object: A) -> Result<Self::Value, A::Error> {
        let mut value = Scalar::Nothing;
        while let Some(key) = object.next_key::<Scalar<'_>>()? {
            match key.as_str() {
                "stringValue" | "string_value" | "Value" | "intValue" | "int_value"
                | "doubleValue" | "double_value" | "boolValue" | "bool_value" => {
                    value = object.next_value()?
                }
                _ => object.next_value().map(|IgnoredAny| ())?,
            }
        }
        Ok(value)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_kind_is_read_in_each_spelling() {
        let texts = ["3", "3.0", " CLIENT ", "client.", "SPAN_KIND_CLIENT", "SpanKind.CLIENT"];
        let spelt = texts.map(|text| Scalar::Text(text.into()));
        for kind in spelt.into_iter().chain([Scalar::Whole(3), Scalar::Real(3.0)]) {
            assert_eq!(kind.kind(), SpanKind::Client);
        }
        for number in [-1, 0, 6] {
            assert_eq!(Scalar::Whole(number).kind(), SpanKind::Unspecified);
        }
    }
}
