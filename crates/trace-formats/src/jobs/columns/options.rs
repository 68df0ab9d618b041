use std::collections::BTreeMap;

use crate::jobs::field::Field;
use crate::jobs::format::Format;
use crate::table::{DecimalMark, Hints, Unit};
use crate::timestamp::{DateOrder, Zone};

/// Settles what a log leaves open. By default the log decides, or is refused as ambiguous.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// The format, in place of the one that the content suggests.
    pub format: Option<Format>,
    /// The names of all the columns, for a table without a header. They override any header.
    pub columns: Option<Vec<String>>,
    /// The column of a field, by name or by its number from 1. An empty name leaves the field out.
    pub column_for: BTreeMap<Field, String>,
    /// The unit of a field's bare numbers, in place of the one that its header gives or implies.
    pub unit_of: BTreeMap<Field, Unit>,
    /// The columns, by name or number, that become attributes of that name. A column of numbers is
    /// numeric, and any other a category.
    pub attributes: Vec<String>,
    /// The text between cells.
    pub delimiter: Option<String>,
    /// How to read `01/02/2024`.
    pub date_order: Option<DateOrder>,
    /// How to read `1,234`.
    pub decimal_mark: Option<DecimalMark>,
    /// The site's zone: that of times which state none, and of the jobs' local times. Without it,
    /// the zone is the one that an SWF log states, or UTC.
    pub zone: Option<Zone>,
    /// The one cluster whose jobs are kept.
    pub cluster: Option<String>,
    /// What the site's own ids in Slurm's database stand for, such as `1001` for `gres/gpu`.
    pub tres_names: BTreeMap<String, String>,
    /// Whether to keep the names of accounts, queues and programs, for
    /// [`JobLog::name`](crate::jobs::JobLog::name).
    pub keep_names: bool,
    /// Whether to read the CPU time and memory that the jobs of SWF and GWF used, which takes an
    /// allocation a job. Other formats always give them.
    pub keep_usage: bool,
}

impl Options {
    pub(crate) fn describes_table(&self) -> bool {
        self.columns.is_some() || self.delimiter.is_some()
    }

    pub(super) fn hints(&self) -> Hints<'_> {
        Hints { delimiter: self.delimiter.as_deref(), names: self.columns.as_deref() }
    }
}

impl Unit {
    /// Whether `field` can be measured in this unit.
    pub fn suits(self, field: Field) -> bool {
        match field {
            Field::Submit | Field::Eligible | Field::Start | Field::End => !self.is_size(),
            Field::Wait
            | Field::EligibleWait
            | Field::Runtime
            | Field::Suspended
            | Field::RequestedTime
            | Field::CpuTime => !self.is_size() && self != Self::SpreadsheetDays,
            Field::Memory | Field::PeakMemory => self.is_size(),
            _ => false,
        }
    }
}
