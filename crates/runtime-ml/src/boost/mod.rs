//! Gradient boosting on oblivious trees, for any table.
//!
//! An oblivious tree asks one question a level, so a prediction is a few byte comparisons that
//! form an index into a flat table of leaves. Categories are handled natively, through ordered
//! target statistics of the columns and of their combinations (Prokhorenkova et al., "CatBoost:
//! unbiased boosting with categorical features", NeurIPS 2018).
//!
//! ```
//! use runtime_ml::boost::BoosterParams;
//! use runtime_ml::{Table, Unwatched};
//!
//! let table = Table::new(1000)
//!     .with_numeric_column("size", (0..1000).map(|row| row % 5))?
//!     .with_categorical_column("user", (0..1000).map(|row| ["ada", "bob"][row % 2]))?;
//! let targets: Vec<f64> = (0..1000).map(|row| f64::from(row % 5 + 100 * (row % 2))).collect();
//!
//! let model = BoosterParams::default().check()?.fit(&table, &targets, &mut Unwatched)?;
//! let new = Table::new(1).with_categorical_column("user", ["bob"])?.with_numeric_column("size", [3])?;
//! assert!((model.predict(&new)?[0] - 103.0).abs() < 1.0);
//! assert_eq!(model.importance()[0].column, "user");
//! # Ok::<(), runtime_ml::Error>(())
//! ```

mod categories;
mod dataset;
mod fit;
mod forest;
mod grow;
mod importance;
mod lanes;
mod loss;
mod model;
mod params;
mod quantile_fit;
mod quantiles;
mod residuals;
mod routes;
#[cfg(feature = "serde")]
mod saved;
#[cfg(target_arch = "x86_64")]
mod shuffle;
mod validation;

pub use dataset::Dataset;
pub use fit::Booster;
pub use importance::ColumnImportance;
pub use loss::Loss;
pub use model::BoostedTrees;
pub use params::BoosterParams;
pub(crate) use quantile_fit::{QuantileData, QuantileParams};
pub(crate) use quantiles::{Lanes, MEAN, QuantileTrees, total};
pub use validation::EarlyStopped;
#[cfg(feature = "study")]
pub(crate) use {categories::CategoryEncoder, loss::Rows, loss::prediction};
#[cfg(feature = "serde")]
pub(crate) use {quantiles::QuantileTree, routes::Threshold, routes::have_few_borders};
