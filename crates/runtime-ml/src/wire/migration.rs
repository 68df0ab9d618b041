//! From version 1 to version 2. Nothing is lost, except that an active job's memory is rounded to
//! whole bytes.

use super::{v1, v2, v2_live};
use crate::LoadError;

impl TryFrom<v1::Model> for v2_live::Model {
    type Error = LoadError;

    fn try_from(old: v1::Model) -> Result<Self, LoadError> {
        let v1::Clock { now, lead, far_behind } = old.clock;
        Ok(Self {
            predictor: predictor(old.predictor)?,
            ledger: old.ledger.into_iter().map(|(id, job)| (id, tracked(job))).collect(),
            clock: v2_live::Clock {
                now,
                lead,
                far_behind: far_behind.into(),
                ..Default::default()
            },
            ended: Default::default(),
            known_until: None,
            tally: v2_live::Tally::default(),
            submissions: old.submissions,
            time_zone: old.time_zone,
        })
    }
}

fn predictor(old: v1::Predictor) -> Result<v2::Predictor, LoadError> {
    let v1::Params { level, underestimate_cost, window, seed } = old.params;
    let example = |v1::Example { features, runtime }| v2::Example {
        features: v2::Floats::new(features.as_flattened()),
        runtime,
    };
    Ok(v2::Predictor {
        params: v2::Params { level, underestimate_cost, window, seed },
        features: v1::feature_names(),
        keys: v1::KEYS.map(String::from).into(),
        history: generations(old.history, summary),
        neighbours: generations(old.neighbours, |jobs| jobs.into_iter().map(past).collect()),
        active: generations(old.active, active),
        examples: old.window.into_iter().flatten().map(example).collect(),
        heads: old.refit.map(heads).transpose()?,
        margin: old.margin,
        deadlines: old.deadlines,
        life_table: old.life_table.map(|halves| halves.concat()).into(),
        finished: old.finished,
    })
}

fn generations<K, V, W>(old: v1::Generations<K, V>, convert: fn(V) -> W) -> v2::Generations<K, W> {
    let [young, old] = [old.young, old.old]
        .map(|half| half.into_iter().map(|(key, value)| (key, convert(value))).collect());
    v2::Generations { young, old }
}

fn summary(v1::Summary { outcomes, activity }: v1::Summary) -> v2::Summary {
    let outcomes = outcomes.map(|old| v2::Outcomes {
        count: old.count,
        last: old.last,
        last_but_one: old.last_but_one,
        fast_mean: old.fast_mean,
        slow_mean: old.slow_mean,
        spread: old.spread,
        plain_mean: old.plain_mean,
        last_end: old.last_end,
        last_ending: old.last_ending,
    });
    let activity = v2::Activity {
        waiting: activity.waiting,
        running: activity.running,
        starts: activity.starts,
        last_start: activity.last_start,
        last_submit: activity.last_submit,
        worked: activity.worked,
        stopped: activity.stopped,
        worked_until: activity.worked_until,
    };
    v2::Summary { outcomes, activity: Some(activity) }
}

fn past(old: v1::Past) -> v2::Past {
    let v1::Past { request, procs, executable, family, rest, submitted, runtime, censored } = old;
    v2::Past { request, procs, executable, family, rest, submitted, runtime, censored }
}

fn active(v1::Active { keys, started, outlook }: v1::Active) -> v2::Active {
    let outlook = outlook.map(|v1::Outlook { features, mean, median, upper }| v2::Outlook {
        features: v2::Floats::new(features.as_flattened()),
        mean,
        median,
        upper,
    });
    v2::Active { keys: keys.into(), started, outlook }
}

fn heads(v1::Refit { heads, finished }: v1::Refit) -> Result<v2::Heads, LoadError> {
    let suit = heads.iter().all(|head| head.shape == [117, 0, 0]);
    LoadError::unless(suit, "a head has the wrong shape")?;
    let [mean, median, upper] = heads.map(|v1::Head { trees, start, log_link, .. }| {
        let trees =
            trees.into_iter().map(|v1::Tree { splits, leaves }| v2::Tree { splits, leaves });
        v2::Head { trees: trees.collect(), start, log_link }
    });
    Ok(v2::Heads { mean, median, upper, finished })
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
    let stage = match stage {
        v1::Stage::Waiting => v2_live::Stage::Waiting,
        v1::Stage::Requeued => v2_live::Stage::Requeued,
        v1::Stage::Running => v2_live::Stage::Running,
    };
    v2_live::Tracked { submission, stage, reported, submitted: None, first: None }
}
