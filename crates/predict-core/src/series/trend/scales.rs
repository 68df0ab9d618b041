//! A series as block means at many time scales, and which scale's slope to believe.

use alloc::boxed::Box;

use super::fit::{MAX_SLOPES, Pace, fit};
use super::slope::Trend;
use crate::series::number::saturate;

/// The longest block of a series with no period.
const MAX_BLOCK: usize = 2048;
/// A scale with fewer slopes is slow to see a change, so the next finer one speaks for it.
const ENOUGH_SLOPES: usize = 8;
/// Scales that cover less than this share of the usual history see only noise, and are retired.
const LEAST_SHARE: f64 = 1.0 / 24.0;
/// A trend is lasting if it has held for this share of the usual history.
const LASTING_SHARE: f64 = 0.6;

#[derive(Clone, Debug)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(super) struct Scales {
    /// Finest first. With a period, the coarse blocks are whole cycles, in which the cycle cancels.
    scales: Box<[Scale]>,
    period: Option<usize>,
    time: f64,
    /// The least and the greatest value so far.
    extremes: Option<[f64; 2]>,
    trend: Option<Trend>,
}

#[derive(Clone, Debug, Default)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
struct Scale {
    block_steps: usize,
    /// Oldest first.
    blocks: [Block; MAX_SLOPES + 1],
    len: usize,
    /// The block being filled, with sums in place of its time and mean.
    open: Block,
    open_steps: usize,
    open_values: f64,
    has_changed_pace: bool,
    trend: Option<Trend>,
}

#[derive(Clone, Copy, Debug, Default)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
struct Block {
    time: f64,
    mean: f64,
    /// The series' extremes when the block began.
    extremes: [f64; 2],
}

impl Scales {
    pub(super) fn new(period: Option<usize>) -> Self {
        let powers = (0..=MAX_BLOCK.ilog2()).map(|power| 1 << power);
        let short = powers.filter(|&steps| period.is_none_or(|period| 3 * steps <= 2 * period));
        let cycles = period.into_iter().flat_map(|period| [period, 2 * period, 4 * period]);
        let scale = |block_steps| Scale { block_steps, ..Scale::default() };
        let scales = short.chain(cycles).map(scale).collect();
        Self { scales, period, time: 0.0, extremes: None, trend: None }
    }

    #[inline]
    pub(super) fn trend(&self) -> Option<Trend> {
        self.trend
    }

    pub(super) fn advance(&mut self, value: Option<f64>) {
        self.time += 1.0;
        if let Some(value) = value {
            let [low, high] = self.extremes.unwrap_or([value; 2]);
            self.extremes = Some([low.min(value), high.max(value)]);
        }
        let usual_history =
            self.time.min(MAX_SLOPES as f64 * self.period.unwrap_or(256).max(16) as f64);
        let least_block = LEAST_SHARE * usual_history / MAX_SLOPES as f64;
        // Within two cycles, a slope may be the cycle's own.
        let lasting = (LASTING_SHARE * usual_history).max(2.0 * self.period.unwrap_or(0) as f64);
        let retired =
            self.scales.iter().take_while(|s| (s.block_steps as f64) < least_block).count();
        let (scales, mut has_news) = (&mut self.scales[retired..], false);
        for scale in &mut *scales {
            if scale.advance(self.time, value, self.extremes.unwrap_or_default()) {
                scale.refit(lasting);
                has_news = true;
            }
        }
        if has_news {
            self.trend = coarsest_trend(scales, self.period);
        }
    }

    #[cfg(feature = "serde")]
    pub(super) fn is_consistent(&self) -> bool {
        use crate::series::saved::is_level;

        let is_trend = |trend: &Option<Trend>| {
            trend.is_none_or(|Trend { slope, standard_error, persistence }| {
                [slope, standard_error, persistence].into_iter().all(is_level)
                    && standard_error >= 0.0
                    && persistence > 0.0
            })
        };
        let is_block = |&Block { time, mean, extremes: [low, high] }: &Block| {
            [time, mean, low, high].into_iter().all(is_level)
        };
        let is_scale = |scale: &Scale| {
            scale.open_steps < scale.block_steps
                && scale.len <= scale.blocks.len()
                && (0.0..=scale.open_steps as f64).contains(&scale.open_values)
                && scale.blocks.iter().chain([&scale.open]).all(is_block)
                && is_trend(&scale.trend)
        };
        (0.0..1e18).contains(&self.time)
            && self.extremes.into_iter().flatten().all(is_level)
            && is_trend(&self.trend)
            && self.scales.iter().all(is_scale)
    }
}

/// The trend of the coarsest scale that has one, unless a slightly finer scale has seen it change.
fn coarsest_trend(scales: &[Scale], period: Option<usize>) -> Option<Trend> {
    (0..scales.len()).rev().find_map(|index| {
        let (scale, finer) = (&scales[index], &scales[..index]);
        let trend = scale.trend?;
        let is_ready = scale.len > ENOUGH_SLOPES || index == 0 || Some(scale.block_steps) == period;
        let is_outdated = finer.iter().rev().take(2).any(|finer| finer.has_changed_pace);
        (is_ready && !is_outdated).then_some(trend)
    })
}

impl Scale {
    /// Returns whether a block was completed. One with under half of its values is dropped.
    #[inline]
    fn advance(&mut self, time: f64, value: Option<f64>, extremes: [f64; 2]) -> bool {
        if self.open_steps == 0 {
            self.open = Block { time: 0.0, mean: 0.0, extremes };
            self.open_values = 0.0;
        }
        if let Some(value) = value {
            self.open.time += time;
            self.open.mean += value;
            self.open_values += 1.0;
        }
        self.open_steps += 1;
        if self.open_steps < self.block_steps {
            return false;
        }
        let values = core::mem::take(&mut self.open_values);
        self.open_steps = 0;
        if 2.0 * values < self.block_steps as f64 {
            return false;
        }
        if self.len == self.blocks.len() {
            self.blocks.copy_within(1.., 0);
            self.len -= 1;
        }
        let Block { time, mean, extremes } = self.open;
        self.blocks[self.len] = Block { time: time / values, mean: mean / values, extremes };
        self.len += 1;
        true
    }

    /// Keeps a slope that has held for `lasting` steps, or has carried the series well beyond all
    /// that it was before.
    fn refit(&mut self, lasting: f64) {
        let blocks = &self.blocks[..self.len];
        let slopes = &mut [0.0; MAX_SLOPES][..self.len - 1];
        for (slope, [a, b]) in slopes.iter_mut().zip(blocks.array_windows()) {
            *slope = saturate((b.mean - a.mean) / (b.time - a.time));
        }
        let Pace { start, slope, standard_error, is_significant } = fit(slopes);
        let (first, last) = (blocks[start], blocks[self.len - 1]);
        let span = (last.time - first.time).max(1.0);
        let [low, high] = first.extremes;
        let beyond = if slope > 0.0 { last.mean - high } else { low - last.mean };
        let is_believed = span >= lasting || beyond > 0.5 * slope.abs() * span;
        self.has_changed_pace = start > 0;
        self.trend = (is_significant && is_believed).then(|| {
            // The surer the slope, the more times its own span it is expected to last.
            let certainty = (slope / standard_error).abs().min(100.0);
            Trend { slope, standard_error, persistence: span * certainty * certainty / 4.0 }
        });
    }
}
