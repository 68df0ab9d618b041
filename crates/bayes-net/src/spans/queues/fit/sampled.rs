//! Pools in sampled traces.
//!
//! A sample shows only the waits behind other sampled calls. The rest come from the true rate of
//! calls, by the approximation of Allen and Cunneen for an M/G/c queue.

use super::pool_fit::PoolFit;
use super::visits::Visits;
use super::{inside, outside};
use crate::gaussian::Moments;
use crate::math::ln;
use crate::spans::queues::layout::Layout;
use crate::spans::queues::pool::QueuePlace;

/// The formula must give the mean wait that was seen, within this factor.
const MOST_WAIT_RATIO: f64 = 2.0;
/// The most workers that are tried beyond the fewest that could do the work.
const MOST_SPARE: usize = 200;
/// The open calls never stray this many standard deviations from their mean.
const FAR: f64 = 10.0;
/// Waits may account for this share of the variance of the spans. Above 1, it allows for chance.
const MOST_WAIT_VARIANCE: f64 = 1.5;

/// `None` if no pool would give such waits at the true rate.
pub(super) fn complete(fit: PoolFit, visits: &Visits, seconds: f64) -> Option<PoolFit> {
    let rate = visits.served / seconds;
    match fit.queue {
        QueuePlace::Before => count_workers(fit, visits, rate),
        QueuePlace::Inside => Some(split_waits(fit.layout.workers, visits, seconds)),
    }
}

/// The pool of a station that is known to have `workers`, or how the sample contradicts that.
pub(super) fn with_workers(
    found: Option<PoolFit>,
    visits: &Visits,
    workers: usize,
    places: &[QueuePlace],
    seconds: f64,
) -> Result<PoolFit, String> {
    let traffic = Traffic::new(visits, None, seconds);
    // If the queue lay before the span, calls would take this long to get there.
    let wait = waiting(workers, traffic.rate, moments(visits.list.iter().map(|it| it.length))).1;
    let before = outside::suppose(visits, workers).filter(|_| wait.is_finite());
    let is_seen_before = found.is_some_and(|fit| fit.queue == QueuePlace::Before);
    let may_be_inside = places.contains(&QueuePlace::Inside) && !is_seen_before;
    match before {
        Some(fit) if !may_be_inside || MOST_WAIT_RATIO * fit.mean_wait() >= wait => Ok(fit),
        _ if may_be_inside && traffic.allows(workers) => Ok(split_waits(workers, visits, seconds)),
        _ => Err(format!(
            "so few could not have served {:.1} calls a second as they were served",
            traffic.rate
        )),
    }
}

fn moments(values: impl Iterator<Item = f64>) -> (f64, f64) {
    let moments = Moments::of(&[&Vec::from_iter(values)]);
    (moments.means[0], moments.variance(0))
}

/// With more workers than this, no call waits.
fn plenty(offered: f64) -> usize {
    (offered + FAR * (offered.sqrt() + 1.0)).min(1e9) as usize
}

/// The chance of waiting and the mean wait, for service times of this mean and variance.
fn waiting(workers: usize, rate: f64, (mean, variance): (f64, f64)) -> (f64, f64) {
    let (offered, count) = (rate * mean, workers as f64);
    if offered >= count {
        return (1.0, f64::INFINITY);
    }
    if workers > plenty(offered) {
        return (0.0, 0.0);
    }
    // Erlang's recursion forgets its start long before it reaches the offered load.
    let first = (offered - FAR * offered.sqrt()).max(0.0) as usize;
    let start = if first == 0 { 1.0 } else { 1.0 - first as f64 / offered };
    let blocked = (first + 1..=workers).fold(start, |b, k| offered * b / (k as f64 + offered * b));
    let chance = count * blocked / (count - offered * (1.0 - blocked));
    (chance, chance * (mean + variance / mean) / 2.0 / (count - offered))
}

/// Waits and service times are both seen, but not all of the workers at once.
fn count_workers(fit: PoolFit, visits: &Visits, rate: f64) -> Option<PoolFit> {
    let service = moments(visits.list.iter().map(|visit| visit.length + fit.layout.turnaround));
    let (wait, _) = moments(fit.waits.iter().copied());
    let fewest = fit.layout.workers.max((rate * service.0).min(1e5) as usize + 1);
    let miss = |workers| (ln(waiting(workers, rate, service).1 / wait).abs(), workers);
    let (miss, workers) =
        (fewest..fewest + MOST_SPARE).map(miss).min_by(|a, b| a.0.total_cmp(&b.0))?;
    (miss <= ln(MOST_WAIT_RATIO))
        .then_some(PoolFit { layout: Layout { workers, ..fit.layout }, ..fit })
}

/// Divides each span into a wait and work, such that the work causes those waits on average.
fn split_waits(workers: usize, visits: &Visits, seconds: f64) -> PoolFit {
    let traffic = Traffic::new(visits, None, seconds);
    let ((mean, variance), wait) = (traffic.lead, traffic.wait(workers));
    let left = (variance - traffic.wait_variance(workers, wait)).max(0.0);
    let shrink = if variance > 0.0 { (left / variance).sqrt() } else { 0.0 };
    let work = |lead: f64| (mean - wait + shrink * (lead - mean)).max(0.0);
    let waits = visits.list.iter().map(|visit| visit.lead - work(visit.lead));
    PoolFit::inside(Layout::queue(workers), waits.collect(), 0.0)
}

/// What a sample shows of a station's calls, from which any pool's waits follow by the formula.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(in crate::spans::queues) struct Traffic {
    /// Calls a second, with those that were not traced.
    rate: f64,
    /// The mean and variance of the time that could hold a wait, and of the rest of a span.
    lead: (f64, f64),
    rest: (f64, f64),
    /// The fewest workers under which the sampled calls took turns.
    fewest: usize,
}

impl Traffic {
    pub(super) fn new(visits: &Visits, fit: Option<&PoolFit>, seconds: f64) -> Self {
        let before = fit.filter(|fit| fit.queue == QueuePlace::Before);
        let leads = visits.list.iter().enumerate();
        let sizes = Vec::from_iter(1..visits.peak());
        Self {
            rate: visits.served / seconds,
            lead: moments(leads.map(|(at, it)| it.lead + before.map_or(0.0, |fit| fit.waits[at]))),
            rest: moments(visits.list.iter().map(|visit| visit.length - visit.lead)),
            fewest: 1 + sizes.partition_point(|&workers| !inside::keeps_order(visits, workers)),
        }
    }

    fn wait_variance(&self, workers: usize, wait: f64) -> f64 {
        let (chance, _) = waiting(workers, self.rate, (self.lead.0 - wait + self.rest.0, 0.0));
        if chance > 0.0 { wait * wait * (2.0 / chance - 1.0) } else { 0.0 }
    }

    /// The mean and variance of the work in a lead, if `workers` gave a mean `wait`.
    fn work(&self, workers: usize, wait: f64) -> (f64, f64) {
        (self.lead.0 - wait, (self.lead.1 - self.wait_variance(workers, wait)).max(0.0))
    }

    /// The mean wait that, with the work which causes it, gives the spans.
    fn wait(&self, workers: usize) -> f64 {
        let (mut low, mut high) = (0.0_f64, self.lead.0);
        for _ in 0..40 {
            let wait = low.midpoint(high);
            let work = self.work(workers, wait);
            let held = (work.0 + self.rest.0, work.1 + self.rest.1);
            if waiting(workers, self.rate, held).1 > wait { low = wait } else { high = wait }
        }
        low
    }

    /// Whether `workers` could have given the spans.
    fn allows(&self, workers: usize) -> bool {
        let wait = self.wait(workers);
        let has_work = wait <= 0.999 * self.lead.0;
        // Next to no wait is always possible, however regular the spans are.
        let variance = MOST_WAIT_VARIANCE * self.lead.1 + (1e-3 * self.lead.0).powi(2);
        workers >= self.fewest && has_work && self.wait_variance(workers, wait) <= variance
    }

    /// The fewest workers that could have given the spans, with at most a `share` of leads in waits.
    pub(in crate::spans::queues) fn tightest(&self, share: f64) -> Option<usize> {
        let is_possible = |size| {
            let wait = self.wait(size);
            self.allows(size) && (wait == 0.0 || wait <= share * self.lead.0)
        };
        let most = plenty(self.rate * (self.lead.0 + self.rest.0));
        let (mut low, mut high) = (self.fewest, most + 1);
        while low < high {
            let middle = low.midpoint(high);
            if is_possible(middle) { high = middle } else { low = middle + 1 }
        }
        (low <= most).then_some(low)
    }

    /// The mean lead after a change, if the station has `today` workers and then has `after`.
    pub(in crate::spans::queues) fn changed_lead(
        &self,
        today: Option<usize>,
        after: Option<usize>,
        load: f64,
        factor: f64,
    ) -> f64 {
        let work = today.map_or(self.lead, |workers| self.work(workers, self.wait(workers)));
        let held = (factor * work.0 + self.rest.0, factor * factor * work.1 + self.rest.1);
        let after = after.or(today).filter(|_| held.0 > 0.0);
        factor * work.0 + after.map_or(0.0, |workers| waiting(workers, load * self.rate, held).1)
    }
}
