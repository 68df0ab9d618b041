//! Advice in JSON and in words.

use std::fmt::{self, Display};

use planner::advice::{Advice, Advisor, Amount, Dialect, ProgramAdvice, Savings, SiteGain, Trial};
use serde::Serialize;

use crate::commands::simulate::relative;
use crate::table::Table;
use crate::units::{count, duration, hours, memory, or_dash, percent};

/// How many programs the terminal shows. `--lines` and the JSON have them all.
const MOST_PROGRAMS: usize = 15;
const LONGEST_NAME: usize = 32;

#[derive(Serialize)]
pub(super) struct Advised {
    #[serde(flatten)]
    advice: Advice,
    /// One text for each program.
    lines: Vec<String>,
    site_gain: Option<SiteGain>,
    #[serde(skip)]
    dialect: Dialect,
    #[serde(skip)]
    is_only_lines: bool,
}

impl Advised {
    pub(super) fn new(
        advice: Advice,
        dialect: Dialect,
        site_gain: Option<SiteGain>,
        is_only_lines: bool,
    ) -> Self {
        let lines = advice.programs.iter().map(|program| program.lines(dialect)).collect();
        Self { advice, lines, site_gain, dialect, is_only_lines }
    }

    fn pasted(&self, most: usize) -> String {
        let lines = &self.lines[..most.min(self.lines.len())];
        if self.dialect != Dialect::Nextflow {
            return lines.join("\n").trim_end().into();
        }
        let inside = lines.iter().flat_map(|text| text.lines()).map(|line| format!("    {line}\n"));
        format!("process {{\n{}}}", inside.collect::<String>())
    }
}

impl Display for Advised {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Advice { programs, unchanged_programs, jobs_without_advice, trial, .. } = &self.advice;
        if self.is_only_lines {
            return f.write_str(&self.pasted(usize::MAX));
        }
        if programs.is_empty() {
            write!(f, "There is no advice to give.")?;
        } else {
            writeln!(f, "{}\n", table(programs.iter().take(MOST_PROGRAMS)))?;
            writeln!(f, "{}\n", self.pasted(MOST_PROGRAMS))?;
            if let rest @ 1.. = programs.len().saturating_sub(MOST_PROGRAMS) {
                writeln!(f, "There are {} more, which --lines and --json list.", count(rest))?;
            }
            write!(f, "{}", trial_sentence(trial))?;
        }
        if *unchanged_programs > 0 {
            write!(
                f,
                "\nPrograms with nothing to change that the log shows: {}.",
                count(*unchanged_programs)
            )?;
        }
        if *jobs_without_advice > 0 {
            let (least, jobs) = (Advisor::LEAST_RUNS, count(*jobs_without_advice));
            write!(f, "\nJobs of programs with too few runs, under {least}: {jobs}.")?;
        }
        self.site_gain.map_or(Ok(()), |gain| write!(f, "\n\n{}", gain_text(&gain)))
    }
}

fn gain_text(gain: &SiteGain) -> String {
    let mut table = Table::new(1, ["simulated", "as logged", "with advice", "change"]);
    for (name, change) in
        [("mean wait", gain.mean_wait), ("mean time to the end", gain.mean_turnaround)]
    {
        table.row([name.into(), duration(change.before), duration(change.after), relative(change)]);
    }
    format!(
        "{table}\n\nOf {} jobs, {} took advice from earlier runs, and {} of those failed and ran again. \
         A wait lasts until the last attempt. The ± covers chance in the schedule, and no error in the site.",
        count(gain.jobs),
        count(gain.advised),
        count(gain.failed)
    )
}

/// How all the advice did on later jobs.
pub(crate) fn trial_sentence(trial: &Trial) -> String {
    if trial.jobs == 0 {
        return "The earlier runs alone gave no advice, so there is no trial on later ones.".into();
    }
    let Savings { gib_hours, cpu_hours, limit_cpu_hours, .. } = trial.saved;
    format!(
        "Advice from each program's first two thirds of runs was tried on the last third. Of {} jobs, {} would \
         have failed, {} of them for memory. With their reruns, it saves {} GiB hours, {} CPU hours and {} CPU hours of limit.",
        count(trial.jobs),
        count(trial.failed),
        count(trial.out_of_memory),
        hours(gib_hours),
        hours(cpu_hours),
        hours(limit_cpu_hours)
    )
}

/// A row for each resource of each program.
pub(crate) fn table<'a>(programs: impl Iterator<Item = &'a ProgramAdvice>) -> Table {
    let header = [
        "program",
        "",
        "asked",
        "median use",
        "most",
        "ask for",
        "risk",
        "saves",
        "later runs failed",
    ];
    let mut table = Table::new(2, header);
    for program in programs {
        let ProgramAdvice { request, saves, trial, .. } = program;
        let cpus =
            |cpus: f64| if cpus.fract() == 0.0 { cpus.to_string() } else { format!("{cpus:.1}") };
        let failed = [trial.out_of_memory, trial.failed - trial.out_of_memory];
        let resources: [(_, _, &dyn Fn(f64) -> String, _, _); 3] = [
            ("memory", request.memory, &memory, (saves.gib_hours, "GiB h"), Some(failed[0])),
            (
                "time",
                request.time,
                &duration,
                (saves.limit_cpu_hours, "CPU h of limit"),
                Some(failed[1]),
            ),
            ("CPUs", request.cpus, &cpus, (saves.cpu_hours, "CPU h"), None),
        ];
        let mut title = title(program);
        for (name, amount, spell, (saved, unit), failed) in resources {
            let Some(Amount { asked, median, most, advised, risk, .. }) = amount else { continue };
            table.row([
                std::mem::take(&mut title),
                name.into(),
                or_dash(asked, spell),
                spell(median),
                spell(most),
                advised.map_or("the same".into(), spell),
                or_dash(risk, percent),
                or_dash(advised.and(asked), |_| format!("{} {unit}", hours(saved))),
                or_dash(failed.filter(|_| trial.jobs > 0), |it| {
                    format!("{} of {}", count(it), count(trial.jobs))
                }),
            ]);
        }
    }
    table
}

fn title(program: &ProgramAdvice) -> String {
    let name = program.program.as_deref().unwrap_or("other jobs");
    // The end of a name tells most, as that of a process follows its workflow's.
    let name = match name.char_indices().nth_back(LONGEST_NAME - 1) {
        Some((start @ 1.., _)) => format!("…{}", &name[start..]),
        _ => name.into(),
    };
    let user = program.user.as_ref().map_or(String::new(), |user| format!("{user}: "));
    format!("{user}{name} ×{}", count(program.runs))
}
