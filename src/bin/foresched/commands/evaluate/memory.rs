//! `evaluate --target memory`.

use std::fmt::{self, Display};
use std::path::Path;

use anyhow::Result;
use runtime_ml::evaluate::{MemoryScores, MemorySetup, Partition, Sizer, Split};
use serde::Serialize;
use trace_formats::jobs::JobLog;
use trace_formats::text::inert_cell;

use crate::context::{Context, usage};
use crate::progress::Bar;
use crate::table::Table;
use crate::units::{count, hours, percent};

/// Refuses the options that are about runtimes.
pub(super) fn check(has_runtime_options: bool) -> Result<()> {
    if has_runtime_options {
        return Err(usage(
            "--target memory scores its own three models, and takes none of --model, --all-models, --encoding, --by-length, --tune, --ablation, --importance and --entropy",
        ));
    }
    Ok(())
}

pub(super) fn run(
    partition: &Partition<'_>,
    setup: MemorySetup,
    out: Option<&Path>,
    log: &JobLog,
    context: &mut Context,
) -> Result<()> {
    let scored = partition.score_memory(setup, &mut Bar::new("scoring memory"))?;
    if let Some(path) = out {
        let rows = scored.iter().flat_map(|(model, sizings)| {
            sizings.iter().map(|it| {
                let id = log.id(it.job.submission.id).map(inert_cell);
                (model.to_string(), id, it.peak, it.median, it.upper, it.ask)
            })
        });
        context.write_csv(path, &["model", "job_id", "peak", "median", "upper", "ask"], rows)?;
    }
    let models =
        scored.iter().map(|(model, all)| Model { model: *model, scores: MemoryScores::of(all) });
    context.print(&MemoryAccuracy {
        target: "memory",
        split: partition.split(),
        training_jobs: partition.training().count(),
        test_jobs: scored.first().map_or(0, |(_, sizings)| sizings.len()),
        models: models.collect(),
    })
}

#[derive(Serialize)]
struct MemoryAccuracy {
    target: &'static str,
    split: Split,
    training_jobs: usize,
    test_jobs: usize,
    models: Vec<Model>,
}

#[derive(Serialize)]
struct Model {
    model: Sizer,
    #[serde(flatten)]
    scores: MemoryScores,
}

impl Display for MemoryAccuracy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (split, training, test) =
            (self.split, count(self.training_jobs), count(self.test_jobs));
        writeln!(
            f,
            "Split: {split}. Trained on {training} jobs, scored on the peaks of {test}.\n"
        )?;
        let header = ["model", "waste (GiB h)", "out of memory", "log error", "within bound"];
        let mut table = Table::new(1, header);
        for Model { model, scores } in &self.models {
            table.row([
                model.to_string(),
                hours(scores.waste),
                percent(scores.out_of_memory),
                format!("{:.3}", scores.log_error),
                percent(scores.coverage),
            ]);
        }
        write!(
            f,
            "{table}\n\nAn attempt that runs out of memory is lost whole, and the job runs again as it was requested."
        )
    }
}
