use std::borrow::Cow;

use predict_core::jobs::{JobRecord, Submission};

/// A job in a scheduler's queue. A plain [`JobRecord`] converts to one that waits its turn.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Queued<'a> {
    /// The job, as the predictor was told of it.
    pub record: &'a JobRecord,
    /// What is simulated: the record's submission, or a fuller one. Its dependencies name jobs by
    /// [`Live::job_id`](runtime_ml::live::Live::job_id).
    pub request: Cow<'a, Submission>,
    /// The scheduler's priority for it. Higher goes first, and equals go in submit order.
    pub priority: u32,
    /// What keeps it from starting, if it waits.
    pub waits_for: WaitsFor,
    /// A part of its request that `request` cannot express. The job then gets a bound and no times.
    pub not_modelled: Option<String>,
    /// The name of each node that it is on, with its CPUs there. With none, the simulation chooses.
    pub nodes: Vec<(String, u32)>,
    /// Whether it has started and is suspended, so that it holds all but its CPUs.
    pub is_suspended: bool,
}

/// What keeps a waiting job from starting, as its scheduler says.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum WaitsFor {
    /// Room on the machine or within a limit, the jobs ahead of it, or its begin time.
    #[default]
    Turn,
    /// Something that only a simulation can time: another job, a licence, or certain nodes.
    Condition,
    /// Something that passes and is not modelled, in the scheduler's words.
    Other(String),
    /// Someone to change the job or the site.
    Change,
}

impl Queued<'_> {
    /// Sets [`priority`](Self::priority).
    #[must_use]
    pub fn with_priority(self, priority: u32) -> Self {
        Self { priority, ..self }
    }

    /// Sets [`waits_for`](Self::waits_for).
    #[must_use]
    pub fn waiting_for(self, waits_for: WaitsFor) -> Self {
        Self { waits_for, ..self }
    }

    /// Adds to the [`nodes`](Self::nodes) that it is on.
    #[must_use]
    pub fn on(mut self, node: impl Into<String>, cpus: u32) -> Self {
        self.nodes.push((node.into(), cpus));
        self
    }
}

impl<'a> From<&'a JobRecord> for Queued<'a> {
    fn from(record: &'a JobRecord) -> Self {
        Self {
            record,
            request: Cow::Borrowed(&record.submission),
            priority: 0,
            waits_for: WaitsFor::Turn,
            not_modelled: None,
            nodes: Vec::new(),
            is_suspended: false,
        }
    }
}
