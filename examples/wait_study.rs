//! Forecasts of waits beside Slurm's own, on a recording of a real one.
//!
//! ```sh
//! cargo run --release --example wait_study -- site.toml sacct.psv squeue-start.psv
//! ```
//!
//! The last file has a line `JobID|Asked|ExpectedStart` for each answer of `squeue --start`, in Unix
//! time. Each job's wait is forecast at the moment at which Slurm was asked.

#![allow(clippy::print_stdout, reason = "the table is this program's result")]

use std::collections::BTreeMap;
use std::fs::{self, File};

use foresched::predict::jobs::{Forecast, Job, Seconds, WaitPredictor};
use foresched::predict::{RuntimePredictor, Unwatched};
use foresched::runtime::evaluate::WaitScores;
use foresched::runtime::learned::RefitAtOnce;
use foresched::runtime::wait::{LearnedWaits, RecentWaits};
use foresched::sim::policy::SitePolicy;
use foresched::sim::{Futures, Running, Settings, Snapshot, Usage};

/// In the order that holds within one instant.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Step {
    Submit,
    Ask,
    Start,
    End,
}

/// The wait of `asked` by simulation; `None` if the running jobs find no room on the nodes.
fn simulated(
    futures: &Futures<SitePolicy>,
    jobs: &[Job],
    asked: &Job,
    now: Seconds,
    runtimes: &dyn RuntimePredictor,
) -> Option<Forecast> {
    let (mut snapshot, mut active, mut used) =
        (Snapshot::at(now), Vec::new(), BTreeMap::<_, f64>::new());
    for job in jobs.iter().filter(|job| job.submission.time <= now) {
        let (submission, age) = (&job.submission, now.min(job.end()) - job.start());
        *used.entry((submission.user, submission.group)).or_default() +=
            f64::from(job.held_procs()) * age.as_f64().max(0.0);
        if job.start() >= now {
            active.push((submission.clone(), runtimes.refresh(submission, now)));
        } else if job.end() >= now {
            active.push((submission.clone(), runtimes.revise(submission, age)));
            snapshot.running.push(Running::new(submission.id, age));
        }
    }
    snapshot.running.sort_by_key(|job| std::cmp::Reverse(job.age));
    snapshot.usage = used
        .into_iter()
        .map(|((user, account), amount)| Usage::new(user, account, amount))
        .collect();
    let place = active.iter().position(|(job, _)| job.id == asked.submission.id)?;
    futures.waits(&active, &snapshot, &mut Unwatched).ok()?[place]
}

fn mean_of(one: Forecast, other: Forecast) -> Option<Forecast> {
    let upper = one.upper()?.midpoint(other.upper()?);
    Forecast::new(one.mean().midpoint(other.mean()), one.median().midpoint(other.median()), upper)
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let [site, log, answers] = &std::env::args().skip(1).collect::<Vec<_>>()[..] else {
        return Err("expected three files: the site, sacct's output and Slurm's estimates".into());
    };
    let futures = Futures::new(
        Settings::on(foresched::formats::site::read(File::open(site)?)?),
        SitePolicy::default(),
    );
    let log = foresched::formats::jobs::read(File::open(log)?, &Default::default())?;
    let mut slurms = BTreeMap::new();
    for line in fs::read_to_string(answers)?.lines().skip(1) {
        let [id, asked, start] = line.split('|').collect::<Vec<_>>()[..] else {
            return Err(format!("cannot read {line:?}").into());
        };
        slurms.insert(id.to_owned(), (Seconds::new(asked.parse()?), Seconds::new(start.parse()?)));
    }
    let slurms =
        |job: &Job| slurms.get(log.id(job.submission.id)?).filter(|answer| answer.0 <= job.start());

    let mut events = Vec::new();
    for job in &log.jobs {
        events.extend([
            (job.submission.time, Step::Submit, job),
            (job.start(), Step::Start, job),
            (job.end(), Step::End, job),
        ]);
        events.extend(slurms(job).map(|&(asked, _)| (asked, Step::Ask, job)));
    }
    events.sort_by_key(|&(time, step, _)| (time, step));

    let (mut learned, mut recent) = (RefitAtOnce(LearnedWaits::default()), RecentWaits::default());
    let (mut rows, mut unplaced) = (Vec::new(), 0);
    for (now, step, job) in events {
        for predictor in [&mut learned as &mut dyn WaitPredictor, &mut recent] {
            match step {
                Step::Submit => _ = predictor.on_submit(&job.submission),
                Step::Start => predictor.on_start(&job.submission, now),
                Step::End => predictor.on_finish(&job.submission, &job.outcome, now),
                Step::Ask => {}
            }
        }
        if let (Step::Ask, Some(&(_, expected))) = (step, slurms(job)) {
            let Some(by_trees) = learned.wait(&job.submission, now).forecast() else { continue };
            let by_simulation = simulated(&futures, &log.jobs, job, now, &learned);
            unplaced += usize::from(by_simulation.is_none());
            let by_simulation = by_simulation.unwrap_or(by_trees);
            let forecasts = [
                Forecast::point((expected - now).as_f64()),
                recent.wait(&job.submission, now).forecast().or(Forecast::point(0.0)),
                Some(by_trees),
                Some(by_simulation),
                mean_of(by_trees, by_simulation),
                Some(by_simulation.with_later_bound(&by_trees)),
            ];
            rows.push((job.start() - now, forecasts));
        }
    }

    println!(
        "{} waits; in {unplaced} the simulation had no answer, and the learned one stood in.\n",
        rows.len()
    );
    println!(
        "| Forecast | MAE (s) | Log error | Within a minute | Within ×2 | Within the bound | Pinball |\n|---|--:|--:|--:|--:|--:|--:|"
    );
    for (column, name) in [
        "`squeue --start`",
        "recent waits",
        "learned",
        "simulated",
        "their mean",
        "simulated, with the later bound",
    ]
    .into_iter()
    .enumerate()
    {
        let pairs = rows.iter().map(|(wait, forecasts)| Some((*wait, forecasts[column]?)));
        let WaitScores {
            mae, log_error, within_minute, within_factor_two, coverage, pinball, ..
        } = WaitScores::of(
            pairs.collect::<Option<Vec<_>>>().ok_or("a forecast is missing")?.into_iter(),
        );
        let [minute, two, bound] =
            [within_minute, within_factor_two, coverage].map(|share| 100.0 * share);
        println!(
            "| {name} | {mae:.0} | {log_error:.2} | {minute:.0}% | {two:.0}% | {bound:.0}% | {pinball:.3} |"
        );
    }
    Ok(())
}
