//! Response times from distributed traces: workflows and pools of workers are recovered from the
//! spans, and the recorded requests are replayed through them.
//!
//! ```
//! use bayes_net::kert::{Query, ResponseModel};
//! use bayes_net::spans::{Span, Spans, TraceModel};
//!
//! const MS: i64 = 1_000_000;
//! let mut spans = Spans::new();
//! for trace in 0..100 {
//!     let database = (40 + trace as i64 % 21) * MS;
//!     spans.push(Span::new(trace, 1, "gateway", "GET /", 0, database + 10 * MS))?;
//!     spans.push(Span::new(trace, 2, "cache", "get", 5 * MS, 30 * MS).child_of(1))?;
//!     spans.push(Span::new(trace, 3, "database", "select", 5 * MS, database).child_of(1))?;
//! }
//! let model = TraceModel::fit(&spans)?;
//!
//! // The cache runs beside the database, so it limits what a faster database can gain.
//! let faster = model.endpoints()[0].query(&Query::new().scale("database", 0.1))?;
//! assert!((faster.response().mean() - 0.040).abs() < 1e-9);
//! # Ok::<(), bayes_net::Error>(())
//! ```
//!
//! | To | Use |
//! |---|---|
//! | collect spans | [`Spans`] |
//! | recover each endpoint's workflow, and see what was set aside | [`TraceModel`] and [`Census`] |
//! | ask what if a service were faster | [`EndpointModel`], a [`ResponseModel`](crate::kert::ResponseModel) |
//! | see the queues; change the load or the workers | [`Pool`]; [`Change`] and [`TraceModel::what_if`] |
//! | state a sampling rate, a pool's size today or a timeout | [`Known`] and [`TraceModel::fit_knowing`] |
//! | learn how far an answer holds, or why there is none | [`Standing`] and [`Decline`] |
//! | ask all of that at once, as `latency what-if` does | [`WhatIf`] and [`TraceModel::study`] |
//! | see the workflow | [`CallTree`], or [`Shape`] for the hand-written kind of workflow |
//! | find what made a period slow or unreliable | [`Diagnosis`], and each [`Suspect`]'s [`Cause`] |
//! | estimate a service that sent no spans | [`SilentService`] |
//!
//! Spans are timed in nanoseconds. Every result is in seconds.

mod assembly;
mod call;
mod census;
mod diagnosis;
mod identity;
mod model;
mod queues;
mod recovery;
mod silent;
mod span;
mod study;
mod timing;

pub use census::{Census, Count, Irregularity};
pub use diagnosis::{
    Cause, Diagnosis, ExtraCalls, QueueReason, Queueing, Rise, Slowdown, Stalls, Suspect, Verdict,
};
pub use model::{
    CallSite, CallTree, EndpointModel, HighestLoad, Outcome, PoolCall, Shape, TraceModel,
};
pub use queues::{
    Balance, Bound, Change, Decline, Known, Pool, PoolKind, PoolLoad, QueuePlace, Reason,
    ResponseRange, Standing,
};
pub use silent::SilentService;
pub use span::{Endpoint, MAX_DEPTH, MAX_SPANS, SamplingRate, Span, SpanKind, Spans};
pub use study::{EndpointStudy, Method, Study, WhatIf};

const NANOSECONDS: f64 = 1e9;
/// In place of a position, where there is none.
const NONE: u32 = u32::MAX;
