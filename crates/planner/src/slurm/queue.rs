//! Slurm's queue, as a simulation needs it.

use std::borrow::Cow;
use std::collections::HashMap;

use predict_core::jobs::{
    Constraints, Dependency, JobId, JobRecord, Phase, Seconds, Status, Submission,
};
use runtime_ml::live::Live;
use sched_sim::site::hostlist;
use trace_formats::slurm::scontrol::{Details, Shown};
use trace_formats::slurm::squeue::{Listing, Queue};

use crate::Error;
use crate::starts::{Queued, Starts, WaitsFor};

/// Whether `queue` is short enough to be simulated, so that the details of its jobs are of use.
pub fn is_worth_showing(queue: &Queue) -> bool {
    let competes = |(record, listing): &(&JobRecord, &Listing)| match record.phase {
        Phase::Waiting if listing.dependency.as_ref() == Some(&listing.reason) => true,
        Phase::Waiting => {
            Queued::from(*record).waiting_for(WaitsFor::of_slurm(&listing.reason)).competes()
        }
        phase => phase == Phase::Running,
    };
    queue.jobs().filter(competes).count() <= Starts::MAX_SIMULATED_JOBS
}

/// What a new job waits for, from the value of `sbatch --dependency`. `is_shown` tells the jobs that
/// whoever asks may know of.
///
/// # Errors
/// A job that is not in the queue or has failed, and a kind of dependency that is not modelled.
pub fn dependencies(
    text: &str,
    queue: &Queue,
    live: &Live,
    is_shown: impl Fn(&Listing) -> bool,
) -> Result<Vec<Dependency>, Error> {
    let fault = |expected| Error::Dependency { text: text.chars().take(80).collect(), expected };
    let mut all = Vec::new();
    for part in text.split(',') {
        let (after, ids): (fn(JobId) -> Dependency, _) = match part.split_once(':') {
            Some(("afterok", ids)) if !ids.contains('?') => (Dependency::after_success, ids),
            Some(("afterany", ids)) if !ids.contains('?') => (Dependency::after_end, ids),
            _ => return Err(fault("afterok or afterany, with commas between")),
        };
        for id in ids.split(':') {
            let is_named = |(record, listing): &(&JobRecord, &Listing)| {
                (record.id == id || id.parse() == Ok(listing.whole)) && is_shown(listing)
            };
            let named: Vec<_> = queue.jobs().filter(is_named).map(|(record, _)| record).collect();
            if named.is_empty() {
                return Err(fault("jobs that are in the queue"));
            }
            for record in named {
                let has_completed =
                    matches!(record.phase, Phase::Finished { status: Status::Completed, .. });
                match record.end() {
                    None => all.extend(live.job_id(&record.id).map(after)),
                    Some(_) if has_completed || part.starts_with("afterany") => {}
                    Some(_) => return Err(fault("jobs that have not failed")),
                }
            }
        }
    }
    Ok(all)
}

/// The jobs of `queue` for [`Starts`](crate::starts::Starts), which `live` has followed.
///
/// A job that is among those `shown` gets its whole request and its nodes. Any other has only the
/// totals that `squeue` gives.
pub fn queued<'a>(queue: &'a Queue, shown: Option<&Shown>, live: &Live) -> Vec<Queued<'a>> {
    // A queue that is too long to be shown is too long to be simulated, and so to follow dependencies in.
    let parents = shown.map(|_| Parents::new(queue, live));
    let convert = |(record, listing): (&'a JobRecord, &Listing)| {
        let mut job = Queued::from(record).with_priority(listing.priority);
        job.is_suspended = listing.is_suspended;
        let details = shown.and_then(|shown| shown.jobs.get(&listing.number));
        if record.phase != Phase::Waiting {
            details.into_iter().for_each(|details| put_on_nodes(&mut job, details));
            return job;
        }
        job.waits_for = WaitsFor::of_slurm(&listing.reason);
        if let Some(details) = details {
            job.request = Cow::Owned(details.complete(&record.submission));
            job.not_modelled.clone_from(&details.not_modelled);
        }
        if let Some(text) = listing.dependency.as_ref().filter(|text| listing.reason == **text) {
            let mut request = Submission::clone(&job.request);
            request.eligible = request.eligible.filter(|&begin| begin < Seconds::NEVER);
            job.waits_for = WaitsFor::Condition;
            match parents.as_ref().map(|parents| parents.of(text, record, listing)) {
                Some(Some(all)) => {
                    request = all.into_iter().fold(request, Submission::with_dependency)
                }
                Some(None) => job.waits_for = WaitsFor::Other(text.clone()),
                None => job.not_modelled = Some(text.clone()),
            }
            job.request = Cow::Owned(request);
        }
        job
    };
    queue.jobs().map(convert).collect()
}

/// Gives a job that has started its nodes, and keeps of its request only what it holds.
fn put_on_nodes(job: &mut Queued<'_>, details: &Details) {
    for (list, threads) in &details.nodes {
        job.nodes.extend(hostlist::expand(list).into_iter().flatten().map(|node| (node, *threads)));
    }
    let threads: u64 = job.nodes.iter().map(|node| u64::from(node.1)).sum();
    let threads_a_cpu = (threads / u64::from(job.request.procs.max(1))).max(1) as u32;
    job.nodes.iter_mut().for_each(|node| node.1 = node.1.div_ceil(threads_a_cpu));

    let (asked, mut held) = (&details.constraints, Constraints::default());
    held.licences.clone_from(&asked.licences);
    (held.reservation, held.array_limit) = (asked.reservation, asked.array_limit);
    (held.memory_per_cpu, held.cpus_per_task) = (asked.memory_per_cpu, Some(1));
    job.request = Cow::Owned(job.record.submission.clone().with_constraints(held));
}

/// The jobs that have not ended, by the ways in which a dependency names them.
struct Parents<'a> {
    /// By `7`, `7_3`, and for the whole of an array or a heterogeneous job, `7_*`.
    by_id: HashMap<Cow<'a, str>, Vec<JobId>>,
    /// By user and name.
    by_name: HashMap<(u32, &'a str), Vec<Namesake>>,
}

struct Namesake {
    number: u32,
    id: JobId,
    has_started: bool,
}

impl<'a> Parents<'a> {
    fn new(queue: &'a Queue, live: &Live) -> Self {
        let mut parents = Self { by_id: HashMap::new(), by_name: HashMap::new() };
        for (record, listing) in queue.jobs().filter(|(record, _)| record.end().is_none()) {
            let Some(id) = live.job_id(&record.id) else { continue };
            parents.by_id.entry(Cow::Borrowed(&record.id)).or_default().push(id);
            parents.by_id.entry(format!("{}_*", listing.whole).into()).or_default().push(id);
            let namesakes = parents.by_name.entry((listing.user_id, &listing.name)).or_default();
            namesakes.push(Namesake {
                number: listing.whole,
                id,
                has_started: record.start.is_some(),
            });
        }
        parents
    }

    /// From a list such as `afterok:7(unfulfilled),singleton`; `None` if it has a kind that is not modelled.
    fn of(&self, text: &str, record: &JobRecord, listing: &Listing) -> Option<Vec<Dependency>> {
        let mut all = Vec::new();
        // A list with `?` needs only one of its parts.
        for part in Some(text).filter(|text| !text.contains('?'))?.split(',') {
            let part = part.split('(').next().unwrap_or(part);
            let (kind, id) = part.split_once(':').unwrap_or((part, ""));
            let named = |id: &str| {
                // The number of a heterogeneous job stands for all its parts.
                let whole = self.by_id.get(&*format!("{id}_*"));
                whole.or(self.by_id.get(id)).into_iter().flatten().copied()
            };
            match (kind, record.submission.array(), id.strip_suffix('*')) {
                ("aftercorr", Some(task), Some(array)) => {
                    all.extend(
                        named(&format!("{array}{}", task.index)).map(Dependency::after_success),
                    );
                }
                ("afterok" | "aftercorr", ..) => {
                    all.extend(named(id).map(Dependency::after_success))
                }
                ("afterany", ..) => all.extend(named(id).map(Dependency::after_end)),
                ("singleton", ..) => {
                    let namesakes =
                        self.by_name.get(&(listing.user_id, &*listing.name)).into_iter().flatten();
                    let ahead =
                        namesakes.filter(|other| other.has_started || other.number < listing.whole);
                    all.extend(ahead.map(|other| Dependency::after_end(other.id)));
                }
                _ => return None,
            }
        }
        Some(all)
    }
}
