use super::visits::Visits;
use crate::spans::queues::layout::{Labels, Layout};
use crate::spans::queues::pool::{Pool, QueuePlace};
use crate::spans::queues::station::Station;

/// A pool is still possible if its log-likelihood is within this of the best.
pub(super) const RIVAL_GAIN: f64 = 5.0;

/// A pool that explains a station's visits.
#[derive(Debug)]
pub(super) struct PoolFit {
    pub(super) layout: Layout,
    pub(super) queue: QueuePlace,
    /// One for each visit.
    pub(super) waits: Vec<f64>,
    /// Its log-likelihood over that of no queue, if the queue is inside the span.
    pub(super) gain: f64,
    /// Other pools that explain the visits about as well.
    pub(super) rivals: Vec<Layout>,
    /// One for each visit, if they went at random to replicas that are not told apart.
    pub(super) labels: Vec<Labels>,
}

impl PoolFit {
    pub(super) fn inside(layout: Layout, waits: Vec<f64>, gain: f64) -> Self {
        Self {
            layout,
            queue: QueuePlace::Inside,
            waits,
            gain,
            rivals: Vec::new(),
            labels: Vec::new(),
        }
    }

    pub(super) fn before(layout: Layout, waits: Vec<f64>) -> Self {
        Self { queue: QueuePlace::Before, ..Self::inside(layout, waits, 0.0) }
    }

    /// The likeliest of `fits`, with its rivals among them.
    pub(super) fn best(mut fits: Vec<Self>) -> Option<Self> {
        fits.sort_by(|a, b| a.gain.total_cmp(&b.gain));
        let mut best = fits.pop()?;
        for fit in fits.iter().filter(|fit| fit.gain >= best.gain - RIVAL_GAIN) {
            let extra_work = best.mean_wait() - fit.mean_wait();
            best.rivals.push(Layout { extra_work, ..fit.layout });
        }
        Some(best)
    }

    pub(super) fn mean_wait(&self) -> f64 {
        self.waits.iter().sum::<f64>() / self.waits.len() as f64
    }

    pub(super) fn describe(&self, station: &Station, visits: &Visits, seconds: f64) -> Pool {
        let Layout { kind, workers, replicas, balance, turnaround, .. } = self.layout;
        let wait = self.mean_wait();
        let service_time = match self.queue {
            QueuePlace::Inside => visits.mean_length - wait,
            QueuePlace::Before => visits.mean_length,
        };
        let rate = visits.served / seconds;
        let Station { service, caller, instance } = station.clone();
        Pool {
            service,
            caller,
            instance,
            kind,
            workers,
            replicas,
            balance,
            queue: self.queue,
            rate,
            wait,
            service_time,
            turnaround,
            utilisation: rate * (service_time + turnaround) / self.layout.capacity(),
        }
    }
}
