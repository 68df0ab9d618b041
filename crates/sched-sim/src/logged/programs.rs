//! What users run again and again, and the time limits that would have served.

use std::collections::BTreeMap;

use predict_core::jobs::{Distribution, Job, Label, Resource, Seconds, Status};

/// A program is usual once this many of its runs have ended well.
pub const USUAL_RUNS: usize = 20;
/// A suggested limit is this many times the longest of nearly all runs.
const MARGIN: f64 = 1.2;
/// The limits that people type, in minutes. Longer ones are whole days.
const ROUND_MINUTES: [i64; 16] =
    [5, 10, 15, 20, 30, 45, 60, 90, 120, 180, 240, 360, 480, 720, 1_080, 1_440];

/// Which jobs are runs of one program.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Grouping {
    /// A user's jobs with one request, whose names differ only in digits. Where those are too few, the
    /// limit and the memory may differ, and failing that the name.
    Scripts,
    /// A user's jobs with one name, whatever they ask for, as a workflow's processes are.
    Processes,
}

/// The programs with [`USUAL_RUNS`] or more runs: the latest name of each, unless it is known only
/// by its request, and its runs in the order of `jobs`.
pub fn runs_by_program(jobs: &[Job], grouping: Grouping) -> Vec<(Option<Label>, Vec<&Job>)> {
    // Whether jobs must agree in their names, and in their limits and memory.
    let rounds: &[(bool, bool)] = match grouping {
        Grouping::Scripts => &[(true, true), (true, false), (false, true)],
        Grouping::Processes => &[(true, false)],
    };
    let (mut programs, mut left) = (Vec::new(), Vec::from_iter(0..jobs.len()));
    for &(by_name, by_request) in rounds {
        let mut groups = BTreeMap::<_, Vec<usize>>::new();
        for at in std::mem::take(&mut left) {
            let job = &jobs[at].submission;
            let (name, procs) = match grouping {
                Grouping::Scripts => (job.family.or(job.executable), job.procs),
                Grouping::Processes => (job.executable, 0),
            };
            if by_name && name.is_none() {
                left.push(at);
                continue;
            }
            let request = by_request.then(|| (job.limit(), job.amount(Resource::MEMORY)));
            groups
                .entry((job.user, name.filter(|_| by_name), procs, request))
                .or_default()
                .push(at);
        }
        for places in groups.into_values() {
            match places.last().filter(|_| places.len() >= USUAL_RUNS) {
                Some(&last) => programs.push((
                    jobs[last].submission.executable.filter(|_| by_name),
                    places.iter().map(|&at| &jobs[at]).collect(),
                )),
                None => left.extend(places),
            }
        }
        left.sort_unstable();
    }
    programs
}

/// Whether a run shows how long its program needs. One that broke off early does not.
pub fn shows_runtime(job: &Job) -> bool {
    let status = job.outcome.status;
    (!status.is_failure() && status != Status::Cancelled)
        || job.outcome.is_censored(&job.submission)
}

/// A round limit, a fifth or more above the 99th percentile of `runtimes`.
pub fn enough_time(runtimes: impl IntoIterator<Item = Seconds>) -> Option<Seconds> {
    let seconds = MARGIN * Distribution::of(runtimes.into_iter().map(Seconds::as_f64))?.p99;
    let minutes = ROUND_MINUTES.into_iter().find(|&minutes| minutes as f64 * 60.0 >= seconds);
    let days = || Seconds::DAY * (seconds / 86_400.0).ceil() as i64;
    Some(minutes.map_or_else(days, |minutes| Seconds::MINUTE * minutes))
}

/// Something that one user runs again and again, and a limit that would have done.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Program {
    /// Whose it is.
    pub user: Label,
    /// Its latest name. With none, it is the user's jobs of this limit and size.
    pub name: Option<Label>,
    /// How often it ran.
    pub runs: usize,
    /// The CPUs of its latest run.
    pub cpus: u32,
    /// The limit of its latest run.
    pub limit: Seconds,
    /// The median of its runtimes.
    pub median_runtime: Seconds,
    /// A round limit, a fifth or more above the 99th percentile of the runs that did not fail.
    pub enough: Seconds,
    /// How many runs would have passed that.
    pub longer_runs: usize,
    /// The CPU hours of limit that this would have saved.
    pub saved: f64,
}

/// The programs whose limits could have been shorter, with the greatest saving first.
///
/// This is advice for their users, who know what the next run will do. It is never a limit to set.
pub fn usual_programs(jobs: &[Job]) -> Vec<Program> {
    let advise = |(name, runs): (Option<Label>, Vec<&Job>)| {
        let latest = &runs.last()?.submission;
        let limit = latest.limit()?;
        let telling =
            || runs.iter().filter(|job| shows_runtime(job)).map(|job| job.outcome.runtime);
        let runtimes = Distribution::of(telling().map(Seconds::as_f64))?;
        let enough = enough_time(telling())?;
        let saved = |job: &&Job| {
            let spare = job.submission.limit().map_or(Seconds::ZERO, |limit| limit - enough);
            spare.as_f64() / Seconds::HOUR.as_f64() * f64::from(job.held_procs())
        };
        (runtimes.count >= USUAL_RUNS && enough < limit).then_some(Program {
            user: latest.user?,
            name,
            runs: runs.len(),
            cpus: latest.procs,
            limit,
            median_runtime: Seconds::new(runtimes.median as i64),
            enough,
            longer_runs: runs.iter().filter(|job| job.outcome.runtime > enough).count(),
            saved: runs.iter().map(saved).sum(),
        })
    };
    let programs = runs_by_program(jobs, Grouping::Scripts).into_iter().filter_map(advise);
    let mut programs = Vec::from_iter(programs.filter(|program| program.saved > 0.0));
    programs.sort_by(|a, b| b.saved.total_cmp(&a.saved));
    programs
}
