//! How much of one resource is free, from now on, where only amounts count.

use predict_core::jobs::Seconds;

use super::clock::next_multiple;
use crate::policy::index::Profile;

/// Running jobs only ever add to what is free, so most passes need no more than what is free now.
/// The whole profile is laid out only once something is taken from it.
#[derive(Clone, Debug, Default)]
pub(super) struct Supply {
    capacity: u32,
    /// What the running jobs hold, in all and until each time.
    held: u64,
    ends: Vec<(Seconds, u32)>,
    now: Seconds,
    resolution: Seconds,
    free_now: u32,
    free: Profile,
    /// The last time at which the profile may fall; `None` until it is laid out.
    last_fall: Option<Seconds>,
}

#[inline]
pub(super) fn round_up(time: Seconds, resolution: Seconds) -> Seconds {
    if time == Seconds::NEVER { time } else { next_multiple(time, resolution) }
}

impl Supply {
    pub(super) fn new(capacity: u32) -> Self {
        Self { capacity, ..Self::default() }
    }

    /// A running job holds `amount` until `end`.
    #[inline]
    pub(super) fn hold(&mut self, amount: u32, end: Seconds) {
        if amount > 0 {
            self.held += u64::from(amount);
            match self.ends.binary_search_by_key(&end, |held| held.0) {
                Ok(at) => self.ends[at].1 += amount,
                Err(at) => self.ends.insert(at, (end, amount)),
            }
        }
    }

    /// Undoes a [`hold`](Self::hold).
    #[inline]
    pub(super) fn release(&mut self, amount: u32, end: Seconds) {
        if amount > 0 {
            self.held -= u64::from(amount);
            let at = self.ends.partition_point(|held| held.0 < end);
            self.ends[at].1 -= amount;
            if self.ends[at].1 == 0 {
                self.ends.remove(at);
            }
        }
    }

    /// Forgets all that was taken. Ends after `now` count from the next multiple of `resolution`.
    pub(super) fn begin(&mut self, now: Seconds, resolution: Seconds) {
        let idle = u64::from(self.capacity).saturating_sub(self.held) as u32;
        let overdue = self.ends.iter().take_while(|held| held.0 <= now).map(|held| held.1);
        self.free_now = idle + overdue.sum::<u32>();
        (self.now, self.resolution, self.last_fall) = (now, resolution, None);
    }

    /// Whether `amount` is free from now until `end`.
    #[inline]
    pub(super) fn has_until(&self, amount: u32, end: Seconds) -> bool {
        match self.last_fall {
            None => amount <= self.free_now || end <= self.now,
            Some(last) => self.free.has_until(amount, end.min(last + Seconds::TICK)),
        }
    }

    /// The earliest start from `from` on at which `amount` is free for `length`, or never.
    #[inline]
    pub(super) fn earliest_from(&mut self, amount: u32, length: Seconds, from: Seconds) -> Seconds {
        self.laid_out().earliest_from(amount, length, from)
    }

    /// Takes `amount`, or all that there is where that is less.
    #[inline]
    pub(super) fn take(&mut self, amount: u32, start: Seconds, end: Seconds) {
        if amount > 0 {
            self.laid_out().take_up_to(amount, start, end);
            self.last_fall = self.last_fall.max(Some(start));
        }
    }

    fn laid_out(&mut self) -> &mut Profile {
        if self.last_fall.is_none() {
            self.last_fall = Some(self.now);
            self.free.reset(self.now, self.free_now);
            let mut rounded = self.now;
            for &(end, amount) in
                self.ends.iter().filter(|held| self.now < held.0 && held.0 < Seconds::NEVER)
            {
                if end > rounded {
                    rounded = next_multiple(end, self.resolution);
                }
                self.free.add_from_last(rounded, amount);
            }
        }
        &mut self.free
    }
}

#[cfg(test)]
mod tests {
    use rand::{Rng, SeedableRng};

    use super::*;

    #[test]
    fn it_answers_as_an_amount_for_every_second_does() {
        let random = &mut rand_pcg::Pcg64Mcg::seed_from_u64(0);
        let (mut supply, mut running) = (Supply::new(60), Vec::new());
        let at = |second: usize| Seconds::new(second as i64);
        for _ in 0..500 {
            if running.len() == 10 {
                let (amount, end) = running.swap_remove(random.random_range(0..10));
                supply.release(amount, at(end));
            }
            let (amount, end) = (random.random_range(0..7), random.random_range(0..40_usize));
            supply.hold(amount, at(end));
            running.push((amount, end));

            let now = random.random_range(0..8);
            supply.begin(at(now), at(5));
            let held = |second| {
                let holding =
                    running.iter().filter(|job| job.1 > now && job.1.next_multiple_of(5) > second);
                holding.map(|job| job.0).sum::<u32>()
            };
            let mut free: Vec<u32> = (0..400).map(|second| 60 - held(second)).collect();
            for _ in 0..4 {
                let (amount, length) = (random.random_range(1..=60), random.random_range(1..40));
                let has_room =
                    |&start: &usize| free[start..start + length].iter().all(|&free| free >= amount);
                assert_eq!(supply.has_until(amount, at(now + length)), has_room(&now));
                let start = (now..).find(has_room).unwrap();
                assert_eq!(supply.earliest_from(amount, at(length), at(now)), at(start));
                supply.take(amount, at(start), at(start + length));
                free[start..start + length].iter_mut().for_each(|free| *free -= amount);
            }
        }
    }
}
