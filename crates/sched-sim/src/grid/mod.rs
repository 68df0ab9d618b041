//! Which sites of a grid should get a bag of tasks: the experiment of *Resource Profiling and
//! Performance Modeling for Distributed Scientific Computing Environments*, simulated.
//!
//! ```
//! use predict_core::series::{Alpha, AlphaFilter, MovingAverage};
//! use predict_core::{Probability, Unwatched};
//! use sched_sim::grid::{Background, Bag, Experiment};
//!
//! let afmv = AlphaFilter::new(MovingAverage::new(5)?, Alpha::Fitted)?;
//! let bags = vec![Bag { tasks: 1000, seconds: 50 }];
//! let experiment = Experiment { bags, trials: 5, ..Experiment::default() };
//! for outcome in experiment.run(&Background::generated(50)?, &afmv, &mut Unwatched)? {
//!     println!("{}: {:?} s", outcome.strategy, outcome.makespan(Probability::P50));
//! }
//! # Ok::<(), sched_sim::grid::Error>(())
//! ```
//!
//! # The model
//!
//! Its numbers are assumptions, not measurements of a real grid. Sites change once a minute.
//!
//! - **Free cores** come from a [`Background`], generated or from a log. Running tasks are not
//!   evicted, and our tasks do not displace other people's.
//! - **Overhead.** A task holds its core for an overhead as well as its work. A site's typical
//!   overhead is log-normal around 20 s, and drifts over hours.
//! - **Failures.** A site is up for about two days, then down for four hours on average. While down
//!   it accepts tasks and loses them. While up it loses about 1%. Both rates vary between sites.
//! - **Independence.** Size, overhead and failures are unrelated, also with a recorded background.
//! - **Probes** are empty tasks. They report the free cores, their wait and their response time, or
//!   fail. A site whose last two probes failed is not chosen.
//! - **The information service** reports, truthfully but late, which sites were up and their free
//!   cores.
//! - **The broker** deals tasks in turn to the chosen sites that have a free core. It repeats a lost
//!   task after a timeout, and never drops a site.

mod background;
mod bag;
mod error;
mod experiment;
mod outcome;
mod random;
mod selection;
mod site;

pub use background::Background;
pub use bag::{Bag, Trial};
pub use error::Error;
pub use experiment::Experiment;
pub use outcome::Outcome;
pub use selection::Strategy;

/// The most sites in a grid.
pub const MAX_SITES: usize = 2_000;

/// The seconds for which a site's state holds.
const STEP: u32 = 60;
const HOUR: u32 = 3_600;
