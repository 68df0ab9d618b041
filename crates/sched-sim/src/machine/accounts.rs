//! A site's accounts, users and QOS as a tree, and the limits that hold for a job.

use predict_core::jobs::{Label, Resource, Seconds};
use rustc_hash::FxHashMap;

use crate::site::{Amounts, Limits, Qos, Site, SiteError, resource_named};

/// What a limit counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Measure {
    Jobs,
    Nodes,
    Billing,
    Column(usize),
}

/// Whose jobs a limit counts together.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Scope {
    Total,
    User,
    Account,
    Job,
}

#[derive(Clone, Debug, Default)]
struct Caps {
    amounts: Vec<(Scope, Measure, u64)>,
    max_time: Option<Seconds>,
}

/// An account, or a user within one.
#[derive(Clone, Debug)]
pub(crate) struct Association {
    /// The root is its own.
    pub(crate) parent: usize,
    pub(crate) account: Option<Label>,
    /// `None` for an account, and `Some(None)` for the jobs that name no user.
    pub(crate) user: Option<Option<Label>>,
    pub(crate) shares: u32,
    pub(crate) priority: u32,
    caps: Caps,
}

#[derive(Clone, Debug)]
pub(crate) struct Service {
    label: Label,
    pub(crate) priority: u32,
    pub(crate) usage_factor: f64,
    overrides_partition_time: bool,
    caps: Caps,
    /// The places of the QOS that it preempts.
    pub(crate) preempts: Vec<usize>,
    /// The length of the longest chain of QOS that it preempts.
    pub(crate) depth: u32,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Accounts {
    /// The root first, and each after its parent.
    pub(crate) associations: Vec<Association>,
    places: FxHashMap<(Option<Label>, Option<Option<Label>>), usize>,
    /// For each listed user, the account of its jobs that name none.
    default_accounts: FxHashMap<Label, Option<Label>>,
    pub(crate) services: Vec<Service>,
    partition_services: Vec<Option<usize>>,
}

/// Who pays for a job, and the limits that it is under.
#[derive(Clone, Debug)]
pub(crate) struct Charge {
    pub(crate) association: usize,
    pub(crate) service: Option<usize>,
    pub(crate) max_time: Option<Seconds>,
    pub(crate) overrides_partition_time: bool,
    /// Each with the counter that it limits.
    pub(crate) limits: Vec<(Counter, u64)>,
    /// The counters that it adds to and is not limited by, since an earlier limit overrides theirs.
    pub(crate) overridden: Vec<Counter>,
}

/// What one limit counts, for one user or account if it is theirs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Counter {
    /// A QOS's place, or the number of those plus an association's.
    owner: usize,
    pub(crate) scope: Scope,
    of: Option<Label>,
    pub(crate) measure: Measure,
}

impl Accounts {
    pub(super) fn new(site: &Site, columns: &[(Resource, String)]) -> Result<Self, SiteError> {
        let mut all = Self::default();
        all.add(Association {
            parent: 0,
            account: None,
            user: None,
            shares: 1,
            priority: 0,
            caps: Caps::default(),
        });
        for (index, qos) in site.qos.iter().enumerate() {
            let (label, usage_factor) = (Label::new(&qos.name), qos.usage_factor.unwrap_or(1.0));
            let here = SiteError::at("qos", index);
            if all.service(Some(label)).is_some() {
                return Err(here(format!("expected each QOS once, found {:?} again", qos.name)));
            } else if !(0.0..1e12).contains(&usage_factor) {
                return Err(here(format!(
                    "expected usage_factor to be from 0 to 1e12, found {usage_factor}"
                )));
            }
            let caps = Caps::new(&qos.limits, columns).map_err(here)?;
            let Qos { priority, overrides_partition_time, .. } = *qos;
            all.services.push(Service {
                label,
                priority,
                usage_factor,
                overrides_partition_time,
                preempts: Vec::new(),
                depth: 0,
                caps,
            });
        }
        all.link_preemption(site)?;
        for (index, partition) in site.partitions.iter().enumerate() {
            let known = |name: &String| {
                all.service(Some(Label::new(name)))
                    .ok_or_else(|| format!("expected the name of a QOS, found {name:?}"))
            };
            let service = partition.qos.as_ref().map(known).transpose();
            all.partition_services.push(service.map_err(SiteError::at("partitions", index))?);
        }
        for (index, account) in site.accounts.iter().enumerate() {
            let (here, name) = (SiteError::at("accounts", index), &account.name);
            let caps = Caps::new(&account.limits, columns).map_err(here)?;
            all.add_named(
                account.parent.as_ref(),
                name,
                false,
                account.shares,
                account.priority,
                caps,
            )
            .map_err(here)?;
            for user in &account.users {
                all.add_named(Some(name), user, true, 1, None, Caps::default()).map_err(here)?;
            }
        }
        for (index, user) in site.users.iter().enumerate() {
            let here = SiteError::at("users", index);
            let caps = Caps::new(&user.limits, columns).map_err(here)?;
            all.add_named(
                user.account.as_ref(),
                &user.name,
                true,
                user.shares,
                user.priority,
                caps,
            )
            .map_err(here)?;
        }
        Ok(all)
    }

    fn link_preemption(&mut self, site: &Site) -> Result<(), SiteError> {
        for (index, qos) in site.qos.iter().enumerate() {
            for name in &qos.preempts {
                let unknown = || {
                    SiteError::at("qos", index)(format!(
                        "expected the name of a QOS, found {name:?}"
                    ))
                };
                let other = self.service(Some(Label::new(name))).ok_or_else(unknown)?;
                self.services[index].preempts.push(other);
            }
        }
        // Depths settle within as many rounds as there are QOS, unless some preempt each other.
        for _ in 0..=self.services.len() {
            let mut is_settled = true;
            for index in 0..self.services.len() {
                let below = self.services[index]
                    .preempts
                    .iter()
                    .map(|&other| self.services[other].depth + 1);
                let depth = below.max().unwrap_or(0);
                is_settled &= std::mem::replace(&mut self.services[index].depth, depth) == depth;
            }
            if is_settled {
                return Ok(());
            }
        }
        Err(SiteError::of("qos", "expected no QOS to preempt itself, directly or through others"))
    }

    /// The association of a user in an account. One that the site does not list is added.
    pub(crate) fn association(&mut self, user: Option<Label>, account: Option<Label>) -> usize {
        let (account, mut parent) = (self.account(user, account), 0);
        for user in [None, Some(user)] {
            parent = self.places.get(&(account, user)).copied().unwrap_or_else(|| {
                let priority = self.associations[parent].priority;
                self.add(Association {
                    parent,
                    account,
                    user,
                    shares: 1,
                    priority,
                    caps: Caps::default(),
                })
            });
        }
        parent
    }

    /// The same, if the site or a job has named it.
    pub(crate) fn find(&self, user: Option<Label>, account: Option<Label>) -> Option<usize> {
        self.places.get(&(self.account(user, account), Some(user))).copied()
    }

    fn account(&self, user: Option<Label>, named: Option<Label>) -> Option<Label> {
        named.or_else(|| *self.default_accounts.get(&user?)?)
    }

    pub(crate) fn charge(
        &mut self,
        user: Option<Label>,
        account: Option<Label>,
        qos: Option<Label>,
        partition: usize,
    ) -> Charge {
        let (association, account) = (self.association(user, account), self.account(user, account));
        // Slurm's own default.
        let service = self.service(qos.or(Some(Label::new("normal"))));
        let mut charge = Charge {
            association,
            service,
            max_time: None,
            overrides_partition_time: service
                .is_some_and(|at| self.services[at].overrides_partition_time),
            limits: Vec::new(),
            overridden: Vec::new(),
        };
        let own = self.partition_services.get(partition).copied().flatten();
        let services = own.into_iter().chain(service.filter(|_| service != own));
        let above = |&at: &usize| (at > 0).then(|| self.associations[at].parent);
        let owners = services.map(|at| (at, &self.services[at].caps)).chain(
            std::iter::successors(Some(association), above)
                .map(|at| (self.services.len() + at, &self.associations[at].caps)),
        );
        for (owner, caps) in owners {
            charge.max_time = charge.max_time.or(caps.max_time);
            let is_association = owner >= self.services.len();
            for &(scope, measure, most) in &caps.amounts {
                let of = match scope {
                    // An account's limit for each user counts each of the user's associations apart.
                    Scope::User if is_association => Some(Label::from_number(association as u64)),
                    Scope::User => user,
                    Scope::Account => account,
                    Scope::Total | Scope::Job => None,
                };
                let overrides = |(earlier, _): &(Counter, u64)| {
                    let is_cumulative =
                        scope == Scope::Total && earlier.owner >= self.services.len();
                    (earlier.scope, earlier.measure) == (scope, measure) && !is_cumulative
                };
                let counter = Counter { owner, scope, of, measure };
                if charge.limits.iter().any(overrides) {
                    charge.overridden.push(counter);
                } else {
                    charge.limits.push((counter, most));
                }
            }
        }
        charge
    }

    /// Whether a counter counts the jobs of one user together.
    pub(crate) fn is_of_one_user(&self, counter: Counter) -> bool {
        let association = counter.owner.checked_sub(self.services.len());
        counter.scope == Scope::User
            || counter.scope == Scope::Total
                && association.is_some_and(|at| self.associations[at].user.is_some())
    }

    fn service(&self, name: Option<Label>) -> Option<usize> {
        self.services.iter().position(|service| Some(service.label) == name)
    }

    fn add(&mut self, association: Association) -> usize {
        self.places.insert((association.account, association.user), self.associations.len());
        self.associations.push(association);
        self.associations.len() - 1
    }

    fn add_named(
        &mut self,
        above: Option<&String>,
        name: &str,
        is_user: bool,
        shares: u32,
        priority: Option<u32>,
        caps: Caps,
    ) -> Result<(), String> {
        let (above_label, label) = (above.map(Label::new), Some(Label::new(name)));
        let unknown = || {
            format!(
                "expected an account that is listed earlier, found {:?}",
                above.map_or("", String::as_str)
            )
        };
        let parent = *self.places.get(&(above_label, None)).ok_or_else(unknown)?;
        let (account, user) = if is_user { (above_label, Some(label)) } else { (label, None) };
        if self.places.contains_key(&(account, user)) {
            return Err(format!(
                "expected each account, and each user in it, once, found {name:?} again"
            ));
        }
        if is_user {
            let default = self.default_accounts.entry(Label::new(name)).or_insert(account);
            *default = account.and(*default);
        }
        let priority = priority.unwrap_or(self.associations[parent].priority);
        self.add(Association { parent, account, user, shares, priority, caps });
        Ok(())
    }
}

impl Charge {
    pub(crate) fn counts_nodes(&self) -> bool {
        self.limits.iter().any(|(counter, _)| counter.measure == Measure::Nodes)
    }
}

impl Caps {
    fn new(limits: &Limits, columns: &[(Resource, String)]) -> Result<Self, String> {
        let Limits { total, per_user, per_account, per_job, max_time } = limits;
        let scopes: [(Scope, &Amounts); 4] = [
            (Scope::Total, total),
            (Scope::User, per_user),
            (Scope::Account, per_account),
            (Scope::Job, per_job),
        ];
        let mut amounts = Vec::new();
        for (scope, (name, &most)) in
            scopes.into_iter().flat_map(|(scope, all)| all.iter().map(move |one| (scope, one)))
        {
            let column = columns.iter().position(|column| column.0 == resource_named(name));
            let measure = match (name.as_str(), column) {
                ("jobs", _) => Measure::Jobs,
                ("node", _) => Measure::Nodes,
                ("billing", _) => Measure::Billing,
                (_, Some(column)) => Measure::Column(column),
                (_, None) => {
                    let known: Vec<&str> = columns.iter().map(|column| &*column.1).collect();
                    return Err(format!(
                        "expected a limit on jobs, node, billing, {}, found {name:?}",
                        known.join(", ")
                    ));
                }
            };
            amounts.push((scope, measure, most));
        }
        Ok(Self { amounts, max_time: *max_time })
    }
}
