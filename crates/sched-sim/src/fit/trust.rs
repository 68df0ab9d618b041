//! Whether a simulation can say what a change would do, and if not, why.

use std::collections::BTreeMap;

use predict_core::jobs::{Job, Label, Requested, Seconds, submission_period};

use super::{Agreement, HARDLY_WAITING};
use crate::logged::{Holding, Reason, Waited};
use crate::policy::SitePolicy;
use crate::{Error, Machine, Schedule, Settings, Simulation, Unwatched};

const LEAST_JOBS: usize = 500;
/// A log must be this many times as long as its jobs stay on the machine.
const TURNOVERS: f64 = 5.0;
/// A machine of over this many times the log's peak use is probably not the log's.
const OVERSIZE: u64 = 2;

/// Why no simulation of a log can be trusted to judge a change.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize),
    serde(rename_all = "snake_case", tag = "kind")
)]
#[non_exhaustive]
pub enum Obstacle {
    /// Most jobs have no logged start, so there is nothing to check a simulation against.
    NoWaits,
    /// Most jobs have no user, so neither their runtimes nor fair share can be told.
    NoUsers,
    /// There is no waiting to shorten.
    HardlyWaiting {
        /// The mean logged wait, in seconds.
        mean_wait: f64,
    },
    /// The log has too few jobs.
    TooFewJobs {
        /// How many it has.
        jobs: usize,
        /// How many it needs.
        needed: usize,
    },
    /// Too much of what filled the machine began before the log or ended after it.
    TooShort {
        /// The seconds over which its jobs were submitted.
        length: f64,
        /// Five times a job's wait and runtime, as a mean weighed by work.
        needed: f64,
    },
    /// The simulated waits are not [close](Agreement::is_close) to the logged ones.
    Mismatch,
    /// The machine is far larger than the log shows, and matches only by fitted limits on users.
    Oversized {
        /// Its CPUs.
        procs: u32,
        /// The most that the log's jobs held at once.
        peak: u64,
    },
}

impl Obstacle {
    /// What stands in the way, given how the site's own policy did on `jobs`.
    pub fn of(jobs: &[Job], agreement: &Agreement) -> Option<Self> {
        let (mut known, mut waited, mut work, mut stayed) = (0, 0.0, 0.0, 0.0);
        for (job, wait) in jobs.iter().filter_map(|job| Some((job, job.eligible_wait()?.as_f64())))
        {
            let runtime = job.outcome.runtime.as_f64();
            let own = runtime * f64::from(job.held_procs());
            (known, waited, work, stayed) =
                (known + 1, waited + wait, work + own, stayed + own * (wait + runtime));
        }
        let length =
            submission_period(jobs).map_or(0.0, |period| (period.end - period.start).as_f64());
        let (mean_wait, needed) = (waited / known as f64, TURNOVERS * stayed / work);
        if 2 * known <= jobs.len() {
            Some(Self::NoWaits)
        } else if jobs.len() < LEAST_JOBS {
            Some(Self::TooFewJobs { jobs: jobs.len(), needed: LEAST_JOBS })
        } else if length < needed {
            Some(Self::TooShort { length, needed })
        } else if mean_wait < HARDLY_WAITING {
            Some(Self::HardlyWaiting { mean_wait })
        } else if 2 * jobs.iter().filter(|job| job.submission.user.is_some()).count() <= jobs.len()
        {
            Some(Self::NoUsers)
        } else {
            (!agreement.is_close()).then_some(Self::Mismatch)
        }
    }

    /// What stands in the way of a site that matches `jobs`, and was fitted to them
    /// [with a given size](super::Fit::with_procs). Limits on users can make almost any size match.
    ///
    /// # Errors
    /// Those of [`Simulation::new`].
    pub fn of_given_size(jobs: &[Job], machine: &Machine) -> Result<Option<Self>, Error> {
        let in_use = Holding::of(jobs, |job| job.held_procs().into());
        let peak = jobs.iter().map(|job| in_use.at(job.start())).max().unwrap_or(0);
        let (procs, mut unlimited) = (machine.procs(), machine.site().clone());
        unlimited.users.iter_mut().for_each(|user| user.limits = Default::default());
        unlimited.qos.iter_mut().for_each(|qos| qos.limits.per_user.clear());
        if u64::from(procs) <= peak.saturating_mul(OVERSIZE) || unlimited == *machine.site() {
            return Ok(None);
        }
        let settings = Settings::on(Machine::new(&unlimited)?);
        let simulation = Simulation::new(jobs, settings, SitePolicy::default(), Requested)?;
        let still_matches = Agreement::of(&simulation.run(&mut Unwatched)?).is_close();
        Ok((!still_matches).then_some(Self::Oversized { procs, peak }))
    }
}

/// Something that may keep a simulation from matching its log. Shares are of 1.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Suspect {
    /// This share of the jobs cannot run on the site as it is described.
    Rejected(f64),
    /// This share of the logged waiting was beside idle room, and the simulation has too little.
    RoomLeftIdle(f64),
    /// The simulation has this many times the logged waiting: the machine is larger than described.
    TooSmall(f64),
    /// This share of the error is in the first period, where the simulation starts from an empty
    /// machine and the real one did not.
    EmptyStart(f64),
    /// This share of the error is in the one period that begins then.
    OnePeriod(f64, Seconds),
    /// This share of the error is in one user's jobs.
    OneUser(f64, Label),
    /// This share of the jobs have no time limit, which backfilling needs.
    NoLimits(f64),
    /// Only this share of the machine had to be counted as usable, which stands in for rules that
    /// are not known.
    LittleUsable(f64),
    /// The log does not say when jobs became eligible, so holds and dependencies look like waits.
    NoEligibility,
}

impl Suspect {
    /// The suspects that a schedule of the site's own policy gives grounds for, the likeliest first.
    pub fn of(schedule: &Schedule<'_>, agreement: &Agreement, waited: &[Waited]) -> Vec<Self> {
        let jobs = schedule.jobs();
        // Each comes with roughly the share of the mismatch that it could explain.
        let mut found =
            vec![(4.0 * agreement.rejected_share(), Self::Rejected(agreement.rejected_share()))];

        let reasons = || {
            waited.iter().flat_map(|one| &one.seconds).filter(|one| *one.0 != Reason::NotEligible)
        };
        let idle: f64 =
            reasons().filter(|one| *one.0 == Reason::RoomLeftIdle).map(|one| one.1).sum();
        let idle = idle / reasons().map(|one| one.1).sum::<f64>().max(1.0);
        found.push(match agreement.ratio() {
            ratio if ratio > Agreement::RATIO => (1.0 - ratio.recip(), Self::TooSmall(ratio)),
            _ => (idle, Self::RoomLeftIdle(idle)),
        });

        let gaps = agreement
            .periods
            .iter()
            .map(|waits| (waits.logged - waits.simulated) * waits.jobs as f64);
        let error = gaps.clone().map(f64::abs).sum::<f64>().max(1.0);
        if let Some((at, gap)) = gaps.enumerate().max_by(|a, b| a.1.abs().total_cmp(&b.1.abs())) {
            let (share, start) =
                (gap.abs() / error, Seconds::new(agreement.periods[at].start as i64));
            let suspect = if at == 0 && gap > 0.0 {
                Self::EmptyStart(share)
            } else {
                Self::OnePeriod(share, start)
            };
            found.push((share - 1.0 / agreement.periods.len() as f64, suspect));
        }

        let mut by_user = BTreeMap::<Label, f64>::new();
        for run in schedule.runs() {
            if let Some((user, logged)) = run.job.submission.user.zip(run.job.eligible_wait()) {
                *by_user.entry(user).or_default() += (logged - run.wait()).as_f64();
            }
        }
        let error = by_user.values().map(|gap| gap.abs()).sum::<f64>().max(1.0);
        if let Some((&user, gap)) = by_user.iter().max_by(|a, b| a.1.abs().total_cmp(&b.1.abs())) {
            let share = gap.abs() / error;
            found.push((share - 1.0 / by_user.len() as f64, Self::OneUser(share, user)));
        }

        let unlimited = jobs.iter().filter(|job| job.submission.limit().is_none()).count();
        let unlimited = unlimited as f64 / jobs.len().max(1) as f64;
        found.push((unlimited, Self::NoLimits(unlimited)));
        let groups = schedule.machine().into_iter().flat_map(|machine| &machine.site().nodes);
        if let Some(usable) = groups.max_by_key(|group| group.cpus).and_then(|group| group.usable) {
            found.push((0.9 - usable, Self::LittleUsable(usable)));
        }
        if jobs.iter().all(|job| job.submission.eligible.is_none()) {
            found.push((0.5 * idle, Self::NoEligibility));
        }
        found.retain(|one| one.0 >= 0.1);
        found.sort_by(|a, b| b.0.total_cmp(&a.0));
        found.into_iter().map(|one| one.1).collect()
    }
}
