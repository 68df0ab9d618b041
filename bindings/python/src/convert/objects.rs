//! Columns that hold Python objects, such as lists and NumPy's `object` arrays.

use numpy::PyArray1;
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyFloat, PyInt, PyList, PyString};
use rustc_hash::FxHashMap;

/// Each cell as a number. `convert(cell, row)` is called for one that is not plainly a number.
#[pyfunction]
pub(crate) fn numbers_of_objects<'py>(
    cells: &Bound<'py, PyList>,
    convert: &Bound<'py, PyAny>,
) -> PyResult<Bound<'py, PyArray1<f64>>> {
    let number = |(row, cell): (usize, Bound<'py, PyAny>)| {
        if cell.is_none() {
            return Ok(f64::NAN);
        }
        let is_plain = cell.is_instance_of::<PyFloat>() || cell.is_instance_of::<PyInt>();
        match is_plain.then(|| cell.extract::<f64>()) {
            Some(Ok(number)) => Ok(number),
            _ => convert.call1((cell, row))?.extract(),
        }
    };
    let numbers = cells.iter().enumerate().map(number).collect::<PyResult<_>>()?;
    Ok(PyArray1::from_vec(cells.py(), numbers))
}

/// Each cell's place among the distinct texts, or -1 if it is missing or empty, and those texts.
/// `convert(cell, row)` is called for a cell that is not a string.
#[pyfunction]
pub(crate) fn encode_objects<'py>(
    cells: &Bound<'py, PyList>,
    convert: &Bound<'py, PyAny>,
) -> PyResult<(Bound<'py, PyArray1<i64>>, Vec<String>)> {
    let (mut codes, mut distinct) = (Vec::with_capacity(cells.len()), Vec::new());
    let mut places = FxHashMap::<String, i64>::default();
    for (row, mut cell) in cells.iter().enumerate() {
        if !cell.is_none() && !cell.is_instance_of::<PyString>() {
            cell = convert.call1((cell, row))?;
        }
        let text = match cell.cast::<PyString>() {
            Ok(text) => text.to_string_lossy(),
            Err(_) if cell.is_none() => "".into(),
            Err(_) => return Err(PyTypeError::new_err(format!("row {row} is not text"))),
        };
        codes.push(match places.get(&*text) {
            Some(&place) => place,
            None if text.is_empty() => -1,
            None => {
                let place = distinct.len() as i64;
                places.insert(text.to_string(), place);
                distinct.push(text.into_owned());
                place
            }
        });
    }
    Ok((PyArray1::from_vec(cells.py(), codes), distinct))
}
