//! What a kind of table tells the reader, and how the reader hands it rows.

use std::rc::Rc;

use super::layout::Layout;
use super::notation::Notation;
use super::row::Row;
use crate::{Error, ErrorKind};

/// The most memory for rows that wait until a later one settles the order of day and month, or the
/// decimal mark. It holds several hundred thousand rows.
const MAX_HELD_BYTES: usize = 256 << 20;

/// One of the exports in a file: the rows from one header to the next.
#[derive(Clone, Debug)]
pub(crate) struct Export<C> {
    /// Its place among those read, which differs from that of every other.
    pub(crate) number: u64,
    pub(crate) columns: C,
    pub(crate) layout: Layout,
    /// The number of cells in a row, including the empty one after a final separator.
    pub(crate) cell_count: usize,
    /// The number of cells up to the last that is named.
    pub(crate) width: usize,
}

/// How much a row looks like a header.
pub(crate) struct Fit {
    /// Of the first lines, the one with the highest score is the header, unless one is complete.
    pub(crate) score: usize,
    /// Whether it names all the columns that are needed.
    pub(crate) is_complete: bool,
    /// Whether, among the rows, it is a header and not a title, though it is not complete.
    pub(crate) is_likely: bool,
}

/// A kind of table: which columns it has, and what becomes of their cells.
pub(crate) trait Mapping {
    /// Where the fields are in the rows of one export.
    type Columns: Clone;
    type Record;
    /// What an empty table lacks.
    const RECORDS: &str;
    /// Whether the text may be a program's output: aligned with spaces, with any separator, and
    /// with records above the first header.
    const IS_FREE_FORM: bool = false;

    /// How many of the rows under a header [`study`](Self::study) is shown.
    const SAMPLE_ROWS: usize = 0;

    fn fit(&self, names: &Row) -> Option<Fit>;

    fn columns(&self, names: &Row) -> Result<Self::Columns, ErrorKind>;

    /// The columns of a table in which no row fits, and whether its `first` row is data.
    fn by_position(&self, first: &Row) -> Result<(Self::Columns, bool), ErrorKind>;

    /// Settles what the names leave open, by the first rows under them.
    fn study(&self, _columns: &mut Self::Columns, _sample: &[Row]) -> Result<(), ErrorKind> {
        Ok(())
    }

    /// Whether the program that wrote an export never quotes a cell.
    fn is_unquoted(_export: &Export<Self::Columns>) -> bool {
        false
    }

    /// Prepares for the rows under a new header.
    fn begin(&mut self, _columns: &Self::Columns, _notation: &mut Notation) {}

    /// Reads a row, which it may mend. It is read again if the notation was still in doubt.
    fn read(
        &mut self,
        export: &Export<Self::Columns>,
        row: &mut Row,
        notation: &mut Notation,
    ) -> Result<Self::Record, ErrorKind>;

    /// Whether a row that could be read may still be a header or a title.
    fn may_be_text(_columns: &Self::Columns, _row: &Row, _record: &Self::Record) -> bool {
        false
    }

    /// Passes over a row that is no record, if it is a title, units or a total, and not damage.
    fn takes_remark(&mut self, export: &mut Export<Self::Columns>, row: &Row) -> bool;

    /// Keeps the record that was read last.
    fn add(
        &mut self,
        export: &Export<Self::Columns>,
        row: &Row,
        record: Self::Record,
    ) -> Result<(), ErrorKind>;
}

/// Hands rows to a mapping in their order, however late the table shows how to read them.
pub(crate) struct Intake<M: Mapping> {
    pub(crate) mapping: M,
    pub(crate) notation: Notation,
    pub(crate) exports: u64,
    held: Vec<(Rc<Export<M::Columns>>, Row)>,
    held_bytes: usize,
    doubts_settled: usize,
}

impl<M: Mapping> Intake<M> {
    pub(crate) fn new(mapping: M, notation: Notation) -> Self {
        Self { mapping, notation, exports: 0, held: Vec::new(), held_bytes: 0, doubts_settled: 0 }
    }

    #[inline]
    pub(crate) fn read(
        &mut self,
        export: &Export<M::Columns>,
        row: &mut Row,
    ) -> Result<M::Record, ErrorKind> {
        self.notation.line = row.line;
        self.mapping.read(export, row, &mut self.notation)
    }

    /// Adds the row just read, or holds it to be read again once its notation is settled.
    #[inline]
    pub(crate) fn add(
        &mut self,
        export: &Rc<Export<M::Columns>>,
        row: &Row,
        record: M::Record,
    ) -> Result<(), Error> {
        if self.held.is_empty() && self.notation.doubts_raised() == self.doubts_settled {
            return self.mapping.add(export, row, record).map_err(|fault| fault.at(row.line));
        }
        let held = crate::limits::push(&mut self.held, (export.clone(), row.clone()));
        held.map_err(|fault| fault.at(row.line))?;
        self.held_bytes += row.footprint();
        if self.held_bytes > MAX_HELD_BYTES || self.notation.doubt().is_none() {
            self.release()?;
        }
        Ok(())
    }

    fn release(&mut self) -> Result<(), Error> {
        self.notation.settle()?;
        (self.held_bytes, self.doubts_settled) = (0, self.notation.doubts_raised());
        for (export, mut row) in std::mem::take(&mut self.held) {
            let record = self.read(&export, &mut row);
            let added = record.and_then(|record| self.mapping.add(&export, &row, record));
            added.map_err(|fault| fault.at(row.line))?;
        }
        Ok(())
    }

    pub(crate) fn finish(mut self) -> Result<M, Error> {
        self.release()?;
        Ok(self.mapping)
    }
}
