//! The saved form of a model, and the checks that make any such form safe to score with.

use std::collections::BTreeSet;

use super::BoostedTrees;
use super::categories::CategoryEncoder;
use super::forest::Tree;
use super::params::{MAX_DEPTH, MAX_TREES};
use crate::table::Shape;
use crate::{LoadError, Table};

#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub(crate) struct SavedTrees {
    pub(crate) shape: Shape,
    encoder: CategoryEncoder,
    trees: Vec<Tree>,
    start: f64,
    log_link: bool,
}

impl SavedTrees {
    pub(crate) fn tree_count(&self) -> usize {
        self.trees.len()
    }
}

impl From<BoostedTrees> for SavedTrees {
    fn from(model: BoostedTrees) -> Self {
        let BoostedTrees { shape, encoder, trees, start, log_link, .. } = model;
        Self { shape, encoder, trees, start, log_link }
    }
}

impl TryFrom<SavedTrees> for BoostedTrees {
    type Error = LoadError;

    fn try_from(saved: SavedTrees) -> Result<Self, LoadError> {
        let SavedTrees { shape, encoder, trees, start, log_link } = saved;
        let statistics = encoder.width(shape.categories);
        let statistics = statistics.ok_or(LoadError::Invalid("categories name no column"))?;
        let fits = shape.numbers <= Table::MAX_NUMERIC_COLUMNS && trees.len() <= MAX_TREES;
        LoadError::unless(fits, "there are too many columns or trees")?;
        LoadError::unless(start.is_finite(), "the first prediction is not finite")?;

        let mut borders = vec![BTreeSet::new(); shape.numbers + statistics];
        for Tree { splits, leaves } in &trees {
            let is_whole = splits.len() <= MAX_DEPTH && leaves.len() == 1 << splits.len();
            LoadError::unless(is_whole, "a tree has the wrong number of leaves")?;
            LoadError::unless(leaves.iter().all(|leaf| leaf.is_finite()), "a leaf is not finite")?;
            for split in splits {
                let column = borders.get_mut(split.column);
                let column = column.ok_or(LoadError::Invalid("a split names no column"))?;
                column.insert(split.border.to_bits());
                let is_valid = split.border < f32::INFINITY && column.len() < 256;
                LoadError::unless(is_valid, "a column's borders do not make bins")?;
            }
        }
        Ok(Self::new(shape, encoder, trees, start, log_link))
    }
}
