//! Predictors that observe a series one value at a time.
//!
//! Start with [`Auto`], which tunes itself. The others are for when you know your series, or want
//! the models of *Resource Profiling and Performance Modeling for Distributed Scientific Computing
//! Environments*, which these pages call the paper.
//!
//! | Predictor | Forecast |
//! |---|---|
//! | [`LastValue`] | the last value |
//! | [`MovingAverage`], [`WindowedMedian`] | the mean or the median of a window |
//! | [`Ewma`] | an exponentially weighted mean |
//! | [`StaticRegression`] | a line through all values |
//! | [`WindowedRegression`], [`TimedRegression`] | a line through a window, evenly spaced or not |
//! | [`AlphaFilter`]: [`Afmv`], [`Afolr`] | another predictor, pulled towards the newest value |
//! | [`SeasonalSmoother`] | a level plus a cycle |
//! | [`SeasonalMedian`] | the last cycle, or the median of the last few |
//! | [`DampedTrend`] | a level, a cycle and a lasting rise or fall |
//! | [`Autoregression`], [`ShortRange`] | a fitted function of the last values |
//! | [`Mixture`] | a blend of other predictors, or the best of them |
//!
//! [`Growth`] says when a series will be full. [`Calibrated`] adds intervals to any predictor.
//! [`Backtest`] scores one, and [`conformance`] tests your own. [`Cadence`] finds the day and the
//! week in timestamps. For a whole series with its timestamps, [`Forecaster`] does all of that.
//!
//! Every predictor takes and returns `f32` or `f64`, and keeps its state in `f64` for both. None
//! allocates after construction. A value that is not finite, or beyond [`MAX_MAGNITUDE`], is
//! refused and changes nothing. With the `serde` feature, a loaded predictor goes on with the same
//! bits as the saved one, and a damaged state is refused.

mod alpha;
mod auto;
mod autoregression;
mod backtest;
mod band;
mod cadence;
mod calibrated;
pub mod conformance;
mod crossing;
mod error;
mod ewma;
mod filter;
mod growth;
mod horizon;
mod last_value;
mod median;
mod member;
mod mixture;
mod model;
mod moving_average;
pub(crate) mod number;
mod plan;
mod predictor;
mod regression;
#[cfg(feature = "serde")]
pub(crate) mod saved;
mod seasonal;
mod seasonal_median;
mod short_range;
mod sliding;
mod spacing;
mod trend;

pub use alpha::Alpha;
pub use auto::{Auto, AutoSettings};
pub use autoregression::Autoregression;
pub use backtest::{Backtest, Score};
pub use cadence::{Cadence, missed_steps};
pub use calibrated::{Calibrated, Interval, Outlook};
pub use crossing::{Crossing, Direction};
pub use error::Error;
pub use ewma::Ewma;
pub use filter::{Afmv, Afolr, AlphaFilter};
pub use growth::{Answer, Course, Growth, Pattern, Reach, Resets, Shortfall, Waypoint};
pub use horizon::MAX_HORIZON;
pub use last_value::LastValue;
pub(crate) use median::SortedWindow;
pub use median::WindowedMedian;
pub use member::Member;
pub use mixture::{Mixture, MixtureSettings, Rule};
pub use model::{Model, ModelKind, ModelSettings};
pub use moving_average::MovingAverage;
pub use number::{MAX_MAGNITUDE, MAX_WINDOW};
pub use plan::{Comparison, Extent, Fitted, Forecaster, Plan, PlanError, Replay, Row, Timeline};
pub use predictor::{Predictor, TimedPredictor};
pub use regression::{StaticRegression, TimedRegression, WindowedRegression};
pub use seasonal::SeasonalSmoother;
pub use seasonal_median::SeasonalMedian;
pub use short_range::ShortRange;
pub use spacing::evenly_spaced;
pub use trend::{DampedTrend, Trend};
