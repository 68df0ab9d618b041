//! Reading and writing BIF.

use bayes_net::discrete::{DiscreteNetwork, DiscreteNode};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use trace_formats::bif;

const NETWORK: &str = "network shop { }
variable load { type discrete [ 3 ] { <5, 5-12, >=12/s }; }
variable cache { type discrete [ 2 ] { warm, cold }; }
variable slow { type discrete [ 2 ] { no, yes }; }
probability ( load ) { table 0.5, 0.25, 0.25; }
probability ( cache ) { table 0.9, 0.1; }
probability ( slow | load, cache ) {
  (<5, warm) 1.0, 0.0;
  (5-12, warm) 0.75, 0.25;
  (>=12/s, warm) 0.5, 0.5;
  (<5, cold) 0.5, 0.5;
  (5-12, cold) 0.5, 0.5;
  (>=12/s, cold) 0.125, 0.875;
}
";

fn read(text: &str) -> DiscreteNetwork {
    bif::read(text.as_bytes()).unwrap()
}

fn message(from: &str, to: &str) -> String {
    assert!(NETWORK.contains(from));
    bif::read(NETWORK.replacen(from, to, 1).as_bytes()).unwrap_err().to_string()
}

#[test]
fn rows_are_placed_by_their_labels() {
    let table = [1.0, 0.0, 0.5, 0.5, 0.75, 0.25, 0.5, 0.5, 0.5, 0.5, 0.125, 0.875];
    assert_eq!(read(NETWORK).table("slow").unwrap(), table);
}

#[test]
fn every_spelling_gives_the_same_network() {
    let head = NETWORK.split("probability ( slow").next().unwrap();
    let spellings = [
        format!("\u{feff}{}", NETWORK.replace('\n', " // note\r\n")),
        NETWORK.replace("variable load {", "/* a\nb */ VARIABLE \"load\" { property \"a;b\" (1);"),
        NETWORK.replace([',', '|'], " "),
        format!(
            "{head} probability (slow | load cache) {{ table 1 .5 .75 .5 .5 .125 0 .5 .25 .5 .5 .875; }}"
        ),
        format!(
            "{head} probability (slow | load, cache) {{ (<5, warm) 1, 0; default 0.5, 0.5;
             (5-12, warm) 0.75, 2.5e-1; (>=12/s, cold) 0.125, 0.875; }}"
        ),
    ];
    for text in spellings {
        assert_eq!(read(&text), read(NETWORK), "{text}");
    }
}

#[test]
fn states_may_hold_spaces_and_brackets() {
    for states in [
        ["[1_5.5]", "_5.5_10]", "_10_Inf_"],
        ["very low", "so so (or not)", "very high"],
        ["[0,5]", "(5,12]", "(12,Inf)"],
        ["(-0.1, 5.0]", "(5.0, 12.0]", "(12.0, 99.0]"],
    ] {
        let text = NETWORK.replace("<5", states[0]).replace("5-12", states[1]);
        let network = read(&text.replace(">=12/s", states[2]).replace("cache", "page cache"));
        assert_eq!(network.variables()[0].states(), states);
        assert_eq!(network.table("slow").unwrap(), read(NETWORK).table("slow").unwrap());
        let mut saved = Vec::new();
        bif::write(&network, &mut saved).unwrap();
        assert_eq!(bif::read(&saved[..]).unwrap(), network);
        assert_eq!(saved.contains(&b'"'), states[0].contains(','));
    }
}

#[test]
fn mistakes_are_named_and_placed() {
    for (from, to, expected) in [
        (
            "0.75, 0.25",
            "0.75, 0.26",
            "line 7: the probabilities of \"slow\" given load=5-12, cache=warm",
        ),
        ("0.75, 0.25", "0.75", "line 9: \"slow\" has 1 probabilities where 2 are needed"),
        ("0.75, 0.25", "0.75, NaN", "line 9: expected a probability"),
        ("(<5, cold)", "(<5, hot)", "line 11: \"cache\" has no state \"hot\""),
        ("(<5, cold)", "(<5, warm)", "line 11: \"slow\" has probabilities twice for (<5, warm)"),
        ("(<5, cold) 0.5, 0.5;", "", "line 7: \"slow\" has no probabilities for (<5, cold)"),
        ("| load", "| lode", "line 7: \"lode\" has no `variable` block"),
        ("[ 3 ]", "[ 4 ]", "line 2: \"load\" states [ 4 ] and lists 3"),
        ("probability ( cache ) { table 0.9, 0.1; }", "", "line 3: \"cache\" has no `probability`"),
        ("( cache ) { table", "( cache | slow ) { default", "the edges form a cycle: "),
        ("0.875;\n}\n", "0.8", "line 8: expected probabilities and `}`, found the end"),
    ] {
        let found = message(from, to);
        assert!(found.starts_with(expected), "{found}");
    }
}

#[test]
fn a_small_file_cannot_ask_for_huge_tables() {
    let names: Vec<_> = (0..70).map(|at| format!("v{at}")).collect();
    let declare = |name| format!("variable {name} {{ type discrete [2] {{a, b}}; }}\n");
    let declared: String = names.iter().map(declare).collect();
    let text = format!("{declared} probability ({}) {{ default 0.5, 0.5; }}", names.join(" "));
    assert!(bif::read(text.as_bytes()).unwrap_err().to_string().contains("the limit"));
}

#[test]
fn a_name_that_cannot_be_held_writes_nothing() {
    let network = DiscreteNetwork::new([DiscreteNode::new("a\"b", ["x"], [1.0])]).unwrap();
    let mut output = Vec::new();
    assert!(bif::write(&network, &mut output).is_err());
    assert!(output.is_empty());
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn writing_and_reading_changes_nothing(name in "[ -!#-~é]{0,8}|table|property", p in 0.0..1.0_f64) {
        let network = DiscreteNetwork::new([
            DiscreteNode::new(&name, [name.as_str(), "another state"], [p, 1.0 - p]),
            DiscreteNode::new("the child", ["x", "y"], [1.0, 0.0, p / 3.0, 1.0 - p / 3.0]).given([&name]),
        ]).unwrap();
        let mut saved = Vec::new();
        bif::write(&network, &mut saved).unwrap();
        prop_assert_eq!(bif::read(&saved[..]).unwrap(), network);
    }

    #[test]
    fn a_cut_file_is_refused(length in 0..NETWORK.len() - 1) {
        prop_assert!(bif::read(&NETWORK.as_bytes()[..length]).is_err());
    }
}

#[test]
fn a_row_may_miss_1_by_what_its_rounding_explains() {
    let with = |row: &str| bif::read(NETWORK.replace("0.5, 0.25, 0.25", row).as_bytes());
    let text = |network: &DiscreteNetwork| {
        let mut bytes = Vec::new();
        bif::write(network, &mut bytes).unwrap();
        String::from_utf8(bytes).unwrap()
    };
    for thirds in ["0.33, 0.33, 0.33", "0.333, 0.333, 0.333", "3.33e-1, 3.33e-1, 3.33e-1"] {
        assert!(text(&with(thirds).unwrap()).contains("0.33333333333333"), "{thirds}");
    }
    for rounded in ["0.17, 0.17, 0.67", "0.333, 0.0123, 0.654", "0.5, 0.2, 0.29"] {
        assert!(with(rounded).is_ok(), "{rounded}");
    }
    for wrong in
        ["0.3, 0.3, 0.3", "0.333, 0.333, 0.331", "0.33, 0.33, 0.32", "0.3333, 0.3333, 0.333"]
    {
        assert!(with(wrong).is_err(), "{wrong}");
    }
}
