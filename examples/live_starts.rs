//! When will the waiting jobs start? A made-up cluster is looked at once, as a scheduler would be.

#![allow(clippy::print_stdout, reason = "the table is this program's result")]

use std::error::Error;

use foresched::planner::Unwatched;
use foresched::planner::starts::{LiveMachine, Starts, When};
use foresched::predict::jobs::{Job, JobId, JobRecord, Phase, Seconds, Submission};
use foresched::runtime::live::{Live, Look, Refits};
use foresched::sim::workload::Demonstration;

/// What a scheduler would say of a job at `now`. A real one reads this from its queue and accounts.
fn record(job: &Job, now: Seconds) -> JobRecord {
    let (start, runtime) = (job.start(), job.outcome.runtime);
    let phase = if now < start {
        Phase::Waiting
    } else if now < start + runtime {
        Phase::Running
    } else {
        Phase::Finished {
            end: start + runtime,
            runtime,
            status: job.outcome.status,
            peak_memory: job.outcome.peak_memory(),
        }
    };
    let (id, submission) = (job.submission.id.to_string(), job.submission.clone());
    JobRecord { id, submission, start: (start <= now).then_some(start), phase }
}

fn main() -> Result<(), Box<dyn Error>> {
    let log = Demonstration::new(2_000, 0)?;
    let now = log.jobs[1_999].submission.time;
    let records = log.jobs.iter().map(|job| record(job, now));
    let (ended, queue): (Vec<_>, Vec<_>) = records.partition(|job| job.end().is_some());

    // The predictor learns runtimes and waits from each look at the scheduler.
    let mut live = Live::default();
    let look = Look { time: now, queue: &queue, accounting: Some(&ended), accounted_until: None };
    live.follow(look, Refits::AtOnce, &mut Unwatched)?;

    // With the machine, the queue is simulated forward too.
    let machine = LiveMachine::new(log.machine.site())?;
    let starts = Starts::new(&live, now, &queue).on(&machine);
    let in_hours = |when: Option<When>| match when {
        Some(When { likely, latest }) => {
            let [likely, latest] = [likely, latest].map(|time| (time - now).as_f64() / 3_600.0);
            format!("{likely:5.1} h, at the latest {latest:5.1} h")
        }
        None => "not known".into(),
    };
    for (job, forecast) in starts.waiting(&mut Unwatched).iter().take(10) {
        println!("job {} starts in {}", job.id, in_hours(forecast.start()));
    }

    let new = Submission::new(JobId(0), now, 64).with_user("user1").with_request(Seconds::HOUR * 4);
    let forecast = starts.if_submitted(&new, &mut Unwatched);
    println!("a new job of 64 CPUs would start in {}", in_hours(forecast.start()));
    println!("and it would end in                 {}", in_hours(forecast.end()));
    assert_eq!(forecast.not_simulated, None);
    Ok(())
}
