use predict_core::jobs::{Label, Seconds};

use super::words::{find_edges, short_whole, words};
use crate::ErrorKind;
use crate::jobs::{Format, MAX_SECONDS, Problem};

/// The fields of an SWF record, which are also all that we read of a GWF one.
const COUNT: usize = 18;
const GWF_COUNT: usize = 29;

/// A field that we read: its number in the format's definition, and its name.
#[derive(Clone, Copy)]
pub(super) struct NumberedField(usize, &'static str);

pub(super) const ID: NumberedField = NumberedField(1, "job number");
pub(super) const SUBMIT: NumberedField = NumberedField(2, "submit time");
pub(super) const WAIT: NumberedField = NumberedField(3, "wait time");
pub(super) const RUNTIME: NumberedField = NumberedField(4, "run time");
pub(super) const ALLOCATED_PROCS: NumberedField = NumberedField(5, "allocated processors");
pub(super) const CPU_TIME: NumberedField = NumberedField(6, "average CPU time");
pub(super) const USED_MEMORY: NumberedField = NumberedField(7, "used memory");
pub(super) const REQUESTED_PROCS: NumberedField = NumberedField(8, "requested processors");
pub(super) const REQUESTED_TIME: NumberedField = NumberedField(9, "requested time");
pub(super) const REQUESTED_MEMORY: NumberedField = NumberedField(10, "requested memory");
pub(super) const STATUS: NumberedField = NumberedField(11, "status");
pub(super) const USER: NumberedField = NumberedField(12, "user");
pub(super) const GROUP: NumberedField = NumberedField(13, "group");
pub(super) const EXECUTABLE: NumberedField = NumberedField(14, "executable");
pub(super) const QUEUE: NumberedField = NumberedField(15, "queue");
pub(super) const PARTITION: NumberedField = NumberedField(16, "partition");
pub(super) const GWF_ORIGIN: NumberedField = NumberedField(17, "origin site");
pub(super) const GWF_LAST_SITE: NumberedField = NumberedField(18, "last site");

/// Where each field of a line starts and ends. It is kept apart from the line, so that a reader can
/// look ahead and come back.
#[derive(Debug)]
pub(super) struct Edges([u32; 2 * COUNT]);

impl Edges {
    pub(super) const NONE: Self = Self([0; _]);

    #[inline(always)]
    pub(super) fn find(&mut self, line: &[u8], format: Format) -> Result<(), ErrorKind> {
        let found = find_edges(line, &mut self.0);
        let expected = if format == Format::Gwf { GWF_COUNT } else { COUNT };
        if found < expected {
            Err(ErrorKind::TooFewFields { format: format.name(), expected, found })
        } else if found >= 2 * expected - 1 && count_fields(line) >= 2 * expected - 1 {
            Err(Problem::JoinedRecords.into())
        } else {
            if found > GWF_COUNT {
                follow_tabs(line, &mut self.0);
            }
            Ok(())
        }
    }

    /// The fields of the line in which these were found.
    #[inline(always)]
    pub(super) fn of<'a>(&self, line: &'a [u8]) -> Fields<'a, '_> {
        Fields { line, edges: &self.0 }
    }
}

/// The fields of one line. Each accessor gives `None` for a negative value, which means unknown.
#[derive(Clone, Copy)]
pub(super) struct Fields<'a, 'e> {
    line: &'a [u8],
    edges: &'e [u32; 2 * COUNT],
}

impl<'a> Fields<'a, '_> {
    #[inline(always)]
    pub(super) fn text(&self, field: NumberedField) -> &'a [u8] {
        &self.line[self.edges[2 * field.0 - 2] as usize..self.edges[2 * field.0 - 1] as usize]
    }

    #[inline(always)]
    pub(super) fn number(&self, field: NumberedField) -> Result<Option<f64>, ErrorKind> {
        match self.quick(field) {
            Some(whole) => Ok(whole.map(f64::from)),
            None => self.any_number(field),
        }
    }

    #[inline(always)]
    pub(super) fn seconds(&self, field: NumberedField) -> Result<Option<Seconds>, ErrorKind> {
        if let Some(whole) = self.quick(field) {
            return Ok(whole.map(|seconds| Seconds::new(seconds.into())));
        }
        match self.any_number(field)? {
            Some(seconds) if seconds > MAX_SECONDS => {
                Err(self.fault(field, "at most 100,000,000,000 seconds"))
            }
            seconds => Ok(seconds.map(|s| Seconds::from_millis((s * 1e3 + 0.5) as i64))),
        }
    }

    /// A count above 0.
    #[inline(always)]
    pub(super) fn count(&self, field: NumberedField) -> Result<Option<u32>, ErrorKind> {
        if let Some(whole) = self.quick(field) {
            return Ok(whole.filter(|&count| count > 0));
        }
        match self.any_number(field)? {
            Some(count) if f64::from(count as u32) != count => {
                Err(self.fault(field, "a whole number below 2^32"))
            }
            count => Ok(count.map(|count| count as u32).filter(|&count| count > 0)),
        }
    }

    #[inline(always)]
    pub(super) fn label(&self, field: NumberedField) -> Option<Label> {
        match self.text(field) {
            b"-1" => None,
            text @ [b'-', ..] if parse_number(text).is_some() => None,
            text => Some(Label::new(text)),
        }
    }

    /// The value of a field that holds -1 or a short whole number, as nearly all do.
    #[inline(always)]
    fn quick(&self, field: NumberedField) -> Option<Option<u32>> {
        let (start, text) = (self.edges[2 * field.0 - 2] as usize, self.text(field));
        match short_whole(self.line, start, text.len()) {
            None => (text == b"-1").then_some(None),
            whole => Some(whole),
        }
    }

    #[inline(never)]
    fn any_number(&self, field: NumberedField) -> Result<Option<f64>, ErrorKind> {
        match parse_number(self.text(field)) {
            Some(number) => Ok((number >= 0.0).then_some(number)),
            None => Err(self.fault(field, "a number, or -1 for unknown")),
        }
    }

    #[cold]
    fn fault(&self, field: NumberedField, expected: &'static str) -> ErrorKind {
        ErrorKind::field(format!("field {} ({})", field.0, field.1), expected, self.text(field))
    }
}

/// Where a line has a tab between each of GWF's fields, a space within one does not shift the rest.
#[cold]
fn follow_tabs(line: &[u8], edges: &mut [u32]) {
    let (cells, mut at) = (line.trim_ascii_end().split(|&byte| byte == b'\t'), 0);
    if cells.clone().filter(|cell| !cell.trim_ascii().is_empty()).count() == GWF_COUNT
        && cells.clone().count() == GWF_COUNT
    {
        for (cell, edges) in cells.zip(edges.as_chunks_mut().0) {
            let start = at + cell.len() - cell.trim_ascii_start().len();
            *edges = [start, start + cell.trim_ascii().len()].map(|edge| edge as u32);
            at += cell.len() + 1;
        }
    }
}

/// The number of words before any comment.
fn count_fields(line: &[u8]) -> usize {
    words(line).take_while(|word| !word.starts_with(b";")).count()
}

/// The format that `line` would be a record of, going by its number of fields and their kind.
#[cfg(feature = "job-logs")]
pub(crate) fn format_of_record(line: &[u8], has_gwf_names: bool) -> Option<Format> {
    let is_numeric = words(line).skip(1).take(4).all(|word| parse_number(word).is_some());
    match count_fields(line) {
        count if count < COUNT || !is_numeric => None,
        GWF_COUNT.. => Some(Format::Gwf),
        count if count > COUNT && has_gwf_names => Some(Format::Gwf),
        _ => Some(Format::Swf),
    }
}

/// Whether `line` has a word for every field.
#[cfg(feature = "job-logs")]
pub(crate) fn is_as_wide_as_record(line: &[u8]) -> bool {
    words(line).count() >= COUNT
}

/// Whether a line that is no record is a title or a row of names, and not a damaged record.
pub(super) fn is_remark(line: &[u8]) -> bool {
    let is_number = |word: &&[u8]| parse_number(word).is_some();
    !line.trim_ascii_start().first().is_some_and(u8::is_ascii_digit)
        && words(line).filter(is_number).count() < 4
}

/// A whole number, such as a Unix time, is several times quicker to parse than a float.
fn parse_number(text: &[u8]) -> Option<f64> {
    if text.len() <= 15 && text.iter().all(u8::is_ascii_digit) {
        Some(text.iter().fold(0, |sum, digit| sum * 10 + i64::from(digit - b'0')) as f64)
    } else {
        str::from_utf8(text).ok()?.parse().ok().filter(|number: &f64| number.is_finite())
    }
}
