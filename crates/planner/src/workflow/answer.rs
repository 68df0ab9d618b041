//! What is said of a run's finish.

use std::ops::Range;

use predict_core::Probability;
use predict_core::jobs::Seconds;

use super::draws::{Draw, Model};
use super::present::State;

/// When a run will finish, or why that cannot be said.
#[derive(Clone, Debug, PartialEq)]
pub enum Finish {
    /// Every task has ended, and the run did at this time.
    Ended(Seconds),
    /// The range of its finish.
    Forecast(Box<FinishForecast>),
    /// Something that decides the finish has never been seen.
    Unknown(Unknown),
}

/// Why there is no forecast, and what can still be said.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Unknown {
    /// What is missing.
    pub lack: Lack,
    /// With nine chances in ten the run ends after this, even if all that is unknown takes no time.
    pub not_before: Seconds,
}

/// What a forecast would have needed.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Lack {
    /// No earlier run has any of this one's programs, and its own tasks do not yet show them all.
    History,
    /// No task of these programs has been seen to end, in an earlier run or in this one.
    Programs(Vec<String>),
    /// No earlier run has a makespan or starts, and no task of this one has started, so the time
    /// between tasks is unknown.
    Overhead,
}

/// The distribution of a run's finish.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct FinishForecast {
    /// Equally likely finishes, in order.
    ends: Vec<Seconds>,
    /// When the run began, or is taken to.
    pub start: Seconds,
    /// How many earlier runs were drawn on.
    pub earlier_runs: usize,
    /// Each task's chance of being on the critical path, by its place. That path runs back from the
    /// task that ends last, through the parent that ended last.
    pub critical: Vec<f64>,
    /// In the order in which they can first run.
    pub programs: Vec<ProgramForecast>,
    /// The mean seconds from now on that the critical path spends between tasks: in overhead, or
    /// waiting for processors.
    pub between_tasks: f64,
    /// One way for the run to go that ends at the tenth percentile.
    pub early: Scenario,
    /// One that ends at the median.
    pub likely: Scenario,
    /// One that ends at the upper bound.
    pub late: Scenario,
}

/// One program's part in a forecast.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct ProgramForecast {
    /// Its name.
    pub name: String,
    /// The places of its tasks.
    pub tasks: Vec<usize>,
    /// How many of them have ended.
    pub ended: usize,
    /// How many are running.
    pub running: usize,
    /// When the last of them ends in the [likely](FinishForecast::likely) scenario.
    pub likely_end: Seconds,
    /// The chance that one of them is on the critical path.
    pub critical: f64,
    /// The mean seconds from now on that the critical path spends in them.
    pub critical_time: f64,
}

/// When each task runs, by its place.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Scenario {
    /// From its start to its end.
    pub tasks: Vec<Range<Seconds>>,
}

impl Scenario {
    /// From the first start to the last end among the tasks of `program`.
    pub fn span(&self, program: &ProgramForecast) -> Range<Seconds> {
        let spans = program.tasks.iter().filter_map(|&task| self.tasks.get(task).cloned());
        spans
            .reduce(|all, task| all.start.min(task.start)..all.end.max(task.end))
            .unwrap_or_default()
    }
}

impl Finish {
    /// The lower bound, the median and the upper bound. For a run that has ended, all are its end.
    pub fn range(&self) -> Option<[Seconds; 3]> {
        match self {
            Self::Ended(end) => Some([*end; 3]),
            Self::Forecast(it) => Some([it.lower(), it.median(), it.upper()]),
            Self::Unknown(_) => None,
        }
    }

    /// The forecast, if there is one.
    pub fn forecast(&self) -> Option<&FinishForecast> {
        if let Self::Forecast(forecast) = self { Some(forecast) } else { None }
    }

    /// The chance that the run has ended by `deadline`, if that can be said.
    pub fn chance_by(&self, deadline: Seconds) -> Option<f64> {
        match self {
            Self::Ended(end) => Some(f64::from(*end <= deadline)),
            Self::Forecast(forecast) => Some(forecast.chance_by(deadline)),
            Self::Unknown(_) => None,
        }
    }
}

const EARLY: f64 = 0.1;

fn rank(count: usize, level: f64) -> usize {
    ((level * count as f64) as usize).min(count - 1)
}

impl FinishForecast {
    /// The time that the run is as likely to end before as after.
    pub fn median(&self) -> Seconds {
        self.quantile(Probability::P50)
    }

    /// The time by which it ends with nine chances in ten.
    pub fn upper(&self) -> Seconds {
        self.quantile(Probability::P90)
    }

    /// The time before which it ends with one chance in ten.
    pub fn lower(&self) -> Seconds {
        self.ends[rank(self.ends.len(), EARLY)]
    }

    /// The time by which it ends with probability `level`. Levels past 99% are beyond its draws.
    pub fn quantile(&self, level: Probability) -> Seconds {
        self.ends[rank(self.ends.len(), level.get())]
    }

    /// The chance that it has ended by `deadline`.
    pub fn chance_by(&self, deadline: Seconds) -> f64 {
        self.ends.partition_point(|&end| end <= deadline) as f64 / self.ends.len() as f64
    }

    pub(super) fn of(model: &Model<'_>) -> Self {
        let (present, draws) = (model.present, model.draws());
        let mut program_of = vec![0; present.states.len()];
        let mut programs = Vec::new();
        for (place, program) in model.programs.iter().enumerate() {
            program.tasks.iter().for_each(|&task| program_of[task] = place);
            let states = program.tasks.iter().map(|&task| present.states[task]);
            programs.push(ProgramForecast {
                name: program.name.into(),
                tasks: program.tasks.clone(),
                ended: states.clone().filter_map(State::runtime).count(),
                running: states.filter(|state| matches!(state, State::Running { .. })).count(),
                likely_end: Seconds::ZERO,
                critical: 0.0,
                critical_time: 0.0,
            });
        }

        let share = 1.0 / draws.len() as f64;
        let (mut critical, mut between_tasks) = (vec![0.0; program_of.len()], 0.0);
        let (mut ends, mut last_counted) = (Vec::new(), vec![usize::MAX; programs.len()]);
        model.play(&draws, |playout, runtimes, end| {
            let mut between = end - present.now;
            for task in playout.critical_path(runtimes) {
                let (start, program) = (playout.starts[task], program_of[task]);
                let left = (start + runtimes[task] - start.max(present.now)).max(0.0);
                critical[task] += share;
                between -= left;
                programs[program].critical_time += share * left;
                if std::mem::replace(&mut last_counted[program], ends.len()) != ends.len() {
                    programs[program].critical += share;
                }
            }
            between_tasks += share * between.max(0.0);
            ends.push(end.max(present.now));
        });

        let mut ranked = Vec::from_iter(ends.into_iter().zip(draws));
        ranked.sort_by(|a, b| a.0.total_cmp(&b.0));
        let [early, likely, late] =
            [EARLY, 0.5, 0.9].map(|level| scenario(model, ranked[rank(ranked.len(), level)].1));
        programs.iter_mut().for_each(|program| program.likely_end = likely.span(program).end);
        Self {
            ends: ranked.iter().map(|&(end, _)| present.time(end)).collect(),
            start: present.origin,
            earlier_runs: model.runs.len(),
            critical,
            programs,
            between_tasks,
            early,
            likely,
            late,
        }
    }
}

fn scenario(model: &Model<'_>, draw: Draw) -> Scenario {
    let mut tasks = Vec::new();
    model.play(&[draw], |playout, runtimes, _| {
        let span =
            |(&start, runtime)| model.present.time(start)..model.present.time(start + runtime);
        tasks.extend(playout.starts.iter().zip(runtimes).map(span));
    });
    Scenario { tasks }
}
