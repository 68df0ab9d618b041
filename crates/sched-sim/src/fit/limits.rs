//! Limits on what a user or a queue may hold.
//!
//! A limit shows as a ceiling: jobs wait beside idle room while their user is at it, and hardly any
//! start above it.

use std::collections::BTreeMap;

use predict_core::jobs::{Job, Label, Resource, Seconds};

use super::Log;
use super::pools::Pool;
use crate::Machine;
use crate::logged::{Holding, moments};
use crate::machine::held;
use crate::site::{Account, Limits, Outage, Qos, Site, User};

/// The shares of the starts that a ceiling may leave above it, for exceptions and changed rules.
const EXCEPTIONS: [f64; 3] = [0.0, 0.01, 0.03];
/// Each share of the starts above it counts against it as this many of the waiting beside room.
const EXCEPTION_COST: f64 = 5.0;
/// It must explain this share of its holders' waiting beside room.
const LEAST_OF_OWN: f64 = 0.2;
/// And this share of all the waiting.
const LEAST_EXPLAINED: f64 = 0.005;
/// Fewer jobs that waited are no sign of a rule.
const LEAST_JOBS: usize = 10;
const MAX_USERS: usize = 20;
/// A user with this share of all the waiting is throttled, to what they had for that share of theirs.
const MUCH: f64 = 0.1;
const USUALLY: f64 = 0.9;

/// A user within an account.
type Owner = (Label, Option<Label>);
type Amount = fn(&Job) -> u64;

/// A limit, and the seconds of waiting that it explains.
struct Ceiling {
    measure: &'static str,
    most: u64,
    explained: f64,
}

/// A logged job, with the moments at which it waited though its pool had room.
struct Waiter<'a> {
    job: &'a Job,
    beside_room: Vec<(Seconds, f64)>,
}

pub(super) struct Evidence<'a> {
    log: &'a Log<'a>,
    waiters: Vec<Waiter<'a>>,
    least: f64,
    machine: &'a Machine,
}

impl<'a> Evidence<'a> {
    pub(super) fn new(
        log: &'a Log<'a>,
        pools: &[Pool<'a>],
        machine: &'a Machine,
        outages: &[Outage],
    ) -> Self {
        let (mut waiters, mut waited, layout) = (Vec::new(), 0.0, &*machine.0);
        for pool in pools {
            let gpus = Holding::of(pool.jobs.iter().copied(), |job| held(job, Resource::GPUS));
            let size = |resource, time| -> u64 {
                let groups = pool
                    .groups
                    .iter()
                    .map(|&at| (&layout.site.nodes[at], layout.groups[at].nodes.len()));
                let present = groups.filter(|group| group.0.is_present(time));
                present
                    .map(|(group, count)| {
                        group.stated(resource).unwrap_or(0).saturating_mul(count as u64)
                    })
                    .fold(0, u64::saturating_add)
            };
            let down = outages.iter().filter(|outage| outage.nodes == pool.nodes);
            let down: Vec<_> =
                down.map(|outage| outage.from..outage.until.unwrap_or(Seconds::NEVER)).collect();
            let is_up = |&(time, _): &(Seconds, f64)| {
                down.get(down.partition_point(|down| down.end <= time))
                    .is_none_or(|down| time < down.start)
            };
            for &job in &pool.jobs {
                let has_room = |&(time, _): &(Seconds, f64)| {
                    [(Resource::CPUS, &pool.cpus), (Resource::GPUS, &gpus)].iter().all(
                        |(resource, in_use)| {
                            let need = held(job, *resource);
                            need == 0
                                || in_use.at(time).saturating_add(need) <= size(*resource, time)
                        },
                    )
                };
                waited += job.eligible_wait().unwrap_or_default().as_f64();
                waiters.push(Waiter {
                    job,
                    beside_room: moments(job).filter(is_up).filter(has_room).collect(),
                });
            }
        }
        Self { log, waiters, least: LEAST_EXPLAINED * waited, machine }
    }

    /// Gives each partition a QOS with the limit on each user, or on all together, that shows in it.
    pub(super) fn limit_queues(&self, site: &mut Site) {
        for partition in site.partitions.iter_mut().filter(|partition| partition.qos.is_none()) {
            let is_in_it = |job: &Job| {
                self.machine.partition_name(job.submission.queue) == Some(&partition.name)
            };
            let by_user = self.grouped(|job| job.submission.user.filter(|_| is_in_it(job)));
            let together = self.grouped(|job| is_in_it(job).then_some(()));
            let mut limits = Limits::default();
            if let Some(found) = self.ceiling(&by_user.into_values().collect::<Vec<_>>()) {
                limits.per_user.insert(found.measure.into(), found.most);
            }
            // A ceiling on all of a pool's jobs would only be its size again.
            let is_part = together.values().any(|jobs| 2 * jobs.len() < self.waiters.len());
            if let Some(found) =
                self.ceiling(&together.into_values().collect::<Vec<_>>()).filter(|_| is_part)
            {
                limits.total.insert(found.measure.into(), found.most);
            }
            if limits != Limits::default() {
                let name = format!("partition-{}", partition.name);
                site.qos.push(Qos { limits, ..Qos::new(&name) });
                partition.qos = Some(name);
            }
        }
    }

    /// Gives the users who show one a limit of their own. It may be one that they keep to by
    /// themselves, such as an array's throttle or a chain of jobs.
    pub(super) fn limit_users(&self, site: &mut Site) {
        let by_user = self.grouped(|job| Some((job.submission.user?, job.submission.group)));
        let limited =
            by_user.into_iter().filter_map(|(owner, jobs)| Some((self.ceiling(&[jobs])?, owner)));
        let mut limited: Vec<_> = limited.collect();
        limited.sort_by(|a, b| b.0.explained.total_cmp(&a.0.explained));
        for (found, owner) in limited.into_iter().take(MAX_USERS) {
            let says_the_same =
                |qos: &Qos| qos.limits.per_user.get(found.measure) == Some(&found.most);
            if !site.qos.iter().any(says_the_same) {
                self.add_limit(site, owner, found.measure, found.most);
            }
        }
    }

    /// Holds the few users who did much of the waiting beside idle room to what they mostly had then,
    /// though they passed it at other times. That stands in for limits on the time that running jobs
    /// have left, and for limits that were set by hand for one campaign.
    pub(super) fn throttle_users(&self, site: &mut Site) {
        for (owner, waiters) in
            self.grouped(|job| Some((job.submission.user?, job.submission.group)))
        {
            let moments = || waiters.iter().flat_map(|waiter| &waiter.beside_room);
            let beside_room: f64 = moments().map(|moment| moment.1).sum();
            let jobs = waiters.iter().filter(|waiter| !waiter.beside_room.is_empty()).count();
            if beside_room < MUCH / LEAST_EXPLAINED * self.least || jobs < LEAST_JOBS {
                continue;
            }
            let running = Holding::of(waiters.iter().map(|waiter| waiter.job), |_| 1);
            let mut had: Vec<_> =
                moments().map(|&(time, length)| (running.at(time), length)).collect();
            had.sort_by_key(|moment| moment.0);
            let mut so_far = 0.0;
            let usual = had.iter().find(|moment| {
                so_far += moment.1;
                so_far >= USUALLY * beside_room
            });
            if let Some(&(most @ 1.., _)) = usual {
                self.add_limit(site, owner, "jobs", most);
            }
        }
    }

    /// Adds a user's limit, unless the user has one or cannot be named.
    fn add_limit(
        &self,
        site: &mut Site,
        (user, account): Owner,
        measure: &str,
        most: u64,
    ) -> Option<()> {
        let account = account.map_or(Some(None), |account| self.log.name(account).map(Some))?;
        let mut user = User::new(self.log.name(user)?, account);
        if site
            .users
            .iter()
            .any(|other| (&other.name, &other.account) == (&user.name, &user.account))
        {
            return None;
        }
        user.limits.total.insert(measure.into(), most);
        let is_listed = |name: &&String| site.accounts.iter().any(|account| account.name == **name);
        site.accounts
            .extend(user.account.as_ref().filter(|name| !is_listed(name)).map(Account::new));
        site.users.push(user);
        Some(())
    }

    fn grouped<K: Ord>(&self, key: impl Fn(&Job) -> Option<K>) -> BTreeMap<K, Vec<&Waiter<'a>>> {
        let mut groups = BTreeMap::<K, Vec<_>>::new();
        for waiter in &self.waiters {
            key(waiter.job).into_iter().for_each(|key| groups.entry(key).or_default().push(waiter));
        }
        groups
    }

    /// The one limit on each of some holders that explains the most waiting, less what it would add.
    fn ceiling(&self, holders: &[Vec<&Waiter<'_>>]) -> Option<Ceiling> {
        let moments = || holders.iter().flatten().flat_map(|waiter| &waiter.beside_room);
        let beside_room: f64 = moments().map(|moment| moment.1).sum();
        let jobs = holders.iter().flatten().filter(|waiter| !waiter.beside_room.is_empty());
        if beside_room <= self.least || jobs.count() < LEAST_JOBS {
            return None;
        }
        let measures: [(_, Amount); 3] = [
            ("jobs", |_| 1),
            ("cpu", |job| job.held_procs().into()),
            ("gpu", |job| held(job, Resource::GPUS)),
        ];
        let mut best: Option<Ceiling> = None;
        for (measure, amount) in measures
            .into_iter()
            .take(2 + usize::from(self.machine.resource_name(Resource::GPUS).is_some()))
        {
            // What each holder had just after each start, and would have had at each idle moment.
            let (mut started, mut wanted, mut largest) = (Vec::new(), Vec::new(), 1);
            for waiters in holders {
                let holding = Holding::of(waiters.iter().map(|waiter| waiter.job), amount);
                for Waiter { job, beside_room } in
                    waiters.iter().filter(|waiter| amount(waiter.job) > 0)
                {
                    largest = largest.max(amount(job));
                    started.push(holding.at(job.start()));
                    let at =
                        |&(time, length)| (holding.at(time).saturating_add(amount(job)), length);
                    wanted.extend(beside_room.iter().map(at));
                }
            }
            started.sort_unstable_by_key(|&held| std::cmp::Reverse(held));
            for share in EXCEPTIONS {
                let Some(&most) = started.get((share * started.len() as f64) as usize) else {
                    break;
                };
                let most = most.max(largest);
                let above: f64 =
                    wanted.iter().filter(|moment| moment.0 > most).map(|moment| moment.1).sum();
                let explained = above - EXCEPTION_COST * share * beside_room;
                let is_telling = explained > self.least && above >= LEAST_OF_OWN * beside_room;
                if is_telling && best.as_ref().is_none_or(|best| explained > best.explained) {
                    best = Some(Ceiling { measure, most, explained });
                }
            }
        }
        best
    }
}
