use predict_core::Progress;
use rand::{Rng, SeedableRng};
use rand_pcg::Pcg64Mcg;

use super::depthwise::{DecisionTree, Growth};
use crate::boost::{Loss, Rows};
use crate::columns::Columns;
use crate::trees::{Binned, Gradient, Penalty, Scale, sum_of_magnitudes};
use crate::{Error, Model, Regressor, Table, parallel};

/// Ordinary trees on numeric columns: one alone, a random forest, or boosted.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct TreeEnsemble {
    /// How the trees are fitted and combined.
    pub combination: Combination,
    /// How many trees: 1 to 10,000.
    pub trees: usize,
    /// The most levels of splits: 1 to 32.
    pub depth: usize,
    /// The fewest rows in a leaf, or under second-order boosting their least Hessian: 0 to 1e9.
    pub min_leaf: f64,
    /// The chance that a column may split a node: above 0, at most 1.
    pub feature_share: f64,
    /// The seed of the samples of rows and columns.
    pub seed: u64,
}

/// How the trees of a [`TreeEnsemble`] are fitted and combined.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Combination {
    /// Their mean. If there are several, each is fitted to a bootstrap sample (Breiman, 2001).
    Bagging,
    /// Each is fitted to the gradient by least squares, and its leaves then take a Newton step
    /// (Friedman, 2001).
    FirstOrder {
        /// What is minimised.
        loss: Loss,
        /// Above 0, at most 1.
        learning_rate: f64,
    },
    /// Splits and leaves both use the Hessian and a penalty, as in XGBoost (Chen and Guestrin, 2016).
    SecondOrder {
        /// What is minimised.
        loss: Loss,
        /// Above 0, at most 1.
        learning_rate: f64,
        /// The L2 penalty on leaf values: 0 to 1e12.
        l2: f64,
    },
}

struct EnsembleModel {
    columns: Columns,
    trees: Vec<DecisionTree>,
    loss: Loss,
    start: f64,
}

impl TreeEnsemble {
    /// Sets [`trees`](Self::trees).
    #[must_use]
    pub fn with_trees(self, trees: usize) -> Self {
        Self { trees, ..self }
    }

    /// Sets [`combination`](Self::combination).
    #[must_use]
    pub fn with_combination(self, combination: Combination) -> Self {
        Self { combination, ..self }
    }

    /// One tree of depth 16, with at least 20 rows in a leaf.
    pub fn decision_tree() -> Self {
        let combination = Combination::Bagging;
        Self { combination, trees: 1, depth: 16, min_leaf: 20.0, feature_share: 1.0, seed: 0 }
    }

    /// 100 such trees, each split chosen among a third of the columns.
    pub fn random_forest(seed: u64) -> Self {
        Self { trees: 100, feature_share: 1.0 / 3.0, seed, ..Self::decision_tree() }
    }

    /// 100 trees of depth 3 at a learning rate of 0.1, on squared error.
    pub fn first_order() -> Self {
        let combination = Combination::FirstOrder { loss: Loss::Squared, learning_rate: 0.1 };
        Self { combination, trees: 100, depth: 3, min_leaf: 1.0, ..Self::decision_tree() }
    }

    /// 100 trees of depth 6 at a learning rate of 0.3 and an L2 penalty of 1, on squared error.
    pub fn second_order() -> Self {
        let combination =
            Combination::SecondOrder { loss: Loss::Squared, learning_rate: 0.3, l2: 1.0 };
        Self { combination, depth: 6, ..Self::first_order() }
    }

    /// The loss, the share of each tree's step that is taken, and the L2 penalty.
    fn step(&self) -> (Loss, f64, f64) {
        match self.combination {
            Combination::Bagging => (Loss::Squared, 1.0 / self.trees as f64, 0.0),
            Combination::FirstOrder { loss, learning_rate } => (loss, learning_rate, 0.0),
            Combination::SecondOrder { loss, learning_rate, l2 } => (loss, learning_rate, l2),
        }
    }

    fn check(&self) -> Result<(), Error> {
        let Self { trees, depth, min_leaf, feature_share, .. } = *self;
        let (loss, learning_rate, l2) = self.step();
        Error::require((1..=10_000).contains(&trees), "trees", "from 1 to 10,000", trees as f64)?;
        Error::require((1..=32).contains(&depth), "depth", "from 1 to 32", depth as f64)?;
        Error::require((0.0..=1e9).contains(&min_leaf), "min_leaf", "from 0 to 1e9", min_leaf)?;
        Error::require((0.0..=1e12).contains(&l2), "l2", "from 0 to 1e12", l2)?;
        Error::require_share("feature_share", feature_share)?;
        Error::require_share("learning_rate", learning_rate)?;
        loss.check()
    }

    /// The tree at `index`, given every row's score so far.
    fn tree(&self, index: usize, binned: &Binned, targets: &[f32], scores: &[f32]) -> DecisionTree {
        let (loss, learning_rate, l2) = self.step();
        let random = &mut Pcg64Mcg::seed_from_u64(self.seed.rotate_left(32) ^ index as u64);
        let mut draws = vec![1.0; binned.rows];
        if self.combination == Combination::Bagging && self.trees > 1 {
            draws.fill(0.0);
            (0..binned.rows).for_each(|_| draws[random.random_range(0..binned.rows)] += 1.0);
        }
        let [mut pulls, mut hessians] = [(); 2].map(|()| vec![0.0; binned.rows]);
        loss.derivatives(Rows { targets, scores, importance: &draws }, &mut pulls, &mut hessians);

        let is_second_order = matches!(self.combination, Combination::SecondOrder { .. });
        let weights = if is_second_order { &hessians } else { &draws };
        let scale = Scale::new(sum_of_magnitudes(&pulls), sum_of_magnitudes(weights));
        let gradients: Vec<Gradient> = pulls
            .iter()
            .zip(weights)
            .map(|(&pull, &weight)| scale.quantise(pull, weight))
            .collect();
        let leaf = &|rows: &[u32]| {
            let sum = |of: &[f32]| rows.iter().map(|&row| f64::from(of[row as usize])).sum::<f64>();
            learning_rate * loss.limit_step(sum(&pulls) / (sum(&hessians) + l2).max(1e-30))
        };
        let penalty = Penalty { l2: scale.weight(l2), min_weight: scale.weight(self.min_leaf) };
        let mut rows: Vec<u32> =
            (0..binned.rows as u32).filter(|&row| draws[row as usize] > 0.0).collect();
        let feature_share = self.feature_share;
        Growth { binned, gradients: &gradients, penalty, feature_share, random, leaf }
            .tree(&mut rows, self.depth)
    }
}

impl Regressor for TreeEnsemble {
    fn fit_model(
        &self,
        table: &Table,
        targets: &[f64],
        progress: &mut dyn Progress,
    ) -> Result<Box<dyn Model>, Error> {
        self.check()?;
        table.check_numeric_training(targets)?;
        let (loss, columns) = (self.step().0, table.numbers());
        loss.check_targets(targets)?;
        let binned = Binned::new(table.rows(), columns.len(), 256, |index| &columns[index]);
        let start = loss.start(targets, targets.iter().sum::<f64>() / targets.len() as f64);
        let targets: Vec<f32> =
            targets.iter().map(|&target| loss.relative(target, start)).collect();

        let (mut trees, mut scores) = (Vec::new(), vec![0.0; table.rows()]);
        while trees.len() < self.trees {
            progress.report(trees.len(), self.trees)?;
            if self.combination == Combination::Bagging {
                let batch = trees.len()..self.trees.min(trees.len() + 16);
                let work = batch.len() * table.rows() * columns.len();
                trees.extend(parallel::map(batch, work, |index| {
                    self.tree(index, &binned, &targets, &scores)
                }));
            } else {
                let tree = self.tree(trees.len(), &binned, &targets, &scores);
                (0..)
                    .zip(&mut scores)
                    .for_each(|(row, score)| *score += tree.predict(columns, row) as f32);
                trees.push(tree);
            }
        }
        Ok(Box::new(EnsembleModel { columns: table.columns.clone(), trees, loss, start }))
    }
}

impl Model for EnsembleModel {
    fn predict(&self, table: &Table) -> Result<Vec<f64>, Error> {
        let table = table.arranged(&self.columns)?;
        let mut sums = vec![0.0; table.rows()];
        for tree in &self.trees {
            (0..).zip(&mut sums).for_each(|(row, sum)| *sum += tree.predict(table.numbers(), row));
        }
        let log_link = self.loss.has_log_link();
        Ok(sums
            .into_iter()
            .map(|sum| crate::boost::prediction(self.start, sum, log_link))
            .collect())
    }
}
