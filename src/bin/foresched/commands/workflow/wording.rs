//! The sentences and tables of `workflow finish`, for the terminal and the page.

use std::fmt::{self, Display};

use jiff::Timestamp;
use planner::workflow::{Finish, FinishForecast, Lack, ProgramForecast};
use predict_core::jobs::Seconds;
use trace_formats::text::printable;

use super::result::{Outcome, WhatIf};
use crate::table::Table;
use crate::units::{count, duration, or_dash, whole_percent};

/// The most programs in a table or a chart.
const MOST_PROGRAMS: usize = 25;
/// With fewer earlier runs, the range is mostly an assumption.
const FEW_RUNS: usize = 3;

fn date(time: Seconds) -> String {
    let date = Timestamp::from_second(time.whole()).map(|it| it.strftime("%F %T UTC").to_string());
    date.unwrap_or_else(|_| time.to_string())
}

/// A few hundred draws cannot tell a small chance from none.
fn chance(chance: f64) -> String {
    match chance {
        ..0.01 => "under 1%".into(),
        ..=0.99 => whole_percent(chance),
        _ => "over 99%".into(),
    }
}

/// The programs that add most to the critical path, in the order in which they run.
pub(super) fn main_programs(forecast: &FinishForecast) -> Vec<&ProgramForecast> {
    let mut programs = Vec::from_iter(forecast.programs.iter().enumerate());
    programs.sort_by(|a, b| b.1.critical_time.total_cmp(&a.1.critical_time));
    programs.truncate(MOST_PROGRAMS);
    programs.sort_by_key(|&(place, _)| place);
    programs.into_iter().map(|(_, program)| program).collect()
}

impl Outcome<'_> {
    /// From now, or from the start of a run that is yet to begin.
    fn ahead(&self, time: Seconds) -> String {
        duration((time - self.now.max(self.start)).as_f64().max(0.0))
    }

    pub(super) fn state(&self) -> String {
        let (tasks, now) = (count(self.progress.len()), date(self.now));
        match (self.ended(), self.running()) {
            (0, 0) if self.now <= self.start => {
                format!("It has {tasks} tasks, and starts at {}.", date(self.start))
            }
            (0, 0) => format!("As of {now}, none of {tasks} tasks has started."),
            (ended, running) => format!(
                "As of {now}, {} after the start. Tasks ended: {} of {tasks}; running: {}.",
                duration((self.now - self.start).as_f64().max(0.0)),
                count(ended),
                count(running)
            ),
        }
    }

    pub(super) fn sentences(&self) -> Vec<String> {
        let mut sentences = match &self.finish {
            Finish::Ended(end) => {
                let took = duration((*end - self.start).as_f64());
                vec![format!("The run ended at {}, after {took}.", date(*end))]
            }
            Finish::Forecast(forecast) => {
                let (median, upper) = (forecast.median(), forecast.upper());
                let (verb, at) =
                    if self.now > self.start { ("finish in", "at") } else { ("take", "until") };
                vec![
                    format!(
                        "The run will likely {verb} {}, {at} {}.",
                        self.ahead(median),
                        date(median)
                    ),
                    format!(
                        "Nine times in ten it is done within {}, by {}.",
                        self.ahead(upper),
                        date(upper)
                    ),
                ]
            }
            Finish::Unknown(unknown) => {
                let mut sentences =
                    vec![format!("There is no forecast: {}.", reason(&unknown.lack))];
                if unknown.not_before >= self.now.max(self.start) + Seconds::ONE {
                    let (ahead, date) = (self.ahead(unknown.not_before), date(unknown.not_before));
                    sentences
                        .push(format!("What is known takes at least {ahead} more, until {date}."));
                }
                sentences
            }
        };
        sentences.extend(self.deadline.and_then(|deadline| {
            let (met, date) = (self.finish.chance_by(deadline)?, date(deadline));
            Some(match self.finish {
                Finish::Ended(_) if met > 0.0 => format!("It met the deadline of {date}."),
                Finish::Ended(_) => format!("It missed the deadline of {date}."),
                _ => format!("The chance of finishing by {date} is {}.", chance(met)),
            })
        }));
        sentences
    }

    pub(super) fn basis(forecast: &FinishForecast) -> String {
        match forecast.earlier_runs {
            0 => "No earlier run has these programs, so this rests on the run's own tasks.".into(),
            1 => "This rests on one earlier run, so the range is mostly assumed.".into(),
            runs @ ..FEW_RUNS => {
                format!("This rests on {runs} earlier runs, so the range is mostly assumed.")
            }
            runs => format!("This rests on {runs} earlier runs."),
        }
    }

    pub(super) fn is_thin(forecast: &FinishForecast) -> bool {
        forecast.earlier_runs < FEW_RUNS
    }

    pub(super) fn time_between(forecast: &FinishForecast) -> String {
        let in_tasks: f64 = forecast.programs.iter().map(|program| program.critical_time).sum();
        format!(
            "From now on, the critical path spends {} in tasks and {} between them, on average.",
            duration(in_tasks),
            duration(forecast.between_tasks)
        )
    }

    pub(super) fn programs_table(&self, forecast: &FinishForecast) -> Table {
        let header = ["program", "tasks", "ended", "running", "done in", "critical", "adds"];
        let (mut table, shown) = (Table::new(1, header), main_programs(forecast));
        for program in &shown {
            let is_open = program.ended < program.tasks.len();
            table.row([
                program.name.clone(),
                count(program.tasks.len()),
                count(program.ended),
                count(program.running),
                or_dash(is_open.then_some(program.likely_end), |end| self.ahead(end)),
                whole_percent(program.critical),
                or_dash(is_open.then_some(program.critical_time), duration),
            ]);
        }
        if shown.len() < forecast.programs.len() {
            table.row([format!("and {} more", count(forecast.programs.len() - shown.len()))]);
        }
        table
    }

    pub(super) fn what_if_table(&self) -> Option<Table> {
        let WhatIf { procs, scale, finish } = self.what_if.as_ref()?;
        let procs = procs.map(|procs| format!("{} processors", count(procs.get())));
        let scale = scale.iter().map(|(program, factor)| format!("{program} ×{factor}"));
        let change = Vec::from_iter(procs.into_iter().chain(scale)).join(", ");
        let header = ["what if", "likely in", "90% within"].into_iter();
        let mut table = Table::new(1, header.chain(self.deadline.map(|_| "by the deadline")));
        for (name, forecast) in
            [("as it is".into(), self.finish.forecast()?), (change, finish.forecast()?)]
        {
            let met = self.deadline.map(|deadline| chance(forecast.chance_by(deadline)));
            let cells = [name, self.ahead(forecast.median()), self.ahead(forecast.upper())];
            table.row(cells.into_iter().chain(met));
        }
        Some(table)
    }
}

fn reason(lack: &Lack) -> String {
    const NAMED: usize = 5;
    match lack {
        Lack::Programs(programs) => {
            let mut names =
                Vec::from_iter(programs.iter().take(NAMED).map(|name| format!("{name:?}")));
            names.extend(
                (programs.len() > NAMED).then(|| format!("{} more", count(programs.len() - NAMED))),
            );
            format!("these programs have never been seen to end: {}", names.join(", "))
        }
        Lack::Overhead => {
            "no earlier run has a makespan or starts, so the time between tasks is unknown".into()
        }
        _ => "no earlier run has any of these programs; give some with --history".into(),
    }
}

impl Display for Outcome<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.sentences().iter().try_for_each(|sentence| writeln!(f, "{}", printable(sentence)))?;
        if matches!(self.finish, Finish::Ended(_)) {
            return writeln!(
                f,
                "To forecast it as of an earlier moment, add --now TIME or --now start."
            );
        }
        writeln!(f, "\n{}", self.state())?;
        let Some(forecast) = self.finish.forecast() else { return Ok(()) };
        writeln!(f, "{}\n{}", Self::basis(forecast), Self::time_between(forecast))?;
        writeln!(f, "\n{}", self.programs_table(forecast))?;
        self.what_if_table().map_or(Ok(()), |table| writeln!(f, "\n{table}"))
    }
}
