//! What `latency query` finds, and how it is printed.

use std::fmt::{self, Display};

use bayes_net::kert::Leak;
use serde::Serialize;
use trace_formats::text::printable;

use super::figures::{Figures, Gain, significant};
use crate::commands::infer::Ordered;
use crate::table::Table;
use crate::units::{count, or_dash, percent};

/// A longer formula is cut short in the terminal.
const LONGEST_FORMULA: usize = 400;

#[derive(Debug, Serialize)]
pub(super) struct QueryResult {
    /// The formula for the response time.
    pub(super) workflow: String,
    pub(super) response: String,
    pub(super) rows: usize,
    pub(super) leak: Leak,
    pub(super) slo: Option<f64>,
    /// Given the observations and after the scaling; the response time is last.
    pub(super) variables: Ordered<Figures>,
    /// The response time without the scaling, if there is any.
    pub(super) before: Option<Figures>,
    /// The table's own response times.
    pub(super) measured: Option<Figures>,
    pub(super) rank_factor: f64,
    pub(super) ranking: Vec<Gain>,
}

impl Display for QueryResult {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let formula: String = self.workflow.chars().take(LONGEST_FORMULA).collect();
        let cut = if formula.len() < self.workflow.len() { " ..." } else { "" };
        writeln!(f, "{}{cut}", printable(&formula))?;
        write!(f, "Learned from {} rows", count(self.rows))?;
        let Leak { probability, mean, sd, .. } = self.leak;
        if probability > 0.0 {
            let (share, mean, sd) = (percent(probability), significant(mean), significant(sd));
            write!(f, "; the formula misses in {share} of them, by {mean} ± {sd}")?;
        }
        writeln!(f, "\n\n{}", self.distributions())?;
        if !self.ranking.is_empty() {
            write!(f, "\nIf one service's time were multiplied by {}:\n", self.rank_factor)?;
            writeln!(f, "{}", self.gains())?;
        }
        Ok(())
    }
}

impl QueryResult {
    pub(super) fn distributions(&self) -> Table {
        let header = ["variable", "mean", "± error", "sd", "p05", "p50", "p95", "p99"];
        let slo_column = self.slo.map(|slo| format!("above {slo}"));
        let mut table = Table::new(1, header.map(String::from).into_iter().chain(slo_column));
        let others = [("before scaling", &self.before), ("as measured", &self.measured)];
        let others = others.into_iter().filter_map(|(label, figures)| {
            Some((format!("{} {label}", self.response), figures.as_ref()?))
        });
        let variables = self.variables.0.iter().map(|(name, figures)| (name.clone(), figures));
        for (name, f) in variables.chain(others) {
            let figures = [f.mean, f.mean_error, f.sd, f.p05, f.p50, f.p95, f.p99].map(significant);
            table.row([name].into_iter().chain(figures).chain(f.above_slo.map(percent)));
        }
        table
    }

    pub(super) fn gains(&self) -> Table {
        let header = ["service", "gain", "± error", "mean", "p99", "on critical path"];
        let mut table = Table::new(1, header);
        for Gain { service, gain, gain_error, on_critical_path, after, .. } in &self.ranking {
            let figures = [*gain, *gain_error, after.mean, after.p99].map(significant);
            let critical = or_dash(*on_critical_path, percent);
            table.row([service.clone()].into_iter().chain(figures).chain([critical]));
        }
        table
    }
}
