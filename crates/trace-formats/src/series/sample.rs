//! What the first rows of a table show of the columns that its names leave open.

use std::cmp::Ordering;
use std::collections::HashSet;

use super::columns::{
    Columns, Options, are_devices, is_id_name, is_label_name, is_measurement, is_value,
};
use crate::table::{Problem, Row, letters, numbers, split_unit};
use crate::timestamp::{Zone, is_timestamp, readings};

/// Enough cells to show what most of a column is.
const KIND_CELLS: usize = 50;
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
        columns.unit = columns.names.unit_column(&columns.others);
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
            Kind::Numbers => {
                may_measure
                    && self.cells(site).any(is_measurement)
                    && self.hardly_repeats(columns, site)
            }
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
            let is_named =
                name == "clock" || ["epoch", "timestamp"].iter().any(|word| name.starts_with(word));
            let is_time = match self.kind(at) {
                Kind::Dates => self.has_dates_in_order(at),
                _ => {
                    is_named
                        && self
                            .cells(at)
                            .all(|cell| cell.parse().is_ok_and(|time: f64| time > 3.2e8))
                }
            };
            is_time && 5 * self.distinct(&[&labels[..], &[at]].concat()) > 4 * self.0.len()
        };
        let found = index.into_iter().chain(columns.others.iter().copied()).find(is_time);
        found.or(index.filter(|_| takes_all))
    }

    /// Whether nearly all the dates in a column rise, or fall. Those that rise whichever of day and
    /// month comes first are left to the order of the rows.
    fn has_dates_in_order(&self, column: usize) -> bool {
        let cells = Vec::from_iter(self.cells(column).map(|cell| readings(cell, &Zone::default())));
        let read = |order: usize| {
            cells.iter().map(|cell| Some(cell[order]?.seconds)).collect::<Option<Vec<_>>>()
        };
        let (day_first, month_first) = (read(0), read(1));
        let is_ambiguous = day_first.is_some() && month_first.is_some() && day_first != month_first;
        let Some(times) = day_first.or(month_first) else { return false };
        let is_rare = |step| {
            10 * times.array_windows().filter(|[a, b]| b.total_cmp(a) == step).count() < times.len()
        };
        is_rare(Ordering::Greater) || (is_rare(Ordering::Less) && !is_ambiguous)
    }

    /// `user` and `disk` may be labels or measurements, which only their cells show.
    fn is_label(&self, columns: &Columns, at: usize, has_site: bool) -> bool {
        let (name, key) = (columns.names.text(at), [&columns.time[..], &columns.site].concat());
        let splits_ties = || {
            !columns.time.is_empty()
                && 5 * self.distinct(&[&key[..], &[at]].concat()) > 6 * self.distinct(&key)
        };
        let (cells, names) = (Vec::from_iter(self.cells(at)), self.distinct(&[at]));
        let is_year = |cell: &&str| {
            cell.starts_with("20") && cell.get(..4).is_some_and(|year| year.parse::<u16>().is_ok())
        };
        let is_unique = self.hardly_repeats(columns, at);
        let is_long = !columns.values.is_empty();
        // Beside a site, only a column that tells its rows apart is needed.
        let is_needed = || !has_site || splits_ties();
        match self.kind(at) {
            _ if is_unique && name.eq_ignore_ascii_case("id") => false,
            // A period such as `2024-Q1`.
            Kind::Text if is_unique && cells.iter().all(is_year) => false,
            // A comment on some rows.
            Kind::Text
                if 10 * cells.iter().filter(|cell| cell.is_empty()).count() > cells.len() =>
            {
                splits_ties()
            }
            Kind::Text => is_label_name(name) || is_needed(),
            _ if is_id_name(name) => true,
            _ if is_unique || cells.iter().any(|cell| is_measurement(cell)) => false,
            _ if is_long && is_label_name(name) => is_needed(),
            // Such as `4k` or `5xx`.
            _ if !cells.iter().all(|cell| is_value(cell)) => {
                ((is_long || names == 1) && !has_site)
                    || (2 * names <= cells.len() && splits_ties())
            }
            _ => {
                (is_label_name(name) || are_devices(name, cells.iter().copied(), names))
                    && is_cyclic(&cells, names)
            }
        }
    }

    fn cells(&self, column: usize) -> impl Iterator<Item = &str> {
        self.0.iter().map(move |row| row.text(column))
    }

    fn kind(&self, column: usize) -> Kind {
        let cells = self.cells(column).filter(|cell| numbers::readings(cell)[0] != Some(None));
        let mut counts = [Kind::Text, Kind::Dates, Kind::Numbers].map(|kind| (0, kind));
        for cell in cells.take(KIND_CELLS) {
            let kind = match cell {
                _ if numbers::is_number(split_unit(cell).0) => Kind::Numbers,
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
