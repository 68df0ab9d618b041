//! The state of a machine of nodes during a simulation.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use predict_core::jobs::{Job, Label, Seconds, Submission};
use rustc_hash::FxHashMap;

use super::closures::ClosedTo;
use super::terms::{Constrained, Request};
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
    /// By slot: the classes of a job that could run in several.
    choices: FxHashMap<usize, Vec<Class>>,
    pub(crate) tenures: Vec<Tenure>,
    /// Whether the policy keeps to the limits, so that they can be why a job waited.
    pub(crate) limits_hold: bool,
    /// Set while running jobs are put back. They were let in, whatever the limits are now.
    pub(crate) waives_limits: bool,
    shape_of: FxHashMap<Request, Result<u32, Rejection>>,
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
            choices: FxHashMap::default(),
            tenures: Vec::new(),
            limits_hold: false,
            waives_limits: false,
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

    /// Those of them that are closed to a job of this class.
    #[inline]
    pub(crate) fn closures_to(&self, class: Class) -> impl Iterator<Item = &Closure> {
        let reservation = self.demand(class).reservation();
        self.closures().filter(move |closure| closure.concerns(reservation))
    }

    /// The closures that have not ended, each with its place among all the closures.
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
            .filter(|closure| closure.to == ClosedTo::All)
        {
            self.lasting.subtract(closure.nodes.bits());
        }
        let has_shrunk = self.lasting.len() < before;
        if has_shrunk {
            self.shape_of.clear();
            for index in 0..self.shapes.len() {
                let among = self.lasting_of(&self.shapes[index].demand);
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
            self.all_closures.push(Closure::new(nodes, now..Seconds::NEVER, OutageKind::Drain));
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
        let concerning = self.closures_to(self.seats[slot].class);
        let mut deadly = concerning.filter(|closure| closure.time.start == now && closure.kills());
        deadly.any(|closure| self.seats[slot].placement.meets(&closure.nodes))
    }

    /// Why the job in `slot` can no longer run on the nodes that are left, if it cannot.
    pub(crate) fn stranded(&self, slot: usize) -> Option<Rejection> {
        let reasons = self.choices(slot).iter().map(|&class| self.stranded_in(class));
        reasons.reduce(|first, next| next.and(first))?
    }

    fn stranded_in(&self, class: Class) -> Option<Rejection> {
        let (layout, Shape { demand, alone }) = (self.layout(), &self.shapes[class.shape as usize]);
        if !self.idle_machine.fits(layout, demand, &self.lasting_of(demand)) {
            return Some(Rejection::Outage);
        }
        let is_allowed =
            Ledger::default().allows(layout, &self.charges[class.charge as usize], demand, alone);
        (!is_allowed).then_some(Rejection::OverLimit)
    }

    /// The class of a job, or why it can never run. Of several, it is the first of its [`classes`](Self::classes).
    #[inline]
    pub(crate) fn classify(&mut self, job: &Submission) -> Result<Class, Rejection> {
        if job.is_constrained() {
            return Ok(self.classes(job)?[0]);
        }
        let partition = self.layout().partition(job.queue).ok_or(Rejection::UnknownPartition)?;
        self.classify_in(partition, None, job)
    }

    /// The ways in which a constrained job could run: in each of its partitions, the highest tier
    /// first, and with each of the features that its nodes may share. The error is that of the first.
    fn classes(&mut self, job: &Submission) -> Result<Vec<Class>, Rejection> {
        let (layout, constraints) = (Arc::clone(&self.machine.0), job.constraints());
        let names =
            [job.queue].into_iter().chain(constraints.other_partitions.iter().copied().map(Some));
        let mut partitions: Vec<usize> = names.filter_map(|name| layout.partition(name)).collect();
        partitions
            .sort_by_key(|&partition| std::cmp::Reverse(layout.partitions[partition].rules.tier));
        let shared_features = match constraints.features.one_of() {
            [] => vec![None],
            features => features.iter().copied().map(Some).collect(),
        };
        let array =
            job.array().filter(|_| constraints.array_limit.is_some()).map(|task| task.array);
        let (mut classes, mut rejection) = (Vec::new(), None);
        for partition in partitions {
            for &shared_feature in &shared_features {
                let constrained =
                    Constrained { constraints: constraints.clone(), shared_feature, array };
                match self.classify_in(partition, Some(Box::new(constrained)), job) {
                    Ok(class) if !classes.contains(&class) => classes.push(class),
                    Ok(_) => {}
                    Err(reason) => _ = rejection.get_or_insert(reason),
                }
            }
        }
        if classes.is_empty() {
            Err(rejection.unwrap_or(Rejection::UnknownPartition))
        } else {
            Ok(classes)
        }
    }

    #[inline]
    fn classify_in(
        &mut self,
        partition: usize,
        constrained: Option<Box<Constrained>>,
        job: &Submission,
    ) -> Result<Class, Rejection> {
        let layout = &*self.machine.0;
        let mut request = Request {
            partition,
            resources: job.resources(),
            is_exclusive: job.is_exclusive(),
            constrained,
        };
        if layout.has_pools {
            request.resources = layout.pooled(partition, &request.resources, job.earliest_start());
            request.is_exclusive = false;
            if let Some(constrained) = &mut request.constrained {
                constrained.constraints.may_spread = false;
            }
        }
        let shape = match self.shape_of.get(&request) {
            Some(&known) => known,
            None => {
                let resolve =
                    |usable: &NodeSet| self.idle_machine.resolve(layout, &request, usable);
                let resolved = resolve(&self.lasting).map_err(|_| {
                    resolve(&NodeSet::all(layout.names.len())).err().unwrap_or(Rejection::Outage)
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
        if self.waives_limits {
            Ok(class)
        } else if job.limit().is_some_and(|limit| limit > self.max_time(class)) {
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
        among.clone_from(self.demand(class).area(self.layout()));
        let begun = self.closures_to(class).take_while(|closure| closure.time.start <= time.end);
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
            let planned =
                self.closures_to(class).filter(|closure| closure.kind == OutageKind::Planned);
            let reopenings = planned
                .map(|closure| closure.time.end)
                .filter(|&end| start < end && end < Seconds::NEVER);
            start = reopenings.chain(releases.peek().map(|&(end, _)| end)).min()?;
        }
    }

    /// Gives a slot to a job that has joined the queue.
    #[inline]
    pub(crate) fn seat(&mut self, slot: usize, class: Class, job: &Submission) {
        if !self.choices.is_empty() {
            self.choices.remove(&slot);
        }
        if job.is_constrained()
            && let Ok(classes) = self.classes(job)
            && classes.len() > 1
        {
            self.choices.insert(slot, classes);
        }
        self.seats.resize_with(self.seats.len().max(slot + 1), Seat::default);
        self.seats[slot].class = class;
    }

    /// The classes in which the job in `slot` could run. Only the site's policy looks past the first.
    #[inline]
    pub(crate) fn choices(&self, slot: usize) -> &[Class] {
        self.choices.get(&slot).map_or(std::slice::from_ref(&self.seats[slot].class), Vec::as_slice)
    }

    /// Why a job cannot start on the idle machine, in any way that the policy would try.
    pub(crate) fn why_stranded(&self, job: &ActiveJob<'_>, now: Seconds) -> Option<Rejection> {
        let why = |&class: &Class| match self
            .place(class, &self.allowed_now(class, now, job.time_left()))
        {
            None => Some(Rejection::Outage),
            Some(placement) => (self.limits_hold
                && !self.is_within_limits(class, Some(&placement)))
            .then_some(Rejection::OverLimit),
        };
        let tried = if self.limits_hold {
            self.choices(job.slot)
        } else {
            std::slice::from_ref(&self.seats[job.slot].class)
        };
        tried.iter().map(why).reduce(|first, next| next.and(first))?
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

    fn lasting_of(&self, demand: &Demand) -> NodeSet {
        demand.area(self.layout()).and(&self.lasting)
    }
}
