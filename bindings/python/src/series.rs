//! One series with its timestamps: forecasts, scores and crossings.

use foresched::predict::series::{
    Alpha, Answer, Direction, Extent, Forecaster, ModelKind, Outlook, Plan, PlanError, Score,
};
use pyo3::prelude::*;
use serde_json::{Value, json};

use crate::convert::columns::{Frame, NamedColumns};
use crate::convert::options::Options;
use crate::convert::output::{Arrays, Plain};
use crate::convert::{choose, choose_displayed, refused};
use crate::watch::Watch;

const DIRECTIONS: [(&str, Direction); 2] = [("up", Direction::Up), ("down", Direction::Down)];
const ALPHAS: [(&str, Alpha); 2] = [("fitted", Alpha::Fitted), ("stdev", Alpha::Deviation)];

#[pyclass(frozen, module = "foresched._native")]
pub(crate) struct Series {
    plan: Plan,
    model: ModelKind,
    /// For each row of the table, its place in time order.
    places: Vec<usize>,
}

#[pymethods]
impl Series {
    /// `columns` are the times and then the values.
    #[new]
    fn new(columns: NamedColumns<'_>, options: Options<'_>) -> PyResult<Self> {
        let (frame, forecaster) = (Frame::new(&columns)?, forecaster(&options)?);
        let [times, values] = frame.numbers[..] else {
            return Err(refused("expected a column of times and one of values"));
        };
        let mut rows = Vec::with_capacity(frame.rows);
        for row in 0..frame.rows {
            let time = times.require(row, "a finite time", |it| it.is_finite().then_some(it))?;
            rows.push((row, time, values.get(row).filter(|value| value.is_finite())));
        }
        if rows.iter().all(|(.., value)| value.is_none()) {
            return Err(refused(format_args!("column '{}' has no value", values.name)));
        }
        rows.sort_by(|a, b| a.1.total_cmp(&b.1));
        let mut places = vec![0; rows.len()];
        for (place, &(row, ..)) in rows.iter().enumerate() {
            places[row] = place;
        }
        let is_dated = options.require("is_dated")?;
        let points = rows.iter().map(|&(_, time, value)| (time, value));
        let plan = options.py().detach(|| forecaster.plan(points, is_dated));
        let plan = plan.map_err(|error| match error {
            PlanError::Row { row, problem } => {
                refused(format_args!("column '{}', row {}: {problem}", values.name, rows[row].0))
            }
            other => refused(other),
        })?;
        Ok(Self { plan, model: forecaster.model, places })
    }

    /// The score, what was forecast for each row before it was seen, and the rows to come.
    fn replay<'py>(&self, options: Options<'py>) -> PyResult<(Plain, Arrays<'py>, Arrays<'py>)> {
        let (py, watch) = (options.py(), Watch::new(&options)?);
        let replay = watch.run(py, || {
            self.plan.replay(self.model, &mut watch.task("forecasting")).map_err(refused)
        })?;
        let (past, future) = (Arrays::new(py), Arrays::new(py));
        let rows = || self.places.iter().map(|&place| self.plan.rows()[place]);
        past.add("time", rows().map(|(time, _)| time))?;
        past.add_optional("value", rows().map(|(_, value)| value))?;
        add_outlooks(&past, self.places.iter().map(|&place| &replay.outlooks[place]))?;
        let timeline = self.plan.timeline();
        future.add_optional("time", (1..=replay.ahead.len()).map(|steps| timeline.time(steps)))?;
        add_outlooks(&future, replay.ahead.iter())?;
        let facts = json!({"score": replay.score.map(score), "period": replay.period});
        Ok((Plain(facts), past, future))
    }

    /// Every model's score, the least RMSE first.
    fn compare<'py>(&self, options: Options<'py>) -> PyResult<Arrays<'py>> {
        let watch = Watch::new(&options)?;
        let compared = watch.run(options.py(), || {
            self.plan.compare(&mut watch.task("comparing the models")).map_err(refused)
        })?;
        let arrays = Arrays::new(options.py());
        let scores = || compared.scores.iter().map(|(_, score)| *score);
        arrays.add_texts("model", compared.scores.iter().map(|(kind, _)| Some(kind.name())))?;
        arrays.add("scored", scores().map(|score| score.map_or(0, |it| it.count as i64)))?;
        arrays.add_optional("rmse", scores().map(|score| Some(score?.rmse)))?;
        arrays.add_optional("mae", scores().map(|score| Some(score?.mae)))?;
        arrays.add_optional("coverage", scores().map(|score| score?.coverage))?;
        Ok(arrays)
    }

    fn crossing(&self, options: Options<'_>) -> PyResult<Plain> {
        let threshold = options.require("threshold")?;
        let direction = options.get::<String>("direction")?;
        let direction = direction.map(|name| choose("direction", &name, DIRECTIONS)).transpose()?;
        let reach =
            options.py().detach(|| self.plan.reach(threshold, direction)).map_err(refused)?;
        let timeline = self.plan.timeline();
        let silence = options.get::<f64>("now")?.map_or(0.0, |now| (now - timeline.last).max(0.0));
        let answer = reach.answer.after_silence(silence);
        let (kind, clear_for, reason) = match answer {
            Answer::Already => ("already", None, None),
            Answer::Date { .. } => ("date", None, None),
            Answer::Clear { within, .. } => ("clear", Some(within), None),
            Answer::Unknown { reason, .. } => ("unknown", None, Some(reason)),
        };
        let time = |wait: Option<f64>| timeline.time_after(wait?);
        let [lower, median, upper] = answer.waits().map(time);
        Ok(Plain(json!({
            "answer": kind,
            "direction": if reach.direction == Direction::Up { "up" } else { "down" },
            "lower": lower,
            "median": median,
            "upper": upper,
            "clear_until": time(clear_for),
            "reason": reason,
            "pattern": reach.pattern,
        })))
    }
}

fn forecaster(options: &Options<'_>) -> PyResult<Forecaster> {
    let extent = |rows, seconds| {
        PyResult::Ok(
            options.get(rows)?.map(Extent::Rows).or(options.get(seconds)?.map(Extent::Seconds)),
        )
    };
    let mut forecaster = Forecaster::default();
    let models = ModelKind::ALL.iter().copied();
    forecaster.model = choose_displayed("model", &options.require::<String>("model")?, models)?;
    forecaster.horizon = extent("horizon", "horizon_seconds")?.unwrap_or(forecaster.horizon);
    forecaster.period = extent("period", "period_seconds")?;
    forecaster.level = options.probability("level")?.unwrap_or(forecaster.level);
    forecaster.alpha = match options.get::<String>("alpha") {
        Ok(name) => name.map(|name| choose("alpha", &name, ALPHAS)).transpose()?,
        Err(_) => options.get("alpha")?.map(Alpha::Fixed),
    };
    options.set("window", &mut forecaster.window)?;
    options.set("by_row", &mut forecaster.by_row)?;
    options.set("warm_up", &mut forecaster.warm_up)?;
    forecaster.check(forecaster.model).map_err(refused)?;
    Ok(forecaster)
}

fn add_outlooks<'a>(
    arrays: &Arrays<'_>,
    outlooks: impl Iterator<Item = &'a Outlook> + Clone,
) -> PyResult<()> {
    arrays.add_optional("forecast", outlooks.clone().map(|it| it.forecast))?;
    arrays.add_optional("lower", outlooks.clone().map(|it| Some(it.interval?.lower)))?;
    arrays.add_optional("upper", outlooks.map(|it| Some(it.interval?.upper)))
}

fn score(score: Score) -> Value {
    json!({"scored": score.count, "rmse": score.rmse, "mae": score.mae, "coverage": score.coverage})
}
