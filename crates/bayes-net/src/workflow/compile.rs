//! Derives from a flow the edges between its services and the formula for its response time.

use super::flow::{Flow, Step};
use super::formula::{Formula, Operation};
use crate::error::check;
use crate::names::Names;
use crate::{Dag, Error, Result};

/// Two wide parallel stages in a row have an edge for every pair of services.
const MOST_EDGES: usize = 10_000_000;

pub(super) fn check_edges(edges: usize) -> Result<()> {
    check(edges as f64, edges <= MOST_EDGES, "at most 10 million", || {
        "the number of edges".to_owned()
    })
    .map(drop)
}

/// A compiled part of a flow.
struct Compiled {
    /// The operation that gives its time.
    time: usize,
    /// The services that it can start with, and those that it can end with.
    firsts: Vec<usize>,
    lasts: Vec<usize>,
}

#[derive(Default)]
struct Compiler {
    services: Names,
    /// `(after, before)`.
    edges: Vec<(usize, usize)>,
    operations: Vec<Operation>,
    decisions: usize,
}

pub(super) fn compile(flow: &Flow) -> Result<(Dag, Formula)> {
    let mut compiler = Compiler::default();
    flow.fold(|step, parts| compiler.part(step, parts))?;
    let Compiler { services, mut edges, operations, decisions } = compiler;
    if services.is_empty() {
        return Err(Error::inconsistent("the workflow", "has no services"));
    }
    edges.sort_unstable();
    edges.dedup();
    let upstream = |keep: fn(usize, usize) -> bool| {
        let mut parents = vec![Vec::new(); services.len()];
        edges
            .iter()
            .filter(|&&(after, before)| keep(after, before))
            .for_each(|&(after, before)| parents[after].push(before));
        Dag::from_parents(services.clone(), parents)
    };
    // A service called again later, as in A + B + A, would close a cycle. Its first call then
    // decides its edges.
    let dag = upstream(|after, before| after != before)
        .or_else(|_| upstream(|after, before| after > before))?;
    Ok((dag, Formula { operations, services: services.len(), decisions }))
}

impl Compiler {
    fn part(&mut self, step: &Step, parts: Vec<Compiled>) -> Result<Compiled> {
        let times: Vec<_> = parts.iter().map(|part| part.time).collect();
        let operation = match step {
            Step::Service(name) => return Ok(self.service(name)),
            Step::Dag(dag) => return Ok(self.dag(dag)),
            Step::Sequence(_) => return self.sequence(parts),
            Step::Parallel(0) => Operation::Sum(Vec::new()),
            Step::Parallel(_) => Operation::Max(times),
            Step::Choice(chances) => Operation::Choice {
                decision: self.decision(),
                branches: times,
                chances: shares(chances)?,
            },
            Step::Blend(chances) => {
                Operation::Weighted(times.into_iter().zip(shares(chances)?).collect())
            }
            &Step::Repeat(passes) => {
                let what = || "the number of passes of a loop".to_owned();
                check(passes, passes > 0.0 && passes <= 1e9, "above 0 and at most 1e9", what)?;
                Operation::Weighted(vec![(times[0], passes)])
            }
            &Step::Retry(chance) => {
                check(chance, (0.0..=1.0 - 1e-6).contains(&chance), "from 0 to below 1", || {
                    "the chance of a retry".to_owned()
                })?;
                Operation::Retry { decision: self.decision(), body: times[0], chance }
            }
        };
        let mut whole =
            Compiled { time: self.push(operation), firsts: Vec::new(), lasts: Vec::new() };
        for part in parts {
            append(&mut whole.firsts, part.firsts);
            append(&mut whole.lasts, part.lasts);
        }
        Ok(whole)
    }

    fn push(&mut self, operation: Operation) -> usize {
        self.operations.push(operation);
        self.operations.len() - 1
    }

    fn decision(&mut self) -> usize {
        self.decisions += 1;
        self.decisions - 1
    }

    fn service(&mut self, name: &str) -> Compiled {
        let service = self.services.intern(name);
        Compiled {
            time: self.push(Operation::Service(service)),
            firsts: vec![service],
            lasts: vec![service],
        }
    }

    fn sequence(&mut self, parts: Vec<Compiled>) -> Result<Compiled> {
        let time = self.push(Operation::Sum(parts.iter().map(|part| part.time).collect()));
        let mut whole = Compiled { time, firsts: Vec::new(), lasts: Vec::new() };
        for part in parts.into_iter().filter(|part| !part.firsts.is_empty()) {
            check_edges(self.edges.len() + whole.lasts.len() * part.firsts.len())?;
            for &before in &whole.lasts {
                self.edges.extend(part.firsts.iter().map(|&after| (after, before)));
            }
            if whole.firsts.is_empty() {
                whole.firsts = part.firsts;
            }
            whole.lasts = part.lasts;
        }
        Ok(whole)
    }

    fn dag(&mut self, dag: &Dag) -> Compiled {
        let services: Vec<_> = dag.names().iter().map(|name| self.services.intern(name)).collect();
        let mut finishes = vec![0; dag.len()];
        for &task in dag.order() {
            let before = dag.parents(task);
            finishes[task] = self.push(Operation::Service(services[task]));
            if !before.is_empty() {
                let start = self.push(Operation::Max(
                    before.iter().map(|&earlier| finishes[earlier]).collect(),
                ));
                finishes[task] = self.push(Operation::Sum(vec![start, finishes[task]]));
            }
            self.edges.extend(before.iter().map(|&earlier| (services[task], services[earlier])));
        }
        let children = dag.children();
        let ends: Vec<_> = (0..dag.len()).filter(|&task| children[task].is_empty()).collect();
        let longest = ends.iter().map(|&task| finishes[task]).collect();
        Compiled {
            time: self.push(if ends.is_empty() {
                Operation::Sum(longest)
            } else {
                Operation::Max(longest)
            }),
            firsts: (0..dag.len())
                .filter(|&task| dag.parents(task).is_empty())
                .map(|task| services[task])
                .collect(),
            lasts: ends.into_iter().map(|task| services[task]).collect(),
        }
    }
}

/// Moves the shorter list, so that deep nesting stays cheap.
fn append(all: &mut Vec<usize>, mut more: Vec<usize>) {
    if more.len() > all.len() {
        std::mem::swap(all, &mut more);
    }
    all.extend(more);
}

fn shares(chances: &[f64]) -> Result<Vec<f64>> {
    for &chance in chances {
        check(chance, chance > 0.0, "above 0", || "the probability of a branch".to_owned())?;
    }
    let sum: f64 = chances.iter().sum();
    let what = || format!("the sum of the probabilities {chances:?} of a choice");
    check(sum, (sum - 1.0).abs() <= 1e-4 + 1e-12, "1", what)?;
    Ok(chances.iter().map(|chance| chance / sum).collect())
}
