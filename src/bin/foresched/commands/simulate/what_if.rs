//! A comparison of sites, in the terminal and as a page.

use std::cmp::Ordering;
use std::fmt::{self, Display};

use anyhow::Result;
use planner::compare::{BothWays, Contender, SiteChange, SiteComparison};
use serde::Serialize;
use trace_formats::text::printable;

use super::paired::{change_rows, class_table, movement, relative};
use super::who::{in_words, who_pays};
use crate::commands::site::closeness;
use crate::page::{Page, Section};
use crate::table::Table;
use crate::units::count;

#[derive(Serialize)]
pub(super) struct WhatIf(pub(super) SiteComparison);

impl WhatIf {
    pub(super) fn page(&self, source: String) -> Result<Page> {
        let (mut answers, mut caveats, mut sections) =
            (Vec::new(), Vec::from_iter(self.mismatch()), Vec::new());
        for change in &self.0.changes {
            let (heading, wait) = (self.heading(change), movement(change.changes.mean_wait));
            let both_ways =
                change.both_ways.map(|both| format!(" {}", both_ways(both))).unwrap_or_default();
            answers.push(format!("{heading}, the mean wait {wait}.{both_ways}"));
            caveats.extend(self.notes(change));
            sections.push(Section::new(heading).text(in_words(&change.who)).table(figures(change)));
            sections.push(who_pays(&change.who, [&self.0.baseline, &change.site])?);
        }
        let method = Section::new("How was this worked out?").text(format!(
            "The log's jobs were replayed on each site, with submissions moved by up to a minute in all runs but the \
             first. {} The intervals cover chance, and not the simulation's own error.",
            self.runs()
        ));
        sections.push(self.agreement().into_iter().fold(method, Section::text).folded());
        Ok(Page {
            title: "What would this change do?".into(),
            source,
            answer: answers.join("\n\n"),
            caveats,
            sections,
        })
    }

    fn runs(&self) -> String {
        let jobs = count(self.0.jobs);
        match self.0.repeats {
            1 => format!("{jobs} jobs, in one run on each site; --repeats gives intervals."),
            runs => {
                format!("{jobs} jobs. Means of {runs} paired runs, with 95% confidence intervals.")
            }
        }
    }

    fn agreement(&self) -> Option<String> {
        Some(format!("On {}: {}", self.0.baseline, closeness(self.0.agreement.as_ref()?)))
    }

    fn mismatch(&self) -> Option<String> {
        let baseline = &self.0.baseline;
        let warning = format!(
            "{baseline} is not a match for the log, so the figures are true of the descriptions only."
        );
        self.0.agreement.as_ref().is_some_and(|agreement| !agreement.is_close()).then_some(warning)
    }

    fn heading(&self, change: &SiteChange) -> String {
        let from_to = format!("From {} to {}", self.0.baseline, change.site);
        if change.contender == Contender::SITE {
            from_to
        } else {
            format!("{from_to}, under {}", change.contender)
        }
    }

    fn notes(&self, change: &SiteChange) -> Vec<String> {
        let mut notes = Vec::new();
        if self.0.rejected + change.rejected > 0 {
            let (before, after) = (count(self.0.rejected), count(change.rejected));
            notes.push(format!(
                "Jobs rejected: {before} before, {after} after. They are left out of both."
            ));
        }
        notes.extend(change.grown_in_gpus_alone.iter().map(|pool| {
            format!(
                "Pool {pool} has more GPUs but no more CPUs. A fitted pool has only the CPUs that were in use, so they \
                 may hold the gain down; scale both."
            )
        }));
        notes
    }
}

fn both_ways(both: BothWays) -> String {
    format!(
        "If users submit as they did, the mean wait changes by {}. If they wait for their results, it changes by {}. \
         Waiting users shrink any change, so read the two together.",
        relative(both.as_logged),
        relative(both.with_feedback)
    )
}

fn figures(change: &SiteChange) -> Table {
    let mut table = Table::new(1, ["", "before", "after", "change", ""]);
    for (name, change, spell) in change_rows(&change.changes) {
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
    table
}

impl Display for WhatIf {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for line in [Some(self.runs()), self.agreement(), self.mismatch()].into_iter().flatten() {
            writeln!(f, "{}", printable(&line))?;
        }
        for change in &self.0.changes {
            writeln!(f, "\n{}", printable(&self.heading(change)))?;
            self.notes(change).iter().try_for_each(|note| writeln!(f, "{}", printable(note)))?;
            writeln!(f, "{}", figures(change))?;
            change.both_ways.iter().try_for_each(|&both| writeln!(f, "\n{}", both_ways(both)))?;
            if !change.breakdown.is_empty() {
                writeln!(f, "\n{}", class_table("class", &change.breakdown))?;
            }
        }
        Ok(())
    }
}
