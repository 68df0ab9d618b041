//! The two ways to read: rows in the file's order, or every series on its own.

use std::io::Read;

use super::blend::are_many;
use super::collection::NamedSeries;
use super::columns::Options;
use super::mapping::Reader;
use super::points::{Rows, Series};
use super::prometheus;
use crate::table::{Problem, excerpt};
use crate::text::sniff;
use crate::{Error, json};

/// Reads a whole series.
///
/// # Errors
/// A [`Problem`] with the columns or units, a cell that cannot be read, rows of several series
/// that no site tells apart, and input past a limit. It gives the line and what was expected.
pub fn read(input: impl Read, options: &Options) -> Result<Series, Error> {
    let (false, input) = sniff(input, json::starts)? else { return Err(Problem::Json.into()) };
    let Reader { collection, rows, first, remarks, .. } =
        Reader::read_table(input, options, Some(Rows::default()))?;
    let (Rows { mut series, labels }, columns) =
        (rows.unwrap_or_default(), first.unwrap_or_default());
    if options.site_column.as_deref() != Some("") {
        labels.check(&series.rows)?;
    }
    series.converted_to = collection.series.iter().find_map(|site| site.converted_to.clone());
    (series.value_name, series.remarks) =
        (columns.values.first().and_then(|&at| columns.names.cell(at)).map(Into::into), remarks);
    if !columns.site.is_empty() {
        series.sites = collection.series.into_iter().map(|site| site.name).collect();
    }
    Ok(series)
}

/// Reads all the series of a table, or of Prometheus' reply to a range query, in their order.
///
/// A long table has a column named `value` or `y`, and columns that name each row's series. In a
/// wide table, every column of numbers is a series, or one for each label if there are labels too.
///
/// ```
/// use trace_formats::series::{Options, read_each};
///
/// let text = "time,host,cpu,memory\n0,web0,30,4\n0,web1,70,8\n";
/// let all = read_each(text.as_bytes(), &Options::default())?;
/// let names: Vec<_> = all.iter().map(|series| &series.name).collect();
/// assert_eq!(names, ["web0/cpu", "web0/memory", "web1/cpu", "web1/memory"]);
/// # Ok::<(), trace_formats::Error>(())
/// ```
///
/// # Errors
/// As for [`read`], and JSON that is not a successful range query.
pub fn read_each(input: impl Read, options: &Options) -> Result<Vec<NamedSeries>, Error> {
    let all = match sniff(input, json::starts)? {
        (true, input) => return prometheus::read(input),
        (false, input) => Reader::read_table(input, options, None)?.collection.finish()?,
    };
    match all.iter().find(|series| options.site_column.is_none() && is_blend(series)) {
        Some(series) => Err(Problem::RepeatedTimes(excerpt(&series.name)).into()),
        None => Ok(all),
    }
}

/// Whether many times have different values, which some column that was not noticed tells apart.
fn is_blend(series: &NamedSeries) -> bool {
    let ties = series.points.array_windows().filter(|[a, b]| a.0 == b.0 && (a.1 - b.1).abs() > 0.0);
    are_many(ties.count().saturating_sub(1), series.points.len())
}
