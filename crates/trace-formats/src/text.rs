//! Text coming in and going out: decoding, lines within limits, and cells that stay text.

use std::borrow::Cow;
use std::io::{self, Read};
use std::ops::Range;

use encoding_rs_io::{DecodeReaderBytes, DecodeReaderBytesBuilder};

use crate::{Error, ErrorKind};

/// The longest line that is read, in bytes.
pub const MAX_LINE_BYTES: u64 = 1 << 20;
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

/// Reads decoded text a line at a time, within the limits of this module.
///
/// A line ends with LF, CRLF or CR.
#[derive(Debug)]
pub struct Lines<R> {
    input: Decoded<R>,
    buffer: Vec<u8>,
    filled: usize,
    bytes: u64,
    place: Place,
    /// Whether the lines already read must stay in the buffer, to be read again.
    keeps_lines: bool,
}

#[derive(Clone, Debug, Default)]
struct Place {
    line: Range<usize>,
    ending: Option<u8>,
    next: usize,
    number: u64,
    /// The number of the last line that was not empty.
    last_filled: u64,
}

impl<R: Read> Lines<R> {
    /// Starts before the first line of `input`, which need not be buffered.
    pub fn new(input: R) -> Self {
        Self {
            input: Decoded::new(input),
            buffer: Vec::new(),
            filled: 0,
            bytes: 0,
            place: Place::default(),
            keeps_lines: false,
        }
    }

    /// Moves to the next line. Returns `false` at the end of the input.
    #[inline]
    pub fn advance(&mut self) -> Result<bool, Error> {
        let number = self.place.number + 1;
        self.find_line().map_err(|fault| fault.at(number))
    }

    /// The current line, without its ending.
    #[inline]
    pub fn current(&self) -> &[u8] {
        let line = &self.buffer[self.place.line.clone()];
        // Files joined by `cat` keep their byte-order marks.
        line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line)
    }

    /// The number of the current line, counted from 1.
    pub fn number(&self) -> u64 {
        self.place.number
    }

    /// Whether the current line has an ending, which the last line of a cut file has not.
    pub fn is_ended(&self) -> bool {
        self.place.ending.is_some()
    }

    /// Lets `look` read ahead, then returns to the current line. What it reads stays in memory.
    pub fn preview<T>(&mut self, look: impl FnOnce(&mut Self) -> T) -> T {
        let (place, kept) = (self.place.clone(), std::mem::replace(&mut self.keeps_lines, true));
        let seen = look(self);
        (self.place, self.keeps_lines) = (place, kept);
        seen
    }

    #[inline]
    fn find_line(&mut self) -> Result<bool, ErrorKind> {
        if self.place.ending == Some(b'\r')
            && (self.place.next < self.filled || self.fill()?)
            && self.buffer[self.place.next] == b'\n'
        {
            self.place.next += 1;
        }
        let mut length = 0;
        let ending = loop {
            let unseen = &self.buffer[self.place.next + length..self.filled];
            let found = memchr::memchr3(b'\n', b'\r', 0, unseen);
            length += found.unwrap_or(unseen.len());
            if length as u64 > MAX_LINE_BYTES {
                let unit = "bytes on one line";
                return Err(ErrorKind::TooLarge { limit: MAX_LINE_BYTES, unit });
            } else if let Some(at) = found {
                break Some(unseen[at]);
            } else if !self.fill()? {
                break None;
            }
        };
        let Place { next: start, number, last_filled, .. } = self.place;
        let exists = length > 0 || ending.is_some();
        if ending == Some(0) {
            return Err(ErrorKind::Binary);
        } else if exists && number == MAX_LINES {
            return Err(ErrorKind::TooLarge { limit: MAX_LINES, unit: "lines" });
        } else if exists && length == 0 && number - last_filled == MAX_EMPTY_LINES {
            let unit = "empty lines in a row";
            return Err(ErrorKind::TooLarge { limit: MAX_EMPTY_LINES, unit });
        }
        self.place = Place {
            line: start..start + length,
            ending,
            next: start + length + usize::from(ending.is_some()),
            number: number + u64::from(exists),
            last_filled: if length > 0 { number + 1 } else { last_filled },
        };
        Ok(exists)
    }

    /// Reads more text into the buffer. Returns `false` at the end of the input.
    fn fill(&mut self) -> Result<bool, ErrorKind> {
        if !self.keeps_lines && self.place.next > 0 {
            self.buffer.copy_within(self.place.next..self.filled, 0);
            self.filled -= self.place.next;
            (self.place.line, self.place.next) = (0..0, 0);
        }
        let room = self.filled..self.filled + READ_BYTES;
        self.buffer.resize(room.end.max(self.buffer.len()), 0);
        let read = loop {
            match self.input.read(&mut self.buffer[room.clone()]) {
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                result => break result.map_err(ErrorKind::Io)?,
            }
        };
        self.filled += read;
        self.bytes += read as u64;
        if self.bytes > MAX_INPUT_BYTES {
            return Err(ErrorKind::TooLarge { limit: MAX_INPUT_BYTES, unit: "bytes of text" });
        }
        Ok(read > 0)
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
        lines.place.number = MAX_LINES - 1;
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
