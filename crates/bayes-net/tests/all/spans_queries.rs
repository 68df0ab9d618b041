//! A recovered model answers what a hand-written one does.

use bayes_net::Probability;
use bayes_net::kert::{KertLearner, Query, ResponseModel, SpeedUp};
use bayes_net::spans::SilentService;

use crate::support::assert_near;
use crate::tracer::{System, call, collect, shop};

fn chain() -> System {
    System::new(call("web", 10.0).then([call("auth", 20.0)]).then([call("database", 60.0)]))
}

#[test]
fn an_unobserved_service_gets_what_the_others_leave() {
    let model = chain().fit();
    for response in [0.1, 2.0] {
        let query = Query::new().given("web", 0.01).given("auth", 0.02).given("D", response);
        let answer = model.endpoints()[0].query(&query).unwrap();
        assert_near(answer.of("database").unwrap().mean(), response - 0.03, 1e-6);
        let faster = model.endpoints()[0].query(&query.scale("database", 0.5)).unwrap();
        assert_near(faster.response().mean(), 0.03 + (response - 0.03) / 2.0, 1e-6);
    }
    assert!(model.endpoints()[0].query(&Query::new().given("web", -1.0)).is_err());
}

#[test]
fn shared_load_makes_one_service_evidence_of_another_but_scaling_leaves_it_alone() {
    let model = chain().fit();
    let database =
        |query: Query| model.endpoints()[0].query(&query).unwrap().of("database").unwrap().mean();
    let (usual, slower) = (database(Query::new()), Query::new().scale("auth", 2.0));
    assert_eq!(database(slower.clone()), usual);
    assert!(database(slower.clone().speed_up(SpeedUp::Downstream)) > 1.1 * usual);
    assert!(database(slower.speed_up(SpeedUp::Condition)) > 1.1 * usual);
}

#[test]
fn the_ranking_equals_one_query_a_service() {
    let model = System::new(shop()).fit();
    let endpoint = &model.endpoints()[0];
    for factor in [0.5, 3.0] {
        for found in endpoint.rank(&Query::new(), factor).unwrap() {
            let alone = endpoint.query(&Query::new().scale(&found.service, factor)).unwrap();
            assert_near(found.response.mean(), alone.response().mean(), 1e-9);
        }
    }
}

#[test]
fn a_shape_is_a_workflow_for_any_learner() {
    let model = System { requests: 2000, ..chain() }.fit();
    let (endpoint, shapes) = (&model.endpoints()[0], model.endpoints()[0].shapes().unwrap());
    assert_eq!(shapes.len(), 1);
    assert_eq!(
        shapes[0].workflow.to_string(),
        "D = \"web#2\" + \"auth#3\" + \"web#4\" + \"database#5\" + \"web#1\""
    );
    let fitted = KertLearner::continuous().fit(&shapes[0].workflow, &shapes[0].times).unwrap();
    assert_eq!(fitted.leak().probability, 0.0);

    let gaussian = endpoint.gaussian_response(&Query::new().samples(20_000)).unwrap();
    assert_near(gaussian.mean() / endpoint.measured().mean(), 1.0, 0.01);
    assert!(
        gaussian.quantile(Probability::P99) < 0.9 * endpoint.measured().quantile(Probability::P99)
    );
}

#[test]
fn a_silent_service_is_estimated_from_its_callers() {
    for (has_client_spans, service, tolerance) in [
        (true, "prices", 0.02),
        (true, "database", 0.02),
        (false, "database", 0.15),
        (false, "auth", 0.3),
    ] {
        let system = System { has_client_spans, ..System::new(shop()) };
        let (normal, current) =
            (collect(system.run()), system.later().scaled(&[(service, 3.0)]).run());
        let silent = collect(current.iter().copied().filter(|span| span.service != service));
        assert_eq!(SilentService::candidates(&normal, &silent), [service]);

        let found = SilentService::estimate(&normal, &silent, service).unwrap().unwrap();
        let seen = SilentService::estimate(&normal, &collect(current), service).unwrap().unwrap();
        let truth = seen.measured.unwrap();
        assert_eq!(found.measured, None);
        assert_near(truth / found.normal, 3.0, 0.5);
        assert_near(found.estimate / truth, 1.0, tolerance);
        assert_near(found.if_callers_unchanged / truth, 1.0, 0.02);
    }
}
