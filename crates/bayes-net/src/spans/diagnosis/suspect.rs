//! What a diagnosis reports of one service.

/// Services drift between any two periods. If responses are no slower, only this ratio counts.
pub(super) const BEYOND_DRIFT: f64 = 3.0;
/// Once something has changed, a service is a suspect at this p-value of its own.
pub(super) const SUSPECT_P_VALUE: f64 = 0.05;
/// A change is immaterial below this ratio, or below this share of its requests' time.
pub(super) const LEAST_RATIO: f64 = 1.2;
pub(super) const LEAST_SHARE: f64 = 0.01;
/// How many traces are named for a suspect.
const EXAMPLE_TRACES: usize = 3;

/// How a service harmed responses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize), serde(rename_all = "kebab-case"))]
#[non_exhaustive]
pub enum Cause {
    /// Its own work takes longer.
    Slower,
    /// More time is lost on the way to it and back, or on the calls that it makes.
    Network,
    /// It fails more often, and not because something that it calls failed.
    Errors,
    /// It fails, and its callers call it again.
    Retries,
    /// It makes more calls for each that it serves.
    MoreCalls,
    /// Calls wait longer for its workers, or for their connections to it.
    Queueing,
    /// A few of its calls take far longer, and the rest do not.
    Stalls,
}

impl std::fmt::Display for Cause {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self {
            Self::Slower => "slower",
            Self::Network => "network",
            Self::Errors => "errors",
            Self::Retries => "retries",
            Self::MoreCalls => "more-calls",
            Self::Queueing => "queueing",
            Self::Stalls => "stalls",
        })
    }
}

/// Some time in a request, in the incident and as it would usually be. Times are mean seconds, over
/// the incident's requests that spend any there.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Slowdown {
    /// What the same calls take in the normal period.
    pub normal: f64,
    /// What they took.
    pub incident: f64,
    /// The response time of those requests.
    pub response: f64,
    /// The number of those requests.
    pub requests: usize,
    /// By how many standard errors they are slower.
    pub score: f64,
    /// The chance of such a score if nothing had changed.
    pub p_value: f64,
}

impl Slowdown {
    /// How many times slower it is.
    pub fn ratio(&self) -> f64 {
        self.incident / self.normal
    }

    /// A handful of requests that are many times slower prove little, but are worth a look.
    pub(super) fn is_suspicious(&self) -> bool {
        self.is_material(if self.ratio() >= BEYOND_DRIFT { 0.5 } else { SUSPECT_P_VALUE })
    }

    pub(super) fn is_material(&self, p_value: f64) -> bool {
        self.p_value <= p_value
            && self.ratio() >= LEAST_RATIO
            && self.incident - self.normal >= LEAST_SHARE * self.response
    }
}

/// A service that may have caused an incident.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Suspect {
    /// The service.
    pub service: String,
    /// The weightiest of the ways in which it changed.
    pub cause: Cause,
    /// The seconds of the incident's mean response time that it explains.
    pub explained: f64,
    /// That as a share of the [slowdown](super::Diagnosis::slowdown).
    pub share: f64,
    /// The least p-value among the ways in which it changed.
    pub p_value: f64,
    /// Whether that stands out even among all the services that were compared.
    pub significant: bool,
    /// The operation in which the cause shows most.
    pub operation: String,
    /// Its own time, without waits for a worker.
    pub own: Option<Slowdown>,
    /// The time lost between its callers and it, or on all the calls that it makes.
    pub network: Option<Slowdown>,
    /// The wait for its workers, if that rose.
    pub queueing: Option<Queueing>,
    /// Its rare calls that take far too long, if those became more common.
    pub stalls: Option<Stalls>,
    /// The share of its calls in which a failure began, if that rose.
    pub errors: Option<Rise>,
    /// The calls to it, if retries made them more.
    pub retries: Option<ExtraCalls>,
    /// The calls that it makes, if those rose for another reason.
    pub more_calls: Option<ExtraCalls>,
    /// The service at the other end of a slow link, if the traces cannot tell which is at fault.
    /// Both are then listed, and the time counts as explained by the likelier.
    pub ambiguous_with: Option<String>,
    /// The ids of up to three traces that show the cause at its worst, in hexadecimal.
    pub traces: Vec<String>,
}

/// How often something happens for each call that a service serves.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Rise {
    /// In the normal period, for the incident's mix of requests.
    pub normal: f64,
    /// In the incident.
    pub incident: f64,
    /// The chance of such a rise if nothing had changed.
    pub p_value: f64,
}

/// Requests that lose more at one service than a typical response takes, and far more than is usual.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Stalls {
    /// Their share of the requests that reach the service.
    pub share: Rise,
    /// The mean seconds that each loses.
    pub length: f64,
}

/// Calls from one service to another that have become more.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct ExtraCalls {
    /// The service that makes them.
    pub caller: String,
    /// The service that they go to; the operation, for spans within the caller.
    pub callee: String,
    /// Their number for each call that the caller serves.
    pub calls: Rise,
}

/// Why calls wait longer for a service's workers. Each pair is the normal period and the incident.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Queueing {
    /// What changed most.
    pub reason: QueueReason,
    /// The wait in a request.
    pub wait: Slowdown,
    /// Calls a second.
    pub rate: [f64; 2],
    /// The mean seconds for which a call holds a worker.
    pub service_time: [f64; 2],
    /// The workers of all instances, where a pool was seen.
    pub workers: [Option<usize>; 2],
}

/// What made a queue longer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize), serde(rename_all = "kebab-case"))]
#[non_exhaustive]
pub enum QueueReason {
    /// More calls arrive.
    Load,
    /// Each holds its worker for longer.
    ServiceTime,
    /// There are fewer workers.
    Workers,
}

/// The ids of the traces with the highest scores.
pub(super) fn worst_traces(scored: impl Iterator<Item = (f64, u128)>) -> Vec<String> {
    let mut scored: Vec<_> = scored.collect();
    scored.sort_by(|a, b| b.0.total_cmp(&a.0));
    let mut ids = Vec::new();
    for (_, id) in scored {
        if ids.len() == EXAMPLE_TRACES {
            break;
        } else if !ids.contains(&id) {
            ids.push(id);
        }
    }
    let text = |id: u128| if id >> 64 == 0 { format!("{id:016x}") } else { format!("{id:032x}") };
    ids.into_iter().map(text).collect()
}
