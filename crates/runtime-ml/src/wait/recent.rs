use std::collections::VecDeque;

use predict_core::RuntimePredictor;
use predict_core::jobs::{Forecast, Label, Seconds, Submission, Wait, WaitPredictor};

use crate::online::RecentMap;

const KEPT: usize = 100;

/// The baseline: the latest 100 waits of the job's queue and class of size, or else of the site.
///
/// Its bound is their 90th percentile. It forecasts no runtimes.
#[derive(Clone, Debug, Default)]
pub struct RecentWaits {
    by_class: RecentMap<(Option<Label>, u32), VecDeque<f64>, 4_000>,
    site: VecDeque<f64>,
}

/// Each class spans a factor of four in processors.
fn class(job: &Submission) -> (Option<Label>, u32) {
    (job.queue, job.procs.max(1).ilog2() / 2)
}

impl RuntimePredictor for RecentWaits {
    fn forecast(&self, _: &Submission) -> Option<Forecast> {
        None
    }

    fn on_start(&mut self, job: &Submission, now: Seconds) {
        for waits in [self.by_class.change(class(job), VecDeque::new), &mut self.site] {
            waits.truncate(KEPT - 1);
            waits.push_front((now - job.earliest_start()).as_f64().max(0.0));
        }
    }
}

impl WaitPredictor for RecentWaits {
    fn wait(&self, job: &Submission, now: Seconds) -> Wait {
        Wait::of_eligible(job, now, || {
            let waited = (now - job.earliest_start()).as_f64();
            let recent = self.by_class.get(&class(job)).unwrap_or(&self.site);
            let mut left: Vec<f64> =
                recent.iter().map(|wait| wait - waited).filter(|&left| left >= 0.0).collect();
            left.sort_unstable_by(f64::total_cmp);
            let mean = left.iter().sum::<f64>() / left.len() as f64;
            Forecast::new(mean, *left.get(left.len() / 2)?, left[left.len() * 9 / 10])
        })
    }
}
