//! The cluster as it was last seen, with the predictor that has followed it.

use std::sync::{Mutex, MutexGuard, PoisonError};

use anyhow::Result;
use planner::starts::LiveMachine;
use predict_core::Progress;
use predict_core::jobs::Seconds;
use runtime_ml::live::{Live, Look, Refits};
use trace_formats::slurm::Settings;
use trace_formats::slurm::squeue::Queue;
use trace_formats::timestamp::Zone;

use super::accounting::{Accounting, Fetched};
use super::controller::Controller;
use crate::context::{note, now, usage};

/// How many waiting jobs or arrays get a new forecast at each look.
const REFRESHES: usize = 10_000;
/// The most that is caught up on, however long ago the last look was.
const LONGEST_ABSENCE: Seconds = Seconds::new(366 * 86_400);

pub(super) struct Cluster {
    pub(super) live: Live,
    pub(super) zone: Option<Zone>,
    pub(super) settings: Settings,
    /// The site as it was last described, if it could be.
    pub(super) machine: Option<LiveMachine>,
    pub(super) queue: Queue,
    /// When the queue was asked for.
    pub(super) time: Seconds,
}

pub(super) fn lock(cluster: &Mutex<Cluster>) -> MutexGuard<'_, Cluster> {
    cluster.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The site as Slurm now describes it, or `None` with a note of why not.
pub(super) fn describe(controller: &Controller) -> Option<LiveMachine> {
    let machine = controller.configuration().and_then(|config| {
        let down = config.down_nodes();
        Ok(LiveMachine::without(config.finish()?.site(), &down)?)
    });
    machine.inspect_err(|error| note(format_args!("{error:#}; so no start is simulated"))).ok()
}

/// What Slurm answered at one look.
pub(super) struct Answers {
    time: Seconds,
    settings: Settings,
    queue: Queue,
    /// `None` if it could not be had.
    accounting: Option<Fetched>,
}

impl Answers {
    /// Asks for the queue, and then for the jobs that have run `since` a time.
    pub(super) fn fetch(
        controller: &Controller,
        accounting: &mut Accounting,
        settings: Settings,
        since: Option<Seconds>,
        zone: Option<&Zone>,
    ) -> Result<Self> {
        // Slurm's times are in whole seconds.
        let time = Seconds::new(now().whole());
        let queue = controller.queue(zone)?;
        let since = since.unwrap_or(time).clamp(time - LONGEST_ABSENCE, time);
        let accounting = match settings.has_accounting {
            true => accounting.fetch(controller, since, time, zone)?,
            false => Some(Fetched::default()),
        };
        Ok(Self { time, settings, queue, accounting })
    }
}

impl Cluster {
    pub(super) fn new(
        live: Live,
        settings: Settings,
        machine: Option<LiveMachine>,
    ) -> Result<Self> {
        let zone = live.time_zone.as_deref().map(Zone::named).transpose().map_err(usage)?;
        Ok(Self { live, zone, settings, machine, queue: Queue::default(), time: Seconds::ZERO })
    }

    /// What the site's clocks showed at the last look.
    pub(super) fn local_time(&self) -> Seconds {
        self.zone.as_ref().map_or(self.time, |zone| zone.wall_clock(self.time))
    }

    pub(super) fn follow(
        &mut self,
        Answers { time, settings, queue, accounting }: Answers,
        refits: Refits,
        progress: &mut dyn Progress,
    ) -> Result<()> {
        let look = Look {
            time,
            queue: &queue.records,
            accounting: accounting.as_ref().map(|it| &*it.records),
            accounted_until: accounting.as_ref().and_then(|it| it.until),
        };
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
