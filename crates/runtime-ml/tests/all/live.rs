use predict_core::jobs::{Seconds, Status, Submission};
use runtime_ml::live::{EventError, Live};

use crate::support::job;

fn at(time: i64) -> Seconds {
    Seconds::new(time)
}

fn ada(time: i64) -> Submission {
    job(0, "ada", time, 1).submission
}

fn median(live: &mut Live, time: i64) -> f64 {
    live.submit("probe", ada(time)).unwrap().unwrap().median()
}

#[test]
fn unknown_and_repeated_events_change_nothing() {
    let mut live = Live::default();
    live.submit("1", ada(0)).unwrap();
    assert_eq!(live.requeue("1", at(9)), Err(EventError::NotRunning("1".into())));
    live.start("1", at(5)).unwrap();
    let before = format!("{live:?}");
    assert_eq!(live.submit("1", ada(9)), Err(EventError::AlreadySubmitted("1".into())));
    assert_eq!(live.start("1", at(9)), Err(EventError::AlreadyStarted("1".into())));
    assert_eq!(
        live.finish("2", at(9), Status::Completed, None),
        Err(EventError::UnknownJob("2".into()))
    );
    assert_eq!(
        live.finish("1", at(9), Status::Completed, Some(at(-1))),
        Err(EventError::Time(at(-1)))
    );
    assert!(matches!(live.submit("2", ada(1_700_000_000_000)), Err(EventError::Time(_))));
    assert_eq!(live.submit("", ada(9)), Err(EventError::IdLength(0)));
    assert_eq!(format!("{live:?}"), before);
}

#[test]
fn late_events_keep_their_runtime_and_ids_can_be_reused() {
    let mut live = Live::default();
    live.submit("1", ada(0)).unwrap();
    live.submit("2", ada(9_000)).unwrap();
    live.start("1", at(10)).unwrap();
    live.finish("1", at(310), Status::Completed, None).unwrap();
    assert_eq!(live.submit("1", ada(20)).unwrap().unwrap().median(), 300.0);
}

#[test]
fn a_requeued_job_is_learned_from_its_last_run() {
    for resubmit in [false, true] {
        let mut live = Live::default();
        live.submit("1", ada(0)).unwrap();
        live.start("1", at(0)).unwrap();
        live.requeue("1", at(50)).unwrap();
        if resubmit {
            live.submit("1", ada(50)).unwrap();
        }
        live.start("1", at(100)).unwrap();
        live.finish("1", at(800), Status::Completed, None).unwrap();
        assert_eq!((live.active_jobs(), median(&mut live, 900)), (0, 700.0));
    }
}

#[test]
fn a_job_that_never_ran_or_never_ends_teaches_nothing() {
    let mut live = Live::default();
    for id in ["cancelled", "lost", "forgotten"] {
        live.submit(id, ada(0)).unwrap();
    }
    live.finish("cancelled", at(50), Status::Cancelled, None).unwrap();
    live.start("lost", at(0)).unwrap();
    assert!(live.revise("lost", at(100_000)).unwrap().unwrap().median() > 100_000.0);
    busy(&mut live, 4 * 86_400);
    assert_eq!((live.active_jobs(), live.tally().forgotten), (1, 1));
    assert_eq!(median(&mut live, 4 * 86_400), 86_400.0);
    live.submit("forgotten", ada(91 * 86_400)).unwrap();
    assert!(live.finish("lost", at(0), Status::Completed, None).is_err());
}

/// Two hundred events that teach nothing.
fn busy(live: &mut Live, time: i64) {
    for _ in 0..100 {
        live.submit("passing", ada(time)).unwrap();
        live.finish("passing", at(time), Status::Cancelled, None).unwrap();
    }
}

#[test]
fn wrong_times_are_counted_and_lose_no_job() {
    const NOW: i64 = 1_700_000_000;
    let late: Vec<_> = (0..150).map(|event| NOW - 2 * 86_400 + event).collect();
    let year_ahead = NOW + 365 * 86_400;
    for (times, counts) in
        [(late, (0, 100)), (vec![year_ahead], (1, 0)), (vec![year_ahead; 50], (2, 0))]
    {
        let mut live = Live::default();
        live.submit("1", ada(NOW)).unwrap();
        live.start("1", at(NOW)).unwrap();
        for (other, time) in times.into_iter().enumerate() {
            live.submit(&format!("other {other}"), ada(time)).unwrap();
        }
        live.submit("2", ada(NOW + 10)).unwrap();
        live.finish("1", at(NOW + 600), Status::Completed, None).unwrap();
        let tally = live.tally();
        assert_eq!((tally.finished, tally.forgotten), (1, 0));
        assert_eq!((tally.far_ahead, tally.far_behind), counts);
    }
}

#[test]
fn a_wrong_time_spoils_no_later_job() {
    let mut live = Live::default();
    assert!(live.submit("extra digit", ada(17_000_000_000)).is_err());
    live.submit("from the future", ada(2_000_000_000)).unwrap();
    live.submit("1", ada(1_700_000_000)).unwrap();
    live.start("1", at(0)).unwrap();
    live.finish("1", at(1_700_000_300), Status::Completed, None).unwrap();
    assert_eq!(median(&mut live, 1_700_000_400), 300.0);
}
