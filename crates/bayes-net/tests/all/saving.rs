use std::fmt::Debug;

use bayes_net::Workflow;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::discrete_inference::sprinkler;
use crate::gaussian::diamond;
use crate::support::{both_kinds, linked};

/// `value` loads as it was saved, and does not load with any one of `damages`.
#[track_caller]
fn assert_checked<T: Serialize + DeserializeOwned + PartialEq + Debug>(
    value: &T,
    damages: &[(&str, Value)],
) {
    let text = serde_json::to_string(value).unwrap();
    assert_eq!(&serde_json::from_str::<T>(&text).unwrap(), value);
    for (pointer, damage) in damages {
        let mut saved: Value = serde_json::from_str(&text).unwrap();
        *saved.pointer_mut(pointer).unwrap() = damage.clone();
        assert!(serde_json::from_value::<T>(saved).is_err(), "{pointer}");
    }
}

#[test]
fn networks_are_checked_on_load() {
    assert_checked(
        &sprinkler(),
        &[
            ("/0/table/0", json!(0.7)),
            ("/0/parents", json!(["wet"])),
            ("/1/table", json!([1.0, 0.0])),
        ],
    );
    assert_checked(&diamond(), &[("/0/variance", json!(-1.0)), ("/1/parents/0/0", json!("z"))]);
    assert_checked(diamond().dag(), &[("/edges/0", json!(["d", "a"]))]);
}

#[test]
fn workflows_models_and_agents_are_checked_on_load() {
    let workflow: Workflow = "A + choice(0.5: B, 0.5: C) + E; resource cpu: A, E".parse().unwrap();
    assert_checked(
        &workflow,
        &[("/flow/3/choice", json!([0.2, 0.2, 0.2, 0.2, 0.2])), ("/flow", json!([]))],
    );
    let table = linked(&workflow, 60, 1);
    let damages = [
        (
            ("/parameters/continuous/1/parents", json!([])),
            ("/family/continuous/products/0", json!(-1.0)),
        ),
        (("/parameters/discrete/0/0", json!(0.99)), ("/family/discrete/counts", json!([1.0]))),
    ];
    for (learner, (of_model, of_agent)) in both_kinds().into_iter().zip(damages) {
        let blueprint = learner.blueprint(&workflow, &table).unwrap();
        assert_checked(&blueprint, &[("/binnings", json!([])), ("/leak", json!(2.0))]);
        assert_checked(
            &blueprint.fit(&table).unwrap(),
            &[of_model, ("/leak_probability", json!(2.0))],
        );
        let (mut agent, mut response) = (blueprint.agents().remove(1), blueprint.response_agent());
        agent.observe(&table).and_then(|()| response.observe(&table)).unwrap();
        assert_checked(&agent, &[of_agent, ("/columns", json!([]))]);
        assert_checked(&response, &[("/misses/leaked/means", json!([]))]);
    }
}
