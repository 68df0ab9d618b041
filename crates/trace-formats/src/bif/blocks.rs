//! The grammar: BIF text as blocks whose names are not yet resolved.

use super::tokens::{Token, Tokens};
use crate::Error;

#[derive(Debug, Default)]
pub(super) struct Blocks<'a> {
    pub(super) declarations: Vec<Declaration<'a>>,
    pub(super) distributions: Vec<Distribution<'a>>,
}

/// A `variable` block.
#[derive(Debug)]
pub(super) struct Declaration<'a> {
    pub(super) line: u64,
    pub(super) name: &'a str,
    pub(super) stated_count: usize,
    pub(super) states: Vec<&'a str>,
}

/// A `probability` block.
#[derive(Debug)]
pub(super) struct Distribution<'a> {
    pub(super) line: u64,
    pub(super) variable: &'a str,
    pub(super) parents: Vec<&'a str>,
    pub(super) entries: Vec<Entry<'a>>,
}

#[derive(Debug)]
pub(super) struct Entry<'a> {
    pub(super) line: u64,
    pub(super) covers: Covers<'a>,
    pub(super) probabilities: Vec<f64>,
}

#[derive(Debug)]
pub(super) enum Covers<'a> {
    /// Every row, with the variable's own state changing slowest.
    Table,
    /// The rows that are not listed.
    Default,
    /// The row for these states of the parents.
    Row(Vec<&'a str>),
}

pub(super) fn parse(text: &str) -> Result<Blocks<'_>, Error> {
    let (mut tokens, mut blocks) = (Tokens::new(text)?, Blocks::default());
    while tokens.current != Token::End {
        if tokens.accept_keyword("variable")? {
            blocks.declarations.push(declaration(&mut tokens)?);
        } else if tokens.accept_keyword("probability")? {
            blocks.distributions.push(distribution(&mut tokens)?);
        } else if tokens.accept_keyword("network")? {
            tokens.list('{', "the network's name or `{`", Some)?;
            skip_properties(&mut tokens)?;
            tokens.expect('}', "`property` or `}`")?;
        } else if !tokens.accept(';')? {
            return Err(tokens.unexpected("a BIF block: `network`, `variable` or `probability`"));
        }
    }
    Ok(blocks)
}

fn skip_properties(tokens: &mut Tokens<'_>) -> Result<(), Error> {
    while tokens.is_keyword("property") {
        tokens.skip_property()?;
    }
    Ok(())
}

fn declaration<'a>(tokens: &mut Tokens<'a>) -> Result<Declaration<'a>, Error> {
    let (line, name) = (tokens.line, tokens.word("a variable's name", Some)?);
    tokens.expect('{', "`{`")?;
    skip_properties(tokens)?;
    if !(tokens.accept_keyword("type")? && tokens.accept_keyword("discrete")?) {
        return Err(tokens.unexpected("`type discrete`"));
    }
    tokens.expect('[', "`[`")?;
    let stated_count = tokens.word("the number of states", |word| word.parse().ok())?;
    tokens.expect(']', "`]`")?;
    tokens.expect('{', "`{`")?;
    let states = tokens.list('}', "a state or `}`", Some)?;
    tokens.accept(';')?;
    skip_properties(tokens)?;
    tokens.expect('}', "`property` or `}`")?;
    Ok(Declaration { line, name, stated_count, states })
}

fn distribution<'a>(tokens: &mut Tokens<'a>) -> Result<Distribution<'a>, Error> {
    let block_line = tokens.line;
    tokens.expect('(', "`(`")?;
    let variable = tokens.word("a variable's name", Some)?;
    let _ = tokens.accept('|')? || tokens.accept(',')?;
    let parents = tokens.list(')', "a parent or `)`", Some)?;
    tokens.expect('{', "`{`")?;
    let mut entries = Vec::new();
    loop {
        skip_properties(tokens)?;
        let line = tokens.line;
        let covers = if tokens.accept('}')? {
            return Ok(Distribution { line: block_line, variable, parents, entries });
        } else if tokens.accept_keyword("table")? {
            Covers::Table
        } else if tokens.accept_keyword("default")? {
            Covers::Default
        } else {
            tokens.expect('(', "`(`, `table`, `default` or `}`")?;
            Covers::Row(tokens.list(')', "a parent's state or `)`", Some)?)
        };
        let number = |word: &str| word.parse().ok().filter(|number: &f64| number.is_finite());
        let probabilities = tokens.list(';', "a probability or `;`", number)?;
        entries.push(Entry { line, covers, probabilities });
    }
}
