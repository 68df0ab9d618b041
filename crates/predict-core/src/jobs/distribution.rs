use alloc::vec::Vec;

/// A summary of some figures, such as runtimes or waits. Quantiles are by nearest rank.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Distribution {
    /// How many figures there were.
    pub count: usize,
    /// Their mean.
    pub mean: f64,
    /// Their median.
    pub median: f64,
    /// Their 95th percentile.
    pub p95: f64,
    /// Their 99th percentile.
    pub p99: f64,
    /// The largest.
    pub max: f64,
}

impl Distribution {
    /// Summarises `values` in linear time, or returns `None` if there are none.
    pub fn of(values: impl IntoIterator<Item = f64>) -> Option<Self> {
        let mut values: Vec<f64> = values.into_iter().collect();
        let count = values.len();
        let last = count.checked_sub(1)?;
        let mean = values.iter().sum::<f64>() / count as f64;
        // Each selection leaves the larger values above it, so the next searches only those.
        let mut from = 0;
        let [median, p95, p99, max] = [0.5, 0.95, 0.99, 1.0].map(|level| {
            let rank = libm::round(level * last as f64) as usize;
            let value = *values[from..].select_nth_unstable_by(rank - from, f64::total_cmp).1;
            from = rank;
            value
        });
        Some(Self { count, mean, median, p95, p99, max })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quantiles_are_by_nearest_rank() {
        let found = Distribution::of((0..=200).map(|k| f64::from(k * 77 % 201))).unwrap();
        let expected = Distribution {
            count: 201,
            mean: 100.0,
            median: 100.0,
            p95: 190.0,
            p99: 198.0,
            max: 200.0,
        };
        assert_eq!(found, expected);
        assert_eq!(Distribution::of([]), None);
    }
}
