use std::ops::Range;

/// What spreadsheets write in the first cell of a row that sums up the others.
const SUMMARY_LABELS: [&str; 6] = ["total", "totals", "grand total", "sum", "average", "mean"];

/// The cells of one row, unquoted.
#[derive(Clone, Debug, Default)]
pub struct Row {
    pub(super) text: String,
    pub(super) spans: Vec<Range<usize>>,
    pub(crate) line: u64,
}

impl Row {
    /// The cell in `column`, counted from 0, without spaces around it; `None` if the row is shorter.
    #[inline]
    pub fn cell(&self, column: usize) -> Option<&str> {
        let cell = &self.text[self.spans.get(column)?.clone()];
        let is_bare = |edge: Option<&u8>| edge.is_none_or(u8::is_ascii_graphic);
        if is_bare(cell.as_bytes().first()) && is_bare(cell.as_bytes().last()) {
            return Some(cell);
        }
        Some(cell.trim_matches(|c: char| c.is_whitespace() || c == '\u{feff}' || c == '\u{200b}'))
    }

    /// The number of cells, empty ones included.
    pub fn cell_count(&self) -> usize {
        self.spans.len()
    }

    /// Whether the first cell that is not empty is a word such as `Total`.
    pub fn is_summary(&self) -> bool {
        self.cells().find(|cell| !cell.is_empty()).is_some_and(is_summary_label)
    }

    /// The cells, from the left.
    pub fn cells(&self) -> impl Iterator<Item = &str> + Clone {
        (0..self.spans.len()).filter_map(|column| self.cell(column))
    }

    /// The number of cells up to the last one that is not empty; 0 for a blank row.
    pub fn width(&self) -> usize {
        let is_filled = |&column: &usize| self.cell(column).is_some_and(|cell| !cell.is_empty());
        (0..self.spans.len()).rfind(is_filled).map_or(0, |last| last + 1)
    }

    /// The line on which the row starts, counted from 1.
    pub fn line(&self) -> u64 {
        self.line
    }

    /// The columns whose cell is one of `names`, apart from letter case, punctuation and a unit in
    /// brackets: `Run time (s)` is `runtime`. Only those with the first name that occurs are given.
    pub fn columns_named(&self, names: &[&str]) -> Vec<usize> {
        let columns = |name: &str| -> Vec<usize> {
            let cells = self.cells().enumerate();
            cells.filter(|(_, cell)| same_name(cell, name)).map(|(column, _)| column).collect()
        };
        names.iter().map(|name| columns(name)).find(|found| !found.is_empty()).unwrap_or_default()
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
        let mut start = 0;
        for end in memchr::memchr_iter(separator, self.text.as_bytes()) {
            self.spans.push(start..end);
            start = end + 1;
        }
        self.spans.push(start..self.text.len());
    }
}

pub(crate) fn is_summary_label(cell: &str) -> bool {
    let label = cell.trim_end_matches([':', ' ']);
    SUMMARY_LABELS.iter().any(|summary| label.eq_ignore_ascii_case(summary))
}

fn same_name(cell: &str, name: &str) -> bool {
    fn letters(text: &str) -> impl Iterator<Item = char> {
        text.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase)
    }
    let without_unit = cell.split(['(', '[']).next().unwrap_or(cell);
    letters(name).next().is_some()
        && (letters(without_unit).eq(letters(name)) || letters(cell).eq(letters(name)))
}
