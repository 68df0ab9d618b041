//! The latest jobs of each user and of each category, and how like a new job each is.

use std::sync::Arc;

use predict_core::jobs::{Label, Seconds, Submission};

use super::attributes::{Attributes, Values};
use super::finished::Finished;
use super::history::Outcomes;
use super::slopes::{Point, Slopes};
use super::tuning::neighbours::*;
use super::votes::{Ballot, Memory, Votes};
use crate::log_time::log_time;
use crate::online::RecentMap;

const GENERATION: usize = 4_000;

/// What makes two jobs alike. Names are cut to 32 bits, which is plenty among so few jobs.
#[derive(Clone, Copy, Debug)]
pub(super) struct Traits {
    /// A log time; infinite if there is none.
    pub(super) request: f32,
    pub(super) procs: u32,
    pub(super) user: u32,
    pub(super) executable: u32,
    pub(super) family: u32,
    /// A hash of its queue, memory and GPUs.
    pub(super) rest: u32,
    /// A hash of its nodes and its type of GPU.
    pub(super) shape: u32,
    pub(super) array: u32,
}

#[derive(Clone, Debug)]
pub(super) struct Past {
    pub(super) traits: Traits,
    pub(super) values: Option<Arc<Values>>,
    pub(super) submitted: Seconds,
    pub(super) runtime: f32,
    pub(super) censored: bool,
}

/// Finished jobs, the latest first.
#[derive(Clone, Debug, Default)]
pub(super) struct Neighbours {
    pub(super) by_user: RecentMap<Option<Label>, Vec<Past>, GENERATION>,
    pub(super) by_category: RecentMap<Label, Vec<Past>, GENERATION>,
}

pub(super) fn short(label: Option<Label>) -> u32 {
    label.map_or(0, |label| label.get() as u32)
}

impl Traits {
    fn of(job: &Submission) -> Self {
        Self {
            request: job.limit().map_or(f32::INFINITY, log_time),
            procs: job.procs,
            user: short(job.user),
            executable: short(job.executable),
            family: short(job.family),
            rest: short(job.queue) ^ job.kilobytes_per_proc().map_or(0, f32::to_bits) ^ job.gpus(),
            shape: short(job.gpu_type()) ^ job.nodes().unwrap_or(0),
            array: job.array().map_or(0, |task| !task.array as u32),
        }
    }

    fn has_request(&self, request: f32) -> bool {
        self.request == request || (self.request - request).abs() < 1e-4
    }

    /// Whether the two have one user, one name and one request.
    fn is_twin_of(&self, other: &Self) -> bool {
        self.executable != 0
            && (self.executable, self.user, self.procs)
                == (other.executable, other.user, other.procs)
            && self.has_request(other.request)
    }

    /// 1 for an identical job, and less for each difference.
    fn likeness(&self, other: &Self) -> f32 {
        let unless = |same: bool, factor: f32| if same { 1.0 } else { factor };
        unless(self.has_request(other.request), OTHER_REQUEST)
            * unless(self.procs == other.procs, OTHER_SIZE)
            * unless(self.user == other.user, OTHER_USER)
            * unless(self.executable == other.executable, OTHER_NAME)
            * unless(self.family == other.family, OTHER_FAMILY)
            * unless(self.rest == other.rest && self.shape == other.shape, OTHER_RESOURCES)
            * unless(self.array == other.array, OTHER_ARRAY)
    }
}

impl Past {
    /// The runtime that it suggests for a job with this request, whose numbers add `effect`.
    fn vote(&self, request: f32, effect: f32) -> f32 {
        if request == f32::INFINITY {
            self.runtime + effect
        } else if self.traits.has_request(request) {
            (self.runtime + effect).min(request.max(self.runtime))
        } else if self.censored {
            // It needed more than it got, so it votes for the new limit.
            request
        } else {
            (self.runtime + effect).min(request)
        }
    }

    fn ballot(&self, job: &Submission, new: &Traits, likeness: f32, effect: f32) -> Ballot {
        let (runtime, age) =
            (self.vote(new.request, effect), (job.time - self.submitted).as_f64() as f32);
        Ballot {
            runtime,
            likeness,
            age,
            censored: self.censored,
            is_twin: self.traits.is_twin_of(new),
            is_stranger: self.traits.family != new.family,
        }
    }
}

impl Neighbours {
    /// Keeps a job, once `attributes` has learned from how it would have been voted on.
    pub(super) fn finished(
        &mut self,
        job: &Submission,
        outcome: &Finished,
        attributes: &mut Attributes,
    ) {
        let values = attributes.values(job).map(Arc::new);
        if let Some(values) = &values {
            self.judge(job, values, outcome.runtime, attributes);
        }
        let Finished { runtime, censored, .. } = *outcome;
        let past = Past { traits: Traits::of(job), values, submitted: job.time, runtime, censored };
        let keep = |kept: &mut Vec<Past>| {
            kept.truncate(KEPT - 1);
            kept.insert(0, past.clone());
        };
        keep(self.by_user.change(job.user, Vec::new));
        for &category in past.values.iter().flat_map(|values| values.categories.iter().flatten()) {
            keep(self.by_category.change(category, Vec::new));
        }
    }

    /// `namesakes` sums up its user's jobs of its name. It votes for them once all have left the list.
    pub(super) fn votes(
        &self,
        job: &Submission,
        values: Option<&Values>,
        attributes: &Attributes,
        namesakes: Option<&Outcomes>,
    ) -> Option<Votes> {
        let new = Traits::of(job);
        let kept = match values {
            Some(values) => self.best_for(job, values, attributes)?,
            None => self.by_user.get(&job.user)?,
        };
        let recalled = namesakes
            .filter(|_| kept.iter().all(|past| past.traits.executable != new.executable))
            .into_iter()
            .flat_map(|namesakes| recalled(namesakes, job, new.request));
        Some(match values {
            Some(values) => {
                Votes::count(recalled.chain(by_attributes(kept, job, values, attributes).0))
            }
            None => {
                let ballot = |past: &Past| past.ballot(job, &new, past.traits.likeness(&new), 0.0);
                Votes::count(recalled.chain(kept.iter().map(ballot)))
            }
        })
    }

    /// The jobs of its user or of one of its categories, whichever kind has lately voted best.
    fn best_for(
        &self,
        job: &Submission,
        values: &Values,
        attributes: &Attributes,
    ) -> Option<&[Past]> {
        let by_user =
            self.by_user.get(&job.user).map(|kept| (attributes.error_by_user.value, kept));
        let by_category =
            values.categories.iter().zip(&attributes.categories).filter_map(|(value, slot)| {
                Some((slot.as_ref()?.known.value, self.by_category.get(value.as_ref()?)?))
            });
        Some(by_user.into_iter().chain(by_category).min_by(|a, b| a.0.total_cmp(&b.0))?.1)
    }

    fn judge(&self, job: &Submission, values: &Values, runtime: f32, attributes: &mut Attributes) {
        let error = |kept: Option<&Vec<Past>>, attributes: &Attributes| {
            let votes = Votes::count(by_attributes(kept?, job, values, attributes).0);
            Some((votes.quantile(Memory::Short, 0.5) - runtime).abs())
        };
        for (at, category) in values.categories.iter().enumerate() {
            let found =
                category.and_then(|category| error(self.by_category.get(&category), attributes));
            if let (Some(error), Some(slot)) = (found, &mut attributes.categories[at]) {
                slot.known.add(error);
            }
        }
        if let Some(error) = error(self.by_user.get(&job.user), attributes) {
            attributes.error_by_user.add(error);
        }
        if let Some(kept) = self.best_for(job, values, attributes) {
            let slopes = by_attributes(kept, job, values, attributes).1.slopes;
            for (slot, slope) in attributes.numbers.iter_mut().zip(slopes) {
                slot.iter_mut().for_each(|slot| slot.known.slope.add(slope));
            }
        }
    }
}

/// The ballots of the last two of a job's namesakes.
fn recalled(namesakes: &Outcomes, job: &Submission, request: f32) -> impl Iterator<Item = Ballot> {
    let age = (job.time - namesakes.last_end).as_f64() as f32;
    [namesakes.last, namesakes.last_but_one].into_iter().filter(|runtime| !runtime.is_nan()).map(
        move |runtime| Ballot {
            runtime: runtime.min(request),
            likeness: 1.0,
            age,
            censored: false,
            is_twin: true,
            is_stranger: false,
        },
    )
}

/// The ballots of `kept`, each moved to the job's own numbers, and the slopes that moved them.
fn by_attributes(
    kept: &[Past],
    job: &Submission,
    values: &Values,
    attributes: &Attributes,
) -> (impl Iterator<Item = Ballot>, Slopes) {
    let (new, usual) = (Traits::of(job), Slopes::usual(attributes));
    let mut points = [Point::default(); KEPT];
    for (point, past) in points.iter_mut().zip(kept) {
        let others = past.values.as_deref().unwrap_or(&Values::NONE);
        let (offset, nearness) = usual.compare(values, others);
        let differences = values.categories.iter().zip(&others.categories).filter(|(a, b)| a != b);
        let weight =
            differences.fold(nearness * past.traits.likeness(&new), |w, _| w * OTHER_CATEGORY);
        *point = Point { offset, runtime: past.runtime, weight };
    }
    let slopes = usual.among(&points[..kept.len().min(KEPT)]);
    let ballots = kept.iter().zip(points).map(move |(past, point)| {
        past.ballot(job, &new, point.weight, slopes.effect(&point.offset))
    });
    (ballots, slopes)
}
