//! Section 5 of the paper: dComp and pAccel, against what the simulator really did.

use foresched::bayes::kert::{
    Bins, Distribution, KertBn, KertLearner, NrtBn, Query, ResponseModel, SpeedUp, violation_error,
};
use foresched::bayes::{K2, Probability, Result};
use rand_pcg::Pcg64Mcg;

use crate::simulator::System;

/// The paper's K · α for this test bed.
const TRAINING_ROWS: usize = 1200;
const TEST_ROWS: usize = 400;
const TRUTH_ROWS: usize = 200_000;
const FACTOR: f64 = 0.9;

pub(crate) struct Study {
    system: System,
    kert: [(&'static str, KertBn); 2],
    nrt: [(&'static str, NrtBn); 2],
}

impl Study {
    pub(crate) fn new(random: &mut Pcg64Mcg) -> Result<Self> {
        let system = System::ediamond()?;
        let (times, search) = (system.run(TRAINING_ROWS, random)?, K2::default());
        let kert = [
            ("KERT-BN, continuous", KertLearner::continuous().fit(&system.workflow, &times)?),
            ("KERT-BN, discrete", KertLearner::discrete(Bins::Auto).fit(&system.workflow, &times)?),
        ];
        let nrt = [
            ("NRT-BN, continuous", NrtBn::continuous(&times, "D", &search)?),
            ("NRT-BN, discrete", NrtBn::discrete(&times, "D", &search, Bins::Auto)?),
        ];
        Ok(Self { system, kert, nrt })
    }

    fn models(&self) -> impl Iterator<Item = (&str, &dyn ResponseModel)> {
        let kert = self.kert.iter().map(|(name, model)| (*name, model as &dyn ResponseModel));
        kert.chain(self.nrt.iter().map(|(name, model)| (*name, model as &dyn ResponseModel)))
    }

    /// Estimates X4 in each test request from the other services and the response time.
    pub(crate) fn dcomp(&self, random: &mut Pcg64Mcg) -> Result<()> {
        let test = self.system.run(TEST_ROWS, random)?;
        let truth = test.column("X4")?;
        println!("                        mean absolute error (ms)   width of the    truth inside");
        println!("model                         prior    posterior   90% range (ms)  the range");
        for (name, model) in self.models() {
            let prior = model.query(&Query::new())?.of("X4")?.mean();
            let mut sums = [0.0; 4];
            for (row, &real) in test.rows().zip(truth) {
                let seen = test.names().iter().zip(row).filter(|(name, _)| *name != "X4");
                let query = seen.fold(Query::new(), |query, (name, time)| query.given(name, time));
                let answer = model.query(&query.only(["X4"]).samples(1000))?;
                let posterior = answer.of("X4")?;
                let (low, high) = posterior.interval(Probability::P90);
                // On the critical path X4 is known exactly, and the range is a point.
                let is_inside = (low - 1e-9..=high + 1e-9).contains(&real);
                let errors =
                    [prior - real, posterior.mean() - real, high - low].map(|e| 1e3 * e.abs());
                let figures = errors.into_iter().chain([100.0 * f64::from(is_inside)]);
                sums.iter_mut().zip(figures).for_each(|(sum, x)| *sum += x / TEST_ROWS as f64);
            }
            let [prior, posterior, width, inside] = sums;
            println!("{name:22} {prior:12.1} {posterior:12.1} {width:16.1} {inside:9.1}%");
        }
        Ok(())
    }

    /// Predicts the response time with a faster X4, and then runs that system.
    pub(crate) fn paccel(&self, random: &mut Pcg64Mcg) -> Result<()> {
        let faster = self.system.run_scaled(TRUTH_ROWS, Some(("X4", FACTOR)), random)?;
        let measured = faster.column("D")?;
        let truth = Distribution::from_draws(measured)?;
        let levels = [Probability::P50, Probability::P90, Probability::P95, Probability::P99];
        let thresholds = levels.map(|level| truth.quantile(level));

        println!("{:52}threshold-violation error, h at the true", "");
        println!("{:34}mean (s)  sd (s)        p50     p90     p95     p99", "model");
        println!("{:33} {:8.4} {:7.4}", "the simulator", truth.mean(), truth.sd());
        let own = self.models().take(self.kert.len()).map(|model| (model, SpeedUp::Own));
        for ((name, model), how) in own.chain(self.models().map(|m| (m, SpeedUp::Condition))) {
            let query = Query::new().scale("X4", FACTOR).speed_up(how);
            let predicted = model.query(&query)?.into_response();
            let error = |h| violation_error(&predicted, measured, h).unwrap_or(f64::NAN);
            let errors = thresholds.map(|h| format!("{:7.1}%", 100.0 * error(h))).concat();
            let label =
                format!("{name}, {}", if how == SpeedUp::Own { "scaled" } else { "conditioned" });
            println!("{label:33} {:8.4} {:7.4}   {errors}", predicted.mean(), predicted.sd());
        }
        Ok(())
    }
}
