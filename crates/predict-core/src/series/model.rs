//! The built-in predictors by name, for programs that choose one at run time.

use core::{fmt, str::FromStr};

use num_traits::Float;

use super::{
    Alpha, AlphaFilter, Error, Ewma, LastValue, Member, Mixture, MixtureSettings, MovingAverage,
    Predictor, Rule, SeasonalMedian, StaticRegression, Trend, WindowedMedian, WindowedRegression,
};

/// The name of a built-in predictor.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum ModelKind {
    /// `last`: [`LastValue`].
    Last,
    /// `lr`: [`StaticRegression`].
    Lr,
    /// `olr`: [`WindowedRegression`].
    Olr,
    /// `mv`: [`MovingAverage`].
    Mv,
    /// `afolr`: [`Afolr`](super::Afolr).
    Afolr,
    /// `afmv`: [`Afmv`](super::Afmv).
    Afmv,
    /// `ewma`: [`Ewma`].
    Ewma,
    /// `median`: [`WindowedMedian`].
    Median,
    /// `best`: whichever of the [standard members](Member::standard) has done best lately.
    Best,
    /// `auto`: the blend of the standard members.
    #[default]
    Auto,
    /// `seasonal`: [`SeasonalMedian::naive`], which with no period is the last value.
    Seasonal,
}

/// The parameters of the named predictors. Each uses those that concern it.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct ModelSettings {
    /// The window of `mv`, `olr`, `afmv`, `afolr` and `median`. The default is the paper's 5.
    pub window: usize,
    /// The α of `afmv` and `afolr`, which is fitted by default, and of `ewma`, which takes only a
    /// fixed one and defaults to 0.3.
    pub alpha: Option<Alpha>,
    /// The seasonal period of `auto`, `best` and `seasonal`, in steps. There is none by default.
    pub period: Option<usize>,
    /// How many steps ahead `auto` and `best` are tuned. The default is 1.
    pub horizon: usize,
    /// Whether `auto` and `best` have their members for far horizons, as by default. Without them
    /// they take a fraction of the memory, which suits thousands of sites forecast one step ahead.
    pub looks_far: bool,
}

impl ModelSettings {
    /// Sets [`window`](Self::window).
    #[must_use]
    pub fn with_window(self, window: usize) -> Self {
        Self { window, ..self }
    }

    /// Sets [`alpha`](Self::alpha).
    #[must_use]
    pub fn with_alpha(self, alpha: Option<Alpha>) -> Self {
        Self { alpha, ..self }
    }

    /// Sets [`period`](Self::period).
    #[must_use]
    pub fn with_period(self, period: Option<usize>) -> Self {
        Self { period, ..self }
    }

    /// Sets [`horizon`](Self::horizon).
    #[must_use]
    pub fn with_horizon(self, horizon: usize) -> Self {
        Self { horizon, ..self }
    }

    /// Sets [`looks_far`](Self::looks_far).
    #[must_use]
    pub fn with_looks_far(self, looks_far: bool) -> Self {
        Self { looks_far, ..self }
    }
}

impl Default for ModelSettings {
    fn default() -> Self {
        Self { window: 5, alpha: None, period: None, horizon: 1, looks_far: true }
    }
}

impl ModelKind {
    /// Every kind: the baseline, the paper's five, then the others.
    pub const ALL: &[Self] = &[
        Self::Last,
        Self::Lr,
        Self::Olr,
        Self::Mv,
        Self::Afolr,
        Self::Afmv,
        Self::Ewma,
        Self::Median,
        Self::Best,
        Self::Auto,
        Self::Seasonal,
    ];

    /// The name that [`FromStr`] reads, in any letter case.
    pub fn name(self) -> &'static str {
        match self {
            Self::Last => "last",
            Self::Lr => "lr",
            Self::Olr => "olr",
            Self::Mv => "mv",
            Self::Afolr => "afolr",
            Self::Afmv => "afmv",
            Self::Ewma => "ewma",
            Self::Median => "median",
            Self::Best => "best",
            Self::Auto => "auto",
            Self::Seasonal => "seasonal",
        }
    }

    /// Whether the predictor uses a period.
    pub fn is_seasonal(self) -> bool {
        matches!(self, Self::Auto | Self::Best | Self::Seasonal)
    }

    /// Builds the predictor.
    ///
    /// # Errors
    /// Fails if a setting that it uses is out of range.
    pub fn build<F: Float>(self, settings: &ModelSettings) -> Result<Model<F>, Error> {
        let &ModelSettings { window, alpha, period, horizon, looks_far } = settings;
        let filter_alpha = alpha.unwrap_or_default();
        let mixture = |rule| {
            let settings = MixtureSettings { rule, horizon, ..MixtureSettings::default() };
            let members = if looks_far { Member::standard(period) } else { Member::near(period) };
            Mixture::with_settings(members?, settings).map(Model::Mixture)
        };
        Ok(Model::Single(match self {
            Self::Last => LastValue::new().into(),
            Self::Lr => StaticRegression::new().into(),
            Self::Olr => WindowedRegression::new(window)?.into(),
            Self::Mv => MovingAverage::new(window)?.into(),
            Self::Afolr => AlphaFilter::new(WindowedRegression::new(window)?, filter_alpha)?.into(),
            Self::Afmv => AlphaFilter::new(MovingAverage::new(window)?, filter_alpha)?.into(),
            Self::Ewma => match alpha {
                None => Ewma::new(0.3)?.into(),
                Some(Alpha::Fixed(alpha)) => Ewma::new(alpha)?.into(),
                Some(_) => return Err(Error::AlphaNotFixed),
            },
            Self::Median => WindowedMedian::new(window)?.into(),
            Self::Seasonal => match period {
                Some(period) => SeasonalMedian::naive(period)?.into(),
                None => LastValue::new().into(),
            },
            Self::Best => return mixture(Rule::Best),
            Self::Auto => return mixture(Rule::Blend),
        }))
    }
}

impl fmt::Display for ModelKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for ModelKind {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        let known = Self::ALL.iter().find(|kind| kind.name().eq_ignore_ascii_case(name));
        known.copied().ok_or_else(|| Error::UnknownModel(name.into()))
    }
}

/// A predictor built from its name.
///
/// ```
/// use predict_core::series::{Model, ModelKind, ModelSettings, Predictor};
///
/// let mut model: Model = "afmv".parse::<ModelKind>()?.build(&ModelSettings::default())?;
/// model.observe(64.0)?;
/// assert_eq!(model.predict(), Some(64.0));
/// # Ok::<(), predict_core::series::Error>(())
/// ```
#[derive(Clone, Debug)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize), serde(bound = ""))]
#[non_exhaustive]
pub enum Model<F = f64> {
    /// One predictor.
    Single(Member<F>),
    /// A mixture of predictors.
    Mixture(Mixture<Member<F>, F>),
}

impl<F: Float> Model<F> {
    /// As [`Mixture::period`]. A single predictor finds none.
    pub fn period(&self) -> Option<usize> {
        match self {
            Self::Single(_) => None,
            Self::Mixture(mixture) => mixture.period(),
        }
    }
}

impl<F: Float> Predictor<F> for Model<F> {
    fn observe(&mut self, value: F) -> Result<(), Error> {
        match self {
            Self::Single(single) => single.observe(value),
            Self::Mixture(mixture) => mixture.observe(value),
        }
    }

    fn predict(&self) -> Option<F> {
        match self {
            Self::Single(single) => single.predict(),
            Self::Mixture(mixture) => mixture.predict(),
        }
    }

    fn observe_gap(&mut self) {
        match self {
            Self::Single(single) => single.observe_gap(),
            Self::Mixture(mixture) => mixture.observe_gap(),
        }
    }

    fn predict_ahead(&self, steps: usize) -> Option<F> {
        match self {
            Self::Single(single) => single.predict_ahead(steps),
            Self::Mixture(mixture) => mixture.predict_ahead(steps),
        }
    }

    fn trend(&self) -> Option<Trend> {
        match self {
            Self::Single(single) => single.trend(),
            Self::Mixture(mixture) => mixture.trend(),
        }
    }
}
