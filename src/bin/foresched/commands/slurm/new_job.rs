//! A job that is not yet submitted, as the options of `sbatch` describe it.

use anyhow::{Context as _, Result, ensure};
use nix::unistd::{User, geteuid};
use planner::slurm::{as_granted, offers};
use predict_core::jobs::{Seconds, time_limit};
use trace_formats::site::Applicant;
use trace_formats::slurm::Settings;
use trace_formats::slurm::sbatch::{self, Place, Size};

use super::controller::Controller;
use super::question::{Choice, Question, Request};
use super::starts::Prospect;
use super::viewer::{Viewer, applicant};
use crate::context::{note, usage};

/// Deeper accounts than this are taken to be a circle.
const MAX_DEPTH: usize = 64;

/// Each option is as `sbatch` takes it.
#[derive(Debug, Default, PartialEq, clap::Args)]
#[command(next_help_heading = "For a job that is not yet submitted, as sbatch takes them")]
#[group(id = "new_job", conflicts_with = "jobs")]
pub(super) struct NewJob {
    /// The partitions to compare [default: all that the user may use]
    #[arg(short, long, value_name = "NAMES", value_delimiter = ',')]
    partition: Vec<String>,
    /// Its time limit [default: the partition's longest]
    #[arg(short, long)]
    time: Option<String>,
    /// The nodes that it needs [default: the fewest that fit]
    #[arg(short = 'N', long, value_name = "N")]
    nodes: Option<String>,
    /// Its tasks in all
    #[arg(short, long, value_name = "N")]
    ntasks: Option<u32>,
    /// Its tasks on each node
    #[arg(long, value_name = "N")]
    ntasks_per_node: Option<u32>,
    /// The CPUs of each task
    #[arg(short, long, value_name = "N")]
    cpus_per_task: Option<u32>,
    /// Its memory on each node
    #[arg(long, value_name = "SIZE", conflicts_with = "mem_per_cpu")]
    mem: Option<String>,
    /// Its memory for each CPU
    #[arg(long, value_name = "SIZE")]
    mem_per_cpu: Option<String>,
    /// Its GPUs on each node, such as gpu:a100:2
    #[arg(long, value_name = "LIST")]
    gres: Option<String>,
    /// Its GPUs in all
    #[arg(short = 'G', long, value_name = "[TYPE:]N")]
    gpus: Option<String>,
    /// Its GPUs on each node
    #[arg(long, value_name = "[TYPE:]N")]
    gpus_per_node: Option<String>,
    /// It needs whole nodes
    #[arg(long)]
    exclusive: bool,
    /// The features of its nodes, such as 'intel&ib'
    #[arg(short = 'C', long, value_name = "LIST")]
    constraint: Option<String>,
    /// Nodes that it must have
    #[arg(short = 'w', long, value_name = "NODES")]
    nodelist: Option<String>,
    /// Nodes that it must not have
    #[arg(short = 'x', long, value_name = "NODES")]
    exclude: Option<String>,
    /// Its licences, such as solver:2
    #[arg(short = 'L', long, value_name = "LIST")]
    licenses: Option<String>,
    /// The reservation that it runs in
    #[arg(long, value_name = "NAME")]
    reservation: Option<String>,
    /// The jobs that it waits for, such as afterok:4711
    #[arg(short, long, value_name = "LIST")]
    dependency: Option<String>,
    /// Its name, which tells its runtime best
    #[arg(short = 'J', long, value_name = "NAME")]
    job_name: Option<String>,
    /// Its account [default: the user's]
    #[arg(short = 'A', long, value_name = "NAME")]
    account: Option<String>,
    /// Its quality of service [default: the user's]
    #[arg(short, long, value_name = "NAME")]
    qos: Option<String>,
}

impl NewJob {
    pub(super) fn is_given(&self) -> bool {
        *self != Self::default()
    }

    /// The question about the partitions where `user` could run it, and why not in the others.
    pub(super) fn question(
        &self,
        user: &str,
        controller: &Controller,
    ) -> Result<(Question, Vec<Prospect>)> {
        let resources = self.size().resources().map_err(usage)?;
        let constraints = self.place().constraints(&self.size()).map_err(usage)?;
        let limit =
            self.time.as_deref().map(sbatch::time).transpose().map_err(usage)?.and_then(time_limit);
        let settings = controller.settings()?;
        let (job, applicant) = self.request(user, &settings, controller);
        let config = controller.hardware();
        if let (Ok(config), Some(name)) = (&config, &self.reservation) {
            let is_open = config.opens_reservation(name, user, &applicant);
            ensure!(is_open, "there is no reservation {name:?} that {user} may use");
        }
        let site = config.and_then(|config| Ok((config.access(), config.finish()?)));
        let (offered, machine) = match site {
            Ok((access, machine)) => {
                let viewer = Viewer::of(Some(geteuid().as_raw()), &settings);
                (offers(&access, &self.partition, &viewer.applicant, &applicant), Some(machine))
            }
            // PrivateData may hide the nodes.
            Err(error) if !self.partition.is_empty() => {
                note(format_args!("{error:#}; so it is not known whether the job fits"));
                (self.partition.iter().map(|name| (name.clone(), None)).collect(), None)
            }
            Err(error) => {
                return Err(error).context("cannot list the partitions; name them with -p");
            }
        };
        let (mut choices, mut refusals) = (Vec::new(), Vec::new());
        for (partition, barred) in offered {
            let asked = Choice {
                partition,
                limit,
                resources: resources.clone(),
                constraints: constraints.clone(),
            };
            match (
                barred,
                machine.as_ref().map(|it| as_granted(&job.submission(&asked, Seconds::ZERO), it)),
            ) {
                (Some(why), _) => refusals.push(Prospect::refused(asked.partition, limit, why)),
                (None, Some((job, Some(why)))) => {
                    refusals.push(Prospect::refused(asked.partition, job.limit(), why))
                }
                (None, Some((job, None))) => choices.push(Choice {
                    limit: job.limit(),
                    resources: job.resources(),
                    constraints: job.constraints().clone(),
                    ..asked
                }),
                (None, None) => choices.push(asked),
            }
        }
        Ok((Question::New { job, choices }, refusals))
    }

    fn place(&self) -> Place<'_> {
        Place {
            constraint: self.constraint.as_deref(),
            nodelist: self.nodelist.as_deref(),
            exclude: self.exclude.as_deref(),
            licenses: self.licenses.as_deref(),
            reservation: self.reservation.as_deref(),
        }
    }

    fn size(&self) -> Size<'_> {
        Size {
            nodes: self.nodes.as_deref(),
            ntasks: self.ntasks,
            ntasks_per_node: self.ntasks_per_node,
            cpus_per_task: self.cpus_per_task,
            mem: self.mem.as_deref(),
            mem_per_cpu: self.mem_per_cpu.as_deref(),
            gres: self.gres.as_deref(),
            gpus: self.gpus.as_deref(),
            gpus_per_node: self.gpus_per_node.as_deref(),
        }
    }

    /// The job with its user's account and QOS, and what partitions know of that user.
    fn request(
        &self,
        user: &str,
        settings: &Settings,
        controller: &Controller,
    ) -> (Request, Applicant) {
        // A site without accounting has no accounts or QOS to fill in.
        let rows = controller
            .user(user, "DefaultAccount,Account,DefaultQOS,Partition")
            .unwrap_or_default();
        let account = self.account.as_ref().or_else(|| rows.first()?.first());
        let own: Vec<_> = rows.iter().filter(|row| row.get(1) == account).collect();
        let usual = own
            .first()
            .and_then(|row| row.get(2))
            .map(|qos| if qos.is_empty() { "normal" } else { qos });
        let qos = self.qos.as_deref().or(usual).map(String::from);

        let mut applicant = applicant(User::from_name(user).ok().flatten().as_ref(), settings);
        let has_parents = account.is_some() && settings.accounts_inherit_access();
        let parents = if has_parents {
            controller.parent_accounts().unwrap_or_default()
        } else {
            Default::default()
        };
        let line = std::iter::successors(account, |account| parents.get(*account));
        applicant.accounts = line.take(MAX_DEPTH).cloned().collect();
        applicant.qos.clone_from(&qos);
        let partitions = own.iter().map(|row| row.get(3).filter(|name| !name.is_empty()).cloned());
        if settings.enforces_associations {
            applicant.partitions = partitions.collect::<Option<_>>().unwrap_or_default();
        }
        let (name, dependency) = (self.job_name.clone(), self.dependency.clone());
        let exclusive = self.exclusive;
        (
            Request {
                user: user.into(),
                account: account.cloned(),
                qos,
                name,
                exclusive,
                dependency,
            },
            applicant,
        )
    }
}
