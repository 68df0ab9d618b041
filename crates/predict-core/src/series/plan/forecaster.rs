use core::ops::RangeInclusive;

use super::PlanError;
use crate::Probability;
use crate::series::{Alpha, Calibrated, Error, Model, ModelKind, ModelSettings};

/// How to forecast a whole series. The defaults suit any series.
///
/// ```
/// use predict_core::series::{Forecaster, Extent};
///
/// let mut forecaster = Forecaster::default();
/// forecaster.horizon = Extent::Seconds(6.0 * 3_600.0);
/// let load = |hour: u32| if (9..18).contains(&(hour % 24)) { 80.0 } else { 20.0 };
/// let rows = (0..24 * 14).map(|hour| (f64::from(3_600 * hour), Some(load(hour))));
///
/// let fitted = forecaster.plan(rows, true)?.fit()?;
/// assert_eq!(fitted.period(), Some(24));
/// assert!(fitted.outlook(6).forecast.unwrap() < 25.0);
/// # Ok::<(), predict_core::series::PlanError>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Forecaster {
    /// The predictor. The default is `auto`.
    pub model: ModelKind,
    /// As [`ModelSettings::window`].
    pub window: usize,
    /// As [`ModelSettings::alpha`].
    pub alpha: Option<Alpha>,
    /// The seasonal cycle. By default it is a day or a week, as the timestamps and values show.
    pub period: Option<Extent>,
    /// How far ahead to forecast and score. The default is one row.
    pub horizon: Extent,
    /// The share of values that intervals contain. The default is 90%.
    pub level: Probability,
    /// Takes the rows as they are, and finds no period and no missing rows from the timestamps.
    pub by_row: bool,
    /// The number of first rows that are left out of scores.
    pub warm_up: usize,
}

impl Default for Forecaster {
    fn default() -> Self {
        Self {
            model: ModelKind::default(),
            window: ModelSettings::default().window,
            alpha: None,
            period: None,
            horizon: Extent::Rows(1),
            level: Probability::P90,
            by_row: false,
            warm_up: 0,
        }
    }
}

impl Forecaster {
    /// Checks, before there is a series, the settings that the predictor `kind` uses.
    ///
    /// # Errors
    /// A setting that is out of range.
    pub fn check(&self, kind: ModelKind) -> Result<(), Error> {
        self.build(kind, self.settings()).map(drop)
    }

    /// The settings that need no timestamps.
    pub(super) fn settings(&self) -> ModelSettings {
        ModelSettings::default()
            .with_window(self.window)
            .with_alpha(self.alpha)
            .with_period(self.period.and_then(Extent::stated_rows))
            .with_horizon(self.horizon.stated_rows().unwrap_or(1))
    }

    /// The predictor `kind` with intervals. An EWMA that is only there for comparison keeps its
    /// default where the filters are told to choose their own α.
    pub(super) fn build(
        &self,
        kind: ModelKind,
        mut settings: ModelSettings,
    ) -> Result<Calibrated<Model>, Error> {
        if kind == ModelKind::Ewma && self.model != kind {
            settings.alpha.take_if(|alpha| !matches!(alpha, Alpha::Fixed(a) if *a > 0.0));
        }
        Calibrated::with_horizon(kind.build(&settings)?, self.level, settings.horizon)
    }
}

/// A horizon or a period.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Extent {
    /// A number of rows.
    Rows(usize),
    /// A length of time, which is rounded to whole rows at the series' usual pace.
    Seconds(f64),
}

impl Extent {
    fn stated_rows(self) -> Option<usize> {
        match self {
            Self::Rows(rows) => Some(rows),
            Self::Seconds(_) => None,
        }
    }

    /// The nearest number of rows that are `step` seconds apart.
    pub(super) fn rows(
        self,
        setting: &'static str,
        step: Option<f64>,
        allowed: RangeInclusive<usize>,
    ) -> Result<usize, PlanError> {
        let seconds = match self {
            Self::Rows(rows) => return Ok(rows),
            Self::Seconds(seconds) => seconds,
        };
        let step = step.ok_or(PlanError::NoPace { setting })?;
        let rows = if seconds > 0.0 { (libm::round(seconds / step) as usize).max(1) } else { 0 };
        if allowed.contains(&rows) {
            Ok(rows)
        } else {
            Err(PlanError::Extent { setting, seconds, step, rows, allowed })
        }
    }
}
