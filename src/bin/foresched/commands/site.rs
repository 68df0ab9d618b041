use std::collections::BTreeMap;
use std::fmt::{self, Display};
use std::io::{self, Cursor, Read};
use std::num::NonZeroU32;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use sched_sim::fit::{Agreement, Fit, Obstacle};
use sched_sim::site::Weights;
use sched_sim::{Machine, infer_requests};
use serde::Serialize;
use trace_formats::jobs::JobLog;
use trace_formats::site::{self, SlurmConfig};
use trace_formats::text::printable;

use crate::context::{Context, input_name};
use crate::job_log::LogOptions;
use crate::progress::Bar;
use crate::units::{count, duration, percent, whole_percent};

const EXAMPLES: &str = "Examples:
  foresched site sacct.psv --out site.toml
  foresched site sacct.psv --live --out site.toml
  sacctmgr --parsable2 show associations tree > associations.psv
  sacctmgr --parsable2 show qos > qos.psv
  foresched site sacct.psv --slurm-conf /etc/slurm/slurm.conf \\
    --associations associations.psv --qos qos.psv --out site.toml
  foresched simulate sacct.psv --site site.toml";

/// Describe a cluster for `simulate` and `report`, from its log and any configuration
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
#[cfg_attr(unix, command(mut_arg("log", |log| log.required(false).required_unless_present("live"))))]
pub(crate) struct Site {
    /// Where to write the description, which you can then edit
    #[arg(long, value_name = "SITE.toml")]
    out: PathBuf,
    /// Fit with users who wait for their results, for `simulate --feedback`
    #[arg(long)]
    feedback: bool,
    #[command(flatten)]
    known: Known,
    #[command(flatten)]
    log: LogOptions,
}

/// What is known of a site beside its log.
#[derive(Debug, clap::Args)]
pub(crate) struct Known {
    /// slurm.conf, or what `scontrol show` prints for config, nodes and partitions; may be repeated
    #[arg(long, value_name = "FILE")]
    slurm_conf: Vec<PathBuf>,
    /// The output of `sacctmgr --parsable2 show associations tree`
    #[arg(long, value_name = "FILE", requires = "slurm_conf")]
    associations: Option<PathBuf>,
    /// The output of `sacctmgr --parsable2 show qos`
    #[arg(long, value_name = "FILE", requires = "slurm_conf")]
    qos: Option<PathBuf>,
    /// Ask the running Slurm for its configuration, accounts and QOS
    #[cfg(unix)]
    #[arg(long, conflicts_with_all = ["slurm_conf", "procs"])]
    live: bool,
    /// Take the machine as one pool of this many processors [default: as the log shows]
    #[arg(long, value_name = "N", conflicts_with = "slurm_conf")]
    procs: Option<NonZeroU32>,
}

impl Site {
    pub(crate) fn run(mut self, context: &mut Context) -> Result<()> {
        let configured = self.known.configuration(context)?;
        if let Some(machine) = configured.as_ref().filter(|_| !self.log.is_given()) {
            context.write(&self.out, |output| Ok(site::write(output, machine.site())?))?;
            return context.print(&Described::of(machine));
        }
        let mut log = self.log.in_full().read_jobs(context)?;
        context.check_output(&self.out)?;
        let mut jobs = std::mem::take(&mut log.jobs);
        let names = |label| log.name(label).map(String::from);
        let fit = self.known.fit(&log, configured.as_ref()).with_names(&names);
        let fit = if self.feedback { fit.with_feedback() } else { fit };
        let fitted = fit.run(&jobs, &mut Bar::new("fitting the site"))?;
        let machine = &fitted.machine;
        infer_requests(&mut jobs, machine);
        let obstacle =
            fit.obstacle(&jobs, machine, &fitted.agreement.clone().unwrap_or_default())?;
        context.write(&self.out, |output| Ok(site::write(output, machine.site())?))?;
        context.print(&Described {
            jobs: jobs.len(),
            rejected: machine.rejection_counts(&jobs),
            obstacle,
            agreement: fitted.agreement,
            ..Described::of(machine)
        })
    }
}

impl Known {
    /// The fit of `log` that starts from what is known.
    pub(crate) fn fit<'a>(&self, log: &JobLog, configured: Option<&'a Machine>) -> Fit<'a> {
        let mut fit = Fit::default();
        if let Some(machine) = configured {
            fit = fit.with_configuration(machine);
        }
        if let Some(procs) = self.procs {
            fit = fit.with_procs(procs.get());
        }
        if let Some(procs) = log.procs {
            fit = fit.with_stated_procs(procs);
        }
        fit
    }

    /// The site that the configuration describes, if one was given.
    pub(crate) fn configuration(&self, context: &mut Context) -> Result<Option<Machine>> {
        #[cfg(unix)]
        if self.live {
            return super::slurm::live_site().map(Some);
        }
        (!self.slurm_conf.is_empty()).then(|| self.read_config(context)).transpose()
    }

    fn read_config(&self, context: &mut Context) -> Result<Machine> {
        let mut config = SlurmConfig::default();
        for path in &self.slurm_conf {
            let folder = path.parent().unwrap_or(Path::new(""));
            let main = contents(context, path)?;
            let include = &mut |name: &str| {
                let included = contents(context, &folder.join(name));
                let included =
                    included.map_err(|error| io::Error::other(error.root_cause().to_string()))?;
                Ok(Box::new(included) as Box<dyn Read>)
            };
            config.add_conf(&input_name(path), main, include)?;
        }
        if let Some(path) = &self.associations {
            context.read(path, |input| config.add_associations(&input_name(path), input))?;
        }
        if let Some(path) = &self.qos {
            context.read(path, |input| config.add_qos(&input_name(path), input))?;
        }
        Ok(config.finish()?)
    }
}

/// A file of the configuration, read through `context` so that no output can replace it.
fn contents(context: &mut Context, path: &Path) -> Result<Cursor<Vec<u8>>> {
    const MAX_BYTES: u64 = 256 << 20;
    // A site may include a file that it has left empty.
    if path.metadata().is_ok_and(|file| file.is_file() && file.len() < 5) {
        return Ok(Cursor::default());
    }
    context.read(path, |input| {
        let mut bytes = Vec::new();
        input.take(MAX_BYTES + 1).read_to_end(&mut bytes)?;
        ensure!(bytes.len() as u64 <= MAX_BYTES, "it is larger than 256 MiB, which is the limit");
        Ok(Cursor::new(bytes))
    })
}

/// How near a simulation came to the log, in a sentence.
pub(crate) fn closeness(agreement: &Agreement) -> String {
    let [simulated, logged, period] =
        [agreement.simulated_wait, agreement.logged_wait, agreement.period].map(duration);
    format!(
        "the simulated mean wait is {simulated} against a logged {logged} (×{:.2}), and over periods \
         of {period} the waiting is off by {}.{}",
        agreement.ratio(),
        whole_percent(agreement.error_by_period),
        rejections(agreement)
    )
}

/// A sentence to add if a simulation rejected too many jobs, since its waits leave them out.
pub(crate) fn rejections(agreement: &Agreement) -> String {
    match agreement.rejected_share() {
        share if share > Agreement::REJECTED => {
            format!(" That leaves out {} of the jobs, which the site rejects.", percent(share))
        }
        _ => String::new(),
    }
}

/// The cause of [`Obstacle::Oversized`], and its remedy.
pub(crate) fn oversized(procs: u32, peak: u64) -> String {
    format!(
        "--procs {procs} is far above the {} CPUs that the log's jobs ever held at once, and the simulation \
         matches only by limits on users that were fitted to make up for it. Leave --procs out, or give the real \
         limits with --slurm-conf, --associations and --qos.",
        count(peak)
    )
}

/// What a description says, in a few lines.
pub(crate) fn summary(machine: &Machine) -> Vec<String> {
    /// The rest are in the description.
    const SHOWN: usize = 8;
    let site = machine.site();
    let mut lines = Vec::new();
    for group in site.nodes.iter().filter(|group| group.pool).take(SHOWN) {
        let mut parts = vec![format!("{} CPUs", count(group.cpus))];
        parts.extend(
            group.resources.iter().map(|(name, &amount)| format!("{} {name}", count(amount))),
        );
        parts.extend(group.memory.map(|bytes| format!("{} GiB", count(bytes >> 30))));
        parts.extend(group.usable.map(|share| format!("{} usable", whole_percent(share))));
        parts.extend(group.added.or(group.removed).map(|_| "for part of the log".into()));
        lines.push(format!("Pool {}: {}.", group.names, parts.join(", ")));
    }
    if lines.is_empty() {
        let (nodes, procs) = (count(machine.node_count()), count(machine.procs()));
        let usable = site.nodes.iter().filter_map(|group| group.usable).reduce(f64::min);
        let usable = usable.map(|share| format!(" Usable: down to {}.", whole_percent(share)));
        lines.push(format!("Nodes: {nodes}. CPUs: {procs}.{}", usable.unwrap_or_default()));
    }
    let limits =
        site.qos.iter().map(|qos| &qos.limits).chain(site.accounts.iter().map(|one| &one.limits));
    let limits = limits.chain(site.users.iter().map(|user| &user.limits));
    let limited = limits.filter(|limits| **limits != Default::default()).count();
    let [partitions, outages, limited] =
        [site.partitions.len().max(1), site.outages.len(), limited].map(count);
    lines.push(format!("Partitions: {partitions}. Outages: {outages}. QOS, accounts and users with limits: {limited}."));

    lines.push(format!("Priority: {}.", priorities(&site.priority)));
    lines
}

/// What counts in a job's priority, with the weights.
pub(crate) fn priorities(weights: &Weights) -> String {
    let Weights {
        age, fair_share, size, expansion, partition, qos, association, favour_small, ..
    } = *weights;
    let factors = [
        (age, "age"),
        (fair_share, "fair share"),
        (size, if favour_small { "small size" } else { "large size" }),
        (expansion, "expansion factor"),
        (partition, "partition"),
        (qos, "QOS"),
        (association, "association"),
    ];
    let used = factors.iter().filter(|factor| factor.0 > 0);
    let used: Vec<_> = used.map(|(weight, name)| format!("{name} {}", count(*weight))).collect();
    if used.is_empty() { "submit order".into() } else { used.join(", ") }
}

#[derive(Serialize)]
struct Described<'a> {
    nodes: u32,
    procs: u32,
    partitions: usize,
    outages: usize,
    summary: Vec<String>,
    jobs: usize,
    /// How many jobs could never run, by the reason.
    rejected: BTreeMap<String, usize>,
    /// `None` unless the log has waits to fit.
    agreement: Option<Agreement>,
    /// Why `report` would give no verdict.
    obstacle: Option<Obstacle>,
    not_modelled: &'a [String],
}

impl<'a> Described<'a> {
    /// What can be said of a site without a log.
    fn of(machine: &'a Machine) -> Self {
        Self {
            nodes: machine.node_count(),
            procs: machine.procs(),
            partitions: machine.site().partitions.len(),
            outages: machine.site().outages.len(),
            summary: summary(machine),
            jobs: 0,
            rejected: BTreeMap::new(),
            agreement: None,
            obstacle: None,
            not_modelled: &machine.site().not_modelled,
        }
    }
}

impl Display for Described<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        /// The rest are in the file.
        const SHOWN: usize = 20;
        self.summary.iter().try_for_each(|line| writeln!(f, "{}", printable(line)))?;
        let fitting = self.jobs - self.rejected.values().sum::<usize>();
        if self.jobs > 0 {
            writeln!(f, "Jobs of the log that fit: {} of {}.", count(fitting), count(self.jobs))?;
        }
        for (reason, &jobs) in &self.rejected {
            writeln!(f, "  {} would be rejected: {reason}", count(jobs))?;
        }
        match &self.agreement {
            Some(agreement) => {
                let verdict = if agreement.is_close() { "It matches" } else { "It does not match" };
                writeln!(f, "{verdict} the log: {}", closeness(agreement))?;
                if let Some(Obstacle::TooShort { .. } | Obstacle::TooFewJobs { .. }) = self.obstacle
                {
                    writeln!(
                        f,
                        "The log is too short for that to mean much; export a longer time."
                    )?;
                }
                if let Some(Obstacle::Oversized { procs, peak }) = self.obstacle {
                    writeln!(f, "Do not rely on that: {}", oversized(procs, peak))?;
                }
            }
            None if self.jobs == 0 => {}
            None if self.obstacle == Some(Obstacle::NoWaits) => writeln!(
                f,
                "The log does not say when its jobs started, so nothing was fitted to their waits."
            )?,
            None => writeln!(f, "The log has next to no waits, so nothing was fitted to them.")?,
        }
        if !self.not_modelled.is_empty() {
            writeln!(f, "\nThese affect the real schedule, and are not modelled:")?;
        }
        self.not_modelled
            .iter()
            .take(SHOWN)
            .try_for_each(|setting| writeln!(f, "  {}", printable(setting)))?;
        match self.not_modelled.len().saturating_sub(SHOWN) {
            0 => Ok(()),
            more => writeln!(f, "  and {} more, which the description lists", count(more)),
        }
    }
}
