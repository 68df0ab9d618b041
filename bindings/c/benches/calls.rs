//! The CPU time of the C calls beside the Rust calls that they wrap: `cargo bench` in bindings/c.
//!
//! Both start from a job's names as text, and from the same trained model. The C functions are
//! in another crate and are not inlined, so they cost what they do from C.

use std::error::Error;
use std::hint::black_box;
use std::mem::MaybeUninit;

use cpu_time::ThreadTime;
use foresched as c;
use predict_core::jobs::{JobId, Label, Seconds, Status, Submission};
use predict_core::{RuntimePredictor, Unwatched};
use runtime_ml::live::Live;

const TRAINING: usize = 20_000;
const MILLION: usize = 1_000_000;
/// The two sides take turns in stretches of so many calls, so that both meet the same noise.
const STRETCH: usize = 1_000;

struct Row {
    id: [String; 2],
    user: [String; 2],
    name: [String; 2],
    time: f64,
    procs: u32,
    limit: f64,
    runtime: f64,
}

impl Row {
    /// Each text is kept plain, and with a NUL for C.
    fn new(number: usize) -> Self {
        let mixed = Label::from_number(number as u64).get();
        let (user, program) = (mixed % 200, (mixed >> 20) % 5);
        let both = |text: String| [text.clone(), text + "\0"];
        Self {
            id: both(number.to_string()),
            user: both(format!("user{user}")),
            name: both(format!("program{program}")),
            time: 1.7e9 + 1_000.0 * number as f64,
            procs: 1 << program,
            limit: 1_800.0 * (1 + user % 4) as f64,
            runtime: (30 + 100 * program + user + (mixed >> 40) % 300) as f64,
        }
    }

    fn submission(&self) -> Submission {
        Submission::new(JobId(0), seconds(self.time), self.procs)
            .with_user(&self.user[0])
            .with_name(&self.name[0])
            .with_request(seconds(self.limit))
    }

    fn job(&self) -> c::Job {
        c::Job {
            size: size_of::<c::Job>(),
            time: self.time,
            user: self.user[1].as_ptr().cast(),
            name: self.name[1].as_ptr().cast(),
            procs: self.procs,
            requested_time: self.limit,
            ..c::Job::default()
        }
    }

    /// Its three events. Returns its forecast median.
    fn live_in_rust(&self, live: &mut Live) -> f64 {
        let (id, start) = (&self.id[0], self.time + 5.0);
        let forecast = live.submit(id, self.submission()).expect("it is new");
        live.start(id, seconds(start)).expect("it waits");
        live.finish(id, seconds(start + self.runtime), Status::Completed, None).expect("it runs");
        forecast.map_or(f64::NAN, |forecast| forecast.median())
    }

    fn live_in_c(&self, predictor: &mut c::Predictor) -> f64 {
        let (id, start, mut forecast) = (self.id[1].as_ptr().cast(), self.time + 5.0, forecast());
        let outcome = c::Outcome {
            size: size_of::<c::Outcome>(),
            time: start + self.runtime,
            ending: c::Ending::Completed as u64,
            ..c::Outcome::default()
        };
        // SAFETY: the texts end with a NUL, and the structs state their sizes.
        let statuses = unsafe {
            [
                c::foresched_submit(Some(predictor), id, &self.job(), &mut forecast),
                c::foresched_start(Some(predictor), id, start),
                c::foresched_finish(Some(predictor), id, &outcome),
            ]
        };
        assert_eq!(statuses, [c::Status::Ok; 3]);
        forecast.median
    }

    fn ask_in_rust(&self, live: &Live) -> f64 {
        live.predictor().forecast(&self.submission()).map_or(f64::NAN, |found| found.median())
    }

    fn ask_in_c(&self, predictor: &c::Predictor) -> f64 {
        let mut forecast = forecast();
        // SAFETY: the texts end with a NUL, and the structs state their sizes.
        let status = unsafe {
            c::foresched_runtime_if_submitted(Some(predictor), &self.job(), &mut forecast)
        };
        assert_eq!(status, c::Status::Ok);
        forecast.median
    }
}

fn seconds(time: f64) -> Seconds {
    Seconds::from_f64(time).expect("it is finite")
}

fn forecast() -> c::Forecast {
    c::Forecast { size: size_of::<c::Forecast>(), ..c::Forecast::default() }
}

fn compare(
    task: &str,
    rows: &[&Row],
    mut in_rust: impl FnMut(&Row) -> f64,
    mut in_c: impl FnMut(&Row) -> f64,
) {
    let calls: [&mut dyn FnMut(&Row) -> f64; 2] = [&mut in_rust, &mut in_c];
    let (mut microseconds, mut sums) = ([0.0; 2], [0.0; 2]);
    for (turn, stretch) in rows.chunks(STRETCH).enumerate() {
        // Whoever goes second finds the rows in the cache.
        for side in [turn % 2, 1 - turn % 2] {
            let began = ThreadTime::now();
            sums[side] += stretch.iter().map(|row| calls[side](black_box(row))).sum::<f64>();
            microseconds[side] += began.elapsed().as_secs_f64() * 1e6 / rows.len() as f64;
        }
    }
    let [rust, c] = microseconds;
    assert_eq!(sums[0], sums[1], "the two gave other forecasts");
    println!("{task:38} Rust {rust:5.2} µs, C {c:5.2} µs: x{:.2}", c / rust);
}

fn main() -> Result<(), Box<dyn Error>> {
    let mut trained = Live::default();
    for row in (0..TRAINING).map(Row::new) {
        row.live_in_rust(&mut trained);
        while let Some(task) = trained.take_refit_task() {
            trained.install(task.run(&mut Unwatched)?);
        }
    }
    let (bytes, mut handle) = (trained.to_bytes(), MaybeUninit::uninit());
    let mut live = Live::from_bytes(&bytes)?;
    // SAFETY: the bytes are as long as is said, and after a success the handle is a box.
    let mut predictor = unsafe {
        let status = c::foresched_predictor_load(bytes.as_ptr(), bytes.len(), Some(&mut handle));
        assert_eq!(status, c::Status::Ok);
        Box::from_raw(handle.assume_init())
    };

    let rows: Vec<Row> = (TRAINING..TRAINING + MILLION).map(Row::new).collect();
    let (one, all) = (vec![&rows[0]; MILLION / 10], Vec::from_iter(&rows));
    for (task, rows) in [("a forecast of one job", &one), ("a forecast of each of a million", &all)]
    {
        compare(task, rows, |row| row.ask_in_rust(&live), |row| row.ask_in_c(&predictor));
    }
    compare(
        "three events of each of a million",
        &all,
        |row| row.live_in_rust(&mut live),
        |row| row.live_in_c(&mut predictor),
    );
    Ok(())
}
