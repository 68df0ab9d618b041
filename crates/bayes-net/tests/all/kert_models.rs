use bayes_net::discrete::JunctionTree;
use bayes_net::kert::{Bins, Distribution, KertLearner, NrtBn, Query, ResponseModel, SpeedUp};
use bayes_net::{Flow, K2, Probability, Table, Workflow};

use crate::support::{
    EDIAMOND, assert_near, both_kinds, edited, generator, independent, linked, normal, simulate,
};

#[test]
fn a_measured_resource_is_a_child_and_an_unmeasured_one_links_its_services() {
    let workflow: Workflow = "max(A, B); resource disk: B, A".parse().unwrap();
    let unmeasured = simulate(&workflow, 4000, 1, |random| {
        let load = normal(random, 20.0, 3.0);
        vec![normal(random, load, 1.0), normal(random, load, 1.0)]
    });
    let mut measured = Table::new(["A", "B", "disk"]).unwrap();
    for row in independent(&workflow, &[(20.0, 3.0); 2], 4000).rows() {
        measured.push(&[row[0], row[1], row[0] + row[1]]).unwrap();
    }
    for learner in both_kinds() {
        for (table, edges, given, value) in [
            (&unmeasured, vec![("A", "B"), ("A", "D"), ("B", "D")], "A", 23.0),
            (&measured, vec![("B", "disk"), ("A", "disk"), ("A", "D"), ("B", "D")], "disk", 45.4),
        ] {
            let model = learner.fit(&workflow, table).unwrap();
            assert_eq!(model.structure().edges().collect::<Vec<_>>(), edges);
            let answer = model.query(&Query::new().given(given, value).samples(5000)).unwrap();
            assert_near(answer.of("B").unwrap().mean(), 22.7, 0.5);
        }
    }
}

#[test]
fn five_hundred_services_work_in_both_kinds_in_any_shape() {
    let names = || (0..500).map(|at| format!("s{at}"));
    let stages = names()
        .collect::<Vec<_>>()
        .chunks(5)
        .map(|stage| Flow::parallel(stage.to_vec()))
        .collect::<Vec<_>>();
    let wide_join = Flow::sequence([Flow::parallel(names().skip(1)), "s0".into()]);
    for flow in [Flow::sequence(names()), Flow::sequence(stages), wide_join] {
        let workflow = Workflow::new(flow).unwrap();
        let table = linked(&workflow, 600, 1);
        let measured = Distribution::from_draws(table.column("D").unwrap()).unwrap();
        for learner in both_kinds() {
            let model = learner.fit(&workflow, &table).unwrap();
            let query = Query::new().samples(1000).only(["s7"]);
            let response = model.query(&query).unwrap().into_response();
            assert_near(response.mean(), measured.mean(), 0.5 * measured.sd());
            assert_near(response.sd() / measured.sd(), 1.0, 0.25);
            let slow = model.query(&query.given("D", measured.quantile(Probability::P99))).unwrap();
            let effective = slow.of("s7").unwrap().effective_samples();
            assert!(effective.is_none_or(|effective| effective > 5.0), "{effective:?}");
        }
    }
}

#[test]
fn rows_with_missing_times_are_used() {
    let workflow: Workflow = "A + B".parse().unwrap();
    let complete = linked(&workflow, 6000, 1);
    // B is mostly lost when A is slow, which is when B is slow too.
    let table = edited(&complete, |at, row| {
        row[1] = if row[0] > 20.0 && at % 5 != 0 { f64::NAN } else { row[1] }
    });
    let recorded: Vec<_> =
        table.column("B").unwrap().iter().copied().filter(|time| !time.is_nan()).collect();
    assert!(Distribution::from_draws(&recorded).unwrap().mean() < 19.6);
    for learner in both_kinds() {
        let answer =
            learner.fit(&workflow, &table).unwrap().query(&Query::new().samples(20_000)).unwrap();
        assert_near(answer.of("B").unwrap().mean(), 20.0, 0.2);
    }
}

#[test]
fn the_discrete_kind_follows_skewed_rounded_and_constant_times() {
    let workflow: Workflow = "skewed + rounded + constant".parse().unwrap();
    let table = simulate(&workflow, 5000, 1, |random| {
        vec![normal(random, 2.0, 1.0).exp(), normal(random, 2.0, 0.6).round(), 7.0]
    });
    let model = KertLearner::discrete(Bins::Auto).fit(&workflow, &table).unwrap();
    let (answer, measured) = (
        model.query(&Query::new()).unwrap(),
        Distribution::from_draws(table.column("D").unwrap()).unwrap(),
    );
    for level in [Probability::P50, Probability::P95, Probability::P99] {
        assert_near(answer.response().quantile(level) / measured.quantile(level), 1.0, 0.04);
    }
    assert_eq!(
        (answer.of("constant").unwrap().mean(), answer.of("constant").unwrap().sd()),
        (7.0, 0.0)
    );
    for learner in both_kinds() {
        let query = Query::new().given("rounded", 2.0).given("D", 20.0).samples(200);
        assert_near(
            learner
                .fit(&workflow, &table)
                .unwrap()
                .query(&query)
                .unwrap()
                .of("skewed")
                .unwrap()
                .mean(),
            11.0,
            1e-6,
        );
    }
}

#[test]
fn the_discrete_sampler_agrees_with_the_junction_tree() {
    let workflow: Workflow = "A + max(B, C, E) + F".parse().unwrap();
    let model =
        KertLearner::discrete(Bins::Count(4)).fit(&workflow, &linked(&workflow, 2000, 1)).unwrap();
    let network = model.discrete_network().unwrap();
    let top_state =
        |name: &str| network.variables()[network.dag().index(name).unwrap()].states()[3].as_str();
    let exact = JunctionTree::compile(&network)
        .unwrap()
        .condition(&[("F", top_state("F")), ("C", top_state("C"))])
        .unwrap();
    let sampled =
        model.query(&Query::new().given("F", 100.0).given("C", 100.0).samples(20_000)).unwrap();
    for name in ["A", "B", "E"] {
        let (edge, found) =
            (top_state(name).trim_end_matches('.').parse().unwrap(), sampled.of(name).unwrap());
        assert_near(
            found.exceedance(edge),
            exact.of(name).unwrap()[3],
            4.0 * found.exceedance_error(edge),
        );
    }
}

#[test]
fn a_deterministic_response_scores_zero_and_the_services_score_their_density() {
    let workflow: Workflow = EDIAMOND.parse().unwrap();
    let (training, test) = (linked(&workflow, 36, 1), linked(&workflow, 100, 2));
    let model = KertLearner::continuous().fit(&workflow, &training).unwrap();
    let score = model.score(&test, 0.1).unwrap();
    assert_eq!((score.response, score.rows), (0.0, 100));
    assert_near(
        score.services,
        model.gaussian_network().unwrap().log10_likelihood(&test).unwrap(),
        1e-9,
    );
    let spoiled = edited(&test, |at, row| row[6] += [1.0, f64::NAN].get(at).unwrap_or(&0.0));
    assert_eq!(
        model.score(&spoiled, 0.1).map(|score| (score.response, score.rows)),
        Ok((-12.0, 99))
    );
    assert!(model.score(&test, 0.0).is_err());
}

#[test]
fn the_baseline_learns_a_sum_from_data_alone() {
    let workflow: Workflow = "A + B".parse().unwrap();
    let mut random = generator(2);
    let table = edited(&independent(&workflow, &[(10.0, 2.0), (20.0, 2.0)], 5000), |_, row| {
        row[2] += normal(&mut random, 0.0, 1.0)
    });
    let baselines = [
        NrtBn::continuous(&table, "D", &K2::default()),
        NrtBn::discrete(&table, "D", &K2::default(), Bins::Auto),
    ];
    for (baseline, learner) in baselines.map(Result::unwrap).iter().zip(both_kinds()) {
        assert_eq!(baseline.structure().edges().filter(|&(_, child)| child == "D").count(), 2);
        let query = Query::new().speed_up(SpeedUp::Condition);
        assert_near(
            baseline.query(&query.clone().scale("B", 0.9)).unwrap().response().mean(),
            28.0,
            0.3,
        );
        assert_near(
            baseline
                .query(&Query::new().given("A", 10.0).given("D", 32.0))
                .unwrap()
                .of("B")
                .unwrap()
                .mean(),
            21.6,
            0.3,
        );
        assert_eq!(baseline.rank(&query, 0.9).unwrap()[0].service, "B");
        assert!(baseline.query(&Query::new().scale("B", 0.9)).is_err());
        // Both models are right about this system, so a fair score cannot tell them far apart.
        let (ours, theirs) = (
            learner.fit(&workflow, &table).unwrap().score(&table, 0.1),
            baseline.score(&table, 0.1),
        );
        assert_near(ours.unwrap().total() / 5000.0, theirs.unwrap().total() / 5000.0, 0.08);
    }
}

#[cfg(feature = "parallel")]
#[test]
fn the_number_of_threads_changes_nothing() {
    let workflow: Workflow = EDIAMOND.parse().unwrap();
    let table = linked(&workflow, 200, 1);
    let on = |threads| {
        let answer = |learner: KertLearner| {
            learner.fit(&workflow, &table)?.query(&Query::new().given("D", 90.0).samples(2000))
        };
        rayon::ThreadPoolBuilder::new()
            .num_threads(threads)
            .build()
            .unwrap()
            .install(|| both_kinds().map(answer).map(Result::unwrap))
    };
    assert_eq!(on(1), on(3));
}
