//! Noticing that rows which would be taken as one series are those of several.

use std::collections::HashMap;

use super::columns::{Columns, SERIES_NAMES, is_id_name};
use super::points::StoredPoint;
use crate::table::{Export, Name, Problem, Row, excerpt};
use crate::{ErrorKind, limits};

/// How many of the columns that have no role are watched.
const MAX_WATCHED: usize = 16;
/// A column with more different cells holds measurements or comments, and not names.
const MAX_LABELS: usize = 20_000;

/// Columns whose cells name series if they alternate, even where no two rows have the same time.
const LABEL_NAMES: &str = "id name label key entity variable measurement field target queue region zone \
                           mount mountpoint filesystem path disk volume interface vm app \
                           application namespace tenant user account project metricname";

/// Whether a column with this name holds the names of series.
pub(super) fn is_label_name(name: &str) -> bool {
    is_id_name(name) || [LABEL_NAMES, SERIES_NAMES].iter().any(|all| Name::new(name).is_one_of(all))
}

/// What could tell series apart: the export that a row is in, and its cells that have no role.
#[derive(Default)]
pub(super) struct Labels {
    /// Each export's number, after the index of its first row.
    exports: Vec<(usize, u64)>,
    columns: Vec<Watched>,
}

#[derive(Default)]
struct Watched {
    name: String,
    numbers: HashMap<String, u16>,
    /// The number of each row's cell. It stops short once the column is given up.
    of_rows: Vec<u16>,
}

impl Labels {
    /// Notes the row that has the place `index` in the series.
    pub(super) fn push(
        &mut self,
        index: usize,
        export: &Export<Columns>,
        row: &Row,
    ) -> Result<(), ErrorKind> {
        let Columns { names, others, .. } = &export.columns;
        if self.exports.last().is_none_or(|&(_, last)| last != export.number) {
            self.exports.push((index, export.number));
        }
        if index == 0 {
            let watch = |&at| Watched { name: excerpt(names.text(at)), ..Watched::default() };
            self.columns = others.iter().take(MAX_WATCHED).map(watch).collect();
        }
        for (Watched { numbers, of_rows, .. }, &at) in self.columns.iter_mut().zip(others) {
            if of_rows.len() == index && numbers.len() <= MAX_LABELS {
                let (cell, next) = (row.text(at), numbers.len() as u16);
                let known = numbers.get(cell).copied();
                let number = known.unwrap_or_else(|| *numbers.entry(cell.into()).or_insert(next));
                limits::push(of_rows, number)?;
            }
        }
        Ok(())
    }

    /// Fails if many rows share their site and time with another, and a label tells them apart, or
    /// if the rows alternate between names.
    pub(super) fn check(&self, rows: &[StoredPoint]) -> Result<(), ErrorKind> {
        if self.exports.len() < 2 && self.columns.is_empty() {
            return Ok(());
        }
        let mut order = Vec::new();
        order.try_reserve_exact(rows.len())?;
        order.extend(0..rows.len());
        let key = |index: usize| (rows[index].site, rows[index].time.to_bits());
        order.sort_unstable_by_key(|&index| (key(index), index));
        let ties = order
            .array_windows()
            .filter(|&&[a, b]| key(a) == key(b) && rows[a].value != rows[b].value);
        let tied = ties.clone().count();
        let splits = |label: &dyn Fn(usize) -> usize| {
            let differing = ties.clone().filter(|&&[a, b]| label(a) != label(b)).count();
            tied > 1 && 5 * tied > rows.len() && 2 * differing > tied
        };
        let alternates = |Watched { name, of_rows, numbers }: &Watched| {
            let changes =
                |&&[a, b]: &&[usize; 2]| rows[a].site == rows[b].site && of_rows[a] != of_rows[b];
            (Name::new(name).is_one_of(LABEL_NAMES) || is_id_name(name))
                && order.array_windows().filter(changes).count() > numbers.len().max(rows.len() / 4)
        };
        let is_names = |column: &&Watched| {
            column.of_rows.len() == rows.len()
                && 2 * column.numbers.len() <= rows.len()
                && (alternates(column) || splits(&|index| column.of_rows[index].into()))
        };
        let column = self.columns.iter().filter(is_names).min_by_key(|column| column.numbers.len());
        let column = column.map(|Watched { name, numbers, .. }| {
            let cell = |wanted| numbers.iter().find(|&(_, &number)| number == wanted);
            let cells = [0, 1].map(|at| cell(at).map_or(String::new(), |(cell, _)| excerpt(cell)));
            (name.clone(), cells)
        });
        let export_of = |index| self.exports.partition_point(|&(first, _)| first <= index);
        if column.is_some() || splits(&export_of) {
            return Err(Problem::SeveralSeries { column }.into());
        }
        Ok(())
    }
}
