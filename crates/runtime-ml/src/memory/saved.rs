//! A [`LearnedMemory`] as the saved-model format holds it, and the checks that make any such form safe.

use std::collections::VecDeque;

use super::LearnedMemory;
use super::run::{Run, Step, Traits};
use super::tuning::{KEPT_RUNS, KEPT_STEPS};
use crate::LoadError;
use crate::learned::Learned;
use crate::online::RecentMap;
use crate::stored::Stored;
use crate::wire::v2_memory as wire;

impl LearnedMemory {
    pub(crate) fn save(&self) -> wire::Memory {
        let runs = |runs: &VecDeque<Run>| runs.iter().map(save_run).collect();
        let step = |step: &Step| (step.program.save(), step.measures[0], step.measures[1]);
        wire::Memory {
            programs: self.programs.save_with(|_, list| runs(list)),
            users: self.users.save_with(|_, list| runs(list)),
            samples: self.samples.save_with(|_, steps| steps.iter().map(step).collect()),
        }
    }

    pub(crate) fn load(saved: wire::Memory) -> Result<Self, LoadError> {
        let runs = |runs: Vec<wire::Run>| runs.into_iter().take(KEPT_RUNS).map(load_run).collect();
        let step = |(program, peak, time)| {
            LoadError::unless(
                is_size(peak) && is_size(time),
                "a step of a sample is out of range",
            )?;
            Ok(Step { program: Stored::load(program), measures: [peak, time] })
        };
        let steps = |steps: Vec<_>| steps.into_iter().take(KEPT_STEPS).map(step).collect();
        let mut memory = Self::new();
        memory.programs = RecentMap::load_with::<_, _, LoadError>(saved.programs, runs)?;
        memory.users = RecentMap::load_with::<_, _, LoadError>(saved.users, runs)?;
        memory.samples = RecentMap::load_with::<_, _, LoadError>(saved.samples, steps)?;
        Ok(memory)
    }
}

fn is_size(size: f32) -> bool {
    size.abs() < 40.0
}

fn save_run(Run { traits, peak, ran_out }: &Run) -> wire::Run {
    wire::Run {
        program: traits.program.save(),
        request: traits.request,
        procs: traits.procs,
        numbers: traits.numbers.iter().map(|(name, number)| (name.save(), *number)).collect(),
        categories: traits.categories.iter().map(|(name, key)| (name.save(), key.save())).collect(),
        peak: *peak,
        ran_out: *ran_out,
    }
}

fn load_run(saved: wire::Run) -> Result<Run, LoadError> {
    let fits = is_size(saved.peak)
        && saved.request.is_none_or(is_size)
        && saved.numbers.iter().all(|number| number.1.abs() < 1e3)
        && saved.numbers.len().max(saved.categories.len()) <= Learned::MAX_ATTRIBUTES;
    LoadError::unless(fits, "a peak of memory is out of range")?;
    let categories = saved.categories.into_iter();
    let traits = Traits {
        program: Stored::load(saved.program),
        request: saved.request,
        procs: saved.procs,
        numbers: saved.numbers.into_iter().map(|(name, it)| (Stored::load(name), it)).collect(),
        categories: categories.map(|(name, key)| (Stored::load(name), Stored::load(key))).collect(),
    };
    Ok(Run { traits, peak: saved.peak, ran_out: saved.ran_out })
}
