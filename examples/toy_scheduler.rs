//! The learned predictor inside a scheduler's own loop, with refits on another thread.

#![allow(clippy::print_stdout, reason = "the summary is this program's result")]

use std::collections::BTreeMap;
use std::sync::mpsc;
use std::thread;

use foresched::predict::RuntimePredictor;
use foresched::predict::jobs::{Job, JobId, Seconds};
use foresched::runtime::Unwatched;
use foresched::runtime::learned::{Learned, RefitTask};
use foresched::sim::Workload;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

const SLOTS: usize = 24;

/// Runs the shortest forecast first, and returns the predictor with what it has learned.
fn schedule(jobs: &[Job]) -> Result<Learned> {
    let (tasks, inbox) = mpsc::channel::<RefitTask>();
    let (outbox, refits) = mpsc::channel();
    let worker = thread::spawn(move || {
        inbox.iter().try_for_each(|task| outbox.send(task.run(&mut Unwatched)))
    });

    let mut predictor = Learned::default();
    let mut arrivals = jobs.iter().peekable();
    // By forecast, and by end. A real scheduler would not know the ends until they came.
    let [mut waiting, mut running]: [BTreeMap<(Seconds, JobId), &Job>; 2] = Default::default();
    let mut now = Seconds::ZERO;
    while arrivals.peek().is_some() || !running.is_empty() {
        now += Seconds::MINUTE;
        for (_, job) in running.extract_if(.., |&(end, _), _| end <= now) {
            predictor.on_finish(&job.submission, &job.outcome, now);
        }
        while let Some(job) = arrivals.next_if(|job| job.submission.time <= now) {
            let forecast = predictor.on_submit(&job.submission);
            let length = forecast.and_then(|forecast| Seconds::from_f64(forecast.median()));
            waiting.insert((length.unwrap_or(Seconds::NEVER), job.submission.id), job);
        }
        while running.len() < SLOTS
            && let Some(((_, id), job)) = waiting.pop_first()
        {
            predictor.on_start(&job.submission, now);
            running.insert((now + job.outcome.runtime, id), job);
        }

        // Neither of these blocks.
        if let Some(task) = predictor.take_refit_task() {
            tasks.send(task)?;
        }
        for refit in refits.try_iter() {
            predictor.install(refit?);
        }
    }
    drop(tasks);
    for refit in refits {
        predictor.install(refit?);
    }
    worker.join().map_err(|_| "the refits' thread failed")??;
    Ok(predictor)
}

fn main() -> Result<()> {
    let jobs = Workload { jobs: 2_000, ..Workload::default() }.generate()?;
    let saved = schedule(&jobs)?.to_bytes();
    let last = &jobs[jobs.len() - 1].submission;
    println!(
        "saved {} bytes; after a restart: {:?}",
        saved.len(),
        Learned::from_bytes(&saved)?.forecast(last)
    );
    Ok(())
}

#[test]
fn the_scheduler_learns_its_users_habits() -> Result<()> {
    let jobs = Workload { jobs: 1_000, ..Workload::default() }.generate()?;
    let (predictor, last) = (schedule(&jobs)?, &jobs[jobs.len() - 1].submission);
    assert!(
        predictor.forecast(last).map(|forecast| forecast.median())
            < last.limit().map(Seconds::as_f64)
    );
    Ok(())
}
