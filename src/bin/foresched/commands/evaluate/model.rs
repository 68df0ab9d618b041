//! The models that `evaluate` knows by name.

use std::fmt::{self, Display};

use anyhow::Result;
use clap::builder::TypedValueParser;
use predict_core::jobs::{LastTwo, Requested};
use runtime_ml::evaluate::{Evaluation, Moment, Partition};
use runtime_ml::learned::{Learned, RefitAtOnce};
use runtime_ml::study::{Algorithm, Baseline, Encoding};

use crate::context::usage;
use crate::progress::Bar;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Model {
    Requested,
    LastTwo,
    Learned,
    RecentWaits,
    Baseline(Baseline),
    Table(Algorithm),
}

/// What the models are set up with.
#[derive(Debug, Default)]
pub(crate) struct Setup {
    pub(crate) learned: Learned,
    pub(crate) encoding: Option<Encoding>,
    pub(crate) seed: u64,
}

impl Model {
    pub(crate) const PAPER: Self = Self::Table(Algorithm::Paper);
    pub(crate) const MAIN: [Self; 4] = [Self::Requested, Self::LastTwo, Self::PAPER, Self::Learned];

    pub(super) fn all() -> Vec<Self> {
        let study =
            Baseline::ALL.map(Self::Baseline).into_iter().chain(Algorithm::ALL.map(Self::Table));
        [Self::Requested, Self::LastTwo].into_iter().chain(study).chain([Self::Learned]).collect()
    }

    /// Those of runtimes, and the one that forecasts only waits.
    pub(super) fn of_any_target() -> Vec<Self> {
        [Self::all(), vec![Self::RecentWaits]].concat()
    }

    pub(crate) fn score<'a>(
        self,
        partition: &Partition<'a>,
        setup: &Setup,
    ) -> Result<Evaluation<'a>> {
        self.score_at(Moment::Submission, partition, setup)
    }

    pub(super) fn score_at<'a>(
        self,
        moment: Moment,
        partition: &Partition<'a>,
        setup: &Setup,
    ) -> Result<Evaluation<'a>> {
        let bar = &mut Bar::new(format!("scoring {self}"));
        Ok(match self {
            Self::Requested => partition.score_online_at(moment, &mut Requested, bar),
            Self::LastTwo => partition.score_online_at(moment, &mut LastTwo::default(), bar),
            Self::Learned => {
                partition.score_online_at(moment, &mut RefitAtOnce(setup.learned.clone()), bar)
            }
            Self::RecentWaits => return Err(usage("recent-waits needs --target wait")),
            Self::Baseline(baseline) => Ok(partition.score_baseline(baseline)),
            Self::Table(algorithm) => {
                partition.score_table(&*setup.regressor(algorithm), &partition.features(), bar)
            }
        }?)
    }
}

impl Setup {
    pub(crate) fn regressor(&self, algorithm: Algorithm) -> Box<dyn runtime_ml::Regressor> {
        algorithm.regressor(self.encoding.unwrap_or(algorithm.usual_encoding()), self.seed)
    }
}

impl Display for Model {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Requested => f.pad("requested"),
            Self::LastTwo => f.pad("last-two"),
            Self::Learned => f.pad("learned"),
            Self::RecentWaits => f.pad("recent-waits"),
            Self::Baseline(baseline) => baseline.fmt(f),
            Self::Table(algorithm) => algorithm.fmt(f),
        }
    }
}

/// Parses one of `values` by the name that it displays.
pub(super) fn by_name<T: Copy + Display + Send + Sync + 'static>(
    values: Vec<T>,
) -> impl TypedValueParser<Value = T> {
    let names = clap::builder::PossibleValuesParser::new(values.iter().map(T::to_string));
    names.try_map(move |name| {
        values.iter().copied().find(|value| value.to_string() == name).ok_or("unknown")
    })
}
