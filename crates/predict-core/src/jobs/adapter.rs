use alloc::collections::BTreeMap;
use core::fmt;

use super::{Forecast, Label, Outcome, RuntimePredictor, Seconds, Submission};
use crate::series::{MovingAverage, Predictor};

/// Which jobs share a history.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Key {
    /// Those of one user.
    User,
    /// Those of one group.
    Group,
    /// Those that run one program.
    Executable,
}

impl Key {
    /// The job's value of this key.
    pub fn of(self, job: &Submission) -> Option<Label> {
        match self {
            Self::User => job.user,
            Self::Group => job.group,
            Self::Executable => job.executable,
        }
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::User => "user",
            Self::Group => "group",
            Self::Executable => "executable",
        })
    }
}

/// Turns any [`Predictor`] into a [`RuntimePredictor`], with one copy for each user, group or
/// executable. A copy observes the runtimes of its jobs as they finish.
///
/// Jobs that lack the key share one copy. Copies are kept for ever, so memory grows with the
/// number of different keys.
///
/// ```
/// use predict_core::jobs::*;
/// use predict_core::series::Ewma;
///
/// let mut predictor = PerKey::new(Key::User, Ewma::new(0.5)?);
/// let job = Submission::new(JobId(1), Seconds::ZERO, 1).with_user("ada");
/// assert_eq!(predictor.forecast(&job), None);
/// predictor.on_finish(&job, &Outcome::new(Seconds::MINUTE, Status::Completed), Seconds::MINUTE);
/// assert_eq!(predictor.forecast(&job), Forecast::point(60.0));
/// # Ok::<(), predict_core::series::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct PerKey<P> {
    key: Key,
    blank: P,
    min_history: u32,
    histories: BTreeMap<Option<Label>, (P, u32)>,
}

impl<P: Predictor + Clone> PerKey<P> {
    /// Each key starts with a clone of `blank`.
    pub fn new(key: Key, blank: P) -> Self {
        Self { key, blank, min_history: 1, histories: BTreeMap::new() }
    }

    /// Abstains for a key until `jobs` of its jobs have finished.
    #[must_use]
    pub fn with_min_history(mut self, jobs: u32) -> Self {
        self.min_history = jobs;
        self
    }
}

impl<P: Predictor + Clone> RuntimePredictor for PerKey<P> {
    fn forecast(&self, job: &Submission) -> Option<Forecast> {
        let (predictor, finished) = self.histories.get(&self.key.of(job))?;
        Forecast::point(predictor.predict().filter(|_| *finished >= self.min_history)?)
    }

    fn refresh(&self, job: &Submission, _now: Seconds) -> Option<Forecast> {
        self.forecast(job)
    }

    fn on_finish(&mut self, job: &Submission, outcome: &Outcome, _now: Seconds) {
        let (predictor, finished) =
            self.histories.entry(self.key.of(job)).or_insert_with(|| (self.blank.clone(), 0));
        if predictor.observe(outcome.runtime.as_f64()).is_ok() {
            *finished = finished.saturating_add(1);
        }
    }
}

/// The mean of the user's last two finished runtimes, floored and capped at the request; the
/// request until two have finished.
///
/// This is the predictor of EASY++ (Tsafrir, Etsion and Feitelson, IEEE TPDS 18(6), 2007).
#[derive(Clone, Debug)]
pub struct LastTwo(PerKey<MovingAverage>);

impl Default for LastTwo {
    fn default() -> Self {
        let mean_of_two = MovingAverage::new(2).expect("2 is a valid window");
        Self(PerKey::new(Key::User, mean_of_two).with_min_history(2))
    }
}

impl RuntimePredictor for LastTwo {
    fn forecast(&self, job: &Submission) -> Option<Forecast> {
        let mean = self.0.forecast(job).map_or(f64::INFINITY, |mean| libm::floor(mean.mean()));
        Forecast::point(job.limit().map_or(mean, |request| mean.min(request.as_f64())))
    }

    fn refresh(&self, job: &Submission, _now: Seconds) -> Option<Forecast> {
        self.forecast(job)
    }

    fn on_finish(&mut self, job: &Submission, outcome: &Outcome, now: Seconds) {
        self.0.on_finish(job, outcome, now);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::jobs::{JobId, Status};

    #[test]
    fn last_two_is_floored_capped_and_kept_by_user() {
        let job = |user| Submission::new(JobId(0), Seconds::ZERO, 1).with_user(user);
        let ask = |predictor: &LastTwo, user, request| {
            predictor.forecast(&job(user).with_request(Seconds::new(request))).map(|f| f.median())
        };
        let mut predictor = LastTwo::default();
        for (runtime, expected) in [(500, 1000.0), (10, 255.0), (21, 15.0)] {
            let outcome = Outcome::new(Seconds::new(runtime), Status::Completed);
            predictor.on_finish(&job("ada"), &outcome, Seconds::ZERO);
            assert_eq!(ask(&predictor, "ada", 1000), Some(expected));
        }
        assert_eq!(ask(&predictor, "ada", 12), Some(12.0));
        assert_eq!(ask(&predictor, "ada", 0), Some(15.0));
        assert_eq!(ask(&predictor, "bob", 1000), Some(1000.0));
        assert_eq!(ask(&predictor, "bob", 0), None);
    }
}
