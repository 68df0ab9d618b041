use std::io::Write;

use bayes_net::discrete::DiscreteNetwork;

use super::Problem;
use crate::{Error, ErrorKind};

/// Writes a network as bnlearn does. Reading it back gives the same network, bit for bit.
///
/// # Errors
/// A name with a double quote or a control character, in which case nothing is written.
pub fn write(network: &DiscreteNetwork, mut output: impl Write) -> Result<(), Error> {
    let names = all_spelled(network.dag().names())?;
    let states = network.variables().iter().map(|variable| all_spelled(variable.states()));
    let states = states.collect::<Result<Vec<_>, _>>()?;

    writeln!(output, "network unknown {{\n}}")?;
    for (name, states) in names.iter().zip(&states) {
        let (count, list) = (states.len(), states.join(", "));
        writeln!(output, "variable {name} {{\n  type discrete [ {count} ] {{ {list} }};\n}}")?;
    }
    for (at, variable) in network.variables().iter().enumerate() {
        let parents = network.dag().parents(at);
        let listed: Vec<_> = parents.iter().map(|&parent| names[parent].as_str()).collect();
        let bar = if parents.is_empty() { "" } else { " | " };
        writeln!(output, "probability ( {}{bar}{} ) {{", names[at], listed.join(", "))?;
        let table = network.table(variable.name())?;
        for (mut row, probabilities) in table.chunks(states[at].len()).enumerate() {
            let mut given = vec![""; parents.len()];
            for (state, &parent) in given.iter_mut().zip(parents).rev() {
                *state = &states[parent][row % states[parent].len()];
                row /= states[parent].len();
            }
            let label =
                if given.is_empty() { "table".into() } else { format!("({})", given.join(", ")) };
            let numbers: Vec<_> = probabilities.iter().map(|p| format!("{p:?}")).collect();
            writeln!(output, "  {label} {};", numbers.join(", "))?;
        }
        writeln!(output, "}}")?;
    }
    Ok(())
}

fn all_spelled(names: &[String]) -> Result<Vec<String>, ErrorKind> {
    let spelled = |name: &String| {
        if name.contains(|letter: char| letter == '"' || letter.is_control()) {
            return Err(Problem::Unwritable(name.clone()).into());
        }
        // Other programs read spaces and brackets bare, and would keep quotes as part of the name.
        let has_mark = [",", ";", "|", "{", "}", "//", "/*"].iter().any(|mark| name.contains(mark));
        let is_bare = !name.is_empty() && name.trim() == name && !has_mark;
        Ok(if is_bare { name.clone() } else { format!("\"{name}\"") })
    };
    names.iter().map(spelled).collect()
}
