//! What `workflow finish` found, and its JSON.

use std::num::NonZeroU32;

use planner::workflow::{Finish, FinishForecast};
use predict_core::jobs::Seconds;
use predict_core::workflow::{Run, Task, TaskProgress};
use serde::{Serialize, Serializer};
use serde_json::{Value, json};

/// How many tasks are named as likely to be on the critical path. `--out` has them all.
const CRITICAL_TASKS: usize = 10;

pub(super) struct Outcome<'a> {
    pub(super) run: &'a Run,
    /// As it was known at `now`.
    pub(super) progress: Vec<TaskProgress>,
    pub(super) start: Seconds,
    pub(super) now: Seconds,
    pub(super) deadline: Option<Seconds>,
    pub(super) finish: Finish,
    pub(super) what_if: Option<WhatIf>,
}

pub(super) struct WhatIf {
    pub(super) procs: Option<NonZeroU32>,
    pub(super) scale: Vec<(String, f64)>,
    pub(super) finish: Finish,
}

impl Outcome<'_> {
    pub(super) fn ended(&self) -> usize {
        self.progress.iter().filter(|task| task.runtime.is_some()).count()
    }

    pub(super) fn running(&self) -> usize {
        self.progress.iter().filter(|task| task.is_running()).count()
    }

    /// The tasks that have not ended and are likeliest to be on the critical path, with that chance.
    pub(super) fn critical_tasks(&self, forecast: &FinishForecast) -> Vec<(&Task, f64)> {
        let tasks = self.run.workflow().tasks().iter().zip(forecast.critical.iter().copied());
        let open =
            tasks.zip(&self.progress).filter(|(task, it)| it.runtime.is_none() && task.1 > 0.0);
        let mut tasks = Vec::from_iter(open.map(|(task, _)| task));
        tasks.sort_by(|a, b| b.1.total_cmp(&a.1));
        tasks.truncate(CRITICAL_TASKS);
        tasks
    }

    /// `finish`, and the chance of meeting the deadline.
    fn answer(&self, finish: &Finish) -> Value {
        let range = finish.range().map(|times| {
            let [lower, median, upper] = times.map(Seconds::as_f64);
            json!({"lower": lower, "median": median, "upper": upper})
        });
        let mut answer = json!({"finish": range});
        if let Finish::Unknown(unknown) = finish {
            answer["unknown"] = json!(unknown);
        }
        if let Some(deadline) = self.deadline {
            answer["deadline"] =
                json!({"time": deadline.as_f64(), "chance": finish.chance_by(deadline)});
        }
        answer
    }
}

impl Serialize for Outcome<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut all = self.answer(&self.finish);
        (all["start"], all["now"]) = (json!(self.start.as_f64()), json!(self.now.as_f64()));
        all["tasks"] =
            json!({"all": self.progress.len(), "ended": self.ended(), "running": self.running()});
        if let Some(forecast) = self.finish.forecast() {
            all["earlier_runs"] = json!(forecast.earlier_runs);
            all["between_tasks"] = json!(forecast.between_tasks);
            all["programs"] = json!(forecast.programs);
            all["critical_tasks"] = Value::from_iter(self.critical_tasks(forecast).iter().map(
                |(task, chance)| json!({"id": task.id(), "program": task.program(), "critical": chance}),
            ));
        }
        if let Some(WhatIf { procs, scale, finish }) = &self.what_if {
            let scale =
                scale.iter().map(|(program, factor)| json!({"program": program, "factor": factor}));
            all["what_if"] = self.answer(finish);
            (all["what_if"]["procs"], all["what_if"]["scale"]) = (json!(procs), scale.collect());
        }
        all.serialize(serializer)
    }
}
