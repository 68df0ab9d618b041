//! Saving and loading a predictor.

use std::collections::BTreeMap;

use predict_core::jobs::{Forecast, Seconds};
use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_bytes::ByteBuf;

use super::clock::{Clock, Home};
use super::ended::Ended;
use super::ledger::{Ledger, Stage, Tracked};
use super::saved_request::{load_submission, save_submission};
use super::session::Live;
use super::tally::{Accuracy, Tally};
use crate::LoadError;
use crate::learned::Learned;
use crate::memory::LearnedMemory;
use crate::stored::{Stored, stored_as, stored_by_field};
use crate::wait::LearnedWaits;
use crate::wire::{self, v2_live};

impl Live {
    /// The predictor with its history and its waiting and running jobs.
    pub fn to_bytes(&self) -> Vec<u8> {
        wire::encode(&v2_live::Model {
            predictor: self.predictor.runtimes().save(),
            waits: Some(self.predictor.save()),
            memory: self.memory.save(),
            ledger: self.ledger.save(),
            forgotten: self.forgotten.save(),
            clock: self.clock.save(),
            ended: self.ended.iter().map(|(id, end)| (id.into(), end.as_millis())).collect(),
            known_until: self.known_until.map(Seconds::as_millis),
            tally: self.tally.save(),
            submissions: self.submissions,
            time_zone: self.time_zone.clone(),
        })
    }

    /// Loads what [`to_bytes`](Self::to_bytes) or [`Learned::to_bytes`] wrote, in this release or
    /// an earlier one. It forecasts the same bits as the one that was saved.
    ///
    /// # Errors
    /// Bytes that are not a model, or are cut, altered or of a later format. None can cause a
    /// panic, or an allocation out of proportion to their number.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, LoadError> {
        let mut saved = wire::decode(bytes)?;
        for job in saved.ledger.values_mut() {
            job.lead.get_or_insert(saved.clock.lead);
        }
        let is_apart = saved.forgotten.keys().all(|id| !saved.ledger.contains_key(id));
        LoadError::unless(is_apart, "a job is both active and forgotten")?;
        let (ledger, forgotten) = (Ledger::load(saved.ledger), Ledger::load(saved.forgotten));
        let mut ended = Ended::default();
        saved.ended.iter().for_each(|(id, &end)| ended.insert(id, Seconds::from_millis(end)));
        let (clock, knows_queue) = (Clock::load(saved.clock), saved.waits.is_some());
        let mut predictor = LearnedWaits::load(Learned::load(saved.predictor)?, saved.waits)?;
        for (_, job) in ledger.iter().filter(|_| !knows_queue) {
            let started = (job.stage == Stage::Running).then_some(job.reported + clock.lead);
            predictor.adopt(&job.submission, started);
        }
        let mut memory = LearnedMemory::load(saved.memory)?;
        for (_, job) in ledger.iter().filter(|(_, job)| job.stage == Stage::Running) {
            memory.on_start(&job.submission);
        }
        Ok(Self {
            predictor,
            memory,
            ledger,
            forgotten,
            clock,
            ended,
            known_until: saved.known_until.map(Seconds::from_millis),
            tally: Tally::load(saved.tally),
            submissions: saved.submissions,
            time_zone: saved.time_zone,
        })
    }
}

impl Learned {
    /// The predictor with its history, in a format with a magic number, a version and a checksum.
    pub fn to_bytes(&self) -> Vec<u8> {
        Live::new(self.clone()).to_bytes()
    }

    /// Loads a predictor.
    ///
    /// # Errors
    /// As [`Live::from_bytes`].
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, LoadError> {
        Live::from_bytes(bytes).map(Live::into_predictor)
    }
}

/// Inside a scheduler's own state, a predictor is the bytes of its file, which stay readable.
macro_rules! serde_as_bytes {
    ($($predictor:ty),*) => {$(
        impl Serialize for $predictor {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.serialize_bytes(&self.to_bytes())
            }
        }

        impl<'de> Deserialize<'de> for $predictor {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                Self::from_bytes(&ByteBuf::deserialize(deserializer)?).map_err(D::Error::custom)
            }
        }
    )*};
}

serde_as_bytes!(Live, Learned);

impl Stored<BTreeMap<String, v2_live::Tracked>> for Ledger {
    fn save(&self) -> BTreeMap<String, v2_live::Tracked> {
        self.iter().map(|(id, job)| (id.into(), job.save())).collect()
    }

    fn load(saved: BTreeMap<String, v2_live::Tracked>) -> Self {
        let mut ledger = Self::default();
        for (id, job) in saved {
            ledger.insert(&id, Tracked::load(job));
        }
        ledger
    }
}

impl Tracked {
    fn save(&self) -> v2_live::Tracked {
        v2_live::Tracked {
            submission: save_submission(&self.submission),
            stage: match self.stage {
                Stage::Waiting => v2_live::Stage::Waiting,
                Stage::Requeued => v2_live::Stage::Requeued,
                Stage::Running => v2_live::Stage::Running,
            },
            reported: self.reported.as_millis(),
            submitted: Some(self.submitted.as_millis()),
            lead: Some(self.lead.as_millis()),
            since: Some(self.since.as_millis()),
            first: self.first.and_then(save_forecast),
            first_wait: self.first_wait.and_then(save_forecast),
        }
    }

    fn load(saved: v2_live::Tracked) -> Self {
        let first = saved.first.and_then(load_forecast);
        Self {
            submitted: Seconds::from_millis(saved.submitted.unwrap_or(saved.submission.time)),
            submission: load_submission(saved.submission),
            stage: match saved.stage {
                v2_live::Stage::Waiting => Stage::Waiting,
                v2_live::Stage::Requeued => Stage::Requeued,
                v2_live::Stage::Running => Stage::Running,
            },
            reported: Seconds::from_millis(saved.reported),
            lead: Seconds::from_millis(saved.lead.unwrap_or(0)),
            since: Seconds::from_millis(saved.since.unwrap_or(saved.reported)),
            first,
            first_wait: saved.first_wait.and_then(load_forecast),
            latest: first,
            refreshed: Seconds::ZERO,
        }
    }
}

fn save_forecast(forecast: Forecast) -> Option<[f64; 3]> {
    Some([forecast.mean(), forecast.median(), forecast.upper()?])
}

fn load_forecast([mean, median, upper]: [f64; 3]) -> Option<Forecast> {
    Forecast::new(mean, median, upper)
}

stored_by_field!(Clock => v2_live::Clock {
    now, lead, support, far_ahead, far_behind, earliest, in_block, skew, home, landed
});
stored_by_field!(Home => v2_live::Home { calendar, skew, support });
stored_by_field!(Tally => v2_live::Tally {
    finished, forgotten, far_ahead, far_behind, longest_wait, runtimes, limits, waits
});
stored_as! {
    Accuracy => (u64, f64, u64):
        |Accuracy { jobs, log_error, covered }| (jobs, log_error, covered),
        |(jobs, log_error, covered)| Accuracy { jobs, log_error, covered };
}
