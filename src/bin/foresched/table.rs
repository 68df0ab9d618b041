//! Tables, for the terminal and for pages.

use std::fmt::{self, Display};

use comfy_table::{CellAlignment, TableComponent, presets};
use trace_formats::text::printable;

/// A table whose first columns name a row and whose other columns are figures.
#[derive(Debug)]
pub(crate) struct Table {
    pub(crate) name_columns: usize,
    pub(crate) header: Vec<String>,
    pub(crate) rows: Vec<Vec<String>>,
}

impl Table {
    /// A table in which the first `name_columns` are set left and the others right.
    pub(crate) fn new(name_columns: usize, header: impl IntoIterator<Item = impl Display>) -> Self {
        Self { name_columns, header: cells(header), rows: Vec::new() }
    }

    pub(crate) fn row(&mut self, row: impl IntoIterator<Item = impl Display>) {
        self.rows.push(cells(row));
    }
}

fn cells(row: impl IntoIterator<Item = impl Display>) -> Vec<String> {
    row.into_iter().map(|cell| printable(&cell.to_string()).into_owned()).collect()
}

impl Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut table = comfy_table::Table::new();
        table.load_preset(presets::NOTHING).set_header(&self.header).add_rows(&self.rows);
        table.set_style(TableComponent::HeaderLines, '-');
        table.set_style(TableComponent::MiddleHeaderIntersections, ' ');
        for (index, column) in table.column_iter_mut().enumerate() {
            column.set_padding((u16::from(index > 0), 0));
            if index >= self.name_columns {
                column.set_cell_alignment(CellAlignment::Right);
            }
        }
        table.trim_fmt().fmt(f)
    }
}
