//! Partitions.

use std::collections::{BTreeMap, HashMap};

use predict_core::jobs::Seconds;
use sched_sim::site::{Partition, Site};

use super::hardware::{Selection, is_on_nodes, megabytes, trackable, with_defaults, without_b};
use super::scheduling::Preempting;
use super::statements::{Place, Statement, Statements};
use crate::Error;
use crate::slurm_values::{MEGABYTE, TIME, scaled, time};

/// Keys of a partition that change its schedule, each with the values that do not.
const UNMODELLED: [(&str, &[&str]); 20] = [
    ("DefCpuPerGPU", &["0"]),
    ("DefMemPerGPU", &["0"]),
    ("Exclusive", &["no", "node"]),
    ("ExclusiveTopo", &["no"]),
    ("ExclusiveUser", &["no"]),
    ("JobDefaults", &[]),
    ("LLN", &["no"]),
    ("MaxCPUsPerNode", &[]),
    ("MaxCPUsPerSocket", &[]),
    ("MaxMemPerCPU", &["0"]),
    ("MaxMemPerNode", &["0"]),
    ("MinNodes", &["0", "1"]),
    ("OverSubscribe", &["no", "exclusive", "force:1", "yes:1"]),
    ("OverTimeLimit", &["0"]),
    ("PowerDownOnIdle", &["no"]),
    ("PreemptMode", &["off", "cancel", "requeue", "suspend", "gang"]),
    ("ReqResv", &["no"]),
    ("SelectTypeParameters", &[]),
    ("Shared", &["no", "exclusive"]),
    ("State", &["up"]),
];

/// Fills in the partitions, and returns where each was read. `sets` has the host list of each `NodeSet`.
pub(super) fn describe(
    statements: &Statements,
    selection: Selection,
    preempting: Preempting,
    sets: &HashMap<String, String>,
    site: &mut Site,
) -> Result<Vec<Place>, Error> {
    let mut places = Vec::new();
    for statement in with_defaults(statements, "PartitionName") {
        let mut partition = partition(statements, &statement, selection, sets)?;
        if preempting.is_by_partition {
            partition.preemption = preempting.mode(statement.get("PreemptMode"));
            partition.grace = statement
                .count("GraceTime")?
                .filter(|&grace| grace > 0)
                .map(|grace| Seconds::new(grace.into()));
        }
        let unbilled = partition
            .billing
            .extract_if(.., |name, &mut cost| cost < 0.0 || !is_on_nodes(name, site));
        let mut ignored: Vec<_> =
            unbilled.map(|(name, _)| format!("TRESBillingWeights {name}")).collect();
        ignored.extend(
            UNMODELLED
                .iter()
                .filter_map(|(key, harmless)| statement.unless_harmless(key, harmless)),
        );
        site.not_modelled.extend(
            ignored.iter().map(|setting| format!("{setting} of partition {}", partition.name)),
        );
        // The last that says so is the default.
        if partition.default {
            site.partitions.iter_mut().for_each(|earlier| earlier.default = false);
        }
        site.partitions.push(partition);
        places.push(statement.place);
    }
    Ok(places)
}

fn partition(
    all: &Statements,
    own: &Statement,
    selection: Selection,
    sets: &HashMap<String, String>,
) -> Result<Partition, Error> {
    let lists = own
        .get("Nodes")
        .unwrap_or_default()
        .split(',')
        .map(|part| sets.get(part).map_or(part, String::as_str));
    let mut partition = Partition::new(&own.pairs[0].1, lists.collect::<Vec<_>>().join(","));
    partition.default = own.is_yes("Default");
    let says = |key, value: &str| own.get(key).is_some_and(|own| own.eq_ignore_ascii_case(value));
    partition.exclusive = selection.whole_nodes
        || says("OverSubscribe", "exclusive")
        || says("Shared", "exclusive")
        || says("Exclusive", "node")
        || says("Exclusive", "topo")
        || own.is_yes("ExclusiveTopo");
    // Slurm keeps whole minutes.
    partition.max_time =
        own.parse("MaxTime", TIME, time)?.map(|time| Seconds::MINUTE * ((time.whole() + 59) / 60));
    partition.max_nodes = own.count("MaxNodes")?;
    let both = own.count("Priority")?.unwrap_or(1);
    partition.tier = own.count("PriorityTier")?.unwrap_or(both);
    partition.priority = own.count("PriorityJobFactor")?.unwrap_or(both);
    partition.qos = own.get("QOS").map(str::to_lowercase);
    if selection.counts_memory {
        let default = |of: Option<&Statement>, key| match of {
            Some(statement) => {
                Ok(statement.parse(key, "megabytes", megabytes)?.filter(|&bytes| bytes > 0))
            }
            None => Ok::<_, Error>(None),
        };
        let mut defaults =
            (default(Some(own), "DefMemPerCPU")?, default(Some(own), "DefMemPerNode")?);
        if defaults == (None, None) {
            let of_cluster = |key| default(all.setting(key), key);
            defaults = (of_cluster("DefMemPerCPU")?, of_cluster("DefMemPerNode")?);
        }
        (partition.memory_per_cpu, partition.memory_per_node) = defaults;
    }
    partition.billing = own
        .parse("TRESBillingWeights", "a list such as CPU=1.0,Mem=0.25G", costs)?
        .unwrap_or_default();
    Ok(partition)
}

/// The cost of a unit of each resource, and of a GiB of memory.
fn costs(list: &str) -> Option<BTreeMap<String, f64>> {
    let cost = |(name, value): (String, &str)| {
        // The suffix is the unit that costs so much, which for memory is otherwise a megabyte.
        let value = without_b(value.trim());
        let number = value.trim_end_matches(char::is_alphabetic);
        let (bare, ours) = if name == "mem" { (MEGABYTE, 1024.0 * MEGABYTE) } else { (1.0, 1.0) };
        let unit = scaled(&format!("1{}", &value[number.len()..]), bare)?;
        Some((name, number.parse::<f64>().ok()? * ours / unit))
    };
    trackable(list).map(cost).collect()
}
