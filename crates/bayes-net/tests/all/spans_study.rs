//! A whole what-if study gives what its parts give.

use bayes_net::Probability;
use bayes_net::kert::SpeedUp;
use bayes_net::spans::{Change, Diagnosis, Method, Verdict, WhatIf};

use crate::support::assert_near;
use crate::tracer::{System, call, shop};

#[test]
fn a_study_agrees_with_the_separate_questions() {
    let (model, change) = (System::new(shop()).fit(), Change::new().load(1.5));
    let question = changed! {
        change: change.clone(),
        rank_factor: Some(0.5),
        objective: Some((Probability::P95, 1.0)),
        ..WhatIf::default()
    };
    let (study, outcome) = (model.study(&question).unwrap(), model.what_if(&change).unwrap());
    let found = &study.endpoints[0];
    assert_eq!(found.before, model.endpoints()[0].measured());
    assert_eq!(
        (&found.after, found.standing.as_ref()),
        (&outcome.responses[0], outcome.standings.first())
    );
    assert_eq!(found.ranking, model.rank(&Change::new(), 0.5).unwrap()[0]);
    let highest = model.highest_loads(&change, 1.0, Probability::P95).unwrap();
    assert_eq!(found.highest_load, Some(highest[0]));
}

#[test]
fn a_study_refuses_unknown_names_and_a_load_without_queues() {
    let model = System::new(shop()).fit();
    let refusal = |question: WhatIf| model.study(&question).unwrap_err().to_string();
    assert!(
        refusal(changed! { endpoint: "nowhere".into(), ..WhatIf::default() }).contains("nowhere")
    );
    let change = Change::new().scale("nobody", 0.5);
    assert!(refusal(changed! { change, ..WhatIf::default() }).contains("nobody"));
    for method in [Method::Gaussian(0), Method::Alone(SpeedUp::Downstream)] {
        let change = Change::new().load(2.0);
        assert!(refusal(changed! { change, method, ..WhatIf::default() }).contains("queues"));
    }
}

#[test]
fn a_timeline_puts_calls_in_sequence_and_a_verdict_sums_up_a_diagnosis() {
    let chain = |database| {
        System::new(call("web", 10.0).then([call("auth", 20.0)]).then([call("database", database)]))
    };
    let normal = chain(60.0).fit();
    let timeline = normal.endpoints()[0].call_tree().timeline();
    assert_near(timeline.last().unwrap().end, normal.measured().mean(), 1e-3);

    let verdict =
        |database| Diagnosis::new(&normal, &chain(database).later().fit()).unwrap().verdict();
    assert_eq!([verdict(60.0), verdict(300.0)], [Verdict::Unchanged, Verdict::Slower]);
}
