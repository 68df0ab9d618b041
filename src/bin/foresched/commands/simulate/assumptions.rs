//! Notes on the jobs that a site's description does not cover exactly.

use std::collections::HashSet;

use predict_core::jobs::{Job, Label, Resource, Submission};
use sched_sim::site::Site;

use crate::context::note;
use crate::units::count;

pub(super) fn note_assumptions(jobs: &[Job], site: &Site) {
    let counted = |applies: &dyn Fn(&Submission) -> bool, what: &str| {
        let found = jobs.iter().filter(|job| applies(&job.submission)).count();
        if found > 0 {
            note(format_args!("{} of the jobs {what}", count(found)));
        }
    };
    let is_unlisted = |name: Option<Label>, listed: &HashSet<Label>| {
        !listed.is_empty() && name.is_some_and(|name| !listed.contains(&name))
    };
    let qos = site.qos.iter().map(|qos| Label::new(&qos.name)).collect();
    let accounts = site.accounts.iter().map(|account| Label::new(&account.name)).collect();
    counted(&|job| is_unlisted(job.qos, &qos), "name a QOS that the site does not list");
    counted(
        &|job| is_unlisted(job.group, &accounts),
        "name an account that the site does not list",
    );
    counted(
        &|job| {
            job.nodes()
                .is_some_and(|nodes| !job.amount(Resource::GPUS).is_multiple_of(nodes.into()))
        },
        "have GPUs that do not divide among their nodes, and are given more",
    );
}
