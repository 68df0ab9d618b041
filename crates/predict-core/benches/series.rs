//! The time to observe one value and forecast the next, beside the crates ta, watermill and yata.
//!
//! After criterion's own report, it prints the median time of each and the ratios to the peers.

#![allow(clippy::print_stdout, reason = "the ratios are this program's result")]

use std::collections::BTreeMap;
use std::error::Error;
use std::hint::black_box;
use std::time::{Duration, Instant};

use criterion::Criterion;
use predict_core::series::{
    AutoSettings, MovingAverage, Predictor, TimedPredictor, TimedRegression, WindowedRegression,
};
use ta::Next;
use watermill::stats::Univariate;
use yata::core::Method;

const WINDOWS: [u16; 3] = [5, 100, 10_000];
const PERIOD: u32 = 288;

/// A daily cycle with noise. `benches/river_holt_winters.py` uses the same values.
fn series() -> Vec<f64> {
    let mut random = 1_u32;
    let value = |step: u32| {
        random = random.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
        let angle = std::f64::consts::TAU * f64::from(step) / f64::from(PERIOD);
        100.0 + 30.0 * angle.sin() + 20.0 * f64::from(random) / f64::from(u32::MAX)
    };
    (0..70 * PERIOD).map(value).collect()
}

struct Bench {
    criterion: Criterion,
    values: Vec<f64>,
    nanoseconds: BTreeMap<String, f64>,
}

impl Bench {
    /// One iteration is one update.
    fn time(&mut self, name: String, mut update: impl FnMut(f64) -> f64) {
        let (values, mut samples) = (&self.values, Vec::new());
        self.criterion.bench_function(&name, |bencher| {
            bencher.iter_custom(|updates| {
                let (mut left, start) = (updates as usize, Instant::now());
                while left > 0 {
                    let batch = &values[..left.min(values.len())];
                    for &value in black_box(batch) {
                        black_box(update(value));
                    }
                    left -= batch.len();
                }
                let elapsed = start.elapsed();
                samples.push(elapsed.as_secs_f64() * 1e9 / updates as f64);
                elapsed
            });
        });
        // The first calls are criterion's warm-up, and too short to time.
        let mut samples = samples.split_off(samples.len() / 2);
        samples.sort_by(f64::total_cmp);
        self.nanoseconds.extend(samples.get(samples.len() / 2).map(|&median| (name, median)));
    }

    fn time_predictor(&mut self, name: String, mut predictor: impl Predictor) {
        self.time(name, |value| {
            predictor.observe(value).ok().and_then(|()| predictor.predict()).unwrap_or(0.0)
        });
    }

    fn print_ratio(&self, ours: &str, other: &str) {
        if let (Some(a), Some(b)) = (self.nanoseconds.get(ours), self.nanoseconds.get(other)) {
            println!("{ours:18} takes {:5.2} times as long as {other}", a / b);
        }
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let criterion = Criterion::default()
        .warm_up_time(Duration::from_millis(200))
        .measurement_time(Duration::from_millis(800))
        .nresamples(2_000)
        .configure_from_args();
    let mut bench = Bench { criterion, values: series(), nanoseconds: BTreeMap::new() };

    for period in WINDOWS.map(black_box) {
        let window = usize::from(period);
        bench.time_predictor(format!("mean/{window}"), MovingAverage::new(window)?);
        let mut ta = ta::indicators::SimpleMovingAverage::new(window)?;
        bench.time(format!("ta-mean/{window}"), |value| ta.next(value));
        let mut mean = watermill::mean::Mean::new();
        let mut rolling = watermill::rolling::Rolling::new(&mut mean, window)?;
        bench.time(format!("watermill-mean/{window}"), |value| {
            rolling.update(value);
            rolling.get()
        });

        bench.time_predictor(format!("olr/{window}"), WindowedRegression::new(window)?);
        let mut yata = yata::methods::LinReg::new(period, &100.0)?;
        bench.time(format!("yata-olr/{window}"), |value| yata.next(&value));
        let (mut timed, mut time) = (TimedRegression::new(window)?, 0.0);
        bench.time(format!("timed-olr/{window}"), |value| {
            time += 300.0;
            let observed = timed.observe_at(time, value).ok();
            observed.and_then(|()| timed.predict_at(time + 300.0)).unwrap_or(0.0)
        });
    }
    let settings = AutoSettings { period: Some(PERIOD as usize), ..AutoSettings::default() };
    bench.time_predictor("auto".into(), settings.build()?);

    for (name, nanoseconds) in &bench.nanoseconds {
        println!("{name:22} {nanoseconds:8.2} ns an update");
    }
    for (ours, peer) in [("mean", "watermill-mean"), ("mean", "ta-mean"), ("olr", "yata-olr")] {
        for window in WINDOWS {
            bench.print_ratio(&format!("{ours}/{window}"), &format!("{peer}/{window}"));
        }
    }
    for ours in ["mean", "olr", "timed-olr"] {
        bench.print_ratio(&format!("{ours}/10000"), &format!("{ours}/5"));
    }
    Ok(())
}
