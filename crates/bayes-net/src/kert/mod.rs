//! KERT-BN: a Bayesian network of response time whose structure comes from a workflow, not from a
//! search.
//!
//! The method is that of Zhang, Bivens and Rezek (2007). Each service's time depends on those
//! immediately upstream. The response time D is the workflow's formula f(X), except in a share of
//! rows called the [`Leak`]. Only the services' own distributions are learned, so a model is cheap
//! to build and needs few rows.
//!
//! ```
//! use bayes_net::kert::{KertLearner, Query, ResponseModel};
//! use bayes_net::{Table, Workflow};
//!
//! let workflow: Workflow = "gateway + max(cache, database)".parse()?;
//! let mut times = Table::new(["gateway", "cache", "database", "D"])?;
//! for row in 0..90 {
//!     let [gateway, cache, database] = [5 + row % 2, 10 + row % 3, 40 + row % 5].map(f64::from);
//!     times.push(&[gateway, cache, database, gateway + cache.max(database)])?;
//! }
//! let model = KertLearner::continuous().fit(&workflow, &times)?;
//!
//! // pAccel: the response time if the database took half as long.
//! let faster = model.query(&Query::new().scale("database", 0.5))?;
//! assert!((faster.response().mean() - 26.5).abs() < 0.1);
//!
//! // dComp: the database reported nothing, but the rest did.
//! let seen = Query::new().given("gateway", 5.0).given("cache", 11.0).given("D", 50.0);
//! assert!((model.query(&seen)?.of("database")?.mean() - 45.0).abs() < 1e-6);
//!
//! // The cache is never on the critical path, so it is the last service worth speeding up.
//! assert_eq!(model.rank(&Query::new(), 0.5)?[2].service, "cache");
//! # Ok::<(), bayes_net::Error>(())
//! ```
//!
//! | To | Use |
//! |---|---|
//! | learn from a table | [`KertLearner`] |
//! | learn where the services run | [`Blueprint`], [`Agent`] and [`ResponseAgent`] |
//! | rebuild from recent rows | [`SlidingWindow`] |
//! | ask questions | [`ResponseModel`], [`Query`] and [`Distribution`] |
//! | compare with a network learned from data alone | [`NrtBn`], [`Score`] and [`violation_error`] |

mod agent;
mod answer;
mod baseline;
mod binned;
mod blueprint;
mod called;
mod distribution;
mod inference;
mod leak;
mod learner;
mod model;
mod query;
mod score;
mod window;

pub use agent::Agent;
pub use answer::{Answer, Opportunity, ResponseModel};
#[cfg(feature = "traces")]
pub(crate) use answer::{best_first, rank_by_queries};
pub use baseline::NrtBn;
pub use binned::Bins;
pub use blueprint::Blueprint;
pub use distribution::Distribution;
pub use leak::{Leak, ResponseAgent};
pub use learner::KertLearner;
pub use model::KertBn;
pub use query::{Query, SpeedUp};
#[cfg(feature = "traces")]
pub(crate) use query::{Resolved, check_factor};
pub use score::{Score, violation_error};
pub use window::{Rebuild, Schedule, SlidingWindow};
