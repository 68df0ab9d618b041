//! The data structures that keep a pass quick however long the queue is.

mod candidates;
mod length_tree;
mod profile;
mod releases;
mod tournament;

pub(crate) use candidates::{Candidates, Opening, Reach};
pub(crate) use profile::Profile;
pub(crate) use releases::Releases;
pub(crate) use tournament::Tournament;
