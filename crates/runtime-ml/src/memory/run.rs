//! What a finished job teaches of memory.

use predict_core::jobs::{Label, Outcome, Resource, Status, Submission};

use super::tuning::SHORTFALL;
use crate::learned::Learned;

/// No machine has this much memory, so a higher peak is a mistake.
pub const MAX_PEAK_BYTES: u64 = 1 << 54;

/// What a finished job is known to have needed, in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Need {
    /// It did its work with this peak.
    Exactly(u64),
    /// It had this much, and ran out.
    MoreThan(u64),
    /// It had reached this when it failed or was cancelled, and might have gone higher.
    AtLeast(u64),
}

impl Need {
    /// `None` if the peak is missing, 0 or above [`MAX_PEAK_BYTES`], unless the job ran out of a
    /// known amount.
    pub fn of(job: &Submission, outcome: &Outcome) -> Option<Self> {
        let peak = outcome.peak_memory().and_then(plausible);
        match outcome.status {
            // Peaks are sampled, and the last sample of such a job may be far below its limit.
            Status::OutOfMemory => {
                let given =
                    outcome.allocated().and_then(|it| plausible(it.amount(Resource::MEMORY)));
                given.or_else(|| request_of(job)).max(peak).map(Self::MoreThan)
            }
            Status::Completed | Status::Unknown => peak.map(Self::Exactly),
            _ if outcome.is_censored(job) => peak.map(Self::Exactly),
            _ => peak.map(Self::AtLeast),
        }
    }

    /// Whether the job is known not to fit in `bytes`.
    pub const fn exceeds(self, bytes: u64) -> bool {
        match self {
            Self::Exactly(peak) | Self::AtLeast(peak) => peak > bytes,
            Self::MoreThan(had) => had >= bytes,
        }
    }

    /// The figure, whichever kind it is.
    pub const fn bytes(self) -> u64 {
        let (Self::Exactly(bytes) | Self::MoreThan(bytes) | Self::AtLeast(bytes)) = self;
        bytes
    }
}

fn plausible(bytes: u64) -> Option<u64> {
    (1..=MAX_PEAK_BYTES).contains(&bytes).then_some(bytes)
}

pub(super) fn request_of(job: &Submission) -> Option<u64> {
    plausible(job.amount(Resource::MEMORY))
}

/// A *size*: ln(GiB), which keeps an `f32` precise to a millionth.
pub(super) fn size(bytes: u64) -> f32 {
    libm::log(bytes.max(1) as f64 / f64::from(1 << 30)) as f32
}

pub(super) fn bytes(size: f32) -> u64 {
    ((libm::exp(size.into()) * f64::from(1 << 30)) as u64).clamp(1, MAX_PEAK_BYTES)
}

/// What is known of a job before it runs.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Traits {
    pub(super) program: Option<Label>,
    /// A size.
    pub(super) request: Option<f32>,
    pub(super) procs: u32,
    /// The logarithms of its positive numbers, by name.
    pub(super) numbers: Box<[(Label, f32)]>,
    /// Its categories by name, each as a key that is the user's own. Any may name a *sample*, which
    /// goes through one program after another.
    pub(super) categories: Box<[(Label, Label)]>,
}

impl Traits {
    pub(super) fn of(job: &Submission) -> Self {
        let user = job.user.map_or(0, Label::get);
        let numbers = job.attributes().filter_map(|(name, value)| {
            let number = value.number().filter(|number| *number > 0.0 && number.is_finite())?;
            Some((name, libm::log(number) as f32))
        });
        let categories = job
            .attributes()
            .filter_map(|(name, value)| Some((name, name.and(value.category()?.get()).and(user))));
        Self {
            program: job.executable,
            request: request_of(job).map(size),
            procs: job.procs,
            numbers: numbers.take(Learned::MAX_ATTRIBUTES).collect(),
            categories: categories.take(Learned::MAX_ATTRIBUTES).collect(),
        }
    }

    pub(super) fn number(&self, name: Label) -> Option<f32> {
        self.numbers.iter().find(|it| it.0 == name).map(|it| it.1)
    }

    pub(super) fn category(&self, name: Label) -> Option<Label> {
        self.categories.iter().find(|it| it.0 == name).map(|it| it.1)
    }

    /// Whether they asked for the same memory, within the rounding of a log.
    pub(super) fn asks_as(&self, other: &Self) -> bool {
        match (self.request, other.request) {
            (Some(one), Some(other)) => (one - other).abs() < 1e-3,
            (one, other) => one == other,
        }
    }
}

/// A finished job.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Run {
    pub(super) traits: Traits,
    /// A size: its peak, or all that it had if it ran out.
    pub(super) peak: f32,
    pub(super) ran_out: bool,
}

impl Run {
    pub(super) fn new(traits: Traits, need: Need) -> Self {
        Self { traits, peak: size(need.bytes()), ran_out: matches!(need, Need::MoreThan(_)) }
    }

    /// The best guess at the size that it needed.
    pub(super) fn need(&self) -> f32 {
        self.peak + if self.ran_out { SHORTFALL } else { 0.0 }
    }
}

/// What one program needed for a sample.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Step {
    pub(super) program: Option<Label>,
    /// A size and a log time. A step that streams its input shows the input's size only in its time.
    pub(super) measures: [f32; 2],
}
