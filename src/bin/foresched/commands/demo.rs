use std::fmt::{self, Display};
use std::path::PathBuf;

use anyhow::Result;
use planner::compare::{Contender, Replay};
use runtime_ml::evaluate::Split;
use runtime_ml::study::{Method, Scorecard, Setup};
use sched_sim::Settings;
use sched_sim::workload::Demonstration;
use serde::Serialize;
use trace_formats::swf;

use super::evaluate::Accuracy;
use super::simulate::Compared;
use crate::context::Context;
use crate::learned_options::LearnedOptions;
use crate::progress::{Bar, Bars};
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
        let score = |method: Method| {
            let bar = &mut Bar::new(format!("scoring {method}"));
            Ok((method, method.score(&partition, &setup, bar)?))
        };
        let evaluations = Method::MAIN.into_iter().map(score).collect::<Result<Vec<_>>>()?;

        let contenders = [&Contender::ON_SITE[..], &[Contender::FCFS]].concat();
        let replay = Replay::new(Settings::on(machine)).with_learned(setup.learned).with_seed(seed);
        context.print(&Results {
            synthetic: true,
            evaluation: Scorecard::new(&partition, &evaluations).into(),
            simulation: Compared(replay.compare(&jobs, &contenders, &Bars)?),
        })
    }
}

#[derive(Serialize)]
struct Results {
    synthetic: bool,
    evaluation: Accuracy,
    simulation: Compared,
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
