//! Which site factor `watch --apply` sets, if any.

use anyhow::Result;
use planner::Watcher;
use planner::factor::FactorChoice;
use predict_core::Progress;
use predict_core::jobs::Seconds;
use sched_sim::fit::Obstacle;
use sched_sim::site::{FactorRule, Weights};
use serde::{Deserialize, Serialize};
use trace_formats::slurm::Settings;
use trace_formats::timestamp::Zone;

use super::accounting::Accounting;
use super::controller::Controller;
use super::state::State;
use crate::commands::report::evidence;
use crate::context::{note, now, tell};

const FILE: &str = "choice.json";
/// How long a choice stands. One that the history could not test is tried again sooner.
const TESTED_FOR: Seconds = Seconds::new(7 * 86_400);
const UNTESTED_FOR: Seconds = Seconds::DAY;

/// The last choice, which outlasts a restart.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Choice {
    /// `None` where no gain is confirmed.
    pub(super) rule: Option<FactorRule>,
    /// In words.
    why: String,
    /// The weights of age, fair share and size that it was made for.
    weights: [u32; 3],
    until: Seconds,
}

/// Stops a simulation when we are told to stop.
struct Stoppable<'a>(&'a Controller);

impl Watcher for Stoppable<'_> {
    fn begin(&self, _: &str) -> Box<dyn Progress + '_> {
        Box::new(|_, _| self.0.stop.check())
    }
}

impl Choice {
    pub(super) fn read(state: &State) -> Result<Self> {
        state.read(FILE)
    }

    pub(super) fn is_due(&self, settings: &Settings) -> bool {
        self.until <= now() || self.weights != weights_of(settings)
    }

    /// Simulates the last `days` of the accounting.
    pub(super) fn make(
        controller: &Controller,
        settings: &Settings,
        days: u16,
        zone: Option<&Zone>,
        state: &State,
    ) -> Result<Self> {
        let simulate = || {
            let since = now() - Seconds::DAY * days.into();
            let history = match settings.has_accounting {
                true => {
                    Accounting::hasty()
                        .fetch(controller, since, now(), zone, None)?
                        .unwrap_or_default()
                        .records
                }
                false => Vec::new(),
            };
            let site = controller.configuration()?.finish()?;
            Ok::<_, anyhow::Error>(FactorChoice::of_records(
                &history,
                &site,
                &Stoppable(controller),
            )?)
        };
        let choice = simulate();
        controller.stop.check()?;
        let choice = choice.unwrap_or_else(|error| {
            tell("warning", format_args!("cannot simulate the history: {error:#}"));
            FactorChoice::untested(&planner::slurm::weights(settings), Obstacle::NoWaits)
        });
        let stands_for = if choice.is_tested() { TESTED_FOR } else { UNTESTED_FOR };
        let (rule, why) = (choice.to_apply(), evidence(&choice));
        let choice = Self { rule, why, weights: weights_of(settings), until: now() + stands_for };
        state.write(FILE, &choice)?;
        Ok(choice)
    }

    pub(super) fn announce(&self) {
        match self.rule {
            Some(_) => note(format_args!("the site factor is {}", self.why)),
            None => note(format_args!(
                "no factor is set unless --factor names one. The best is {}",
                self.why
            )),
        }
    }
}

fn weights_of(settings: &Settings) -> [u32; 3] {
    let Weights { age, fair_share, size, .. } = planner::slurm::weights(settings);
    [age, fair_share, size]
}

/// From such as `brevity` or `brevity:3`.
pub(super) fn rule(text: &str) -> Result<FactorRule, String> {
    let (form, strength) =
        text.split_once(':').map_or((text, None), |(form, strength)| (form, Some(strength)));
    let usual = match &*form.to_lowercase() {
        "urgency" => FactorRule::URGENCY,
        "brevity" => FactorRule::BREVITY,
        _ => return Err("expected urgency or brevity, with any strength after a colon".into()),
    };
    match strength.map_or(Ok(usual.strength), str::parse) {
        Ok(strength) if strength > 0.0 && strength <= FactorRule::MAX_STRENGTH => {
            Ok(FactorRule { strength, ..usual })
        }
        _ => Err(format!("expected a strength above 0, and at most {}", FactorRule::MAX_STRENGTH)),
    }
}
