//! What `scontrol show jobs` says of each job beyond what [`squeue`](super::squeue) can: its whole
//! request, and the CPUs that it has on each node.

use std::collections::{HashMap, HashSet};

use predict_core::jobs::{Constraints, Label, Resource, Submission};

use super::fields::name;
use crate::slurm_values::{gres_resources, licences, memory};
use crate::{Error, ErrorKind};

/// The arguments of `scontrol`.
pub const ARGUMENTS: [&str; 5] = ["--local", "--all", "--details", "show", "jobs"];

/// The details of the jobs that Slurm's controller knows.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Shown {
    /// By the job's [number](super::squeue::Listing::number).
    pub jobs: HashMap<u32, Details>,
    /// Each record that could not be read, with its line. Its job is listed as not modelled.
    pub faults: Vec<Error>,
}

/// One job's request in full, or that of the waiting tasks of an array.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Details {
    /// Where and when it may run.
    pub constraints: Constraints,
    /// Whether it must have its nodes to itself.
    pub is_exclusive: bool,
    /// The nodes that it needs, unless its tasks may spread.
    pub node_count: u32,
    /// The CPUs that it is given for each GPU, if that is set.
    pub cpus_per_gpu: Option<u32>,
    /// The bytes that it is given for each GPU, if that is set.
    pub memory_per_gpu: Option<u64>,
    /// Host lists of the nodes that it is on, with its threads on each of them. Those are more than
    /// its CPUs where a site counts only cores.
    pub nodes: Vec<(String, u32)>,
    /// A part of its request that constraints cannot express, as Slurm writes it.
    pub not_modelled: Option<String>,
}

impl Details {
    /// A waiting job's request as Slurm will grant it, from the totals that `squeue` gives.
    pub fn complete(&self, totals: &Submission) -> Submission {
        let mut constraints = self.constraints.clone();
        let mut job = totals.clone().with_exclusive(self.is_exclusive).with_nodes(self.node_count);
        let each_node =
            constraints.on_each_node.iter().filter(|own| own.0.of_any_type() == Resource::GPUS);
        let gpus = (each_node.map(|own| own.1).sum::<u64>() * u64::from(self.node_count))
            .max(job.gpus().into());
        if let Some(each) = self.cpus_per_gpu.filter(|_| gpus > 0) {
            job.procs = job.procs.max(u32::try_from(gpus).unwrap_or(u32::MAX).saturating_mul(each));
            (constraints.cpus_per_task, constraints.may_spread) = (None, false);
        }
        if let Some(each) = self.memory_per_gpu.filter(|_| gpus > 0) {
            job = job.with_amount(Resource::MEMORY, each.saturating_mul(gpus));
            constraints.on_each_node.retain(|own| own.0 != Resource::MEMORY);
            (constraints.memory_per_cpu, constraints.takes_all_memory) = (None, false);
        }
        job.with_constraints(constraints)
    }
}

/// Reads what it printed.
///
/// Names and comments are printed as they are, so one can hold what looks like another job's record.
/// A job that seems to be shown twice is therefore not believed either time.
pub fn read(text: &str) -> Shown {
    let (mut shown, mut seen) = (Shown::default(), HashSet::new());
    let lines: Vec<&str> = text.lines().collect();
    let mut line = 1;
    for record in lines.chunk_by(|_, next| !next.starts_with("JobId=")) {
        let number =
            record[0].strip_prefix("JobId=").and_then(|rest| rest.split(' ').next()?.parse().ok());
        if let Some(number) = number {
            let details = match Record::new(record).details() {
                _ if !seen.insert(number) => {
                    Err(ErrorKind::Format(format!("job {number} is shown twice").into()))
                }
                details => details,
            };
            let details = details.unwrap_or_else(|fault| {
                shown.faults.push(fault.at(line));
                Details {
                    not_modelled: Some("a record that cannot be read".into()),
                    ..Details::default()
                }
            });
            shown.jobs.insert(number, details);
        }
        line += record.len() as u64;
    }
    shown
}

/// The keys of a record, without the free text of its name, paths and comments.
struct Record<'a> {
    pairs: Vec<(&'a str, &'a str)>,
}

impl<'a> Record<'a> {
    fn new(lines: &[&'a str]) -> Self {
        const FREE_TEXT: [&str; 9] = [
            "Command",
            "SubmitLine",
            "WorkDir",
            "Std",
            "Comment",
            "AdminComment",
            "SystemComment",
            "Extra",
            "Mail",
        ];
        let heading = lines[0].split(" JobName=").next().unwrap_or_default();
        let body = lines.iter().copied().skip_while(|line| !line.starts_with("   UserId="));
        let body = body.filter(|line| {
            line.starts_with("   ")
                && !FREE_TEXT.iter().any(|key| line.trim_start().starts_with(key))
        });
        let words = [heading].into_iter().chain(body).flat_map(str::split_ascii_whitespace);
        Self { pairs: words.filter_map(|word| word.split_once('=')).collect() }
    }

    fn get(&self, key: &str) -> Option<&'a str> {
        name(self.pairs.iter().find(|pair| pair.0 == key)?.1)
    }

    /// The number that a value starts with, as in `2-4` or `2:0:*:*`.
    fn count(&self, key: &str) -> Option<u32> {
        self.get(key)?.split(['-', ':']).next()?.parse().ok()
    }

    fn details(&self) -> Result<Details, ErrorKind> {
        let stated_nodes = self.get("NumNodes").unwrap_or_default();
        let unreadable =
            || ErrorKind::field("NumNodes", "a number or a range", stated_nodes.as_bytes());
        let mut details = Details {
            node_count: self.count("NumNodes").ok_or_else(unreadable)?,
            ..Details::default()
        };
        let mut not_modelled = |key| {
            details.not_modelled = Some(format!("{key}={}", self.get(key).unwrap_or_default()))
        };

        let mut constraints = Constraints::default();
        match self.get("Features").unwrap_or_default().parse() {
            Ok(features) => constraints.features = features,
            Err(_) => not_modelled("Features"),
        }
        match licences(self.get("Licenses").unwrap_or_default()) {
            Some(all) => {
                constraints.licences =
                    all.into_iter().map(|(name, count)| (Label::new(name), count)).collect()
            }
            None => not_modelled("Licenses"),
        }
        constraints.named_nodes = self.get("ReqNodeList").unwrap_or_default().into();
        constraints.excluded_nodes = self.get("ExcNodeList").unwrap_or_default().into();
        let partitions = self.get("Partition").unwrap_or_default().split(',');
        constraints.other_partitions = partitions.skip(1).map(Label::new).collect();
        constraints.reservation = self.get("Reservation").map(Label::new);
        constraints.array_limit = self.count("ArrayTaskThrottle");
        constraints.starts_with = self.count("HetJobId").map(u64::from);
        self.add_sizes(&mut constraints);

        // Slurm 26.05 has a key of its own for this. Before, a job that shares no node shows NO.
        let (sharing, whole) = if self.get("Exclusive").is_some() {
            ("Exclusive", "NODE")
        } else {
            ("OverSubscribe", "NO")
        };
        if matches!(self.get(sharing), Some("USER" | "MCS" | "TOPO")) {
            not_modelled(sharing);
        }
        for key in
            ["Contiguous", "MinTmpDiskNode", "Switches", "TimeMin", "TresPerSocket", "BurstBuffer"]
        {
            if self.get(key).is_some_and(|value| value != "0") {
                not_modelled(key);
            }
        }
        if self.get("Reservation").is_some_and(|names| names.contains(',')) {
            not_modelled("Reservation");
        }
        let per_gpu = |key| {
            Some(
                gres_resources(self.get(key)?).find(|own| own.0.of_any_type() == Resource::GPUS)?.1,
            )
        };
        details.cpus_per_gpu = per_gpu("CpusPerTres").and_then(|cpus| cpus.try_into().ok());
        details.memory_per_gpu =
            per_gpu("MemPerTres").map(|megabytes| megabytes.saturating_mul(1 << 20));
        Ok(Details {
            constraints,
            is_exclusive: self.get(sharing) == Some(whole),
            nodes: self.nodes(),
            ..details
        })
    }

    fn add_sizes(&self, constraints: &mut Constraints) {
        let (cpus, task) =
            (self.count("NumCPUs").unwrap_or(1), self.count("CPUs/Task").unwrap_or(1));
        let on_a_node =
            self.count("MinCPUsNode").filter(|&least| least > task && cpus.is_multiple_of(least));
        constraints.cpus_per_task = on_a_node.or(Some(task));
        // A request with no most nodes shows one number, which is only Slurm's estimate. One for a range
        // shows its most twice, and its least among its totals.
        let totals = self.get("ReqTRES").or(self.get("TRES")).unwrap_or_default();
        let least = totals.split(',').find_map(|entry| entry.strip_prefix("node=")?.parse().ok());
        let is_fixed = self.get("NumNodes").is_some_and(|nodes| nodes.contains('-'))
            && least >= self.count("NumNodes");
        constraints.may_spread = !is_fixed && self.count("NtasksPerN:B:S:C").unwrap_or(0) == 0;

        let bytes = |key| Some(memory(self.get(key)?)?.0 as u64);
        constraints.on_each_node =
            gres_resources(self.get("TresPerNode").unwrap_or_default()).collect();
        constraints.memory_per_cpu = bytes("MinMemoryCPU");
        match bytes("MinMemoryNode") {
            Some(0) => constraints.takes_all_memory = true,
            Some(bytes) => constraints.on_each_node.push((Resource::MEMORY, bytes)),
            None => {}
        }
    }

    /// From lines such as `Nodes=n[1-2] CPU_IDs=0-3,8`.
    fn nodes(&self) -> Vec<(String, u32)> {
        let ids = |list: &str| {
            let width = |range: &str| {
                let (first, last) = range.split_once('-').unwrap_or((range, range));
                last.parse::<u32>().ok()?.checked_sub(first.parse().ok()?)?.checked_add(1)
            };
            list.split(',').try_fold(0_u32, |sum, range| sum.checked_add(width(range)?))
        };
        let shares = self.pairs.windows(2).filter_map(|pair| match pair {
            [("Nodes", nodes), ("CPU_IDs", list)] => Some(((*nodes).to_owned(), ids(list)?)),
            _ => None,
        });
        shares.collect()
    }
}
