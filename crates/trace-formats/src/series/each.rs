//! Every series of a long or a wide table.

use std::collections::HashMap;
use std::io::Read;

use super::blend::is_label_name;
use super::cells::{self, RepeatedHours, joined};
use super::collection::{Collection, NamedSeries};
use super::columns::{self, Columns, Options, is_value};
use super::prometheus;
use crate::table::{self, Conversion, Export, Fit, Mapping, Notation, Problem, Row, excerpt};
use crate::timestamp::{Instant, is_timestamp};
use crate::{Error, ErrorKind};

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
/// As for [`read`](super::read), and JSON that is not a successful range query.
pub fn read_each(input: impl Read, options: &Options) -> Result<Vec<NamedSeries>, Error> {
    let (is_json, input) = crate::text::sniff(input, crate::json::starts)?;
    if is_json {
        return prometheus::read(input);
    }
    let reader = Reader { options: options.clone(), ..Reader::default() };
    let Reader { mut collection, repeated, first_and_last, first, .. } =
        table::read(input, reader, options.notation())?;
    let is_newest_first = first_and_last.is_some_and(|(first, last)| first > last);
    for (series, row, time) in repeated.second_passes(is_newest_first) {
        collection.series[series as usize].points[row].0 = time;
    }
    let all = collection.finish()?;
    let times = all.iter().flat_map(|series| series.points.iter().map(|point| point.0));
    cells::check_clock(options, first.as_ref(), times)?;
    match all.iter().find(|series| options.site_column.is_none() && is_blend(series)) {
        Some(series) => Err(Problem::RepeatedTimes(excerpt(&series.name)).into()),
        None => Ok(all),
    }
}

/// Whether many times have different values, which some column that was not noticed tells apart.
fn is_blend(series: &NamedSeries) -> bool {
    let ties = series.points.array_windows().filter(|[a, b]| a.0 == b.0 && (a.1 - b.1).abs() > 0.0);
    5 * ties.count().saturating_sub(1) > series.points.len()
}

#[derive(Default)]
struct Reader {
    options: Options,
    first: Option<Columns>,
    /// The roles in each export, which its first row settles.
    roles: HashMap<u64, Roles>,
    collection: Collection,
    by_name: HashMap<String, usize>,
    /// All series share a unit if they can, so that one threshold suits them.
    conversion: Conversion,
    own_conversions: HashMap<usize, Conversion>,
    repeated: RepeatedHours,
    first_and_last: Option<(f64, f64)>,
}

struct Roles {
    labels: Vec<usize>,
    values: Vec<usize>,
    /// For the labels of a row, the series of each of `values`.
    series: HashMap<String, Vec<usize>>,
}

impl Roles {
    fn new(columns: &Columns, row: &Row, options: &Options) -> Self {
        let (mut labels, mut values) = (columns.site.clone(), Vec::new());
        let candidates =
            columns.is_wide.then_some(&columns.value).into_iter().chain(&columns.others);
        for &at in candidates.filter(|&&at| Some(at) != columns.unit) {
            let (name, cell) = (columns.names.text(at), row.text(at));
            let is_text = !is_value(cell) && !is_timestamp(cell);
            // `user` and `disk` may be labels or measurements, which only their cells show.
            let is_label = match columns.is_wide && !is_text {
                true => columns::is_id_name(name),
                false => is_label_name(name) || (is_text && columns.site.is_empty()),
            };
            if is_label && options.site_column.is_none() {
                labels.push(at);
            } else if columns.is_wide && !is_text {
                values.push(at);
            }
        }
        if values.is_empty() {
            values.push(columns.value);
        }
        Self { labels, values, series: HashMap::new() }
    }
}

impl Mapping for Reader {
    type Columns = Columns;
    type Record = (Option<Instant>, Vec<Option<f64>>);
    const RECORDS: &str = "rows of values";

    fn fit(&self, names: &Row) -> Option<Fit> {
        columns::fit(names, &self.options, self.first.as_ref())
    }

    fn columns(&self, names: &Row) -> Result<Columns, ErrorKind> {
        Ok(Columns::named_by(names, &self.options, true)?)
    }

    fn by_position(&self, first: &Row) -> Result<(Columns, bool), ErrorKind> {
        Ok(Columns::by_position(first, &self.options, true)?)
    }

    fn begin(&mut self, columns: &Columns, _: &mut Notation) {
        self.first.get_or_insert_with(|| columns.clone());
    }

    fn read(
        &mut self,
        export: &Export<Columns>,
        row: &mut Row,
        notation: &mut Notation,
    ) -> Result<Self::Record, ErrorKind> {
        let (columns, time) =
            (&export.columns, cells::time(export, row, self.options.time_unit, notation)?);
        let settle = || Roles::new(columns, row, &self.options);
        let values = self.roles.entry(export.number).or_insert_with(settle).values.iter();
        let values = values.map(|&at| cells::value(columns, at, row, notation));
        Ok((time, values.collect::<Result<_, _>>()?))
    }

    fn takes_remark(&mut self, export: &mut Export<Columns>, row: &Row) -> bool {
        cells::takes_remark(&mut export.columns, row)
    }

    fn add(
        &mut self,
        export: &Export<Columns>,
        row: &Row,
        (time, values): Self::Record,
    ) -> Result<(), ErrorKind> {
        let columns = &export.columns;
        let settle = || Roles::new(columns, row, &self.options);
        let roles = self.roles.entry(export.number).or_insert_with(settle);
        let label = joined(row, &roles.labels, "/");
        if !roles.series.contains_key(&*label) {
            let is_dated =
                time.is_some() && cells::bare_number(&joined(row, &columns.time, " ")).is_none();
            let mut places = Vec::new();
            for &at in &roles.values {
                let name = match columns.names.text(at) {
                    _ if !columns.is_wide || (roles.values.len() == 1 && !label.is_empty()) => {
                        label.to_string()
                    }
                    column if label.is_empty() => column.into(),
                    column => format!("{label}/{column}"),
                };
                let place = match self.by_name.get(&name) {
                    // Two columns may have one name.
                    Some(place) if !places.contains(place) => *place,
                    _ => self.collection.start(name.clone(), is_dated)?,
                };
                self.by_name.entry(name).or_insert(place);
                places.push(place);
            }
            roles.series.insert(label.to_string(), places);
        }
        // A wide table's headers keep their own units, since they become the names.
        let usual_unit = if roles.values.len() > 1 { "" } else { &columns.value_unit };
        for ((&at, &place), value) in roles.values.iter().zip(&roles.series[&*label]).zip(values) {
            let series = &mut self.collection.series[place];
            let unit = cells::unit(columns, at, row, usual_unit);
            let convert = |value| {
                // A series whose first unit does not suit the others keeps to its own.
                let conversion = match self.own_conversions.get_mut(&place) {
                    Some(own) => own,
                    None if self.conversion.apply(value, unit).is_ok()
                        || series.points.iter().any(|point| point.1.abs() > 0.0) =>
                    {
                        &mut self.conversion
                    }
                    None => self.own_conversions.entry(place).or_default(),
                };
                let converted = conversion.apply(value, unit)?;
                if converted != value && series.converted_to.is_none() {
                    series.converted_to.clone_from(&conversion.unit);
                }
                Ok::<_, ErrorKind>(converted)
            };
            let value = value.map(convert).transpose()?;
            let time = time.unwrap_or((series.points.len() as f64).into());
            self.repeated.note(place as u32, series.points.len(), time);
            self.first_and_last.get_or_insert((time.seconds, 0.0)).1 = time.seconds;
            self.collection.push(place, time.seconds, value)?;
        }
        Ok(())
    }
}
