/// How long a job is expected to run, in seconds.
///
/// The figures are finite and never negative, and the bound is never below the median. They may
/// pass the job's request, as real runtimes do; a scheduler caps them.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Forecast {
    mean: f64,
    median: f64,
    upper: Option<f64>,
}

impl Forecast {
    /// A forecast with an upper bound, or `None` if a figure is not finite.
    ///
    /// A negative figure is raised to 0, and a bound below the median is raised to the median.
    pub fn new(mean: f64, median: f64, upper: f64) -> Option<Self> {
        let finite = mean.is_finite() && median.is_finite() && upper.is_finite();
        let median = median.max(0.0);
        finite.then_some(Self { mean: mean.max(0.0), median, upper: Some(upper.max(median)) })
    }

    /// One figure as both mean and median, with no bound; `None` if it is not finite.
    #[inline]
    pub fn point(seconds: f64) -> Option<Self> {
        let value = seconds.max(0.0);
        seconds.is_finite().then_some(Self { mean: value, median: value, upper: None })
    }

    /// The expected runtime: the figure to add up, and the one that squared error scores.
    pub const fn mean(&self) -> f64 {
        self.mean
    }

    /// The typical runtime: the figure to rank by, and the one that absolute error scores.
    pub const fn median(&self) -> f64 {
        self.median
    }

    /// A runtime that the job stays within at the predictor's level; `None` from a point model.
    pub const fn upper(&self) -> Option<f64> {
        self.upper
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn figures_are_finite_ordered_and_not_negative() {
        let forecast = Forecast::new(-1.0, 30.0, 20.0).unwrap();
        assert_eq!((forecast.mean(), forecast.median(), forecast.upper()), (0.0, 30.0, Some(30.0)));
        assert_eq!(Forecast::point(-5.0).unwrap().median(), 0.0);
        assert_eq!(Forecast::new(1.0, f64::NAN, 2.0), None);
        assert_eq!(Forecast::point(f64::NAN), None);
    }
}
