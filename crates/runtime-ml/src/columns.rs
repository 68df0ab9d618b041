//! The names of a table's columns, and how a model finds its own among them.

use rustc_hash::FxHashMap;

use crate::Error;

type Names = Vec<Option<String>>;

/// The columns of a table, or those that a model was fitted on. `None` is a column with no name.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Columns {
    pub(crate) numbers: Names,
    pub(crate) categories: Names,
}

impl Columns {
    #[cfg(any(test, feature = "serde", feature = "study"))]
    pub(crate) fn unnamed(numbers: usize, categories: usize) -> Self {
        Self { numbers: vec![None; numbers], categories: vec![None; categories] }
    }

    pub(crate) fn names(&self) -> impl Iterator<Item = &String> {
        self.numbers.iter().chain(&self.categories).flatten()
    }

    /// The place in `table` of each numeric column, and of each categorical one.
    ///
    /// Columns with no name are matched in order with those that have none. A model that knows no
    /// name at all has only the order to go by, whatever the table calls its columns.
    pub(crate) fn places_in(&self, table: &Self) -> Result<(Vec<usize>, Vec<usize>), Error> {
        let knows_names = self.names().next().is_some();
        let places = |own: &Names, given: &Names, kind, what| {
            let (mut named, mut unnamed) = (FxHashMap::default(), Vec::new());
            for (place, name) in given.iter().enumerate() {
                match name {
                    Some(name) if knows_names => _ = named.insert(name.clone(), place),
                    _ => unnamed.push(place),
                }
            }
            if let Some(name) = own.iter().flatten().find(|&name| !named.contains_key(name)) {
                return Err(Error::MissingColumn { name: name.clone(), kind });
            }
            let expected = own.iter().filter(|name| name.is_none()).count();
            Error::require_length(what, expected, unnamed.len())?;
            let mut unnamed = unnamed.into_iter();
            let place = |name: &Option<String>| match name {
                Some(name) => Some(named[name]),
                None => unnamed.next(),
            };
            Ok(own.iter().filter_map(place).collect())
        };
        Ok((
            places(&self.numbers, &table.numbers, "numeric", "numeric columns to match by place")?,
            places(
                &self.categories,
                &table.categories,
                "categorical",
                "categorical columns to match by place",
            )?,
        ))
    }
}
