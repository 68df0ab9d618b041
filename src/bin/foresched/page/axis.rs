//! Axes whose ticks are in the units that people think in.

use std::ops::Range;

use jiff::Timestamp;
use plotters::coord::ranged1d::{KeyPointHint, NoDefaultFormatting, Ranged, ValueFormatter};
use plotters::coord::types::{RangedCoordf64, RangedCoordi64};
use trace_formats::text::printable;

use crate::units::{count, figure};

const MINUTE: f64 = 60.0;
const HOUR: f64 = 3_600.0;
const DAY: f64 = 86_400.0;
/// Clocks that show an earlier time than 1980 count from the start of their log.
const FIRST_DATE: f64 = 3.15e8;
const MAX_NAME_CHARS: usize = 26;

#[derive(Clone, Debug)]
pub(crate) struct Axis {
    pub(super) title: String,
    range: Range<f64>,
    is_logarithmic: bool,
    ticks: Vec<(f64, String)>,
    /// Whether its ticks name rows or groups, and so need no grid lines.
    pub(super) has_names: bool,
}

/// At most `most` round multiples of `unit` within `range`.
fn round_ticks(range: &Range<f64>, unit: f64, most: usize) -> impl Iterator<Item = f64> + use<> {
    let ticks = RangedCoordf64::from(range.start / unit..range.end / unit).key_points(most);
    // Rounding errors would show where the tick is 0.
    let noise = (range.end - range.start) * 1e-9;
    ticks.into_iter().map(move |tick| if (tick * unit).abs() < noise { 0.0 } else { tick * unit })
}

/// A range that has some width, and finite ends.
fn usable(Range { start, end }: Range<f64>) -> Range<f64> {
    match end - start {
        width if !width.is_finite() => 0.0..1.0,
        width if width <= (start.abs() * 1e-9).max(1e-12) => {
            start..start + (start.abs() * 0.1).max(1.0)
        }
        _ => start..end,
    }
}

/// A figure without the zeros that would end it.
fn short(value: f64) -> String {
    let text = figure(value);
    match text.parse::<f64>() {
        Ok(value)
            if value.abs() >= 1_000.0
                && value > 0.0
                && value.fract() == 0.0
                && !text.contains('e') =>
        {
            count(value as u64)
        }
        Ok(value) if !text.contains('e') => value.to_string(),
        _ => text,
    }
}

impl Axis {
    fn new(title: &str, range: Range<f64>, ticks: impl Iterator<Item = (f64, String)>) -> Self {
        let ticks = ticks.collect();
        Self {
            title: printable(title).into(),
            range,
            is_logarithmic: false,
            ticks,
            has_names: false,
        }
    }

    fn in_unit(title: &str, range: Range<f64>, unit: f64, symbol: &str) -> Self {
        let range = usable(range);
        let ticks = round_ticks(&range, unit, 7)
            .map(|tick| (tick, format!("{}{symbol}", short(tick / unit))));
        Self::new(title, range.clone(), ticks)
    }

    pub(crate) fn numbers(title: &str, range: Range<f64>) -> Self {
        Self::in_unit(title, range, 1.0, "")
    }

    /// Shares of 1, as percentages.
    pub(crate) fn shares(title: &str, range: Range<f64>) -> Self {
        Self::in_unit(title, range, 0.01, "%")
    }

    /// Lengths of time, given in seconds.
    pub(crate) fn durations(title: &str, range: Range<f64>) -> Self {
        let units = [(DAY, " d"), (HOUR, " h"), (MINUTE, " min"), (1.0, " s"), (1e-3, " ms")];
        let (unit, symbol) =
            units.into_iter().find(|(unit, _)| range.end >= 3.0 * unit).unwrap_or((1e-6, " µs"));
        Self::in_unit(title, range, unit, symbol)
    }

    /// From a second to `longest` seconds, on a logarithmic scale.
    pub(crate) fn log_durations(title: &str, longest: f64) -> Self {
        let ticks = [
            (1.0, "1 s"),
            (10.0, "10 s"),
            (MINUTE, "1 min"),
            (10.0 * MINUTE, "10 min"),
            (HOUR, "1 h"),
            (DAY, "1 d"),
            (7.0 * DAY, "7 d"),
        ];
        let range = 1.0..longest.max(MINUTE);
        let ticks = ticks
            .into_iter()
            .filter(|tick| tick.0 <= range.end)
            .map(|(at, label)| (at, label.into()));
        Self { is_logarithmic: true, ..Self::new(title, range.clone(), ticks) }
    }

    /// Times on a wall clock, in seconds since 1970.
    pub(crate) fn dates(title: &str, range: Range<f64>) -> Self {
        let range = usable(range);
        let span = range.end - range.start;
        if range.start < FIRST_DATE || Timestamp::from_second(range.end as i64).is_err() {
            return Self::durations(title, range);
        }
        let units = [(DAY, "%-d %b %Y"), (HOUR, "%-d %b %H:%M"), (MINUTE, "%-d %b %H:%M")];
        let (unit, format) =
            units.into_iter().find(|(unit, _)| span >= 4.0 * unit).unwrap_or((1.0, "%H:%M:%S"));
        // Counting from midnight keeps the hours and minutes round.
        let midnight = (range.start / DAY).floor() * DAY;
        let counts = |time: f64| ((time - midnight) / unit) as i64;
        let whole = RangedCoordi64::from(counts(range.start)..counts(range.end)).key_points(7);
        let ticks = whole.into_iter().map(|count| midnight + count as f64 * unit);
        let ticks = ticks.filter(|tick| *tick >= range.start);
        let label = |tick: f64| {
            Some((tick, Timestamp::from_second(tick as i64).ok()?.strftime(format).to_string()))
        };
        Self::new(title, range.clone(), ticks.filter_map(label))
    }

    /// A series' times, which may be dates or may only number its rows.
    pub(crate) fn dates_or_numbers(range: Range<f64>) -> Self {
        if range.start < FIRST_DATE {
            Self::numbers("time", range)
        } else {
            Self::dates("UTC", range)
        }
    }

    /// One place for each name, at 0, 1, 2 and so on. On a vertical axis, see [`Self::downwards`].
    pub(crate) fn names(title: &str, names: impl IntoIterator<Item = impl ToString>) -> Self {
        let cut = |name: String| match printable(&name).chars().collect::<Vec<_>>() {
            long if long.len() > MAX_NAME_CHARS => {
                long[..MAX_NAME_CHARS - 1].iter().chain(&['…']).collect()
            }
            short => short.into_iter().collect(),
        };
        let ticks: Vec<_> =
            (0..).zip(names).map(|(at, name)| (f64::from(at), cut(name.to_string()))).collect();
        Self {
            has_names: true,
            ..Self::new(title, -0.6..ticks.len() as f64 - 0.4, ticks.into_iter())
        }
    }

    /// Puts the first value at the top.
    pub(crate) fn downwards(self) -> Self {
        Self { range: self.range.end..self.range.start, ..self }
    }

    pub(super) fn tick_count(&self) -> usize {
        self.ticks.len()
    }

    pub(super) fn longest_label(&self) -> usize {
        self.ticks.iter().map(|(_, label)| label.chars().count()).max().unwrap_or(0)
    }
}

impl Ranged for Axis {
    type FormatOption = NoDefaultFormatting;
    type ValueType = f64;

    fn map(&self, value: &f64, (from, to): (i32, i32)) -> i32 {
        let scale = |value: f64| if self.is_logarithmic { value.max(1.0).ln() } else { value };
        let (start, end) = (scale(self.range.start), scale(self.range.end));
        let share = ((scale(*value) - start) / (end - start)).clamp(0.0, 1.0);
        from + (share * f64::from(to - from)).round() as i32
    }

    fn key_points<Hint: KeyPointHint>(&self, _: Hint) -> Vec<f64> {
        self.ticks.iter().map(|tick| tick.0).collect()
    }

    fn range(&self) -> Range<f64> {
        self.range.clone()
    }
}

impl ValueFormatter<f64> for Axis {
    fn format_ext(&self, value: &f64) -> String {
        self.ticks
            .iter()
            .find(|tick| tick.0 == *value)
            .map(|tick| tick.1.clone())
            .unwrap_or_default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn labels(axis: Axis) -> String {
        axis.ticks.into_iter().map(|tick| tick.1).collect::<Vec<_>>().join("|")
    }

    #[test]
    fn ticks_are_round_in_their_unit() {
        assert_eq!(labels(Axis::durations("", 0.0..30_000.0)), "0 h|2 h|4 h|6 h|8 h");
        assert_eq!(
            labels(Axis::durations("", 0.0..0.0125)),
            "0 ms|2 ms|4 ms|6 ms|8 ms|10 ms|12 ms"
        );
        assert_eq!(labels(Axis::shares("", 0.0..0.3)), "0%|5%|10%|15%|20%|25%|30%");
        assert_eq!(labels(Axis::numbers("", -1.0..24_000.0)), "0|5,000|10,000|15,000|20,000");
        assert_eq!(
            labels(Axis::dates("", 1.7e9..1.70086e9)),
            "16 Nov 2023|18 Nov 2023|20 Nov 2023|22 Nov 2023|24 Nov 2023"
        );
        assert_eq!(
            labels(Axis::dates("", 1.7e9..1.7e9 + 600.0)),
            "14 Nov 22:14|14 Nov 22:16|14 Nov 22:18|14 Nov 22:20|14 Nov 22:22"
        );
        assert_eq!(labels(Axis::numbers("", -0.31..0.31)), "-0.3|-0.2|-0.1|0|0.1|0.2|0.3");
        assert_eq!(labels(Axis::numbers("", f64::NAN..1.0)), labels(Axis::numbers("", 0.0..0.0)));
    }
}
