//! The caller's own features, and what else a log may say of a job.

use predict_core::RuntimePredictor;
use predict_core::jobs::{ArrayTask, Job, JobId, Outcome, Resource, Seconds, Status, Submission};
use rand::{Rng, SeedableRng};
use rand_pcg::Pcg64Mcg;
use runtime_ml::Unwatched;
use runtime_ml::evaluate::replay;
use runtime_ml::learned::{Learned, LearnedParams, RefitAtOnce};

/// One user's jobs, one after another. `shape` gives each its attributes and its seconds.
fn farm(count: u64, shape: impl Fn(Submission, &mut Pcg64Mcg) -> (Submission, f64)) -> Vec<Job> {
    let (mut random, mut now) = (Pcg64Mcg::seed_from_u64(1), Seconds::ZERO);
    let job = |id| {
        let (submission, seconds) =
            shape(Submission::new(JobId(id), now, 1).with_user("ci"), &mut random);
        let runtime = Seconds::from_f64(seconds * random.random_range(0.95..1.05)).unwrap();
        now += runtime;
        Job { submission, outcome: Outcome::new(runtime, Status::Completed) }
    };
    (0..count).map(job).collect()
}

/// The geometric mean of the factors by which the last fifth's medians miss.
fn miss(jobs: &[Job]) -> f64 {
    let forecasts = replay(jobs, &mut RefitAtOnce::default(), &mut Unwatched).unwrap();
    let scored = jobs.iter().zip(forecasts).skip(jobs.len() * 4 / 5);
    let errors =
        scored.map(|(job, f)| (f.unwrap().median() / job.outcome.runtime.as_f64()).ln().abs());
    (errors.sum::<f64>() / (jobs.len() / 5) as f64).exp()
}

/// Its runtime follows its repository, and its input to a power that the repository has.
fn build(job: Submission, random: &mut Pcg64Mcg) -> (Submission, f64) {
    let (repository, size) = (random.random_range(0..12), random.random_range(-4.0..1.0_f64).exp());
    let job = job
        .with_attribute("repository", &*repository.to_string())
        .with_attribute("gigabytes", size);
    (job, 300.0 * f64::from(repository + 1) * size.powf([0.5, 1.0, 1.5][repository as usize % 3]))
}

#[test]
fn runtimes_that_follow_a_category_and_a_number_are_learned_among_useless_ones() {
    let mut plain = farm(1_200, build);
    // The first value sets the scale, and may be far from the rest.
    plain[0].submission = plain[0].submission.clone().with_attribute("gigabytes", 1e5);
    assert!(miss(&plain) < 1.08);
    let cluttered = farm(1_200, |job, random| {
        let job = job
            .with_attribute("commit", &*random.random::<u64>().to_string())
            .with_attribute("dice", random.random_range(-6.0..6.0));
        build(job.with_attribute("compiler", ["gcc", "clang"][random.random_range(0..2)]), random)
    });
    assert!(miss(&cluttered) < 1.12);
}

#[test]
fn attributes_may_appear_late_be_missing_and_be_extreme() {
    let jobs = farm(1_500, |job, random| match job.id.0 {
        ..500 => (job, 40.0),
        id if id % 10 == 0 => {
            (job.with_attribute("odd", [f64::MAX, 0.0, -1e-300][id as usize % 3]), 40.0)
        }
        _ => build(job, random),
    });
    assert!(miss(&jobs) < 1.2);
}

#[test]
fn a_name_that_has_vanished_gives_up_its_place() {
    let mut predictor = Learned::default();
    let crowded = Submission::new(JobId(0), Seconds::ZERO, 1);
    predictor
        .on_submit(&(0..8).fold(crowded, |job, name| job.with_attribute(&*name.to_string(), 1.0)));
    let sized =
        |size: f64| Submission::new(JobId(0), Seconds::ZERO, 1).with_attribute("size", size);
    let mut ratio_after = |submissions| {
        (0..submissions).for_each(|_| _ = predictor.on_submit(&sized(1.0)));
        for size in (0..100).map(|job| 1 + job % 5) {
            predictor.on_submit(&sized(size as f64));
            predictor.on_finish(
                &sized(size as f64),
                &Outcome::new(Seconds::new(size), Status::Completed),
                Seconds::MINUTE,
            );
        }
        let [small, large] =
            [1.0, 5.0].map(|size| predictor.forecast(&sized(size)).unwrap().median());
        (large / small).round()
    };
    assert_eq!([ratio_after(0), ratio_after(20_000)], [1.0, 5.0]);
}

#[test]
fn nodes_gpu_types_and_arrays_tell_jobs_apart() {
    type Shape = fn(Submission, u32) -> Submission;
    let shapes: [Shape; 3] = [
        |job, kind| job.with_nodes(1 + kind),
        |job, kind| job.with_amount(Resource::gpu(["a100", "t4"][kind as usize]), 1),
        |job, kind| job.with_array(ArrayTask::new(kind.into(), 0)),
    ];
    for shape in shapes {
        let jobs = farm(900, |job, random| {
            let kind = random.random_range(0..2);
            (shape(job, kind), [100.0, 2_000.0][kind as usize])
        });
        assert!(miss(&jobs) < 1.15);
    }
}

#[test]
fn tiny_tasks_are_forecast_as_well_as_long_jobs() {
    let at_scale = |seconds: f64| {
        miss(&farm(600, |job, random| {
            let (name, factor) = [("lint", 1.0), ("test", 6.0)][random.random_range(0..2)];
            (job.with_name(name), seconds * factor)
        }))
    };
    assert!(at_scale(0.02) < 1.04 && at_scale(100_000.0) < 1.04);
}

#[cfg(feature = "serde")]
#[test]
fn what_was_learned_of_attributes_is_saved() {
    let jobs = farm(700, build);
    let trained = Learned::train(LearnedParams::default(), &jobs[..400], &mut Unwatched).unwrap();
    let [first, second] = [Learned::from_bytes(&trained.to_bytes()).unwrap(), trained]
        .map(|predictor| replay(&jobs[400..], &mut RefitAtOnce(predictor), &mut Unwatched));
    assert!(first.is_ok() && first == second);
}
