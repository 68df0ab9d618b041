//! Machines of nodes, against sums that are worked out afresh from the requests.

use std::collections::BTreeSet;

use predict_core::jobs::{Job, Label, Resource, Seconds};
use proptest::prelude::*;
use proptest::sample::select;
use sched_sim::policy::Backfilling;
use sched_sim::site::{NodeGroup, OutageKind, Site, hostlist};
use sched_sim::{Fate, Schedule, Segment, Settings};

use crate::sites::*;
use crate::support::*;

fn nodes_of(schedule: &Schedule<'_>, segment: Segment) -> Vec<(u32, u32)> {
    schedule.nodes_of(segment).unwrap().nodes().collect()
}

/// The least of a resource that a job must hold on one of its nodes, where it has `cpus`.
fn least_held(job: &Job, resource: Resource, cpus: u32) -> u64 {
    let (asked, total) = (&job.submission, job.submission.amount(resource));
    match asked.nodes() {
        _ if resource == Resource::CPUS => cpus.into(),
        Some(nodes) => total.div_ceil(nodes.into()),
        None => total / u64::from(asked.procs) * u64::from(cpus),
    }
}

/// The segments that run just after each start.
fn moments(schedule: &Schedule<'_>) -> Vec<Vec<Segment>> {
    let at = |time| {
        schedule.segments().filter(|other| other.start <= time && time < other.end).collect()
    };
    schedule.segments().map(|segment| at(segment.start)).collect()
}

fn names(schedule: &Schedule<'_>, list: &str) -> Vec<String> {
    let machine = schedule.machine().unwrap();
    match list {
        "ALL" => {
            (0..machine.node_count()).map(|node| machine.node_name(node).unwrap().into()).collect()
        }
        _ => hostlist::expand(list).unwrap(),
    }
}

proptest! {
    #![proptest_config(seeded(2_000))]

    #[test]
    fn no_resource_of_any_node_is_exceeded(
        site in sites(3),
        jobs in node_jobs(0),
        name in select(&ON_NODES[..]),
        estimates in select(&ESTIMATES[..]),
    ) {
        let schedule = run(&jobs, on(&site), policy(name), estimates);
        let machine = schedule.machine().unwrap();
        for running in moments(&schedule) {
            for node in 0..machine.node_count() {
                let cpus_here = |&segment: &Segment| Some((&jobs[segment.index], nodes_of(&schedule, segment).iter().find(|own| own.0 == node)?.1));
                let here: Vec<_> = running.iter().filter_map(cpus_here).collect();
                let is_exclusive = |job: &Job| job.submission.is_exclusive() || (site.partitions[1].exclusive && job.submission.queue == Some(Label::new("big")));
                if let Some(&(job, _)) = here.iter().find(|(job, _)| is_exclusive(job)) {
                    prop_assert_eq!(here.len(), 1, "{:?} shares its node", job);
                }
                for resource in [Resource::CPUS, Resource::MEMORY, Resource::GPUS, Resource::gpu("a100")] {
                    // A job that has a node to itself may leave some of its CPUs unused.
                    let used = |job: &Job, cpus| if is_exclusive(job) && resource != Resource::CPUS { 1 } else { cpus };
                    let held: u64 = here.iter().map(|&(job, cpus)| least_held(job, resource, used(job, cpus))).sum();
                    prop_assert!(held <= machine.capacity(node, resource), "node {} has too little {:?}", node, resource);
                }
            }
        }
        for segment in schedule.segments() {
            let (asked, nodes) = (&jobs[segment.index].submission, nodes_of(&schedule, segment));
            prop_assert!(segment.start >= asked.time && segment.procs >= asked.procs);
            prop_assert!(asked.nodes().is_none_or(|count| count as usize == nodes.len()));
            let partition = site.partitions.iter().find(|own| Some(Label::new(&own.name)) == asked.queue).unwrap();
            for name in nodes.iter().map(|&(node, _)| machine.node_name(node).unwrap().to_owned()) {
                prop_assert!(names(&schedule, &partition.nodes).contains(&name));
                for outage in site.outages.iter().filter(|outage| names(&schedule, &outage.nodes).contains(&name)) {
                    let is_over = outage.until.is_some_and(|until| until <= segment.start);
                    let last = if outage.kind == OutageKind::Drain { segment.start + Seconds::from_millis(1) } else { segment.end };
                    prop_assert!(is_over || last <= outage.from, "{:?} runs during {:?}", segment, outage);
                }
            }
        }
        let was_planned = site.outages.iter().all(|outage| outage.kind != OutageKind::Failure);
        for run in schedule.runs().filter(|run| run.fate == Fate::KilledByOutage && was_planned) {
            prop_assert_eq!(run.job.submission.limit(), None, "a job with a limit was let into a planned outage");
        }
        prop_assert_eq!(schedule.runs().count() + schedule.rejections().count(), jobs.len());
        let waited = (0..jobs.len()).map(|index| schedule.run(index).is_some_and(|run| run.start > run.queued));
        prop_assert!(schedule.wait_causes().iter().map(Option::is_some).eq(waited));
    }

    #[test]
    fn the_sites_policy_passes_no_limit(site in sites(1), jobs in node_jobs(0)) {
        let schedule = run(&jobs, on(&site), policy("site"), "requested");
        let most = site.qos[0].limits.per_user["gpu"];
        for running in moments(&schedule) {
            let of = |user| running.iter().filter(|segment| jobs[segment.index].submission.user == Some(Label::new(user))).collect::<Vec<_>>();
            prop_assert!(running.iter().map(|segment| u64::from(segment.procs)).sum::<u64>() <= 8 * most);
            prop_assert!(of("bob").len() as u64 <= most);
            let nodes: BTreeSet<u32> = of("bob").iter().flat_map(|&&segment| nodes_of(&schedule, segment)).map(|own| own.0).collect();
            prop_assert!(nodes.len() <= 3);
            for user in ["ada", "bob", "cy"] {
                let asked = of(user).into_iter().map(|segment| &jobs[segment.index].submission);
                prop_assert!(asked.filter(|job| job.qos.is_some()).map(|job| u64::from(job.gpus())).sum::<u64>() <= most);
            }
        }
    }

    #[test]
    fn no_promise_is_broken_on_nodes_while_limits_hold(
        site in sites(0),
        jobs in node_jobs(1),
        name in select(&["easy", "easy-sjbf", "conservative", "shallow"][..]),
    ) {
        prop_assert_eq!(run(&jobs, on(&site), policy(name), "requested").metrics().reservation_violations, 0);
    }

    #[test]
    fn nodes_of_one_cpu_give_the_pools_schedule(
        jobs in workloads(0),
        name in select(&POLICIES[..]),
        estimates in select(&ESTIMATES[..]),
    ) {
        let nodes = NodeGroup::new(format!("n[1-{PROCS}]"), 1);
        let pool = starts(&run(&jobs, Settings::new(PROCS), policy(name), estimates));
        let counted = on(&Site::default().with_nodes(nodes.clone()));
        prop_assert_eq!(&starts(&run(&jobs, counted, policy(name), estimates)), &pool);
        // With memory, which no job asks for, each node is looked at. Conservative then reserves
        // particular nodes, which is stricter than reserving a number.
        if !["conservative", "shallow"].contains(&name) {
            let placed = on(&Site::default().with_nodes(nodes.with_memory(1)));
            prop_assert_eq!(&starts(&run(&jobs, placed, policy(name), estimates)), &pool);
        }
    }

    #[test]
    fn a_priority_that_is_recomputed_but_constant_is_easy(site in sites(1), jobs in node_jobs(0)) {
        let constant = Backfilling::by_priority(|job, _| -(job.ticket.index() as f64) + 3.0);
        prop_assert_eq!(starts(&run(&jobs, on(&site), constant, "requested")), starts(&run(&jobs, on(&site), policy("easy"), "requested")));
    }
}
