use std::io::Read;

use sched_sim::Machine;
use sched_sim::site::{Limits, Site};

use super::scheduling::Preempting;
use super::statements::{Include, Statement, Statements};
use super::{Access, Applicant, hardware, partitions, reservations, sacctmgr, scheduling};
use crate::{Error, ErrorKind};

/// Gathers a Slurm site's files, in any order, into a description.
///
/// A setting that affects the schedule and that the simulator does not model is listed in
/// [`Site::not_modelled`]. Each file's `name` is only for messages.
#[derive(Debug, Default)]
pub struct SlurmConfig {
    statements: Statements,
    associations: Vec<Statement>,
    qos: Vec<Statement>,
}

impl SlurmConfig {
    /// Adds a `slurm.conf`, or what `scontrol show` prints for `config`, `nodes`, `partitions`,
    /// `reservations` or `licenses`.
    ///
    /// # Errors
    /// A line that is not of keys and values, a file that `include` cannot open, and input past
    /// [`MAX_INCLUDES`](super::MAX_INCLUDES) or [`MAX_STATEMENTS`](super::MAX_STATEMENTS).
    pub fn add_conf(
        &mut self,
        name: &str,
        input: impl Read,
        include: &mut Include<'_>,
    ) -> Result<(), Error> {
        self.statements.read(name, input, include)
    }

    /// Adds the output of `sacctmgr --parsable2 show associations tree`.
    ///
    /// # Errors
    /// Input that is not such a table.
    pub fn add_associations(&mut self, name: &str, input: impl Read) -> Result<(), Error> {
        self.associations.extend(sacctmgr::rows(name, input, "Account")?);
        Ok(())
    }

    /// Adds the output of `sacctmgr --parsable2 show qos`.
    ///
    /// # Errors
    /// Input that is not such a table.
    pub fn add_qos(&mut self, name: &str, input: impl Read) -> Result<(), Error> {
        self.qos.extend(sacctmgr::rows(name, input, "Name")?);
        Ok(())
    }

    /// The host lists of the nodes that are down, drained or failing, each with whether jobs still
    /// run there. The machine has them in service, as a state is that of one moment.
    pub fn down_nodes(&self) -> Vec<(String, bool)> {
        hardware::down_nodes(&self.statements)
    }

    /// Who may see and use each partition.
    pub fn access(&self) -> Vec<Access> {
        hardware::with_defaults(&self.statements, "PartitionName")
            .map(|own| Access::of(&own))
            .collect()
    }

    /// Whether there is such a `reservation`, and the user of this `name` may run a job in it.
    pub fn opens_reservation(&self, reservation: &str, name: &str, user: &Applicant) -> bool {
        let mut named =
            self.statements.records("ReservationName").filter(|own| own.pairs[0].1 == reservation);
        named.any(|own| super::access::reservation_admits(own, name, user))
    }

    /// The machine that the files describe.
    ///
    /// # Errors
    /// A value that cannot be read or a name that is not known, with its file and line; no nodes;
    /// or the associations of several clusters, with no `ClusterName` to choose by.
    pub fn finish(mut self) -> Result<Machine, Error> {
        let mut site = Site::default();
        let selection = scheduling::selection(&self.statements, &mut site);
        scheduling::describe(&self.statements, &mut site)?;
        let preempting = Preempting::of(&self.statements);
        let sets = hardware::describe_nodes(&self.statements, selection, &mut site)?;
        let partitions =
            partitions::describe(&self.statements, selection, preempting, &sets, &mut site)?;
        reservations::describe_licences(&self.statements, &mut site)?;
        reservations::describe_reservations(&self.statements, &mut site);
        self.keep_one_cluster()?;
        sacctmgr::describe_qos(&self.qos, preempting, &mut site)?;
        sacctmgr::describe_associations(&self.associations, &mut site)?;
        self.note_what_is_missing(&mut site);
        if preempting.is_by_qos && self.qos.is_empty() {
            site.not_modelled.push("PreemptType=preempt/qos, since no QOS were given".into());
        }
        self.drop_limits_that_are_not_enforced(&mut site);

        Machine::new(&site).map_err(|error| match (error.table, error.index) {
            ("partitions", Some(index)) => partitions[index].fault(error.fault),
            ("qos", Some(index)) => self.qos[index].place.fault(error.fault),
            ("nodes", None) if site.nodes.is_empty() => ErrorKind::Empty("NodeName line").into(),
            _ => ErrorKind::Format(error.into()).into(),
        })
    }

    fn keep_one_cluster(&mut self) -> Result<(), Error> {
        let first = self.associations.first().and_then(|row| row.get("Cluster")).map(str::to_owned);
        let Some(other) =
            self.associations.iter().find(|row| row.get("Cluster") != first.as_deref())
        else {
            return Ok(());
        };
        let fault = other.place.fault(
            "expected the associations of one cluster, or of the configuration's ClusterName",
        );
        let own = self.statements.value("ClusterName").unwrap_or_default();
        self.associations.retain(|row| {
            row.get("Cluster").is_some_and(|cluster| cluster.eq_ignore_ascii_case(own))
        });
        if self.associations.is_empty() { Err(fault) } else { Ok(()) }
    }

    fn note_what_is_missing(&self, site: &mut Site) {
        let known: Vec<&String> = site.qos.iter().map(|qos| &qos.name).collect();
        for partition in &mut site.partitions {
            if let Some(qos) = partition.qos.take_if(|qos| !known.contains(&&*qos)) {
                site.not_modelled.push(format!(
                    "QOS={qos} of partition {}, which is not among the QOS given",
                    partition.name
                ));
            }
        }
        if site.priority.qos > 0 && self.qos.is_empty() {
            site.not_modelled.push("PriorityWeightQOS, since no QOS were given".into());
        }
        if site.priority.fair_share > 0 && self.associations.is_empty() {
            site.not_modelled.push("unequal shares, since no associations were given".into());
        }
    }

    /// Slurm keeps limits without enforcing them, unless it is told to.
    fn drop_limits_that_are_not_enforced(&self, site: &mut Site) {
        let of_qos = site.qos.iter_mut().map(|qos| &mut qos.limits);
        let of_accounts = site.accounts.iter_mut().map(|account| &mut account.limits);
        let of_users = site.users.iter_mut().map(|user| &mut user.limits);
        let all = of_qos.chain(of_accounts).chain(of_users);
        let stated: Vec<_> = all.filter(|limits| **limits != Limits::default()).collect();
        let enforced =
            self.statements.value("AccountingStorageEnforce").unwrap_or_default().to_lowercase();
        if stated.is_empty()
            || enforced.split(',').any(|word| ["limits", "safe", "all", "2"].contains(&word))
        {
            return;
        }
        // A site with limits has a database, so a configuration that names none is only a part.
        let is_whole = ["AccountingStorageType", "AccountingStorageEnforce"]
            .iter()
            .any(|key| self.statements.setting(key).is_some());
        let note = if is_whole {
            stated.into_iter().for_each(|limits| *limits = Limits::default());
            "the limits of QOS and associations, which AccountingStorageEnforce does not enforce"
        } else {
            "no AccountingStorage settings: limits are taken to be enforced"
        };
        site.not_modelled.push(note.into());
    }
}
