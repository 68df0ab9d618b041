//! One simulation, and comparisons of policies or of sites.

use std::borrow::Cow;
use std::num::NonZeroUsize;
use std::sync::{Arc, OnceLock};

use foresched::planner::compare::{Breakdown, Contender, Replay};
use foresched::predict::jobs::Job;
use foresched::sim::correction::{AskAgain, Correction, Doubling, Stepped, ToRequest};
use foresched::sim::workload::scale_load;
use foresched::sim::{HardLimit, Settings};
use pyo3::prelude::*;

use super::contender::{Choice, contender};
use super::schedule::Runs;
use super::site::Site;
use crate::convert::options::Options;
use crate::convert::output::{Arrays, Plain};
use crate::convert::{choose, choose_displayed, refused};
use crate::jobs::{Jobs, placed_on};
use crate::watch::Watch;

const BREAKDOWNS: [Breakdown; 4] =
    [Breakdown::Size, Breakdown::Length, Breakdown::Partition, Breakdown::Cause];
const HARD_LIMITS: [(&str, HardLimit); 2] =
    [("median", HardLimit::Median), ("upper", HardLimit::Upper)];
const MAX_REPEATS: usize = 1_000;

type Choices = (Choice, Option<Choice>);

#[pyfunction]
pub(crate) fn simulate<'py>(
    jobs: Jobs,
    choices: Choices,
    options: Options<'py>,
) -> PyResult<(Plain, Arrays<'py>)> {
    let work = Work::new(&jobs, jobs.settings(&options)?, vec![choices], &options)?;
    let (explains, runs) = (options.or_default("explain")?, OnceLock::new());
    let comparison = work.watch.run(options.py(), || {
        let Work { replay, contenders, watch, .. } = &work;
        let compared =
            replay.compare_and_inspect(&work.jobs()?, contenders, watch, |_, schedule| {
                runs.get_or_init(|| {
                    Runs::of(schedule, jobs.all().len(), |id| jobs.row(id), explains)
                });
                Ok::<_, foresched::planner::Error>(())
            });
        compared.map_err(refused)
    })?;
    let runs = runs.into_inner().ok_or_else(|| refused("the simulation gave no schedule"))?;
    Ok((Plain::of(comparison.results.first())?, runs.into_arrays(options.py())?))
}

#[pyfunction]
pub(crate) fn compare(jobs: Jobs, choices: Vec<Choices>, options: Options<'_>) -> PyResult<Plain> {
    let work = Work::new(&jobs, jobs.settings(&options)?, choices, &options)?;
    work.watch.run_aside(options.py(), || {
        Plain::of(
            work.replay.compare(&work.jobs()?, &work.contenders, &work.watch).map_err(refused)?,
        )
    })
}

#[pyfunction]
pub(crate) fn compare_sites(
    jobs: Jobs,
    sites: Vec<(String, Site)>,
    choices: Vec<Choices>,
    options: Options<'_>,
) -> PyResult<Plain> {
    let sites = Vec::from_iter(sites.into_iter().map(|(name, Site(machine))| (name, machine)));
    let [(_, baseline), _, ..] = &sites[..] else {
        return Err(refused("sites: expected two or more"));
    };
    let work = Work::new(&jobs, Settings::on(baseline.clone()), choices, &options)?;
    work.watch.run_aside(options.py(), || {
        let (Work { replay, contenders, watch, .. }, name) =
            (&work, |user| jobs.name_or_number(user));
        let compared = replay.compare_sites(&work.jobs()?, &sites, contenders, &name, watch);
        Plain::of(compared.map_err(refused)?)
    })
}

/// What the options of a replay come to.
struct Work<'a> {
    table: &'a Jobs,
    replay: Replay,
    contenders: Vec<Contender>,
    load: Option<f64>,
    watch: Watch,
}

impl<'a> Work<'a> {
    fn new(
        table: &'a Jobs,
        settings: Settings,
        choices: Vec<Choices>,
        options: &Options<'_>,
    ) -> PyResult<Self> {
        if table.all().is_empty() {
            return Err(refused("there are no jobs"));
        }
        let (load, watch) = (options.get("load")?, Watch::new(options)?);
        let mut replay =
            Replay::new(with_rules(settings, options)?).with_learned(options.learned()?);
        replay.repeats = repeats(options)?.unwrap_or(replay.repeats);
        options.set("seed", &mut replay.seed)?;
        replay.depth = options.get("depth")?;
        (replay.has_feedback, replay.is_as_logged) =
            (options.or_default("feedback")?, load.is_none());
        for name in options.or_default::<Vec<String>>("by")? {
            replay = replay.by(choose_displayed("by", &name, BREAKDOWNS)?);
        }
        let contenders = choices.into_iter().map(|choices| contender(choices, table, &watch));
        Ok(Self { table, replay, contenders: contenders.collect::<PyResult<_>>()?, load, watch })
    }

    fn jobs(&self) -> PyResult<Cow<'a, [Job]>> {
        let mut jobs = placed_on(self.table.all().into(), self.replay.settings.machine.as_ref());
        if let Some(factor) = self.load {
            scale_load(jobs.to_mut(), factor).map_err(refused)?;
        }
        Ok(jobs)
    }
}

pub(super) fn repeats(options: &Options<'_>) -> PyResult<Option<NonZeroUsize>> {
    match options.get::<NonZeroUsize>("repeats")? {
        Some(repeats) if repeats.get() > MAX_REPEATS => {
            Err(refused(format_args!("repeats: expected 1 to {MAX_REPEATS}, found {repeats}")))
        }
        repeats => Ok(repeats),
    }
}

/// Sets the rules for limits and corrections.
pub(super) fn with_rules(mut settings: Settings, options: &Options<'_>) -> PyResult<Settings> {
    options.set("overrun", &mut settings.overrun)?;
    if let Some(name) = options.get::<String>("hard_limit")? {
        settings.hard_limit = Some(choose("hard_limit", &name, HARD_LIMITS)?);
    }
    if let Some(name) = options.get::<String>("correction")? {
        let corrections: [(_, Arc<dyn Correction>); 4] = [
            ("request", Arc::new(ToRequest)),
            ("stepped", Arc::new(Stepped)),
            ("doubling", Arc::new(Doubling)),
            ("ask-again", Arc::new(AskAgain)),
        ];
        settings.correction = choose("correction", &name, corrections)?;
    }
    Ok(settings)
}
