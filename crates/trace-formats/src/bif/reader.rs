use std::collections::HashMap;
use std::io::Read;

use bayes_net::discrete::{DiscreteNetwork, Variable};

use super::family::Family;
use super::text::{Scanner, blank_comments, names, syntax, unquoted};
use super::{MAX_BYTES, MAX_ENTRIES, wrong};
use crate::text::read_text;
use crate::{Error, ErrorKind};

/// Reads a network.
///
/// # Errors
/// Text that is not BIF, an unknown name, a missing or repeated row, a row that misses a sum of 1
/// by more than its rounding explains, a cycle, too little memory, or more than
/// [`MAX_BYTES`] or [`MAX_ENTRIES`].
pub fn read(input: impl Read) -> Result<DiscreteNetwork, Error> {
    let text = blank_comments(read_text(input, MAX_BYTES)?);
    let (mut text, mut declared, mut blocks) = (Scanner::new(&text, 1), Vec::new(), Vec::new());
    while !text.rest.is_empty() {
        declared.try_reserve(1).and(blocks.try_reserve(1))?;
        if text.accept("variable") {
            declared.push((text.line, declaration(&mut text)?));
        } else if text.accept("probability") {
            // Its variables may be declared later, so it is read afterwards.
            blocks.push(text);
            text.until(b'{', "`{`").and_then(|_| text.until(b'}', "probabilities and `}`"))?;
        } else if text.accept("network") {
            text.until(b'{', "the network's name and `{`")?;
            text.expect("}", "`property` or `}`")?;
        } else {
            text.expect(";", "a BIF block: `network`, `variable` or `probability`")?;
        }
    }
    if declared.is_empty() {
        return Err(ErrorKind::Empty("variables").into());
    }
    let (mut variables, mut families) = (HashMap::new(), HashMap::new());
    for (line, variable) in &declared {
        if variables.insert(variable.name(), variable).is_some() {
            return Err(wrong(variable.name(), "is declared twice").at(*line));
        }
    }
    for block in blocks {
        let family = Family::new(block, &variables)?;
        if let Some(first) = families.insert(family.child.name(), family) {
            return Err(
                wrong(first.child.name(), "has a second `probability` block").at(block.line)
            );
        }
    }
    if families.values().map(Family::entries).sum::<f64>() > MAX_ENTRIES as f64 {
        return Err(ErrorKind::TooLarge { limit: MAX_ENTRIES, unit: "probabilities" }.into());
    }
    let nodes = declared.iter().map(|(line, variable)| {
        let missing = || wrong(variable.name(), "has no `probability` block").at(*line);
        families.get(variable.name()).ok_or_else(missing)?.node()
    });
    DiscreteNetwork::new(nodes.collect::<Result<Vec<_>, _>>()?).map_err(|error| match &error {
        bayes_net::Error::RowSum { variable, .. } => {
            let line = families[variable.as_str()].line;
            ErrorKind::from(error).at(line)
        }
        _ => error.into(),
    })
}

fn declaration(text: &mut Scanner<'_>) -> Result<Variable, Error> {
    let (line, name) = (text.line, unquoted(text.until(b'{', "a variable's name and `{`")?));
    ["type", "discrete", "["].iter().try_for_each(|word| text.expect(word, "`type discrete [`"))?;
    let count = text.until(b']', "`]`")?.trim();
    let count: usize = count.parse().map_err(|_| syntax("the number of states", count, line))?;
    text.expect("{", "`{`")?;
    let states = names(text.until(b'}', "a state or `}`")?, b",", |all| all.len() == count);
    text.accept(";");
    text.expect("}", "`property` or `}`")?;
    if states.len() != count {
        return Err(wrong(name, format!("states [ {count} ] and lists {}", states.len())).at(line));
    }
    Variable::new(name, states).map_err(|error| ErrorKind::from(error).at(line))
}
