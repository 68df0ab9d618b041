//! The report's part on whether the simulated site is the real one.

use anyhow::Result;
use planner::report::{Caveat, Findings};
use predict_core::jobs::Seconds;
use sched_sim::fit::{Suspect, Waits};
use trace_formats::jobs::JobLog;

use crate::commands::site::{closeness, summary};
use crate::page::{Axis, Chart, Colour, Section};
use crate::table::Table;
use crate::units::{count, duration, percent, whole_percent};

pub(super) struct Matching<'a> {
    pub(super) found: &'a Findings<'a>,
    pub(super) log: &'a JobLog,
}

impl Matching<'_> {
    pub(super) fn caveats(&self) -> Vec<String> {
        self.found.caveats.iter().filter_map(|&caveat| self.caveat(caveat)).collect()
    }

    pub(super) fn suspects(&self) -> Vec<String> {
        self.found.suspects.iter().filter_map(|&suspect| explain(suspect, self)).collect()
    }

    fn caveat(&self, caveat: Caveat) -> Option<String> {
        Some(match caveat {
            Caveat::Unrun { jobs, share } => format!(
                "{} jobs ({}) never started or had not finished when the log was exported, and are left out. The real \
                 queue and its waits may be longer than those here.",
                count(jobs),
                whole_percent(share)
            ),
            Caveat::Suspect(suspect) => explain(suspect, self)?,
            Caveat::UnknownRules => "The site's rules may be ones that a log does not show. Give them with --slurm-conf, \
                --associations and --qos, or correct what “foresched site” writes and pass it with --site."
                .into(),
            Caveat::CutEnds => "Jobs that ran across the export's ends may be missing from it, so the machine may have \
                been larger and fuller than it looks below."
                .into(),
            Caveat::ShortLog { seconds } => {
                format!("The log covers only about {}, which may not be typical.", duration(seconds))
            }
            _ => return None,
        })
    }

    pub(super) fn finding(&self) -> String {
        format!("The simulated site matches the log: {}", closeness(&self.found.agreement))
    }

    pub(super) fn section(&self) -> Result<Section> {
        let Findings { machine, agreement, held_out, .. } = self.found;
        let mut section = Section::new("Does the simulation match the log?");
        if agreement.jobs == 0 {
            section = section.left_out("the log has no waits of jobs that the site can run");
        } else {
            let mut table = Table::new(
                1,
                [
                    "site",
                    "jobs",
                    "mean wait logged",
                    "simulated",
                    "ratio",
                    "off by period",
                    "by class",
                    "rejected",
                ],
            );
            let later =
                held_out.iter().map(|later| ("fitted to the first half, on the second", later));
            for (name, one) in
                [("as used here, on the whole log", agreement)].into_iter().chain(later)
            {
                table.row([
                    name.into(),
                    count(one.jobs),
                    duration(one.logged_wait),
                    duration(one.simulated_wait),
                    format!("×{:.2}", one.ratio()),
                    whole_percent(one.error_by_period),
                    whole_percent(one.error_by_class),
                    count(one.rejected),
                ]);
            }
            let text = format!(
                "The site's own scheduler was simulated without the logged starts. “Off by period” adds up the gaps \
                 between simulated and logged waiting in each period of {}, as a share of all the waiting; “by class” \
                 does so for each class of size and time limit. A fitted site is made to match the mean, so the \
                 periods and the second half are the real tests.",
                duration(agreement.period)
            );
            section = section.text(text).chart(self.over_time())?.table(table);
        }
        let is_apart = !agreement.is_close() || agreement.error_by_period > 0.25;
        let suspects = self.suspects();
        if is_apart && agreement.jobs > 0 && !suspects.is_empty() {
            section = section.text("What may keep them apart:").list(suspects);
        }
        let mut description = Vec::new();
        trace_formats::site::write(&mut description, machine.site())?;
        let summary = format!("The site that was simulated. {}", summary(machine).join(" "));
        let how = "Its whole description, to save, correct and pass with --site";
        Ok(section.text(summary).listing(how, String::from_utf8_lossy(&description).into()))
    }

    fn over_time(&self) -> Chart {
        let (whole, offset) = (&self.found.agreement, wall_clock_offset(self.log).as_f64());
        let later = self.found.held_out.as_ref().map_or(&[][..], |later| &later.periods);
        let highest = |periods: &[Waits]| {
            periods.iter().fold(1.0, |most, one| one.logged.max(one.simulated).max(most))
        };
        // A held-out site that is far off must not flatten the other two lines.
        let top =
            highest(later).clamp(highest(&whole.periods), 2.0 * highest(&whole.periods)) * 1.05;
        let [first, last] = [whole.periods.first(), whole.periods.last()]
            .map(|one| one.map_or(0.0, |one| one.start) + offset);
        let axes = (Axis::dates("", first..last + whole.period), Axis::durations("", 0.0..top));
        let mut chart =
            Chart::new("Mean wait of the jobs submitted in each period", axes.0, axes.1).wide();
        let later_name = if highest(later) > top {
            "fitted to the first half only (cut off at the top)"
        } else {
            "fitted to the first half only"
        };
        let simulated: fn(&Waits) -> f64 = |waits| waits.simulated;
        for (name, periods, wait, colour) in [
            (later_name, later, simulated, Colour::GREEN.tint(0.6)),
            ("logged", &whole.periods[..], |waits| waits.logged, Colour::INK),
            ("simulated", &whole.periods[..], simulated, Colour::ORANGE),
        ] {
            let steps = periods.iter().flat_map(|one| {
                [0.0, whole.period].map(|into| (one.start + into + offset, wait(one).min(top)))
            });
            if !periods.is_empty() {
                chart.line(steps, colour);
                chart.key(name, colour);
            }
        }
        chart
    }
}

fn wall_clock_offset(log: &JobLog) -> Seconds {
    log.jobs.first().map_or(Seconds::ZERO, |job| job.submission.local_time - job.submission.time)
}

fn explain(suspect: Suspect, Matching { found, log }: &Matching<'_>) -> Option<String> {
    Some(match suspect {
        Suspect::Rejected(share) => format!(
            "{} of the jobs cannot run on the site as it is described. The commonest reason for a job is that {}.",
            percent(share),
            found.rejections.iter().max_by_key(|(_, jobs)| **jobs)?.0
        ),
        Suspect::RoomLeftIdle(share) => format!(
            "For {} of the logged waiting there was room for the job. Reservations, node features, drained nodes or \
             limits that the description lacks may have kept it out.",
            whole_percent(share)
        ),
        Suspect::TooSmall(ratio) => format!(
            "Jobs wait {ratio:.1} times as long in the simulation: the machine may be larger, or its limits looser, than described."
        ),
        Suspect::EmptyStart(share) => format!(
            "{} of the error is in the first period. The simulation starts from an empty machine, and the export may \
             lack the jobs that filled the real one.",
            whole_percent(share)
        ),
        Suspect::OnePeriod(share, start) => {
            let date =
                jiff::Timestamp::from_second((start + wall_clock_offset(log)).whole()).ok()?;
            format!(
                "{} of the error is in the period from {}. Look for a partial outage, a reservation or a change of rules then.",
                whole_percent(share),
                date.strftime("%Y-%m-%d %H:%M")
            )
        }
        Suspect::OneUser(share, user) => format!(
            "{} of the error by user is in the jobs of {}, who may have had a limit, a priority or nodes of their own.",
            whole_percent(share),
            log.user_name(user)?
        ),
        Suspect::NoLimits(share) => format!(
            "{} of the jobs have no time limit in the log, and can hardly be backfilled. If they had limits in \
             reality, the gain from forecasts is overstated.",
            whole_percent(share)
        ),
        Suspect::LittleUsable(share) => format!(
            "Only {} of the machine is counted as usable. The rest stands in for rules or faults that the log does not show.",
            whole_percent(share)
        ),
        Suspect::NoEligibility => {
            "No job of the log became eligible after its submission. If the export lacks that column, holds and \
             dependencies look like waits.".into()
        }
        _ => return None,
    })
}
