use std::fmt::{self, Display};
use std::path::PathBuf;

use anyhow::Result;
use predict_core::jobs::{Job, Seconds};
use runtime_ml::live::Live;
use runtime_ml::wait::LearnedWaits;
use serde::Serialize;

use crate::context::Context;
use crate::job_log::LogOptions;
use crate::learned_options::LearnedOptions;
use crate::model_file;
use crate::progress::Bar;
use crate::units::count;

/// Save the learned predictor with a log's history, for `predict` or `slurm`
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  foresched train sacct.psv --out cluster.model")]
pub(crate) struct Train {
    /// Where to save the model; a file that is there is replaced whole or not at all
    #[arg(long, value_name = "MODEL")]
    out: PathBuf,
    #[command(flatten)]
    log: LogOptions,
    #[command(flatten)]
    learned: LearnedOptions,
}

impl Train {
    pub(crate) fn run(self, context: &mut Context) -> Result<()> {
        let params = *self.learned.predictor(context.seed)?.params();
        // It fails before the long work, and again if a predictor has started meanwhile.
        drop(model_file::lock_if_shared(&self.out)?);
        let log = self.log.read_jobs(context)?;
        context.check_output(&self.out)?;
        let mut model =
            Live::new(LearnedWaits::train(params, &log.jobs, &mut Bar::new("training"))?);
        model.time_zone = log.time_zone.clone();
        let last_end = log.jobs.iter().map(Job::end).max();
        model.known_until = last_end.map(|end| end + Seconds::from_millis(1));
        let _sole_user = model_file::lock_if_shared(&self.out)?;
        let bytes = model_file::save(&self.out, &model)?;
        context.print(&Trained { jobs: log.jobs.len(), users: log.user_count(), bytes })
    }
}

#[derive(Serialize)]
struct Trained {
    jobs: usize,
    users: usize,
    bytes: usize,
}

impl Display for Trained {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (jobs, users, size) =
            (count(self.jobs), count(self.users), indicatif::DecimalBytes(self.bytes as u64));
        write!(f, "Learned from {jobs} jobs of {users} users, and saved {size}.")
    }
}
