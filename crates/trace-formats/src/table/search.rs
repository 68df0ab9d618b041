//! Finding where a table starts, and how its lines are laid out.

use std::io::Read;

use super::layout::Layout;
use super::mapping::{Export, Fit, Mapping};
use super::problem::Problem;
use super::row::Row;
use super::splitter::Splitter;
use crate::limits::within;
use crate::text::Lines;
use crate::{Error, ErrorKind};

/// The header must be among this many first lines, not counting blank ones and comments.
pub const MAX_HEADER_LINE: usize = 100;
/// The most columns that a header may have.
pub const MAX_COLUMNS: usize = 16_384;
/// The most text, comments included, that is searched for the first header, or sampled below one.
pub(super) const MAX_SEARCHED_BYTES: usize = 4 << 20;

/// What the user has said of a table's shape.
#[derive(Clone, Copy, Default)]
pub(crate) struct Hints<'a> {
    pub(crate) delimiter: Option<&'a str>,
    /// The names of all the columns, in place of any header.
    pub(crate) names: Option<&'a [String]>,
}

/// A line, split under one layout.
pub(crate) struct Candidate {
    pub(super) layout: Layout,
    pub(super) row: Row,
}

/// A table's first export, the line on which it starts, and whether that line is data.
pub(super) type Start<C> = (Export<C>, u64, bool);

impl Candidate {
    fn all<M: Mapping>(line: &[u8], hints: Hints) -> impl Iterator<Item = Self> {
        let layouts = match hints.delimiter {
            None | Some("") => Layout::candidates(line, M::IS_FREE_FORM),
            Some(" ") => vec![Layout::Spaced(1)],
            Some(delimiter) => vec![Layout::Separated(delimiter.into())],
        };
        layouts.into_iter().map(move |layout| {
            let mut row = Row::default();
            Splitter::default().split_line(&layout, line, &mut row);
            Self { layout, row }
        })
    }

    /// `line` under the layout in which it is most like a header, if it is at all.
    pub(crate) fn best<M: Mapping>(line: &[u8], mapping: &M, hints: Hints) -> Option<(Self, Fit)> {
        let fitted = Self::all::<M>(line, hints).filter_map(|Self { layout, mut row }| {
            if layout.separator().is_none() && matches!(row.cell(0), Some("#" | ";")) {
                row = row.cells().skip(1).collect();
            }
            mapping.fit(&row).map(|fit| (Self { layout, row }, fit))
        });
        fitted.reduce(|best, other| if other.1.score > best.1.score { other } else { best })
    }

    /// The export that this line is the header of.
    pub(super) fn export<M: Mapping>(&self, mapping: &M) -> Result<Export<M::Columns>, ErrorKind> {
        within(self.row.width() as u64, MAX_COLUMNS as u64, "columns")?;
        Ok(self.with(mapping.columns(&self.row)?, self.row.width()))
    }

    fn with<C>(&self, columns: C, width: usize) -> Export<C> {
        let (layout, cell_count) = (self.layout.clone(), self.row.cell_count());
        Export { number: 0, columns, layout, cell_count, width }
    }
}

/// Hands `visit` the lines that could start a table, until it finds the start.
fn search<T>(
    lines: &mut Lines<impl Read>,
    mut visit: impl FnMut(&[u8], u64) -> Result<Option<T>, ErrorKind>,
) -> Result<Option<T>, Error> {
    let (mut searched, mut bytes) = (0, 0);
    while searched < MAX_HEADER_LINE && bytes < MAX_SEARCHED_BYTES && lines.advance()? {
        let (line, number) = (lines.current(), lines.number());
        bytes += line.len() + 1;
        if !line.trim_ascii().is_empty() {
            searched += usize::from(!line.starts_with(b"#"));
            if let Some(start) = visit(line, number).map_err(|fault| fault.at(number))? {
                return Ok(Some(start));
            }
        }
    }
    Ok(None)
}

/// The start of a table, found by its header or else by its first row.
pub(super) fn by_header<M: Mapping>(
    lines: &mut Lines<impl Read>,
    mapping: &M,
    hints: Hints,
) -> Result<Start<M::Columns>, Error> {
    let (mut likeliest, mut first) = (None::<(usize, Candidate, u64)>, None);
    let start = search(lines, |line, number| {
        let is_comment = line.starts_with(b"#");
        if first.is_none() && !is_comment {
            let wider = |a: Candidate, b: Candidate| {
                if b.row.cell_count() > a.row.cell_count() { b } else { a }
            };
            let widest = Candidate::all::<M>(line, hints).reduce(wider);
            first = widest.filter(|widest| widest.row.width() > 0).map(|widest| (widest, number));
        }
        let Some((found, fit)) = Candidate::best(line, mapping, hints) else { return Ok(None) };
        match fit.is_complete.then(|| found.export(mapping)) {
            Some(Ok(export)) => return Ok(Some((export, number, false))),
            Some(Err(fault)) if !is_comment => return Err(fault),
            _ if likeliest.as_ref().is_some_and(|(best, ..)| *best >= fit.score) => {}
            _ => likeliest = Some((fit.score, found, number)),
        }
        Ok(None)
    })?;
    match (start, likeliest, first) {
        (Some(start), ..) => Ok(start),
        (_, Some((_, found, line)), _) => {
            Ok((found.export(mapping).map_err(|fault| fault.at(line))?, line, false))
        }
        (.., Some((found, line))) => {
            let (columns, is_data) = mapping.by_position(&found.row).map_err(|f| f.at(line))?;
            Ok((found.with(columns, found.row.width()), line, is_data))
        }
        _ => Err(ErrorKind::Empty(M::RECORDS).into()),
    }
}

/// The start of a table whose columns have the given `names`: its first row of as many cells.
pub(super) fn by_names<M: Mapping>(
    lines: &mut Lines<impl Read>,
    mapping: &M,
    hints: Hints,
    names: &[String],
) -> Result<Start<M::Columns>, Error> {
    let names: Row = names.iter().map(String::as_str).collect();
    let (columns, count) = (mapping.columns(&names)?, names.cell_count());
    let mut widest = None::<(Candidate, u64)>;
    let fitting = search(lines, |line, number| {
        for found in Candidate::all::<M>(line, hints) {
            let (row, cells) = (&found.row, found.row.cell_count());
            if (count..=count + 1).contains(&cells) && row.width() <= count && row.data_cells() > 1
            {
                return Ok(Some((found, number)));
            } else if widest.as_ref().is_none_or(|(widest, _)| cells > widest.row.cell_count()) {
                widest = Some((found, number));
            }
        }
        Ok(None)
    })?;
    match (fitting, widest) {
        (Some((found, line)), _) => Ok((found.with(columns, names.width()), line, true)),
        (_, Some((found, line))) => {
            let (expected, found) = (count, found.row.cell_count());
            Err(ErrorKind::from(Problem::ColumnCount { expected, found }).at(line))
        }
        _ => Err(ErrorKind::Empty(M::RECORDS).into()),
    }
}
