//! Whether calls go to the instance that has the fewest open.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::pool_fit::PoolFit;
use super::visits::Visits;
use crate::spans::queues::layout::Time;
use crate::spans::queues::pool::QueuePlace;

/// The first so many calls are judged, and the instances must have differed at so many of them.
const JUDGED: usize = 5_000;
const FEWEST_CHOICES: f64 = 50.0;

/// How far the calls kept to the emptiest instance: 0 for chance, and 1 for always.
pub(super) fn preference(instances: &[Visits], fits: &[Option<PoolFit>]) -> f64 {
    if instances.iter().any(Visits::is_sampled) {
        return 0.0;
    }
    let mut calls = Vec::new();
    for (instance, (visits, fit)) in instances.iter().zip(fits).enumerate() {
        let before = fit.as_ref().filter(|fit| fit.queue == QueuePlace::Before);
        for (at, visit) in visits.list.iter().enumerate().take(JUDGED) {
            let arrival = visit.start - before.map_or(0.0, |fit| fit.waits[at]);
            calls.push((arrival, visit.start + visit.length, instance));
        }
    }
    calls.sort_by(|a, b| a.0.total_cmp(&b.0));
    let (mut open, mut ends) =
        (vec![0_usize; instances.len()], BinaryHeap::<Reverse<(Time, usize)>>::new());
    let (mut choices, mut kept, mut by_chance) = (0.0, 0.0, 0.0);
    for &(arrival, end, instance) in calls.iter().take(JUDGED) {
        while let Some(&Reverse((Time(end), at))) = ends.peek()
            && end <= arrival
        {
            ends.pop();
            open[at] -= 1;
        }
        let fewest = open.iter().copied().min().unwrap_or(0);
        let emptiest = open.iter().filter(|&&count| count == fewest).count();
        if emptiest < open.len() {
            choices += 1.0;
            kept += f64::from(open[instance] == fewest);
            by_chance += emptiest as f64 / open.len() as f64;
        }
        open[instance] += 1;
        ends.push(Reverse((Time(end), instance)));
    }
    if choices < FEWEST_CHOICES { 0.0 } else { (kept - by_chance) / (choices - by_chance) }
}
