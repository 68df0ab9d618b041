//! Gathering rows into a log: the mapping of job tables.

use std::fmt::Write;
use std::rc::Rc;

use jiff::tz::TimeZone;
use predict_core::jobs::{Job, JobId, Label, Seconds, Status};
use rustc_hash::FxHashMap;

use super::cells::{Cells, is_unknown};
use super::duplicates::{self, ExportedJobs};
use super::entry::{Entry, Instants};
use super::header::{Header, HeaderNames};
use super::options::Options;
use super::resized::Resized;
use super::tres::TresLists;
use super::truncated::Running;
use super::units::{UnitCheck, spreadsheet_date};
use super::usage::Usage;
use super::{attributes, mend, sizes, slurm};
use crate::jobs::{Field, Format, JobLog, Problem, Record, SkipReason};
use crate::limits::{self, within};
use crate::table::{Export, Fit, Mapping, Notation, Row};
use crate::{Error, ErrorKind};

/// The most columns of a header whose names may be numbers, like a data frame's unnamed ones.
const MAX_NUMBERED: usize = 2;
const MAX_CLUSTERS: u64 = 10_000;

#[derive(Default)]
pub(crate) struct Collector {
    pub(super) options: Options,
    /// The format that tables are read as, whatever their headers suggest.
    pub(super) format: Option<Format>,
    pub(super) log: JobLog,
    exports: Vec<ExportedJobs>,
    /// The id in the last row read that was not a step.
    last_id: String,
    /// The id of the job that steps may now follow, and the processor time of those so far.
    parent: (String, Option<Seconds>),
    clusters: FxHashMap<Label, String>,
    resized: Resized,
    running: Running,
    tres: Rc<TresLists>,
    units: UnitCheck,
    has_clock_unit: bool,
    lacks_procs: bool,
    /// The jobs that waited for over a minute, and those whose queue is named as long as that.
    queues_as_waits: (u64, u64),
}

impl Collector {
    pub(super) fn new(options: &Options) -> Self {
        let tres = Rc::new(TresLists::new(&options.tres_names));
        Self { options: options.clone(), format: options.format, tres, ..Self::default() }
    }

    fn zone(&self) -> Option<&TimeZone> {
        self.options.zone.as_ref().map(|zone| &zone.0)
    }

    #[inline(always)]
    fn add_job(
        &mut self,
        export: &Export<Header>,
        cells: Cells,
        mut job: Job,
        instants: Instants,
    ) -> Result<(), ErrorKind> {
        let (id, cluster) = (&mut self.parent.0, cells.name(Field::Cluster));
        if job.outcome.status == Status::Unknown && cells.may_be_early_piece() {
            let id = Label::new(cells.name(Field::Id).unwrap_or_default());
            return limits::push(&mut self.running.0, (id, job));
        }
        if let Some((label, name)) = job.submission.cluster().zip(cluster) {
            self.clusters.entry(label).or_insert_with(|| name.into());
            within(self.clusters.len() as u64, MAX_CLUSTERS, "clusters")?;
        }
        if self.options.cluster.is_some() && self.options.cluster.as_deref() != cluster {
            return self.log.push(Record::Skipped(SkipReason::OtherCluster));
        }
        if export.columns.column(Field::Id).is_some() {
            id.extend(cells.name(Field::Id));
        } else {
            // Writing to a string cannot fail.
            let _ = write!(id, "{}", self.log.jobs.len() + 1);
        }
        self.lacks_procs |= job.submission.procs == 0;
        if job.outcome.status == Status::Unknown && slurm::is_resizing(cells.state()) {
            self.resized.parts.try_reserve(1)?;
            let parts = self.resized.parts.entry((Label::new(&id), job.submission.cluster()));
            return limits::push(parts.or_default(), job);
        }
        job.submission.id = JobId(self.log.jobs.len() as u64);
        if job.outcome.wait.is_none() && instants[2].is_some() {
            self.resized.cumulative.try_reserve(1)?;
            self.resized.cumulative.insert(job.submission.id);
        }
        if self.exports.last().is_none_or(|last| last.number != export.number) {
            let jobs = ExportedJobs::new(job.submission.id, export.number, &export.columns);
            limits::push(&mut self.exports, jobs)?;
        }
        if export.layout.separator().is_none() && export.columns.format == Format::Sacct {
            self.log.jobs_with_cut_names += u64::from(cells.has_cut_name());
        }
        self.units.observe(cells, &job, instants);
        if export.columns.format == Format::Csv && export.columns.column(Field::Queue).is_some() {
            self.compare_queue_and_wait(cells, &job);
        }
        self.parent.1 = Some(Seconds::ZERO);
        if self.options.keep_names {
            let [account, queues, program] = [Field::Account, Field::Queue, Field::Name]
                .map(|field| cells.name(field).unwrap_or(""));
            let queue = queues.split(',').next().unwrap_or(queues);
            self.log.names.keep(&job, [account, queue, program, ""].map(str::as_bytes))?;
        }
        let user = cells.name(Field::User).unwrap_or("").as_bytes();
        self.log.push(Record::Job { job, id: self.parent.0.as_bytes(), user })
    }

    fn compare_queue_and_wait(&mut self, cells: Cells, job: &Job) {
        if let Some(wait) = job.outcome.wait.filter(|&wait| wait > Seconds::MINUTE) {
            let is_wait = |seconds: f64| (seconds - wait.as_f64()).abs() <= 1.0;
            self.queues_as_waits.0 += 1;
            self.queues_as_waits.1 +=
                u64::from(cells.text(Field::Queue).parse().is_ok_and(is_wait));
        }
    }

    /// Credits the job above a step with its largest step's memory and all its steps' time.
    fn add_step(&mut self, cells: Cells, step: Usage) {
        self.log.skip(SkipReason::PartOfJob, 1);
        if step.peak_memory.is_some() && cells.header.usage.lacks_tasks() {
            // The steps with names, such as `batch`, have one task on a node.
            let name = slurm::step(cells.text(Field::Id)).map(|(_, name)| name);
            self.log.has_peaks_of_one_task |= name.is_some_and(|name| !slurm::is_step_name(name));
        }
        let (parent, Some(total)) = &mut self.parent else { return };
        let is_its_step = slurm::step(cells.text(Field::Id)).is_none_or(|(job, _)| job == parent);
        let Some(Job { outcome, .. }) = self.log.jobs.last_mut().filter(|_| is_its_step) else {
            return;
        };
        *total += step.cpu_time.unwrap_or_default();
        let usage = Usage {
            peak_memory: step.peak_memory.max(outcome.peak_memory()),
            cpu_time: step.cpu_time.map(|_| *total).max(outcome.cpu_time()),
        };
        usage.give_to(outcome);
    }

    pub(super) fn finish(mut self) -> Result<JobLog, ErrorKind> {
        self.log.time_zone = self.zone().and_then(TimeZone::iana_name).map(String::from);
        self.resized.join(&mut self.log);
        // Running jobs are records too, so a log of nothing else is not empty.
        self.log.skip(SkipReason::Unfinished, self.running.0.len());
        let mut log = self.log.finish()?;
        if !self.has_clock_unit
            && let Some(time) = spreadsheet_date(&log.jobs)
        {
            return Err(Problem::AmbiguousClock(time.to_string()).into());
        }
        self.units.verdict()?;
        log.unnamed_tres = self.tres.unnamed.take();
        log.clusters = self.clusters.into_values().collect();
        log.clusters.sort();
        match self.options.cluster {
            Some(wanted) if log.clusters.contains(&wanted) => log.clusters = vec![wanted],
            Some(wanted) => {
                log.clusters.truncate(30);
                return Err(Problem::UnknownCluster { wanted, found: log.clusters }.into());
            }
            None => {}
        }
        duplicates::merge(&mut log, &self.exports);
        self.running.join(&mut log);
        for name in &self.options.attributes {
            let odd = attributes::settle_kind(&mut log.jobs, name);
            let id = odd.and_then(|job| log.id(job)).map(String::from);
            log.mostly_numeric_categories.extend(id.map(|id| (name.clone(), id)));
        }
        // As the name of a queue, a wait would tell predictors the outcome.
        if 2 * self.queues_as_waits.1 > self.queues_as_waits.0 {
            log.jobs.iter_mut().for_each(|job| job.submission.queue = None);
        }
        if self.lacks_procs {
            sizes::settle(&mut log);
        }
        Ok(log)
    }
}

impl Mapping for Collector {
    type Columns = Header;
    type Record = Entry;
    const RECORDS: &str = "job records";
    const IS_FREE_FORM: bool = true;

    fn fit(&self, row: &Row) -> Option<Fit> {
        // Columns chosen by number are found in any row, so only the lack of data shows names.
        let names =
            (row.data_cells() <= MAX_NUMBERED).then(|| HeaderNames::new(row, &self.options))?;
        let (score, is_complete) = (names.score(), names.is_complete());
        // A title may name a few fields. A header that lacks a column names most of its cells.
        (score > 1).then_some(Fit { score, is_complete, is_likely: score >= 3 })
    }

    fn columns(&self, names: &Row) -> Result<Header, ErrorKind> {
        HeaderNames::new(names, &self.options).header(self.format, Rc::clone(&self.tres))
    }

    fn by_position(&self, _: &Row) -> Result<(Header, bool), ErrorKind> {
        Err(Problem::NoHeader.into())
    }

    fn is_unquoted(Export { columns, layout, .. }: &Export<Header>) -> bool {
        // Tabs are how MySQL's client prints the database.
        let has_tabs = layout.separator() == Some("\t");
        columns.format == Format::Sacct
            || ((columns.is_database || columns.is_nextflow) && has_tabs)
    }

    fn begin(&mut self, header: &Header, notation: &mut Notation) {
        self.log.format = header.format;
        self.log.assumes_one_proc |= header.is_nextflow && header.column(Field::Procs).is_none();
        self.has_clock_unit |= header.column(Field::Submit).is_some_and(|c| c.unit.is_some());
        if header.format == Format::Sacct {
            // sacct writes no bare number with a fraction.
            notation.doubts_points = true;
            notation.expect_minutes_first();
        }
    }

    #[inline]
    fn read(
        &mut self,
        export: &Export<Header>,
        row: &mut Row,
        notation: &mut Notation,
    ) -> Result<Entry, ErrorKind> {
        let header = &export.columns;
        if (Cells { header, row }).is_total() {
            return Ok(Entry::Skipped(SkipReason::NotARecord));
        }
        let (format, expected, found) = (header.format, export.cell_count, row.cell_count());
        let is_ambiguous = found > expected
            && format == Format::Sacct
            && mend::join_cells(export, row, notation).is_err();
        // Spreadsheets drop empty cells from the end of a row. Between spaces they leave no trace.
        let may_be_short = format != Format::Sacct && export.layout.separator().is_some();
        let least = if may_be_short { header.essential_cells } else { export.width };
        let is_damaged = is_ambiguous
            || mend::is_shifted(export, row)
            || found < least
            || (found > expected && row.width() > expected);
        let cells = Cells { header, row };
        if cells.is_step(&self.last_id).map_err(Error::into_kind)? {
            let usage = cells.usage(notation).ok().filter(|_| !is_damaged);
            return Ok(Entry::Step(usage.unwrap_or_default()));
        } else if is_damaged {
            return Err(Problem::CellCount { format, expected, found }.into());
        }
        self.last_id.clear();
        self.last_id.extend(cells.name(Field::Id));
        cells.read(notation, self.zone()).map_err(Error::into_kind)
    }

    #[inline]
    fn may_be_text(header: &Header, row: &Row, entry: &Entry) -> bool {
        !matches!(entry, Entry::Job(..)) && is_unknown(Cells { header, row }.text(Field::Submit))
    }

    fn takes_remark(&mut self, export: &mut Export<Header>, row: &Row) -> bool {
        let first = row.cells().find(|cell| !cell.is_empty()).unwrap_or_default();
        let is_label = !first.starts_with(|c: char| c.is_ascii_digit());
        // Such as `Exported,2024-03-01`.
        let is_detail = is_label && row.width() < export.width.min(4) && row.cell(0) == Some(first);
        let is_remark =
            (first.starts_with('#') || row.is_summary() || is_detail || row.data_cells() == 0)
                && !mend::is_piece(export, row);
        if is_remark {
            export.columns.take_units(row);
            self.log.skip(SkipReason::NotARecord, 1);
        }
        is_remark
    }

    #[inline]
    fn add(&mut self, export: &Export<Header>, row: &Row, entry: Entry) -> Result<(), ErrorKind> {
        let cells = Cells { header: &export.columns, row };
        if !matches!(entry, Entry::Step(_)) {
            self.parent.0.clear();
            self.parent.1 = None;
        }
        match entry {
            Entry::Job(job, instants) => self.add_job(export, cells, job, instants)?,
            Entry::Step(usage) => self.add_step(cells, usage),
            Entry::Skipped(reason) => self.log.skip(reason, 1),
        }
        Ok(())
    }
}
