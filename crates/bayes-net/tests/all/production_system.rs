//! `api` calls `cache` and then `db`, which is run and traced in the ways that production does.
//! Changing its speed or the load changes no random draw, so a rerun gives the truth.

use bayes_net::spans::{Known, SamplingRate, Span, SpanKind, TraceModel};
use rand::Rng;

use crate::support::{generator, normal};
use crate::tracer::collect;

const INSTANCES: [&str; 3] = ["a", "b", "c"];
const NETWORK: f64 = 0.0002;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Database {
    Queue,
    /// Its workers are cores.
    Shared,
    /// Its workers are `api`'s connections to it.
    Connections,
    /// The latest call goes first, which no model has.
    Stack,
}

#[derive(Clone, Copy)]
pub(crate) struct Production {
    pub(crate) database: Database,
    pub(crate) workers: usize,
    pub(crate) replicas: usize,
    pub(crate) names_replicas: bool,
    pub(crate) by_least_connections: bool,
    /// It sends no spans, and is the peer of `api`'s client spans.
    pub(crate) is_silent: bool,
    /// `api` does not wait for it.
    pub(crate) is_consumer: bool,
    pub(crate) timeout: f64,
    /// The mean time of `cache`.
    pub(crate) cache: f64,
    /// The share of `cache`'s calls that stall.
    pub(crate) stalls: f64,
    /// The share of traces that is kept, and the response time above which all are.
    pub(crate) kept: f64,
    pub(crate) kept_above: f64,
    pub(crate) states_rate: bool,
    pub(crate) load: f64,
    pub(crate) scale: f64,
    pub(crate) requests: usize,
    pub(crate) seed: u64,
}

/// Four workers that are 65% busy.
pub(crate) const PLAIN: Production = Production {
    database: Database::Queue,
    workers: 4,
    replicas: 1,
    names_replicas: true,
    by_least_connections: false,
    is_silent: false,
    is_consumer: false,
    timeout: f64::INFINITY,
    cache: 0.002,
    stalls: 0.0,
    kept: 1.0,
    kept_above: f64::INFINITY,
    states_rate: false,
    load: 1.0,
    scale: 1.0,
    requests: 4000,
    seed: 1,
};

/// Times are seconds.
#[derive(Default)]
struct Request {
    trace: u128,
    start: f64,
    cache: [f64; 2],
    /// When it reaches `db`'s workers, begins its work and ends it.
    arrives: f64,
    begins: f64,
    ends: f64,
    work: f64,
    replica: usize,
    is_sampled: bool,
}

impl Production {
    pub(crate) fn fit(&self) -> TraceModel {
        self.fit_knowing(&Known::new()).unwrap()
    }

    pub(crate) fn fit_knowing(&self, known: &Known) -> bayes_net::Result<TraceModel> {
        let spans = self.run().into_iter().flat_map(|request| self.spans(&request));
        TraceModel::fit_knowing(&collect(spans), known)
    }

    /// The mean response time of all requests, traced or not.
    pub(crate) fn mean(&self) -> f64 {
        self.run().iter().map(|it| self.answered(it) - it.start).sum::<f64>() / self.requests as f64
    }

    fn run(&self) -> Vec<Request> {
        let (mut random, mut start) = (generator(self.seed), 0.0);
        let request = |trace| {
            start -= (1.0 - random.random::<f64>()).ln() / (100.0 * self.load);
            let mut time = |mean: f64| mean * normal(&mut random, -0.125, 0.5).exp();
            let (asked, cache, work) =
                (start + time(0.006), time(self.cache), time(0.026) * self.scale);
            let answered = asked + cache + if random.random_bool(self.stalls) { 0.2 } else { 0.0 };
            Request {
                trace,
                start,
                cache: [asked, answered],
                arrives: answered + NETWORK,
                work,
                replica: random.random_range(0..self.replicas),
                is_sampled: random.random_bool(self.kept),
                ..Request::default()
            }
        };
        let mut requests: Vec<_> = (1..=self.requests as u128).map(request).collect();
        requests.sort_by(|a, b| a.arrives.total_cmp(&b.arrives));
        self.serve(&mut requests);
        requests
    }

    /// Steps from event to event, and takes the work that was done off each open call.
    fn serve(&self, requests: &mut [Request]) {
        let (mut open, mut now, mut next) = (vec![Vec::<usize>::new(); self.replicas], 0.0, 0);
        while next < requests.len() || open.iter().any(|calls| !calls.is_empty()) {
            let mut running = Vec::new();
            for calls in &open {
                let count =
                    if self.database == Database::Shared { calls.len() } else { self.workers };
                let speed = self.workers as f64 / count.max(self.workers) as f64;
                running.extend(calls.iter().take(count).map(|&at| (at, speed)));
            }
            let arrival = requests.get(next).map_or(f64::INFINITY, |it| it.arrives - now);
            let step = running
                .iter()
                .map(|&(at, speed)| requests[at].work / speed)
                .fold(arrival, f64::min);
            for (at, speed) in running {
                let request = &mut requests[at];
                request.begins = if request.begins == 0.0 { now } else { request.begins };
                (request.work, request.ends) = (request.work - step * speed, now + step);
                open[request.replica].retain(|&other| other != at || request.work > 1e-12);
            }
            now += step;
            if step == arrival {
                let replica = &mut requests[next].replica;
                if self.by_least_connections {
                    *replica = (0..self.replicas)
                        .min_by_key(|&at| (open[at].len(), at != *replica))
                        .unwrap();
                }
                let calls = &mut open[*replica];
                let place =
                    if self.database == Database::Stack { self.workers } else { usize::MAX };
                calls.insert(place.min(calls.len()), next);
                next += 1;
            }
        }
    }

    fn answered(&self, request: &Request) -> f64 {
        let reply = (request.ends + NETWORK).min(request.cache[1] + self.timeout);
        NETWORK + if self.is_consumer { request.arrives } else { reply }
    }

    fn spans(&self, request: &Request) -> Vec<Span<'static>> {
        let &Request { trace, start, cache, arrives, begins, ends, .. } = request;
        let answered = self.answered(request);
        if !request.is_sampled && answered - start <= self.kept_above {
            return Vec::new();
        }
        let span = |id, service, operation, from: f64, to: f64| {
            let [from, to] = [from, to].map(|time| (time * 1e9).round() as i64);
            Span::new(trace, id, service, operation, from, to - from)
        };
        let sampling = self.states_rate.then(|| SamplingRate::new(self.kept).unwrap());
        let mut spans = vec![
            changed! { sampling, ..span(1, "api", "get", start, answered) },
            span(2, "cache", "get", cache[0], cache[1]).child_of(1),
        ];
        if self.is_consumer {
            spans.push(span(4, "db", "store", begins, ends).child_of(1).kind(SpanKind::Consumer));
            return spans;
        }
        let (sent, received) = match self.database {
            Database::Connections => ([begins, ends], [begins + NETWORK, ends - NETWORK]),
            _ => ([cache[1], answered - NETWORK], [arrives, ends]),
        };
        let client = span(3, "api", "query", sent[0], sent[1]).child_of(1).kind(SpanKind::Client);
        spans.push(changed! { peer: Some("db"), failed: sent[1] < received[1], ..client });
        let instance = self.names_replicas.then_some(INSTANCES[request.replica]);
        let server = span(4, "db", "query", received[0], received[1]).child_of(3);
        spans.extend(
            (!self.is_silent).then_some(changed! { instance, ..server.kind(SpanKind::Server) }),
        );
        spans
    }
}
