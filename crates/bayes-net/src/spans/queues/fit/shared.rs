//! Finds a processor that the open calls share.
//!
//! With c cores and n calls open, each runs at c / n of full speed, or at full speed if n is less.
//! That fixes every call's work, so c is chosen by likelihood, as for a queue. A call's wait is the
//! time that it lost to the others.

use super::likelihood::{LEAST_GAIN, Likelihood, OUT_OF_TURN, best_size};
use super::pool_fit::{PoolFit, RIVAL_GAIN};
use super::visits::{FEWEST_WAITS, Visits};
use crate::math::ln;
use crate::spans::queues::layout::Layout;
use crate::spans::queues::pool::Balance;

/// Replicas are tried only with up to this many calls open, which keeps their constants finite.
const MOST_OPEN: usize = 200;

/// The likeliest number of cores, and the layouts near it. Only calls that make no calls are modelled.
pub(super) fn find(likelihood: &Likelihood<'_>, most_replicas: usize) -> Vec<PoolFit> {
    let visits = likelihood.visits;
    if makes_calls(visits) {
        return Vec::new();
    }
    let (events, peak) = (events(visits), visits.peak());
    let fit = |layout| fit(likelihood, &events, layout, peak);
    let (gain, cores) = best_size(|cores| {
        let fit = fit(Layout::shared(cores));
        let slowed = fit.waits.iter().filter(|&&wait| wait > visits.tolerance);
        (slowed.count() >= FEWEST_WAITS).then_some(fit.gain)
    });
    if gain < LEAST_GAIN {
        return Vec::new();
    }
    let mut layouts = Vec::from_iter(((cores - 1).max(1)..=cores + 1).map(Layout::shared));
    // Replicas leave some cores idle while calls share others, so they seem to have fewer.
    for replicas in (2..=most_replicas).filter(|_| peak <= MOST_OPEN) {
        let each = cores.div_ceil(replicas);
        let layout = |cores| Layout { replicas, balance: Balance::Random, ..Layout::shared(cores) };
        layouts.extend([each, each + 1].map(layout));
    }
    let mut fits = Vec::new();
    for layout in layouts {
        let mut fit = fit(layout);
        fit.gain -= if layout.replicas > 1 { RIVAL_GAIN } else { 0.0 };
        fits.extend((fit.gain >= gain - RIVAL_GAIN).then_some(fit));
    }
    fits
}

/// A processor of `cores`, unless the visits speak against it.
pub(super) fn suppose(visits: &Visits, cores: usize) -> Option<PoolFit> {
    let fit = fit(&Likelihood::new(visits), &events(visits), Layout::shared(cores), visits.peak());
    (!makes_calls(visits) && fit.gain > -OUT_OF_TURN).then_some(fit)
}

/// A call's mean speed when none, one and so on up to `peak` are open.
///
/// Which replica has a call is not known. But the ways of spreading n calls over the replicas have
/// a product form, and the work done at n is the ratio of two of its normalising constants.
fn speeds(layout: Layout, peak: usize) -> Vec<f64> {
    let Layout { workers: cores, replicas, .. } = layout;
    if replicas == 1 {
        return Vec::from_iter((0..=peak).map(|open| cores as f64 / open.max(cores) as f64));
    }
    let mut one = vec![1.0];
    (1..=peak).for_each(|open| one.push(one[open - 1] * cores as f64 / open.min(cores) as f64));
    let mut all = one.clone();
    for _ in 1..replicas {
        all = (0..=peak).map(|open| (0..=open).map(|at| one[at] * all[open - at]).sum()).collect();
    }
    let speed = |open: usize| layout.capacity() * all[open - 1] / all[open] / open as f64;
    [1.0].into_iter().chain((1..=peak).map(speed)).collect()
}

fn makes_calls(visits: &Visits) -> bool {
    visits.list.iter().any(|visit| visit.lead < visit.length)
}

/// Each start and end in order: its time, whether it is an end, and its visit.
fn events(visits: &Visits) -> Vec<(f64, bool, u32)> {
    let both = (visits.list.iter().zip(0..))
        .flat_map(|(it, at)| [(it.start, false, at), (it.start + it.length, true, at)]);
    let mut events: Vec<_> = both.collect();
    events.sort_by(|a, b| a.0.total_cmp(&b.0));
    events
}

fn fit(
    likelihood: &Likelihood<'_>,
    events: &[(f64, bool, u32)],
    layout: Layout,
    peak: usize,
) -> PoolFit {
    let speeds = speeds(layout, peak);
    let mut waits = vec![0.0; likelihood.visits.list.len()];
    // What a call that had always been open would have lost.
    let (mut lost, mut last, mut open, mut log_speeds) = (0.0, events[0].0, 0_usize, 0.0);
    for &(time, is_end, at) in events {
        let speed = speeds[open.min(peak)].min(1.0);
        lost += (time - last) * (1.0 - speed);
        last = time;
        if is_end {
            waits[at as usize] += lost;
            open -= 1;
            // A call that runs slowly is that much less likely to end in any one instant.
            log_speeds += ln(speed);
        } else {
            waits[at as usize] -= lost;
            open += 1;
        }
    }
    let (gain, _) = likelihood.gain(waits.iter().copied());
    PoolFit::inside(layout, waits, gain + log_speeds)
}
