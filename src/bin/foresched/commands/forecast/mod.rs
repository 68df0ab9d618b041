mod clock;
mod each;
mod future;
mod input;
mod model;
mod page;
mod ranking;
mod reached;
mod single;
mod single_result;
mod until;

use std::path::PathBuf;

use anyhow::{Result, ensure};
use predict_core::series::Forecaster;
use trace_formats::series::{Point, Series};

use self::input::InputOptions;
use self::model::ModelOptions;
use self::ranking::RankOptions;
use self::until::UntilOptions;
use crate::context::{Context, note, usage};
use crate::units::count;

const EXAMPLES: &str = "Examples:
  foresched forecast load.csv --horizon 24h
  foresched forecast disk.csv --until 100
  foresched forecast disks.csv --each --until 90 --report disks.html
  foresched forecast load.csv --compare
  foresched forecast free-cores-by-site.csv --top 10 --need 64";

/// Forecast one series or many, say when they are full, compare models, or rank sites
///
/// Each row is forecast before it is seen, and the forecasts are scored. A table with several sites
/// gives a ranking of them, or with --each a forecast of each. An empty or non-finite value is a gap.
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Forecast {
    /// Write CSV: a row for each input row with its forecast, or for each series, compared model or
    /// ranked site
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Write CSV: the forecasts beyond the last row, with their timestamps
    #[arg(long, value_name = "FILE", conflicts_with = "compare")]
    future: Option<PathBuf>,
    /// Write a page that opens offline: the series with its band, or the ranking
    #[arg(long, value_name = "FILE.html")]
    report: Option<PathBuf>,
    /// Forecast every series of long or wide tables, or of Prometheus' range-query JSON
    #[arg(long, conflicts_with_all = ["compare", "by_time", "site", "warm_up"])]
    each: bool,
    /// Score every model on the series
    #[arg(long, conflicts_with_all = ["model", "by_time"])]
    compare: bool,
    /// Leave the first N rows out of the scores
    #[arg(long, value_name = "N", default_value_t = 0)]
    warm_up: usize,
    /// Forecast this one site of a table with several
    #[arg(long, value_name = "NAME")]
    site: Option<String>,
    #[command(flatten)]
    until: UntilOptions,
    #[command(flatten)]
    model: ModelOptions,
    #[command(flatten)]
    rank: RankOptions,
    #[command(flatten)]
    input: InputOptions,
}

impl Forecast {
    pub(crate) fn run(self, context: &mut Context) -> Result<()> {
        self.model.check(self.compare)?;
        let wants_one_series = self.compare
            || self.each
            || self.until.until.is_some()
            || self.future.is_some()
            || self.site.is_some()
            || self.warm_up > 0
            || self.model.is_for_one_series();
        if wants_one_series && self.rank.is_requested() {
            return Err(usage("the options for ranking sites cannot go with those for one series"));
        }
        if self.each {
            let all = self.input.read_each(context)?;
            return each::run(context, &self, &all);
        }
        let series = self.input.read(context)?;
        let points = self.chosen_points(&series)?;
        if self.rank.is_requested() || (series.sites().len() > 1 && self.site.is_none()) {
            if wants_one_series {
                let sites = count(series.sites().len());
                return Err(usage(format!(
                    "the table has {sites} sites; choose one with --site, or all with --each"
                )));
            }
            self.rank.run(context, &series, &points, &self)
        } else if self.compare {
            single::compare(context, &points, &self)
        } else {
            single::forecast(context, &points, &self)
        }
    }

    fn forecaster(&self) -> Forecaster {
        let mut forecaster = self.model.forecaster();
        forecaster.warm_up = self.warm_up;
        forecaster
    }

    /// The rows to forecast, in time order.
    fn chosen_points<'a>(&self, series: &'a Series) -> Result<Vec<Point<'a>>> {
        let is_chosen =
            |point: &Point<'_>| self.site.is_none() || point.site == self.site.as_deref();
        let points: Vec<_> = series.points_by_time().filter(is_chosen).collect();
        if let Some(site) = &self.site {
            ensure!(!points.is_empty(), "the table has no site named {site:?}");
        }
        ensure!(points.iter().any(|point| point.value.is_some()), "every value is missing");
        let is_one_series = series.sites().len() <= 1 || self.site.is_some();
        if is_one_series && !points.is_sorted_by_key(|point| point.index) {
            note("the rows are not in time order, so they were forecast in time order");
        }
        Ok(points)
    }
}
