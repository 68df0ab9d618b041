//! Who asks, and so which partitions they are told of.

use std::ffi::CString;

use nix::unistd::{Group, User, getgrouplist};
use trace_formats::site::{Access, Applicant};
use trace_formats::slurm::Settings;

pub(super) struct Viewer {
    /// Their user's number, if the system tells it.
    pub(super) id: Option<u32>,
    pub(super) applicant: Applicant,
}

impl Viewer {
    /// This looks the user up, which may be slow.
    pub(super) fn of(id: Option<u32>, settings: &Settings) -> Self {
        let user = id.and_then(|id| User::from_uid(id.into()).ok()?);
        Self { id, applicant: applicant(user.as_ref(), settings) }
    }

    pub(super) fn sees(&self, partition: &str, all: &[Access]) -> bool {
        all.iter().all(|own| own.partition != partition || own.is_shown_to(&self.applicant))
    }

    pub(super) fn may_name(&self, partition: &str, all: &[Access]) -> bool {
        all.iter().all(|own| own.partition != partition || own.is_known_to(&self.applicant))
    }
}

/// One who is not known has no groups.
pub(super) fn applicant(user: Option<&User>, settings: &Settings) -> Applicant {
    let groups =
        user.and_then(|user| getgrouplist(&CString::new(&*user.name).ok()?, user.gid).ok());
    let groups = groups.into_iter().flatten().filter_map(|id| Group::from_gid(id).ok()?);
    Applicant {
        is_administrator: user.is_some_and(|user| settings.is_administrator(user.uid.as_raw())),
        groups: groups.map(|group| group.name).collect(),
        ..Applicant::default()
    }
}
