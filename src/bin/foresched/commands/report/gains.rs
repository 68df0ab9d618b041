//! The report's parts on what a site factor would change, and for whom.

use std::num::NonZeroUsize;
use std::sync::OnceLock;

use anyhow::Result;
use predict_core::jobs::Job;
use sched_sim::metrics::{Change, compare};
use serde::Serialize;
use trace_formats::jobs::JobLog;

use super::machine::{self, BusyDay, Timeline};
use crate::commands::simulate::{
    Changes, ClassChange, Contender, Figures, Rules, class_table, relative,
};
use crate::page::{Axis, Chart, Colour, Section};
use crate::table::Table;

/// How many users the page lists at each end, and how many partitions.
const USERS: usize = 6;
const PARTITIONS: usize = 12;
/// Learning takes most of a report's time, so a log of more jobs is run only once under `predictive`,
/// which the answer does not rest on.
const MANY_JOBS: usize = 100_000;

/// Each policy against the site as it is.
#[derive(Serialize)]
pub(super) struct Gains {
    repeats: usize,
    predictive_repeats: usize,
    pub(super) site_predictive: Changes,
    /// `site-predictive` by the time limits.
    pub(super) without_forecasts: Changes,
    /// The mean wait, from the one to the other.
    pub(super) by_forecasts: Change,
    pub(super) predictive: Changes,
    /// Under `site-predictive`. Users are in the order of the waiting that they are spared in all.
    pub(super) by_size: Vec<ClassChange>,
    pub(super) by_length: Vec<ClassChange>,
    by_partition: Vec<ClassChange>,
    pub(super) by_user: Vec<ClassChange>,
    /// The site's, and `site-predictive`'s.
    #[serde(skip)]
    timelines: [OnceLock<Timeline>; 2],
    #[serde(skip)]
    busy_day: OnceLock<BusyDay>,
}

impl Gains {
    pub(super) fn simulate(
        jobs: &[Job],
        log: &JobLog,
        rules: &Rules,
        repeats: NonZeroUsize,
        seed: u64,
    ) -> Result<Self> {
        let predictive_repeats = if jobs.len() > MANY_JOBS { NonZeroUsize::MIN } else { repeats };
        let contenders = [Contender::SITE, Contender::SITE_PREDICTIVE, Contender::SITE_BLIND];
        let (timelines, busy_day) = ([OnceLock::new(), OnceLock::new()], OnceLock::new());
        let run = |&contender: &Contender, repeat: usize, jobs: &[Job]| {
            let schedule = rules.run(contender, jobs)?;
            let pictured =
                contenders.iter().zip(&timelines).find(|pair| (*pair.0, repeat) == (contender, 0));
            if let Some((_, cell)) = pictured {
                let timeline = Timeline::of(&schedule)?;
                cell.get_or_init(|| timeline);
            }
            if (contender, repeat) == (Contender::SITE_PREDICTIVE, 0) {
                busy_day.get_or_init(|| BusyDay::of(&schedule));
            }
            anyhow::Ok(Figures::of(&schedule, |_| true))
        };
        let (runs, predictive) = rayon::join(
            || compare(jobs, &contenders, repeats, seed, run),
            || compare(jobs, &[Contender::PREDICTIVE], predictive_repeats, seed, run),
        );
        let runs = runs?;
        let [site, ours, blind] = [0, 1, 2].map(|at| &runs[at][..]);
        let pair = [site, ours];
        let mut by_user = ClassChange::between(
            pair,
            |run| &run.by_user,
            |&user| log.user_name(user).unwrap_or_default().into(),
        );
        let in_all = |class: &ClassChange| class.mean_wait.by.mean * class.jobs as f64;
        by_user.sort_by(|a, b| in_all(a).total_cmp(&in_all(b)));
        let mut by_partition = ClassChange::between(pair, |run| &run.by_partition, String::clone);
        by_partition.sort_by_key(|partition| std::cmp::Reverse(partition.jobs));
        Ok(Self {
            repeats: repeats.get(),
            predictive_repeats: predictive_repeats.get(),
            site_predictive: Changes::between(site, ours),
            without_forecasts: Changes::between(site, blind),
            by_forecasts: Changes::between(blind, ours).mean_wait,
            predictive: Changes::between(site, &predictive?[0]),
            by_size: ClassChange::between(pair, |run| &run.by_size, ToString::to_string),
            by_length: ClassChange::between(pair, |run| &run.by_length, ToString::to_string),
            by_partition,
            by_user,
            timelines,
            busy_day,
        })
    }

    pub(super) fn sections(&self) -> Result<[Section; 2]> {
        let runs = match self.repeats {
            1 => "once, so there are no intervals".into(),
            runs => format!(
                "{runs} times, with submissions moved by up to a minute. Figures are means of the runs, and ± is a \
                 95% confidence interval of the paired change. It covers chance, and not the simulation's own error"
            ),
        };
        let text = format!(
            "site-predictive is the site's own scheduler with a site factor added to each job's priority, as “foresched \
             slurm watch --apply” sets it. No limit is changed, and a job that has waited long goes first. The log was \
             replayed under each policy {runs}. Work is runtime times CPUs, and slowdown is wait and runtime over runtime."
        );
        let once =
            if self.predictive_repeats < self.repeats { " predictive was run once." } else { "" };
        let mut table = Table::new(
            1,
            [
                "",
                "the site as it is",
                "site-predictive",
                "the same without forecasts",
                "predictive",
            ],
        );
        let policies =
            [&self.site_predictive, &self.without_forecasts, &self.predictive].map(Changes::rows);
        for (row, (name, change, spell)) in policies[0].into_iter().enumerate() {
            let cells = policies
                .iter()
                .map(|rows| format!("{} ({})", spell(rows[row].1.after), relative(rows[row].1)));
            table.row([name.into(), spell(change.before)].into_iter().chain(cells));
        }
        let policies = Section::new("What would change?").text(text + once).table(table);

        let mut who = Section::new("Who gains, and who pays?")
            .chart(before_and_after("Mean wait by size", &self.by_size))?
            .chart(before_and_after("Mean wait by runtime", &self.by_length))?
            .table(class_table("size", &self.by_size));
        if self.by_partition.len() > 1 {
            who = who.table(class_table("partition", self.by_partition.iter().take(PARTITIONS)));
        }
        let gainers = self.by_user.iter().take(USERS).filter(|user| user.mean_wait.by.mean < 0.0);
        let payers =
            self.by_user.iter().rev().take(USERS).filter(|user| user.mean_wait.by.mean > 0.0);
        let tables = [
            class_table("users who gain most in all", gainers),
            class_table("users who pay most in all", payers),
        ];
        Ok([
            policies,
            tables.into_iter().filter(|table| !table.rows.is_empty()).fold(who, Section::table),
        ])
    }

    pub(super) fn pictures(&self) -> Result<Vec<Section>> {
        match (self.timelines.each_ref().map(OnceLock::get), self.busy_day.get()) {
            ([Some(site), Some(ours)], Some(day)) => {
                Ok(vec![machine::over_time(site, ours)?, day.section()?])
            }
            _ => Ok(Vec::new()),
        }
    }
}

fn before_and_after(title: &str, classes: &[ClassChange]) -> Chart {
    let longest = classes
        .iter()
        .fold(1.0, |most, class| class.mean_wait.before.max(class.mean_wait.after).max(most));
    let names = Axis::names("", classes.iter().map(|class| &class.class)).downwards();
    let mut chart = Chart::new(title, Axis::durations("", 0.0..longest * 1.05), names);
    for (row, class) in (0..).map(f64::from).zip(classes) {
        chart.rectangle(0.0..class.mean_wait.before, row - 0.36..row, Colour::ORANGE);
        chart.rectangle(0.0..class.mean_wait.after, row..row + 0.36, Colour::BLUE);
    }
    chart.key("the site as it is", Colour::ORANGE);
    chart.key("site-predictive", Colour::BLUE);
    chart
}
