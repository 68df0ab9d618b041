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
use planner::factor::FactorChoice;
use planner::report::{ForecastQuality, Gains, Misses, Verdict, WasteSummary};
use sched_sim::fit::{Agreement, Obstacle};
use serde::Serialize;
use trace_formats::text::printable;

pub(crate) use self::answer::evidence;
use self::machine::Pictures;
use self::matching::Matching;
use self::reasons::Reasons;
use super::simulate::repeats;
use super::site::Known;
use crate::context::Context;
use crate::job_log::LogOptions;
use crate::page::{Page, Section};
use crate::progress::Bars;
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
    /// How many runs of each policy the confidence intervals rest on [default: 5, or fewer if the
    /// interval is already narrow]
    #[arg(long, value_name = "N", value_parser = repeats)]
    repeats: Option<NonZeroUsize>,
    #[command(flatten)]
    log: LogOptions,
}

impl Report {
    pub(crate) fn run(mut self, context: &mut Context) -> Result<()> {
        let described =
            self.site.as_ref().map(|path| context.read(path, trace_formats::site::read));
        let (described, configured) = (described.transpose()?, self.known.configuration(context)?);
        let log = self.log.in_full().read_jobs(context)?;
        context.check_output(&self.out)?;

        let names = |label| log.name(label).map(String::from);
        let report = planner::report::Report::default()
            .with_names(&names)
            .with_unrun_jobs(log.unrun_jobs())
            .with_seed(context.seed);
        let report = self.repeats.map_or(report, |repeats| report.with_repeats(repeats));
        let report = match &described {
            Some(machine) => report.on(machine),
            None => report.with_fit(self.known.fit(&log, configured.as_ref())),
        };
        let pictures = Pictures::default();
        let found = report.run_and_inspect(&log.jobs, &Bars, |contender, schedule| {
            pictures.take(contender, schedule)
        })?;

        let (matching, reasons) = (Matching { found: &found, log: &log }, Reasons::of(&found));
        let misses = found.forecasts.as_ref().ok().map(ForecastQuality::misses);
        let (mut findings, mut sections, mut details) = (Vec::new(), Vec::new(), Vec::new());
        if let Ok(gains) = &found.gains {
            findings.extend(answer::findings(gains, found.choice.as_ref()));
            findings.push(matching.finding());
            let [policies, who] = gains::sections(gains)?;
            sections.push(who);
            details.push(policies);
            details.extend(gains::rivals(gains, &found.machine.site().priority));
            details.push(matching.section()?);
        } else {
            sections.push(matching.section()?);
        }
        findings.extend(reasons.finding());
        findings.extend(waste::finding(&found.waste));
        findings.extend(misses.and_then(forecasts::finding));
        if !findings.is_empty() {
            sections.insert(0, Section::new("In short").list(findings.clone()));
        }
        details.push(reasons.section()?);
        details.extend([waste::by_owner(&found.waste), waste::advice(&found.waste)]);
        details.extend(workload::sections(&log)?);
        details.extend(forecasts::sections(&found.forecasts)?);
        details.extend(pictures.sections()?);
        sections.extend(details.into_iter().map(Section::folded));

        let (jobs, skipped) = (count(log.jobs.len()), count(log.skipped_total()));
        let page = Page {
            title: "What would runtime prediction do for this cluster?".into(),
            source: format!("{}: {jobs} jobs, and {skipped} records skipped", context.source()),
            answer: match found.verdict() {
                Ok((gains, verdict)) => answer::verdict(&found, gains, verdict),
                Err(obstacle) => answer::no_verdict(obstacle, &found.agreement),
            },
            caveats: matching.caveats(),
            sections,
        };
        page.save(context, &self.out)?;
        context.print(&Summary {
            answer: page.answer,
            caveats: page.caveats,
            findings,
            site: found.machine.site(),
            obstacle: found.gains.as_ref().err(),
            agreement: &found.agreement,
            held_out: found.held_out.as_ref(),
            suspects: matching.suspects(),
            gains: found.gains.as_ref().ok(),
            verdict: found.verdict().ok().map(|(_, verdict)| verdict),
            choice: found.choice.as_ref(),
            why_jobs_waited: reasons,
            waste: &found.waste,
            misses,
        })
    }
}

/// What the page says, with the figures behind it.
#[derive(Serialize)]
struct Summary<'a> {
    answer: String,
    caveats: Vec<String>,
    findings: Vec<String>,
    site: &'a sched_sim::site::Site,
    obstacle: Option<&'a Obstacle>,
    agreement: &'a Agreement,
    held_out: Option<&'a Agreement>,
    suspects: Vec<String>,
    gains: Option<&'a Gains>,
    verdict: Option<Verdict>,
    choice: Option<&'a FactorChoice>,
    why_jobs_waited: Reasons,
    waste: &'a WasteSummary,
    misses: Option<Misses>,
}

impl Display for Summary<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut opening = self.answer.split("\n\n").chain(self.caveats.iter().map(String::as_str));
        opening.try_for_each(|text| writeln!(f, "{}\n", printable(text)))?;
        self.findings.iter().try_for_each(|text| writeln!(f, "- {}", printable(text)))
    }
}
