//! The state of a machine of nodes during a simulation.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use predict_core::jobs::{Job, Label, Resources, Seconds, Submission};
use rustc_hash::FxHashMap;

use super::{Accounts, Charge, Closure, Demand, Layout, Ledger, NodeSet, Occupancy};
use crate::active::end_of;
use crate::site::OutageKind;
use crate::{ActiveJob, Ticket};
use crate::{Machine, Placement, Rejection};

/// A request that jobs share, and where it would go on an idle machine.
#[derive(Clone, Debug)]
pub(crate) struct Shape {
    pub(crate) demand: Demand,
    pub(crate) alone: Placement,
}

/// A job's [`Shape`] and [`Charge`], by their places.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Class {
    pub(crate) shape: u32,
    pub(crate) charge: u32,
}

/// An active job's class, and its placement while it runs.
#[derive(Clone, Debug, Default)]
pub(crate) struct Seat {
    pub(crate) class: Class,
    pub(crate) placement: Placement,
}

/// A time for which a job held some nodes.
#[derive(Clone, Debug)]
pub(crate) struct Tenure {
    pub(crate) ticket: Ticket,
    pub(crate) time: Range<Seconds>,
    pub(crate) seat: Seat,
}

/// When a job can start, where, and what will be free then.
pub(crate) struct Prospect {
    pub(crate) start: Seconds,
    pub(crate) placement: Placement,
    pub(crate) among: NodeSet,
    pub(crate) occupancy: Occupancy,
}

type Payer = (Option<Label>, Option<Label>, Option<Label>, usize);

#[derive(Clone, Debug)]
pub(crate) struct Nodes {
    pub(crate) machine: Machine,
    pub(crate) occupancy: Occupancy,
    pub(crate) idle_machine: Arc<Occupancy>,
    pub(crate) ledger: Ledger,
    pub(crate) accounts: Accounts,
    pub(crate) shapes: Vec<Shape>,
    pub(crate) charges: Vec<Charge>,
    /// By slot.
    pub(crate) seats: Vec<Seat>,
    pub(crate) tenures: Vec<Tenure>,
    /// Whether the policy keeps to the limits, so that they can be why a job waited.
    pub(crate) limits_hold: bool,
    shape_of: FxHashMap<(usize, Resources, bool), Result<u32, Rejection>>,
    charge_of: FxHashMap<Payer, u32>,
    /// The nodes that have not been removed for good.
    lasting: NodeSet,
    /// The machine's closures, and then the drains that were made from outside.
    pub(crate) all_closures: Vec<Closure>,
    /// The places of those that are not over, by their starts.
    closures: Vec<usize>,
}

impl Machine {
    /// For each job, in submit order, why it could never run here, or `None` if it could.
    pub fn rejections(&self, jobs: &[Job]) -> impl Iterator<Item = Option<Rejection>> {
        let mut nodes = self.idle_at(jobs.first().map_or(Seconds::ZERO, |job| job.submission.time));
        jobs.iter().map(move |job| nodes.classify(&job.submission).err())
    }

    /// How many of `jobs` could never run on it, by the reason as it is displayed.
    pub fn rejection_counts(&self, jobs: &[Job]) -> BTreeMap<String, usize> {
        Rejection::count(self.rejections(jobs).flatten(), None)
    }

    /// Its nodes with no job on them, after the changes up to `time`.
    pub(crate) fn idle_at(&self, time: Seconds) -> Nodes {
        let mut nodes = Nodes::new(self.clone());
        nodes.advance(time);
        nodes
    }
}

impl Nodes {
    /// Idle, and before any closure.
    pub(crate) fn new(machine: Machine) -> Self {
        let layout = &machine.0;
        Self {
            occupancy: Occupancy::new(layout),
            idle_machine: Arc::new(Occupancy::new(layout)),
            ledger: Ledger::default(),
            accounts: layout.accounts.clone(),
            shapes: Vec::new(),
            charges: Vec::new(),
            seats: Vec::new(),
            tenures: Vec::new(),
            limits_hold: false,
            shape_of: FxHashMap::default(),
            charge_of: FxHashMap::default(),
            lasting: NodeSet::all(layout.names.len()),
            all_closures: layout.closures.clone(),
            closures: (0..layout.closures.len()).collect(),
            machine,
        }
    }

    #[inline]
    pub(crate) fn layout(&self) -> &Layout {
        &self.machine.0
    }

    #[inline]
    pub(crate) fn demand(&self, class: Class) -> &Demand {
        &self.shapes[class.shape as usize].demand
    }

    /// The closures that have not ended, by their starts.
    #[inline]
    pub(crate) fn closures(&self) -> impl Iterator<Item = &Closure> {
        self.closures.iter().map(|&index| &self.all_closures[index])
    }

    /// The same, each with its place among all the closures.
    #[inline]
    pub(crate) fn numbered_closures(&self) -> impl Iterator<Item = (usize, &Closure)> {
        self.closures.iter().copied().zip(self.closures())
    }

    /// When a closure next begins or ends.
    pub(crate) fn next_change(&self, now: Seconds) -> Seconds {
        let edges = self.closures().flat_map(|closure| [closure.time.start, closure.time.end]);
        edges.filter(|&edge| edge > now).min().unwrap_or(Seconds::NEVER)
    }

    /// Brings the closures up to `now`. Returns whether nodes were lost for good.
    pub(crate) fn advance(&mut self, now: Seconds) -> bool {
        let before = self.lasting.len();
        self.closures.retain(|&index| self.all_closures[index].time.end > now);
        // A drain from outside may be undone, so only the description removes nodes for good.
        for closure in self
            .machine
            .0
            .closures
            .iter()
            .filter(|closure| closure.time.start <= now && closure.time.end == Seconds::NEVER)
        {
            self.lasting.subtract(closure.nodes.bits());
        }
        let has_shrunk = self.lasting.len() < before;
        if has_shrunk {
            self.shape_of.clear();
            for index in 0..self.shapes.len() {
                let among = self.lasting_of(self.shapes[index].demand.partition);
                let Shape { demand, alone } = &mut self.shapes[index];
                if let Some(placement) = self.idle_machine.place(&self.machine.0, demand, &among) {
                    *alone = placement;
                }
            }
        }
        has_shrunk
    }

    /// Closes `nodes` to new jobs from `now` until they are undrained.
    pub(crate) fn drain(&mut self, mut nodes: NodeSet, now: Seconds) {
        nodes.subtract(self.drained().bits());
        if nodes.len() > 0 {
            let begun = self.closures().take_while(|closure| closure.time.start <= now).count();
            self.closures.insert(begun, self.all_closures.len());
            let (time, kind) = (now..Seconds::NEVER, OutageKind::Drain);
            self.all_closures.push(Closure { nodes, time, kind });
        }
    }

    /// Ends the drains of `nodes` that were made from outside.
    pub(crate) fn undrain(&mut self, nodes: &NodeSet, now: Seconds) {
        let mut still_drained = self.drained();
        still_drained.subtract(nodes.bits());
        let described = self.layout().closures.len();
        for index in self.closures.extract_if(.., |index| *index >= described) {
            self.all_closures[index].time.end = now;
        }
        self.drain(still_drained, now);
    }

    /// The nodes that are drained from outside.
    pub(crate) fn drained(&self) -> NodeSet {
        let mut nodes = NodeSet::none(self.layout().names.len());
        for (index, closure) in self.numbered_closures() {
            if index >= self.layout().closures.len() {
                nodes.insert(closure.nodes.words());
            }
        }
        nodes
    }

    /// Whether an outage that kills has some nodes of the job in `slot`.
    pub(crate) fn is_struck(&self, slot: usize, now: Seconds) -> bool {
        let mut deadly = self
            .closures()
            .filter(|closure| closure.time.start == now && closure.kind != OutageKind::Drain);
        deadly.any(|closure| self.seats[slot].placement.meets(&closure.nodes))
    }

    /// Why the job in `slot` can no longer run on the nodes that are left, if it cannot.
    pub(crate) fn stranded(&self, slot: usize) -> Option<Rejection> {
        let class = self.seats[slot].class;
        let (layout, Shape { demand, alone }) = (self.layout(), &self.shapes[class.shape as usize]);
        if !self.idle_machine.fits(layout, demand, &self.lasting_of(demand.partition)) {
            return Some(Rejection::Outage);
        }
        let is_allowed =
            Ledger::default().allows(layout, &self.charges[class.charge as usize], demand, alone);
        (!is_allowed).then_some(Rejection::OverLimit)
    }

    /// The class of a job, or why it can never run.
    pub(crate) fn classify(&mut self, job: &Submission) -> Result<Class, Rejection> {
        let layout = &*self.machine.0;
        let partition = layout.partition(job.queue).ok_or(Rejection::UnknownPartition)?;
        let request = if layout.has_pools {
            (partition, layout.pooled(partition, &job.resources(), job.earliest_start()), false)
        } else {
            (partition, job.resources(), job.is_exclusive())
        };
        let shape = match self.shape_of.get(&request) {
            Some(&known) => known,
            None => {
                let among = self.lasting_of(partition);
                let resolve = |among| {
                    self.idle_machine.resolve(layout, partition, &request.1, request.2, among)
                };
                let resolved = resolve(&among).map_err(|_| {
                    resolve(&layout.partitions[partition].nodes).err().unwrap_or(Rejection::Outage)
                });
                let shape = resolved.map(|(demand, alone)| {
                    self.shapes.push(Shape { demand, alone });
                    self.shapes.len() as u32 - 1
                });
                *self.shape_of.entry(request).or_insert(shape)
            }
        }?;
        let charge =
            *self.charge_of.entry((job.user, job.group, job.qos, partition)).or_insert_with(|| {
                self.charges.push(self.accounts.charge(job.user, job.group, job.qos, partition));
                self.charges.len() as u32 - 1
            });

        let (class, Shape { demand, alone }) =
            (Class { shape, charge }, &self.shapes[shape as usize]);
        if job.limit().is_some_and(|limit| limit > self.max_time(class)) {
            Err(Rejection::TooLong)
        } else if !Ledger::default().allows(layout, &self.charges[charge as usize], demand, alone) {
            Err(Rejection::OverLimit)
        } else {
            Ok(class)
        }
    }

    /// The longest limit that a job of this class may have.
    pub(crate) fn max_time(&self, class: Class) -> Seconds {
        let of_partition = self.layout().partitions[self.demand(class).partition].rules.max_time;
        let charge = &self.charges[class.charge as usize];
        [of_partition.filter(|_| !charge.overrides_partition_time), charge.max_time]
            .into_iter()
            .flatten()
            .fold(Seconds::NEVER, Ord::min)
    }

    /// Sets `among` to the nodes that a job may use during `time`, as far as is known at `now`.
    #[inline]
    pub(crate) fn allowed(
        &self,
        class: Class,
        now: Seconds,
        time: Range<Seconds>,
        among: &mut NodeSet,
    ) {
        among.clone_from(&self.layout().partitions[self.demand(class).partition].nodes);
        let begun = self.closures().take_while(|closure| closure.time.start <= time.end);
        begun
            .filter(|closure| closure.bars(now, &time))
            .for_each(|closure| among.subtract(closure.nodes.bits()));
    }

    /// The nodes that a job may use if it starts now and runs for `length`.
    pub(crate) fn allowed_now(&self, class: Class, now: Seconds, length: Seconds) -> NodeSet {
        let mut among = NodeSet::default();
        self.allowed(class, now, now..end_of(now, length), &mut among);
        among
    }

    #[inline]
    pub(crate) fn fits(&self, class: Class, among: &NodeSet) -> bool {
        self.occupancy.fits(self.layout(), self.demand(class), among)
    }

    #[inline(never)]
    pub(crate) fn has_room_for(&self, job: &ActiveJob<'_>, now: Seconds) -> bool {
        let class = self.seats[job.slot].class;
        self.fits(class, &self.allowed_now(class, now, job.time_left()))
    }

    #[inline]
    pub(crate) fn place(&self, class: Class, among: &NodeSet) -> Option<Placement> {
        self.fits(class, among)
            .then(|| self.occupancy.place(self.layout(), self.demand(class), among))?
    }

    /// Whether a job would stay within its limits if it were placed so, or as on an idle machine.
    #[inline]
    pub(crate) fn is_within_limits(&self, class: Class, placement: Option<&Placement>) -> bool {
        let Shape { demand, alone } = &self.shapes[class.shape as usize];
        self.ledger.allows(
            self.layout(),
            &self.charges[class.charge as usize],
            demand,
            placement.unwrap_or(alone),
        )
    }

    /// The earliest that a job of `length` can start, if each running job leaves its slot at the
    /// time that `releases` gives, in order. `None` if it needs nodes that are down.
    pub(crate) fn earliest(
        &self,
        class: Class,
        length: Seconds,
        now: Seconds,
        releases: impl Iterator<Item = (Seconds, usize)>,
    ) -> Option<Prospect> {
        let (layout, demand) = (self.layout(), self.demand(class));
        let (mut releases, mut occupancy) = (releases.peekable(), self.occupancy.clone());
        let (mut start, mut among) = (now, NodeSet::default());
        loop {
            while let Some((_, slot)) = releases.next_if(|&(end, _)| end <= start) {
                let seat = &self.seats[slot];
                occupancy.release(layout, self.demand(seat.class), &seat.placement);
            }
            self.allowed(class, now, start..end_of(start, length), &mut among);
            if occupancy.fits(layout, demand, &among) {
                let placement = occupancy.place(layout, demand, &among)?;
                return Some(Prospect { start, placement, among, occupancy });
            }
            let planned = self.closures().filter(|closure| closure.kind == OutageKind::Planned);
            let reopenings = planned
                .map(|closure| closure.time.end)
                .filter(|&end| start < end && end < Seconds::NEVER);
            start = reopenings.chain(releases.peek().map(|&(end, _)| end)).min()?;
        }
    }

    /// Gives a slot to a job that has joined the queue.
    pub(crate) fn seat(&mut self, slot: usize, class: Class) {
        self.seats.resize_with(self.seats.len().max(slot + 1), Seat::default);
        self.seats[slot].class = class;
    }

    pub(crate) fn occupy(&mut self, slot: usize, placement: Placement) {
        let (layout, class) = (&*self.machine.0, self.seats[slot].class);
        let demand = &self.shapes[class.shape as usize].demand;
        self.occupancy.occupy(layout, demand, &placement);
        self.ledger.count(layout, &self.charges[class.charge as usize], demand, &placement, true);
        self.seats[slot].placement = placement;
    }

    #[inline(never)]
    pub(crate) fn vacate(&mut self, slot: usize, ticket: Ticket, time: Range<Seconds>) {
        let (layout, class) = (&*self.machine.0, self.seats[slot].class);
        let (demand, placement) = (
            &self.shapes[class.shape as usize].demand,
            std::mem::take(&mut self.seats[slot].placement),
        );
        self.occupancy.release(layout, demand, &placement);
        self.ledger.count(layout, &self.charges[class.charge as usize], demand, &placement, false);
        if !time.is_empty() {
            self.tenures.push(Tenure { ticket, time, seat: Seat { class, placement } });
        }
    }

    fn lasting_of(&self, partition: usize) -> NodeSet {
        let mut nodes = self.layout().partitions[partition].nodes.clone();
        nodes.intersect(&self.lasting);
        nodes
    }
}
