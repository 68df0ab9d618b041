//! The scores of a predictor of runtimes on a log.

use foresched::predict::RuntimePredictor;
use foresched::runtime::evaluate::Split;
use pyo3::prelude::*;

use super::contender::{Choice, estimator, python_predictor};
use crate::convert::options::Options;
use crate::convert::output::{Arrays, Plain};
use crate::convert::{choose_displayed, refused};
use crate::jobs::Jobs;
use crate::watch::Watch;

#[pyfunction]
pub(crate) fn evaluate<'py>(
    jobs: Jobs,
    predictor: Choice,
    options: Options<'py>,
) -> PyResult<(Plain, Arrays<'py>)> {
    let split = choose_displayed("split", &options.require::<String>("split")?, Split::ALL)?;
    let (seed, watch) = (options.or_default("seed")?, Watch::new(&options)?);
    let mut predictor: Box<dyn RuntimePredictor + Send> = match predictor {
        Choice::Named(name) => estimator(&name, jobs.all(), &options)?,
        Choice::Own(_, make) => Box::new(python_predictor(&make, &jobs, &watch)),
    };
    let evaluation = watch.run(options.py(), || {
        let partition = split.apply(jobs.all(), seed).map_err(refused)?;
        partition.score_online(&mut *predictor, &mut watch.task("scoring")).map_err(refused)
    })?;
    let (scored, arrays) = (|| evaluation.forecasts.iter(), Arrays::new(options.py()));
    arrays.add("job", scored().map(|(job, _)| jobs.row(job.submission.id) as i64))?;
    arrays.add("runtime", scored().map(|(job, _)| job.outcome.runtime.as_f64()))?;
    arrays.add("mean", scored().map(|(_, forecast)| forecast.mean()))?;
    arrays.add("median", scored().map(|(_, forecast)| forecast.median()))?;
    arrays.add_optional("upper", scored().map(|(_, forecast)| forecast.upper()))?;
    Ok((Plain::of(evaluation.scores())?, arrays))
}
