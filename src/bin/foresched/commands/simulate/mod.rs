mod comparison;
mod export;
mod names;
mod paired;
mod what_if;
mod who;

use std::num::{NonZeroU32, NonZeroUsize};
use std::path::PathBuf;

use anyhow::Result;
use clap::ValueEnum;
use planner::compare::{Breakdown, Contender, Estimates, PolicyChoice, Replay};
use predict_core::jobs::Label;
use sched_sim::correction::{AskAgain, Doubling, ToRequest};
use sched_sim::site::Assumptions;
use sched_sim::workload::scale_load;
use sched_sim::{HardLimit, Settings, infer_requests};
use trace_formats::jobs::Format;

pub(crate) use self::comparison::Compared;
use self::export::ExportOptions;
pub(crate) use self::paired::{change_rows, movement, relative};
use self::what_if::WhatIf;
pub(crate) use self::who::{in_words, who_pays};
use crate::context::{Context, input_name, note, usage};
use crate::job_log::LogOptions;
use crate::learned_options::LearnedOptions;
use crate::progress::Bars;
use crate::units::count;

/// The depth of conservative backfilling where the user did not choose that policy.
const USUAL_DEPTH: NonZeroUsize = NonZeroUsize::new(200).expect("it is not 0");
const REPEATS_FOR_SITES: NonZeroUsize = NonZeroUsize::new(5).expect("it is not 0");

const EXAMPLES: &str = "Examples:
  foresched simulate KTH-SP2.swf.gz --repeats 5
  foresched simulate sacct.psv --procs 4096 --policy easy,predictive --by size
  foresched simulate sacct.psv --site site.toml --policy site --by partition,cause
  foresched simulate sacct.psv --site site.toml --site more-nodes.toml --page what-if.html
  foresched simulate wfformat-runs/ --procs 64 --policy fcfs,workflow
  foresched simulate KTH-SP2.swf.gz --policy easy-sjbf --estimates last-two --out schedule.csv";

/// Replay a job log under scheduling policies, and compare the waits
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Simulate {
    /// The policies to run [default: the main ones]
    #[arg(long, value_delimiter = ',', value_parser = names::policy())]
    policy: Vec<PolicyChoice>,
    /// Where runtime estimates come from [default: learned for workflow and the predictive policies, otherwise requested]
    #[arg(long, value_delimiter = ',', value_parser = names::estimates())]
    estimates: Vec<Estimates>,
    /// The machine's processors [default: as the log says]
    #[arg(long, value_name = "N")]
    procs: Option<NonZeroU32>,
    /// The machine's nodes, partitions and rules, as `foresched site` writes them. Repeat it to
    /// compare other descriptions with the first
    #[arg(long, value_name = "SITE.toml", conflicts_with = "procs")]
    site: Vec<PathBuf>,
    /// Run N times, delaying each job by up to a minute in all but the first, for confidence
    /// intervals [default: 1, or 5 for several sites]
    #[arg(long, value_name = "N", value_parser = repeats)]
    repeats: Option<NonZeroUsize>,
    /// Make jobs arrive this many times as often
    #[arg(long, value_name = "FACTOR")]
    load: Option<f64>,
    /// Make users wait for their results: each submission follows its user's simulated jobs
    #[arg(long)]
    feedback: bool,
    /// Write a page on who gains and who pays, from the first --site to the others
    #[arg(long, value_name = "FILE.html")]
    page: Option<PathBuf>,
    /// Break the results down by the jobs' size, length or partition, or by what they waited for
    #[arg(long, value_delimiter = ',', value_parser = names::breakdown())]
    by: Vec<Breakdown>,
    /// What replaces an estimate that a running job outlives
    #[arg(long, value_enum, default_value_t = CorrectionName::Stepped)]
    correction: CorrectionName,
    /// Let jobs run past their requests, in place of killing them
    #[arg(long)]
    overrun: bool,
    /// Kill jobs at this figure of their forecasts, to see what that would cost
    #[arg(long, value_name = "FIGURE")]
    hard_limit: Option<Figure>,
    /// How many waiting jobs hold reservations under conservative [default: all, or 200 without --policy]
    #[arg(long, value_name = "N")]
    depth: Option<NonZeroUsize>,
    #[command(flatten)]
    log: LogOptions,
    #[command(flatten)]
    export: ExportOptions,
    #[command(flatten)]
    learned: LearnedOptions,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
enum CorrectionName {
    /// The request
    Request,
    /// The first estimate plus 1, 5, 15, 30 minutes and so on
    Stepped,
    /// Twice the estimate
    Doubling,
    /// The predictor's median, given the job's age
    AskAgain,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
enum Figure {
    Median,
    Upper,
}

pub(crate) fn repeats(text: &str) -> Result<NonZeroUsize, &'static str> {
    text.parse()
        .ok()
        .filter(|repeats: &NonZeroUsize| repeats.get() <= 1_000)
        .ok_or("expected 1 to 1000")
}

impl Simulate {
    pub(crate) fn run(mut self, context: &mut Context) -> Result<()> {
        let contenders = self.contenders(false);
        let is_what_if = self.site.len() > 1;
        if is_what_if && (self.export.is_requested() || self.by.contains(&Breakdown::Cause)) {
            return Err(usage("files of a schedule and --by cause are for one --site at a time"));
        } else if self.page.is_some() && !is_what_if {
            return Err(usage(
                "--page compares sites; give --site twice, or see `foresched report`",
            ));
        } else if self.export.is_requested() && contenders.len() > 1 {
            return Err(usage(
                "a file holds one schedule; choose one --policy and one --estimates",
            ));
        }
        let needs_site = self.policy.contains(&PolicyChoice::Site)
            || self.policy.contains(&PolicyChoice::SitePredictive)
            || self.by.contains(&Breakdown::Partition);
        if needs_site && self.site.is_empty() {
            return Err(usage(
                "--policy site, site-predictive and --by partition need --site; `foresched site` writes one",
            ));
        }
        let learned = self.learned.predictor(context.seed)?;
        let machines = self.site.iter().map(|path| context.read(path, trace_formats::site::read));
        let machines = machines.collect::<Result<Vec<_>>>()?;
        let mut log = if is_what_if {
            self.log.in_full().read_jobs(context)?
        } else {
            self.log.read_jobs(context)?
        };
        self.page.iter().try_for_each(|path| context.check_output(path))?;
        let contenders = self.contenders(log.format == Format::WfFormat);
        let mut settings = match machines.first().cloned() {
            Some(machine) => {
                infer_requests(&mut log.jobs, &machine);
                note_assumptions(machine.site().assumptions(&log.jobs));
                Settings::on(machine)
            }
            None => {
                let procs = self.procs.map(NonZeroU32::get).or(log.procs);
                let unknown =
                    || usage("the log does not give the machine's size; add --procs N or --site");
                Settings::new(procs.ok_or_else(unknown)?)
            }
        };
        if let Some(factor) = self.load {
            scale_load(&mut log.jobs, factor).map_err(usage)?;
        }

        settings.overrun = self.overrun;
        settings.hard_limit = self.hard_limit.map(|figure| match figure {
            Figure::Median => HardLimit::Median,
            Figure::Upper => HardLimit::Upper,
        });
        let settings = match self.correction {
            CorrectionName::Request => settings.with_correction(ToRequest),
            CorrectionName::Stepped => settings,
            CorrectionName::Doubling => settings.with_correction(Doubling),
            CorrectionName::AskAgain => settings.with_correction(AskAgain),
        };
        let usual_repeats = if is_what_if { REPEATS_FOR_SITES } else { NonZeroUsize::MIN };
        let mut replay = Replay::new(settings)
            .with_learned(learned)
            .with_repeats(self.repeats.unwrap_or(usual_repeats))
            .with_seed(context.seed);
        replay.depth = self.depth.or(self.policy.is_empty().then_some(USUAL_DEPTH));
        (replay.breakdowns, replay.is_as_logged) = (self.by, self.load.is_none());
        replay.has_feedback = self.feedback;
        if is_what_if {
            let names = self.site.iter().map(|path| input_name(path));
            let sites: Vec<_> = names.zip(machines).collect();
            let user_name =
                |user: Label| log.name(user).map_or_else(|| user.get().to_string(), String::from);
            let what_if =
                WhatIf(replay.compare_sites(&log.jobs, &sites, &contenders, &user_name, &Bars)?);
            if let Some(path) = &self.page {
                what_if.page(context.source())?.save(context, path)?;
            }
            return context.print(&what_if);
        }
        let comparison =
            replay.compare_and_inspect(&log.jobs, &contenders, &Bars, |_, schedule| {
                self.export.write(context, &log, schedule)
            })?;
        // The process is about to end, and freeing would look at every job once more.
        std::mem::forget(log);
        context.print(&Compared(comparison))
    }

    fn contenders(&self, has_workflows: bool) -> Vec<Contender> {
        let mut policies = self.policy.clone();
        if policies.is_empty() {
            let usual = match self.site.len() {
                0 if has_workflows => &Contender::FOR_WORKFLOWS[..],
                0 => &Contender::ON_POOL,
                1 => &Contender::ON_SITE,
                _ => &[Contender::SITE],
            };
            if self.estimates.is_empty() {
                return usual.to_vec();
            }
            policies = usual.iter().map(|contender| contender.policy.clone()).collect();
            policies.dedup();
        }
        if self.estimates.is_empty() {
            return policies.into_iter().map(Contender::from).collect();
        }
        let with_each_estimate = |policy: PolicyChoice| {
            self.estimates
                .iter()
                .map(move |estimates| Contender::new(policy.clone(), estimates.clone()))
        };
        policies.into_iter().flat_map(with_each_estimate).collect()
    }
}

fn note_assumptions(assumptions: Assumptions) {
    for (jobs, what) in [
        (assumptions.unlisted_qos, "name a QOS that the site does not list"),
        (assumptions.unlisted_account, "name an account that the site does not list"),
        (
            assumptions.uneven_gpus,
            "have GPUs that do not divide among their nodes, and are given more",
        ),
    ] {
        if jobs > 0 {
            note(format_args!("{} of the jobs {what}", count(jobs)));
        }
    }
}
