//! The jobs that Slurm's controller knows: those that wait or run, and those that have just ended.

use predict_core::jobs::{ArrayTask, JobRecord, Phase, Seconds};

use super::Delimiter;
use super::fields::{Request, instant, length, name, number, progress};
use crate::timestamp::Zone;
use crate::{Error, ErrorKind};

const FIELDS: [&str; 21] = [
    "JobID",
    "ArrayJobID",
    "ArrayTaskID",
    "HetJobID",
    "State",
    "Reason",
    "Dependency",
    "PriorityLong",
    "UserID",
    "UserName",
    "Account",
    "Partition",
    "QOS",
    "SubmitTime",
    "EligibleTime",
    "StartTime",
    "EndTime",
    "TimeUsed",
    "TimeLimit",
    "tres-alloc",
    "Name",
];

/// States in which a job waits. All but the first hide `PENDING` behind a flag.
const WAITING: [&str; 6] =
    ["PENDING", "REQUEUED", "REQUEUE_HOLD", "REQUEUE_FED", "SPECIAL_EXIT", "RESV_DEL_HOLD"];

/// The queue, with a record and a listing for each job or task of an array.
#[derive(Clone, Debug, Default)]
pub struct Queue {
    /// What a predictor follows.
    pub records: Vec<JobRecord>,
    /// The rest, in the same order.
    pub listings: Vec<Listing>,
    /// Why each record that is left out could not be read, with its number.
    pub faults: Vec<String>,
}

/// What the queue says of a job that a predictor has no use for.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Listing {
    /// The number that `sprio` shows. The waiting tasks of an array may share one.
    pub number: u32,
    /// The number by which one update reaches its whole array or heterogeneous job; else its own.
    pub whole: u32,
    /// Its priority, which is 0 if it is held.
    pub priority: u32,
    /// Its owner's number.
    pub user_id: u32,
    /// Its owner's name.
    pub user: String,
    /// The partitions that it asks for, with commas between.
    pub partitions: String,
    /// Its name.
    pub name: String,
    /// Slurm's word for why it waits, or the jobs that it waits for.
    pub reason: String,
    /// The jobs that it still waits for, as Slurm writes them.
    pub dependency: Option<String>,
    /// Whether it has started, and is now suspended.
    pub is_suspended: bool,
}

impl Queue {
    /// Each job's record and listing.
    pub fn jobs(&self) -> impl Iterator<Item = (&JobRecord, &Listing)> {
        self.records.iter().zip(&self.listings)
    }

    /// Those of the jobs that are waiting, held or not.
    pub fn waiting(&self) -> impl Iterator<Item = (&JobRecord, &Listing)> {
        self.jobs().filter(|(record, _)| record.phase == Phase::Waiting)
    }
}

/// The arguments of `squeue`.
pub fn arguments(delimiter: Delimiter) -> Vec<String> {
    let format = FIELDS.map(|field| format!("{field}:{delimiter}")).join(",");
    let options = ["--local", "--all", "--array", "--noheader", "--states=all", "--sort=i"];
    options.map(String::from).into_iter().chain([format!("--Format={format}")]).collect()
}

/// Reads what it printed. Submissions get their local time from `zone`.
///
/// # Errors
/// Output that is cut short.
pub fn read(text: &str, delimiter: Delimiter, zone: Option<&Zone>) -> Result<Queue, Error> {
    let (mut listings, mut faults) = (Vec::new(), Vec::new());
    let records = delimiter.records(text, "squeue's output", &mut faults, |fields| {
        let (record, listing) = job(fields, zone)?;
        listings.push(listing);
        Ok(Some(record))
    })?;
    Ok(Queue { records, listings, faults: faults.iter().map(Error::to_string).collect() })
}

fn job(fields: [&str; 21], zone: Option<&Zone>) -> Result<(JobRecord, Listing), ErrorKind> {
    let [job, array, task, leader, state, reason, dependency, priority, user_id, rest @ ..] =
        fields;
    let [user, account, partitions, qos, submit, eligible, start, end, used, rest @ ..] = rest;
    let [limit, resources, job_name] = rest;
    let request = Request {
        submit,
        eligible,
        limit,
        resources,
        user,
        account,
        partitions,
        qos,
        name: job_name,
    };
    let mut submission = request.submission(zone)?;
    let own = number("JobID", job)?;
    let (mut id, mut whole) = (job.to_owned(), leader.parse().ok().filter(|&leader| leader > 0));
    if let Ok(index) = task.parse() {
        let array: u32 = number("ArrayJobID", array)?;
        (id, whole) = (format!("{array}_{index}"), Some(array));
        submission = submission.with_array(ArrayTask::new(array.into(), index));
    }
    let (is_held, dependency) = (priority == "0", name(dependency));
    let (start, phase) = if WAITING.contains(&state) {
        // An array at its limit of running tasks has no eligible time either, but will go on.
        if is_held || (dependency.is_some() && instant(eligible).is_none()) {
            submission.eligible = Some(Seconds::NEVER);
        }
        (None, Phase::Waiting)
    } else {
        progress(state, [start, end].map(instant), length(used))
    };
    let reason = match dependency {
        Some(others) if !is_held && reason != "DependencyNeverSatisfied" => others,
        _ => reason,
    };
    let listing = Listing {
        number: own,
        whole: whole.unwrap_or(own),
        priority: number("PriorityLong", priority)?,
        user_id: number("UserID", user_id)?,
        user: user.into(),
        partitions: partitions.into(),
        name: job_name.into(),
        reason: reason.into(),
        dependency: dependency.map(String::from),
        is_suspended: state == "SUSPENDED",
    };
    Ok((JobRecord { id, submission, start, phase }, listing))
}
