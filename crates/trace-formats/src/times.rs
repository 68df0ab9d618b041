//! Tables of service times, and the workflow files that go with them.
//!
//! A table has a row for each request or period and a column for each service. The
//! [table] and its numbers may be spelled in any common way.
//!
//! ```
//! use trace_formats::times;
//!
//! let workflow = times::read_workflow("gateway + database".as_bytes())?;
//! let text = "Request;Gateway (s);Database (s);D\n1;0,5;2;2,5\n2;0,25;;3\n";
//! let table = times::read(text.as_bytes(), &workflow, None)?;
//! assert_eq!(table.column("gateway").unwrap(), [0.5, 0.25]);
//! # Ok::<(), trace_formats::Error>(())
//! ```

use std::collections::HashMap;
use std::io::Read;

use bayes_net::Workflow;

use crate::limits::{self, within};
use crate::table::{
    self, Conversion, DecimalMark, Export, Fit, Mapping, Name, Notation, Problem, Row, Unit,
    is_summary_label, letters, split_unit,
};
use crate::text::read_text;
use crate::timestamp::Zone;
use crate::{Error, ErrorKind};

/// The most times that are read from one table.
pub const MAX_CELLS: u64 = 50_000_000;
/// More rows than this in a row are not totals, whatever they are labelled.
const MOST_TOTALS: usize = 4;
/// The longest workflow file, in bytes.
pub const MAX_WORKFLOW_BYTES: u64 = 16 << 20;

/// Reads a workflow in its [text form](Workflow#text).
///
/// # Errors
/// Text that is not a workflow, with its line and column, or is past [`MAX_WORKFLOW_BYTES`].
pub fn read_workflow(input: impl Read) -> Result<Workflow, Error> {
    Ok(read_text(input, MAX_WORKFLOW_BYTES)?.parse()?)
}

/// Reads the columns that `workflow` names, under the workflow's spelling of their names.
///
/// Every service needs a column. The response time and the resources are read if they have one.
/// A name that no column has exactly may differ in letter case, punctuation and a unit in brackets.
/// An empty cell is a missing value. Without a `mark`, the table's cells decide it.
///
/// Times in different units, which a header, a row below it or a cell may state, are converted to
/// the unit of the response time or, without one, of the first service.
///
/// # Errors
/// A service with no column or with several, a cell that is not a number, a time with no unit
/// among several units, or too many cells.
pub fn read(
    input: impl Read,
    workflow: &Workflow,
    mark: Option<DecimalMark>,
) -> Result<bayes_net::Table, Error> {
    let services = workflow.services().iter().map(String::as_str);
    let resources = workflow.resources().iter().map(|resource| resource.name.as_str());
    let names: Vec<_> = services.chain([workflow.response()]).chain(resources).collect();
    let times = Times {
        values: vec![None; names.len()],
        response: workflow.services().len(),
        names,
        ..Times::default()
    };
    let mut times = table::read(input, times, Notation::new(None, mark, Zone::default()))?;
    times.drop_totals();
    if times.rows == 0 {
        return Err(ErrorKind::Empty(Times::RECORDS).into());
    }
    let columns = times.names.into_iter().zip(times.values);
    let columns: Vec<_> =
        columns.filter_map(|(name, values)| Some((name.to_owned(), values?))).collect();
    Ok(bayes_net::Table::from_columns(columns)?)
}

#[derive(Default)]
struct Times<'a> {
    /// The services, the response time, then the resources.
    names: Vec<&'a str>,
    response: usize,
    /// The values of each name that has had a column.
    values: Vec<Option<Vec<f64>>>,
    rows: usize,
    conversion: Conversion,
    /// How many of the last rows are labelled as totals, and the line of the last.
    totals: (usize, u64),
    labels_are_names: bool,
}

#[derive(Clone)]
struct ServiceColumns {
    /// The column of each name, with the unit that the header gives it.
    of_names: Vec<Option<(usize, String)>>,
    others: Vec<usize>,
    /// The column that gives each row's unit.
    unit: Option<usize>,
}

impl ServiceColumns {
    fn cells<'a>(&self, row: &'a Row) -> impl Iterator<Item = &'a str> {
        self.of_names.iter().flatten().map(|(column, _)| row.text(*column))
    }

    fn is_labelled_total(&self, row: &Row) -> bool {
        self.others.iter().any(|&column| is_summary_label(row.text(column)))
    }
}

impl Times<'_> {
    /// The columns that could be each name's: those spelled exactly, or else those spelled alike.
    fn candidates(&self, header: &Row) -> Vec<Vec<usize>> {
        let mut found = vec![Vec::new(); self.names.len()];
        let mut is_taken = vec![false; header.cell_count()];
        let spellings: [fn(&str) -> String; 4] =
            [str::to_owned, letters, |cell| letters(Name::split(cell).0), before_unit];
        for (round, spell) in spellings.into_iter().enumerate() {
            let mut columns = HashMap::<_, Vec<_>>::new();
            for (column, cell) in header.cells().enumerate().filter(|&(at, _)| !is_taken[at]) {
                columns.entry(spell(cell)).or_default().push(column);
            }
            columns.remove("");
            for (name, found) in self.names.iter().zip(&mut found).filter(|(_, f)| f.is_empty()) {
                *found = columns.remove(&spellings[round.min(1)](name)).unwrap_or_default();
                found.iter().for_each(|&column| is_taken[column] = true);
            }
        }
        found
    }

    /// Gives the times that have no unit that of the others, if those agree.
    fn share_unit(&self, columns: &mut ServiceColumns) {
        let times = &mut columns.of_names[..=self.response];
        let mut stated = times.iter().flatten().map(|(_, unit)| unit).filter(|u| !u.is_empty());
        let Some(first) = stated.next().cloned() else { return };
        if stated.all(|unit| Unit::named(unit) == Unit::named(&first)) {
            times.iter_mut().flatten().for_each(|(_, unit)| unit.clone_from(&first));
        }
    }

    fn drop_totals(&mut self) {
        self.rows -= std::mem::take(&mut self.totals).0;
        self.values.iter_mut().flatten().for_each(|values| values.truncate(self.rows));
    }
}

/// The `db` of `db_ms`, or else nothing.
fn before_unit(cell: &str) -> String {
    Name::time_unit(cell).map(|_| Name::new(cell).stem).unwrap_or_default()
}

/// `text` without its brackets, if it names a unit of time.
fn unit_word(text: &str) -> Option<String> {
    Unit::named(text).filter(|unit| !unit.is_size()).map(|_| letters(text))
}

impl Mapping for Times<'_> {
    type Columns = ServiceColumns;
    type Record = Vec<Option<f64>>;
    const RECORDS: &'static str = "rows of times";
    const SAMPLE_ROWS: usize = 100;

    fn fit(&self, names: &Row) -> Option<Fit> {
        let has: Vec<_> = self.candidates(names).iter().map(|found| !found.is_empty()).collect();
        let (score, is_likely) =
            (has.iter().filter(|&&has| has).count(), !has[..self.response].contains(&false));
        (score > 0).then_some(Fit {
            score,
            is_complete: is_likely && has[self.response],
            is_likely,
        })
    }

    fn columns(&self, header: &Row) -> Result<ServiceColumns, ErrorKind> {
        let (mut of_names, mut is_other) = (Vec::new(), vec![true; header.cell_count()]);
        // `api_us` and `db_us` are of a region, unless other names end in other units, or all in one.
        let units =
            Vec::from_iter(self.names[..=self.response].iter().map(|name| Name::time_unit(name)));
        let (of_services, of_response) = (&units[..self.response], units[self.response]);
        let names_have_units = !of_services.contains(&None)
            && (of_response.is_some() || of_services.iter().any(|unit| *unit != units[0]));
        for (name, found) in self.candidates(header).into_iter().enumerate() {
            let column = header.at_most_one("time", found)?;
            if column.is_none() && name < self.response {
                return Err(header.lacks("service", self.names[name]).into());
            }
            of_names.push(column.map(|column| {
                is_other[column] = false;
                let cell = header.text(column);
                let is_only_a_name =
                    !names_have_units && letters(cell) == letters(self.names[name]);
                (
                    column,
                    Name::time_unit(cell).filter(|_| !is_only_a_name).unwrap_or_default().into(),
                )
            }));
        }
        let others: Vec<_> = (0..is_other.len()).filter(|&column| is_other[column]).collect();
        let unit = header.unit_column(&others);
        let mut columns = ServiceColumns { of_names, others, unit };
        self.share_unit(&mut columns);
        Ok(columns)
    }

    /// A `unit` may also be a department or a count.
    fn study(&self, columns: &mut ServiceColumns, sample: &[Row]) -> Result<(), ErrorKind> {
        let is_other = |cell: &str| !cell.is_empty() && unit_word(cell).is_none();
        columns.unit.take_if(|&mut column| sample.iter().any(|row| is_other(row.text(column))));
        Ok(())
    }

    fn by_position(&self, first: &Row) -> Result<(ServiceColumns, bool), ErrorKind> {
        Err(first.lacks("service", self.names[0]).into())
    }

    fn read(
        &mut self,
        export: &Export<ServiceColumns>,
        row: &mut Row,
        notation: &mut Notation,
    ) -> Result<Self::Record, ErrorKind> {
        let (expected, found) = (export.width, row.cell_count());
        if row.width() > export.cell_count {
            return Err(Problem::TooManyCells { expected, found }.into());
        }
        let value = |(name, column): (&&str, &Option<(usize, String)>)| {
            let Some((column, _)) = column else { return Ok(None) };
            let short = || ErrorKind::TooFewFields { format: "a table", expected, found };
            let cell = row.cell(*column).ok_or_else(short)?;
            let (number, unit) = split_unit(cell);
            let has_unit = !unit.is_empty() && unit_word(unit).is_some();
            notation.value(name, if has_unit { number } else { cell })
        };
        self.names.iter().zip(&export.columns.of_names).map(value).collect()
    }

    /// Words in every column, once the data has begun, are damaged data.
    fn takes_remark(&mut self, export: &mut Export<ServiceColumns>, row: &Row) -> bool {
        let columns = &mut export.columns;
        let has_number = |cell: &str| {
            cell.trim_start_matches(['-', '+', '.', ',', '\u{2212}'])
                .starts_with(|letter: char| letter.is_ascii_digit())
        };
        let is_word = |cell: &&str| !cell.is_empty() && unit_word(cell).is_none();
        let is_damaged = columns.cells(row).any(has_number)
            || (self.rows > 0 && columns.cells(row).filter(is_word).count() > 1);
        for (column, unit) in columns.of_names.iter_mut().flatten().filter(|_| !is_damaged) {
            *unit = unit_word(row.text(*column)).unwrap_or_else(|| unit.clone());
        }
        self.share_unit(columns);
        !is_damaged || columns.cells(row).any(is_summary_label) || columns.is_labelled_total(row)
    }

    fn add(
        &mut self,
        export: &Export<ServiceColumns>,
        row: &Row,
        record: Self::Record,
    ) -> Result<(), ErrorKind> {
        if export.columns.cells(row).all(str::is_empty) {
            return Ok(());
        }
        // A row labelled `sum` is a total only where a table ends. Elsewhere that is a name.
        let (is_labelled, (totals, last_line)) =
            (export.columns.is_labelled_total(row), self.totals);
        if totals > 0 && (!is_labelled || totals == MOST_TOTALS) {
            self.labels_are_names = last_line + 1 == row.line;
            if self.labels_are_names { self.totals.0 = 0 } else { self.drop_totals() }
        }
        if is_labelled && !self.labels_are_names {
            self.totals = (self.totals.0 + 1, row.line);
        }
        let unit_of_row = export.columns.unit.map_or("", |column| row.text(column));
        // The response time comes first, so that its unit is the common one.
        for name in (self.response..self.names.len()).chain(0..self.response) {
            let mut value = record[name].unwrap_or(f64::NAN);
            if let Some((column, stated)) = &export.columns.of_names[name] {
                self.values[name].get_or_insert_with(|| vec![f64::NAN; self.rows]);
                if name <= self.response && !value.is_nan() {
                    let units = [split_unit(row.text(*column)).1, stated, unit_of_row];
                    let unit = units.into_iter().find(|unit| !unit.is_empty());
                    value = self.conversion.apply(value, unit.unwrap_or(""))?;
                }
            }
            self.values[name].iter_mut().try_for_each(|values| limits::push(values, value))?;
        }
        self.rows += 1;
        within((self.rows * self.values.iter().flatten().count()) as u64, MAX_CELLS, "times")
    }
}
