use predict_core::jobs::{Job, JobId, Outcome, Seconds, Status, Submission};
use rand::{Rng, SeedableRng};
use rand_pcg::Pcg64Mcg;
use runtime_ml::{Category, Label, Table};
use sched_sim::Workload;

pub(crate) fn workload(jobs: usize) -> Vec<Job> {
    Workload { jobs, users: 12, ..Workload::default() }.generate().unwrap()
}

/// A job that starts when it is submitted, and asks for a day.
pub(crate) fn job(id: u64, user: &str, submit: i64, runtime: i64) -> Job {
    let submission = Submission::new(JobId(id), Seconds::new(submit), 1)
        .with_user(user)
        .with_request(Seconds::DAY);
    Job { submission, outcome: Outcome::new(Seconds::new(runtime), Status::Completed) }
}

pub(crate) fn category(name: &str) -> Category {
    Some(Label::new(name))
}

/// Two columns drawn evenly from 0 to 1, and the targets that `of` makes of them and of a third.
pub(crate) fn uniform(rows: usize, of: impl Fn(f64, f64, f64) -> f64) -> (Table, Vec<f64>) {
    let random = &mut Pcg64Mcg::seed_from_u64(rows as u64);
    let draws: Vec<[f32; 3]> = (0..rows).map(|_| random.random()).collect();
    let column = |index: usize| draws.iter().map(|row| row[index]).collect();
    let table = Table::new(rows).with_numbers(column(0)).unwrap().with_numbers(column(1)).unwrap();
    (table, draws.iter().map(|&[x, y, noise]| of(x.into(), y.into(), noise.into())).collect())
}

pub(crate) fn on_threads<T: Send>(threads: usize, work: impl FnOnce() -> T + Send) -> T {
    rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(work)
}

pub(crate) fn mean_error(found: &[f64], expected: &[f64]) -> f64 {
    found.iter().zip(expected).map(|(a, b)| (a - b).abs()).sum::<f64>() / expected.len() as f64
}
