use bayes_net::{Error, Flow, Workflow};
use proptest::prelude::*;

use crate::support::{EDIAMOND, assert_near, cases};

fn parse(text: &str) -> Workflow {
    text.parse().unwrap()
}

fn edges(workflow: &Workflow) -> String {
    let mut edges: Vec<_> =
        workflow.upstream().edges().map(|(before, after)| format!("{before}>{after}")).collect();
    edges.sort();
    edges.join(" ")
}

#[test]
fn ediamond_gives_the_papers_formula_and_edges_however_it_is_written() {
    for text in [
        EDIAMOND,
        "# eDiaMoND\r\n\r\nD = X1 + X2\r\n  + MAX(X3 + X5, # local\r\n  \"X4\" +\r\n X6)\r\n",
        "X1->X2->X3,X4; X3 -> X5\rX4 -> X6\nX1 -> X2",
    ] {
        assert_eq!(parse(text).to_string(), "D = X1 + X2 + max(X3 + X5, X4 + X6)");
        assert_eq!(edges(&parse(text)), "X1>X2 X2>X3 X2>X4 X3>X5 X4>X6");
    }
}

#[test]
fn a_graph_that_is_not_series_parallel_takes_its_longest_path() {
    let workflow = parse("A -> C, E\nB -> E");
    assert_eq!(workflow.to_string(), "D = longest path(A -> C, E; B -> E)");
    assert_eq!(workflow.services(), ["A", "C", "E", "B"]);
    for (times, longest) in
        [([5.0, 9.0, 1.0, 2.0], 14.0), ([5.0, 1.0, 3.0, 2.0], 8.0), ([1.0, 6.0, 3.0, 7.0], 10.0)]
    {
        assert_eq!(workflow.response_time(&times, 0).unwrap(), longest);
    }
}

#[test]
fn choices_and_loops_average_to_their_reduction() {
    let workflow = parse("choice(0.25: A, 0.5: loop(3, B), 0.25: ()) + retry(0.2, C + E)");
    assert_eq!(edges(&workflow), "A>C B>C C>E");
    assert_eq!(
        workflow.averaged().to_string(),
        "D = 0.25 * A + 0.5 * 3 * B + 0.25 * () + 1.25 * (C + E)"
    );
    let times = [8.0, 2.0, 3.0, 1.0];
    assert_eq!(workflow.averaged().response_time(&times, 0).unwrap(), 10.0);
    assert_near(
        (0..20_000).map(|seed| workflow.response_time(&times, seed).unwrap()).sum::<f64>()
            / 20_000.0,
        10.0,
        0.1,
    );
}

#[test]
fn a_service_named_twice_is_one_variable() {
    assert_eq!(edges(&parse("max(A + C, B + C)")), "A>C B>C");
    assert_eq!(edges(&parse("A + B + A")), "A>B");
    assert_eq!(parse("A + B + A").response_time(&[1.0, 10.0], 0).unwrap(), 12.0);
}

#[test]
fn mistakes_are_named_and_placed() {
    for (text, message) in [
        ("A + ", "line 1, column 4: expected a name, found the end"),
        ("A +\nmax(B, C", "line 2, column 9: expected `+`, `,` or `)`"),
        ("image list + B", "double quotes"),
        ("min(A, B)", "expected max, choice, loop or retry, found \"min\""),
        ("A + \"B", "column 5: this quote is never closed"),
        ("A, B", "join these names"),
        ("A + B\nC + E", "second formula"),
        ("A + B\nC -> E", "not both"),
        ("A -> B -> C -> A", r#"cycle: "A" -> "B" -> "C" -> "A""#),
        ("choice(0.5: A, 0.4: B)", "must be 1, found 0.9"),
        ("retry(1, A)", "chance of a retry"),
        ("loop(nan, A)", "passes of a loop"),
        ("A + D", "both a service and the response time"),
        ("A + B; resource cpu: A, Z", "no service \"Z\""),
        ("A + B; resource A: B", "\"A\" appears twice"),
        ("# nothing", "no services"),
        (&"(".repeat(100_000), "nested more than 100 deep"),
    ] {
        let found = text.parse::<Workflow>().unwrap_err().to_string();
        assert!(found.contains(message), "{found}");
    }
    assert_eq!(parse("response total\nA -> D").to_string(), "total = A + D");
}

#[test]
fn deep_nesting_needs_no_stack_and_wide_joins_are_limited() {
    let deep = (0..50_000)
        .fold(Flow::service("s"), |inner, at| Flow::sequence([inner, format!("s{at}").into()]));
    assert_eq!(Workflow::new(deep).unwrap().response_time(&[1.0; 50_001], 0).unwrap(), 50_001.0);
    let stage = |name: &str| Flow::parallel((0..4000).map(|at| format!("{name}{at}")));
    assert!(matches!(
        Workflow::new(Flow::sequence([stage("a"), stage("b")])),
        Err(Error::OutOfRange { .. })
    ));
}

proptest! {
    #![proptest_config(cases(3000))]

    #[test]
    fn text_is_refused_or_prints_as_an_equal_formula(
        text in r#"(A|B|é|"x y"|A \+ |B -> |\+|,|\)|\(|max\(|retry\(0.5,|choice\(1:|2 \*|;|\n| ){0,9}"#,
    ) {
        if let Ok(workflow) = text.parse::<Workflow>() && !workflow.to_string().contains("longest path") {
            let again = parse(&workflow.to_string());
            let time = |workflow: &Workflow| {
                let times: Vec<_> = workflow.services().iter().map(|name| f64::from(name.as_bytes()[0])).collect();
                workflow.response_time(&times, 1).unwrap()
            };
            prop_assert_eq!(time(&again), time(&workflow));
        }
    }
}
