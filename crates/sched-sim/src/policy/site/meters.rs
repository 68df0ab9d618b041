//! Each association's decayed usage.
//!
//! Old usage is not worn down. New usage counts for more instead, by the same factor for everyone.
//! So the meter of a user with no running job never moves, and need not be read again.
//!
//! The *worth* of a time is the amount that a rate of 1 comes to, from the epoch until then.

use std::f64::consts::LN_2;

use predict_core::jobs::Seconds;

/// After this many half-lives, amounts are brought back to the units of the present.
const LONGEST_EPOCH: f64 = 64.0;

#[derive(Clone, Debug, Default)]
pub(super) struct Meters {
    /// By association.
    meters: Vec<Meter>,
    /// The associations whose meters may have moved since they were last read.
    moving: Vec<usize>,
    /// Amounts are in the units of this time.
    epoch: Option<Seconds>,
    /// The last time that was asked about, and its worth.
    latest: Option<(Seconds, f64)>,
    /// Whether the units have changed since the last reading.
    has_new_units: bool,
}

#[derive(Clone, Copy, Debug, Default)]
struct Meter {
    amount: f64,
    rate: f64,
    /// The worth of the time up to which `rate` is counted in `amount`.
    counted: f64,
    is_moving: bool,
}

impl Meter {
    fn count_until(&mut self, worth: f64) {
        if worth > self.counted {
            self.amount += self.rate * (worth - self.counted);
            self.counted = worth;
        }
    }

    /// Its amount at `passed` after the epoch, in the units of then.
    fn decayed(self, passed: Seconds, half_life: Seconds) -> f64 {
        let kept = libm::exp2(-half_lives(passed, half_life));
        // This is `worth(passed) * kept`, without a first factor that could overflow.
        let worth_then = -worth(Seconds::ZERO - passed, half_life);
        let uncounted = worth_then - self.counted * kept;
        self.amount * kept + self.rate * uncounted.max(0.0)
    }
}

/// With no half-life, nothing decays.
fn half_lives(time: Seconds, half_life: Seconds) -> f64 {
    if half_life > Seconds::ZERO { time.as_f64() / half_life.as_f64() } else { 0.0 }
}

/// Of the time that is `passed` after the epoch.
fn worth(passed: Seconds, half_life: Seconds) -> f64 {
    if half_life <= Seconds::ZERO {
        return passed.as_f64();
    }
    half_life.as_f64() / LN_2 * libm::expm1(LN_2 * half_lives(passed, half_life))
}

impl Meters {
    pub(super) fn are_in_use(&self) -> bool {
        self.epoch.is_some()
    }

    pub(super) fn change_rate(&mut self, of: usize, by: f64, now: Seconds, half_life: Seconds) {
        let meter = self.meter_at(of, now, half_life);
        meter.rate = (meter.rate + by).max(0.0);
    }

    /// Adds usage that has decayed to `amount` by `now`.
    pub(super) fn add(&mut self, to: usize, amount: f64, now: Seconds, half_life: Seconds) {
        self.meter_at(to, now, half_life);
        let passed = now - self.epoch.unwrap_or(now);
        self.meters[to].amount += amount * libm::exp2(half_lives(passed, half_life));
    }

    /// What an association has used, decayed to `now`.
    pub(super) fn usage(&self, of: usize, now: Seconds, half_life: Seconds) -> f64 {
        let passed = now - self.epoch.unwrap_or(now);
        self.meters.get(of).map_or(0.0, |meter| meter.decayed(passed, half_life))
    }

    /// An association's usage at the last reading, in units that are the same for all.
    pub(super) fn amount(&self, of: usize) -> f64 {
        self.meters.get(of).map_or(0.0, |meter| meter.amount)
    }

    /// Reads the meters that have moved, and tells `hear` each one's association and amount. If the
    /// units have changed, it tells nothing and returns false.
    pub(super) fn read(
        &mut self,
        time: Seconds,
        half_life: Seconds,
        mut hear: impl FnMut(usize, f64),
    ) -> bool {
        let worth = self.worth_of(time, half_life);
        let has_same_units = !std::mem::take(&mut self.has_new_units);
        self.moving.retain(|&association| {
            let meter = &mut self.meters[association];
            meter.count_until(worth);
            if has_same_units {
                hear(association, meter.amount);
            }
            meter.is_moving = meter.rate > 0.0;
            meter.is_moving
        });
        has_same_units
    }

    fn meter_at(&mut self, of: usize, now: Seconds, half_life: Seconds) -> &mut Meter {
        let worth = self.worth_of(now, half_life);
        self.meters.resize(self.meters.len().max(of + 1), Meter::default());
        let meter = &mut self.meters[of];
        meter.count_until(worth);
        if !std::mem::replace(&mut meter.is_moving, true) {
            self.moving.push(of);
        }
        meter
    }

    fn worth_of(&mut self, time: Seconds, half_life: Seconds) -> f64 {
        if let Some((_, worth)) = self.latest.filter(|latest| latest.0 == time) {
            return worth;
        }
        let mut passed = time - *self.epoch.get_or_insert(time);
        if half_lives(passed, half_life) > LONGEST_EPOCH {
            for meter in &mut self.meters {
                (meter.amount, meter.counted) = (meter.decayed(passed, half_life), 0.0);
            }
            (self.epoch, self.has_new_units, passed) = (Some(time), true, Seconds::ZERO);
        }
        self.latest.insert((time, worth(passed, half_life))).1
    }
}

#[cfg(test)]
mod tests {
    use rand::{Rng, SeedableRng};
    use rand_pcg::Pcg64Mcg;

    use super::*;

    #[test]
    fn usage_is_that_of_decaying_everyone_each_second() {
        for half_life in [0, 3, 40, 100_000].map(Seconds::new) {
            let random = &mut Pcg64Mcg::seed_from_u64(0);
            let (mut meters, mut heard) = (Meters::default(), [0.0; 4]);
            let (mut rates, mut plain) = ([0.0; 4], [0.0; 4]);
            let (kept, of_a_second) = match half_life.as_f64() {
                0.0 => (1.0, 1.0),
                life => (0.5_f64.powf(1.0 / life), life / LN_2 * (1.0 - 0.5_f64.powf(1.0 / life))),
            };
            let is_near = |a: f64, b: f64| (a - b).abs() <= 1e-8 * b;
            for now in (1_000_000..1_006_000).map(Seconds::new) {
                (0..4).for_each(|at| plain[at] = plain[at] * kept + rates[at] * of_a_second);
                let user = random.random_range(0..4);
                match random.random_range(0..100) {
                    0..6 => {
                        let rate = f64::from(random.random_range(0..2) * 8);
                        meters.change_rate(user, rate - rates[user], now, half_life);
                        rates[user] = rate;
                    }
                    6 => {
                        meters.add(user, 50.0, now, half_life);
                        plain[user] += 50.0;
                    }
                    7..20 => {
                        if !meters.read(now, half_life, |user, amount| heard[user] = amount) {
                            heard = std::array::from_fn(|user| meters.amount(user));
                        }
                        let share = |all: [f64; 4]| all[user] / all.iter().sum::<f64>().max(1e-300);
                        assert!(is_near(share(heard), share(plain)), "{heard:?} {plain:?}");
                    }
                    _ => assert!(is_near(meters.usage(user, now, half_life), plain[user])),
                }
            }
        }
    }
}
