//! Response times from distributed traces.

use std::error::Error;
use std::path::PathBuf;
use std::sync::Arc;

use foresched::bayes::spans::{
    Bound as Limit, Change, Diagnosis, EndpointStudy, Known, SamplingRate, SilentService, Span,
    Spans, Standing, TraceModel, WhatIf,
};
use foresched::formats;
use foresched::predict::jobs::Label;
use pyo3::prelude::*;
use serde_json::{Map, json};

use super::kert::{Distribution, Gain};
use crate::convert::columns::{Frame, NamedColumns, Numbers};
use crate::convert::options::Options;
use crate::convert::output::Plain;
use crate::convert::refused;
use crate::files;
use crate::watch::{Watch, abandonable};

#[pyclass(frozen, from_py_object, module = "foresched._native")]
#[derive(Clone)]
pub(crate) struct Traces(Arc<Fitted>);

struct Fitted {
    spans: Spans,
    model: TraceModel,
}

/// An [`EndpointStudy`], as a dict.
#[derive(IntoPyObject)]
pub(crate) struct Endpoint {
    name: String,
    requests: usize,
    before: Distribution,
    after: Option<Distribution>,
    range: Plain,
    declined: Option<String>,
    at_least: Option<Distribution>,
    at_most: Option<Distribution>,
    ranking: Vec<Gain>,
    unranked: Vec<(String, String)>,
    highest_load: Plain,
}

#[pymethods]
impl Traces {
    #[staticmethod]
    fn read(options: Options<'_>) -> PyResult<Self> {
        let (paths, watch) = (options.require::<Vec<PathBuf>>("paths")?, Watch::new(&options)?);
        let spans = watch.run(options.py(), || {
            let mut spans = Spans::new();
            for path in files::expand(&paths)? {
                files::read(&path, &watch, |input| {
                    Ok::<_, Box<dyn Error>>(spans.append(formats::spans::read(input)?)?)
                })?;
            }
            Ok(spans)
        })?;
        Self::fit(spans, &options)
    }

    #[staticmethod]
    fn from_columns(columns: NamedColumns<'_>, options: Options<'_>) -> PyResult<Self> {
        let frame = Frame::new(&columns)?;
        Self::fit(options.py().detach(|| spans(&frame))?, &options)
    }

    fn facts(&self) -> Plain {
        let (model, census) = (&self.0.model, self.0.model.census());
        let irregular =
            census.irregular.iter().map(|(why, count)| (why.to_string(), count.spans.into()));
        Plain(json!({
            "spans": census.spans,
            "requests": census.requests,
            "set_aside": census.set_aside(),
            "irregular": Map::from_iter(irregular),
            "pools": model.pools(),
        }))
    }

    /// The endpoints, and the pools after the change.
    fn what_if(&self, options: Options<'_>) -> PyResult<(Vec<Endpoint>, Plain)> {
        let (fitted, question) = (Arc::clone(&self.0), question(&options)?);
        abandonable(options.py(), move || {
            let study = fitted.model.study(&question).map_err(refused)?;
            let pools = json!({"pools": study.pools, "overloaded": study.overloaded});
            Ok((study.endpoints.into_iter().map(endpoint).collect(), Plain(pools)))
        })
    }

    fn diagnose(&self, py: Python<'_>, incident: Self) -> PyResult<Plain> {
        let normal = Arc::clone(&self.0);
        let found = abandonable(py, move || {
            Diagnosis::new(&normal.model, &incident.0.model).map_err(refused)
        })?;
        Ok(Plain(json!({
            "verdict": found.verdict().to_string(),
            "slowdown": found.slowdown,
            "response_p_value": found.response_p_value,
            "unmatched_spans": found.unmatched_spans,
            "suspects": found.suspects,
        })))
    }

    fn estimate(
        &self,
        py: Python<'_>,
        current: Self,
        services: Option<Vec<String>>,
    ) -> PyResult<Plain> {
        let normal = Arc::clone(&self.0);
        abandonable(py, move || {
            let (normal, current) = (&normal.spans, &current.0.spans);
            let names = services.unwrap_or_else(|| SilentService::candidates(normal, current));
            let estimates = names
                .iter()
                .filter_map(|name| SilentService::estimate(normal, current, name).transpose());
            Plain::of(estimates.collect::<Result<Vec<_>, _>>().map_err(refused)?)
        })
    }
}

impl Traces {
    fn fit(spans: Spans, options: &Options<'_>) -> PyResult<Self> {
        let mut known = Known::new();
        if let Some(share) = options.get("sampled")? {
            known = known.sampled(SamplingRate::new(share).map_err(refused)?);
        }
        for (service, workers) in options.or_default::<Vec<(String, usize)>>("pools")? {
            known = known.pool(service, workers);
        }
        for (service, seconds) in options.or_default::<Vec<(String, f64)>>("timeouts")? {
            known = known.timeout(service, seconds);
        }
        abandonable(options.py(), move || {
            let model = TraceModel::fit_knowing(&spans, &known).map_err(refused)?;
            Ok(Self(Arc::new(Fitted { spans, model })))
        })
    }
}

fn spans(frame: &Frame<'_>) -> PyResult<Spans> {
    // An id in hexadecimal stays recognisable in results. Any other is hashed.
    let id = |text: &str| {
        u128::from_str_radix(text, 16).unwrap_or_else(|_| Label::new(text).get().into())
    };
    let nanoseconds = |column: Numbers<'_>, row| {
        let convert = |seconds: f64| (seconds.abs() < 9e9).then(|| (seconds * 1e9).round() as i64);
        column.require(row, "seconds within 9e9, a date or a duration", convert)
    };
    let [trace, span, parent, service, operation] =
        ["trace", "span", "parent", "service", "operation"].map(|name| frame.texts(name));
    let [start, duration, failed] = ["start", "duration", "failed"].map(|name| frame.numbers(name));
    let mut spans = Spans::new();
    for row in 0..frame.rows {
        let mut found = Span::new(
            id(trace.require(row)?),
            Label::new(span.require(row)?).get(),
            service.require(row)?,
            operation.get(row).unwrap_or_default(),
            nanoseconds(start, row)?,
            nanoseconds(duration, row)?,
        );
        found.parent = parent.get(row).map(|parent| Label::new(parent).get());
        found.failed = failed.get(row).is_some_and(|flag| flag != 0.0);
        spans.push(found).map_err(|error| refused(format_args!("row {row}: {error}")))?;
    }
    Ok(spans)
}

fn question(options: &Options<'_>) -> PyResult<WhatIf> {
    let mut change = Change::new().load(options.require("load")?);
    for (service, factor) in options.or_default::<Vec<(String, f64)>>("scale")? {
        change = change.scale(service, factor);
    }
    for (service, workers) in options.or_default::<Vec<(String, usize)>>("workers")? {
        change = change.workers(service, workers);
    }
    let mut question = WhatIf::default();
    question.change = change;
    question.endpoint = options.or_default("endpoint")?;
    question.rank_factor = options.get("rank_factor")?;
    question.objective = options.probability("slo_share")?.zip(options.get("slo")?);
    Ok(question)
}

fn endpoint(found: EndpointStudy<'_>) -> Endpoint {
    let decline = found.standing.as_ref().and_then(Standing::decline);
    let (at_least, at_most) = match decline.and_then(|decline| decline.bound.clone()) {
        Some(Limit::AtLeast(time)) => (Some(Distribution(time)), None),
        Some(Limit::AtMost(time)) => (None, Some(Distribution(time))),
        None => (None, None),
    };
    let unranked =
        found.unranked.into_iter().map(|(service, why)| (service, why.reason.to_string()));
    Endpoint {
        name: found.endpoint.name(),
        requests: found.endpoint.requests(),
        before: Distribution(found.before),
        after: found.after.map(Distribution),
        range: Plain(json!(found.standing.as_ref().and_then(Standing::range))),
        declined: decline.map(|decline| decline.reason.to_string()),
        at_least,
        at_most,
        ranking: found.ranking.into_iter().map(Gain::from).collect(),
        unranked: unranked.collect(),
        highest_load: Plain(json!(found.highest_load)),
    }
}
