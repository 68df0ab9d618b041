//! The rules of scheduling that a fit chooses among.

use predict_core::jobs::{Resource, Seconds};

use super::Log;
use super::eras::eras;
use super::limits::Evidence;
use super::pools::Pool;
use super::search::{Search, Trial};
use crate::site::{Outage, OutageKind, Site, Weights, hostlist};
use crate::{Error, Machine};

const WEIGHT: u32 = 10_000;

/// Backfilling by age, with passes as far apart as the site's waits let go unnoticed.
pub(super) fn set_usual(site: &mut Site, mean_wait: f64) {
    let within = |most: f64, steps: &[i64]| {
        Seconds::new(steps.iter().copied().rfind(|&step| step as f64 <= most).unwrap_or(steps[0]))
    };
    let (scheduler, tick) =
        (&mut site.scheduler, within(mean_wait / 50.0, &[1, 5, 30, 60, 120, 300]));
    (scheduler.interval, scheduler.backfill_interval, scheduler.backfill_resolution) =
        (tick, tick, tick);
    scheduler.submit_delay = scheduler.submit_delay.min(tick);
    scheduler.backfill_window = Seconds::DAY * 30;
    scheduler.reservations = Some(1);
    site.priority.age = WEIGHT;
    site.priority.period = within(mean_wait / 4.0, &[60, 300, 900, 1_800, 3_600]);
}

/// A round figure that no job's age comes near, and at most the default.
///
/// Any such figure matches the log equally. But beside one far above the waits, age counts for
/// nothing against a site factor, which would overstate that factor's gain.
pub(super) fn max_age(longest_wait: f64) -> Seconds {
    let steps = [1, 2, 6, 12, 24, 48, 96].map(|halves| Seconds::MINUTE * (30 * halves));
    let enough = steps.into_iter().find(|step| step.as_f64() >= 3.0 * longest_wait);
    enough.unwrap_or(Weights::default().max_age)
}

/// Tries each kind of rule in turn, and keeps those that bring the simulation nearer to the log.
pub(super) fn choose(search: &mut Search<'_>, evidence: &Evidence<'_>) -> Result<(), Error> {
    // A rule for all users comes first, since it also holds for those who are yet to come.
    search.vary(|site, _| evidence.limit_queues(site))?;
    search.vary(|site, _| evidence.limit_users(site))?;
    search.vary(|site, _| evidence.throttle_users(site))?;
    search.vary(|site, _| {
        site.outages.iter_mut().for_each(|outage| outage.kind = OutageKind::Planned)
    })?;
    let kinds: [fn(&mut Weights); 4] = [
        |weights| weights.fair_share = WEIGHT,
        |weights| weights.expansion = WEIGHT,
        |weights| (weights.size, weights.favour_small) = (WEIGHT, false),
        |weights| (weights.size, weights.favour_small) = (WEIGHT, true),
    ];
    search.vary(|site, _| kinds[0](&mut site.priority))?;
    search.vary(|site, _| site.scheduler.reservations = Some(30))?;
    search.vary(rank_partitions)?;
    for kind in &kinds[1..] {
        search.vary(|site, _| kind(&mut site.priority))?;
    }
    search.vary(|site, _| site.priority.age = WEIGHT / 10)?;
    search.vary(|site, _| site.scheduler.reservations = Some(0))?;
    if let Some(best) = search.best.clone() {
        search.calibrate(best, 3)?;
    }
    search.polish()?;
    search.slow_down()
}

/// Puts first the partitions whose jobs waited less than they do in the simulation.
fn rank_partitions(site: &mut Site, best: &Trial) {
    let shares_nodes = |at: usize| {
        site.partitions[..at].iter().any(|other| other.nodes == site.partitions[at].nodes)
    };
    if (0..site.partitions.len()).any(shares_nodes) {
        site.priority.partition = WEIGHT / 2;
        for (partition, log_ratio) in site.partitions.iter_mut().zip(&best.by_partition) {
            partition.priority = (50.0 + 50.0 * log_ratio).clamp(1.0, 100.0) as u32;
        }
    }
}

/// Adds to a configured site what a configuration does not record. One that matches its log well is
/// given its outages and nothing else.
pub(super) fn complete(
    search: &mut Search<'_>,
    log: &Log<'_>,
    pools: &[Pool<'_>],
    machine: &Machine,
    outages: Vec<Outage>,
    evidence: &Evidence<'_>,
) -> Result<(), Error> {
    let is_off = |search: &Search<'_>| {
        search.best.as_ref().is_some_and(|best| {
            !(0.85..1.15).contains(&best.agreement.ratio()) || best.agreement.error_by_period > 0.3
        })
    };
    search.add(|site| site.outages.extend(outages))?;
    if is_off(search) {
        search.add(|site| {
            site.outages.extend(pools.iter().flat_map(|pool| absences(log, pool, machine)))
        })?;
    }
    let site = machine.site();
    if is_off(search) && site.qos.is_empty() && site.accounts.is_empty() && site.users.is_empty() {
        search.add(|site| evidence.limit_queues(site))?;
        search.add(|site| evidence.limit_users(site))?;
    }
    match search.best.clone().filter(|_| is_off(search)) {
        Some(best) => search.calibrate(best, 5).map(drop),
        None => Ok(()),
    }
}

/// The eras in which a configured machine was smaller, as outages of its last nodes.
fn absences(log: &Log<'_>, pool: &Pool<'_>, machine: &Machine) -> Vec<Outage> {
    let peak = pool.cpus.sustained(log.period.start..Seconds::NEVER, log.moment());
    let eras = eras(log, &pool.jobs, Resource::CPUS, peak);
    let nodes: Vec<u32> = machine.0.component_nodes(pool.component).iter().collect();
    let ends = eras.iter().skip(1).map(|era| era.0).chain([log.period.end + Seconds::DAY]);
    let absence = |(&(from, size), until): (&(Seconds, u64), Seconds)| {
        let kept = (nodes.len() as f64 * size as f64 / peak.max(1) as f64).ceil() as usize;
        let names: Vec<_> =
            nodes.iter().skip(kept).filter_map(|&node| machine.node_name(node)).collect();
        (!names.is_empty())
            .then(|| Outage::new(hostlist::compress(&names), from..until, OutageKind::Drain))
    };
    eras.iter().zip(ends).filter_map(absence).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_age_limit_follows_the_longest_wait_up_to_a_week() {
        let minutes = [386.0, 7_200.0, 86_400.0, 1e9].map(|wait| max_age(wait).whole() / 60);
        assert_eq!(minutes, [30, 360, 10_080, 10_080]);
    }
}
