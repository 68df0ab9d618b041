//! The table of measurements, and the options that settle what it leaves open.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use trace_formats::series::{self, NamedSeries, Options, Series};
use trace_formats::table::{Problem, Unit};

use crate::context::{Context, input_name, note, tell, usage};
use crate::progress::Bar;
use crate::spelling::{HEADING, Spelling, table_remedy, with_remedy};
use crate::units::count;

const MAX_LOOKALIKE_NOTES: usize = 5;

#[derive(Debug, clap::Args)]
#[command(next_help_heading = HEADING)]
pub(super) struct InputOptions {
    /// A `timestamp,value` or `timestamp,site,value` table; `-` for standard input. With --each,
    /// any number of files
    #[arg(help_heading = None, required = true)]
    series: Vec<PathBuf>,
    /// Name a column, such as value=cpu. The roles are timestamp, site and value
    #[arg(long, value_name = "ROLE=NAME", value_parser = parse_column)]
    column: Vec<(Role, String)>,
    /// The unit of timestamps that are bare numbers, such as s, ms or h; serial for a spreadsheet's dates
    #[arg(long, value_name = "UNIT", value_parser = parse_time_unit)]
    time_unit: Option<Unit>,
    #[command(flatten)]
    spelling: Spelling,
}

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
enum Role {
    #[value(alias = "time")]
    Timestamp,
    Site,
    Value,
}

fn parse_column(text: &str) -> Result<(Role, String), &'static str> {
    let parse = |(role, name): (&str, &str)| {
        Some((clap::ValueEnum::from_str(role, true).ok()?, name.into()))
    };
    text.split_once('=').and_then(parse).ok_or("expected timestamp=NAME, site=NAME or value=NAME")
}

fn parse_time_unit(name: &str) -> Result<Unit, &'static str> {
    let unit = Unit::named(name).filter(|unit| unit.suits(trace_formats::jobs::Field::Submit));
    unit.ok_or("expected ns, us, ms, s, min, h, d or serial")
}

impl InputOptions {
    pub(super) fn read(&self, context: &mut Context) -> Result<Series> {
        let [path] = &self.series[..] else { return Err(usage("several files need --each")) };
        let bar = Bar::for_bytes("reading the series");
        let read = |input| series::read(bar.watch(input), &self.options()).map_err(explain);
        let series = context.read(path, read)?;
        drop(bar);
        if series.value_name().is_none() {
            note("the table has no header, so its last column was taken as the value");
        }
        match series.converted_to() {
            Some("") => note("values with a prefix such as K were converted to plain numbers"),
            Some(unit) => {
                note(format_args!("the values have several units, and were converted to {unit}"))
            }
            None => {}
        }
        if series.remarks() > 0 {
            note(format_args!(
                "rows skipped as titles, units or totals: {}",
                count(series.remarks())
            ));
        }
        for (first, other) in series.lookalike_sites().take(MAX_LOOKALIKE_NOTES) {
            note(format_args!("{first:?} and {other:?} look alike, but were taken as two sites"));
        }
        Ok(series)
    }

    /// The series of all the files. Where their own names are missing or clash, the files' are added.
    pub(super) fn read_each(&self, context: &mut Context) -> Result<Vec<NamedSeries>> {
        let bar = Bar::for_bytes("reading the series");
        let (mut files, mut series, mut values) = (Vec::new(), 0, 0);
        for path in &self.series {
            let read =
                |input| series::read_each(bar.watch(input), &self.options()).map_err(explain);
            let found = context.read(path, read)?;
            for warning in found.iter().take(1).flat_map(|one| one.warnings.iter()) {
                tell("warning", format_args!("{}: {warning}", input_name(path)));
            }
            series += found.len();
            values += found.iter().map(|one| one.points().len()).sum::<usize>();
            ensure!(
                series <= series::MAX_SITES && values <= series::MAX_VALUES,
                "more than {} series or {} values, which is the limit",
                count(series::MAX_SITES),
                count(series::MAX_VALUES)
            );
            files.push((path, found));
        }
        drop(bar);
        let names = files.iter().flat_map(|(_, found)| found).map(|one| one.name.as_str());
        let needs_file = files.len() > 1 && !are_distinct(names);
        let has_own_stem = are_distinct(self.series.iter().map(|path| stem(path)));
        let mut all = Vec::new();
        for (path, mut found) in files {
            let file = if has_own_stem { stem(path) } else { input_name(path) };
            for one in &mut found {
                if one.name.is_empty() {
                    one.name.clone_from(&file);
                } else if needs_file {
                    one.name = format!("{file}/{}", one.name);
                }
            }
            all.append(&mut found);
        }
        if let Some((name, unit)) =
            all.iter().find_map(|one| Some((&one.name, one.converted_to.as_ref()?)))
        {
            note(format_args!(
                "values in several units were converted: those of {name:?} to {unit:?}"
            ));
        }
        let names = all.iter().map(|one| one.name.as_str());
        for (first, other) in series::lookalikes(names).take(MAX_LOOKALIKE_NOTES) {
            note(format_args!("{first:?} and {other:?} look alike, but were taken as two series"));
        }
        Ok(all)
    }

    fn options(&self) -> Options {
        let column = |wanted| {
            self.column.iter().rfind(|(role, _)| *role == wanted).map(|(_, name)| name.clone())
        };
        let mut options = Options::default();
        options.time_column = column(Role::Timestamp);
        options.site_column = column(Role::Site);
        options.value_column = column(Role::Value);
        options.time_unit = self.time_unit;
        options.date_order = self.spelling.date_order();
        options.decimal_mark = self.spelling.decimal_mark();
        options.zone = self.spelling.zone().unwrap_or_default();
        options
    }
}

fn explain(error: trace_formats::Error) -> anyhow::Error {
    let remedy = match Problem::of(&error) {
        Some(Problem::Json) => Some("--each reads Prometheus' range queries".into()),
        Some(Problem::AmbiguousColumn { role: "value", .. }) => {
            table_remedy(&error).map(|remedy| remedy + ", or forecast them all with --each")
        }
        _ => table_remedy(&error),
    };
    with_remedy(error, remedy)
}

/// A file's name without its folder and its endings for tables and compression.
fn stem(path: &Path) -> String {
    let name = input_name(path.file_name().map_or(path, Path::new));
    let endings = [".gz", ".xz", ".zst", ".csv", ".tsv", ".txt", ".json"];
    endings.iter().fold(&name[..], |name, ending| name.strip_suffix(ending).unwrap_or(name)).into()
}

fn are_distinct<T: Eq + std::hash::Hash>(mut items: impl Iterator<Item = T>) -> bool {
    let mut seen = HashSet::new();
    items.all(|item| seen.insert(item))
}
