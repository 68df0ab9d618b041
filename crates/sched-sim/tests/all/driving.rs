//! Simulations that are driven from outside.

use predict_core::RuntimePredictor;
use predict_core::jobs::{
    Dependency, Forecast, Job, JobId, LastTwo, Outcome, Requested, Seconds, Submission,
};
use proptest::prelude::*;
use proptest::sample::{Index, select};
use sched_sim::policy::{Backfilling, Manual, SitePolicy};
use sched_sim::site::{NodeGroup, Site};
use sched_sim::{
    Error, EventKind, Fate, OwnedSimulation, Policy, Rejection, Schedule, Settings, Simulation,
    Unwatched,
};

use crate::sites::*;
use crate::support::*;

/// All that a schedule says, in a form that can be compared.
fn described(schedule: &Schedule<'_>) -> String {
    let placed = schedule.segments().map(|segment| (segment, schedule.nodes_of(segment)));
    let (runs, rejections) =
        (Vec::from_iter(schedule.runs()), Vec::from_iter(schedule.rejections()));
    format!("{runs:?} {:?} {rejections:?} {:?}", Vec::from_iter(placed), schedule.metrics())
}

fn nodes(names: &str, cpus: u32) -> Settings {
    on(&Site::default().with_nodes(NodeGroup::new(names, cpus)))
}

/// A simulation of `rows`, run up to `time`.
fn at(
    time: i64,
    rows: &[[i64; 4]],
    settings: Settings,
    name: &str,
) -> OwnedSimulation<Box<dyn Policy>, Requested> {
    let mut simulation =
        Simulation::new(&jobs(rows), settings, policy(name), Requested).unwrap().into_owned();
    simulation.run_until(Seconds::new(time)).unwrap();
    simulation
}

fn ends(schedule: &Schedule<'_>) -> Vec<(i64, Fate)> {
    schedule.runs().map(|run| (run.end.whole(), run.fate)).collect()
}

/// Panics unless each job is submitted, and then started and finished, or withdrawn.
#[derive(Debug, Default)]
struct Strict {
    has_started: std::collections::BTreeMap<JobId, bool>,
}

impl RuntimePredictor for Strict {
    fn forecast(&self, job: &Submission) -> Option<Forecast> {
        Forecast::point(job.limit()?.as_f64() / 2.0)
    }

    fn on_submit(&mut self, job: &Submission) -> Option<Forecast> {
        assert_eq!(self.has_started.insert(job.id, false), None);
        self.forecast(job)
    }

    fn on_start(&mut self, job: &Submission, _: Seconds) {
        assert_eq!(self.has_started.insert(job.id, true), Some(false));
    }

    fn on_finish(&mut self, job: &Submission, _: &Outcome, _: Seconds) {
        assert_eq!(self.has_started.remove(&job.id), Some(true));
    }

    fn on_withdraw(&mut self, job: &Submission, _: Seconds) {
        assert!(self.has_started.remove(&job.id).is_some());
    }
}

#[derive(Clone, Debug)]
enum Action {
    Wait(i64),
    Step,
    Cancel(Index),
    Limit(Index, i64),
    Resize(Index, u32),
    Hold(Index, Option<Seconds>),
    Depend(Index, Index),
    Start(Index),
    Copy(Index, i64),
    Drain(&'static str, bool),
}

fn actions() -> impl Strategy<Value = Vec<Action>> {
    let (job, times) = (any::<Index>, vec![None, Some(Seconds::HOUR), Some(Seconds::NEVER)]);
    let action = prop_oneof![
        4 => (0..6_i64).prop_map(Action::Wait),
        2 => Just(Action::Step),
        1 => job().prop_map(Action::Cancel),
        2 => (job(), 0..16_i64).prop_map(|(job, units)| Action::Limit(job, units)),
        1 => (job(), 0..12_u32).prop_map(|(job, procs)| Action::Resize(job, procs)),
        1 => (job(), select(times)).prop_map(|(job, time)| Action::Hold(job, time)),
        1 => (job(), job()).prop_map(|(job, parent)| Action::Depend(job, parent)),
        2 => job().prop_map(Action::Start),
        1 => (job(), -1..4_i64).prop_map(|(job, units)| Action::Copy(job, units)),
        2 => (select(vec!["s1", "b[1-2]", "s[1-3]", "ALL", "zz"]), any::<bool>())
            .prop_map(|(nodes, drains)| Action::Drain(nodes, drains)),
    ];
    prop::collection::vec(action, 0..60)
}

fn act(
    simulation: &mut Simulation<'_, impl Policy, Strict>,
    action: &Action,
    log: &[Job],
) -> Result<(), Error> {
    let (cluster, now) = (simulation.cluster(), simulation.cluster().now());
    // Jobs at work are named far more often than the others.
    let active =
        Vec::from_iter(cluster.waiting().chain(cluster.running()).map(|job| job.submission.id));
    let ids = [active.repeat(8), log.iter().map(|job| job.submission.id).collect()].concat();
    match *action {
        Action::Wait(units) => simulation.run_until(now + Seconds::new(units * UNIT)),
        Action::Step => simulation.step_before(now + Seconds::HOUR).map(drop),
        Action::Cancel(job) => simulation.cancel(*job.get(&ids)),
        Action::Limit(job, units) => simulation
            .change(*job.get(&ids), |job| job.requested_time = Some(Seconds::new(units * UNIT))),
        Action::Resize(job, procs) => simulation.change(*job.get(&ids), |job| job.procs = procs),
        Action::Hold(job, time) => simulation.change(*job.get(&ids), |job| job.eligible = time),
        Action::Depend(job, parent) => simulation.change(*job.get(&ids), |job| {
            *job = job
                .clone()
                .without_dependencies()
                .with_dependency(Dependency::after_success(*parent.get(&ids)));
        }),
        Action::Start(job) => match Vec::from_iter(cluster.waiting().map(|job| job.ticket)) {
            waiting if waiting.is_empty() => Ok(()),
            waiting => simulation.start(*job.get(&waiting)),
        },
        Action::Copy(job, units) => {
            let mut job = job.get(log).clone();
            job.submission.time = now + Seconds::new(units * UNIT);
            job.submission.id.0 += 1_000;
            simulation.submit(job)
        }
        Action::Drain(nodes, true) => simulation.drain(nodes),
        Action::Drain(nodes, false) => simulation.undrain(nodes),
    }
}

/// Nodes of several kinds, nodes that amount to a pool, or a pool.
fn machines() -> impl Strategy<Value = Settings> {
    let even = Site::default()
        .with_nodes(NodeGroup::new("s[1-10]", 1))
        .with_nodes(NodeGroup::new("b[1-2]", 1));
    prop_oneof![3 => sites(2).prop_map(|site| on(&site)), 2 => rich_sites(1).prop_map(|site| on(&site)), 1 => Just(on(&even)), 1 => Just(Settings::new(12))]
}

proptest! {
    #![proptest_config(seeded(1_000))]

    #[test]
    fn a_simulation_that_is_fed_job_by_job_gives_the_schedule_of_the_whole_log(
        settings in machines(),
        jobs in prop_oneof![node_jobs(0), linked_jobs(0), constrained_jobs(linked_jobs(0))],
        name in select(&ON_NODES[..]),
        notice in select(vec![0, 0, 1, 10 * UNIT]),
    ) {
        prop_assume!(name != "site" || settings.machine.is_some());
        let start = jobs[0].submission.time;
        let mut fed = Simulation::starting_at(start, settings.clone(), policy(name), LastTwo::default()).unwrap();
        for job in &jobs {
            fed.run_until(job.submission.time - Seconds::new(notice)).unwrap();
            fed.submit(job.clone()).unwrap();
        }
        let whole = run(&jobs, settings, policy(name), "last-two");
        prop_assert_eq!(described(&fed.run(&mut Unwatched).unwrap()), described(&whole));
    }

    #[test]
    fn any_actions_leave_a_possible_schedule_and_refused_ones_leave_no_trace(
        settings in machines(),
        jobs in prop_oneof![linked_jobs(0), constrained_jobs(linked_jobs(0))],
        name in select(&ON_NODES[..]),
        actions in actions(),
    ) {
        prop_assume!(name != "site" || settings.machine.is_some());
        let new = || Simulation::new(&jobs, settings.clone(), policy(name), Strict::default()).unwrap();
        let (mut all, mut accepted) = (new(), new());
        for action in &actions {
            if act(&mut all, action, &jobs).is_ok() {
                act(&mut accepted, action, &jobs).unwrap();
            }
        }
        let (schedule, _, predictor) = all.finish(&mut Unwatched).unwrap();
        prop_assert!(predictor.has_started.is_empty());
        prop_assert_eq!(described(&schedule), described(&accepted.run(&mut Unwatched).unwrap()));
        prop_assert_eq!(schedule.runs().count() + schedule.rejections().count(), schedule.wait_causes().len());
        prop_assert!(schedule.jobs().is_sorted_by_key(|job| job.submission.time));
        prop_assert!(schedule.runs().all(|run| run.job.submission.earliest_start() <= run.start && run.queued <= run.start));
        let mut busy_until = vec![Seconds::ZERO; schedule.procs() as usize];
        for (segment, ranges) in schedule.placements() {
            prop_assert_eq!(ranges.iter().map(|range| range.len()).sum::<usize>(), segment.procs as usize);
            for processor in ranges.into_iter().flatten() {
                prop_assert!(busy_until[processor as usize] <= segment.start, "a processor is shared");
                busy_until[processor as usize] = segment.end;
            }
        }
    }

    #[test]
    fn no_job_starts_on_a_drained_node(
        site in sites(1),
        jobs in node_jobs(0),
        name in select(&ON_NODES[..]),
        (from, length) in (0..30_i64, 1..30_i64),
    ) {
        let mut simulation = Simulation::new(&jobs, on(&site), policy(name), Requested).unwrap();
        let time = Seconds::new(from * UNIT)..Seconds::new((from + length) * UNIT);
        simulation.run_until(time.start).unwrap();
        simulation.drain("s[1-3],b1").unwrap();
        simulation.undrain("s1").unwrap();
        simulation.run_until(time.end).unwrap();
        simulation.undrain("ALL").unwrap();
        let schedule = simulation.run(&mut Unwatched).unwrap();
        for segment in schedule.segments().filter(|segment| time.contains(&segment.start)) {
            prop_assert!(schedule.nodes_of(segment).unwrap().nodes().all(|(node, _)| !(1..=3).contains(&node)));
        }
        if site.outages.is_empty() {
            prop_assert!(schedule.rejections().eq(run(&jobs, on(&site), policy(name), "requested").rejections()));
        }
    }

    #[test]
    fn starting_the_head_at_each_decision_is_first_come_first_served(settings in machines(), jobs in linked_jobs(0)) {
        let mut driven = Simulation::new(&jobs, settings.clone(), Manual, Requested).unwrap();
        let head = |driven: &Simulation<'_, _, _>| driven.cluster().waiting().next().map(|job| job.ticket);
        while driven.run_to_decision(Seconds::NEVER).unwrap() {
            while head(&driven).is_some_and(|head| driven.start(head).is_ok()) {}
        }
        let whole = run(&jobs, settings, policy("fcfs"), "requested");
        prop_assert_eq!(described(&driven.run(&mut Unwatched).unwrap()), described(&whole));
    }

    #[test]
    fn copies_go_on_as_the_original(site in sites(2), jobs in linked_jobs(0), units in 0..60_i64) {
        let (given, fed) = jobs.split_at(jobs.len().div_ceil(2));
        let mut original = Simulation::new(given, on(&site), SitePolicy::default(), Requested).unwrap();
        fed.iter().for_each(|job| original.submit(job.clone()).unwrap());
        original.run_until(Seconds::new(units * UNIT)).unwrap();
        let (clone, owned) = (original.clone(), original.clone().into_owned());
        drop(original);
        let elsewhere = std::thread::spawn(move || owned.run(&mut Unwatched).unwrap()).join().unwrap();
        let whole = described(&run(&jobs, on(&site), policy("site"), "requested"));
        prop_assert_eq!(&described(&clone.run(&mut Unwatched).unwrap()), &whole);
        prop_assert_eq!(&described(&elsewhere), &whole);
    }
}

#[test]
fn a_simulation_can_be_shared_between_threads() {
    fn is_shareable<T: Send + Sync + Clone + 'static>() {}
    is_shareable::<OwnedSimulation<SitePolicy, LastTwo>>();
    is_shareable::<OwnedSimulation<Backfilling, Requested>>();
}

#[test]
fn a_job_submitted_into_a_log_takes_its_turn_by_time() {
    let mut simulation = at(5, &[[0, 100, 1, 100], [20, 100, 1, 100]], nodes("n1", 1), "site");
    let mut extra = jobs(&[[10, 100, 1, 100]]).remove(0);
    extra.submission.id = JobId(7);
    simulation.submit(extra).unwrap();
    let schedule = simulation.run(&mut Unwatched).unwrap();
    assert!(schedule.runs().map(|run| (run.job.submission.id.0, run.start.whole())).eq([
        (0, 0),
        (7, 101),
        (1, 201)
    ]));
}

#[test]
fn cancelling_frees_the_machine_and_dooms_dependents() {
    for name in POLICIES {
        let mut simulation = at(
            10,
            &[
                [0, 100, 1, 100],
                [0, 100, 1, 100],
                [0, 100, 1, 100],
                [0, 100, 1, 100],
                [50, 9, 1, 9],
            ],
            Settings::new(1),
            name,
        );
        let after_first = Dependency::after_success(JobId(0));
        simulation.change(JobId(3), |job| *job = job.clone().with_dependency(after_first)).unwrap();
        [4, 1, 0].into_iter().for_each(|id| simulation.cancel(JobId(id)).unwrap());
        let events = Vec::from_iter(
            std::iter::from_fn(|| simulation.step_before(Seconds::new(11)).unwrap())
                .map(|event| event.kind),
        );
        use EventKind::*;
        assert!(
            matches!(
                events[..],
                [Changed(_), Rejected(_), Ended(_, Fate::Cancelled), Rejected(_), Pass, Started(_)]
            ),
            "{name}: {events:?}"
        );
        let schedule = simulation.run(&mut Unwatched).unwrap();
        assert_eq!(ends(&schedule), [(10, Fate::Cancelled), (110, Fate::Finished)], "{name}");
        assert!(schedule.rejections().eq([(1, Rejection::Cancelled), (3, Rejection::Dependency)]));
    }
}

#[test]
fn a_changed_job_keeps_its_place_and_a_released_one_goes_to_the_back() {
    let rows = [[0, 100, 2, 100], [1, 10, 2, 10], [2, 10, 2, 10], [3, 10, 2, 10]];
    let mut simulation = at(10, &rows, Settings::new(2), "fcfs");
    simulation.change(JobId(1), |job| job.eligible = Some(Seconds::NEVER)).unwrap();
    simulation.change(JobId(2), |job| job.procs = 1).unwrap();
    simulation.run_until(Seconds::new(20)).unwrap();
    simulation.change(JobId(1), |job| job.eligible = None).unwrap();
    let schedule = simulation.run(&mut Unwatched).unwrap();
    let runs = schedule.runs().map(|run| (run.queued.whole(), run.start.whole(), run.procs));
    assert!(runs.eq([(0, 0, 2), (20, 120, 2), (2, 100, 1), (3, 110, 2)]));
}

#[test]
fn a_running_job_ends_by_its_new_limit() {
    use Fate::*;
    for (limit, end) in
        [(500, (200, Finished)), (150, (150, KilledAtRequest)), (20, (50, KilledAtRequest))]
    {
        let mut simulation = at(50, &[[0, 200, 1, 100]], Settings::new(1), "easy");
        simulation.change(JobId(0), |job| job.requested_time = Some(Seconds::new(limit))).unwrap();
        assert_eq!(ends(&simulation.run(&mut Unwatched).unwrap()), [end]);
    }
}

#[test]
fn jobs_wait_for_what_may_yet_come_from_outside_until_the_run_is_finished() {
    let mut simulation =
        at(0, &[[0, 10, 2, 10], [0, 10, 1, 10], [0, 10, 1, 10]], nodes("n[1-2]", 1), "fcfs");
    simulation.drain("n2").unwrap();
    simulation.change(JobId(2), |job| job.eligible = Some(Seconds::NEVER)).unwrap();
    simulation.run_until(Seconds::DAY).unwrap();
    assert_eq!(simulation.cluster().queue_length(), 2);
    let schedule = simulation.run(&mut Unwatched).unwrap();
    assert!(schedule.rejections().eq([(0, Rejection::Outage), (2, Rejection::Held)]));
}

#[test]
fn a_policy_that_wakes_itself_does_not_run_the_clock_on_for_a_stranded_job() {
    let mut simulation = at(0, &[[0, 10, 2, 10], [0, 10, 1, 10]], nodes("n[1-2]", 1), "site");
    simulation.drain("n2").unwrap();
    while simulation.run_to_decision(Seconds::NEVER).unwrap() {}
    assert!(simulation.cluster().now() < Seconds::HOUR);
    let schedule = simulation.run(&mut Unwatched).unwrap();
    assert!(schedule.rejections().eq([(0, Rejection::Outage)]));
}

#[test]
fn impossible_actions_are_refused() {
    let mut simulation =
        at(50, &[[0, 10, 1, 10], [0, 100, 2, 100], [20, 10, 1, 10]], Settings::new(2), "fcfs");
    let mut late = jobs(&[[49, 10, 1, 10]]).remove(0);
    assert!(matches!(simulation.submit(late.clone()), Err(Error::InThePast { .. })));
    (late.submission.id, late.submission.time) = (JobId(2), Seconds::HOUR);
    assert_eq!(simulation.submit(late), Err(Error::DuplicateJob(JobId(2))));
    assert_eq!(simulation.cancel(JobId(0)), Err(Error::NoSuchJob(JobId(0))));
    assert_eq!(simulation.cancel(JobId(9)), Err(Error::NoSuchJob(JobId(9))));
    assert!(matches!(simulation.change(JobId(1), |job| job.procs = 1), Err(Error::Change { .. })));
    assert!(matches!(simulation.change(JobId(2), |job| job.id.0 = 5), Err(Error::Change { .. })));
    let too_large = Error::WouldBeRejected { job: JobId(2), reason: Rejection::TooLarge };
    assert_eq!(simulation.change(JobId(2), |job| job.procs = 3), Err(too_large));
    let head = simulation.cluster().waiting().next().unwrap().ticket;
    assert!(matches!(simulation.start(head), Err(Error::TooFewProcessors { .. })));
    assert_eq!(simulation.drain("n1"), Err(Error::NoMachine));
    assert_eq!(starts(&simulation.run(&mut Unwatched).unwrap()), [0, 10, 110].map(Some));

    let error = at(0, &[], nodes("n1", 1), "easy").drain("n[1-2]").unwrap_err();
    assert!(matches!(&error, Error::NodeList(fault) if fault.contains("n2")), "{error}");
}
