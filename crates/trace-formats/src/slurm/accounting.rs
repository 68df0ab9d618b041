//! The jobs that ran in a period, from `sacct`, with the ids that [`squeue`](super::squeue) gives.

use jiff::Timestamp;
use predict_core::jobs::{JobRecord, Seconds};

use super::Delimiter;
use super::fields::{Request, instant, length, number, progress};
use crate::Error;
use crate::jobs::columns::slurm::array_task;
use crate::timestamp::Zone;

const FORMAT: &str = "--format=JobID,JobIDRaw,State,User,Account,Partition,QOS,Submit,Eligible,\
    Start,End,Elapsed,Timelimit,ReqTRES,JobName";

/// The arguments of `sacct` for the jobs that ran at any moment `from` one time `until` another, or
/// until now. Waiting jobs are left out, as there may be very many.
pub fn arguments(from: Seconds, until: Option<Seconds>, delimiter: Delimiter) -> Vec<String> {
    let utc = |time: Seconds| {
        let time = Timestamp::from_second(time.whole()).unwrap_or_default();
        time.strftime("%Y-%m-%dT%H:%M:%S").to_string()
    };
    let options =
        "--local --allusers --allocations --duplicates --noheader --parsable --state=RUNNING";
    let varying = [
        format!("--starttime={}", utc(from)),
        format!("--endtime={}", until.map_or("now".into(), utc)),
        format!("--delimiter={delimiter}"),
    ];
    options.split(' ').chain([FORMAT]).map(String::from).chain(varying).collect()
}

/// Reads what it printed: the jobs, and why each record that is left out could not be read.
/// Submissions get their local time from `zone`.
///
/// # Errors
/// Output that is cut short.
pub fn read(
    text: &str,
    delimiter: Delimiter,
    zone: Option<&Zone>,
) -> Result<(Vec<JobRecord>, Vec<Error>), Error> {
    let mut faults = Vec::new();
    let records =
        delimiter.records(text, "sacct's output", &mut faults, |fields: [&str; 15]| {
            let [id, raw_id, state, user, account, partitions, qos, submit, rest @ ..] = fields;
            let [eligible, start, end, elapsed, limit, resources, name] = rest;
            // Tasks that never left their array's own record never ran.
            if id.contains('[') {
                return Ok(None);
            }
            let request = Request {
                submit,
                eligible,
                limit,
                resources,
                user,
                account,
                partitions,
                qos,
                name,
            };
            let submission = request.submission(zone)?;
            let (id, submission) = match array_task(id) {
                Some(task) => (id.into(), submission.with_array(task)),
                None => (number::<u32>("JobIDRaw", raw_id)?.to_string(), submission),
            };
            let (start, phase) = progress(state, [start, end].map(instant), length(elapsed));
            Ok(Some(JobRecord { id, submission, start, phase }))
        })?;
    Ok((records, faults))
}
