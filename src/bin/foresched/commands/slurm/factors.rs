//! Setting site factors, and taking them back. Each is on disk before Slurm hears of it.

use anyhow::{Context as _, Result, bail, ensure};
use nix::unistd::{User, geteuid};
use planner::slurm::{FactorPlan, Journal};
use trace_formats::slurm::Settings;

use super::controller::{Controller, NotAllowed, Update};
use super::state::State;
use crate::context::{now, tell};

const JOURNAL: &str = "factors.json";
/// How many jobs one command takes back. Slurm still makes a request for each.
const BATCH: usize = 100;

/// Why site factors cannot work on this cluster, if they cannot.
pub(super) fn check_settings(settings: &Settings) -> Result<()> {
    ensure!(
        settings.is_multifactor(),
        "PriorityType is {}, and only priority/multifactor has a site factor",
        settings.priority_type
    );
    if let Some(plugin) = &settings.site_factor_plugin {
        bail!("PrioritySiteFactorPlugin is {plugin}, which sets the site factors itself");
    }
    Ok(())
}

/// Fails if this user is known not to be allowed to set them.
pub(super) fn check_right(controller: &Controller, settings: &Settings) -> Result<()> {
    if settings.is_administrator(geteuid().as_raw()) {
        return Ok(());
    }
    ensure!(settings.has_accounting, NotAllowed);
    let Some(user) = User::from_uid(geteuid())? else { bail!(NotAllowed) };
    // With the database down, the first update will tell.
    if let Ok(rows) = controller.user(&user.name, "AdminLevel") {
        ensure!(rows.concat().iter().any(|level| level != "None"), NotAllowed);
    }
    Ok(())
}

pub(super) fn read_journal(state: &State) -> Result<Journal> {
    state.read(JOURNAL)
}

/// Makes the first `most` changes of a plan, and returns the jobs of those that Slurm refused.
pub(super) fn apply(
    journal: &mut Journal,
    plan: &FactorPlan,
    most: usize,
    controller: &Controller,
    state: &State,
) -> Result<Vec<u32>> {
    let changes = journal.record(plan, most);
    if !changes.is_empty() {
        state.write(JOURNAL, journal)?;
    }
    let mut refused = Vec::new();
    for (done, change) in changes.iter().enumerate() {
        match controller.set_site_factor(&[change.job], change.to) {
            Ok(Update::Made) => {}
            Ok(Update::Refused(why)) => {
                refused.push(change.job);
                if journal.note_refusal(change.job, now()) {
                    tell("warning", format_args!("{why}; skipping job {}", change.job));
                }
            }
            Err(error) => {
                // After any other failure, this change may have been made.
                let first_unmade = if error.is::<NotAllowed>() { done } else { done + 1 };
                journal.retract(&changes[first_unmade..]);
                return Err(error);
            }
        }
    }
    Ok(refused)
}

/// Sets our factors back to 0, and returns how many that was. One that Slurm will not reset stays in
/// the journal for the next time.
pub(super) fn take_back(
    journal: &mut Journal,
    controller: &Controller,
    state: &State,
) -> Result<usize> {
    let mut reset = || -> Result<usize> {
        if journal.jobs().len() > 0 && controller.settings()?.is_multifactor() {
            let (queue, priorities) = (controller.queue(None)?, controller.priorities()?);
            journal.forget_others(&queue, &priorities);
            journal.forget_unset(&queue, &priorities);
        }
        let jobs: Vec<u32> = journal.jobs().collect();
        for batch in jobs.chunks(BATCH) {
            if let Update::Made = controller.set_site_factor(batch, 0)? {
                journal.forget(batch.iter().copied());
                continue;
            }
            for &job in batch {
                match controller.set_site_factor(&[job], 0)? {
                    Update::Made => journal.forget([job]),
                    Update::Refused(why) if journal.note_refusal(job, now()) => {
                        tell(
                            "warning",
                            format_args!("{why}; job {job} keeps its factor until the next start"),
                        );
                    }
                    Update::Refused(_) => {}
                }
            }
        }
        Ok(jobs.len() - journal.jobs().len())
    };
    let taken = reset().context("cannot take the site factors back; the next start tries again");
    let saved = state.write(JOURNAL, journal);
    taken.and_then(|taken| saved.map(|()| taken))
}
