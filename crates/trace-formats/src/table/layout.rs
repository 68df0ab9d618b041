//! The ways in which programs lay out cells on a line, beyond those of CSV.

use std::borrow::Cow;
use std::io::Read;
use std::ops::Range;

use super::{Row, SEPARATORS, Splitter};
use crate::text::Lines;
use crate::{Error, ErrorKind};

/// How a line is cut into cells.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Layout {
    /// At a character or a string.
    Separated(String),
    /// At tabs, and at runs of at least this many spaces.
    Spaced(usize),
    /// Under the runs of dashes in a ruler.
    Ruled(Vec<Range<usize>>),
}

impl Layout {
    /// The layouts that `line` could have, the likeliest first.
    pub(crate) fn candidates(line: &[u8]) -> Vec<Self> {
        let usual = SEPARATORS.iter().filter(|separator| line.contains(separator));
        let usual = usual.map(|&separator| char::from(separator).into());
        let separators = unusual_separator(line).into_iter().chain(usual);
        separators.map(Self::Separated).chain([Self::Spaced(2), Self::Spaced(1)]).collect()
    }

    /// The layout that a line such as `----- ---` marks out.
    fn ruled_by(line: &[u8]) -> Option<Self> {
        if !line.contains(&b'-') || !line.iter().all(|byte| b"- ".contains(byte)) {
            return None;
        }
        let mut words = Row::default();
        split_spaced(line, 1, &mut words);
        Some(Self::Ruled(words.spans))
    }

    /// The text between cells, if it is always the same.
    pub(crate) fn separator(&self) -> Option<&str> {
        match self {
            Self::Separated(separator) => Some(separator),
            Self::Spaced(_) | Self::Ruled(_) => None,
        }
    }
}

/// What stands between the words of a header such as `JobID^|^User^|^Submit`.
fn unusual_separator(line: &[u8]) -> Option<String> {
    let line = str::from_utf8(line).ok()?;
    let mut gaps = line.split(|c: char| c.is_alphanumeric() || c == '_').filter(|g| !g.is_empty());
    let first = gaps.next()?;
    let is_usual = match first.trim_matches([' ', '\u{a0}', '"']).as_bytes() {
        [] => true,
        [only] => SEPARATORS.contains(only),
        _ => false,
    };
    (!is_usual && gaps.all(|gap| gap == first)).then(|| first.into())
}

/// Cuts lines into rows under one layout.
#[derive(Debug)]
pub(crate) struct Cutter {
    layout: Layout,
    /// Present where the layout has one ASCII character between cells, which allows quotes.
    splitter: Option<Splitter>,
}

impl Cutter {
    pub(crate) fn new(layout: Layout) -> Self {
        let splitter = match layout.separator().map(str::as_bytes) {
            Some(&[separator]) if !b"\"\r\n".contains(&separator) => Some(Splitter::new(separator)),
            _ => None,
        };
        Self { layout, splitter }
    }

    pub(crate) fn layout(&self) -> &Layout {
        &self.layout
    }

    /// Follows `line` from here on, if it is the ruler of a table of `columns` aligned columns.
    pub(crate) fn follow_ruler(&mut self, line: &[u8], columns: usize) {
        let fits = |ruled: &Layout| matches!(ruled, Layout::Ruled(spans) if spans.len() == columns);
        if self.layout.separator().is_none()
            && let Some(ruled) = Layout::ruled_by(&with_plain_spaces(line)).filter(fits)
        {
            self.layout = ruled;
        }
    }

    /// Cuts the row that starts on the current line. A quoted cell may run over several lines.
    pub(crate) fn cut_row(
        &mut self,
        lines: &mut Lines<impl Read>,
        row: &mut Row,
    ) -> Result<(), Error> {
        if let Some(splitter) = &mut self.splitter {
            return splitter.split_row(lines, row);
        }
        row.line = lines.number();
        self.cut_verbatim(lines.current(), row);
        Ok(())
    }

    /// Cuts one line. Quotes count as text only if they are left open.
    pub(crate) fn cut_line(&mut self, line: &[u8], row: &mut Row) -> Result<(), ErrorKind> {
        let quoted = self.splitter.as_mut().map(|splitter| splitter.split_line(line, row));
        if quoted.transpose()? != Some(true) {
            self.cut_verbatim(line, row);
        }
        Ok(())
    }

    /// Cuts one line, with quotes as text like any other.
    pub(crate) fn cut_verbatim(&self, line: &[u8], row: &mut Row) {
        match &self.layout {
            Layout::Separated(separator) => match separator.as_bytes() {
                &[separator] => row.split_at(line, separator),
                _ => {
                    row.clear();
                    String::from_utf8_lossy(line).split(separator).for_each(|cell| row.push(cell));
                }
            },
            Layout::Spaced(least) => split_spaced(&with_plain_spaces(line), *least, row),
            Layout::Ruled(spans) => split_ruled(&with_plain_spaces(line), spans, row),
        }
    }
}

/// Aligned text that is pasted from a web page or an email has no-break spaces.
fn with_plain_spaces(line: &[u8]) -> Cow<'_, [u8]> {
    if line.is_ascii() {
        return line.into();
    }
    String::from_utf8_lossy(line).replace('\u{a0}', " ").into_bytes().into()
}

fn split_spaced(line: &[u8], least: usize, row: &mut Row) {
    row.start(line);
    let (mut start, mut gap) = (0, least);
    for word in row.text.split([' ', '\t']) {
        let end = start + word.len();
        if !word.is_empty() {
            match row.spans.last_mut() {
                Some(cell) if gap < least => cell.end = end,
                _ => row.spans.push(start..end),
            }
            gap = 0;
        }
        gap += if row.text.as_bytes().get(end) == Some(&b'\t') { least } else { 1 };
        start = end + 1;
    }
}

fn split_ruled(line: &[u8], spans: &[Range<usize>], row: &mut Row) {
    // C programs pad to a count of bytes and others to a count of characters.
    let cut = |units: &[u8], row: &mut Row, offset: &dyn Fn(usize) -> usize| {
        let is_gap = |span: &Range<usize>| units.get(span.end).is_none_or(|&unit| unit == b' ');
        let fits = spans[..spans.len() - 1].iter().all(is_gap);
        row.clear();
        for (index, span) in spans.iter().enumerate().filter(|_| fits) {
            let end = spans.get(index + 1).map_or(line.len(), |next| offset(next.start));
            row.push(&String::from_utf8_lossy(&line[offset(span.start)..end]));
        }
        fits
    };
    if cut(line, row, &|at| at.min(line.len())) {
        return;
    }
    let is_start = |&at: &usize| line[at] & 0xc0 != 0x80;
    let starts: Vec<usize> = (0..line.len()).filter(is_start).collect();
    let characters: Vec<u8> = starts.iter().map(|&at| line[at]).collect();
    if !cut(&characters, row, &|at| starts.get(at).copied().unwrap_or(line.len())) {
        // A number too wide for its column pushes the rest of the line along.
        split_spaced(line, 1, row);
    }
}

impl Row {
    /// This row with the `surplus` cells after `column` put back into it, with their separators.
    pub(crate) fn rejoined(&self, column: usize, surplus: usize, separator: &str) -> Self {
        let cells: Vec<&str> = self.spans.iter().map(|span| &self.text[span.clone()]).collect();
        let mut row = Self { line: self.line, ..Self::default() };
        cells[..column].iter().for_each(|cell| row.push(cell));
        row.push(cells[column..=column + surplus].join(separator).trim_end_matches(separator));
        cells[column + surplus + 1..].iter().for_each(|cell| row.push(cell));
        row
    }

    /// Roughly the memory that a copy of this row takes, in bytes.
    pub(crate) fn footprint(&self) -> usize {
        size_of::<Self>() + self.text.len() + size_of_val(&self.spans[..])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cells(layout: Layout, line: &str) -> Vec<String> {
        let mut row = Row::default();
        Cutter::new(layout).cut_line(line.as_bytes(), &mut row).unwrap();
        row.cells().map(String::from).collect()
    }

    #[test]
    fn a_ruler_keeps_blank_cells_and_spaces_within_cells() {
        let ruled = || Layout::ruled_by(b"--- ----- --").unwrap();
        assert_eq!(cells(ruled(), "1     a b  2"), ["1", "a b", "2"]);
        assert_eq!(cells(ruled(), "1.0        2"), ["1.0", "", "2"]);
        assert_eq!(cells(ruled(), "1   é é  2"), ["1", "é é", "2"], "padded by bytes");
        assert_eq!(cells(ruled(), "1   éé éé  2"), ["1", "éé éé", "2"], "padded by characters");
        assert_eq!(cells(ruled(), "12345     a  2"), ["12345", "a", "2"], "overflowing");
    }

    #[test]
    fn wide_gaps_and_strings_separate_cells() {
        assert_eq!(cells(Layout::Spaced(2), " Job ID  Run time\tx"), ["Job ID", "Run time", "x"]);
        let found = Layout::candidates(b"JobID^|^User^|^").remove(0);
        assert_eq!(cells(found, "1^|^a|b^|^"), ["1", "a|b", ""]);
    }

    #[test]
    fn quotes_hold_after_a_space_and_are_text_when_left_open() {
        let commas = || Layout::Separated(",".into());
        assert_eq!(cells(commas(), r#"1, "a, ""b""",  "c""#), ["1", r#"a, "b""#, "c"]);
        assert_eq!(cells(commas(), r#"1,"a,b"#), ["1", "\"a", "b"]);
    }
}
