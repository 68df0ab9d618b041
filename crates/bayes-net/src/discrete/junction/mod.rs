mod elimination;
mod projection;
mod propagate;

use std::sync::Arc;

use self::elimination::{Eliminated, eliminate};
use self::projection::Projection;
use super::DiscreteNetwork;
use super::variable::Variables;
use crate::error::{check_available, check_memory};
use crate::{MEMORY_LIMIT, Result};

/// A discrete network compiled for exact inference.
///
/// Compile once, then call [`condition`](Self::condition) for each set of evidence, from any number
/// of threads. Each call gives every marginal, in time proportional to the size of the tree's
/// tables. The method is Hugin propagation (Jensen, Lauritzen and Olesen, 1990) on a greedy
/// triangulation.
#[derive(Clone, Debug)]
pub struct JunctionTree {
    variables: Arc<Variables>,
    /// Each after its parent.
    cliques: Vec<Clique>,
    /// For each variable, the smallest clique that holds it.
    homes: Vec<(usize, Projection)>,
    /// For each variable, a clique that holds it and its parents.
    families: Vec<(usize, Projection)>,
}

#[derive(Clone, Debug)]
struct Clique {
    /// The product of the tables that were assigned here.
    potential: Vec<f64>,
    link: Option<Link>,
}

/// The way from a clique to its parent, through the variables that they share.
#[derive(Clone, Debug)]
struct Link {
    parent: usize,
    from_child: Projection,
    from_parent: Projection,
}

/// A clique before its table exists.
struct Outline {
    scope: Vec<usize>,
    /// The parent clique, and the variables shared with it.
    link: Option<(usize, Vec<usize>)>,
}

impl JunctionTree {
    /// Compiles `network` within [`MEMORY_LIMIT`].
    ///
    /// # Errors
    /// [`Error::TooLarge`](crate::Error::TooLarge), before any table is allocated. Such a network
    /// can still be answered by [`DiscreteNetwork::likelihood_weighting`]. Or too little memory.
    pub fn compile(network: &DiscreteNetwork) -> Result<Self> {
        Self::compile_within(network, MEMORY_LIMIT)
    }

    /// Compiles `network` if the tree's tables and those of one query fit in `limit` bytes.
    ///
    /// # Errors
    /// As [`compile`](Self::compile).
    pub fn compile_within(network: &DiscreteNetwork, limit: usize) -> Result<Self> {
        let (dag, variables) = (&network.dag, network.variables.clone());
        let sizes = &variables.sizes;
        let fits = |numbers: f64| {
            check_memory(numbers, limit, "sample instead, by likelihood weighting", || {
                "exact inference".to_owned()
            })
        };
        let steps = match eliminate(dag, sizes, (limit / size_of::<f64>()) as f64) {
            Ok(steps) => steps,
            Err(entries) => {
                return Err(fits(2.0 * entries).expect_err("one table alone is past the limit"));
            }
        };
        let mut rank = vec![0; dag.len()];
        steps.iter().enumerate().for_each(|(at, step)| rank[step.variable] = at);
        let (outlines, clique_of) = outline(steps, &rank);
        let entries: Vec<f64> =
            outlines.iter().map(|clique| variables.entries(&clique.scope)).collect();
        let messages = outlines
            .iter()
            .flat_map(|clique| &clique.link)
            .map(|(_, shared)| variables.entries(shared));
        let numbers = 2.0 * entries.iter().sum::<f64>() + messages.sum::<f64>();
        fits(numbers)?;
        check_available(numbers as usize * size_of::<f64>())?;

        let project =
            |clique: usize, part: &[usize]| Projection::new(&outlines[clique].scope, part, sizes);
        let mut cliques = Vec::with_capacity(outlines.len());
        let mut smallest = clique_of.clone();
        for (at, clique) in outlines.iter().enumerate() {
            let link = clique.link.as_ref().map(|(parent, shared)| Link {
                parent: *parent,
                from_child: project(at, shared),
                from_parent: project(*parent, shared),
            });
            cliques.push(Clique { potential: vec![1.0; entries[at] as usize], link });
            for &variable in &clique.scope {
                if entries[at] < entries[smallest[variable]] {
                    smallest[variable] = at;
                }
            }
        }
        let mut families = Vec::with_capacity(dag.len());
        for (variable, table) in network.tables.iter().enumerate() {
            let family = varying(dag.family(variable), sizes);
            let first_gone =
                family.iter().copied().min_by_key(|&member| rank[member]).unwrap_or(variable);
            let clique = clique_of[first_gone];
            let projection = project(clique, &family);
            projection.multiply(&mut cliques[clique].potential, table);
            families.push((clique, projection));
        }
        let homes = smallest
            .into_iter()
            .zip(0..)
            .map(|(clique, variable)| (clique, project(clique, &[variable])))
            .collect();
        Ok(Self { variables, cliques, homes, families })
    }

    /// The number of entries in the tree's tables, which a query's time is proportional to.
    pub fn entries(&self) -> usize {
        self.cliques.iter().map(|clique| clique.potential.len()).sum()
    }
}

/// The variables that have more than one state.
fn varying(mut scope: Vec<usize>, sizes: &[usize]) -> Vec<usize> {
    scope.retain(|&variable| sizes[variable] > 1);
    scope
}

/// Undoes the elimination step by step, which meets parents before children. Also gives each
/// variable's clique.
fn outline(steps: Vec<Eliminated>, rank: &[usize]) -> (Vec<Outline>, Vec<usize>) {
    let mut cliques: Vec<Outline> = Vec::new();
    let mut clique_of = vec![0; rank.len()];
    for Eliminated { variable, neighbours } in steps.into_iter().rev() {
        let parent = neighbours
            .iter()
            .min_by_key(|&&other| rank[other])
            .map(|&next_gone| clique_of[next_gone]);
        match parent {
            Some(parent) if cliques[parent].scope.len() == neighbours.len() => {
                cliques[parent].scope.push(variable);
                clique_of[variable] = parent;
            }
            _ => {
                clique_of[variable] = cliques.len();
                let scope = [&neighbours[..], &[variable]].concat();
                cliques.push(Outline { scope, link: parent.map(|parent| (parent, neighbours)) });
            }
        }
    }
    (cliques, clique_of)
}
