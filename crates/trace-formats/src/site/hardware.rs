//! Nodes.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use predict_core::jobs::Seconds;
use sched_sim::site::{Amounts, NodeGroup, Outage, OutageKind, Site, hostlist};

use super::statements::{Statement, Statements};
use crate::Error;
use crate::slurm_values::{MEGABYTE, entries, gres, scaled};

/// The keys that slurm.conf allows for a node.
const NODE_KEYS: &str = "NodeName NodeHostname NodeAddr BcastAddr Boards CoreSpecCount CoresPerSocket \
    CpuBind CPUs CpuSpecList Feature Features Gres MemSpecLimit Parameters Port Procs RealMemory Reason \
    RestrictedCoresPerGPU Sockets SocketsPerBoard State SuspendTime ThreadsPerCore TmpDisk Topology TRESWeights Weight";

/// What `SelectType` and its parameters say of all nodes.
#[derive(Clone, Copy)]
pub(super) struct Selection {
    pub(super) whole_nodes: bool,
    pub(super) counts_memory: bool,
}

/// Whether the site's nodes have a resource of this name.
pub(super) fn is_on_nodes(name: &str, site: &Site) -> bool {
    let mut own = site.nodes.iter().flat_map(|group| group.resources.keys());
    ["cpu", "mem"].contains(&name)
        || own.any(|own| own == name || own.split(':').next() == Some(name))
}

/// The records of one kind, each after the settings of the `DEFAULT` lines above it.
pub(super) fn with_defaults<'a>(
    statements: &'a Statements,
    key: &'a str,
) -> impl Iterator<Item = Statement> + 'a {
    let mut defaults: Vec<(String, String)> = Vec::new();
    statements.records(key).filter_map(move |statement| {
        if statement.pairs[0].1.eq_ignore_ascii_case("default") {
            defaults.retain(|old| {
                statement.pairs.iter().all(|new| !new.0.eq_ignore_ascii_case(&old.0))
            });
            defaults.extend_from_slice(&statement.pairs[1..]);
            return None;
        }
        let pairs = [&statement.pairs[..1], &defaults, &statement.pairs[1..]].concat();
        Some(Statement { place: statement.place.clone(), pairs })
    })
}

fn expand(statement: &Statement, key: &str) -> Result<Vec<String>, Error> {
    hostlist::expand(statement.get(key).unwrap_or_default())
        .map_err(|error| statement.place.fault(error))
}

/// Fills in the nodes, and returns the host list of each `NodeSet`.
pub(super) fn describe_nodes(
    statements: &Statements,
    selection: Selection,
    site: &mut Site,
) -> Result<HashMap<String, String>, Error> {
    let (mut kinds, mut named, mut down) = (Vec::new(), Vec::new(), Vec::new());
    let mut featured = BTreeMap::<String, Vec<&str>>::new();
    let records: Vec<Statement> = with_defaults(statements, "NodeName").collect();
    for statement in &records {
        let list = &statement.pairs[0].1;
        named.extend(expand(statement, "NodeName")?.into_iter().map(|name| (name, kinds.len())));
        if named.len() > hostlist::MAX_HOSTS {
            return Err(statement.place.fault("expected at most 1,000,000 nodes"));
        }
        let (kind, is_unreadable) = match node(statement, selection) {
            // What Slurm printed is not the user's to mend, so it costs only that node.
            Err(error) if statement.get("CPUTot").is_some() => {
                site.not_modelled
                    .push(format!("node {list}, which cannot be read and is left out: {error}"));
                (NodeGroup::new("", 1), true)
            }
            kind => (kind?, false),
        };
        for feature in &kind.features {
            featured.entry(feature.clone()).or_default().push(list);
        }
        kinds.push(kind);
        if is_down(statement) && !is_unreadable {
            down.extend(expand(statement, "NodeName")?);
        } else if is_unreadable
            || statement
                .get("State")
                .is_some_and(|state| state.to_lowercase().starts_with("future"))
        {
            site.outages.push(Outage::new(list, Seconds::ZERO..Seconds::NEVER, OutageKind::Drain));
        }
    }
    if !down.is_empty() {
        // A state is that of one moment, which may be long after the log.
        site.not_modelled.push(format!(
            "that {} are down or drained now; add an outage if they were during the log",
            hostlist::compress(&down)
        ));
    }

    // Slurm numbers its nodes by name, and places jobs in that order.
    named.sort_by_cached_key(|(name, _)| natural_order(name));
    if let Some([_, (name, kind)]) = named.windows(2).find(|pair| pair[0].0 == pair[1].0) {
        return Err(records[*kind]
            .place
            .fault(format_args!("expected each node once, found {name:?} again")));
    }
    for alike in named.chunk_by(|a, b| kinds[a.1] == kinds[b.1]) {
        let mut group = kinds[alike[0].1].clone();
        group.names = hostlist::compress(&alike.iter().map(|node| &node.0).collect::<Vec<_>>());
        site.nodes.push(group);
    }

    let sets = statements.records("NodeSet").map(|set| {
        let by_feature = set
            .get("Feature")
            .and_then(|feature| featured.get(feature))
            .into_iter()
            .flatten()
            .copied();
        (
            set.pairs[0].1.clone(),
            set.get("Nodes").into_iter().chain(by_feature).collect::<Vec<_>>().join(","),
        )
    });
    Ok(sets.collect())
}

/// The host lists of the nodes that take no new jobs, each with whether jobs still run there.
pub(super) fn down_nodes(statements: &Statements) -> Vec<(String, bool)> {
    let listed = |node: Statement| {
        let state = node.get("State").unwrap_or_default().to_lowercase();
        let is_busy = ["alloc", "mix", "draining"].iter().any(|word| state.contains(word));
        (node.pairs[0].1.clone(), is_busy)
    };
    with_defaults(statements, "NodeName").filter(is_down).map(listed).collect()
}

fn is_down(node: &Statement) -> bool {
    let state = node.get("State").unwrap_or_default().to_lowercase();
    let is_out = |part: &str| ["down", "drain", "fail"].iter().any(|word| part.starts_with(word));
    state.split('+').any(is_out)
        || state.contains("not_responding")
        || state.contains("invalid_reg")
}

/// A name with each run of digits padded, so that `n9` comes before `n10`.
fn natural_order(name: &str) -> Vec<u8> {
    let runs = name.as_bytes().chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit());
    let padding =
        |run: &[u8]| if run[0].is_ascii_digit() { 12_usize.saturating_sub(run.len()) } else { 0 };
    runs.flat_map(|run| std::iter::repeat_n(b'0', padding(run)).chain(run.iter().copied()))
        .chain([0])
        .chain(name.bytes())
        .collect()
}

/// A group with no names yet.
fn node(statement: &Statement, selection: Selection) -> Result<NodeGroup, Error> {
    let is_known =
        |key: &str| NODE_KEYS.split_whitespace().any(|known| known.eq_ignore_ascii_case(key));
    // What scontrol prints has many more, and no slips of the hand.
    if statement.get("CPUTot").is_none()
        && let Some((key, _)) = statement.pairs.iter().find(|pair| !is_known(&pair.0))
    {
        return Err(statement.place.fault(format_args!(
            "expected a setting of a node, such as CPUs or RealMemory, found {key:.60?}"
        )));
    }
    let count = |key| Ok::<_, Error>(statement.count(key)?.unwrap_or(1));
    let sockets = statement
        .count("Sockets")?
        .unwrap_or(count("Boards")?.saturating_mul(count("SocketsPerBoard")?));
    let threads = count("ThreadsPerCore")?;
    let all_threads = sockets.saturating_mul(count("CoresPerSocket")?).saturating_mul(threads);
    let cpus = statement
        .count("CPUTot")?
        .or(statement.count("CPUs")?)
        .or(statement.count("Procs")?)
        .unwrap_or(all_threads);
    // A site may count only cores as CPUs.
    let core = if cpus == all_threads { threads } else { 1 };
    let listed = statement.parse("CpuSpecList", "a list of CPUs", |list| {
        hostlist::expand(&format!("[{list}]")).ok()
    })?;
    let kept = listed
        .map_or(statement.count("CoreSpecCount")?.unwrap_or(0).saturating_mul(core), |cpus| {
            cpus.len() as u32
        });
    let usable = cpus.saturating_sub(kept);
    if usable == 0 || threads == 0 {
        return Err(statement.place.fault("expected a node with at least one CPU for jobs"));
    }

    let mut group = NodeGroup::new("", usable);
    group.threads_per_core = if usable.is_multiple_of(core) { core } else { 1 };
    group.weight = count("Weight")?;
    let memory = |key| statement.parse(key, "megabytes", megabytes);
    let (real, kept) = (memory("RealMemory")?, memory("MemSpecLimit")?.unwrap_or(0));
    // Slurm's default of one megabyte means that nobody stated any.
    let bytes =
        real.filter(|&bytes| bytes > MEGABYTE as u64).map(|bytes| bytes.saturating_sub(kept));
    (group.resources, group.unconsumed) = statement
        .parse("Gres", "a list such as gpu:a100:4", generic_resources)?
        .unwrap_or_default();
    // Memory that is not counted must still be there.
    if selection.counts_memory {
        group.memory = bytes;
    } else {
        group.unconsumed.extend(bytes.map(|bytes| ("mem".into(), bytes)));
    }
    let features =
        ["Features", "Feature", "AvailableFeatures"].iter().find_map(|key| statement.get(key));
    let features: BTreeSet<&str> = features.into_iter().flat_map(|list| list.split(',')).collect();
    Ok(group.with_features(features))
}

/// From `gpu:a100:4(S:0-1),vram:no_consume:80`, what jobs use up and what they only require.
fn generic_resources(list: &str) -> Option<(Amounts, Amounts)> {
    let (mut consumed, mut unconsumed) = (Amounts::new(), Amounts::new());
    for (written, count) in gres(list) {
        let name = written.replace(":no_consume", "");
        if name.is_empty() || name.matches(':').count() > 1 {
            return None;
        }
        let add = |amounts: &mut Amounts, name: &str| {
            let total = amounts.entry(name.into()).or_default();
            *total = total.saturating_add(count);
        };
        if name == written {
            add(&mut consumed, &name);
        } else {
            add(&mut unconsumed, &name);
            if let Some((untyped, _)) = name.split_once(':') {
                add(&mut unconsumed, untyped);
            }
        }
    }
    Some((consumed, unconsumed))
}

/// The bytes in `4000`, `4G` or `4GB`.
pub(super) fn megabytes(text: &str) -> Option<u64> {
    scaled(without_b(text), MEGABYTE).map(|bytes| bytes as u64)
}

/// Slurm reads `G`, `GB` and `GiB` alike.
pub(super) fn without_b(text: &str) -> &str {
    text.strip_suffix(['b', 'B']).map_or(text, |rest| rest.trim_end_matches(['i', 'I']))
}

/// The entries of a list such as `cpu=4,gres/gpu:a100=1`, named as a site names its resources.
pub(super) fn trackable(list: &str) -> impl Iterator<Item = (String, &str)> {
    entries(list).map(|(name, amount)| match name.trim().split_once('/') {
        Some((kind, own)) if kind.eq_ignore_ascii_case("gres") => (own.into(), amount),
        _ => (name.trim().to_lowercase(), amount),
    })
}
