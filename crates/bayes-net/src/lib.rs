//! Bayesian networks, and models of a workflow's response time that are built on them.
//!
//! - [`discrete`]: tables of probabilities, with exact inference by a junction tree, sampling and
//!   learning.
//! - [`gaussian`]: linear-Gaussian networks, with exact conditioning and learning.
//! - [`kert`]: KERT-BN, a network derived from a [`Workflow`]. It estimates services that report
//!   nothing, and what speeding one up would gain.
//! - `spans`: response times from distributed traces, and which service made a period slow.
//!
//! ```
//! use bayes_net::Dag;
//! use bayes_net::discrete::{Cases, DiscreteLearner, JunctionTree, Variable};
//!
//! let mut cases = Cases::new([Variable::new("load", ["low", "high"])?, Variable::new("slow", ["no", "yes"])?])?;
//! cases.push(&[Some("low"), Some("no")])?;
//! cases.push(&[Some("high"), Some("yes")])?;
//! cases.push(&[None, Some("yes")])?;
//!
//! let dag = Dag::new(["load", "slow"], [("load", "slow")])?;
//! let network = DiscreteLearner::default().fit(&dag, &cases)?;
//! let marginals = JunctionTree::compile(&network)?.condition(&[("slow", "yes")])?;
//! assert!(marginals.probability("load", "high")? > 0.7);
//! # Ok::<(), bayes_net::Error>(())
//! ```
//!
//! The crate does no I/O and reads no clock. Whatever is random takes a seed.
//!
//! | Feature | Adds |
//! |---|---|
//! | `traces`, on by default | the module `spans` |
//! | `serde` | saving and loading networks, workflows, models and agents; loading checks them as construction does |
//! | `parallel` | threads, through rayon, for learning and for KERT-BN sampling; results do not change |

mod dag;
pub mod discrete;
mod error;
pub mod gaussian;
mod k2;
pub mod kert;
mod math;
mod names;
mod parallel;
mod random;
#[cfg(feature = "traces")]
pub mod spans;
mod table;
mod workflow;

pub use dag::Dag;
pub use error::{Error, MEMORY_LIMIT, Result};
pub use k2::K2;
pub use predict_core::{Cancelled, InvalidProbability, Probability, Progress};
pub use table::Table;
pub use workflow::{Flow, Resource, Workflow};

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;
