//! The settings. They were chosen on four Nextflow runs and the first half of one cluster's log.
//!
//! Sizes and widths are logarithms, so a width of 0.01 is 1%.

/// The latest runs that are kept of a program, and the latest programs of a user.
pub(super) const KEPT_RUNS: usize = 96;
/// The first steps that are kept of a sample.
pub(super) const KEPT_STEPS: usize = 16;
/// A run weighs 1 / (1 + this times the runs since).
pub(super) const AGEING: f32 = 0.03;
/// What a run weighs that asked for another amount, or is of another category.
pub(super) const OTHER_REQUEST: f32 = 0.2;
pub(super) const OTHER_CATEGORY: f32 = 0.05;
/// So many runs of a job's own category make the others count for little.
pub(super) const LEAST_OF_CATEGORY: usize = 3;
/// A job that asks for more than a run did is taken to need more, by this power of the ratio.
pub(super) const REQUEST_SLOPE: f32 = 0.5;

/// A program's peak either follows its input or is fixed, as by an index that it loads. These are the
/// spreads of the two kinds before any is seen, and each counts as one run.
pub(super) const VARYING_SPREAD: f32 = 0.3;
pub(super) const FIXED_SPREAD: f32 = 0.005;
/// The odds on a fixed peak beforehand, and the greatest chance of it that any runs can show.
pub(super) const FIXED_ODDS: f32 = 0.5;
pub(super) const SUREST_FIXED: f32 = 0.9;
/// Each run is smoothed by the first, and by the second times the standard error of their mean.
pub(super) const LEAST_WIDTH: f32 = 0.01;
pub(super) const WIDTH_PER_ERROR: f32 = 0.2;
/// A peak that is unlike any so far counts as so many runs, and is so many spreads wide.
pub(super) const SURPRISE_RUNS: f32 = 2.0;
pub(super) const SURPRISE_SPREADS: f32 = 2.0;

/// The user's other programs count as so many of the program's own runs, and are smoothed by this.
pub(super) const OTHERS_RUNS: f32 = 0.1;
pub(super) const OTHERS_WIDTH: f32 = 0.05;
/// With no request to compare by, their peaks say much less.
pub(super) const OTHERS_BLIND_WIDTH: f32 = 1.0;
/// Beside them, "any share of the request" counts as so many programs. A program's first tasks often
/// start together and fail together, so this is high.
pub(super) const ANY_SHARE_PROGRAMS: f32 = 8.0;

/// A job that ran out of memory needed about this much more than it had, within this width.
pub(super) const SHORTFALL: f32 = 0.35;
pub(super) const SHORTFALL_WIDTH: f32 = 0.15;
/// The chance that a failure is of a kind that the history does not show.
pub(super) const UNEXPLAINED_FAILURE: f32 = 0.02;
/// The next attempt has at least this many times the memory, unless the request is less.
pub(super) const LEAST_RAISE: f32 = 1.25;

/// A slope needs so many runs, this share of all of them, and twice this gain in log-likelihood.
pub(super) const LEAST_FOR_SLOPE: f32 = 4.0;
pub(super) const LEAST_SHARE_FOR_SLOPE: f32 = 0.7;
pub(super) const LEAST_SLOPE_GAIN: f32 = 5.0;
