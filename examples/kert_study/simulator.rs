//! Simulated services: skewed delays that follow those upstream.

use foresched::bayes::{Flow, Result, Table, Workflow};
use rand::Rng;
use rand_distr::StandardNormal;
use rand_pcg::Pcg64Mcg;

/// The share of the upstream services' relative slowness that a service inherits.
const INHERITED: f64 = 0.5;
/// The standard deviation of the logarithm of a service's own noise.
const SPREAD: f64 = 0.25;

/// A workflow, and each service's typical delay in seconds.
pub(crate) struct System {
    pub(crate) workflow: Workflow,
    typical: Vec<f64>,
}

impl System {
    /// The paper's scenario, in which the remote site (X4 and X6) is the slower.
    pub(crate) fn ediamond() -> Result<Self> {
        let workflow: Workflow = "X1 + X2 + max(X3 + X5, X4 + X6)".parse()?;
        // In order of appearance: X1, X2, X3, X5, X4, X6.
        Ok(Self { workflow, typical: vec![0.05, 0.08, 0.15, 0.25, 0.30, 0.20] })
    }

    /// Services nested at random in sequence and in parallel.
    pub(crate) fn random(services: usize, random: &mut Pcg64Mcg) -> Result<Self> {
        let mut parts: Vec<_> = (1..=services).map(|at| Flow::service(format!("X{at}"))).collect();
        while parts.len() > 1 {
            let first = random.random_range(0..parts.len() - 1);
            let pair = [parts.remove(first), parts.remove(first)];
            let is_parallel = random.random_bool(0.3);
            parts.insert(
                first,
                if is_parallel { Flow::parallel(pair) } else { Flow::sequence(pair) },
            );
        }
        let typical = (0..services).map(|_| random.random_range(0.05..0.5)).collect();
        Ok(Self { workflow: Workflow::new(parts.remove(0))?, typical })
    }

    /// Requests as they usually run, with their response times as `D`.
    pub(crate) fn run(&self, rows: usize, random: &mut Pcg64Mcg) -> Result<Table> {
        self.run_scaled(rows, None, random)
    }

    /// Requests in which one service's delay is multiplied, which changes no other's.
    pub(crate) fn run_scaled(
        &self,
        rows: usize,
        scaled: Option<(&str, f64)>,
        random: &mut Pcg64Mcg,
    ) -> Result<Table> {
        let upstream = self.workflow.upstream();
        let mut table = Table::new(upstream.names().iter().map(String::as_str).chain(["D"]))?;
        let mut slowness = vec![1.0; upstream.len()];
        for _ in 0..rows {
            for &service in upstream.order() {
                let parents = upstream.parents(service);
                let excess: f64 = parents.iter().map(|&parent| slowness[parent] - 1.0).sum();
                let noise = (SPREAD * random.sample::<f64, _>(StandardNormal)).exp();
                slowness[service] =
                    noise * (1.0 + INHERITED * excess / parents.len().max(1) as f64);
            }
            let mut row: Vec<_> = slowness.iter().zip(&self.typical).map(|(a, b)| a * b).collect();
            if let Some((service, factor)) = scaled {
                row[upstream.index(service)?] *= factor;
            }
            row.push(self.workflow.response_time(&row, 0)?);
            table.push(&row)?;
        }
        Ok(table)
    }
}
