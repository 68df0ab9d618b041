//! A discrete-event simulation of all requests. Requests meet only where a worker is taken or
//! freed, so only those steps are events; the others are followed at once.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};

use super::arrivals::Arrival;
use super::graph::EventGraph;
use super::pool::PoolLoad;
use super::visits::{Station, Time};
use crate::spans::NANOSECONDS;

/// A utilisation within this many standard errors of 1 cannot be told from it.
const NEAR_CAPACITY: f64 = 2.0;

#[derive(Debug)]
pub(super) struct Setup {
    /// One for each variable.
    pub(super) factors: Vec<f64>,
    /// One of these for each station.
    pub(super) workers: Vec<Option<usize>>,
    pub(super) turnarounds: Vec<f64>,
    pub(super) load: f64,
}

#[derive(Debug)]
pub(super) struct Run {
    /// One for each arrival.
    pub(super) responses: Vec<f64>,
    /// One for each station.
    pub(super) usage: Vec<Usage>,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Usage {
    calls: usize,
    waited: f64,
    worked: f64,
    busy: usize,
    /// Each call's flight and first step.
    queue: VecDeque<(usize, usize)>,
}

impl Usage {
    pub(super) fn describe(&self, station: &Station, workers: usize, seconds: f64) -> PoolLoad {
        let (utilisation, calls) = (self.worked / seconds / workers as f64, self.calls as f64);
        let overloaded = utilisation >= 1.0 || !self.queue.is_empty();
        let Station { service, instance } = station.clone();
        PoolLoad {
            service,
            instance,
            workers,
            utilisation,
            wait: (!overloaded).then_some(self.waited / calls.max(1.0)),
            overloaded,
            near_capacity: !overloaded
                && 1.0 - utilisation < NEAR_CAPACITY * utilisation / calls.sqrt(),
        }
    }
}

/// A request that is under way.
#[derive(Debug, Default)]
struct Flight {
    arrival: usize,
    began: f64,
    first_step: usize,
    /// For each step, its time from `began`, and how many of its inputs have happened.
    steps: Vec<(f64, u32)>,
    steps_left: usize,
}

/// At one instant, workers are freed before calls arrive.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Event {
    Free { station: usize },
    Enter { arrival: usize, step: usize, flight: usize },
}

struct Simulation<'a> {
    graph: &'a EventGraph,
    setup: &'a Setup,
    flights: Vec<Flight>,
    spare_flights: Vec<usize>,
    events: BinaryHeap<Reverse<(Time, Event)>>,
    due: Vec<usize>,
    run: Run,
}

pub(super) fn run(graph: &EventGraph, arrivals: &[Arrival], setup: &Setup) -> Run {
    let usage = vec![Usage::default(); setup.workers.len()];
    let run = Run { responses: vec![0.0; arrivals.len()], usage };
    let (flights, spare_flights, events, due) = Default::default();
    let mut simulation = Simulation { graph, setup, flights, spare_flights, events, due, run };
    for (number, arrival) in arrivals.iter().enumerate() {
        let time = arrival.time / setup.load;
        simulation.advance_to(time);
        simulation.admit(number, arrival.request as usize, time);
    }
    simulation.advance_to(f64::INFINITY);
    simulation.run
}

impl Simulation<'_> {
    fn advance_to(&mut self, limit: f64) {
        while let Some(&Reverse((Time(now), event))) = self.events.peek()
            && now <= limit
        {
            self.events.pop();
            let station = match event {
                Event::Free { station } => {
                    self.run.usage[station].busy -= 1;
                    station
                }
                Event::Enter { flight, step, .. } => {
                    let first = self.flights[flight].first_step;
                    let station = self.graph.steps[first + step].station as usize;
                    self.run.usage[station].queue.push_back((flight, step));
                    station
                }
            };
            let usage = &mut self.run.usage[station];
            if Some(usage.busy) < self.setup.workers[station]
                && let Some((flight, step)) = usage.queue.pop_front()
            {
                let Flight { began, steps, .. } = &mut self.flights[flight];
                let wait = (now - (*began + steps[step].0)).max(0.0);
                steps[step].0 += wait;
                (usage.busy, usage.calls) = (usage.busy + 1, usage.calls + 1);
                usage.waited += wait;
                self.follow(flight, step);
            }
        }
    }

    fn admit(&mut self, arrival: usize, request: usize, began: f64) {
        let at = self.spare_flights.pop().unwrap_or_else(|| {
            self.flights.push(Flight::default());
            self.flights.len() - 1
        });
        let (flight, first) = (&mut self.flights[at], self.graph.bounds[request]);
        (flight.arrival, flight.began, flight.first_step) = (arrival, began, first);
        flight.steps_left = self.graph.bounds[request + 1] - first;
        flight.steps.clear();
        flight.steps.resize(flight.steps_left, (f64::NEG_INFINITY, 0));
        flight.steps[0].0 = 0.0;
        if self.reach(at, 0) {
            self.follow(at, 0);
        }
    }

    /// Takes or frees a worker if the step does. False if the step must wait its turn.
    fn reach(&mut self, flight: usize, step: usize) -> bool {
        let Flight { arrival, began, first_step, ref steps, .. } = self.flights[flight];
        let station = self.graph.steps[first_step + step].station as usize;
        if !matches!(self.setup.workers.get(station), Some(Some(_))) {
            return true;
        }
        let (time, is_end) = (steps[step].0, step % 2 == 1);
        let (time, event) = if is_end {
            let taken = steps[step - 1].0;
            let freed = time.max(taken) + self.setup.turnarounds[station];
            self.run.usage[station].worked += freed - taken;
            (freed, Event::Free { station })
        } else {
            (time, Event::Enter { arrival, step, flight })
        };
        self.events.push(Reverse((Time(began + time), event)));
        is_end
    }

    /// `step` has happened: so does all that follows from it without waiting for a worker.
    fn follow(&mut self, at: usize, step: usize) {
        let (graph, first) = (self.graph, self.flights[at].first_step);
        self.due.push(step);
        while let Some(step) = self.due.pop() {
            let now = self.flights[at].steps[step].0;
            self.flights[at].steps_left -= 1;
            for next in graph.outputs(first + step).iter().map(|&next| next as usize) {
                let (plan, (time, inputs)) =
                    (&graph.steps[first + next], &mut self.flights[at].steps[next]);
                (*time, *inputs) = (time.max(now), *inputs + 1);
                if *inputs == plan.inputs {
                    *time += plan.delay * self.setup.factors[plan.variable as usize];
                    if self.reach(at, next) {
                        self.due.push(next);
                    }
                }
            }
        }
        let flight = &self.flights[at];
        if flight.steps_left == 0 {
            let response = flight.steps[1].0.max(0.0);
            self.run.responses[flight.arrival] = (response * NANOSECONDS).round() / NANOSECONDS;
            self.spare_flights.push(at);
        }
    }
}
