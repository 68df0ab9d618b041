//! EASY's rule where it matters which nodes a job gets.

use predict_core::jobs::Seconds;
use rustc_hash::FxHashMap;

use crate::machine::{Class, Nodes, Prospect};
use crate::policy::index::Reach;
use crate::{ActiveJob, Placement};

/// The head's reservation, and what one pass has learned of each shape of job.
pub(super) struct Shadow {
    head: Class,
    /// `None` if the head needs nodes that are down, and so can be delayed by nothing.
    prospect: Option<Prospect>,
    /// How long a job may be, to end in time.
    window: Reach,
    /// The shapes that may still start, and how long their jobs may be.
    pub(super) reaches: FxHashMap<u32, Reach>,
}

impl Shadow {
    pub(super) fn new(
        head: Class,
        prospect: Option<Prospect>,
        window: Reach,
        shapes: impl Iterator<Item = u32>,
    ) -> Self {
        let reaches = shapes
            .map(|shape| (shape, Reach { length: Seconds::NEVER, by_limit: false }))
            .collect();
        Self { head, prospect, window, reaches }
    }

    /// Where `job` can start without delaying the head. If nowhere, its shape's reach shrinks so
    /// that it is not tried again.
    pub(super) fn place(
        &mut self,
        nodes: &Nodes,
        job: &ActiveJob<'_>,
        now: Seconds,
    ) -> Option<Placement> {
        let (layout, class) = (nodes.layout(), nodes.seats[job.slot].class);
        let mut among = nodes.allowed_now(class, now, job.limit);
        let Some(placement) = nodes.place(class, &among) else {
            // A shorter one may end before an outage.
            if nodes.fits(class, &nodes.allowed_now(class, now, Seconds::TICK)) {
                self.shrink(class, Reach { length: job.limit - Seconds::TICK, by_limit: true });
            } else {
                self.reaches.remove(&class.shape);
            }
            return None;
        };
        let length = if self.window.by_limit { job.limit } else { job.estimate };
        let Some(then) = self.prospect.as_mut().filter(|_| length > self.window.length) else {
            return Some(placement);
        };

        among.remove(then.placement.words());
        let (demand, head) = (nodes.demand(class), nodes.demand(self.head));
        for placement in [Some(placement), nodes.place(class, &among)].into_iter().flatten() {
            then.occupancy.occupy(layout, demand, &placement);
            if let Some(moved) = then.occupancy.place(layout, head, &then.among) {
                then.placement = moved;
                return Some(placement);
            }
            then.occupancy.release(layout, demand, &placement);
        }
        self.shrink(class, self.window);
        None
    }

    fn shrink(&mut self, class: Class, to: Reach) {
        if let Some(reach) = self.reaches.get_mut(&class.shape) {
            *reach = Reach {
                length: reach.length.min(to.length),
                by_limit: reach.by_limit || to.by_limit,
            };
        }
    }
}
