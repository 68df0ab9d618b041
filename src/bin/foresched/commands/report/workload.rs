//! The report's parts on the jobs as they were logged.

use std::collections::BTreeMap;

use anyhow::Result;
use predict_core::jobs::{Distribution, Job, submission_period};
use trace_formats::jobs::JobLog;

use crate::page::{Axis, Chart, Colour, Section};
use crate::table::Table;
use crate::units::{count, duration, or_dash, percent};

const BUSIEST_USERS: usize = 8;

pub(super) fn sections(log: &JobLog) -> Result<Vec<Section>> {
    Ok(vec![jobs(&log.jobs)?, users(log), requests(&log.jobs)?])
}

fn runtime(job: &Job) -> f64 {
    job.outcome.runtime.as_f64()
}

fn work(job: &Job) -> f64 {
    runtime(job) * f64::from(job.held_procs())
}

fn share_of_request(job: &Job) -> Option<f64> {
    Some(runtime(job) / job.submission.limit()?.as_f64())
}

/// The share of `values` in each of `N` bins, given each one's place from 0 to 1.
fn histogram<const N: usize>(values: impl Iterator<Item = (f64, f64)>) -> [f64; N] {
    let mut bins = [0.0; N];
    values.for_each(|(place, weight)| bins[((place * N as f64) as usize).min(N - 1)] += weight);
    let total: f64 = bins.iter().sum();
    bins.map(|bin| bin / total)
}

fn jobs(jobs: &[Job]) -> Result<Section> {
    const BINS: usize = 36;
    let runtimes = Distribution::of(jobs.iter().map(runtime)).unwrap_or_default();
    let period = submission_period(jobs).unwrap_or_default();
    let period = duration((period.end - period.start).as_f64());
    let [median, p95, max] = [runtimes.median, runtimes.p95, runtimes.max].map(duration);
    let text = format!(
        "Jobs were submitted over {period}. Half ran for at most {median}, one in twenty for more than {p95}, and the longest for {max}."
    );

    let longest = runtimes.max.max(60.0);
    let chart = |title, weight: fn(&Job) -> f64| {
        let bins: [f64; BINS] =
            histogram(jobs.iter().map(|job| (runtime(job).log(longest), weight(job))));
        let shares = Axis::shares("", 0.0..bins.into_iter().fold(0.0, f64::max) * 1.05);
        let mut chart = Chart::new(title, Axis::log_durations("runtime", longest), shares);
        let edge = |place: f64| longest.powf(place / BINS as f64);
        for (bin, share) in (0..).map(f64::from).zip(bins) {
            chart.rectangle(edge(bin + 0.06)..edge(bin + 0.94), 0.0..share, Colour::BLUE);
        }
        chart
    };
    Section::new("The workload")
        .text(text)
        .chart(chart("Share of the jobs", |_| 1.0))?
        .chart(chart("Share of the processor time", work))
}

fn users(log: &JobLog) -> Section {
    let section = Section::new("The busiest users");
    let mut by_user = BTreeMap::<_, Vec<&Job>>::new();
    for job in &log.jobs {
        job.submission.user.into_iter().for_each(|user| by_user.entry(user).or_default().push(job));
    }
    if by_user.is_empty() {
        return section
            .left_out("the log names no users, which also makes forecasts much less accurate");
    }
    let total: f64 = log.jobs.iter().map(work).sum();
    let mut users: Vec<_> = by_user
        .iter()
        .map(|(&user, jobs)| (jobs.iter().copied().map(work).sum::<f64>(), user, jobs))
        .collect();
    users.sort_by(|a, b| b.0.total_cmp(&a.0));

    let mut table = Table::new(
        1,
        ["user", "processor time", "jobs", "median runtime", "median use of request"],
    );
    for &(work, user, jobs) in users.iter().take(BUSIEST_USERS) {
        let median = |of: fn(&Job) -> Option<f64>| {
            Some(Distribution::of(jobs.iter().copied().filter_map(of))?.median)
        };
        table.row([
            log.user_name(user).unwrap_or_default().into(),
            percent(work / total),
            count(jobs.len()),
            or_dash(median(|job| Some(runtime(job))), duration),
            or_dash(median(share_of_request), percent),
        ]);
    }
    section
        .text(format!("Users in all: {}. These used the most processor time.", count(users.len())))
        .table(table)
}

fn requests(jobs: &[Job]) -> Result<Section> {
    const BINS: usize = 20;
    let section = Section::new("How good are the requests?");
    let shares = || jobs.iter().filter_map(share_of_request);
    let Some(used) = Distribution::of(shares()) else {
        return Ok(section.left_out("the log has no requested times"));
    };
    let reached = shares().filter(|&share| share >= 1.0).count() as f64 / used.count as f64;
    let text = format!(
        "{} of the jobs have a time limit. The median one used {} of it, and {} ran into it.",
        percent(used.count as f64 / jobs.len() as f64),
        percent(used.median),
        percent(reached),
    );
    let bins: [f64; BINS] = histogram(shares().map(|share| (share, 1.0)));
    let heights = Axis::shares("", 0.0..bins.into_iter().fold(0.0, f64::max) * 1.05);
    let mut chart = Chart::new(
        "Share of the jobs",
        Axis::shares("runtime as a share of the request", 0.0..1.0),
        heights,
    );
    for (bin, share) in (0..).map(f64::from).zip(bins) {
        chart.rectangle(
            (bin + 0.04) / BINS as f64..(bin + 0.96) / BINS as f64,
            0.0..share,
            Colour::BLUE,
        );
    }
    section.text(text).chart(chart)
}
