//! Running summaries of the jobs that share a key with a new one.

use predict_core::jobs::{Label, Seconds, Submission};

use super::attributes::{SLOTS, Values};
use super::finished::Finished;
use super::tuning::history::{FAST_RATE, SHARE_RUN, SLOW_RATE, SPREAD_RATE, WORK_KEPT};
use crate::log_time::log_seconds;
use crate::online::{RecentMap, RowWriter};

/// The ways in which jobs are grouped, from the narrowest. *Identical* jobs have one user and one
/// request. After these comes a key for each slot of a category.
const KEY_NAMES: [&str; 10] = [
    "identical",
    "user",
    "user_name",
    "user_family",
    "user_limit",
    "user_size",
    "limit_queue",
    "group",
    "user_shape",
    "array",
];
const IDENTICAL: usize = 0;
const USER_NAME: usize = 2;
/// The keys from here on are of what many logs lack.
pub(super) const COMMON_KEYS: usize = 8;
pub(super) const CATEGORY_KEYS: usize = KEY_NAMES.len();
pub(super) const KEYS: usize = CATEGORY_KEYS + SLOTS;
/// For this many of the first keys, waiting and running jobs are tracked too.
const ACTIVE_KEYS: usize = 3;
const GENERATION: usize = 50_000;

const OUTCOME_NAMES: [&str; 9] = [
    "last",
    "last_but_one",
    "fast_mean",
    "slow_mean",
    "plain_mean",
    "spread",
    "count",
    "since_end",
    "last_ending",
];
const ACTIVITY_NAMES: [&str; 6] =
    ["waiting", "running", "mean_age", "least_age", "work_per_job", "since_submit"];
pub(super) const OUTCOME_FEATURES: usize = OUTCOME_NAMES.len();
const ACTIVITY_FEATURES: usize = ACTIVITY_NAMES.len();
pub(super) const FEATURES: usize = COMMON_KEYS * OUTCOME_FEATURES + ACTIVE_KEYS * ACTIVITY_FEATURES;
/// Where among the features the narrowest group's waiting and running jobs are counted.
pub(super) const ACTIVE_IDENTICAL: usize = COMMON_KEYS * OUTCOME_FEATURES;

#[cfg(feature = "serde")]
pub(super) fn key_name(key: usize) -> String {
    KEY_NAMES
        .get(key)
        .map_or_else(|| format!("category_{}", key - CATEGORY_KEYS), |&name| name.into())
}

/// In the order in which [`View::write_outcomes`] gives them.
#[cfg(feature = "serde")]
pub(super) fn outcome_names(key: usize) -> [String; OUTCOME_FEATURES] {
    OUTCOME_NAMES.map(|name| format!("{}.{name}", key_name(key)))
}

/// In the order in which [`View::write`] gives them.
#[cfg(feature = "serde")]
pub(super) fn feature_names() -> impl Iterator<Item = String> {
    let activity = |key| ACTIVITY_NAMES.map(|name| format!("{}.{name}", key_name(key)));
    (0..COMMON_KEYS).flat_map(outcome_names).chain((0..ACTIVE_KEYS).flat_map(activity))
}

/// A job's group under each key; `None` where it lacks what the key needs.
pub(super) type Keys = [Option<Label>; KEYS];

pub(super) fn keys_of(job: &Submission, values: Option<&Values>) -> Keys {
    let part = |label: Option<Label>| label.map_or(0, Label::get);
    let request = job.limit().map_or(0, |limit| limit.as_millis() as u64);
    let memory = job.kilobytes_per_proc().map_or(0, |memory| memory.to_bits().into());
    let size = u64::from(job.procs) << 32 | u64::from(job.gpus());
    let key = |kind: u64, parts: &[u64]| {
        parts.iter().fold(Label::from_number(kind), |key, &part| key.and(part))
    };
    let user = part(job.user);
    let shape = [job.nodes().map_or(0, u64::from), part(job.gpu_type())];
    let named: [_; CATEGORY_KEYS] = [
        Some(key(
            0,
            &[user, size, request, memory, part(job.queue), part(job.qos), part(job.family)],
        )),
        Some(key(1, &[user])),
        job.executable.map(|executable| key(2, &[user, executable.get()])),
        job.family.map(|family| key(3, &[user, family.get()])),
        Some(key(4, &[user, request])),
        Some(key(5, &[user, size])),
        Some(key(6, &[request, part(job.queue), part(job.qos)])),
        Some(key(7, &[part(job.group)])),
        (shape != [0; 2]).then(|| key(8, &[user, size, request, shape[0], shape[1]])),
        job.array().map(|task| key(9, &[user, task.array])),
    ];
    let mut keys = [None; KEYS];
    keys[..CATEGORY_KEYS].copy_from_slice(&named);
    keys[CATEGORY_KEYS..].copy_from_slice(&values.unwrap_or(&Values::NONE).categories);
    keys
}

/// What a group's finished jobs were like. Runtimes are log times unless said otherwise.
#[derive(Clone, Debug)]
pub(super) struct Outcomes {
    pub(super) count: u32,
    pub(super) last: f32,
    pub(super) last_but_one: f32,
    pub(super) fast_mean: f32,
    pub(super) slow_mean: f32,
    pub(super) spread: f32,
    /// In seconds, so that rare long jobs count as they do in an expected runtime.
    pub(super) plain_mean: f32,
    pub(super) last_end: Seconds,
    pub(super) last_ending: f32,
}

/// A group's waiting and running jobs.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Activity {
    pub(super) waiting: u32,
    pub(super) running: u32,
    /// The sum of the running jobs' starts, in seconds.
    pub(super) starts: f64,
    pub(super) last_start: Seconds,
    pub(super) last_submit: Option<Seconds>,
    /// The seconds that its jobs had run by `worked_until`, and how many stopped. Both fade.
    pub(super) worked: f32,
    pub(super) stopped: f32,
    pub(super) worked_until: Seconds,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Summary {
    pub(super) outcomes: Option<Outcomes>,
    pub(super) activity: Activity,
}

#[derive(Clone, Debug, Default)]
pub(super) struct History(pub(super) RecentMap<Label, Summary, GENERATION>);

/// The summaries of one job's groups.
pub(super) struct View<'a>([Option<&'a Summary>; KEYS]);

fn seconds_since(time: Seconds, now: Seconds) -> f32 {
    (now - time).as_f64().max(0.0) as f32
}

impl Outcomes {
    fn first(job: &Finished) -> Self {
        Self {
            count: 1,
            last: job.runtime,
            last_but_one: f32::NAN,
            fast_mean: job.runtime,
            slow_mean: job.runtime,
            spread: 0.0,
            plain_mean: job.seconds,
            last_end: job.end,
            last_ending: job.ending,
        }
    }

    fn add(&mut self, job: &Finished) {
        self.count = self.count.saturating_add(1);
        // A plain mean at first, so that the first job does not outweigh the next twenty.
        let rate = |least: f32| least.max(1.0 / self.count as f32);
        self.spread += rate(SPREAD_RATE) * ((job.runtime - self.fast_mean).abs() - self.spread);
        self.fast_mean += rate(FAST_RATE) * (job.runtime - self.fast_mean);
        self.slow_mean += rate(SLOW_RATE) * (job.runtime - self.slow_mean);
        self.plain_mean += rate(SLOW_RATE) * (job.seconds - self.plain_mean);
        (self.last, self.last_but_one) = (job.runtime, self.last);
        (self.last_end, self.last_ending) = (job.end, job.ending);
    }

    fn features(&self, now: Seconds, anchor: f32) -> [f32; OUTCOME_FEATURES] {
        [
            self.last - anchor,
            self.last_but_one - anchor,
            self.fast_mean - anchor,
            self.slow_mean - anchor,
            log_seconds(self.plain_mean) - anchor,
            self.spread,
            self.count as f32,
            seconds_since(self.last_end, now),
            self.last_ending,
        ]
    }
}

impl Activity {
    fn worked_by(&self, now: Seconds) -> f32 {
        self.worked + self.running as f32 * seconds_since(self.worked_until, now)
    }

    /// Little's law gives a mean runtime that sees long jobs before they have ended.
    fn work_per_job(&self, now: Seconds) -> f32 {
        self.worked_by(now) / (self.stopped + SHARE_RUN * self.running as f32)
    }

    fn mean_age(&self, now: Seconds) -> Option<f32> {
        (self.running > 0)
            .then(|| (now.as_f64() - self.starts / f64::from(self.running)).max(0.0) as f32)
    }

    fn start(&mut self, now: Seconds) {
        (self.worked, self.worked_until) = (self.worked_by(now), now);
        self.waiting = self.waiting.saturating_sub(1);
        self.running = self.running.saturating_add(1);
        self.starts += now.as_f64();
        self.last_start = now;
    }

    fn stop(&mut self, started: Seconds, now: Seconds) {
        (self.worked, self.worked_until) = (self.worked_by(now) * WORK_KEPT, now);
        self.stopped = (self.stopped + 1.0) * WORK_KEPT;
        self.running = self.running.saturating_sub(1);
        self.starts = if self.running == 0 { 0.0 } else { self.starts - started.as_f64() };
    }

    fn features(&self, now: Seconds, anchor: f32) -> [f32; ACTIVITY_FEATURES] {
        let relative =
            |seconds: f32| if seconds.is_nan() { seconds } else { log_seconds(seconds) - anchor };
        let (mean_age, least_age) = self.mean_age(now).map_or((f32::NAN, f32::NAN), |mean_age| {
            (relative(mean_age), relative(seconds_since(self.last_start, now)))
        });
        [
            self.waiting as f32,
            self.running as f32,
            mean_age,
            least_age,
            relative(self.work_per_job(now)),
            self.last_submit.map_or(f32::NAN, |time| seconds_since(time, now)),
        ]
    }
}

impl History {
    pub(super) fn view(&self, keys: &Keys) -> View<'_> {
        View(keys.map(|key| self.0.get(&key?)))
    }

    pub(super) fn submitted(&mut self, keys: &Keys, now: Seconds) {
        self.change(&keys[..ACTIVE_KEYS], |Summary { activity, .. }| {
            activity.waiting = activity.waiting.saturating_add(1);
            activity.last_submit = Some(now);
        });
    }

    pub(super) fn started(&mut self, keys: &Keys, now: Seconds) {
        self.change(&keys[..ACTIVE_KEYS], |summary| summary.activity.start(now));
    }

    /// A job stopped waiting or running. Counts saturate: its key may have been forgotten since.
    pub(super) fn left(&mut self, keys: &Keys, started: Option<Seconds>, now: Seconds) {
        self.change(&keys[..ACTIVE_KEYS], |Summary { activity, .. }| match started {
            None => activity.waiting = activity.waiting.saturating_sub(1),
            Some(started) => activity.stop(started, now),
        });
    }

    /// Takes back the work that was counted while a job seemed to run, as far as it stands out.
    pub(super) fn disbelieve(&mut self, keys: &Keys) {
        self.change(&keys[..ACTIVE_KEYS], |Summary { outcomes, activity }| {
            let usual = outcomes.as_ref().map_or(0.0, |outcomes| outcomes.plain_mean);
            activity.worked = activity.worked.min(usual * activity.stopped);
        });
    }

    pub(super) fn finished(&mut self, keys: &Keys, job: &Finished) {
        self.change(keys, |summary| match &mut summary.outcomes {
            Some(outcomes) => outcomes.add(job),
            none => *none = Some(Outcomes::first(job)),
        });
    }

    fn change(&mut self, keys: &[Option<Label>], change: impl Fn(&mut Summary)) {
        keys.iter().flatten().for_each(|&key| change(self.0.change(key, Summary::default)));
    }
}

impl View<'_> {
    /// The recent mean runtime of the narrowest group that has one.
    pub(super) fn typical(&self) -> Option<f32> {
        self.0.iter().flatten().find_map(|summary| Some(summary.outcomes.as_ref()?.fast_mean))
    }

    /// The outcomes of its user's jobs of its name, if some job has had its request too.
    pub(super) fn namesakes(&self) -> Option<&Outcomes> {
        let outcomes = |key: usize| self.0[key]?.outcomes.as_ref();
        outcomes(IDENTICAL).and(outcomes(USER_NAME))
    }

    /// The log of the mean seconds of the jobs that were submitted just as this one is. Long ones
    /// end last, so the work of those still running counts too.
    pub(super) fn mean_of_identical(&self, now: Seconds, limit: Option<Seconds>) -> Option<f32> {
        let Summary { outcomes, activity } = self.0[IDENTICAL]?;
        let ended = outcomes.as_ref()?.plain_mean;
        // Far past their limit, they are more likely ends that went unreported.
        let is_lost = activity
            .mean_age(now)
            .zip(limit)
            .is_some_and(|(age, limit)| f64::from(age) > 2.0 * limit.as_f64());
        Some(log_seconds(if is_lost { ended } else { ended.max(activity.work_per_job(now)) }))
    }

    pub(super) fn write_outcomes(
        &self,
        key: usize,
        now: Seconds,
        anchor: f32,
        row: &mut RowWriter<'_>,
    ) {
        let outcomes = self.0[key].and_then(|summary| summary.outcomes.as_ref());
        row.push(outcomes.map_or([f32::NAN; _], |outcomes| outcomes.features(now, anchor)));
    }

    /// Writes [`FEATURES`] features, with runtimes relative to `anchor`.
    pub(super) fn write(&self, now: Seconds, anchor: f32, row: &mut RowWriter<'_>) {
        (0..COMMON_KEYS).for_each(|key| self.write_outcomes(key, now, anchor, row));
        let idle = Activity::default();
        for summary in &self.0[..ACTIVE_KEYS] {
            row.push(summary.map_or(&idle, |summary| &summary.activity).features(now, anchor));
        }
    }
}
