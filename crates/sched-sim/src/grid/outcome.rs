use predict_core::Probability;

use super::{Bag, Strategy, Trial};

/// How one strategy did with one bag, over all trials.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Outcome {
    /// The bag.
    pub bag: Bag,
    /// The strategy.
    pub strategy: Strategy,
    /// One run a trial. All outcomes have the same trials in the same order, so they can be paired.
    pub runs: Vec<Trial>,
}

impl Outcome {
    /// The makespan in seconds that the share `level` of trials stayed within; `None` if too many
    /// missed the deadline.
    pub fn makespan(&self, level: Probability) -> Option<u32> {
        let mut finished: Vec<u32> = self.runs.iter().filter_map(|run| run.makespan).collect();
        finished.sort_unstable();
        let rank = (level.get() * self.runs.len() as f64).ceil() as usize;
        finished.get(rank.saturating_sub(1)).copied()
    }

    /// The share of submissions that succeeded, averaged over trials. A trial in which nothing
    /// could be submitted counts as 0.
    pub fn success_rate(&self) -> f64 {
        let rate = |run: &Trial| run.succeeded as f64 / (run.succeeded + run.failed).max(1) as f64;
        self.runs.iter().map(rate).sum::<f64>() / self.runs.len() as f64
    }

    /// The number of trials that missed the deadline.
    pub fn unfinished(&self) -> usize {
        self.runs.iter().filter(|run| run.makespan.is_none()).count()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_missed_deadline_counts_as_the_longest_makespan() {
        let runs = [(Some(30), 0), (None, 30), (Some(10), 10), (Some(20), 0)]
            .map(|(makespan, failed)| Trial { makespan, succeeded: 10, failed });
        let bag = Bag { tasks: 10, seconds: 5 };
        let outcome = Outcome { bag, strategy: Strategy::Random, runs: runs.into() };
        assert_eq!(outcome.makespan(Probability::P50), Some(20));
        assert_eq!(outcome.makespan(Probability::P90), None);
        assert_eq!((outcome.success_rate(), outcome.unfinished()), (2.75 / 4.0, 1));
    }
}
