use predict_core::jobs::{Label, Outcome, Seconds, Status};
use rand::Rng;
use rand_distr::StandardNormal;
use rand_pcg::Pcg64Mcg;

/// The limits that people type, in minutes.
const ROUND_MINUTES: [i64; 12] = [5, 10, 15, 30, 60, 120, 240, 360, 480, 720, 1_080, 1_440];

/// One kind of job that a user submits again and again.
#[derive(Clone, Debug)]
pub(super) struct Habit {
    pub(super) executable: Label,
    pub(super) procs: u32,
    pub(super) request: Seconds,
    /// The mean number of jobs submitted in one sitting.
    pub(super) burst: f64,
    typical: f64,
    /// The standard deviation of the log runtime within a sitting.
    spread: f64,
    /// The current input's size, as a log factor on the runtime. It drifts between sittings.
    drift: f64,
    /// A broken program fails early until it is mended.
    is_broken: bool,
}

impl Habit {
    pub(super) fn new(machine: u32, random: &mut Pcg64Mcg) -> Self {
        let typical = log_uniform(30.0, 40_000.0, random);
        let inflated = typical * log_uniform(1.5, 20.0, random);
        let minutes = ROUND_MINUTES.into_iter().find(|&minutes| minutes as f64 * 60.0 >= inflated);
        let width = log_uniform(1.0, f64::from(machine) * 0.75 + 1.0, random) as u32;
        let procs = match random.random_range(0..10) {
            0..2 => 1,
            2..9 => 1 << width.max(1).ilog2(),
            _ => width.clamp(1, machine),
        };
        Self {
            executable: Label::from_number(random.random()),
            procs,
            request: Seconds::MINUTE * minutes.unwrap_or(1_440),
            // Sweeps of many jobs are made of narrow ones.
            burst: log_uniform(1.0, (f64::from(machine / procs) / 2.0).clamp(1.5, 12.0), random),
            typical,
            spread: log_uniform(0.02, 0.6, random),
            drift: 0.0,
            is_broken: false,
        }
    }

    pub(super) fn begin_sitting(&mut self, random: &mut Pcg64Mcg) {
        self.drift = 0.9 * self.drift + 0.2 * random.sample::<f64, _>(StandardNormal);
        self.is_broken = random.random_bool(if self.is_broken { 0.5 } else { 0.07 });
    }

    pub(super) fn outcome(&self, random: &mut Pcg64Mcg) -> Outcome {
        let noise = self.spread * random.sample::<f64, _>(StandardNormal);
        let needed = self.typical * libm::exp(self.drift + noise);
        let (seconds, status) = if random.random_bool(if self.is_broken { 0.9 } else { 0.03 }) {
            (log_uniform(2.0, 60.0, random).min(needed), Status::Failed)
        } else if needed < self.request.as_f64() {
            (needed, Status::Completed)
        } else {
            (self.request.as_f64(), Status::TimedOut)
        };
        Outcome::new(Seconds::new(seconds.ceil() as i64), status)
    }
}

pub(super) fn log_uniform(low: f64, high: f64, random: &mut Pcg64Mcg) -> f64 {
    low * libm::pow(high / low, random.random())
}
