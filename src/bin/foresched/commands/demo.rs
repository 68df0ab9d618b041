use std::fmt::{self, Display};
use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::Result;
use runtime_ml::evaluate::Split;
use sched_sim::Settings;
use sched_sim::workload::Demonstration;
use serde::Serialize;
use trace_formats::swf;

use super::evaluate::{Accuracy, Model, Setup};
use super::simulate::{Comparison, Contender, Estimates, Plan, PolicyName, Rules};
use crate::context::Context;
use crate::learned_options::LearnedOptions;
use crate::units::count;

const JOBS: usize = 10_000;

/// Predict runtimes and simulate schedules on a synthetic workload; needs no file
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  foresched demo --out synthetic.swf")]
pub(crate) struct Demo {
    /// Write the cluster's log as SWF, which has no GPUs, to try the other commands on
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
}

impl Demo {
    pub(crate) fn run(self, context: &mut Context) -> Result<()> {
        let seed = context.seed;
        let Demonstration { machine, jobs, .. } = Demonstration::new(JOBS, seed)?;
        if let Some(path) = &self.out {
            context
                .write(path, |output| Ok(swf::write(output, machine.procs(), (1..).zip(&jobs))?))?;
        }

        let setup =
            Setup { learned: LearnedOptions::default().predictor(seed)?, encoding: None, seed };
        let partition = Split::Temporal.apply(&jobs, seed)?;
        let score = |model: Model| {
            let bar = &mut crate::progress::Bar::new(format!("scoring {model}"));
            Ok((model, model.score(&partition, &setup, bar)?))
        };
        let evaluations = Model::MAIN.into_iter().map(score).collect::<Result<Vec<_>>>()?;

        let fcfs = Contender::new(PolicyName::Fcfs, Estimates::Requested);
        let contenders = [&Contender::ON_SITE[..], &[fcfs]].concat();
        let rules = &Rules::new(Settings::on(machine), setup.learned);
        let plan = Plan {
            rules,
            contenders: &contenders,
            repeats: NonZeroUsize::MIN,
            breakdowns: &[],
            seed,
        };
        context.print(&Results {
            synthetic: true,
            evaluation: Accuracy::new(&partition, &evaluations),
            simulation: plan.run(&jobs, |_, _| Ok(()))?,
        })
    }
}

#[derive(Serialize)]
struct Results {
    synthetic: bool,
    evaluation: Accuracy,
    simulation: Comparison,
}

impl Display for Results {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let jobs = count(JOBS);
        writeln!(f, "This data is synthetic: {jobs} jobs on a cluster with two partitions,")?;
        writeln!(
            f,
            "one of 256 CPUs and one of 16 GPUs, under Slurm's backfilling and fair share."
        )?;
        writeln!(f, "\nHow well are runtimes predicted?\n{}", self.evaluation)?;
        writeln!(f, "How long do all the jobs wait?\n\n{}", self.simulation.main_table())?;
        writeln!(
            f,
            "\n`site` is the cluster as it is, and `site-predictive` changes only its priorities."
        )?;
        write!(f, "For a real cluster: foresched report LOG --out report.html")
    }
}
