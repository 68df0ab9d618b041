//! From version 1 to version 2.
//!
//! Log times were ln(1 + seconds) and are converted. An active job's memory is rounded to whole
//! bytes. The trees were of another kind, so new ones are fitted to the same examples on loading.

use predict_core::jobs::Seconds;

use super::{v1, v2, v2_live};
use crate::log_time::{log_seconds, seconds};

impl From<v1::Model> for v2_live::Model {
    fn from(old: v1::Model) -> Self {
        let v1::Clock { now, lead, far_behind } = old.clock;
        Self {
            predictor: predictor(old.predictor),
            waits: None,
            memory: Default::default(),
            ledger: old.ledger.into_iter().map(|(id, job)| (id, tracked(job))).collect(),
            clock: v2_live::Clock {
                now,
                lead,
                far_behind: far_behind.into(),
                ..Default::default()
            },
            forgotten: Default::default(),
            ended: Default::default(),
            known_until: None,
            tally: v2_live::Tally::default(),
            submissions: old.submissions,
            time_zone: old.time_zone,
        }
    }
}

/// The ends of the names of the features that are log times less the anchor.
const RELATIVE: &str = "request_over_anchor p10 p30 p50 p70 p90 mean runtime last last_but_one \
                        fast_mean slow_mean plain_mean mean_age least_age work_per_job";

fn predictor(old: v1::Predictor) -> v2::Predictor {
    let names = v1::feature_names();
    let is_relative =
        |name: &String| RELATIVE.split(' ').any(|end| name.rsplit('.').next() == Some(end));
    let relative: Vec<bool> = names.iter().map(is_relative).collect();
    let example = |v1::Example { features: row, runtime }| v2::Example {
        features: features(row.as_flattened(), &relative),
        target: log_time(runtime),
        // Version 1 did not say whose it was.
        user: None,
        censored: false,
    };
    let active = generations(old.active, |_, old| active(old, &relative));
    let watched: std::collections::BTreeSet<u64> =
        old.deadlines.iter().map(|&(_, job)| job).collect();
    let watched = active.young.iter().chain(&active.old).filter(|(job, _)| watched.contains(job));
    let watched = watched.filter_map(|(job, active)| {
        let bound = Seconds::from_f64(seconds(active.forecast?.1))?;
        let deadline = active.started?.saturating_add(bound.as_millis());
        Some(v2::Watched { deadline, job: *job, user: None, had_turn: true })
    });
    let (margin, users, watched) = (old.margin, Default::default(), watched.collect());
    v2::Predictor {
        params: old.params,
        keys: v1::KEYS.map(String::from).into(),
        history: generations(old.history, |_, old| summary(old)),
        neighbours: generations(old.neighbours, |user, jobs| {
            jobs.into_iter().map(|job| past(job, user)).collect()
        }),
        neighbours_by_category: Default::default(),
        attributes: Default::default(),
        examples: old.window.into_iter().flatten().map(example).collect(),
        active,
        features: names,
        trees: old.refit.map(|refit| v2::Trees { learned: refit.finished, ..Default::default() }),
        calibration: v2::Calibration { margin, users, counted: 0, watched },
        overruns: Default::default(),
        life_table: old.life_table.map(|halves| halves.concat()).into(),
        finished: old.finished,
    }
}

/// From ln(1 + seconds). What is missing or infinite stays so.
fn log_time(old: f32) -> f32 {
    if old.is_finite() { log_seconds(libm::expm1f(old)) } else { old }
}

/// A row begins with the anchor and the request.
fn features(old: &[f32], relative: &[bool]) -> v2::Floats {
    let convert = |(column, (&value, &is_relative)): (usize, (&f32, &bool))| match column {
        0 | 1 => log_time(value),
        _ if is_relative => log_time(value + old[0]) - log_time(old[0]),
        _ => value,
    };
    v2::Floats::new(&old.iter().zip(relative).enumerate().map(convert).collect::<Vec<_>>())
}

fn generations<K: Copy, V, W>(
    old: v2::Generations<K, V>,
    convert: impl Fn(K, V) -> W,
) -> v2::Generations<K, W> {
    let [young, old] = [old.young, old.old]
        .map(|half| half.into_iter().map(|(key, value)| (key, convert(key, value))).collect());
    v2::Generations { young, old }
}

fn summary(v1::Summary { outcomes, activity }: v1::Summary) -> v2::Summary {
    let outcomes = outcomes.map(|old| v2::Outcomes {
        last: log_time(old.last),
        last_but_one: log_time(old.last_but_one),
        fast_mean: log_time(old.fast_mean),
        slow_mean: log_time(old.slow_mean),
        ..old
    });
    v2::Summary { outcomes, activity: Some(activity) }
}

fn past(old: v1::Past, user: Option<v2::Label>) -> v2::Past {
    let v1::Past { request, procs, executable, family, rest, submitted, runtime, censored } = old;
    let (request, runtime) = (log_time(request), log_time(runtime));
    let (user, shape, array, attributes) = (user.map_or(0, |user| user.get() as u32), 0, 0, None);
    v2::Past {
        request,
        procs,
        executable,
        family,
        rest,
        user,
        shape,
        array,
        attributes,
        submitted,
        runtime,
        censored,
    }
}

fn active(v1::Active { keys, started, outlook }: v1::Active, relative: &[bool]) -> v2::Active {
    v2::Active {
        keys: keys.into(),
        started,
        had_turn: started.is_some(),
        forecast: outlook.as_ref().map(|old| (log_time(old.median), log_time(old.upper))),
        features: outlook.map(|old| features(old.features.as_flattened(), relative)),
    }
}

fn tracked(v1::Tracked { submission: job, stage, reported, .. }: v1::Tracked) -> v2_live::Tracked {
    let kilobytes = f64::from(job.kilobytes_per_proc.unwrap_or(0.0)) * f64::from(job.procs);
    let submission = v2_live::Submission {
        id: job.id,
        time: job.time,
        local_time: job.local_time,
        requested_time: job.requested_time,
        procs: job.procs,
        memory: (kilobytes * 1024.0).round() as u64,
        gpus: job.gpus.into(),
        user: job.user,
        group: job.group,
        executable: job.executable,
        family: job.family,
        queue: job.queue,
        qos: job.qos,
        origin: job.origin,
        ..v2_live::Submission::default()
    };
    v2_live::Tracked {
        submission,
        stage,
        reported,
        submitted: None,
        since: None,
        lead: None,
        first: None,
        first_wait: None,
    }
}
