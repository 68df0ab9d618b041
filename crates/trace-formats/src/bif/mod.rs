//! Discrete Bayesian networks in the Bayesian Interchange Format (BIF) 0.15.
//!
//! Both the spelling of bnlearn, pgmpy and pyAgrum and that of JavaBayes are read: names may be
//! quoted or hold spaces and brackets, commas and the `|` may be left out,
//! and a distribution may be rows, one `table` or have a `default`. Comments are passed over.
//!
//! ```
//! let text = "
//!     variable load { type discrete [ 2 ] { low, high }; }
//!     variable slow { type discrete [ 2 ] { no, yes }; }
//!     probability ( load ) { table 0.8, 0.2; }
//!     probability ( slow | load ) { (low) 0.9, 0.1; (high) 0.4, 0.6; }";
//! let network = trace_formats::bif::read(text.as_bytes())?;
//!
//! let mut saved = Vec::new();
//! trace_formats::bif::write(&network, &mut saved)?;
//! assert_eq!(trace_formats::bif::read(&saved[..])?, network);
//! # Ok::<(), trace_formats::Error>(())
//! ```

mod family;
mod reader;
mod text;
mod writer;

pub use self::reader::read;
pub use self::writer::write;
use crate::ErrorKind;

/// The most text that is read, in bytes after decompression.
pub const MAX_BYTES: u64 = 256 << 20;
/// The most probabilities that a network's tables may hold together.
pub const MAX_ENTRIES: u64 = 100_000_000;

/// What can be wrong with BIF text. It travels inside [`ErrorKind::Format`], as does a
/// [`bayes_net::Error`] about the network that the text describes.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Problem {
    /// The text departs from the grammar.
    #[error("expected {expected}, found {found}")]
    Syntax {
        /// What would be accepted.
        expected: &'static str,
        /// What is there.
        found: String,
    },
    /// A variable's blocks are missing, repeated or of the wrong size.
    #[error("{variable:?} {fault}")]
    Variable {
        /// The variable's name.
        variable: String,
        /// What is wrong with it.
        fault: String,
    },
    /// A name that the format cannot hold.
    #[error("BIF cannot hold the name {0:?}, which has a double quote or a control character")]
    Unwritable(String),
}

crate::error::format_problem!(Problem);

fn wrong(variable: &str, fault: impl Into<String>) -> ErrorKind {
    Problem::Variable { variable: variable.into(), fault: fault.into() }.into()
}
