//! From the rows of a long or a wide table to the values of its series.

use std::collections::HashMap;
use std::io::Read;

use super::cells::{self, joined};
use super::clock::Clock;
use super::collection::Collection;
use super::columns::{self, Columns, Options};
use super::points::Rows;
use super::sample::Sample;
use crate::table::{self, Conversion, Export, Fit, Mapping, Notation, Problem, Row};
use crate::timestamp::Instant;
use crate::{Error, ErrorKind};

#[derive(Default)]
pub(super) struct Reader {
    options: Options,
    pub(super) first: Option<Columns>,
    /// If set, only sites make series, and values are kept here and not in the `collection`.
    pub(super) rows: Option<Rows>,
    pub(super) collection: Collection,
    pub(super) remarks: u64,
    /// The latest export and, for the labels of a row in it, the series of each of its values.
    by_label: (u64, HashMap<String, Vec<usize>>),
    by_name: HashMap<String, usize>,
    /// All series share a unit if they can, so that one threshold suits them.
    common_unit: Conversion,
    /// The values of the row that was read last.
    values: Vec<Option<f64>>,
    clock: Clock,
}

impl Reader {
    pub(super) fn read_table(
        input: impl Read,
        options: &Options,
        rows: Option<Rows>,
    ) -> Result<Self, Error> {
        let reader = Self { options: options.clone(), rows, ..Self::default() };
        let mut reader = table::read(input, reader, options.notation())?;
        let unit = options.time_unit.or(reader.first.as_ref().and_then(|first| first.time_unit));
        for (series, place, time) in std::mem::take(&mut reader.clock).finish(unit.is_some())? {
            match &mut reader.rows {
                Some(rows) => rows.series.rows[place].time = time,
                None => reader.collection.series[series].points[place].0 = time,
            }
        }
        Ok(reader)
    }
}

impl Mapping for Reader {
    type Columns = Columns;
    type Record = Option<Instant>;
    const RECORDS: &str = super::RECORDS;
    const SAMPLE_ROWS: usize = 1_000;

    fn fit(&self, names: &Row) -> Option<Fit> {
        columns::fit(names, &self.options, self.first.as_ref())
    }

    fn columns(&self, names: &Row) -> Result<Columns, ErrorKind> {
        let same = self
            .first
            .as_ref()
            .filter(|_| self.rows.is_some())
            .and_then(|first| first.moved_to(names));
        Ok(same.map_or_else(|| Columns::named_by(names, &self.options), Ok)?)
    }

    fn by_position(&self, first: &Row) -> Result<(Columns, bool), ErrorKind> {
        Ok(Columns::by_position(first, &self.options)?)
    }

    fn study(&self, columns: &mut Columns, sample: &[Row]) -> Result<(), ErrorKind> {
        Sample(sample).settle(columns, &self.options, self.rows.is_none())?;
        let is_another = self.first.as_ref().is_some_and(|first| !first.is_continued_by(columns));
        if is_another && self.rows.is_some() {
            Err(Problem::SeveralSeries { column: None }.into())
        } else {
            Ok(())
        }
    }

    fn begin(&mut self, columns: &Columns, _: &mut Notation) {
        self.first.get_or_insert_with(|| columns.clone());
    }

    fn read(
        &mut self,
        export: &Export<Columns>,
        row: &mut Row,
        notation: &mut Notation,
    ) -> Result<Self::Record, ErrorKind> {
        let time = cells::time(export, row, self.options.time_unit, notation)?;
        self.values.clear();
        for &at in &export.columns.values {
            self.values.push(cells::value(&export.columns, at, row, notation)?);
        }
        Ok(time)
    }

    fn takes_remark(&mut self, export: &mut Export<Columns>, row: &Row) -> bool {
        let is_remark = cells::takes_remark(&mut export.columns, row);
        self.remarks += u64::from(is_remark);
        is_remark
    }

    fn add(
        &mut self,
        export: &Export<Columns>,
        row: &Row,
        time: Self::Record,
    ) -> Result<(), ErrorKind> {
        if self.by_label.0 != export.number {
            self.by_label = (export.number, HashMap::new());
        }
        let (columns, by_label) = (&export.columns, &mut self.by_label.1);
        let label = joined(row, &columns.site, "/");
        if self.rows.is_some() && label.is_empty() && !columns.site.is_empty() {
            return Err(ErrorKind::field("site", "a name", b""));
        }
        if !by_label.contains_key(&*label) {
            let is_dated =
                time.is_some() && cells::bare_number(&joined(row, &columns.time, " ")).is_none();
            let mut places = Vec::new();
            for &at in &columns.values {
                let name = match columns.names.text(at) {
                    _ if !columns.is_wide || (columns.values.len() == 1 && !label.is_empty()) => {
                        label.to_string()
                    }
                    column if label.is_empty() => column.into(),
                    column => format!("{label}/{column}"),
                };
                let place = match self.by_name.get(&name) {
                    // Two columns may have one name.
                    Some(place) if !places.contains(place) => *place,
                    _ => self.collection.start(name.clone(), is_dated)?,
                };
                self.by_name.entry(name).or_insert(place);
                places.push(place);
            }
            by_label.insert(label.to_string(), places);
        }
        // A wide table's headers keep their own units, since they become the names.
        let usual_unit = if columns.values.len() > 1 { "" } else { &columns.value_unit };
        // Sites are ranked against each other, so only a column of units lets theirs differ.
        let must_agree = self.rows.is_some() && columns.unit.is_none();
        for ((&at, &place), value) in
            columns.values.iter().zip(&by_label[&*label]).zip(&self.values)
        {
            let (series, unit) =
                (&mut self.collection.series[place], cells::unit(columns, at, row, usual_unit));
            let value =
                value.map(|value| series.convert(value, unit, &mut self.common_unit, must_agree));
            let index =
                self.rows.as_ref().map_or(series.points.len(), |rows| rows.series.rows.len());
            let (time, value) = (time.unwrap_or((index as f64).into()), value.transpose()?);
            self.clock.note(place, index, time);
            match &mut self.rows {
                Some(rows) => rows.push(export, row, place, time.seconds, value)?,
                None => self.collection.push(place, time.seconds, value)?,
            }
        }
        Ok(())
    }
}
