//! Which column of a table holds what.

use super::Options;
use crate::ErrorKind;
use crate::table::{Numbers, Problem, Row};
use crate::timestamp::Timestamps;

/// Usual names for each role, the surest first.
const TIME_NAMES: &[&str] =
    &["timestamp", "datetime", "date", "time", "ts", "ds", "epoch", "step", "t"];
const SITE_NAMES: &[&str] = &["site", "sitename", "ce", "cluster", "host", "hostname", "resource"];
const VALUE_NAMES: &[&str] = &["value", "y"];

#[derive(Debug)]
pub(super) struct Columns {
    pub(super) time: Option<usize>,
    /// A time of day that has its own column, beside a date.
    pub(super) clock: Option<usize>,
    pub(super) site: Option<usize>,
    pub(super) value: usize,
    pub(super) count: usize,
}

/// How much `row` looks like the header of a series.
pub(super) fn header_score(row: &Row, options: &Options) -> usize {
    let has =
        |chosen: &Option<String>, usual| usize::from(!candidates(row, chosen, usual).is_empty());
    let known = 2 * has(&options.value_column, VALUE_NAMES)
        + has(&options.time_column, TIME_NAMES)
        + has(&options.site_column, SITE_NAMES);
    // A line of export details, such as `Date,2024-01-31`, names a column but also holds data.
    if known > 0 && !row.cells().any(Timestamps::reads) {
        2 * known + usize::from(row.width() > 1)
    } else {
        0
    }
}

fn candidates(header: &Row, chosen: &Option<String>, usual: &[&str]) -> Vec<usize> {
    let Some(name) = chosen else { return header.columns_named(usual) };
    let exact = header.cells().position(|cell| cell == name);
    exact.map_or_else(|| header.columns_named(&[name]), |column| vec![column])
}

impl Columns {
    pub(super) fn named_by(header: &Row, options: &Options) -> Result<Self, Problem> {
        let chosen = [&options.time_column, &options.site_column, &options.value_column];
        let taken: Vec<_> = chosen.iter().flat_map(|name| candidates(header, name, &[])).collect();
        let find = |role, chosen: &Option<String>, usual| {
            let mut found = candidates(header, chosen, usual);
            match chosen {
                Some(name) if found.is_empty() => return Err(missing(header, role, name)),
                Some(_) => {}
                None => found.retain(|column| !taken.contains(column)),
            }
            at_most_one(header, role, &found)
        };
        let time = find("timestamp", &options.time_column, TIME_NAMES)?;
        let site = find("site", &options.site_column, SITE_NAMES)?;
        let mut value = find("value", &options.value_column, VALUE_NAMES)?;
        let mut clock = None;
        if time.is_some_and(|time| header.columns_named(&["date"]) == [time]) && header.width() > 2
        {
            clock = header.columns_named(&["time"]).into_iter().find(|c| !taken.contains(c));
        }
        if value.is_none() {
            let is_free = |column: &usize| {
                ![time, clock, site].contains(&Some(*column)) && header.cell(*column) != Some("")
            };
            let free: Vec<_> = (0..header.width()).filter(is_free).collect();
            value = at_most_one(header, "value", &free)?;
        }
        let value = value.ok_or_else(|| missing(header, "value", "value"))?;
        Ok(Self { time, clock, site, value, count: header.cells().count() })
    }

    /// The columns of a table with no known name in its `first` row, and whether that row is data.
    pub(super) fn by_position(first: &Row, options: &Options) -> Result<(Self, bool), Problem> {
        let count = first.cells().count();
        let has_chosen = [&options.time_column, &options.site_column, &options.value_column]
            .iter()
            .any(|name| name.is_some());
        let is_data = first.cells().any(Timestamps::reads) || first.cells().all(Numbers::reads);
        let (time, site) = match count {
            1 if !has_chosen => (None, None),
            2 if !has_chosen => (Some(0), None),
            3 if !has_chosen && is_data && !first.cell(1).is_some_and(Numbers::reads) => {
                (Some(0), Some(1))
            }
            _ if is_data && !has_chosen => return Err(missing(first, "value", "value")),
            _ => return Self::named_by(first, options).map(|columns| (columns, false)),
        };
        Ok((Self { time, clock: None, site, value: count - 1, count }, is_data))
    }

    /// Refuses a row that is cut short, or has more cells than there are columns.
    pub(super) fn check_width(&self, row: &Row) -> Result<(), ErrorKind> {
        let last_used =
            [self.time, self.clock, self.site].into_iter().flatten().fold(self.value, usize::max);
        if row.width() > self.count {
            Err(Problem::TooManyCells { expected: self.count, found: row.width() }.into())
        } else if row.cell(last_used).is_none() {
            let found = row.cells().count();
            Err(ErrorKind::TooFewFields { format: "a series", expected: self.count, found })
        } else {
            Ok(())
        }
    }
}

fn at_most_one(
    header: &Row,
    role: &'static str,
    found: &[usize],
) -> Result<Option<usize>, Problem> {
    if found.len() > 1 {
        let names = found.iter().filter_map(|&column| header.cell(column));
        return Err(Problem::AmbiguousColumn { role, found: first_few(names) });
    }
    Ok(found.first().copied())
}

fn missing(header: &Row, role: &'static str, expected: &str) -> Problem {
    Problem::MissingColumn { role, expected: expected.into(), found: first_few(header.cells()) }
}

fn first_few<'a>(names: impl Iterator<Item = &'a str>) -> Vec<String> {
    names.take(12).map(|name| name.chars().take(40).collect()).collect()
}
