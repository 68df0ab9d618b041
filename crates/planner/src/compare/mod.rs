//! How policies, predictors or sites compare on one log.
//!
//! Schedules are chaotic, so one run says little. A [`Replay`] repeats the log with its submissions
//! moved by up to a minute, and gives every [`Contender`] the same versions.
//!
//! ```
//! use std::num::NonZeroUsize;
//!
//! use planner::Unwatched;
//! use planner::compare::{Contender, Estimates, PolicyChoice, Replay};
//! use sched_sim::policy::Backfilling;
//! use sched_sim::{Settings, Workload};
//!
//! let jobs = Workload { jobs: 1_000, ..Workload::default() }.generate()?;
//! let mine = PolicyChoice::own("mine", || Backfilling::easy_sjbf().reserve_by_limits());
//! let contenders = [Contender::EASY, Contender::new(mine, Estimates::LastTwo)];
//!
//! let replay = Replay::new(Settings::new(256)).with_repeats(NonZeroUsize::new(5).unwrap());
//! for result in replay.compare(&jobs, &contenders, &Unwatched)?.results {
//!     let wait = result.over_repeats.mean_wait;
//!     println!("{}: {:.0} ± {:.0} s", result.contender, wait.mean, wait.margin.unwrap());
//! }
//! # Ok::<(), planner::Error>(())
//! ```

mod classes;
mod contender;
mod paired;
mod policies;
mod replay;
mod sites;

pub use classes::{Breakdown, JobClass};
pub use contender::{Contender, Estimates, Own, PolicyChoice};
pub(crate) use paired::RunFigures;
pub use paired::{Changes, ClassChange, WhoPays};
pub use policies::{ClassMetrics, Comparison, ContenderResult, OverRepeats};
pub use replay::Replay;
pub(crate) use replay::Runner;
pub use sites::{BothWays, SiteChange, SiteComparison};

/// Implements `Serialize` as the text that a type displays.
macro_rules! serialize_as_text {
    ($($name:ty),*) => {$(
        #[cfg(feature = "serde")]
        impl serde::Serialize for $name {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_str(self)
            }
        }
    )*};
}

serialize_as_text!(PolicyChoice, Estimates, JobClass);
