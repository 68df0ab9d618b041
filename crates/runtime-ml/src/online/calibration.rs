//! Online calibration of a bound: a margin on its log time that follows the share of misses.
//!
//! Each miss raises it and each hit lowers it, in the ratio that balances at the level: online
//! quantile tracking (Gibbs and Candès, NeurIPS 2021). A miss counts as soon as the clock shows
//! it. Waiting for the outcome would report the hits, which are short, days before the misses.

use std::collections::BTreeMap;

use predict_core::Probability;
use predict_core::jobs::{JobId, Label, Seconds};

use super::RecentMap;
use super::fair_turns::{FairTurns, Turns};

const GENERATION: usize = 8_000;
/// The most jobs whose bounds are watched. Any more are not judged.
const MAX_WATCHED: usize = 200_000;

/// How margins move.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Pace {
    /// How far a miss and a hit together move the site's margin, at a level of 90%.
    pub(crate) site_step: f32,
    /// The same for a user's.
    pub(crate) user_step: f32,
    /// A run of easy jobs must not use up the slack that the next burst will need.
    pub(crate) least: f32,
    pub(crate) most: f32,
}

/// A job's margin is the site's plus its user's. Every job moves its user's, and only those that
/// had a [turn](FairTurns) move the site's.
#[derive(Clone, Debug, Default)]
pub(crate) struct Calibration {
    pub(super) margin: f32,
    pub(super) users: RecentMap<Option<Label>, Account, GENERATION>,
    pub(super) turns: FairTurns,
    /// By when each will pass its bound.
    pub(super) watched: BTreeMap<(Seconds, JobId), Watched>,
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Account {
    pub(super) margin: f32,
    pub(super) turns: Turns,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Watched {
    pub(super) user: Option<Label>,
    pub(super) had_turn: bool,
}

impl Calibration {
    pub(crate) fn margin(&self, user: Option<Label>, pace: Pace) -> f32 {
        let own = self.users.get(&user).map_or(0.0, |account| account.margin);
        (self.margin + own).clamp(pace.least, pace.most)
    }

    /// Watches a job from `now`. Returns whether it counts for the whole site.
    pub(crate) fn watch(
        &mut self,
        job: JobId,
        user: Option<Label>,
        now: Seconds,
        deadline: Seconds,
    ) -> bool {
        let had_turn = self.turns.take(&mut self.users.change(user, Account::default).turns, now);
        if self.watched.len() < MAX_WATCHED {
            self.watched.insert((deadline, job), Watched { user, had_turn });
        }
        had_turn
    }

    /// Counts the jobs that have passed their bounds before `now`.
    pub(crate) fn advance(&mut self, now: Seconds, level: Probability, pace: Pace) {
        while let Some(late) = self.watched.first_entry().filter(|first| first.key().0 < now) {
            let job = late.remove();
            self.count(job, true, level, pace);
        }
    }

    /// Stops watching a job, and returns it if it was still within its bound.
    pub(crate) fn release(&mut self, job: JobId, deadline: Seconds) -> Option<Watched> {
        self.watched.remove(&(deadline, job))
    }

    pub(crate) fn count(&mut self, job: Watched, missed: bool, level: Probability, pace: Pace) {
        // Steps grow with the level, or a rare miss would take for ever to be paid back.
        let allowed = 1.0 - level.get() as f32;
        let nudge = (f32::from(missed) - allowed) / (10.0 * allowed).sqrt();
        let moved = |margin: f32, step: f32| (margin + step * nudge).clamp(pace.least, pace.most);
        let account = self.users.change(job.user, Account::default);
        account.margin = moved(account.margin, pace.user_step);
        if job.had_turn {
            self.margin = moved(self.margin, pace.site_step);
        }
    }
}
