use rand::Rng;
use rand_pcg::Pcg64;

use super::random::{Drift, log_normal};
use super::{HOUR, STEP};

const MEDIAN_OVERHEAD: f64 = 20.0;
const MEDIAN_LOSS: f64 = 0.01;
const MEDIAN_TIME_UP: f64 = 48.0 * HOUR as f64;
const MEAN_TIME_DOWN: f64 = 4.0 * HOUR as f64;

/// The truth about one site during one trial, which no strategy sees.
#[derive(Clone, Debug)]
pub(super) struct Site {
    pub(super) states: Vec<State>,
    /// The chance that a task or a probe is lost although the site is up.
    pub(super) loss: f64,
}

/// A site during one step.
#[derive(Clone, Copy, Debug)]
pub(super) struct State {
    pub(super) free_cores: u32,
    /// The typical seconds that a task holds a core beyond its own work.
    pub(super) overhead: f32,
    pub(super) is_up: bool,
}

impl Site {
    /// Draws a site's speed and failures, independently of its free cores and of each other.
    pub(super) fn generate(free_cores: &[u32], random: &mut Pcg64) -> Self {
        let overhead = log_normal(random, MEDIAN_OVERHEAD, 0.8);
        let loss = log_normal(random, MEDIAN_LOSS, 1.0).min(0.5);
        let time_up = log_normal(random, MEDIAN_TIME_UP, 1.0);
        let mut drift = Drift::new(random, f64::from(2 * HOUR));
        let mut is_up = random.random_bool(time_up / (time_up + MEAN_TIME_DOWN));
        let state = |&free_cores: &u32| {
            let spell = if is_up { time_up } else { MEAN_TIME_DOWN };
            is_up ^= random.random::<f64>() < f64::from(STEP) / spell;
            let overhead = (overhead * libm::exp(0.4 * drift.step(random))) as f32;
            State { free_cores, overhead, is_up }
        };
        Self { states: free_cores.iter().map(state).collect(), loss }
    }

    /// The state at `time`; past the end of the trial, the last one.
    pub(super) fn at(&self, time: u32) -> State {
        self.states[((time / STEP) as usize).min(self.states.len() - 1)]
    }

    /// Starts `work` seconds on a core at `start`. Returns when it would end, and whether it does.
    pub(super) fn attempt(&self, start: u32, work: u32, random: &mut Pcg64) -> (u32, bool) {
        let overhead = self.at(start).overhead * random.random_range(0.75..1.25);
        let end = start + work + overhead.ceil() as u32;
        let is_lost = random.random_bool(self.loss);
        let stays_up = (start / STEP..=end / STEP).all(|step| self.at(step * STEP).is_up);
        (end, stays_up && !is_lost)
    }
}
