//! The form of a model that serde sees, and the checks that make any such form safe to score with.
//!
//! Users store it in encodings that know a field by its place, so the fields here may not change.
//! Such an encoding cannot tell whether a later field is there, so `shape` says whether `details` is.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use predict_core::jobs::Label;
use serde::de::value::MapAccessDeserializer;
use serde::de::{Error as _, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::categories::{CategoryEncoder, Grouping, MAX_GROUPINGS, STATISTICS};
use super::forest::Tree;
use super::model::BoostedTrees;
use super::params::{MAX_DEPTH, MAX_TREES};
use super::routes::{Threshold, have_few_borders};
use crate::columns::Columns;
use crate::{LoadError, Table};

#[derive(Serialize, Deserialize)]
struct SavedTrees {
    shape: SavedShape,
    encoder: SavedEncoder,
    trees: Vec<SavedTree>,
    start: f64,
    log_link: bool,
    details: Option<Details>,
}

/// How many columns of each kind there are, or [`IN_DETAILS`].
#[derive(PartialEq, Serialize, Deserialize)]
struct SavedShape {
    numbers: usize,
    categories: usize,
}

/// No table is this wide, so a release that knows no names refuses a model that has them.
const IN_DETAILS: SavedShape = SavedShape { numbers: 65_535, categories: 65_535 };

#[derive(Serialize, Deserialize)]
struct Details {
    numbers: Vec<Option<String>>,
    categories: Vec<Option<String>>,
    /// By tree, then by level.
    gains: Vec<Vec<f64>>,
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

impl From<&BoostedTrees> for SavedTrees {
    fn from(model: &BoostedTrees) -> Self {
        let grouping = |Grouping { columns, groups }: &Grouping| SavedGrouping {
            columns: columns.clone(),
            groups: groups.iter().map(|(&group, found)| (group, found.map(Statistic))).collect(),
        };
        let tree = |Tree { splits, leaves, .. }: &Tree| SavedTree {
            splits: splits
                .iter()
                .map(|s| SavedSplit { column: s.column, border: s.border })
                .collect(),
            leaves: leaves.clone(),
        };
        Self {
            shape: IN_DETAILS,
            encoder: SavedEncoder {
                groupings: model.encoder.groupings.iter().map(grouping).collect(),
            },
            trees: model.trees.iter().map(tree).collect(),
            start: model.start,
            log_link: model.log_link,
            details: Some(Details {
                numbers: model.columns.numbers.clone(),
                categories: model.columns.categories.clone(),
                gains: model.trees.iter().map(|tree| tree.gains.clone()).collect(),
            }),
        }
    }
}

impl TryFrom<SavedTrees> for BoostedTrees {
    type Error = LoadError;

    fn try_from(mut saved: SavedTrees) -> Result<Self, LoadError> {
        if let Some(Details { numbers, categories, .. }) = &saved.details {
            saved.shape = SavedShape { numbers: numbers.len(), categories: categories.len() };
        }
        saved.check()?;
        let (columns, gains) = match saved.details {
            Some(Details { numbers, categories, gains }) => {
                (Columns { numbers, categories }, gains)
            }
            None => (Columns::unnamed(saved.shape.numbers, saved.shape.categories), Vec::new()),
        };
        let mut names = BTreeSet::new();
        LoadError::unless(
            columns.names().all(|name| names.insert(name)),
            "two columns have one name",
        )?;
        LoadError::unless(
            gains.iter().flatten().all(|gain| gain.is_finite()),
            "a gain is not finite",
        )?;
        let mut gains = gains.into_iter();
        let grouping = |SavedGrouping { columns, groups }| Grouping {
            columns,
            groups: groups.into_iter().map(|(group, found)| (group, found.map(|s| s.0))).collect(),
        };
        let tree = |SavedTree { splits, leaves }| Tree {
            splits: splits
                .iter()
                .map(|s| Threshold { column: s.column, border: s.border })
                .collect(),
            leaves,
            gains: gains.next().unwrap_or_default(),
        };
        Ok(Self::new(
            columns,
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
        let fits = shape.numbers <= Table::MAX_NUMERIC_COLUMNS
            && shape.categories <= Table::MAX_CATEGORICAL_COLUMNS
            && trees.len() <= MAX_TREES;
        LoadError::unless(fits, "there are too many columns or trees")?;
        LoadError::unless(start.is_finite(), "the first prediction is not finite")?;

        let columns = shape.numbers + groupings.len() * STATISTICS;
        for SavedTree { splits, leaves } in trees {
            let is_whole = splits.len() <= MAX_DEPTH && leaves.len() == 1 << splits.len();
            LoadError::unless(is_whole, "a tree has the wrong number of leaves")?;
            LoadError::unless(leaves.iter().all(|leaf| leaf.is_finite()), "a leaf is not finite")?;
            let are_known = splits.iter().all(|split| split.column < columns);
            LoadError::unless(are_known, "a split names no column")?;
        }
        let splits = trees.iter().flat_map(|tree| &tree.splits);
        LoadError::unless(
            have_few_borders(splits.map(|s| Threshold { column: s.column, border: s.border })),
            "a column's borders do not make bins",
        )
    }
}

impl Serialize for BoostedTrees {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        SavedTrees::from(self).serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for BoostedTrees {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        const FIELDS: &[&str] = &["shape", "encoder", "trees", "start", "log_link", "details"];
        let saved = deserializer.deserialize_struct("SavedTrees", FIELDS, TreesVisitor)?;
        saved.try_into().map_err(D::Error::custom)
    }
}

struct TreesVisitor;

impl<'de> Visitor<'de> for TreesVisitor {
    type Value = SavedTrees;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("boosted trees")
    }

    fn visit_map<A: MapAccess<'de>>(self, fields: A) -> Result<SavedTrees, A::Error> {
        SavedTrees::deserialize(MapAccessDeserializer::new(fields))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut fields: A) -> Result<SavedTrees, A::Error> {
        fn next<'de, T: Deserialize<'de>, A: SeqAccess<'de>>(
            fields: &mut A,
        ) -> Result<T, A::Error> {
            fields
                .next_element()?
                .ok_or_else(|| A::Error::custom("the boosted trees are cut short"))
        }
        let shape = next(&mut fields)?;
        Ok(SavedTrees {
            encoder: next(&mut fields)?,
            trees: next(&mut fields)?,
            start: next(&mut fields)?,
            log_link: next(&mut fields)?,
            details: if shape == IN_DETAILS { next(&mut fields)? } else { None },
            shape,
        })
    }
}
