//! Keyword arguments, with errors that name them.

use foresched::predict::Probability;
use foresched::predict::jobs::Seconds;
use foresched::runtime::learned::{Learned, LearnedParams};
use foresched::runtime::memory::FailureCost;
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use super::refused;

/// A dict in which `None` and a missing key both stand for the library's default.
#[derive(FromPyObject)]
pub(crate) struct Options<'py>(Bound<'py, PyDict>);

impl<'py> Options<'py> {
    pub(crate) fn py(&self) -> Python<'py> {
        self.0.py()
    }

    pub(crate) fn get<T: FromPyObjectOwned<'py>>(&self, name: &str) -> PyResult<Option<T>> {
        let Some(value) = self.0.get_item(name)?.filter(|value| !value.is_none()) else {
            return Ok(None);
        };
        value.extract().map(Some).map_err(|error: T::Error| {
            let error: PyErr = error.into();
            let message = format!("{name}: {}", error.value(self.py()));
            match error.is_instance_of::<PyTypeError>(self.py()) {
                true => PyTypeError::new_err(message),
                // Python's own error for a negative count is an OverflowError.
                false => PyValueError::new_err(message),
            }
        })
    }

    pub(crate) fn require<T: FromPyObjectOwned<'py>>(&self, name: &str) -> PyResult<T> {
        self.get(name)?.ok_or_else(|| PyTypeError::new_err(format!("{name} cannot be None")))
    }

    pub(crate) fn or_default<T: FromPyObjectOwned<'py> + Default>(
        &self,
        name: &str,
    ) -> PyResult<T> {
        Ok(self.get(name)?.unwrap_or_default())
    }

    /// Replaces `target` if the option was given.
    pub(crate) fn set<T: FromPyObjectOwned<'py>>(
        &self,
        name: &str,
        target: &mut T,
    ) -> PyResult<()> {
        if let Some(value) = self.get(name)? {
            *target = value;
        }
        Ok(())
    }

    pub(crate) fn probability(&self, name: &str) -> PyResult<Option<Probability>> {
        self.get(name)?.map(|level| probability(name, level)).transpose()
    }

    pub(crate) fn seconds(&self, name: &str) -> PyResult<Option<Seconds>> {
        self.get(name)?.map(|time| seconds(name, time)).transpose()
    }

    pub(crate) fn failure_cost(&self) -> PyResult<Option<FailureCost>> {
        self.get("failure_cost")?.map(FailureCost::new).transpose().map_err(refused)
    }

    /// The learned predictor, before it has seen a job.
    pub(crate) fn learned(&self) -> PyResult<Learned> {
        let mut params = LearnedParams::default();
        params.level = self.probability("level")?.unwrap_or(params.level);
        self.set("underestimate_cost", &mut params.underestimate_cost)?;
        self.set("window", &mut params.window)?;
        self.set("seed", &mut params.seed)?;
        Learned::new(params).map_err(refused)
    }
}

pub(crate) fn probability(name: &str, level: f64) -> PyResult<Probability> {
    Probability::new(level).map_err(|error| refused(format_args!("{name}: {error}")))
}

pub(crate) fn seconds(name: &str, time: f64) -> PyResult<Seconds> {
    let fault = || refused(format_args!("{name}: expected a finite time in seconds, found {time}"));
    Seconds::from_f64(time).ok_or_else(fault)
}
