//! Features, named nodes, several partitions, licences, reservations, limits on arrays and preemption.

use std::collections::BTreeSet;

use predict_core::jobs::{ArrayTask, Constraints, Job, Label, Resource, Seconds, Submission};
use proptest::prelude::*;
use proptest::sample::select;
use sched_sim::site::{NodeGroup, Partition, Preemption, Qos, Reservation, Site, hostlist};
use sched_sim::{Fate, Machine, Rejection, Schedule, Segment};

use crate::sites::*;
use crate::support::*;

fn names(list: &str) -> BTreeSet<String> {
    hostlist::expand(if list == "ALL" { "s[1-3],b[1-2],a[1-2],v1" } else { list })
        .unwrap()
        .into_iter()
        .collect()
}

fn nodes_of(schedule: &Schedule<'_>, segment: Segment) -> BTreeSet<String> {
    let name = |(node, _)| schedule.machine().unwrap().node_name(node).unwrap().to_owned();
    schedule.nodes_of(segment).unwrap().nodes().map(name).collect()
}

/// Checks one segment against its job's request, by names and with no help from the simulator.
fn check_nodes(
    site: &Site,
    job: &Submission,
    nodes: &BTreeSet<String>,
    segment: Segment,
) -> Result<(), TestCaseError> {
    let asked = job.constraints();
    let features = |node: &String| {
        let group = site.nodes.iter().find(|group| names(&group.names).contains(node)).unwrap();
        Vec::from_iter(group.features.iter().map(Label::new))
    };
    prop_assert!(nodes.iter().all(|node| asked.features.accept(&features(node))));
    let is_shared = |feature| nodes.iter().all(|node| features(node).contains(feature));
    prop_assert!(
        asked.features.one_of().is_empty() || asked.features.one_of().iter().any(is_shared)
    );
    prop_assert!(nodes.is_disjoint(&names(&asked.excluded_nodes)));
    let named = names(&asked.named_nodes);
    prop_assert!(
        named.is_subset(nodes)
            || (nodes.is_subset(&named) && job.nodes() == Some(nodes.len() as u32))
    );
    let is_its_partition = |partition: &Partition| {
        let label = Label::new(&partition.name);
        (job.queue == Some(label) || asked.other_partitions.contains(&label))
            && nodes.is_subset(&names(&partition.nodes))
    };
    prop_assert!(site.partitions.iter().any(is_its_partition));

    let course = &site.reservations[0];
    let held = (0..if course.every.is_some() { Reservation::REPEATS as i64 } else { 1 })
        .map(|count| course.every.unwrap_or_default() * count)
        .map(|later| course.from + later..course.until + later);
    let mut met = held.filter(|time| time.start < segment.end && segment.start < time.end);
    if asked.reservation.is_some() {
        prop_assert!(nodes.is_subset(&names(&course.nodes)));
        prop_assert!(met.any(|time| time.start <= segment.start && segment.end <= time.end));
    } else if !nodes.is_disjoint(&names(&course.nodes)) {
        prop_assert_eq!(met.next(), None);
    }
    Ok(())
}

proptest! {
    #![proptest_config(seeded(1_500))]

    #[test]
    fn no_reservation_licence_constraint_or_throttle_is_ever_broken(
        site in rich_sites(2),
        jobs in constrained_jobs(node_jobs(1)),
        name in select(&ON_NODES[..]),
        estimates in select(&ESTIMATES[..]),
    ) {
        let schedule = run(&jobs, on(&site), policy(name), estimates);
        prop_assert_eq!(schedule.runs().count() + schedule.rejections().count(), schedule.wait_causes().len());
        let segments = Vec::from_iter(schedule.segments());
        for &segment in &segments {
            let job = &jobs[segment.index].submission;
            check_nodes(&site, job, &nodes_of(&schedule, segment), segment)?;
            let task = job.constraints().cpus_per_task.unwrap_or(1);
            let tasks: u32 = schedule.nodes_of(segment).unwrap().nodes().map(|(_, cpus)| cpus / task).sum();
            prop_assert!(tasks * task >= job.procs);

            let beside = segments.iter().filter(|other| other.start <= segment.start && segment.start < other.end);
            let running = Vec::from_iter(beside.clone().map(|other| &jobs[other.index].submission));
            let licences = running.iter().flat_map(|job| &job.constraints().licences).map(|licence| licence.1);
            prop_assert!(licences.sum::<u64>() <= site.licences["solver"]);
            if let (Some(own), Some(most)) = (job.array(), job.constraints().array_limit) {
                let tasks = running.iter().filter(|other| other.array().is_some_and(|task| task.array == own.array));
                prop_assert!(tasks.count() <= most as usize);
            }
            for (node, _) in schedule.nodes_of(segment).unwrap().nodes() {
                let shares = beside.clone().flat_map(|&other| schedule.nodes_of(other).unwrap().nodes());
                let cpus: u32 = shares.filter(|share| share.0 == node).map(|share| share.1).sum();
                prop_assert!(u64::from(cpus) <= schedule.machine().unwrap().capacity(node, Resource::CPUS));
            }
        }
        for run in schedule.runs().filter(|run| run.fate == Fate::Preempted) {
            prop_assert!(name == "site" && (run.job.submission.qos.is_none() || site.partitions[0].preemption.is_some()));
        }
    }
}

/// Jobs from `[submit, runtime, procs, request]`, each changed by its closure.
fn constrained(rows: &[[i64; 4]], changes: &[&dyn Fn(&mut Constraints)]) -> Vec<Job> {
    let mut jobs = jobs(rows);
    for (job, change) in jobs.iter_mut().zip(changes) {
        let mut constraints = Constraints::default();
        change(&mut constraints);
        job.submission = job.submission.clone().with_constraints(constraints);
    }
    jobs
}

fn two_nodes() -> Site {
    Site::default()
        .with_nodes(NodeGroup::new("n1", 4).with_features(["amd"]))
        .with_nodes(NodeGroup::new("n2", 4).with_features(["intel"]))
}

/// The starts under the site's own policy, to the nearest hundred seconds.
fn hundreds(jobs: &[Job], site: &Site) -> Vec<Option<i64>> {
    let starts = starts(&run(jobs, on(site), policy("site"), "requested"));
    starts.into_iter().map(|start| Some((start? + 49) / 100)).collect()
}

#[test]
fn a_job_waits_for_its_own_nodes_and_lets_others_pass() {
    let rows = [[0, 1_000, 4, 1_000], [10, 100, 1, 100], [20, 100, 1, 100]];
    let amd: &dyn Fn(&mut Constraints) = &|job| job.features = "amd".parse().unwrap();
    for second in
        [amd, &|job| job.named_nodes = "n1".into(), &|job| job.excluded_nodes = "n2".into()]
    {
        assert_eq!(
            hundreds(&constrained(&rows, &[amd, second]), &two_nodes()),
            [0, 10, 0].map(Some)
        );
    }
}

#[test]
fn nodes_that_amount_to_a_pool_are_told_apart_once_a_job_names_one() {
    let site = Site::default().with_nodes(NodeGroup::new("n[1-2]", 1));
    let on_first: &dyn Fn(&mut Constraints) = &|job| job.named_nodes = "n1".into();
    let jobs = constrained(&[[0, 1_000, 1, 1_000], [10, 2_000, 1, 2_000]], &[&|_| {}, on_first]);
    for name in ["easy", "conservative", "site"] {
        assert!(
            starts(&run(&jobs, on(&site), policy(name), "requested"))[1] >= Some(1_000),
            "{name}"
        );
    }
}

#[test]
fn a_job_starts_in_whichever_of_its_partitions_first_has_room() {
    let site = two_nodes()
        .with_partition(Partition::new("a", "n1"))
        .with_partition(Partition::new("b", "n2"));
    let rows = [[0, 1_000, 4, 1_000], [0, 400, 4, 1_000], [10, 100, 4, 100], [20, 100, 4, 100]];
    let mut jobs = constrained(
        &rows,
        &[&|_| {}, &|_| {}, &|job| job.other_partitions = vec![Label::new("b")]],
    );
    jobs[1].submission.queue = Some(Label::new("b"));
    assert_eq!(hundreds(&jobs, &site), [0, 0, 4, 10].map(Some));
}

#[test]
fn licences_and_the_limit_of_an_array_hold_up_nobody_else() {
    let mut site = two_nodes();
    site.licences.insert("solver".into(), 1);
    let rows = [[0, 1_000, 1, 1_000], [0, 100, 1, 100], [10, 5_000, 7, 5_000]];
    let licensed: &dyn Fn(&mut Constraints) = &|job| job.licences = vec![(Label::new("solver"), 1)];
    assert_eq!(hundreds(&constrained(&rows, &[licensed; 2]), &site), [0, 10, 0].map(Some));

    let throttled: &dyn Fn(&mut Constraints) = &|job| job.array_limit = Some(1);
    let mut jobs = constrained(&rows, &[throttled; 2]);
    for (index, job) in (0..2).zip(&mut jobs) {
        job.submission = job.submission.clone().with_array(ArrayTask::new(1, index));
    }
    assert_eq!(hundreds(&jobs, &site), [0, 10, 0].map(Some));
}

#[test]
fn a_reservation_keeps_others_off_and_its_own_jobs_in() {
    let site = two_nodes().with_reservation(Reservation::new(
        "course",
        "ALL",
        Seconds::new(500)..Seconds::new(900),
    ));
    let rows = [[0, 100, 1, 600], [0, 100, 1, 400], [0, 1_000, 1, 1_000]];
    let jobs = constrained(
        &rows,
        &[&|_| {}, &|_| {}, &|job| job.reservation = Some(Label::new("course"))],
    );
    assert_eq!(hundreds(&jobs, &site), [9, 0, 5].map(Some));
    let schedule = run(&jobs, on(&site), policy("site"), "requested");
    assert_eq!(schedule.run(2).map(|run| run.end.whole()), Some(900));
}

#[test]
fn tasks_spread_whole_and_take_what_they_state_on_each_node() {
    let site = Site::default().with_nodes(NodeGroup::new("n[1-3]", 4).with_memory(10));
    let spread: &dyn Fn(&mut Constraints) = &|job| {
        (job.may_spread, job.cpus_per_task) = (true, Some(3));
        job.on_each_node = vec![(Resource::MEMORY, 8)];
    };
    let mut jobs =
        constrained(&[[0, 1_000, 9, 1_000], [10, 100, 1, 100], [20, 100, 1, 100]], &[spread]);
    jobs[0].submission = jobs[0].submission.clone().with_nodes(1);
    for (job, bytes) in jobs[1..].iter_mut().zip([2, 3]) {
        job.submission = job.submission.clone().with_amount(Resource::MEMORY, bytes);
    }
    assert_eq!(hundreds(&jobs, &site), [0, 0, 10].map(Some));
}

#[test]
fn the_parts_of_a_heterogeneous_job_start_together() {
    let part = |feature: &'static str| {
        move |job: &mut Constraints| {
            (job.starts_with, job.features) = (Some(7), feature.parse().unwrap());
        }
    };
    let rows = [[0, 1_000, 4, 1_000], [10, 100, 4, 100], [10, 100, 4, 100]];
    let jobs =
        constrained(&rows, &[&|job| job.named_nodes = "n1".into(), &part("intel"), &part("amd")]);
    let starts = starts(&run(&jobs, on(&two_nodes()), policy("site"), "requested"));
    assert!(starts[1] == starts[2] && starts[1] >= Some(1_000), "{starts:?}");
}

#[test]
fn only_the_jobs_in_the_way_are_preempted_by_qos_or_by_tier() {
    use Preemption::*;
    let mut jobs = jobs(&[[0, 1_000, 4, 2_000], [0, 1_000, 4, 2_000], [300, 200, 4, 200]]);
    (jobs[2].submission.qos, jobs[2].submission.queue) =
        (Some(Label::new("urgent")), Some(Label::new("high")));
    for (mode, grace, start, end) in
        [(Cancel, 0, 3, 3), (Cancel, 100, 4, 4), (Requeue, 0, 3, 15), (Suspend, 0, 3, 12)]
    {
        let mut site = two_nodes()
            .with_partition(Partition::new("low", "ALL"))
            .with_partition(Partition::new("high", "ALL"));
        let mut by_tier = site.clone();
        by_tier.partitions[1].tier = 2;
        (by_tier.partitions[0].preemption, by_tier.partitions[0].grace) =
            (Some(mode), Some(Seconds::new(grace)));
        site.qos = vec![Qos::new("normal"), Qos::new("urgent")];
        (site.qos[0].preemption, site.qos[0].grace) = (Some(mode), Some(Seconds::new(grace)));
        site.qos[1].preempts.push("normal".into());
        for site in [site, by_tier] {
            assert_eq!(hundreds(&jobs, &site)[2], Some(start), "{mode:?}");
            let schedule = run(&jobs, on(&site), policy("site"), "requested");
            let ends = BTreeSet::from_iter(
                schedule.runs().take(2).map(|run| (run.end.whole() + 49) / 100),
            );
            assert_eq!(ends, BTreeSet::from([10, end]), "{mode:?}");
        }
    }
}

#[test]
fn what_no_node_or_licence_allows_is_rejected_and_what_is_not_described_is_ignored() {
    let changes: [&dyn Fn(&mut Constraints); 3] = [
        &|job| job.features = "amd&intel".parse().unwrap(),
        &|job| job.licences = vec![(Label::new("solver"), 2)],
        &|job| job.reservation = Some(Label::new("over")),
    ];
    let jobs = constrained(&[[0, 10, 1, 10]; 3], &changes);
    let mut site = two_nodes();
    site.licences.insert("solver".into(), 1);
    let rejections = |site: &Site| Vec::from_iter(Machine::new(site).unwrap().rejections(&jobs));
    assert_eq!(rejections(&site), [Some(Rejection::Constraints), Some(Rejection::Licences), None]);
    assert_eq!(rejections(&Site::default().with_nodes(NodeGroup::new("n1", 4))), [None; 3]);
}

#[test]
fn a_qos_may_not_preempt_itself() {
    let mut site = two_nodes();
    site.qos = vec![Qos::new("a"), Qos::new("b")];
    site.qos[0].preempts.push("b".into());
    site.qos[1].preempts.push("a".into());
    assert!(Machine::new(&site).unwrap_err().to_string().contains("preempt itself"));
}
