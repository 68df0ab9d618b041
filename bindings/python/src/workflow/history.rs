//! Earlier runs, and the finish that they forecast.

use std::num::NonZeroU32;
use std::sync::Arc;

use foresched::planner::workflow::{self, Finish, FinishForecast};
use foresched::predict::workflow as graph;
use pyo3::prelude::*;
use serde_json::{Value, json};

use super::run::{Run, named_tasks};
use crate::convert::options::{Options, seconds};
use crate::convert::output::{Arrays, Plain};
use crate::convert::refused;
use crate::watch::abandonable;

#[pyclass(module = "foresched._native")]
#[derive(Default)]
pub(crate) struct History(Arc<workflow::History>);

#[pymethods]
impl History {
    #[new]
    fn new() -> Self {
        Self::default()
    }

    fn __len__(&self) -> usize {
        self.0.len()
    }

    fn learn(&mut self, py: Python<'_>, run: Run) -> PyResult<()> {
        py.detach(|| Arc::make_mut(&mut self.0).learn(&run.0)).map_err(refused)
    }

    /// The answer, and a row for each task if there is a forecast.
    fn finish<'py>(
        &self,
        run: Run,
        options: Options<'py>,
    ) -> PyResult<(Plain, Option<Arrays<'py>>)> {
        let (now, deadline) =
            (seconds("now", options.require("now")?)?, options.seconds("deadline")?);
        let (procs, seed) = (options.get::<NonZeroU32>("procs")?, options.or_default("seed")?);
        let scales = options.or_default::<Vec<(String, f64)>>("scale")?;
        let (history, asked) = (Arc::clone(&self.0), run.clone());
        let finish = abandonable(options.py(), move || {
            let mut question = history.ask(&asked.0, now).with_seed(seed);
            if let Some(procs) = procs {
                question = question.with_procs(procs);
            }
            for (program, factor) in scales {
                question = question.with_scale(program, factor);
            }
            question.finish().map_err(refused)
        })?;
        let mut answer = summary(&finish);
        answer["chance"] = json!(deadline.and_then(|deadline| finish.chance_by(deadline)));
        let tasks = finish.forecast().map(|forecast| likely_tasks(options.py(), &run.0, forecast));
        Ok((Plain(answer), tasks.transpose()?))
    }
}

fn summary(finish: &Finish) -> Value {
    let [lower, median, upper] =
        finish.range().map_or([None; 3], |times| times.map(|it| Some(it.as_f64())));
    let unknown = if let Finish::Unknown(unknown) = finish { Some(unknown) } else { None };
    let programs = finish.forecast().map_or(&[][..], |forecast| &forecast.programs);
    json!({"lower": lower, "median": median, "upper": upper, "unknown": unknown, "programs": programs})
}

fn likely_tasks<'py>(
    py: Python<'py>,
    run: &graph::Run,
    forecast: &FinishForecast,
) -> PyResult<Arrays<'py>> {
    let (arrays, times) = (named_tasks(py, run)?, &forecast.likely.tasks);
    arrays.add("start", times.iter().map(|time| time.start.as_f64()))?;
    arrays.add("end", times.iter().map(|time| time.end.as_f64()))?;
    arrays.put("critical", forecast.critical.clone())?;
    Ok(arrays)
}
