//! A discrete-event simulation of all requests. Requests meet only where a worker is taken or
//! freed, so only those steps are events; the others are followed at once.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

use rustc_hash::FxHashMap;

use super::arrivals::Arrival;
use super::fit::Finding;
use super::graph::EventGraph;
use super::layout::{Labels, Layout, Time};
use super::pool::{Balance, PoolKind};
use super::server::{CallAt, Server, Usage};
use crate::random::Random;
use crate::spans::NANOSECONDS;

#[derive(Debug)]
pub(super) struct Setup<'a> {
    /// One for each variable.
    pub(super) factors: Vec<f64>,
    /// For each station: its pool, and the stations that are instances of the same service.
    pub(super) layouts: Vec<Option<Layout>>,
    pub(super) instances: &'a [Range<usize>],
    /// The replicas of calls, by their first steps, under the pools that were `found`.
    pub(super) labels: &'a FxHashMap<usize, Labels>,
    pub(super) found: &'a [Finding],
    pub(super) load: f64,
    /// In order of their steps.
    pub(super) deadlines: &'a [Deadline],
}

/// A call that its caller would give up on.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Deadline {
    /// Its start, among the graph's steps.
    pub(super) step: usize,
    pub(super) seconds: f64,
    /// Whether its wait at its own station counts towards that.
    pub(super) includes_wait: bool,
    /// Which timeout it is under.
    pub(super) timeout: usize,
}

#[derive(Debug)]
pub(super) struct Run {
    /// One for each arrival.
    pub(super) responses: Vec<f64>,
    /// One for each station.
    pub(super) usage: Vec<Usage>,
    /// The timeout of each call that passed its deadline.
    pub(super) late: Vec<usize>,
}

/// A request that is under way.
#[derive(Debug, Default)]
struct Flight {
    arrival: usize,
    began: f64,
    first_step: usize,
    steps: Vec<Step>,
    steps_left: usize,
}

#[derive(Clone, Copy, Debug)]
struct Step {
    /// From the start of the request.
    time: f64,
    /// For a call's start: how much of that it waited at its station, and where it was served.
    waited: f64,
    server: u32,
    /// How many of its inputs have happened.
    inputs: u32,
}

/// At one instant, workers are freed before calls arrive.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Event {
    Free { server: usize },
    Finish { server: usize, version: usize },
    Enter { arrival: usize, step: usize, flight: usize },
}

struct Simulation<'a> {
    graph: &'a EventGraph,
    setup: &'a Setup<'a>,
    servers: Vec<Server>,
    /// Where each station's servers begin, and then where the last one's end.
    first_servers: Vec<usize>,
    flights: Vec<Flight>,
    spare_flights: Vec<usize>,
    events: BinaryHeap<Reverse<(Time, Event)>>,
    due: Vec<usize>,
    pass: usize,
    random: Random,
    run: Run,
}

/// `pass` matters only where replicas are not told apart.
pub(super) fn run(graph: &EventGraph, arrivals: &[Arrival], setup: &Setup<'_>, pass: usize) -> Run {
    let (mut servers, mut first_servers) = (Vec::new(), vec![0]);
    for (station, layout) in setup.layouts.iter().enumerate() {
        let count = servers.len() + layout.map_or(0, |layout| layout.replicas);
        servers.resize(count, Server { station, ..Server::default() });
        first_servers.push(count);
    }
    let usage = vec![Usage::default(); setup.layouts.len()];
    let mut simulation = Simulation {
        graph,
        setup,
        servers,
        first_servers,
        flights: Vec::new(),
        spare_flights: Vec::new(),
        events: BinaryHeap::new(),
        due: Vec::new(),
        pass,
        random: Random::new(pass as u64, 0),
        run: Run { responses: vec![0.0; arrivals.len()], usage, late: Vec::new() },
    };
    for (number, arrival) in arrivals.iter().enumerate() {
        let time = arrival.time / setup.load;
        simulation.advance_to(time);
        simulation.admit(number, arrival.request as usize, time);
    }
    simulation.advance_to(f64::INFINITY);
    let Simulation { servers, mut run, .. } = simulation;
    for Server { station, usage, queue, .. } in servers {
        run.usage[station] += Usage { is_deadlocked: !queue.is_empty(), ..usage };
    }
    run
}

impl Simulation<'_> {
    fn advance_to(&mut self, limit: f64) {
        while let Some(&Reverse((Time(now), event))) = self.events.peek()
            && now <= limit
        {
            self.events.pop();
            match event {
                Event::Free { server } => {
                    self.servers[server].busy -= 1;
                    self.take_next(server, now);
                }
                Event::Finish { server, version } => {
                    if version == self.servers[server].processor.version {
                        self.finish_shared(server, now);
                    }
                }
                Event::Enter { flight, step, .. } => self.enter((flight, step), now),
            }
        }
    }

    fn layout(&self, station: usize) -> Layout {
        self.setup.layouts[station].expect("only a station with a pool has servers and events")
    }

    fn enter(&mut self, call @ (flight, step): CallAt, now: f64) {
        let server = self.choose(self.flights[flight].first_step + step);
        self.flights[flight].steps[step].server = server as u32;
        let layout = self.layout(self.servers[server].station);
        if layout.kind == PoolKind::Queue {
            self.servers[server].queue.push_back(call);
            return self.take_next(server, now);
        }
        let work = self.shared_work(call, layout);
        self.servers[server].processor.add(call, work, now, layout.workers);
        self.plan_end(server, layout);
    }

    /// The server of the call that starts at one of the graph's steps.
    fn choose(&mut self, step: usize) -> usize {
        let station = self.graph.steps[step].station as usize;
        let Layout { replicas, balance, .. } = self.layout(station);
        let mut chosen = self.first_servers[station];
        if replicas > 1 {
            let is_as_found =
                self.setup.found[station].layout.is_some_and(|it| it.replicas == replicas);
            chosen += match self.setup.labels.get(&step).filter(|_| is_as_found) {
                Some(labels) => usize::from(labels[self.pass]),
                None => ((self.random.uniform() * replicas as f64) as usize).min(replicas - 1),
            };
        }
        if balance != Balance::LeastConnections {
            return chosen;
        }
        let Range { start, end } = self.setup.instances[station];
        let all = self.first_servers[start]..self.first_servers[end];
        all.min_by_key(|&at| (self.servers[at].open(), at != chosen)).unwrap_or(chosen)
    }

    fn take_next(&mut self, at: usize, now: f64) {
        let layout = self.layout(self.servers[at].station);
        let server = &mut self.servers[at];
        if server.busy < layout.workers
            && let Some(call) = server.queue.pop_front()
        {
            server.busy += 1;
            self.begin(call, now, layout);
        }
    }

    /// The work of a call at a shared processor. Such a call makes no calls.
    fn shared_work(&self, (flight, step): CallAt, layout: Layout) -> f64 {
        let end = &self.graph.steps[self.flights[flight].first_step + step + 1];
        ((end.delay + layout.extra_work) * self.setup.factors[end.variable as usize]).max(0.0)
    }

    fn plan_end(&mut self, server: usize, layout: Layout) {
        let processor = &self.servers[server].processor;
        if let Some(end) = processor.next_end(layout.workers) {
            let event = Event::Finish { server, version: processor.version };
            self.events.push(Reverse((Time(end), event)));
        }
    }

    /// The time that the call lost to the others goes in as a wait before its work.
    fn finish_shared(&mut self, server: usize, now: f64) {
        let layout = self.layout(self.servers[server].station);
        if let Some(call) = self.servers[server].processor.finish(now, layout.workers) {
            self.plan_end(server, layout);
            self.begin(call, now - self.shared_work(call, layout), layout);
        }
    }

    /// The call's work begins at `time`.
    fn begin(&mut self, (flight, step): CallAt, time: f64, layout: Layout) {
        let Flight { began, first_step, steps, .. } = &mut self.flights[flight];
        let variable = self.graph.steps[*first_step + step + 1].variable;
        let extra_work = layout.extra_work * self.setup.factors[variable as usize];
        let start = &mut steps[step];
        start.waited = (time - (*began + start.time)).max(0.0);
        start.time += start.waited + extra_work;
        self.servers[start.server as usize].usage +=
            Usage { calls: 1, waited: start.waited, worked: extra_work, is_deadlocked: false };
        self.follow(flight, step);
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
        let blank = Step { time: f64::NEG_INFINITY, waited: 0.0, server: 0, inputs: 0 };
        flight.steps.resize(flight.steps_left, blank);
        flight.steps[0].time = 0.0;
        if self.reach(at, 0) {
            self.follow(at, 0);
        }
    }

    /// Takes or frees a worker if the step does. False if the step must wait its turn.
    fn reach(&mut self, flight: usize, step: usize) -> bool {
        let Flight { arrival, began, first_step, ref steps, .. } = self.flights[flight];
        let station = self.graph.steps[first_step + step].station as usize;
        if !matches!(self.setup.layouts.get(station), Some(Some(_))) {
            return true;
        }
        let time = steps[step].time;
        if step.is_multiple_of(2) {
            self.events.push(Reverse((Time(began + time), Event::Enter { arrival, step, flight })));
            return false;
        }
        let (taken, server) = (steps[step - 1].time, steps[step - 1].server as usize);
        let layout = self.layout(self.servers[server].station);
        let freed = time.max(taken) + layout.turnaround;
        self.servers[server].usage.worked += freed - taken;
        if layout.kind == PoolKind::Queue {
            self.events.push(Reverse((Time(began + freed), Event::Free { server })));
        }
        true
    }

    /// `step` has happened: so does all that follows from it without waiting for a worker.
    fn follow(&mut self, at: usize, step: usize) {
        let (graph, first) = (self.graph, self.flights[at].first_step);
        self.due.push(step);
        while let Some(step) = self.due.pop() {
            let now = self.flights[at].steps[step].time;
            self.flights[at].steps_left -= 1;
            for next in graph.outputs(first + step).iter().map(|&next| next as usize) {
                let (plan, Step { time, inputs, .. }) =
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
        if self.flights[at].steps_left == 0 {
            self.land(at);
        }
    }

    fn land(&mut self, at: usize) {
        let Flight { arrival, first_step, ref steps, .. } = self.flights[at];
        let response = steps[1].time.max(0.0);
        self.run.responses[arrival] = (response * NANOSECONDS).round() / NANOSECONDS;
        let deadlines = self.setup.deadlines;
        let deadlines = &deadlines[deadlines.partition_point(|it| it.step < first_step)..];
        for deadline in deadlines.iter().take_while(|it| it.step < first_step + steps.len()) {
            let [start, end] = [0, 1].map(|step| steps[deadline.step - first_step + step]);
            let waited = if deadline.includes_wait { start.waited } else { 0.0 };
            if end.time - start.time + waited > deadline.seconds {
                self.run.late.push(deadline.timeout);
            }
        }
        self.spare_flights.push(at);
    }
}
