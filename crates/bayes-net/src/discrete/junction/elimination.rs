//! Chooses the order in which variables are eliminated, which decides the size of a junction tree.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use crate::Dag;
use crate::random::Random;

/// A variable, and its neighbours at the time when it was eliminated.
pub(super) struct Eliminated {
    pub(super) variable: usize,
    pub(super) neighbours: Vec<usize>,
}

/// Below this many entries, looking for a better order costs more than it saves.
const FEW_ENTRIES: f64 = 1e6;
/// Finding an order costs about as much, for each variable, as this many entries cost a query.
const ENTRIES_A_TRY: f64 = 20_000.0;
const MOST_TRIES: u64 = 200;

#[derive(Clone, Copy)]
enum Heuristic {
    /// Add the fewest edges, each weighted by the states of its ends.
    WeightedFill,
    /// Add the fewest edges.
    Fill,
    /// Make the smallest table.
    Size,
}

/// The best of a few greedy orders. If each meets a table of more than `limit` entries, the error
/// is the least such.
pub(super) fn eliminate(dag: &Dag, sizes: &[usize], limit: f64) -> Result<Vec<Eliminated>, f64> {
    let graph = MoralGraph::moral(dag, sizes);
    let mut best = graph.clone().eliminate(Heuristic::WeightedFill, limit);
    for heuristic in [Heuristic::Fill, Heuristic::Size] {
        if best.as_ref().is_ok_and(|(entries, _)| *entries < FEW_ENTRIES) {
            break;
        }
        best = match (best, graph.clone().eliminate(heuristic, limit)) {
            (Ok(old), Ok(new)) => Ok(if new.0 < old.0 { new } else { old }),
            (Ok(found), Err(_)) | (Err(_), Ok(found)) => Ok(found),
            (Err(old), Err(new)) => Err(old.min(new)),
        };
    }
    // Greedy orders differ severalfold by chance, so a large tree is worth more tries.
    let mut best = best?;
    for seed in 0..MOST_TRIES {
        if (seed + 1) as f64 * ENTRIES_A_TRY * dag.len() as f64 > best.0 {
            break;
        }
        let (mut shaken, mut random) = (graph.clone(), Random::new(seed, 0));
        shaken.handicaps.fill_with(|| 16 + (48.0 * random.uniform()) as u64);
        match shaken.eliminate(Heuristic::WeightedFill, limit) {
            Ok(new) if new.0 < best.0 => best = new,
            _ => {}
        }
    }
    Ok(best.1)
}

#[derive(Clone)]
struct MoralGraph<'a> {
    sizes: &'a [usize],
    /// Sorted.
    neighbours: Vec<Vec<usize>>,
    /// Zero between calls of `cost`.
    weights: Vec<u64>,
    /// A factor on the fill of each variable.
    handicaps: Vec<u64>,
}

impl<'a> MoralGraph<'a> {
    /// Joins the members of every family. A variable with one state adds nothing to a table, so it
    /// is left alone.
    fn moral(dag: &Dag, sizes: &'a [usize]) -> Self {
        let mut neighbours = vec![Vec::new(); dag.len()];
        for variable in 0..dag.len() {
            let family = super::varying(dag.family(variable), sizes);
            for &member in &family {
                neighbours[member].extend(family.iter().filter(|&&other| other != member));
            }
        }
        for list in &mut neighbours {
            list.sort_unstable();
            list.dedup();
        }
        Self { sizes, neighbours, weights: vec![0; dag.len()], handicaps: vec![1; dag.len()] }
    }

    fn entries(&self, variable: usize) -> f64 {
        self.neighbours[variable]
            .iter()
            .chain([&variable])
            .map(|&member| self.sizes[member] as f64)
            .product()
    }

    /// Lower is better. The bits of a positive float order as the float does.
    fn cost(&mut self, variable: usize, heuristic: Heuristic, limit: f64) -> (u64, u64) {
        let entries = self.entries(variable);
        let weight = |member: usize| {
            if matches!(heuristic, Heuristic::Fill) { 1 } else { self.sizes[member] as u64 }
        };
        if entries > limit {
            return (u64::MAX, entries.to_bits());
        }
        if matches!(heuristic, Heuristic::Size) {
            return (0, entries.to_bits());
        }
        let around = &self.neighbours[variable];
        around.iter().for_each(|&member| self.weights[member] = weight(member));
        let total: u64 = around.iter().map(|&member| weight(member)).sum();
        let fill = around.iter().map(|&member| {
            let joined: u64 =
                self.neighbours[member].iter().map(|&other| self.weights[other]).sum();
            weight(member) * (total - weight(member) - joined)
        });
        let fill = fill.sum::<u64>().saturating_mul(self.handicaps[variable]);
        around.iter().for_each(|&member| self.weights[member] = 0);
        (fill, entries.to_bits())
    }

    /// The steps, and the entries of all their tables.
    fn eliminate(
        mut self,
        heuristic: Heuristic,
        limit: f64,
    ) -> Result<(f64, Vec<Eliminated>), f64> {
        let count = self.neighbours.len();
        let mut costs: Vec<_> =
            (0..count).map(|variable| Some(self.cost(variable, heuristic, limit))).collect();
        let mut queue: BinaryHeap<_> =
            costs.iter().flatten().copied().zip(0..).map(Reverse).collect();
        let (mut total, mut steps) = (0.0, Vec::with_capacity(count));
        while let Some(Reverse((cost, variable))) = queue.pop() {
            if costs[variable] != Some(cost) {
                continue;
            }
            costs[variable] = None;
            let entries = self.entries(variable);
            if entries > limit {
                return Err(entries);
            }
            total += entries;
            let neighbours = std::mem::take(&mut self.neighbours[variable]);
            for touched in self.join(variable, &neighbours) {
                let cost = self.cost(touched, heuristic, limit);
                if costs[touched].replace(cost) != Some(cost) {
                    queue.push(Reverse((cost, touched)));
                }
            }
            steps.push(Eliminated { variable, neighbours });
        }
        Ok((total, steps))
    }

    /// Removes `gone` and joins its neighbours to each other. Returns the variables whose cost may
    /// have changed.
    fn join(&mut self, gone: usize, around: &[usize]) -> Vec<usize> {
        let mut touched = around.to_vec();
        for &member in around {
            let list = &mut self.neighbours[member];
            list.retain(|&other| other != gone);
            let before = list.len();
            for &other in around.iter().filter(|&&other| other != member) {
                if let Err(at) = list.binary_search(&other) {
                    list.insert(at, other);
                }
            }
            if list.len() > before {
                touched.extend_from_slice(list);
            }
        }
        touched.sort_unstable();
        touched.dedup();
        touched
    }
}
