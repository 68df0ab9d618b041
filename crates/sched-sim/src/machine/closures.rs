//! The times at which some nodes take no jobs, or only those of a reservation.

use std::collections::BTreeSet;
use std::ops::Range;

use predict_core::jobs::{Label, Seconds};

use super::layout::Layout;
use super::node_set::{NodeSet, words};
use crate::site::{OutageKind, Reservation, Site, SiteError};

const EVER: Seconds = Seconds::from_millis(i64::MIN);

/// An outage, the time before some nodes were added or after they were removed, or one side of a
/// reservation.
#[derive(Clone, Debug)]
pub(crate) struct Closure {
    pub(crate) nodes: NodeSet,
    pub(crate) time: Range<Seconds>,
    pub(crate) kind: OutageKind,
    pub(crate) to: ClosedTo,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ClosedTo {
    All,
    /// The jobs that are not in this reservation, while it lasts.
    Outsiders(Label),
    /// The jobs that are in this reservation, before and after it.
    Members(Label),
}

impl Closure {
    pub(crate) fn new(nodes: NodeSet, time: Range<Seconds>, kind: OutageKind) -> Self {
        Self { nodes, time, kind, to: ClosedTo::All }
    }

    /// Whether it is closed to a job in this reservation, or in none.
    #[inline]
    pub(crate) fn concerns(&self, reservation: Option<Label>) -> bool {
        match self.to {
            ClosedTo::All => true,
            ClosedTo::Outsiders(name) => reservation != Some(name),
            ClosedTo::Members(name) => reservation == Some(name),
        }
    }

    /// Whether it kills the jobs that it concerns as it begins. A reservation waits for them to end.
    pub(crate) fn kills(&self) -> bool {
        self.kind != OutageKind::Drain && !matches!(self.to, ClosedTo::Outsiders(_))
    }

    /// Whether, as far as a scheduler can know at `now`, it keeps a job off its nodes during `time`.
    /// Nobody knows when an unannounced one will begin or end.
    #[inline]
    pub(crate) fn bars(&self, now: Seconds, time: &Range<Seconds>) -> bool {
        match self.kind {
            OutageKind::Planned => self.time.start < time.end && time.start < self.time.end,
            OutageKind::Drain | OutageKind::Failure => self.time.contains(&now),
        }
    }
}

impl Layout {
    pub(super) fn add_closures(&mut self, site: &Site) -> Result<(), SiteError> {
        for (index, outage) in site.outages.iter().enumerate() {
            let here = SiteError::at("outages", index);
            let time = outage.from..outage.until.unwrap_or(Seconds::NEVER);
            if time.is_empty() {
                return Err(here("expected `until` to be after `from`".into()));
            }
            let nodes = self.node_set(&outage.nodes).map_err(here)?;
            self.closures.push(Closure::new(nodes, time, outage.kind));
        }
        for (described, group) in site.nodes.iter().zip(&self.groups) {
            let mut close = |nodes: Range<u32>, time, kind| {
                let mut set = NodeSet::none(self.names.len());
                set.insert(words(nodes));
                self.closures.push(Closure::new(set, time, kind));
            };
            if let Some(share) = described.usable.filter(|_| !described.pool) {
                let kept = ((group.nodes.len() as f64 * share).round() as u32).max(1);
                close(
                    group.nodes.start + kept..group.nodes.end,
                    EVER..Seconds::NEVER,
                    OutageKind::Drain,
                );
            }
            if let Some(added) = described.added {
                close(group.nodes.clone(), EVER..added, OutageKind::Planned);
            }
            if let Some(removed) = described.removed {
                close(group.nodes.clone(), removed..Seconds::NEVER, OutageKind::Drain);
            }
        }
        let mut seen = BTreeSet::new();
        for (index, reservation) in site.reservations.iter().enumerate() {
            let here = SiteError::at("reservations", index);
            if !seen.insert(&reservation.name) {
                return Err(here(format!(
                    "expected each reservation once, found {:?} again",
                    reservation.name
                )));
            }
            self.add_reservation(reservation).map_err(here)?;
        }
        self.closures.sort_by_key(|closure| closure.time.start);
        Ok(())
    }

    fn add_reservation(&mut self, reservation: &Reservation) -> Result<(), String> {
        let Reservation { from, until, every, .. } = *reservation;
        if until <= from || every.is_some_and(|every| every <= until - from) {
            return Err(
                "expected `until` to be after `from`, and any `every` to be longer than that"
                    .into(),
            );
        }
        let (name, nodes) = (Label::new(&reservation.name), self.node_set(&reservation.nodes)?);
        let mut close =
            |time, kind, to| self.closures.push(Closure { nodes: nodes.clone(), time, kind, to });
        // Its own jobs start however soon it ends, and are killed when it does.
        let mut last_end = EVER;
        for time in reservation.times() {
            close(last_end..time.start, OutageKind::Failure, ClosedTo::Members(name));
            last_end = time.end;
            close(time, OutageKind::Planned, ClosedTo::Outsiders(name));
        }
        close(last_end..Seconds::NEVER, OutageKind::Failure, ClosedTo::Members(name));
        self.reserved.insert(name, nodes);
        Ok(())
    }
}
