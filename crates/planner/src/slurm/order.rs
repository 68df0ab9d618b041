//! Keeping the order that people have set, with nice or by hand.

use sched_sim::policy::FactorChange;

/// What someone has done to a job's place in the queue.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Placing {
    Nothing,
    /// Its owner has let others go first.
    Nice,
    /// An administrator has given it a negative nice.
    Boosted,
    /// Its factor is not ours to change. It is to stay ahead of those behind it if it was lifted.
    Fixed {
        is_lifted: bool,
    },
}

/// Changes the factors that are wanted so that a nice job passes none, and none passes a lifted one.
pub(super) fn keep_order(jobs: &mut [(FactorChange, Placing)]) {
    for (job, placing) in jobs.iter_mut() {
        match placing {
            Placing::Nice => job.to = 0,
            Placing::Fixed { .. } => job.to = job.from,
            Placing::Nothing | Placing::Boosted => {}
        }
    }
    // From the back of the queue, as it is without our factors.
    let own = |&(job, placing): &(FactorChange, Placing)| match placing {
        Placing::Fixed { .. } => job.priority + job.from,
        _ => job.priority,
    };
    jobs.sort_by_key(|job| (own(job), std::cmp::Reverse(job.0.job)));
    let mut highest_behind = i64::MIN;
    for index in 0..jobs.len() {
        let (behind, [(job, placing), ..]) = jobs.split_at_mut(index) else { break };
        match placing {
            Placing::Boosted => {
                job.to = job.to.max(highest_behind.saturating_add(1).saturating_sub(job.priority))
            }
            Placing::Fixed { is_lifted: true } if highest_behind >= job.priority + job.to => {
                highest_behind = shrink(behind, job.priority + job.to);
            }
            _ => {}
        }
        highest_behind = highest_behind.max(job.priority + job.to);
    }
}

/// Scales all our factors alike until no job reaches `ceiling`, which keeps the site's own order where
/// there is no room for another. Returns the highest priority that is left.
fn shrink(jobs: &mut [(FactorChange, Placing)], ceiling: i64) -> i64 {
    let is_ours = |(job, placing): &(FactorChange, Placing)| {
        job.to > 0 && !matches!(placing, Placing::Fixed { .. })
    };
    let room = |(job, _): &(FactorChange, Placing)| {
        (ceiling - 1 - job.priority).max(0) as f64 / job.to as f64
    };
    let scale = jobs.iter().filter(|job| is_ours(job)).map(room).fold(1.0, f64::min);
    for (job, _) in jobs.iter_mut().filter(|job| is_ours(job)) {
        job.to = (job.to as f64 * scale) as i64;
    }
    jobs.iter().map(|(job, _)| job.priority + job.to).max().unwrap_or(i64::MIN)
}
