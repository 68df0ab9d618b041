//! The latest jobs of each user and of each category, and how like a new job each is.

use std::sync::Arc;

use predict_core::jobs::{Label, Seconds, Submission};

use super::attributes::{Attributes, Values};
use super::ballots::{Ballot, Ballots, Memory};
use super::finished::Finished;
use super::history::Outcomes;
use super::slopes::{Point, Slopes};
use super::tuning::neighbours::*;
use super::votes::Votes;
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

    #[inline]
    fn differences(&self, other: &Self) -> Differences {
        let has_request =
            (self.request == other.request) | ((self.request - other.request).abs() < 1e-4);
        let flag = |differs: bool, flag: u8| u8::from(differs) * flag;
        Differences(
            flag(!has_request, Differences::REQUEST)
                | flag(self.procs != other.procs, Differences::SIZE)
                | flag(self.user != other.user, Differences::USER)
                | flag(self.executable != other.executable, Differences::NAME)
                | flag(self.family != other.family, Differences::FAMILY)
                | flag(
                    (self.rest != other.rest) | (self.shape != other.shape),
                    Differences::RESOURCES,
                )
                | flag(self.array != other.array, Differences::ARRAY),
        )
    }
}

/// The traits in which two jobs differ, as flags: a branch on each could not be predicted.
#[derive(Clone, Copy)]
struct Differences(u8);

impl Differences {
    const REQUEST: u8 = 1;
    const SIZE: u8 = 2;
    const USER: u8 = 4;
    const NAME: u8 = 8;
    const FAMILY: u8 = 16;
    const RESOURCES: u8 = 32;
    const ARRAY: u8 = 64;
    /// In the order of the flags.
    const FACTORS: [f32; 7] = [
        OTHER_REQUEST,
        OTHER_SIZE,
        OTHER_USER,
        OTHER_NAME,
        OTHER_FAMILY,
        OTHER_RESOURCES,
        OTHER_ARRAY,
    ];

    fn include(self, flags: u8) -> bool {
        self.0 & flags != 0
    }

    /// 1 for an identical job, and less for each difference.
    fn likeness(self) -> f32 {
        static LIKENESS: [f32; 128] = {
            let (mut products, mut flags) = ([1.0; 128], 1_usize);
            while flags < products.len() {
                let last = flags.ilog2() as usize;
                products[flags] = products[flags - (1 << last)] * Differences::FACTORS[last];
                flags += 1;
            }
            products
        };
        LIKENESS[usize::from(self.0)]
    }
}

impl Past {
    /// The runtime that it suggests for a job with this request, whose numbers add `effect`.
    #[inline]
    fn vote(&self, request: f32, differences: Differences, effect: f32) -> f32 {
        let is_other = differences.include(Differences::REQUEST);
        let longest = [request.max(self.runtime), request][usize::from(is_other)];
        // It needed more than it got, so it votes for the new limit.
        let needs_all = is_other & self.censored & (request < f32::INFINITY);
        [(self.runtime + effect).min(longest), request][usize::from(needs_all)]
    }

    /// `nearness` is how like the two are in their attributes.
    #[inline]
    fn ballot(&self, job: &Submission, new: &Traits, nearness: f32, effect: f32) -> Ballot {
        use Differences as D;
        let differences = self.traits.differences(new);
        Ballot {
            runtime: self.vote(new.request, differences, effect),
            likeness: nearness * differences.likeness(),
            age: (job.time - self.submitted).as_f64() as f32,
            censored: self.censored,
            is_twin: (new.executable != 0)
                & !differences.include(D::USER | D::NAME | D::SIZE | D::REQUEST),
            is_stranger: differences.include(D::FAMILY),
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
        let mut ballots = Ballots::default();
        if let Some(namesakes) = namesakes
            && kept.iter().all(|past| past.traits.executable != new.executable)
        {
            ballots.extend(recalled(namesakes, job, new.request));
        }
        match values {
            Some(values) => ballots.extend(by_attributes(kept, job, values, attributes).0),
            None => ballots.extend(kept.iter().map(|past| past.ballot(job, &new, 1.0, 0.0))),
        }
        Some(Votes::count(&ballots))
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
            let votes = Votes::count(&by_attributes(kept?, job, values, attributes).0.collect());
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
    let (mut points, mut nearness) = ([Point::default(); KEPT], [0.0; KEPT]);
    for ((point, nearness), past) in points.iter_mut().zip(&mut nearness).zip(kept) {
        let others = past.values.as_deref().unwrap_or(&Values::NONE);
        let (offset, in_numbers) = usual.compare(values, others);
        let differences = values.categories.iter().zip(&others.categories).filter(|(a, b)| a != b);
        *nearness = differences.fold(in_numbers, |nearness, _| nearness * OTHER_CATEGORY);
        let weight = *nearness * past.traits.differences(&new).likeness();
        *point = Point { offset, runtime: past.runtime, weight };
    }
    let slopes = usual.among(&points[..kept.len().min(KEPT)]);
    let ballots = kept.iter().zip(points).zip(nearness).map(move |((past, point), nearness)| {
        past.ballot(job, &new, nearness, slopes.effect(&point.offset))
    });
    (ballots, slopes)
}
