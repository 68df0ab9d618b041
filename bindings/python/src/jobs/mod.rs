//! Jobs that have been read or converted once, for any number of calls.

mod from_columns;
mod log;
pub(crate) mod submission;
mod to_columns;

use std::borrow::Cow;
use std::sync::Arc;

use foresched::formats::jobs::JobLog;
use foresched::formats::timestamp::Zone;
use foresched::predict::jobs::{Dependency, Job, JobId, Label};
use foresched::sim::workload::Demonstration;
use foresched::sim::{Machine, Settings, Workload, infer_requests};
use pyo3::prelude::*;
use rustc_hash::FxHashMap;
use serde_json::json;

use crate::convert::columns::{Frame, NamedColumns};
use crate::convert::options::Options;
use crate::convert::output::{Arrays, Plain};
use crate::convert::refused;
use crate::sim::site::Site;
use crate::watch::{Watch, abandonable};

/// Clones share the jobs.
#[pyclass(frozen, from_py_object, module = "foresched._native")]
#[derive(Clone)]
pub(crate) struct Jobs(Arc<Source>);

enum Source {
    /// A log's ids count in file order and its rows are in submit order, so `rows` joins them.
    Log { log: Box<JobLog>, rows: Vec<usize> },
    /// A job's id is its row.
    Table { jobs: Vec<Job>, names: Names, procs: Option<u32>, zone: Option<String> },
    /// A job's id is its row here too.
    Part { jobs: Vec<Job>, whole: Jobs },
}

type Names = FxHashMap<Label, String>;

#[pymethods]
impl Jobs {
    #[staticmethod]
    fn read(options: Options<'_>) -> PyResult<Self> {
        let (paths, format) = (options.require::<Vec<_>>("paths")?, log::options(&options)?);
        let watch = Watch::new(&options)?;
        let log = watch.run(options.py(), || log::read(&paths, &format, &watch))?;
        let mut rows = vec![0; log.jobs.len()];
        for (row, job) in log.jobs.iter().enumerate() {
            if let Some(place) = rows.get_mut(job.submission.id.0 as usize) {
                *place = row;
            }
        }
        Ok(Self(Arc::new(Source::Log { log: Box::new(log), rows })))
    }

    #[staticmethod]
    fn from_columns(
        columns: NamedColumns<'_>,
        attributes: NamedColumns<'_>,
        options: Options<'_>,
    ) -> PyResult<Self> {
        let (columns, attributes) = (Frame::new(&columns)?, Frame::new(&attributes)?);
        // A frame's zone may be a fixed offset, which has no name to save with a model.
        let own_zone = options.get::<String>("own_zone")?.filter(|name| Zone::named(name).is_ok());
        let zone = options.get("timezone")?.or(own_zone);
        let clock = zone.as_deref().map(Zone::named).transpose().map_err(refused)?;
        let have_run = options.require("have_run")?;
        let convert = || from_columns::jobs(&columns, &attributes, clock.as_ref(), have_run);
        let jobs = options.py().detach(convert)?;
        let texts =
            columns.texts.iter().chain(&attributes.texts).flat_map(|column| column.distinct);
        let names = texts.map(|text| (Label::new(text), text.clone())).collect();
        Ok(Self(Arc::new(Source::Table { jobs, names, procs: options.get("procs")?, zone })))
    }

    #[staticmethod]
    fn generate(options: Options<'_>) -> PyResult<Self> {
        let workload = Workload {
            jobs: options.require("jobs")?,
            procs: options.require("procs")?,
            users: options.require("users")?,
            load: options.require("load")?,
            seed: options.require("seed")?,
        };
        let procs = Some(workload.procs);
        let jobs = abandonable(options.py(), move || workload.generate().map_err(refused))?;
        Ok(Self(Arc::new(Source::Table { jobs, names: Names::default(), procs, zone: None })))
    }

    #[staticmethod]
    fn demonstration(options: Options<'_>) -> PyResult<(Self, Site)> {
        let (count, seed) = (options.require("jobs")?, options.require("seed")?);
        let log =
            abandonable(options.py(), move || Demonstration::new(count, seed).map_err(refused))?;
        let labels = log.jobs.iter().flat_map(|job| [job.submission.user, job.submission.queue]);
        let names = labels.flatten().filter_map(|label| Some((label, log.name(label)?))).collect();
        let jobs = renumbered(log.jobs, (0..).map(JobId));
        let source = Source::Table { jobs, names, procs: Some(log.machine.procs()), zone: None };
        Ok((Self(Arc::new(source)), Site(log.machine)))
    }

    fn consecutive(&self, options: Options<'_>) -> PyResult<Self> {
        let (first, count) = (options.require::<usize>("first")?, options.require("count")?);
        let Some(jobs) = self.all().get(first..first.saturating_add(count)) else {
            let all = self.all().len();
            return Err(refused(format_args!(
                "there are {all} jobs, and not {count} from {first}"
            )));
        };
        let jobs = renumbered(jobs.to_vec(), (0..count).map(|row| JobId(row as u64)));
        Ok(Self(Arc::new(Source::Part { jobs, whole: self.clone() })))
    }

    fn __len__(&self) -> usize {
        self.all().len()
    }

    fn columns<'py>(&self, py: Python<'py>) -> PyResult<Arrays<'py>> {
        to_columns::columns(py, self)
    }

    fn facts(&self) -> Plain {
        let skipped = self
            .log()
            .iter()
            .flat_map(|log| &log.skipped)
            .map(|(why, &records)| (why.to_string(), records.into()))
            .collect::<serde_json::Map<_, _>>();
        Plain(json!({
            "format": self.log().map(|log| log.format.name()),
            "procs": self.procs(),
            "timezone": self.zone(),
            "skipped": skipped,
        }))
    }
}

impl Jobs {
    /// In submit order.
    pub(crate) fn all(&self) -> &[Job] {
        match &*self.0 {
            Source::Log { log, .. } => &log.jobs,
            Source::Table { jobs, .. } | Source::Part { jobs, .. } => jobs,
        }
    }

    pub(crate) fn log(&self) -> Option<&JobLog> {
        match &*self.0 {
            Source::Log { log, .. } => Some(log),
            Source::Table { .. } | Source::Part { .. } => None,
        }
    }

    /// The row by which Python knows a job.
    pub(crate) fn row(&self, id: JobId) -> usize {
        let id = id.0 as usize;
        match &*self.0 {
            Source::Log { rows, .. } => rows.get(id).copied().unwrap_or(id),
            Source::Table { .. } | Source::Part { .. } => id,
        }
    }

    /// In the order of the rows, which for a table need not be submit order.
    pub(crate) fn by_row(&self) -> Vec<&Job> {
        let mut jobs = Vec::from_iter(self.all());
        jobs.sort_by_key(|job| self.row(job.submission.id));
        jobs
    }

    pub(crate) fn name(&self, label: Label) -> Option<String> {
        match &*self.0 {
            Source::Log { log, .. } => log.name(label).map(String::from),
            Source::Table { names, .. } => names.get(&label).cloned(),
            Source::Part { whole, .. } => whole.name(label),
        }
    }

    /// A label with no known name goes by its number, as on the command line.
    pub(crate) fn name_or_number(&self, label: Label) -> String {
        self.name(label).unwrap_or_else(|| label.get().to_string())
    }

    pub(crate) fn procs(&self) -> Option<u32> {
        match &*self.0 {
            Source::Log { log, .. } => log.procs,
            Source::Table { procs, .. } => *procs,
            Source::Part { whole, .. } => whole.procs(),
        }
    }

    pub(crate) fn zone(&self) -> Option<String> {
        match &*self.0 {
            Source::Log { log, .. } => log.time_zone.clone(),
            Source::Table { zone, .. } => zone.clone(),
            Source::Part { whole, .. } => whole.zone(),
        }
    }

    /// The jobs without the peaks of memory that may be those of one task among several.
    pub(crate) fn with_whole_peaks(&self) -> Cow<'_, [Job]> {
        let has_peaks =
            |log: &&JobLog| log.jobs.iter().any(|job| job.outcome.peak_memory().is_some());
        let Some(mut log) = self.log().filter(has_peaks).cloned() else { return self.all().into() };
        log.forget_partial_peaks();
        log.jobs.into()
    }

    /// The machine that the option `site` or `procs` gives, or else the one that the jobs state.
    pub(crate) fn settings(&self, options: &Options<'_>) -> PyResult<Settings> {
        let procs = options.get::<std::num::NonZeroU32>("procs")?.map(u32::from);
        match (options.get::<Site>("site")?, procs) {
            (Some(_), Some(_)) => Err(refused("give either procs or site, and not both")),
            (Some(Site(machine)), None) => Ok(Settings::on(machine)),
            (None, procs) => procs.or(self.procs()).map(Settings::new).ok_or_else(|| {
                refused("the jobs do not give the machine's size; pass procs or site")
            }),
        }
    }
}

/// `jobs` as they are replayed on a machine of nodes, if there is one.
pub(crate) fn placed_on<'a>(mut jobs: Cow<'a, [Job]>, machine: Option<&Machine>) -> Cow<'a, [Job]> {
    if let Some(machine) = machine {
        infer_requests(jobs.to_mut(), machine);
    }
    jobs
}

/// Gives `jobs` the `ids` in turn. A dependency on a job that is not among them is dropped.
pub(crate) fn renumbered(jobs: Vec<Job>, ids: impl Iterator<Item = JobId>) -> Vec<Job> {
    let new_id: FxHashMap<_, _> = jobs.iter().map(|job| job.submission.id).zip(ids).collect();
    let renumber = |Job { submission, outcome }| {
        let dependencies = Vec::<Dependency>::from(submission.dependencies());
        let mut submission = submission.without_dependencies();
        submission.id = new_id.get(&submission.id).copied().unwrap_or(submission.id);
        for mut dependency in dependencies {
            if let Some(&id) = new_id.get(&dependency.job) {
                dependency.job = id;
                submission = submission.with_dependency(dependency);
            }
        }
        Job { submission, outcome }
    };
    jobs.into_iter().map(renumber).collect()
}
