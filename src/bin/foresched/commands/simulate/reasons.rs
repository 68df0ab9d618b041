//! Why jobs waited or were rejected, in words.

use std::collections::BTreeMap;

use predict_core::jobs::Resource;
use sched_sim::metrics::Cause;
use sched_sim::{Rejection, Schedule};

fn resource<'a>(schedule: &'a Schedule<'_>, resource: Resource) -> Option<&'a str> {
    schedule.machine().map_or(Some("cpu"), |machine| machine.resource_name(resource))
}

/// A resource's name, `limit`, `outage` or `priority`.
pub(super) fn cause<'a>(schedule: &'a Schedule<'_>, cause: Cause) -> &'a str {
    match cause {
        Cause::Lack(lacking) => resource(schedule, lacking).unwrap_or("resources"),
        Cause::Limit => "limit",
        Cause::Outage => "outage",
        _ => "priority",
    }
}

pub(super) fn rejection(schedule: &Schedule<'_>, reason: Rejection) -> String {
    match reason {
        Rejection::Lacks(lacking) if let Some(name) = resource(schedule, lacking) => {
            format!("too few of its nodes have the {name} that it needs")
        }
        reason => reason.to_string(),
    }
}

/// How many jobs were rejected for each reason.
pub(super) fn count_rejections(schedule: &Schedule<'_>) -> BTreeMap<String, usize> {
    let mut counts = BTreeMap::new();
    for (_, reason) in schedule.rejections() {
        *counts.entry(rejection(schedule, reason)).or_default() += 1;
    }
    counts
}
