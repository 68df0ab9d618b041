//! A job that is not yet submitted, as the options of `sbatch` describe it.

use anyhow::{Context as _, Result};
use planner::slurm::Sizing;
use predict_core::jobs::{Resources, Seconds, time_limit};
use trace_formats::slurm::sbatch::{self, Size};

use super::controller::Controller;
use super::question::{Choice, Question, Request};
use super::starts::{Prospect, Times};
use crate::context::{note, usage};

/// Each option is as `sbatch` takes it.
#[derive(Debug, Default, PartialEq, clap::Args)]
#[command(next_help_heading = "For a job that is not yet submitted, as sbatch takes them")]
#[group(id = "new_job", conflicts_with = "jobs")]
pub(super) struct NewJob {
    /// The partitions to compare [default: all]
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
        self.size().resources().map_err(usage)?;
        let limit = self.time.as_deref().map(sbatch::time).transpose().map_err(usage)?;
        let job = self.request(user, controller);
        let machine = match controller.hardware().and_then(|config| Ok(config.finish()?)) {
            // PrivateData may hide the nodes.
            Err(error) if !self.partition.is_empty() => {
                note(format_args!("{error:#}; so it is not known whether the job fits"));
                None
            }
            machine => Some(machine.context("cannot list the partitions; name them with -p")?),
        };
        let all = machine.iter().flat_map(|machine| &machine.site().partitions).map(|it| &it.name);
        let names =
            if self.partition.is_empty() { all.collect() } else { Vec::from_iter(&self.partition) };
        let (mut choices, mut refusals) = (Vec::new(), Vec::new());
        for name in names {
            let (partition, limit) = (name.clone(), limit.and_then(time_limit));
            let asked = Choice { partition, limit, resources: Resources::cpus(1) };
            let Sizing { resources, limit, rejection, .. } =
                Sizing::of(&job.submission(&asked, Seconds::ZERO), &self.size(), machine.as_ref())?;
            match rejection {
                None => choices.push(Choice { limit, resources, ..asked }),
                Some(reason) => refusals.push(Prospect {
                    partition: asked.partition,
                    limit: limit.map(Seconds::as_f64),
                    refused: Some(reason.to_string()),
                    times: Times::default(),
                }),
            }
        }
        Ok((Question::New { job, choices }, refusals))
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

    fn request(&self, user: &str, controller: &Controller) -> Request {
        // A site without accounting has no accounts or QOS to fill in.
        let rows = controller.user(user, "DefaultAccount,Account,DefaultQOS").unwrap_or_default();
        let account = self.account.as_ref().or_else(|| rows.first()?.first());
        let own = rows.iter().find(|row| row.get(1) == account).and_then(|row| row.get(2));
        let usual = own.map(|qos| if qos.is_empty() { "normal" } else { qos });
        Request {
            user: user.into(),
            account: account.cloned(),
            qos: self.qos.as_deref().or(usual).map(String::from),
            name: self.job_name.clone(),
            exclusive: self.exclusive,
        }
    }
}
