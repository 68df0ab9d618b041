use std::fmt::{self, Display};
use std::path::PathBuf;

use anyhow::Result;
use runtime_ml::live::Live;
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
    pub(crate) fn run(mut self, context: &mut Context) -> Result<()> {
        let params = *self.learned.predictor(context.seed)?.params();
        // It fails before the long work, and again if a predictor has started meanwhile.
        drop(model_file::lock_if_shared(&self.out)?);
        let log = self.log.with_peaks().read_jobs(context)?;
        context.check_output(&self.out)?;
        let mut model = Live::train(params, &log.jobs, &mut Bar::new("training"))?;
        model.time_zone = log.time_zone.clone();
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
