//! What one program should ask for.

use predict_core::jobs::{Distribution, Job, Resource, Seconds};
use runtime_ml::memory::{FailureCost, MemoryForecast, Need};
use sched_sim::logged::{enough_time, shows_runtime};

const MIB: u64 = 1 << 20;
const GIB: u64 = 1 << 30;
/// Peaks are sampled, so a small one may have been missed.
const LEAST_MEMORY: u64 = 100 * MIB;
/// Memory is advised from at most so many of the latest runs.
const MOST_RUNS: usize = 2_000;
/// An edit is worth making if it asks for at most this share of the memory, the time or the CPUs.
const MEMORY_CUT: f64 = 0.9;
const TIME_CUT: f64 = 0.75;
const CPU_CUT: f64 = 0.75;
/// A job gets this many times the CPUs that nearly all runs kept busy on average.
const CPU_MARGIN: f64 = 1.2;
/// A time limit allows for a run as rare as this, going by a tenth of the runs and at least so many.
/// It goes no further than this many times the longest.
const RARE: f64 = 0.002;
const LEAST_IN_TAIL: usize = 3;
const FURTHEST: f64 = 10.0;
/// More memory is advised only if this share of the runs ran out, or used more than they asked for.
const TOO_OFTEN: f64 = 0.02;

/// One resource of a program: bytes, seconds or CPUs.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Amount {
    /// What its runs usually asked for.
    pub asked: Option<f64>,
    /// The median of what they used.
    pub median: f64,
    /// The most that any used.
    pub most: f64,
    /// What to ask for, unless it should stay as it is.
    pub advised: Option<f64>,
    /// The chance that a run like these is then killed. Fewer CPUs kill no job, so theirs is `None`.
    pub risk: Option<f64>,
}

/// What a program asked for, used and should ask for. Each is `None` where too few runs show its use.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Request {
    /// Bytes. A job of several nodes gets none, since logs do not say how they shared its peak.
    pub memory: Option<Amount>,
    /// Seconds. The advice is a high bound, which allows for any fewer CPUs. Its risk is at least the
    /// share of the whole log's trials that ran out of time.
    pub time: Option<Amount>,
    /// CPUs that were busy on average. Only a job of one node, not known to have several tasks, gets any.
    pub cpus: Option<Amount>,
}

impl Request {
    /// From `runs`, of which at least `least` must show a resource's use.
    pub(super) fn of(runs: &[&Job], least: usize, failure_cost: FailureCost) -> Self {
        let on_one_node = runs.iter().all(|job| nodes(job) == 1);
        let memory = on_one_node.then(|| memory(runs, least, failure_cost)).flatten();
        let mut cpus = on_one_node.then(|| cpus(runs, least)).flatten();
        let mut limit = time(runs, least, cpus.and_then(|cpus| cpus.advised));
        // Fewer CPUs are no gain if runs might then pass the limit that they have.
        if limit.is_none_or(|(_, fits)| !fits)
            && let Some(cpus) = cpus.as_mut().filter(|cpus| cpus.advised.is_some())
        {
            (cpus.advised, limit) = (None, time(runs, least, None));
        }
        Self { memory, time: limit.map(|(amount, _)| amount), cpus }
    }

    /// Whether anything should change.
    pub fn is_changed(&self) -> bool {
        [self.memory, self.time, self.cpus].iter().flatten().any(|amount| amount.advised.is_some())
    }

    pub(super) fn advised_memory(&self) -> Option<u64> {
        Some(self.memory?.advised? as u64)
    }

    pub(super) fn advised_time(&self) -> Option<Seconds> {
        Seconds::from_f64(self.time?.advised?)
    }

    pub(super) fn advised_cpus(&self) -> Option<u32> {
        Some(self.cpus?.advised? as u32)
    }
}

fn nodes(job: &Job) -> u32 {
    job.outcome.allocated().and_then(|all| all.nodes()).or(job.submission.nodes()).unwrap_or(1)
}

/// The middle one of the amounts that were asked for, which is one that was really written.
fn usual(asked: impl Iterator<Item = u64>) -> Option<u64> {
    let mut asked = Vec::from_iter(asked.filter(|&amount| amount > 0));
    asked.sort_unstable();
    asked.get(asked.len() / 2).copied()
}

fn memory(runs: &[&Job], least: usize, failure_cost: FailureCost) -> Option<Amount> {
    let runs = &runs[runs.len().saturating_sub(MOST_RUNS)..];
    let needs = runs.iter().filter_map(|job| Need::of(&job.submission, &job.outcome));
    let needs = Vec::from_iter(needs.filter(|need| !matches!(need, Need::AtLeast(_))));
    let used = Distribution::of(needs.iter().map(|need| need.bytes() as f64))?;
    let asked = usual(runs.iter().map(|job| job.submission.amount(Resource::MEMORY)));
    let forecast =
        MemoryForecast::of_runs(runs.iter().copied(), asked).filter(|_| used.count >= least)?;
    let enough = round_up(forecast.ask(failure_cost));
    let short = |bytes| needs.iter().filter(|need| need.exceeds(bytes)).count();
    let is_worth_it = asked.is_none_or(|asked| {
        enough as f64 <= MEMORY_CUT * asked as f64
            || (enough > asked && short(asked) as f64 >= TOO_OFTEN * needs.len() as f64)
    });
    let advised = is_worth_it.then_some(enough);
    Some(Amount {
        asked: asked.map(|bytes| bytes as f64),
        median: used.median,
        most: used.max,
        advised: advised.map(|bytes| bytes as f64),
        // The forecast takes a request that has always served on trust, so that is judged by its record.
        risk: (advised.map(|bytes| forecast.chance_above(bytes)))
            .or(asked.map(|bytes| risk(short(bytes), needs.len()))),
    })
}

/// The chance that the next run is among the highest, when so many of the `runs` have `passed` a limit.
fn risk(passed: usize, runs: usize) -> f64 {
    (passed + 1) as f64 / (runs + 1) as f64
}

/// To a figure that people type.
fn round_up(bytes: u64) -> u64 {
    let steps = [(1_000 * MIB, 50 * MIB), (8 * GIB, GIB / 4)];
    let step = steps.iter().find(|(below, _)| bytes <= *below).map_or(GIB, |&(_, step)| step);
    bytes.max(LEAST_MEMORY).next_multiple_of(step)
}

fn cpus(runs: &[&Job], least: usize) -> Option<Amount> {
    let busy = |job: &&Job| {
        let (time, runtime) = (job.outcome.cpu_time()?, job.outcome.runtime);
        (shows_runtime(job) && runtime > Seconds::ZERO).then(|| time.as_f64() / runtime.as_f64())
    };
    let busy = Distribution::of(runs.iter().filter_map(busy)).filter(|busy| busy.count >= least)?;
    let asked = usual(runs.iter().map(|job| job.submission.procs.into()))? as f64;
    let has_tasks = |job: &&Job| {
        job.submission.constraints().cpus_per_task.is_some_and(|each| each != job.submission.procs)
    };
    // A program of one thread is measured at a little over one CPU, and needs no margin.
    let enough = if busy.p99 <= CPU_MARGIN { 1.0 } else { (CPU_MARGIN * busy.p99).ceil() };
    let is_worth_it = enough <= CPU_CUT * asked && !runs.iter().any(has_tasks);
    let advised = is_worth_it.then_some(enough);
    Some(Amount { asked: Some(asked), median: busy.median, most: busy.max, advised, risk: None })
}

/// The longest that a job can take on fewer `cpus`: as if it had used all of its own in bursts, and
/// none between them.
pub(super) fn runtime_on(job: &Job, cpus: Option<u32>) -> Seconds {
    let (runtime, had) = (job.outcome.runtime, job.submission.procs);
    let Some(cpus) = cpus.filter(|&cpus| cpus < had) else { return runtime };
    let all = runtime.as_f64() * f64::from(had);
    let work = job.outcome.cpu_time().map_or(all, |time| time.as_f64().min(all));
    let extra = work * (1.0 / f64::from(cpus) - 1.0 / f64::from(had));
    runtime + Seconds::from_f64(extra).unwrap_or_default()
}

/// The advice on time, and whether the runs fit in the limit that they have.
fn time(runs: &[&Job], least: usize, cpus: Option<f64>) -> Option<(Amount, bool)> {
    let telling = || runs.iter().copied().filter(|job| shows_runtime(job));
    let used = Distribution::of(telling().map(|job| job.outcome.runtime.as_f64()))?;
    let runtime = |job: &Job| runtime_on(job, cpus.map(|cpus| cpus as u32));
    let enough = enough_time(telling().map(runtime)).filter(|_| used.count >= least)?;
    let ended = telling().filter(|job| !job.outcome.is_censored(&job.submission));
    let enough = enough_time(high_bound(ended.map(runtime).collect()))
        .map_or(enough, |time| time.max(enough));
    let limits = runs.iter().filter_map(|job| job.submission.limit());
    let asked = usual(limits.map(|limit| limit.as_millis() as u64))
        .map(|it| Seconds::from_millis(it as i64));
    // A run that was stopped shows only that it needed more, and many are meant to run until then.
    let advised =
        asked.is_none_or(|asked| enough.as_f64() <= TIME_CUT * asked.as_f64()).then_some(enough);
    let limit = advised.or(asked)?;
    let longer = telling().filter(|job| is_too_long(job, runtime(job), limit)).count();
    let amount = Amount {
        asked: asked.map(Seconds::as_f64),
        median: used.median,
        most: used.max,
        advised: advised.map(Seconds::as_f64),
        risk: Some(risk(longer, used.count)),
    };
    Some((amount, enough <= limit))
}

/// The longest of `runtimes` or, if the longest few lie far apart, where their tail leads: Weissman's
/// estimate of a rare quantile.
fn high_bound(mut runtimes: Vec<Seconds>) -> Option<Seconds> {
    runtimes.sort_unstable_by(|a, b| b.cmp(a));
    let (longest, top) = (*runtimes.first()?, (runtimes.len() / 10).max(LEAST_IN_TAIL));
    let Some(base) = runtimes.get(top).map(|time| time.as_f64().max(1.0)) else {
        return Some(longest);
    };
    let excess = |time: &Seconds| (time.as_f64().max(base) / base).ln();
    let slope = runtimes[..top].iter().map(excess).sum::<f64>() / top as f64;
    let bound = base * (top as f64 / (runtimes.len() as f64 * RARE)).powf(slope);
    Seconds::from_f64(bound.min(FURTHEST * longest.as_f64())).max(Some(longest))
}

/// Whether a job that takes `runtime` is known not to end within `limit`.
pub(super) fn is_too_long(job: &Job, runtime: Seconds, limit: Seconds) -> bool {
    let was_stopped = job.outcome.is_censored(&job.submission);
    runtime > limit || (was_stopped && job.submission.limit().is_some_and(|own| own >= limit))
}
