//! From the times that hooks report to ones that never go back, and that one wrong event cannot move.

use predict_core::jobs::Seconds;

use super::EventError;

/// The year 2286 in seconds, and 1970 in milliseconds.
const MAX_TIME: Seconds = Seconds::new(10_000_000_000);
/// A cluster may be quiet over a holiday. A longer step is more likely a wrong date.
const LONGEST_STEP: Seconds = Seconds::new(7 * 86_400);
/// How many events in a row must take a longer step before it is believed: one job's worth.
const CONFIRMATIONS: u32 = 3;
/// The fewest events in a row that show the clock to be wrong, or a job's end to be lost.
const QUORUM: u32 = 100;
const MOST_SUPPORT: u32 = 100_000;

/// How an event's time compares with the clock.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Timing {
    Plausible,
    FarAhead,
    FarBehind,
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Clock {
    pub(super) now: Seconds,
    /// How far it is ahead of the hooks, since it believed a time that they then went back on.
    pub(super) lead: Seconds,
    /// How many events have agreed with it since it last leapt.
    pub(super) support: u32,
    /// How many of the latest events in a row have not.
    pub(super) far_ahead: u32,
    pub(super) far_behind: u32,
    /// The earliest reported time in the last full block of [`QUORUM`] events, and in the one that
    /// is being filled.
    pub(super) earliest: [Seconds; 2],
    pub(super) in_block: u32,
}

impl Clock {
    pub(super) fn now(self) -> Seconds {
        self.now
    }

    /// A reported time that each of the last hundred events or more has reached.
    pub(super) fn agreed(self) -> Seconds {
        self.earliest[0].min(self.earliest[1])
    }

    pub(super) fn timing(self) -> Timing {
        match (self.far_ahead, self.far_behind) {
            (0, 0) => Timing::Plausible,
            (0, _) => Timing::FarBehind,
            _ => Timing::FarAhead,
        }
    }

    /// The clock after an event that was reported at `time`.
    pub(super) fn after(self, time: Seconds) -> Result<Self, EventError> {
        let due = check_time(time)? + self.lead;
        let next = Self { far_ahead: 0, far_behind: 0, ..self.noting(time) };
        let leap = Self { support: 1, ..next };
        let is_first = self.now == Seconds::ZERO && self.support == 0;
        Ok(if due + Seconds::DAY < self.now {
            // A backlog must outnumber the events that set the clock before it moves it.
            if self.far_behind < self.support.max(QUORUM) {
                Self { far_behind: self.far_behind + 1, ..next }
            } else {
                Self { lead: self.now - time, ..leap }
            }
        } else if due <= self.now + Seconds::DAY {
            let support = self.support.saturating_add(1).min(MOST_SUPPORT);
            Self { now: self.now.max(due), support, ..next }
        } else if time <= self.now + LONGEST_STEP || is_first || self.far_ahead >= CONFIRMATIONS - 1
        {
            // A lead is used up first, so hooks that come back from a backlog move nothing.
            Self { now: self.now.max(time), lead: (self.now - time).max(Seconds::ZERO), ..leap }
        } else {
            Self { far_ahead: self.far_ahead + 1, ..next }
        })
    }

    /// Moves to a time that is known to be right, and returns what it then shows.
    pub(super) fn set(&mut self, time: Seconds) -> Seconds {
        self.now = self.now.max(time + self.lead);
        self.now
    }

    fn noting(self, time: Seconds) -> Self {
        let [full, filling] = self.earliest;
        if self.in_block == 0 || self.in_block >= QUORUM {
            Self { earliest: [filling, time], in_block: 1, ..self }
        } else {
            Self { earliest: [full, filling.min(time)], in_block: self.in_block + 1, ..self }
        }
    }
}

pub(super) fn check_time(time: Seconds) -> Result<Seconds, EventError> {
    if (Seconds::ZERO..=MAX_TIME).contains(&time) { Ok(time) } else { Err(EventError::Time(time)) }
}

#[cfg(test)]
mod tests {
    use super::*;

    const NOW: i64 = 1_700_000_000;
    const DAY: i64 = 86_400;

    fn after(clock: Clock, times: impl IntoIterator<Item = i64>) -> Clock {
        times.into_iter().fold(clock, |clock, time| clock.after(Seconds::new(time)).unwrap())
    }

    #[test]
    fn time_passes_again_after_a_first_event_from_the_future() {
        let clock = after(Clock::default(), [NOW]);
        assert_eq!(after(clock, (0..=160).map(|minute| 60 * minute)).now().whole(), NOW + 3_600);
    }

    #[test]
    fn a_long_step_is_believed_at_the_third_event_in_a_row() {
        let far = NOW + 365 * DAY;
        let clock = after(Clock::default(), [NOW, far, far, NOW + 5, far]);
        assert_eq!((clock.now().whole(), clock.timing()), (NOW + 5, Timing::FarAhead));
        assert_eq!(after(clock, [far, far]).now().whole(), far);
        assert_eq!(after(clock, [NOW + 3 * DAY]).now().whole(), NOW + 3 * DAY);
    }

    #[test]
    fn a_backlog_does_not_push_the_clock_forward() {
        let backlog = |events| (0..events).map(|event| NOW - 2 * DAY + event);
        let young = after(after(Clock::default(), [NOW]), backlog(150));
        assert_eq!(after(young, [NOW + 100]).now().whole(), NOW + 100);
        let settled = after(Clock::default(), NOW - 5_000..=NOW);
        assert_eq!(after(settled, backlog(5_000)).now().whole(), NOW);
    }

    #[test]
    fn a_time_is_agreed_only_once_a_hundred_events_have_reached_it() {
        let clock = after(Clock::default(), [NOW; 250]);
        assert_eq!(after(clock, [NOW + DAY; 99]).agreed().whole(), NOW);
        assert_eq!(after(clock, [NOW + DAY; 200]).agreed().whole(), NOW + DAY);
    }
}
