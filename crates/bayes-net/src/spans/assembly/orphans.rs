//! Decides which spans are the roots of requests, and what becomes of those that lack a parent.

use std::cell::OnceCell;
use std::cmp::Reverse;
use std::ops::Range;

use rustc_hash::FxHashSet;

use super::MayAdopt;
use super::links::Links;
use crate::spans::span::Record;
use crate::spans::{Census, Irregularity, NONE};

/// Each orphan scans its trace for a stand-in, so only this many in one trace do.
const MOST_ADOPTIONS: usize = 256;

/// The roots, by endpoint and then by time. Orphans that can be placed are given parents.
pub(super) fn settle(
    links: &mut Links<'_>,
    may_adopt: Option<MayAdopt<'_>>,
    census: &mut Census,
) -> Vec<u32> {
    let is_root = |at: usize| links.parents[at] == NONE && links.records[at].parent.is_none();
    let any_root = (0..links.records.len()).any(is_root);
    let grandparents = OnceCell::new();
    let is_grandparent = |above, below| {
        grandparents.get_or_init(|| grandparent_pairs(links)).contains(&(above, below))
    };
    let may_adopt = may_adopt.unwrap_or(&is_grandparent);

    let (mut roots, mut adoptions) = (Vec::new(), Vec::new());
    let mut is_placed = vec![false; links.records.len()];
    for trace in links.traces.iter().filter(|trace| !trace.is_empty()) {
        let id = links.trace_id(trace.start);
        let mut orphans = Vec::new();
        let earlier_roots = roots.len();
        for top in trace.clone().filter(|&at| links.parents[at] == NONE) {
            if is_root(top) { roots.push(top) } else { orphans.push(top) }
        }
        // Several tops beside whole traces are the pieces of a request whose root was lost.
        if roots.len() == earlier_roots && (orphans.len() == 1 || !any_root) {
            census.add(Irregularity::StandInRoot, orphans.len(), id);
            roots.append(&mut orphans);
        }
        roots[earlier_roots..].iter().for_each(|&root| is_placed[root] = true);
        if orphans.is_empty() {
            continue;
        }
        // An orphan may belong under a longer one, which must be placed first.
        orphans.sort_by_key(|&orphan| Reverse(links.records[orphan].duration));
        for &orphan in orphans.iter().take(MOST_ADOPTIONS) {
            if let Some(host) = stand_in(links, trace.clone(), orphan, &is_placed, may_adopt) {
                adoptions.push((orphan, host));
                is_placed[orphan] = true;
                census.add(Irregularity::Adopted, 1, id);
            }
        }
        let lost = trace.clone().filter(|&at| !is_placed[links.tops[at] as usize]).count();
        census.add(Irregularity::MissingParent, lost, id);
    }
    adoptions.into_iter().for_each(|(orphan, host)| links.parents[orphan] = host as u32);
    roots.sort_by_cached_key(|&root| {
        let span = links.records[root];
        (span.operation, span.start, links.trace_id(root))
    });
    roots.into_iter().map(|root| root as u32).collect()
}

/// The operations that are seen two levels apart.
fn grandparent_pairs(links: &Links<'_>) -> FxHashSet<(u32, u32)> {
    let pair = |(span, &parent): (&&Record, &u32)| {
        let grandparent = *links.parents.get(parent as usize)?;
        Some((links.records.get(grandparent as usize)?.operation, span.operation))
    };
    links.records.iter().zip(&links.parents).filter_map(pair).collect()
}

/// Of the spans that may adopt `orphan`, the shortest that covers the most of it.
fn stand_in(
    links: &Links<'_>,
    trace: Range<usize>,
    orphan: usize,
    is_placed: &[bool],
    may_adopt: MayAdopt<'_>,
) -> Option<usize> {
    let extent = |at: usize| {
        let Record { start, duration, .. } = *links.records[at];
        (i128::from(start), i128::from(start) + i128::from(duration.unwrap_or(0)))
    };
    let (start, end) = extent(orphan);
    let overlap = |at: usize| extent(at).1.min(end) - extent(at).0.max(start);
    let operation = |at: usize| links.records[at].operation;
    trace
        .filter(|&at| is_placed[links.tops[at] as usize] && 2 * overlap(at) >= end - start)
        .filter(|&at| may_adopt(operation(at), operation(orphan)))
        .min_by_key(|&at| (Reverse(overlap(at)), links.records[at].duration))
}
