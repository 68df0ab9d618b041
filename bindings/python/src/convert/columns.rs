//! Columns as the package hands them over, and the checks of their cells.

use std::fmt::Display;

use foresched::predict::jobs::Seconds;
use numpy::PyReadonlyArray1;
use pyo3::prelude::*;

use super::refused;

/// One column, borrowed from NumPy.
#[derive(FromPyObject)]
pub(crate) enum Column<'py> {
    /// NaN is missing.
    Numbers(PyReadonlyArray1<'py, f64>),
    /// Each row's place among the texts, where -1 is missing.
    Texts(PyReadonlyArray1<'py, i64>, Vec<String>),
}

pub(crate) type NamedColumns<'py> = Vec<(String, Column<'py>)>;

/// Equally long columns that can be read without the GIL.
pub(crate) struct Frame<'a> {
    pub(crate) rows: usize,
    pub(crate) numbers: Vec<Numbers<'a>>,
    pub(crate) texts: Vec<Texts<'a>>,
}

#[derive(Clone, Copy)]
pub(crate) struct Numbers<'a> {
    pub(crate) name: &'a str,
    pub(crate) values: &'a [f64],
}

#[derive(Clone, Copy)]
pub(crate) struct Texts<'a> {
    pub(crate) name: &'a str,
    codes: &'a [i64],
    pub(crate) distinct: &'a [String],
}

impl<'a> Frame<'a> {
    pub(crate) fn new(columns: &'a NamedColumns<'_>) -> PyResult<Self> {
        let mut frame = Self { rows: 0, numbers: Vec::new(), texts: Vec::new() };
        for (place, (name, column)) in columns.iter().enumerate() {
            let rows = match column {
                Column::Numbers(values) => {
                    frame.numbers.push(Numbers { name, values: values.as_slice()? });
                    values.as_slice()?.len()
                }
                Column::Texts(codes, distinct) => {
                    frame.texts.push(Texts { name, codes: codes.as_slice()?, distinct });
                    codes.as_slice()?.len()
                }
            };
            if place > 0 && rows != frame.rows {
                let (first, expected) = (&columns[0].0, frame.rows);
                return Err(refused(format_args!(
                    "column '{name}' has {rows} rows, and column '{first}' has {expected}"
                )));
            }
            frame.rows = rows;
        }
        Ok(frame)
    }

    /// A column that the table lacks reads as missing in every row.
    pub(crate) fn numbers(&self, name: &'a str) -> Numbers<'a> {
        let found = self.numbers.iter().find(|column| column.name == name);
        found.copied().unwrap_or(Numbers { name, values: &[] })
    }

    /// A column that the table lacks reads as missing in every row.
    pub(crate) fn texts(&self, name: &'a str) -> Texts<'a> {
        let found = self.texts.iter().find(|column| column.name == name);
        found.copied().unwrap_or(Texts { name, codes: &[], distinct: &[] })
    }
}

#[cold]
pub(crate) fn bad_cell(column: &str, row: usize, expected: &str, found: impl Display) -> PyErr {
    refused(format_args!("column '{column}', row {row}: expected {expected}, found {found}"))
}

impl Numbers<'_> {
    #[inline]
    pub(crate) fn get(self, row: usize) -> Option<f64> {
        self.values.get(row).copied().filter(|value| !value.is_nan())
    }

    /// A cell by `convert`, which gives `None` for a value that is not as `expected`.
    #[inline]
    pub(crate) fn read<T>(
        self,
        row: usize,
        expected: &str,
        convert: impl FnOnce(f64) -> Option<T>,
    ) -> PyResult<Option<T>> {
        let read = |value| convert(value).ok_or_else(|| bad_cell(self.name, row, expected, value));
        self.get(row).map(read).transpose()
    }

    /// The same for a cell that cannot be missing.
    #[inline]
    pub(crate) fn require<T>(
        self,
        row: usize,
        expected: &str,
        convert: impl FnOnce(f64) -> Option<T>,
    ) -> PyResult<T> {
        let missing = || bad_cell(self.name, row, expected, "a missing value");
        self.read(row, expected, convert)?.ok_or_else(missing)
    }

    #[inline]
    pub(crate) fn time(self, row: usize) -> PyResult<Option<Seconds>> {
        self.read(row, TIME, time)
    }

    #[inline]
    pub(crate) fn count(self, row: usize) -> PyResult<Option<u32>> {
        self.read(row, "a whole number from 0", count)
    }

    #[inline]
    pub(crate) fn bytes(self, row: usize) -> PyResult<Option<u64>> {
        let bytes = |value| (0.0..1e18).contains(&value).then_some(value as u64);
        self.read(row, "bytes from 0 to 1e18", bytes)
    }
}

pub(crate) const TIME: &str = "seconds from 0 to 1e11, a date from 1970 or a duration";

/// The limit catches Unix times in milliseconds.
#[inline]
pub(crate) fn time(seconds: f64) -> Option<Seconds> {
    // Adding a half rounds a number that is not negative, and is faster than `round`.
    (0.0..=1e11).contains(&seconds).then(|| Seconds::from_millis((seconds * 1e3 + 0.5) as i64))
}

#[inline]
pub(crate) fn count(value: f64) -> Option<u32> {
    Some(value as u32).filter(|&count| f64::from(count) == value)
}

impl<'a> Texts<'a> {
    /// The row's place among the distinct texts.
    #[inline]
    pub(crate) fn code(self, row: usize) -> Option<usize> {
        usize::try_from(*self.codes.get(row)?).ok().filter(|&code| code < self.distinct.len())
    }

    #[inline]
    pub(crate) fn get(self, row: usize) -> Option<&'a str> {
        Some(&self.distinct[self.code(row)?])
    }

    pub(crate) fn require(self, row: usize) -> PyResult<&'a str> {
        self.get(row).ok_or_else(|| bad_cell(self.name, row, "a name", "a missing value"))
    }

    /// A look-up by row, for which each distinct text is converted only once.
    pub(crate) fn map<T: Copy, F: Fn(&str) -> T>(
        self,
        convert: F,
    ) -> impl Fn(usize) -> Option<T> + use<'a, T, F> {
        let converted: Vec<T> = self.distinct.iter().map(|text| convert(text)).collect();
        move |row| Some(converted[self.code(row)?])
    }
}
