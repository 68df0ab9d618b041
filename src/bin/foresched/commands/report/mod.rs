mod answer;
mod forecasts;
mod gains;
mod machine;
mod matching;
mod reasons;
mod waste;
mod workload;

use std::fmt::{self, Display};
use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::Result;
use predict_core::Progress;
use sched_sim::logged::why_jobs_waited;
use sched_sim::{Settings, infer_requests};
use serde::Serialize;
use trace_formats::text::printable;

use self::forecasts::{Forecasts, Misses};
use self::gains::Gains;
use self::matching::Matching;
use self::reasons::Reasons;
use self::waste::Wasted;
use super::evaluate::Setup;
use super::simulate::{Rules, repeats};
use super::site::Known;
use crate::context::Context;
use crate::job_log::LogOptions;
use crate::learned_options::LearnedOptions;
use crate::page::{Page, Section};
use crate::progress::Bar;
use crate::units::count;

const EXAMPLES: &str = "Examples:
  foresched report sacct.psv --out report.html
  foresched report sacct.psv --site site.toml --out report.html";

/// Write one page on why a cluster's jobs wait, and what priorities from forecasts would change
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Report {
    /// Where to write the page, which opens offline
    #[arg(long, value_name = "FILE.html")]
    out: PathBuf,
    /// A description from `foresched site`, to use as it is [default: one is fitted to the log]
    #[arg(long, value_name = "SITE.toml", conflicts_with = "Known")]
    site: Option<PathBuf>,
    #[command(flatten)]
    known: Known,
    /// How many runs of each policy the confidence intervals rest on
    #[arg(long, value_name = "N", default_value = "5", value_parser = repeats)]
    repeats: NonZeroUsize,
    #[command(flatten)]
    log: LogOptions,
}

/// A part of the report, or why the log cannot support it.
type Part<T> = Result<T, String>;

impl Report {
    pub(crate) fn run(mut self, context: &mut Context) -> Result<()> {
        let described =
            self.site.as_ref().map(|path| context.read(path, trace_formats::site::read));
        let (described, configured) = (described.transpose()?, self.known.configuration(context)?);
        let (log, seed) = (self.log.in_full().read_jobs(context)?, context.seed);
        context.check_output(&self.out)?;
        let setup =
            Setup { learned: LearnedOptions::default().predictor(seed)?, encoding: None, seed };

        let is_guessed = described.is_none() && configured.is_none();
        let (machine, held_out) = match described {
            Some(machine) => (machine, None),
            None => self.known.with_fit(&log, configured.as_ref(), |fit| {
                let (fitted, held_out) = rayon::join(
                    || fit.run(&log.jobs, &mut Bar::new("fitting the site")),
                    || fit.hold_out(&log.jobs, &mut Bar::new("fitting its first half")),
                );
                anyhow::Ok((fitted?.machine, held_out?))
            })?,
        };
        let mut jobs = log.jobs.clone();
        infer_requests(&mut jobs, &machine);
        let mut bar = Bar::new("finding why jobs waited");
        bar.report(0, 2)?;
        let waited = why_jobs_waited(&jobs, &machine);
        bar.report(1, 2)?;
        let (reasons, waste) = (Reasons::of(&waited, &machine), Wasted::of(&log));
        drop(bar);

        let rules = Rules::new(Settings::on(machine.clone()), setup.learned.clone());
        let matching =
            Matching::simulate(&jobs, &log, &machine, &rules, &waited, held_out, &self.known)?;
        let simulate = || Gains::simulate(&jobs, &log, &rules, self.repeats, seed);
        let gains = matching.obstacle.is_none().then(simulate).transpose()?;
        let forecasts = Forecasts::score(&log.jobs, &setup)?;

        let misses = forecasts.as_ref().ok().map(Forecasts::misses);
        let mut findings = gains.as_ref().map(answer::findings).unwrap_or_default();
        findings.extend(gains.as_ref().map(|_| matching.finding()));
        findings.extend(
            [reasons.finding(), waste.finding(), misses.and_then(Misses::finding)]
                .into_iter()
                .flatten(),
        );
        let mut sections = Vec::from_iter(
            (!findings.is_empty()).then(|| Section::new("In short").list(findings.clone())),
        );
        sections.extend(gains.as_ref().map(Gains::sections).transpose()?.into_iter().flatten());
        sections.extend([matching.section(&machine, &log)?, reasons.section()?]);
        sections.extend(waste.sections());
        sections.extend(workload::sections(&log)?);
        sections.extend(forecasts::sections(&forecasts)?);
        sections.extend(gains.as_ref().map(Gains::pictures).transpose()?.into_iter().flatten());

        let (jobs, skipped) = (count(log.jobs.len()), count(log.skipped_total()));
        let page = Page {
            title: "What would runtime prediction do for this cluster?".into(),
            source: format!("{}: {jobs} jobs, and {skipped} records skipped", context.source()),
            answer: gains.as_ref().map_or_else(|| answer::no_verdict(&matching), answer::verdict),
            caveats: matching.caveats(is_guessed),
            sections,
        };
        page.save(context, &self.out)?;
        context.print(&Findings {
            answer: page.answer,
            caveats: page.caveats,
            findings,
            site: machine.site(),
            matching,
            gains,
            why_jobs_waited: reasons,
            waste,
            misses,
        })
    }
}

/// What the page says, with the figures behind it.
#[derive(Serialize)]
struct Findings<'a> {
    answer: String,
    caveats: Vec<String>,
    findings: Vec<String>,
    site: &'a sched_sim::site::Site,
    #[serde(flatten)]
    matching: Matching,
    /// `None` if there is an obstacle.
    gains: Option<Gains>,
    why_jobs_waited: Reasons,
    waste: Wasted,
    misses: Option<Misses>,
}

impl Display for Findings<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut opening = [&self.answer].into_iter().chain(&self.caveats);
        opening.try_for_each(|text| writeln!(f, "{}\n", printable(text)))?;
        self.findings.iter().try_for_each(|text| writeln!(f, "- {}", printable(text)))
    }
}
