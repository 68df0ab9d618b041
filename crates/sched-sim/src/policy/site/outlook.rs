//! What the [`Vacancies`] hold for jobs of one shape.

use rustc_hash::FxHashMap;

use super::ends::End;
use super::vacancies::Vacancies;
use crate::Placement;
use crate::machine::{Class, Demand, Group, NodeSet, Nodes, View, Word};

/// The most openings that are kept, of all shapes together: 16 MiB of them.
const MOST_OPENINGS: usize = 1 << 20;

/// For each shape that has been asked about, when each shared node will be of use to it. A queue
/// holds the same shapes from pass to pass, and few nodes change in between.
#[derive(Clone, Debug, Default)]
pub(super) struct Openings(FxHashMap<u32, OfShape>);

#[derive(Clone, Debug)]
struct OfShape {
    /// By node.
    ends: Vec<End>,
    /// The nodes whose ends are up to date.
    known: NodeSet,
    /// How many of the nodes' changes it has seen.
    seen: u64,
}

/// The future of some nodes, for one demand.
pub(super) struct Outlook<'a> {
    nodes: &'a Nodes,
    vacancies: &'a Vacancies,
    demand: &'a Demand,
    among: &'a NodeSet,
    openings: &'a [End],
}

impl Openings {
    /// `vacancies` must be up to date.
    pub(super) fn outlook<'a>(
        &'a mut self,
        nodes: &'a Nodes,
        vacancies: &'a Vacancies,
        class: Class,
        among: &'a NodeSet,
    ) -> Outlook<'a> {
        let (layout, demand) = (nodes.layout(), nodes.demand(class));
        let count = layout.names.len();
        if self.0.len() * count > MOST_OPENINGS {
            self.0.retain(|&shape, _| shape == class.shape);
        }
        let OfShape { ends, known, seen } = self.0.entry(class.shape).or_insert_with(|| OfShape {
            ends: vec![End::NEVER; count],
            known: NodeSet::none(count),
            seen: 0,
        });
        vacancies.forget_changed(known, seen);
        for word in among.words() {
            let unknown = word.and(&vacancies.shared).bits & !known.word(word.index);
            let unknown = Word { bits: unknown, ..word };
            for node in unknown.iter() {
                let group = layout.group(node);
                ends[node as usize] = vacancies
                    .first_with(node, |row| demand.offer(group, row) >= demand.least_offer);
            }
            known.insert([unknown]);
        }
        Outlook { nodes, vacancies, demand, among, openings: ends }
    }
}

impl Outlook<'_> {
    /// The first end after which enough nodes are of use, if that is before `latest`. The job cannot
    /// start sooner.
    pub(super) fn first_chance(&self, latest: End) -> Option<End> {
        let Self { nodes, vacancies, demand, among, openings } = *self;
        let strips = nodes.layout().strips.iter().filter(|strip| demand.suits(strip.1));
        let idle: u32 = strips.map(|strip| strip.0.and(among).and(&vacancies.idle).len()).sum();
        let mut missing = demand.least_nodes.saturating_sub(idle) as usize;
        if missing == 0 {
            return Some(End::NONE);
        }

        // Only the earliest of the shared nodes can count.
        let (mut earliest, mut bound) = (Vec::with_capacity(128), latest);
        for word in among.words() {
            let in_time =
                word.and(&vacancies.shared).keeping(|node| openings[node as usize] < bound);
            earliest.extend(in_time.iter().map(|node| openings[node as usize]));
            if earliest.len() >= 2 * missing {
                bound = *earliest.select_nth_unstable(missing - 1).1;
                earliest.truncate(missing);
            }
        }
        earliest.sort_unstable();

        let mut shared = earliest.into_iter().peekable();
        for &(end, share) in vacancies.whole_until(bound) {
            let count = share.nodes.and(among).len() as usize;
            if count == 0 || !demand.suits(share.group) {
                continue;
            }
            while let Some(earlier) = shared.next_if(|&earlier| earlier < end) {
                missing -= 1;
                if missing == 0 {
                    return Some(earlier);
                }
            }
            missing = missing.saturating_sub(count);
            if missing == 0 {
                return Some(end);
            }
        }
        shared.nth(missing - 1)
    }

    /// Where the job would go once the jobs up to `last` have ended.
    pub(super) fn place(&self, last: End) -> Option<Placement> {
        let mut idle = self.vacancies.idle.clone();
        idle.insert(self.vacancies.whole_until(last).map(|whole| whole.1.nodes));
        After { outlook: self, last, idle }.select(self.nodes.layout(), self.demand, self.among)
    }
}

/// The nodes once the jobs up to `last` have ended.
struct After<'a> {
    outlook: &'a Outlook<'a>,
    last: End,
    /// The nodes that are idle now, or that a job which has ended by then held whole.
    idle: NodeSet,
}

impl After<'_> {
    /// The shared ones of `nodes` that are of use by then.
    #[inline]
    fn opened(&self, nodes: Word) -> Word {
        let Outlook { vacancies, openings, .. } = *self.outlook;
        nodes.and(&vacancies.shared).keeping(|node| openings[node as usize] <= self.last)
    }
}

impl View for After<'_> {
    #[inline]
    fn with_room(&self, nodes: Word, demand: &Demand, _: bool) -> [Word; 2] {
        let Outlook { nodes: all, vacancies, .. } = *self.outlook;
        // An offer that is too small to use still counts in the choice among runs of nodes.
        let offering = if demand.least_offer == demand.least_cpus {
            self.opened(nodes)
        } else {
            nodes.and(&vacancies.shared).keeping(|node| {
                (vacancies.first_end(node) <= self.last) | demand.may_get(all.occupancy.row(node))
            })
        };
        let emptied = offering.keeping(|node| vacancies.last_end(node) <= self.last).bits;
        [Word { bits: emptied | nodes.and(&self.idle).bits, ..nodes }, offering]
    }

    #[inline]
    fn of_use(&self, nodes: Word, _: &Demand, _: &Group) -> Word {
        Word { bits: nodes.and(&self.idle).bits | self.opened(nodes).bits, ..nodes }
    }

    #[inline]
    fn left_on(&self, node: u32) -> &[u64] {
        let Outlook { nodes, vacancies, .. } = *self.outlook;
        if vacancies.first_end(node) > self.last {
            nodes.occupancy.row(node)
        } else {
            vacancies.free_after(node, self.last)
        }
    }
}
