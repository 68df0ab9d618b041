//! The time and the values of a row, and the rows that are text.

use std::borrow::Cow;

use super::columns::Columns;
use crate::ErrorKind;
use crate::table::{Export, Notation, Problem, Row, Unit, is_summary_label, numbers, split_unit};
use crate::timestamp::{Instant, is_timestamp, spreadsheet_date};

/// The cells of `columns` as one text.
pub(super) fn joined<'a>(row: &'a Row, columns: &[usize], separator: &str) -> Cow<'a, str> {
    match columns {
        &[column] => row.text(column).into(),
        _ => columns.iter().map(|&at| row.text(at)).collect::<Vec<_>>().join(separator).into(),
    }
}

/// The time of a row that has all its cells; `None` if the table has no such column.
pub(super) fn time(
    export: &Export<Columns>,
    row: &Row,
    unit: Option<Unit>,
    notation: &mut Notation,
) -> Result<Option<Instant>, ErrorKind> {
    let (columns, expected, found) = (&export.columns, export.cell_count, row.cell_count());
    if row.width() > expected {
        return Err(Problem::TooManyCells { expected, found: row.width() }.into());
    }
    // Spreadsheets drop the empty cells at the end of a wide row.
    let needed = columns.time.len() + columns.site.len() + 1;
    if columns.with_roles().take(needed).any(|at| at >= found) {
        return Err(ErrorKind::TooFewFields { format: "a series", expected, found });
    }
    let Some(&column) = columns.time.first() else { return Ok(None) };
    let text = joined(row, &columns.time, " ");
    let name = || columns.names.cell(column).unwrap_or("timestamp");
    let fault = |expected| ErrorKind::field(name(), expected, text.as_bytes());
    let instant = bare_number(&text).and_then(|number| match unit.or(columns.time_unit) {
        Some(Unit::SpreadsheetDays) => spreadsheet_date(number, &notation.zone),
        unit => {
            Some(to_seconds(number, unit)).filter(|seconds| seconds.is_finite()).map(Instant::from)
        }
    });
    instant.map_or_else(|| notation.instant(&text).map_err(fault), Ok).map(Some)
}

/// A timestamp that is a number and not a date.
pub(super) fn bare_number(text: &str) -> Option<f64> {
    text.parse().ok().or_else(|| text.contains(',').then(|| text.replace(',', ".").parse().ok())?)
}

/// What makes seconds of a bare timestamp. Between 1980 and 2100, its size shows its unit.
fn to_seconds(number: f64, unit: Option<Unit>) -> f64 {
    let is_unix = |per_second: &f64| (3.2e8..4.1e9).contains(&(number / per_second));
    match [1.0, 1e3, 1e6, 1e9].into_iter().find(is_unix) {
        Some(per_second) if unit.is_none() => number / per_second,
        _ => number * unit.filter(|unit| !unit.is_size()).map_or(1.0, Unit::scale),
    }
}

/// The number in `column`, without its unit; `None` for a gap.
pub(super) fn value(
    columns: &Columns,
    column: usize,
    row: &Row,
    notation: &mut Notation,
) -> Result<Option<f64>, ErrorKind> {
    let (name, cell) = (columns.names.cell(column), row.text(column));
    let number = Some(split_unit(cell).0).filter(|&it| it != cell && numbers::is_number(it));
    notation.value(name.unwrap_or("value"), number.unwrap_or(cell))
}

/// The unit of the value in `column`: its own, its row's, or else `usual`.
pub(super) fn unit<'a>(columns: &Columns, column: usize, row: &'a Row, usual: &'a str) -> &'a str {
    let stated = [split_unit(row.text(column)).1, columns.unit.map_or("", |at| row.text(at))];
    stated.into_iter().find(|unit| !unit.is_empty()).unwrap_or(usual)
}

/// Whether a row that cannot be read is a title, a total or a row of units, which it then applies.
pub(super) fn takes_remark(columns: &mut Columns, row: &Row) -> bool {
    let (timestamp, value) = (joined(row, &columns.time, " "), row.text(columns.values[0]));
    let starts_like_data = |cell: &str| cell.starts_with(|c: char| c.is_ascii_digit());
    let is_text = !(columns.time.is_empty()
        || starts_like_data(&timestamp)
        || starts_like_data(value.trim_start_matches(['-', '+', '.']))
        || is_timestamp(&timestamp));
    if is_text && Unit::named(value).is_some() {
        columns.value_unit = value.trim_matches(['(', ')', '[', ']']).into();
    }
    // sysstat notes each boot between its measurements.
    let is_boot = row.cells().any(|cell| cell.starts_with("LINUX-RESTART"));
    is_text || is_boot || is_summary_label(&timestamp) || row.text(0).starts_with("# ")
}
