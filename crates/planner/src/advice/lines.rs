//! Advice as lines to paste.

use std::fmt::Write;

use predict_core::jobs::Seconds;

use super::ProgramAdvice;

const MIB: u64 = 1 << 20;

/// The language of the lines.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Dialect {
    /// `#SBATCH` lines, for the head of a script.
    Sbatch,
    /// A `withName` block, for the `process` scope of a Nextflow configuration. Its memory and its
    /// time grow with each attempt.
    Nextflow,
}

impl ProgramAdvice {
    /// The lines that ask for what is advised. Names from the log are only ever text in them.
    ///
    /// For Nextflow there are none if the program has no name.
    pub fn lines(&self, dialect: Dialect) -> String {
        let request = &self.request;
        let (memory, time, cpus) =
            (request.advised_memory(), request.advised_time(), request.advised_cpus());
        let lines = match (dialect, &self.program) {
            (Dialect::Sbatch, _) => vec![
                Some(self.comment()),
                memory.map(|bytes| format!("#SBATCH --mem={}", size(bytes, ["M", "G"]))),
                time.map(|time| format!("#SBATCH --time={}", clock(time))),
                // A log does not say how a job's CPUs were shared among its tasks.
                cpus.map(|cpus| match cpus {
                    1 => "#SBATCH --cpus-per-task=1".into(),
                    _ => format!("# {cpus} CPUs in all: --cpus-per-task={cpus} for one task, or --ntasks={cpus} for MPI"),
                }),
            ],
            (Dialect::Nextflow, Some(name)) => vec![
                Some(format!("withName: '{}' {{", pattern(name))),
                memory.map(|it| {
                    format!("    memory = {{ {} * task.attempt }}", size(it, [".MB", ".GB"]))
                }),
                time.map(|it| format!("    time = {{ {}.min * task.attempt }}", it.whole() / 60)),
                cpus.map(|cpus| format!("    cpus = {cpus}")),
                Some("}".into()),
            ],
            (Dialect::Nextflow, None) => Vec::new(),
        };
        lines.into_iter().flatten().map(|line| line + "\n").collect()
    }

    /// Its quoted names stay on one line, and the line starts with no word that a scheduler reads.
    fn comment(&self) -> String {
        let program = self.program.as_ref().map_or("other jobs".into(), |name| format!("{name:?}"));
        let user = self.user.as_ref().map_or(String::new(), |name| format!(" of {name:?}"));
        let cpus = self
            .request
            .cpus
            .and_then(|cpus| cpus.asked)
            .map(|cpus| format!(", with CPUs: {cpus}"));
        format!("# For {program}{user} ({} runs{})", self.runs, cpus.unwrap_or_default())
    }
}

fn size(bytes: u64, [mebibytes, gibibytes]: [&str; 2]) -> String {
    match bytes.div_ceil(MIB) {
        count if count % 1_024 == 0 => format!("{}{gibibytes}", count / 1_024),
        count => format!("{count}{mebibytes}"),
    }
}

fn clock(time: Seconds) -> String {
    let minutes = time.whole() / 60;
    let within_day = format!("{:02}:{:02}:00", minutes / 60 % 24, minutes % 60);
    if minutes < 24 * 60 { within_day } else { format!("{}-{within_day}", minutes / (24 * 60)) }
}

/// A regular expression that matches only `name`, as the inside of a Groovy string in single quotes.
fn pattern(name: &str) -> String {
    let mut pattern = String::new();
    for letter in name.chars() {
        if letter.is_ascii_alphanumeric() || matches!(letter, '_' | ':' | '-') {
            pattern.push(letter);
        } else {
            _ = write!(pattern, "\\\\x{{{:x}}}", u32::from(letter));
        }
    }
    pattern
}
