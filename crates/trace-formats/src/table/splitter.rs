use std::io::Read;

use csv_core::{ReadRecordResult, Reader, ReaderBuilder};

use super::{Problem, Row};
use crate::text::{Lines, MAX_LINE_BYTES};
use crate::{Error, ErrorKind};

/// Cuts lines into cells that may be quoted.
#[derive(Debug)]
pub(super) struct Splitter {
    separator: u8,
    reader: Reader,
    bytes: Vec<u8>,
    ends: Vec<usize>,
    bytes_used: usize,
    ends_used: usize,
}

impl Splitter {
    pub(super) fn new(separator: u8) -> Self {
        let reader = ReaderBuilder::new().delimiter(separator).build();
        let (bytes, ends) = (vec![0; 256], vec![0; 16]);
        Self { separator, reader, bytes, ends, bytes_used: 0, ends_used: 0 }
    }

    pub(super) fn separator(&self) -> u8 {
        self.separator
    }

    /// Cuts one line into `row`. Returns `false` if it ends inside a quoted cell.
    pub(super) fn split_line(&mut self, line: &[u8], row: &mut Row) -> Result<bool, ErrorKind> {
        if memchr::memchr(b'"', line).is_none() {
            row.split_at(line, self.separator);
            return Ok(true);
        }
        self.reader.reset();
        (self.bytes_used, self.ends_used) = (0, 0);
        // In `a, "b, c"` and `a,  "b"`, the space would make the quotes part of the cell.
        let (mut is_quoted, mut previous) = (false, self.separator);
        for piece in line.split_inclusive(|&byte| byte == b'"') {
            let before = piece.strip_suffix(b"\"").filter(|_| !is_quoted);
            let spaces = |text: &[u8]| text.iter().rev().take_while(|&&byte| byte == b' ').count();
            match before.map(|before| &before[..before.len() - spaces(before)]) {
                Some(before) if *before.last().unwrap_or(&previous) == self.separator => {
                    self.feed(before, row)?;
                    self.feed(b"\"", row)?;
                }
                _ => _ = self.feed(piece, row)?,
            }
            (is_quoted, previous) = (!is_quoted, b'"');
        }
        self.feed(b"\n", row)
    }

    /// Cuts the row that starts on the current line, and takes more lines while a quote is open.
    pub(super) fn split_row(
        &mut self,
        lines: &mut Lines<impl Read>,
        row: &mut Row,
    ) -> Result<(), Error> {
        let line = lines.number();
        row.line = line;
        let mut is_complete = self.split_line(lines.current(), row);
        while !is_complete.map_err(|fault| fault.at(line))? {
            if !lines.advance()? {
                return Err(ErrorKind::from(Problem::UnclosedQuote).at(line));
            }
            is_complete = self.feed(lines.current(), row).and_then(|_| self.feed(b"\n", row));
        }
        Ok(())
    }

    /// Takes more text, and returns whether that completed `row`.
    fn feed(&mut self, mut input: &[u8], row: &mut Row) -> Result<bool, ErrorKind> {
        while !input.is_empty() {
            let (bytes, ends) =
                (&mut self.bytes[self.bytes_used..], &mut self.ends[self.ends_used..]);
            let (result, read, bytes, ends) = self.reader.read_record(input, bytes, ends);
            input = &input[read..];
            self.bytes_used += bytes;
            self.ends_used += ends;
            if (self.bytes_used + self.ends_used) as u64 > MAX_LINE_BYTES + 1 {
                return Err(ErrorKind::TooLarge {
                    limit: MAX_LINE_BYTES,
                    unit: "bytes in one row",
                });
            }
            match result {
                ReadRecordResult::OutputFull => self.bytes.resize(2 * self.bytes.len(), 0),
                ReadRecordResult::OutputEndsFull => self.ends.resize(2 * self.ends.len(), 0),
                ReadRecordResult::InputEmpty | ReadRecordResult::End => {}
                ReadRecordResult::Record => {
                    self.finish(row);
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }

    fn finish(&mut self, row: &mut Row) {
        row.clear();
        let mut start = 0;
        for &end in &self.ends[..self.ends_used] {
            row.push(&String::from_utf8_lossy(&self.bytes[start..end]));
            start = end;
        }
        (self.bytes_used, self.ends_used) = (0, 0);
    }
}
