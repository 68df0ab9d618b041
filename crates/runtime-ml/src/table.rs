use std::borrow::Cow;

use predict_core::jobs::Label;

use crate::Error;
use crate::columns::Columns;

/// A value of a categorical column; `None` is missing.
pub type Category = Option<Label>;

/// Rows of numbers and categories, stored by column.
///
/// A fitted model finds its columns by name, so their order does not matter and others are ignored.
///
/// ```
/// use runtime_ml::Table;
///
/// let table = Table::new(3)
///     .with_numeric_column("input_gb", [1.0, f64::NAN, 4.0])?
///     .with_categorical_column("user", ["ada", "", "bob"])?;
/// assert_eq!(table.select(&[2, 0])?.numbers(), [[4.0, 1.0]]);
/// # Ok::<(), runtime_ml::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Table {
    pub(crate) rows: usize,
    pub(crate) columns: Columns,
    pub(crate) numbers: Vec<Vec<f32>>,
    pub(crate) categories: Vec<Vec<Category>>,
}

impl Table {
    /// The most rows that a model is fitted on.
    pub const MAX_ROWS: usize = 1 << 26;
    /// The most numeric columns that a model is fitted on.
    pub const MAX_NUMERIC_COLUMNS: usize = 3_500;
    /// The most categorical columns that a model is fitted on.
    pub const MAX_CATEGORICAL_COLUMNS: usize = 128;

    /// A table of `rows` rows and no columns yet.
    pub fn new(rows: usize) -> Self {
        Self { rows, ..Self::default() }
    }

    /// Adds a column of numbers, which are kept in single precision. NaN is missing.
    ///
    /// # Errors
    /// [`Error::ColumnLength`] unless it has a value for every row, and [`Error::RepeatedColumn`].
    pub fn with_numeric_column(
        mut self,
        name: &str,
        values: impl IntoIterator<Item = impl Into<f64>>,
    ) -> Result<Self, Error> {
        let values = values.into_iter().map(|value| value.into() as f32);
        self.numbers.push(self.new_column(name, values)?);
        self.columns.numbers.push(Some(name.into()));
        Ok(self)
    }

    /// Adds a column of categories, given as text. An empty text is missing.
    ///
    /// # Errors
    /// [`Error::ColumnLength`] unless it has a value for every row, and [`Error::RepeatedColumn`].
    pub fn with_categorical_column(
        mut self,
        name: &str,
        values: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Result<Self, Error> {
        let category = |text: &str| (!text.is_empty()).then(|| Label::new(text));
        let values = values.into_iter().map(|value| category(value.as_ref()));
        self.categories.push(self.new_column(name, values)?);
        self.columns.categories.push(Some(name.into()));
        Ok(self)
    }

    /// Adds a numeric column with no name, which a model can know only by its place.
    ///
    /// # Errors
    /// [`Error::Length`] unless it has a value for every row.
    pub fn with_numbers(mut self, column: Vec<f32>) -> Result<Self, Error> {
        Error::require_length("values in the column", self.rows, column.len())?;
        self.numbers.push(column);
        self.columns.numbers.push(None);
        Ok(self)
    }

    /// Adds a categorical column with no name, which a model can know only by its place.
    ///
    /// # Errors
    /// [`Error::Length`] unless it has a value for every row.
    pub fn with_categories(mut self, column: Vec<Category>) -> Result<Self, Error> {
        Error::require_length("values in the column", self.rows, column.len())?;
        self.categories.push(column);
        self.columns.categories.push(None);
        Ok(self)
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The numeric columns, in the order in which they were added.
    pub fn numbers(&self) -> &[Vec<f32>] {
        &self.numbers
    }

    /// The categorical columns, in the order in which they were added.
    pub fn categories(&self) -> &[Vec<Category>] {
        &self.categories
    }

    /// A table of the given rows, in the given order.
    ///
    /// # Errors
    /// A row that the table does not have.
    pub fn select(&self, rows: &[usize]) -> Result<Self, Error> {
        fn pick<T: Copy>(columns: &[Vec<T>], rows: &[usize]) -> Vec<Vec<T>> {
            columns.iter().map(|column| rows.iter().map(|&row| column[row]).collect()).collect()
        }
        if let Some(&row) = rows.iter().find(|&&row| row >= self.rows) {
            let expected = "below the number of rows";
            return Err(Error::Parameter { name: "a row's index", expected, found: row as f64 });
        }
        let (numbers, categories) = (pick(&self.numbers, rows), pick(&self.categories, rows));
        Ok(Self { rows: rows.len(), columns: self.columns.clone(), numbers, categories })
    }

    fn new_column<T>(&self, name: &str, values: impl Iterator<Item = T>) -> Result<Vec<T>, Error> {
        if self.columns.names().any(|other| other == name) {
            return Err(Error::RepeatedColumn(name.into()));
        }
        let values: Vec<T> = values.collect();
        if values.len() != self.rows {
            let (name, expected, found) = (name.into(), self.rows, values.len());
            return Err(Error::ColumnLength { name, expected, found });
        }
        Ok(values)
    }

    /// The table as a model that was fitted on `columns` needs it: with those, in their order.
    pub(crate) fn arranged(&self, columns: &Columns) -> Result<Cow<'_, Self>, Error> {
        fn pick<T: Clone>(own: &[T], places: Vec<usize>) -> Vec<T> {
            places.into_iter().map(|place| own[place].clone()).collect()
        }
        if self.columns == *columns {
            return Ok(Cow::Borrowed(self));
        }
        let (numbers, categories) = columns.places_in(&self.columns)?;
        let (numbers, categories) =
            (pick(&self.numbers, numbers), pick(&self.categories, categories));
        Ok(Cow::Owned(Self { rows: self.rows, columns: columns.clone(), numbers, categories }))
    }

    /// Checks that a model can be fitted to this table and `targets`.
    pub(crate) fn check_training(&self, targets: &[f64]) -> Result<(), Error> {
        Error::require_length("targets", self.rows, targets.len())?;
        Error::require_at_most("rows", Self::MAX_ROWS, self.rows)?;
        let (numbers, categories) = (self.numbers.len(), self.categories.len());
        Error::require_at_most("numeric columns", Self::MAX_NUMERIC_COLUMNS, numbers)?;
        Error::require_at_most("categorical columns", Self::MAX_CATEGORICAL_COLUMNS, categories)?;
        if self.rows == 0 {
            return Err(Error::NoRows);
        }
        check_values(targets, "the target", "from -1e15 to 1e15", |target| target.abs() <= 1e15)
    }

    /// As [`check_training`](Self::check_training), for a model that takes only numbers.
    #[cfg(feature = "study")]
    pub(crate) fn check_numeric_training(&self, targets: &[f64]) -> Result<(), Error> {
        Error::require_length("categorical columns (encode them first)", 0, self.categories.len())?;
        self.check_training(targets)
    }
}

/// Finds the first of `values` that is not `valid`.
pub(crate) fn check_values(
    values: &[f64],
    what: &'static str,
    expected: &'static str,
    valid: impl Fn(f64) -> bool,
) -> Result<(), Error> {
    match values.iter().position(|&value| !valid(value)) {
        Some(row) => Err(Error::Value { row, what, expected, found: values[row] }),
        None => Ok(()),
    }
}
