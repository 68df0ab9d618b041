//! What limits the findings.

use sched_sim::fit::{Obstacle, Suspect};

use super::{Findings, Report};

/// How many suspects explain a mismatch.
const LIKELIEST_SUSPECTS: usize = 3;
/// A shorter log has too few weekends and deadlines to be typical.
const TYPICAL_SECONDS: f64 = 28.0 * 86_400.0;
/// A larger share of jobs that never ran is a queue that the simulation lacks.
const MAX_UNRUN_SHARE: f64 = 0.03;

/// Something that limits what the [`Findings`] can be taken to mean.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Caveat {
    /// Many jobs never ran or had not ended, so the real queue was longer than the simulated one.
    Unrun {
        /// How many.
        jobs: u64,
        /// Their share of all the jobs.
        share: f64,
    },
    /// A likely cause of a mismatch or, where the site matches, a reason to doubt the gain.
    Suspect(Suspect),
    /// The site may have rules that a log does not show, and that its configuration would.
    UnknownRules,
    /// The log is so short that jobs which ran across its ends may be missing from it.
    CutEnds,
    /// The log covers too little time to be typical.
    ShortLog {
        /// About how much it covers.
        seconds: f64,
    },
}

impl Report<'_> {
    pub(super) fn caveats(&self, findings: &Findings<'_>, jobs: usize) -> Vec<Caveat> {
        let mut caveats = Vec::new();
        let share = self.unrun_jobs as f64 / (self.unrun_jobs as f64 + jobs as f64);
        if share > MAX_UNRUN_SHARE {
            caveats.push(Caveat::Unrun { jobs: self.unrun_jobs, share });
        }
        let (agreement, suspects) = (&findings.agreement, findings.suspects.iter().copied());
        match findings.gains {
            Ok(_) => {
                caveats.extend(suspects.filter(is_grave).map(Caveat::Suspect));
                let seconds = agreement.period * agreement.periods.len() as f64;
                if seconds < TYPICAL_SECONDS {
                    caveats.push(Caveat::ShortLog { seconds });
                }
            }
            Err(Obstacle::Mismatch) => {
                caveats.extend(suspects.take(LIKELIEST_SUSPECTS).map(Caveat::Suspect));
                caveats.push(Caveat::UnknownRules);
            }
            Err(Obstacle::TooShort { .. } | Obstacle::TooFewJobs { .. }) if agreement.jobs > 0 => {
                caveats.push(Caveat::CutEnds);
            }
            Err(_) => {}
        }
        caveats
    }
}

/// Whether it is worth a warning even where the site matches the log.
fn is_grave(suspect: &Suspect) -> bool {
    matches!(suspect, Suspect::NoLimits(_) | Suspect::Rejected(_) | Suspect::LittleUsable(..0.75))
}
