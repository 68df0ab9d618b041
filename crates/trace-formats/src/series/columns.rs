//! Which column of a table holds what.

use crate::table::{DecimalMark, Fit, Name, Notation, Problem, Row, Unit, numbers, split_unit};
use crate::timestamp::{DateOrder, Zone, is_timestamp};

/// Usual names for each role, the surest first.
const TIME_NAMES: &str =
    "timestamp datetime date time ts ds epoch step t timestampms epochms unixtime";
const SITE_NAMES: &str = "site sitename ce cluster host hostname resource";
const VALUE_NAMES: &str = "value y";
/// These name the series only beside a time and a value, since some could be the value itself.
const SERIES_NAMES: &str = "uniqueid seriesid series itemid instance node nodename server machine \
                            pod container service partition pool device sensor metric";

/// Other names of columns whose cells may tell series apart.
const LABEL_NAMES: &str = "id name label key entity variable measurement field target queue region zone \
                           mount mountpoint filesystem path disk volume interface iface vm app \
                           application namespace tenant user account project metricname type kind";
/// Names of labels that are more often those of measurements.
const DEVICE_NAMES: &str = "index cpu core gpu";

/// Settles what a table leaves open. By default the table decides, or is refused as ambiguous.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// The name of the column of timestamps.
    pub time_column: Option<String>,
    /// The name of the column of sites, or of several such as `host+metric`. An empty name takes
    /// all rows as one series.
    pub site_column: Option<String>,
    /// The name of the column of values.
    pub value_column: Option<String>,
    /// The unit of timestamps that are bare numbers, in place of the one that the header gives.
    pub time_unit: Option<Unit>,
    /// How to read `01/02/2024`.
    pub date_order: Option<DateOrder>,
    /// How to read `1,234`.
    pub decimal_mark: Option<DecimalMark>,
    /// The zone of times that do not state one.
    pub zone: Zone,
}

impl Options {
    pub(super) fn notation(&self) -> Notation {
        Notation::new(self.date_order, self.decimal_mark, self.zone.clone())
    }
}

#[derive(Clone, Debug, Default)]
pub(super) struct Columns {
    /// The timestamp, or a date and a time of day. With neither, rows are counted.
    pub(super) time: Vec<usize>,
    pub(super) site: Vec<usize>,
    /// One column, unless the table is wide. It is empty until the rows settle it, if no name does.
    pub(super) values: Vec<usize>,
    /// Whether every column of numbers is a series.
    pub(super) is_wide: bool,
    /// The named columns that have no role.
    pub(super) others: Vec<usize>,
    /// The header; empty if there is none.
    pub(super) names: Row,
    pub(super) time_unit: Option<Unit>,
    pub(super) value_unit: String,
    /// The column that gives each row's unit.
    pub(super) unit: Option<usize>,
}

/// The columns that have the `chosen` name or, without one, the first `usual` name that occurs.
fn candidates(header: &Row, chosen: Option<&str>, usual: &str) -> Vec<usize> {
    let named = |name: &str| -> Vec<_> {
        (0..header.width()).filter(|&column| Name::matches(header.text(column), name)).collect()
    };
    match chosen {
        Some(name) => {
            header.cells().position(|cell| cell == name).map_or_else(|| named(name), |at| vec![at])
        }
        None => {
            usual.split_whitespace().map(named).find(|found| !found.is_empty()).unwrap_or_default()
        }
    }
}

/// How much `row` looks like the header of a series, below the `first` one if there has been one.
pub(super) fn fit(row: &Row, options: &Options, first: Option<&Columns>) -> Option<Fit> {
    let has =
        |chosen: &Option<String>, usual| !candidates(row, chosen.as_deref(), usual).is_empty();
    let (value, time) =
        (has(&options.value_column, VALUE_NAMES), has(&options.time_column, TIME_NAMES));
    let known = 2 * usize::from(value)
        + usize::from(time)
        + usize::from(has(&options.site_column, SITE_NAMES));
    let is_likely = first.is_some_and(|first| {
        row.width() == first.names.width() && (time || first.moved_to(row).is_some())
    });
    let score = 2 * known + usize::from(row.width() > 1);
    // A line of export details, such as `Date,2024-01-31`, names a column but also holds data.
    let is_header = (known > 0 || is_likely) && !row.cells().any(is_timestamp);
    is_header.then_some(Fit { score, is_complete: value && time, is_likely })
}

impl Columns {
    pub(super) fn named_by(header: &Row, options: &Options) -> Result<Self, Problem> {
        let chosen = |role, name: &str| {
            let found = header.at_most_one(role, candidates(header, Some(name), ""))?;
            found.ok_or_else(|| header.lacks(role, name))
        };
        let mut time = Vec::from_iter(
            options.time_column.as_ref().map(|n| chosen("timestamp", n)).transpose()?,
        );
        let mut value =
            options.value_column.as_ref().map(|name| chosen("value", name)).transpose()?;
        let mut site = match &options.site_column {
            Some(name) if name.is_empty() => Vec::new(),
            Some(name) if let Ok(column) = chosen("site", name) => vec![column],
            Some(names) => {
                names.split('+').map(|name| chosen("site", name)).collect::<Result<_, _>>()?
            }
            None => Vec::new(),
        };
        // A data frame's index has no name, or this one after a second round through pandas.
        let is_named = |&at: &usize| !["", "Unnamed: 0"].contains(&header.text(at));
        let mut free: Vec<_> = (0..header.width()).filter(is_named).collect();
        free.retain(|column| {
            !(time.contains(column) || site.contains(column) || value == Some(*column))
        });
        let take = |role, usual, free: &mut Vec<usize>| {
            let mut found = candidates(header, None, usual);
            found.retain(|column| free.contains(column));
            free.retain(|column| !found.contains(column));
            header.at_most_one(role, found)
        };
        if time.is_empty() {
            time.extend(take("timestamp", TIME_NAMES, &mut free)?);
        }
        if time.first().is_some_and(|&at| Name::matches(header.text(at), "date"))
            && header.width() > 2
        {
            time.extend(take("timestamp", "time", &mut free)?);
        }
        if value.is_none() {
            value = take("value", VALUE_NAMES, &mut free)?;
        }
        for (usual, least_free) in
            [(SITE_NAMES, 1), (SERIES_NAMES, 1 + usize::from(value.is_none()))]
        {
            if options.site_column.is_none() && site.is_empty() && free.len() >= least_free {
                site.extend(take("site", usual, &mut free)?);
            }
        }
        let (values, names) = (Vec::from_iter(value), header.clone());
        Ok(Self { time, site, values, others: free, names, ..Self::default() })
    }

    /// The columns of a table with no known name in its `first` row, and whether that row is data.
    pub(super) fn by_position(first: &Row, options: &Options) -> Result<(Self, bool), Problem> {
        let has_chosen = [&options.time_column, &options.site_column, &options.value_column]
            .iter()
            .any(|name| name.is_some());
        // A data frame numbers the columns that have no names.
        let is_index = first.cell_count() > 1 && first.text(0).is_empty();
        let is_data = !is_index && (first.cells().any(is_timestamp) || first.cells().all(is_value));
        let (time, site) = match first.cell_count() {
            1 if !has_chosen => (vec![], vec![]),
            2 if !has_chosen => (vec![0], vec![]),
            3 if !has_chosen && is_data && !is_value(first.text(1)) => (vec![0], vec![1]),
            _ if is_data && !has_chosen => return Err(first.lacks("value", "value")),
            _ => return Ok((Self::named_by(first, options)?, false)),
        };
        let names = if is_data { Row::default() } else { first.clone() };
        Ok((
            Self { time, site, values: vec![first.cell_count() - 1], names, ..Self::default() },
            is_data,
        ))
    }

    /// The same columns under a later `header`, if it has their names.
    pub(super) fn moved_to(&self, header: &Row) -> Option<Self> {
        let moved = |all: &[usize]| -> Option<Vec<_>> {
            let only =
                |&at: &usize| <[_; 1]>::try_from(candidates(header, self.names.cell(at), "")).ok();
            all.iter().map(|at| Some(only(at)?[0])).collect()
        };
        let (time, site, values) = (moved(&self.time)?, moved(&self.site)?, moved(&self.values)?);
        let mut next = Self { time, site, values, names: header.clone(), ..Self::default() };
        next.others =
            (0..header.width()).filter(|&at| next.with_roles().all(|taken| taken != at)).collect();
        (header.width() == self.names.width()).then_some(next)
    }

    /// Whether the values of a `later` export are of the same series as these.
    pub(super) fn is_continued_by(&self, later: &Self) -> bool {
        let name = self.names.cell(self.values[0]).map(|name| Name::split(name).0);
        let later_name = later.names.text(later.values[0]);
        name.is_none_or(|name| name == later_name || Name::matches(later_name, name))
            && later.site.len() == self.site.len()
    }

    pub(super) fn with_roles(&self) -> impl Iterator<Item = usize> {
        self.time.iter().chain(&self.site).chain(&self.values).copied()
    }

    /// Takes the units that the header gives to the time and the first value.
    pub(super) fn take_units(&mut self) {
        let bracketed = |at: usize| Name::split(self.names.text(at)).1;
        self.time_unit = self.time.first().and_then(|&at| Unit::named(bracketed(at)));
        // `req/s` is a rate.
        let of_time = Some(self.names.text(self.values[0]))
            .filter(|name| !name.contains('/'))
            .and_then(Name::time_unit);
        self.value_unit = of_time.unwrap_or(bracketed(self.values[0])).into();
    }
}

/// Whether a column with this name is likely to hold the names of series.
pub(super) fn is_label_name(name: &str) -> bool {
    is_id_name(name) || [LABEL_NAMES, SERIES_NAMES].iter().any(|all| Name::new(name).is_one_of(all))
}

pub(super) fn is_device_name(name: &str) -> bool {
    Name::new(name).is_one_of(DEVICE_NAMES)
}

/// Whether the `cells` of a column number so many devices, and do not measure one.
pub(super) fn are_devices<'a>(
    name: &str,
    mut cells: impl Iterator<Item = &'a str>,
    count: usize,
) -> bool {
    is_device_name(name)
        && cells.all(|cell| cell.parse().is_ok_and(|index: i64| index <= count as i64))
}

/// Whether `cell` is a number, with any unit after a space. Without one, `4k` may be a label.
pub(super) fn is_value(cell: &str) -> bool {
    let (number, unit) = split_unit(cell);
    numbers::is_number(cell)
        || (cell.len() > number.len() + unit.len() && numbers::is_number(number))
}

/// Whether `cell` is a number that could not stand for a name, having a fraction or a unit.
pub(super) fn is_measurement(cell: &str) -> bool {
    is_value(cell) && cell.contains(['.', ',', ' ', '%']) && !cell.ends_with(".0")
}

/// Whether a column's name is like `id`, `vm_id` or `VmId`.
pub(super) fn is_id_name(name: &str) -> bool {
    name.eq_ignore_ascii_case("id")
        || ["_id", " id", "Id", "ID"].iter().any(|id| name.ends_with(id))
}
