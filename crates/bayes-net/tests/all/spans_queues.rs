use bayes_net::kert::{Query, ResponseModel};
use bayes_net::spans::{Bound, Change, HighestLoad, QueuePlace, Reason, SamplingRate, TraceModel};
use bayes_net::{Error, Probability};

use crate::queueing_system::{Network, Service, service, store};
use crate::support::assert_near;
use crate::tracer::{System, call, collect, shop};

/// One service, whose calls take 100 ms.
fn single(workers: usize, spread: Option<f64>, rate: f64) -> Network {
    let only = Service { spread, ..service("db", 100.0).workers(workers) };
    Network { requests: 40_000, ..Network::new(rate, [only]) }
}

fn pools(model: &TraceModel) -> Vec<(&str, usize)> {
    model.pools().iter().map(|pool| (&*pool.service, pool.workers)).collect()
}

fn mean(model: &TraceModel, change: &Change) -> f64 {
    model.what_if(change).unwrap().responses[0].as_ref().unwrap().mean()
}

/// The mean response time of an M/M/c queue, by Erlang's C formula.
fn erlang(workers: i32, rate: f64, service: f64) -> f64 {
    let (offered, count) = (rate * service, f64::from(workers));
    let term = |k: i32| offered.powi(k) / (1..=k).map(f64::from).product::<f64>();
    let full = term(workers) * count / (count - offered);
    service + full / ((0..workers).map(term).sum::<f64>() + full) * service / (count - offered)
}

#[test]
fn a_replay_agrees_with_the_m_m_c_formula() {
    let model = single(3, None, 18.0).fit();
    assert_eq!(pools(&model), [("db", 3)]);
    assert_near(model.pools()[0].utilisation, 0.6, 0.015);
    for (change, expected) in [
        (Change::new().load(1.2), erlang(3, 21.6, 0.1)),
        (Change::new().scale("db", 0.7), erlang(3, 18.0, 0.07)),
        (Change::new().workers("db", 5).load(2.0), erlang(5, 36.0, 0.1)),
    ] {
        // 40,000 requests leave the mean of such a queue uncertain by about 2%.
        assert_near(mean(&model, &change) / expected, 1.0, 0.06);
    }
}

#[test]
fn a_replay_agrees_with_the_pollaczek_khinchine_formula() {
    for spread in [0.0_f64, 0.7] {
        let model = single(1, Some(spread), 5.0).fit();
        assert_eq!(pools(&model), [("db", 1)]);
        let expected = 0.1 + 7.0 * 0.01 * (spread * spread).exp() / (2.0 * (1.0 - 0.7));
        assert_near(mean(&model, &Change::new().load(1.4)) / expected, 1.0, 0.06);
    }
}

#[test]
fn the_highest_load_agrees_with_the_m_m_1_formula() {
    // The response time is exponential at rate 10 - load × 4, so 95% are within ln 20 over that.
    let model = single(1, None, 4.0).fit();
    let highest = |slo| model.highest_loads(&Change::new(), slo, Probability::P95).unwrap()[0];
    let HighestLoad::At(load) = highest(20.0_f64.ln() / 4.0) else { panic!("no limit") };
    assert_near(load, 1.5, 0.06);
    assert_eq!(highest(0.1), HighestLoad::Missed);
    let curve = model.load_curve(&Change::new(), 4).unwrap();
    assert_near(curve[3].1.pools[0].utilisation, 0.8, 1e-6);
}

#[test]
fn shared_and_nested_pools_replay_as_a_rerun_goes() {
    for (outside, instances) in [(false, 1), (true, 1), (false, 2), (true, 2)] {
        let place = |it: &mut Service| (it.queues_outside, it.instances) = (outside, instances);
        let system = store().loaded(0.9 * instances as f64).with("db", place).with("orders", place);
        let model = system.fit();
        assert_eq!(
            pools(&model),
            [vec![("db", 2); instances], vec![("orders", 4); instances]].concat()
        );
        assert!(model.pools().iter().all(|pool| (pool.queue == QueuePlace::Before) == outside));
        for (change, rerun) in [
            (Change::new().load(1.1), system.loaded(1.1)),
            (Change::new().scale("db", 1.15), system.with("db", |it| it.mean_ms *= 1.15)),
            (Change::new().workers("db", 3), system.with("db", |it| it.workers = Some(3))),
            (Change::new().workers("auth", 1), system.with("auth", |it| it.workers = Some(1))),
        ] {
            let outcome = model.what_if(&change).unwrap();
            let declined = outcome.standings.iter().find_map(|it| Some(&it.decline()?.reason));
            assert_eq!(declined, None, "{change:?} with {:?}", outcome.pools);
            for (found, truth) in outcome.responses.iter().zip(rerun.fit().endpoints()) {
                assert_near(found.as_ref().unwrap().mean() / truth.measured().mean(), 1.0, 0.02);
            }
        }
    }
}

#[test]
fn a_wait_before_a_span_is_no_queue_at_its_caller() {
    let db = Service { queues_outside: true, ..service("db", 50.0).workers(2) };
    let system = Network::new(28.0, [service("web", 2.0).then(&["db"]), db]);
    let model = Network { has_client_spans: false, ..system }.fit();
    assert_eq!(pools(&model), [("db", 2)]);
}

#[test]
fn services_that_do_not_queue_have_no_pool() {
    for (seed, spread) in (0..12).zip([None, Some(0.0), Some(0.1), Some(1.0)].into_iter().cycle()) {
        let mut system =
            Network { drift: 0.15 * (seed % 3) as f64, requests: 1500, ..store().seed(seed) };
        system.services.iter_mut().for_each(|it| (it.workers, it.spread) = (None, spread));
        let model = system.fit();
        assert_eq!(pools(&model), []);
        let measured = model.endpoints()[0].measured().mean();
        assert_near(mean(&model, &Change::new().load(1.2)), measured, 1e-9);
        // Nothing shows that they have room for far more calls at once.
        let outcome = model.what_if(&Change::new().load(10.0)).unwrap();
        let decline = outcome.standings[0].decline().unwrap();
        assert!(matches!(decline.reason, Reason::BeyondRecording { .. }));
        let Some(Bound::AtLeast(least)) = &decline.bound else { panic!("no bound") };
        assert_near(least.mean(), measured, 1e-9);
        let highest = model.highest_loads(&Change::new(), 9.0, Probability::P95).unwrap();
        assert!(matches!(highest[0], HighestLoad::AtLeast(1.2..10.0)), "{highest:?}");
    }
}

#[test]
fn with_workers_to_spare_a_joint_replay_equals_one_request_at_a_time() {
    let fan_out = vec![call("shard", 5.0); 70];
    let root = shop().then(fan_out.clone()).then([call("ads", 30.0).timeout(30.0)]).then(fan_out);
    let model =
        System { stagger: 0.01, requests: 40, skews_ms: vec![("auth", 9.0)], ..System::new(root) }
            .fit();
    let change = Change::new().scale("shard", 3.0).scale("web", 0.5).scale("index", 2.0);
    assert_near(mean(&model, &change.clone().workers("shard", 999)), mean(&model, &change), 1e-9);
}

#[test]
fn an_overloaded_pool_gives_no_figure_to_those_who_visit_it() {
    let services =
        [service("web", 5.0).then(&["db"]), service("health", 1.0), service("db", 60.0).workers(1)];
    let model = Network { endpoints: 2, ..Network::new(20.0, services) }.fit();
    let outcome = model.what_if(&Change::new().load(2.0)).unwrap();
    assert_eq!(outcome.overloaded(), ["db"]);
    for (endpoint, response) in model.endpoints().iter().zip(&outcome.responses) {
        assert_eq!(response.is_none(), endpoint.service() == "web");
    }
    let web = model.endpoints().iter().find(|it| it.service() == "web").unwrap();
    assert!(matches!(web.query(&Query::new().scale("db", 2.0)), Err(Error::Overloaded { .. })));
    let nearly = Change::new().load(0.99 / model.pools()[0].utilisation);
    let outcome = model.what_if(&nearly).unwrap();
    let reasons =
        Vec::from_iter(outcome.standings.iter().filter_map(|it| Some(&it.decline()?.reason)));
    assert!(outcome.pools[0].near_capacity && matches!(reasons[..], [Reason::NearCapacity { .. }]));
}

#[test]
fn an_endpoints_queries_and_ranking_go_through_the_pools() {
    let model = store().fit();
    let (endpoint, expected) =
        (&model.endpoints()[0], mean(&model, &Change::new().scale("db", 0.5)));
    assert_eq!(endpoint.query(&Query::new().scale("db", 0.5)).unwrap().response().mean(), expected);
    let ranking = endpoint.rank(&Query::new(), 0.5).unwrap();
    assert_eq!((&*ranking[0].service, ranking[0].response.mean()), ("db", expected));
    let calls = Vec::from_iter(model.calls_to(&model.pools()[0]));
    assert_near(
        calls.iter().map(|call| call.service_time).sum::<f64>() / calls.len() as f64,
        0.035,
        0.001,
    );
}

#[test]
fn a_sample_is_replayed_at_the_true_rate_and_shows_no_other_pool() {
    for queues_outside in [false, true] {
        let db = Service { queues_outside, ..service("db", 100.0).workers(2) };
        let services = [service("web", 20.0).then(&["db", "cache"]), service("cache", 50.0), db];
        let system = Network { requests: 12_000, ..Network::new(14.0, services) };
        let sampling = Some(SamplingRate::new(0.25).unwrap());
        let kept = system
            .run()
            .into_iter()
            .filter(|span| (span.trace * 0x9e37_79b9_7f4a_7c15).count_ones() % 4 == 0);
        let model =
            TraceModel::fit(&collect(kept.map(|span| changed! { sampling, ..span }))).unwrap();
        assert_eq!((pools(&model), model.sampled()), (vec![("db", 2)], 0.25));
        assert_near(model.pools()[0].utilisation, 0.7, 0.05);
        let truth = system.loaded(1.15).fit().endpoints()[0].measured().mean();
        assert_near(mean(&model, &Change::new().load(1.15)) / truth, 1.0, 0.2);
    }
}

#[test]
fn a_break_in_the_recording_is_not_idle_time() {
    let system = Network { requests: 2000, ..single(2, Some(0.5), 14.0) };
    let next_day = system.seed(2).run().into_iter().map(|span| {
        changed! { trace: span.trace + 9999, start: span.start + 86_400_000_000_000, ..span }
    });
    let model = TraceModel::fit(&collect(system.run().into_iter().chain(next_day))).unwrap();
    assert_near(model.pools()[0].utilisation, 0.7, 0.03);
}

#[test]
fn a_bad_change_is_refused() {
    let (model, none) = (Network { requests: 20, ..store() }.fit(), Change::new);
    for change in
        [none().load(0.0), none().load(f64::NAN), none().workers("db", 0), none().scale("db", -1.0)]
    {
        assert!(matches!(model.what_if(&change), Err(Error::OutOfRange { .. })));
    }
    assert!(matches!(model.what_if(&none().workers("bd", 2)), Err(Error::Unknown { .. })));
    assert!(SamplingRate::new(0.0).is_err() && SamplingRate::new(1.5).is_err());
}
