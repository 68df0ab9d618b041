//! Bringing values with units of their own, such as `900 ms` and `1.2 s`, into one unit.

use super::name::excerpt;
use super::problem::Problem;
use super::unit::Unit;
use crate::ErrorKind;

/// The number and the unit in a cell such as `900 ms`. The unit is empty if there is none.
pub(crate) fn split_unit(cell: &str) -> (&str, &str) {
    let end = cell.rfind(|c: char| c.is_ascii_digit()).map_or(cell.len(), |last| last + 1);
    let unit = cell[end..].trim_start();
    let is_unit = unit.starts_with(|c: char| c.is_alphabetic() || c == '°');
    if is_unit { (&cell[..end], unit) } else { (cell, "") }
}

/// Converts values to the unit of the first.
#[derive(Clone, Debug, Default)]
pub(crate) struct Conversion {
    pub(crate) unit: Option<String>,
    /// Beside a `k` or in `1.2m`, an `m` may be a million, so it is not taken for a thousandth.
    may_mean_millions: bool,
    has_fractions: bool,
}

impl Conversion {
    /// `value`, which is in `unit`, in the common unit.
    pub(crate) fn apply(&mut self, value: f64, unit: &str) -> Result<f64, ErrorKind> {
        if value == 0.0 && unit.is_empty() {
            return Ok(value);
        }
        self.may_mean_millions |=
            matches!(unit, "k" | "K") || (unit == "m" && value.fract() != 0.0);
        let common = self.unit.get_or_insert_with(|| unit.into());
        if common == unit {
            return Ok(value);
        }
        let (mut own, mut other) = (measure(unit), measure(common));
        if own.1 != other.1 {
            (own, other) = (fraction(unit).unwrap_or(own), fraction(common).unwrap_or(other));
            self.has_fractions |= own.1 == other.1;
        }
        let ((from, base), (to, common_base)) = (own, other);
        let converted = value * from / to;
        if base != common_base
            || (self.has_fractions && self.may_mean_millions)
            || !converted.is_finite()
        {
            return Err(Problem::MixedUnits(excerpt(unit), excerpt(common)).into());
        }
        Ok(converted)
    }
}

/// Kubernetes' suffixes for parts of a bare number. Beside `km`, an `m` is a metre instead.
fn fraction(unit: &str) -> Option<(f64, &'static str)> {
    match unit {
        "m" => Some((1e-3, "")),
        "u" | "µ" | "μ" => Some((1e-6, "")),
        "n" => Some((1e-9, "")),
        _ => None,
    }
}

/// A unit as a multiple of its base: `ms` of the second, `GiB/s` of `B/s`, and `K` of nothing.
fn measure(unit: &str) -> (f64, &str) {
    if let Some(time) = Unit::named(unit).filter(|time| !time.is_size() && !unit.contains('/')) {
        // Finer than a second, so that the usual factors are whole numbers.
        return ((time.scale() * 1e9).round(), "second");
    }
    // Grafana's spellings.
    match unit {
        "week" | "weeks" => return (7.0 * measure("day").0, "second"),
        "Mil" => return (1e6, ""),
        "Bil" => return (1e9, ""),
        "Tri" => return (1e12, ""),
        "mW" => return (1e-3, "W"),
        _ => {}
    }
    let prefix = unit.bytes().next().map(|first| if first == b'k' { b'K' } else { first });
    let (scale, base) = match (1..).zip(b"KMGTPE").find(|(_, letter)| prefix == Some(**letter)) {
        Some((power, _)) if unit[1..].starts_with('i') => (1_024_f64.powi(power), &unit[2..]),
        Some((power, _)) => (1_000_f64.powi(power), unit[1..].trim_start()),
        None => (1.0, unit),
    };
    // One `core` and two `cores` have the same unit.
    let base =
        if base.len() > 3 && !base.contains('/') { base.trim_end_matches('s') } else { base };
    (scale, if base.eq_ignore_ascii_case("byte") { "B" } else { base })
}
