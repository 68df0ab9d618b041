use alloc::string::String;
use alloc::vec;
use alloc::vec::Vec;
use core::str::FromStr;

use super::Label;

/// More alternatives than this, or deeper parentheses, are no real request.
const MAX_ALTERNATIVES: usize = 256;
const MAX_DEPTH: usize = 16;

/// The features that a job's nodes must have, parsed from Slurm's `--constraint`.
///
/// `&` is and, and `|` is or. As in Slurm they are taken from left to right, unless parentheses group
/// them. `[a|b]` asks for nodes that all have `a`, or all have `b`. Counts such as `a*2` are refused.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Features {
    /// A node must have all of one of these lists.
    any_of: Vec<Vec<Label>>,
    /// All the nodes must have the same one of these too.
    one_of: Vec<Label>,
}

/// An expression of features that cannot be read, or is not modelled.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("expected features joined by & and |, with no counts, found {0:?}")]
pub struct InvalidFeatures(String);

impl Features {
    pub(super) const NONE: Self = Self { any_of: Vec::new(), one_of: Vec::new() };

    /// The features whose [`any_of`](Self::any_of) and [`one_of`](Self::one_of) these are.
    pub const fn from_lists(any_of: Vec<Vec<Label>>, one_of: Vec<Label>) -> Self {
        Self { any_of, one_of }
    }

    /// The lists of features, all of one of which a node must have.
    pub fn any_of(&self) -> &[Vec<Label>] {
        &self.any_of
    }

    /// Whether a node with these features will do, leaving [`one_of`](Self::one_of) aside.
    pub fn accept(&self, features: &[Label]) -> bool {
        let has_all = |wanted: &Vec<Label>| wanted.iter().all(|one| features.contains(one));
        self.any_of.is_empty() || self.any_of.iter().any(has_all)
    }

    /// The features in brackets, one of which all the job's nodes must share.
    pub fn one_of(&self) -> &[Label] {
        &self.one_of
    }
}

impl FromStr for Features {
    type Err = InvalidFeatures;

    fn from_str(text: &str) -> Result<Self, InvalidFeatures> {
        let mut parser = Parser { rest: text.trim(), one_of: Vec::new() };
        if parser.rest.is_empty() {
            return Ok(Self::NONE);
        }
        match parser.expression(0) {
            Some(any_of) if parser.rest.is_empty() => Ok(Self { any_of, one_of: parser.one_of }),
            _ => Err(InvalidFeatures(text.chars().take(80).collect())),
        }
    }
}

struct Parser<'a> {
    rest: &'a str,
    one_of: Vec<Label>,
}

impl Parser<'_> {
    fn expression(&mut self, depth: usize) -> Option<Vec<Vec<Label>>> {
        let mut any_of = self.term(depth)?;
        while let Some(operator) = self.take(&['&', ',', '|']) {
            let right = self.term(depth)?;
            if operator == '|' {
                any_of.extend(right);
            } else if any_of.len() * right.len() <= MAX_ALTERNATIVES {
                let both = |left: &Vec<Label>| {
                    Vec::from_iter(right.iter().map(|right| [&left[..], right].concat()))
                };
                any_of = any_of.iter().flat_map(both).collect();
            } else {
                return None;
            }
            // A choice in brackets holds for the whole job, so it cannot be one of two alternatives.
            if any_of.len() > MAX_ALTERNATIVES || (operator == '|' && !self.one_of.is_empty()) {
                return None;
            }
        }
        Some(any_of)
    }

    fn term(&mut self, depth: usize) -> Option<Vec<Vec<Label>>> {
        match self.take(&['(', '[']) {
            Some('(') if depth < MAX_DEPTH => {
                let inner = self.expression(depth + 1)?;
                self.take(&[')']).map(|_| inner)
            }
            Some('[') if self.one_of.is_empty() => loop {
                let name = self.name()?;
                self.one_of.push(name);
                if self.take(&['|', ']'])? == ']' {
                    break (self.one_of.len() <= MAX_ALTERNATIVES).then(|| vec![Vec::new()]);
                }
            },
            Some(_) => None,
            None => Some(vec![vec![self.name()?]]),
        }
    }

    fn name(&mut self) -> Option<Label> {
        let end = self.rest.find(['&', ',', '|', '(', ')', '[', ']', '*', ' ']);
        let (name, rest) = self.rest.split_at(end.unwrap_or(self.rest.len()));
        self.rest = rest;
        (!name.is_empty()).then(|| Label::new(name))
    }

    fn take(&mut self, signs: &[char]) -> Option<char> {
        let sign = self.rest.chars().next().filter(|sign| signs.contains(sign))?;
        self.rest = &self.rest[1..];
        Some(sign)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn accepts(expression: &str, features: &str) -> bool {
        let features: Vec<_> = features.split(',').map(Label::new).collect();
        expression.parse::<Features>().unwrap().accept(&features)
    }

    #[test]
    fn operators_are_taken_from_left_to_right() {
        assert!(accepts("a&b|c", "c") && accepts("a&b|c", "a,b") && !accepts("a&b|c", "a"));
        assert!(accepts("a|b&c", "a,c") && !accepts("a|b&c", "a"));
        assert!(accepts("a|(b&c)", "a") && !accepts("a,b", "b") && accepts("", "a"));
    }

    #[test]
    fn a_choice_in_brackets_is_kept_apart() {
        let features: Features = "ib&[a|b]".parse().unwrap();
        assert_eq!(features.one_of(), ["a", "b"].map(Label::new));
        assert!(accepts("ib&[a|b]", "ib") && !accepts("ib&[a|b]", "a"));
    }

    #[test]
    fn counts_and_slips_are_refused() {
        let (deep, wide) = ("(".repeat(100_000), ["(a|b)"; 40].join("&"));
        for text in
            ["a*2", "[a*1&b*2]", "a&", "(a", "a)", "[a|b]|c", "[a]&[b]", "a b", &deep, &wide]
        {
            assert!(text.parse::<Features>().is_err(), "{text:.20}");
        }
    }
}
