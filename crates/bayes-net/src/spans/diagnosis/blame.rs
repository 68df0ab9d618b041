//! Decides whose the time in each place is.
//!
//! Time lost on a link between caller and callee can be the fault of either. The other links of
//! the two usually tell: a caller whose own network is slow loses time on every call that it makes,
//! and a callee on every call that it gets.

use std::collections::BTreeMap;

use super::periods::{Part, Periods, Place};
use super::suspect::{SUSPECT_P_VALUE, Slowdown};

/// A caller is the common cause if this many of its links, and two thirds of them, are slow.
const FEWEST_CALLEES: usize = 3;
/// How many times slower a link must be to count as slow, and how little to clear its ends.
const SLOWED_RATIO: f64 = 2.0;
const UNCHANGED_RATIO: f64 = 1.5;
/// One fault slows links alike, so a link that lost under this share of another's time is clear.
const LEAST_LOSS_SHARE: f64 = 0.1;
/// A delay with this share on the way out is likelier the sender's.
const OUTBOUND_SHARE: f64 = 0.75;

/// The operations whose time is put to one service.
#[derive(Debug, Default)]
pub(super) struct Account<'a> {
    pub(super) own: Vec<usize>,
    pub(super) network: Vec<usize>,
    pub(super) queue: Vec<usize>,
    /// The links that could as well be their other end's fault: that end, and the seconds lost.
    pub(super) doubts: Vec<(&'a str, f64)>,
}

impl Account<'_> {
    pub(super) fn all(&self) -> impl Iterator<Item = usize> {
        self.own.iter().chain(&self.network).chain(&self.queue).copied()
    }
}

#[derive(Clone, Copy)]
struct Compared<'a> {
    place: Place<'a>,
    change: Slowdown,
    /// The seconds lost, and those of them lost before the callee started.
    excess: f64,
    outbound: f64,
}

impl Compared<'_> {
    fn added(&self) -> f64 {
        self.change.incident - self.change.normal
    }

    fn is_slow_like(&self, link: &Self) -> bool {
        self.change.is_material(SUSPECT_P_VALUE)
            && self.change.ratio() > SLOWED_RATIO
            && self.added() >= LEAST_LOSS_SHARE * link.added()
    }

    fn is_clear_of(&self, link: &Self) -> bool {
        self.change.ratio() < UNCHANGED_RATIO || self.added() < LEAST_LOSS_SHARE * link.added()
    }
}

pub(super) fn accounts<'a>(periods: &Periods<'a>) -> BTreeMap<&'a str, Account<'a>> {
    let (mut inward, mut outward) = (BTreeMap::<_, Vec<_>>::new(), BTreeMap::<_, Vec<_>>::new());
    let (mut accounts, mut links) = (BTreeMap::<_, Account<'_>>::new(), Vec::new());
    for (&place, operations) in &periods.places {
        if place.part == Part::Queue {
            accounts.entry(place.service).or_default().queue.extend(operations);
            continue;
        }
        let Some(change) = periods.compare(operations) else { continue };
        let each = || operations.iter().map(|&at| &periods.operations[at]);
        let excess = each().map(|operation| operation.excess()).sum();
        let outbound = each().map(|operation| operation.outbound_excess()).sum();
        let compared = Compared { place, change, excess, outbound };
        inward.entry(place.service).or_default().push(compared);
        place
            .caller
            .into_iter()
            .for_each(|caller| outward.entry(caller).or_default().push(compared));
        links.push((compared, operations));
    }
    for (link, operations) in links {
        let Place { service, caller, part } = link.place;
        let (mut owner, mut doubt) = (service, None);
        if let Some(caller) = caller.filter(|_| link.change.is_material(SUSPECT_P_VALUE)) {
            let at_caller = inward.get(caller).map_or(&[][..], Vec::as_slice);
            let (is_callers, is_sure) = weigh(&link, &outward[caller], at_caller, &inward[service]);
            owner = if is_callers { caller } else { service };
            doubt = (!is_sure).then_some((if is_callers { service } else { caller }, link.excess));
        }
        let account = accounts.entry(owner).or_default();
        let is_network = part == Part::Network || owner != service;
        if is_network { &mut account.network } else { &mut account.own }.extend(operations);
        account.doubts.extend(doubt);
    }
    accounts
}

/// Whether a slow link is its caller's fault, and whether the other links settle that.
fn weigh(
    link: &Compared<'_>,
    from_caller: &[Compared<'_>],
    at_caller: &[Compared<'_>],
    at_callee: &[Compared<'_>],
) -> (bool, bool) {
    let slow = from_caller.iter().filter(|other| other.is_slow_like(link)).count();
    if slow >= FEWEST_CALLEES && 3 * slow >= 2 * from_caller.len() {
        return (true, true);
    } else if slow < from_caller.len() {
        return (false, true);
    }
    let mut from_others =
        at_callee.iter().filter(|it| it.place.caller.is_some() && it.place != link.place);
    let is_slow_itself = at_caller.iter().any(|other| other.is_slow_like(link));
    let is_outbound = link.outbound >= OUTBOUND_SHARE * link.excess;
    if from_others.clone().any(|other| other.is_clear_of(link)) {
        (true, is_slow_itself || slow > 1)
    } else if from_others.any(|other| other.is_slow_like(link)) {
        (false, true)
    } else if link.place.part == Part::Own {
        // The callee has no spans, so its own work is the likelier cause.
        (false, true)
    } else if slow > 1 {
        (true, is_slow_itself)
    } else {
        let is_callee_slow =
            at_callee.iter().any(|it| it.place.caller.is_none() && it.is_slow_like(link));
        (is_outbound && !is_callee_slow, is_callee_slow)
    }
}
