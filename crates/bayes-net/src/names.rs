use std::ops::Deref;

use rustc_hash::FxHashMap;

use crate::{Error, Result};

/// Distinct names in a fixed order, found by position or by name.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Names {
    list: Vec<String>,
    positions: FxHashMap<String, usize>,
    /// The position of the empty name. Every OTLP span has it at first, and on some processors
    /// comparing two empty strings costs as much as a page fault.
    empty: Option<usize>,
}

impl Names {
    pub(crate) fn distinct(
        kind: &'static str,
        names: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Result<Self> {
        let mut all = Self::default();
        for (position, name) in names.into_iter().enumerate() {
            if all.intern(name.as_ref()) != position {
                return Err(Error::Duplicate { kind, name: name.as_ref().to_owned() });
            }
        }
        Ok(all)
    }

    /// The position of `name`, which is added if it is new.
    pub(crate) fn intern(&mut self, name: &str) -> usize {
        self.position(name).unwrap_or_else(|| self.add(name.to_owned(), name.to_owned()))
    }

    fn add(&mut self, key: String, name: String) -> usize {
        let position = self.list.len();
        if name.is_empty() {
            self.empty = Some(position);
        }
        self.positions.insert(key, position);
        self.list.push(name);
        position
    }

    /// As [`intern`](Self::intern), but memory that runs out is an error.
    pub(crate) fn try_intern(&mut self, name: &str) -> Result<usize> {
        if let Some(position) = self.position(name) {
            return Ok(position);
        }
        let copy = || {
            let mut copy = String::new();
            copy.try_reserve_exact(name.len()).map(|()| copy + name)
        };
        self.list.try_reserve(1)?;
        self.positions.try_reserve(1)?;
        Ok(self.add(copy()?, copy()?))
    }

    /// Adds `name`, with as many primes as make it new.
    #[cfg(feature = "traces")]
    pub(crate) fn add_distinct(&mut self, name: &str) -> usize {
        let mut name = name.to_owned();
        while self.position(&name).is_some() {
            name.push('\'');
        }
        self.intern(&name)
    }

    pub(crate) fn position(&self, name: &str) -> Option<usize> {
        if name.is_empty() { self.empty } else { self.positions.get(name).copied() }
    }

    pub(crate) fn find(&self, kind: &'static str, name: &str) -> Result<usize> {
        self.position(name).ok_or_else(|| Error::unknown(kind, name, &self.list))
    }
}

impl Deref for Names {
    type Target = [String];

    fn deref(&self) -> &[String] {
        &self.list
    }
}
