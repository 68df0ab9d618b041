use super::landing::{Landed, Landing};
use super::sampler::Sampler;
use crate::error::check_memory;
use crate::kert::query::Resolved;
use crate::kert::{Distribution, Leak, Opportunity, SpeedUp};
use crate::math::normalise_ln;
use crate::parallel::map_range;
use crate::random::Random;
use crate::workflow::Evaluator;
use crate::{Error, MEMORY_LIMIT, Result, Workflow};

/// Each batch has its own random stream, so the draws do not depend on the number of threads.
const BATCH: usize = 256;

/// Weighted draws of whole requests, given a query's evidence and before its scaling.
pub(super) struct Draws<'a> {
    sampler: Box<dyn Sampler + 'a>,
    workflow: &'a Workflow,
    requests: Vec<DrawnRequest>,
    /// They sum to 1.
    weights: Vec<f64>,
}

struct DrawnRequest {
    values: Vec<f64>,
    route: Vec<f64>,
    outcome: Landed,
}

impl<'a> Draws<'a> {
    pub(super) fn new(
        mut sampler: Box<dyn Sampler + 'a>,
        workflow: &'a Workflow,
        leak: Leak,
        query: &Resolved,
        names: &[String],
    ) -> Result<Self> {
        let (samples, width) = (query.samples, query.given.len());
        let numbers = samples as f64 * (4 * width + workflow.formula.decisions + 16) as f64;
        check_memory(numbers, MEMORY_LIMIT, "ask for fewer samples", || {
            format!("{samples} draws of {width} variables")
        })?;
        let evaluator = || Evaluator::new(&workflow.formula);
        let landing = query.response.map(|response| {
            Landing::new(&mut *sampler, &mut evaluator(), leak, response, query.seed)
        });

        let batches = map_range(samples.div_ceil(BATCH), |batch| {
            let (mut random, mut evaluator) = (Random::new(query.seed, batch as u64), evaluator());
            let request = |_| {
                let mut values = vec![0.0; width];
                let ln_weight = sampler.draw(&mut random, &mut values);
                evaluator.draw_route(&mut random);
                let mut outcome = match &landing {
                    Some(landing) => {
                        landing.settle(&*sampler, &mut evaluator, &mut random, &mut values)
                    }
                    None => {
                        Landed { ln_weight: 0.0, leak: leak.draw(&mut random), is_exact_hit: false }
                    }
                };
                outcome.ln_weight += ln_weight;
                DrawnRequest { values, route: evaluator.route.clone(), outcome }
            };
            (0..BATCH.min(samples - batch * BATCH)).map(request).collect::<Vec<_>>()
        });
        let mut requests: Vec<_> = batches.into_iter().flatten().collect();
        let any_hit = requests.iter().any(|request| request.outcome.is_exact_hit);
        requests.retain(|request| {
            request.outcome.is_exact_hit == any_hit && request.outcome.ln_weight.is_finite()
        });
        let mut weights: Vec<_> =
            requests.iter().map(|request| request.outcome.ln_weight).collect();
        if !normalise_ln(&mut weights) {
            return Err(Error::EvidenceNotSampled { evidence: query.evidence(names), samples });
        }
        Ok(Self { sampler, workflow, requests, weights })
    }

    /// The reported variables and the response time, after the query's scaling.
    pub(super) fn answer(mut self, query: &Resolved) -> (Vec<Distribution>, Distribution) {
        let mut evaluator = Evaluator::new(&self.workflow.formula);
        let mut scaled = vec![0.0; query.given.len()];
        let mut responses = Vec::with_capacity(self.requests.len());
        for at in 0..self.requests.len() {
            responses.push(self.response(&self.requests[at], query, &mut evaluator, &mut scaled));
            self.requests[at].values.copy_from_slice(&scaled);
        }
        let passes_down = query.speed_up == SpeedUp::Downstream && query.scales();
        let variables = map_range(query.reported.len(), |at| {
            let variable = query.reported[at];
            match query.given[variable].filter(|_| !passes_down) {
                Some(value) => Distribution::normal(value * query.factor(variable), 0.0),
                None => {
                    self.distribution(self.requests.iter().map(|request| request.values[variable]))
                }
            }
        });
        match query.response.filter(|_| !query.scales()) {
            Some(response) => (variables, Distribution::normal(response, 0.0)),
            None => (variables, self.distribution(responses.into_iter())),
        }
    }

    /// What scaling each service by a further `factor` gains, in the order of the services.
    pub(super) fn opportunities(&self, query: &Resolved, factor: f64) -> Vec<Opportunity> {
        let (services, formula) = (self.workflow.services(), &self.workflow.formula);
        let (mut evaluator, mut scaled) = (Evaluator::new(formula), vec![0.0; query.given.len()]);
        let mut slopes = vec![Vec::with_capacity(self.requests.len()); services.len()];
        let mut before = Vec::with_capacity(self.requests.len());
        for request in &self.requests {
            before.push(self.response(request, query, &mut evaluator, &mut scaled));
            evaluator.find_slopes();
            slopes
                .iter_mut()
                .zip(&evaluator.slopes)
                .for_each(|(column, &slope)| column.push(slope));
        }
        let (is_local, has_maxima) = (query.speed_up == SpeedUp::Own, formula.has_maxima());
        let mean = self.mean(before.iter().copied());
        map_range(services.len(), |service| {
            let (mut evaluator, mut scaled) = (evaluator.clone(), scaled.clone());
            let mut changed = query.clone();
            changed.factors[service] = Some(query.factor(service) * factor);
            let after = |((request, &before), &slope): ((&DrawnRequest, &f64), &f64)| {
                let change = request.values[service] * query.factor(service) * (factor - 1.0);
                let keeps_its_slope = !has_maxima || (slope == 0.0 && change <= 0.0);
                if is_local && keeps_its_slope {
                    before + slope * change
                } else {
                    self.response(request, &changed, &mut evaluator, &mut scaled)
                }
            };
            let after: Vec<_> =
                self.requests.iter().zip(&before).zip(&slopes[service]).map(after).collect();
            let gain =
                self.distribution(before.iter().zip(&after).map(|(before, after)| before - after));
            let on_path =
                self.requests.iter().zip(&slopes[service]).map(|(request, slope)| {
                    slope * request.values[service] * query.factor(service)
                });
            Opportunity {
                critical_share: (is_local && mean > 0.0).then(|| self.mean(on_path) / mean),
                service: services[service].clone(),
                gain: gain.mean(),
                gain_error: gain.mean_error(),
                critical: Some(self.distribution(slopes[service].iter().copied()).exceedance(0.0)),
                response: self.distribution(after.into_iter()),
            }
        })
    }

    /// A request's response time under the query's scaling, which is left in `scaled`.
    fn response(
        &self,
        request: &DrawnRequest,
        query: &Resolved,
        evaluator: &mut Evaluator<'_>,
        scaled: &mut [f64],
    ) -> f64 {
        if query.speed_up == SpeedUp::Downstream {
            self.sampler.pass_down(&|variable| query.factor(variable), &request.values, scaled);
        } else {
            for (variable, (scaled, value)) in scaled.iter_mut().zip(&request.values).enumerate() {
                *scaled = value * query.factor(variable);
            }
        }
        evaluator.route.copy_from_slice(&request.route);
        evaluator.time(scaled) + request.outcome.leak
    }

    fn mean(&self, values: impl Iterator<Item = f64>) -> f64 {
        values.zip(&self.weights).map(|(value, weight)| value * weight).sum()
    }

    fn distribution(&self, values: impl Iterator<Item = f64>) -> Distribution {
        Distribution::sampled(values.zip(self.weights.iter().copied()).collect())
    }
}
