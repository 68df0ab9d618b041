//! The priorities of the jobs that could start. Those that are held, or wait for a time or another
//! job, are not shown.

use super::fields::number;
use crate::{Error, ErrorKind};

/// The arguments of `sprio`.
pub const ARGUMENTS: [&str; 3] =
    ["--local", "--noheader", "--format=%i %Y %S %A %B %F %J %P %Q %N %T"];

/// A job's priority in one partition.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Priority {
    /// Its [`number`](super::squeue::Listing::number).
    pub job: u32,
    /// The whole, of which the site factor is a part.
    pub total: i64,
    /// What an administrator or a plugin has added.
    pub site_factor: i64,
    /// Whether an administrator has set the whole, so that no factor counts.
    pub is_fixed: bool,
    /// What has been taken off it. An administrator's boost is negative.
    pub nice: i64,
}

/// Reads what it printed.
///
/// # Errors
/// A line that does not start with three whole numbers.
pub fn read(text: &str) -> Result<Vec<Priority>, Error> {
    let priority = |line: &str| -> Result<_, ErrorKind> {
        let mut words = line.split_ascii_whitespace();
        let [job, total, site_factor] = [(); 3].map(|()| words.next().unwrap_or_default());
        let job = number("the job", job)?;
        let total = number::<u32>("the priority", total)?.into();
        let site_factor = number::<i32>("the site factor", site_factor)?.into();
        let nice = words.clone().nth(6).map_or(Ok(0), |nice| number("nice", nice))?;
        // No priority is below 1, even where every factor is 0.
        let is_fixed = total > 1 && site_factor == 0 && words.all(|factor| factor == "0");
        Ok(Priority { job, total, site_factor, is_fixed, nice })
    };
    let lines = text.lines().zip(1..).filter(|(line, _)| !line.trim_ascii().is_empty());
    lines.map(|(line, at)| priority(line).map_err(|fault| fault.at(at))).collect()
}
