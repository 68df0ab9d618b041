//! Values that exporters write as text or as numbers, as they please.

use std::borrow::Cow;
use std::fmt;

use bayes_net::spans::SpanKind;
use serde::de::{Deserialize, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};

use crate::ErrorKind;

/// The attributes that name what a client span calls, the best first.
const PEER_KEYS: [&str; 4] = ["peer.service", "db.system.name", "db.system", "db.type"];

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) enum Scalar<'a> {
    /// Absent, `null`, or not a scalar.
    #[default]
    Nothing,
    Text(Cow<'a, str>),
    Whole(i64),
    Real(f64),
}

impl Scalar<'_> {
    /// `None` for nothing and for empty text.
    #[inline]
    pub(super) fn text(&self) -> Option<Cow<'_, str>> {
        match self {
            Self::Nothing => None,
            Self::Text(text) => (!text.is_empty()).then(|| text.as_ref().into()),
            Self::Whole(number) => Some(number.to_string().into()),
            Self::Real(number) => Some(number.to_string().into()),
        }
    }

    pub(super) fn is(&self, word: &str) -> bool {
        matches!(self, Self::Text(text) if text.eq_ignore_ascii_case(word))
    }

    /// A hexadecimal id in any case and width. Any other text, such as base64, is hashed.
    pub(super) fn id(&self) -> Option<u128> {
        const FNV_PRIME: u128 = (1 << 88) + 0x13b;
        let hash = |hash: u128, byte: u8| (hash ^ u128::from(byte)).wrapping_mul(FNV_PRIME);
        let text = self.text()?;
        Some(hexadecimal(text.as_bytes()).unwrap_or_else(|| text.bytes().fold(FNV_PRIME, hash)))
    }

    pub(super) fn span_id(&self) -> Option<u64> {
        self.id().map(|id| (id ^ id >> 64) as u64)
    }

    /// Some exporters give a root a parent of zeros.
    pub(super) fn parent_id(&self) -> Option<u64> {
        self.span_id().filter(|&id| id != 0)
    }

    /// The value of `field` in nanoseconds, where it counts in `unit`s of those.
    pub(super) fn nanoseconds(&self, field: &str, unit: i64) -> Result<Option<i64>, ErrorKind> {
        let real = |number: f64| {
            let scaled = (number * unit as f64).round();
            (scaled.abs() < i64::MAX as f64).then_some(scaled as i64)
        };
        let scaled = match self {
            Self::Nothing => return Ok(None),
            Self::Whole(number) => number.checked_mul(unit),
            Self::Real(number) => real(*number),
            Self::Text(text) => match decimal(text.as_bytes()) {
                Some(number) => number.checked_mul(unit),
                None => text.parse().ok().and_then(real),
            },
        };
        let expected = if unit == 1 { "a time in nanoseconds" } else { "a time in microseconds" };
        let wrong =
            || ErrorKind::field(field, expected, self.text().unwrap_or_default().as_bytes());
        scaled.ok_or_else(wrong).map(Some)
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
        let found = match self {
            Self::Whole(number @ 1..=5) => KINDS.get(*number as usize - 1),
            Self::Text(text) => {
                let name = text.strip_prefix("SPAN_KIND_").unwrap_or(text);
                KINDS.iter().find(|(known, _)| known.eq_ignore_ascii_case(name))
            }
            _ => None,
        };
        found.map_or(SpanKind::Unspecified, |&(_, kind)| kind)
    }
}

/// Ids and times are half of a span's text, and the standard parsers took a fifth of all the time.
fn hexadecimal(digits: &[u8]) -> Option<u128> {
    const VALUES: [u8; 256] = {
        let (mut values, mut value) = ([u8::MAX; 256], 0);
        while value < 16 {
            values[b"0123456789abcdef"[value] as usize] = value as u8;
            values[b"0123456789ABCDEF"[value] as usize] = value as u8;
            value += 1;
        }
        values
    };
    let (mut number, mut all) = (0, 0);
    for value in digits.iter().map(|&digit| VALUES[usize::from(digit)]) {
        number = number << 4 | u128::from(value);
        all |= value;
    }
    (digits.len() <= 32 && all < 16).then_some(number)
}

fn decimal(digits: &[u8]) -> Option<i64> {
    let fits = (1..=19).contains(&digits.len()) && digits.iter().all(u8::is_ascii_digit);
    let number = || digits.iter().fold(0, |number, digit| 10 * number + u64::from(digit - b'0'));
    fits.then(number)?.try_into().ok()
}

/// An id that a span cannot do without.
pub(super) fn required<T>(id: Option<T>, field: &str) -> Result<T, ErrorKind> {
    id.ok_or_else(|| ErrorKind::field(field, "an id", b""))
}

/// What a span with these `(key, value)` attributes calls.
pub(super) fn peer<'a, 'b: 'a>(
    attributes: impl Iterator<Item = (&'a Scalar<'b>, &'a Scalar<'b>)>,
) -> Option<Cow<'a, str>> {
    let ranked = attributes.filter_map(|(key, value)| {
        Some((PEER_KEYS.iter().position(|known| key.is(known))?, value.text()?))
    });
    ranked.min().map(|(_, name)| name)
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

    fn visit_map<A: MapAccess<'de>>(self, object: A) -> Result<Self::Value, A::Error> {
        IgnoredAny.visit_map(object).map(|_| Scalar::Nothing)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_quick_parsers_agree_with_the_standard_ones() {
        let (nines, efs) = ("9".repeat(19), "f".repeat(32));
        for text in ["0", "7", "aBcDeF09", "g", "1.5", "é", "9223372036854775807", &nines, &efs] {
            assert_eq!(hexadecimal(text.as_bytes()), u128::from_str_radix(text, 16).ok(), "{text}");
            assert_eq!(decimal(text.as_bytes()), text.parse().ok(), "{text}");
        }
        assert_eq!(hexadecimal(format!("1{efs}").as_bytes()), None);
    }
}
