use bayes_net::Error;
use bayes_net::discrete::{DiscreteNetwork, DiscreteNode, JunctionTree};
use proptest::prelude::*;
use rand::Rng;

use crate::support::{assert_near, cases, generator};

pub(crate) fn sprinkler() -> DiscreteNetwork {
    let node = |name, table: &[f64]| DiscreteNode::new(name, ["no", "yes"], table);
    DiscreteNetwork::new([
        node("cloudy", &[0.5, 0.5]),
        node("sprinkler", &[0.5, 0.5, 0.9, 0.1]).given(["cloudy"]),
        node("rain", &[0.8, 0.2, 0.2, 0.8]).given(["cloudy"]),
        node("wet", &[1.0, 0.0, 0.1, 0.9, 0.2, 0.8, 0.01, 0.99]).given(["sprinkler", "rain"]),
    ])
    .unwrap()
}

/// Variables `0..count` with one to three states, random parents, and some zeros in their tables.
fn random_nodes(count: usize, seed: u64) -> Vec<DiscreteNode> {
    let mut random = generator(seed);
    let sizes: Vec<usize> = (0..count).map(|_| random.random_range(1..=3)).collect();
    let node = |at: usize| {
        let parents: Vec<_> = (0..at).rev().filter(|_| random.random_bool(0.35)).collect();
        random_node(at, &parents, &sizes, &mut random)
    };
    (0..count).map(node).collect()
}

fn random_node(
    at: usize,
    parents: &[usize],
    sizes: &[usize],
    random: &mut impl Rng,
) -> DiscreteNode {
    let mut table = Vec::new();
    for _ in 0..parents.iter().map(|&parent| sizes[parent]).product() {
        let mut row: Vec<f64> =
            (0..sizes[at]).map(|_| (random.random::<f64>() - 0.2).max(0.0)).collect();
        row[random.random_range(0..sizes[at])] += 0.1;
        table.extend(row.iter().map(|weight| weight / row.iter().sum::<f64>()));
    }
    let states = (0..sizes[at]).map(|state| state.to_string());
    DiscreteNode::new(at.to_string(), states, table).given(parents.iter().map(usize::to_string))
}

/// P(variable = state, evidence), by visiting every assignment.
fn enumerate(nodes: &[DiscreteNode], evidence: &[(usize, usize)]) -> Vec<Vec<f64>> {
    let sizes: Vec<_> = nodes.iter().map(|node| node.states.len()).collect();
    let mut sums: Vec<_> = sizes.iter().map(|&size| vec![0.0; size]).collect();
    for code in 0..sizes.iter().product() {
        let states: Vec<_> = (0..sizes.len())
            .map(|at| code / sizes[..at].iter().product::<usize>() % sizes[at])
            .collect();
        if evidence.iter().all(|&(variable, state)| states[variable] == state) {
            let entry = |node: &DiscreteNode| {
                let family = node
                    .parents
                    .iter()
                    .chain([&node.name])
                    .map(|name| name.parse::<usize>().unwrap());
                node.table[family.fold(0, |entry, member| entry * sizes[member] + states[member])]
            };
            let probability: f64 = nodes.iter().map(entry).product();
            sums.iter_mut().zip(&states).for_each(|(sums, &state)| sums[state] += probability);
        }
    }
    sums
}

proptest! {
    #![proptest_config(cases(300))]

    #[test]
    fn the_junction_tree_equals_enumeration(count in 1..10_usize, seed: u64, picks: [Option<u8>; 3]) {
        let nodes = random_nodes(count, seed);
        let observed = picks.iter().take(count).enumerate().filter_map(|(at, pick)| Some((count - 1 - at, (*pick)?)));
        let evidence: Vec<_> = observed.map(|(at, pick)| (at, usize::from(pick) % nodes[at].states.len())).collect();
        let named: Vec<_> = evidence.iter().map(|&(at, state)| (&*nodes[at].name, &*nodes[at].states[state])).collect();
        let sums = enumerate(&nodes, &evidence);
        let total: f64 = sums[0].iter().sum();

        let tree = JunctionTree::compile(&DiscreteNetwork::new(nodes.iter().rev().cloned()).unwrap()).unwrap();
        assert_near(tree.evidence_probability(&named).unwrap(), total, 1e-12);
        match tree.condition(&named) {
            Err(error) => assert!(total == 0.0 && matches!(error, Error::ImpossibleEvidence { .. })),
            Ok(marginals) => for (node, sums) in nodes.iter().zip(&sums) {
                marginals.of(&node.name).unwrap().iter().zip(sums).for_each(|(p, sum)| assert_near(*p, sum / total, 1e-12));
            },
        }
    }
}

#[test]
fn cliques_that_are_held_as_products_equal_enumeration() {
    // A loop of five variables makes three cliques, each of three of them.
    let (sizes, mut random) = ([13, 14, 13, 13, 15, 2], generator(1));
    let parents: [&[usize]; 6] = [&[], &[0], &[0], &[1], &[2], &[4, 3]];
    let nodes: Vec<_> =
        (0..6).map(|at| random_node(at, parents[at], &sizes, &mut random)).collect();
    let tree = JunctionTree::compile(&DiscreteNetwork::new(nodes.clone()).unwrap()).unwrap();
    assert!(tree.entries() < 13 * 13 * 13, "no clique is held whole");

    let (evidence, named) = ([(5, 1), (1, 7)], [("5", "1"), ("1", "7")]);
    for count in 1..=2 {
        let sums = enumerate(&nodes, &evidence[..count]);
        let (total, marginals) = (sums[0].iter().sum(), tree.condition(&named[..count]).unwrap());
        assert_near(marginals.evidence_probability(), total, 1e-12);
        for (node, sums) in nodes.iter().zip(&sums) {
            for (&found, sum) in marginals.of(&node.name).unwrap().iter().zip(sums) {
                assert_near(found, sum / total, 1e-12);
            }
        }
    }
}

#[test]
fn intervening_is_not_observing() {
    let network = sprinkler();
    let seen = JunctionTree::compile(&network).unwrap().condition(&[("sprinkler", "yes")]).unwrap();
    let forced = JunctionTree::compile(&network.intervene(&[("sprinkler", "yes")]).unwrap())
        .unwrap()
        .condition(&[])
        .unwrap();
    assert_near(seen.probability("cloudy", "yes").unwrap(), 1.0 / 6.0, 1e-12);
    assert_near(forced.probability("cloudy", "yes").unwrap(), 0.5, 1e-12);
    assert_near(forced.probability("wet", "yes").unwrap(), 0.5 * 0.8 + 0.5 * 0.99, 1e-12);
}

#[test]
fn likelihood_weighting_errs_by_about_its_standard_error() {
    let (network, evidence) = (sprinkler(), [("wet", "yes")]);
    let exact = JunctionTree::compile(&network).unwrap().condition(&evidence).unwrap();
    let squared_z = |seed| {
        let estimate = network.likelihood_weighting(&evidence, 1000, seed).unwrap();
        assert_near(
            estimate.marginals().evidence_probability(),
            exact.evidence_probability(),
            0.06,
        );
        let miss = estimate.marginals().of("rain").unwrap()[1] - exact.of("rain").unwrap()[1];
        (miss / estimate.standard_errors("rain").unwrap()[1]).powi(2)
    };
    assert_near((0..200).map(squared_z).sum::<f64>() / 200.0, 1.0, 0.3);
    assert_eq!(
        network.likelihood_weighting(&evidence, 50, 3),
        network.likelihood_weighting(&evidence, 50, 3)
    );
}

#[test]
fn thousands_of_observations_do_not_underflow() {
    let names: Vec<_> = (0..3000).map(|at| format!("c{at}")).collect();
    let children = names
        .iter()
        .map(|name| DiscreteNode::new(name, ["a", "b"], [0.9, 0.1, 0.1, 0.9]).given(["root"]));
    let network =
        DiscreteNetwork::new(children.chain([DiscreteNode::new("root", ["a", "b"], [0.3, 0.7])]))
            .unwrap();
    let evidence: Vec<_> = names
        .iter()
        .zip(["a", "b"].into_iter().cycle())
        .map(|(name, state)| (&**name, state))
        .collect();
    let exact = JunctionTree::compile(&network).unwrap().condition(&evidence).unwrap();
    assert_near(exact.probability("root", "a").unwrap(), 0.3, 1e-9);
    assert_near(exact.log10_evidence(), 1500.0 * 0.09_f64.log10(), 1e-6);
    let sampled = network.likelihood_weighting(&evidence, 200, 0).unwrap();
    assert_near(sampled.marginals().log10_evidence(), exact.log10_evidence(), 1e-6);
}

#[test]
fn a_grid_too_large_to_compile_is_refused_and_can_be_sampled() {
    let node = |at: usize| {
        let parents: Vec<_> =
            [at.checked_sub(40), at.checked_sub(1).filter(|_| !at.is_multiple_of(40))]
                .into_iter()
                .flatten()
                .collect();
        DiscreteNode::new(at.to_string(), ["a", "b"], [0.25, 0.75].repeat(1 << parents.len()))
            .given(parents.iter().map(usize::to_string))
    };
    let network = DiscreteNetwork::new((0..1600).map(node)).unwrap();
    let message = JunctionTree::compile(&network).unwrap_err().to_string();
    assert!(
        message.contains("limit of 1024 MiB") && message.contains("likelihood weighting"),
        "{message}"
    );
    assert_near(
        network.likelihood_weighting(&[], 500, 0).unwrap().marginals().of("1599").unwrap()[1],
        0.75,
        0.08,
    );
    assert!(matches!(
        JunctionTree::compile_within(&sprinkler(), 100),
        Err(Error::TooLarge { limit: 100, .. })
    ));
}

#[test]
fn errors_name_what_is_wrong() {
    let with_row = |last: f64| {
        let mut nodes = sprinkler().nodes();
        nodes[3].table[5] = last;
        DiscreteNetwork::new(nodes)
    };
    assert_near(with_row(0.8001).unwrap().table("wet").unwrap()[4..6].iter().sum(), 1.0, 1e-15);
    let message = with_row(0.8002).unwrap_err().to_string();
    assert!(
        message.starts_with(
            r#"the probabilities of "wet" given sprinkler=yes, rain=no sum to 1.0002"#
        ),
        "{message}"
    );
    assert!(with_row(f64::NAN).is_err());

    let tree = JunctionTree::compile(&sprinkler()).unwrap();
    let message = |evidence: &[_]| tree.condition(evidence).unwrap_err().to_string();
    assert!(
        message(&[("snow", "yes")]).contains(r#"no variable "snow"; the known ones are "cloudy""#)
    );
    assert!(message(&[("rain", "maybe")]).contains(r#""rain" has no state "maybe""#));
    assert!(message(&[("rain", "no"), ("rain", "yes")]).contains("two different states"));
    let impossible = [("sprinkler", "no"), ("rain", "no"), ("wet", "yes")];
    assert!(message(&impossible).ends_with("sprinkler=no, rain=no, wet=yes"));
    assert!(matches!(
        sprinkler().likelihood_weighting(&impossible, 10, 0),
        Err(Error::EvidenceNotSampled { .. })
    ));
}
