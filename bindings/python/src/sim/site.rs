//! Descriptions of clusters: read, written and fitted.

use std::fs;
use std::io::{Cursor, Read};
use std::num::NonZeroU32;
use std::path::{Path, PathBuf};

use foresched::formats::site::{self, SlurmConfig};
use foresched::sim::Machine;
use foresched::sim::fit::Fit;
use pyo3::prelude::*;
use serde_json::json;

use crate::convert::options::Options;
use crate::convert::output::Plain;
use crate::convert::refused;
use crate::files;
use crate::jobs::{Jobs, placed_on};
use crate::watch::Watch;

#[pyclass(frozen, from_py_object, module = "foresched._native")]
#[derive(Clone)]
pub(crate) struct Site(pub(crate) Machine);

#[pymethods]
impl Site {
    #[staticmethod]
    fn from_toml(text: &str) -> PyResult<Self> {
        site::read(text.as_bytes()).map(Self).map_err(refused)
    }

    #[staticmethod]
    fn from_json(text: &str) -> PyResult<Self> {
        Machine::new(&serde_json::from_str(text).map_err(refused)?).map(Self).map_err(refused)
    }

    #[staticmethod]
    fn from_slurm(options: Options<'_>) -> PyResult<Self> {
        let (mut config, watch) = (SlurmConfig::default(), Watch::new(&options)?);
        let name = |path: &Path| path.display().to_string();
        for path in options.require::<Vec<PathBuf>>("paths")? {
            let folder = path.parent().unwrap_or(Path::new(""));
            let include = &mut |name: &str| {
                Ok(Box::new(Cursor::new(fs::read(folder.join(name))?)) as Box<dyn Read>)
            };
            files::read(&path, &watch, |input| config.add_conf(&name(&path), input, include))?;
        }
        if let Some(path) = options.get::<PathBuf>("associations")? {
            files::read(&path, &watch, |input| config.add_associations(&name(&path), input))?;
        }
        if let Some(path) = options.get::<PathBuf>("qos")? {
            files::read(&path, &watch, |input| config.add_qos(&name(&path), input))?;
        }
        config.finish().map(Self).map_err(refused)
    }

    /// The fitted site, with how well it matches the log.
    #[staticmethod]
    fn fit(jobs: Jobs, options: Options<'_>) -> PyResult<(Self, Plain)> {
        let (known, watch) = (Known::new(&options)?, Watch::new(&options)?);
        let has_feedback = options.or_default("feedback")?;
        watch.run_aside(options.py(), || {
            let names = |label| jobs.name(label);
            let fit = known.fit(&jobs).with_names(&names);
            let fit = if has_feedback { fit.with_feedback() } else { fit };
            let fitted =
                fit.run(jobs.all(), &mut watch.task("fitting the site")).map_err(refused)?;
            let placed = placed_on(jobs.all().into(), Some(&fitted.machine));
            let agreement = fitted.agreement.clone().unwrap_or_default();
            let obstacle = fit.obstacle(&placed, &fitted.machine, &agreement).map_err(refused)?;
            let facts = json!({
                "agreement": fitted.agreement,
                "obstacle": obstacle,
                "rejected": fitted.machine.rejection_counts(&placed),
            });
            Ok((Self(fitted.machine), Plain(facts)))
        })
    }

    fn to_toml(&self) -> PyResult<String> {
        let mut text = Vec::new();
        site::write(&mut text, self.0.site()).map_err(refused)?;
        String::from_utf8(text).map_err(refused)
    }

    fn description(&self) -> PyResult<Plain> {
        Plain::of(self.0.site())
    }

    fn procs(&self) -> u32 {
        self.0.procs()
    }
}

/// What the options say of a site that is to be fitted.
pub(super) struct Known {
    configuration: Option<Site>,
    procs: Option<NonZeroU32>,
}

impl Known {
    pub(super) fn new(options: &Options<'_>) -> PyResult<Self> {
        Ok(Self { configuration: options.get("configuration")?, procs: options.get("procs")? })
    }

    pub(super) fn fit(&self, jobs: &Jobs) -> Fit<'_> {
        let mut fit = Fit::default();
        if let Some(Site(machine)) = &self.configuration {
            fit = fit.with_configuration(machine);
        }
        if let Some(procs) = self.procs {
            fit = fit.with_procs(procs.get());
        }
        if let Some(procs) = jobs.procs() {
            fit = fit.with_stated_procs(procs);
        }
        fit
    }
}
