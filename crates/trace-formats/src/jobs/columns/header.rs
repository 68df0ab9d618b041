//! Which column of a table holds what.

use std::ops::Range;
use std::rc::Rc;

use predict_core::jobs::{Label, Status};

use super::nextflow;
use super::options::Options;
use super::slurm::state;
use super::tres::TresLists;
use super::usage::UsageColumns;
use crate::ErrorKind;
use crate::jobs::{Field, Format, Problem};
use crate::table::{MAX_COLUMNS, Name, Row, Unit, excerpt, letters};

/// The runtime at some sites and the request at others.
const WALLTIME_NAMES: &str = "walltime wallclock wallclocktime";
/// Columns of `sacct` whose text may hold the delimiter, which it neither quotes nor escapes.
const FREE_TEXT_NAMES: &str =
    "jobname constraints comment admincomment systemcomment submitline workdir extra";
/// Its columns that hold commas.
const LIST_NAMES: &str = "reqtres alloctres reqgres allocgres nodelist";
/// Its columns that always start with a digit, and those that always hold a colon. They show when
/// cells have shifted.
const NUMERIC_NAMES: &str = "jobid jobidraw alloccpus allocnodes ncpus nnodes reqcpus reqnodes elapsedraw cputimeraw associd";
const COLON_NAMES: &str = "elapsed cputime totalcpu systemcpu usercpu suspended exitcode";

/// Columns of Slurm's database. One shows it beside `time_submit`, and two beside `id_job`.
const DATABASE_NAMES: &str = "idjob iduser idassoc idqos idgroup idarrayjob jobdbinx cpusreq \
                              cpusalloc nodesalloc tresreq tresalloc timeeligible timesuspended";
/// Columns of `sacct` that people choose in place of the usual one for a field.
const SACCT_CHOICES: &str =
    "Eligible Start NNodes ReqNodes AllocNodes NTasks CPUTime CPUTimeRAW TotalCPU";

const ALLOCATION: &[Field] = &[Field::AllocatedProcs, Field::AllocatedTres, Field::AllocatedNodes];

/// What is known of a job only once it has started.
const OUTCOMES: [Field; 9] = [
    Field::Start,
    Field::End,
    Field::Wait,
    Field::EligibleWait,
    Field::Runtime,
    Field::Suspended,
    Field::Status,
    Field::CpuTime,
    Field::PeakMemory,
];

/// A column that holds a field.
#[derive(Clone, Debug)]
pub(super) struct Column {
    pub(super) field: Field,
    pub(super) index: usize,
    /// Its name, as the header has it.
    pub(super) name: String,
    pub(super) unit: Option<Unit>,
    /// Whether neither the table nor the options gave that unit.
    pub(super) is_unit_assumed: bool,
    /// Where the date is, if this column has only the time of day.
    pub(super) date: Option<usize>,
}

/// What a header says of the rows below it.
#[derive(Clone, Debug, Default)]
pub(crate) struct Header {
    pub(super) format: Format,
    /// By field.
    columns: Vec<Option<Column>>,
    /// Whether the columns are those of the job table in Slurm's database.
    pub(super) is_database: bool,
    /// Whether they are those of a Nextflow trace.
    pub(super) is_nextflow: bool,
    /// Such a trace's `duration`, from the submission to the end.
    pub(super) turnaround: Option<Column>,
    pub(super) usage: UsageColumns,
    /// Whether the allocation is known, and a job holds it and not its request.
    pub(super) has_allocation: bool,
    /// The fewest cells that hold all the columns without which there is no job.
    pub(super) essential_cells: usize,
    pub(super) free_text: Vec<usize>,
    lists: Vec<usize>,
    numeric: Vec<usize>,
    with_colon: Vec<usize>,
    pub(super) is_memory_per_proc: bool,
    /// The name and the column of each attribute.
    pub(super) attributes: Vec<(Label, usize)>,
    /// Shared by all the exports of a log.
    pub(super) tres: Rc<TresLists>,
}

/// The names in a row that may be a header.
pub(super) struct HeaderNames<'a> {
    row: &'a Row,
    names: Vec<Name<'a>>,
    options: &'a Options,
    is_nextflow: bool,
    /// The columns that could hold each field.
    found: [Vec<usize>; Field::ALL.len()],
}

impl<'a> HeaderNames<'a> {
    pub(super) fn new(row: &'a Row, options: &'a Options) -> Self {
        let names: Vec<_> = row.cells().take(MAX_COLUMNS + 1).map(Name::new).collect();
        let is_nextflow = options.format == Some(Format::Nextflow) || nextflow::is_trace(&names);
        let found = std::array::from_fn(|_| Vec::new());
        let mut this = Self { row, names, options, is_nextflow, found };
        for (&field, name) in options.column_for.iter().filter(|(_, name)| !name.is_empty()) {
            this.found[field as usize] = this.chosen(name);
        }
        let taken = this.found.concat();
        for &field in Field::ALL.iter().filter(|field| !options.column_for.contains_key(field)) {
            this.found[field as usize] = this.usual(field, &taken);
        }
        // Elsewhere than in Argonne's logs, a machine may be a node.
        if this.has_name("usernamegenid")
            && this.is_open(Field::Cluster)
            && !this.has(Field::Cluster)
        {
            this.found[Field::Cluster as usize] = this.matching(|name| name.stem == "machinename");
        }
        let allocated = Field::AllocatedProcs as usize;
        if ![Field::Procs, Field::Tres].iter().any(|&field| this.has(field))
            && this.is_open(Field::Procs)
            && this.is_open(Field::AllocatedProcs)
        {
            this.found.swap(Field::Procs as usize, allocated);
            this.found[allocated] = this.usual(Field::AllocatedProcs, &this.found.concat());
        }
        if this.found[allocated].len() > 1 {
            // A job can do without it, so it is not worth a refusal.
            this.found[allocated].clear();
        }
        let open = [Field::Runtime, Field::RequestedTime].map(|f| this.is_open(f) && !this.has(f));
        match open {
            [true, false] => this.found[Field::Runtime as usize] = this.walltimes(),
            [false, true] => this.found[Field::RequestedTime as usize] = this.walltimes(),
            _ => {}
        }
        this
    }

    /// The number of fields that are named.
    pub(super) fn score(&self) -> usize {
        self.found.iter().filter(|found| !found.is_empty()).count()
    }

    /// Whether every field that a job needs is named, if perhaps more than once.
    pub(super) fn is_complete(&self) -> bool {
        self.missing(Format::Csv).is_empty()
    }

    pub(super) fn header(
        &self,
        format: Option<Format>,
        tres: Rc<TresLists>,
    ) -> Result<Header, ErrorKind> {
        let format = format.unwrap_or_else(|| self.format());
        for (&field, name) in &self.options.column_for {
            if !name.is_empty() && !self.has(field) {
                return Err(self.row.lacks(field.key(), name).into());
            }
        }
        let is_open = |f: Field| !self.has(f) && self.is_open(f);
        if let Some(name) = self.row.excerpts(self.walltimes()).pop()
            && is_open(Field::Runtime)
            && is_open(Field::RequestedTime)
        {
            return Err(Problem::AmbiguousWalltime(name).into());
        }
        let fields = self.missing(format);
        if !fields.is_empty() {
            let found = self.row.excerpts(0..);
            return Err(Problem::MissingColumns { format, fields, found }.into());
        }
        let mut columns = vec![None; Field::ALL.len()];
        for &field in Field::ALL {
            columns[field as usize] = self.column(field, format)?;
        }
        let runtime = if self.has(Field::Runtime) { Field::Runtime } else { Field::End };
        let size = if self.has(Field::Procs) || self.has(Field::Nodes) {
            Field::Procs
        } else {
            Field::Gpus
        };
        let essential = [Field::Submit, size, runtime].map(|f| &columns[f as usize]);
        let last_essential = essential.into_iter().flatten().map(|column| column.index).max();
        let attributes = self.options.attributes.iter().map(|name| self.attribute(name));
        Ok(Header {
            format,
            is_database: self.is_database(),
            is_nextflow: self.is_nextflow,
            turnaround: self.turnaround(),
            usage: self.usage(),
            has_allocation: format != Format::Gwf
                && (self.is_open(Field::Procs) || !self.is_open(Field::AllocatedProcs)),
            essential_cells: last_essential.map_or(0, |last| last + 1),
            free_text: self.matching(|name| name.is_one_of(FREE_TEXT_NAMES)),
            lists: self.matching(|name| name.is_one_of(LIST_NAMES)),
            numeric: self.matching(|name| name.is_one_of(NUMERIC_NAMES)),
            with_colon: self.matching(|name| name.is_one_of(COLON_NAMES)),
            is_memory_per_proc: format == Format::Gwf
                || self.first(Field::Memory).is_some_and(|name| name.stem == "mempercpu"),
            attributes: attributes.collect::<Result<_, _>>()?,
            tres,
            columns,
        })
    }

    fn turnaround(&self) -> Option<Column> {
        let index =
            self.named("duration").filter(|_| self.is_nextflow && self.is_open(Field::Wait))?;
        let (field, name) = (Field::Wait, self.names[index].text.into());
        let given = self.options.unit_of.get(&Field::Runtime).copied();
        let unit = given.or(self.names[index].unit).or(Some(Unit::Milliseconds));
        Some(Column { field, index, name, unit, is_unit_assumed: false, date: None })
    }

    fn usage(&self) -> UsageColumns {
        let is_peak_of_task =
            self.first(Field::PeakMemory).is_some_and(|name| name.stem == "maxrss");
        let of_tasks = |stem| self.named(stem).filter(|_| is_peak_of_task);
        let is_share = |name: &Name| self.is_nextflow && name.stem == "cpu";
        UsageColumns {
            is_peak_of_task,
            tasks: of_tasks("ntasks"),
            mean_peak: of_tasks("averss"),
            totals: self.named("tresusageintot").filter(|_| self.is_open(Field::PeakMemory)),
            cpu_percent: self
                .names
                .iter()
                .position(is_share)
                .filter(|_| self.is_open(Field::CpuTime)),
        }
    }

    fn attribute(&self, name: &str) -> Result<(Label, usize), ErrorKind> {
        let column = self.row.at_most_one("attribute", self.chosen(name))?;
        let column = column.ok_or_else(|| self.row.lacks("attribute", name))?;
        let holds = |field: &Field| self.found[*field as usize].first() == Some(&column);
        let measured = nextflow::measured(&self.names[column]).filter(|_| self.is_nextflow);
        match OUTCOMES.into_iter().find(holds).or(measured) {
            Some(field) => Err(Problem::OutcomeAsAttribute { name: excerpt(name), field }.into()),
            None => Ok((Label::new(name), column)),
        }
    }

    fn column(&self, field: Field, format: Format) -> Result<Option<Column>, ErrorKind> {
        let found = &self.found[field as usize];
        let Some(&index) = found.first() else { return Ok(None) };
        // Two names for one of sacct's columns always hold the same.
        if format != Format::Sacct {
            self.row.at_most_one(field.key(), found.clone())?;
        }
        let name = &self.names[index];
        let is_instant = Unit::SpreadsheetDays.suits(field);
        let given = |field| self.options.unit_of.get(&field).copied();
        let stated = given(field).or(name.unit).or_else(|| match field {
            Field::Memory | Field::PeakMemory if self.is_nextflow => Some(Unit::Bytes),
            _ if is_instant => {
                given(Field::Submit).or(self.is_nextflow.then_some(Unit::Milliseconds))
            }
            _ if self.is_nextflow => Some(Unit::Milliseconds),
            Field::Memory if format == Format::Gwf => Some(Unit::Kilobytes),
            _ => name.is_one_of("timelimitraw timelimitr").then_some(Unit::Minutes),
        });
        let is_database_limit = name.stem == "timelimit" && self.is_database();
        let unit = stated.or(is_database_limit.then_some(Unit::Minutes));
        let is_duration = matches!(field, Field::Wait | Field::Runtime | Field::RequestedTime);
        if is_duration && unit.map_or(name.has_note, |unit| !unit.suits(field)) {
            return Err(Problem::UnknownUnit { field, found: excerpt(name.text) }.into());
        }
        let date_name = name.stem.strip_suffix("time").map(|event| format!("{event}date"));
        let date = self.names.iter().position(|other| Some(&other.stem) == date_name.as_ref());
        Ok(Some(Column {
            field,
            index,
            name: excerpt(name.text),
            unit: unit.filter(|unit| unit.suits(field)),
            is_unit_assumed: stated.is_none() && format != Format::Gwf && name.stem != "elapsedraw",
            date: date.filter(|_| is_instant),
        }))
    }

    fn format(&self) -> Format {
        let is = |field, names: &str| {
            let is_among =
                |names: &str, n: &Name| names.split(' ').any(|s| s.eq_ignore_ascii_case(n.text));
            let is_choice =
                |n| is_among(SACCT_CHOICES, n) || self.names.iter().any(|n| is_among(names, n));
            self.first(field)
                .is_none_or(|n| is_among(names, n) || (!self.is_open(field) && is_choice(n)))
        };
        let has_any = |names| self.has_name(names);
        if self.is_nextflow {
            Format::Nextflow
        } else if has_any("reqnprocs origsiteid lastrunsiteid") {
            Format::Gwf
        } else if has_any("elapsed elapsedraw reqcpus ncpus alloccpus reqtres alloctres nnodes")
            && is(Field::Id, "JobID JobIDRaw")
            && is(Field::Submit, "Submit")
            && is(Field::Runtime, "Elapsed ElapsedRaw")
            && is(Field::Procs, "ReqCPUS NCPUS AllocCPUS")
        {
            Format::Sacct
        } else {
            Format::Csv
        }
    }

    fn is_database(&self) -> bool {
        let found = DATABASE_NAMES.split(' ').filter(|name| self.has_name(name)).count();
        (self.has_name("timesubmit") && found > 0) || (self.has_name("idjob") && found > 2)
    }

    fn missing(&self, format: Format) -> Vec<Field> {
        let has_runtime = self.has(Field::Runtime)
            || (self.has(Field::Start) && self.has(Field::End))
            || !self.walltimes().is_empty();
        let has_any = |fields: &[Field]| fields.iter().any(|&field| self.has(field));
        // Without an id, only a blank user or partition tells a step from a job.
        let shows_steps = has_any(&[Field::Id, Field::User, Field::Queue]);
        let needs = [
            (Field::Id, format != Format::Sacct || shows_steps),
            (Field::Submit, self.has(Field::Submit)),
            (Field::Runtime, has_runtime),
            (
                Field::Procs,
                has_any(&[Field::Procs, Field::Tres, Field::Nodes, Field::Gpus])
                    || has_any(ALLOCATION)
                    || self.is_nextflow,
            ),
        ];
        needs.into_iter().filter(|(_, is_met)| !is_met).map(|(field, _)| field).collect()
    }

    /// The columns that a user's `choice` could mean, by the strictest reading that finds any.
    fn chosen(&self, choice: &str) -> Vec<usize> {
        let plain = letters(choice);
        let number = choice.parse().ok().filter(|number| (1..=self.names.len()).contains(number));
        let readings = [
            self.matching(|name| name.text == choice),
            self.matching(|name| !plain.is_empty() && letters(name.text) == plain),
            self.matching(|name| !plain.is_empty() && name.stem == plain),
            number.map(|number: usize| number - 1).into_iter().collect(),
        ];
        readings.into_iter().find(|found| !found.is_empty()).unwrap_or_default()
    }

    /// The columns, other than those `taken`, with the first of a field's usual names to occur.
    fn usual(&self, field: Field, taken: &[usize]) -> Vec<usize> {
        if let Some(stems) = nextflow::names(field).filter(|_| self.is_nextflow) {
            let mut columns = stems.iter().filter_map(|stem| self.named(stem));
            return columns.find(|column| !taken.contains(column)).into_iter().collect();
        }
        let mut groups = field.names().map(|group| {
            let mut found = self.matching(|name| group.clone().any(|usual| usual == name.stem));
            found.retain(|column| !taken.contains(column));
            found
        });
        groups.find(|found| !found.is_empty()).unwrap_or_default()
    }

    /// Whether the options leave a field's column to be found.
    fn is_open(&self, field: Field) -> bool {
        !self.options.column_for.contains_key(&field)
    }

    fn named(&self, stem: &str) -> Option<usize> {
        self.names.iter().position(|name| name.stem == stem)
    }

    fn has_name(&self, names: &str) -> bool {
        self.names.iter().any(|name| name.is_one_of(names))
    }

    fn walltimes(&self) -> Vec<usize> {
        let mut found = self.matching(|name| name.is_one_of(WALLTIME_NAMES));
        found.retain(|column| !self.found.iter().any(|taken| taken.contains(column)));
        found
    }

    fn has(&self, field: Field) -> bool {
        self.first(field).is_some()
    }

    fn first(&self, field: Field) -> Option<&Name<'a>> {
        self.found[field as usize].first().map(|&column| &self.names[column])
    }

    fn matching(&self, matches: impl Fn(&Name) -> bool) -> Vec<usize> {
        (0..self.names.len()).filter(|&column| matches(&self.names[column])).collect()
    }
}

impl Header {
    /// The header of rows that have every field, in the order of [`Field::ALL`].
    pub(super) fn of_all_fields(format: Format, options: &Options) -> Self {
        let column = |index: usize| {
            let (field, name) = (Field::ALL[index], Field::ALL[index].key().into());
            let unit = Some(Unit::Bytes).filter(|unit| unit.suits(field)).or(Some(Unit::Seconds));
            let column = Column { field, index, name, unit, is_unit_assumed: false, date: None };
            (!options.column_for.contains_key(&field)).then_some(column)
        };
        Self {
            format,
            has_allocation: true,
            columns: (0..Field::ALL.len()).map(column).collect(),
            ..Self::default()
        }
    }

    #[inline]
    pub(super) fn column(&self, field: Field) -> Option<&Column> {
        self.columns[field as usize].as_ref()
    }

    /// The columns of `sacct` output whose values may hold `separator`, from the left.
    pub(super) fn may_hold(&self, separator: &str) -> Vec<usize> {
        let lists = if separator == "," { &self.lists[..] } else { &[] };
        let mut columns = [&self.free_text, lists].concat();
        columns.sort_unstable();
        columns
    }

    /// Whether the cells `shift` to the right of `columns` look like what `sacct` writes in them.
    pub(super) fn fits(&self, columns: Range<usize>, row: &Row, shift: usize) -> bool {
        let cell = |column: usize| columns.contains(&column).then(|| row.cell(column + shift))?;
        let is_state = |text: &str| {
            text.starts_with(|c: char| c.is_ascii_uppercase()) || state(text) != Ok(Status::Unknown)
        };
        let is_number = |text: &str| text.starts_with(|c: char| c.is_ascii_digit());
        let is_clock = |text: &str| is_number(text) && text.contains(':');
        self.numeric.iter().filter_map(|&column| cell(column)).all(is_number)
            && self.with_colon.iter().filter_map(|&column| cell(column)).all(is_clock)
            && self.column(Field::Status).and_then(|column| cell(column.index)).is_none_or(is_state)
    }

    /// Takes the units from a row of them below the header, for the columns that have none.
    pub(super) fn take_units(&mut self, row: &Row) {
        for column in self.columns.iter_mut().flatten() {
            let unit = Unit::named(row.text(column.index)).filter(|unit| unit.suits(column.field));
            if unit.is_some() && (column.is_unit_assumed || column.unit.is_none()) {
                (column.unit, column.is_unit_assumed) = (unit, false);
            }
        }
    }
}
