use crate::columns::Columns;
use crate::{Error, Table};

/// Puts numeric columns on one scale, for the models that compare them, and fills their gaps.
#[derive(Clone, Debug)]
pub(super) struct Scaling {
    pub(super) columns: Columns,
    varying: Vec<Scaled>,
}

#[derive(Clone, Copy, Debug)]
struct Scaled {
    index: usize,
    centre: f64,
    factor: f64,
}

impl Scaling {
    /// Standardises each column, except one of 0s and 1s: that stays sparse, and keeps every two
    /// categories equally far apart.
    pub(super) fn fit(table: &Table, targets: &[f64]) -> Result<Self, Error> {
        table.check_numeric_training(targets)?;
        let column = |(index, values): (usize, &Vec<f32>)| {
            let known = || values.iter().filter(|value| value.is_finite()).map(|&v| f64::from(v));
            let first = known().next()?;
            known().find(|&value| value != first)?;
            if values.iter().all(|&value| value == 0.0 || value == 1.0) {
                return Some(Scaled { index, centre: 0.0, factor: 1.0 });
            }
            let count = known().count() as f64;
            let centre = known().sum::<f64>() / count;
            let variance =
                known().map(|value| (value - centre) * (value - centre)).sum::<f64>() / count;
            Some(Scaled { index, centre, factor: variance.sqrt().recip() })
        };
        let varying = table.numbers().iter().enumerate().filter_map(column).collect();
        Ok(Self { columns: table.columns.clone(), varying })
    }

    pub(super) fn width(&self) -> usize {
        self.varying.len()
    }

    /// A row of a table that is arranged as `columns`. A missing value becomes 0.
    pub(super) fn row(&self, table: &Table, row: usize) -> impl Iterator<Item = f64> {
        self.varying.iter().map(move |&Scaled { index, centre, factor }| {
            let value = f64::from(table.numbers()[index][row]);
            if value.is_finite() { (value - centre) * factor } else { 0.0 }
        })
    }
}
