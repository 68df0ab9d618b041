//! Networks in which each variable is a linear function of its parents plus Gaussian noise.
//!
//! ```
//! use bayes_net::gaussian::{GaussianNetwork, GaussianNode};
//!
//! let network = GaussianNetwork::new([
//!     GaussianNode::new("load", 10.0, 4.0),
//!     GaussianNode::new("delay", 1.0, 1.0).with_parent("load", 0.5),
//! ])?;
//!
//! // Seeing a long delay is evidence of load; forcing one is not.
//! assert!((network.condition(&[("delay", 8.0)])?.mean("load")? - 12.0).abs() < 1e-12);
//! assert_eq!(network.intervene(&[("delay", 8.0)])?.condition(&[])?.mean("load")?, 10.0);
//! # Ok::<(), bayes_net::Error>(())
//! ```

mod expectation;
mod learn;
mod moments;
mod network;
mod posterior;
mod regression;
mod structure;

pub use learn::GaussianLearner;
pub(crate) use moments::{Moments, Regressors};
pub use network::{GaussianNetwork, GaussianNode};
pub use posterior::GaussianPosterior;
pub(crate) use regression::Linear;
