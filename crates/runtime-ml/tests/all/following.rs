//! Following a scheduler by looks at its queue and its accounting.

use predict_core::jobs::{JobId, JobRecord, Phase, Seconds, Status, Submission};
use predict_core::{RuntimePredictor, Unwatched};
use runtime_ml::live::{Live, Look, Refits, Standing};

/// A job's submission, start and end.
type Life = (i64, i64, i64);

/// What is said of a job at `now`, if it has been submitted.
fn record(id: usize, (submit, start, end): Life, now: i64) -> Option<JobRecord> {
    let submission = Submission::new(JobId(0), Seconds::new(submit), 1)
        .with_user(["ada", "bob"][id % 2])
        .with_request(Seconds::DAY);
    let phase = if now >= end {
        let (end, runtime) = (Seconds::new(end), Seconds::new(end - start));
        Phase::Finished { end, runtime, status: Status::Completed, peak_memory: None }
    } else if now >= start {
        Phase::Running
    } else {
        Phase::Waiting
    };
    let start = (now >= start).then_some(Seconds::new(start));
    (now >= submit).then(|| JobRecord { id: id.to_string(), submission, start, phase })
}

fn look(live: &mut Live, now: i64, queue: &[JobRecord], accounting: Option<&[JobRecord]>) {
    let look = Look { time: Seconds::new(now), queue, accounting, accounted_until: None };
    live.follow(look, Refits::ByCaller, &mut Unwatched).unwrap();
}

/// Looks at a scheduler whose queue keeps ended jobs for five minutes.
fn look_at(live: &mut Live, lives: &[Life], now: i64, has_accounting: bool) {
    let all = || lives.iter().enumerate().filter_map(|(id, &life)| record(id, life, now));
    let since = |time| move |job: &JobRecord| job.end().is_none_or(|end| Some(end) >= time);
    let queue: Vec<_> = all().filter(since(Some(Seconds::new(now - 300)))).collect();
    let ran: Vec<_> =
        all().filter(since(live.known_until)).filter(|job| job.start.is_some()).collect();
    look(live, now, &queue, has_accounting.then_some(&ran));
}

fn lives() -> Vec<Life> {
    let life = |n: i64| (100 * n, 100 * n + 1 + n * 37 % 400, 100 * n + 403 + n * 53 % 900);
    (1..=200).map(life).collect()
}

#[test]
fn what_is_learned_does_not_depend_on_when_it_looks() {
    let lives = lives();
    let [often, seldom, once] = [30, 5_000, 30_000].map(|every| {
        let mut live = Live::default();
        (every..=30_000)
            .step_by(every as usize)
            .for_each(|now| look_at(&mut live, &lives, now, true));
        let probe = record(0, (30_000, 30_001, 30_002), 30_000).unwrap().submission;
        (live.active_jobs(), *live.tally(), live.predictor().forecast(&probe))
    });
    assert_eq!((often.0, often.1.finished, often.1.runtimes.jobs), (0, 200, 200));
    assert!(often.1.runtimes.mean_factor() < often.1.limits.mean_factor());
    assert_eq!((seldom, once), (often, often));
}

#[test]
fn an_outage_of_the_accounting_is_made_up_for_and_no_job_counts_twice() {
    let (lives, mut live) = (lives(), Live::default());
    for now in (0..=30_000).step_by(500) {
        look_at(&mut live, &lives, now, !(5_000..15_000).contains(&now));
        if now == 14_500 {
            let ended = lives.iter().filter(|life| life.2 <= now).count();
            assert!(live.tally().finished < ended as u64, "some were missed meanwhile");
        }
    }
    assert_eq!(live.tally().finished, 200);
}

#[cfg(feature = "serde")]
#[test]
fn a_restart_learns_no_job_twice() {
    let (lives, mut live) = (lives(), Live::default());
    for now in (0..=30_000).step_by(400) {
        look_at(&mut live, &lives, now, true);
        live = Live::from_bytes(&live.to_bytes()).unwrap();
    }
    assert_eq!((live.tally().finished, live.tally().runtimes.jobs), (200, 200));
}

#[test]
fn holds_changes_requeues_and_disappearances_are_followed() {
    let live = &mut Live::default();
    let mut job = record(1, (0, 5_000, 6_000), 0).unwrap();
    job.submission.eligible = Some(Seconds::NEVER);
    look(live, 10, &[job.clone(), record(2, (0, 900, 901), 0).unwrap()], None);
    assert_eq!((live.standing("1"), live.active_jobs()), (Ok(Standing::Held), 2));

    job.submission.eligible = Some(Seconds::new(4_000));
    look(live, 4_010, &[job.clone()], None);
    assert_eq!((live.standing("1"), live.active_jobs()), (Ok(Standing::Waiting), 1));
    job.submission.requested_time = Some(Seconds::HOUR);
    look(live, 4_020, &[job.clone()], None);
    assert_eq!(live.latest_forecast("1").unwrap().median(), 3_600.0);

    (job.start, job.phase) = (Some(Seconds::new(5_000)), Phase::Running);
    look(live, 5_010, &[job.clone()], None);
    assert_eq!(live.tally().longest_wait, Seconds::new(1_000));
    job.phase = Phase::Changing;
    look(live, 5_020, &[job.clone()], None);
    assert_eq!(live.standing("1"), Ok(Standing::Running));

    job.phase = Phase::Withdrawn { end: Seconds::new(5_019) };
    for now in [5_030, 5_500, 5_600] {
        let again = record(1, (5_021, 5_200, 5_550), now).unwrap();
        look(live, now, &[again], Some(&[job.clone()]));
    }
    assert_eq!((live.tally().finished, live.active_jobs()), (1, 0));
    assert_eq!(live.predictor().forecast(&job.submission).unwrap().median(), 350.0);
}

#[test]
fn a_job_that_only_the_accounting_thinks_is_running_is_passed_over() {
    let live = &mut Live::default();
    look(live, 100, &[], Some(&[record(1, (0, 1, 999), 100).unwrap()]));
    assert_eq!((live.active_jobs(), live.tally().longest_wait), (0, Seconds::ZERO));
}
