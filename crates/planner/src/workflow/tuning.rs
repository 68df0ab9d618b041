//! The constants of a forecast that were chosen by experiment. A *spread* is a standard deviation
//! of logarithms.

/// How often a run is played out.
pub(super) const DRAWS: usize = 256;
/// The earlier runs that one forecast draws on: those most like the new one.
pub(super) const RUNS_DRAWN_ON: usize = 32;

/// An earlier run counts half if it differs by this much in the logarithm of: its count of tasks,
pub(super) const LIKE_IN_TASKS: f64 = 1.0;
/// its processors,
pub(super) const LIKE_IN_PROCS: f64 = 0.2;
/// its programs' shares of the tasks,
pub(super) const LIKE_IN_MIX: f64 = 0.2;
/// or the runtimes that the new run has shown so far.
pub(super) const LIKE_IN_PACE: f64 = 0.3;
/// It also counts half if this share of the two runs' programs is not in both.
pub(super) const LIKE_IN_PROGRAMS: f64 = 0.2;
/// What a run keeps of its weight for each later one.
pub(super) const RECENCY: f64 = 0.97;

/// The spread around an earlier run where none is like the new one. It falls as like runs gather,
/// whose own differences then make the range.
pub(super) const DOUBT: f64 = 0.35;
/// Each program also varies on its own, by this share of that.
pub(super) const DOUBT_IN_PROGRAM: f64 = 0.3;
/// The spread of an overhead that the run itself has shown.
pub(super) const DOUBT_IN_SEEN_OVERHEAD: f64 = 0.1;
/// A run's own overhead counts as much as the history's once it is about this far along.
pub(super) const SEEN_ENOUGH: f64 = 0.1;

/// How much a program's runtimes are expected to differ from one run to another.
pub(super) const BETWEEN_RUNS: f64 = 0.4;
/// The least spread that is assumed among one program's tasks in one run.
pub(super) const WITHIN_RUN: f64 = 0.1;
/// An attribute scales runtimes if it explains this share of their variance.
pub(super) const LEAST_EXPLAINED: f64 = 0.5;
