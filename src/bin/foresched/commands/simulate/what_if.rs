//! A comparison of sites, as it is printed.

use std::cmp::Ordering;
use std::fmt::{self, Display};

use planner::compare::{SiteChange, SiteComparison};
use serde::Serialize;
use trace_formats::text::printable;

use super::paired::{change_rows, class_table, relative};
use crate::commands::site::closeness;
use crate::table::Table;
use crate::units::count;

#[derive(Serialize)]
pub(super) struct WhatIf(pub(super) SiteComparison);

impl Display for WhatIf {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (baseline, jobs) = (printable(&self.0.baseline), count(self.0.jobs));
        match self.0.repeats {
            1 => writeln!(f, "{jobs} jobs, in one run on each site; --repeats gives intervals.")?,
            runs => writeln!(
                f,
                "{jobs} jobs. Means of {runs} paired runs, with 95% confidence intervals."
            )?,
        }
        if let Some(agreement) = &self.0.agreement {
            writeln!(f, "On {baseline}: {}", closeness(agreement))?;
            if !agreement.is_close() {
                writeln!(
                    f,
                    "That is not a match, so what follows is true of the descriptions only."
                )?;
            }
        }
        for SiteChange {
            site, contender, rejected, grown_in_gpus_alone, changes, breakdown, ..
        } in &self.0.changes
        {
            writeln!(f, "\nFrom {baseline} to {}, under {contender}", printable(site))?;
            if self.0.rejected + rejected > 0 {
                let (before, after) = (count(self.0.rejected), count(*rejected));
                writeln!(
                    f,
                    "Jobs rejected: {before} before, {after} after. They are left out of both."
                )?;
            }
            for pool in grown_in_gpus_alone {
                writeln!(
                    f,
                    "Pool {} has more GPUs but no more CPUs. A fitted pool has only the CPUs that were in use, \
                     so they may hold the gain down; scale both.",
                    printable(pool)
                )?;
            }
            let mut table = Table::new(1, ["", "before", "after", "change", ""]);
            for (name, change, spell) in change_rows(changes) {
                let verdict = match change.by.margin.map(|_| change.direction()) {
                    Some(Ordering::Less) => "better",
                    Some(Ordering::Greater) => "worse",
                    Some(Ordering::Equal) => "no clear change",
                    None => "",
                };
                table.row([
                    name.into(),
                    spell(change.before),
                    spell(change.after),
                    relative(change),
                    verdict.into(),
                ]);
            }
            writeln!(f, "{table}")?;
            if !breakdown.is_empty() {
                writeln!(f, "\n{}", class_table("class", breakdown))?;
            }
        }
        Ok(())
    }
}
