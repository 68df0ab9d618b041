//! The figures of the measurements, on generated systems whose truth is known:
//! `cargo test -p bayes-net --test all accuracy -- --ignored --nocapture`.

#![allow(clippy::print_stdout, reason = "these print a table")]

use std::ops::Range;

use bayes_net::Probability;
use bayes_net::spans::{Change, Diagnosis, SamplingRate, TraceModel};
use rand::Rng;

use crate::queueing_system::{Network, Service, service, store};
use crate::support::generator;
use crate::tracer::collect;

/// Settings were chosen on the seeds below 300.
const SEEDS: Range<u64> = 300..330;

/// The store with random pools, each at 50% to 75% of its capacity before any waiting downstream.
fn random_store(seed: u64) -> Network {
    let (mut random, mut store) = (generator(seed), store().seed(seed));
    for (name, calls) in [("db", 34.5), ("orders", 30.0)] {
        let below = if name == "db" { 0.0 } else { 1.6 * store.services[5].mean_ms };
        let (instances, least) = (random.random_range(1..=2), random.random_range(1..=6));
        let (utilisation, outside) = (random.random_range(0.5..0.75), random.random_bool(0.5));
        let worker_ms = 1000.0 * utilisation * instances as f64 / calls;
        let workers = least + (below / worker_ms) as usize + usize::from(below > 0.0);
        let spread = [None, Some(0.2), Some(0.5), Some(0.9)][random.random_range(0..4)];
        store = store.with(name, |it| {
            (it.workers, it.instances, it.spread) = (Some(workers), instances, spread);
            (it.mean_ms, it.queues_outside) = (worker_ms * workers as f64 - below, outside);
        });
    }
    store
}

fn summary(mut errors: Vec<f64>) -> String {
    errors.sort_by(f64::total_cmp);
    let at = |level: f64| 100.0 * errors[(level * (errors.len() - 1) as f64) as usize];
    format!("median {:.1}%, p90 {:.1}%, worst {:.1}%", at(0.5), at(0.9), at(1.0))
}

#[test]
#[ignore = "a measurement"]
fn what_if_against_reruns() {
    for (has_client_spans, sampled) in [(true, 1), (false, 1), (true, 2), (true, 10)] {
        let (mut errors, mut right, mut wrong, mut missed, mut invented) = (Vec::new(), 0, 0, 0, 0);
        let (mut declined, mut covered) = (0, 0);
        for seed in SEEDS {
            let system =
                Network { has_client_spans, requests: 2000 * sampled, ..random_store(seed) };
            let spans = system
                .run()
                .into_iter()
                .filter(|span| generator(span.trace as u64).random_range(0..sampled) == 0);
            let rate = SamplingRate::new(1.0 / sampled as f64).unwrap();
            let model = TraceModel::fit_sampled(&collect(spans), rate).unwrap();
            for Service { name, workers, instances, .. } in &system.services {
                let found = Vec::from_iter(
                    model.pools().iter().filter(|it| it.service == *name).map(|it| it.workers),
                );
                match workers {
                    None => invented += usize::from(!found.is_empty()),
                    Some(_) if found.is_empty() => missed += 1,
                    Some(workers) if found == vec![*workers; *instances] => right += 1,
                    Some(_) => wrong += 1,
                }
            }
            let more = system.services[5].workers.unwrap() + 1;
            for (change, rerun) in [
                (Change::new().load(1.1), system.loaded(1.1)),
                (Change::new().scale("db", 0.5), system.with("db", |it| it.mean_ms *= 0.5)),
                (Change::new().scale("orders", 1.2), system.with("orders", |it| it.mean_ms *= 1.2)),
                (
                    Change::new().workers("db", more),
                    system.with("db", |it| it.workers = Some(more)),
                ),
            ] {
                let (outcome, rerun) = (model.what_if(&change).unwrap(), rerun.fit());
                let name = model.endpoints()[0].service();
                let truth =
                    rerun.endpoints().iter().find(|it| it.service() == name).unwrap().measured();
                let range = outcome.standings[0].range().map(|range| range.p95);
                let tail = truth.quantile(Probability::P95);
                covered +=
                    usize::from(range.is_some_and(|[low, high]| (low..=high).contains(&tail)));
                if outcome.standings[0].decline().is_some() {
                    declined += 1;
                    continue;
                }
                errors.push(outcome.responses[0].as_ref().map_or(f64::INFINITY, |found| {
                    let tail = found.quantile(Probability::P95) / truth.quantile(Probability::P95);
                    (found.mean() / truth.mean() - 1.0).abs().max((tail - 1.0).abs())
                }));
            }
        }
        println!(
            "client spans {has_client_spans}, 1 in {sampled}: {right} right, {wrong} miscounted, {missed} missed, {invented} invented; {declined} declined, {covered} of {} in range; {}",
            errors.len(),
            summary(errors)
        );
        assert_eq!(invented, 0);
    }
}

#[test]
#[ignore = "a measurement"]
fn false_alarms() {
    let unpooled = Network::new(
        30.0,
        [service("web", 5.0).then(&["a", "b"]), service("a", 30.0), service("b", 30.0)],
    );
    for (name, drift) in [("pools", 0.0), ("pools", 0.1), ("no pools", 0.15), ("no pools", 0.3)] {
        for requests in [50, 200, 1000] {
            let is_alarm = |&pair: &u64| {
                let seed = 10 * SEEDS.start + pair;
                let system = if name == "pools" { random_store(seed) } else { unpooled.clone() };
                let [one, other] = [0, 1]
                    .map(|it| Network { requests, drift, ..system.seed(2 * seed + it) }.fit());
                let found = Diagnosis::new(&one, &other).unwrap();
                !found.suspects.is_empty() || found.responses_are_slower
            };
            let alarms = (0..200).filter(is_alarm).count();
            println!("{name}, drift {drift}, {requests} requests: {alarms} false alarms in 200");
            assert!(requests < 1000 || alarms <= 10);
        }
    }
}
