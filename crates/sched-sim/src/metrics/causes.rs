//! What each job waited for, found by playing the schedule back.

use predict_core::jobs::{Resource, Seconds};

use crate::active::end_of;
use crate::machine::{Class, Nodes};
use crate::machine::{Ledger, Occupancy, TokenKind};
use crate::{Run, Schedule};

/// At how many evenly spaced moments a wait is looked at.
const SAMPLES: usize = 5;

/// Why a job was not running at some moment.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Cause {
    /// Too little of this was free on its nodes.
    Lack(Resource),
    /// It would have passed a limit of its QOS, user, account or array.
    Limit,
    /// There was room only on nodes that were down or reserved, or soon would be.
    Outage,
    /// There was room, but the policy kept it for other jobs or had not yet made a pass.
    Priority,
    /// Too few of a licence were free.
    Licence,
}

/// Within an instant, as the simulation had them.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Step {
    End,
    Start,
    Look,
}

impl Schedule<'_> {
    /// What a cause is called: a resource's name on this machine, `limit`, `licence`, `outage` or `priority`.
    pub fn cause_name(&self, cause: Cause) -> &str {
        match (cause, self.machine()) {
            (Cause::Lack(_), None) => "cpu",
            (Cause::Lack(resource), Some(machine)) => {
                machine.resource_name(resource).unwrap_or("resources")
            }
            (Cause::Limit, _) => "limit",
            (Cause::Licence, _) => "licence",
            (Cause::Outage, _) => "outage",
            (Cause::Priority, _) => "priority",
        }
    }

    /// For each job, the commonest cause at five moments of its wait for its first start; of equals,
    /// the earliest. `None` if it did not wait, or did not run.
    pub fn wait_causes(&self) -> Vec<Option<Cause>> {
        // Each is a time, a step, and the place of a job or of a segment.
        let mut steps: Vec<(Seconds, Step, usize)> = Vec::new();
        let segments: Vec<_> = self.segments().collect();
        for (place, segment) in segments.iter().enumerate() {
            steps.extend([(segment.start, Step::Start, place), (segment.end, Step::End, place)]);
            let Some(run) =
                self.run(segment.index).filter(|run| segment.part == 0 && run.start > run.queued)
            else {
                continue;
            };
            let wait = i128::from((run.start - run.queued).as_millis());
            let moment = |sample: i128| {
                run.queued
                    + Seconds::from_millis((wait * (2 * sample + 1) / (2 * SAMPLES as i128)) as i64)
            };
            steps.extend((0..SAMPLES as i128).map(|sample| (moment(sample), Step::Look, place)));
        }
        steps.sort_unstable();

        let mut seen: rustc_hash::FxHashMap<usize, Vec<Cause>> = Default::default();
        let mut causes = vec![None; self.jobs().len()];
        let (mut free, mut state) = (self.procs(), self.nodes().map(Playback::new));
        for (time, step, place) in steps {
            let segment = segments[place];
            match (step, &mut state) {
                (Step::Start, None) => free -= segment.procs,
                (Step::End, None) => free += segment.procs,
                (Step::Start | Step::End, Some(state)) => state.count(place, step == Step::Start),
                (Step::Look, state) => {
                    let cause = match (state, self.run(segment.index)) {
                        (Some(state), Some(run)) => {
                            state.cause(state.nodes.tenures[place].seat.class, &run, time)
                        }
                        _ if free < segment.procs => Cause::Lack(Resource::CPUS),
                        _ => Cause::Priority,
                    };
                    let all = seen.entry(place).or_default();
                    all.push(cause);
                    if all.len() == SAMPLES {
                        causes[segment.index] = all
                            .iter()
                            .rev()
                            .max_by_key(|cause| all.iter().filter(|other| other == cause).count())
                            .copied();
                        seen.remove(&place);
                    }
                }
            }
        }
        causes
    }
}

struct Playback<'a> {
    nodes: &'a Nodes,
    occupancy: Occupancy,
    ledger: Ledger,
}

impl<'a> Playback<'a> {
    fn new(nodes: &'a Nodes) -> Self {
        Self { nodes, occupancy: Occupancy::new(nodes.layout()), ledger: Ledger::default() }
    }

    fn count(&mut self, tenure: usize, is_start: bool) {
        let (layout, seat) = (self.nodes.layout(), &self.nodes.tenures[tenure].seat);
        let (demand, charge) =
            (self.nodes.demand(seat.class), &self.nodes.charges[seat.class.charge as usize]);
        self.ledger.count(layout, charge, demand, &seat.placement, is_start);
        if is_start {
            self.occupancy.occupy(layout, demand, &seat.placement);
        } else {
            self.occupancy.release(layout, demand, &seat.placement);
        }
    }

    fn cause(&self, class: Class, run: &Run<'_>, now: Seconds) -> Cause {
        let (nodes, layout) = (self.nodes, self.nodes.layout());
        let shape = &nodes.shapes[class.shape as usize];
        let mut among = shape.demand.area(layout).clone();
        match self.occupancy.missing_token(&shape.demand) {
            Some(TokenKind::Licence(_)) => return Cause::Licence,
            Some(TokenKind::TaskOf(_)) => return Cause::Limit,
            None => {}
        }
        if nodes.limits_hold
            && !self.ledger.allows(
                layout,
                &nodes.charges[class.charge as usize],
                &shape.demand,
                &shape.alone,
            )
        {
            return Cause::Limit;
        }
        if !self.occupancy.fits(layout, &shape.demand, &among) {
            return Cause::Lack(
                layout.columns[self.occupancy.lacking(layout, &shape.demand, &among)].0,
            );
        }
        let time = now..end_of(now, run.job.submission.limit().unwrap_or(nodes.max_time(class)));
        nodes
            .all_closures
            .iter()
            .filter(|closure| {
                closure.concerns(shape.demand.reservation()) && closure.bars(now, &time)
            })
            .for_each(|closure| among.subtract(closure.nodes.bits()));
        if self.occupancy.fits(layout, &shape.demand, &among) {
            Cause::Priority
        } else {
            Cause::Outage
        }
    }
}
