//! Users who wait for their results.

use predict_core::jobs::{Job, Requested, Seconds};
use proptest::prelude::*;
use sched_sim::policy::Backfilling;
use sched_sim::{Error, Feedback, Schedule, Settings, Unwatched};

use crate::support::{PROCS, jobs, run, seeded, workloads};

/// One user's jobs, none of which waited.
fn log(rows: &[[i64; 4]]) -> Vec<Job> {
    let mut log = jobs(rows);
    for job in &mut log {
        (job.submission.user, job.outcome.wait) = (Some("ada".into()), Some(Seconds::ZERO));
    }
    log
}

fn replay(log: &[Job], procs: u32) -> Schedule<'static> {
    let replay = Feedback::new(log, Settings::new(procs), Backfilling::easy(), Requested);
    replay.unwrap().run(&mut Unwatched).unwrap()
}

fn submissions(schedule: &Schedule<'_>) -> Vec<i64> {
    schedule.jobs().iter().map(|job| job.submission.time.whole()).collect()
}

#[test]
fn a_job_keeps_its_think_time_its_gap_in_a_batch_or_its_time() {
    let rows = [0, 10, 1_110, 1_120, 900_000].map(|time| [time, 1_000, 1, 1_000]);
    // On one processor the second job ends at 2,000 and not at 1,010. The third came 100 s after it.
    assert_eq!(submissions(&replay(&log(&rows), 1)), [0, 10, 2_100, 2_110, 900_000]);
    assert_eq!(submissions(&replay(&log(&rows), 2)), rows.map(|row| row[0]));
}

#[test]
fn a_user_goes_on_after_a_rejection() {
    let schedule = replay(&log(&[[0, 1_000, 9, 1_000], [1_100, 10, 1, 10]]), 1);
    assert_eq!((submissions(&schedule), schedule.metrics().jobs), (vec![0, 100], 1));
}

#[test]
fn a_log_without_users_or_starts_is_refused() {
    let refusal =
        |log: &[Job]| Feedback::new(log, Settings::new(1), Backfilling::easy(), Requested).err();
    let mut nobodys = log(&[[0, 10, 1, 10]]);
    nobodys[0].submission.user = None;
    assert_eq!(refusal(&nobodys), Some(Error::NoFeedback("user")));
    assert_eq!(refusal(&jobs(&[[0, 10, 1, 10]])), Some(Error::NoFeedback("start")));
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn a_log_is_replayed_as_it_was_on_its_own_machine_and_in_each_users_order_on_any(mut log in workloads(12)) {
        log.retain(|job| job.submission.procs <= PROCS);
        // Within an instant, a submission that follows an end comes after the others.
        for (place, job) in (0..).zip(&mut log) {
            job.submission.time += Seconds::from_millis(7 * place * place + place);
        }
        let waits = Vec::from_iter(run(&log, Settings::new(PROCS), Backfilling::easy(), "requested").runs().map(|run| run.wait()));
        log.iter_mut().zip(&waits).for_each(|(job, &wait)| job.outcome.wait = Some(wait));
        prop_assert_eq!(Vec::from_iter(replay(&log, PROCS).runs().map(|run| run.wait())), waits);

        let smaller = replay(&log, PROCS / 2);
        prop_assert_eq!(smaller.jobs().len(), log.len());
        for user in ["ada", "bob", "cy"] {
            let own = smaller.jobs().iter().filter(|job| job.submission.user == Some(user.into()));
            prop_assert!(own.is_sorted_by_key(|job| job.submission.id));
        }
    }
}
