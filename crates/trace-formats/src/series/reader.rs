//! From the rows of a table to the points of a series.

use std::collections::HashMap;
use std::io::Read;

use super::blend::Labels;
use super::cells::{self, RepeatedHours, joined};
use super::columns::{self, Columns, Options};
use super::points::{Series, StoredPoint};
use crate::limits::{self, within};
use crate::table::{self, Conversion, Export, Fit, Mapping, Notation, Problem, Row};
use crate::timestamp::Instant;
use crate::{Error, ErrorKind};

/// The most rows that are read from one table.
pub const MAX_ROWS: usize = 10_000_000;
/// The most sites, or series, that are read from one input.
pub const MAX_SITES: usize = 20_000;

/// Reads a whole series.
///
/// # Errors
/// A [`Problem`] with the columns or units, a cell that cannot be read, rows of several series
/// that no site tells apart, and input past a limit. It gives the line and what was expected.
pub fn read(input: impl Read, options: &Options) -> Result<Series, Error> {
    let (is_json, input) = crate::text::sniff(input, crate::json::starts)?;
    if is_json {
        return Err(Problem::Json.into());
    }
    let reader = Reader { options: options.clone(), ..Reader::default() };
    let Reader { mut series, conversion, labels, repeated, first, .. } =
        table::read(input, reader, options.notation())?;
    if series.rows.is_empty() {
        return Err(ErrorKind::Empty(Reader::RECORDS).into());
    }
    cells::check_clock(options, first.as_ref(), series.rows.iter().map(|row| row.time))?;
    let is_newest_first = series.rows[0].time > series.rows[series.rows.len() - 1].time;
    for (_, row, time) in repeated.second_passes(is_newest_first) {
        series.rows[row].time = time;
    }
    if options.site_column.as_deref() != Some("") {
        labels.check(&series.rows)?;
    }
    series.converted_to = conversion.unit.filter(|_| conversion.has_converted);
    Ok(series)
}

#[derive(Default)]
struct Reader {
    options: Options,
    first: Option<Columns>,
    series: Series,
    site_numbers: HashMap<String, u32>,
    conversion: Conversion,
    /// For sites whose column of units shows that they measure something else than the first.
    other_conversions: HashMap<u32, Conversion>,
    labels: Labels,
    repeated: RepeatedHours,
}

impl Reader {
    fn convert(
        &mut self,
        value: f64,
        unit: &str,
        site: Option<u32>,
        has_unit_column: bool,
    ) -> Result<f64, ErrorKind> {
        self.conversion.apply(value, unit).or_else(|fault| match site {
            Some(site @ 1..) if has_unit_column => {
                self.other_conversions.entry(site).or_default().apply(value, unit)
            }
            _ => Err(fault),
        })
    }

    fn site_number(&mut self, name: &str) -> Result<u32, ErrorKind> {
        if let Some(&number) = self.site_numbers.get(name) {
            return Ok(number);
        } else if name.is_empty() {
            return Err(ErrorKind::field("site", "a name", b""));
        }
        let number = self.series.sites.len() as u32;
        within(u64::from(number) + 1, MAX_SITES as u64, "sites")?;
        self.series.sites.push(name.into());
        self.site_numbers.insert(name.into(), number);
        Ok(number)
    }
}

impl Mapping for Reader {
    type Columns = Columns;
    type Record = (Option<Instant>, Option<f64>);
    const RECORDS: &str = "rows of values";

    fn fit(&self, names: &Row) -> Option<Fit> {
        columns::fit(names, &self.options, self.first.as_ref())
    }

    fn columns(&self, names: &Row) -> Result<Columns, ErrorKind> {
        Ok(match &self.first {
            Some(first) => first.continued_by(names, &self.options)?,
            None => Columns::named_by(names, &self.options, false)?,
        })
    }

    fn by_position(&self, first: &Row) -> Result<(Columns, bool), ErrorKind> {
        Ok(Columns::by_position(first, &self.options, false)?)
    }

    fn begin(&mut self, columns: &Columns, _: &mut Notation) {
        let first = self.first.get_or_insert_with(|| columns.clone());
        self.series.value_name = first.names.cell(first.value).map(Into::into);
    }

    fn read(
        &mut self,
        export: &Export<Columns>,
        row: &mut Row,
        notation: &mut Notation,
    ) -> Result<Self::Record, ErrorKind> {
        let (columns, time) =
            (&export.columns, cells::time(export, row, self.options.time_unit, notation)?);
        Ok((time, cells::value(columns, columns.value, row, notation)?))
    }

    fn takes_remark(&mut self, export: &mut Export<Columns>, row: &Row) -> bool {
        let is_remark = cells::takes_remark(&mut export.columns, row);
        self.series.remarks += u64::from(is_remark);
        is_remark
    }

    fn add(
        &mut self,
        export: &Export<Columns>,
        row: &Row,
        (time, value): Self::Record,
    ) -> Result<(), ErrorKind> {
        let (columns, index) = (&export.columns, self.series.rows.len());
        within(index as u64 + 1, MAX_ROWS as u64, "rows")?;
        let site =
            (!columns.site.is_empty()).then(|| self.site_number(&joined(row, &columns.site, "/")));
        let site = site.transpose()?;
        let unit = cells::unit(columns, columns.value, row, &columns.value_unit);
        let value = value.map(|value| self.convert(value, unit, site, columns.unit.is_some()));
        let value = value.transpose()?;
        let text =
            if time.is_some() { joined(row, &columns.time, " ") } else { index.to_string().into() };
        let instant = time.unwrap_or((index as f64).into());
        self.repeated.note(site.unwrap_or(0), index, instant);
        let time = instant.seconds;
        self.labels.push(index, export.number, columns, row)?;
        let Series { rows, timestamps, .. } = &mut self.series;
        timestamps.try_reserve(text.len())?;
        timestamps.push_str(&text);
        limits::push(
            rows,
            StoredPoint { line: row.line, timestamp_end: timestamps.len(), time, site, value },
        )
    }
}
