//! From the times that hooks report to ones that never go back, and that wrong dates cannot move.
//!
//! There are three times. The *reported* time is what hooks say. The *calendar* is the reported time
//! without its leaps of over a week: nothing can tell those from wrong dates, so they are not taken as
//! time that has passed. It steps back if the hooks do, and jobs expire by it. The predictor's *own*
//! time follows the calendar, but never goes back.

use jiff::Timestamp;
use jiff::tz::TimeZone;
use predict_core::jobs::Seconds;

use super::EventError;

/// The year 2286 in seconds, and 1970 in milliseconds.
const MAX_TIME: Seconds = Seconds::new(10_000_000_000);
/// A cluster may be quiet over a holiday. A longer step is more likely a wrong date.
pub(super) const LONGEST_STEP: Seconds = Seconds::new(7 * 86_400);
/// How many events in a row must take a longer step before their dates are followed: one job's worth.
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
    /// The predictor's own time.
    pub(super) now: Seconds,
    /// The own time less the reported time.
    pub(super) lead: Seconds,
    /// The reported time less the calendar.
    pub(super) skew: Seconds,
    /// Where the hooks were before their latest leaps, in case they come back.
    pub(super) home: Option<Home>,
    /// The calendar just after the last leap.
    pub(super) landed: Seconds,
    /// How many events have agreed with the clock since then.
    pub(super) support: u32,
    /// How many of the latest events in a row have not.
    pub(super) far_ahead: u32,
    pub(super) far_behind: u32,
    /// The earliest time by the calendar in the last full block of [`QUORUM`] events, and in the one that
    /// is being filled.
    pub(super) earliest: [Seconds; 2],
    pub(super) in_block: u32,
}

/// The clock as it was before a leap.
#[derive(Clone, Copy, Debug)]
pub(super) struct Home {
    pub(super) calendar: Seconds,
    pub(super) skew: Seconds,
    pub(super) support: u32,
}

impl Clock {
    pub(super) fn now(self) -> Seconds {
        self.now
    }

    pub(super) fn calendar(self) -> Seconds {
        self.now - self.lead - self.skew
    }

    /// When the latest event, reported at `time`, happened by the calendar.
    pub(super) fn date(self, time: Seconds) -> Seconds {
        if self.timing() == Timing::Plausible { time - self.skew } else { self.calendar() }
    }

    /// A time by the calendar that each of the last hundred events or more has reached.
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
        let gap = check_time(time)? - (self.now - self.lead);
        let calm = Self { far_ahead: 0, far_behind: 0, ..self };
        let next = if self.now == Seconds::ZERO && self.support == 0 {
            Self { now: time, landed: time, support: 1, ..calm }
        } else if gap <= Seconds::DAY && gap + Seconds::DAY >= Seconds::ZERO {
            let support = self.support.saturating_add(1).min(MOST_SUPPORT);
            Self { now: self.now.max(time + self.lead), support, ..calm }
        } else if let Some(home) = self.home.filter(|&home| self.is_back(home, time)) {
            Self { home: None, support: home.support, ..calm.leap(time, home.skew) }
        } else if gap < Seconds::ZERO && self.far_behind < self.support.max(QUORUM) {
            // A backlog must outnumber the events that set the clock before it moves it.
            Self { far_behind: self.far_behind + 1, ..calm }
        } else if gap + LONGEST_STEP >= Seconds::ZERO && time - self.skew <= self.now + LONGEST_STEP
        {
            calm.leap(time, self.skew)
        } else if gap > Seconds::ZERO && self.far_ahead < CONFIRMATIONS - 1 {
            Self { far_ahead: self.far_ahead + 1, ..calm }
        } else {
            calm.leap(time, self.skew + gap)
        };
        Ok(next.noting(time - next.skew))
    }

    /// Whether an event at `time` carries on from `home`.
    fn is_back(self, home: Home, time: Seconds) -> bool {
        // After a short step the calendar is itself in doubt, so only the time before it counts.
        let latest = if home.skew == self.skew {
            home.calendar + Seconds::DAY
        } else {
            self.calendar().max(home.calendar) + LONGEST_STEP
        };
        (home.calendar - Seconds::DAY..=latest).contains(&(time - home.skew))
    }

    /// Follows the hooks to `time`. The own time waits wherever it is ahead of the new calendar, so
    /// hooks that come back from a backlog move nothing.
    fn leap(self, time: Seconds, skew: Seconds) -> Self {
        let here = Home { calendar: self.calendar(), skew: self.skew, support: self.support };
        let has_settled = here.calendar > self.landed + Seconds::DAY;
        let home = self.home.filter(|_| !has_settled).or(Some(here));
        let now = self.now.max(time - skew);
        Self { now, lead: now - time, skew, home, landed: time - skew, support: 1, ..self }
    }

    /// Moves to a time that is known to be right, and returns the own time.
    pub(super) fn set(&mut self, time: Seconds) -> Seconds {
        (self.far_ahead, self.far_behind) = (0, 0);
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

/// `time`, if an event may have it.
///
/// # Errors
/// A time before 1970, or so late that it is likely to be in milliseconds.
pub fn check_time(time: Seconds) -> Result<Seconds, EventError> {
    if (Seconds::ZERO..=MAX_TIME).contains(&time) { Ok(time) } else { Err(EventError::Time(time)) }
}

/// What the clocks of `zone` show at this Unix `time`, for a submission's `local_time`.
pub fn local_time(zone: &TimeZone, time: Seconds) -> Seconds {
    let offset = Timestamp::from_second(time.whole()).map(|at| zone.to_offset(at).seconds());
    time + Seconds::new(offset.unwrap_or(0).into())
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
    fn a_long_step_is_followed_from_the_third_event_in_a_row_and_takes_no_time() {
        let far = NOW + 365 * DAY;
        let clock = after(Clock::default(), [NOW, far, far, NOW + 5, far]);
        assert_eq!((clock.now().whole(), clock.timing()), (NOW + 5, Timing::FarAhead));
        let followed = after(clock, [far, far, far + 60]);
        assert_eq!((followed.now().whole(), followed.timing()), (NOW + 65, Timing::Plausible));
        let back = after(followed, [NOW + 70]);
        assert_eq!((back.now().whole(), back.timing()), (NOW + 70, Timing::Plausible));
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
