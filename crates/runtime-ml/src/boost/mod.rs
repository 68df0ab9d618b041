//! Gradient boosting on oblivious trees, for any table.
//!
//! An oblivious tree asks one question a level, so a prediction is a few byte comparisons that
//! form an index into a flat table of leaves. Categories are handled natively, through ordered
//! target statistics of the columns and of their combinations (Prokhorenkova et al., "CatBoost:
//! unbiased boosting with categorical features", NeurIPS 2018).
//!
//! ```
//! use runtime_ml::boost::BoosterParams;
//! use runtime_ml::{Label, Table, Unwatched};
//!
//! let user = |row: usize| Some(Label::new(["ada", "bob"][row % 2]));
//! let table = Table::new(1000)
//!     .with_numbers((0..1000).map(|row| (row % 5) as f32).collect())?
//!     .with_categories((0..1000).map(user).collect())?;
//! let targets: Vec<f64> = (0..1000).map(|row| f64::from(row % 5 + 100 * (row % 2))).collect();
//!
//! let model = BoosterParams::default().check()?.fit(&table, &targets, &mut Unwatched)?;
//! let prediction = model.predict_row(&[3.0], &[Some(Label::new("bob"))])?;
//! assert!((prediction - 103.0).abs() < 1.0);
//! # Ok::<(), runtime_ml::Error>(())
//! ```

mod categories;
mod fit;
mod forest;
mod grow;
mod lanes;
mod loss;
mod model;
mod params;
mod quantiles;
#[cfg(feature = "serde")]
mod saved;
#[cfg(target_arch = "x86_64")]
mod shuffle;

pub use fit::Booster;
pub use loss::Loss;
pub use model::BoostedTrees;
pub use params::BoosterParams;
pub(crate) use quantiles::{Lanes, MEAN, QuantileData, QuantileParams, QuantileTrees};
#[cfg(feature = "study")]
pub(crate) use {categories::CategoryEncoder, loss::Rows, loss::prediction};
#[cfg(feature = "serde")]
pub(crate) use {forest::Split, quantiles::QuantileTree};
