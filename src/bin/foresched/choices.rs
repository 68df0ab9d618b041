//! Options that choose among the libraries' values, by the names that those display.

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};

pub(crate) fn by_name<T: Clone + ToString + Send + Sync + 'static>(
    values: Vec<T>,
) -> impl TypedValueParser<Value = T> {
    let names = values.iter().map(|value| PossibleValue::new(value.to_string())).collect();
    among(names, values)
}

/// The same, with a line of help for each.
pub(crate) fn described<T: Clone + ToString + Send + Sync + 'static>(
    values: Vec<(T, &'static str)>,
) -> impl TypedValueParser<Value = T> {
    let name = |(value, help): (T, _)| (PossibleValue::new(value.to_string()).help(help), value);
    let (names, values) = values.into_iter().map(name).unzip();
    among(names, values)
}

fn among<T: Clone + ToString + Send + Sync + 'static>(
    names: Vec<PossibleValue>,
    values: Vec<T>,
) -> impl TypedValueParser<Value = T> {
    PossibleValuesParser::new(names).try_map(move |name| {
        values.iter().find(|value| value.to_string() == name).cloned().ok_or("unknown")
    })
}
