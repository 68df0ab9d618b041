//! What is said about a threshold.

use alloc::vec::Vec;

use crate::series::Direction;

/// When a series reaches a threshold, and on what grounds.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Reach {
    /// The way in which the threshold is crossed.
    pub direction: Direction,
    /// The answer.
    pub answer: Answer,
    /// What the history shows, if it is enough to show anything.
    pub pattern: Option<Pattern>,
    /// How many seconds ahead were searched.
    pub searched: f64,
    /// Where the series is heading, or its peaks if it has a cycle. For drawing.
    pub path: Vec<Waypoint>,
}

/// Whether and when a threshold is reached. Times are seconds after the latest row.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Answer {
    /// The last value is at or past it.
    Already,
    /// It should be reached.
    Date {
        /// It is as likely to be reached before this as after.
        median: f64,
        /// The near end of the range.
        soonest: f64,
        /// The far end, or `None` if it may never be reached.
        latest: Option<f64>,
    },
    /// It should not be reached for a time, which is at most half the length of the history.
    Clear {
        /// That time.
        within: f64,
        /// The near end of the range, if that was found in the search.
        soonest: Option<f64>,
    },
    /// The history supports neither a date nor an all-clear.
    Unknown {
        /// Why not.
        reason: Shortfall,
        /// The earliest that it could be reached. `None` if the values have never moved, and so
        /// show no pace.
        soonest: Option<f64>,
    },
}

impl Answer {
    /// The near end of the range, the median and the far end, where they are known.
    pub fn waits(self) -> [Option<f64>; 3] {
        match self {
            Self::Already => [Some(0.0); 3],
            Self::Date { median, soonest, latest } => [Some(soonest), Some(median), latest],
            Self::Clear { soonest, .. } => [soonest, None, None],
            Self::Unknown { soonest, .. } => [soonest, None, None],
        }
    }

    /// The answer once `seconds` have passed with no new row. An all-clear runs out.
    #[must_use]
    pub fn after_silence(self, seconds: f64) -> Self {
        match self {
            Self::Clear { within, .. } if within <= seconds => {
                Self::Unknown { reason: Shortfall::MostlyMissing, soonest: Some(within) }
            }
            other => other,
        }
    }
}

/// Why a history supports no answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize), serde(rename_all = "snake_case"))]
pub enum Shortfall {
    /// It has too few values.
    TooShort,
    /// Every value is the same, as from a probe that is stuck.
    Constant,
    /// Most of its rows, or most of its time, have no value.
    MostlyMissing,
    /// It is not clearly heading there, but it moves enough to get there soon.
    Erratic,
}

/// What a history shows.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Pattern {
    /// How the series moves, or with regular resets how its peaks do.
    pub course: Course,
    /// For how many seconds the present pace has held, if it is new.
    pub new_pace: Option<f64>,
    /// The seconds in its cycle, or between its regular resets.
    pub cycle: Option<f64>,
    /// Its sudden moves away from the threshold, if it has any.
    pub resets: Option<Resets>,
}

/// How a series moves in relation to a threshold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize), serde(rename_all = "snake_case"))]
pub enum Course {
    /// It has no lasting trend.
    Level,
    /// It moves away.
    Receding,
    /// It approaches at a steady pace.
    Steady,
    /// It approaches in bursts, or at a pace that wanders.
    Uneven,
    /// It approaches ever faster.
    Quickening,
    /// It approaches ever more slowly, and may level off.
    Slowing,
}

impl Course {
    pub(super) const ALL: [Self; 6] =
        [Self::Level, Self::Receding, Self::Steady, Self::Uneven, Self::Quickening, Self::Slowing];

    /// Whether the series is heading for the threshold.
    pub fn approaches(self) -> bool {
        !matches!(self, Self::Level | Self::Receding)
    }
}

/// Clean-ups, restarts and the like.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize), serde(rename_all = "snake_case"))]
pub enum Resets {
    /// They come at a steady interval or at one height, and are taken to go on.
    Regular,
    /// They keep no rule, or the next is overdue. The answer counts on no more of them.
    Irregular,
}

/// A point on a series' way.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Waypoint {
    /// The seconds after the latest row.
    pub wait: f64,
    /// The expected value, and its range.
    pub outlook: crate::series::Outlook,
}
