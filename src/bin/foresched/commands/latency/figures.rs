//! Distributions and rankings as the latency commands report them.

use bayes_net::Probability;
use bayes_net::kert::{Distribution, Opportunity};
use serde::Serialize;

/// A distribution's figures, with the distribution itself for drawing.
#[derive(Clone, Debug, Serialize)]
pub(super) struct Figures {
    pub(super) mean: f64,
    pub(super) sd: f64,
    pub(super) p05: f64,
    pub(super) p50: f64,
    pub(super) p95: f64,
    pub(super) p99: f64,
    /// The standard error of the mean; 0 for a closed form.
    pub(super) mean_error: f64,
    /// The chance of a time above `--slo`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) above_slo: Option<f64>,
    #[serde(skip)]
    pub(super) distribution: Distribution,
}

impl Figures {
    pub(super) fn of(distribution: Distribution, slo: Option<f64>) -> Self {
        let (p05, p95) = distribution.interval(Probability::P90);
        Self {
            mean: distribution.mean(),
            sd: distribution.sd(),
            p05,
            p50: distribution.quantile(Probability::P50),
            p95,
            p99: distribution.quantile(Probability::P99),
            mean_error: distribution.mean_error(),
            above_slo: slo.map(|slo| distribution.exceedance(slo)),
            distribution,
        }
    }
}

/// What scaling one service would gain.
#[derive(Clone, Debug, Serialize)]
pub(super) struct Gain {
    pub(super) service: String,
    /// The fall in the mean response time.
    pub(super) gain: f64,
    pub(super) gain_error: f64,
    /// The share of requests in which it is on the critical path.
    pub(super) on_critical_path: Option<f64>,
    /// Its share of the time on the critical path.
    pub(super) critical_share: Option<f64>,
    pub(super) after: Figures,
}

impl Gain {
    pub(super) fn of(opportunity: Opportunity, slo: Option<f64>) -> Self {
        let Opportunity { service, gain, gain_error, critical, critical_share, response, .. } =
            opportunity;
        let after = Figures::of(response, slo);
        Self { service, gain, gain_error, on_critical_path: critical, critical_share, after }
    }
}

/// A response time in the unit that suits it.
pub(super) fn time(seconds: f64) -> String {
    match seconds.abs() {
        ..5e-7 => "0".into(),
        ..1e-2 => format!("{:.3} ms", seconds * 1e3),
        ..1.0 => format!("{:.1} ms", seconds * 1e3),
        _ => format!("{seconds:.2} s"),
    }
}

/// A number to four significant digits, for a table whose unit is not known.
pub(super) fn significant(value: f64) -> String {
    crate::units::to_digits(value, 4)
}
