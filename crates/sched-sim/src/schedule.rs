use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};
use std::ops::Range;

use predict_core::jobs::{Job, Seconds, Status, submission_period};

use crate::free_processors::FreeProcessors;
use crate::log::Log;
use crate::machine::Nodes;
use crate::{Machine, Placement, Rejection, Ticket};

/// How a job's simulation ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Fate {
    /// It ran for as long as it did in the log.
    Finished,
    /// It was killed at its request.
    KilledAtRequest,
    /// It was killed at its forecast, under a [`HardLimit`](crate::HardLimit).
    KilledAtForecast,
    /// It was killed by an outage of its nodes, or at the end of its reservation.
    KilledByOutage,
    /// It could never run, for a [`Rejection`].
    Rejected,
    /// It was cancelled after it had begun to run.
    Cancelled,
    /// It was killed to make room for another job.
    Preempted,
}

impl Fate {
    /// How a job ends that meets this fate, where its log says `logged`.
    pub fn status(self, logged: Status) -> Status {
        match self {
            Self::Finished => logged,
            Self::KilledAtRequest | Self::KilledAtForecast => Status::TimedOut,
            Self::KilledByOutage => Status::NodeFailure,
            Self::Preempted => Status::Preempted,
            Self::Rejected | Self::Cancelled => Status::Cancelled,
        }
    }
}

/// What a simulation leaves.
pub(crate) struct Results {
    pub(crate) start: Seconds,
    pub(crate) records: Vec<Record>,
    pub(crate) rejections: BTreeMap<Ticket, Rejection>,
    /// When the jobs that waited for others joined the queue.
    pub(crate) freed: BTreeMap<Ticket, Seconds>,
    /// The segments that ended in a preemption, and those that followed one.
    pub(crate) broken: Vec<(Ticket, Seconds, Seconds)>,
    pub(crate) nodes: Option<Box<Nodes>>,
}

/// What is stored of each job: as little as will do, since there may be many millions.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Record {
    pub(crate) start: Seconds,
    pub(crate) runtime: Seconds,
    pub(crate) fate: Fate,
    pub(crate) late: bool,
}

impl Record {
    pub(crate) const REJECTED: Self =
        Self { start: Seconds::NEVER, runtime: Seconds::ZERO, fate: Fate::Rejected, late: false };
}

/// What happened to a job that ran.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Run<'a> {
    /// The job, with its logged outcome.
    pub job: &'a Job,
    /// The processors that it held; at first, if it was preempted.
    pub procs: u32,
    /// When it joined the queue.
    pub queued: Seconds,
    /// When it first started.
    pub start: Seconds,
    /// When it ended.
    pub end: Seconds,
    /// How long it ran. That is `end - start` unless it was preempted.
    pub runtime: Seconds,
    /// Why it ended.
    pub fate: Fate,
    /// Whether it started later than it was first promised.
    pub late: bool,
}

impl Run<'_> {
    /// From joining the queue to ending.
    #[inline]
    pub fn turnaround(&self) -> Seconds {
        self.end - self.queued
    }

    /// All its time in the queue, also after a preemption.
    #[inline]
    pub fn wait(&self) -> Seconds {
        self.turnaround() - self.runtime
    }

    /// Turnaround over runtime, at least 1, with a runtime under 10 s counted as 10 s.
    #[inline]
    pub fn bounded_slowdown(&self) -> f64 {
        (self.turnaround().as_f64() / self.runtime.as_f64().max(10.0)).max(1.0)
    }
}

/// A time for which a job ran without a break. A job that was never preempted has one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Segment {
    /// The job's place among those simulated.
    pub index: usize,
    /// How many segments of the job came before.
    pub part: usize,
    /// The processors that it held.
    pub procs: u32,
    /// When it began.
    pub start: Seconds,
    /// When it ended.
    pub end: Seconds,
}

/// The result of a [`Simulation`](crate::Simulation).
#[derive(Clone, Debug)]
pub struct Schedule<'a> {
    jobs: Log<'a>,
    procs: u32,
    start: Seconds,
    records: Vec<Record>,
    rejections: BTreeMap<Ticket, Rejection>,
    freed: BTreeMap<Ticket, Seconds>,
    /// By job and then by time: on a pool, the segments of the jobs that were preempted. On nodes,
    /// every segment, each in the place of its tenure.
    parts: Vec<Segment>,
    /// Where each job's parts begin, as far as the last job that has any, and where they all end.
    first_parts: Vec<u32>,
    nodes: Option<Box<Nodes>>,
}

impl<'a> Schedule<'a> {
    pub(crate) fn new(jobs: Log<'a>, procs: u32, results: Results) -> Self {
        let Results { start, records, rejections, freed, mut broken, mut nodes } = results;
        let ran = |ticket: &Ticket| !rejections.contains_key(ticket);
        let held: Vec<(Ticket, Seconds, Seconds, u32)> = match &mut nodes {
            Some(nodes) => {
                nodes.tenures.retain(|tenure| ran(&tenure.ticket));
                nodes.tenures.sort_by_cached_key(|tenure| (tenure.ticket, tenure.time.start));
                let all = nodes.tenures.iter();
                all.map(|tenure| {
                    (
                        tenure.ticket,
                        tenure.time.start,
                        tenure.time.end,
                        tenure.seat.placement.procs(),
                    )
                })
                .collect()
            }
            None => {
                broken.sort_unstable();
                let lasting = broken.into_iter().filter(|(_, start, end)| start < end);
                lasting
                    .map(|(ticket, start, end)| {
                        (ticket, start, end, jobs[ticket.index()].held_procs())
                    })
                    .collect()
            }
        };
        let parts = held.chunk_by(|a, b| a.0 == b.0).flat_map(|of_job| {
            of_job.iter().enumerate().map(|(part, &(ticket, start, end, procs))| Segment {
                index: ticket.index(),
                part,
                procs,
                start,
                end,
            })
        });
        let start = submission_period(&jobs).map_or(start, |period| period.start.max(start));
        let (parts, mut first_parts) = (Vec::from_iter(parts), Vec::new());
        for (place, part) in parts.iter().enumerate() {
            first_parts.resize(part.index + 1, place as u32);
        }
        first_parts.push(parts.len() as u32);
        Self { parts, first_parts, jobs, procs, start, records, rejections, freed, nodes }
    }

    /// The same schedule, with another handle on its jobs.
    #[cfg(feature = "fit")]
    pub(crate) fn holding(self, jobs: Log<'_>) -> Schedule<'_> {
        let Self { procs, start, records, rejections, freed, parts, first_parts, nodes, .. } = self;
        Schedule { jobs, procs, start, records, rejections, freed, parts, first_parts, nodes }
    }

    /// Where its makespan, utilisation and timeline begin: at its snapshot, or at the first
    /// submission but for a few that came long before the [others](submission_period).
    pub fn start(&self) -> Seconds {
        self.start
    }

    /// The machine, unless it was a plain pool.
    pub fn machine(&self) -> Option<&Machine> {
        Some(&self.nodes()?.machine)
    }

    /// The place of each job that never ran, with the reason.
    pub fn rejections(&self) -> impl Iterator<Item = (usize, Rejection)> + '_ {
        self.rejections.iter().map(|(ticket, &reason)| (ticket.index(), reason))
    }

    /// How many jobs did not run, by the [reason in words](Rejection::describe).
    pub fn rejection_counts(&self) -> BTreeMap<String, usize> {
        Rejection::count(self.rejections.values().copied(), self.machine())
    }

    /// The nodes of a segment; `None` on a pool.
    pub fn nodes_of(&self, segment: Segment) -> Option<&Placement> {
        let place = self
            .parts
            .binary_search_by_key(&(segment.index, segment.part), |own| (own.index, own.part));
        Some(&self.nodes()?.tenures[place.ok()?].seat.placement)
    }

    pub(crate) fn nodes(&self) -> Option<&Nodes> {
        self.nodes.as_deref()
    }

    /// The jobs that were simulated, in submit order and as they were last changed.
    pub fn jobs(&self) -> &[Job] {
        &self.jobs
    }

    /// The machine's processors.
    pub fn procs(&self) -> u32 {
        self.procs
    }

    /// What happened to the job at `index`; `None` if it was rejected or there is no such job.
    #[inline(always)]
    pub fn run(&self, index: usize) -> Option<Run<'_>> {
        let &Record { start, runtime, fate, late } = self.records.get(index)?;
        let (job, parts) = (&self.jobs[index], self.parts_of(index));
        let end = parts.last().map_or(start + runtime, |last| last.end);
        (fate != Fate::Rejected).then(|| Run {
            job,
            procs: parts.first().map_or_else(|| job.held_procs(), |first| first.procs),
            queued: self
                .freed
                .get(&Ticket(index as u32))
                .copied()
                .unwrap_or_else(|| job.submission.earliest_start()),
            start,
            end,
            runtime,
            fate,
            late,
        })
    }

    /// The jobs that ran, in submit order.
    pub fn runs(&self) -> impl Iterator<Item = Run<'_>> {
        (0..self.jobs.len()).filter_map(|index| self.run(index))
    }

    /// Every segment, by job and then by time.
    pub fn segments(&self) -> impl Iterator<Item = Segment> {
        self.records.iter().enumerate().flat_map(|(index, record)| {
            let parts = self.parts_of(index);
            let whole = Segment {
                index,
                part: 0,
                procs: self.jobs[index].held_procs(),
                start: record.start,
                end: record.start + record.runtime,
            };
            parts
                .iter()
                .copied()
                .chain((parts.is_empty() && record.fate != Fate::Rejected).then_some(whole))
        })
    }

    /// Every segment by start time, with the numbers of its processors if each takes the lowest free
    /// ones: of the pool, or of each of its nodes.
    pub fn placements(&self) -> impl Iterator<Item = (Segment, Vec<Range<u32>>)> {
        let mut segments: Vec<Segment> = self.segments().collect();
        segments.sort_unstable_by_key(|segment| (segment.start, segment.index));
        let layout = self.nodes().map(Nodes::layout);
        let mut free: Vec<FreeProcessors> = match layout {
            Some(layout) => (0..layout.names.len() as u32)
                .map(|node| FreeProcessors::new(layout.procs_of(node)))
                .collect(),
            None => vec![FreeProcessors::new(0..self.procs)],
        };
        // Each is an end, a node, and a range of processors.
        let mut held = BinaryHeap::<Reverse<(Seconds, u32, u32, u32)>>::new();
        segments.into_iter().map(move |segment| {
            while let Some(&Reverse((_, node, first, past))) =
                held.peek().filter(|next| next.0.0 <= segment.start)
            {
                free[node as usize].release(first..past);
                held.pop();
            }
            let on_pool = layout.is_none().then_some((0, segment.procs));
            let mut ranges: Vec<Range<u32>> = Vec::new();
            for (node, procs) in
                self.nodes_of(segment).into_iter().flat_map(Placement::nodes).chain(on_pool)
            {
                for range in free[node as usize].take(procs) {
                    held.push(Reverse((segment.end, node, range.start, range.end)));
                    match ranges.last_mut().filter(|last| last.end == range.start) {
                        Some(last) => last.end = range.end,
                        None => ranges.push(range),
                    }
                }
            }
            (segment, ranges)
        })
    }

    #[inline]
    fn parts_of(&self, index: usize) -> &[Segment] {
        match self.first_parts.get(index..) {
            Some(&[first, past, ..]) => &self.parts[first as usize..past as usize],
            _ => &[],
        }
    }
}
