//! Pools, the usable share of a machine, and reservations by amount.

use predict_core::jobs::{Job, Label, Resource, Seconds};
use proptest::prelude::*;
use sched_sim::policy::SitePolicy;
use sched_sim::site::{NodeGroup, Outage, OutageKind, Partition, Site};
use sched_sim::{Machine, Rejection};

use crate::sites::on;
use crate::support::{ESTIMATES, POLICIES, PROCS, jobs, policy, run, seeded, starts, workloads};

fn site_of(group: NodeGroup) -> Site {
    let mut site = Site::default().with_nodes(group);
    let scheduler = &mut site.scheduler;
    (scheduler.backfill_interval, scheduler.backfill_resolution) = (Seconds::ONE, Seconds::ONE);
    site
}

fn under_site(jobs: &[Job], site: &Site) -> Vec<Option<i64>> {
    starts(&run(jobs, on(site), SitePolicy::default(), "requested"))
}

#[test]
fn a_job_beyond_the_usable_share_takes_all_of_it_and_one_beyond_the_pool_is_rejected() {
    let mut site = site_of(NodeGroup::pool("main", 10));
    site.nodes[0].usable = Some(0.8);
    let mut jobs =
        jobs(&[[0, 100, 5, 100], [0, 100, 4, 100], [0, 100, 10, 100], [0, 100, 11, 100]]);
    jobs[0].submission = jobs[0].submission.clone().with_nodes(5).with_amount(Resource::GPUS, 1);
    let schedule = run(&jobs, on(&site), SitePolicy::default(), "requested");
    assert_eq!(starts(&schedule), [Some(0), Some(101), Some(201), None]);
    assert_eq!(schedule.run(2).unwrap().procs, 8);
    assert!(schedule.rejections().eq([(3, Rejection::TooLarge)]));
}

#[test]
fn the_last_of_real_nodes_are_not_usable() {
    let mut site = site_of(NodeGroup::new("c[1-4]", 2));
    site.nodes[0].usable = Some(0.5);
    assert_eq!(under_site(&jobs(&[[0, 100, 2, 100]; 3]), &site), [0, 0, 101].map(Some));
}

#[test]
fn gpus_are_reserved_as_well_as_cpus() {
    let site = site_of(NodeGroup::pool("main", 64).with_resource("gpu", 4));
    let mut jobs = jobs(&[
        [0, 100, 1, 100],
        [10, 100, 1, 100],
        [20, 500, 1, 500],
        [20, 50, 1, 50],
        [20, 500, 1, 500],
    ]);
    for (job, gpus) in jobs.iter_mut().zip([2, 4, 1, 1, 0]) {
        job.submission = job.submission.clone().with_amount(Resource::gpu("a100"), gpus);
    }
    // The long job with a GPU would delay the second. The short one and the one with none do not.
    assert_eq!(under_site(&jobs, &site), [0, 101, 201, 21, 21].map(Some));
}

#[test]
fn only_so_many_jobs_hold_reservations() {
    let jobs = jobs(&[
        [0, 100, 6, 100],
        [5, 100, 8, 100],
        [5, 100, 10, 100],
        [5, 900, 2, 900],
        [5, 900, 4, 900],
    ]);
    let starts_with = |reservations| {
        let mut site = site_of(NodeGroup::pool("main", 10));
        site.scheduler.reservations = reservations;
        under_site(&jobs, &site)[3].unwrap()
    };
    assert_eq!([None, Some(2), Some(1)].map(starts_with), [302, 302, 6]);
}

#[test]
fn a_pool_drains_before_an_outage_and_grows_when_a_part_is_added() {
    let mut later = NodeGroup::pool("later", 4);
    later.added = Some(Seconds::DAY * 30);
    let site = site_of(NodeGroup::pool("main", 4)).with_nodes(later).with_outage(Outage::new(
        "ALL",
        Seconds::new(100)..Seconds::new(200),
        OutageKind::Planned,
    ));
    let month = 30 * 86_400;
    let jobs = jobs(&[[0, 10, 4, 150], [5, 10, 4, 50], [month, 10, 6, 10], [month, 10, 2, 10]]);
    assert_eq!(under_site(&jobs, &site), [200, 5, month, month].map(Some));
}

#[test]
fn pools_are_not_mixed_with_nodes_and_a_share_is_at_most_one() {
    let fault = |site: &Site| Machine::new(site).unwrap_err().to_string();
    assert!(
        fault(&site_of(NodeGroup::pool("a", 4)).with_nodes(NodeGroup::new("b", 4)))
            .contains("only pools")
    );
    assert!(fault(&site_of(NodeGroup::pool("a[1-2]", 4))).contains("one name"));
    for share in [0.0, 1.5, f64::NAN] {
        let mut site = site_of(NodeGroup::pool("a", 4));
        site.nodes[0].usable = Some(share);
        assert!(fault(&site).contains("usable"));
    }
}

proptest! {
    #![proptest_config(seeded(48))]

    #[test]
    fn a_pool_is_scheduled_as_nodes_of_one_cpu_are(jobs in workloads(1)) {
        let [pool, nodes] = [NodeGroup::pool("all", PROCS), NodeGroup::new("n[1-8]", 1)].map(site_of);
        for name in ["site", "fcfs", "easy", "predictive"] {
            let [on_pool, on_nodes] = [&pool, &nodes].map(|site| starts(&run(&jobs, on(site), policy(name), "last-two")));
            prop_assert_eq!(on_pool, on_nodes, "{}", name);
        }
    }

    #[test]
    fn no_policy_overfills_a_pool(mut jobs in workloads(0), usable in 0.3..1.0_f64) {
        let mut site = site_of(NodeGroup::pool("a", PROCS))
            .with_nodes(NodeGroup::pool("b", PROCS).with_resource("gpu", 3))
            .with_partition(Partition::new("a", "a"))
            .with_partition(Partition::new("b", "b"));
        site.nodes[1].usable = Some(usable);
        for job in jobs.iter_mut().step_by(2) {
            job.submission = job.submission.clone().with_amount(Resource::GPUS, 1);
            job.submission.queue = Some(Label::new("b"));
        }
        for (name, estimates) in POLICIES.iter().chain(&["site"]).zip(ESTIMATES.iter().cycle()) {
            let schedule = run(&jobs, on(&site), policy(name), estimates);
            prop_assert!(schedule.rejections().all(|(index, _)| jobs[index].submission.procs > PROCS));
            let with_gpus: Vec<_> = schedule.segments().filter(|one| one.index % 2 == 0).collect();
            for now in with_gpus.iter().map(|one| one.start) {
                let running = with_gpus.iter().filter(|one| (one.start..one.end).contains(&now));
                prop_assert!(running.clone().count() as f64 <= (3.0 * usable).round(), "{}", name);
                prop_assert!(f64::from(running.map(|one| one.procs).sum::<u32>()) <= (8.0 * usable).round());
            }
        }
    }
}
