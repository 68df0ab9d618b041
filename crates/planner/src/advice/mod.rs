//! What users should ask for, from what their programs used.
//!
//! Advice is for a program's user, who knows what its next run will do. Nothing here changes a job.
//!
//! ```
//! use planner::advice::{Advisor, Dialect};
//! use predict_core::jobs::*;
//!
//! // It asks for a day and 64 GiB, and needs an hour and about 5 GiB.
//! let run = |id: u64| Job {
//!     submission: Submission::new(JobId(id), Seconds::DAY * id as i64, 1)
//!         .with_name("fit")
//!         .with_request(Seconds::DAY)
//!         .with_amount(Resource::MEMORY, 64 << 30),
//!     outcome: Outcome::new(Seconds::HOUR, Status::Completed).with_peak_memory((5_000 + id) << 20),
//! };
//! let jobs: Vec<Job> = (0..60).map(run).collect();
//!
//! let advice = Advisor::default().advise(&jobs, &|_| None);
//! assert_eq!(advice.programs[0].trial.failed, 0);
//! assert!(advice.programs[0].lines(Dialect::Sbatch).contains("#SBATCH --time=01:30:00"));
//! ```

mod gain;
mod lines;
mod request;
mod trial;

use predict_core::jobs::{Job, Label};
use runtime_ml::memory::FailureCost;
use sched_sim::logged::{Grouping, USUAL_RUNS, runs_by_program};

pub use self::gain::SiteGain;
pub use self::lines::Dialect;
pub use self::request::{Amount, Request};
pub use self::trial::{Savings, Trial};

/// How advice is made.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Advisor {
    /// Which jobs are runs of one program.
    pub grouping: Grouping,
    /// What running out of memory costs. By default, [`FailureCost::BY_HAND`].
    pub failure_cost: FailureCost,
}

impl Default for Advisor {
    fn default() -> Self {
        Self { grouping: Grouping::Scripts, failure_cost: FailureCost::BY_HAND }
    }
}

/// The advice for a log.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Advice {
    /// The programs that should ask for something else, with the most to gain first.
    pub programs: Vec<ProgramAdvice>,
    /// How many more ran often enough, and have nothing to change that the log shows.
    pub unchanged_programs: usize,
    /// How many jobs are of programs that ran too seldom.
    pub jobs_without_advice: usize,
    /// The trials of all the programs together, with those that are not listed.
    pub trial: Trial,
}

/// The advice for one program.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct ProgramAdvice {
    /// Whose it is.
    pub user: Option<String>,
    /// Its latest name. With none, it is the user's jobs of this request.
    pub program: Option<String>,
    /// How often it ran.
    pub runs: usize,
    /// What it asked for, used and should ask for, from all its runs.
    #[cfg_attr(feature = "serde", serde(flatten))]
    pub request: Request,
    /// What that would have saved over all its runs.
    pub saves: Savings,
    /// How the advice from its first two thirds of runs did on the last third.
    pub trial: Trial,
}

impl Advisor {
    /// The fewest runs that get advice.
    pub const LEAST_RUNS: usize = USUAL_RUNS;

    /// For the processes of a workflow manager, which retries a task by itself.
    pub fn for_workflows() -> Self {
        Self { grouping: Grouping::Processes, failure_cost: FailureCost::default() }
    }

    /// Sets [`failure_cost`](Self::failure_cost).
    #[must_use]
    pub const fn with_failure_cost(self, failure_cost: FailureCost) -> Self {
        Self { failure_cost, ..self }
    }

    /// The advice for `jobs`, which are in submit order. `name` gives the names of users and programs.
    pub fn advise(&self, jobs: &[Job], name: &dyn Fn(Label) -> Option<String>) -> Advice {
        let name = |label: Label| name(label).unwrap_or_else(|| label.get().to_string());
        let mut advice = Advice {
            programs: Vec::new(),
            unchanged_programs: 0,
            jobs_without_advice: jobs.len(),
            trial: Trial::default(),
        };
        for (program, runs) in runs_by_program(jobs, self.grouping) {
            let (earlier, later) = runs.split_at(2 * runs.len() / 3);
            // The earlier runs need only be as many as two thirds of the fewest are.
            let tried = Request::of(earlier, 2 * USUAL_RUNS / 3, self.failure_cost);
            let trial = Trial::of(&tried, later);
            let request = Request::of(&runs, USUAL_RUNS, self.failure_cost);
            advice.jobs_without_advice -= runs.len();
            advice.trial.add(&trial);
            if !request.is_changed() {
                advice.unchanged_programs += 1;
                continue;
            }
            advice.programs.push(ProgramAdvice {
                user: runs[0].submission.user.map(name),
                program: program.map(name),
                runs: runs.len(),
                saves: Trial::of(&request, &runs).saved,
                request,
                trial,
            });
        }
        // Users change what they run under one request, which only the trials show.
        let Trial { jobs: tried, failed, out_of_memory, .. } = advice.trial;
        let too_long = (failed - out_of_memory) as f64 / tried.max(1) as f64;
        let times = advice.programs.iter_mut().filter_map(|it| it.request.time.as_mut());
        for time in times.filter(|time| time.advised.is_some()) {
            time.risk = time.risk.map(|risk| risk.max(too_long));
        }
        advice.programs.sort_by(|a, b| b.saves.worth().total_cmp(&a.saves.worth()));
        advice
    }
}
