//! Tables of service times, and the workflow files that go with them.
//!
//! A table has a row for each request or period and a column for each service. The
//! [table](crate::table) and its [numbers](crate::table::Numbers) may be spelled in any common way.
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

use std::collections::{HashMap, HashSet};
use std::io::Read;

use bayes_net::Workflow;

use crate::model::{fault, read_text};
use crate::table::{DecimalMark, Numbers, Problem, Row, Table, is_summary_label};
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
    Ok(read_text(input, MAX_WORKFLOW_BYTES)?.parse().map_err(fault)?)
}

/// Reads the columns that `workflow` names, under the workflow's spelling of their names.
///
/// Every service needs a column. The response time and the resources are read if they have one.
/// A name that no column has exactly may differ in letter case, punctuation and a unit in brackets.
/// An empty cell is a missing value. Without a `mark`, each column's cells decide it.
///
/// # Errors
/// A service with no column or with several, a cell that is not a number, or too many cells.
pub fn read(
    input: impl Read,
    workflow: &Workflow,
    mark: Option<DecimalMark>,
) -> Result<bayes_net::Table, Error> {
    let services = workflow.services().iter().map(String::as_str);
    let resources = workflow.resources().iter().map(|resource| resource.name.as_str());
    let names: Vec<_> = services.chain([workflow.response()]).chain(resources).collect();
    let exact: HashSet<_> = names.iter().copied().collect();
    let mut table = Table::open(input, |row| {
        // Loose matching scans the row, so a few names stand for the thousands there may be.
        let loosely = names.iter().take(8).filter(|name| !row.columns_named(&[name]).is_empty());
        loosely.count() + row.cells().filter(|cell| exact.contains(cell)).count()
    })?;
    let mut row = Row::default();
    let Some(header) = table.header().cloned() else {
        table.read_row(&mut row)?;
        return Err(missing(names[0], &row).into());
    };
    let columns = find_columns(&header, &names, workflow.services().len());
    let columns = columns.map_err(|kind| kind.at(header.line()))?;
    let others: Vec<_> = {
        let used: HashSet<_> = columns.iter().map(|&(_, column)| column).collect();
        (0..header.width()).filter(|column| !used.contains(column)).collect()
    };

    let mut numbers: Vec<_> = columns
        .iter()
        .map(|(name, _)| Numbers::new(name, mark).separated_by(table.separator()))
        .collect();
    let mut cells = 0;
    let mut take = |row: &Row| -> Result<(), Error> {
        cells += columns.len() as u64;
        let (expected, found) = (header.width(), row.cells().count());
        if cells > MAX_CELLS {
            return Err(ErrorKind::TooLarge { limit: MAX_CELLS, unit: "times" }.at(row.line()));
        } else if row.width() > header.cells().count() {
            return Err(ErrorKind::from(Problem::TooManyCells { expected, found }).at(row.line()));
        }
        for (&(_, column), numbers) in columns.iter().zip(&mut numbers) {
            let short = || ErrorKind::TooFewFields { format: "a table", expected, found };
            numbers.push(row.cell(column).ok_or_else(|| short().at(row.line()))?, row.line())?;
        }
        Ok(())
    };
    // A row labelled `sum` is a total only where a table ends. Elsewhere that is a name.
    let (mut possible_totals, mut labels_are_names, mut has_data) = (Vec::new(), false, false);
    while table.read_row(&mut row)? {
        let is_labelled = others.iter().filter_map(|&at| row.cell(at)).any(is_summary_label);
        if is_remark(&row, &columns, has_data) {
            continue;
        }
        has_data = true;
        if is_labelled && !labels_are_names {
            possible_totals.push(row.clone());
            if possible_totals.len() <= MOST_TOTALS {
                continue;
            }
            possible_totals.pop();
        }
        if possible_totals.last().is_some_and(|last: &Row| last.line() + 1 == row.line()) {
            labels_are_names = true;
            possible_totals.iter().try_for_each(&mut take)?;
        }
        possible_totals.clear();
        take(&row)?;
    }
    if cells == 0 {
        return Err(ErrorKind::Empty("rows of times").into());
    }
    let finish = |(&(name, _), numbers): (&(&str, usize), Numbers)| {
        let times = numbers.finish()?.into_iter().map(|time| time.unwrap_or(f64::NAN));
        Ok((name.to_owned(), times.collect()))
    };
    let finished = columns.iter().zip(numbers).map(finish).collect::<Result<Vec<_>, Error>>()?;
    Ok(bayes_net::Table::from_columns(finished).map_err(fault)?)
}

/// Each name that has a column, with that column. The first `required` names must have one.
fn find_columns<'a>(
    header: &Row,
    names: &[&'a str],
    required: usize,
) -> Result<Vec<(&'a str, usize)>, ErrorKind> {
    let mut exact = HashMap::<_, Vec<_>>::new();
    header.cells().enumerate().for_each(|(at, cell)| exact.entry(cell).or_default().push(at));
    let mut taken: HashSet<usize> =
        names.iter().filter_map(|name| exact.get(name)).flatten().copied().collect();
    let mut columns = Vec::new();
    for (position, &name) in names.iter().enumerate() {
        let candidates = exact.get(name).cloned().unwrap_or_else(|| {
            header.columns_named(&[name]).into_iter().filter(|&at| taken.insert(at)).collect()
        });
        match candidates[..] {
            [column] => columns.push((name, column)),
            [] if position >= required => {}
            [] => return Err(missing(name, header)),
            _ => {
                let cells = candidates.iter().take(8).filter_map(|&column| header.cell(column));
                let found = cells.map(Into::into).collect();
                return Err(Problem::AmbiguousColumn { role: "time", found }.into());
            }
        }
    }
    Ok(columns)
}

fn missing(service: &str, header: &Row) -> ErrorKind {
    let found = header.cells().take(20).map(|cell| cell.chars().take(40).collect()).collect();
    Problem::MissingColumn { role: "service", expected: service.into(), found }.into()
}

/// Whether a row is a title, a row of units, or a total with its label in place of a time. Words in
/// every column, once the data has begun, are damaged data.
fn is_remark(row: &Row, columns: &[(&str, usize)], has_data: bool) -> bool {
    let times = || columns.iter().map(|&(_, column)| row.cell(column).unwrap_or_default());
    let has_number = |cell: &str| {
        cell.trim_start_matches(['-', '+', '.', ',', '\u{2212}'])
            .starts_with(|letter: char| letter.is_ascii_digit())
    };
    let is_damaged = has_data && times().filter(|cell| !cell.is_empty()).count() > 1;
    times().any(is_summary_label) || !(times().any(has_number) || is_damaged)
}
