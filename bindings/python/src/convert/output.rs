//! Results as dicts, lists and NumPy arrays.

use std::hash::Hash;

use foresched::predict::jobs::Seconds;
use numpy::{Element, PyArray1};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList, PyString};
use rustc_hash::FxHashMap;
use serde::Serialize;
use serde_json::Value;

use super::refused;

/// A result with the keys that the command line's JSON gives it.
pub(crate) struct Plain(pub(crate) Value);

impl Plain {
    pub(crate) fn of(result: impl Serialize) -> PyResult<Self> {
        serde_json::to_value(result).map(Self).map_err(refused)
    }
}

impl<'py> IntoPyObject<'py> for Plain {
    type Target = PyAny;
    type Output = Bound<'py, PyAny>;
    type Error = PyErr;

    fn into_pyobject(self, py: Python<'py>) -> PyResult<Self::Output> {
        match self.0 {
            Value::Null => Ok(py.None().into_bound(py)),
            Value::Bool(flag) => flag.into_bound_py_any(py),
            Value::Number(number) => match number.as_i128() {
                Some(whole) => whole.into_bound_py_any(py),
                None => number.as_f64().into_bound_py_any(py),
            },
            Value::String(text) => text.into_bound_py_any(py),
            Value::Array(items) => Ok(PyList::new(py, items.into_iter().map(Self))?.into_any()),
            Value::Object(entries) => {
                let dict = PyDict::new(py);
                for (key, value) in entries {
                    dict.set_item(key, Self(value))?;
                }
                Ok(dict.into_any())
            }
        }
    }
}

/// A dict of arrays, in the order in which they are added.
#[derive(IntoPyObject)]
pub(crate) struct Arrays<'py>(pub(crate) Bound<'py, PyDict>);

impl<'py> Arrays<'py> {
    pub(crate) fn new(py: Python<'py>) -> Self {
        Self(PyDict::new(py))
    }

    /// NumPy takes over the memory of `values`.
    pub(crate) fn put<T: Element>(&self, name: &str, values: Vec<T>) -> PyResult<()> {
        self.0.set_item(name, PyArray1::from_vec(self.0.py(), values))
    }

    pub(crate) fn add<T: Element>(
        &self,
        name: &str,
        values: impl Iterator<Item = T>,
    ) -> PyResult<()> {
        self.put(name, values.collect())
    }

    /// NaN stands for a missing number.
    pub(crate) fn add_optional(
        &self,
        name: &str,
        values: impl Iterator<Item = Option<f64>>,
    ) -> PyResult<()> {
        self.add(name, values.map(|value| value.unwrap_or(f64::NAN)))
    }

    pub(crate) fn add_texts<'a>(
        &self,
        name: &str,
        texts: impl Iterator<Item = Option<&'a str>>,
    ) -> PyResult<()> {
        let objects = texts.map(|text| text.into_py_any(self.0.py()));
        self.put(name, objects.collect::<PyResult<_>>()?)
    }

    /// Rows with one key share one string.
    pub(crate) fn add_categories<K: Copy + Eq + Hash, S: AsRef<str>>(
        &self,
        name: &str,
        keys: impl Iterator<Item = Option<K>>,
        text_of: impl Fn(K) -> S,
    ) -> PyResult<()> {
        let (py, mut strings) = (self.0.py(), FxHashMap::default());
        let string = |key| PyString::new(py, text_of(key).as_ref()).into_any();
        let object = |key: Option<K>| match key {
            Some(key) => strings.entry(key).or_insert_with(|| string(key)).clone().unbind(),
            None => py.None(),
        };
        self.add(name, keys.map(object))
    }
}

/// [`Seconds::NEVER`] is infinite.
pub(crate) fn seconds_or_infinity(time: Seconds) -> f64 {
    if time == Seconds::NEVER { f64::INFINITY } else { time.as_f64() }
}
