//! Splits BIF text into words and punctuation.

use super::Problem;
use crate::{Error, ErrorKind};

const PUNCTUATION: &str = "{}()[]|,;";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Token<'a> {
    /// A keyword, a name or a number, without its quotes.
    Word(&'a str),
    Mark(char),
    End,
}

/// The length of the unquoted word at the start of `text`.
pub(super) fn word_length(text: &str) -> usize {
    let ends_word = |&(at, letter): &(usize, char)| match letter {
        '/' => text[at + 1..].starts_with(['/', '*']),
        _ => letter.is_whitespace() || letter == '"' || PUNCTUATION.contains(letter),
    };
    text.char_indices().find(ends_word).map_or(text.len(), |(at, _)| at)
}

/// The tokens of a text, with one of look-ahead.
#[derive(Debug)]
pub(super) struct Tokens<'a> {
    rest: &'a str,
    /// The line of `current`.
    pub(super) line: u64,
    pub(super) current: Token<'a>,
}

impl<'a> Tokens<'a> {
    pub(super) fn new(text: &'a str) -> Result<Self, Error> {
        let mut tokens = Self { rest: text, line: 1, current: Token::End };
        tokens.advance()?;
        Ok(tokens)
    }

    pub(super) fn advance(&mut self) -> Result<(), Error> {
        self.skip_blanks()?;
        let (token, length) = match self.rest.chars().next() {
            None => (Token::End, 0),
            Some('"') => {
                let inside = &self.rest[1..];
                let end = inside.find(['"', '\n']).filter(|&end| inside[end..].starts_with('"'));
                let end =
                    end.ok_or_else(|| self.fault("a closing quote", "the end of the line"))?;
                (Token::Word(&inside[..end]), end + 2)
            }
            Some(mark) if PUNCTUATION.contains(mark) => (Token::Mark(mark), 1),
            Some(_) => {
                let length = word_length(self.rest);
                (Token::Word(&self.rest[..length]), length)
            }
        };
        self.current = token;
        self.rest = &self.rest[length..];
        Ok(())
    }

    fn skip_blanks(&mut self) -> Result<(), Error> {
        loop {
            self.skip(self.rest.len() - self.rest.trim_start().len());
            if self.rest.starts_with("//") {
                self.skip(self.rest.find(['\n', '\r']).unwrap_or(self.rest.len()));
            } else if let Some(comment) = self.rest.strip_prefix("/*") {
                let end = comment.find("*/").ok_or_else(|| self.fault("`*/`", END))?;
                self.skip(end + 4);
            } else {
                return Ok(());
            }
        }
    }

    fn skip(&mut self, bytes: usize) {
        let (skipped, rest) = self.rest.split_at(bytes);
        self.line += skipped.bytes().filter(|&byte| byte == b'\n').count() as u64;
        self.rest = rest;
    }

    /// Passes over the free text of a property, which follows the current token, and its `;`.
    pub(super) fn skip_property(&mut self) -> Result<(), Error> {
        let mut is_quoted = false;
        let end = self.rest.find(|letter| {
            is_quoted ^= letter == '"';
            letter == ';' && !is_quoted
        });
        self.skip(end.ok_or_else(|| self.fault("`;` after the property", END))? + 1);
        self.advance()
    }

    pub(super) fn is_keyword(&self, keyword: &str) -> bool {
        matches!(self.current, Token::Word(word) if word.eq_ignore_ascii_case(keyword))
    }

    pub(super) fn accept_keyword(&mut self, keyword: &str) -> Result<bool, Error> {
        if self.is_keyword(keyword) { self.advance().map(|()| true) } else { Ok(false) }
    }

    pub(super) fn accept(&mut self, mark: char) -> Result<bool, Error> {
        if self.current == Token::Mark(mark) { self.advance().map(|()| true) } else { Ok(false) }
    }

    pub(super) fn expect(&mut self, mark: char, expected: &'static str) -> Result<(), Error> {
        if self.accept(mark)? { Ok(()) } else { Err(self.unexpected(expected)) }
    }

    /// Takes a word that `parse` accepts.
    pub(super) fn word<T>(
        &mut self,
        expected: &'static str,
        parse: impl FnOnce(&'a str) -> Option<T>,
    ) -> Result<T, Error> {
        let Token::Word(word) = self.current else { return Err(self.unexpected(expected)) };
        let value = parse(word).ok_or_else(|| self.unexpected(expected))?;
        self.advance().map(|()| value)
    }

    /// Takes words up to the mark `end`, with or without commas between them.
    pub(super) fn list<T>(
        &mut self,
        end: char,
        expected: &'static str,
        parse: impl Fn(&'a str) -> Option<T>,
    ) -> Result<Vec<T>, Error> {
        let mut items = Vec::new();
        while !self.accept(end)? {
            items.push(self.word(expected, &parse)?);
            self.accept(',')?;
        }
        Ok(items)
    }

    pub(super) fn unexpected(&self, expected: &'static str) -> Error {
        match self.current {
            Token::Word(word) => {
                self.fault(expected, &format!("{:?}", word.chars().take(40).collect::<String>()))
            }
            Token::Mark(mark) => self.fault(expected, &format!("`{mark}`")),
            Token::End => self.fault(expected, END),
        }
    }

    fn fault(&self, expected: &'static str, found: &str) -> Error {
        ErrorKind::from(Problem::Syntax { expected, found: found.into() }).at(self.line)
    }
}

const END: &str = "the end: the file is cut short";
