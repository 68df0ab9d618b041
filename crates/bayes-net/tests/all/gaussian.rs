use std::collections::BTreeSet;

use bayes_net::gaussian::{GaussianLearner, GaussianNetwork, GaussianNode};
use bayes_net::{Dag, Error, K2, Table};
use nalgebra::{DMatrix, DVector};
use proptest::prelude::*;
use rand::Rng;

use crate::support::{assert_near, cases, edited, generator, normal};

pub(crate) fn diamond() -> GaussianNetwork {
    GaussianNetwork::new([
        GaussianNode::new("a", 10.0, 4.0),
        GaussianNode::new("b", 1.0, 1.0).with_parent("a", 0.5),
        GaussianNode::new("c", -2.0, 2.0).with_parent("a", -1.0),
        GaussianNode::new("d", 3.0, 0.5).with_parent("b", 2.0).with_parent("c", 0.7),
    ])
    .unwrap()
}

/// Checks conditioning against the textbook formulas on the dense covariance matrix.
pub(crate) fn assert_conditions_as_dense(network: &GaussianNetwork, observed: &[usize], seed: u64) {
    let (nodes, count) = (network.nodes(), network.dag().len());
    let weight = |child: usize, parent: usize| {
        nodes[child].parents.iter().find(|p| p.0 == nodes[parent].name).map_or(0.0, |p| p.1)
    };
    let total_effects = (DMatrix::identity(count, count) - DMatrix::from_fn(count, count, weight))
        .try_inverse()
        .unwrap();
    let mean = &total_effects * DVector::from_fn(count, |at, _| nodes[at].intercept);
    let noise = DMatrix::from_diagonal(&DVector::from_fn(count, |at, _| nodes[at].variance));
    let covariance = &total_effects * noise * total_effects.transpose();

    let row = network.sample(1, seed).unwrap().rows().next().unwrap();
    let surprise = DVector::from_fn(observed.len(), |at, _| row[observed[at]] - mean[observed[at]]);
    let cross = covariance.select_columns(observed);
    let inverse = cross.select_rows(observed).try_inverse().unwrap();
    let evidence: Vec<_> = observed.iter().map(|&at| (&*nodes[at].name, row[at])).collect();
    let posterior = network.condition(&evidence).unwrap();

    let expected_mean = mean + &cross * &inverse * &surprise;
    assert_near((DVector::from_column_slice(posterior.means()) - expected_mean).amax(), 0.0, 1e-7);
    let expected_covariance = covariance - &cross * &inverse * cross.transpose();
    assert_near((posterior.covariance().unwrap() - &expected_covariance).amax(), 0.0, 1e-7);
    assert_near(posterior.variance(&nodes[0].name).unwrap(), expected_covariance[(0, 0)], 1e-7);
    let spread = observed.len() as f64 * std::f64::consts::TAU.ln() - inverse.determinant().ln();
    let ln_density = -0.5 * (surprise.dot(&(&inverse * &surprise)) + spread);
    assert_near(posterior.log10_evidence(), ln_density / std::f64::consts::LN_10, 1e-7);
}

proptest! {
    #![proptest_config(cases(200))]

    #[test]
    fn conditioning_equals_the_dense_formulas(count in 2..12_usize, seed: u64) {
        let mut random = generator(seed);
        let mut node = |at: usize| {
            let (intercept, variance) = (normal(&mut random, 0.0, 5.0), random.random_range(0.1..3.0));
            let parents: Vec<_> = (0..at).filter(|_| random.random_bool(0.4)).collect();
            let alone = GaussianNode::new(at.to_string(), intercept, variance);
            parents.iter().fold(alone, |node, parent| {
                node.with_parent(parent.to_string(), normal(&mut random, 0.0, 0.8))
            })
        };
        let network = GaussianNetwork::new((0..count).rev().map(&mut node)).unwrap();
        let observed: Vec<_> = (0..count).filter(|&at| at == 1 || random.random_bool(0.4)).collect();
        assert_conditions_as_dense(&network, &observed, seed);
    }
}

#[test]
fn a_noiseless_sum_can_be_observed_but_not_contradicted() {
    let sum = GaussianNode::new("sum", 0.0, 0.0).with_parent("a", 1.0).with_parent("b", 1.0);
    let copy = GaussianNode::new("copy", 0.0, 0.0).with_parent("a", 2.0).with_parent("b", 2.0);
    let network = GaussianNetwork::new([
        GaussianNode::new("a", 20.0, 9.0),
        GaussianNode::new("b", 20.0, 16.0),
        sum,
        copy,
    ])
    .unwrap();
    let posterior = network.condition(&[("sum", 45.0), ("copy", 90.0)]).unwrap();
    assert_near(posterior.mean("a").unwrap(), 21.8, 1e-12);
    assert_near(posterior.variance("a").unwrap(), 2.4 * 2.4, 1e-12);
    assert!(matches!(
        network.condition(&[("sum", 45.0), ("copy", 91.0)]),
        Err(Error::ImpossibleEvidence { .. })
    ));
    assert!(network.condition(&[("a", f64::NAN)]).is_err());
}

#[test]
fn an_intervention_moves_effects_and_not_causes() {
    let forced = diamond().intervene(&[("b", 0.0)]).unwrap();
    let posterior = forced.condition(&[]).unwrap();
    assert_eq!(posterior.mean("a").unwrap(), 10.0);
    assert_near(posterior.mean("d").unwrap(), 3.0 - 0.7 * 12.0, 1e-12);
    assert_near(posterior.variance("d").unwrap(), 0.5 + 0.49 * 6.0, 1e-12);
}

#[test]
fn learning_is_least_squares_even_far_from_the_origin() {
    let dag = Dag::new(["x", "y"], [("x", "y")]).unwrap();
    for offset in [0.0, 1e9] {
        let x = [1.0, 2.0, 3.0, 4.0].map(|x| x + offset).to_vec();
        let table = Table::from_columns([("x", x), ("y", vec![2.0, 3.0, 5.0, 6.0])]).unwrap();
        let y = &GaussianLearner::default().fit(&dag, &table).unwrap().nodes()[1];
        assert_near(y.parents[0].1, 1.4, 1e-8);
        assert_near(y.variance, 0.1, 1e-8);
    }
}

#[test]
fn collinear_and_constant_parents_are_harmless_with_36_rows() {
    let mut random = generator(5);
    let mut table = Table::new(["x", "twice", "flat", "y"]).unwrap();
    for _ in 0..36 {
        let x = normal(&mut random, 10.0, 2.0);
        table.push(&[x, 2.0 * x, 0.1, normal(&mut random, 4.0 * x, 0.1)]).unwrap();
    }
    let dag = Dag::new(
        table.names(),
        [("x", "twice"), ("x", "flat"), ("x", "y"), ("twice", "y"), ("flat", "y")],
    )
    .unwrap();
    for table in [&table, &edited(&table, |at, row| row[at % 4] = f64::NAN)] {
        let network = GaussianLearner::default().fit(&dag, table).unwrap();
        let y = &network.nodes()[3];
        assert_near(y.parents[0].1 + 2.0 * y.parents[1].1, 4.0, 0.05);
        assert!(y.parents[0].1.abs() < 5.0 && y.parents[2].1 == 0.0, "{y:?}");
        assert_near(network.condition(&[("y", 44.0)]).unwrap().mean("twice").unwrap(), 22.0, 0.1);
        assert!(network.log10_likelihood(table).unwrap().is_finite());
    }
}

#[test]
fn more_parents_than_rows_leave_an_honest_variance() {
    let mut random = generator(6);
    let columns = (0..=50)
        .map(|at| (at.to_string(), (0..36).map(|_| normal(&mut random, 0.0, 1.0)).collect()));
    let table = Table::from_columns(columns).unwrap();
    let dag =
        Dag::new(table.names(), table.names()[1..].iter().map(|parent| (parent.as_str(), "0")))
            .unwrap();
    assert_near(
        GaussianLearner::default().fit(&dag, &table).unwrap().nodes()[0].variance,
        1.0,
        0.6,
    );
}

#[test]
fn em_recovers_a_network_from_rows_that_are_all_incomplete() {
    let truth = diamond();
    // Whether `b` is recorded depends on `d`, so its recorded values are not typical.
    let table = edited(&truth.sample(6000, 1).unwrap(), |at, row| {
        let gone = if row[3] > 7.0 && at % 4 != 0 { 1 } else { [0, 2][at % 8 / 4] };
        row[gone] = f64::NAN;
        if at % 5 == 0 {
            row[0] = f64::NAN;
        }
    });
    let learned = GaussianLearner::default().fit(truth.dag(), &table).unwrap();
    for (found, expected) in learned.nodes().iter().zip(truth.nodes()) {
        assert_near(found.variance / expected.variance, 1.0, 0.2);
        found
            .parents
            .iter()
            .zip(expected.parents)
            .for_each(|(found, expected)| assert_near(found.1, expected.1, 0.07));
    }
    assert_near(learned.condition(&[]).unwrap().mean("b").unwrap(), 6.0, 0.06);
}

#[test]
fn the_likelihood_integrates_out_missing_values() {
    let table = Table::from_columns(
        [("a", f64::NAN), ("b", 6.0), ("c", f64::NAN), ("d", f64::NAN)].map(|(n, v)| (n, vec![v])),
    )
    .unwrap();
    assert_near(
        diamond().log10_likelihood(&table).unwrap(),
        -0.5 * (2.0 * std::f64::consts::TAU).log10(),
        1e-12,
    );
    assert!(matches!(
        GaussianLearner::default().fit(diamond().dag(), &table),
        Err(Error::TooFewRows { found: 0, .. })
    ));
}

#[test]
fn k2_recovers_the_structure() {
    let truth = GaussianNetwork::new([
        GaussianNode::new("a", 0.0, 1.0),
        GaussianNode::new("b", 0.0, 1.0),
        GaussianNode::new("c", 0.0, 1.0).with_parent("a", 1.0).with_parent("b", -0.5),
        GaussianNode::new("d", 0.0, 1.0).with_parent("c", 0.8),
    ])
    .unwrap();
    let table = edited(&truth.sample(3000, 2).unwrap(), |at, row| {
        row.get_mut(at % 20).into_iter().for_each(|v| *v = f64::NAN)
    });
    let found = K2::default().gaussian(&table).unwrap();
    assert_eq!(found.edges().collect::<BTreeSet<_>>(), truth.dag().edges().collect());
}
