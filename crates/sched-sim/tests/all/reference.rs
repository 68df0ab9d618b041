//! The indexed policies against one that sorts and scans at every pass.

use predict_core::jobs::Seconds;
use proptest::prelude::*;
use proptest::sample::select;
use sched_sim::{ActiveJob, Cluster, Error, Policy, Settings};

use crate::support::*;

/// A policy's name, and the longest wait so far.
struct Obvious(&'static str, Seconds);

fn hedged(job: &ActiveJob<'_>) -> f64 {
    let mean = job.forecast.map_or(job.limit.as_f64(), |forecast| forecast.mean());
    (job.estimate.as_f64() * mean.min(job.limit.as_f64())).sqrt()
}

impl Obvious {
    fn patience(&self) -> Seconds {
        Seconds::new(self.1.whole() / 2).clamp(Seconds::HOUR, Seconds::DAY * 3)
    }

    fn start(&mut self, cluster: &mut Cluster<'_>, job: &ActiveJob<'_>) -> Result<(), Error> {
        self.1 = self.1.max(cluster.now() - job.submission.time);
        cluster.start(job.ticket).map(drop)
    }

    fn head<'a>(&self, cluster: &Cluster<'a>) -> Option<ActiveJob<'a>> {
        let wait = |job: &ActiveJob<'_>| cluster.now() - job.submission.time;
        let rank = |job: &ActiveJob<'_>| match self.0 {
            "sjf" => job.estimate.as_f64(),
            "predictive" if wait(job) >= self.patience() => f64::NEG_INFINITY,
            "predictive" => -(1.0 + wait(job).as_f64() * (1.0 / hedged(job))),
            _ => 0.0,
        };
        cluster.waiting().copied().min_by(|a, b| rank(a).total_cmp(&rank(b)))
    }
}

impl Policy for Obvious {
    fn wants_refreshes(&self) -> bool {
        self.0 == "predictive"
    }

    fn schedule(&mut self, cluster: &mut Cluster<'_>) -> Result<(), Error> {
        while let Some(head) = self.head(cluster).filter(|head| head.procs <= cluster.free()) {
            self.start(cluster, &head)?;
        }
        let Some(head) = self.head(cluster).filter(|_| !["fcfs", "sjf"].contains(&self.0)) else {
            return Ok(());
        };
        let is_predictive = self.0 == "predictive";
        let end =
            |job: &ActiveJob<'_>| if is_predictive { job.latest_end() } else { job.expected_end() };
        let free_at = |time| {
            cluster.free()
                + cluster.running().filter(|job| end(job) <= time).map(|job| job.procs).sum::<u32>()
        };
        let shadow =
            cluster.running().map(end).filter(|&time| free_at(time) >= head.procs).min().unwrap();
        let mut extra = free_at(shadow) - head.procs;

        let mut candidates: Vec<ActiveJob<'_>> = cluster.waiting().copied().collect();
        candidates.sort_by_key(|job| match self.0 {
            "easy-sjbf" => job.estimate.as_millis(),
            "predictive" => (hedged(job) * 1e3) as i64,
            _ => 0,
        });
        let by_limit = is_predictive && cluster.now() - head.submission.time >= self.patience();
        for job in candidates {
            let length = if by_limit { job.limit } else { job.estimate };
            let in_time = shadow != Seconds::NEVER && cluster.now() + length <= shadow;
            if job.procs <= cluster.free() && (in_time || job.procs <= extra) {
                extra -= if in_time { 0 } else { job.procs };
                self.start(cluster, &job)?;
            }
        }
        Ok(())
    }
}

proptest! {
    #![proptest_config(seeded(1_500))]

    #[test]
    fn the_indexes_change_no_start(
        jobs in workloads(0),
        name in select(&["fcfs", "sjf", "easy", "easy-sjbf", "predictive"][..]),
        estimates in select(&ESTIMATES[..]),
    ) {
        let fast = run(&jobs, Settings::new(PROCS), policy(name), estimates);
        let slow = run(&jobs, Settings::new(PROCS), Obvious(name, Seconds::ZERO), estimates);
        prop_assert_eq!(starts(&fast), starts(&slow));
    }
}
