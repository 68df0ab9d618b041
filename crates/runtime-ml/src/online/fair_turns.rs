//! Which jobs count towards what all users share, such as the calibration.
//!
//! It is a token bucket for each user. A job that counts spends a turn, and turns come back as
//! other users' jobs count and as time passes. So no array can speak for a whole site.

use predict_core::jobs::Seconds;

/// The most jobs of one user that count in a row.
const MOST_TURNS: f32 = 32.0;
/// The turns that a user gains for each job of another's: they may have a fifth of all.
const PER_OTHER_JOB: f32 = 0.25;
/// A user gains a turn in this many seconds, so a site with only one still learns.
const SECONDS_PER_TURN: f32 = 300.0;

/// How many jobs have counted in all.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct FairTurns(pub(super) u64);

/// One user's bucket.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Turns {
    pub(super) spent: f32,
    /// The site's count, and the time, when it was last filled.
    pub(super) counted: u64,
    pub(super) time: Seconds,
}

impl FairTurns {
    /// Spends one of `turns`, if there is one.
    pub(super) fn take(&mut self, turns: &mut Turns, now: Seconds) -> bool {
        let gained = self.0.saturating_sub(turns.counted) as f32 * PER_OTHER_JOB
            + (now - turns.time).as_f64().max(0.0) as f32 / SECONDS_PER_TURN;
        let spent = (turns.spent - gained).max(0.0);
        let counts = spent + 1.0 <= MOST_TURNS;
        self.0 = self.0.saturating_add(counts.into());
        *turns = Turns { spent: spent + f32::from(counts), counted: self.0, time: now };
        counts
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_burst_counts_for_its_bucket_and_then_for_a_fifth() {
        let (mut site, mut burst) = (FairTurns::default(), Turns::default());
        assert_eq!((0..9_000).filter(|_| site.take(&mut burst, Seconds::ZERO)).count(), 32);
        let beside_others = (0..400).filter(|_| {
            site.take(&mut Turns::default(), Seconds::ZERO) && site.take(&mut burst, Seconds::ZERO)
        });
        assert_eq!(beside_others.count(), 100);
    }
}
