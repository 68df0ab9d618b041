use std::collections::{BTreeMap, BTreeSet};

use predict_core::jobs::{Job, JobId, Label, Seconds};
use rustc_hash::FxHashMap;

use super::format::Format;
use super::record::{Record, SkipReason};
use crate::ErrorKind;
use crate::limits::{self, within};

/// How often Slurm samples what a job uses, by default. It misses the peak of a shorter job.
pub(crate) const SLURM_SAMPLING: Seconds = Seconds::new(30);

/// The most jobs that are read from one log.
pub const MAX_JOBS: usize = 50_000_000;

/// A whole job log: the jobs that ran, and a count of everything else.
#[derive(Clone, Debug, Default)]
pub struct JobLog {
    /// The jobs by submit time, ties in file order.
    pub jobs: Vec<Job>,
    /// The machine's processors, if the log says.
    pub procs: Option<u32>,
    /// The zone of the jobs' local times; `None` if UTC was assumed.
    pub time_zone: Option<String>,
    /// How many records were skipped, by reason.
    pub skipped: BTreeMap<SkipReason, u64>,
    /// The format that the log was read as.
    pub format: Format,
    /// How many jobs have a user, account, queue or other name that fixed-width output cut short.
    pub jobs_with_cut_names: u64,
    /// Whether the jobs' processors are really nodes, because the log counts no processors.
    pub counts_nodes: bool,
    /// Whether they are really GPUs, because it counts neither processors nor nodes.
    pub counts_gpus: bool,
    /// Whether jobs were given one processor each, because a Nextflow trace lacks `cpus`.
    pub assumes_one_proc: bool,
    /// Whether peaks of memory are those of one task, because steps have `MaxRSS` and no `NTasks`.
    pub has_peaks_of_one_task: bool,
    /// The first line whose times show that the clocks changed, where no zone was given. Times
    /// across the change are then an hour out.
    pub clock_change: Option<u64>,
    /// The names of the clusters that the jobs were submitted to, sorted; empty if the log has none.
    pub clusters: Vec<String>,
    /// The first few ids of the site's own resources, such as GPUs, that the options did not name.
    pub unnamed_tres: BTreeSet<u32>,
    /// Each attribute that is a category though most of its values are numbers, with the id of the
    /// first job whose value is not.
    pub mostly_numeric_categories: Vec<(String, String)>,
    /// Every job's id, end to end: a string apiece would add a third to the log's memory.
    id_text: String,
    id_ends: Vec<usize>,
    users: FxHashMap<Label, Box<str>>,
    pub(crate) names: LabelNames,
}

/// The names behind the labels of accounts, queues and programs.
#[derive(Clone, Debug, Default)]
pub(crate) struct LabelNames(FxHashMap<Label, Box<str>>);

impl LabelNames {
    /// Some logs give every job a name of its own. Past this many, only other kinds are kept.
    const MAX_PROGRAMS: usize = 1 << 20;

    #[inline(never)]
    pub(crate) fn keep(
        &mut self,
        job: &Job,
        [account, queue, program, ran_on]: [&[u8]; 4],
    ) -> Result<(), ErrorKind> {
        let asked = &job.submission;
        let executable = asked.executable.filter(|_| self.0.len() < Self::MAX_PROGRAMS);
        let named = [
            (asked.group, account),
            (asked.queue, queue),
            (executable, program),
            (job.outcome.ran_on, ran_on),
        ];
        for (label, name) in named.into_iter().filter(|(_, name)| !name.is_empty()) {
            self.0.try_reserve(1)?;
            if let Some(label) = label {
                self.0.entry(label).or_insert_with(|| String::from_utf8_lossy(name).into());
            }
        }
        Ok(())
    }
}

impl JobLog {
    /// The log's own id for a job.
    pub fn id(&self, job: JobId) -> Option<&str> {
        let index = usize::try_from(job.0).ok()?;
        let end = *self.id_ends.get(index)?;
        let start = index.checked_sub(1).map_or(0, |before| self.id_ends[before]);
        Some(&self.id_text[start..end])
    }

    /// How many of the skipped records are of jobs that never started, or had not ended.
    pub fn unrun_jobs(&self) -> u64 {
        let reasons = [SkipReason::Unfinished, SkipReason::NoRuntime];
        reasons.iter().filter_map(|reason| self.skipped.get(reason)).sum()
    }

    /// The name of a user.
    pub fn user_name(&self, user: Label) -> Option<&str> {
        self.users.get(&user).map(|name| &**name)
    }

    /// The name of a user or, if the log was read with `keep_names`, of an account, a queue or a
    /// program.
    pub fn name(&self, label: Label) -> Option<&str> {
        self.user_name(label).or_else(|| self.names.0.get(&label).map(|name| &**name))
    }

    /// How many different users submitted the jobs.
    pub fn user_count(&self) -> usize {
        self.users.len()
    }

    /// Makes unknown the peaks that may be far too low, and returns how many there were. Those are of
    /// jobs that may have had several tasks, where the log [has the peaks of one](Self::has_peaks_of_one_task),
    /// and of Slurm's jobs that ended before it would sample them by default.
    pub fn forget_partial_peaks(&mut self) -> usize {
        let (is_sampled, is_of_task) =
            (matches!(self.format, Format::Sacct | Format::SlurmJson), self.has_peaks_of_one_task);
        let is_partial = |job: &&mut Job| {
            job.outcome.peak_memory().is_some()
                && ((is_of_task && job.held_procs() > 1)
                    || (is_sampled && job.outcome.runtime < SLURM_SAMPLING))
        };
        let forget = |job: &mut Job| job.outcome = job.outcome.clone().with_peak_memory(0);
        self.jobs.iter_mut().filter(is_partial).map(forget).count()
    }

    /// How many records were skipped in all.
    pub fn skipped_total(&self) -> u64 {
        self.skipped.values().sum()
    }

    #[inline]
    pub(crate) fn skip(&mut self, reason: SkipReason, count: usize) {
        if count > 0 {
            *self.skipped.entry(reason).or_default() += count as u64;
        }
    }

    /// Moves some skipped records to another reason.
    pub(crate) fn recount(&mut self, count: usize, from: SkipReason, to: SkipReason) {
        self.skipped.entry(from).and_modify(|records| *records -= count as u64);
        self.skipped.retain(|_, records| *records > 0);
        self.skip(to, count);
    }

    /// Takes the next record of the file.
    #[inline(always)]
    pub(crate) fn push(&mut self, record: Record<'_>) -> Result<(), ErrorKind> {
        match record {
            Record::Skipped(reason) => self.skip(reason, 1),
            Record::Job { job, id, user } => {
                within(self.jobs.len() as u64 + 1, MAX_JOBS as u64, "jobs")?;
                self.id_text.try_reserve(id.len())?;
                match str::from_utf8(id) {
                    Ok(id) => self.id_text.push_str(id),
                    Err(_) => self.id_text.push_str(&String::from_utf8_lossy(id)),
                }
                limits::push(&mut self.id_ends, self.id_text.len())?;
                if let Some(label) = job.submission.user
                    && !self.users.contains_key(&label)
                {
                    self.users.try_reserve(1)?;
                    self.users.insert(label, String::from_utf8_lossy(user).into());
                }
                limits::push(&mut self.jobs, job)?;
            }
        }
        Ok(())
    }

    /// Puts the jobs in order, once all records are in.
    pub(crate) fn finish(mut self) -> Result<Self, ErrorKind> {
        if self.jobs.is_empty() && self.skipped.keys().all(|&why| why == SkipReason::NotARecord) {
            return Err(ErrorKind::Empty("job records"));
        }
        // Ids count in file order, so this is a stable sort that needs no second buffer.
        self.jobs.sort_unstable_by_key(|job| (job.submission.time, job.submission.id));
        Ok(self)
    }

    /// Takes some jobs out, and numbers the rest again so that ids leave no gaps.
    #[cfg(feature = "job-table")]
    pub(crate) fn remove(&mut self, mut removed: Vec<JobId>) {
        if removed.is_empty() {
            return;
        }
        removed.sort_unstable();
        let (mut id_text, mut id_ends) = (String::new(), Vec::new());
        for id in (0..self.id_ends.len() as u64).map(JobId) {
            if removed.binary_search(&id).is_err() {
                id_text.extend(self.id(id));
                id_ends.push(id_text.len());
            }
        }
        (self.id_text, self.id_ends) = (id_text, id_ends);
        self.jobs.retain_mut(|job| {
            let removed_before = removed.binary_search(&job.submission.id).err();
            removed_before.map(|count| job.submission.id.0 -= count as u64).is_some()
        });
        let users: rustc_hash::FxHashSet<_> =
            self.jobs.iter().filter_map(|job| job.submission.user).collect();
        self.users.retain(|user, _| users.contains(user));
    }
}
