//! The cluster as it was last seen, with the predictor that has followed it.

use anyhow::Result;
use predict_core::Progress;
use predict_core::jobs::{JobRecord, Seconds};
use runtime_ml::live::{Live, Look, Refits};
use trace_formats::slurm::Settings;
use trace_formats::slurm::squeue::Queue;
use trace_formats::timestamp::Zone;

use super::controller::Controller;
use crate::context::{now, tell, usage};

/// How many waiting jobs or arrays get a new forecast at each look.
const REFRESHES: usize = 10_000;
/// The most that is caught up on, however long ago the last look was.
const LONGEST_ABSENCE: Seconds = Seconds::new(366 * 86_400);

pub(super) struct Cluster {
    pub(super) live: Live,
    pub(super) zone: Option<Zone>,
    pub(super) settings: Settings,
    pub(super) queue: Queue,
    /// When the queue was asked for.
    pub(super) time: Seconds,
}

/// What Slurm answered at one look.
pub(super) struct Answers {
    time: Seconds,
    settings: Settings,
    queue: Queue,
    accounting: Option<Vec<JobRecord>>,
}

impl Answers {
    /// Asks for the queue, and then for the jobs that have run `since` a time.
    pub(super) fn fetch(
        controller: &Controller,
        settings: Settings,
        since: Option<Seconds>,
        zone: Option<&Zone>,
    ) -> Result<Self> {
        // Slurm's times are in whole seconds.
        let time = Seconds::new(now().whole());
        let queue = controller.queue(zone)?;
        let since = since.unwrap_or(time).clamp(time - LONGEST_ABSENCE, time);
        let accounting = settings.has_accounting.then(|| controller.accounting(since, time, zone));
        controller.stop.check()?;
        let accounting = accounting.transpose().unwrap_or_else(|error| {
            tell("warning", format_args!("{error:#}; going by the queue alone for now"));
            None
        });
        Ok(Self { time, settings, queue, accounting })
    }

    pub(super) fn lack_accounting(&self) -> bool {
        self.settings.has_accounting && self.accounting.is_none()
    }
}

impl Cluster {
    pub(super) fn new(live: Live, settings: Settings) -> Result<Self> {
        let zone = live.time_zone.as_deref().map(Zone::named).transpose().map_err(usage)?;
        Ok(Self { live, zone, settings, queue: Queue::default(), time: Seconds::ZERO })
    }

    pub(super) fn follow(
        &mut self,
        Answers { time, settings, queue, accounting }: Answers,
        refits: Refits,
        progress: &mut dyn Progress,
    ) -> Result<()> {
        let look = Look { time, queue: &queue.records, accounting: accounting.as_deref() };
        self.live.follow(look, refits, progress)?;
        self.live.refresh_oldest(REFRESHES);
        (self.time, self.settings, self.queue) = (time, settings, queue);
        Ok(())
    }
}

/// Readies a model, or one that knows nothing, to learn from at most so many days of accounting.
pub(super) fn with_history(model: Option<Live>, days: u16) -> Live {
    let earliest = now() - Seconds::DAY * days.into();
    let is_new = model.is_none();
    let mut live = model.unwrap_or_default();
    // A model that does not say what it knows may know all of it.
    live.known_until = Some(match live.known_until {
        Some(known) => known.clamp(earliest, now()),
        None if is_new => earliest,
        None => now(),
    });
    live
}
