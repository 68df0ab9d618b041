//! A request for resources, as the options of `sbatch` state it.

use predict_core::jobs::{Resource, Resources, Seconds};

use crate::slurm_values::{self, Per, TIME, count, gres_gpus, memory};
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
    /// The most nodes that Slurm may spread it over, unless the options fix their number.
    pub fn most_nodes(&self) -> Option<u32> {
        let gpus = || self.gpus?.rsplit(':').next()?.parse().ok();
        let is_open = self.nodes.is_none() && self.ntasks_per_node.is_none();
        self.ntasks.or_else(gpus).filter(|&most| is_open && most > 1)
    }

    /// The totals for the whole job, on the nodes that the options fix, or else on one.
    ///
    /// # Errors
    /// A value that `sbatch` would not take.
    pub fn resources(&self) -> Result<Resources, Error> {
        self.resources_over(1)
    }

    /// The same on so many nodes, unless the options fix their number.
    ///
    /// # Errors
    /// A value that `sbatch` would not take.
    pub fn resources_over(&self, nodes: u32) -> Result<Resources, Error> {
        let tasks_over_nodes = self.ntasks.zip(self.ntasks_per_node.filter(|&tasks| tasks > 0));
        let nodes = read("--nodes", "a number, or a range", self.nodes, count)?
            .or(tasks_over_nodes.map(|(tasks, each)| tasks.div_ceil(each)))
            .unwrap_or(nodes)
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
            for (gpu, amount) in gres_gpus(&list) {
                resources.set(gpu, amount.saturating_mul(times.into()));
            }
        }
        // Slurm states the total beside the types.
        resources.set(Resource::GPUS, resources.amount(Resource::GPUS));
        Ok(resources)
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
