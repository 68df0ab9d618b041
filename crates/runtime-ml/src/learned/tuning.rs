//! The constants of [`Learned`](super::Learned) that were chosen by experiment.
//!
//! *Identical* jobs have one user and one request. A *log time* is ln(seconds).
//!
//! Changing how a feature is computed changes what saved examples mean, so give such a feature a
//! new name as well. So it is with saved trees and what they are learned relative to: have
//! `SavedNames::trees` drop the old ones, and they are fitted anew on loading.

/// How a user's latest jobs vote on a new one's runtime.
pub(super) mod neighbours {
    /// The finished jobs that are kept of each user and of each category.
    pub(crate) const KEPT: usize = 64;
    /// What a vote keeps of its weight for each later identical job: in the short memory, and in
    /// the long one.
    pub(crate) const DECAY: [f32; 2] = [0.6, 0.92];
    /// In the batch memory, a vote counts half if its job was submitted this long before or after.
    pub(crate) const BATCH_SECONDS: f32 = 30.0;
    /// However unlike a later job is, it ages a vote as one of this likeness would.
    pub(crate) const LEAST_AGEING: f32 = 0.1;
    /// If a job has *twins*, earlier jobs of its name and request, the votes of all others together
    /// weigh at most this share of theirs.
    pub(crate) const BESIDE_TWINS: f32 = 0.9;
    /// While the trees are young, the median lies no farther than this outside its twins' log times.
    pub(crate) const PAST_TWINS: f32 = 0.1;
    /// The factor on two jobs' likeness if their time limits differ.
    pub(crate) const OTHER_REQUEST: f32 = 0.08;
    /// The same if their processor counts differ.
    pub(crate) const OTHER_SIZE: f32 = 0.2;
    /// The same if their names differ.
    pub(crate) const OTHER_NAME: f32 = 0.2;
    /// The same if their names differ in more than digits.
    pub(crate) const OTHER_FAMILY: f32 = 0.2;
    /// The same if their queues, memory or GPUs differ.
    pub(crate) const OTHER_RESOURCES: f32 = 0.5;
    /// The same if they are not of one array, or both of none.
    pub(crate) const OTHER_ARRAY: f32 = 0.5;
    /// The same if their users differ, as they may among the jobs of a category.
    pub(crate) const OTHER_USER: f32 = 0.3;
    /// The same for each category in which they differ.
    pub(crate) const OTHER_CATEGORY: f32 = 0.3;
    /// Votes within this much of a forecast's log time can draw it to them.
    pub(crate) const PULL_WIDTH: f32 = 0.6;
    /// What the votes weigh in all, under each memory.
    pub(crate) const PULL: [f32; 3] = [1.0, 1.0, 2.0];
    /// The forecast's own weight against those votes.
    pub(crate) const OWN_WEIGHT: f32 = 0.2;
    /// Votes revise a running job's forecast only if those beyond its age weigh this much.
    pub(crate) const LEAST_WEIGHT_TO_REVISE: f32 = 1.5;
}

/// How the caller's own numbers and categories are used.
pub(super) mod attributes {
    /// A name gives up its slot to a new one once this many submissions in a row have lacked it.
    pub(crate) const IDLE_SUBMISSIONS: u64 = 20_000;
    /// The weight of the latest job in what is known of an attribute.
    pub(crate) const RATE: f32 = 0.01;
    /// A number's scale is logarithmic down to this share of the first value that was seen.
    pub(crate) const ZERO_BELOW: f64 = 1e-8;
    /// Two jobs whose numbers are a standard deviation apart are 1 / (1 + this) as alike.
    pub(crate) const DISTANCE_COST: f32 = 1.0;
    /// How much the effect of a standard deviation is expected to vary between kinds of job.
    pub(crate) const EFFECT_VARIANCE: f32 = 0.1;
    /// The most that numbers move a vote's log time.
    pub(crate) const MOST_EFFECT: f32 = 12.0;
    pub(crate) const SWEEPS: usize = 2;
}

/// How quickly a group's summaries follow its jobs. A rate is the weight of the latest.
pub(super) mod history {
    pub(crate) const FAST_RATE: f32 = 0.3;
    pub(crate) const SLOW_RATE: f32 = 0.04;
    pub(crate) const SPREAD_RATE: f32 = 0.15;
    /// What the work done and the count of jobs stopped keep of themselves at each stop.
    pub(crate) const WORK_KEPT: f32 = 0.97;
    /// The share of its runtime that a running job is taken to have behind it.
    pub(crate) const SHARE_RUN: f32 = 0.5;
}

/// When the trees are fitted, and how.
pub(super) mod refit {
    use crate::boost::{Lanes, QuantileParams};

    /// Trees fitted to fewer jobs than this do worse than the history alone.
    pub(crate) const MIN_EXAMPLES: usize = 250;
    /// With fewer than this they are *young*: one odd example can still throw a forecast.
    pub(crate) const YOUNG_EXAMPLES: usize = 5_000;
    /// A refit is due when one in this many of the window's examples is new.
    pub(crate) const DUE_AT_ONE_IN: usize = 6;
    /// The jobs of a burst tend to end alike, so each weighs as its size to minus this power.
    pub(crate) const CROWDING: f32 = 0.4;
    /// A larger burst is sampled as if it had this many jobs.
    pub(crate) const LARGEST_CROWD: f32 = 128.0;
    /// The share of the jobs that waited which are learned as they looked at their start.
    pub(crate) const LEARNED_AT_START: f32 = 0.6;
    /// Quantiles up to this level are learned relative to the anchor, even in the greatest doubt.
    pub(crate) const LEVEL_OF_ANCHOR: f32 = 0.3;
    /// Those from 90% on, and the mean, are learned relative to a log time that is this share the
    /// request's, and for the rest the anchor.
    pub(crate) const REQUEST_IN_BOUND: f32 = 0.75;
    /// The mean is learned as a share of that time, which is cut off at this.
    pub(crate) const MOST_SHARE: f32 = 8.0;
    /// In the mean, an example weighs as that time to this power, and this much on average.
    pub(crate) const LENGTH_IN_MEAN: f32 = 0.5;
    pub(crate) const MEAN_WEIGHT: f32 = 0.2;

    const CENTRE: Lanes = [0.0, 0.25, 0.4, 0.25, 0.1, 0.0, 0.0, 0.0];
    const HIGH: Lanes = [0.0, 0.0, 0.0, 0.2, 0.3, 0.2, 0.3, 0.0];
    const MEAN: Lanes = [0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 1.0];
    pub(crate) const TREES: QuantileParams = QuantileParams {
        trees: 240,
        depth: 6,
        learning_rate: 0.3,
        l2: 12.0,
        smoothing: 0.2,
        least_part: 1_000,
        most_parts: 2,
        row_fraction: 0.5,
        feature_fraction: 0.3,
        renewal: 8,
        says: &[CENTRE, CENTRE, HIGH, CENTRE, CENTRE, MEAN, CENTRE],
    };
}

/// How the trees' answers and the history make one forecast.
pub(super) mod blend {
    use crate::online::Pace;

    /// The shares, in the expected runtime, of the trees' mean, of the plain mean of identical jobs
    /// and of the quantiles. The trees alone are thrown by bursts, and slow to see long jobs begin.
    pub(crate) const MEAN_SHARES: [f32; 3] = [0.4, 0.35, 0.25];
    /// The quantile of the votes that counts as a long run of such a job.
    pub(crate) const HIGH_VOTE: f32 = 0.9;
    /// With no trees and no request, the bound is this far above that in log time.
    pub(crate) const UNFITTED_SLACK: f32 = 1.0;
    /// Jobs do outrun their requests, but mostly by a grace period. So beyond the request a quantile
    /// rises at only this share of its pace, and the tail ends this far beyond in log time.
    pub(crate) const PACE_PAST_REQUEST: f32 = 0.15;
    pub(crate) const TAIL_PAST_REQUEST: f32 = 0.05;
    pub(crate) const CALIBRATION: Pace =
        Pace { site_step: 0.004, user_step: 0.005, least: -0.1, most: 3.0 };
}

/// Which runtimes are taken for faults in the records.
pub(super) mod overruns {
    use predict_core::jobs::Seconds;

    /// A runtime is absurd beyond this many times the request or, with none, the bound, and a grace.
    pub(crate) const PAST_REQUEST: i64 = 4;
    pub(crate) const PAST_BOUND: i64 = 200;
    pub(crate) const ABSURD_GRACE: Seconds = Seconds::new(600);
    /// After an absurd runtime, another is believed for this many of the user's jobs.
    pub(crate) const TRUSTED_JOBS: u8 = 32;
}

/// The life table that revises running jobs' forecasts.
pub(super) mod survival {
    pub(crate) const BINS: usize = 48;
    /// The bins cover log times from the median less this, to the median plus twice this.
    pub(crate) const REACH: f32 = 4.0;
    /// Forecasts are classed by how far their bound is above their median, with these borders.
    pub(crate) const SPREADS: [f32; 3] = [0.15, 0.6, 1.8];
    /// A bin's counts are halved when this many jobs have reached it, to follow the present.
    pub(crate) const MEMORY: f32 = 4_000.0;
    /// Until jobs have been seen, this share of those that reach a bin is taken to end in it.
    pub(crate) const PRIOR_HAZARD: f32 = 0.2;
}
