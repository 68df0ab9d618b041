//! Runs of workflows, and when one will finish.

mod history;
mod run;

pub(crate) use self::history::History;
pub(crate) use self::run::Run;
