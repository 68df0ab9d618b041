//! A `probability` block: a variable, its parents and its table.

use std::collections::HashMap;

use bayes_net::discrete::{DiscreteNode, Variable};

use super::text::{Scanner, names, syntax};
use super::wrong;
use crate::{Error, ErrorKind};

pub(super) struct Family<'a> {
    pub(super) line: u64,
    pub(super) child: &'a Variable,
    parents: Vec<&'a Variable>,
    /// The text from the block's first entry on.
    body: Scanner<'a>,
}

impl<'a> Family<'a> {
    pub(super) fn new(
        mut text: Scanner<'a>,
        variables: &HashMap<&str, &'a Variable>,
    ) -> Result<Self, Error> {
        let line = text.line;
        text.expect("(", "`(`")?;
        let list = text.until(b'{', "`{`")?.trim_end();
        let list = list.strip_suffix(')').ok_or_else(|| syntax("names and `)`", list, line))?;
        let all = names(list, b",|", |all| all.iter().all(|name| variables.contains_key(name)));
        let undeclared = |name| wrong(name, "has no `variable` block").at(line);
        let mut all =
            all.iter().map(|name| variables.get(name).copied().ok_or_else(|| undeclared(name)));
        let child = all.next().ok_or_else(|| syntax("a variable's name", ")", line))??;
        Ok(Self { line, child, parents: all.collect::<Result<_, _>>()?, body: text })
    }

    /// A float, so that it cannot wrap.
    pub(super) fn entries(&self) -> f64 {
        self.parents.iter().chain([&self.child]).map(|it| it.states().len() as f64).product()
    }

    pub(super) fn node(&self) -> Result<DiscreteNode, Error> {
        let (name, size) = (self.child.name(), self.child.states().len());
        let (mut text, mut table, rows) = (self.body, Vec::new(), self.entries() as usize / size);
        // NaN marks what is not yet given. The default is kept as one more row.
        table.try_reserve_exact((rows + 1) * size)?;
        table.resize((rows + 1) * size, f64::NAN);
        while !text.accept("}") {
            let (line, expected) = (text.line, "a probability or `;`");
            let (covered, numbers) = if text.accept("table") {
                (0..rows, text.until(b';', expected)?)
            } else if text.accept("default") {
                (rows..rows + 1, text.until(b';', expected)?)
            } else {
                text.expect("(", "`(`, `table`, `default` or `}`")?;
                // States may hold brackets and numbers cannot, so the last one closes the list.
                let entry = text.until(b';', expected)?;
                let (states, numbers) =
                    entry.rsplit_once(')').ok_or_else(|| syntax("states and `)`", entry, line))?;
                (self.row(states).map(|row| row..row + 1).map_err(|kind| kind.at(line))?, numbers)
            };
            if let Some(row) = covered.clone().find(|row| !table[row * size].is_nan()) {
                let which = if row == rows { " by `default`".into() } else { self.describe(row) };
                return Err(wrong(name, format!("has probabilities twice{which}")).at(line));
            }
            // In a `table`, the variable's own state changes slowest.
            let mut cells =
                (0..size).flat_map(|state| covered.clone().map(move |row| row * size + state));
            let (mut found, needed) = (0, covered.len() * size);
            for word in numbers.split(',').flat_map(str::split_whitespace) {
                let number = word.parse().ok().filter(|number: &f64| number.is_finite());
                let number = number.ok_or_else(|| syntax(expected, word, line))?;
                if let Some(cell) = cells.next() {
                    table[cell] = number;
                }
                found += 1;
            }
            if found != needed {
                let fault = format!("has {found} probabilities where {needed} are needed");
                return Err(wrong(name, fault).at(line));
            }
        }
        let default = table.split_off(rows * size);
        for (row, cells) in table.chunks_mut(size).enumerate().filter(|(_, it)| it[0].is_nan()) {
            if default[0].is_nan() {
                return Err(wrong(name, format!("has no probabilities{}", self.describe(row)))
                    .at(self.line));
            }
            cells.copy_from_slice(&default);
        }
        table.chunks_mut(size).for_each(undo_rounding);
        let parents = self.parents.iter().map(|parent| parent.name());
        Ok(DiscreteNode::new(name, self.child.states(), table).given(parents))
    }

    fn row(&self, list: &str) -> Result<usize, ErrorKind> {
        let parents = self.parents.len();
        let states = names(list, b",", |all| all.len() == parents);
        if states.len() != parents {
            let fault =
                format!("has {parents} parents, and this row names {} states", states.len());
            return Err(wrong(self.child.name(), fault));
        }
        self.parents.iter().zip(states).try_fold(0, |row, (parent, state)| {
            Ok(row * parent.states().len() + parent.state(state)?)
        })
    }

    /// The inverse of `row`, for messages.
    fn describe(&self, mut row: usize) -> String {
        let mut states = Vec::new();
        for parent in self.parents.iter().rev() {
            states.push(parent.states()[row % parent.states().len()].as_str());
            row /= parent.states().len();
        }
        states.reverse();
        if states.is_empty() { String::new() } else { format!(" for ({})", states.join(", ")) }
    }
}

/// Scales a row to a sum of 1, if it misses that by no more than rounding to its digits explains.
fn undo_rounding(row: &mut [f64]) {
    /// The network itself scales a row that is this near.
    const NEAR: f64 = 1e-4;
    const FARTHEST: f64 = 0.05;
    let sum: f64 = row.iter().sum();
    if (sum - 1.0).abs() <= NEAR {
        return;
    }
    let significant = |number: &f64| number.to_string().trim_start_matches(['0', '.']).len();
    // Final zeros are often left off, so a row of one digit may have been rounded to two.
    let digits = row.iter().map(significant).fold(2, usize::max).min(15);
    let slack = 0.5 * 0.1_f64.powi(digits as i32) * row.len() as f64;
    // All of the slack is used only if every number was a tie. With two digits, a slip is likelier.
    let edge = if digits > 2 { 1e-12 } else { -1e-12 };
    if (sum - 1.0).abs() <= slack.min(FARTHEST) + edge {
        row.iter_mut().for_each(|probability| *probability /= sum);
    }
}
