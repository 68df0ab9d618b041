use alloc::{boxed::Box, vec};
use core::marker::PhantomData;

use num_traits::Float;

use super::band::{Band, Issued, first_width};
use super::horizon::leads;
use super::number::{accept, blend, narrow, usable};
use super::{Error, Predictor, TimedPredictor, Trend};
use crate::Probability;

/// The least and the most power of the distance by which margins grow: up to a random walk's.
const POWERS: (f64, f64) = (0.1, 0.5);

/// A range in which a value is expected, ends included.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Interval<F = f64> {
    /// The low end.
    pub lower: F,
    /// The high end.
    pub upper: F,
}

impl<F: Float> Interval<F> {
    /// Whether `value` is inside.
    pub fn contains(&self, value: F) -> bool {
        self.lower <= value && value <= self.upper
    }

    fn from_bounds((lower, upper): (f64, f64)) -> Self {
        Self { lower: narrow(lower), upper: narrow(upper) }
    }
}

/// What was said about a value before it was seen.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Outlook<F = f64> {
    /// The forecast, if there was one.
    pub forecast: Option<F>,
    /// The interval, if there was one.
    pub interval: Option<Interval<F>>,
}

/// Gives any predictor intervals that hold as often as they promise, in the long run.
///
/// No distribution is assumed. Each side follows the size of recent errors, and widens or narrows
/// until it is missed as often as it should be, so a skewed series gets a skewed interval. An
/// interval contains its forecast, and stays above zero while the series and the forecast do. A
/// series that mostly repeats its forecast exactly is covered more often than promised.
///
/// ```
/// use predict_core::Probability;
/// use predict_core::series::{Calibrated, Ewma, Predictor};
///
/// let mut load = Calibrated::new(Ewma::new(0.1)?, Probability::P90);
/// for step in 0..500 {
///     load.observe(f64::from(40 + step * 7 % 11))?;
/// }
/// let interval = load.interval().unwrap();
/// assert!(interval.contains(45.0) && !interval.contains(60.0));
/// # Ok::<(), predict_core::series::Error>(())
/// ```
#[derive(Clone, Debug)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Calibrated<P, F = f64> {
    predictor: P,
    #[cfg_attr(feature = "serde", serde(deserialize_with = "crate::series::saved::consistent"))]
    state: State,
    #[cfg_attr(feature = "serde", serde(skip))]
    float: PhantomData<F>,
}

#[derive(Clone, Debug)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
struct State {
    level: Probability,
    has_been_negative: bool,
    next: Band,
    further: Box<[FarBand]>,
}

/// The band for one distance beyond the next step, and the forecasts waiting for their value.
#[derive(Clone, Debug)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
struct FarBand {
    band: Band,
    /// A ring with a slot for each step ahead.
    waiting: Box<[Option<Issued>]>,
    /// The slot that forecasts the next value.
    due: usize,
}

fn tail_of(level: Probability) -> f64 {
    0.5 * (1.0 - level.get())
}

impl State {
    #[inline]
    fn issue(&self, forecast: f64, margins: Option<(f64, f64)>) -> Issued {
        let floor = if self.has_been_negative || forecast < 0.0 { f64::MIN } else { 0.0 };
        let bounds =
            margins.map(|(below, above)| ((forecast - below).max(floor), forecast + above));
        Issued { forecast, bounds }
    }

    #[inline]
    fn learn_next(&mut self, forecast: Option<f64>, value: f64) {
        if let Some(forecast) = forecast {
            let issued = self.issue(forecast, self.next.margins());
            self.next.learn(issued, value, tail_of(self.level), 1);
        }
        self.has_been_negative |= value < 0.0;
    }

    /// The margins at `steps`: interpolated between the leads on either side of it, or extrapolated
    /// from the furthest that has been scored. They never shrink with the distance.
    fn margins(&self, steps: usize, trend: impl FnOnce() -> Option<Trend>) -> Option<(f64, f64)> {
        let next = self.next.margins()?;
        let (mut near_steps, mut near) = (1, next);
        if steps <= 1 {
            return Some(next);
        }
        for FarBand { band, waiting, .. } in &self.further {
            let Some(far) = band.scored_margins(waiting.len()) else { break };
            let far = wider(near, far);
            if steps <= waiting.len() {
                let share = (steps - near_steps) as f64 / (waiting.len() - near_steps) as f64;
                return Some((blend(near.0, far.0, share), blend(near.1, far.1, share)));
            }
            (near_steps, near) = (waiting.len(), far);
        }
        // They go on growing by the power of the distance by which they have grown so far.
        let power = libm::log((near.0 + near.1) / (next.0 + next.1)) / libm::log(near_steps as f64);
        let power = if power.is_nan() { POWERS.1 } else { power.clamp(POWERS.0, POWERS.1) };
        let growth = libm::pow(steps as f64 / near_steps as f64, power);
        let slope_error = trend().map_or(0.0, |trend| trend.standard_error);
        let doubt = first_width(tail_of(self.level)) * slope_error * (steps - near_steps) as f64;
        Some((near.0 * growth + doubt, near.1 * growth + doubt))
    }
}

#[inline]
fn wider(near: (f64, f64), far: (f64, f64)) -> (f64, f64) {
    (near.0.max(far.0), near.1.max(far.1))
}

impl<P, F: Float> Calibrated<P, F> {
    /// Intervals for the next value, which hold with probability `level`.
    pub fn new(predictor: P, level: Probability) -> Self {
        let next = Band::new(tail_of(level));
        let state = State { level, has_been_negative: false, next, further: Box::default() };
        Self { predictor, state, float: PhantomData }
    }

    /// Intervals for up to `horizon` steps ahead.
    ///
    /// They are calibrated at 1, 2, 4, … steps and at `horizon`, and interpolated between. A
    /// further interval is never narrower on either side of its forecast.
    ///
    /// # Errors
    /// Fails unless `horizon` is from 1 to [`MAX_HORIZON`](super::MAX_HORIZON).
    pub fn with_horizon(predictor: P, level: Probability, horizon: usize) -> Result<Self, Error> {
        let mut calibrated = Self::new(predictor, level);
        let band = &calibrated.state.next;
        let lead =
            |steps| FarBand { band: band.clone(), waiting: vec![None; steps].into(), due: 0 };
        calibrated.state.further = leads(horizon)?.skip(1).map(lead).collect();
        Ok(calibrated)
    }

    /// The predictor whose errors are tracked.
    pub fn predictor(&self) -> &P {
        &self.predictor
    }

    /// The share of values that the intervals aim to contain.
    pub fn level(&self) -> Probability {
        self.state.level
    }

    /// The most steps ahead for which there are intervals.
    pub fn horizon(&self) -> usize {
        self.state.further.last().map_or(1, |lead| lead.waiting.len())
    }

    fn next_interval(&self, forecast: Option<F>) -> Option<Interval<F>> {
        let issued = self.state.issue(usable(forecast)?, self.state.next.margins());
        issued.bounds.map(Interval::from_bounds)
    }
}

impl<P: Predictor<F>, F: Float> Calibrated<P, F> {
    /// The interval for the next value, or `None` until one forecast has met its value.
    pub fn interval(&self) -> Option<Interval<F>> {
        self.next_interval(self.predict())
    }

    /// The interval `steps` values ahead. It is `None` beyond the [`horizon`](Self::horizon). Until
    /// enough forecasts that far ahead have met their values, it is extrapolated from nearer ones.
    pub fn interval_ahead(&self, steps: usize) -> Option<Interval<F>> {
        let forecast = usable(self.predict_ahead(steps)).filter(|_| steps <= self.horizon())?;
        self.bounds_around(forecast, steps).map(Interval::from_bounds)
    }

    /// The forecast and the interval `steps` values ahead.
    pub fn outlook(&self, steps: usize) -> Outlook<F> {
        Outlook { forecast: self.predict_ahead(steps), interval: self.interval_ahead(steps) }
    }

    pub(super) fn bounds_around(&self, forecast: f64, steps: usize) -> Option<(f64, f64)> {
        self.state.issue(forecast, self.state.margins(steps, || self.trend())).bounds
    }

    /// `seen` is the value, if there was one, and the error of the forecast one step before it.
    fn advance_further_leads(&mut self, seen: Option<(f64, f64)>) {
        let tail = tail_of(self.state.level);
        let mut margins = self.state.next.margins();
        for index in 0..self.state.further.len() {
            let lead = &mut self.state.further[index];
            let steps = lead.waiting.len();
            if let (Some(issued), Some((value, near_error))) = (lead.waiting[lead.due], seen) {
                lead.band.learn(issued, value, tail, steps);
                lead.band.follow_shift(issued, value, near_error, steps);
            }
            margins = margins.zip(lead.band.scored_margins(steps)).map(|(a, b)| wider(a, b));
            let forecast = usable(self.predictor.predict_ahead(steps));
            let issued = forecast.map(|forecast| self.state.issue(forecast, margins));
            let lead = &mut self.state.further[index];
            lead.waiting[lead.due] = issued;
            lead.due = if lead.due + 1 == steps { 0 } else { lead.due + 1 };
        }
    }
}

impl<P: TimedPredictor<F>, F: Float> Calibrated<P, F> {
    /// The interval for the next value, if it is taken at `time`.
    pub fn interval_at(&self, time: f64) -> Option<Interval<F>> {
        self.next_interval(self.predict_at(time))
    }
}

impl<P: Predictor<F>, F: Float> Predictor<F> for Calibrated<P, F> {
    fn observe(&mut self, value: F) -> Result<(), Error> {
        let accepted = accept(value)?;
        let forecast = usable(self.predictor.predict());
        self.predictor.observe(value)?;
        self.state.learn_next(forecast, accepted);
        let near_error = forecast.map_or(0.0, |forecast| (accepted - forecast).abs());
        self.advance_further_leads(Some((accepted, near_error)));
        Ok(())
    }

    fn predict(&self) -> Option<F> {
        self.predictor.predict()
    }

    fn observe_gap(&mut self) {
        self.predictor.observe_gap();
        self.advance_further_leads(None);
    }

    fn predict_ahead(&self, steps: usize) -> Option<F> {
        self.predictor.predict_ahead(steps)
    }

    fn trend(&self) -> Option<Trend> {
        self.predictor.trend()
    }
}

impl<P: TimedPredictor<F>, F: Float> TimedPredictor<F> for Calibrated<P, F> {
    fn observe_at(&mut self, time: f64, value: F) -> Result<(), Error> {
        let accepted = accept(value)?;
        let forecast = usable(self.predictor.predict_at(time));
        self.predictor.observe_at(time, value)?;
        self.state.learn_next(forecast, accepted);
        Ok(())
    }

    fn predict_at(&self, time: f64) -> Option<F> {
        self.predictor.predict_at(time)
    }
}

#[cfg(feature = "serde")]
impl super::saved::Consistent for State {
    const PROBLEM: &'static str = "the intervals' widths or horizons are out of range";

    fn is_consistent(&self) -> bool {
        let steps = self.further.iter().map(|lead| lead.waiting.len());
        let is_sound = |issued: &Issued| {
            super::saved::is_level(issued.forecast)
                && issued.bounds.is_none_or(|(lower, upper)| lower <= upper)
        };
        self.next.is_consistent()
            && super::horizon::are_leads(core::iter::once(1).chain(steps))
            && self.further.iter().all(|lead| {
                lead.band.is_consistent()
                    && lead.due < lead.waiting.len()
                    && lead.waiting.iter().flatten().all(is_sound)
            })
    }
}
