use super::{Problem, Readings};
use crate::{Error, ErrorKind};

/// What separates a number's whole part from its fraction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DecimalMark {
    /// `1,234.5`
    Point,
    /// `1.234,5`
    Comma,
}

/// A column of numbers, which together show whether they have a decimal point or comma.
///
/// Thousands may be grouped, and a final `%` is ignored. An empty cell, a number that is not
/// finite, a word such as `NA` or `null`, and a spreadsheet error such as `#N/A` are all missing.
#[derive(Clone, Debug)]
pub struct Numbers {
    name: String,
    readings: Readings<Option<f64>>,
    /// Whether the point in `1.234` could be grouping thousands.
    doubts_points: bool,
}

impl Numbers {
    /// An empty column that messages call `name`. Without a `mark`, its cells decide.
    pub fn new(name: &str, mark: Option<DecimalMark>) -> Self {
        let allowed = [DecimalMark::Point, DecimalMark::Comma].map(|m| mark.is_none_or(|x| x == m));
        Self { name: name.into(), readings: Readings::new(allowed), doubts_points: false }
    }

    /// Says what [separates](super::Table::separator) the table's cells.
    ///
    /// Spreadsheets write semicolons where the decimal mark is a comma. In such a table `1.234` is
    /// ambiguous; elsewhere it has a decimal point unless another cell holds a comma.
    #[must_use]
    pub fn separated_by(self, separator: u8) -> Self {
        Self { doubts_points: self.doubts_points || separator == b';', ..self }
    }

    /// Whether `cell` is a number, or stands for a missing one, under either mark.
    pub fn reads(cell: &str) -> bool {
        readings(cell) != [None, None]
    }

    /// `cell` under a decimal point and under a decimal comma. The inner `None` is a missing value.
    #[cfg(feature = "job-table")]
    pub(crate) fn readings(cell: &str) -> [Option<Option<f64>>; 2] {
        readings(cell)
    }

    /// Adds the cell on `line`. Fails, and changes nothing, if it is not a number like the others.
    pub fn push(&mut self, cell: &str, line: u64) -> Result<(), Error> {
        if self.readings.push(readings(cell), cell, line) {
            self.doubts_points |= cell.contains(',');
            return Ok(());
        }
        let expected = if Self::reads(cell) { "the column's one decimal mark" } else { "a number" };
        Err(ErrorKind::field(&self.name, expected, cell.as_bytes()).at(line))
    }

    /// The numbers, in order. Fails with [`Problem::AmbiguousNumber`] if the mark is still open.
    pub fn finish(mut self) -> Result<Vec<Option<f64>>, Error> {
        if !self.doubts_points {
            self.readings.prefer_first();
        }
        self.readings.finish(Problem::AmbiguousNumber)
    }
}

/// The cell under a decimal point and under a decimal comma.
fn readings(cell: &str) -> [Option<Option<f64>>; 2] {
    const MISSING: [&str; 7] = ["", "-", "na", "n/a", "null", "none", "nil"];
    let is_spreadsheet_error =
        cell.starts_with('#') && (cell.ends_with(['!', '?']) || cell == "#N/A");
    if is_spreadsheet_error || MISSING.iter().any(|word| cell.eq_ignore_ascii_case(word)) {
        return [Some(None); 2];
    }
    let cell = cell.strip_suffix('%').map_or(cell, str::trim_end);
    [('.', ','), (',', '.')].map(|(mark, other_mark)| {
        parse(cell, mark, other_mark).map(|number| number.is_finite().then_some(number))
    })
}

fn parse(cell: &str, mark: char, other_mark: char) -> Option<f64> {
    let grouping = [other_mark, ' ', '\u{a0}', '\u{202f}', '\'', '\u{2019}'];
    if !cell.contains(grouping) && !cell.contains([',', '\u{2212}']) {
        return cell.parse().ok();
    }
    let cell = cell.replace('\u{2212}', "-");
    let (whole, fraction) = cell.split_once(mark).unwrap_or((&cell, ""));
    if let Some((first, rest)) = whole.split_once(grouping) {
        let first = first.trim_start_matches(['+', '-']);
        let leads = (1..=3).contains(&first.len()) && !first.starts_with('0');
        if !leads || rest.split(grouping).any(|group| group.len() != 3) {
            return None;
        }
    }
    let point = if fraction.is_empty() { "" } else { "." };
    format!("{}{point}{fraction}", whole.replace(grouping, "")).parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn column(cells: &[&str], mark: Option<DecimalMark>) -> Result<Vec<Option<f64>>, Error> {
        let mut numbers = Numbers::new("load", mark);
        cells.iter().zip(1..).try_for_each(|(cell, line)| numbers.push(cell, line))?;
        numbers.finish()
    }

    #[test]
    fn one_cell_settles_the_mark_for_all() {
        assert_eq!(column(&["1,234", "0,5"], None).unwrap(), [Some(1.234), Some(0.5)]);
        assert_eq!(column(&["1,234", "0.5"], None).unwrap(), [Some(1234.0), Some(0.5)]);
        assert_eq!(column(&["1.234", "2 000,5"], None).unwrap(), [Some(1234.0), Some(2000.5)]);
        assert_eq!(column(&["1.234", "12 %"], None).unwrap(), [Some(1.234), Some(12.0)]);
        assert_eq!(column(&["−1,5E+3"], None).unwrap(), [Some(-1500.0)]);
    }

    #[test]
    fn an_open_mark_is_refused_until_it_is_given() {
        let error = column(&["7", "1,234"], None).unwrap_err();
        assert_eq!(Problem::of(&error), Some(&Problem::AmbiguousNumber("1,234".into())));
        assert_eq!(error.line(), Some(2));
        assert_eq!(column(&["1,234"], Some(DecimalMark::Point)).unwrap(), [Some(1234.0)]);
        assert!(column(&["0.5", "0,5"], None).is_err());
    }

    #[test]
    fn missing_values_are_not_words() {
        let cells = ["", "NaN", "-inf", "1e999", "N/A", "#DIV/0!"];
        assert_eq!(column(&cells, None).unwrap(), [None; 6]);
        for cell in ["about 5", "1,23,4", ",", "1 2"] {
            assert!(column(&[cell], None).is_err(), "{cell}");
        }
    }
}
