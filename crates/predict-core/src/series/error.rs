use alloc::string::String;

/// Why a predictor refused a value, a parameter or a saved state.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// An observation was NaN or infinite.
    #[error("expected a finite value, found {0}")]
    NotFinite(f64),
    /// An observation was larger than [`MAX_MAGNITUDE`](super::MAX_MAGNITUDE).
    #[error("expected a value between -1e60 and 1e60, found {0:e}")]
    TooLarge(f64),
    /// A number was outside the range that makes sense for it.
    #[error("expected {name} to be {expected}, found {found}")]
    OutOfRange {
        /// The parameter or quantity.
        name: &'static str,
        /// The range that is accepted.
        expected: &'static str,
        /// What was given.
        found: f64,
    },
    /// A timestamp was earlier than the one before it.
    #[error("expected a time of {latest} or later, found {found}")]
    TimeWentBack {
        /// The latest time seen.
        latest: f64,
        /// What was given.
        found: f64,
    },
    /// An EWMA was asked to choose its own α.
    #[error("expected the alpha of ewma to be a number; only afmv and afolr choose their own")]
    AlphaNotFixed,
    /// No model has this name.
    #[error("no model is named {0:?}")]
    UnknownModel(String),
    /// A saved state could not have come from a working predictor.
    #[error("the saved state is damaged: {0}")]
    DamagedState(&'static str),
}
