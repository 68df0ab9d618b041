use std::ops::Range;

use super::name::excerpt;
use crate::timestamp::is_timestamp;

/// What spreadsheets write in the first cell of a row that sums up the others.
const SUMMARY_LABELS: [&str; 6] = ["total", "totals", "grand total", "sum", "average", "mean"];

/// The cells of one row, unquoted.
#[derive(Clone, Debug, Default)]
pub(crate) struct Row {
    pub(super) text: String,
    pub(super) spans: Vec<Range<usize>>,
    /// The line on which the row starts, counted from 1.
    pub(crate) line: u64,
}

impl Row {
    pub(crate) fn on_line(line: u64) -> Self {
        Self { line, ..Self::default() }
    }

    /// The cell in `column`, counted from 0, without spaces around it; `None` if the row is shorter.
    // Inlined at every field, it would push a job's code out of the processor's cache.
    #[inline(never)]
    pub(crate) fn cell(&self, column: usize) -> Option<&str> {
        let cell = self.text.get(self.spans.get(column)?.clone())?;
        let is_bare = |edge: Option<&u8>| edge.is_none_or(u8::is_ascii_graphic);
        if is_bare(cell.as_bytes().first()) && is_bare(cell.as_bytes().last()) {
            return Some(cell);
        }
        Some(trimmed(cell))
    }

    /// The number of cells, empty ones included.
    pub(crate) fn cell_count(&self) -> usize {
        self.spans.len()
    }

    /// Whether the first cell that is not empty is a word such as `Total`.
    pub(crate) fn is_summary(&self) -> bool {
        self.cells().find(|cell| !cell.is_empty()).is_some_and(is_summary_label)
    }

    /// The cells, from the left.
    pub(crate) fn cells(&self) -> impl Iterator<Item = &str> + Clone {
        (0..self.spans.len()).filter_map(|column| self.cell(column))
    }

    /// The number of cells up to the last one that is not empty; 0 for a blank row.
    pub(crate) fn width(&self) -> usize {
        let is_filled = |&column: &usize| self.cell(column).is_some_and(|cell| !cell.is_empty());
        (0..self.spans.len()).rfind(is_filled).map_or(0, |last| last + 1)
    }

    /// The cell in `column`, which is empty if the row is shorter.
    #[inline]
    pub(crate) fn text(&self, column: usize) -> &str {
        self.cell(column).unwrap_or("")
    }

    /// The number of cells that hold a number, a time or a numeric id.
    pub(crate) fn data_cells(&self) -> usize {
        let has_word =
            |cell: &str| cell.as_bytes().windows(3).any(|w| w.iter().all(u8::is_ascii_alphabetic));
        let is_data = |cell: &&str| {
            cell.starts_with(|c: char| c.is_ascii_digit())
                && (!has_word(cell) || is_timestamp(cell))
        };
        self.cells().filter(is_data).count()
    }

    /// The first few of `columns` by their cells, for a message.
    pub(crate) fn excerpts(&self, columns: impl IntoIterator<Item = usize>) -> Vec<String> {
        columns.into_iter().map_while(|column| self.cell(column)).take(30).map(excerpt).collect()
    }

    /// This row with the `surplus` cells after `column` put back into it, with their separators.
    pub(crate) fn rejoined(&self, column: usize, surplus: usize, separator: &str) -> Self {
        let cells: Vec<&str> = self.spans.iter().map(|span| &self.text[span.clone()]).collect();
        let mut row = Self::on_line(self.line);
        cells[..column].iter().for_each(|cell| row.push(cell));
        row.push(cells[column..=column + surplus].join(separator).trim_end_matches(separator));
        cells[column + surplus + 1..].iter().for_each(|cell| row.push(cell));
        row
    }

    /// Roughly the memory that a copy of this row takes, in bytes.
    pub(crate) fn footprint(&self) -> usize {
        size_of::<Self>() + self.text.len() + size_of_val(&self.spans[..])
    }

    pub(crate) fn push(&mut self, cell: &str) {
        let start = self.text.len();
        self.text.push_str(cell);
        self.spans.push(start..self.text.len());
    }

    pub(super) fn clear(&mut self) {
        self.text.clear();
        self.spans.clear();
    }

    /// Takes `line` as the text that cells will be cut from.
    pub(super) fn start(&mut self, line: &[u8]) {
        self.clear();
        // The strict check is several times quicker than the lossy one.
        match str::from_utf8(line) {
            Ok(text) => self.text.push_str(text),
            Err(_) => self.text.push_str(&String::from_utf8_lossy(line)),
        }
    }

    /// Cuts `line` at every `separator`, which is ASCII, with no regard to quotes.
    pub(super) fn split_at(&mut self, line: &[u8], separator: u8) {
        self.start(line);
        let (text, mut start) = (self.text.as_bytes(), 0);
        // Cells are too short for a search each to pay, so a block's separators are found at once.
        let (blocks, rest) = text.as_chunks::<64>();
        let mut last = [!separator; 64];
        last[..rest.len()].copy_from_slice(rest);
        for (index, block) in blocks.iter().chain([&last]).enumerate() {
            let mut found = places_of(separator, block);
            self.spans.extend((0..found.count_ones()).map(|_| {
                let end = 64 * index + found.trailing_zeros() as usize;
                found &= found - 1;
                std::mem::replace(&mut start, end + 1)..end
            }));
        }
        self.spans.push(start..text.len());
    }
}

/// A bit for each byte of `block` that is `wanted`. The comparisons compile to vector instructions.
#[inline(always)]
fn places_of(wanted: u8, block: &[u8; 64]) -> u64 {
    let flags = block.map(|byte| u8::from(byte == wanted));
    // The product gathers one bit from each byte into its top byte.
    let gathered = |&eight| u64::from_le_bytes(eight).wrapping_mul(0x0102_0408_1020_4080) >> 56;
    flags.as_chunks().0.iter().rfold(0, |bits, eight| bits << 8 | gathered(eight))
}

#[inline(never)]
fn trimmed(cell: &str) -> &str {
    cell.trim_matches(|c: char| c.is_whitespace() || c == '\u{feff}' || c == '\u{200b}')
}

pub(crate) fn is_summary_label(cell: &str) -> bool {
    let label = cell.trim_end_matches([':', ' ']);
    SUMMARY_LABELS.iter().any(|summary| label.eq_ignore_ascii_case(summary))
}

impl<'a> FromIterator<&'a str> for Row {
    fn from_iter<I: IntoIterator<Item = &'a str>>(cells: I) -> Self {
        let mut row = Self::default();
        cells.into_iter().for_each(|cell| row.push(cell));
        row
    }
}
