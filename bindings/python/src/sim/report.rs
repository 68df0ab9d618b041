//! A report's findings, and advice on what programs should ask for.

use std::num::NonZeroUsize;

use foresched::formats::jobs::{Format, JobLog};
use foresched::planner::advice::{Advisor, Dialect};
use foresched::planner::report::{Caveat, Findings, ForecastQuality, Report};
use foresched::sim::fit::Suspect;
use pyo3::prelude::*;
use serde_json::{Map, Value, json};

use super::replay::repeats;
use super::site::{Known, Site};
use crate::convert::options::Options;
use crate::convert::output::Plain;
use crate::convert::{choose, refused};
use crate::jobs::{Jobs, placed_on};
use crate::watch::Watch;

const DIALECTS: [(&str, Dialect); 2] =
    [("sbatch", Dialect::Sbatch), ("nextflow", Dialect::Nextflow)];

#[pyfunction]
pub(crate) fn report(jobs: Jobs, options: Options<'_>) -> PyResult<(Site, Plain)> {
    let (described, known) = (options.get::<Site>("site")?, Known::new(&options)?);
    let (repeats, seed) = (repeats(&options)?, options.or_default("seed")?);
    let watch = Watch::new(&options)?;
    watch.run_aside(options.py(), || {
        let names = |label| jobs.name(label);
        let mut report = Report::default()
            .with_names(&names)
            .with_unrun_jobs(jobs.log().map_or(0, JobLog::unrun_jobs))
            .with_seed(seed);
        if let Some(repeats) = repeats {
            report = report.with_repeats(repeats);
        }
        let report = match &described {
            Some(Site(machine)) => report.on(machine),
            None => report.with_fit(known.fit(&jobs)),
        };
        let found = report.run(jobs.all(), &watch).map_err(refused)?;
        Ok((Site(found.machine.clone()), Plain(findings(&found, &jobs))))
    })
}

fn findings(found: &Findings<'_>, jobs: &Jobs) -> Value {
    let machine = &found.machine;
    let waited = found.why_jobs_waited.iter().flat_map(|waited| {
        waited.seconds.iter().map(|(reason, seconds)| {
            json!({"partition": waited.partition, "reason": reason.describe(machine), "seconds": seconds})
        })
    });
    let rejections =
        found.rejections.iter().map(|(why, &count)| (why.describe(Some(machine)), count.into()));
    json!({
        "gains": found.gains.as_ref().ok(),
        "obstacle": found.gains.as_ref().err(),
        "verdict": found.verdict().ok().map(|(_, verdict)| verdict),
        "choice": found.choice,
        "agreement": found.agreement,
        "held_out": found.held_out,
        "caveats": Value::from_iter(found.caveats.iter().map(|it| caveat(it, jobs))),
        "suspects": Value::from_iter(found.suspects.iter().map(|it| suspect(it, jobs))),
        "rejections": Map::from_iter(rejections),
        "why_jobs_waited": Value::from_iter(waited),
        "waste": found.waste,
        "misses": found.forecasts.as_ref().ok().map(ForecastQuality::misses),
    })
}

fn caveat(caveat: &Caveat, table: &Jobs) -> Value {
    match caveat {
        Caveat::Unrun { jobs, share } => json!({"kind": "unrun", "jobs": jobs, "share": share}),
        Caveat::Suspect(found) => suspect(found, table),
        Caveat::ShortLog { seconds } => json!({"kind": "short_log", "seconds": seconds}),
        other => json!({"kind": kind(other)}),
    }
}

fn suspect(suspect: &Suspect, jobs: &Jobs) -> Value {
    let kind = kind(suspect);
    match *suspect {
        Suspect::Rejected(share)
        | Suspect::RoomLeftIdle(share)
        | Suspect::EmptyStart(share)
        | Suspect::NoLimits(share)
        | Suspect::LittleUsable(share) => json!({"kind": kind, "share": share}),
        Suspect::TooSmall(factor) => json!({"kind": kind, "factor": factor}),
        Suspect::OnePeriod(share, start) => {
            json!({"kind": kind, "share": share, "start": start.as_f64()})
        }
        Suspect::OneUser(share, user) => {
            json!({"kind": kind, "share": share, "user": jobs.name_or_number(user)})
        }
        _ => json!({"kind": kind}),
    }
}

/// The name of an enum's variant, in snake case. It covers those that the library may add.
fn kind(variant: &impl std::fmt::Debug) -> String {
    let mut name = String::new();
    for letter in format!("{variant:?}").chars().take_while(char::is_ascii_alphabetic) {
        if letter.is_ascii_uppercase() && !name.is_empty() {
            name.push('_');
        }
        name.push(letter.to_ascii_lowercase());
    }
    name
}

#[pyfunction]
pub(crate) fn advise(jobs: Jobs, options: Options<'_>) -> PyResult<Plain> {
    let dialect = match options.get::<String>("dialect")? {
        Some(name) => choose("dialect", &name, DIALECTS)?,
        None if jobs.log().is_some_and(|log| log.format == Format::Nextflow) => Dialect::Nextflow,
        None => Dialect::Sbatch,
    };
    let mut advisor =
        if dialect == Dialect::Nextflow { Advisor::for_workflows() } else { Advisor::default() };
    advisor.failure_cost = options.failure_cost()?.unwrap_or(advisor.failure_cost);
    let has_machine =
        options.get::<Site>("site")?.is_some() || options.get::<u32>("procs")?.is_some();
    let settings = has_machine.then(|| jobs.settings(&options)).transpose()?;
    let repeats = repeats(&options)?.unwrap_or(NonZeroUsize::MIN);
    let (seed, watch) = (options.or_default("seed")?, Watch::new(&options)?);
    watch.run_aside(options.py(), || {
        let log = jobs.with_whole_peaks();
        let advice = advisor.advise(&log, &|label| jobs.name(label));
        let gain = settings.map(|settings| {
            let log = placed_on(log, settings.machine.as_ref());
            advisor.site_gain(&log, &settings, repeats, seed, &watch)
        });
        let Plain(mut all) = Plain::of(&advice)?;
        for (place, program) in advice.programs.iter().enumerate() {
            all["programs"][place]["lines"] = program.lines(dialect).into();
        }
        all["site_gain"] = json!(gain.transpose().map_err(refused)?);
        Ok(Plain(all))
    })
}
