//! What `squeue` and `sacct` write alike.

use std::fmt::{self, Display};
use std::str::FromStr;

use memchr::memmem;
use predict_core::jobs::{
    JobId, Label, Phase, Resource, Seconds, State, Status, Submission, time_limit,
};

use crate::slurm_values::{ClockTime, entries, tres};
use crate::timestamp::Zone;
use crate::{Error, ErrorKind};

/// The text that ends each field. Slurm neither quotes nor escapes, so it must be one that no
/// job's name holds: make a new one from a random number for each command.
#[derive(Clone, Copy, Debug)]
pub struct Delimiter(pub u64);

impl Display for Delimiter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "~{:012x}", self.0 >> 16)
    }
}

impl Delimiter {
    /// Converts each record of `N` fields. One that cannot be converted is left out, and added to
    /// `faults`. An error's line is the number of its record.
    pub(super) fn records<const N: usize, T>(
        self,
        text: &str,
        format: &'static str,
        faults: &mut Vec<Error>,
        mut convert: impl FnMut([&str; N]) -> Result<Option<T>, ErrorKind>,
    ) -> Result<Vec<T>, Error> {
        let delimiter = self.to_string();
        let (mut records, mut fields) = (Vec::new(), [""; N]);
        let (mut from, mut found, mut number) = (0, 0, 1);
        for at in memmem::find_iter(text.as_bytes(), &delimiter) {
            fields[found] = text[from..at].trim_ascii();
            (from, found) = (at + delimiter.len(), found + 1);
            if found == N {
                match convert(fields) {
                    Ok(record) => records.extend(record),
                    Err(fault) => faults.push(fault.at(number)),
                }
                (found, number) = (0, number + 1);
            }
        }
        if found > 0 || !text[from..].trim_ascii().is_empty() {
            return Err(ErrorKind::TooFewFields { format, expected: N, found }.at(number));
        }
        Ok(records)
    }
}

pub(super) fn number<T: FromStr>(field: &'static str, text: &str) -> Result<T, ErrorKind> {
    text.parse().map_err(|_| ErrorKind::field(field, "a whole number", text.as_bytes()))
}

/// A time, where Slurm has not written a word for none.
pub(super) fn instant(text: &str) -> Option<Seconds> {
    text.parse::<u32>().ok().filter(|&time| time > 0).map(|time| Seconds::new(time.into()))
}

pub(super) fn length(text: &str) -> Option<Seconds> {
    Seconds::from_f64(ClockTime::parse(text)?.seconds)
}

/// A name, where Slurm has not written a word for none.
pub(super) fn name(text: &str) -> Option<&str> {
    Some(text).filter(|text| !["", "(null)", "N/A"].contains(text))
}

/// The fields of a request. They give the labels that the reader of logs gives.
pub(super) struct Request<'a> {
    pub(super) submit: &'a str,
    pub(super) eligible: &'a str,
    pub(super) limit: &'a str,
    pub(super) resources: &'a str,
    pub(super) user: &'a str,
    pub(super) account: &'a str,
    pub(super) partitions: &'a str,
    pub(super) qos: &'a str,
    pub(super) name: &'a str,
}

impl Request<'_> {
    pub(super) fn submission(&self, zone: Option<&Zone>) -> Result<Submission, ErrorKind> {
        let time = Seconds::new(number::<u32>("the time of submission", self.submit)?.into());
        let mut resources = tres(entries(self.resources));
        resources.set(Resource::CPUS, resources.procs().max(1).into());
        let mut job = Submission::new(JobId(0), time, 1).with_resources(resources);
        job.local_time = zone.map_or(time, |zone| zone.wall_clock(time));
        job.eligible = instant(self.eligible).filter(|&eligible| eligible > time);
        job.requested_time = length(self.limit).and_then(time_limit);
        let [partition, qos] =
            [self.partitions, self.qos].map(|list| list.split(',').next().unwrap_or_default());
        [job.user, job.group, job.queue, job.qos] =
            [self.user, self.account, partition, qos].map(|text| name(text).map(Label::new));
        Ok(if self.name.is_empty() { job } else { job.with_name(self.name) })
    }
}

/// The start and the phase of a job that is not waiting.
pub(super) fn progress(
    state: &str,
    [start, end]: [Option<Seconds>; 2],
    elapsed: Option<Seconds>,
) -> (Option<Seconds>, Phase) {
    let runtime = elapsed.or(end.zip(start).map(|(end, start)| end - start)).unwrap_or_default();
    let phase = match (state, State::named(state), start, end) {
        // A job's start is set again once its nodes have booted, and a resized job goes on in a
        // record of its own.
        ("CONFIGURING" | "RESIZING", ..) => Phase::Changing,
        ("SIGNALING", _, Some(_), _) | (_, State::Active, Some(_), _) => Phase::Running,
        (_, State::Requeued, _, Some(end)) => Phase::Withdrawn { end },
        // These are such as COMPLETING, which may yet be a requeue.
        (_, State::Ended(Status::Unknown), ..) => Phase::Changing,
        (_, State::Ended(status), Some(_), Some(end)) if runtime > Seconds::ZERO => {
            Phase::Finished { end, runtime, status, peak_memory: None }
        }
        // One that was cancelled as it waited is given its end as its start.
        (_, State::Ended(Status::Cancelled), _, Some(end)) => {
            return (None, Phase::Withdrawn { end });
        }
        (_, State::Ended(_), _, Some(end)) => Phase::Withdrawn { end },
        _ => Phase::Changing,
    };
    (start, phase)
}
