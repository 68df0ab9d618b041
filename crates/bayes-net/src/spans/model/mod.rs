mod evidence;
mod queries;
mod ranking;
mod replay;
mod shapes;
mod tree;
mod what_if;

use std::cmp::Reverse;
use std::sync::Arc;

pub(super) use self::ranking::rank_together;
pub(super) use self::replay::Replay;
pub use self::shapes::Shape;
pub use self::tree::{CallSite, CallTree};
pub use self::what_if::{HighestLoad, Outcome, PoolCall};
use super::assembly::assemble;
use super::call::{Call, MOST_ORDERED, Recovered, Site, bits};
use super::identity::{SharedNames, resolve};
use super::queues::Queues;
use super::recovery::recover;
use super::{Census, Known, SamplingRate, Spans};
use crate::kert::Distribution;
use crate::names::Names;
use crate::{Dag, Result};

/// Recorded requests, with their workflows and the pools of workers that they share, for replay.
#[derive(Clone, Debug, PartialEq)]
pub struct TraceModel {
    endpoints: Vec<EndpointModel>,
    pub(super) queues: Arc<Queues>,
    census: Census,
}

impl TraceModel {
    /// Recovers the workflows and the pools, in time proportional to the number of spans.
    ///
    /// The order of the spans does not matter. Those that cannot be used are set aside and counted.
    ///
    /// # Errors
    /// [`Error::NoRequests`](crate::Error::NoRequests), with the reasons, if none can be used,
    /// or too little memory for their model.
    pub fn fit(spans: &Spans) -> Result<Self> {
        Self::fit_knowing(spans, &Known::new())
    }

    /// As [`fit`](Self::fit), with `rate` in place of any sampling rate that the spans state.
    ///
    /// # Errors
    /// As [`fit`](Self::fit).
    pub fn fit_sampled(spans: &Spans, rate: SamplingRate) -> Result<Self> {
        Self::fit_knowing(spans, &Known::new().sampled(rate))
    }

    /// As [`fit`](Self::fit), with what is `known` of the system.
    ///
    /// # Errors
    /// As [`fit`](Self::fit); a pool of an unknown service; and
    /// [`Error::Contradicted`](crate::Error::Contradicted) for a size that the spans rule out.
    pub fn fit_knowing(spans: &Spans, known: &Known) -> Result<Self> {
        let spans = &*resolve(spans, &SharedNames::among(&[spans]))?;
        let (forest, census) = assemble(spans, None)?;
        let endpoint = |root: usize| forest.nodes[root].operation;
        let (mut recovered, mut first) = (Vec::new(), 0);
        for requests in
            forest.requests.chunk_by(|a, b| endpoint(a.nodes.start) == endpoint(b.nodes.start))
        {
            let mut endpoint = recover(spans, &forest, first..first + requests.len());
            endpoint.sampled = known.sampling.map_or(endpoint.sampled, SamplingRate::get);
            recovered.push(endpoint);
            first += requests.len();
        }
        drop(forest);
        recovered.sort_by_cached_key(|Recovered { starts, sites, .. }| {
            (Reverse(starts.len()), sites[0].service.clone(), sites[0].operation.clone())
        });
        let queues = Arc::new(Queues::find(&mut recovered, &spans.instances, known)?);
        let endpoints = recovered.into_iter().enumerate().map(|(position, endpoint)| {
            let Recovered { services, sites, calls, bounds, starts, traces, .. } = endpoint;
            let queues = Arc::clone(&queues);
            EndpointModel { services, sites, calls, bounds, starts, traces, queues, position }
        });
        Ok(Self { endpoints: endpoints.collect(), queues, census })
    }

    /// The endpoints, the busiest first. There is at least one.
    pub fn endpoints(&self) -> &[EndpointModel] {
        &self.endpoints
    }

    /// The measured response time of all endpoints together.
    pub fn measured(&self) -> Distribution {
        let times: Vec<_> = self.endpoints.iter().flat_map(EndpointModel::durations).collect();
        equally_likely(times.into_iter())
    }

    /// What became of the spans.
    pub fn census(&self) -> &Census {
        &self.census
    }
}

/// The recorded requests of one endpoint, which is a root service and operation.
///
/// Ask it questions through [`ResponseModel`](crate::kert::ResponseModel). Its variables are each
/// service's own time in a request, `network:SERVICE` for the time lost on the way to and from a
/// service, and the response time `D`.
///
/// A query replays every request through the recovered workflow, so medians, tails and the
/// dependence that comes from shared load are all as they were. It needs no seed; its standard
/// errors are those of having seen only that many requests. If it only scales own times, the
/// response time is that of [`TraceModel::what_if`], with the queues, and an overload or a
/// decline is an error. Under observations or another
/// [`SpeedUp`](crate::kert::SpeedUp), each request is replayed alone with its recorded waits.
#[derive(Clone, Debug, PartialEq)]
pub struct EndpointModel {
    pub(super) services: Names,
    /// Each after its parent.
    pub(super) sites: Vec<Site>,
    pub(super) calls: Vec<Call>,
    /// Where each request's calls begin, and then where the last one's end.
    pub(super) bounds: Vec<usize>,
    pub(super) starts: Vec<i64>,
    pub(super) traces: Vec<u128>,
    queues: Arc<Queues>,
    /// Among the endpoints.
    position: usize,
}

impl EndpointModel {
    /// The root service.
    pub fn service(&self) -> &str {
        &self.sites[0].service
    }

    /// The root operation.
    pub fn operation(&self) -> &str {
        &self.sites[0].operation
    }

    /// The root service and operation, with a space between.
    pub fn name(&self) -> String {
        format!("{} {}", self.service(), self.operation())
    }

    /// The number of requests that it was learned from.
    pub fn requests(&self) -> usize {
        self.starts.len()
    }

    /// The durations of the root spans, in order of time.
    pub fn durations(&self) -> impl ExactSizeIterator<Item = f64> {
        self.each_request().map(|calls| calls[0].length)
    }

    /// The distribution of the [`durations`](Self::durations).
    pub fn measured(&self) -> Distribution {
        equally_likely(self.durations())
    }

    /// The network: a node for the request, on which every service depends; the services, with
    /// edges from their callers and from those that they wait for; and last the response time.
    pub fn structure(&self) -> Dag {
        let (upstream, services) = (self.upstream(), self.services.len());
        let mut names = self.services.clone();
        let request = names.add_distinct("request");
        names.add_distinct("D");
        let parents = (0..services).map(|service| [upstream.parents(service), &[request]].concat());
        let parents = parents.chain([Vec::new(), (0..services).collect()]).collect();
        Dag::from_parents(names, parents).expect("a new source and a new leaf close no cycle")
    }

    /// Where two services call each other, the one that is met first is upstream.
    fn upstream(&self) -> Dag {
        let mut parents = vec![Vec::new(); self.services.len()];
        for (site, call_site) in self.sites.iter().zip(self.call_tree().sites()) {
            let before =
                site.parent.iter().chain(&call_site.after).map(|&at| self.sites[at].variable);
            parents[site.variable].extend(before.filter(|&variable| variable < site.variable));
        }
        for list in &mut parents {
            list.sort_unstable();
            list.dedup();
        }
        Dag::from_parents(self.services.clone(), parents).expect("every edge leads onward")
    }

    pub(super) fn each_request(&self) -> impl ExactSizeIterator<Item = &[Call]> + Clone {
        (0..self.requests()).map(|request| self.request(request))
    }

    pub(super) fn request(&self, request: usize) -> &[Call] {
        &self.calls[self.bounds[request]..self.bounds[request + 1]]
    }

    fn variable(&self, call: &Call) -> usize {
        self.sites[call.site as usize].variable
    }
}

fn equally_likely(values: impl ExactSizeIterator<Item = f64>) -> Distribution {
    let weight = 1.0 / values.len() as f64;
    Distribution::sampled(values.map(|value| (value, weight)).collect())
}
