use std::borrow::Cow;
use std::cmp::Ordering;
use std::num::NonZeroUsize;

use predict_core::jobs::Job;
#[cfg(feature = "parallel")]
use rayon::prelude::*;

use crate::workload::perturb;

/// Runs every contender on `repeats` versions of `jobs`, and returns each one's results in order.
///
/// Schedules are chaotic: moving a job by a second can change a mean wait by a quarter, so one run
/// says little. The first version is `jobs` itself and the others are [`perturb`]ed. All contenders
/// get the same versions, so their results can be compared in pairs. Contenders run in parallel,
/// and `run` is given one, the version's number and its jobs.
///
/// # Errors
/// The first that `run` returns, in the order of the versions and then of the contenders.
pub fn compare<C: Sync, T: Send, E: Send>(
    jobs: &[Job],
    contenders: &[C],
    repeats: NonZeroUsize,
    seed: u64,
    run: impl Fn(&C, usize, &[Job]) -> Result<T, E> + Sync,
) -> Result<Vec<Vec<T>>, E> {
    compare_until(jobs, contenders, repeats, seed, run, |_| Ok(false))
}

/// As [`compare`], but it stops after the first version at which the results so far are `enough`.
///
/// # Errors
/// Those of [`compare`], and of `enough`.
pub fn compare_until<C: Sync, T: Send, E: Send>(
    jobs: &[Job],
    contenders: &[C],
    repeats: NonZeroUsize,
    seed: u64,
    run: impl Fn(&C, usize, &[Job]) -> Result<T, E> + Sync,
    mut enough: impl FnMut(&[Vec<T>]) -> Result<bool, E>,
) -> Result<Vec<Vec<T>>, E> {
    let mut results: Vec<Vec<T>> = contenders.iter().map(|_| Vec::new()).collect();
    for repeat in 0..repeats.get() {
        let mut version = Cow::Borrowed(jobs);
        if repeat > 0 {
            perturb(version.to_mut(), seed.rotate_left(32) ^ repeat as u64);
        }
        let run = |contender| run(contender, repeat, &version);
        // Collected whole, so that which error is returned does not depend on the threads.
        let round: Vec<_> = match contenders {
            #[cfg(feature = "parallel")]
            [_, _, ..] => contenders.par_iter().map(run).collect(),
            _ => contenders.iter().map(run).collect(),
        };
        for (results, result) in results.iter_mut().zip(round) {
            results.push(result?);
        }
        if enough(&results)? {
            break;
        }
    }
    Ok(results)
}

/// The mean of a figure over repeated runs, with its 95% confidence interval.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub struct Interval {
    /// The mean.
    pub mean: f64,
    /// Half the interval's width, by Student's t; `None` from a single run.
    pub margin: Option<f64>,
}

impl Interval {
    /// The interval of `values`. The mean of none is NaN.
    pub fn of(values: impl IntoIterator<Item = f64>) -> Self {
        let values: Vec<f64> = values.into_iter().collect();
        let count = values.len() as f64;
        let mean = values.iter().sum::<f64>() / count;
        let squares: f64 = values.iter().map(|value| (value - mean) * (value - mean)).sum();
        let standard_error = (squares / (count - 1.0) / count).sqrt();
        Self {
            mean,
            margin: (values.len() > 1).then(|| student_t(values.len() - 1) * standard_error),
        }
    }

    /// The interval of the change from one contender's figures to another's, taken run by run.
    ///
    /// [`compare`] gives both the same jobs in each run, so what a run's jobs do to both cancels.
    ///
    /// ```
    /// use std::cmp::Ordering;
    /// use sched_sim::metrics::Interval;
    ///
    /// // The runs differ far more than the policies do, yet the second policy wins each time.
    /// let change = Interval::of_change([100.0, 200.0, 300.0], [90.0, 189.0, 291.0]);
    /// assert_eq!((change.mean, change.sign()), (-10.0, Some(Ordering::Less)));
    /// ```
    pub fn of_change(
        from: impl IntoIterator<Item = f64>,
        to: impl IntoIterator<Item = f64>,
    ) -> Self {
        Self::of(from.into_iter().zip(to).map(|(from, to)| to - from))
    }

    /// Which side of 0 it lies on, or `Equal` if it includes 0: of a change, a paired t-test at the
    /// 5% level. `None` from a single run, which cannot tell.
    pub fn sign(self) -> Option<Ordering> {
        let is_clear = self.mean.abs() > self.margin?;
        Some(if is_clear { self.mean.total_cmp(&0.0) } else { Ordering::Equal })
    }
}

/// The 0.975 quantile, to three figures: tabulated, then by its series in 1 / freedom.
fn student_t(freedom: usize) -> f64 {
    let inverse = 1.0 / freedom as f64;
    let series = 1.96 + inverse * (2.372 + inverse * (2.823 + inverse * 2.556));
    [12.706, 4.303, 3.182, 2.776, 2.571].get(freedom - 1).copied().unwrap_or(series)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_change_is_clear_only_beyond_its_own_noise() {
        let sign = |to: [f64; 3]| Interval::of_change([1.0, 2.0, 3.0], to).sign();
        // Differences of mean m and deviation 1 give t = m √3, against 4.303.
        assert_eq!(sign([2.4, 4.4, 6.4]), Some(Ordering::Equal));
        assert_eq!(sign([2.6, 4.6, 6.6]), Some(Ordering::Greater));
        assert_eq!(sign([1.0, 2.0, 3.0]), Some(Ordering::Equal));
        assert_eq!(Interval::of_change([1.0], [9.0]).sign(), None);
    }

    #[test]
    fn intervals_agree_with_the_tables() {
        let interval = Interval::of([1.0, 2.0, 3.0]);
        assert_eq!(interval.mean, 2.0);
        assert!((interval.margin.unwrap() - 2.484).abs() < 1e-3);
        assert_eq!(Interval::of([5.0]).margin, None);
        for (freedom, tabulated) in [(6, 2.447), (10, 2.228), (30, 2.042)] {
            assert!((student_t(freedom) - tabulated).abs() < 2e-3);
        }
    }
}
