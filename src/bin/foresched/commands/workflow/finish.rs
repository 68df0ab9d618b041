//! The options and the files of `workflow finish`.

use std::collections::HashSet;
use std::fs;
use std::num::NonZeroU32;
use std::path::PathBuf;

use anyhow::{Context as _, Result};
use foresched::files::expand;
use jiff::{Span, SpanRelativeTo, Timestamp};
use planner::workflow::{FinishForecast, History};
use predict_core::jobs::Seconds;
use predict_core::workflow::Run;
use trace_formats::text::inert_cell;
use trace_formats::wfformat;

use super::page::page;
use super::result::{Outcome, WhatIf};
use crate::context::{self, Context, input_name, note, usage};

const EXAMPLES: &str = "Examples:
  foresched workflow finish run.json --history earlier-runs/
  foresched workflow finish run.json --history runs/*.json --now now --deadline 6h --report run.html
  foresched workflow finish run.json --history earlier-runs/ --procs 256 --scale blastall=0.5";

/// When a run will finish: before it starts, or from the tasks that have started and ended
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct FinishCommand {
    /// The run, in WfFormat. A task with `executedAt` has started, and one with `runtimeInSeconds`
    /// has ended
    #[arg(value_name = "RUN.json")]
    run: PathBuf,
    /// Whole earlier runs of any size, as files or folders
    #[arg(long, value_name = "FILE", num_args = 1..)]
    history: Vec<PathBuf>,
    /// The moment of the forecast: Unix seconds, a date such as 2024-03-04T08:00Z, a length from the
    /// run's start such as 90m, `start` or `now`. All that happened later is ignored [default: the
    /// run's last event]
    #[arg(long, value_name = "TIME", value_parser = moment)]
    now: Option<Moment>,
    /// Give the chance of finishing by this time, which is written as for --now
    #[arg(long, value_name = "TIME", value_parser = moment)]
    deadline: Option<Moment>,
    /// What if the run had this many processors from now on
    #[arg(long, value_name = "N")]
    procs: Option<NonZeroU32>,
    /// What if a program's tasks that have yet to start took this many times as long
    #[arg(long, value_name = "PROGRAM=FACTOR", value_parser = scaling)]
    scale: Vec<(String, f64)>,
    /// Write each task's likely start and end, and its chance of being on the critical path, as CSV
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Write a page that shows the run and its range
    #[arg(long, value_name = "FILE.html")]
    report: Option<PathBuf>,
}

#[derive(Clone, Copy, Debug)]
enum Moment {
    At(Seconds),
    AfterStart(Seconds),
}

fn moment(text: &str) -> Result<Moment, &'static str> {
    let unix = || Seconds::from_f64(text.parse().ok().filter(|unix| (0.0..1e11).contains(unix))?);
    let date = || Some(Seconds::from_millis(text.parse::<Timestamp>().ok()?.as_millisecond()));
    let length = || {
        let length = text.parse::<Span>().ok()?.to_duration(SpanRelativeTo::days_are_24_hours());
        Seconds::from_f64(Some(length.ok()?.as_secs_f64()).filter(|it| (0.0..1e11).contains(it))?)
    };
    match text {
        "now" => Ok(Moment::At(context::now())),
        "start" => Ok(Moment::AfterStart(Seconds::ZERO)),
        _ => (unix().or_else(date).map(Moment::At)).or_else(|| length().map(Moment::AfterStart)).ok_or(
            "expected Unix seconds, a date with its zone such as 2024-03-04T08:00Z, a length from the \
             run's start such as 90m, `start` or `now`",
        ),
    }
}

fn scaling(text: &str) -> Result<(String, f64), &'static str> {
    let parse =
        |(name, factor): (&str, &str)| Some((name.trim().into(), factor.trim().parse().ok()?));
    text.rsplit_once('=').and_then(parse).ok_or("expected a program, `=` and a factor such as 0.5")
}

impl FinishCommand {
    pub(super) fn run(self, context: &mut Context) -> Result<()> {
        let run = context.read(&self.run, wfformat::read_run)?;
        let (source, now) = (context.source(), self.now(&run)?);
        let history = self.history(context)?;
        self.out.iter().chain(&self.report).try_for_each(|path| context.check_output(path))?;

        let question = history.ask(&run, now).with_seed(context.seed);
        let finish = question.finish().with_context(|| input_name(&self.run))?;
        let mut what_if = None;
        if self.procs.is_some() || !self.scale.is_empty() {
            let mut changed = question;
            if let Some(procs) = self.procs {
                changed = changed.with_procs(procs);
            }
            for (program, factor) in &self.scale {
                changed = changed.with_scale(program, *factor);
            }
            let finish = changed.finish().map_err(usage)?;
            what_if = Some(WhatIf { procs: self.procs, scale: self.scale.clone(), finish });
        }
        let (start, progress) = (run.start_as_of(now), run.progress_at(now)?);
        let deadline = match self.deadline {
            Some(Moment::At(time)) if time < start => {
                return Err(usage(format!(
                    "--deadline {time} is a Unix time before the run's start; for a length, give its unit, as in 90m"
                )));
            }
            Some(Moment::At(time)) => Some(time),
            Some(Moment::AfterStart(length)) => Some(start + length),
            None => None,
        };
        let outcome = Outcome { run: &run, progress, start, now, deadline, finish, what_if };

        if let Some(path) = &self.out {
            let header = ["task", "program", "state", "start", "end", "critical"];
            context.write_csv(path, &header, rows(&outcome, outcome.finish.forecast()))?;
        }
        if let Some(path) = &self.report {
            page(&outcome, source)?.save(context, path)?;
        }
        context.print(&outcome)
    }

    fn now(&self, run: &Run) -> Result<Seconds> {
        let end = || Some(run.start().unwrap_or_default() + run.makespan()?);
        let given = self.now.map(|now| match now {
            Moment::At(time) => time,
            Moment::AfterStart(length) => run.start().unwrap_or_else(context::now) + length,
        });
        match given.or_else(end).or_else(|| run.last_event()) {
            Some(now) => Ok(now),
            None if run.progress().iter().all(|task| task.runtime.is_none()) => Ok(context::now()),
            None => Err(usage("the run does not say when its tasks ended; add --now TIME")),
        }
    }

    fn history(&self, context: &mut Context) -> Result<History> {
        let mut history = History::default();
        // A folder of runs often holds the present one too.
        let mut seen = HashSet::<_>::from_iter(fs::canonicalize(&self.run));
        for path in expand(&self.history)? {
            if fs::canonicalize(&path).is_ok_and(|real| !seen.insert(real)) {
                continue;
            }
            if let Err(error) = history.learn(&context.read(&path, wfformat::read_run)?) {
                note(format_args!("{} is left out of the history: {error}", input_name(&path)));
            }
        }
        Ok(history)
    }
}

/// A task's times are those of the likely scenario, and with no forecast only those that are known.
fn rows<'a>(
    outcome: &'a Outcome<'_>,
    forecast: Option<&'a FinishForecast>,
) -> impl Iterator<Item = [String; 6]> {
    let tasks = outcome.run.workflow().tasks().iter().zip(&outcome.progress).enumerate();
    tasks.map(move |(place, (task, progress))| {
        let state = match (progress.start, progress.runtime) {
            (_, Some(_)) => "ended",
            (Some(_), None) => "running",
            (None, None) => "waiting",
        };
        let likely = forecast.map(|forecast| &forecast.likely.tasks[place]);
        let time = |time: Option<Seconds>| time.map(|time| time.to_string()).unwrap_or_default();
        [
            inert_cell(task.id()).into(),
            inert_cell(task.program()).into(),
            state.into(),
            time(progress.start.or(likely.map(|span| span.start))),
            time(progress.end().or(likely.map(|span| span.end))),
            forecast.map(|forecast| format!("{:.3}", forecast.critical[place])).unwrap_or_default(),
        ]
    })
}
