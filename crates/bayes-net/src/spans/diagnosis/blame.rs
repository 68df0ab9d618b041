//! Decides whose the time in each place is.
//!
//! Time lost between caller and callee is the callee's. But a caller that is starved of processor
//! time, or whose own link is slow, loses time on every call that it makes, and its callees are
//! not each to blame.

use std::collections::BTreeMap;

use super::periods::{Periods, Place};
use super::{SUGGESTIVE, Slowdown};

/// A caller is the common cause if this many of its callees, and two thirds of them, are slow.
const FEWEST_CALLEES: usize = 3;
/// How many times slower a link must be to count toward that, and how little to clear a callee.
const MUCH_SLOWER: f64 = 2.0;
const UNCHANGED: f64 = 1.5;

/// The operations whose time is put to one service.
#[derive(Debug, Default)]
pub(super) struct Account {
    pub(super) own: Vec<usize>,
    pub(super) network: Vec<usize>,
}

impl Account {
    pub(super) fn all(&self) -> impl Iterator<Item = usize> {
        self.own.iter().chain(&self.network).copied()
    }
}

pub(super) fn accounts<'a>(periods: &Periods<'a>) -> BTreeMap<&'a str, Account> {
    let (mut inward, mut outward) = (BTreeMap::<_, Vec<_>>::new(), BTreeMap::<_, Vec<_>>::new());
    let mut places = Vec::new();
    for (&place, operations) in &periods.places {
        let Some(change) = periods.compare(operations) else { continue };
        inward.entry(place.service).or_default().push((place, change));
        place.caller.into_iter().for_each(|caller| outward.entry(caller).or_default().push(change));
        places.push((place, change, operations));
    }
    let is_much_slower =
        |change: &Slowdown| change.is_material(SUGGESTIVE) && change.ratio() > MUCH_SLOWER;
    let is_callers = |callee: &str, caller: &str| {
        let (links, slow) = (
            outward[caller].len(),
            outward[caller].iter().filter(|link| is_much_slower(link)).count(),
        );
        let is_slow_itself =
            inward.get(caller).into_iter().flatten().any(|(_, change)| is_much_slower(change));
        let is_clear = |(place, change): &(Place<'_>, Slowdown)| {
            place.caller.is_some() && change.ratio() < UNCHANGED
        };
        (slow >= FEWEST_CALLEES && 3 * slow >= 2 * links)
            || (slow == links && is_slow_itself && inward[callee].iter().any(is_clear))
    };

    let mut accounts = BTreeMap::<_, Account>::new();
    for (Place { service, caller, is_network }, change, operations) in places {
        let caller =
            caller.filter(|caller| change.is_material(SUGGESTIVE) && is_callers(service, caller));
        let account = accounts.entry(caller.unwrap_or(service)).or_default();
        let list =
            if is_network || caller.is_some() { &mut account.network } else { &mut account.own };
        list.extend(operations);
    }
    accounts
}
