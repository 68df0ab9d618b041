//! `advise`: what each program should ask for.

mod result;

use std::num::{NonZeroU32, NonZeroUsize};
use std::path::PathBuf;

use anyhow::{Result, ensure};
use planner::advice::{Advisor, Dialect};
use predict_core::jobs::Label;
use runtime_ml::memory::FailureCost;
use sched_sim::{Settings, infer_requests};
use trace_formats::jobs::Format;

use self::result::Advised;
pub(crate) use self::result::{table, trial_sentence};
use crate::context::Context;
use crate::job_log::LogOptions;
use crate::learned_options::failure_cost;
use crate::progress::Bars;

const EXAMPLES: &str = "Examples:
  foresched advise sacct.psv --user ada
  foresched advise trace.txt --lines > resources.config
  foresched advise sacct.psv --site site.toml";

/// Say what memory, time and CPUs each program or Nextflow process should ask for. No job is changed
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Advise {
    /// Advise only this user
    #[arg(long, value_name = "NAME", conflicts_with_all = ["site", "procs"])]
    user: Option<String>,
    /// Print only the lines to paste, for every program
    #[arg(long, conflicts_with_all = ["site", "procs"])]
    lines: bool,
    /// How many times the memory of a rerun counts as waste; more gives safer advice [default: 20, and 3 for Nextflow]
    #[arg(long, value_name = "FACTOR", value_parser = failure_cost)]
    failure_cost: Option<FailureCost>,
    /// Also simulate what this site would gain if all its users took the advice
    #[arg(long, value_name = "SITE.toml")]
    site: Option<PathBuf>,
    /// The same for one pool of this many processors, where memory holds up no job
    #[arg(long, value_name = "N", conflicts_with = "site")]
    procs: Option<NonZeroU32>,
    /// How many times to simulate, with submissions moved by up to a minute
    #[arg(long, value_name = "N", default_value = "5")]
    repeats: NonZeroUsize,
    #[command(flatten)]
    log: LogOptions,
}

impl Advise {
    pub(crate) fn run(mut self, context: &mut Context) -> Result<()> {
        let machine = self.site.as_ref().map(|path| context.read(path, trace_formats::site::read));
        let machine = machine.transpose()?;
        let mut log = self.log.with_peaks().in_full().read_jobs(context)?;
        if let Some(user) = &self.user {
            log.jobs.retain(|job| job.submission.user == Some(Label::new(user)));
            ensure!(!log.jobs.is_empty(), "the log has no job of the user {user:?}");
        }
        let (mut advisor, dialect) = match log.format {
            Format::Nextflow => (Advisor::for_workflows(), Dialect::Nextflow),
            _ => (Advisor::default(), Dialect::Sbatch),
        };
        advisor.failure_cost = self.failure_cost.unwrap_or(advisor.failure_cost);
        let advice = advisor.advise(&log.jobs, &|label| log.name(label).map(String::from));

        let settings = match machine {
            Some(machine) => {
                infer_requests(&mut log.jobs, &machine);
                Some(Settings::on(machine))
            }
            None => self.procs.map(|procs| Settings::new(procs.get())),
        };
        let simulate =
            |settings| advisor.site_gain(&log.jobs, &settings, self.repeats, context.seed, &Bars);
        let site_gain = settings.map(simulate).transpose()?;
        context.print(&Advised::new(advice, dialect, site_gain, self.lines))
    }
}
