//! Splits workflow text into names and symbols.

use crate::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind<'a> {
    /// A name, a keyword or a number.
    Word(&'a str),
    Quoted(&'a str),
    Symbol(char),
    Arrow,
    /// The end of a statement.
    End,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Token<'a> {
    pub(super) kind: Kind<'a>,
    line: usize,
    column: usize,
}

impl Token<'_> {
    pub(super) fn error(&self, problem: impl Into<String>) -> Error {
        Error::Syntax { line: self.line, column: self.column, problem: problem.into() }
    }

    pub(super) fn unexpected(&self, expected: &str) -> Error {
        let found = match self.kind {
            Kind::Word(text) | Kind::Quoted(text) => format!("{text:?}"),
            Kind::Symbol(symbol) => format!("`{symbol}`"),
            Kind::Arrow => "`->`".to_owned(),
            Kind::End => "the end".to_owned(),
        };
        self.error(format!("expected {expected}, found {found}"))
    }
}

const SYMBOLS: &str = "+*(),:=";

fn ends_word(letter: char) -> bool {
    letter.is_whitespace() || SYMBOLS.contains(letter) || ";#\"".contains(letter)
}

fn word_length(text: &str) -> usize {
    let stop =
        text.char_indices().find(|&(at, letter)| ends_word(letter) || text[at..].starts_with("->"));
    stop.map_or(text.len(), |(at, _)| at)
}

/// `name` as it is written in a workflow.
pub(super) fn spelled(name: &str) -> String {
    let is_word = !name.is_empty() && word_length(name) == name.len();
    if is_word { name.to_owned() } else { format!("\"{name}\"") }
}

/// The tokens, of which the last is `End`. A line goes on to the next inside brackets, or next to
/// an operator.
pub(super) fn tokens(text: &str) -> Result<Vec<Token<'_>>> {
    let mut tokens: Vec<Token<'_>> = Vec::new();
    let mut depth = 0_usize;
    let mut end = Token { kind: Kind::End, line: 1, column: 1 };
    let lines = text.lines().flat_map(|line| line.split('\r'));
    for (mut rest, line) in lines.zip(1..) {
        let mut column = 1;
        while let Some(first) = rest.chars().next().filter(|&first| first != '#') {
            let here = Token { kind: Kind::End, line, column };
            let (kind, length) = match first {
                _ if first.is_whitespace() => (None, first.len_utf8()),
                _ if SYMBOLS.contains(first) => (Some(Kind::Symbol(first)), 1),
                _ if rest.starts_with("->") => (Some(Kind::Arrow), 2),
                ';' => (Some(Kind::End), 1),
                '"' => {
                    let (name, _) = rest[1..]
                        .split_once('"')
                        .ok_or_else(|| here.error("this quote is never closed"))?;
                    (Some(Kind::Quoted(name)), name.len() + 2)
                }
                _ => (Some(Kind::Word(&rest[..word_length(rest)])), word_length(rest)),
            };
            column += rest[..length].chars().count();
            rest = &rest[length..];
            let Some(kind) = kind else { continue };
            match kind {
                Kind::Symbol('(') => depth += 1,
                Kind::Symbol(')') => depth = depth.saturating_sub(1),
                Kind::Symbol('+') | Kind::Arrow => {
                    tokens.pop_if(|last| last.kind == Kind::End);
                }
                _ => {}
            }
            tokens.push(Token { kind, ..here });
            end = Token { column, ..here };
        }
        let is_complete = |last: &Token<'_>| {
            matches!(last.kind, Kind::Word(_) | Kind::Quoted(_) | Kind::Symbol(')'))
        };
        if depth == 0 && tokens.last().is_some_and(is_complete) {
            tokens.push(end);
        }
    }
    tokens.push(end);
    Ok(tokens)
}
