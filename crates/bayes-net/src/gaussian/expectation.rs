//! The expectation step of EM: each family's expected moments, given the values that are present.

use nalgebra::{DMatrix, DVector};

use super::{GaussianNetwork, Moments, Regressors};
use crate::error::check_memory;
use crate::{Error, MEMORY_LIMIT, Result};

pub(super) struct Expectation<'a> {
    columns: &'a [&'a [f64]],
    families: &'a [Vec<usize>],
    regressors: &'a [Regressors],
    /// For each variable, the families that it is in.
    memberships: Vec<Vec<usize>>,
}

/// Missing values of one row that are linked through families, and so must be estimated together.
struct Gap {
    missing: Vec<usize>,
    families: Vec<usize>,
}

impl<'a> Expectation<'a> {
    pub(super) fn new(
        columns: &'a [&'a [f64]],
        families: &'a [Vec<usize>],
        regressors: &'a [Regressors],
    ) -> Self {
        let mut memberships = vec![Vec::new(); families.len()];
        for (child, family) in families.iter().enumerate() {
            family.iter().for_each(|&member| memberships[member].push(child));
        }
        Self { columns, families, regressors, memberships }
    }

    pub(super) fn moments(&self, network: &GaussianNetwork) -> Result<Vec<Moments>> {
        let mut filled: Vec<_> = self.columns.iter().map(|column| column.to_vec()).collect();
        let mut doubts: Vec<_> =
            self.regressors.iter().map(|shape| vec![0.0; shape.width().pow(2)]).collect();
        let mut places = vec![None; filled.len()];
        for row in 0..self.columns[0].len() {
            let mut values: Vec<_> = self.columns.iter().map(|column| column[row]).collect();
            let gaps = self.gaps(&values, &mut places);
            for &variable in network.dag.order() {
                if values[variable].is_nan() {
                    values[variable] = network.predict(variable, &values);
                }
            }
            for gap in gaps {
                let (shifts, covariance) = self.solve(network, &gap, &values, &places)?;
                for (&variable, shift) in gap.missing.iter().zip(&shifts) {
                    filled[variable][row] = values[variable] + shift;
                }
                for &child in &gap.families {
                    self.add_doubt(child, &places, &covariance, &mut doubts[child]);
                }
            }
        }
        let expected = |(child, doubt): (usize, Vec<f64>)| {
            let family: Vec<_> =
                self.families[child].iter().map(|&member| &filled[member][..]).collect();
            let mut moments = self.regressors[child].moments(&family);
            moments.products.iter_mut().zip(doubt).for_each(|(product, doubt)| *product += doubt);
            moments
        };
        Ok(doubts.into_iter().enumerate().map(expected).collect())
    }

    /// Groups the missing values, and sets `places` to each one's position in its group.
    fn gaps(&self, values: &[f64], places: &mut [Option<usize>]) -> Vec<Gap> {
        places.fill(None);
        let mut seen = vec![false; values.len()];
        let mut gaps = Vec::new();
        for first in 0..values.len() {
            if !values[first].is_nan() || places[first].is_some() {
                continue;
            }
            places[first] = Some(0);
            let mut gap = Gap { missing: vec![first], families: Vec::new() };
            let mut next = 0;
            while let Some(&variable) = gap.missing.get(next) {
                next += 1;
                for &child in &self.memberships[variable] {
                    if std::mem::replace(&mut seen[child], true) {
                        continue;
                    }
                    gap.families.push(child);
                    for &member in &self.families[child] {
                        if values[member].is_nan() && places[member].is_none() {
                            places[member] = Some(gap.missing.len());
                            gap.missing.push(member);
                        }
                    }
                }
            }
            gaps.push(gap);
        }
        gaps
    }

    /// The members of a family that are missing: their position in the family, and in their gap.
    fn missing_members(&self, child: usize, places: &[Option<usize>]) -> Vec<(usize, usize)> {
        self.families[child]
            .iter()
            .enumerate()
            .filter_map(|(at, &member)| Some((at, places[member]?)))
            .collect()
    }

    /// How far a gap's expected values are from `values`, and their covariance.
    fn solve(
        &self,
        network: &GaussianNetwork,
        gap: &Gap,
        values: &[f64],
        places: &[Option<usize>],
    ) -> Result<(DVector<f64>, DMatrix<f64>)> {
        let size = gap.missing.len();
        let what = || format!("a row with {size} linked missing values");
        check_memory(
            2.0 * (size as f64).powi(2),
            MEMORY_LIMIT,
            "leave out rows that are mostly empty",
            what,
        )?;
        let (mut precision, mut pull) = (DMatrix::<f64>::zeros(size, size), DVector::zeros(size));
        for &child in &gap.families {
            let model = &network.models[child];
            let residual = values[child] - network.predict(child, values);
            let effect =
                |at: usize| model.coefficients.get(at).map_or(1.0, |coefficient| -coefficient);
            let members = self.missing_members(child, places);
            for &(at, a) in &members {
                pull[a] -= effect(at) * residual / model.variance;
                members.iter().for_each(|&(other, b)| {
                    precision[(a, b)] += effect(at) * effect(other) / model.variance
                });
            }
        }
        // Nearly noiseless variables would otherwise let rounding make the matrix indefinite.
        (0..size).for_each(|a| precision[(a, a)] *= 1.0 + 1e-14 * size as f64);
        let factor = precision.cholesky().ok_or_else(|| {
            let name = &network.dag.names()[gap.missing[0]];
            Error::inconsistent(
                format!("{name:?}"),
                "has missing values that are too ill-conditioned to estimate",
            )
        })?;
        Ok((factor.solve(&pull), factor.inverse()))
    }

    fn add_doubt(
        &self,
        child: usize,
        places: &[Option<usize>],
        covariance: &DMatrix<f64>,
        doubt: &mut [f64],
    ) {
        let shape = self.regressors[child];
        let members = self.missing_members(child, places);
        for &(first, a) in &members {
            for &(second, b) in &members {
                let ((row, row_weight), (column, column_weight)) =
                    (shape.slot(first), shape.slot(second));
                doubt[row * shape.width() + column] +=
                    row_weight * column_weight * covariance[(a, b)];
            }
        }
    }
}
