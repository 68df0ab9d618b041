//! The names in a header, and the units that they state.

use super::problem::Problem;
use super::row::Row;
use super::unit::Unit;

/// A header's cell, taken apart.
pub(crate) struct Name<'a> {
    pub(crate) text: &'a str,
    /// Its letters without the unit.
    pub(crate) stem: String,
    pub(crate) unit: Option<Unit>,
    /// Whether it has brackets that hold something other than a known unit.
    pub(crate) has_note: bool,
}

impl<'a> Name<'a> {
    pub(crate) fn new(text: &'a str) -> Self {
        let (outside, bracketed) = match Self::split(text) {
            // MySQL names a column by the expression that made it.
            (function, column) if function.eq_ignore_ascii_case("from_unixtime") => (column, ""),
            parts => parts,
        };
        let (mut stem, mut unit) = (letters(outside), Unit::named(bracketed));
        if let Some(at) = Self::last_word(outside).filter(|_| unit.is_none())
            && let Some(last_word) = Unit::named(&outside[at..])
        {
            (stem, unit) = (letters(&outside[..at]), Some(last_word));
        }
        Self { text, stem, unit, has_note: unit.is_none() && !letters(bracketed).is_empty() }
    }

    /// The `ms` of `db (ms)`, `db (in ms)`, `db (p95, ms)` or `db_ms`. Longer units count only alone in
    /// brackets, since `db_min` is a minimum.
    pub(crate) fn time_unit(text: &str) -> Option<&str> {
        let (outside, bracketed) = Self::split(text);
        let scale = |word: &str| Unit::named(word).filter(|unit| !unit.is_size()).map(Unit::scale);
        let is_short = |word: &&str| scale(word).is_some_and(|scale| scale <= 1.0);
        let whole = Some(bracketed.trim_start_matches("in ")).filter(|word| scale(word).is_some());
        let listed = || bracketed.split(',').map(str::trim).find(is_short);
        let suffix = || Some(outside[Self::last_word(outside)?..].trim()).filter(is_short);
        whole.or_else(listed).or_else(suffix)
    }

    /// Where the last word of `run_time_min` or `RunTimeMin` starts, if it is not the only one.
    fn last_word(text: &str) -> Option<usize> {
        let starts_word = |&(at, c): &(usize, char)| {
            let before = text[..at].chars().next_back();
            before.is_some_and(|b| !b.is_alphanumeric() || (b.is_lowercase() && c.is_uppercase()))
                && c.is_alphabetic()
        };
        text.char_indices().rfind(starts_word).map(|(at, _)| at)
    }

    pub(crate) fn is_one_of(&self, names: &str) -> bool {
        names.split(' ').any(|name| name == self.stem)
    }

    /// `text` before its brackets, and what they hold.
    pub(crate) fn split(text: &str) -> (&str, &str) {
        let (outside, rest) = text.split_once(['(', '[']).unwrap_or((text, ""));
        (outside, rest.trim_end_matches([')', ']']).trim())
    }

    /// Whether `text` is `name`, apart from letter case, punctuation and what brackets hold.
    pub(crate) fn matches(text: &str, name: &str) -> bool {
        let name = letters(name);
        !name.is_empty() && (letters(Self::split(text).0) == name || letters(text) == name)
    }
}

impl Row {
    /// The one column of this header that was `found` for a `role`, if any was.
    pub(crate) fn at_most_one(
        &self,
        role: &'static str,
        found: Vec<usize>,
    ) -> Result<Option<usize>, Problem> {
        match found[..] {
            [_, _, ..] => Err(Problem::AmbiguousColumn { role, found: self.excerpts(found) }),
            _ => Ok(found.first().copied()),
        }
    }

    /// The one of this header's `columns` that is named as giving each row's unit.
    pub(crate) fn unit_column(&self, columns: &[usize]) -> Option<usize> {
        columns.iter().copied().find(|&at| Name::new(self.text(at)).is_one_of("unit units uom"))
    }

    /// The fault of this header's having no column named as `expected`.
    pub(crate) fn lacks(&self, role: &'static str, expected: &str) -> Problem {
        Problem::MissingColumn { role, expected: expected.into(), found: self.excerpts(0..) }
    }
}

/// A name in lower case, without its punctuation and spaces.
pub(crate) fn letters(name: &str) -> String {
    name.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

/// As much of `text` as a message needs.
pub(crate) fn excerpt(text: &str) -> String {
    text.chars().take(40).collect()
}
