use kdtree::KdTree;
use predict_core::Progress;
use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_pcg::Pcg64Mcg;

use super::scaling::Scaling;
use crate::{Error, Model, Regressor, Table, parallel};

/// Predicts the mean target of the nearest rows, by distance over standardised numeric columns.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NearestNeighbours {
    /// How many rows: 1 to 1,000.
    pub count: usize,
}

struct NeighboursModel {
    count: usize,
    scaling: Scaling,
    tree: KdTree<f32, f64, Vec<f32>>,
}

/// One more coordinate, of 0, serves a table in which nothing varies.
fn point(scaling: &Scaling, table: &Table, row: usize) -> Vec<f32> {
    scaling.row(table, row).map(|value| value.clamp(-1e9, 1e9) as f32).chain([0.0]).collect()
}

/// Sums in lanes, which vectorises: one-hot rows have hundreds of coordinates.
fn squared_distance(one: &[f32], other: &[f32]) -> f32 {
    let mut lanes = [0.0; 16];
    let ((groups, rest), (other_groups, other_rest)) =
        (one.as_chunks::<16>(), other.as_chunks::<16>());
    let mut add = |one: &[f32], other: &[f32]| {
        for ((lane, a), b) in lanes.iter_mut().zip(one).zip(other) {
            *lane += (a - b) * (a - b);
        }
    };
    groups.iter().zip(other_groups).for_each(|(one, other)| add(one, other));
    add(rest, other_rest);
    lanes.iter().sum()
}

impl Regressor for NearestNeighbours {
    fn fit_model(
        &self,
        table: &Table,
        targets: &[f64],
        progress: &mut dyn Progress,
    ) -> Result<Box<dyn Model>, Error> {
        let count = self.count;
        Error::require((1..=1_000).contains(&count), "count", "from 1 to 1,000", count as f64)?;
        let scaling = Scaling::fit(table, targets)?;
        // Rows in time order would make the tree a list.
        let mut order: Vec<usize> = (0..table.rows()).collect();
        order.shuffle(&mut Pcg64Mcg::seed_from_u64(0));
        let mut tree = KdTree::with_capacity(scaling.width() + 1, 64);
        for (done, row) in order.into_iter().enumerate() {
            if done % 4_096 == 0 {
                progress.report(done, table.rows())?;
            }
            tree.add(point(&scaling, table, row), targets[row]).expect("points are finite");
        }
        Ok(Box::new(NeighboursModel { count, scaling, tree }))
    }
}

impl Model for NeighboursModel {
    fn predict(&self, table: &Table) -> Result<Vec<f64>, Error> {
        let table = &*table.arranged(&self.scaling.columns)?;
        Ok(parallel::map(0..table.rows(), table.rows() * 1_000, |row| {
            let point = point(&self.scaling, table, row);
            let nearest = self.tree.nearest(&point, self.count, &squared_distance);
            let nearest = nearest.expect("points are finite");
            nearest.iter().map(|(_, target)| **target).sum::<f64>() / nearest.len() as f64
        }))
    }
}
