//! When a series will reach a threshold, through clean-ups, cycles and changes of pace.

mod answer;
mod curves;
mod cycle;
mod filter;
mod futures;
mod history;
mod jumps;
mod outlier;
mod pace;
mod points;
mod sawtooth;
mod search;

use alloc::vec::Vec;

pub use self::answer::{Answer, Course, Pattern, Reach, Resets, Shortfall, Waypoint};
use self::history::{Group, History};
use self::points::{Point, greatest, median};
use self::search::{Finding, Search};
use super::number::{accept, check_time, require, saturate};
use super::{Direction, Error, Interval, MAX_MAGNITUDE, Outlook};
use crate::Probability;

/// The fewest values that can give a date, and an all-clear.
const LEAST_FOR_DATE: usize = 5;
const LEAST_FOR_CLEAR: usize = 10;
/// The search goes this many times as far ahead as the history is long.
const SEARCHED_SPANS: f64 = 30.0;
/// An all-clear for less than the first share of the history is not worth giving. Beyond the second,
/// real series do too much that they have never done before.
const LEAST_CLEAR_SHARE: f64 = 0.1;
const MOST_CLEAR_SHARE: f64 = 0.5;
/// The chance that what was set aside as an outlier, a step, a gap or an old pace should count after all.
const SECOND_OPINION: f64 = 0.2;

/// Follows a series that may fill up, and says when it will.
///
/// It sees growth through clean-ups, restarts and steps, and knows growth that is exponential, comes
/// in bursts, has just begun or levels off. A threshold is reached when the first peak gets there.
/// Rows may come at any pace. It keeps 160 KiB whatever their number, and learning one is
/// cheap; the work is in [`reach`](Self::reach), which takes about a millisecond.
///
/// ```
/// use predict_core::Probability;
/// use predict_core::series::{Answer, Growth, Resets};
///
/// // Logs take 8 points a day and are rotated at midnight. The rest grows by one point a day.
/// let mut disk = Growth::new();
/// for hour in 0..14 * 24 {
///     let used = 55.5 + f64::from(hour) / 24.0 + f64::from(hour % 24) / 3.0;
///     disk.observe_at(3_600.0 * f64::from(hour), used)?;
/// }
/// let reach = disk.reach(90.0, None, Probability::P90)?;
/// assert_eq!(reach.pattern.unwrap().resets, Some(Resets::Regular));
/// let Answer::Date { median, .. } = reach.answer else { panic!("{reach:?}") };
/// assert_eq!((median / 86_400.0).round(), 13.0);
/// # Ok::<(), predict_core::series::Error>(())
/// ```
#[derive(Clone, Debug)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Growth {
    #[cfg_attr(feature = "serde", serde(deserialize_with = "super::saved::consistent"))]
    history: History,
    #[cfg_attr(feature = "serde", serde(deserialize_with = "super::saved::period"))]
    period: Option<f64>,
}

impl Default for Growth {
    fn default() -> Self {
        Self::new()
    }
}

impl Growth {
    /// Has seen no row yet. It looks for a daily, weekly or yearly cycle.
    pub fn new() -> Self {
        Self { history: History::new(), period: None }
    }

    /// The same, and it also looks for a cycle of this many seconds.
    ///
    /// # Errors
    /// A period that is not positive and finite.
    pub fn with_period(seconds: f64) -> Result<Self, Error> {
        require(
            seconds > 0.0 && seconds <= MAX_MAGNITUDE,
            "the period",
            "above 0 and at most 1e60",
            seconds,
        )?;
        Ok(Self { period: Some(seconds), ..Self::new() })
    }

    /// Learns the value at `time`, in seconds. Times may repeat, but not go back.
    ///
    /// # Errors
    /// A time that goes back, or a time or a value that is out of range. Nothing then changes.
    pub fn observe_at(&mut self, time: f64, value: f64) -> Result<(), Error> {
        check_time(time, self.history.latest)?;
        self.history.push(time, Some(accept(value)?));
        Ok(())
    }

    /// Learns that the row at `time` has no value.
    ///
    /// # Errors
    /// A time that goes back or is out of range. Nothing then changes.
    pub fn observe_gap_at(&mut self, time: f64) -> Result<(), Error> {
        check_time(time, self.history.latest)?;
        self.history.push(time, None);
        Ok(())
    }

    /// When the series will first reach `threshold`, with a range that holds at `level`.
    ///
    /// With no `direction`, it is the one from the last value to the threshold, unless the series
    /// has come through the threshold and is not heading back: then it has reached it already.
    ///
    /// # Errors
    /// A threshold that is not finite, or beyond [`MAX_MAGNITUDE`].
    pub fn reach(
        &self,
        threshold: f64,
        direction: Option<Direction>,
        level: Probability,
    ) -> Result<Reach, Error> {
        let threshold = accept(threshold)?;
        if let Some(direction) = direction {
            return Ok(self.reach_going(direction, threshold, level));
        }
        let last = self.history.last_value.unwrap_or(threshold);
        let began = self.median_of(self.history.groups.len().div_ceil(20));
        let is_above = if last == threshold { began > threshold } else { last > threshold };
        let (onward, back) = if is_above {
            (Direction::Down, Direction::Up)
        } else {
            (Direction::Up, Direction::Down)
        };
        let reach = self.reach_going(onward, threshold, level);
        let course = reach.pattern.map_or(Course::Level, |pattern| pattern.course);
        let has_come_through = if is_above {
            began.min(self.median_of(self.history.groups.len())) < threshold
        } else {
            began > threshold && self.has_sunk_through(threshold)
        };
        let is_past = has_come_through && !course.approaches() && reach.answer != Answer::Already;
        Ok(if is_past { self.reach_going(back, threshold, level) } else { reach })
    }

    /// The median of the first groups.
    fn median_of(&self, groups: usize) -> f64 {
        median(&mut self.history.groups[..groups].iter().map(|it| it.mean).collect::<Vec<_>>())
    }

    /// Whether the series fell to the threshold over time. A disk that is cleaned has not run out.
    fn has_sunk_through(&self, threshold: f64) -> bool {
        let groups = &self.history.groups;
        let last_above = groups.array_windows().rfind(|[from, _]| from.mean > threshold);
        let fall = groups[0].mean - groups[groups.len() - 1].mean;
        last_above.is_some_and(|[from, to]| from.mean - to.mean <= 0.5 * fall)
    }

    fn reach_going(&self, direction: Direction, threshold: f64, level: Probability) -> Reach {
        let (groups, History { last_value, latest, .. }) = (self.history.distinct(), &self.history);
        let plain =
            |answer| Reach { direction, answer, pattern: None, searched: 0.0, path: Vec::new() };
        let unknown = |reason, soonest| plain(Answer::Unknown { reason, soonest });
        let (Some(last), Some(value), Some(latest)) = (groups.last(), last_value, latest) else {
            return unknown(Shortfall::TooShort, None);
        };
        let sign = if direction == Direction::Up { 1.0 } else { -1.0 };
        if sign * (value - threshold) >= 0.0 {
            return plain(Answer::Already);
        }
        let lag = latest - last.time;
        let range =
            greatest(groups.iter().map(|it| it.high)) + greatest(groups.iter().map(|it| -it.low));
        if groups.len() < LEAST_FOR_DATE {
            let pace = |[a, b]: &[Group; 2]| (b.mean - a.mean).abs() / (b.time - a.time);
            let soonest =
                (threshold - value).abs() / greatest(groups.array_windows().map(pace)) - lag;
            let reason =
                if self.has_mostly_gaps() { Shortfall::MostlyMissing } else { Shortfall::TooShort };
            // Nothing is known beyond the length of the history.
            let soonest = (range > 0.0).then(|| soonest.clamp(0.0, last.time - groups[0].time));
            return unknown(reason, soonest);
        }
        if range == 0.0 {
            return unknown(Shortfall::Constant, None);
        }

        let turned = |value: f64| saturate(sign * (value - last.mean) / range);
        let point = |group: &Group| Point {
            time: group.time - last.time,
            clock: group.time - last.time,
            value: turned(group.mean),
            peak: turned(group.high).max(turned(group.low)),
            weight: group.rows,
        };
        let until = SEARCHED_SPANS * (last.time - groups[0].time);
        let search =
            Search { threshold: turned(threshold), zero: turned(0.0), period: self.period, until };
        let (mut finding, measured) = search.run(groups.iter().map(point).collect());
        let tail = 0.5 * (1.0 - level.get());
        let answer = self.judge(&mut finding, measured, tail, lag);
        let waypoint = |(seconds, heights): &mut (f64, Vec<f64>)| {
            let [one, middle, other] = [tail, 0.5, 1.0 - tail]
                .map(|share| saturate(threshold + sign * range * quantile(heights, share)));
            let interval = Some(Interval { lower: one.min(other), upper: one.max(other) });
            Waypoint { wait: *seconds - lag, outlook: Outlook { forecast: Some(middle), interval } }
        };
        let path = finding.futures.heights.iter_mut().map(waypoint).collect();
        Reach {
            direction,
            answer,
            pattern: Some(finding.pattern),
            searched: (until - lag).max(0.0),
            path,
        }
    }

    fn has_mostly_gaps(&self) -> bool {
        self.history.inner_gaps as f64 + self.history.final_gaps as f64 > self.history.values()
    }

    /// `lag` is the time from the last value to the latest row.
    fn judge(&self, finding: &mut Finding, measured: f64, tail: f64, lag: f64) -> Answer {
        let Finding { futures, pattern, second_opinions } = finding;
        let groups = &self.history.groups;
        let span = groups[groups.len() - 1].time - groups[0].time;
        let [mut soonest, median, latest] =
            [tail, 0.5, 1.0 - tail].map(|it| quantile(&mut futures.waits, it));
        for other in second_opinions {
            soonest = soonest.min(quantile(&mut other.waits, (tail / SECOND_OPINION).min(0.5)));
        }
        let from_now = |seconds: f64| (seconds - lag).max(0.0);
        let if_found = |seconds: f64| seconds.is_finite().then(|| from_now(seconds));
        let unknown =
            |reason| Answer::Unknown { reason, soonest: Some(from_now(soonest.min(measured))) };
        // Values on both sides of one long gap can still show a date. Scattered ones cannot.
        let has_long_gap = 2.0 * measured < span;
        if lag > measured || (self.has_mostly_gaps() && !has_long_gap) {
            return unknown(Shortfall::MostlyMissing);
        }
        // Given long enough, a series that only wanders gets anywhere.
        if median <= measured || (median.is_finite() && pattern.course.approaches()) {
            let (median, soonest) = (from_now(median), from_now(soonest));
            return Answer::Date { median, soonest, latest: if_found(latest) };
        }
        if has_long_gap {
            unknown(Shortfall::MostlyMissing)
        } else if groups.len() < LEAST_FOR_CLEAR {
            unknown(Shortfall::TooShort)
        } else if from_now(soonest) < LEAST_CLEAR_SHARE * measured {
            unknown(Shortfall::Erratic)
        } else {
            let within = from_now(soonest).min(MOST_CLEAR_SHARE * measured);
            Answer::Clear { within, soonest: if_found(soonest) }
        }
    }
}

/// It reorders the values.
fn quantile(values: &mut [f64], share: f64) -> f64 {
    let at = ((share * values.len() as f64) as usize).min(values.len() - 1);
    *values.select_nth_unstable_by(at, f64::total_cmp).1
}
