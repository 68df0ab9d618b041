//! Which partitions to offer for a job that is not yet submitted.

use trace_formats::site::{Access, Applicant};

/// Why a partition takes no job of someone's, whatever its size.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Barred {
    /// There is none of that name, or none that they may know of.
    #[error("there is no such partition")]
    Unknown,
    /// Their group, account or QOS is not allowed there.
    #[error("this user, account or QOS may not use it")]
    NotAdmitted,
    /// It is in this state, such as `down`.
    #[error("its state is {0}")]
    Closed(String),
}

/// The partitions to compare for a job of `user`, each with what bars it.
///
/// With none `named`, they are those that admit the user and that Slurm would show to `viewer`, who
/// asks. A hidden partition can be named, as with `sbatch`, by those whom it admits.
pub fn offers(
    partitions: &[Access],
    named: &[String],
    viewer: &Applicant,
    user: &Applicant,
) -> Vec<(String, Option<Barred>)> {
    let closed = |own: &Access| own.closed_as().map(|state| Barred::Closed(state.into()));
    if named.is_empty() {
        let open = partitions.iter().filter(|own| own.is_shown_to(viewer) && own.admits(user));
        return open.map(|own| (own.partition.clone(), closed(own))).collect();
    }
    let barred = |name: &String| match partitions.iter().find(|own| own.partition == *name) {
        Some(own) if own.is_shown_to(viewer) && !own.admits(user) => Some(Barred::NotAdmitted),
        Some(own) if own.is_known_to(viewer) && own.admits(user) => closed(own),
        _ => Some(Barred::Unknown),
    };
    named.iter().map(|name| (name.clone(), barred(name))).collect()
}
