mod elimination;
mod outline;
mod product;
mod projection;
mod propagate;

use std::ops::Range;
use std::sync::Arc;

use self::elimination::eliminate;
use self::outline::{holds, outline, table_scopes};
use self::projection::Projection;
use super::DiscreteNetwork;
use super::variable::Variables;
use crate::error::{check_available, check_memory};
use crate::{MEMORY_LIMIT, Result};

/// A discrete network compiled for exact inference.
///
/// Compile once, then call [`condition`](Self::condition) for each set of evidence, from any number
/// of threads. Each call gives every marginal. The method is Hugin propagation (Jensen, Lauritzen
/// and Olesen, 1990) on a greedy triangulation. A large clique is held as a product of smaller
/// tables, and a query then skips the entries that those make zero.
#[derive(Clone, Debug)]
pub struct JunctionTree {
    variables: Arc<Variables>,
    /// Each after its parent.
    cliques: Vec<Clique>,
    /// The variables of each table.
    scopes: Vec<Vec<usize>>,
    /// For each table, the product of the network's tables that were assigned to it, if any were.
    potentials: Vec<Option<Vec<f64>>>,
    /// For each variable, the smallest table that holds it.
    homes: Vec<Place>,
    /// For each variable, a table that holds it and its parents.
    families: Vec<Place>,
}

#[derive(Clone, Debug)]
struct Clique {
    /// The tables whose product it is.
    tables: Range<usize>,
    link: Option<Link>,
}

/// Where the variables that a clique shares with its parent are, in each of the two.
#[derive(Clone, Debug)]
struct Link {
    in_child: Place,
    in_parent: Place,
}

/// Where some variables are to be found.
#[derive(Clone, Debug)]
struct Place {
    table: usize,
    projection: Projection,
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
        let families: Vec<(usize, Vec<usize>)> = (0..dag.len())
            .map(|variable| {
                let family = varying(dag.family(variable), sizes);
                let first_gone = family.iter().copied().min_by_key(|&member| rank[member]);
                (clique_of[first_gone.unwrap_or(variable)], family)
            })
            .collect();
        let mut parts: Vec<Vec<&[usize]>> = vec![Vec::new(); outlines.len()];
        families.iter().for_each(|(clique, family)| parts[*clique].push(family));
        for (at, clique) in outlines.iter().enumerate() {
            if let Some((parent, shared)) = &clique.link {
                parts[at].push(shared);
                parts[*parent].push(shared);
            }
        }
        let (mut scopes, mut tables) = (Vec::new(), Vec::new());
        for (clique, parts) in outlines.iter().zip(parts) {
            let first = scopes.len();
            scopes.extend(table_scopes(&clique.scope, parts, |scope| variables.entries(scope)));
            tables.push(first..scopes.len());
        }
        let entries: Vec<f64> = scopes.iter().map(|scope| variables.entries(scope)).collect();
        let smallest = |a: &usize, b: &usize| entries[*a].total_cmp(&entries[*b]);
        let table_of = |clique: usize, part: &[usize]| {
            let able = tables[clique].clone().filter(|&table| holds(&scopes[table], part));
            able.min_by(smallest).expect("each part of a clique lies within one of its tables")
        };

        // A query has every table and every message, and for a while a second copy of one clique.
        let mut kept = vec![0.0; scopes.len()];
        for table in families.iter().map(|(clique, family)| table_of(*clique, family)) {
            kept[table] = entries[table];
        }
        let links = outlines.iter().flat_map(|clique| &clique.link);
        let messages: f64 = links.map(|(_, shared)| variables.entries(shared)).sum();
        let products = tables.iter().filter(|tables| tables.len() > 1);
        let copy = products.map(|tables| entries[tables.clone()].iter().sum()).fold(0.0, f64::max);
        let numbers = kept.iter().chain(&entries).sum::<f64>() + messages + copy;
        fits(numbers)?;
        check_available(numbers as usize * size_of::<f64>())?;

        let place = |table: usize, part: &[usize]| Place {
            table,
            projection: Projection::new(&scopes[table], part, sizes),
        };
        let within = |clique: usize, part: &[usize]| place(table_of(clique, part), part);
        let cliques = outlines.iter().enumerate().map(|(at, clique)| Clique {
            tables: tables[at].clone(),
            link: clique.link.as_ref().map(|(parent, shared)| Link {
                in_child: within(at, shared),
                in_parent: within(*parent, shared),
            }),
        });
        let families: Vec<Place> =
            families.iter().map(|(clique, family)| within(*clique, family)).collect();
        let mut potentials = vec![None; scopes.len()];
        for (Place { table, projection }, given) in families.iter().zip(&network.tables) {
            let ones = || vec![1.0; entries[*table] as usize];
            projection.multiply(potentials[*table].get_or_insert_with(ones), given);
        }
        let mut homes: Vec<usize> =
            (0..dag.len()).map(|at| table_of(clique_of[at], &[at])).collect();
        for (table, scope) in scopes.iter().enumerate() {
            for &variable in scope {
                homes[variable] = std::cmp::min_by(homes[variable], table, smallest);
            }
        }
        let homes = homes.into_iter().zip(0..).map(|(table, variable)| place(table, &[variable]));
        let (cliques, homes) = (cliques.collect(), homes.collect());
        Ok(Self { variables, cliques, scopes, potentials, homes, families })
    }

    /// The number of entries in the tables of one query.
    pub fn entries(&self) -> usize {
        self.scopes.iter().map(|scope| self.variables.entries(scope) as usize).sum()
    }
}

/// The variables that have more than one state.
fn varying(mut scope: Vec<usize>, sizes: &[usize]) -> Vec<usize> {
    scope.retain(|&variable| sizes[variable] > 1);
    scope
}
