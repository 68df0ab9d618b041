use predict_core::jobs::JobRecord;

/// A job in a scheduler's queue. A plain [`JobRecord`] converts to one that waits its turn.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Queued<'a> {
    /// The job, as the predictor was told of it.
    pub record: &'a JobRecord,
    /// The scheduler's priority for it. Higher goes first, and equals go in submit order.
    pub priority: u32,
    /// What keeps it from starting, if it waits.
    pub waits_for: WaitsFor,
}

/// What keeps a waiting job from starting, as its scheduler says.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum WaitsFor {
    /// Room on the machine, or the jobs ahead of it.
    #[default]
    Turn,
    /// Something that passes and is not simulated, such as a reservation or a licence. The job gets
    /// the learned wait alone.
    Other,
    /// Someone to change the job or the site. The job gets no times.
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
}

impl<'a> From<&'a JobRecord> for Queued<'a> {
    fn from(record: &'a JobRecord) -> Self {
        Self { record, priority: 0, waits_for: WaitsFor::Turn }
    }
}
