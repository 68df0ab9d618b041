//! Prints a workflow as the formula for its response time.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use super::Workflow;
use super::flow::Step;
use super::tokens::spelled;
use crate::Dag;

impl fmt::Display for Workflow {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let formula =
            self.flow.fold(|step, parts| Ok(write(step, parts))).map_err(|_| fmt::Error)?;
        write!(f, "{} = {}", spelled(&self.response), formula.text)
    }
}

struct Written {
    text: String,
    /// It needs brackets to be multiplied.
    is_sum: bool,
}

impl Written {
    fn times(self, factor: f64) -> String {
        if self.is_sum {
            format!("{factor} * ({})", self.text)
        } else {
            format!("{factor} * {}", self.text)
        }
    }
}

fn write(step: &Step, mut parts: Vec<Written>) -> Written {
    let joined = |texts: &mut dyn Iterator<Item = String>, separator: &str| {
        texts.collect::<Vec<_>>().join(separator)
    };
    let text = match step {
        Step::Service(name) => spelled(name),
        Step::Dag(dag) => series_parallel(dag).unwrap_or_else(|| longest_path(dag)),
        Step::Sequence(0) | Step::Parallel(0) => "()".to_owned(),
        Step::Sequence(_) => joined(&mut parts.into_iter().map(|part| part.text), " + "),
        Step::Parallel(_) => {
            format!("max({})", joined(&mut parts.into_iter().map(|part| part.text), ", "))
        }
        Step::Choice(chances) => {
            let mut branches =
                chances.iter().zip(parts).map(|(chance, part)| format!("{chance}: {}", part.text));
            format!("choice({})", joined(&mut branches, ", "))
        }
        Step::Blend(chances) => {
            joined(&mut chances.iter().zip(parts).map(|(&chance, part)| part.times(chance)), " + ")
        }
        Step::Repeat(passes) => parts.remove(0).times(*passes),
        Step::Retry(chance) => format!("retry({chance}, {})", parts[0].text),
    };
    Written { text, is_sum: matches!(step, Step::Sequence(1..) | Step::Blend(_) | Step::Dag(_)) }
}

fn longest_path(dag: &Dag) -> String {
    let children = dag.children();
    let line = |(task, after): (usize, &Vec<usize>)| {
        let names: Vec<_> = after.iter().map(|&later| spelled(&dag.names()[later])).collect();
        match (names.is_empty(), dag.parents(task).is_empty()) {
            (false, _) => Some(format!("{} -> {}", spelled(&dag.names()[task]), names.join(", "))),
            (true, alone) => alone.then(|| spelled(&dag.names()[task])),
        }
    };
    format!(
        "longest path({})",
        children.iter().enumerate().filter_map(line).collect::<Vec<_>>().join("; ")
    )
}

/// Tasks that have been merged into one.
struct Block {
    text: String,
    before: BTreeSet<usize>,
    after: BTreeSet<usize>,
}

/// The graph as sums and maxima, if merging blocks in series and in parallel leaves only one.
fn series_parallel(dag: &Dag) -> Option<String> {
    let block = |(task, after): (usize, Vec<usize>)| {
        let before = dag.parents(task).iter().copied().collect();
        (
            task,
            Block { text: spelled(&dag.names()[task]), before, after: after.into_iter().collect() },
        )
    };
    let mut blocks: BTreeMap<_, _> = dag.children().into_iter().enumerate().map(block).collect();
    loop {
        let count = blocks.len();
        dag.order().iter().for_each(|&task| while merge_with_next(&mut blocks, task).is_some() {});
        merge_alike(&mut blocks)?;
        if blocks.len() == count {
            return blocks.into_values().next().filter(|_| count == 1).map(|block| block.text);
        }
    }
}

/// Merges `first` with the block after it, if each is the other's only neighbour on that side.
fn merge_with_next(blocks: &mut BTreeMap<usize, Block>, first: usize) -> Option<()> {
    let after = &blocks.get(&first)?.after;
    let next = *after.first().filter(|&next| after.len() == 1 && blocks[next].before.len() == 1)?;
    let second = blocks.remove(&next)?;
    for later in &second.after {
        let before = &mut blocks.get_mut(later)?.before;
        before.remove(&next);
        before.insert(first);
    }
    let block = blocks.get_mut(&first)?;
    block.text.extend([" + ", &second.text]);
    block.after = second.after;
    Some(())
}

/// Merges blocks that have the same neighbours.
fn merge_alike(blocks: &mut BTreeMap<usize, Block>) -> Option<()> {
    let mut groups = BTreeMap::<_, Vec<usize>>::new();
    blocks
        .iter()
        .for_each(|(&at, block)| groups.entry((&block.before, &block.after)).or_default().push(at));
    for group in groups.into_values().filter(|group| group.len() > 1).collect::<Vec<_>>() {
        let texts: Vec<_> = group.iter().map(|at| blocks[at].text.as_str()).collect();
        blocks.get_mut(&group[0])?.text = format!("max({})", texts.join(", "));
        for gone in &group[1..] {
            let block = blocks.remove(gone)?;
            for neighbour in block.before.iter().chain(&block.after) {
                let neighbour = blocks.get_mut(neighbour)?;
                neighbour.before.remove(gone);
                neighbour.after.remove(gone);
            }
        }
    }
    Some(())
}
