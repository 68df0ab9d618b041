//! Examples, the trees that were last fitted to them, and the task that fits the next.

use std::sync::Arc;

use predict_core::Progress;

use super::{Example, LearnedParams, Sample, Window};
use crate::Error;
use crate::boost::{QuantileData, QuantileParams, QuantileTrees};

/// What trees forecast.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Target {
    Runtime,
    Wait,
}

/// How the trees of one target are fitted, and when.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Recipe {
    pub(crate) target: Target,
    /// Trees fitted to fewer examples do worse than the history alone.
    pub(crate) least_examples: usize,
    /// A refit is due when one in this many of the window's examples is new.
    pub(crate) due_at_one_in: usize,
    pub(crate) fit: fn(&RefitTask, &mut dyn Progress) -> Result<QuantileTrees, Error>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Learner {
    pub(crate) window: Window,
    pub(crate) refit: Option<Refit>,
    /// How many examples there have been in all, and when the last task was handed out.
    pub(crate) learned: u64,
    pub(crate) last_task: u64,
}

/// The work of one refit, to be run on any thread.
#[derive(Clone, Debug)]
pub struct RefitTask {
    recipe: Recipe,
    pub(crate) params: LearnedParams,
    pub(crate) sample: Sample,
    last: Option<Refit>,
    /// How many examples there had been when it was handed out.
    learned: u64,
}

/// What a [`RefitTask`] learned, to be installed in the predictor that it came from.
#[derive(Clone, Debug)]
pub struct Refit {
    pub(crate) target: Target,
    pub(crate) trees: Arc<QuantileTrees>,
    pub(crate) learned: u64,
}

impl Learner {
    pub(crate) fn trees(&self) -> Option<&QuantileTrees> {
        self.refit.as_ref().map(|refit| &*refit.trees)
    }

    pub(crate) fn learn(&mut self, example: Example, params: &LearnedParams) {
        self.window.push(example, params.window);
        self.learned = self.learned.saturating_add(1);
    }

    pub(crate) fn is_due(&self, recipe: Recipe) -> bool {
        let gap = (self.window.len() / recipe.due_at_one_in).max(recipe.least_examples);
        self.learned.saturating_sub(self.last_task) >= gap as u64
    }

    /// `None` if there are too few examples.
    pub(crate) fn task(&mut self, recipe: Recipe, params: LearnedParams) -> Option<RefitTask> {
        (self.window.len() >= recipe.least_examples).then(|| {
            self.last_task = self.learned;
            let (sample, last) = (self.window.sample(), self.refit.clone());
            RefitTask { recipe, params, sample, last, learned: self.learned }
        })
    }

    /// Takes `refit`, unless a later one is in use already.
    pub(crate) fn install(&mut self, refit: Refit) {
        if self.refit.as_ref().is_none_or(|current| current.learned <= refit.learned) {
            self.refit = Some(refit);
        }
    }
}

impl RefitTask {
    /// Fits new trees. Progress is counted in trees.
    ///
    /// # Errors
    /// [`Error::Cancelled`] if `progress` says so, and no other.
    pub fn run(self, progress: &mut dyn Progress) -> Result<Refit, Error> {
        let trees = Arc::new((self.recipe.fit)(&self, progress)?);
        Ok(Refit { target: self.recipe.target, trees, learned: self.learned })
    }

    /// Fits `data`, going on from the last trees.
    pub(crate) fn boost(
        &self,
        params: &QuantileParams,
        data: QuantileData<'_>,
        progress: &mut dyn Progress,
    ) -> Result<QuantileTrees, Error> {
        let last = self.last.clone().map(|last| last.trees).unwrap_or_default();
        last.refit(params, data, self.params.seed ^ self.learned, progress)
    }
}
