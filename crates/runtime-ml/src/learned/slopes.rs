//! What a neighbour's runtime would have been with the new job's numbers.
//!
//! A job twice the size of its neighbour may run twice as long, and no vote would say so. So the
//! log of the runtime is regressed on the numbers among the neighbours, as a ridge regression that
//! is drawn towards the slopes that the whole site has shown.

use super::attributes::{Attributes, SLOTS, Values};
use super::tuning::attributes::{DISTANCE_COST, EFFECT_VARIANCE, MOST_EFFECT, SWEEPS};

/// How a job's numbers differ from one neighbour's.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Offset([f32; SLOTS]);

/// A neighbour in the regression.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Point {
    pub(super) offset: Offset,
    pub(super) runtime: f32,
    pub(super) weight: f32,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Slopes {
    pub(super) slopes: [f32; SLOTS],
    variances: [f32; SLOTS],
}

impl Slopes {
    /// Those of the whole site.
    pub(super) fn usual(attributes: &Attributes) -> Self {
        let numbers =
            attributes.numbers.map(|slot| slot.map(|slot| slot.known).unwrap_or_default());
        Self {
            slopes: numbers.map(|number| number.slope.value),
            variances: numbers.map(|number| number.variance.value.max(1e-6)),
        }
    }

    /// The offset from `past` to `new`, and the factor on their likeness. A number that only one
    /// has makes no offset, and counts as a standard deviation away.
    pub(super) fn compare(&self, new: &Values, past: &Values) -> (Offset, f32) {
        let (mut offset, mut distance, mut count) = (Offset::default(), 0.0, 0.0_f32);
        for (at, (new, past)) in new.numbers.iter().zip(past.numbers).enumerate() {
            if new.is_nan() != past.is_nan() {
                (distance, count) = (distance + 1.0, count + 1.0);
            } else if !new.is_nan() {
                offset.0[at] = new - past;
                (distance, count) =
                    (distance + (new - past).powi(2) / self.variances[at], count + 1.0);
            }
        }
        (offset, (1.0 + DISTANCE_COST * distance / count.max(1.0)).recip())
    }

    /// What `offset` adds to a log time.
    pub(super) fn effect(&self, offset: &Offset) -> f32 {
        let effect: f32 = self.slopes.iter().zip(offset.0).map(|(slope, by)| slope * by).sum();
        effect.clamp(-MOST_EFFECT, MOST_EFFECT)
    }

    /// The slopes among `points`, found one number at a time.
    pub(super) fn among(mut self, points: &[Point]) -> Self {
        let usual = self.slopes;
        for _ in 0..SWEEPS {
            for at in (0..SLOTS).filter(|&at| points.iter().any(|p| p.offset.0[at] != 0.0)) {
                let moved = |point: &Point| point.runtime + self.effect(&point.offset);
                let plain = mean(points, |point| point.weight, moved);
                // A job that crashed says little of the slope.
                let weight = |point: &Point| point.weight / (1.0 + (moved(point) - plain).abs());
                let (centre, middle) =
                    (mean(points, weight, moved), mean(points, weight, |p| p.offset.0[at]));
                let [mut total, mut squares, mut products, mut noise] = [0.0_f32; 4];
                for point in points {
                    let (weight, by, error) =
                        (weight(point), point.offset.0[at] - middle, moved(point) - centre);
                    total += weight;
                    squares += weight * by * by;
                    products += weight * by * error;
                    noise += weight * error * error;
                }
                // With few points, a small scatter may be luck.
                let noise = (noise + EFFECT_VARIANCE) / (total + 1.0);
                let ridge = self.variances[at] * noise / EFFECT_VARIANCE;
                self.slopes[at] -=
                    (products + ridge * (self.slopes[at] - usual[at])) / (squares + ridge);
            }
        }
        self
    }
}

fn mean(points: &[Point], weight: impl Fn(&Point) -> f32, value: impl Fn(&Point) -> f32) -> f32 {
    let (sum, total) = points.iter().fold((0.0, 0.0), |(sum, total), point| {
        (sum + weight(point) * value(point), total + weight(point))
    });
    sum / f32::max(total, f32::MIN_POSITIVE)
}
