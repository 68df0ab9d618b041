//! Many series from one input, each held as nothing but its times and values.

use std::sync::Arc;

use crate::ErrorKind;
use crate::limits::within;
use crate::table::Conversion;

/// The most sites, or series, that are read from one input.
pub const MAX_SITES: usize = 20_000;
/// The most values, gaps included, that [`read_each`](super::read_each) takes from one input.
pub const MAX_VALUES: usize = 100_000_000;

/// One of the series in an input. It takes 16 bytes a value.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct NamedSeries {
    /// Its labels and its column's name, joined by `/`; empty if the input names it nowhere.
    pub name: String,
    /// Whether its timestamps were written as dates, and not as numbers.
    pub is_dated: bool,
    /// The unit that its values were converted to, if they had another.
    pub converted_to: Option<String>,
    /// What Prometheus said of the answer that it came in, such as that a part is missing.
    pub warnings: Arc<[String]>,
    conversion: Conversion,
    /// A gap's value is NaN.
    pub(super) points: Vec<(f64, f64)>,
}

impl NamedSeries {
    /// Each time in seconds with its value, which is `None` for a gap. They are in time order.
    pub fn points(&self) -> impl ExactSizeIterator<Item = (f64, Option<f64>)> + Clone {
        self.points.iter().map(|&(time, value)| (time, value.is_finite().then_some(value)))
    }

    /// `value` in this series' unit. That is the `common` one, unless its first value does not suit
    /// that and need not.
    pub(super) fn convert(
        &mut self,
        value: f64,
        unit: &str,
        common: &mut Conversion,
        must_agree: bool,
    ) -> Result<f64, ErrorKind> {
        let is_first = self.conversion.unit.is_none() && (value != 0.0 || !unit.is_empty());
        if is_first && (common.apply(value, unit).is_ok() || must_agree) {
            self.conversion.clone_from(common);
        }
        let converted = self.conversion.apply(value, unit)?;
        if converted != value && self.converted_to.is_none() {
            self.converted_to.clone_from(&self.conversion.unit);
        }
        Ok(converted)
    }
}

/// The series read so far, within the limits.
#[derive(Default)]
pub(super) struct Collection {
    pub(super) series: Vec<NamedSeries>,
    values: u64,
}

impl Collection {
    /// Starts another series, and returns its place.
    pub(super) fn start(&mut self, name: String, is_dated: bool) -> Result<usize, ErrorKind> {
        within(self.series.len() as u64 + 1, MAX_SITES as u64, "series")?;
        self.series.push(NamedSeries { name, is_dated, ..NamedSeries::default() });
        Ok(self.series.len() - 1)
    }

    #[inline]
    pub(super) fn push(
        &mut self,
        at: usize,
        time: f64,
        value: Option<f64>,
    ) -> Result<(), ErrorKind> {
        self.values += 1;
        within(self.values, MAX_VALUES as u64, "values")?;
        let points = &mut self.series[at].points;
        if points.len() == points.capacity() {
            // Thousands of series grow together, so doubling could leave half the memory unused.
            points.try_reserve_exact(points.len() / 2 + 16)?;
        }
        points.push((time, value.unwrap_or(f64::NAN)));
        Ok(())
    }

    pub(super) fn finish(mut self) -> Result<Vec<NamedSeries>, ErrorKind> {
        if self.values == 0 {
            return Err(ErrorKind::Empty(super::RECORDS));
        }
        for series in &mut self.series {
            series.points.sort_by(|a, b| a.0.total_cmp(&b.0));
        }
        Ok(self.series)
    }
}
