use predict_core::jobs::Seconds;

use crate::active::end_of;

/// The free processors as a step function of time, from now on.
#[derive(Clone, Debug, Default)]
pub(crate) struct Profile {
    /// When each step begins, and what is free until the next. Neighbours differ.
    steps: Vec<(Seconds, u32)>,
}

impl Profile {
    pub(crate) fn reset(&mut self, now: Seconds, procs: u32) {
        self.steps.clear();
        self.steps.push((now, procs));
    }

    /// Forgets what lies before `now`.
    pub(crate) fn advance(&mut self, now: Seconds) {
        let past = self.steps.iter().skip(1).take_while(|step| step.0 <= now).count();
        self.steps.drain(..past);
        self.steps[0].0 = now;
    }

    /// Frees `procs` more from `time` on, which is not before any step.
    #[inline]
    pub(crate) fn add_from_last(&mut self, time: Seconds, procs: u32) {
        match self.steps.last_mut() {
            Some(last) if last.0 >= time => last.1 += procs,
            Some(&mut (_, free)) => self.steps.push((time, free + procs)),
            None => {}
        }
    }

    /// Whether `procs` are free from now until `end`.
    #[inline]
    pub(crate) fn has_until(&self, procs: u32, end: Seconds) -> bool {
        self.steps.iter().take_while(|step| step.0 < end).all(|step| step.1 >= procs)
    }

    /// The earliest start at which `procs` are free for `length`, for a job that already holds
    /// them from `held` on. It is `held` if there is no earlier one.
    pub(crate) fn earliest(&self, procs: u32, length: Seconds, held: Seconds) -> Seconds {
        let mut steps = self.steps.iter();
        while let Some(&(start, _)) = steps.find(|step| step.1 >= procs || step.0 >= held) {
            let end = end_of(start, length).min(held);
            if start >= held
                || steps
                    .find(|step| step.1 < procs || step.0 >= end)
                    .is_none_or(|step| step.0 >= end)
            {
                return start.min(held);
            }
        }
        held
    }

    /// The earliest start from `from` on at which `procs` are free for `length`, or never.
    #[inline]
    pub(crate) fn earliest_from(&self, procs: u32, length: Seconds, from: Seconds) -> Seconds {
        let first = self.steps.iter().skip(1).take_while(|step| step.0 <= from).count();
        let mut steps = self.steps[first..].iter();
        while let Some(&(start, _)) = steps.find(|step| step.1 >= procs) {
            let end = end_of(start.max(from), length);
            if steps.find(|step| step.1 < procs || step.0 >= end).is_none_or(|step| step.0 >= end) {
                return start.max(from);
            }
        }
        Seconds::NEVER
    }

    /// Takes `procs`, or all that there are where those are fewer.
    pub(crate) fn take_up_to(&mut self, procs: u32, start: Seconds, end: Seconds) {
        self.change(start, end, |free| free.saturating_sub(procs));
    }

    pub(crate) fn take(&mut self, procs: u32, start: Seconds, end: Seconds) {
        self.change(start, end, |free| free - procs);
    }

    pub(crate) fn give_back(&mut self, procs: u32, start: Seconds, end: Seconds) {
        self.change(start, end, |free| free + procs);
    }

    fn change(&mut self, start: Seconds, end: Seconds, change: impl Fn(u32) -> u32) {
        let start = start.max(self.steps[0].0);
        if start >= end {
            return;
        }
        let first = self.cut(start);
        let past = if end == Seconds::NEVER { self.steps.len() } else { self.cut(end) };
        self.steps[first..past].iter_mut().for_each(|step| step.1 = change(step.1));
        for at in [past, first] {
            if at > 0 && self.steps.get(at).is_some_and(|step| step.1 == self.steps[at - 1].1) {
                self.steps.remove(at);
            }
        }
    }

    /// The index of the step that begins at `time`, which is made if there is none.
    fn cut(&mut self, time: Seconds) -> usize {
        self.steps.binary_search_by_key(&time, |step| step.0).unwrap_or_else(|at| {
            self.steps.insert(at, (time, self.steps[at - 1].1));
            at
        })
    }
}
