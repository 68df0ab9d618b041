//! What every tree model shares: one binning, one gradient format and one split finder.

mod bins;
mod borders;
mod gradient;
mod histogram;
mod partition;

pub(crate) use bins::{Binned, Block};
pub(crate) use borders::BinFinder;
pub(crate) use gradient::{CHUNK, Gradient, Scale, sum_of_magnitudes};
pub(crate) use histogram::{Candidate, Gains, Histogram, Penalty};
pub(crate) use partition::partition;
