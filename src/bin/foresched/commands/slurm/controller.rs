//! Everything that we ask of Slurm, and the one thing that we tell it.

use std::collections::HashMap;
use std::fmt::Display;
use std::hash::{BuildHasher, RandomState};
use std::io::ErrorKind;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use anyhow::{Context as _, Result, bail};
use predict_core::jobs::{JobRecord, Seconds};
use trace_formats::site::SlurmConfig;
use trace_formats::slurm::squeue::Queue;
use trace_formats::slurm::{Delimiter, Settings, accounting, peaks, scontrol, sprio, squeue};
use trace_formats::timestamp::Zone;

use super::program::{self, Stop};
use crate::context::tell;

#[derive(Clone, Debug, clap::Args)]
pub(super) struct Controller {
    /// How long to wait for one of Slurm's commands
    #[arg(long, value_name = "SECONDS", default_value_t = Self::TIMEOUT)]
    #[arg(value_parser = clap::value_parser!(u32).range(1..))]
    timeout: u32,
    #[arg(skip)]
    pub(super) stop: Stop,
    /// The most faults of each command that have been told of, since rounds meet the same ones.
    #[arg(skip)]
    told: Arc<Mutex<HashMap<&'static str, usize>>>,
}

/// What came of an update that the controller answered.
pub(super) enum Update {
    Made,
    /// It said this of a job.
    Refused(String),
}

/// Slurm will not let this user set priorities.
#[derive(Debug)]
pub(super) struct NotAllowed;

impl Display for NotAllowed {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(
            "this user has no right to set priorities: that takes root, SlurmUser, or \
             `sacctmgr modify user NAME set AdminLevel=Operator`",
        )
    }
}

impl std::error::Error for NotAllowed {}

fn new_delimiter() -> Delimiter {
    Delimiter(RandomState::new().hash_one(0))
}

impl Default for Controller {
    fn default() -> Self {
        Self { timeout: Self::TIMEOUT, stop: Stop::default(), told: Arc::default() }
    }
}

impl Controller {
    const TIMEOUT: u32 = 60;

    pub(super) fn timeout(&self) -> Duration {
        Duration::from_secs(self.timeout.into())
    }

    /// The same, for what must be finished after we have been told to stop.
    pub(super) fn unstoppable(&self) -> Self {
        Self { stop: Stop::default(), ..self.clone() }
    }

    pub(super) fn settings(&self) -> Result<Settings> {
        let text = self.ask("scontrol", &Settings::ARGUMENTS)?;
        Settings::read(&text).context("cannot read the output of `scontrol show config`")
    }

    pub(super) fn queue(&self, zone: Option<&Zone>) -> Result<Queue> {
        let delimiter = new_delimiter();
        let text = self.ask("squeue", &squeue::arguments(delimiter))?;
        let queue =
            squeue::read(&text, delimiter, zone).context("cannot read the output of squeue")?;
        self.warn("squeue", &queue.faults);
        Ok(queue)
    }

    /// The whole request of each job, or `None` with a warning.
    pub(super) fn details(&self) -> Option<scontrol::Shown> {
        let text = self.ask("scontrol", &scontrol::ARGUMENTS);
        let failed = |error: &_| self.warn("no start is simulated", &[format!("{error:#}")]);
        let shown = scontrol::read(&text.inspect_err(failed).ok()?);
        self.warn("scontrol show jobs", &shown.faults);
        Some(shown)
    }

    pub(super) fn priorities(&self) -> Result<Vec<sprio::Priority>> {
        let text = self.ask("sprio", &sprio::ARGUMENTS)?;
        sprio::read(&text).context("cannot read the output of sprio")
    }

    /// The jobs that have run `since` a time, `until` another or now.
    pub(super) fn accounting(
        &self,
        since: Seconds,
        until: Option<Seconds>,
        zone: Option<&Zone>,
    ) -> Result<Vec<JobRecord>> {
        let delimiter = new_delimiter();
        let text = self.ask("sacct", &accounting::arguments(since, until, delimiter))?;
        let (records, faults) =
            accounting::read(&text, delimiter, zone).context("cannot read the output of sacct")?;
        self.warn("sacct", &faults);
        Ok(records)
    }

    /// Gives the jobs with these `ids` their peaks of memory, or warns that it cannot.
    pub(super) fn add_peaks(&self, ids: &[&str], records: &mut [JobRecord]) {
        let delimiter = new_delimiter();
        let Some(arguments) = peaks::arguments(ids, delimiter) else { return };
        let text = self.ask("sacct", &arguments);
        if let Err(error) = text.and_then(|text| Ok(peaks::add(&text, delimiter, records)?)) {
            self.warn("no peak of memory is learned", &[format!("{error:#}")]);
        }
    }

    /// The settings, nodes, partitions, reservations and licences.
    pub(super) fn hardware(&self) -> Result<SlurmConfig> {
        let mut config = SlurmConfig::default();
        for part in ["config", "nodes", "partitions", "reservations", "licenses"] {
            let text = self.ask("scontrol", &["--local", "--all", "show", part])?;
            let no_files = &mut |_: &str| Err(ErrorKind::NotFound.into());
            config.add_conf(&format!("scontrol show {part}"), text.as_bytes(), no_files)?;
        }
        Ok(config)
    }

    /// The same with the accounts and the QOS, where the site has them.
    pub(super) fn configuration(&self) -> Result<SlurmConfig> {
        let (settings, mut config) = (self.settings()?, self.hardware()?);
        if settings.has_accounting {
            let cluster = format!("cluster={}", settings.cluster);
            let text =
                self.ask("sacctmgr", &["--parsable2", "show", "associations", "tree", &cluster])?;
            config.add_associations("sacctmgr show associations", text.as_bytes())?;
            let text = self.ask("sacctmgr", &["--parsable2", "show", "qos"])?;
            config.add_qos("sacctmgr show qos", text.as_bytes())?;
        }
        Ok(config)
    }

    /// The rows that `sacctmgr` has on a user, with these columns.
    pub(super) fn user(&self, name: &str, columns: &str) -> Result<Vec<Vec<String>>> {
        let (name, format) = (format!("name={name}"), format!("format={columns}"));
        let arguments = ["--noheader", "--parsable2", "show", "user", "withassoc", &name, &format];
        let text = self.ask("sacctmgr", &arguments)?;
        Ok(text.lines().map(|row| row.split('|').map(String::from).collect()).collect())
    }

    /// Each account's parent.
    pub(super) fn parent_accounts(&self) -> Result<HashMap<String, String>> {
        let arguments = [
            "--noheader",
            "--parsable2",
            "show",
            "associations",
            "user=",
            "format=Account,ParentName",
        ];
        let text = self.ask("sacctmgr", &arguments)?;
        let pairs =
            text.lines().filter_map(|row| row.split_once('|')).filter(|pair| !pair.1.is_empty());
        Ok(pairs.map(|(account, parent)| (account.into(), parent.into())).collect())
    }

    /// Sets the site factor of these jobs or arrays. It is no fault if some have ended.
    pub(super) fn set_site_factor(&self, jobs: &[u32], factor: i64) -> Result<Update> {
        let jobs: Vec<_> = jobs.iter().map(u32::to_string).collect();
        let (jobs, factor) = (format!("JobId={}", jobs.join(",")), format!("SiteFactor={factor}"));
        let mut output = self.run("scontrol", &["--local", "update", &jobs, &factor])?;
        let said = format!("{}\n{}", output.complaints.trim(), output.text.trim());
        if said.contains("permission denied") || said.contains("Invalid user id") {
            bail!(NotAllowed);
        }
        let harmless = ["Invalid job id", "already finished", "already completing", "No error"];
        let is_harmless = |line: &str| harmless.iter().any(|words| line.contains(words));
        output.is_success |= said.trim().lines().all(is_harmless) && !said.trim().is_empty();
        match output.into_text("scontrol") {
            Ok(_) => Ok(Update::Made),
            // Slurm words a job's fault as it words its own, so see whether it answers at all.
            Err(refusal) if self.settings().is_ok() => Ok(Update::Refused(format!("{refusal:#}"))),
            Err(error) => Err(error),
        }
    }

    /// Tells of the last of `faults`, unless as many have been told of.
    fn warn(&self, source: &'static str, faults: &[impl Display]) {
        let mut told = self.told.lock().unwrap_or_else(PoisonError::into_inner);
        let told = told.entry(source).or_default();
        if let Some(last) = faults.get(*told..).and_then(<[_]>::last) {
            let others = if faults.len() > 1 {
                format!(" (and {} more)", faults.len() - 1)
            } else {
                String::new()
            };
            tell("warning", format_args!("{source}: {last}{others}"));
            *told = faults.len();
        }
    }

    fn ask(&self, program: &str, arguments: &[impl AsRef<str>]) -> Result<String> {
        self.run(program, arguments)?.into_text(program)
    }

    fn run(&self, program: &str, arguments: &[impl AsRef<str>]) -> Result<program::Output> {
        program::run(program, arguments, self.timeout(), &self.stop)
    }
}
