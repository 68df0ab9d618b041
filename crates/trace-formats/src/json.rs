//! Streaming JSON: walks the outer lists and objects, and hands each record's text to serde_json.
//!
//! serde_json is fast only on a slice, and a slice of the whole file could take gigabytes.
//! `benches/spans.rs` compares this with `serde_json::from_reader`.

#![cfg_attr(
    not(all(feature = "job-logs", feature = "spans")),
    allow(dead_code, reason = "each format uses a part")
)]

use std::fmt;
use std::io::Read;

use serde::de::{Deserialize, DeserializeOwned, Deserializer, IgnoredAny, MapAccess, Visitor};

use crate::limits::within;
use crate::text::{Decoded, MAX_INPUT_BYTES, MAX_VALUE_BYTES};
use crate::{Error, ErrorKind};

/// How much is read at a time, and how little may be left before more is.
const CHUNK: usize = 1 << 16;
const RESERVE: usize = 1 << 12;

/// Whether an input that opens so is JSON. A title may start with a bracket too, so the next
/// character counts as well.
pub(crate) fn starts(opening: &[u8]) -> bool {
    let text = std::io::BufReader::new(Decoded::new(opening)).bytes().map_while(Result::ok);
    let mut marks = text.filter(|byte| !byte.is_ascii_whitespace());
    matches!(marks.next().zip(marks.next()), Some((b'{', b'"' | b'}') | (b'[', b'{' | b']')))
}

/// Why a value was not taken.
pub(crate) enum Failure {
    Json(serde_json::Error),
    /// The text ran out before the value began.
    End,
    Content(ErrorKind),
}

impl From<ErrorKind> for Failure {
    fn from(kind: ErrorKind) -> Self {
        Self::Content(kind)
    }
}

/// Parses the value at the start of `text` and hands it to `take`. Returns its length in bytes.
pub(crate) fn first<'a, T: Deserialize<'a>>(
    text: &'a str,
    take: impl FnOnce(T) -> Result<(), ErrorKind>,
) -> Result<usize, Failure> {
    let mut values = serde_json::Deserializer::from_str(text).into_iter();
    take(values.next().ok_or(Failure::End)?.map_err(Failure::Json)?)?;
    Ok(values.byte_offset())
}

pub(crate) struct Cursor<R> {
    input: Decoded<R>,
    incoming: Vec<u8>,
    window: String,
    at: usize,
    is_exhausted: bool,
    /// The bytes and the line breaks before the window.
    passed: u64,
    lines: u64,
}

impl<R: Read> Cursor<R> {
    pub(crate) fn new(input: R) -> Self {
        let (incoming, window, at, is_exhausted, passed, lines) = Default::default();
        Self { input: Decoded::new(input), incoming, window, at, is_exhausted, passed, lines }
    }

    /// Drops what has been read, and at least doubles what has not.
    fn refill(&mut self) -> Result<(), Error> {
        self.lines = self.line() - 1;
        self.passed += self.at as u64;
        self.window.drain(..std::mem::take(&mut self.at));
        within(self.window.len() as u64 + 1, MAX_VALUE_BYTES, "bytes in one value")
            .and(within(self.passed, MAX_INPUT_BYTES, "bytes of text"))
            .map_err(|fault| fault.at(self.line()))?;
        let wanted = CHUNK.max(self.window.len());
        let read = (&mut self.input).take(wanted as u64).read_to_end(&mut self.incoming)?;
        self.is_exhausted = read < wanted;
        // The last character may be incomplete, and then waits for the next chunk.
        let lead = self.incoming.iter().rev().take(3).position(|&byte| byte >= 0xc0);
        let whole =
            self.incoming.len() - lead.filter(|_| !self.is_exhausted).map_or(0, |at| at + 1);
        // Checking a whole chunk is far faster than serde_json's checking each string.
        let text = std::str::from_utf8(&self.incoming[..whole]).map(Into::into);
        let text = text.unwrap_or_else(|_| String::from_utf8_lossy(&self.incoming[..whole]));
        self.window.try_reserve(text.len())?;
        self.window.push_str(&text);
        self.incoming.drain(..whole);
        Ok(())
    }

    /// The next byte that is not white space.
    pub(crate) fn peek(&mut self) -> Result<Option<u8>, Error> {
        loop {
            self.at = self.window.len() - self.window[self.at..].trim_ascii_start().len();
            if self.is_exhausted || self.window.len() - self.at >= RESERVE {
                return Ok(self.window.as_bytes().get(self.at).copied());
            }
            self.refill()?;
        }
    }

    /// Calls `read` on more and more text, until it holds a whole value, and moves past that.
    pub(crate) fn value(
        &mut self,
        mut read: impl FnMut(&str) -> Result<usize, Failure>,
    ) -> Result<(), Error> {
        self.peek()?;
        loop {
            match read(&self.window[self.at..]) {
                Ok(length) => {
                    self.at += length;
                    return Ok(());
                }
                Err(Failure::Content(kind)) => return Err(kind.at(self.line())),
                Err(Failure::Json(error)) if !error.is_eof() => return Err(self.locate(&error)),
                Err(_) if self.is_exhausted => return Err(self.cut_short()),
                Err(_) => self.refill()?,
            }
        }
    }

    /// The next value, as a type that borrows nothing.
    pub(crate) fn parse<T: DeserializeOwned>(&mut self) -> Result<T, Error> {
        let mut parsed = None;
        self.value(|text| {
            first(text, |value| {
                parsed = Some(value);
                Ok(())
            })
        })?;
        parsed.ok_or_else(|| self.cut_short())
    }

    pub(crate) fn skip(&mut self) -> Result<(), Error> {
        self.parse().map(|IgnoredAny| ())
    }

    /// The rest of a line, or of as much as has been read of it.
    pub(crate) fn rest_of_line(&self) -> &str {
        self.window[self.at..].split('\n').next().unwrap_or_default()
    }

    /// Moves past [`rest_of_line`](Self::rest_of_line), and returns it.
    pub(crate) fn take_line(&mut self) -> &str {
        let start = self.at;
        self.at += self.rest_of_line().len();
        &self.window[start..self.at]
    }

    /// The next value, which stays unread.
    pub(crate) fn look_ahead(&mut self) -> Result<serde_json::Value, Error> {
        let mut found = serde_json::Value::Null;
        self.value(|text| {
            let keep = |value| {
                found = value;
                Ok(())
            };
            first(text, keep).map(|_| 0)
        })?;
        Ok(found)
    }

    /// Whether an object, or a list of objects or lists, comes next.
    pub(crate) fn is_at_document(&self) -> bool {
        let text = self.window[self.at..].trim_start_matches(['[', ' ', '\t', '\r', '\n']);
        let inside = text.strip_prefix('{').map_or(text, str::trim_ascii_start);
        inside.is_empty()
            || inside.starts_with(if inside.len() < text.len() { ['"', '}'] } else { [']'; 2] })
    }

    /// What `judge` says of the first key that it knows in the next object, which stays unread.
    pub(crate) fn judge_keys<T>(
        &mut self,
        judge: fn(&str) -> Option<T>,
    ) -> Result<Option<T>, Error> {
        let mut verdict = None;
        self.value(|text| {
            match serde_json::Deserializer::from_str(text)
                .deserialize_map(Keys(judge, &mut verdict))
            {
                Err(error) if verdict.is_none() => Err(Failure::Json(error)),
                _ => Ok(0),
            }
        })?;
        Ok(verdict)
    }

    /// Calls `item` at each element of a list. `null` is an empty list.
    pub(crate) fn list(
        &mut self,
        item: impl FnMut(&mut Self) -> Result<(), Error>,
    ) -> Result<(), Error> {
        self.members([b'[', b']'], ["a list", "`,` or `]`"], item)
    }

    /// Calls `field` at each value of an object, with its key. `null` is an empty object.
    pub(crate) fn object(
        &mut self,
        mut field: impl FnMut(&mut Self, &str) -> Result<(), Error>,
    ) -> Result<(), Error> {
        self.members([b'{', b'}'], ["an object", "`,` or `}`"], |cursor| {
            if cursor.peek()? != Some(b'"') {
                return Err(cursor.unexpected("a key in double quotes"));
            }
            let key: String = cursor.parse()?;
            cursor.expect(b':', "`:`")?;
            field(cursor, &key)
        })
    }

    fn members(
        &mut self,
        [open, close]: [u8; 2],
        [whole, separator]: [&str; 2],
        mut member: impl FnMut(&mut Self) -> Result<(), Error>,
    ) -> Result<(), Error> {
        if self.peek()? == Some(b'n') {
            return self.skip();
        }
        self.expect(open, whole)?;
        if self.peek()? != Some(close) {
            member(self)?;
        }
        while self.peek()? != Some(close) {
            self.expect(b',', separator)?;
            member(self)?;
        }
        self.at += 1;
        Ok(())
    }

    fn expect(&mut self, byte: u8, expected: &str) -> Result<(), Error> {
        if self.peek()? != Some(byte) {
            return Err(self.unexpected(expected));
        }
        self.at += 1;
        Ok(())
    }

    /// It counts from the start of the window, so it is for errors only.
    pub(crate) fn line(&self) -> u64 {
        self.lines
            + memchr::memchr_iter(b'\n', &self.window.as_bytes()[..self.at]).count() as u64
            + 1
    }

    pub(crate) fn unexpected(&self, expected: &str) -> Error {
        let rest = &self.window.as_bytes()[self.at..self.window.len().min(self.at + 20)];
        match std::str::from_utf8(rest) {
            Ok("") => self.cut_short(),
            _ if rest.contains(&0) => ErrorKind::Binary.into(),
            _ => self
                .fault(format!("expected {expected}, found {:?}", String::from_utf8_lossy(rest))),
        }
    }

    fn cut_short(&self) -> Error {
        ErrorKind::CutShort.at(self.line())
    }

    fn fault(&self, fault: String) -> Error {
        ErrorKind::Json { offset: self.passed + self.at as u64, fault }.at(self.line())
    }

    /// serde_json counts lines and columns from the start of the value.
    fn locate(&mut self, error: &serde_json::Error) -> Error {
        let lines = self.window.as_bytes()[self.at..].split_inclusive(|&byte| byte == b'\n');
        let before: usize = lines.take(error.line().saturating_sub(1)).map(<[u8]>::len).sum();
        self.at = self.window.len().min(self.at + before + error.column().saturating_sub(1));
        let message = error.to_string();
        let fault = message.rsplit_once(" at line ").map_or(message.as_str(), |(fault, _)| fault);
        self.fault(fault.chars().take(200).collect())
    }
}

struct Keys<'a, T>(fn(&str) -> Option<T>, &'a mut Option<T>);

impl<'de, T> Visitor<'de> for Keys<'_, T> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut object: A) -> Result<(), A::Error> {
        while self.1.is_none()
            && let Some(key) = object.next_key::<String>()?
        {
            *self.1 = self.0(&key);
            if self.1.is_none() {
                object.next_value::<IgnoredAny>()?;
            }
        }
        Ok(())
    }
}
