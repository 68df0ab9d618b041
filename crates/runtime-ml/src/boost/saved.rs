//! The form of a model that serde sees, and the checks that make any such form safe to score with.
//!
//! Users store it in encodings that know a field by its place, so the fields here may not change.

use std::collections::{BTreeMap, BTreeSet};

use predict_core::jobs::Label;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::categories::{CategoryEncoder, Grouping, MAX_GROUPINGS, STATISTICS};
use super::forest::{Split, Tree};
use super::model::BoostedTrees;
use super::params::{MAX_DEPTH, MAX_TREES};
use crate::table::Shape;
use crate::{LoadError, Table};

#[derive(Serialize, Deserialize)]
struct SavedTrees {
    shape: SavedShape,
    encoder: SavedEncoder,
    trees: Vec<SavedTree>,
    start: f64,
    log_link: bool,
}

#[derive(Serialize, Deserialize)]
struct SavedShape {
    numbers: usize,
    categories: usize,
}

#[derive(Serialize, Deserialize)]
struct SavedEncoder {
    groupings: Vec<SavedGrouping>,
}

#[derive(Serialize, Deserialize)]
struct SavedGrouping {
    columns: Vec<usize>,
    groups: BTreeMap<Label, [Statistic; STATISTICS]>,
}

#[derive(Serialize, Deserialize)]
#[serde(transparent)]
struct Statistic(#[serde(deserialize_with = "statistic")] f32);

#[derive(Serialize, Deserialize)]
struct SavedTree {
    splits: Vec<SavedSplit>,
    leaves: Vec<f32>,
}

#[derive(Serialize, Deserialize)]
struct SavedSplit {
    column: usize,
    #[serde(deserialize_with = "border")]
    border: f32,
}

/// JSON has `null` for any number that is not finite. Each field has only one such value.
fn or_null<'de, D: Deserializer<'de>>(from: D, null: f32) -> Result<f32, D::Error> {
    if from.is_human_readable() {
        Ok(Option::deserialize(from)?.unwrap_or(null))
    } else {
        f32::deserialize(from)
    }
}

/// The lowest border sets missing values apart.
fn border<'de, D: Deserializer<'de>>(from: D) -> Result<f32, D::Error> {
    or_null(from, f32::NEG_INFINITY)
}

/// A group with no weight has no size.
fn statistic<'de, D: Deserializer<'de>>(from: D) -> Result<f32, D::Error> {
    or_null(from, f32::NAN)
}

impl SavedTree {
    /// Each split is a column and a border.
    fn new(splits: Vec<(usize, f32)>, leaves: Vec<f32>) -> Self {
        let splits = splits.into_iter().map(|(column, border)| SavedSplit { column, border });
        Self { splits: splits.collect(), leaves }
    }
}

impl From<&BoostedTrees> for SavedTrees {
    fn from(model: &BoostedTrees) -> Self {
        let grouping = |Grouping { columns, groups }: &Grouping| SavedGrouping {
            columns: columns.clone(),
            groups: groups.iter().map(|(&group, found)| (group, found.map(Statistic))).collect(),
        };
        let tree = |Tree { splits, leaves }: &Tree| {
            SavedTree::new(splits.iter().map(|s| (s.column, s.border)).collect(), leaves.clone())
        };
        Self {
            shape: SavedShape { numbers: model.shape.numbers, categories: model.shape.categories },
            encoder: SavedEncoder {
                groupings: model.encoder.groupings.iter().map(grouping).collect(),
            },
            trees: model.trees.iter().map(tree).collect(),
            start: model.start,
            log_link: model.log_link,
        }
    }
}

impl TryFrom<SavedTrees> for BoostedTrees {
    type Error = LoadError;

    fn try_from(saved: SavedTrees) -> Result<Self, LoadError> {
        saved.check()?;
        let grouping = |SavedGrouping { columns, groups }| Grouping {
            columns,
            groups: groups.into_iter().map(|(group, found)| (group, found.map(|s| s.0))).collect(),
        };
        let tree = |SavedTree { splits, leaves }| Tree {
            splits: splits.iter().map(|s| Split { column: s.column, border: s.border }).collect(),
            leaves,
        };
        Ok(Self::new(
            Shape { numbers: saved.shape.numbers, categories: saved.shape.categories },
            CategoryEncoder {
                groupings: saved.encoder.groupings.into_iter().map(grouping).collect(),
            },
            saved.trees.into_iter().map(tree).collect(),
            saved.start,
            saved.log_link,
        ))
    }
}

impl SavedTrees {
    fn check(&self) -> Result<(), LoadError> {
        let Self { shape, encoder: SavedEncoder { groupings }, trees, start, .. } = self;
        let mut grouped = groupings.iter().flat_map(|grouping| &grouping.columns);
        let suit = groupings.len() <= MAX_GROUPINGS && grouped.all(|&c| c < shape.categories);
        LoadError::unless(suit, "categories name no column")?;
        let fits = shape.numbers <= Table::MAX_NUMERIC_COLUMNS && trees.len() <= MAX_TREES;
        LoadError::unless(fits, "there are too many columns or trees")?;
        LoadError::unless(start.is_finite(), "the first prediction is not finite")?;

        let mut borders = vec![BTreeSet::new(); shape.numbers + groupings.len() * STATISTICS];
        for SavedTree { splits, leaves } in trees {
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
        Ok(())
    }
}

impl Serialize for BoostedTrees {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        SavedTrees::from(self).serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for BoostedTrees {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        SavedTrees::deserialize(deserializer)?.try_into().map_err(serde::de::Error::custom)
    }
}
