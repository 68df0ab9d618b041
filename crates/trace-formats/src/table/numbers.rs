//! Numbers with either decimal mark, and the words for a missing one.

/// What separates a number's whole part from its fraction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DecimalMark {
    /// `1,234.5`
    Point,
    /// `1.234,5`
    Comma,
}

/// Whether `cell` is a number, or stands for a missing one, under either mark.
pub(crate) fn is_number(cell: &str) -> bool {
    readings(cell) != [None, None]
}

/// The cell under a decimal point and under a decimal comma. The inner `None` is a missing value.
pub(crate) fn readings(cell: &str) -> [Option<Option<f64>>; 2] {
    const MISSING: [&str; 8] = ["", "-", "na", "n/a", "null", "none", "nil", "undefined"];
    if let Some((_, decimals)) = cell.split_once('.')
        && decimals.len() != 3
        && let Ok(number) = cell.parse::<f64>()
    {
        return [Some(number.is_finite().then_some(number)), None];
    }
    let is_spreadsheet_error =
        cell.starts_with('#') && (cell.ends_with(['!', '?']) || cell == "#N/A");
    if is_spreadsheet_error || MISSING.iter().any(|word| cell.eq_ignore_ascii_case(word)) {
        return [Some(None); 2];
    }
    let cell = cell.strip_suffix('%').map_or(cell, str::trim_end);
    [('.', ','), (',', '.')].map(|(mark, other_mark)| {
        parse(cell, mark, other_mark).map(|number| number.is_finite().then_some(number))
    })
}

fn parse(cell: &str, mark: char, other_mark: char) -> Option<f64> {
    let grouping = [other_mark, ' ', '\u{a0}', '\u{202f}', '\'', '\u{2019}'];
    if !cell.contains(grouping) && !cell.contains([',', '\u{2212}']) {
        return cell.parse().ok();
    }
    let cell = cell.replace('\u{2212}', "-");
    let (whole, fraction) = cell.split_once(mark).unwrap_or((&cell, ""));
    if let Some((first, rest)) = whole.split_once(grouping) {
        let first = first.trim_start_matches(['+', '-']);
        let leads = (1..=3).contains(&first.len()) && !first.starts_with('0');
        if !leads || rest.split(grouping).any(|group| group.len() != 3) {
            return None;
        }
    }
    let point = if fraction.is_empty() { "" } else { "." };
    format!("{}{point}{fraction}", whole.replace(grouping, "")).parse().ok()
}
