//! Noticing that rows which would be taken as one series are those of several.

use std::collections::HashMap;

use super::columns::{
    Columns, are_devices, is_device_name, is_label_name, is_measurement, is_value,
};
use super::points::StoredPoint;
use super::sample::is_cyclic;
use crate::table::{Export, Problem, Row, excerpt};
use crate::{ErrorKind, limits};

/// How many of the columns that have no role are watched.
const MAX_WATCHED: usize = 16;
/// A column with more different cells holds measurements or comments, and not names.
const MAX_LABELS: usize = 20_000;

/// Whether `ties` in time among so many `rows` are too many for one series.
pub(super) fn are_many(ties: usize, rows: usize) -> bool {
    ties > 1 && 5 * ties > rows
}

/// What could tell series apart: the export that a row is in, and its cells that have no role.
#[derive(Default)]
pub(super) struct Labels {
    /// Each export's number, after the index of its first row.
    exports: Vec<(usize, u64)>,
    columns: Vec<Watched>,
    is_untimed: bool,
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
            self.is_untimed = export.columns.time.is_empty();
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

    /// Fails if many rows share their site and time with another, and a label or their values tell
    /// them apart, or if the rows alternate between names.
    pub(super) fn check(&self, rows: &[StoredPoint]) -> Result<(), ErrorKind> {
        let mut order = Vec::new();
        order.try_reserve_exact(rows.len())?;
        order.extend(0..rows.len());
        let key = |index: usize| (rows[index].site, rows[index].time.to_bits());
        order.sort_unstable_by_key(|&index| (key(index), index));
        let ties = order.array_windows().filter(|&&[a, b]| key(a) == key(b));
        let differing = ties.clone().filter(|&&[a, b]| rows[a].value != rows[b].value);
        let (tied, unequal) = (ties.clone().count(), differing.clone().count());
        let has_ties = are_many(unequal, rows.len());
        let is_names = |Watched { name, of_rows, numbers }: &&Watched| {
            let differs =
                |&&[a, b]: &&[usize; 2]| rows[a].site == rows[b].site && of_rows[a] != of_rows[b];
            let is_text = !numbers.keys().all(|cell| is_value(cell));
            let splits = || has_ties && 2 * differing.clone().filter(differs).count() > unequal;
            // Idle series agree, so few of their ties differ in value.
            let splits_idle = || {
                is_text
                    && are_many(tied, rows.len())
                    && 20 * unequal > tied
                    && ties.clone().all(|tie| differs(&tie))
            };
            let alternates = || match is_label_name(name) || (is_text && is_device_name(name)) {
                true if self.is_untimed && is_text => numbers.len() > 1,
                true => {
                    order.array_windows().filter(differs).count()
                        > numbers.len().max(rows.len() / 4)
                }
                false => {
                    are_devices(name, numbers.keys().map(String::as_str), numbers.len())
                        && is_cyclic(of_rows, numbers.len())
                }
            };
            let measures = || !is_text && numbers.keys().any(|cell| is_measurement(cell));
            of_rows.len() == rows.len()
                && 2 * numbers.len() <= rows.len()
                && (splits() || splits_idle() || (alternates() && !measures()))
        };
        let column = self.columns.iter().filter(is_names).min_by_key(|column| column.numbers.len());
        let column = column.map(|Watched { name, numbers, .. }| {
            let cell = |wanted| numbers.iter().find(|&(_, &number)| number == wanted);
            let cells = [0, 1].map(|at| cell(at).map_or(String::new(), |(cell, _)| excerpt(cell)));
            (name.clone(), cells)
        });
        let export_of = |index| self.exports.partition_point(|&(first, _)| first <= index);
        let across_exports = differing.filter(|&&[a, b]| export_of(a) != export_of(b)).count();
        if column.is_some() || are_many(across_exports, rows.len()) {
            return Err(Problem::SeveralSeries { column }.into());
        }
        // With several rows a time, each of one series is nearer its own next value than the others.
        let movement = |lag: usize| {
            let step = |pair: &[usize]| Some((rows[pair[0]].value? - rows[pair[lag]].value?).abs());
            order.windows(lag + 1).filter_map(step).sum::<f64>() / (rows.len() - lag) as f64
        };
        let (times, in_turn) = (rows.len() - tied, rows.len() / (rows.len() - tied));
        if has_ties && times > 2 && movement(1) > 3.0 * movement(in_turn) {
            return Err(Problem::SeveralSeries { column: None }.into());
        }
        Ok(())
    }
}
