//! The constants of [`LearnedWaits`](super::LearnedWaits) that were chosen by experiment.
//!
//! Changing how a feature is computed changes what saved examples mean, so give such a feature a
//! new name as well.

use crate::boost::{Lanes, QuantileParams};
use crate::online::Pace;

/// Waits are learned as ln(seconds + this): few care whether a job starts in one second or in ten.
pub(super) const OFFSET: f32 = 60.0;
/// The weight of the latest start in a group's fast and slow means.
pub(super) const FAST_RATE: f32 = 0.3;
pub(super) const SLOW_RATE: f32 = 0.03;
/// The most that a group has held fades by a factor of e in this many seconds, and its usage in these.
pub(super) const PEAK_MEMORY: f32 = 60.0 * 86_400.0;
pub(super) const USAGE_MEMORY: f32 = 7.0 * 86_400.0;
/// The most running jobs that are looked at, to see when there will be room.
pub(super) const ENDS_SCANNED: usize = 48;

/// A waiting job is looked at again after about this many seconds, and then each time that its wait
/// has grown by this factor. Those are the examples for revising a wait.
pub(super) const FIRST_LOOK: f32 = 60.0;
pub(super) const LOOK_FACTOR: f32 = 16.0;
/// The share of the jobs that are looked at again.
pub(super) const LOOKED_AT: f32 = 0.25;
/// A larger burst is sampled as if it had this many jobs.
pub(super) const LARGEST_CROWD: f32 = 256.0;
/// The jobs of a burst tend to wait alike, so each weighs as its size to minus this power.
pub(super) const CROWDING: f32 = 0.3;
/// Log waits are learned relative to this share of that of the latest like jobs.
pub(super) const ANCHOR_SHARE: f32 = 0.6;
/// Trees fitted to fewer examples do worse than the latest waits alone.
pub(super) const MIN_EXAMPLES: usize = 100;
/// A refit is due when one in this many of the window's examples is new.
pub(super) const DUE_AT_ONE_IN: usize = 4;
/// With no trees yet, log waits are taken to have this standard deviation.
pub(super) const UNFITTED_SPREAD: f32 = 1.2;

pub(super) const CALIBRATION: Pace =
    Pace { site_step: 0.007, user_step: 0.007, least: -0.2, most: 4.0 };

const CENTRE: Lanes = [0.0, 0.25, 0.4, 0.25, 0.1, 0.0, 0.0, 0.0];
const HIGH: Lanes = [0.0, 0.0, 0.0, 0.2, 0.3, 0.2, 0.3, 0.0];
pub(super) const TREES: QuantileParams = QuantileParams {
    trees: 100,
    depth: 6,
    learning_rate: 0.45,
    l2: 10.0,
    smoothing: 0.3,
    least_part: 1_000,
    most_parts: 2,
    row_fraction: 0.5,
    feature_fraction: 0.3,
    renewal: 4,
    says: &[CENTRE, CENTRE, HIGH, CENTRE],
};
