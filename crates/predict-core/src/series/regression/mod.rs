//! Least-squares lines through all of a series, or through a window of it.

mod moments;
mod timed;
mod whole;
mod windowed;

pub use timed::TimedRegression;
pub use whole::StaticRegression;
pub use windowed::WindowedRegression;
