use std::sync::Arc;

use super::Variable;
use super::variable::Variables;
use crate::error::{check, check_length};
use crate::{Error, Result};

/// Observed rows of discrete variables. A missing value is `None`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Cases {
    pub(super) variables: Arc<Variables>,
    /// Row after row.
    pub(super) states: Vec<Option<usize>>,
}

impl Cases {
    /// No rows yet, over `variables`.
    ///
    /// # Errors
    /// A repeated name.
    pub fn new(variables: impl IntoIterator<Item = Variable>) -> Result<Self> {
        Ok(Self {
            variables: Arc::new(Variables::new(variables.into_iter().collect())?),
            states: Vec::new(),
        })
    }

    /// Adds a row of states by name, in the order of the variables.
    ///
    /// # Errors
    /// A row of the wrong length, or an unknown state. The cases are then unchanged.
    pub fn push(&mut self, row: &[Option<&str>]) -> Result<()> {
        check_length(row.len(), self.variables().len(), || "the row".to_owned())?;
        let states = self
            .variables()
            .iter()
            .zip(row)
            .map(|(variable, state)| state.map(|s| variable.state(s)).transpose());
        self.push_positions(&states.collect::<Result<Vec<_>>>()?)
    }

    /// Adds a row of states by position.
    ///
    /// # Errors
    /// A row of the wrong length, or a position past a variable's states. The cases are then
    /// unchanged.
    pub fn push_positions(&mut self, row: &[Option<usize>]) -> Result<()> {
        check_length(row.len(), self.variables().len(), || "the row".to_owned())?;
        for (variable, state) in self.variables().iter().zip(row) {
            let state = state.unwrap_or(0);
            let what = || format!("the position of a state of {:?}", variable.name());
            check(
                state as f64,
                state < variable.states().len(),
                "below its number of states",
                what,
            )?;
        }
        self.states.extend_from_slice(row);
        Ok(())
    }

    /// The variables, in the order of a row.
    pub fn variables(&self) -> &[Variable] {
        &self.variables.list
    }

    /// Each row, as positions of states.
    pub fn rows(&self) -> impl ExactSizeIterator<Item = &[Option<usize>]> {
        self.states.chunks_exact(self.variables().len().max(1))
    }

    pub(super) fn has_gaps(&self) -> bool {
        self.states.contains(&None)
    }

    /// The named variables alone, in that order.
    pub(super) fn select(&self, names: &[String]) -> Result<Self> {
        let columns = names
            .iter()
            .map(|name| self.variables.names.find("variable", name))
            .collect::<Result<Vec<_>>>()?;
        let mut selected =
            Self::new(columns.iter().map(|&column| self.variables()[column].clone()))?;
        selected.states =
            self.rows().flat_map(|row| columns.iter().map(|&column| row[column])).collect();
        Ok(selected)
    }

    /// The same cases in the order of `variables`, whose states they must share.
    pub(super) fn aligned(&self, variables: &Variables) -> Result<Self> {
        let selected = self.select(&variables.names)?;
        match selected.variables().iter().zip(&variables.list).find(|(ours, theirs)| ours != theirs)
        {
            Some((ours, _)) => Err(Error::inconsistent(
                format!("{:?}", ours.name()),
                "has other states in the cases than in the network",
            )),
            None => Ok(selected),
        }
    }
}
