//! The caller's own numbers and categories: which of them are used, and what is known of each.

use predict_core::jobs::{Attribute, Label, Submission};

use super::tuning::attributes::{IDLE_SUBMISSIONS, RATE, ZERO_BELOW};

/// How many numbers are used at once, and how many categories.
pub(super) const SLOTS: usize = 8;

/// An attribute that is in use. Its place among the slots is that of its features.
#[derive(Clone, Copy, Debug)]
pub(super) struct Slot<T> {
    pub(super) name: Label,
    /// The count of submissions when one last had it.
    pub(super) seen: u64,
    pub(super) known: T,
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Number {
    /// Values are taken on a logarithmic scale, which turns linear about this size so that it can
    /// pass through zero. It is 0 until a value has been seen that is not.
    pub(super) unit: f64,
    /// These three are on that scale.
    pub(super) mean: Average,
    pub(super) variance: Average,
    /// How much the log of the runtime rises with it, among like jobs.
    pub(super) slope: Average,
}

/// A plain mean at first, and then one that follows the latest values.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Average {
    pub(super) value: f32,
    pub(super) count: u32,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Attributes {
    pub(super) numbers: [Option<Slot<Number>>; SLOTS],
    /// Each with the error of going by the latest jobs of the same category.
    pub(super) categories: [Option<Slot<Average>>; SLOTS],
    /// The error of going by the user's latest jobs instead.
    pub(super) error_by_user: Average,
    pub(super) submissions: u64,
}

/// One job's attributes, by slot.
#[derive(Clone, Debug)]
pub(super) struct Values {
    /// On their scales; NaN where missing.
    pub(super) numbers: [f32; SLOTS],
    /// The name and the value as one label.
    pub(super) categories: [Option<Label>; SLOTS],
}

impl Average {
    pub(super) fn add(&mut self, value: f32) {
        self.count = self.count.saturating_add(1);
        self.value += RATE.max(1.0 / self.count as f32) * (value - self.value);
    }
}

impl Number {
    fn scaled(&self, value: f64) -> f32 {
        if self.unit > 0.0 {
            libm::asinh((value / self.unit).clamp(-1e30, 1e30)) as f32
        } else {
            0.0
        }
    }

    fn observe(&mut self, value: f64) {
        if self.unit == 0.0 {
            self.unit = value.abs() * ZERO_BELOW;
        }
        let (scaled, before) = (self.scaled(value), self.mean.value);
        self.mean.add(scaled);
        self.variance.add((scaled - before) * (scaled - self.mean.value));
    }
}

impl Values {
    pub(super) const NONE: Self = Self { numbers: [f32::NAN; _], categories: [None; _] };
}

impl Attributes {
    /// Gives each new name a slot that is free, or that has long been idle.
    pub(super) fn submitted(&mut self, job: &Submission) {
        self.submissions = self.submissions.saturating_add(1);
        // Two passes, so that a new name cannot take the slot of one that this job has.
        for may_claim in [false, true] {
            for (name, value) in job.attributes() {
                match value {
                    Attribute::Number(value) => {
                        let number = visit(&mut self.numbers, name, self.submissions, may_claim);
                        if let Some(number) = number {
                            number.observe(value);
                        }
                    }
                    _ => drop(visit(&mut self.categories, name, self.submissions, may_claim)),
                }
            }
        }
    }

    /// `None` if the job has no attribute that is in use.
    pub(super) fn values(&self, job: &Submission) -> Option<Values> {
        let mut values = None;
        for (name, value) in job.attributes() {
            if let (Some(value), Some((at, number))) = (value.number(), find(&self.numbers, name)) {
                values.get_or_insert(Values::NONE).numbers[at] = number.scaled(value);
            }
            if let (Some(value), Some((at, _))) = (value.category(), find(&self.categories, name)) {
                values.get_or_insert(Values::NONE).categories[at] = Some(name.and(value.get()));
            }
        }
        values
    }
}

fn find<T>(slots: &[Option<Slot<T>>], name: Label) -> Option<(usize, &T)> {
    slots.iter().enumerate().find_map(|(at, slot)| {
        slot.as_ref().filter(|slot| slot.name == name).map(|slot| (at, &slot.known))
    })
}

/// Notes that submission `now` has `name`. Returns its slot, the first time for that submission.
fn visit<T: Default>(
    slots: &mut [Option<Slot<T>>],
    name: Label,
    now: u64,
    may_claim: bool,
) -> Option<&mut T> {
    if let Some((at, _)) = find(slots, name) {
        let slot = slots[at].as_mut().filter(|_| !may_claim)?;
        slot.seen = now;
        return Some(&mut slot.known);
    }
    let idlest = slots.iter_mut().min_by_key(|slot| slot.as_ref().map(|slot| slot.seen))?;
    let is_free =
        idlest.as_ref().is_none_or(|slot| now.saturating_sub(slot.seen) > IDLE_SUBMISSIONS);
    (may_claim && is_free)
        .then(|| &mut idlest.insert(Slot { name, seen: now, known: T::default() }).known)
}
