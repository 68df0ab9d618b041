use predict_core::RuntimePredictor;
use predict_core::jobs::{Dependency, Job, JobId, Requested, Seconds, Wait, WaitPredictor};
use runtime_ml::evaluate::Split;
use runtime_ml::learned::{LearnedParams, RefitAtOnce};
use runtime_ml::wait::{LearnedWaits, RecentWaits};
use runtime_ml::{Error, Unwatched};
use sched_sim::policy::Backfilling;
use sched_sim::{Settings, Simulation};

use crate::support::*;

/// A workload with the waits that EASY gives it.
fn scheduled(count: usize) -> Vec<Job> {
    let jobs = workload(count);
    let simulation = Simulation::new(&jobs, Settings::new(256), Backfilling::easy(), Requested);
    let schedule = simulation.unwrap().run(&mut Unwatched).unwrap();
    let mut waited = jobs.clone();
    for (index, job) in waited.iter_mut().enumerate() {
        job.outcome.wait = Some(schedule.run(index).unwrap().start - job.submission.time);
    }
    waited
}

fn learned() -> RefitAtOnce<LearnedWaits> {
    RefitAtOnce(LearnedWaits::default())
}

#[test]
fn it_beats_recent_waits_with_a_bound_that_holds_and_never_sees_a_later_start() {
    let mut jobs = scheduled(2_500);
    let forecasts = |jobs: &[Job], predictor: &mut dyn WaitPredictor| {
        let scored =
            Split::Temporal.apply(jobs, 0).unwrap().score_waits(predictor, &mut Unwatched).unwrap();
        (scored.scores(), scored.forecasts.iter().map(|scored| scored.2).collect::<Vec<_>>())
    };
    let ((ours, plain), (recent, _)) =
        (forecasts(&jobs, &mut learned()), forecasts(&jobs, &mut RecentWaits::default()));
    assert!(ours.log_error < 0.6 * recent.log_error && ours.coverage > 0.82, "{ours:?} {recent:?}");

    let now = jobs[2_200].submission.time;
    jobs.iter_mut()
        .filter(|job| job.start() > now)
        .for_each(|job| job.outcome.wait = job.outcome.wait.map(|wait| wait * 3));
    let (_, delayed) = on_threads(3, || forecasts(&jobs, &mut learned()));
    assert!(plain[..=200] == delayed[..=200] && plain != delayed);
}

#[test]
fn a_job_that_cannot_start_says_why() {
    let mut predictor = LearnedWaits::default();
    let [first, second] = [1, 2].map(|id| job(id, "ada", 0, 60));
    let dependent = second.submission.clone().with_dependency(Dependency::after_end(JobId(1)));
    let eligible =
        |time| predictor.wait(&first.submission.clone().with_eligible(time), Seconds::ZERO);
    assert_eq!(
        [Seconds::NEVER, Seconds::DAY].map(eligible),
        [Wait::Held, Wait::NotBefore(Seconds::DAY)]
    );
    assert_eq!(eligible(Seconds::ZERO).forecast().map(|wait| wait.median()), Some(0.0));

    predictor.on_submit(&first.submission);
    predictor.on_submit(&dependent);
    assert_eq!(predictor.wait(&dependent, Seconds::ONE), Wait::After(JobId(1)));
    // Its wait counts from the other's end, so it teaches that jobs start at once.
    predictor.on_finish(&first.submission, &first.outcome, Seconds::DAY);
    predictor.on_start(&dependent, Seconds::DAY);
    let next = job(3, "ada", 86_400, 60).submission;
    assert_eq!(predictor.wait(&next, next.time).forecast().map(|wait| wait.median()), Some(0.0));
}

#[test]
fn a_wait_is_revised_as_it_goes_on() {
    // Two jobs in three start at once, and the others after about ten hours.
    let waiting = |id: u64| {
        let mut job = job(id, "ada", 50_000 * id as i64, 60);
        let is_late = runtime_ml::Label::from_number(id).get().is_multiple_of(3);
        job.outcome.wait = Some(Seconds::new(if is_late { 36_000 + id as i64 % 600 } else { 0 }));
        job
    };
    let jobs: Vec<Job> = (0..1_500).map(waiting).collect();
    let mut predictor =
        LearnedWaits::train(LearnedParams::default(), &jobs, &mut Unwatched).unwrap();
    let next = waiting(1_500).submission;
    predictor.on_submit(&next);
    let left = |waited| predictor.wait(&next, next.time + waited).forecast().unwrap().median();
    assert!(left(Seconds::ZERO) < 600.0, "{}", left(Seconds::ZERO));
    assert!((20_000.0..50_000.0).contains(&left(Seconds::HOUR)), "{}", left(Seconds::HOUR));
}

#[test]
fn jobs_that_never_start_teach_that_their_like_wait_long() {
    let mut predictor = learned();
    for id in 0..600 {
        let Job { submission, outcome } =
            job(id, ["ada", "ada", "bob"][id as usize % 3], 1_000 * id as i64, 10);
        predictor.on_submit(&submission);
        if id % 3 < 2 {
            predictor.on_start(&submission, submission.time);
            predictor.on_finish(&submission, &outcome, submission.time + outcome.runtime);
        }
    }
    let [ada, bob] = ["ada", "bob"].map(|user| {
        let next = job(600, user, 600_000, 10).submission;
        predictor.wait(&next, next.time).forecast().unwrap().median()
    });
    assert!(ada < 10.0 && bob > 10_000.0, "{ada} {bob}");
}

#[test]
fn a_log_without_waits_is_refused() {
    let jobs: Vec<Job> = (0..20).map(|id| job(id, "ada", id as i64, 5)).collect();
    let scored =
        Split::Temporal.apply(&jobs, 0).unwrap().score_waits(&mut learned(), &mut Unwatched);
    assert_eq!(scored, Err(Error::NoWaits));
}

#[cfg(feature = "serde")]
#[test]
fn a_reloaded_queue_goes_on_with_the_same_bits() {
    use predict_core::jobs::Status;
    use runtime_ml::live::Live;

    let jobs = scheduled(900);
    let mut events: Vec<_> = (jobs.iter())
        .flat_map(|job| [(job.submission.time, 0, job), (job.start(), 1, job), (job.end(), 2, job)])
        .collect();
    events.sort_by_key(|&(time, step, _)| (time, step));
    let play = |live: &mut Live, events: &[(Seconds, i32, &Job)]| {
        let mut waits = Vec::new();
        for &(time, step, job) in events {
            let id = job.submission.id.to_string();
            match step {
                0 => _ = live.submit(&id, job.submission.clone()).unwrap(),
                1 => live.start(&id, time).unwrap(),
                _ => live.finish(&id, time, Status::Completed, None).unwrap(),
            }
            while let Some(task) = live.take_refit_task() {
                live.install(task.run(&mut Unwatched).unwrap());
            }
            waits.push(live.waits().wait(&jobs[0].submission, time));
        }
        waits
    };
    let mut live = Live::default();
    play(&mut live, &events[..1_500]);
    let mut reloaded = Live::from_bytes(&live.to_bytes()).unwrap();
    assert!(live.active_jobs() > live.running_jobs(), "some jobs wait");
    assert!(play(&mut live, &events[1_500..]) == play(&mut reloaded, &events[1_500..]));
    assert!(live.to_bytes() == reloaded.to_bytes());
}

#[test]
fn before_any_trees_a_job_behind_others_is_not_told_that_it_starts_now() {
    let mut predictor = LearnedWaits::default();
    let jobs = [0, 1, 2, 3].map(|id| job(id, "ada", 0, 1).submission);
    jobs[..3].iter().for_each(|job| _ = predictor.on_submit(job));
    predictor.on_start(&jobs[0], Seconds::ZERO);
    let wait = predictor.wait(&jobs[3], Seconds::ZERO).forecast().unwrap();
    assert!(wait.median() > 3_600.0, "{wait:?}");
}
