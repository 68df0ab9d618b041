/// The result of anything in this crate that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What was wrong, and where. Names are quoted and escaped, so a message is safe to print.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's message documents its fields")]
pub enum Error {
    /// A pool of workers would get more work than it can do, so there is no steady response time.
    #[error("{services:?} would be overloaded, so the response time would grow without end")]
    Overloaded {
        /// The services whose pools those are.
        services: Vec<String>,
    },
    /// The traces do not settle the answer.
    #[cfg(feature = "traces")]
    #[error("no figure can be given: {reason}")]
    Declined { reason: crate::spans::Reason },
    /// A pool whose stated size the spans contradict.
    #[error("the spans contradict a pool of {workers} for {service:?}: {evidence}")]
    Contradicted { service: String, workers: usize, evidence: String },
    /// The edges go round in a circle.
    #[error("the edges form a cycle: {}", quoted(path, " -> "))]
    Cycle { path: Vec<String> },
    /// A name that nothing has.
    #[error("there is no {kind} {name:?}; the known ones are {}", some_of(known))]
    Unknown { kind: &'static str, name: String, known: Vec<String> },
    /// A state that its variable does not have.
    #[error("{variable:?} has no state {state:?}; its states are {}", some_of(known))]
    UnknownState { variable: String, state: String, known: Vec<String> },
    /// A name used twice where it must be unique.
    #[error("the {kind} {name:?} appears twice")]
    Duplicate { kind: &'static str, name: String },
    /// A list of the wrong length.
    #[error("{what} has {found} values where {expected} are needed")]
    WrongLength { what: String, expected: usize, found: usize },
    /// A number outside its range.
    #[error("{what} must be {expected}, found {found}")]
    OutOfRange { what: String, expected: &'static str, found: f64 },
    /// A row of a probability table that misses a sum of 1 by more than 1e-4.
    #[error("the probabilities of {variable:?}{} sum to {sum}, not to 1", given(parents))]
    RowSum { variable: String, parents: Vec<(String, String)>, sum: f64 },
    /// Evidence to which the model gives no probability.
    #[error("the evidence is impossible under this model: {}", assignments(evidence))]
    ImpossibleEvidence { evidence: Vec<(String, String)> },
    /// Evidence that sampling did not meet.
    #[error(
        "none of {samples} draws fits the evidence, which is impossible under this model or needs \
         more samples: {}",
        assignments(evidence)
    )]
    EvidenceNotSampled { evidence: Vec<(String, String)>, samples: usize },
    /// Work that would pass a memory limit. Nothing was allocated.
    #[error(
        "{what} would need at least {} MiB, past the limit of {} MiB; {advice}",
        mebibytes(*bytes), mebibytes(*limit as f64)
    )]
    TooLarge { what: String, bytes: f64, limit: usize, advice: &'static str },
    /// The system refused memory.
    #[error("out of memory; use less input, or allow the program more")]
    OutOfMemory,
    /// Too little data to learn from.
    #[error("{variable:?} has {found} usable values; at least {needed} are needed")]
    TooFewRows { variable: String, found: usize, needed: usize },
    /// Spans of which none can be used.
    #[error("found no usable request: {}", why_none(reasons))]
    NoRequests { reasons: Vec<String> },
    /// Workflow text that cannot be read. Lines and columns count from 1.
    #[error("line {line}, column {column}: {problem}")]
    Syntax { line: usize, column: usize, problem: String },
    /// Parts that do not fit together.
    #[error("{subject} {problem}")]
    Inconsistent { subject: String, problem: &'static str },
    /// The progress callback asked for the work to stop.
    #[error("cancelled by the caller")]
    Cancelled,
}

impl From<predict_core::Cancelled> for Error {
    fn from(_: predict_core::Cancelled) -> Self {
        Self::Cancelled
    }
}

impl From<std::collections::TryReserveError> for Error {
    fn from(_: std::collections::TryReserveError) -> Self {
        Self::OutOfMemory
    }
}

impl From<predict_core::InvalidProbability> for Error {
    fn from(predict_core::InvalidProbability(found): predict_core::InvalidProbability) -> Self {
        Self::OutOfRange { what: "a probability".into(), expected: "above 0 and below 1", found }
    }
}

impl Error {
    pub(crate) fn unknown(kind: &'static str, name: &str, known: &[String]) -> Self {
        Self::Unknown { kind, name: name.to_owned(), known: known.to_vec() }
    }

    pub(crate) fn inconsistent(subject: impl Into<String>, problem: &'static str) -> Self {
        Self::Inconsistent { subject: subject.into(), problem }
    }
}

/// Passes `found` on if it is finite and `holds`.
pub(crate) fn check(
    found: f64,
    holds: bool,
    expected: &'static str,
    what: impl FnOnce() -> String,
) -> Result<f64> {
    if holds && found.is_finite() {
        Ok(found)
    } else {
        Err(Error::OutOfRange { what: what(), expected, found })
    }
}

pub(crate) fn check_length(
    found: usize,
    expected: usize,
    what: impl FnOnce() -> String,
) -> Result<()> {
    if found == expected {
        Ok(())
    } else {
        Err(Error::WrongLength { what: what(), expected, found })
    }
}

/// The default limit, in bytes, on the tables or draws of one piece of work: 1 GiB.
pub const MEMORY_LIMIT: usize = 1 << 30;

/// Refuses to hold `numbers` floats if they would pass `limit` bytes. The count is a float so that
/// it cannot wrap.
pub(crate) fn check_memory(
    numbers: f64,
    limit: usize,
    advice: &'static str,
    what: impl FnOnce() -> String,
) -> Result<()> {
    let bytes = numbers * size_of::<f64>() as f64;
    if bytes <= limit as f64 {
        Ok(())
    } else {
        Err(Error::TooLarge { what: what(), bytes, limit, advice })
    }
}

/// Fails if the system would refuse `bytes`. Work that fills many vectors asks first, since any of
/// them would abort.
pub(crate) fn check_available(bytes: usize) -> Result<()> {
    let mut room = Vec::<u8>::new();
    room.try_reserve_exact(bytes)?;
    // An allocation that is never used may otherwise be optimised away.
    drop(std::hint::black_box(room));
    Ok(())
}

const LISTED: usize = 40;

fn mebibytes(bytes: f64) -> impl std::fmt::Display {
    let amount = bytes / f64::from(1 << 20);
    std::fmt::from_fn(move |f| match amount {
        ..10.0 => write!(f, "{amount:.3}"),
        ..1e9 => write!(f, "{amount:.0}"),
        _ => write!(f, "{amount:.1e}"),
    })
}

fn quoted(names: &[String], separator: &str) -> String {
    names.iter().map(|name| format!("{name:?}")).collect::<Vec<_>>().join(separator)
}

fn rest(count: usize) -> String {
    if count > LISTED { format!(" and {} more", count - LISTED) } else { String::new() }
}

fn some_of(names: &[String]) -> String {
    quoted(&names[..names.len().min(LISTED)], ", ") + &rest(names.len())
}

fn assignments(pairs: &[(String, String)]) -> String {
    let shown = pairs
        .iter()
        .take(LISTED)
        .map(|(name, value)| format!("{}={}", name.escape_debug(), value.escape_debug()));
    shown.collect::<Vec<_>>().join(", ") + &rest(pairs.len())
}

fn why_none(reasons: &[String]) -> String {
    if reasons.is_empty() { "there are no spans".into() } else { reasons.join("; ") }
}

fn given(parents: &[(String, String)]) -> String {
    if parents.is_empty() { String::new() } else { format!(" given {}", assignments(parents)) }
}
