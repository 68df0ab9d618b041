//! The time between tasks: staging, queueing, polling and the engine's own work.
//!
//! A makespan says how much of it there was, and not where it lay. That decides how it grows with
//! the graph, so several *laws* are each fitted, and a forecast draws on them all. Starts, where a
//! run has them, say which law holds.

use super::playout::{Playout, Stage, Start};

/// What each task loses, in seconds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Overhead {
    /// It holds its processors this long before it runs.
    pub(super) delay: f64,
    /// The engine hands out one task in this time.
    pub(super) gap: f64,
}

impl Overhead {
    pub(super) const NONE: Self = Self { delay: 0.0, gap: 0.0 };
}

/// How an *amount* of overhead divides into a delay and a gap.
#[derive(Clone, Copy, Debug)]
pub(super) struct Law {
    delay: f64,
    gap: f64,
    /// A further gap that shrinks with the machine, as when each node stages its own tasks in turn.
    gap_over_procs: f64,
    /// Its weight until starts are seen.
    pub(super) prior: f64,
}

pub(super) const LAWS: [Law; 6] = [
    Law { delay: 1.0, gap: 0.0, gap_over_procs: 0.0, prior: 1.0 },
    Law { delay: 1.0, gap: 1.0 / 64.0, gap_over_procs: 0.0, prior: 1.0 },
    Law { delay: 1.0, gap: 1.0 / 16.0, gap_over_procs: 0.0, prior: 1.0 },
    Law { delay: 1.0, gap: 0.0, gap_over_procs: 3.0, prior: 1.0 },
    Law { delay: 1.0, gap: 1.0 / 4.0, gap_over_procs: 0.0, prior: 0.05 },
    Law { delay: 0.0, gap: 1.0, gap_over_procs: 0.0, prior: 0.05 },
];

impl Law {
    pub(super) fn overhead(self, amount: f64, procs: u32) -> Overhead {
        let gap = self.gap + self.gap_over_procs / f64::from(procs);
        Overhead { delay: amount * self.delay, gap: amount * gap }
    }

    fn stage(self, amount: f64, procs: u32) -> Stage {
        Stage::from_the_start(procs, self.overhead(amount, procs))
    }
}

/// One law, fitted to one run.
#[derive(Clone, Copy, Debug)]
pub(super) struct Fit {
    pub(super) amount: f64,
    /// How well it gives the run's starts: 1 for the best law, and for all if there are none.
    pub(super) support: f64,
}

pub(super) type Fits = [Fit; LAWS.len()];

/// The amounts with which the tasks that `settled` leaves in would end at `makespan`. `starts` has
/// the start of every task, if they are known.
pub(super) fn fit_to_makespan(
    playout: &mut Playout<'_>,
    procs: u32,
    (runtimes, settled): (&[f64], &[Start]),
    makespan: f64,
    starts: Option<&[f64]>,
) -> Fits {
    let amounts = LAWS.map(|law| {
        solve(makespan, |amount| {
            playout.play(law.stage(amount, procs), runtimes, settled) >= makespan
        })
    });
    match starts {
        Some(starts) => judge(playout, procs, runtimes, amounts, starts, makespan),
        None => amounts.map(|amount| Fit { amount, support: 1.0 }),
    }
}

/// The amounts with which as much would have started by `now`, as early. A task that has not
/// started has `now` as its start, and one that has not ended has `now` as its runtime.
pub(super) fn fit_to_starts(
    playout: &mut Playout<'_>,
    procs: u32,
    runtimes: &[f64],
    starts: &[f64],
    now: f64,
) -> Fits {
    let head_start =
        |starts: &[f64]| starts.iter().map(|start| (now - start).max(0.0)).sum::<f64>();
    let seen = head_start(starts);
    let amounts = LAWS.map(|law| {
        solve(now, |amount| {
            playout.play(law.stage(amount, procs), runtimes, &[]);
            head_start(&playout.starts) <= seen
        })
    });
    judge(playout, procs, runtimes, amounts, starts, now)
}

/// The least amount that `is_enough`, to a thousandth of itself, in a run that took `length`.
fn solve(length: f64, mut is_enough: impl FnMut(f64) -> bool) -> f64 {
    if is_enough(0.0) {
        return 0.0;
    }
    let (mut low, mut high) = (length * 1e-7, length);
    for _ in 0..14 {
        let middle = (low * high).sqrt();
        *(if is_enough(middle) { &mut high } else { &mut low }) = middle;
    }
    (low * high).sqrt()
}

/// Compares each law's starts with the real ones, rank by rank: engines take tasks in many orders.
fn judge(
    playout: &mut Playout<'_>,
    procs: u32,
    runtimes: &[f64],
    amounts: [f64; LAWS.len()],
    starts: &[f64],
    until: f64,
) -> Fits {
    let mut real = starts.to_vec();
    real.sort_unstable_by(f64::total_cmp);
    let started = real.iter().filter(|&&start| start < until).count().max(1);
    let misfits: [f64; LAWS.len()] = std::array::from_fn(|law| {
        playout.play(LAWS[law].stage(amounts[law], procs), runtimes, &[]);
        playout.starts.sort_unstable_by(f64::total_cmp);
        let pairs = playout.starts.iter().zip(&real);
        let misfit = pairs.map(|(played, real)| (played.min(until) - real).abs()).sum::<f64>();
        // Below this, a difference is the clock's or the search's.
        misfit / started as f64 + 0.002 * until + 1e-3
    });
    let best = misfits.into_iter().fold(f64::INFINITY, f64::min);
    std::array::from_fn(|law| Fit { amount: amounts[law], support: (best / misfits[law]).powi(4) })
}

/// The processors that a run had: those stated, or more if it could not have ended in time on them.
/// Records often count a machine's cores wrongly, or leave out the cluster behind it.
pub(super) fn procs_needed(
    playout: &mut Playout<'_>,
    stated: u32,
    runtimes: &[f64],
    makespan: f64,
) -> u32 {
    let mut length =
        |procs| playout.play(Stage::from_the_start(procs, Overhead::NONE), runtimes, &[]);
    // A better order than ours may gain a little, and no machine beats the longest path.
    let allowed = 1.02 * makespan.max(length(u32::MAX));
    let (mut too_few, mut enough) = (stated - 1, stated);
    while length(enough) > allowed {
        (too_few, enough) = (enough, enough.saturating_mul(2));
    }
    while enough - too_few > 1 {
        let middle = too_few.midpoint(enough);
        *(if length(middle) > allowed { &mut too_few } else { &mut enough }) = middle;
    }
    enough
}

/// The most processors that were held at once by tasks, each with a start, an end and a width.
pub(super) fn peak_procs(tasks: impl Iterator<Item = (f64, f64, u32)>) -> u32 {
    // Starts and ends are rounded apart, so a task may seem to overlap the one that it follows.
    const ROUNDING: f64 = 0.01;
    let changes = tasks.flat_map(|(start, end, procs)| {
        [(start + ROUNDING, i64::from(procs)), (end, -i64::from(procs))]
    });
    let mut changes = Vec::from_iter(changes);
    changes.sort_unstable_by(|a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)));
    let held = changes.iter().scan(0, |held, (_, change)| {
        *held += change;
        Some(*held)
    });
    held.max().unwrap_or(0).clamp(0, u32::MAX.into()) as u32
}
