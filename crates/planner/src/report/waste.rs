//! What users asked for and did not use.

use predict_core::jobs::{Job, Label};
use sched_sim::logged::{Waste, usual_programs};

use crate::advice::{Advice, Advisor};

/// The waste of a log, by those who could do something about it.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct WasteSummary {
    /// Of all the jobs.
    pub in_all: Waste,
    /// In the order of [`Waste::by`].
    pub by_user: Vec<OwnerWaste>,
    /// In the same order.
    pub by_account: Vec<OwnerWaste>,
    /// The programs whose limits could have been shorter, with the greatest saving first.
    pub programs: Vec<LimitAdvice>,
    /// What programs should ask for in memory, time and CPUs, with its trial on later runs.
    pub advice: Advice,
}

/// The waste of one user or account.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct OwnerWaste {
    /// Whose it is.
    pub name: String,
    /// How much it is.
    #[cfg_attr(feature = "serde", serde(flatten))]
    pub waste: Waste,
}

/// A [`Program`](sched_sim::logged::Program) by name, with its times in seconds.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct LimitAdvice {
    /// Whose it is.
    pub user: String,
    /// Its latest name. With none, it is the user's jobs of this limit and size.
    pub program: Option<String>,
    /// The CPUs of its latest run.
    pub cpus: u32,
    /// How often it ran.
    pub runs: usize,
    /// The median of its runtimes.
    pub median_runtime: f64,
    /// The limit that it was given.
    pub limit: f64,
    /// A round limit that would have served.
    pub enough: f64,
    /// How many runs would have passed that.
    pub longer_runs: usize,
    /// The CPU hours of limit that this would have saved.
    pub cpu_hours_saved: f64,
}

impl WasteSummary {
    pub(super) fn of(jobs: &[Job], name: impl Fn(Label) -> String) -> Self {
        let by = |owner: fn(&Job) -> Option<Label>| {
            let owners = Waste::by(jobs, owner).into_iter();
            owners.map(|(owner, waste)| OwnerWaste { name: name(owner), waste }).collect()
        };
        let programs = usual_programs(jobs).into_iter().map(|program| LimitAdvice {
            user: name(program.user),
            program: program.name.map(&name),
            cpus: program.cpus,
            runs: program.runs,
            median_runtime: program.median_runtime.as_f64(),
            limit: program.limit.as_f64(),
            enough: program.enough.as_f64(),
            longer_runs: program.longer_runs,
            cpu_hours_saved: program.saved,
        });
        Self {
            in_all: Waste::of(jobs),
            by_user: by(|job| job.submission.user),
            by_account: by(|job| job.submission.group),
            programs: programs.collect(),
            advice: Advisor::default().advise(jobs, &|label| Some(name(label))),
        }
    }
}
