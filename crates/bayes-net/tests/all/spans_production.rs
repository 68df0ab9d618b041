//! On systems as production runs and traces them, an answer is right or it is declined.

use bayes_net::kert::{Query, ResponseModel};
use bayes_net::spans::{
    Balance, Bound, Cause, Change, Decline, Diagnosis, HighestLoad, Known, PoolKind, Reason, Span,
    Standing, TraceModel, Verdict, WhatIf,
};
use bayes_net::{Error, Probability};

use crate::production_system::{Database, PLAIN, Production};
use crate::support::assert_near;
use crate::tracer::collect;

const REPLICAS: Production = Production { replicas: 2, workers: 2, ..PLAIN };
const CONNECTIONS: Production = Production { database: Database::Connections, ..PLAIN };
const SHARED: Production = Production { database: Database::Shared, ..PLAIN };
const TENTH: Production = Production { kept: 0.1, requests: 30_000, states_rate: true, ..PLAIN };

/// The model's means are within `tolerance` of the reruns', and its ranges hold them.
#[track_caller]
fn assert_agrees(system: &Production, model: &TraceModel, tolerance: f64) {
    for (load, scale) in [(1.0, 0.5), (1.0, 1.2), (1.2, 1.0)] {
        let outcome = model.what_if(&Change::new().load(load).scale("db", scale)).unwrap();
        let truth = Production { load, scale, ..*system }.mean();
        let range = outcome.standings[0].range();
        let [low, high] =
            range.unwrap_or_else(|| panic!("{:?}", reason(&outcome.standings[0]))).mean;
        assert_near(outcome.responses[0].as_ref().unwrap().mean() / truth, 1.0, tolerance);
        assert!((0.98 * low..1.02 * high).contains(&truth), "{truth} is not in {low} to {high}");
    }
    assert_eq!(model.what_if(&Change::new().load(1.8)).unwrap().overloaded(), ["db"]);
}

fn reason(standing: &Standing) -> Option<&Reason> {
    standing.decline().map(|decline| &decline.reason)
}

#[track_caller]
fn decline(model: &TraceModel, change: &Change) -> Decline {
    let outcome = model.what_if(change).unwrap();
    assert!(outcome.responses[0].is_none() && outcome.overloaded().is_empty());
    outcome.standings[0].decline().expect("it is declined").clone()
}

#[test]
fn named_replicas_are_balanced_as_they_were() {
    for (by_least_connections, balance) in
        [(false, Balance::AsRecorded), (true, Balance::LeastConnections)]
    {
        let system = Production { by_least_connections, ..REPLICAS };
        let model = system.fit();
        let pools = Vec::from_iter(model.pools().iter().map(|it| (it.workers, it.balance)));
        assert_eq!(pools, [(2, balance); 2]);
        assert_agrees(&system, &model, 0.04);
    }
}

#[test]
fn replicas_that_the_spans_do_not_name_are_counted() {
    for (replicas, workers, scale) in [(2, 2, 1.0), (3, 1, 0.7)] {
        let system = Production { replicas, workers, scale, names_replicas: false, ..PLAIN };
        let pool = system.fit().pools()[0].clone();
        assert_eq!(
            (pool.replicas, pool.workers, pool.balance),
            (replicas, workers, Balance::Random)
        );
    }
    // A rerun draws other replicas than the replay does, which alone moves its mean by some 5%.
    for by_least_connections in [false, true] {
        let system = Production { names_replicas: false, by_least_connections, ..REPLICAS };
        assert_agrees(&system, &system.fit(), 0.12);
    }
}

#[test]
fn a_shared_processor_is_found_and_replayed() {
    let model = SHARED.fit();
    assert_eq!((model.pools()[0].kind, model.pools()[0].workers), (PoolKind::Shared, 4));
    assert_agrees(&SHARED, &model, 0.01);

    let system = Production { database: Database::Shared, names_replicas: false, ..REPLICAS };
    let (model, expected) = (system.fit(), (PoolKind::Shared, 2, 2));
    let pool = &model.pools()[0];
    assert_eq!((pool.kind, pool.replicas, pool.workers), expected);
    assert_agrees(&system, &model, 0.12);
}

#[test]
fn a_callers_connections_are_a_pool_whether_or_not_the_callee_sends_spans() {
    for (is_silent, name) in [(false, "connections:db"), (true, "db")] {
        let system = Production { is_silent, ..CONNECTIONS };
        let model = system.fit();
        let [pool] = model.pools() else { panic!("{:?}", model.pools()) };
        assert_eq!((&*pool.service, pool.caller.as_deref(), pool.workers), ("db", Some("api"), 4));
        assert_agrees(&system, &model, 0.03);
        let outcome = model.what_if(&Change::new().workers(name, 3)).unwrap();
        let truth = Production { workers: 3, ..system }.mean();
        assert_near(outcome.responses[0].as_ref().unwrap().mean() / truth, 1.0, 0.02);
    }
}

#[test]
fn an_overloaded_consumer_holds_up_no_response() {
    let system = Production { is_consumer: true, ..PLAIN };
    let model = system.fit_knowing(&Known::new().pool("db", 4)).unwrap();
    let outcome = model.what_if(&Change::new().scale("db", 2.0)).unwrap();
    assert_eq!(outcome.overloaded(), ["db"]);
    assert_near(outcome.responses[0].as_ref().unwrap().mean(), system.mean(), 1e-6);
}

#[test]
fn a_thin_sample_is_declined_until_the_pool_is_stated() {
    let declined = decline(&TENTH.fit(), &Change::new().load(1.2));
    assert_eq!(declined.reason, Reason::ThinSample { service: "db".into() });
    assert_agrees(&TENTH, &TENTH.fit_knowing(&Known::new().pool("db", 4)).unwrap(), 0.12);
    // The cache is too small a part for any queue of its own to matter.
    let outcome = TENTH.fit().what_if(&Change::new().scale("cache", 0.5)).unwrap();
    assert!(outcome.responses[0].is_some());
}

#[test]
fn what_slows_with_load_and_fits_no_model_is_declined_with_a_bound() {
    let unstated_rate = Production { states_rate: false, requests: 50_000, ..TENTH };
    let third = Production { kept: 0.3, requests: 20_000, ..unstated_rate };
    for system in [unstated_rate, third, Production { database: Database::Stack, ..PLAIN }] {
        let model = system.fit();
        let declined = decline(&model, &Change::new().load(1.3));
        assert_eq!(declined.reason, Reason::Unexplained { service: "db".into() });
        if let Some(bound) = declined.bound {
            let truth = Production { load: 1.3, ..system }.mean();
            assert!(matches!(bound, Bound::AtLeast(least) if least.mean() < truth));
        }
    }
}

#[test]
fn a_ranking_a_query_and_an_objective_respect_a_decline() {
    let model = Production { states_rate: false, requests: 50_000, ..TENTH }.fit();
    let question = changed! { rank_factor: Some(0.5), ..WhatIf::default() };
    let study = &model.study(&question).unwrap().endpoints[0];
    assert!(study.ranking.iter().all(|it| it.service != "db") && !study.ranking.is_empty());
    let [(service, declined)] = &study.unranked[..] else { panic!("not one") };
    let Some(Bound::AtMost(most)) = &declined.bound else { panic!("no bound") };
    assert!(service == "db" && most.mean() > Production { scale: 0.5, ..PLAIN }.mean());

    let refusal = study.endpoint.query(&Query::new().scale("db", 0.5));
    assert!(matches!(refusal, Err(Error::Declined { .. })));
    let highest = model.highest_loads(&Change::new(), 0.5, Probability::P95).unwrap();
    assert_eq!(highest, [HighestLoad::AtLeast(1.0)]);
}

#[test]
fn traces_that_were_kept_for_being_slow_are_declined() {
    let model = Production { kept: 0.05, kept_above: 0.08, requests: 20_000, ..PLAIN }.fit();
    let only_slow = Production { kept: 0.0, kept_above: 0.08, requests: 20_000, ..PLAIN }.fit();
    for (model, load) in [(&model, 1.2), (&model, 3.0), (&only_slow, 1.2)] {
        let declined = decline(model, &Change::new().load(load));
        assert_eq!(
            (declined.reason, declined.bound),
            (Reason::TailSampled { seconds: 0.08 }, None)
        );
    }
}

#[test]
fn times_in_a_narrow_band_are_no_tail_sample() {
    let span = |trace: i64| {
        let duration = (49 + trace * 7 % 11) * 1_000_000;
        Span::new(trace as u128, 1, "db", "get", trace * 1_000_001_000, duration)
    };
    let model = TraceModel::fit(&collect((1..=121).map(span))).unwrap();
    let outcome = model.what_if(&Change::new().scale("db", 0.5)).unwrap();
    assert_near(outcome.responses[0].as_ref().unwrap().mean(), 0.027, 1e-9);
}

#[test]
fn a_change_that_would_reach_a_timeout_is_declined() {
    let seen = Production { timeout: 0.11, ..PLAIN }.fit();
    let stated = PLAIN.fit_knowing(&Known::new().timeout("db", 0.11)).unwrap();
    for model in [seen, stated] {
        let reason = decline(&model, &Change::new().load(1.3)).reason;
        let Reason::Timeouts { service, seconds } = reason else { panic!("{reason}") };
        assert!(service == "db" && (seconds - 0.11).abs() < 1e-6);
        assert!(model.what_if(&Change::new().scale("db", 0.5)).unwrap().responses[0].is_some());
    }
    // Where many time out already, a faster service would end that, and a replay would not.
    let model = Production { timeout: 0.05, ..PLAIN }.fit();
    assert!(matches!(
        decline(&model, &Change::new().scale("db", 0.5)).reason,
        Reason::Timeouts { .. }
    ));
}

#[test]
fn a_stated_pool_must_be_of_a_known_service_and_agree_with_the_spans() {
    let refusal = |system: Production, name, workers| {
        system.fit_knowing(&Known::new().pool(name, workers)).err()
    };
    assert!(matches!(refusal(PLAIN, "bd", 4), Some(Error::Unknown { .. })));
    assert!(matches!(refusal(PLAIN, "db", 0), Some(Error::OutOfRange { .. })));
    for (system, name, workers) in [
        (PLAIN, "db", 3),
        (PLAIN, "db", 9),
        (PLAIN, "api", 1),
        (CONNECTIONS, "connections:db", 2),
        (TENTH, "db", 1),
    ] {
        assert!(
            matches!(refusal(system, name, workers), Some(Error::Contradicted { .. })),
            "{name}"
        );
    }
    for (system, name) in [(PLAIN, "db"), (SHARED, "db"), (CONNECTIONS, "connections:db")] {
        assert_eq!(refusal(system, name, 4), None);
    }
    for workers in [25, 1_000_000] {
        assert_eq!(refusal(TENTH, "api", workers), None);
    }
}

#[test]
fn plain_queues_are_not_declined() {
    for seed in 2..14 {
        let workers = 1 + seed as usize % 6;
        let scale = workers as f64 / 4.0;
        let model = Production { seed, workers, scale, requests: 1500, ..PLAIN }.fit();
        let outcome = model.what_if(&Change::new().load(1.2)).unwrap();
        assert_eq!((reason(&outcome.standings[0]), model.pools()[0].workers), (None, workers));
    }
}

#[test]
fn a_slow_database_is_blamed_and_not_the_caller_whose_connections_it_fills() {
    for system in [CONNECTIONS, Production { is_silent: true, ..CONNECTIONS }, SHARED] {
        let incident = Production { scale: 1.35, seed: 2, ..system };
        let found = Diagnosis::new(&system.fit(), &incident.fit()).unwrap().suspects;
        let blamed =
            Vec::from_iter(found.iter().filter(|it| it.significant).map(|it| &*it.service));
        assert_eq!(blamed, ["db"]);
    }
}

#[test]
fn a_small_service_that_slows_is_found_beside_a_queue_that_swings() {
    for seed in 0..6 {
        let incident = Production { seed: seed + 10, cache: 0.005, ..PLAIN }.fit();
        let found = Diagnosis::new(&Production { seed, ..PLAIN }.fit(), &incident).unwrap();
        assert_eq!(found.suspects.first().map(|it| &*it.service), Some("cache"), "{seed}");
    }
}

#[test]
fn rare_stalls_are_found_and_steady_ones_are_no_change() {
    let [normal, stalling, still] = [(1, 0.0), (2, 0.01), (3, 0.01)]
        .map(|(seed, stalls)| Production { seed, stalls, ..PLAIN }.fit());
    let suspect = &Diagnosis::new(&normal, &stalling).unwrap().suspects[0];
    assert_eq!(
        (&*suspect.service, suspect.cause, suspect.significant),
        ("cache", Cause::Stalls, true)
    );
    let stalls = suspect.stalls.unwrap();
    assert_near(stalls.share.incident, 0.01, 0.004);
    assert_near(stalls.length, 0.2, 0.005);
    assert_eq!(Diagnosis::new(&stalling, &still).unwrap().verdict(), Verdict::Unchanged);
}
