//! Reading a job log from files.

use std::path::PathBuf;

use foresched::formats::jobs::{self, Field, Format, JobLog, Unit};
use foresched::formats::table::DecimalMark;
use foresched::formats::timestamp::{DateOrder, Zone};
use pyo3::prelude::*;

use crate::convert::options::Options;
use crate::convert::{choose, refused};
use crate::files;
use crate::watch::Watch;

const FORMATS: [(&str, Format); 10] = [
    ("swf", Format::Swf),
    ("gwf", Format::Gwf),
    ("sacct", Format::Sacct),
    ("csv", Format::Csv),
    ("pbs", Format::Pbs),
    ("slurm-json", Format::SlurmJson),
    ("grid-engine", Format::GridEngine),
    ("lsf", Format::Lsf),
    ("nextflow", Format::Nextflow),
    ("wfformat", Format::WfFormat),
];
const DATE_ORDERS: [(&str, DateOrder); 2] =
    [("day-first", DateOrder::DayFirst), ("month-first", DateOrder::MonthFirst)];
const DECIMAL_MARKS: [(&str, DecimalMark); 2] =
    [(".", DecimalMark::Point), (",", DecimalMark::Comma)];

pub(super) fn options(given: &Options<'_>) -> PyResult<jobs::Options> {
    let text = |name| given.get::<String>(name);
    let pairs = |name| given.or_default::<Vec<(String, String)>>(name);
    let field = |what, key: &str| choose(what, key, Field::ALL.iter().map(|&it| (it.key(), it)));

    let mut options = jobs::Options::default();
    (options.keep_names, options.keep_usage) = (true, true);
    options.format = text("format")?.map(|it| choose("format", &it, FORMATS)).transpose()?;
    options.date_order =
        text("date_order")?.map(|it| choose("date_order", &it, DATE_ORDERS)).transpose()?;
    options.decimal_mark =
        text("decimal")?.map(|it| choose("decimal", &it, DECIMAL_MARKS)).transpose()?;
    options.zone = text("timezone")?.map(|it| Zone::named(&it)).transpose().map_err(refused)?;
    options.cluster = text("cluster")?;
    options.delimiter = text("delimiter")?;
    if options.delimiter.as_deref() == Some("") {
        return Err(refused("delimiter: expected at least one character"));
    }
    options.columns = given.get("header")?;
    options.attributes = given.or_default("attributes")?;
    options.tres_names = pairs("tres")?.into_iter().collect();
    for (key, column) in pairs("columns")? {
        options.column_for.insert(field("columns", &key)?, column);
    }
    for (key, name) in pairs("units")? {
        let field = field("units", &key)?;
        let unit = Unit::named(&name).filter(|unit| unit.suits(field));
        let unsuited = || refused(format_args!("units: {name:?} is not a unit of {key}"));
        options.unit_of.insert(field, unit.ok_or_else(unsuited)?);
    }
    Ok(options)
}

pub(super) fn read(paths: &[PathBuf], options: &jobs::Options, watch: &Watch) -> PyResult<JobLog> {
    let mut reader = jobs::Reader::new(options);
    for path in files::expand(paths)? {
        files::read(&path, watch, |input| reader.add(input))?;
    }
    let log =
        reader.finish().map_err(|error| refused(format_args!("cannot read the log: {error}")))?;
    if let [first, second, ..] = &log.clusters[..] {
        return Err(refused(format_args!(
            "the log has the jobs of several clusters, such as {first:?} and {second:?}; choose one \
             with cluster=, or take them as one with columns={{\"cluster\": \"\"}}"
        )));
    }
    Ok(log)
}
