use std::borrow::Cow;
use std::fmt::{self, Display};

use predict_core::Probability;
use predict_core::jobs::{Forecast, Wait};
use serde::Serialize;

use crate::live::{Accuracy, Live};
use crate::memory::MemorySummary;

/// Hooks give ids and users as text or as numbers, and mean the same.
#[derive(Clone, Debug, Serialize)]
#[serde(untagged)]
pub(super) enum Name {
    Text(String),
    Number(u64),
}

/// The answer to one line. It displays, and serializes, as a JSON object.
#[derive(Clone, Debug, Serialize)]
pub struct Reply {
    #[serde(skip_serializing_if = "Option::is_none")]
    id: Option<Name>,
    #[serde(flatten)]
    answer: Answer,
}

#[derive(Clone, Debug, Serialize)]
#[serde(untagged)]
pub(super) enum Answer {
    Forecast(Figures),
    Job { state: &'static str },
    Predictor(Overview),
    Done { ok: bool },
    RanOut { ok: bool, memory: MemorySummary },
    Refused { error: String },
}

impl Name {
    pub(super) fn text(&self) -> Cow<'_, str> {
        match self {
            Self::Text(text) => text.into(),
            Self::Number(number) => number.to_string().into(),
        }
    }
}

/// What a request wants to know of a forecast, besides the three usual figures.
#[derive(Debug)]
pub(super) struct Wanted {
    pub(super) quantiles: Option<Vec<Probability>>,
    pub(super) within: Option<f64>,
}

#[derive(Clone, Debug, Serialize)]
pub(super) struct Figures {
    mean: Option<f64>,
    median: Option<f64>,
    upper: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    quantiles: Option<Vec<Option<f64>>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    chance: Option<Option<f64>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    wait: Option<Waiting>,
    #[serde(skip_serializing_if = "Option::is_none")]
    memory: Option<MemorySummary>,
}

#[derive(Clone, Debug, Serialize)]
#[serde(untagged)]
enum Waiting {
    Expected { mean: f64, median: f64, upper: Option<f64> },
    Blocked { blocked: &'static str },
    Until { blocked: &'static str, until: f64 },
}

impl Waiting {
    fn of(wait: Wait) -> Option<Self> {
        Some(match wait {
            Wait::Expected(wait) => {
                Self::Expected { mean: wait.mean(), median: wait.median(), upper: wait.upper() }
            }
            Wait::Held => Self::Blocked { blocked: "held" },
            Wait::After(_) => Self::Blocked { blocked: "dependency" },
            Wait::NotBefore(time) => Self::Until { blocked: "eligible", until: time.as_f64() },
            _ => return None,
        })
    }
}

impl Wanted {
    pub(super) fn of(
        &self,
        forecast: Option<Forecast>,
        wait: Option<Wait>,
        memory: Option<MemorySummary>,
    ) -> Figures {
        let to_millis = |seconds: f64| libm::round(seconds * 1e3) / 1e3;
        let quantile = |&level| forecast.map(|forecast| to_millis(forecast.quantile(level)));
        Figures {
            mean: forecast.map(|forecast| forecast.mean()),
            median: forecast.map(|forecast| forecast.median()),
            upper: forecast.and_then(|forecast| forecast.upper()),
            quantiles: self.quantiles.as_ref().map(|levels| levels.iter().map(quantile).collect()),
            chance: self.within.map(|time| forecast.map(|forecast| forecast.chance_within(time))),
            wait: wait.and_then(Waiting::of),
            memory,
        }
    }
}

#[derive(Clone, Debug, Serialize)]
pub(super) struct Overview {
    waiting: usize,
    running: usize,
    finished: u64,
    forgotten: u64,
    far_ahead: u64,
    far_behind: u64,
    runtimes: Score,
    limits: Score,
    waits: Score,
}

#[derive(Clone, Debug, Serialize)]
struct Score {
    jobs: u64,
    factor: Option<f64>,
    covered: Option<f64>,
}

impl Overview {
    pub(super) fn of(live: &Live) -> Self {
        let tally = live.tally();
        let score = |of: Accuracy| Score {
            jobs: of.jobs,
            factor: of.mean_factor(),
            covered: of.coverage(),
        };
        Self {
            waiting: live.active_jobs() - live.running_jobs(),
            running: live.running_jobs(),
            finished: tally.finished,
            forgotten: tally.forgotten,
            far_ahead: tally.far_ahead,
            far_behind: tally.far_behind,
            runtimes: score(tally.runtimes),
            limits: score(tally.limits),
            waits: score(tally.waits),
        }
    }
}

impl Reply {
    pub(super) fn new(id: Option<Name>, answer: Answer) -> Self {
        Self { id, answer }
    }

    pub(super) fn refusal(id: Option<Name>, error: impl Display) -> Self {
        Self { id, answer: Answer::Refused { error: error.to_string() } }
    }

    /// Why the line was refused, if it was.
    pub fn error(&self) -> Option<&str> {
        match &self.answer {
            Answer::Refused { error } => Some(error),
            _ => None,
        }
    }
}

impl Display for Reply {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&serde_json::to_string(self).map_err(|_| fmt::Error)?)
    }
}
