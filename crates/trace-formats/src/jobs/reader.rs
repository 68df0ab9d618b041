//! Telling the formats apart by their first lines, and joining several inputs into one log.

use std::fmt;
use std::io::Read;

use super::columns::Source;
use super::columns::options::Options;
use super::format::Format;
use super::log::JobLog;
use super::problem::Problem;
use crate::table::MAX_HEADER_LINE;
use crate::text::{self, Lines};
use crate::wfformat::log::RunLog;
use crate::{Error, ErrorKind, grid_engine, json, lsf, pbs, slurm_json, swf, wfformat};

/// The archives' logs open with a few kilobytes of comments.
const MAX_PREVIEW_BYTES: usize = 1 << 20;

/// Reads a whole log in whichever [`Format`] its first lines show it to be.
///
/// ```
/// use trace_formats::jobs::{self, Format, Options};
///
/// let text = "JobID|User|Submit|Elapsed|NCPUS\n7|ada|2024-03-04T08:00:00|00:10:00|4\n";
/// let log = jobs::read(text.as_bytes(), &Options::default())?;
/// assert_eq!((log.format, log.jobs.len()), (Format::Sacct, 1));
/// # Ok::<(), trace_formats::Error>(())
/// ```
///
/// # Errors
/// A [`Problem`] with the columns, a value that cannot be read or that reads in two
/// ways, and input past the limits of [`text`](crate::text) or [`MAX_JOBS`](super::MAX_JOBS).
pub fn read(input: impl Read, options: &Options) -> Result<JobLog, Error> {
    let mut reader = Reader::new(options);
    reader.add(input)?;
    reader.finish()
}

/// Reads several inputs, such as daily files, as one log.
///
/// A job that overlapping exports both hold counts once, and a date or a number in one input may
/// settle how those of the others are read.
pub struct Reader {
    options: Options,
    named: Source,
    pbs: pbs::Parser,
    /// The log so far, if it is SWF or GWF.
    archive: Option<(JobLog, swf::Parser)>,
    has_named: bool,
    /// The log so far, if it is WfFormat.
    runs: Option<RunLog>,
}

impl Reader {
    /// Starts an empty log.
    pub fn new(options: &Options) -> Self {
        Self {
            options: options.clone(),
            named: Source::new(options),
            pbs: pbs::Parser::default(),
            archive: None,
            has_named: false,
            runs: None,
        }
    }

    /// Adds the records of `input`.
    ///
    /// # Errors
    /// Those of [`read`], and SWF, GWF or WfFormat beside another format.
    pub fn add(&mut self, input: impl Read) -> Result<(), Error> {
        let kind = |opening: &[u8]| (json::starts(opening), wfformat::starts(opening));
        let (options, ((is_json, is_run), input)) = (&self.options, text::sniff(input, kind)?);
        let is_json = is_json && options.format.is_none() && !options.describes_table();
        if is_json && is_run || options.format == Some(Format::WfFormat) {
            self.admit(Some(Format::WfFormat))?;
            return self.runs.get_or_insert_with(RunLog::new).add(input, self.options.keep_names);
        }
        if is_json || options.format == Some(Format::SlurmJson) {
            self.admit(Some(Format::SlurmJson))?;
            return slurm_json::read_into(&mut self.named, input);
        }
        let mut lines = Lines::new(input);
        let format = match options.format {
            Some(Format::Sacct | Format::Csv | Format::Nextflow) => None,
            None | Some(Format::Gwf) if options.describes_table() => None,
            forced @ (None | Some(Format::Gwf)) => {
                lines.preview(|lines| sniff(lines, &self.named))?.map(|seen| forced.unwrap_or(seen))
            }
            forced => forced,
        };
        self.admit(format)?;
        let added = match (format, &mut self.archive) {
            (_, Some((log, parser))) => parser.read_into(log, lines),
            (Some(Format::GridEngine), _) => grid_engine::read_into(&mut self.named, lines),
            (Some(Format::Lsf), _) => lsf::read_into(&mut self.named, lines),
            (Some(_), _) => self.pbs.read_into(&mut self.named, lines),
            (None, _) => self.named.read_table(lines),
        };
        match added {
            // One of many files may be blank.
            Err(error) if matches!(error.kind(), ErrorKind::Empty(_)) => Ok(()),
            added => added,
        }
    }

    /// Checks that the options and the inputs so far suit a `format`, which is `None` for a table.
    fn admit(&mut self, format: Option<Format>) -> Result<(), ErrorKind> {
        let options = &self.options;
        let archive_format = format.filter(|format| matches!(format, Format::Swf | Format::Gwf));
        // Where records name their fields, one may still be left out.
        let names_column = !options.attributes.is_empty()
            || options.column_for.values().any(|name| !name.is_empty() || archive_format.is_some());
        if let Some(format) = format
            .filter(|_| options.describes_table() || names_column || !options.unit_of.is_empty())
        {
            return Err(Problem::FixedColumns(format).into());
        }
        if format == Some(Format::WfFormat) && !self.has_named && self.archive.is_none() {
            return Ok(());
        } else if format == Some(Format::WfFormat) || self.runs.is_some() {
            return Err(Problem::RunsBesideLog.into());
        }
        self.has_named |= archive_format.is_none();
        if let Some(format) = archive_format {
            let zone = options.zone.as_ref().map(|zone| zone.0.clone());
            self.archive.get_or_insert_with(|| {
                let mut parser = swf::Parser::new(format, zone);
                parser.names = options.keep_names.then(Default::default);
                parser.keeps_usage = options.keep_usage;
                (JobLog::default(), parser)
            });
        }
        let is_other =
            |(_, parser): &(_, swf::Parser)| self.has_named || format != Some(parser.format);
        if self.archive.as_ref().is_some_and(is_other) {
            Err(Problem::MixedFormats.into())
        } else {
            Ok(())
        }
    }

    /// The whole log.
    ///
    /// # Errors
    /// A log with no records, dates or numbers that still read in two ways, a unit that the jobs
    /// contradict, and a chosen cluster that has no job.
    pub fn finish(self) -> Result<JobLog, Error> {
        match (self.archive, self.runs, self.options.cluster) {
            (None, None, _) => self.named.finish(),
            (Some((log, parser)), _, None) => parser.finish(log),
            (_, Some(runs), None) => runs.finish(),
            (_, _, Some(wanted)) => {
                Err(Problem::UnknownCluster { wanted, found: Vec::new() }.into())
            }
        }
    }
}

impl fmt::Debug for Reader {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Reader").field("options", &self.options).finish_non_exhaustive()
    }
}

/// A format with fixed fields, or `None` for a table with named columns.
fn sniff(lines: &mut Lines<impl Read>, source: &Source) -> Result<Option<Format>, Error> {
    let (mut bytes, mut others) = (0, 0);
    let (mut last_hash_comment, mut has_swf_comment) = (Vec::new(), false);
    // A damaged first record is best explained by the reader of its format.
    let mut is_damaged_swf = false;
    let (mut follows_names, mut is_gwf_comment) = (false, false);
    while bytes < MAX_PREVIEW_BYTES && others < MAX_HEADER_LINE && lines.advance()? {
        bytes += lines.current().len() + 1;
        let line = lines.current().trim_ascii();
        let text = String::from_utf8_lossy(line);
        if line.starts_with(b"%YAML") {
            return Err(Problem::NotATable("YAML").into());
        } else if pbs::split(&text).is_some() {
            return Ok(Some(Format::Pbs));
        } else if grid_engine::is_record(&text) {
            return Ok(Some(Format::GridEngine));
        } else if lsf::is_record(&text) {
            return Ok(Some(Format::Lsf));
        }
        // A row of a table with semicolons may start with one too, but has more.
        let is_swf_comment =
            matches!(line, [b';', rest @ ..] if rest.contains(&b':') || !rest.contains(&b';'));
        if line.is_empty() || is_swf_comment {
            has_swf_comment |= line.contains(&b':');
        } else if line.starts_with(b"#") {
            line.clone_into(&mut last_hash_comment);
            is_gwf_comment = memchr::memmem::find(line, b"ReqNProcs").is_some();
        } else if let Some(format) =
            swf::format_of_record(line, is_gwf_comment).filter(|_| line[0] != b';')
        {
            if has_swf_comment {
                return Ok(Some(Format::Swf));
            }
            // Any wide table of numbers looks like this, so names above it take precedence. GWF
            // lists its own in a comment.
            let has_names =
                follows_names || (!is_gwf_comment && source.is_header(&last_hash_comment));
            return Ok((!has_names).then_some(format));
        } else if source.is_header(line) && !(has_swf_comment && line[0] == b';') {
            return Ok(None);
        } else if line[0] != b';' {
            others += 1;
            follows_names = !line[0].is_ascii_digit() && swf::is_as_wide_as_record(line);
            is_damaged_swf |= line[0].is_ascii_digit()
                && line.contains(&b' ')
                && line.iter().all(|byte| b"0123456789.- \t".contains(byte));
        }
    }
    Ok((is_damaged_swf || has_swf_comment).then_some(Format::Swf))
}
