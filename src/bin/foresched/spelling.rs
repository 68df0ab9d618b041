//! The options that settle how a table writes its dates and numbers.

use trace_formats::table::{DecimalMark, Problem};
use trace_formats::timestamp::{DateOrder, Zone};

/// Where the help lists the options that describe an input.
pub(crate) const HEADING: &str = "Reading the input";

#[derive(Debug, clap::Args)]
pub(crate) struct Spelling {
    /// How to read 01/02/2024, where the other dates do not show it
    #[arg(long, value_name = "ORDER", help_heading = HEADING)]
    date_order: Option<Order>,
    /// The decimal mark, where the other numbers do not show it
    #[arg(long, value_name = "MARK", help_heading = HEADING)]
    decimal: Option<Mark>,
    /// The zone of times without one, such as Europe/Paris [default: UTC]
    #[arg(long, value_name = "ZONE", value_parser = Zone::named, help_heading = HEADING)]
    timezone: Option<Zone>,
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum Order {
    DayFirst,
    MonthFirst,
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
pub(crate) enum Mark {
    Point,
    Comma,
}

impl From<Mark> for DecimalMark {
    fn from(mark: Mark) -> Self {
        match mark {
            Mark::Point => Self::Point,
            Mark::Comma => Self::Comma,
        }
    }
}

impl Spelling {
    pub(crate) fn date_order(&self) -> Option<DateOrder> {
        self.date_order.map(|order| match order {
            Order::DayFirst => DateOrder::DayFirst,
            Order::MonthFirst => DateOrder::MonthFirst,
        })
    }

    pub(crate) fn decimal_mark(&self) -> Option<DecimalMark> {
        self.decimal.map(Into::into)
    }

    pub(crate) fn zone(&self) -> Option<Zone> {
        self.timezone.clone()
    }
}

/// What to do about a fault that any table can have, if an option settles it.
pub(crate) fn table_remedy(error: &trace_formats::Error) -> Option<String> {
    let option = match Problem::of(error)? {
        Problem::MissingColumn { role: "attribute", .. }
        | Problem::AmbiguousColumn { role: "attribute", .. } => "--attribute NAME or NUMBER".into(),
        Problem::AmbiguousClock(_) => "--time-unit s or serial".into(),
        Problem::MissingColumn { role, .. } | Problem::AmbiguousColumn { role, .. } => {
            format!("--column {role}=NAME")
        }
        Problem::AmbiguousDate(_) => "--date-order day-first or month-first".into(),
        Problem::AmbiguousNumber(_) => "--decimal point or comma".into(),
        Problem::AmbiguousDuration { role, .. } => format!("--unit {role}=mm:ss or {role}=hh:mm"),
        Problem::SeveralSeries { column: Some((name, _)) } => {
            let beside = format!("or, beside a column of sites, with --column site=SITE+{name:?}");
            return Some(format!("name them with --column site={name:?} {beside}"));
        }
        Problem::SeveralSeries { column: None } => {
            return Some("forecast each on its own, add a column of sites, or take them as one with --column site=".into());
        }
        Problem::RepeatedTimes(_) => {
            return Some("name the columns that tell them apart with --column site=A+B".into());
        }
        _ => return None,
    };
    Some(format!("say which with {option}"))
}

/// `error`, followed by what to do about it.
pub(crate) fn with_remedy(error: trace_formats::Error, remedy: Option<String>) -> anyhow::Error {
    match remedy {
        Some(remedy) => anyhow::anyhow!("{error}; {remedy}"),
        None => error.into(),
    }
}
