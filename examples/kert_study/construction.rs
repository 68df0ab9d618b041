//! Section 4 of the paper: what a model costs to build, and how well it fits.

use std::time::Instant;

use foresched::bayes::kert::{KertLearner, NrtBn};
use foresched::bayes::{K2, Result};
use rand_pcg::Pcg64Mcg;

use crate::simulator::System;

const REPEATS: usize = 10;
const TEST_ROWS: usize = 100;
/// Response times count as measured to 10 ms, the unit of the paper's figures.
const RESOLUTION: f64 = 0.01;

/// What `work` returns, and the milliseconds that it took.
fn timed<T>(work: impl FnOnce() -> Result<T>) -> Result<(T, f64)> {
    let start = Instant::now();
    Ok((work()?, start.elapsed().as_secs_f64() * 1e3))
}

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

/// KERT-BN against NRT-BN for each number of services and of rows.
pub(crate) fn compare(
    sizes: impl IntoIterator<Item = (usize, usize)>,
    random: &mut Pcg64Mcg,
) -> Result<()> {
    println!("                   median time (ms)    log10 p(services)    log10 p(services, D)");
    println!("services   rows   KERT-BN    NRT-BN    KERT-BN    NRT-BN     KERT-BN     NRT-BN");
    for (services, rows) in sizes {
        let (mut kert_times, mut nrt_times, mut fits) = (Vec::new(), Vec::new(), [0.0; 4]);
        for _ in 0..REPEATS {
            let system = System::random(services, random)?;
            let (training, test) = (system.run(rows, random)?, system.run(TEST_ROWS, random)?);
            let learner = KertLearner::continuous().leak(0.0);
            let (kert, kert_time) = timed(|| learner.fit(&system.workflow, &training))?;
            let (nrt, nrt_time) = timed(|| NrtBn::continuous(&training, "D", &K2::default()))?;
            kert_times.push(kert_time);
            nrt_times.push(nrt_time);
            let (kert, nrt) = (kert.score(&test, RESOLUTION)?, nrt.score(&test, RESOLUTION)?);
            let scores = [kert.services, nrt.services, kert.total(), nrt.total()];
            fits.iter_mut().zip(scores).for_each(|(mean, score)| *mean += score / REPEATS as f64);
        }
        let [kert, nrt] = [kert_times, nrt_times].map(median);
        let [a, b, c, d] = fits;
        println!("{services:8} {rows:6} {kert:9.3} {nrt:9.3} {a:10.0} {b:9.0} {c:11.0} {d:10.0}");
    }
    Ok(())
}

/// Agents run at once on their own machines, so the slowest one is what learning takes.
pub(crate) fn decentralise(random: &mut Pcg64Mcg) -> Result<()> {
    println!("services   central (ms)   slowest agent (ms)   assembly (ms)   equal models");
    for services in [5, 10, 20, 35, 100] {
        let (mut times, mut equal) = ([const { Vec::new() }; 3], 0);
        for _ in 0..2 * REPEATS {
            let system = System::random(services, random)?;
            let training = system.run(1080, random)?;
            let blueprint = KertLearner::continuous().blueprint(&system.workflow, &training)?;
            let (central, central_time) = timed(|| blueprint.fit(&training))?;

            let (mut agents, mut slowest) = (blueprint.agents(), 0.0);
            for agent in &mut agents {
                slowest = timed(|| agent.observe(&training))?.1.max(slowest);
            }
            // The paper takes the leak as given, so learning it is not part of an agent's time.
            let mut response = blueprint.response_agent();
            response.observe(&training)?;
            let (assembled, assembly_time) = timed(|| blueprint.assemble(&agents, &response))?;

            equal += usize::from(assembled == central);
            let measured = [central_time, slowest, assembly_time];
            times.iter_mut().zip(measured).for_each(|(all, time)| all.push(time));
        }
        let ([central, slowest, assembly], runs) = (times.map(median), 2 * REPEATS);
        println!("{services:8} {central:14.3} {slowest:20.3} {assembly:15.3} {equal:8} of {runs}");
    }
    Ok(())
}
