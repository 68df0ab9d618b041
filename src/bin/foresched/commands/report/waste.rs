//! The report's parts on what users asked for and did not use.

use planner::report::{OwnerWaste, WasteSummary};
use sched_sim::logged::Waste;

use crate::commands::advise;
use crate::page::Section;
use crate::table::Table;
use crate::units::{count, hours, or_dash, whole_percent};

/// How many users or accounts the page lists, and how many programs. The JSON has them all.
const OWNERS: usize = 10;
const PROGRAMS: usize = 12;
/// So that one user's programs do not fill the table.
const PROGRAMS_A_USER: usize = 3;

type Figure = fn(&Waste) -> Option<f64>;

const FIGURES: [(&str, Figure); 6] = [
    ("CPU hours held", |waste| Some(waste.held)),
    ("hours of limit unused", |waste| waste.unused_limit),
    ("the same in CPU hours", |waste| waste.unused_limit_cpu),
    ("idle CPU hours", |waste| waste.idle_cpu),
    ("idle GiB hours", |waste| waste.idle_memory),
    ("idle GPU hours", |waste| waste.idle_gpu),
];

pub(super) fn finding(waste: &WasteSummary) -> Option<String> {
    let (all, mut sentences) = (&waste.in_all, Vec::new());
    if let Some(unused) = all.unused_limit_cpu.filter(|&unused| unused > 0.0) {
        let mut text = format!(
            "Jobs held {} CPU hours, and their limits asked for {} more",
            hours(all.held),
            hours(unused)
        );
        if waste.by_user.len() > OWNERS {
            let theirs: f64 =
                waste.by_user[..OWNERS].iter().filter_map(|user| user.waste.unused_limit_cpu).sum();
            text += &format!(", {} of them by {OWNERS} users", whole_percent(theirs / unused));
        }
        sentences.push(text + ".");
    }
    sentences.extend(all.idle_cpu.map(|idle| {
        format!("At least {} of the CPU hours held were idle.", whole_percent(idle / all.held))
    }));
    (!sentences.is_empty()).then(|| sentences.join(" "))
}

pub(super) fn by_owner(waste: &WasteSummary) -> Section {
    let section = Section::new("What was asked for and not used?");
    let figures: Vec<_> =
        FIGURES.iter().filter(|figure| figure.1(&waste.in_all).is_some()).collect();
    if figures.len() < 2 {
        return section.left_out("the log has no time limits, and no use of CPUs or memory");
    }
    let mut text = "Unused limit costs no allocation, but the scheduler plans around it, so it keeps jobs from being backfilled.".to_owned();
    if waste.in_all.idle_cpu.is_none() && waste.in_all.idle_memory.is_none() {
        text += " Idle CPUs, memory and GPUs are not shown, since no CPU time or peak memory was read from this log.";
    }
    if waste.in_all.idle_memory.is_some() {
        text += " Idle memory is what jobs of one node held above their logged peak.";
    }
    if waste.in_all.idle_gpu.is_some() {
        text += " A GPU counts as idle only if its job used next to no CPU time, so the true figure is higher.";
    }
    let table = |heading: &str, owners: &[OwnerWaste]| {
        let mut table = Table::new(
            1,
            [heading, "jobs"].into_iter().chain(figures.iter().map(|figure| figure.0)),
        );
        let rows = owners.iter().take(OWNERS).map(|owner| (&*owner.name, &owner.waste));
        for (name, waste) in rows.chain([("all jobs", &waste.in_all)]) {
            let cells = figures.iter().map(|figure| or_dash(figure.1(waste), hours));
            table.row([name.into(), count(waste.jobs)].into_iter().chain(cells));
        }
        table
    };
    let section = section.text(text).table(table("user", &waste.by_user));
    if waste.by_account.is_empty() {
        section
    } else {
        section.table(table("account", &waste.by_account))
    }
}

pub(super) fn advice(waste: &WasteSummary) -> Section {
    let (section, advice) = (Section::new("What should users ask for?"), &waste.advice);
    if advice.programs.is_empty() {
        return section
            .left_out("no user ran the same thing 20 times with a request that could be better");
    }
    let mut users = Vec::new();
    let shown = advice.programs.iter().filter(|program| {
        users.push(&program.user);
        users.iter().filter(|&&user| *user == program.user).count() <= PROGRAMS_A_USER
    });
    let text = "Advice to pass on to these users, who know what their next run will do. It is never a limit to set for \
                them. `foresched advise` prints it as lines to paste.";
    section
        .text(text)
        .table(advise::table(shown.take(PROGRAMS)))
        .text(advise::trial_sentence(&advice.trial))
}
