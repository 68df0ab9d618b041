mod accuracy;
mod analyses;
mod memory;
mod waits;

use std::fmt::{self, Display};
use std::path::PathBuf;

use anyhow::{Result, ensure};
use predict_core::jobs::Status;
use runtime_ml::evaluate::{MemorySetup, Moment, Split};
use runtime_ml::memory::FailureCost;
use runtime_ml::study::{Algorithm, Encoding, Scorecard};
use runtime_ml::study::{Method, Setup};
use serde::Serialize;
use trace_formats::text::inert_cell;

pub(crate) use self::accuracy::Accuracy;
use self::analyses::{Analyses, AnalysisOptions};
use crate::choices::by_name;
use crate::context::{Context, note, usage};
use crate::job_log::LogOptions;
use crate::learned_options::{LearnedOptions, failure_cost};
use crate::progress::Bar;
use crate::units::count;

const EXAMPLES: &str = "Examples:
  foresched evaluate KTH-SP2.swf.gz
  foresched evaluate sacct.psv --model learned --by-length --out forecasts.csv
  foresched evaluate sacct.psv --target wait
  foresched evaluate trace.txt --target memory --attribute tag --at start
  foresched evaluate LCG.swf.gz --model forest,paper --encoding target-mean --split user";

/// Score predictors of runtimes, waits or memory on a job log: train on 80% of its jobs, and score the rest
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Evaluate {
    /// What is forecast
    #[arg(long, value_enum, default_value_t = Target::Runtime)]
    target: Target,
    /// The models to score [default: requested, last-two, paper, learned; for waits, recent-waits, learned]
    #[arg(long, value_name = "MODEL", value_delimiter = ',', value_parser = by_name([Method::for_runtimes(), vec![Method::RecentWaits]].concat()))]
    model: Vec<Method>,
    /// Score every model
    #[arg(long, conflicts_with = "model")]
    all_models: bool,
    /// Which jobs are held back for scoring
    #[arg(long, value_enum, default_value_t = SplitName::Temporal)]
    split: SplitName,
    /// When the forecast that is scored is made
    #[arg(long, value_enum, default_value_t = At::Submission)]
    at: At,
    /// How fitted models see categories [default: native for paper, otherwise one-hot]
    #[arg(long, value_parser = by_name(Encoding::ALL.to_vec()))]
    encoding: Option<Encoding>,
    /// Use only the jobs that completed
    #[arg(long)]
    completed_only: bool,
    /// For memory: how many times the memory of a rerun counts as waste [default: 3]
    #[arg(long, value_name = "FACTOR", value_parser = failure_cost)]
    failure_cost: Option<FailureCost>,
    /// Write every forecast as CSV
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    #[command(flatten)]
    log: LogOptions,
    #[command(flatten)]
    analyses: AnalysisOptions,
    #[command(flatten)]
    learned: LearnedOptions,
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum SplitName {
    /// The last jobs, as in deployment
    Temporal,
    /// Jobs drawn at random, which is optimistic
    Random,
    /// All the jobs of a fifth of the users
    User,
    /// All the jobs of a fifth of the executables
    Executable,
}

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
enum At {
    /// As the job is submitted
    #[value(alias = "submit")]
    Submission,
    /// Just before its logged start. Only learned and last-two have learned more by then
    Start,
}

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
enum Target {
    /// How long a job runs
    Runtime,
    /// How long it waits, once it is eligible
    Wait,
    /// Its peak memory, and what to ask for
    Memory,
}

impl Evaluate {
    pub(crate) fn run(mut self, context: &mut Context) -> Result<()> {
        let seed = context.seed;
        let moment = if self.at == At::Start { Moment::Start } else { Moment::Submission };
        let setup = Setup { learned: self.learned.predictor(seed)?, encoding: self.encoding, seed };
        let models = match &self.model[..] {
            [] if self.target == Target::Wait => Method::FOR_WAITS.to_vec(),
            [] if self.all_models => Method::for_runtimes(),
            [] => Method::MAIN.to_vec(),
            chosen => chosen.to_vec(),
        };
        if self.target == Target::Memory {
            let has_others = !self.model.is_empty() || self.all_models || self.encoding.is_some();
            memory::check(
                has_others || self.analyses.are_of_runtimes() || self.analyses.by_length,
            )?;
            self.log.with_peaks();
        } else if self.failure_cost.is_some() {
            return Err(usage("--failure-cost needs --target memory"));
        } else if self.target == Target::Wait {
            let is_of_runtimes = self.at == At::Start
                || self.encoding.is_some()
                || self.completed_only
                || self.analyses.are_of_runtimes();
            waits::check(&models, is_of_runtimes)?;
        } else if models.contains(&Method::RecentWaits) {
            return Err(usage("recent-waits needs --target wait"));
        }
        let mut log = self.log.read_jobs(context)?;
        self.out.iter().try_for_each(|path| context.check_output(path))?;
        if self.completed_only {
            let all = log.jobs.len();
            log.jobs.retain(|job| job.outcome.status == Status::Completed);
            ensure!(
                !log.jobs.is_empty(),
                "the log marks no job as completed; drop --completed-only"
            );
            note(format_args!("jobs left out as not completed: {}", count(all - log.jobs.len())));
        }
        ensure!(
            self.at != At::Start || log.jobs.iter().any(|job| job.outcome.wait.is_some()),
            "the log has no starts or waits, so --at start has no moment to forecast at"
        );
        let split = match self.split {
            SplitName::Temporal => Split::Temporal,
            SplitName::Random => Split::Random,
            SplitName::User => Split::UserColdStart,
            SplitName::Executable => Split::ExecutableColdStart,
        };
        let partition = split.apply(&log.jobs, seed)?;
        if self.target == Target::Memory {
            let (level, failure_cost) =
                (setup.learned.params().level, self.failure_cost.unwrap_or_default());
            let setup = MemorySetup { moment, level, failure_cost };
            return memory::run(&partition, setup, self.out.as_deref(), &log, context);
        }
        if self.target == Target::Wait {
            let evaluations = waits::score(&models, &partition, &setup)?;
            self.out.iter().try_for_each(|path| waits::write(path, &evaluations, &log, context))?;
            return context.print(&waits::WaitAccuracy::new(
                &partition,
                &evaluations,
                self.analyses.by_length,
            ));
        }
        let score = |&model: &Method| {
            let bar = &mut Bar::new(format!("scoring {model}"));
            Ok((model, model.score_at(moment, &partition, &setup, bar)?))
        };
        let evaluations = models.iter().map(score).collect::<Result<Vec<_>>>()?;

        if let Some(path) = &self.out {
            let rows = evaluations.iter().flat_map(|(model, evaluation)| {
                evaluation.forecasts.iter().map(|(job, forecast)| {
                    let (id, runtime) =
                        (log.id(job.submission.id).map(inert_cell), job.outcome.runtime);
                    (
                        model.to_string(),
                        id,
                        runtime.to_string(),
                        forecast.mean(),
                        forecast.median(),
                        forecast.upper(),
                    )
                })
            });
            context.write_csv(
                path,
                &["model", "job_id", "runtime", "mean", "median", "upper"],
                rows,
            )?;
        }
        let card = Scorecard::at(moment, &partition, &evaluations);
        let accuracy = Accuracy { card, by_length: self.analyses.by_length };
        let fitted = self.model.iter().find_map(|model| match model {
            Method::Table(algorithm) => Some(*algorithm),
            _ => None,
        });
        let analyses =
            self.analyses.run(&log.jobs, &partition, fitted.unwrap_or(Algorithm::Paper), &setup)?;
        context.print(&Results { accuracy, analyses })
    }
}

#[derive(Serialize)]
struct Results {
    #[serde(flatten)]
    accuracy: Accuracy,
    #[serde(flatten)]
    analyses: Analyses,
}

impl Display for Results {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}\n{}", self.accuracy.to_string().trim_end(), self.analyses)
    }
}
