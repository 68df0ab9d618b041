//! Answers that the traces do not settle: in JSON, and in words.

use bayes_net::spans::{Bound, Decline, Reason};
use serde::Serialize;
use trace_formats::text::printable;

use super::figures::{Figures, time};

#[derive(Debug, Serialize)]
pub(super) struct Declined {
    reason: Reason,
    /// What would settle it.
    remedy: String,
    at_least: Option<Figures>,
    pub(super) at_most: Option<Figures>,
}

impl Declined {
    pub(super) fn of(Decline { reason, bound, .. }: Decline, slo: Option<f64>) -> Self {
        let (at_least, at_most) = match bound {
            Some(Bound::AtLeast(times)) => (Some(Figures::of(times, slo)), None),
            Some(Bound::AtMost(times)) => (None, Some(Figures::of(times, slo))),
            None => (None, None),
        };
        Self { remedy: remedy(&reason), reason, at_least, at_most }
    }

    /// The reason, and what would settle it.
    pub(super) fn why(&self) -> String {
        format!("{}. {}", self.reason, printable(&self.remedy))
    }

    /// [`why`](Self::why), and any bound.
    pub(super) fn sentences(&self) -> String {
        let bounds = [("at least", &self.at_least), ("at most", &self.at_most)];
        let bound = bounds.into_iter().find_map(|(side, figures)| {
            let Figures { mean, p95, .. } = figures.as_ref()?;
            Some(format!(
                " The mean would be {side} {}, and p95 {side} {}.",
                time(*mean),
                time(*p95)
            ))
        });
        self.why() + &bound.unwrap_or_default()
    }
}

fn remedy(reason: &Reason) -> String {
    match reason {
        Reason::TailSampled { .. } => "Record some minutes with every trace kept, or with head sampling.".into(),
        Reason::ThinSample { service } => {
            format!("State its size today with --pool {service}=N, or record some minutes with every trace kept.")
        }
        Reason::Unexplained { .. } => {
            "If the traces are a sample, state its share with --sampled; otherwise record the changed system.".into()
        }
        Reason::PoolInDoubt { service } => {
            format!("State its size today with --pool {service}=N, or record for longer.")
        }
        Reason::BeyondRecording { service, .. } => {
            format!("State its size today with --pool {service}=N, or record a busier period.")
        }
        Reason::NearCapacity { .. } => "Record for longer, or leave it more room.".into(),
        _ => "Record the changed system, or ask about a smaller change.".into(),
    }
}
