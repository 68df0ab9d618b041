//! Runtimes so far past their requests or their bounds that they are more likely faults in the records.

use predict_core::jobs::{Label, Seconds, Submission};

use super::tuning::overruns::*;
use crate::online::RecentMap;

/// For each user who has had one, for how many more of their jobs another is believed.
#[derive(Clone, Debug, Default)]
pub(super) struct Overruns(pub(super) RecentMap<Option<Label>, u8, 4_000>);

impl Overruns {
    /// Whether to learn from a runtime. An absurd one is believed only if the user had another
    /// lately, as they will where limits are not enforced.
    pub(super) fn believe(
        &mut self,
        job: &Submission,
        bound: Option<Seconds>,
        runtime: Seconds,
    ) -> bool {
        let most =
            job.limit().map(|limit| limit * PAST_REQUEST).or(bound.map(|bound| bound * PAST_BOUND));
        if most.is_some_and(|most| runtime > most + ABSURD_GRACE) {
            return std::mem::replace(self.0.change(job.user, || 0), TRUSTED_JOBS) > 0;
        }
        if let Some(trust) = self.0.get_mut(&job.user) {
            *trust = trust.saturating_sub(1);
        }
        true
    }
}
