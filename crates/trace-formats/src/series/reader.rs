use std::borrow::Cow;
use std::collections::HashMap;
use std::io::Read;

use super::columns::{Columns, header_score};
use super::{MAX_ROWS, MAX_SITES, Options, Place, Series};
use crate::table::{Numbers, Row, Table, is_summary_label};
use crate::timestamp::Timestamps;
use crate::{Error, ErrorKind};

/// Reads a whole series. An error gives the line, the column and what was expected.
pub fn read(input: impl Read, options: &Options) -> Result<Series, Error> {
    let mut table = Table::open(input, |row| header_score(row, options))?;
    let mut row = Row::default();
    let mut has_row = table.read_row(&mut row)?;
    if !has_row {
        return Err(ErrorKind::Empty("rows of values").into());
    }
    let mut header = table.header().cloned();
    let columns = if let Some(header) = &header {
        Columns::named_by(header, options).map_err(|e| ErrorKind::from(e).at(header.line()))?
    } else {
        let (columns, is_data) =
            Columns::by_position(&row, options).map_err(|e| ErrorKind::from(e).at(row.line()))?;
        if !is_data {
            header = Some(row.clone());
            has_row = table.read_row(&mut row)?;
        }
        columns
    };
    let mut builder = Builder::new(columns, header.as_ref(), table.separator(), options);
    while has_row {
        builder.push(&row)?;
        has_row = table.read_row(&mut row)?;
    }
    builder.finish()
}

struct Builder {
    columns: Columns,
    times: Timestamps,
    values: Numbers,
    site_numbers: HashMap<String, u32>,
    series: Series,
}

impl Builder {
    fn new(columns: Columns, header: Option<&Row>, separator: u8, options: &Options) -> Self {
        let name = |column: Option<usize>| header?.cell(column?);
        let time_name = name(columns.time).unwrap_or("timestamp");
        let value_name = name(Some(columns.value));
        Self {
            times: Timestamps::new(time_name, options.date_order, options.zone.clone()),
            values: Numbers::new(value_name.unwrap_or("value"), options.decimal_mark)
                .separated_by(separator),
            site_numbers: HashMap::new(),
            series: Series { value_name: value_name.map(Into::into), ..Series::default() },
            columns,
        }
    }

    fn push(&mut self, row: &Row) -> Result<(), Error> {
        let line = row.line();
        let cell = |column: usize| row.cell(column).unwrap_or("");
        let (value, position) = (cell(self.columns.value), self.series.places.len());
        if position == MAX_ROWS {
            return Err(ErrorKind::TooLarge { limit: MAX_ROWS as u64, unit: "rows" }.at(line));
        }
        let timestamp: Cow<'_, str> = match (self.columns.time, self.columns.clock) {
            (Some(date), Some(clock)) => format!("{} {}", cell(date), cell(clock)).into(),
            (Some(time), None) => cell(time).into(),
            (None, _) => position.to_string().into(),
        };
        let timed = self.times.push(&timestamp, line);
        if timed.is_err() && is_remark(&timestamp, value) {
            self.series.remarks += 1;
            return Ok(());
        }
        self.columns.check_width(row).map_err(|kind| kind.at(line))?;
        timed?;
        self.values.push(value, line)?;
        let site = self.columns.site.map(|column| self.site_number(cell(column)));
        let site = site.transpose().map_err(|kind| kind.at(line))?;
        self.series.timestamps.push_str(&timestamp);
        self.series.places.push(Place { line, site, timestamp_end: self.series.timestamps.len() });
        Ok(())
    }

    fn site_number(&mut self, name: &str) -> Result<u32, ErrorKind> {
        if let Some(&number) = self.site_numbers.get(name) {
            return Ok(number);
        }
        let sites = &mut self.series.sites;
        if name.is_empty() {
            return Err(ErrorKind::field("site", "a name", b""));
        } else if sites.len() == MAX_SITES {
            return Err(ErrorKind::TooLarge { limit: MAX_SITES as u64, unit: "sites" });
        }
        let number = sites.len() as u32;
        sites.push(name.into());
        self.site_numbers.insert(name.into(), number);
        Ok(number)
    }

    fn finish(self) -> Result<Series, Error> {
        if self.series.places.is_empty() {
            return Err(ErrorKind::Empty("rows of values").into());
        }
        Ok(Series { times: self.times.finish()?, values: self.values.finish()?, ..self.series })
    }
}

/// Whether a row without a time is a title, a row of units or a total, and not damaged data.
fn is_remark(timestamp: &str, value: &str) -> bool {
    let starts_like_data = |cell: &str| cell.starts_with(|c: char| c.is_ascii_digit());
    is_summary_label(timestamp)
        || !(starts_like_data(timestamp)
            || starts_like_data(value.trim_start_matches(['-', '+', '.'])))
}
