//! A forecast feeding a what-if query: the database is slowing down, so when is the SLO at risk?

#![allow(clippy::print_stdout, reason = "the table is this program's result")]

use foresched::bayes::kert::{KertLearner, Query, ResponseModel};
use foresched::bayes::{Table, Workflow};
use foresched::predict::series::{Predictor, WindowedRegression};
use rand::{Rng, SeedableRng};
use rand_pcg::Pcg64Mcg;

const SLO_MS: f64 = 70.0;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    // Made-up measurements: a thousand requests from a normal day, in milliseconds.
    let mut random = Pcg64Mcg::seed_from_u64(0);
    let mut around = |mean: f64, count| {
        (0..count).map(|_| mean * random.random_range(0.8..1.2)).collect::<Vec<_>>()
    };
    let times = [("gateway", 8.0), ("search", 45.0), ("database", 30.0)]
        .map(|(name, mean)| (name, around(mean, 1_000)));
    let workflow: Workflow = "gateway + max(search, database)".parse()?;
    let model = KertLearner::continuous().fit(&workflow, &Table::from_columns(times)?)?;

    // And the database's hourly mean since then, which is creeping up.
    let mut trend = WindowedRegression::new(48)?;
    for (hour, noise) in (0..48).zip(around(1.0, 48)) {
        trend.observe(29.0 + 0.3 * f64::from(hour) + noise)?;
    }

    for hours in [1, 24, 48, 72] {
        let database = trend.predict_ahead(hours).ok_or("too few values for a forecast")?;
        let answer = model.query(&Query::new().scale("database", database / 30.0))?;
        let (mean, late) = (answer.response().mean(), 100.0 * answer.response().exceedance(SLO_MS));
        println!(
            "in {hours:2} h: database {database:.0} ms, response {mean:.0} ms, {late:.0}% over {SLO_MS} ms"
        );
    }
    Ok(())
}
