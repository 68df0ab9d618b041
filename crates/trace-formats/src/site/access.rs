//! Who may see a partition, and who may use it.

use super::statements::Statement;

/// A partition's rules for its users.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Access {
    /// The partition's name.
    pub partition: String,
    is_hidden: bool,
    is_root_only: bool,
    /// `None` where it is up.
    state: Option<String>,
    groups: Names,
    accounts: Names,
    qos: Names,
}

/// Someone who looks at partitions, or would submit a job to one.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Applicant {
    /// Whether they are root or `SlurmUser`.
    pub is_administrator: bool,
    /// The names of their Unix groups.
    pub groups: Vec<String>,
    /// The job's account, and then those above it. With none, accounts are not checked.
    pub accounts: Vec<String>,
    /// The job's QOS, if it is known.
    pub qos: Option<String>,
    /// The partitions that their associations are for. With none, those are for all.
    pub partitions: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
enum Names {
    #[default]
    All,
    Only(Vec<String>),
    Except(Vec<String>),
}

impl Names {
    /// As in Slurm, a list of those that are allowed overrides one of those that are denied.
    fn new(partition: &Statement, allow: &str, deny: &str) -> Self {
        let list = |key| {
            let list = partition.get(key).filter(|list| !list.eq_ignore_ascii_case("all"))?;
            Some(list.split(',').map(String::from).collect())
        };
        list(allow).map(Self::Only).or(list(deny).map(Self::Except)).unwrap_or_default()
    }

    fn admit(&self, names: &[String]) -> bool {
        let has_one = |listed: &[String]| {
            names.iter().any(|name| listed.iter().any(|own| own.eq_ignore_ascii_case(name)))
        };
        match self {
            Self::All => true,
            Self::Only(listed) => has_one(listed),
            Self::Except(listed) => !has_one(listed),
        }
    }
}

impl Access {
    pub(super) fn of(partition: &Statement) -> Self {
        Self {
            partition: partition.pairs[0].1.clone(),
            is_hidden: partition.is_yes("Hidden"),
            is_root_only: partition.is_yes("RootOnly"),
            state: partition
                .get("State")
                .filter(|state| !state.eq_ignore_ascii_case("up"))
                .map(str::to_lowercase),
            groups: Names::new(partition, "AllowGroups", "DenyGroups"),
            accounts: Names::new(partition, "AllowAccounts", "DenyAccounts"),
            qos: Names::new(partition, "AllowQos", "DenyQos"),
        }
    }

    /// Whether Slurm's commands show it to them, and other people's jobs in it, without `--all`.
    pub fn is_shown_to(&self, viewer: &Applicant) -> bool {
        viewer.is_administrator || (!self.is_hidden && self.groups.admit(&viewer.groups))
    }

    /// Whether they can learn of it by naming it, as they can of a hidden one that their group may use.
    pub fn is_known_to(&self, viewer: &Applicant) -> bool {
        viewer.is_administrator || self.groups.admit(&viewer.groups)
    }

    /// Whether it takes their job. A hidden partition may, if they name it.
    pub fn admits(&self, user: &Applicant) -> bool {
        (user.is_administrator || (!self.is_root_only && self.groups.admit(&user.groups)))
            && (user.accounts.is_empty() || self.accounts.admit(&user.accounts))
            && (user.qos.is_none() || self.qos.admit(user.qos.as_slice()))
            && (user.partitions.is_empty() || user.partitions.contains(&self.partition))
    }

    /// Its state in lower case, such as `down`, if it starts no new job.
    pub fn closed_as(&self) -> Option<&str> {
        self.state.as_deref()
    }
}

/// Whether a reservation takes the job of `user`. Each of its lists must, and one may name those
/// whom it keeps out, as in `Users=-ada,-bob`.
pub(super) fn reservation_admits(reservation: &Statement, name: &str, user: &Applicant) -> bool {
    let admits = |key, own: &[String]| {
        let Some(list) = reservation.get(key) else { return true };
        let names = list.split(',').map(|name| name.trim_start_matches('-').to_owned()).collect();
        if list.starts_with('-') { Names::Except(names) } else { Names::Only(names) }.admit(own)
    };
    user.is_administrator
        || (admits("Users", &[name.into()])
            && admits("Groups", &user.groups)
            && (user.accounts.is_empty() || admits("Accounts", &user.accounts)))
}
