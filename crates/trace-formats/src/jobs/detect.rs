//! Telling the formats apart by their first lines.

use std::io::Read;

use super::{Format, JobLog, Options, Problem, table};
use crate::table::MAX_HEADER_LINE;
use crate::text::Lines;
use crate::{Error, ErrorKind, swf};

/// The archives' logs open with a few kilobytes of comments.
const MAX_PREVIEW_BYTES: usize = 1 << 20;

/// Reads a whole log in SWF, GWF, `sacct` output or CSV, whichever its first lines show it to be.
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
    let mut lines = Lines::new(input);
    let describes_table = options.columns.is_some() || options.delimiter.is_some();
    let positional = match options.format {
        Some(Format::Swf) => Some(Format::Swf),
        Some(Format::Sacct | Format::Csv) => None,
        _ if describes_table => None,
        forced => lines.preview(|lines| sniff(lines, options))?.map(|seen| forced.unwrap_or(seen)),
    };
    let Some(format) = positional else { return table::read(lines, options.format, options) };
    if describes_table || !options.column_for.is_empty() || !options.unit_of.is_empty() {
        return Err(ErrorKind::from(Problem::FixedColumns(format)).into());
    }
    let zone = options.zone.as_ref().map(|zone| zone.0.clone());
    swf::Reader::of_lines(lines, format, zone).read_all()
}

/// SWF or GWF, or `None` for a table with named columns.
fn sniff(lines: &mut Lines<impl Read>, options: &Options) -> Result<Option<Format>, Error> {
    let (mut bytes, mut others) = (0, 0);
    let (mut last_hash_comment, mut has_swf_comment) = (Vec::new(), false);
    // A damaged first record is best explained by the reader of its format.
    let mut is_damaged_swf = false;
    let mut follows_names = false;
    while bytes < MAX_PREVIEW_BYTES && others < MAX_HEADER_LINE && lines.advance()? {
        bytes += lines.current().len() + 1;
        let line = lines.current().trim_ascii();
        if let Some(language) = document_language(line).filter(|_| lines.number() == 1) {
            return Err(ErrorKind::from(Problem::NotATable(language)).into());
        }
        // A row of a table with semicolons may start with one too, but has more.
        let is_swf_comment =
            matches!(line, [b';', rest @ ..] if rest.contains(&b':') || !rest.contains(&b';'));
        if line.is_empty() || is_swf_comment {
            has_swf_comment |= line.contains(&b':');
        } else if line.starts_with(b"#") {
            line.clone_into(&mut last_hash_comment);
        } else if let Some(format) = swf::format_of_record(line).filter(|_| line[0] != b';') {
            if has_swf_comment {
                return Ok(Some(Format::Swf));
            }
            // Any wide table of numbers looks like this, so names above it take precedence. GWF
            // lists its own in a comment.
            let is_gwf_comment = memchr::memmem::find(&last_hash_comment, b"ReqNProcs").is_some();
            let has_names =
                follows_names || (!is_gwf_comment && table::is_header(&last_hash_comment, options));
            return Ok((!has_names).then_some(format));
        } else if table::is_header(line, options) && !(has_swf_comment && line[0] == b';') {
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

fn document_language(first_line: &[u8]) -> Option<&'static str> {
    match first_line {
        b"{" | b"[" | [b'{', b'"', ..] | [b'[', b'{', ..] => Some("JSON"),
        _ => first_line.starts_with(b"%YAML").then_some("YAML"),
    }
}
