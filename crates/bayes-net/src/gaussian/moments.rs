use crate::math::dot;

/// How a family's parents enter its regression.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Regressors {
    pub(crate) parents: usize,
    /// The mean of the parents is the one regressor, so they share a coefficient.
    pub(crate) pooled: bool,
}

impl Regressors {
    pub(crate) fn new(parents: usize, pool_above: usize) -> Self {
        Self { parents, pooled: parents > pool_above }
    }

    /// The number of regressors, plus one for the child.
    pub(crate) fn width(self) -> usize {
        if self.pooled { 2 } else { self.parents + 1 }
    }

    /// The column that a member of the family adds to, and its weight there. The child is the last
    /// member.
    pub(crate) fn slot(self, member: usize) -> (usize, f64) {
        match self.pooled {
            true if member < self.parents => (0, 1.0 / self.parents as f64),
            true => (1, 1.0),
            false => (member, 1.0),
        }
    }

    /// The moments of the regressors and the child, from the family's columns.
    pub(crate) fn moments(self, family: &[&[f64]]) -> Moments {
        if !self.pooled {
            return Moments::of(family);
        }
        let (parents, child) = (&family[..self.parents], family[self.parents]);
        let mut mean = vec![0.0; child.len()];
        for parent in parents {
            mean.iter_mut()
                .zip(*parent)
                .for_each(|(mean, value)| *mean += value / self.parents as f64);
        }
        Moments::of(&[&mean, child])
    }
}

/// The count, means and centred cross-products of some columns: all that a regression needs.
///
/// Centring keeps the precision that raw sums of squares lose when a mean is far larger than its
/// spread.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Moments {
    pub(crate) count: f64,
    pub(crate) means: Vec<f64>,
    /// A symmetric matrix, row after row.
    pub(crate) products: Vec<f64>,
}

impl Moments {
    pub(crate) fn empty(width: usize) -> Self {
        Self { count: 0.0, means: vec![0.0; width], products: vec![0.0; width * width] }
    }

    /// The moments of the rows that have a value in every column.
    pub(crate) fn of(columns: &[&[f64]]) -> Self {
        let mut centred: Vec<Vec<f64>> = columns.iter().map(|column| column.to_vec()).collect();
        if columns.iter().any(|column| column.iter().any(|value| value.is_nan())) {
            let complete: Vec<_> =
                (0..columns[0].len()).map(|row| columns.iter().all(|c| !c[row].is_nan())).collect();
            for column in &mut centred {
                let mut keep = complete.iter();
                column.retain(|_| keep.next() == Some(&true));
            }
        }
        let width = columns.len();
        let mut moments = Self::empty(width);
        for (column, mean) in centred.iter_mut().zip(&mut moments.means) {
            // Measuring from the first value makes a constant column come out exactly constant.
            let Some(&first) = column.first() else { break };
            moments.count = column.len() as f64;
            *mean = first + column.iter().map(|value| value - first).sum::<f64>() / moments.count;
            column.iter_mut().for_each(|value| *value -= *mean);
        }
        for a in 0..width {
            for b in 0..=a {
                let product = dot(&centred[a], &centred[b]);
                moments.products[a * width + b] = product;
                moments.products[b * width + a] = product;
            }
        }
        moments
    }

    pub(crate) fn width(&self) -> usize {
        self.means.len()
    }

    pub(crate) fn product(&self, a: usize, b: usize) -> f64 {
        self.products[a * self.width() + b]
    }

    /// The sample variance of a column.
    pub(crate) fn variance(&self, column: usize) -> f64 {
        self.product(column, column) / (self.count - 1.0).max(1.0)
    }

    /// The moments without the first column.
    pub(crate) fn without_first(&self) -> Self {
        let products =
            self.products.chunks(self.width()).skip(1).flat_map(|row| &row[1..]).copied().collect();
        Self { count: self.count, means: self.means[1..].to_vec(), products }
    }

    /// Adds the rows behind `other`, by the update of Chan, Golub and LeVeque (1979).
    pub(crate) fn merge(&mut self, other: &Self) {
        if other.count == 0.0 {
            return;
        }
        let share = other.count / (self.count + other.count);
        let gaps: Vec<_> =
            other.means.iter().zip(&self.means).map(|(theirs, ours)| theirs - ours).collect();
        for (at, (product, theirs)) in self.products.iter_mut().zip(&other.products).enumerate() {
            *product += theirs + gaps[at / gaps.len()] * gaps[at % gaps.len()] * self.count * share;
        }
        self.means.iter_mut().zip(&gaps).for_each(|(mean, gap)| *mean += gap * share);
        self.count += other.count;
    }

    /// Whether these could be the moments of `width` columns.
    pub(crate) fn is_valid(&self, width: usize) -> bool {
        let plausible = |a: usize, b: usize| {
            let bound = self.product(a, a).sqrt() * self.product(b, b).sqrt();
            self.product(a, b).abs() <= bound * (1.0 + 1e-6) + f64::MIN_POSITIVE
        };
        (0.0..1e18).contains(&self.count)
            && self.means.len() == width
            && self.products.len() == width * width
            && self.means.iter().chain(&self.products).all(|value| value.is_finite())
            && (0..width).all(|a| (0..width).all(|b| plausible(a, b)))
    }
}
