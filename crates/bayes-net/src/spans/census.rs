use std::collections::BTreeMap;
use std::fmt;

use super::MAX_DEPTH;

/// Why spans were set aside, or how they were mended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Irregularity {
    /// Another span of the trace has the same id. The longest is kept.
    Duplicate,
    /// The span has no start or no duration. Its children go to the span above it.
    Untimed,
    /// A span of the trace ends before it starts. The whole trace is set aside.
    NegativeDuration,
    /// A span of the trace is its own ancestor. The whole trace is set aside.
    Cycle,
    /// The trace nests deeper than [`MAX_DEPTH`]. The whole trace is set aside.
    TooDeep,
    /// The span, or one above it, has a parent that is missing and has no stand-in.
    MissingParent,
    /// Kept: its parent is missing, and it was put under the span above that parent.
    Adopted,
    /// Kept: its trace has no root, and it stands in as one.
    StandInRoot,
    /// Kept: it was recorded beside a span that only wraps it, and was put inside that span.
    Wrapped,
}

impl Irregularity {
    /// Whether such spans are left out of the model.
    pub fn sets_aside(self) -> bool {
        !matches!(self, Self::Adopted | Self::StandInRoot | Self::Wrapped)
    }
}

impl fmt::Display for Irregularity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Duplicate => "duplicate",
            Self::Untimed => "no start or duration",
            Self::NegativeDuration => "negative duration in the trace",
            Self::Cycle => "parent cycle in the trace",
            Self::TooDeep => return write!(f, "trace nested more than {MAX_DEPTH} deep"),
            Self::MissingParent => "missing parent",
            Self::Adopted => "missing parent, put under the span above it",
            Self::StandInRoot => "missing parent, taken as the root",
            Self::Wrapped => "put inside the sibling that wraps it",
        })
    }
}

/// How often an [`Irregularity`] occurred.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Count {
    /// The number of spans.
    pub spans: usize,
    /// The lowest id of a trace that has it.
    pub example: u128,
}

/// What became of the spans that a model was given.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Census {
    /// The spans given.
    pub spans: usize,
    /// The requests made of them.
    pub requests: usize,
    /// The spans that were set aside or mended, by reason.
    pub irregular: BTreeMap<Irregularity, Count>,
}

impl Census {
    /// The number of spans that the model leaves out.
    pub fn set_aside(&self) -> usize {
        let counts = self.irregular.iter().filter(|(reason, _)| reason.sets_aside());
        counts.map(|(_, count)| count.spans).sum()
    }

    pub(super) fn add(&mut self, reason: Irregularity, spans: usize, trace: u128) {
        if spans > 0 {
            let count = self.irregular.entry(reason).or_insert(Count { spans: 0, example: trace });
            *count = Count { spans: count.spans + spans, example: count.example.min(trace) };
        }
    }

    pub(super) fn reasons(&self) -> Vec<String> {
        let reason = |(reason, Count { spans, example }): (&Irregularity, &Count)| {
            format!("{reason} ({spans} spans, as in trace {example:016x})")
        };
        self.irregular.iter().map(reason).collect()
    }
}
