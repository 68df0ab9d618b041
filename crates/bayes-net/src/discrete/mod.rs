//! Networks whose variables each take one of a few named states.
//!
//! Build a [`DiscreteNetwork`] from tables or learn one from [`Cases`] with a [`DiscreteLearner`].
//! Compile it once into a [`JunctionTree`] for exact answers, or sample it when the tree would be
//! too large.
//!
//! ```
//! use bayes_net::discrete::{DiscreteNetwork, DiscreteNode, JunctionTree};
//!
//! let network = DiscreteNetwork::new([
//!     DiscreteNode::new("load", ["low", "high"], [0.8, 0.2]),
//!     DiscreteNode::new("slow", ["no", "yes"], [0.9, 0.1, 0.4, 0.6]).given(["load"]),
//! ])?;
//!
//! // Seeing slowness is evidence of load.
//! let seen = JunctionTree::compile(&network)?.condition(&[("slow", "yes")])?;
//! assert!((seen.probability("load", "high")? - 0.6).abs() < 1e-12);
//!
//! // Forcing slowness is not.
//! let forced = JunctionTree::compile(&network.intervene(&[("slow", "yes")])?)?.condition(&[])?;
//! assert!((forced.probability("load", "high")? - 0.2).abs() < 1e-12);
//! # Ok::<(), bayes_net::Error>(())
//! ```

mod cases;
mod junction;
mod learn;
mod marginals;
mod network;
mod sampling;
mod structure;
mod variable;

pub use cases::Cases;
pub use junction::JunctionTree;
pub use learn::{DiscreteLearner, Prior};
pub use marginals::Marginals;
pub use network::{DiscreteNetwork, DiscreteNode};
pub use sampling::WeightedMarginals;
pub use variable::Variable;
