use super::Problem;
use crate::{Error, ErrorKind};

/// A column whose cells can be read under two conventions, until one of its cells rules one out.
#[derive(Clone, Debug)]
pub(crate) struct Readings<T> {
    candidates: [Option<Vec<T>>; 2],
    /// The first cell that was read in two ways, and its line.
    doubt: Option<(String, u64)>,
}

impl<T: PartialEq> Readings<T> {
    pub(crate) fn new(allowed: [bool; 2]) -> Self {
        Self { candidates: allowed.map(|allowed| allowed.then(Vec::new)), doubt: None }
    }

    /// Adds a cell. Returns `false`, and changes nothing, if no remaining convention reads it.
    pub(crate) fn push(&mut self, mut readings: [Option<T>; 2], cell: &str, line: u64) -> bool {
        for (reading, candidate) in readings.iter_mut().zip(&self.candidates) {
            reading.take_if(|_| candidate.is_none());
        }
        match &readings {
            [None, None] => return false,
            [Some(first), Some(second)] if first != second && self.doubt.is_none() => {
                self.doubt = Some((cell.chars().take(40).collect(), line));
            }
            _ => {}
        }
        for (reading, candidate) in readings.into_iter().zip(&mut self.candidates) {
            match (reading, &mut *candidate) {
                (Some(reading), Some(values)) => values.push(reading),
                _ => *candidate = None,
            }
        }
        true
    }

    /// Gives up the second convention, if the first is still possible.
    pub(crate) fn prefer_first(&mut self) {
        if self.candidates[0].is_some() {
            self.candidates[1] = None;
        }
    }

    pub(crate) fn finish(self, ambiguity: fn(String) -> Problem) -> Result<Vec<T>, Error> {
        match (self.candidates, self.doubt) {
            ([Some(_), Some(_)], Some((cell, line))) => {
                Err(ErrorKind::from(ambiguity(cell)).at(line))
            }
            ([first, second], _) => Ok(first.or(second).unwrap_or_default()),
        }
    }
}
