//! The running jobs' starts and ends that an index has yet to follow.

use super::ends::End;

/// Most jobs start and end while no backfill pass asks about them, so an index catches up only when
/// it is used. `T` is what it must remember of a job to take it out again.
#[derive(Clone, Debug)]
pub(super) struct Journal<T> {
    /// By slot.
    jobs: Vec<Line<T>>,
    /// The slots that have changed.
    stale: Vec<usize>,
}

#[derive(Clone, Debug)]
struct Line<T> {
    end: Option<End>,
    entered: Option<(End, T)>,
    is_stale: bool,
}

impl<T> Default for Journal<T> {
    fn default() -> Self {
        Self { jobs: Vec::new(), stale: Vec::new() }
    }
}

impl<T> Journal<T> {
    /// Notes when the job in `slot` must end, or that it has.
    #[inline]
    pub(super) fn set(&mut self, slot: usize, end: Option<End>) {
        if self.jobs.len() <= slot {
            self.jobs.resize_with(slot + 1, || Line { end: None, entered: None, is_stale: false });
        }
        let job = &mut self.jobs[slot];
        job.end = end;
        if !std::mem::replace(&mut job.is_stale, true) {
            self.stale.push(slot);
        }
    }

    /// Gives `leave` each entered job that has ended or changed, and then `enter` each new one's slot.
    #[inline]
    pub(super) fn catch_up<I>(
        &mut self,
        index: &mut I,
        leave: impl Fn(&mut I, End, T),
        enter: impl Fn(&mut I, End, usize) -> T,
    ) {
        for &slot in &self.stale {
            if let Some((end, job)) = self.jobs[slot].entered.take() {
                leave(index, end, job);
            }
        }
        for slot in self.stale.drain(..) {
            let line = &mut self.jobs[slot];
            line.is_stale = false;
            line.entered = line.end.map(|end| (end, enter(index, end, slot)));
        }
    }
}
