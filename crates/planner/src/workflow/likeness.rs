//! Which earlier runs are like a new one, by what is known before it starts.

use predict_core::workflow::Run;

use super::history::{History, PastRun};
use super::programs::{Program, mean};
use super::tuning::*;

/// The runs that share a program with `run`, the most alike first, each with a weight of up to 1.
pub(super) fn like_runs<'a>(
    history: &'a History,
    run: &Run,
    programs: &[Program<'_>],
) -> Vec<(&'a PastRun, f64)> {
    let related =
        history.runs.iter().filter_map(|past| Some((past, likeness(past, run, programs)?)));
    let aged =
        (0..).zip(related).map(|(age, (past, likeness))| (past, likeness * RECENCY.powi(age)));
    let mut runs = Vec::from_iter(aged);
    runs.sort_by(|a, b| b.1.total_cmp(&a.1));
    runs
}

/// 1 for a run of the same shape on the same machine. It falls slowly with their differences, so
/// where no run is near, all have a say.
fn likeness(past: &PastRun, run: &Run, programs: &[Program<'_>]) -> Option<f64> {
    let shared = Vec::from_iter(
        programs.iter().filter_map(|program| Some((program, past.samples.get(&program.label)?))),
    );
    if shared.is_empty() {
        return None;
    }
    let log_ratio = |one: usize, other: usize| (one as f64 / other as f64).ln();
    let widths =
        shared.iter().map(|(own, sample)| log_ratio(own.tasks.len(), sample.runtimes.len()));
    let growth = mean(widths.clone());
    let procs = run.procs().zip(past.stated_procs);
    let all_programs = programs.len() + past.samples.len() - shared.len();
    let distances = [
        log_ratio(run.workflow().tasks().len(), past.tasks) / LIKE_IN_TASKS,
        procs.map_or(0.0, |(own, other)| log_ratio(own as usize, other as usize)) / LIKE_IN_PROCS,
        mean(widths.map(|width| (width - growth).powi(2))).sqrt() / LIKE_IN_MIX,
        (1.0 - shared.len() as f64 / all_programs as f64) / LIKE_IN_PROGRAMS,
    ];
    Some(1.0 / (1.0 + distances.iter().map(|distance| distance.powi(2)).sum::<f64>()))
}
