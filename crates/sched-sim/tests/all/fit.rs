//! Sites that are fitted to the logs of known ones.

use predict_core::Cancelled;
use predict_core::jobs::{Job, Label, Seconds};
use sched_sim::fit::{Agreement, Fit, Fitted, Obstacle, Suspect};
use sched_sim::logged::why_jobs_waited;
use sched_sim::policy::SitePolicy;
use sched_sim::site::{NodeGroup, Outage, OutageKind, Site, User};
use sched_sim::workload::Demonstration;
use sched_sim::{Error, Machine, Unwatched, Workload};

use crate::sites::on;
use crate::support::run;

const USERS: [&str; 3] = ["ada", "bob", "cy"];

fn names(label: Label) -> Option<String> {
    USERS
        .into_iter()
        .chain(["short", "long"])
        .find(|name| Label::new(name) == label)
        .map(String::from)
}

/// Jobs of up to 8 CPUs, one every 20 minutes, that keep about 20 CPUs busy.
fn steady(days: i64) -> Vec<Job> {
    let random = |at: i64, salt: u64, below: u64| {
        (Label::from_number(at as u64).and(salt).get() % below) as i64
    };
    let row = |at| {
        [
            at * 1_200 + random(at, 0, 1_000),
            600 + random(at, 1, 9_600),
            1 + random(at, 2, 8),
            10_800,
        ]
    };
    let mut jobs = crate::support::jobs(&(0..days * 72).map(row).collect::<Vec<_>>());
    for (job, queue) in jobs.iter_mut().zip(["short", "long"].iter().cycle()) {
        job.submission.queue = Some(Label::new(queue));
    }
    jobs
}

fn pool(cpus: u32) -> Site {
    Site::default().with_nodes(NodeGroup::pool("main", cpus))
}

fn log_of(site: &Site, mut jobs: Vec<Job>) -> Vec<Job> {
    let waits: Vec<_> = run(&jobs, on(site), SitePolicy::default(), "requested")
        .runs()
        .map(|run| run.wait())
        .collect();
    assert_eq!(waits.len(), jobs.len());
    jobs.iter_mut().zip(waits).for_each(|(job, wait)| job.outcome.wait = Some(wait));
    jobs
}

fn fit(jobs: &[Job]) -> Fitted {
    Fit::default().with_names(&names).run(jobs, &mut Unwatched).unwrap()
}

fn agreement(jobs: &[Job], site: &Site) -> Agreement {
    Agreement::of(&run(jobs, on(site), SitePolicy::default(), "requested"))
}

#[test]
fn queues_that_share_a_machine_get_one_pool_with_its_outage() {
    let time = Seconds::DAY * 10..Seconds::DAY * 11;
    let log = log_of(
        &pool(26).with_outage(Outage::new("ALL", time.clone(), OutageKind::Planned)),
        steady(30),
    );
    let fitted = fit(&log);
    let site = fitted.machine.site();
    assert_eq!((site.nodes.len(), site.nodes[0].cpus, site.partitions.len()), (1, 26, 2));
    let [outage] = &site.outages[..] else { panic!("{:?}", site.outages) };
    assert!(
        (outage.from - time.start).whole().abs() < 3_600
            && (outage.until.unwrap() - time.end).whole() < 60
    );
    assert_eq!(outage.kind, OutageKind::Planned);

    // What the fit says of itself is what a replay of its description gives.
    let replayed = agreement(&log, site);
    assert_eq!(fitted.agreement.as_ref(), Some(&replayed));
    assert!(replayed.error_by_period < 0.15 && Obstacle::of(&log, &replayed).is_none());
}

#[test]
fn partitions_with_hardware_of_their_own_get_a_pool_each() {
    let log = Demonstration::new(2_500, 1).unwrap();
    let fitted =
        Fit::default().with_names(&|label| log.name(label)).run(&log.jobs, &mut Unwatched).unwrap();
    let site = fitted.machine.site();
    assert!(
        site.partitions
            .iter()
            .map(|one| (&*one.name, &*one.nodes))
            .eq([("cpu", "pool1"), ("gpu", "pool2")])
    );
    assert!((240..=280).contains(&site.nodes[0].cpus) && site.nodes[0].resources.is_empty());
    assert!((16..=17).contains(&site.nodes[1].resources["gpu"]));
    assert!(fitted.agreement.unwrap().is_close());
}

#[test]
fn a_lasting_change_of_size_is_found_and_a_short_one_is_not() {
    let with_more = |time: std::ops::Range<i64>| {
        let mut more = NodeGroup::pool("more", 8);
        (more.added, more.removed) =
            (Some(Seconds::DAY * time.start), Some(Seconds::DAY * time.end));
        fit(&log_of(&pool(24).with_nodes(more), steady(130))).machine.site().nodes.clone()
    };
    let nodes = with_more(65..1_000);
    assert_eq!((nodes.len(), nodes[0].cpus, nodes[1].cpus, nodes[1].removed), (2, 24, 8, None));
    assert!((nodes[1].added.unwrap() - Seconds::DAY * 65).whole().abs() <= 86_400);
    for group in with_more(60..67) {
        let lasted = group.removed.unwrap_or(Seconds::DAY * 130) - group.added.unwrap_or_default();
        assert!(lasted >= Seconds::DAY * 56, "{group:?}");
    }
}

#[test]
fn a_limit_on_a_user_is_found() {
    let mut site = pool(64);
    site.users.push(User::new("bob", None));
    site.users[0].limits.total.insert("jobs".into(), 2);
    let fitted = fit(&log_of(&site, steady(20)));
    assert_eq!(fitted.machine.site().users, site.users);
}

#[test]
fn a_configuration_gets_only_what_it_lacks() {
    let nodes = |list| Site::default().with_nodes(NodeGroup::new(list, 1));
    let configured = Machine::new(&nodes("n[1-32]")).unwrap();
    let completed = |real: &Site| {
        let fit = Fit::default().with_configuration(&configured);
        fit.run(&log_of(real, steady(20)), &mut Unwatched).unwrap()
    };
    assert_eq!(completed(configured.site()).machine.site(), configured.site());

    let time = Seconds::DAY * 5..Seconds::DAY * 6;
    let fitted =
        completed(&nodes("n[1-24]").with_outage(Outage::new("ALL", time, OutageKind::Planned)));
    let site = fitted.machine.site();
    assert_eq!((site.outages.len(), &site.priority), (1, &configured.site().priority));
    assert!((0.7..0.8).contains(&site.nodes[0].usable.unwrap()), "{site:?}");
    assert!(fitted.agreement.unwrap().is_close());
}

#[test]
fn a_site_of_the_first_half_fails_on_a_second_half_that_differs() {
    let held_out = |site: &Site| {
        Fit::default().hold_out(&log_of(site, steady(40)), &mut Unwatched).unwrap().unwrap()
    };
    let mut more = NodeGroup::pool("more", 16);
    more.added = Some(Seconds::DAY * 20);
    let (same, grown) = (held_out(&pool(26)), held_out(&pool(26).with_nodes(more)));
    assert!(same.is_close() && same.jobs.abs_diff(20 * 72) < 5, "{same:?}");
    assert!(grown.ratio() > 3.0);
}

#[test]
fn what_cannot_be_judged_is_named_with_its_likely_cause() {
    let obstacle = |jobs: &[Job], cpus| Obstacle::of(jobs, &agreement(jobs, &pool(cpus)));
    let log = log_of(&pool(24), steady(20));
    assert_eq!(obstacle(&steady(20), 24), Some(Obstacle::NoWaits));
    assert!(matches!(obstacle(&log[..100], 24), Some(Obstacle::TooFewJobs { jobs: 100, .. })));
    assert!(matches!(
        obstacle(&log_of(&pool(999), steady(20)), 999),
        Some(Obstacle::HardlyWaiting { .. })
    ));
    let mut long = log.clone();
    long.iter_mut().for_each(|job| job.outcome.runtime = Seconds::DAY * 5);
    assert!(matches!(obstacle(&long, 9_999), Some(Obstacle::TooShort { .. })));
    assert_eq!([24, 48].map(|cpus| obstacle(&log, cpus)), [None, Some(Obstacle::Mismatch)]);

    let likeliest = |cpus| {
        let schedule = run(&log, on(&pool(cpus)), SitePolicy::default(), "requested");
        let waited = why_jobs_waited(&log, schedule.machine().unwrap());
        Suspect::of(&schedule, &Agreement::of(&schedule), &waited)[0]
    };
    assert!(matches!(likeliest(48), Suspect::RoomLeftIdle(0.99..)));
    assert!(matches!(likeliest(21), Suspect::TooSmall(_)));
    assert!(matches!(likeliest(4), Suspect::Rejected(0.4..)));
}

#[test]
fn a_log_without_waits_gives_a_size_and_no_more() {
    let jobs = Workload { jobs: 300, ..Workload::default() }.generate().unwrap();
    let fitted = Fit::default().with_stated_procs(256).run(&jobs, &mut Unwatched).unwrap();
    assert_eq!((fitted.machine.procs(), fitted.agreement), (256, None));
    assert!(matches!(Fit::default().run(&[], &mut Unwatched), Err(Error::Parameter { .. })));
    let cancelled = Fit::default().run(&jobs, &mut |_, _| Err(Cancelled));
    assert!(matches!(cancelled, Err(Error::Cancelled(_))));
}

#[test]
fn the_schedule_that_a_fit_keeps_is_that_of_replaying_its_site() {
    let log = Demonstration::new(3_000, 0).unwrap();
    let (fitted, kept) = Fit::default().run_and_keep_schedule(&log.jobs, &mut Unwatched).unwrap();
    let replayed = run(&log.jobs, on(fitted.machine.site()), SitePolicy::default(), "requested");
    assert!(kept.unwrap().runs().eq(replayed.runs()));

    let with_feedback = Fit::default().with_feedback();
    assert!(with_feedback.run_and_keep_schedule(&log.jobs, &mut Unwatched).unwrap().1.is_none());
}
