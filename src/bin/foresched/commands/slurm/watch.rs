//! Following Slurm in rounds, until told to stop.

use std::io::ErrorKind;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};
use std::{io, thread};

use anyhow::{Context as _, Result};
use planner::slurm::Journal;
use predict_core::Progress;
use runtime_ml::live::Refits;
use rustix::time::{ClockId, clock_gettime};
use sched_sim::site::FactorRule;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use trace_formats::slurm::Settings;

use super::accounting::Accounting;
use super::choice::{self, Choice};
use super::cluster::{Answers, Cluster, Site, lock};
use super::controller::{Controller, NotAllowed};
use super::desk::{Address, Desk};
use super::factors;
use super::metrics::Metrics;
use super::program::STOP_CHECK;
use super::round::{Priorities, Round};
use super::state::{self, State};
use crate::context::{Context, note, tell};
use crate::output::Readers;
use crate::progress::Bar;
use crate::units::count;

/// The longest pause after rounds that failed, unless `--every` is longer.
const LONGEST_PAUSE: Duration = Duration::from_secs(900);
/// What a crash loses of this is learned again from the accounting.
const SAVE_EVERY: Duration = Duration::from_secs(600);
/// Nodes go down and come back.
const DESCRIBE_EVERY: Duration = Duration::from_secs(900);

const EXAMPLES: &str = "Examples:
  foresched slurm watch --rounds 1     how accurate is it here, and what would it do?
  foresched slurm watch --apply --metrics /var/lib/prometheus/node-exporter/foresched.prom";

/// Learn from each job, and report how accurate the forecasts are
///
/// It needs no plugin, hook or restart, and changes nothing without --apply. It runs until SIGTERM.
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Watch {
    /// A model saved by `train` to begin from, which is left as it is [default: the accounting]
    model: Option<PathBuf>,
    /// Set waiting jobs' site factors where the history confirms a gain, and take them back when stopped
    #[arg(long)]
    apply: bool,
    /// Use this site factor whatever the history shows: urgency or brevity, with any strength, as in brevity:3
    #[arg(long, value_name = "FORM", value_parser = choice::rule)]
    factor: Option<FactorRule>,
    /// The time between rounds, each of which makes five queries
    #[arg(long, value_name = "SECONDS", default_value_t = 60)]
    #[arg(value_parser = clap::value_parser!(u32).range(1..))]
    every: u32,
    /// The most factors to set in a round; an array takes one
    #[arg(long, value_name = "N", default_value_t = 100)]
    #[arg(value_parser = clap::value_parser!(u32).range(1..))]
    max_updates: u32,
    /// How much of the accounting to learn from at the first start
    #[arg(long, value_name = "DAYS", default_value_t = 30)]
    #[arg(value_parser = clap::value_parser!(u16).range(..=366))]
    history: u16,
    /// Where to keep what is learned [default: ~/.local/state/foresched/CLUSTER]
    #[arg(long, value_name = "FOLDER")]
    state: Option<PathBuf>,
    /// Write Prometheus metrics to this file after each round
    #[arg(long, value_name = "FILE")]
    metrics: Option<PathBuf>,
    /// The site's time zone, such as Europe/Oslo [default: the model's, or UTC]
    #[arg(long, value_name = "ZONE")]
    timezone: Option<String>,
    /// Stop after this many rounds
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    rounds: Option<u64>,
    #[command(flatten)]
    address: Address,
    #[command(flatten)]
    controller: Controller,
}

struct Watcher<'a> {
    options: &'a Watch,
    state: State,
    journal: Journal,
    choice: Choice,
    cluster: Arc<Mutex<Cluster>>,
    accounting: Accounting,
    /// When to describe the site again, if it could be at the start.
    next_description: Option<Instant>,
    metrics: Metrics,
    desk: Option<Desk>,
    /// When to save the state. Until it has caught up, there is nothing to save.
    next_save: Option<Instant>,
    /// Set by SIGHUP, so that a logout does not stop us.
    must_save: Arc<AtomicBool>,
}

impl Watch {
    pub(super) fn run(self, context: &mut Context) -> Result<()> {
        let (controller, must_save) = (&self.controller, Arc::default());
        let settings = controller.settings()?;
        let state = State::open(self.state.clone(), &settings.cluster)?;
        let mut journal = factors::read_journal(&state)?;
        if journal.jobs().len() > 0 {
            let taken = count(factors::take_back(&mut journal, controller, &state)?);
            note(format_args!("took back the factors that the last run left: {taken}"));
        }
        self.check(&settings)?;
        let mut live = state.predictor(context, self.model.as_deref(), self.history)?;
        live.time_zone = self.timezone.clone().or(live.time_zone);
        self.metrics.iter().try_for_each(|path| context.check_output(path))?;
        let cluster = Cluster::new(live, settings, Site::describe(controller))?;
        let next_description = cluster.machine.as_ref().map(|_| Instant::now() + DESCRIBE_EVERY);
        let cluster = Arc::new(Mutex::new(cluster));
        for (signal, flag) in
            [(SIGTERM, &controller.stop.0), (SIGINT, &controller.stop.0), (SIGHUP, &must_save)]
        {
            signal_hook::flag::register(signal, Arc::clone(flag))?;
        }

        let (metrics, choice) = (Metrics::default(), Choice::read(&state)?);
        let mut watcher = Watcher {
            options: &self,
            state,
            journal,
            choice,
            cluster,
            accounting: Accounting::patient(),
            next_description,
            metrics,
            desk: None,
            next_save: None,
            must_save,
        };
        let watched = watcher.watch(context);
        let ended = watcher.end();
        if let (Err(_), Err(error)) = (&watched, &ended) {
            tell("error", format_args!("{error:#}"));
        }
        watched.and(ended)
    }

    /// Says what cannot work here, and fails if that is what was asked for.
    fn check(&self, settings: &Settings) -> Result<()> {
        note(format_args!("following {}, on Slurm {}", settings.cluster, settings.version));
        if !settings.has_accounting {
            note(
                "there is no accounting, so jobs are learned from only while the queue shows them",
            );
        }
        let right = factors::check_right(&self.controller, settings);
        if settings.jobs_are_private && right.is_err() {
            tell("warning", "PrivateData hides other users' jobs from this user");
        }
        match factors::check_settings(settings).and(right) {
            Err(error) if self.apply => return Err(error.context("--apply cannot work")),
            Err(error) => note(format_args!("--apply would not work: {error:#}")),
            Ok(()) => {}
        }
        Ok(())
    }
}

impl Watcher<'_> {
    fn watch(&mut self, context: &Context) -> Result<()> {
        let Watch { every, rounds, controller, .. } = self.options;
        let every = Duration::from_secs((*every).into());
        let mut pause = every;
        loop {
            let began = Instant::now();
            let round = self.round();
            if controller.stop.check().is_err() {
                return Ok(());
            }
            self.metrics.rounds += 1;
            self.metrics.failures += u64::from(round.is_err());
            self.metrics.is_up = round.is_ok();
            let is_last = Some(self.metrics.rounds) == *rounds;
            match round {
                Ok(round) => {
                    if self.metrics.rounds == self.metrics.failures + 1 && !is_last {
                        self.open_desk()?;
                    }
                    // Only a reader that has left stops us, and not a terminal that has.
                    let printed = context.print_line(&round);
                    printed.or_else(|it: io::Error| {
                        (it.kind() != ErrorKind::BrokenPipe).then_some(()).ok_or(it)
                    })?;
                    (self.metrics.last, pause) = (round, every);
                }
                Err(error) if is_last || error.is::<NotAllowed>() => return Err(error),
                Err(error) => {
                    pause = (pause * 2).min(LONGEST_PAUSE.max(every));
                    tell(
                        "warning",
                        format_args!("{error:#}; trying again in {} s", pause.as_secs()),
                    );
                }
            }
            self.write_metrics();
            if is_last {
                return Ok(());
            }
            // A slow controller gets at least as long again to itself.
            let next = Instant::now() + began.elapsed().max(pause.saturating_sub(began.elapsed()));
            self.refit();
            while Instant::now() < next && controller.stop.check().is_ok() {
                self.save_if_due();
                thread::sleep(STOP_CHECK);
            }
        }
    }

    fn round(&mut self) -> Result<Round> {
        let Watch { controller, apply, max_updates, .. } = self.options;
        let (began, most) = (cpu_seconds(), *max_updates as usize);
        let settings = controller.settings()?;
        let can_work = factors::check_settings(&settings);
        let mut weights = planner::slurm::weights(&settings);
        if can_work.is_ok() {
            weights.site_factor = self.rule(&settings)?;
        }
        let is_applying = *apply && weights.site_factor.is_some();
        let (since, zone) = {
            let cluster = lock(&self.cluster);
            (cluster.live.known_until, cluster.zone.clone())
        };
        let (accounting, has_site) = (&mut self.accounting, self.next_description.is_some());
        let answers = Answers::fetch(controller, accounting, settings, since, zone.as_ref());
        self.metrics.accounting_failures = self.accounting.failed_rounds;
        let mut answers = answers?;
        if has_site {
            answers.add_details(controller);
            self.describe_if_due(&answers);
        }
        // While it catches up it refits as it goes, as it would have if it had been there.
        let mut bar = self.next_save.is_none().then(|| Bar::new("learning"));
        let refits = if bar.is_some() { Refits::AtOnce } else { Refits::ByCaller };
        let progress = &mut |done, total| {
            bar.iter_mut().try_for_each(|bar| bar.report(done, total)).and(controller.stop.check())
        };
        lock(&self.cluster).follow(answers, refits, progress)?;
        self.next_save.get_or_insert_with(Instant::now);

        let mut round = Round::of(&lock(&self.cluster));
        if can_work.is_ok() {
            if *apply && !is_applying && self.journal.jobs().len() > 0 {
                factors::take_back(&mut self.journal, controller, &self.state)?;
            }
            let priorities = controller.priorities()?;
            let plan = {
                let Cluster { live, time, queue, .. } = &*lock(&self.cluster);
                self.journal.plan(live, *time, &weights, queue, &priorities)
            };
            let refused = match is_applying {
                true => factors::apply(&mut self.journal, &plan, most, controller, &self.state)?,
                false => Vec::new(),
            };
            let priorities =
                Priorities::of(&plan, most, is_applying, &refused, weights.factor_rule());
            self.metrics.updates += if is_applying { priorities.changes.len() as u64 } else { 0 };
            round.priorities = Some(priorities);
        } else if *apply {
            factors::take_back(&mut self.journal, controller, &self.state)?;
            can_work.context("--apply no longer works")?;
        }
        round.cpu_seconds = cpu_seconds() - began;
        Ok(round)
    }

    /// The site factor to set, if any. Only `--apply` spends queries and time on choosing it.
    fn rule(&mut self, settings: &Settings) -> Result<Option<FactorRule>> {
        let Watch { apply, factor, controller, history, .. } = self.options;
        if factor.is_some() || !apply {
            return Ok(factor.or(self.choice.rule.filter(|_| !self.choice.is_due(settings))));
        }
        if self.choice.is_due(settings) {
            let zone = lock(&self.cluster).zone.clone();
            self.choice = Choice::make(controller, settings, *history, zone.as_ref(), &self.state)?;
            self.choice.announce();
        } else if self.metrics.rounds == 0 {
            self.choice.announce();
        }
        Ok(self.choice.rule)
    }

    /// Describes the site again from time to time, and as soon as the queue shows that it has changed.
    fn describe_if_due(&mut self, answers: &Answers) {
        let has_changed = self.next_save.is_some() && lock(&self.cluster).is_outdated_by(answers);
        if has_changed || self.next_description.is_some_and(|due| due <= Instant::now()) {
            let site = Site::describe(&self.options.controller);
            lock(&self.cluster).describe_as(site);
            self.next_description = Some(Instant::now() + DESCRIBE_EVERY);
        }
    }

    /// Starts to answer `when`, now that there is something to say.
    fn open_desk(&mut self) -> Result<()> {
        let address = &self.options.address;
        match address.serve(Arc::clone(&self.cluster)) {
            Ok(desk) => self.desk = Some(desk),
            Err(error) if address.is_given() => return Err(error),
            Err(error) => note(format_args!("{error:#}; so `slurm when` cannot ask us")),
        }
        Ok(())
    }

    /// Runs the refits that are due, while questions are still answered.
    fn refit(&self) {
        let take = || lock(&self.cluster).live.take_refit_task();
        while let Some(task) = take() {
            // One that fails leaves the earlier models in use.
            let Ok(refit) = task.run(&mut |_, _| self.options.controller.stop.check()) else {
                return;
            };
            lock(&self.cluster).live.install(refit);
        }
    }

    fn save(&mut self) -> Result<()> {
        self.next_save = Some(Instant::now() + SAVE_EVERY);
        self.state.save(&lock(&self.cluster).live)
    }

    fn save_if_due(&mut self) {
        let is_asked = self.must_save.swap(false, Ordering::Relaxed);
        if self.next_save.is_some_and(|due| is_asked || due <= Instant::now())
            && let Err(error) = self.save()
        {
            tell("error", format_args!("{error:#}; it will be tried again"));
        }
    }

    fn write_metrics(&mut self) {
        let Some(path) = &self.options.metrics else { return };
        self.metrics.own_factors = self.journal.jobs().len();
        let text = self.metrics.text(&lock(&self.cluster).settings.cluster);
        if let Err(error) = state::replace(path, text.as_bytes(), Readers::Usual) {
            tell("warning", format_args!("{error:#}"));
        }
    }

    /// Leaves Slurm as we found it, and saves what was learned.
    fn end(mut self) -> Result<()> {
        let taken = factors::take_back(
            &mut self.journal,
            &self.options.controller.unstoppable(),
            &self.state,
        );
        if let Ok(taken @ 1..) = taken {
            note(format_args!("took back its factors: {}", count(taken)));
        }
        self.metrics.is_up = false;
        self.write_metrics();
        let saved = if self.next_save.is_some() { self.save() } else { Ok(()) };
        taken.and(saved)
    }
}

fn cpu_seconds() -> f64 {
    let time = clock_gettime(ClockId::ProcessCPUTime);
    time.tv_sec as f64 + time.tv_nsec as f64 / 1e9
}
