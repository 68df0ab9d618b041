//! pAccel and prior answers against closed forms. Tolerances allow for learning from 20,000 rows.

use std::f64::consts::TAU;

use bayes_net::kert::{KertBn, KertLearner, Query, ResponseModel, SpeedUp, violation_error};
use bayes_net::{Probability, Workflow};

use crate::support::{assert_near, both_kinds, edited, generator, independent, normal, simulate};

pub(crate) const ABC: [(f64, f64); 3] = [(10.0, 1.0), (20.0, 3.0), (20.0, 4.0)];

pub(crate) fn models(formula: &str) -> [KertBn; 2] {
    let workflow: Workflow = formula.parse().unwrap();
    let table = independent(&workflow, &ABC, 20_000);
    both_kinds().map(|learner| learner.fit(&workflow, &table).unwrap())
}

#[track_caller]
pub(crate) fn assert_answer(model: &KertBn, query: Query, variable: &str, mean: f64, sd: f64) {
    let answer = model.query(&query.samples(30_000)).unwrap();
    assert_near(answer.of(variable).unwrap().mean(), mean, 0.15);
    assert_near(answer.of(variable).unwrap().sd(), sd, 0.15);
}

#[test]
fn a_sum_of_gaussians() {
    for model in models("A + B + C") {
        assert_eq!(model.leak().probability, 0.0);
        assert_answer(&model, Query::new().scale("B", 0.5), "D", 40.0, 19.25_f64.sqrt());
        assert_answer(&model, Query::new().scale("B", 0.5).scale("B", 0.5), "B", 5.0, 0.75);
        let response = model.query(&Query::new()).unwrap().into_response();
        assert_near(response.quantile(Probability::P95), 50.0 + 1.6449 * 26_f64.sqrt(), 0.2);
        assert_near(response.exceedance(50.0 + 26_f64.sqrt()), 0.1587, 0.01);
        assert_eq!(response.effective_samples().is_none(), model.gaussian_network().is_some());
    }
}

#[test]
fn the_max_of_two_gaussians() {
    let lift = 5.0 / TAU.sqrt();
    for model in models("A + max(B, C)") {
        assert_answer(&model, Query::new(), "D", 30.0 + lift, (13.5 - lift * lift).sqrt());
        assert_answer(&model, Query::new().scale("C", 0.1), "D", 30.0, 10_f64.sqrt());
    }
}

#[test]
fn a_choice_is_a_mixture_and_learns_from_rows_without_the_other_branch() {
    let workflow: Workflow = "choice(0.25: A, 0.75: B) + C".parse().unwrap();
    let table = edited(&independent(&workflow, &ABC, 8000), |at, row| {
        let passed_by = usize::from((row[3] - row[2] - row[0]).abs() < 1e-9);
        row[passed_by] = if at % 2 == 0 { f64::NAN } else { 0.0 };
    });
    for learner in both_kinds() {
        let model = learner.fit(&workflow, &table).unwrap();
        assert_eq!(model.leak().probability, 0.0);
        assert_answer(
            &model,
            Query::new(),
            "D",
            37.5,
            (0.25 + 0.75 * 9.0 + 18.75 + 16.0_f64).sqrt(),
        );
    }
}

#[test]
fn a_retry_has_a_geometric_number_of_passes() {
    for model in models("retry(0.2, A) + B + 2 * C") {
        assert!(model.leak().probability < 0.01);
        let (passes, variance) = (1.25, 0.2 / 0.64);
        let sd: f64 = 100.0 * variance + variance + passes * passes + 9.0;
        assert_answer(&model, Query::new().scale("C", 0.0), "D", 32.5, sd.sqrt());
    }
}

#[test]
fn the_three_ways_to_speed_up_differ_as_they_should() {
    let workflow: Workflow = "A + B + C".parse().unwrap();
    // B = A + noise and C = B + noise, each with a mean of 20.
    let table = simulate(&workflow, 20_000, 1, |random| {
        let a = normal(random, 20.0, 2.0);
        let b = normal(random, a, 2.0);
        vec![a, b, normal(random, b, 2.0)]
    });
    for learner in both_kinds() {
        let model = learner.fit(&workflow, &table).unwrap();
        for (mode, a, c) in [
            (SpeedUp::Own, 20.0, 20.0),
            (SpeedUp::Downstream, 20.0, 18.0),
            (SpeedUp::Condition, 19.0, 18.0),
        ] {
            let answer =
                model.query(&Query::new().scale("B", 0.9).speed_up(mode).samples(20_000)).unwrap();
            for (variable, mean) in [("A", a), ("B", 18.0), ("C", c), ("D", a + 18.0 + c)] {
                // The discrete kind passes on only an observation's bin, which is about 0.6 wide
                // here.
                assert_near(answer.of(variable).unwrap().mean(), mean, 0.45);
            }
            assert_eq!(answer.of("B").unwrap().sd() == 0.0, mode == SpeedUp::Condition);
        }
    }
}

#[test]
fn the_leak_is_learned_or_fixed() {
    let workflow: Workflow = "A + B + C".parse().unwrap();
    let (exact, mut random) = (independent(&workflow, &ABC, 20_000), generator(9));
    let leaky = edited(&exact, |at, row| {
        row[3] += if at % 4 == 0 { normal(&mut random, 8.0, 2.0) } else { 0.0 }
    });
    for learner in both_kinds() {
        let model = learner.fit(&workflow, &leaky).unwrap();
        assert_eq!(model.leak().probability, 0.25);
        assert_answer(&model, Query::new(), "D", 52.0, (26.0 + 1.0 + 12.0_f64).sqrt());
        assert_answer(
            &learner.leak(0.5).fit(&workflow, &exact).unwrap(),
            Query::new(),
            "D",
            50.0,
            39_f64.sqrt(),
        );
        assert!(learner.leak(1.5).fit(&workflow, &exact).is_err());
    }
}

#[test]
fn standard_errors_match_the_spread_across_seeds() {
    for model in models("A + max(B, C)") {
        for (query, variable) in [(Query::new(), "D"), (Query::new().given("D", 38.0), "B")] {
            let runs: Vec<_> = (0..80)
                .map(|seed| model.query(&query.clone().samples(500).seed(seed)).unwrap())
                .collect();
            let threshold = runs[0].of(variable).unwrap().mean();
            let figures = runs.iter().map(|run| run.of(variable).unwrap()).map(|d| {
                let median = (d.quantile(Probability::P50), d.quantile_error(Probability::P50));
                [
                    (d.mean(), d.mean_error()),
                    (d.exceedance(threshold), d.exceedance_error(threshold)),
                    median,
                ]
            });
            for figure in 0..3 {
                let (values, errors): (Vec<_>, Vec<_>) =
                    figures.clone().map(|all| all[figure]).unzip();
                let spread = bayes_net::kert::Distribution::from_draws(&values).unwrap().sd();
                assert_near(errors.iter().sum::<f64>() / 80.0 / spread, 1.0, 0.3);
            }
            assert_eq!(model.query(&query.samples(500).seed(0)).unwrap(), runs[0]);
        }
    }
}

#[test]
fn the_ranking_sees_that_a_parallel_branch_hides_a_gain() {
    let workflow: Workflow = "A + max(B, C)".parse().unwrap();
    let table = independent(&workflow, &[(10.0, 1.0), (50.0, 0.5), (47.0, 0.2)], 2000);
    for learner in both_kinds() {
        let ranking =
            learner.fit(&workflow, &table).unwrap().rank(&Query::new().samples(5000), 0.5).unwrap();
        for (found, (service, gain, critical)) in
            ranking.iter().zip([("A", 5.0, 1.0), ("B", 3.0, 1.0), ("C", 0.0, 0.0)])
        {
            assert_eq!(found.service, service);
            assert_near(found.gain, gain, 0.1);
            assert_near(found.response.mean(), 60.0 - gain, 0.15);
            assert_near(found.critical.unwrap(), critical, 1e-3);
        }
    }
}

#[test]
fn the_ranking_equals_one_query_a_service() {
    for model in ["A + B + C", "A + max(B, C)"].into_iter().flat_map(models) {
        for mode in [SpeedUp::Own, SpeedUp::Downstream, SpeedUp::Condition] {
            let query = Query::new().samples(500).scale("B", 0.9).speed_up(mode);
            for found in model.rank(&query, 1.3).unwrap() {
                let alone = model.query(&query.clone().scale(&found.service, 1.3)).unwrap();
                assert_near(found.response.mean(), alone.response().mean(), 1e-9);
            }
        }
    }
}

#[test]
fn the_violation_error_is_relative_to_the_real_probability() {
    let workflow: Workflow = "A".parse().unwrap();
    let table = bayes_net::Table::from_columns([("A", vec![9.0, 11.0])]).unwrap();
    let response = KertLearner::continuous()
        .fit(&workflow, &table)
        .unwrap()
        .query(&Query::new())
        .unwrap()
        .into_response();
    assert_near(
        violation_error(&response, &[1.0, 2.0, 3.0, 4.0, 12.0, f64::NAN], 10.0).unwrap(),
        1.5,
        1e-12,
    );
    assert_eq!(violation_error(&response, &[1.0], 10.0), None);
}
