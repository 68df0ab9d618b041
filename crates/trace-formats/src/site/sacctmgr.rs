//! The associations and the QOS of `sacctmgr --parsable2 show`.

use std::collections::{BTreeMap, HashSet};
use std::io::Read;
use std::rc::Rc;

use predict_core::jobs::Seconds;
use sched_sim::site::{Account, Amounts, Limits, Qos, Site, User, hostlist};

use super::hardware::{is_on_nodes, trackable, without_b};
use super::scheduling::Preempting;
use super::statements::{MAX_STATEMENTS, Place, Statement};
use crate::slurm_values::{MEGABYTE, TIME, scaled, time};
use crate::text::Lines;
use crate::{Error, ErrorKind};

/// Columns that change a schedule, each with the values that do not. Limits on submitting are left
/// out, since a log has only the jobs that were let in.
const UNMODELLED: [(&str, &[&str]); 18] = [
    ("Flags", &["DenyOnLimit", "PartitionTimeLimit", "Relative"]),
    ("GrpJobsAccrue", &[]),
    ("GrpTRESMins", &[]),
    ("GrpTRESRunMins", &[]),
    ("GrpWall", &[]),
    ("LimitFactor", &["1", "1.0", "1.000000"]),
    ("MaxJobsAccrue", &[]),
    ("MaxJobsAccruePA", &[]),
    ("MaxJobsAccruePU", &[]),
    ("MaxTRESMins", &[]),
    ("MaxTRESPerNode", &[]),
    ("MaxTRESRunMinsPU", &[]),
    ("MaxTRESRunMinsPA", &[]),
    ("MinPrioThres", &[]),
    ("MinTRES", &[]),
    ("PreemptExemptTime", &["00:00:00"]),
    ("PreemptMode", &["cluster", "off", "cancel", "requeue", "suspend", "gang"]),
    ("UsageThres", &[]),
];

/// Each row, with the header's names as its keys. The header must have the column `needed`.
pub(super) fn rows(file: &str, input: impl Read, needed: &str) -> Result<Vec<Statement>, Error> {
    let (file, mut lines) = (Rc::<str>::from(file), Lines::new(input));
    let (mut header, mut rows) = (Vec::<String>::new(), Vec::new());
    while lines.advance()? {
        let (line, place) = (
            String::from_utf8_lossy(lines.current()),
            Place { file: Rc::clone(&file), line: lines.number() },
        );
        let cells = || line.split('|').map(|cell| cell.trim_end().to_owned());
        if cells().any(|cell| cell.eq_ignore_ascii_case(needed))
            && line.contains('|')
            && header.is_empty()
        {
            header = cells().map(|name| name.replace(' ', "")).collect();
        } else if header.is_empty() || cells().all(|cell| cell.is_empty()) {
            continue;
        } else if cells().count() != header.len() {
            return Err(place.fault(format_args!(
                "expected {} cells between bars, found {}",
                header.len(),
                cells().count()
            )));
        } else if rows.len() == MAX_STATEMENTS {
            return Err(
                ErrorKind::TooLarge { limit: MAX_STATEMENTS as u64, unit: "rows" }.at(place.line)
            );
        } else {
            rows.push(Statement { place, pairs: header.iter().cloned().zip(cells()).collect() });
        }
    }
    let fault =
        format!("expected the output of sacctmgr --parsable2, with a column {needed} (in {file})");
    if header.is_empty() { Err(ErrorKind::Format(fault.into()).into()) } else { Ok(rows) }
}

pub(super) fn describe_qos(
    rows: &[Statement],
    preempting: Preempting,
    site: &mut Site,
) -> Result<(), Error> {
    for row in rows {
        let mut qos = Qos::new(row.get("Name").unwrap_or("none"));
        qos.priority = row.count("Priority")?.unwrap_or(0);
        qos.usage_factor = row
            .parse("UsageFactor", "a number", |text| scaled(text, 1.0))?
            .filter(|&factor| factor != 1.0);
        qos.overrides_partition_time = has_flag(row, "PartitionTimeLimit");
        qos.limits = limits(row, &format!("QOS {}", qos.name), site)?;
        if has_flag(row, "Relative") {
            make_absolute(&mut qos, site);
        }
        if preempting.is_by_qos {
            let is_listed = |name: &&str| rows.iter().any(|other| other.get("Name") == Some(name));
            let others = row.get("Preempt").into_iter().flat_map(|list| list.split(','));
            qos.preempts = others
                .filter(|name| *name != qos.name)
                .filter(is_listed)
                .map(String::from)
                .collect();
            qos.preemption = preempting.mode(row.get("PreemptMode"));
            qos.grace = row.parse("GraceTime", TIME, time)?.filter(|&grace| grace > Seconds::ZERO);
        }
        site.qos.push(qos);
    }
    Ok(())
}

fn has_flag(row: &Statement, flag: &str) -> bool {
    row.get("Flags").is_some_and(|flags| flags.split(',').any(|own| own.eq_ignore_ascii_case(flag)))
}

/// Turns limits in percent into amounts: of the partition whose QOS it is, or else of the cluster.
fn make_absolute(qos: &mut Qos, site: &mut Site) {
    let partition =
        site.partitions.iter().find(|partition| partition.qos.as_ref() == Some(&qos.name));
    let listed = partition
        .map(|partition| &partition.nodes)
        .filter(|nodes| !nodes.eq_ignore_ascii_case("all"));
    let chosen: Option<HashSet<String>> =
        listed.map(|nodes| hostlist::expand(nodes).into_iter().flatten().collect());
    let mut totals = BTreeMap::<&str, f64>::new();
    for group in &site.nodes {
        let names = hostlist::expand(&group.names).unwrap_or_default();
        let count = names
            .iter()
            .filter(|name| chosen.as_ref().is_none_or(|chosen| chosen.contains(*name)))
            .count();
        let mut add = |name, each: f64| *totals.entry(name).or_default() += each * count as f64;
        add("node", 1.0);
        add("cpu", group.cpus.into());
        // A percentage of memory has been read as so many megabytes.
        let memory = group.memory.or(group.unconsumed.get("mem").copied());
        add("mem", memory.unwrap_or(0) as f64 / MEGABYTE);
        for (name, &amount) in &group.resources {
            add(name, amount as f64);
            if let Some((untyped, _)) = name.split_once(':') {
                add(untyped, amount as f64);
            }
        }
    }
    let Limits { total, per_user, per_account, per_job, .. } = &mut qos.limits;
    for amounts in [total, per_user, per_account, per_job] {
        if let Some(percent) = amounts.remove("billing") {
            site.not_modelled.push(format!("billing={percent}% of QOS {}", qos.name));
        }
        for (name, amount) in amounts.iter_mut().filter(|(name, _)| *name != "jobs") {
            *amount = (totals.get(&**name).unwrap_or(&0.0) * *amount as f64 / 100.0) as u64;
        }
    }
}

pub(super) fn describe_associations(rows: &[Statement], site: &mut Site) -> Result<(), Error> {
    let mut tree = Tree { rows, open: Vec::new() };
    let mut seen = HashSet::new();
    let general: HashSet<_> = rows
        .iter()
        .filter(|row| row.get("Partition").is_none())
        .map(|row| (account_of(row), row.get("User")))
        .collect();
    for (index, row) in rows.iter().enumerate() {
        let (name, user) = (account_of(row), row.get("User"));
        let owner =
            user.map_or_else(|| format!("account {name}"), |user| format!("user {user} in {name}"));
        let partition = row.get("Partition");
        site.not_modelled.extend(partition.map(|partition| {
            format!("the association of {owner} for partition {partition}, and its limits")
        }));
        if (partition.is_some() && general.contains(&(name, user))) || !seen.insert((name, user)) {
            continue;
        }
        let share = ["Share", "Fairshare"]
            .into_iter()
            .find(|key| row.get(key).is_some())
            .unwrap_or("Share");
        let inherits = row.get(share).is_some_and(|shares| shares.eq_ignore_ascii_case("parent"));
        site.not_modelled.extend(inherits.then(|| format!("Fairshare=parent of {owner}")));
        let shares = if inherits { 1 } else { row.count(share)?.unwrap_or(1) };
        let priority = row.count("Priority")?.filter(|&priority| priority > 0);
        let mut limits =
            if partition.is_some() { Limits::default() } else { limits(row, &owner, site)? };

        if user.is_none() || seen.insert((name, None)) {
            let mut account = Account::new(name);
            // With no limits of its own, the root need not be written above every account.
            account.parent = tree.parent(index, site).filter(|parent| {
                site.accounts.iter().any(|above| {
                    above.name == *parent && (parent != "root" || above.limits != Limits::default())
                })
            });
            site.accounts.push(account);
        }
        let Some(account) = site.accounts.iter_mut().rfind(|account| account.name == name) else {
            continue;
        };
        let Some(user) = user else {
            (account.shares, account.priority, account.limits) = (shares, priority, limits);
            continue;
        };
        // sacctmgr repeats what a user inherits.
        let inherited = &account.limits;
        limits.per_user.retain(|name, most| inherited.per_user.get(name) != Some(most));
        limits.per_job.retain(|name, most| inherited.per_job.get(name) != Some(most));
        limits.max_time = limits.max_time.filter(|_| limits.max_time != inherited.max_time);
        let mut own = User::new(user, Some(name.into()));
        let plain = own.clone();
        (own.shares, own.priority, own.limits) =
            (shares, priority.filter(|_| priority != account.priority), limits);
        if own == plain { account.users.push(own.name) } else { site.users.push(own) }
    }
    Ok(())
}

fn account_of(row: &Statement) -> &str {
    row.get("Account").unwrap_or("none").trim_start()
}

/// Finds each account's parent. sacctmgr lists the tree depth first, with siblings by name.
struct Tree<'a> {
    rows: &'a [Statement],
    /// The rows of the accounts that may still have children, from the top.
    open: Vec<usize>,
}

impl Tree<'_> {
    fn parent(&mut self, index: usize, site: &mut Site) -> Option<String> {
        let (rows, name) = (self.rows, account_of(&self.rows[index]));
        let depth = |index: usize| {
            rows[index].get("Account").map_or(0, |cell| cell.len() - cell.trim_start().len())
        };
        if let Some(stated) = rows[index].get("ParentName").or(rows[index].get("ParName")) {
            return Some(stated.into());
        }
        // `show associations tree` indents them.
        while self
            .open
            .last()
            .is_some_and(|&above| depth(index) > 0 && depth(above) >= depth(index))
        {
            self.open.pop();
        }
        if depth(index) == 0 {
            // Otherwise only an account with no users shows that it has children. They end where a
            // name could be that of its next sibling.
            let has_users =
                |above: usize| rows.get(above + 1).is_some_and(|next| next.get("User").is_some());
            let is_over = |above: usize| {
                above + 1 != index && (has_users(above) || account_of(&rows[above]) < name)
            };
            while self.open.len() > 1 && self.open.last().is_some_and(|&above| is_over(above)) {
                self.open.pop();
            }
        }
        let parent = self.open.last().map(|&above| account_of(&rows[above]).to_owned());
        if let Some(parent) = parent.as_ref().filter(|_| depth(index) == 0 && self.open.len() > 1) {
            site.not_modelled.push(format!("account {name} is guessed to be under {parent}; export with `show associations tree`"));
        }
        if depth(index) > 0 || name == "root" || !self.open.is_empty() {
            self.open.push(index);
        }
        parent
    }
}

/// A row's limits. Those that cannot be modelled are listed in `site`, whose nodes are known.
fn limits(row: &Statement, owner: &str, site: &mut Site) -> Result<Limits, Error> {
    for (key, harmless) in UNMODELLED {
        site.not_modelled.extend(
            row.unless_harmless(key, harmless).map(|setting| format!("{setting} of {owner}")),
        );
    }
    let mut amounts = |resources: &str, jobs: &[&str]| {
        let amount = |(name, value): (String, &str)| {
            let amount = scaled(without_b(value), if name == "mem" { MEGABYTE } else { 1.0 })?;
            Some((name, amount as u64))
        };
        let read = |list: &str| trackable(list).map(amount).collect::<Option<Amounts>>();
        let mut amounts =
            row.parse(resources, "a list such as cpu=64,mem=1T", read)?.unwrap_or_default();
        let is_counted =
            |name: &str| ["node", "billing"].contains(&name) || is_on_nodes(name, site);
        let others: Vec<_> = amounts.extract_if(.., |name, _| !is_counted(name)).collect();
        site.not_modelled.extend(
            others.iter().map(|(name, most)| format!("{resources} {name}={most} of {owner}")),
        );
        for key in jobs {
            amounts.extend(row.count(key)?.map(|most| ("jobs".into(), most.into())));
        }
        Ok::<_, Error>(amounts)
    };
    let mut limits = Limits::default();
    limits.total = amounts("GrpTRES", &["GrpJobs"])?;
    limits.per_user = amounts("MaxTRESPU", &["MaxJobs", "MaxJobsPU"])?;
    limits.per_account = amounts("MaxTRESPA", &["MaxJobsPA"])?;
    limits.per_job = amounts("MaxTRES", &[])?;
    limits.max_time = row.parse("MaxWall", TIME, time)?;
    Ok(limits)
}
