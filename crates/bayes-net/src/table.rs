use crate::Result;
use crate::error::{check, check_length};
use crate::names::Names;

/// The largest magnitude of a value: sums of squares of such values stay finite.
const LARGEST: f64 = 1e100;

/// Rows of measurements under named columns. A missing value is NaN.
#[derive(Clone, Debug)]
pub struct Table {
    names: Names,
    columns: Vec<Vec<f64>>,
}

impl Table {
    /// A table with no rows yet.
    ///
    /// # Errors
    /// A repeated column name.
    pub fn new(names: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Self> {
        Ok(Self::empty(Names::distinct("column", names)?))
    }

    pub(crate) fn empty(names: Names) -> Self {
        Self { columns: vec![Vec::new(); names.len()], names }
    }

    /// A table of whole columns.
    ///
    /// # Errors
    /// A repeated name, columns of different lengths, or a value past ±1e100.
    pub fn from_columns(
        columns: impl IntoIterator<Item = (impl AsRef<str>, Vec<f64>)>,
    ) -> Result<Self> {
        let (names, columns): (Vec<_>, Vec<_>) = columns.into_iter().unzip();
        let names = Names::distinct("column", names)?;
        for (name, column) in names.iter().zip(&columns) {
            check_length(column.len(), columns[0].len(), || format!("the column {name:?}"))?;
            column.iter().try_for_each(|&value| check_cell(name, value))?;
        }
        Ok(Self { names, columns })
    }

    /// Adds a row, in the order of the columns.
    ///
    /// # Errors
    /// A row of the wrong length, or a value past ±1e100. The table is then unchanged.
    pub fn push(&mut self, row: &[f64]) -> Result<()> {
        self.check_row(row)?;
        self.columns.iter_mut().zip(row).for_each(|(column, &value)| column.push(value));
        Ok(())
    }

    pub(crate) fn check_row(&self, row: &[f64]) -> Result<()> {
        check_length(row.len(), self.columns.len(), || "the row".to_owned())?;
        self.names.iter().zip(row).try_for_each(|(name, &value)| check_cell(name, value))
    }

    /// The columns' names.
    pub fn names(&self) -> &[String] {
        &self.names
    }

    /// The number of rows.
    pub fn len(&self) -> usize {
        self.columns.first().map_or(0, Vec::len)
    }

    /// Whether there are no rows.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The values of a column.
    ///
    /// # Errors
    /// An unknown name; the message lists the known ones.
    pub fn column(&self, name: &str) -> Result<&[f64]> {
        Ok(&self.columns[self.names.find("column", name)?])
    }

    /// A copy of each row in turn.
    pub fn rows(&self) -> impl Iterator<Item = Vec<f64>> {
        (0..self.len()).map(|row| self.columns.iter().map(|column| column[row]).collect())
    }

    pub(crate) fn select(&self, names: &[String]) -> Result<Vec<&[f64]>> {
        names.iter().map(|name| self.column(name)).collect()
    }

    pub(crate) fn drop_oldest(&mut self, rows: usize) {
        self.columns.iter_mut().for_each(|column| drop(column.drain(..rows)));
    }
}

fn check_cell(name: &str, value: f64) -> Result<()> {
    if value.is_nan() { Ok(()) } else { check_value(name, value).map(drop) }
}

/// Checks a value that is present.
pub(crate) fn check_value(name: &str, value: f64) -> Result<f64> {
    check(value, value.abs() <= LARGEST, "a number within ±1e100", || {
        format!("a value of {name:?}")
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_refused_row_changes_nothing() {
        let mut table = Table::new(["a", "b"]).unwrap();
        table.push(&[1.0, f64::NAN]).unwrap();
        assert!(table.push(&[2.0, f64::INFINITY]).unwrap_err().to_string().contains("\"b\""));
        assert!(table.push(&[2.0]).is_err());
        assert_eq!(table.column("a").unwrap(), [1.0]);
        assert!(Table::from_columns([("a", vec![1.0]), ("b", vec![])]).is_err());
    }
}
