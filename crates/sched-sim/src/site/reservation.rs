use std::ops::Range;

use predict_core::jobs::Seconds;

/// Nodes that are set aside for the jobs that name it. A maintenance window is one that none names.
///
/// No other job starts on them if its limit reaches into it. Its own jobs start only while it lasts,
/// and are killed when it ends.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(deny_unknown_fields))]
#[non_exhaustive]
pub struct Reservation {
    /// As jobs spell it.
    pub name: String,
    /// A [host list](super::hostlist), or `ALL`.
    pub nodes: String,
    /// When it begins, on the log's clock.
    #[cfg_attr(feature = "serde", serde(with = "super::units::instant"))]
    pub from: Seconds,
    /// When it ends.
    #[cfg_attr(feature = "serde", serde(with = "super::units::instant"))]
    pub until: Seconds,
    /// The time from one beginning to the next, if it is held [again and again](Self::REPEATS).
    #[cfg_attr(feature = "serde", serde(default, skip_serializing_if = "super::is_default"))]
    #[cfg_attr(feature = "serde", serde(with = "super::units::some_length"))]
    pub every: Option<Seconds>,
}

impl Reservation {
    /// How many times one that repeats is held.
    pub const REPEATS: usize = 366;

    /// One that is held once.
    pub fn new(name: impl Into<String>, nodes: impl Into<String>, time: Range<Seconds>) -> Self {
        Self {
            name: name.into(),
            nodes: nodes.into(),
            from: time.start,
            until: time.end,
            every: None,
        }
    }

    pub(crate) fn times(&self) -> impl Iterator<Item = Range<Seconds>> {
        let next = |time: &Range<Seconds>| {
            Some(time.start.checked_add(self.every?)?..time.end.checked_add(self.every?)?)
        };
        std::iter::successors(Some(self.from..self.until), next).take(Self::REPEATS)
    }
}
