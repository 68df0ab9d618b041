//! A distribution of a peak, and the amount of least expected waste under it.

use predict_core::Probability;

use super::run::{MAX_PEAK_BYTES, bytes, size};
use super::tuning::{LEAST_RAISE, SHORTFALL, SHORTFALL_WIDTH, UNEXPLAINED_FAILURE};
use crate::Error;

const MIB: u64 = 1 << 20;
/// Sizes from a byte to beyond [`MAX_PEAK_BYTES`].
const SIZES: [f32; 2] = [-21.0, 17.0];
const HALVINGS: usize = 22;
/// Asks are tried at this stride, and then at ever finer ones around the best.
const STRIDES: [f32; 4] = [0.06, 0.03, 0.015, 0.008];
/// The search for an ask starts where so few peaks are higher.
const RAREST: f32 = 1e-5;

/// How many times the memory of a job's second attempt counts as waste.
///
/// The failed attempt is always lost whole. At 1 only memory counts. The default of 3 also allows
/// for the delay, and suits a workflow manager that retries by itself.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct FailureCost(f64);

impl Default for FailureCost {
    fn default() -> Self {
        Self(3.0)
    }
}

impl FailureCost {
    /// For a job that a person has to notice and submit again.
    pub const BY_HAND: Self = Self(20.0);

    /// Checks the factor.
    ///
    /// # Errors
    /// A factor that is not from 1 to 1,000.
    pub fn new(factor: f64) -> Result<Self, Error> {
        let fits = (1.0..=1_000.0).contains(&factor);
        Error::require(fits, "failure_cost", "from 1 to 1,000", factor).map(|()| Self(factor))
    }

    /// The factor.
    pub const fn get(self) -> f64 {
        self.0
    }
}

/// One smoothed peak.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Kernel {
    pub(super) weight: f32,
    pub(super) centre: f32,
    pub(super) width: f32,
}

impl Kernel {
    /// Its weight above `size`. It is near a normal's in the middle, and falls as the fourth power.
    fn above(&self, size: f32) -> f32 {
        let distance = (size - self.centre) / (2.5 * self.width);
        let high = 0.5 - 0.5 * distance / (2.0 + distance * distance).sqrt();
        let low = 1.0 - high;
        self.weight * high * high / (high * high + low * low)
    }
}

/// The distribution of a job's peak memory. All amounts are bytes for the whole job.
///
/// The job's own request is believed to be enough, unless its program has been seen to need more.
#[derive(Clone, Debug, PartialEq)]
pub struct MemoryForecast {
    request: Option<u64>,
    /// The weights that are cut off at the request, and how much of them lies beyond it.
    within: Vec<Kernel>,
    cut: f32,
    /// The weight of "any share of the request".
    any_share: f32,
    /// The weights that are not cut off.
    beyond: Vec<Kernel>,
    /// The peak is known to be above this size, and the weight there.
    floor: Option<f32>,
    total: f32,
}

/// What a scheduler wants of a [`MemoryForecast`], in bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(any(feature = "protocol", feature = "serde"), derive(serde::Serialize))]
#[non_exhaustive]
pub struct MemorySummary {
    /// The peak that the job is as likely to pass as not.
    pub median: u64,
    /// A bound on its peak.
    pub upper: u64,
    /// What to [ask](MemoryForecast::ask) for.
    pub ask: u64,
}

impl MemoryForecast {
    /// From the `own` program's kernels and those of `others`. `None` if nothing is known.
    pub(super) fn new(
        request: Option<u64>,
        own: Vec<Kernel>,
        others: Vec<Kernel>,
        any_share: f32,
    ) -> Option<Self> {
        let limit = request.map_or(f32::NEG_INFINITY, size);
        let (mut within, mut beyond): (Vec<_>, _) = own.iter().partition(|it| it.centre <= limit);
        if request.is_some() { &mut within } else { &mut beyond }.extend(others);
        let cut = within.iter().map(|kernel: &Kernel| kernel.above(limit)).sum();
        let any_share = if request.is_some() { any_share } else { 0.0 };
        let forecast = Self { request, within, cut, any_share, beyond, floor: None, total: 0.0 };
        (request.is_some() || forecast.has_history()).then(|| forecast.with_total())
    }

    fn with_total(mut self) -> Self {
        self.total = self.weight_above(self.floor.unwrap_or(SIZES[0])).max(f32::MIN_POSITIVE);
        self
    }

    /// Whether it rests on any finished job. If not, every amount is the request.
    pub fn has_history(&self) -> bool {
        !(self.within.is_empty() && self.beyond.is_empty())
    }

    fn weight_above(&self, at: f32) -> f32 {
        let sum = |kernels: &[Kernel]| kernels.iter().map(|it| it.above(at)).sum::<f32>();
        let within = self.request.map(size).filter(|&limit| at < limit).map(|limit| {
            (sum(&self.within) - self.cut).max(0.0)
                + self.any_share * (1.0 - libm::expf(at - limit))
        });
        within.unwrap_or(0.0) + sum(&self.beyond)
    }

    fn share_above(&self, size: f32) -> f32 {
        (self.weight_above(size) / self.total).min(1.0)
    }

    /// The least size with at most `share` of the peaks above it.
    fn size_leaving(&self, share: f32) -> f32 {
        let [mut low, mut high] = [self.floor.unwrap_or(SIZES[0]), SIZES[1]];
        for _ in 0..HALVINGS {
            let middle = low.midpoint(high);
            if self.share_above(middle) > share { low = middle } else { high = middle }
        }
        high
    }

    /// The request, if the peak is believed to be within it.
    fn ceiling(&self) -> Option<u64> {
        self.request.filter(|_| self.beyond.is_empty())
    }

    /// The peak that the job stays within at this `level`.
    pub fn quantile(&self, level: Probability) -> u64 {
        match self.ceiling() {
            Some(request) if !self.has_history() => request,
            ceiling => {
                bytes(self.size_leaving(1.0 - level.get() as f32)).min(ceiling.unwrap_or(u64::MAX))
            }
        }
    }

    /// The peak that it is as likely to pass as not.
    pub fn median(&self) -> u64 {
        self.quantile(Probability::P50)
    }

    /// The chance that it runs out of this much.
    pub fn chance_above(&self, bytes: u64) -> f64 {
        self.share_above(size(bytes)).into()
    }

    /// The median, the bound at `level` and the amount to ask for.
    pub fn summary(&self, level: Probability, failure_cost: FailureCost) -> MemorySummary {
        MemorySummary {
            median: self.median(),
            upper: self.quantile(level),
            ask: self.ask(failure_cost),
        }
    }

    /// The amount of least expected waste, in whole MiB unless it is the request.
    ///
    /// An attempt that runs out is lost whole. The job is taken to run again with its request or, if
    /// that may not be enough, with twice the amount.
    pub fn ask(&self, failure_cost: FailureCost) -> u64 {
        let ceiling = self.ceiling();
        if let Some(request) = ceiling.filter(|_| !self.has_history()) {
            return request;
        }
        let highest = ceiling.map_or_else(|| self.size_leaving(RAREST), size);
        let lowest = self.floor.map_or(size(MIB), |floor| floor + libm::logf(LEAST_RAISE));
        let highest = if ceiling.is_some() { highest } else { highest.max(lowest) };
        let request = self.request.map_or(0.0, |request| libm::expf(size(request)));
        // The peak itself is held whatever is asked for, so it is left out.
        let cost = |at: f32| {
            let held = libm::expf(at);
            let again = if ceiling.is_some() { request } else { request.max(2.0 * held) };
            held + self.share_above(at) * failure_cost.0 as f32 * again
        };
        let (mut best, mut least, mut at) = (highest, cost(highest), highest - STRIDES[0]);
        // Below the median, an ask would only put off the attempt that works.
        let lowest = lowest.max(self.size_leaving(0.5));
        while at >= lowest {
            let cost = cost(at);
            if cost < least {
                (best, least) = (at, cost);
            }
            at -= STRIDES[0];
        }
        for stride in &STRIDES[1..] {
            for at in [best - stride, best + stride] {
                if (lowest..=highest).contains(&at) && cost(at) < least {
                    (best, least) = (at, cost(at));
                }
            }
        }
        match ceiling {
            Some(request) if best == highest => request,
            _ => bytes(best).next_multiple_of(MIB).min(ceiling.unwrap_or(MAX_PEAK_BYTES)),
        }
    }

    /// The forecast once the job has run out of `had` bytes. Its [`ask`](Self::ask) is the next amount
    /// to try, which is a quarter more at least, or else the request.
    #[must_use]
    pub fn after_failure(&self, had: u64) -> Self {
        let (mut next, floor) = (self.clone(), size(had.min(MAX_PEAK_BYTES)));
        let weight = UNEXPLAINED_FAILURE * self.total.max(self.any_share);
        let kernel = Kernel { weight, centre: floor + SHORTFALL, width: SHORTFALL_WIDTH };
        match self.ceiling().filter(|&request| had < request) {
            Some(request) => {
                next.cut += kernel.above(size(request));
                next.within.push(kernel);
            }
            None => next.beyond.push(kernel),
        }
        next.floor = Some(self.floor.map_or(floor, |earlier| earlier.max(floor)));
        next.with_total()
    }
}
