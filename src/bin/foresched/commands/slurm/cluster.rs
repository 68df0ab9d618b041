//! The cluster as it was last seen, with the predictor that has followed it.

use std::sync::{Mutex, MutexGuard, PoisonError};

use anyhow::Result;
use planner::slurm::{is_worth_showing, site_has_changed};
use planner::starts::LiveMachine;
use predict_core::Progress;
use predict_core::jobs::Seconds;
use runtime_ml::live::{Live, Look, Refits};
use trace_formats::site::Access;
use trace_formats::slurm::Settings;
use trace_formats::slurm::scontrol::Shown;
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
    /// Who may see each partition. This outlasts a description that fails.
    pub(super) access: Vec<Access>,
    pub(super) queue: Queue,
    /// `None` if the details of the queue's jobs could not be had, or it is too long for them.
    pub(super) details: Option<Shown>,
    /// When the queue was asked for.
    pub(super) time: Seconds,
}

pub(super) fn lock(cluster: &Mutex<Cluster>) -> MutexGuard<'_, Cluster> {
    cluster.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The site as Slurm describes it.
pub(super) struct Site {
    machine: LiveMachine,
    access: Vec<Access>,
}

impl Site {
    /// `None`, with a note, if it cannot be described.
    pub(super) fn describe(controller: &Controller) -> Option<Self> {
        let site = controller.configuration().and_then(|config| {
            let (down, access) = (config.down_nodes(), config.access());
            let whole = LiveMachine::new(config.finish()?.site())?;
            let machine =
                down.iter().try_fold(whole, |machine, (nodes, _)| machine.without(nodes))?;
            Ok(Self { machine, access })
        });
        site.inspect_err(|error| note(format_args!("{error:#}; so no start is simulated"))).ok()
    }
}

/// What Slurm answered at one look.
pub(super) struct Answers {
    time: Seconds,
    settings: Settings,
    queue: Queue,
    details: Option<Shown>,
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
            true => accounting.fetch(controller, since, time, zone, settings.sampling)?,
            false => Some(Fetched::default()),
        };
        Ok(Self { time, settings, queue, details: None, accounting })
    }

    /// Asks for what a simulation needs besides.
    pub(super) fn add_details(&mut self, controller: &Controller) {
        self.details = is_worth_showing(&self.queue).then(|| controller.details()).flatten();
    }
}

impl Cluster {
    pub(super) fn new(live: Live, settings: Settings, site: Option<Site>) -> Result<Self> {
        let zone = live.time_zone.as_deref().map(Zone::named).transpose().map_err(usage)?;
        let (machine, access) = site.map(|site| (site.machine, site.access)).unzip();
        let (access, queue) = (access.unwrap_or_default(), Queue::default());
        Ok(Self {
            live,
            zone,
            settings,
            machine,
            access,
            queue,
            details: None,
            time: Seconds::ZERO,
        })
    }

    pub(super) fn describe_as(&mut self, site: Option<Site>) {
        let (machine, access) = site.map(|site| (site.machine, site.access)).unzip();
        self.machine = machine;
        if let Some(access) = access {
            self.access = access;
        }
    }

    pub(super) fn is_outdated_by(&self, answers: &Answers) -> bool {
        site_has_changed(&self.queue, &answers.queue)
    }

    /// What the site's clocks showed at the last look.
    pub(super) fn local_time(&self) -> Seconds {
        self.zone.as_ref().map_or(self.time, |zone| zone.wall_clock(self.time))
    }

    pub(super) fn follow(
        &mut self,
        Answers { time, settings, queue, details, accounting }: Answers,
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
        (self.time, self.settings, self.queue, self.details) = (time, settings, queue, details);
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
