//! From one row to a job or a step.

use jiff::tz::TimeZone;
use predict_core::jobs::{
    ArrayTask, Job, JobId, Label, Outcome, Resource, Resources, Seconds, Status, Submission,
};

use super::cells::{Cells, is_unknown};
use super::usage::Usage;
use super::{nextflow, slurm};
use crate::Error;
use crate::jobs::{Field, Format, Problem, SkipReason, archive_status, usable, wall_clock};
use crate::slurm_values::{Per, gres_gpus};
use crate::table::{Notation, excerpt, is_summary_label};

/// The fields whose text people choose.
const NAMED: [Field; 5] = [Field::User, Field::Account, Field::Queue, Field::Qos, Field::Name];

/// What a row holds.
#[derive(PartialEq)]
// With its tag in a spare byte of the job, every move of an entry would be unaligned.
#[repr(u64)]
#[allow(clippy::large_enum_variant, reason = "most rows are jobs")]
pub(crate) enum Entry {
    /// A job that is yet to get its `JobId`. It has 0 processors if only its nodes or GPUs are known.
    Job(Job, Instants),
    Step(Usage),
    Skipped(SkipReason),
}

/// When a job was submitted, became eligible, started and ended.
pub(super) type Instants = [Option<Seconds>; 4];

impl<'a> Cells<'a> {
    pub(super) fn has_step_id(self) -> bool {
        slurm::step(self.text(Field::Id)).is_some()
    }

    /// Whether the row is a step of a job. The job before it had the id `last_id`.
    #[inline]
    pub(super) fn is_step(self, last_id: &str) -> Result<bool, Error> {
        let (id, is_sacct) = (self.text(Field::Id), self.header.format == Format::Sacct);
        // sacct leaves both blank in a step.
        let is_ownerless = || {
            let mut fields = [Field::User, Field::Queue].into_iter();
            let column = fields.find_map(|field| self.header.column(field))?;
            Some(self.row.cell(column.index) == Some(""))
        };
        if let Some((job, step)) = slurm::step(id) {
            // `7.0` is either the first step of job 7, or that job after a data frame has had it.
            let is_job = step == "0" && is_ownerless() == Some(false);
            Ok(slurm::is_step_name(step) || (!is_job && (is_sacct || job == last_id)))
        } else if is_sacct && (id.ends_with('+') || self.header.column(Field::Id).is_none()) {
            let cut = || Problem::CutValue { field: Field::Id, value: excerpt(id) }.into();
            is_ownerless().ok_or_else(cut)
        } else {
            Ok(false)
        }
    }

    /// Whether the row sums up the others. A user or a job may be called `total`, but has an id.
    #[inline]
    pub(super) fn is_total(self) -> bool {
        let first = self.row.cell(0).unwrap_or_default();
        if first.starts_with(|c: char| c.is_ascii_digit()) || !self.row.is_summary() {
            return false;
        }
        let is_a_name = first.is_empty() || NAMED.iter().any(|&field| self.text(field) == first);
        let lacks_id = self.header.column(Field::Id).is_some() && self.text(Field::Id).is_empty();
        !is_a_name || lacks_id || is_summary_label(self.text(Field::Id))
    }

    pub(super) fn has_cut_name(self) -> bool {
        NAMED.iter().any(|&field| self.text(field).ends_with('+'))
    }

    /// The row as a job.
    #[inline]
    pub(super) fn read(
        self,
        notation: &mut Notation,
        zone: Option<&TimeZone>,
    ) -> Result<Entry, Error> {
        let wait = self.duration(Field::Wait, notation)?;
        let runtime = self.duration(Field::Runtime, notation)?;
        let suspended =
            self.optional(Field::Suspended, |cells, field| cells.duration(field, notation))?;
        let instants = self.instants(wait, runtime, notation)?;
        let [submit, eligible, start, end] = instants;
        // Most jobs start after their submission, and their ends were not worth reading.
        if (end.is_some() || start.is_some_and(|start| Some(start) < submit))
            && self.shows_clock_change(instants, runtime, suspended)
        {
            notation.clock_change.get_or_insert(self.row.line);
        }
        let running = between(start, end)
            .map(|span| (span - suspended.unwrap_or_default()).max(Seconds::ZERO));
        // A runtime that was worked out from the database's start of 0 is decades long.
        let never_started = self.header.is_database && self.code(Field::Start) == Some(0);
        let runtime = runtime.or(running).filter(|_| !never_started);
        let requested_time = self.duration(Field::RequestedTime, notation)?;
        let (request, allocation) = self.resources(notation)?;
        let gpus = || u32::try_from(request.amount(Resource::GPUS)).ok().filter(|&gpus| gpus > 0);
        let size =
            Some(request.procs()).filter(|&procs| procs > 0).or(request.nodes()).or_else(gpus);
        let status = match self.status() {
            Ok(status) => status,
            Err(_)
                if self.may_be_early_piece()
                    && between(submit, start).is_some()
                    && usable(submit, runtime, size).is_ok() =>
            {
                Status::Unknown
            }
            Err(reason) => return Ok(Entry::Skipped(reason)),
        };
        let (submit, runtime, _) = match usable(submit, runtime, size) {
            Ok(essentials) => essentials,
            Err(reason) => return Ok(Entry::Skipped(reason)),
        };

        let mut outcome = Outcome::new(runtime, status);
        let mut usage = self.usage(notation)?;
        outcome.wait = wait.or(between(Some(submit), start));
        if self.header.is_nextflow {
            usage.cpu_time = usage.cpu_time.or_else(|| self.cpu_time_by_share(runtime));
            outcome.wait = outcome.wait.or(self.wait_of_task(instants, runtime, notation)?);
        }
        usage.give_to(&mut outcome);
        outcome.ran_on = self.label(Field::Site).or_else(|| self.label(Field::Cluster));
        if let Some(allocation) = allocation {
            outcome = outcome.with_allocated(allocation);
        }
        let mut submission =
            self.with_names(Submission::new(JobId(0), submit, 0).with_resources(request));
        submission.local_time = wall_clock(submit, zone);
        submission.requested_time = requested_time.and_then(predict_core::jobs::time_limit);
        let latest = outcome.wait.map_or(submit + Seconds::DAY * 365, |wait| submit + wait);
        let eligible_wait =
            self.optional(Field::EligibleWait, |cells, field| cells.duration(field, notation))?;
        let eligible =
            eligible.or(outcome.wait.zip(eligible_wait).map(|(all, last)| submit + all - last));
        submission.eligible = eligible.filter(|&time| submit < time && time <= latest);
        if !self.header.attributes.is_empty() {
            submission = self.with_attributes(submission, notation)?;
        }
        Ok(Entry::Job(Job { submission, outcome }, instants))
    }

    /// The wait of a Nextflow task whose start is missing, or was rounded down to before its submission.
    #[inline(never)]
    fn wait_of_task(
        self,
        [_, _, start, _]: Instants,
        runtime: Seconds,
        notation: &mut Notation,
    ) -> Result<Option<Seconds>, Error> {
        let turnaround = match &self.header.turnaround {
            _ if start.is_some() => return Ok(Some(Seconds::ZERO)),
            Some(column) => self.duration_in(column, notation)?,
            None => None,
        };
        Ok(turnaround.map(|turnaround| (turnaround - runtime).max(Seconds::ZERO)))
    }

    /// Whether the row may be what `sacct --truncate` gave of a job that a later export finishes.
    pub(super) fn may_be_early_piece(self) -> bool {
        self.header.format == Format::Sacct && matches!(self.state(), "RUNNING" | "R")
    }

    #[inline]
    fn instants(
        self,
        wait: Option<Seconds>,
        runtime: Option<Seconds>,
        notation: &mut Notation,
    ) -> Result<Instants, Error> {
        let submit = self.instant(Field::Submit, notation)?;
        let eligible =
            self.optional(Field::Eligible, |cells, field| cells.instant(field, notation))?;
        // Where the lengths are given, the start and the end only serve to check the other cells.
        let start = match self.instant(Field::Start, notation) {
            Err(_) if wait.and(runtime).is_some() => None,
            start => start?,
        };
        let is_repeated = |time: &Option<(Seconds, Seconds)>| {
            time.is_some_and(|(_, again)| again > Seconds::ZERO)
        };
        let is_end_useful = [submit, start].iter().any(is_repeated)
            || notation.has_doubtful_dates()
            || start.zip(runtime).is_some_and(|((start, _), runtime)| {
                self.has_assumed_unit(Field::Runtime) || self.may_end_elsewhen(start, runtime)
            });
        let end = match runtime {
            None => self.instant(Field::End, notation)?,
            Some(_) if is_end_useful => self.instant(Field::End, notation).unwrap_or(None),
            Some(_) => None,
        };
        // Schedulers write the start of Unix time, in their own zone, for what never happened.
        let submitted = submit.map_or(Seconds::ZERO, |(time, _)| time);
        let never =
            if submitted > Seconds::DAY * 365 { Seconds::DAY } else { Seconds::from_millis(1) };
        let happened = |time: Option<(Seconds, Seconds)>| {
            time.filter(|&(time, _)| time >= never.min(submitted))
        };
        let times = [submit, happened(eligible), happened(start), happened(end)];
        if times.iter().any(is_repeated) {
            return Ok(settle_repeated_hour(times, runtime));
        }
        Ok(std::array::from_fn(|at| times[at].map(|(first, _)| first)))
    }

    /// Whether a field holds a bare number whose unit was not stated.
    #[inline(always)]
    pub(super) fn has_assumed_unit(self, field: Field) -> bool {
        self.header.column(field).is_some_and(|column| {
            let is_bare = |byte: u8| byte != b':' && byte != b'-' && !byte.is_ascii_alphabetic();
            column.is_unit_assumed && self.row.text(column.index).bytes().all(is_bare)
        })
    }

    /// What the job asked for, and what it held.
    #[inline(always)]
    fn resources(self, notation: &mut Notation) -> Result<(Resources, Option<Resources>), Error> {
        let mut request = self.header.tres.read(self.text(Field::Tres));
        let mut held = self.header.tres.read(self.text(Field::AllocatedTres));
        let procs =
            self.count(Field::Procs, notation)?.or(Some(request.procs()).filter(|&n| n > 0));
        let nodes = self.optional_count(Field::Nodes, notation)?;
        let held_nodes = self.optional_count(Field::AllocatedNodes, notation)?.or(held.nodes());
        let held_procs = match procs {
            Some(_) => self.optional_count(Field::AllocatedProcs, notation)?,
            None => self.count(Field::AllocatedProcs, notation)?,
        };
        let held_procs = held_procs.unwrap_or(held.procs());
        let nodes = nodes.or(request.nodes()).or(held_nodes).unwrap_or(0);
        if self.header.column(Field::Tres).is_none()
            && self.header.column(Field::AllocatedTres).is_some()
        {
            request = held.clone();
        }
        // A Nextflow task has one processor unless it asks for more.
        let procs = procs.unwrap_or(held_procs).max(self.header.is_nextflow.into());
        request = request.on_nodes(nodes);
        request.set(Resource::CPUS, procs.into());

        if let Some(gpus) = self.count(Field::Gpus, notation)? {
            request.set(Resource::GPUS, gpus.into());
        } else if !self.text(Field::Gres).is_empty() && request.amount(Resource::GPUS) == 0 {
            for (gpu, count) in gres_gpus(self.text(Field::Gres)) {
                request.set(gpu, count.saturating_mul(nodes.max(1).into()));
            }
        }
        if let Some((bytes, per)) = self.memory(Field::Memory, notation)? {
            let is_per_proc = per == Per::Proc || self.header.is_memory_per_proc;
            let total = |procs: u32, nodes: u32| {
                let times = if is_per_proc {
                    procs
                } else if per == Per::Node {
                    nodes
                } else {
                    1
                };
                (bytes * f64::from(times.max(1)) + 0.5) as u64
            };
            request.set(Resource::MEMORY, total(procs, nodes));
            // Slurm gives memory for each processor that it allocates, and PBS for each that is asked for.
            if per == Per::Proc
                && held_procs > procs
                && held.amount(Resource::MEMORY) == 0
                && self.header.format != Format::Pbs
            {
                held.set(Resource::MEMORY, total(held_procs, nodes));
            }
        }
        let held =
            || held.on_nodes(held_nodes.unwrap_or(0)).with(Resource::CPUS, held_procs.into());
        Ok((request, (self.header.has_allocation && held_procs > 0).then(held)))
    }

    #[inline(always)]
    fn with_names(self, mut submission: Submission) -> Submission {
        submission.user = self.label(Field::User);
        submission.group = self.label(Field::Account);
        // Of the partitions that a job was submitted to, Slurm puts the one that it ran in first.
        let queue = self.name(Field::Queue);
        submission.queue = queue
            .and_then(|list| list.as_bytes().split(|&byte| byte == b',').next())
            .map(Label::new);
        submission.qos = self.label(Field::Qos);
        submission.origin = self.label(Field::Origin);
        match self.name(Field::Name) {
            // GWF numbers its programs, so without their digits they would all be one family.
            Some(id) if self.header.format == Format::Gwf => {
                submission.executable = Some(Label::new(id));
            }
            Some(name) => submission = submission.with_name(name),
            None => {}
        }
        let has_constraints =
            [Field::Features, Field::Reservation, Field::Licences, Field::SubmitLine]
                .into_iter()
                .any(|field| self.header.column(field).is_some());
        if has_constraints || queue.is_some_and(|list| list.contains(',')) {
            submission = self.with_constraints(submission);
        }
        if let Some(cluster) = self.label(Field::Cluster) {
            submission = submission.with_cluster(cluster);
        }
        let in_columns = || {
            let array = self.code(Field::Array).filter(|&array| array > 0)?;
            let index = self.code(Field::ArrayIndex).filter(|&index| index < 4_000_000_000)?;
            Some(ArrayTask::new(array, index as u32))
        };
        match in_columns().or_else(|| slurm::array_task(self.text(Field::Id))) {
            Some(task) => submission.with_array(task),
            None => submission,
        }
    }

    /// The job's state as a word.
    #[inline]
    pub(super) fn state(self) -> &'a str {
        // In other tables a number is as likely to be an exit code, where 0 is success.
        match self.header.is_database.then(|| self.code(Field::Status)).flatten() {
            Some(code) => slurm::state_word(code),
            None => self.text(Field::Status),
        }
    }

    fn status(self) -> Result<Status, SkipReason> {
        let status = match self.state() {
            text if self.header.format == Format::Gwf
                && let Ok(code @ 0.0..) = text.parse::<f64>() =>
            {
                archive_status(code as u32)
            }
            text if self.header.is_nextflow => nextflow::state(text)?,
            text if slurm::is_resizing(text) => return Ok(Status::Unknown),
            text => slurm::state(text)?,
        };
        let has_no_end = || {
            let is_blank =
                self.header.column(Field::End).is_some() && is_unknown(self.text(Field::End));
            is_blank || (self.header.is_database && self.code(Field::End) == Some(0))
        };
        if status == Status::Unknown && has_no_end() {
            Err(SkipReason::Unfinished)
        } else {
            Ok(status)
        }
    }
}

/// Chooses, for each time that clocks showed twice, the pass that keeps the times in order. Of
/// several such choices it takes the one that fits the `runtime`, and then the shortest.
#[cold]
fn settle_repeated_hour(
    times: [Option<(Seconds, Seconds)>; 4],
    runtime: Option<Seconds>,
) -> Instants {
    let choice = |passes: i64| -> Instants {
        std::array::from_fn(|at| times[at].map(|(first, again)| first + again * (passes >> at & 1)))
    };
    let faults = |times: &Instants| {
        let known: Vec<_> = times.iter().flatten().collect();
        let misfit = between(times[2], times[3]).zip(runtime).map(|(a, b)| (a - b).whole().abs());
        (!known.is_sorted(), misfit, known.first().zip(known.last()).map(|(&&a, &&b)| b - a))
    };
    (0..16).map(choice).min_by_key(faults).unwrap_or_default()
}

/// The time from one instant to a later one.
pub(super) fn between(earlier: Option<Seconds>, later: Option<Seconds>) -> Option<Seconds> {
    Some(later? - earlier?).filter(|&length| length >= Seconds::ZERO)
}
