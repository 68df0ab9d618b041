//! Prometheus' reply to a range query, `/api/v1/query_range`, read one sample at a time.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Read;
use std::sync::Arc;

use super::collection::{Collection, NamedSeries};
use crate::json::Cursor;
use crate::{Error, ErrorKind};

/// The most warnings that are kept, and the most characters of each.
const MAX_WARNINGS: usize = 10;
const MAX_WARNING_LENGTH: usize = 300;

type Labels = BTreeMap<String, String>;

pub(super) fn read(input: impl Read) -> Result<Vec<NamedSeries>, Error> {
    let (mut json, mut collection) = (Cursor::new(input), Collection::default());
    let (mut labels, mut refusal, mut has_data) = (Vec::new(), String::new(), false);
    let mut warnings: Vec<String> = Vec::new();
    let mut warn = |text: &str| {
        if warnings.len() < MAX_WARNINGS {
            warnings.push(text.chars().take(MAX_WARNING_LENGTH).collect());
        }
    };
    json.object(|json, key| match key {
        "warnings" | "infos" => json.list(|json| json.parse().map(|text: String| warn(&text))),
        // This is how VictoriaMetrics says it.
        "isPartial" => json.parse().map(|is_partial: Option<bool>| {
            if is_partial == Some(true) {
                warn("the answer is partial");
            }
        }),
        "error" => json.parse().map(|text| refusal = text),
        "data" => json.object(|json, key| match key {
            "result" => {
                has_data = true;
                json.list(|json| read_series(json, &mut collection).map(|own| labels.push(own)))
            }
            _ => json.skip(),
        }),
        _ => json.skip(),
    })?;
    if !has_data {
        let expected = "Prometheus' reply to a range query, with data";
        return Err(ErrorKind::field("JSON", expected, refusal.as_bytes()).into());
    } else if json.peek()?.is_some() {
        return Err(json.unexpected("only one reply"));
    }
    if let Some(warning) = warnings.first().filter(|_| labels.is_empty()) {
        let fault = format!("found no series, and Prometheus warns: {warning}");
        return Err(ErrorKind::Format(fault.into()).into());
    }
    let warnings = Arc::from(warnings);
    // Labels that all series share tell none apart.
    let differs = |key: &&String| {
        labels.len() == 1 || labels.iter().any(|own| own.get(*key) != labels[0].get(*key))
    };
    let keys: BTreeSet<_> = labels.iter().flat_map(Labels::keys).collect();
    let keys: BTreeSet<_> = keys.into_iter().filter(differs).collect();
    for (series, own) in collection.series.iter_mut().zip(&labels) {
        let values = own.iter().filter(|(key, _)| keys.contains(key)).map(|(_, value)| &value[..]);
        series.name = values.collect::<Vec<_>>().join("/");
        series.warnings = Arc::clone(&warnings);
    }
    Ok(collection.finish()?)
}

fn read_series(json: &mut Cursor<impl Read>, collection: &mut Collection) -> Result<Labels, Error> {
    let (place, mut labels) = (collection.start(String::new(), false)?, Labels::new());
    json.object(|json, key| match key {
        "metric" => json.parse().map(|own| labels = own),
        "values" => json.list(|json| {
            // The number is in quotes, since it may be `NaN` or `+Inf`.
            let (time, text): (f64, String) = json.parse()?;
            let value =
                text.parse().map_err(|_| ErrorKind::field("value", "a number", text.as_bytes()));
            let added = value.and_then(|value| collection.push(place, time, Some(value)));
            added.map_err(|fault| fault.at(json.line()))
        }),
        "value" | "histogram" | "histograms" => {
            let expected = "the values of a range query, /api/v1/query_range";
            Err(ErrorKind::field("result", expected, key.as_bytes()).at(json.line()))
        }
        _ => json.skip(),
    })?;
    Ok(labels)
}
