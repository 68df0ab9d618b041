//! The live predictor. Its events go through the protocol of `foresched predict`, so the two agree.

use std::sync::Mutex;

use foresched::predict::jobs::{Forecast, Seconds};
use foresched::predict::{Progress, RuntimePredictor};
use foresched::runtime::live::{Live, Refits};
use foresched::runtime::memory::FailureCost;
use foresched::runtime::protocol::Server;
use jiff::tz::TimeZone;
use pyo3::prelude::*;

use crate::convert::options::Options;
use crate::convert::output::{Arrays, Plain};
use crate::convert::{lock, refused};
use crate::jobs::Jobs;
use crate::watch::Watch;

/// How many rows of a table are forecast between two reports of progress.
const BATCH: usize = 4_096;

#[pyclass(frozen, module = "foresched._native")]
pub(crate) struct Predictor {
    server: Mutex<Server>,
    failure_cost: FailureCost,
}

#[pymethods]
impl Predictor {
    #[new]
    fn new(options: Options<'_>) -> PyResult<Self> {
        Self::serving(Live::new(options.learned()?), &options)
    }

    #[staticmethod]
    fn train(jobs: Jobs, options: Options<'_>) -> PyResult<Self> {
        let (params, watch) = (*options.learned()?.params(), Watch::new(&options)?);
        let mut live = watch.run(options.py(), || {
            Live::train(params, &jobs.with_whole_peaks(), &mut watch.task("training"))
                .map_err(refused)
        })?;
        live.time_zone = jobs.zone();
        Self::serving(live, &options)
    }

    #[staticmethod]
    fn from_bytes(saved: &[u8], options: Options<'_>) -> PyResult<Self> {
        let live = options.py().detach(|| Live::from_bytes(saved)).map_err(refused)?;
        Self::serving(live, &options)
    }

    fn to_bytes(&self, py: Python<'_>) -> Vec<u8> {
        py.detach(|| lock(&self.server).live().to_bytes())
    }

    fn timezone(&self, py: Python<'_>) -> Option<String> {
        py.detach(|| lock(&self.server).live().time_zone.clone())
    }

    /// The reply to one line of JSON. An event with no time happened at `now`.
    fn answer(&self, py: Python<'_>, line: &str, now: f64) -> PyResult<Plain> {
        let now = Seconds::from_f64(now).unwrap_or_default();
        let reply = py.detach(|| lock(&self.server).answer(line.as_bytes(), now));
        reply.error().map_or_else(|| Plain::of(&reply), |error| Err(refused(error)))
    }

    /// Runs a refit if one is due. Other threads can use the predictor meanwhile.
    fn refit(&self, options: Options<'_>) -> PyResult<bool> {
        let watch = Watch::new(&options)?;
        watch.run(options.py(), || {
            let Some(task) = lock(&self.server).take_refit_task() else { return Ok(false) };
            let result = task.run(&mut watch.task("refitting"));
            let outcome = result.as_ref().map(|_| true).map_err(refused);
            lock(&self.server).finish_refit(result);
            outcome
        })
    }

    fn forecast_table<'py>(&self, jobs: Jobs, options: Options<'py>) -> PyResult<Arrays<'py>> {
        let (wants_waits, wants_memory) = (options.require("waits")?, options.require("memory")?);
        let (rows, watch) = (jobs.by_row(), Watch::new(&options)?);
        let [mut runtimes, mut waits, mut memory]: [Figures; 3] = Default::default();
        watch.run(options.py(), || {
            let mut task = watch.task("forecasting");
            for batch in rows.chunks(BATCH) {
                // The lock is not held while progress is reported, since that takes the GIL.
                let server = lock(&self.server);
                let live = server.live();
                for job in batch.iter().map(|job| &job.submission) {
                    runtimes.push(live.predictor().forecast(job).map(figures));
                    if wants_waits {
                        waits.push(live.wait_if_submitted(job).forecast().map(figures));
                    }
                    if wants_memory {
                        let level = live.predictor().params().level;
                        memory.push(live.memory().forecast(job).map(|it| {
                            let it = it.summary(level, self.failure_cost);
                            [it.median, it.upper, it.ask].map(|bytes| bytes as f64)
                        }));
                    }
                }
                drop(server);
                task.report(runtimes.0[0].len(), rows.len()).map_err(refused)?;
            }
            Ok(())
        })?;
        let arrays = Arrays::new(options.py());
        runtimes.put(&arrays, ["mean", "median", "upper"])?;
        if wants_waits {
            waits.put(&arrays, ["wait_mean", "wait_median", "wait_upper"])?;
        }
        if wants_memory {
            memory.put(&arrays, ["memory_median", "memory_upper", "memory_ask"])?;
        }
        Ok(arrays)
    }
}

impl Predictor {
    fn serving(mut live: Live, options: &Options<'_>) -> PyResult<Self> {
        live.time_zone = options.get("timezone")?.or(live.time_zone);
        let zone = live.time_zone.as_deref().map_or(Ok(TimeZone::UTC), TimeZone::get);
        let refits = if options.require("auto_refit")? { Refits::AtOnce } else { Refits::ByCaller };
        let failure_cost = options.failure_cost()?.unwrap_or_default();
        let server =
            Server::new(live, zone.map_err(refused)?, refits).with_failure_cost(failure_cost);
        Ok(Self { server: Mutex::new(server), failure_cost })
    }
}

/// Three columns that are filled row by row.
#[derive(Default)]
struct Figures([Vec<f64>; 3]);

impl Figures {
    fn push(&mut self, row: Option<[f64; 3]>) {
        for (column, figure) in self.0.iter_mut().zip(row.unwrap_or([f64::NAN; 3])) {
            column.push(figure);
        }
    }

    fn put(self, arrays: &Arrays<'_>, names: [&str; 3]) -> PyResult<()> {
        names.into_iter().zip(self.0).try_for_each(|(name, column)| arrays.put(name, column))
    }
}

fn figures(forecast: Forecast) -> [f64; 3] {
    [forecast.mean(), forecast.median(), forecast.upper().unwrap_or(f64::NAN)]
}
