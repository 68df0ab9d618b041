//! Categories as numbers, for models that take only numbers.

use std::cmp::Reverse;
use std::fmt;

use predict_core::Progress;
use rand::SeedableRng;
use rand_pcg::Pcg64Mcg;
use rustc_hash::FxHashMap;

use crate::boost::CategoryEncoder;
use crate::columns::Columns;
use crate::{Category, Error, Model, Regressor, Table};

/// One-hot columns are made for this many of a column's categories, the commonest.
const MAX_ONE_HOT: usize = 64;
/// In a target mean, the overall mean counts as this many rows.
const PRIOR_ROWS: f64 = 10.0;

/// How a categorical column becomes numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Encoding {
    /// A column of 0s and 1s for each of its 64 commonest categories. Others are all 0.
    OneHot,
    /// Categories numbered as they first appear. An unseen one is -1.
    Ordinal,
    /// The category's mean target, drawn towards the overall mean, which an unseen one gets.
    TargetMean,
    /// The booster's own: ordered target statistics of the columns and of their combinations.
    Native,
}

impl Encoding {
    /// Every encoding.
    pub const ALL: [Self; 4] = [Self::OneHot, Self::Ordinal, Self::TargetMean, Self::Native];
}

impl fmt::Display for Encoding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::OneHot => "one-hot",
            Self::Ordinal => "ordinal",
            Self::TargetMean => "target-mean",
            Self::Native => "native",
        })
    }
}

/// A regressor that is given categories as numbers. The encoding is fitted on the training rows.
#[derive(Clone, Debug)]
pub struct Encoded<R> {
    /// What is fitted to the numbers.
    pub regressor: R,
    /// How they are made.
    pub encoding: Encoding,
    /// The seed of [`Encoding::Native`].
    pub seed: u64,
}

struct EncodedModel {
    columns: Columns,
    encoder: Encoder,
    model: Box<dyn Model>,
}

enum Encoder {
    Codes(Vec<Code>),
    Statistics(CategoryEncoder),
}

/// One numeric column, made from a categorical one by looking each value up.
struct Code {
    column: usize,
    known: FxHashMap<Category, f32>,
    otherwise: f32,
}

/// A category, with the number of its rows and the sum of their targets.
struct CategoryTotals(Category, usize, f64);

/// The groups of a column, in the order in which they first appear.
fn groups(column: &[Category], targets: &[f64]) -> Vec<CategoryTotals> {
    let (mut groups, mut indices) = (Vec::new(), FxHashMap::default());
    for (&category, target) in column.iter().zip(targets) {
        let index = *indices.entry(category).or_insert_with(|| {
            groups.push(CategoryTotals(category, 0, 0.0));
            groups.len() - 1
        });
        groups[index].1 += 1;
        groups[index].2 += target;
    }
    groups
}

impl Encoder {
    /// The encoder for new rows, and the columns to train on.
    fn fit(encoding: Encoding, table: &Table, targets: &[f64], seed: u64) -> (Self, Vec<Vec<f32>>) {
        let mean = targets.iter().sum::<f64>() / targets.len() as f64;
        if encoding == Encoding::Native {
            let (weights, random) = (vec![1.0; targets.len()], &mut Pcg64Mcg::seed_from_u64(seed));
            let (encoder, columns) = CategoryEncoder::fit(table, targets, &weights, 16, random);
            return (Self::Statistics(encoder), columns);
        }
        let mut codes = Vec::new();
        for (column, values) in table.categories().iter().enumerate() {
            let mut groups = groups(values, targets);
            let mut code = |known, otherwise| codes.push(Code { column, known, otherwise });
            if encoding == Encoding::OneHot {
                groups.sort_by_key(|&CategoryTotals(_, rows, _)| Reverse(rows));
                for CategoryTotals(category, ..) in groups.into_iter().take(MAX_ONE_HOT) {
                    code([(category, 1.0)].into_iter().collect(), 0.0);
                }
            } else if encoding == Encoding::Ordinal {
                code(
                    groups.iter().enumerate().map(|(k, group)| (group.0, k as f32)).collect(),
                    -1.0,
                );
            } else {
                let shrunk = |&CategoryTotals(category, rows, sum): &CategoryTotals| {
                    (category, ((sum + PRIOR_ROWS * mean) / (rows as f64 + PRIOR_ROWS)) as f32)
                };
                code(groups.iter().map(shrunk).collect(), mean as f32);
            }
        }
        let encoder = Self::Codes(codes);
        let columns = encoder.encode(table);
        (encoder, columns)
    }

    fn encode(&self, table: &Table) -> Vec<Vec<f32>> {
        let look_up = |code: &Code| {
            let value = |category| code.known.get(category).copied().unwrap_or(code.otherwise);
            table.categories()[code.column].iter().map(value).collect()
        };
        match self {
            Self::Codes(codes) => codes.iter().map(look_up).collect(),
            Self::Statistics(encoder) => encoder.encode(table),
        }
    }
}

/// The numeric columns of `table`, followed by `encoded`.
fn joined(table: &Table, encoded: Vec<Vec<f32>>) -> Table {
    let numbers: Vec<_> = table.numbers().iter().cloned().chain(encoded).collect();
    let columns = Columns::unnamed(numbers.len(), 0);
    Table { rows: table.rows(), columns, numbers, categories: Vec::new() }
}

impl<R: Regressor> Regressor for Encoded<R> {
    fn fit_model(
        &self,
        table: &Table,
        targets: &[f64],
        progress: &mut dyn Progress,
    ) -> Result<Box<dyn Model>, Error> {
        table.check_training(targets)?;
        let (encoder, columns) = Encoder::fit(self.encoding, table, targets, self.seed);
        let model = self.regressor.fit_model(&joined(table, columns), targets, progress)?;
        Ok(Box::new(EncodedModel { columns: table.columns.clone(), encoder, model }))
    }
}

impl Model for EncodedModel {
    fn predict(&self, table: &Table) -> Result<Vec<f64>, Error> {
        let table = &*table.arranged(&self.columns)?;
        self.model.predict(&joined(table, self.encoder.encode(table)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Label;

    #[test]
    fn new_rows_are_encoded_by_the_training_rows_alone() {
        let table = |names: &[&str]| {
            let column = names.iter().map(|name| Some(Label::new(name))).collect();
            Table::new(names.len()).with_categories(column).unwrap()
        };
        let encode = |encoding| {
            let encoder = Encoder::fit(encoding, &table(&["a", "b", "b"]), &[1.0, 34.0, 34.0], 0).0;
            encoder.encode(&table(&["a", "b", "new"]))
        };
        assert_eq!(encode(Encoding::OneHot), [[0.0, 1.0, 0.0], [1.0, 0.0, 0.0]]);
        assert_eq!(encode(Encoding::Ordinal), [[0.0, 1.0, -1.0]]);
        assert_eq!(encode(Encoding::TargetMean), [[21.0, (298.0 / 12.0) as f32, 23.0]]);
    }
}
