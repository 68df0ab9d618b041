use std::io::{Read, Write};

use sched_sim::Machine;
use sched_sim::site::Site;
use toml_edit::{Document, Item, Table, Value};

use crate::text::read_text;
use crate::{Error, ErrorKind};

/// The longest description.
pub const MAX_DESCRIPTION_BYTES: u64 = 16 << 20;

/// Reads a description, and checks it.
///
/// # Errors
/// Text that is not TOML, a field that is unknown or out of range, and whatever else
/// [`Machine::new`] refuses, each with its line.
pub fn read(input: impl Read) -> Result<Machine, Error> {
    let text = read_text(input, MAX_DESCRIPTION_BYTES)?;
    let line = |at| 1 + text.bytes().take(at).filter(|&byte| byte == b'\n').count() as u64;
    let fault = |message: &str, span: Option<std::ops::Range<usize>>| match span {
        Some(span) => ErrorKind::Format(message.into()).at(line(span.start)),
        None => ErrorKind::Format(message.into()).into(),
    };
    let document =
        Document::parse(text.clone()).map_err(|error| fault(error.message(), error.span()))?;
    let site: Site = toml_edit::de::from_document(document.clone())
        .map_err(|error| fault(error.message(), error.span()))?;
    Machine::new(&site).map_err(|error| {
        let table = document.get(error.table);
        let entry = error.index.map_or(table, |index| table?.get(index));
        fault(&error.to_string(), entry.and_then(Item::span))
    })
}

/// Writes a description, with a table for each entry and its small maps inline.
///
/// # Errors
/// The output's, and a figure that TOML cannot hold.
pub fn write(mut output: impl Write, site: &Site) -> Result<(), Error> {
    let mut document =
        toml_edit::ser::to_document(site).map_err(|error| ErrorKind::Format(error.into()))?;
    for (_, item) in document.iter_mut() {
        *item = match std::mem::take(item).into_array_of_tables() {
            Ok(tables) => Item::ArrayOfTables(tables),
            Err(other) => other.into_table().map_or_else(|value| value, Item::Table),
        };
        item.as_array_of_tables_mut()
            .into_iter()
            .flat_map(|tables| tables.iter_mut())
            .for_each(spread_limits);
        if let Some(list) = item.as_array_mut() {
            list.iter_mut().for_each(|value| value.decor_mut().set_prefix("\n    "));
            list.set_trailing("\n");
            list.set_trailing_comma(true);
        }
    }
    Ok(output.write_all(document.to_string().trim_start().as_bytes())?)
}

/// A line for each kind of limit: `limits.per_user = { cpu = 64 }`.
fn spread_limits(entry: &mut Table) {
    if let Some(Value::InlineTable(limits)) = entry.get_mut("limits").and_then(Item::as_value_mut) {
        limits.set_dotted(true);
    }
}
