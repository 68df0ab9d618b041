//! The Gaussian networks of the bnlearn repository, from the folder that `FORESCHED_DATA` names.

use bayes_net::gaussian::{GaussianLearner, GaussianNetwork, GaussianNode};
use serde_json::Value;

use crate::gaussian::assert_conditions_as_dense;
use crate::support::assert_near;

fn networks() -> [GaussianNetwork; 4] {
    let folder = std::path::PathBuf::from(
        std::env::var_os("FORESCHED_DATA").expect("FORESCHED_DATA names the data folder"),
    );
    ["ecoli70", "magic-niab", "magic-irri", "arth150"].map(|name| {
        let file: Value = serde_json::from_slice(
            &std::fs::read(folder.join(format!("networks/{name}.json"))).unwrap(),
        )
        .unwrap();
        let node = |(name, cpd): (&String, &Value)| {
            let coefficient = |name: &str| cpd["coefficients"][name][0].as_f64().unwrap();
            let node = GaussianNode::new(
                name,
                coefficient("(Intercept)"),
                cpd["variance"][0].as_f64().unwrap(),
            );
            let parents =
                cpd["parents"].as_array().unwrap().iter().map(|parent| parent.as_str().unwrap());
            parents.fold(node, |node, parent| node.with_parent(parent, coefficient(parent)))
        };
        GaussianNetwork::new(file["cpds"].as_object().unwrap().iter().map(node)).unwrap()
    })
}

#[test]
#[ignore = "needs FORESCHED_DATA"]
fn conditioning_equals_the_dense_formulas() {
    for network in networks() {
        for step in [2, 5, 11] {
            assert_conditions_as_dense(
                &network,
                &(1..network.dag().len()).step_by(step).collect::<Vec<_>>(),
                step as u64,
            );
        }
    }
}

#[test]
#[ignore = "needs FORESCHED_DATA"]
fn learning_from_a_sample_recovers_each_network() {
    for truth in networks() {
        let (training, test) = (truth.sample(10_000, 1).unwrap(), truth.sample(1000, 2).unwrap());
        let learned = GaussianLearner::default().fit(truth.dag(), &training).unwrap();
        for (found, expected) in learned.nodes().iter().zip(truth.nodes()) {
            // Five standard errors of a variance from 10,000 rows.
            assert_near(found.variance / expected.variance, 1.0, 0.07);
        }
        let per_row = |network: &GaussianNetwork| network.log10_likelihood(&test).unwrap() / 1000.0;
        assert_near(per_row(&learned), per_row(&truth), 0.03);
    }
}
