//! dComp: unobserved services given the others and the response time.

use bayes_net::kert::{Distribution, KertBn, KertLearner, Query, ResponseModel};
use bayes_net::{Error, Probability, Table, Workflow};

use crate::kert_closed_forms::{ABC, assert_answer, models};
use crate::support::{
    EDIAMOND, assert_near, both_kinds, edited, generator, independent, linked, normal,
};

#[test]
fn a_sum_shares_its_surprise_by_variance() {
    for model in models("A + B + C") {
        let query = Query::new().given("A", 10.0).given("D", 55.0);
        assert_answer(&model, query.clone(), "B", 21.8, 2.4);
        assert_answer(&model, query.scale("B", 0.5), "D", 55.0 - 10.9, 1.2);
    }
}

#[test]
fn a_critical_service_is_solved_for_even_far_past_its_history() {
    for model in models("A + max(B, C)") {
        for response in [34.0, 300.0] {
            let answer = model
                .query(
                    &Query::new()
                        .given("A", 10.0)
                        .given("B", 14.0)
                        .given("D", response)
                        .samples(500),
                )
                .unwrap();
            assert_near(answer.of("C").unwrap().mean(), response - 10.0, 1e-6);
            assert_near(answer.of("C").unwrap().sd(), 0.0, 1e-6);
        }
    }
}

#[test]
fn a_service_off_the_critical_path_is_only_bounded() {
    let half_normal = (2.0 / std::f64::consts::PI).sqrt();
    for model in models("A + max(B, C)") {
        let query = Query::new().given("A", 10.0).given("B", 20.0).given("D", 30.0);
        assert_answer(
            &model,
            query,
            "C",
            20.0 - 4.0 * half_normal,
            4.0 * (1.0 - half_normal * half_normal).sqrt(),
        );
    }
}

#[test]
fn either_of_two_branches_may_explain_an_extreme_response() {
    let workflow: Workflow = "max(B, C)".parse().unwrap();
    // Mirrored rows make the two branches exactly alike.
    let mut table = Table::new(["B", "C", "D"]).unwrap();
    for row in independent(&workflow, &[(20.0, 2.0); 2], 10_000).rows() {
        table.push(&row).and_then(|()| table.push(&[row[1], row[0], row[2]])).unwrap();
    }
    let model = KertLearner::continuous().fit(&workflow, &table).unwrap();
    let answer = model.query(&Query::new().given("D", 40.0).samples(20_000)).unwrap();
    assert_near(answer.of("B").unwrap().exceedance(39.0), 0.5, 0.03);
    assert!(answer.of("B").unwrap().effective_samples().unwrap() > 5000.0);
}

#[test]
fn sampling_with_a_leak_agrees_with_the_closed_form() {
    // The second formula is the same sum, but its `max` forces sampling.
    let [linear, sampled] =
        ["A + B + C", "A + max(B + C, ())"].map(|text| text.parse::<Workflow>().unwrap());
    let mut random = generator(3);
    for sd in [0.01, 2.0, 30.0] {
        let table = edited(&independent(&linear, &ABC, 20_000), |at, row| {
            row[3] += if at % 3 == 0 { normal(&mut random, 2.0 * sd, sd) } else { 0.0 };
        });
        let query = Query::new().given("A", 11.0).given("D", 61.0);
        let exact = KertLearner::continuous().fit(&linear, &table).unwrap().query(&query).unwrap();
        for learner in both_kinds() {
            let expected = exact.of("C").unwrap();
            assert_answer(
                &learner.fit(&sampled, &table).unwrap(),
                query.clone(),
                "C",
                expected.mean(),
                expected.sd(),
            );
        }
    }
}

#[test]
fn routes_are_inferred_as_rejection_sampling_infers_them() {
    let formula = "choice(0.4: 2 * A, 0.6: max(B, C)) + retry(0.3, A)";
    let reference = independent(&formula.parse().unwrap(), &ABC, 400_000);
    for model in models(formula) {
        for (at, variable) in ["A", "C"].into_iter().enumerate() {
            let kept: Vec<_> = reference
                .rows()
                .filter(|row| (row[3] - 35.0).abs() < 0.2)
                .map(|row| row[2 * at])
                .collect();
            let expected = Distribution::from_draws(&kept).unwrap();
            assert_answer(
                &model,
                Query::new().given("D", 35.0),
                variable,
                expected.mean(),
                expected.sd(),
            );
        }
    }
}

/// The share of test rows in which the 90% interval of the first `hidden` service holds its true
/// time.
fn coverage(model: &KertBn, test: &Table, hidden: &[&str]) -> f64 {
    let covers = |(seed, row): &(u64, Vec<f64>)| {
        let seen =
            test.names().iter().zip(row).filter(|(name, _)| !hidden.contains(&name.as_str()));
        let query = seen.fold(Query::new().samples(600).seed(*seed), |query, (name, &time)| {
            query.given(name, time)
        });
        let (low, high) =
            model.query(&query).unwrap().of(hidden[0]).unwrap().interval(Probability::P90);
        (low..=high).contains(&test.column(hidden[0]).unwrap()[*seed as usize])
    };
    (0..).zip(test.rows()).filter(covers).count() as f64 / test.len() as f64
}

#[test]
fn ninety_percent_intervals_cover_about_ninety_percent() {
    let workflow: Workflow = EDIAMOND.parse().unwrap();
    let mut random = generator(8);
    // Without noise, a critical service that is hidden alone is known exactly, so two or more are
    // hidden.
    for (noise, hidden) in
        [(0.0, &["X4", "X2"][..]), (0.0, &["X5", "X3", "X4", "X6", "X1"]), (0.5, &["X4"])]
    {
        let [training, test] = [(3000, 1), (400, 2)].map(|(rows, seed)| {
            edited(&linked(&workflow, rows, seed), |_, row| {
                row[6] += normal(&mut random, 0.0, noise)
            })
        });
        for learner in both_kinds() {
            // Three standard errors of a share of 400.
            assert_near(
                coverage(&learner.fit(&workflow, &training).unwrap(), &test, hidden),
                0.9,
                0.045,
            );
        }
    }
}

#[test]
fn bad_questions_are_refused_by_name() {
    for model in ["A + B + C", "A + max(B, C)"].into_iter().flat_map(models) {
        let message = |query: Query| model.query(&query).unwrap_err().to_string();
        assert_eq!(
            message(Query::new().scale("D", 0.5)),
            r#"there is no service "D"; the known ones are "A", "B", "C""#
        );
        assert!(message(Query::new().given("Z", 1.0)).contains("no variable \"Z\""));
        assert!(message(Query::new().scale("A", -1.0)).contains("factor for \"A\""));
        assert!(message(Query::new().given("A", f64::NAN)).contains("\"A\""));
        let contradiction = Query::new()
            .given("A", 10.0)
            .given("B", 20.0)
            .given("C", 19.0)
            .given("D", 5.0)
            .samples(100);
        assert!(message(contradiction).ends_with("A=10, B=20, C=19, D=5"));
    }
    assert!(matches!(
        models("A + max(B, C)")[0].query(&Query::new().samples(usize::MAX)),
        Err(Error::TooLarge { .. })
    ));
}
