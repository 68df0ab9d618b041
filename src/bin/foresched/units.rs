//! Figures as people read them.

/// A count with its thousands separated.
pub(crate) fn count(count: impl TryInto<u64>) -> String {
    indicatif::HumanCount(count.try_into().unwrap_or(u64::MAX)).to_string()
}

/// A share of 1 as a percentage.
pub(crate) fn percent(share: f64) -> String {
    format!("{:.1}%", share * 100.0)
}

/// The same, to a whole percent.
pub(crate) fn whole_percent(share: f64) -> String {
    format!("{:.0}%", share * 100.0)
}

/// A number of hours, with a decimal if it is small.
pub(crate) fn hours(hours: f64) -> String {
    let size = if hours.abs() < 10.0 {
        format!("{:.1}", hours.abs())
    } else {
        count(hours.abs().round() as u64)
    };
    if hours <= -0.05 { format!("-{size}") } else { size }
}

/// An amount of memory in the unit that suits it.
pub(crate) fn memory(bytes: f64) -> String {
    match bytes / f64::from(1 << 20) {
        mebibytes @ ..1_024.0 => format!("{mebibytes:.0} MiB"),
        mebibytes => format!("{:.1} GiB", mebibytes / 1_024.0),
    }
}

/// A length of time in the unit that suits it.
pub(crate) fn duration(seconds: f64) -> String {
    duration_with_margin(seconds, None)
}

/// The same, with a margin in the same unit.
pub(crate) fn duration_with_margin(seconds: f64, margin: Option<f64>) -> String {
    let (unit, symbol, decimals) = match seconds {
        ..120.0 => (1.0, "s", 0),
        ..7_200.0 => (60.0, "min", 1),
        ..259_200.0 => (3_600.0, "h", 1),
        _ => (86_400.0, "d", 1),
    };
    format!(
        "{} {symbol}",
        with_margin(seconds / unit, margin.map(|margin| margin / unit), decimals)
    )
}

/// A number, with its margin if it has one.
pub(crate) fn with_margin(value: f64, margin: Option<f64>, decimals: usize) -> String {
    match margin {
        Some(margin) => format!("{value:.decimals$} ± {margin:.decimals$}"),
        None => format!("{value:.decimals$}"),
    }
}

/// A figure, or a dash where there is none.
pub(crate) fn or_dash<T>(figure: Option<T>, format: impl FnOnce(T) -> String) -> String {
    figure.map_or_else(|| "-".into(), format)
}

/// A value of any size to five significant digits, or to its units if it has more.
pub(crate) fn figure(value: f64) -> String {
    to_digits(value, 5)
}

/// The same to any number of digits.
pub(crate) fn to_digits(value: f64, digits: u8) -> String {
    let size = value.abs();
    if size == 0.0 {
        "0".into()
    } else if (1e-4..1e12).contains(&size) {
        let decimals = (f64::from(digits - 1) - size.log10().floor()).max(0.0) as usize;
        format!("{value:.decimals$}")
    } else {
        format!("{value:.*e}", usize::from(digits - 1))
    }
}
