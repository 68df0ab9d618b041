//! Who gains and who pays when a policy or a site is changed, from paired runs.

use std::cmp::Ordering;
use std::collections::BTreeMap;

use super::Interval;
use crate::{Run, Schedule};

/// A figure before and after a change, over runs of the same jobs.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Change {
    /// Its mean over the runs without the change.
    pub before: f64,
    /// Its mean over the runs with it.
    pub after: f64,
    /// The difference, run by run.
    pub by: Interval,
    /// The same as a share of the figure before; `None` if that was 0.
    pub relative: Option<Interval>,
}

impl Change {
    /// From each run's figure before and after.
    pub fn of(pairs: impl IntoIterator<Item = (f64, f64)>) -> Self {
        let (before, after): (Vec<f64>, Vec<f64>) = pairs.into_iter().unzip();
        let mean = |figures: &[f64]| Interval::of(figures.iter().copied()).mean;
        let (from, to) = (mean(&before), mean(&after));
        // The interval of a ratio comes from how far each run is from that ratio.
        let scaled = before.iter().map(|figure| figure * (to / from));
        let relative = (from > 0.0).then(|| {
            let margin = Interval::of_change(scaled, after.iter().copied()).margin;
            Interval { mean: to / from - 1.0, margin: margin.map(|margin| margin / from) }
        });
        Self { before: from, after: to, by: Interval::of_change(before, after), relative }
    }

    /// Which way it went, or `Equal` if that may be chance. A single run is taken at its word.
    pub fn direction(&self) -> Ordering {
        self.relative.unwrap_or(self.by).sign().unwrap_or(self.after.total_cmp(&self.before))
    }
}

/// The mean wait of each class of jobs in one run, with the number of jobs.
pub type WaitsByClass<K> = BTreeMap<K, (f64, usize)>;

impl Schedule<'_> {
    /// The mean wait of each class. Jobs of none are left out.
    pub fn waits_by<K: Ord>(&self, class: impl Fn(&Run<'_>) -> Option<K>) -> WaitsByClass<K> {
        let mut classes = WaitsByClass::new();
        for run in self.runs() {
            if let Some(class) = class(&run) {
                let (sum, jobs) = classes.entry(class).or_default();
                (*sum, *jobs) = (*sum + run.wait().as_f64(), *jobs + 1);
            }
        }
        classes.values_mut().for_each(|(sum, jobs)| *sum /= *jobs as f64);
        classes
    }
}

/// For each class that every run has: its jobs, and the change in its mean wait. `pairs` holds each
/// run's [`waits_by`](Schedule::waits_by), before and after.
///
/// ```
/// use predict_core::jobs::Requested;
/// use sched_sim::metrics::{Size, changes_by_class};
/// use sched_sim::policy::SitePolicy;
/// use sched_sim::workload::Demonstration;
/// use sched_sim::{Settings, Simulation, Unwatched};
///
/// let log = Demonstration::new(2_000, 0)?;
/// let by_size = |policy| {
///     let simulation = Simulation::new(&log.jobs, Settings::on(log.machine.clone()), policy, Requested)?;
///     Ok::<_, sched_sim::Error>(simulation.run(&mut Unwatched)?.waits_by(|run| Some(Size::of(run.procs))))
/// };
/// let changes = changes_by_class(&[(&by_size(SitePolicy::default())?, &by_size(SitePolicy::predictive())?)]);
/// let (size, _jobs, change) = changes[0];
/// assert!(size == Size::Serial && change.after < change.before);
/// # Ok::<(), sched_sim::Error>(())
/// ```
pub fn changes_by_class<K: Ord + Clone>(
    pairs: &[(&WaitsByClass<K>, &WaitsByClass<K>)],
) -> Vec<(K, usize, Change)> {
    let change = |(class, &(_, jobs)): (&K, &(f64, usize))| {
        let waits =
            pairs.iter().map(|(before, after)| Some((before.get(class)?.0, after.get(class)?.0)));
        Some((class.clone(), jobs, Change::of(waits.collect::<Option<Vec<_>>>()?)))
    };
    pairs.first().into_iter().flat_map(|first| first.0).filter_map(change).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_steady_ratio_has_no_margin_however_the_runs_differ() {
        let halved = Change::of([(100.0, 50.0), (300.0, 150.0)]);
        assert_eq!(halved.relative, Some(Interval { mean: -0.5, margin: Some(0.0) }));
        assert!(halved.by.margin > Some(100.0));
        assert_eq!(Change::of([(0.0, 1.0)]).relative, None);
    }
}
