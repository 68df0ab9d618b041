//! A job as a predictor that is written in Python sees it, and that predictor.

use foresched::predict::RuntimePredictor;
use foresched::predict::jobs::{self, Attribute, Forecast, Outcome, Resource, Seconds};
use pyo3::IntoPyObjectExt;
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyFloat, PyInt};

use super::Jobs;
use super::to_columns::status_name;
use crate::convert::refused;
use crate::watch::Watch;

/// What is known of a job before it starts. Its runtime is not here.
#[pyclass(frozen, module = "foresched")]
pub(crate) struct Submission {
    request: jobs::Submission,
    table: Jobs,
}

#[pymethods]
impl Submission {
    /// Its row in the table of jobs.
    #[getter]
    fn job(&self) -> usize {
        self.table.row(self.request.id)
    }

    /// When it was submitted.
    #[getter]
    fn submit(&self) -> f64 {
        self.request.time.as_f64()
    }

    /// The processors that it asks for.
    #[getter]
    fn procs(&self) -> u32 {
        self.request.procs
    }

    /// The GPUs that it asks for.
    #[getter]
    fn gpus(&self) -> u32 {
        self.request.gpus()
    }

    /// The bytes that the whole job asks for, or 0.
    #[getter]
    fn memory(&self) -> u64 {
        self.request.amount(Resource::MEMORY)
    }

    /// Its time limit in seconds.
    #[getter]
    fn requested_time(&self) -> Option<f64> {
        self.request.limit().map(Seconds::as_f64)
    }

    /// Who submitted it.
    #[getter]
    fn user(&self) -> Option<String> {
        Some(self.table.name_or_number(self.request.user?))
    }

    /// The user's group, project or account.
    #[getter]
    fn group(&self) -> Option<String> {
        Some(self.table.name_or_number(self.request.group?))
    }

    /// Its name or program.
    #[getter]
    fn name(&self) -> Option<String> {
        Some(self.table.name_or_number(self.request.executable?))
    }

    /// The queue or partition that it asks for.
    #[getter]
    fn queue(&self) -> Option<String> {
        Some(self.table.name_or_number(self.request.queue?))
    }

    /// The value of one of the table's attributes, if the job has it.
    fn attribute(&self, py: Python<'_>, name: &str) -> PyResult<Py<PyAny>> {
        match self.request.attribute(name) {
            Some(Attribute::Category(label)) => self.table.name_or_number(label).into_py_any(py),
            other => other.and_then(Attribute::number).into_py_any(py),
        }
    }
}

/// Once it has raised an exception it abstains, until the work next reports and is cancelled.
pub(crate) struct PythonPredictor {
    /// `None` if making it raised an exception.
    pub(crate) object: Option<Py<PyAny>>,
    pub(crate) table: Jobs,
    pub(crate) watch: Watch,
}

impl PythonPredictor {
    fn call<T>(
        &self,
        job: &jobs::Submission,
        call: impl FnOnce(&Bound<'_, PyAny>, Submission) -> PyResult<T>,
    ) -> Option<T> {
        let object = self.object.as_ref()?;
        let job = Submission { request: job.clone(), table: self.table.clone() };
        self.watch.call(|py| call(object.bind(py), job)).ok()
    }
}

impl RuntimePredictor for PythonPredictor {
    fn forecast(&self, job: &jobs::Submission) -> Option<Forecast> {
        self.call(job, |object, job| {
            let row = job.job();
            forecast(&object.call_method1("forecast", (job,))?, row)
        })?
    }

    fn on_start(&mut self, job: &jobs::Submission, now: Seconds) {
        self.call(job, |object, job| {
            object.call_method1("on_start", (job, now.as_f64())).map(drop)
        });
    }

    fn on_finish(&mut self, job: &jobs::Submission, outcome: &Outcome, now: Seconds) {
        let (runtime, status) = (outcome.runtime.as_f64(), status_name(outcome.status));
        self.call(job, |object, job| {
            object.call_method1("on_finish", (job, runtime, status, now.as_f64())).map(drop)
        });
    }
}

/// Seconds, from a number or a duration.
#[derive(FromPyObject)]
struct Length(#[pyo3(from_py_with = length)] f64);

fn length(value: &Bound<'_, PyAny>) -> PyResult<f64> {
    let is_plain = value.is_instance_of::<PyFloat>() || value.is_instance_of::<PyInt>();
    if is_plain || !value.get_type().name()?.to_cow()?.to_lowercase().contains("timedelta") {
        return value.extract();
    }
    // Python's `float` would take NumPy's nanoseconds for seconds.
    let values = value.py().import("foresched._values")?;
    values.call_method1("number", (value, "duration", "the forecast"))?.extract()
}

fn forecast(answer: &Bound<'_, PyAny>, row: usize) -> PyResult<Option<Forecast>> {
    let fault =
        |expected| format!("the forecast of row {row}: expected {expected}, found {answer:?}");
    let forecast = if answer.is_none() {
        return Ok(None);
    } else if let Ok((Length(mean), Length(median), Length(upper))) = answer.extract() {
        Forecast::new(mean, median, upper)
    } else if let Ok(Length(seconds)) = answer.extract() {
        Forecast::point(seconds)
    } else {
        return Err(PyTypeError::new_err(fault("seconds, (mean, median, upper) or None")));
    };
    forecast.map(Some).ok_or_else(|| refused(fault("finite seconds")))
}
