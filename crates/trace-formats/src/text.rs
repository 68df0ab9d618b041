//! Text coming in and going out: decoding, lines within limits, and cells that stay text.

use std::borrow::Cow;
use std::collections::VecDeque;
use std::io::{self, BufRead, BufReader, Read};

use encoding_rs_io::{DecodeReaderBytes, DecodeReaderBytesBuilder};
use memchr::memchr;

use crate::limits::within;
use crate::{Error, ErrorKind};

/// The longest line that is read, in bytes.
pub const MAX_LINE_BYTES: u64 = 1 << 20;
/// The most that one record of JSON or protobuf, or one value that is passed over, may take, in bytes.
pub const MAX_VALUE_BYTES: u64 = 64 << 20;
/// The most text that is read from one input, in bytes after decompression.
pub const MAX_INPUT_BYTES: u64 = 16 << 30;
/// The most lines that are read from one input.
pub const MAX_LINES: u64 = 250_000_000;
/// The most empty lines in a row, which is more than a spreadsheet has rows.
pub const MAX_EMPTY_LINES: u64 = 2_000_000;

const READ_BYTES: usize = 1 << 16;

/// `input` without a byte-order mark, and as UTF-8 if the mark said UTF-16.
#[derive(Debug)]
pub struct Decoded<R>(DecodeReaderBytes<R, Vec<u8>>);

impl<R: Read> Decoded<R> {
    /// Starts decoding `input`.
    pub fn new(input: R) -> Self {
        Self(DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(input))
    }
}

impl<R: Read> Read for Decoded<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer)
    }
}

/// What `judge` says of the first few kilobytes of `input`, and the whole of `input`.
#[cfg(any(feature = "job-logs", feature = "otlp", feature = "series"))]
pub(crate) fn sniff<T>(mut input: impl Read, judge: fn(&[u8]) -> T) -> io::Result<(T, impl Read)> {
    let mut opening = Vec::new();
    input.by_ref().take(4_096).read_to_end(&mut opening)?;
    Ok((judge(&opening), io::Cursor::new(opening).chain(input)))
}

/// All of `input` as UTF-8, if it is text of at most `limit` bytes.
#[cfg(any(feature = "bif", feature = "site", feature = "times", feature = "workflow-runs"))]
pub(crate) fn read_text(input: impl Read, limit: u64) -> Result<String, Error> {
    let mut bytes = Vec::new();
    Decoded::new(input).take(limit + 1).read_to_end(&mut bytes)?;
    if memchr(0, &bytes).is_some() {
        return Err(ErrorKind::Binary.into());
    }
    within(bytes.len() as u64, limit, "bytes of text")?;
    Ok(String::from_utf8(bytes).unwrap_or_else(|e| String::from_utf8_lossy(e.as_bytes()).into()))
}

/// Decoded text in which CRLF and CR have become LF.
#[derive(Debug)]
struct Newlines<R> {
    input: Decoded<R>,
    follows_return: bool,
    /// Whether a zero byte has passed, so that lines must be searched for it.
    has_zero: bool,
}

impl<R: Read> Read for Newlines<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let read = self.input.read(buffer)?;
        self.has_zero |= memchr(0, &buffer[..read]).is_some();
        if read == 0 || !(self.follows_return || memchr(b'\r', &buffer[..read]).is_some()) {
            return Ok(read);
        }
        let mut kept = 0;
        for at in 0..read {
            let byte = buffer[at];
            buffer[kept] = if byte == b'\r' { b'\n' } else { byte };
            kept += usize::from(!(self.follows_return && byte == b'\n'));
            self.follows_return = byte == b'\r';
        }
        if kept == 0 { self.read(buffer) } else { Ok(kept) }
    }
}

/// Reads decoded text a line at a time, within the limits of this module.
///
/// A line ends with LF, CRLF or CR.
#[derive(Debug)]
pub struct Lines<R> {
    input: BufReader<Newlines<R>>,
    /// The current line, with its ending.
    line: Vec<u8>,
    number: u64,
    /// The lines that a preview has read, and the number of them that it is past.
    ahead: VecDeque<Vec<u8>>,
    previewed: Option<usize>,
    bytes: u64,
    empty_lines: u64,
}

impl<R: Read> Lines<R> {
    /// Starts before the first line of `input`, which need not be buffered.
    pub fn new(input: R) -> Self {
        let text = Newlines { input: Decoded::new(input), follows_return: false, has_zero: false };
        let input = BufReader::with_capacity(READ_BYTES, text);
        let (line, ahead) = Default::default();
        Self { input, line, number: 0, ahead, previewed: None, bytes: 0, empty_lines: 0 }
    }

    /// Moves to the next line. Returns `false` at the end of the input.
    ///
    /// # Errors
    /// A failed read, binary data, and input past the limits of this module.
    #[inline]
    pub fn advance(&mut self) -> Result<bool, Error> {
        let stored = match self.previewed {
            Some(past) => self.ahead.get(past).cloned(),
            None => self.ahead.pop_front(),
        };
        match stored {
            Some(line) => self.line = line,
            None => self.read_line().map_err(|fault| fault.at(self.number + 1))?,
        }
        if let Some(past) = self.previewed.as_mut().filter(|_| !self.line.is_empty()) {
            self.ahead.extend((*past == self.ahead.len()).then(|| self.line.clone()));
            *past += 1;
        }
        self.number += u64::from(!self.line.is_empty());
        Ok(!self.line.is_empty())
    }

    /// The current line, without its ending.
    #[inline]
    pub fn current(&self) -> &[u8] {
        let line = self.line.strip_suffix(b"\n").unwrap_or(&self.line);
        // Files joined by `cat` keep their byte-order marks.
        line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line)
    }

    /// The number of the current line, counted from 1.
    pub fn number(&self) -> u64 {
        self.number
    }

    /// Whether the current line has an ending, which the last line of a cut file has not.
    pub fn is_ended(&self) -> bool {
        self.line.ends_with(b"\n")
    }

    /// Lets `look` read ahead, then returns to the current line. What it reads stays in memory.
    pub fn preview<T>(&mut self, look: impl FnOnce(&mut Self) -> T) -> T {
        let place = (self.line.clone(), self.number, self.previewed);
        self.previewed.get_or_insert(0);
        let seen = look(self);
        (self.line, self.number, self.previewed) = place;
        seen
    }

    #[inline]
    fn read_line(&mut self) -> Result<(), ErrorKind> {
        self.line.clear();
        // Nearly every line is whole in the buffer, where this search beats that of `read_until`.
        if let Some(end) = memchr(b'\n', self.input.buffer()) {
            self.line.extend_from_slice(&self.input.buffer()[..=end]);
            self.input.consume(end + 1);
        } else {
            let mut limited = (&mut self.input).take(MAX_LINE_BYTES + 1);
            limited.read_until(b'\n', &mut self.line)?;
        }
        let length = self.line.len() as u64;
        self.bytes += length;
        self.empty_lines = if self.line == b"\n" { self.empty_lines + 1 } else { 0 };
        if self.input.get_ref().has_zero && memchr(0, &self.line).is_some() {
            return Err(ErrorKind::Binary);
        }
        within(length - u64::from(self.is_ended()), MAX_LINE_BYTES, "bytes on one line")?;
        within(self.number + length.min(1), MAX_LINES, "lines")?;
        within(self.empty_lines, MAX_EMPTY_LINES, "empty lines in a row")?;
        within(self.bytes, MAX_INPUT_BYTES, "bytes of text")
    }
}

/// `text` with its control characters written as escapes, so that a terminal only shows it.
pub fn printable(text: &str) -> Cow<'_, str> {
    let steers =
        |c: char| c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    if !text.contains(steers) {
        return text.into();
    }
    let escape = |c: char| if steers(c) { c.escape_default().collect() } else { String::from(c) };
    text.chars().map(escape).collect::<String>().into()
}

/// `text` as a CSV cell that no spreadsheet runs: what could start a formula gets an apostrophe.
pub fn inert_cell(text: &str) -> Cow<'_, str> {
    let text = printable(text);
    let is_number = || text.parse::<f64>().is_ok_and(f64::is_finite);
    if text.trim_start().starts_with(['=', '+', '-', '@']) && !is_number() {
        format!("'{text}").into()
    } else {
        text
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn lines(input: impl Read) -> Result<Vec<String>, Error> {
        let (mut lines, mut found) = (Lines::new(input), Vec::new());
        while lines.advance()? {
            found.push(String::from_utf8_lossy(lines.current()).into_owned());
        }
        Ok(found)
    }

    #[test]
    fn marks_encodings_and_line_endings_do_not_show() {
        let text = "\u{feff}Zoë\r\n\nend";
        let utf16: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
        assert_eq!(lines(text.as_bytes()).unwrap(), ["Zoë", "", "end"]);
        assert_eq!(lines(&utf16[..]).unwrap(), ["Zoë", "", "end"]);
    }

    #[test]
    fn an_ending_split_between_two_reads_is_one_ending() {
        let pieces = b"first\r".chain(&b"\nsecond\r"[..]).chain(&b"\xef\xbb\xbfthird\r"[..]);
        assert_eq!(lines(pieces).unwrap(), ["first", "second", "third"]);
    }

    #[test]
    fn a_preview_of_any_length_leaves_the_place_unchanged() {
        let text: String = (1..50_000).map(|number| format!("{number}\r\n")).collect();
        let mut lines = Lines::new(text.as_bytes());
        lines.advance().unwrap();
        lines.preview(|ahead| while ahead.advance().unwrap() {});
        for number in 1..50_000 {
            assert_eq!((lines.number(), lines.current()), (number, number.to_string().as_bytes()));
            assert_eq!(lines.advance().unwrap(), number < 49_999);
        }
    }

    #[test]
    fn the_line_and_the_byte_past_a_limit_are_refused() {
        let mut lines = Lines::new(&b"last\none more\n"[..]);
        lines.number = MAX_LINES - 1;
        assert!(lines.advance().unwrap());
        let error = lines.advance().unwrap_err();
        assert!(matches!(error.kind(), ErrorKind::TooLarge { limit: MAX_LINES, .. }));

        let mut lines = Lines::new(&b"text\n"[..]);
        lines.bytes = MAX_INPUT_BYTES - 4;
        let error = lines.advance().unwrap_err();
        assert!(matches!(error.kind(), ErrorKind::TooLarge { limit: MAX_INPUT_BYTES, .. }));
    }

    #[test]
    fn an_endless_line_is_refused() {
        let error = lines(b"first\n".chain(std::io::repeat(b'x'))).unwrap_err();
        assert_eq!(error.line(), Some(2));
        assert!(matches!(error.kind(), ErrorKind::TooLarge { limit: MAX_LINE_BYTES, .. }));
    }

    #[test]
    fn endless_empty_lines_are_refused() {
        let error = lines(b"first\n".chain(io::repeat(b'\n'))).unwrap_err();
        assert_eq!(error.line(), Some(MAX_EMPTY_LINES + 2));
    }

    #[test]
    fn users_text_stays_text() {
        assert_eq!(printable("a\u{1b}[2Jb"), "a\\u{1b}[2Jb");
        assert_eq!(inert_cell("=1+1"), "'=1+1");
        assert_eq!(inert_cell(" @SUM(A1)"), "' @SUM(A1)");
        assert_eq!(inert_cell("-12.5"), "-12.5");
        assert_eq!(inert_cell("105+0"), "105+0");
    }
}
