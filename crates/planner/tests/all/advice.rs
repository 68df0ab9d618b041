use std::num::NonZeroUsize;

use planner::Unwatched;
use planner::advice::{Advice, Advisor, Dialect, SiteGain};
use predict_core::jobs::*;
use sched_sim::Settings;

const GIB: u64 = 1 << 30;

/// Runs that ask for 8 CPUs, 64 GiB and a day, and use one CPU, 5 GiB and 50 minutes.
fn runs(count: u64) -> Vec<Job> {
    let run = |id: u64| Job {
        submission: Submission::new(JobId(id), Seconds::HOUR * 2 * id as i64, 8)
            .with_user("ada")
            .with_name(&format!("fit_{id}"))
            .with_request(Seconds::DAY)
            .with_amount(Resource::MEMORY, 64 * GIB),
        outcome: used(50, 5 * GIB + (id % 10) * GIB / 100),
    };
    (0..count).map(run).collect()
}

fn used(minutes: i64, peak: u64) -> Outcome {
    let runtime = Seconds::MINUTE * minutes;
    Outcome::new(runtime, Status::Completed).with_peak_memory(peak).with_cpu_time(runtime)
}

fn advise(jobs: &[Job]) -> Advice {
    Advisor::default().advise(jobs, &|_| Some("fit".into()))
}

#[test]
fn a_program_is_advised_on_all_three_and_too_few_runs_on_none() {
    let advice = advise(&runs(60));
    let [program] = &advice.programs[..] else { panic!("{advice:?}") };
    let memory = program.request.memory.unwrap();
    let gibibytes = memory.advised.unwrap() / GIB as f64;
    assert!((5.25..=10.0).contains(&gibibytes) && memory.risk < Some(0.01), "{memory:?}");
    // On one CPU, a run that used its eight in bursts would take 94 minutes.
    assert!(
        program
            .lines(Dialect::Sbatch)
            .ends_with("#SBATCH --time=02:00:00\n#SBATCH --cpus-per-task=1\n")
    );
    assert_eq!((program.trial.jobs, program.trial.failed), (20, 0));
    assert!((program.saves.cpu_hours - 60.0 * (400.0 - 93.75) / 60.0).abs() < 1e-6);

    let few = advise(&runs(19));
    assert_eq!((few.programs.len(), few.jobs_without_advice), (0, 19));
}

#[test]
fn no_line_multiplies_the_cpus_of_a_job_with_several_tasks() {
    let mut jobs = runs(60);
    for job in &mut jobs {
        job.outcome = job.outcome.clone().with_cpu_time(job.outcome.runtime * 2);
    }
    let lines = advise(&jobs).programs[0].lines(Dialect::Sbatch);
    assert!(lines.contains("CPUs in all") && !lines.contains("#SBATCH --cpus"), "{lines}");
}

#[test]
fn advice_is_scored_on_later_runs_and_then_allows_for_them() {
    let mut jobs = runs(60);
    jobs[50].outcome = used(50, 40 * GIB);
    jobs[55].outcome = used(300, 5 * GIB);
    let advice = advise(&jobs);
    assert_eq!((advice.trial.failed, advice.trial.out_of_memory), (2, 1));
    let request = advice.programs[0].request;
    assert!(request.time.unwrap().advised > Some(1.2 * 300.0 * 60.0));
    assert_eq!(request.time.unwrap().risk, Some(1.0 / 20.0));
    // One large run in sixty is cheaper to repeat than to allow for, and is the risk that is stated.
    assert!((0.015..0.025).contains(&request.memory.unwrap().risk.unwrap()));
    assert!(advice.trial.saved.gib_hours < advise(&runs(60)).trial.saved.gib_hours);
}

#[test]
fn runtimes_with_a_long_tail_get_more_room_than_steady_ones() {
    let limit = |longest: [i64; 3]| {
        let mut jobs = runs(30);
        for (at, job) in jobs.iter_mut().enumerate() {
            let minutes = longest.get(at).copied().unwrap_or(longest[2] - 1);
            job.outcome = Outcome::new(Seconds::MINUTE * minutes, Status::Completed);
        }
        advise(&jobs).programs[0].request.time.unwrap().advised.unwrap() / 60.0
    };
    assert_eq!(limit([45, 44, 43]), 90.0);
    assert!(limit([45, 30, 15]) >= 240.0);
}

#[test]
fn runs_that_were_killed_raise_the_memory_and_keep_the_time_and_the_cpus() {
    let mut jobs = runs(60);
    for job in jobs.iter_mut().step_by(4) {
        job.outcome = Outcome::new(Seconds::MINUTE, Status::OutOfMemory).with_peak_memory(GIB);
    }
    jobs[1].outcome = Outcome::new(Seconds::DAY, Status::TimedOut);
    let request = advise(&jobs).programs[0].request;
    assert!(request.memory.unwrap().advised > Some(64.0 * GIB as f64));
    assert_eq!([request.time, request.cpus].map(|it| it.unwrap().advised), [None; 2]);
}

#[test]
fn missing_peaks_and_several_nodes_get_no_advice_on_memory() {
    let (mut unmeasured, mut wide) = (runs(60), runs(60));
    unmeasured[10..].iter_mut().for_each(|job| job.outcome = used(50, 0));
    wide.iter_mut().for_each(|job| job.submission = job.submission.clone().with_nodes(2));
    for jobs in [unmeasured, wide] {
        let request = advise(&jobs).programs[0].request;
        assert!(request.memory.is_none() && request.time.unwrap().advised.is_some());
    }
}

#[test]
fn names_stay_text_in_the_lines() {
    let name = "!a'b\\${x}|.*\n#SBATCH --mem=1\r$(id)";
    let advice = Advisor::default().advise(&runs(30), &|_| Some(name.into()));
    let script = advice.programs[0].lines(Dialect::Sbatch);
    assert!(script.lines().count() == 4 && script.starts_with("# For") && !script.contains('\r'));
    let block = advice.programs[0].lines(Dialect::Nextflow);
    let selector = block.lines().next().unwrap();
    assert!(selector.starts_with(r"withName: '\\x{21}a\\x{27}b\\x{5c}\\x{24}"), "{selector}");
    assert!(selector.matches('\'').count() == 2 && !selector.contains(['$', '|', '*', '#']));
}

fn gain(jobs: &[Job]) -> SiteGain {
    let settings = Settings::new(8);
    Advisor::default().site_gain(jobs, &settings, NonZeroUsize::MIN, 0, &Unwatched).unwrap()
}

#[test]
fn a_site_gains_from_advice_and_pays_for_the_attempts_that_fail() {
    // After 30 runs, eight come at once. They take turns as logged, and fit together as advised.
    let mut jobs = runs(38);
    jobs[30..].iter_mut().for_each(|job| job.submission.time = Seconds::DAY * 5);
    let found = gain(&jobs);
    assert_eq!((found.jobs, found.advised, found.failed), (38, 18, 0));
    assert_eq!((found.mean_wait.before, found.mean_wait.after), (28.0 * 3_000.0 / 38.0, 0.0));

    jobs[37].outcome = used(50, 60 * GIB);
    let found = gain(&jobs);
    assert_eq!((found.failed, found.mean_wait.after), (1, 93.75 * 60.0 / 38.0));
}
