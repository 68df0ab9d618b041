//! What the first rows of a table show of the columns that its names leave open.

use std::collections::HashSet;

use super::columns::{Columns, Options, is_id_name, is_label_name};
use crate::table::{Name, Problem, Row, UNIT_NAMES, is_quantity, letters, numbers};
use crate::timestamp::is_timestamp;

/// Enough rows to show what most cells of a column are.
const KIND_ROWS: usize = 50;
/// In fewer rows than this, it means nothing that no cell repeats.
const LEAST_ROWS: usize = 6;

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Text,
    Dates,
    Numbers,
}

pub(super) struct Sample<'a>(pub(super) &'a [Row]);

impl Sample<'_> {
    /// Gives `columns` a time if the rows have one, their values and, if it `takes_all`, all labels.
    pub(super) fn settle(
        &self,
        columns: &mut Columns,
        options: &Options,
        takes_all: bool,
    ) -> Result<(), Problem> {
        let is_unit = |&at: &usize| Name::new(columns.names.text(at)).is_one_of(UNIT_NAMES);
        columns.unit = columns.others.iter().copied().find(is_unit);
        if let [site] = columns.site[..]
            && options.site_column.is_none()
            && self.is_no_site(columns, site)
        {
            columns.others.insert(0, site);
            columns.site.clear();
        }
        if columns.time.is_empty() {
            columns.time.extend(self.time(columns, takes_all));
            columns.others.retain(|at| !columns.time.contains(at));
        }
        let of_kind = |kind| {
            let is_of_kind = |&at: &usize| Some(at) != columns.unit && self.kind(at) == kind;
            Vec::from_iter(columns.others.iter().copied().filter(is_of_kind))
        };
        let (texts, mut numbers) = (of_kind(Kind::Text), of_kind(Kind::Numbers));
        if takes_all && options.site_column.is_none() {
            let has_site = !columns.site.is_empty();
            for &at in texts.iter().chain(&numbers) {
                if self.is_label(columns, at, has_site) {
                    columns.site.push(at);
                }
            }
            numbers.retain(|at| !columns.site.contains(at));
        }
        if columns.values.is_empty() {
            // A column of words is refused at its first cell, which says more than its name could.
            let found = if numbers.is_empty() { columns.others.clone() } else { numbers };
            columns.is_wide = takes_all;
            columns.values = if takes_all {
                found
            } else {
                Vec::from_iter(columns.names.at_most_one("value", found)?)
            };
            columns.others.retain(|at| !columns.values.contains(at));
        }
        if columns.values.is_empty() {
            return Err(columns.names.lacks("value", "value"));
        }
        columns.take_units();
        Ok(())
    }

    /// Whether a column that is named like a site holds dates or measurements.
    fn is_no_site(&self, columns: &Columns, site: usize) -> bool {
        let may_measure = columns.values.is_empty() && !is_id_name(columns.names.text(site));
        match self.kind(site) {
            Kind::Dates => columns.time.is_empty(),
            Kind::Numbers => may_measure && self.hardly_repeats(columns, site),
            Kind::Text => false,
        }
    }

    /// A column of dates, or of numbers named like a time, that each series has no more than once.
    fn time(&self, columns: &Columns, takes_all: bool) -> Option<usize> {
        let index = (columns.names.cell(0) == Some("")).then_some(0);
        let is_text = |&at: &usize| self.kind(at) == Kind::Text;
        let texts = columns.others.iter().copied().filter(is_text);
        let labels = Vec::from_iter(texts.chain(columns.site.iter().copied()));
        let is_time = |&at: &usize| {
            let name = letters(columns.names.text(at));
            let is_named = ["clock", "epoch", "timestamp", "unixtime"]
                .iter()
                .any(|word| name.starts_with(word));
            let is_unix = || {
                self.0.iter().all(|row| row.text(at).parse().is_ok_and(|time: f64| time > 3.2e8))
            };
            let is_time = self.kind(at) == Kind::Dates || (is_named && is_unix());
            is_time && 5 * self.distinct(&[&labels[..], &[at]].concat()) > 4 * self.0.len()
        };
        let found = index.into_iter().chain(columns.others.iter().copied()).find(is_time);
        found.or(index.filter(|_| takes_all))
    }

    /// `user` and `disk` may be labels or measurements, which only their cells show.
    fn is_label(&self, columns: &Columns, at: usize, has_site: bool) -> bool {
        let (name, key) = (columns.names.text(at), [&columns.time[..], &columns.site].concat());
        let splits_ties = || {
            !columns.time.is_empty()
                && 5 * self.distinct(&[&key[..], &[at]].concat()) > 6 * self.distinct(&key)
        };
        // Words that hardly repeat may be those of more series than the sample has rows.
        let may_count_rows =
            self.0.iter().all(|row| row.text(at).starts_with(|c: char| c.is_ascii_digit()))
                && (name.eq_ignore_ascii_case("id") || !is_label_name(name));
        if may_count_rows && self.hardly_repeats(columns, at) {
            false
        } else if self.kind(at) == Kind::Text {
            is_label_name(name) || !has_site || splits_ties()
        } else {
            let (cells, names) =
                (Vec::from_iter(self.0.iter().map(|row| row.text(at))), self.distinct(&[at]));
            let is_shown =
                || is_cyclic(&cells, names) || (2 * names <= cells.len() && splits_ties());
            is_id_name(name) || (is_label_name(name) && is_shown())
        }
    }

    fn kind(&self, column: usize) -> Kind {
        let cells = self.0.iter().take(KIND_ROWS).map(|row| row.text(column));
        let mut counts = [Kind::Text, Kind::Dates, Kind::Numbers].map(|kind| (0, kind));
        for cell in cells.filter(|cell| numbers::readings(cell)[0] != Some(None)) {
            let kind = match cell {
                _ if is_quantity(cell) => Kind::Numbers,
                _ if is_timestamp(cell) => Kind::Dates,
                _ => Kind::Text,
            };
            counts[kind as usize].0 += 1;
        }
        counts.into_iter().max_by_key(|&(count, _)| count).map_or(Kind::Numbers, |(_, kind)| kind)
    }

    /// Whether most rows have a cell of their own in `column`, though each has its own time too.
    fn hardly_repeats(&self, columns: &Columns, column: usize) -> bool {
        let rows = self.0.len();
        let has_own_times = || columns.time.is_empty() || self.distinct(&columns.time) == rows;
        rows >= LEAST_ROWS && 2 * self.distinct(&[column]) > rows && has_own_times()
    }

    /// The number of different rows, going by their cells in `columns`.
    fn distinct(&self, columns: &[usize]) -> usize {
        let rows = self.0.iter().map(|row| Vec::from_iter(columns.iter().map(|&at| row.text(at))));
        rows.collect::<HashSet<_>>().len()
    }
}

/// Whether `cells` go round their different `names` in turn, as those of a poll of many things do.
pub(super) fn is_cyclic<T: PartialEq>(cells: &[T], names: usize) -> bool {
    let turns = cells.windows(names + 1);
    let in_turn =
        turns.clone().filter(|turn| names > 1 && turn[0] == turn[names] && turn[0] != turn[1]);
    cells.len() >= 2 * names && 4 * in_turn.count() > 3 * turns.len()
}
