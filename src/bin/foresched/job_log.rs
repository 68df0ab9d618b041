//! The job-log argument that several commands take, and the options that describe it.

use std::path::PathBuf;

use anyhow::{Context as _, Result, ensure};
use foresched::files::expand;
use runtime_ml::learned::Learned;
use trace_formats::jobs::{self, Field, Format, JobLog, Options, Problem, Unit};
use trace_formats::{sacct, table};

use crate::context::{Context, input_name, note, usage};
use crate::progress::Bar;
use crate::spelling::{HEADING, Spelling, table_remedy, with_remedy};
use crate::units::count;

#[derive(Debug, clap::Args)]
pub(crate) struct LogOptions {
    /// The job log: sacct output, Slurm's JSON, the accounting of PBS, Grid Engine or LSF, a Nextflow
    /// trace, WfFormat, SWF, GWF, CSV or TSV. Several files or a folder are one log, and `-` is standard input
    #[arg(required = true)]
    log: Vec<PathBuf>,
    /// Keep only the jobs of this cluster
    #[arg(long, value_name = "NAME", help_heading = HEADING)]
    cluster: Option<String>,
    /// Give `learned` this column too: up to 8 columns of numbers and 8 of anything else
    #[arg(long, value_name = "COLUMN", help_heading = HEADING)]
    attribute: Vec<String>,
    /// The log's format [default: told from its content]
    #[arg(long, ignore_case = true, help_heading = HEADING)]
    format: Option<LogFormat>,
    /// Name all the columns of a log without a header, such as JobID,Submit,Elapsed,NCPUS
    #[arg(long, value_name = "NAMES", value_delimiter = ',', help_heading = HEADING)]
    columns: Option<Vec<String>>,
    /// Name or number the column of a field, such as runtime=took; `memory=` leaves one out
    #[arg(long, value_name = "FIELD=NAME", value_parser = parse_column, help_heading = HEADING)]
    column: Vec<(Field, String)>,
    /// Give the unit of a field, such as runtime=min, requested_time=hh:mm or memory=gb
    #[arg(long, value_name = "FIELD=UNIT", value_parser = parse_unit, help_heading = HEADING)]
    unit: Vec<(Field, Unit)>,
    /// Name an id in Slurm's database as `sacctmgr show tres` does, such as 1001=gres/gpu
    #[arg(long, value_name = "ID=NAME", value_parser = parse_tres, value_delimiter = ',', help_heading = HEADING)]
    tres: Vec<(String, String)>,
    /// The text between cells, or `tab` [default: told from the header]
    #[arg(long, value_name = "TEXT", value_parser = parse_delimiter, help_heading = HEADING)]
    delimiter: Option<String>,
    #[command(flatten)]
    spelling: Spelling,
    #[arg(skip)]
    keeps_names: bool,
    #[arg(skip)]
    keeps_usage: bool,
    #[arg(skip)]
    learns_peaks: bool,
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum LogFormat {
    Swf,
    Gwf,
    Sacct,
    #[value(alias = "tsv")]
    Csv,
    #[value(alias = "torque")]
    Pbs,
    #[value(alias = "json")]
    SlurmJson,
    #[value(alias = "sge")]
    GridEngine,
    Lsf,
    Nextflow,
    Wfformat,
}

fn parse_column(text: &str) -> Result<(Field, String), String> {
    let parse = |(key, name): (&str, &str)| {
        let key = key.trim().to_lowercase().replace('-', "_");
        Some((*Field::ALL.iter().find(|field| field.key() == key)?, name.trim().into()))
    };
    text.split_once('=').and_then(parse).ok_or_else(|| {
        let keys: Vec<_> = Field::ALL.iter().map(|field| field.key()).collect();
        format!("expected one of these fields, then `=`: {}", keys.join(", "))
    })
}

fn parse_unit(text: &str) -> Result<(Field, Unit), String> {
    let (field, name) = parse_column(text)?;
    let unit = Unit::named(&name).filter(|unit| unit.suits(field));
    let expected = "expected ns, us, ms, s, min, h, d, mm:ss or hh:mm for a time, serial for a \
                    spreadsheet's date, or bytes, kb, mb or gb for memory";
    Ok((field, unit.ok_or(expected)?))
}

fn parse_tres(text: &str) -> Result<(String, String), &'static str> {
    let parse = |(id, name): (&str, &str)| {
        let name = Some(name.trim()).filter(|name| name.contains('/'))?;
        Some((id.trim().parse::<u32>().ok()?.to_string(), name.into()))
    };
    text.split_once('=')
        .and_then(parse)
        .ok_or("expected a number, `=`, and a type and name like gres/gpu:a100")
}

fn parse_delimiter(text: &str) -> Result<String, &'static str> {
    match text {
        "" => Err("expected at least one character"),
        "tab" | "\\t" => Ok("\t".into()),
        _ => Ok(text.into()),
    }
}

impl LogOptions {
    pub(crate) fn is_given(&self) -> bool {
        !self.log.is_empty()
    }

    /// Makes the log keep its names of accounts, queues and programs, and what its jobs used.
    pub(crate) fn in_full(&mut self) -> &Self {
        self.keeps_names = true;
        self.with_usage()
    }

    /// Makes the log keep what its jobs used.
    pub(crate) fn with_usage(&mut self) -> &Self {
        self.keeps_usage = true;
        self
    }

    /// The same, without the peaks of memory that may not be a whole job's.
    pub(crate) fn with_peaks(&mut self) -> &mut Self {
        (self.keeps_usage, self.learns_peaks) = (true, true);
        self
    }

    /// Reads the log, whether or not any of its records is a usable job.
    pub(crate) fn read(&self, context: &mut Context) -> Result<JobLog> {
        let bar = Bar::for_bytes("reading the log");
        let (files, mut reader) = (expand(&self.log)?, jobs::Reader::new(&self.options()));
        for file in &files {
            context
                .read(file, |input| reader.add(bar.watch(input)).map_err(|e| self.explain(e)))?;
        }
        let log = reader.finish().map_err(|error| self.explain(error));
        let mut log = log.with_context(|| format!("cannot read {}", self.name()))?;
        drop(bar);
        self.check_attributes(&log)?;
        self.note_assumptions(&log);
        if self.learns_peaks
            && let jobs @ 1.. = log.forget_partial_peaks()
        {
            note(format_args!(
                "peaks that are left out, as of one task among several or of a job too short for Slurm to sample: {}",
                count(jobs)
            ));
        }
        Ok(log)
    }

    fn note_assumptions(&self, log: &JobLog) {
        for (name, job) in &log.mostly_numeric_categories {
            note(format_args!(
                "{name:?} is taken as a category and not as a number, since its value for job {job:?} is not one"
            ));
        }
        if let Some(first) = log.unnamed_tres.first() {
            note(format_args!(
                "the site's own resources, with the ids {:?}, are left out; name any GPUs as \
                 `sacctmgr show tres` does, such as --tres {first}=gres/gpu",
                Vec::from_iter(&log.unnamed_tres)
            ));
        }
        let is_user_open = self.column.iter().all(|(field, _)| *field != Field::User);
        if log.format == Format::Csv
            && is_user_open
            && log.user_count() == 0
            && !log.jobs.is_empty()
        {
            note(
                "found no users, which predictors learn most from; name their column with --column user=NAME",
            );
        }
        if log.counts_nodes {
            note("the log counts no processors, so each node counts as one");
        }
        if log.counts_gpus {
            note("the log counts no processors, so each GPU counts as one");
        }
        if log.assumes_one_proc {
            note(
                "the trace has no cpus, so each task counts as one processor; add cpus to trace.fields",
            );
        }
        if log.has_peaks_of_one_task && self.keeps_usage {
            note(
                "MaxRSS is the peak of one task of a step; export NTasks and AveRSS too for the whole step's",
            );
        }
        if let Some(line) = log.clock_change {
            note(format_args!(
                "line {line} shows that the clocks changed by an hour, so times across the change are \
                 wrong; name the site's zone with --timezone, such as --timezone Europe/Paris"
            ));
        }
        if log.jobs_with_cut_names > 0 {
            note(format_args!(
                "jobs with a user, account or other name that sacct cut short: {}; \
                 its --parsable2 keeps names whole",
                count(log.jobs_with_cut_names)
            ));
        }
    }

    /// Reads the log for the jobs of one machine, and says how many records were skipped.
    pub(crate) fn read_jobs(&self, context: &mut Context) -> Result<JobLog> {
        let log = self.read(context)?;
        ensure!(
            log.clusters.len() < 2,
            "{} has the jobs of {} clusters, such as {:?} and {:?}; choose one with --cluster NAME, \
             or take them as one with --column cluster=",
            self.name(),
            count(log.clusters.len()),
            log.clusters[0],
            log.clusters[1]
        );
        if log.skipped_total() > 0 {
            let skipped = count(log.skipped_total());
            note(format_args!("records skipped: {skipped}; `foresched inspect` gives the reasons"));
        }
        ensure!(!log.jobs.is_empty(), "{} has no job that ran", self.name());
        Ok(log)
    }

    /// Refuses more attributes than `learned` would use.
    fn check_attributes(&self, log: &JobLog) -> Result<()> {
        let is_number = |name: &String| {
            let first = log.jobs.iter().find_map(|job| job.submission.attribute(name.as_str()));
            Some(first?.number().is_some())
        };
        let (numbers, others): (Vec<_>, Vec<_>) =
            self.attribute.iter().filter_map(is_number).partition(|&is| is);
        let (numbers, others, most) = (numbers.len(), others.len(), Learned::MAX_ATTRIBUTES);
        if numbers.max(others) > most {
            return Err(usage(format!(
                "--attribute names {numbers} columns of numbers and {others} others, and at most {most} of each are used"
            )));
        }
        Ok(())
    }

    /// What messages call the log.
    fn name(&self) -> String {
        match &self.log[..] {
            [only] => input_name(only),
            _ => "the log".into(),
        }
    }

    fn options(&self) -> Options {
        let mut options = Options::default();
        options.format = self.format.map(|format| match format {
            LogFormat::Swf => Format::Swf,
            LogFormat::Gwf => Format::Gwf,
            LogFormat::Sacct => Format::Sacct,
            LogFormat::Csv => Format::Csv,
            LogFormat::Pbs => Format::Pbs,
            LogFormat::SlurmJson => Format::SlurmJson,
            LogFormat::GridEngine => Format::GridEngine,
            LogFormat::Lsf => Format::Lsf,
            LogFormat::Nextflow => Format::Nextflow,
            LogFormat::Wfformat => Format::WfFormat,
        });
        options.columns = self.columns.clone();
        options.column_for = self.column.iter().cloned().collect();
        options.unit_of = self.unit.iter().copied().collect();
        options.attributes = self.attribute.clone();
        options.delimiter = self.delimiter.clone();
        options.date_order = self.spelling.date_order();
        options.decimal_mark = self.spelling.decimal_mark();
        options.zone = self.spelling.zone();
        options.tres_names = self.tres.iter().cloned().collect();
        options.cluster = self.cluster.clone();
        (options.keep_names, options.keep_usage) = (self.keeps_names, self.keeps_usage);
        options
    }

    fn explain(&self, error: trace_formats::Error) -> anyhow::Error {
        if let Some(Problem::FixedColumns(_)) = Problem::of(&error) {
            return usage(error);
        }
        let remedy = self.remedy(&error);
        with_remedy(error, remedy)
    }

    fn remedy(&self, error: &trace_formats::Error) -> Option<String> {
        let name_all = "--columns must name every column, and --delimiter gives an unusual one";
        if let Some(table::Problem::ColumnCount { .. }) = table::Problem::of(error) {
            return Some(name_all.into());
        }
        let Some(problem) = Problem::of(error) else { return table_remedy(error) };
        let export = format!("export the log with: {}", sacct::COMMAND);
        Some(match problem {
            Problem::NoHeader => "name them all with --columns JobID,Submit,Elapsed,... \
                                  or, under a header, each with --column FIELD=NAME"
                .into(),
            Problem::MissingColumns { format: Format::Sacct, fields, .. } => {
                let names: Vec<_> = fields.iter().map(|&field| sacct_name(field)).collect();
                format!("add {} to sacct's --format, or {export}", names.join(","))
            }
            Problem::MissingColumns { format: Format::Nextflow, .. } => {
                "add submit and realtime to trace.fields in Nextflow's configuration".into()
            }
            Problem::MissingColumns { fields, .. } => {
                let options = fields.iter().map(|field| format!(" --column {field}=NAME"));
                format!("export what is missing, or name it with{}", options.collect::<String>())
            }
            Problem::AmbiguousWalltime(name) => format!(
                "say which with --column runtime={name:?} or --column requested_time={name:?}"
            ),
            Problem::AmbiguousClock(_) => "say which with --unit submit=s or submit=serial".into(),
            Problem::UnknownUnit { field, .. } | Problem::ContradictedUnit { field, .. } => {
                format!("give it with --unit {field}=UNIT, such as ms, s, min or h")
            }
            Problem::CellCount { .. } if self.columns.is_some() => name_all.into(),
            Problem::CellCount { format: Format::Sacct, expected, found } if found < expected => {
                format!("the row is cut short, or a value holds a line break; {export}")
            }
            Problem::CellCount { expected, found, .. } if found < expected => {
                "the row is cut short, or lacks a cell".into()
            }
            Problem::CellCount { format: Format::Sacct, .. } => {
                format!("a value holds the delimiter, so {export}")
            }
            Problem::CellCount { .. } => "a cell that holds the separator needs quotes".into(),
            Problem::CutValue { .. } => export,
            Problem::NotATable(_) => format!("save it as CSV or, from Slurm, {export}"),
            _ => return None,
        })
    }
}

/// What `sacct` calls a field that a job needs.
fn sacct_name(field: Field) -> &'static str {
    match field {
        Field::Id => "JobID",
        Field::Submit => "Submit",
        Field::Runtime => "Elapsed",
        Field::Procs => "ReqCPUS",
        other => other.key(),
    }
}
