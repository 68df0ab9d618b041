//! Sites with other priorities that explain a log about as well as the best one.

use super::Agreement;
use super::search::{Search, Trial};
use crate::site::Weights;
use crate::{Error, Machine};

/// The weights of age, fair share and size in the kinds of priority that sites commonly have.
const PRIORITIES: [[u32; 3]; 5] = [
    [10_000, 0, 0],
    [1_000, 10_000, 0],
    [10_000, 10_000, 0],
    [3_000, 0, 10_000],
    [3_000, 10_000, 10_000],
];
/// EASY backfilling, and nearly all jobs as in Slurm.
const RESERVATIONS: [u32; 2] = [30, 1];
/// More would only cost time, since they repeat the others' priorities.
const MOST_RIVALS: usize = 5;

/// Another site that may be the real one.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Rival {
    /// Its [`site`](Machine::site) is the description.
    pub machine: Machine,
    /// How it does on the log.
    pub agreement: Agreement,
}

/// A loss that the log cannot tell from `least`. Schedules are chaotic, so even the true site has some.
fn tolerated(least: f64) -> f64 {
    1.6 * least + 0.1
}

/// Tries the best site with each common priority, which may find a better one too.
pub(super) fn find(search: &mut Search<'_>) -> Result<Vec<Rival>, Error> {
    let Some(first) = search.best.clone() else { return Ok(Vec::new()) };
    search.renew_budget();
    let mut trials = vec![first.clone()];
    for reservations in RESERVATIONS {
        for [age, fair_share, size] in PRIORITIES {
            let mut site = first.site.clone();
            let weights = &mut site.priority;
            (weights.age, weights.fair_share, weights.size) = (age, fair_share, size);
            (weights.expansion, weights.favour_small) = (0, false);
            site.scheduler.reservations = Some(reservations);
            if site != first.site {
                let least = search.best.as_ref().map_or(first.loss, |best| best.loss);
                trials.push(search.try_rival(&site, tolerated(least))?);
            }
        }
    }
    // A log shows which weights count far better than it shows their ratio.
    let best = search.best.clone().unwrap_or_else(|| first.clone());
    let Weights { age, fair_share, size, expansion, .. } = best.site.priority;
    if fair_share + size + expansion > 0 {
        for age in [age * 2, age / 2] {
            let mut site = best.site.clone();
            site.priority.age = age;
            trials.push(search.try_rival(&site, tolerated(best.loss))?);
        }
    }
    search.polish()?;
    let best = search.best.clone().unwrap_or(first);
    trials.sort_by(|a, b| a.loss.total_cmp(&b.loss));
    trials.retain(|trial| trial.loss <= tolerated(best.loss));
    // Priorities of another kind come before other ratios of the same weights.
    let mut kept = vec![&best];
    let likenesses: [fn(&Weights, &Weights) -> bool; 2] =
        [|a, b| kind(a) == kind(b), |a, b| a == b];
    for is_like in likenesses {
        for trial in &trials {
            if !kept.iter().any(|other| is_like(&other.site.priority, &trial.site.priority)) {
                kept.push(trial);
            }
        }
    }
    let rival = |trial: &Trial| {
        Ok(Rival {
            machine: Machine::new(&search.finished(trial))?,
            agreement: trial.agreement.clone(),
        })
    };
    kept.into_iter().skip(1).take(MOST_RIVALS).map(rival).collect()
}

/// Which weights count.
fn kind(weights: &Weights) -> [bool; 3] {
    [weights.fair_share, weights.size, weights.expansion].map(|weight| weight > 0)
}
