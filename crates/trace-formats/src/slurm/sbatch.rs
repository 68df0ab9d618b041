//! A request for resources, as the options of `sbatch` state it.

use predict_core::jobs::{Constraints, Label, Resource, Resources, Seconds};

use crate::slurm_values::{self, Per, TIME, count, gres_resources, licences, memory};
use crate::{Error, ErrorKind};

/// The options that give a job its size, each as it was written.
#[derive(Clone, Copy, Debug, Default)]
#[allow(missing_docs, reason = "each is the option of its name")]
pub struct Size<'a> {
    pub nodes: Option<&'a str>,
    pub ntasks: Option<u32>,
    pub ntasks_per_node: Option<u32>,
    pub cpus_per_task: Option<u32>,
    pub mem: Option<&'a str>,
    pub mem_per_cpu: Option<&'a str>,
    pub gres: Option<&'a str>,
    pub gpus: Option<&'a str>,
    pub gpus_per_node: Option<&'a str>,
}

impl Size<'_> {
    /// The totals for the whole job, on the nodes that the options fix, or else on one.
    ///
    /// # Errors
    /// A value that `sbatch` would not take.
    pub fn resources(&self) -> Result<Resources, Error> {
        let tasks_over_nodes = self.ntasks.zip(self.ntasks_per_node.filter(|&tasks| tasks > 0));
        let nodes = read("--nodes", "a number, or a range", self.nodes, count)?
            .or(tasks_over_nodes.map(|(tasks, each)| tasks.div_ceil(each)))
            .unwrap_or(1)
            .max(1);
        let tasks = self.ntasks.unwrap_or(nodes.saturating_mul(self.ntasks_per_node.unwrap_or(1)));
        let cpus = tasks.saturating_mul(self.cpus_per_task.unwrap_or(1)).max(1);
        let mut resources = Resources::cpus(cpus).on_nodes(nodes);

        let bytes = |text| memory(text).filter(|found| found.1 == Per::Job).map(|it| it.0);
        for (option, text, times) in
            [("--mem", self.mem, nodes), ("--mem-per-cpu", self.mem_per_cpu, cpus)]
        {
            if let Some(bytes) = read(option, "an amount like 4G", text, bytes)? {
                resources.set(Resource::MEMORY, (bytes * f64::from(times)) as u64);
            }
        }
        let mut lists = Vec::from_iter(self.gres.map(|list| (list.to_owned(), nodes)));
        for (option, text, times) in
            [("--gpus", self.gpus, 1), ("--gpus-per-node", self.gpus_per_node, nodes)]
        {
            let listed = |text: &str| {
                text.rsplit(':').next()?.parse::<u32>().ok().map(|_| (format!("gpu:{text}"), times))
            };
            lists.extend(read(option, "[TYPE:]NUMBER", text, listed)?);
        }
        for (list, times) in lists {
            for (resource, amount) in gres_resources(&list) {
                resources.set(resource, amount.saturating_mul(times.into()));
            }
        }
        // Slurm states the total beside the types.
        resources.set(Resource::GPUS, resources.amount(Resource::GPUS));
        Ok(resources)
    }
}

/// The options that say where a job may run, each as it was written.
#[derive(Clone, Copy, Debug, Default)]
#[allow(missing_docs, reason = "each is the option of its name")]
pub struct Place<'a> {
    pub constraint: Option<&'a str>,
    pub nodelist: Option<&'a str>,
    pub exclude: Option<&'a str>,
    pub licenses: Option<&'a str>,
    pub reservation: Option<&'a str>,
}

impl Place<'_> {
    /// The constraints of a job with these options and those of `size`.
    ///
    /// # Errors
    /// A value that `sbatch` would not take, or that is not modelled.
    pub fn constraints(&self, size: &Size<'_>) -> Result<Constraints, Error> {
        let mut constraints = Constraints::default();
        let expected = "features joined by & and |, with no counts";
        constraints.features =
            read("--constraint", expected, self.constraint, |text| text.parse().ok())?
                .unwrap_or_default();
        let named = |text: &str| {
            Some(Vec::from_iter(
                licences(text)?.into_iter().map(|(name, count)| (Label::new(name), count)),
            ))
        };
        constraints.licences =
            read("--licenses", "a list like solver:2", self.licenses, named)?.unwrap_or_default();
        constraints.named_nodes = self.nodelist.unwrap_or_default().into();
        constraints.excluded_nodes = self.exclude.unwrap_or_default().into();
        constraints.reservation = self.reservation.map(Label::new);

        let task = size.cpus_per_task.unwrap_or(1).max(1);
        let is_full =
            |each: &u32| *each > 0 && size.ntasks.is_none_or(|tasks| tasks.is_multiple_of(*each));
        constraints.cpus_per_task =
            Some(task.saturating_mul(size.ntasks_per_node.filter(is_full).unwrap_or(1)));
        constraints.may_spread =
            size.nodes.is_none() && size.ntasks_per_node.is_none() && size.ntasks != Some(1);
        let on_each =
            Size { nodes: Some("1"), gpus: None, mem_per_cpu: None, ..*size }.resources()?;
        let is_stated = |resource: Resource| {
            let has_types =
                on_each.iter().any(|(own, _)| own != resource && own.of_any_type() == resource);
            resource != Resource::CPUS && !has_types
        };
        constraints.on_each_node = on_each
            .iter()
            .filter(|&(resource, amount)| amount > 0 && is_stated(resource))
            .collect();
        constraints.takes_all_memory = size.mem.is_some() && on_each.amount(Resource::MEMORY) == 0;
        constraints.memory_per_cpu =
            size.mem_per_cpu.and_then(memory).map(|(bytes, _)| bytes as u64);
        Ok(constraints)
    }
}

/// The value of `--time`: minutes, `M:S`, `H:M:S`, `D-H`, `D-H:M` or `D-H:M:S`, rounded up to
/// whole minutes.
///
/// # Errors
/// Any other text.
pub fn time(text: &str) -> Result<Seconds, Error> {
    let fault = || ErrorKind::field("--time", TIME, text.as_bytes());
    Ok(Seconds::MINUTE * ((slurm_values::time(text).ok_or_else(fault)?.whole() + 59) / 60))
}

fn read<'a, T>(
    option: &str,
    expected: &'static str,
    text: Option<&'a str>,
    parse: impl Fn(&'a str) -> Option<T>,
) -> Result<Option<T>, ErrorKind> {
    let read =
        |text| parse(text).ok_or_else(|| ErrorKind::field(option, expected, text.as_bytes()));
    text.map(read).transpose()
}
