use std::collections::BTreeMap;

use sched_sim::fit::{Agreement, Obstacle, Suspect};
use sched_sim::logged::{Reason, Waited};
use sched_sim::{Machine, Rejection};

use super::{Caveat, ForecastQuality, Gains, WasteSummary};
use crate::factor::FactorChoice;

/// What a log shows of its cluster.
#[derive(Debug)]
#[non_exhaustive]
pub struct Findings<'log> {
    /// The site that was simulated.
    pub machine: Machine,
    /// What a site factor would change, or why the log cannot say.
    pub gains: Result<Gains, Obstacle>,
    /// Whether the site's priorities were given, and not guessed from the log.
    pub has_real_priorities: bool,
    /// The site factor that `slurm watch --apply` would choose, which the gains are of. `None` where
    /// the priorities are guessed, or the description sets a factor.
    pub choice: Option<FactorChoice>,
    /// What a reader should know beside that, the most pressing first.
    pub caveats: Vec<Caveat>,
    /// How near the simulated site comes to the logged waits.
    pub agreement: Agreement,
    /// The same on the second half of the log, of a site that was fitted to the first half. `None`
    /// for a described site.
    pub held_out: Option<Agreement>,
    /// What may keep the simulation from the log, the likeliest first.
    pub suspects: Vec<Suspect>,
    /// How many jobs the site rejects, by the reason.
    pub rejections: BTreeMap<Rejection, usize>,
    /// The logged waiting of each partition by its reasons, with the most waiting first.
    pub why_jobs_waited: Vec<Waited>,
    /// What users asked for and did not use.
    pub waste: WasteSummary,
    /// How well runtimes are forecast, or why the log is too short to say.
    pub forecasts: Result<ForecastQuality<'log>, runtime_ml::Error>,
}

impl Findings<'_> {
    /// The seconds of logged waiting for each reason in all the partitions, the commonest first.
    pub fn waiting_by_reason(&self) -> Vec<(Reason, f64)> {
        let mut totals = BTreeMap::new();
        for (&reason, seconds) in self.why_jobs_waited.iter().flat_map(|waited| &waited.seconds) {
            *totals.entry(reason).or_insert(0.0) += seconds;
        }
        let mut totals: Vec<(Reason, f64)> = totals.into_iter().collect();
        totals.sort_by(|a, b| b.1.total_cmp(&a.1));
        totals
    }
}
