//! Chooses the pool of each instance of one service.

use super::likelihood::{LEAST_GAIN, Likelihood};
use super::pool_fit::PoolFit;
use super::visits::Visits;
use super::{inside, outside, replicas, sampled, shared};
use crate::spans::queues::layout::Layout;
use crate::spans::queues::pool::{PoolKind, QueuePlace};

/// Other kinds of pool are tried only if time rises by this share of a rise in load.
const LEAST_SLOPE: f64 = 0.1;

/// The pool of each instance, if its queue is in that `place`.
pub(super) fn find(instances: &[Visits], place: QueuePlace, seconds: f64) -> Vec<Option<PoolFit>> {
    let find = |visits| match place {
        QueuePlace::Before => outside::find(visits),
        QueuePlace::Inside => find_inside(visits, instances.len() == 1),
    };
    complete(instances.iter().map(find).collect(), instances, seconds)
}

/// The pool of connections of each instance of a caller.
pub(super) fn find_connections(instances: &[Visits], seconds: f64) -> Vec<Option<PoolFit>> {
    complete(instances.iter().map(outside::find_connections).collect(), instances, seconds)
}

fn complete(
    mut fits: Vec<Option<PoolFit>>,
    instances: &[Visits],
    seconds: f64,
) -> Vec<Option<PoolFit>> {
    // Instances are usually set up alike, so one that seldom queued takes after the busiest.
    let busiest = fits.iter().flatten().max_by_key(|fit| fit.waits.len());
    if let Some((layout, place)) = busiest.map(|fit| (fit.layout, fit.queue)) {
        for (fit, visits) in fits.iter_mut().zip(instances).filter(|(fit, _)| fit.is_none()) {
            *fit = suppose(visits, layout, place);
        }
    }
    let complete = |(fit, visits): (Option<PoolFit>, &Visits)| match visits.is_sampled() {
        true => sampled::complete(fit?, visits, seconds),
        false => fit,
    };
    fits.into_iter().zip(instances).map(complete).collect()
}

fn suppose(visits: &Visits, layout: Layout, place: QueuePlace) -> Option<PoolFit> {
    match (place, layout.kind) {
        (QueuePlace::Before, _) => outside::suppose(visits, layout.workers),
        (QueuePlace::Inside, PoolKind::Queue) => inside::suppose(visits, layout.workers),
        (QueuePlace::Inside, PoolKind::Shared) => shared::suppose(visits, layout.workers),
    }
}

/// One queue, unless it leaves something unexplained and another kind is far likelier.
fn find_inside(visits: &Visits, may_hide_replicas: bool) -> Option<PoolFit> {
    if !inside::may_queue(visits) {
        return None;
    }
    let likelihood = Likelihood::new(visits);
    let mut fits = inside::find(&likelihood);
    let slows = |waits: &[f64]| visits.slope_on_load(waits) >= LEAST_SLOPE;
    let is_settled = visits.is_sampled()
        || match fits.first() {
            Some(fit) => inside::keeps_order(visits, fit.layout.workers) && !slows(&fit.waits),
            None => !slows(&[]),
        };
    if !is_settled {
        let most_replicas = if may_hide_replicas { replicas::MOST_REPLICAS } else { 1 };
        fits.extend(shared::find(&likelihood, most_replicas));
        if may_hide_replicas {
            let simpler = fits.iter().map(|fit| fit.gain).fold(0.0, f64::max);
            let found = replicas::find(&likelihood).into_iter();
            fits.extend(found.filter(|fit| fit.gain >= simpler + LEAST_GAIN));
        }
    }
    PoolFit::best(fits)
}

/// The pool of an instance that is known to have `workers`, or how the spans contradict that.
///
/// `found` is what the spans show by themselves, and `places` is where the queue may be.
pub(super) fn settle(
    found: Option<PoolFit>,
    visits: &Visits,
    workers: usize,
    places: &[QueuePlace],
    seconds: f64,
) -> Result<PoolFit, String> {
    if visits.is_sampled() {
        return sampled::with_workers(found, visits, workers, places, seconds);
    }
    let Some(mut found) = found else {
        let supposed = places.iter().find_map(|&it| suppose(visits, Layout::queue(workers), it));
        let peak = visits.peak();
        return supposed.ok_or_else(|| format!("it had {peak} calls open, and they took no turns"));
    };
    if found.layout.workers == workers {
        found.rivals.retain(|rival| rival.workers == workers);
        return Ok(found);
    }
    let is_rival = |rival: &Layout| rival.workers == workers && rival.replicas == 1;
    let rival = found.rivals.iter().copied().find(is_rival);
    rival.and_then(|rival| suppose(visits, rival, found.queue)).ok_or_else(|| {
        match (found.layout.workers, found.layout.replicas) {
            (workers, 1) => format!("they show {workers}"),
            (workers, replicas) => format!("they show {replicas} replicas with {workers} each"),
        }
    })
}
