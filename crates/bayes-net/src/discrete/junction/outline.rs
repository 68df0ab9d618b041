//! The cliques of a junction tree and the tables that hold them, before any table exists.

use super::elimination::Eliminated;
use super::product::MAX_TABLES;

/// A clique of fewer entries than this is always held as one table.
const LARGE_CLIQUE: f64 = 2_048.0;
/// A larger one is held as a product if that takes no more than this share of its entries.
const WORTH_FACTORING: f64 = 0.6;

pub(super) struct Outline {
    pub(super) scope: Vec<usize>,
    /// The parent clique, and the variables shared with it.
    pub(super) link: Option<(usize, Vec<usize>)>,
}

/// Undoes the elimination step by step, which meets parents before children. Also gives each
/// variable's clique.
pub(super) fn outline(steps: Vec<Eliminated>, rank: &[usize]) -> (Vec<Outline>, Vec<usize>) {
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

/// The variables of each table that holds a clique. Every one of its `parts`, which are the families
/// and the messages that meet in it, lies within some table.
pub(super) fn table_scopes(
    clique: &[usize],
    mut parts: Vec<&[usize]>,
    entries: impl Fn(&[usize]) -> f64,
) -> Vec<Vec<usize>> {
    let whole = || vec![clique.to_vec()];
    if entries(clique) < LARGE_CLIQUE {
        return whole();
    }
    parts.sort_by(|a, b| entries(b).total_cmp(&entries(a)));
    let mut scopes: Vec<Vec<usize>> = Vec::new();
    for part in parts {
        if !scopes.iter().any(|scope| holds(scope, part)) {
            if scopes.len() == MAX_TABLES {
                return whole();
            }
            scopes.push(part.to_vec());
        }
    }
    let factored: f64 = scopes.iter().map(|scope| entries(scope)).sum();
    if factored <= WORTH_FACTORING * entries(clique) { scopes } else { whole() }
}

pub(super) fn holds(scope: &[usize], part: &[usize]) -> bool {
    part.iter().all(|variable| scope.contains(variable))
}
