//! Choosing among descriptions by simulating each.

use predict_core::Progress;
use predict_core::jobs::{Job, Requested, Seconds};

use super::Agreement;
use super::pools::Pool;
use crate::policy::SitePolicy;
use crate::site::Site;
use crate::{Error, Event, Feedback, Machine, Schedule, Settings, Simulation, Unwatched};

/// A trial is given up once its jobs have waited this many times as long as they really did.
const HOPELESS: f64 = 5.0;
/// The logarithm of the mean wait falls by about this much from none of a machine to all of it.
const USUAL_SLOPE: f64 = 9.0;
const LEAST_USABLE: f64 = 0.4;
/// A mean wait within this logarithm of the logged one is not worth another trial.
const NEAR: f64 = 0.08;

/// A smaller fall in the loss is chance, and would only put an idle rule into the description.
const WORTH: f64 = 0.01;

/// A description that has been simulated.
#[derive(Clone)]
pub(super) struct Trial {
    /// Without its usable shares.
    pub(super) site: Site,
    /// Of each pool. Above 1, the pool is larger than was seen.
    shares: Vec<f64>,
    /// For each pool and each partition, the logarithm of its simulated over its logged waiting.
    by_pool: Vec<f64>,
    pub(super) by_partition: Vec<f64>,
    pub(super) agreement: Agreement,
    pub(super) loss: f64,
    /// The loss that it would have if its mean wait were right.
    shape: f64,
}

pub(super) struct Search<'a> {
    jobs: &'a [Job],
    pools: &'a [Pool<'a>],
    most_usable: f64,
    /// Each pool's part of all the logged waiting.
    weights: Vec<f64>,
    waited: f64,
    progress: &'a mut dyn Progress,
    trials: usize,
    budget: usize,
    pub(super) best: Option<Trial>,
    /// Its schedule, if the search `keeps_schedule`.
    pub(super) best_schedule: Option<Schedule<'a>>,
    pub(super) keeps_schedule: bool,
    /// The best of those whose jobs waited too little.
    best_below: Option<Trial>,
    pub(super) has_feedback: bool,
}

impl<'a> Search<'a> {
    pub(super) fn new(
        jobs: &'a [Job],
        pools: &'a [Pool<'a>],
        most_usable: f64,
        budget: usize,
        progress: &'a mut dyn Progress,
    ) -> Self {
        let of_pool = |pool: &Pool<'_>| {
            pool.jobs.iter().filter_map(|job| Some(job.eligible_wait()?.as_f64())).sum()
        };
        let mut weights: Vec<f64> = pools.iter().map(of_pool).collect();
        let waited = weights.iter().sum::<f64>().max(1.0);
        weights.iter_mut().for_each(|weight| *weight /= waited);
        Self {
            jobs,
            pools,
            most_usable,
            weights,
            waited,
            progress,
            trials: 0,
            budget,
            best: None,
            best_schedule: None,
            keeps_schedule: false,
            best_below: None,
            has_feedback: false,
        }
    }

    /// A trial's description, with its usable shares.
    pub(super) fn finished(&self, trial: &Trial) -> Site {
        self.with_shares(&trial.site, &trial.shares)
    }

    /// Simulates a description as it is, however long its jobs wait.
    pub(super) fn begin(&mut self, site: &Site) -> Result<Trial, Error> {
        self.simulate(site, vec![1.0; self.pools.len()], f64::INFINITY)
    }

    /// Tries a change to the best description, and keeps it if it comes nearer to the log.
    pub(super) fn vary(&mut self, change: impl FnOnce(&mut Site, &Trial)) -> Result<(), Error> {
        let Some(best) = self.best.clone().filter(|_| self.trials + 3 < self.budget) else {
            return Ok(());
        };
        let mut site = best.site.clone();
        change(&mut site, &best);
        if site != best.site {
            let trial = self.attempt(&site, best.shares)?;
            // A change may suit another share, so a trial that promises well is followed up.
            if trial.shape < best.loss || trial.agreement.ratio() > 2.0 {
                self.calibrate(trial, 3)?;
            }
        }
        Ok(())
    }

    /// The same, with the usable shares left as they are.
    pub(super) fn add(&mut self, change: impl FnOnce(&mut Site)) -> Result<(), Error> {
        let Some(best) = self.best.clone() else { return Ok(()) };
        let mut site = best.site.clone();
        change(&mut site);
        if site != best.site {
            self.attempt(&site, best.shares)?;
        }
        Ok(())
    }

    /// Tries `site` with the best usable shares so far, and with others if that may bring its loss
    /// under `promising`. Returns its best trial.
    pub(super) fn try_rival(&mut self, site: &Site, promising: f64) -> Result<Trial, Error> {
        let shares = self
            .best
            .as_ref()
            .map_or_else(|| vec![1.0; self.pools.len()], |best| best.shares.clone());
        let trial = self.attempt(site, shares)?;
        let is_worth_more = trial.shape < promising || trial.loss.is_infinite();
        if is_worth_more { self.calibrate(trial, 2) } else { Ok(trial) }
    }

    /// Allows as many trials again.
    pub(super) fn renew_budget(&mut self) {
        self.budget += self.trials.min(self.budget);
    }

    /// Moves each pool's usable share until its mean wait is the logged one, in so many trials at most.
    /// Returns the best of them.
    pub(super) fn calibrate(&mut self, first: Trial, most: usize) -> Result<Trial, Error> {
        let mut tried = vec![first];
        for _ in 0..most.min(self.budget.saturating_sub(self.trials)) {
            let shares: Vec<f64> =
                (0..self.pools.len()).map(|pool| self.next_share(&tried, pool)).collect();
            let machine = |shares: &[f64]| self.sizes(&tried[0].site, shares);
            if tried.iter().any(|trial| machine(&trial.shares) == machine(&shares)) {
                break;
            }
            tried.push(self.attempt(&tried[0].site, shares)?);
        }
        tried.sort_by(|a, b| a.loss.total_cmp(&b.loss));
        Ok(tried.swap_remove(0))
    }

    /// Tries the shares beside the best, since the mean wait does not move smoothly with them.
    pub(super) fn polish(&mut self) -> Result<(), Error> {
        let Some(best) = self.best.clone() else { return Ok(()) };
        let mut seen = vec![self.sizes(&best.site, &best.shares)];
        for step in [0.01, -0.01, 0.02, -0.02, 0.04, -0.04] {
            let moved = |share: &f64| self.bounded(share + step);
            let shares: Vec<_> = best.shares.iter().map(moved).collect();
            let sizes = self.sizes(&best.site, &shares);
            if !seen.contains(&sizes)
                && (self.is_off() || (seen.len() < 3 && self.trials < self.budget))
            {
                seen.push(sizes);
                self.attempt(&best.site, shares)?;
            }
        }
        Ok(())
    }

    /// The last resort, where one share gives too little waiting and the next too much, as when two
    /// jobs of half the machine no longer fit: a scheduler that is slower to react.
    pub(super) fn slow_down(&mut self) -> Result<(), Error> {
        let Some(start) = self.best_below.clone() else { return Ok(()) };
        let (mut site, logged) = (start.site, start.agreement.logged_wait);
        let (mut low, mut high) = (0.0, None);
        let mut reaction = logged * (1.0 - start.agreement.ratio()) / 8.0;
        for _ in 0..6 {
            if !self.is_off() {
                break;
            }
            site.scheduler.reaction =
                Seconds::new(reaction as i64).clamp(Seconds::ONE, Seconds::HOUR);
            if self.attempt(&site, start.shares.clone())?.agreement.ratio() < 1.0 {
                low = reaction;
            } else {
                high = Some(reaction);
            }
            reaction = high.map_or(3.0 * low, |high| low.midpoint(high));
        }
        Ok(())
    }

    fn is_off(&self) -> bool {
        self.best.as_ref().is_some_and(|best| libm::log(best.agreement.ratio()).abs() > 2.0 * NEAR)
    }

    fn next_share(&self, tried: &[Trial], pool: usize) -> f64 {
        let points = || tried.iter().map(|trial| (trial.shares[pool], trial.by_pool[pool]));
        let nearest = |side: f64| {
            points()
                .filter(|point| point.1 * side >= 0.0)
                .min_by(|a, b| a.1.abs().total_cmp(&b.1.abs()))
        };
        let near = NEAR / self.weights[pool].max(0.01).sqrt();
        let last = points().next_back().unwrap_or((1.0, 0.0));
        self.bounded(match (nearest(1.0), nearest(-1.0)) {
            (Some(point), _) | (_, Some(point)) if point.1.abs() < near => point.0,
            (Some(above), Some(below)) => {
                above.0 + (below.0 - above.0) * above.1 / (above.1 - below.1)
            }
            _ => {
                last.0
                    + (last.1 / USUAL_SLOPE * (1.0 + 0.5 * (tried.len() - 1) as f64))
                        .clamp(-0.15, 0.15)
            }
        })
    }

    fn bounded(&self, share: f64) -> f64 {
        ((share * 200.0).round() / 200.0).clamp(LEAST_USABLE, self.most_usable)
    }

    /// What tells two sets of shares apart: on a small machine, many give the same.
    fn sizes(&self, site: &Site, shares: &[f64]) -> Vec<u64> {
        let site = self.with_shares(site, shares);
        let amounts = site.nodes.iter().flat_map(|group| {
            let count = if group.pool {
                group.cpus.into()
            } else {
                crate::site::hostlist::expand(&group.names).map_or(0, |names| names.len() as u64)
            };
            let all =
                [count].into_iter().chain(group.resources.values().copied().filter(|_| group.pool));
            all.map(|amount| (amount as f64 * group.usable.unwrap_or(1.0)).round() as u64)
        });
        amounts.collect()
    }

    fn with_shares(&self, site: &Site, shares: &[f64]) -> Site {
        let mut site = site.clone();
        for (pool, &share) in self.pools.iter().zip(shares) {
            for &group in &pool.groups {
                let group = &mut site.nodes[group];
                if share < 1.0 {
                    group.usable = Some(share);
                } else if share > 1.0 {
                    let grown = |amount: u64| (amount as f64 * share).round() as u64;
                    group.cpus = grown(group.cpus.into()) as u32;
                    group.memory = group.memory.map(|bytes| grown(bytes).next_multiple_of(1 << 30));
                    group.resources.values_mut().for_each(|amount| *amount = grown(*amount));
                }
            }
        }
        site
    }

    fn attempt(&mut self, site: &Site, shares: Vec<f64>) -> Result<Trial, Error> {
        let so_far = self.best.as_ref().map_or(1.0, |best| best.agreement.ratio().max(1.0));
        self.simulate(site, shares, HOPELESS * so_far * self.waited)
    }

    fn keep(&mut self, trial: Trial, schedule: Option<Schedule<'a>>) -> Trial {
        let is_better =
            |best: &Option<Trial>| best.as_ref().is_none_or(|best| trial.loss < best.loss - WORTH);
        if is_better(&self.best) {
            self.best = Some(trial.clone());
            self.best_schedule = schedule.filter(|_| self.keeps_schedule);
        }
        if trial.agreement.ratio() < 1.0 && is_better(&self.best_below) {
            self.best_below = Some(trial.clone());
        }
        trial
    }

    /// `None` if it is given up, once its jobs have waited for `most_waiting` seconds in all.
    fn replay(&self, settings: Settings, most_waiting: f64) -> Result<Option<Schedule<'a>>, Error> {
        let (mut waited, mut before, mut waiting) = (0.0, Seconds::ZERO, 0);
        let mut is_hopeless = |event: Event, queue_length: usize| {
            waited += waiting as f64 * (event.time - before).as_f64();
            (before, waiting) = (event.time, queue_length);
            waited > most_waiting
        };
        if self.has_feedback {
            let mut replay = Feedback::new(self.jobs, settings, SitePolicy::default(), Requested)?;
            while let Some(event) = replay.step()? {
                if is_hopeless(event, replay.simulation().cluster().queue_length()) {
                    return Ok(None);
                }
            }
            return replay.run(&mut Unwatched).map(Some);
        }
        let mut simulation =
            Simulation::new(self.jobs, settings, SitePolicy::default(), Requested)?;
        while let Some(event) = simulation.step()? {
            if is_hopeless(event, simulation.cluster().queue_length()) {
                return Ok(None);
            }
        }
        simulation.run(&mut Unwatched).map(Some)
    }

    fn simulate(
        &mut self,
        site: &Site,
        shares: Vec<f64>,
        most_waiting: f64,
    ) -> Result<Trial, Error> {
        self.progress.report(self.trials.min(self.budget), self.budget)?;
        self.trials += 1;
        let machine = Machine::new(&self.with_shares(site, &shares))?;
        let layout = &*machine.0;
        let mut trial = Trial {
            site: site.clone(),
            shares,
            by_pool: vec![libm::log(HOPELESS); self.pools.len()],
            by_partition: vec![0.0; layout.partitions.len()],
            agreement: Agreement { simulated_wait: HOPELESS, ..Agreement::default() },
            loss: f64::INFINITY,
            shape: f64::INFINITY,
        };
        let Some(schedule) = self.replay(Settings::on(machine.clone()), most_waiting)? else {
            return Ok(self.keep(trial, None));
        };

        // A second for each job keeps the ratio of next to no waiting from counting.
        let mut sums = vec![[0.0; 2]; layout.partitions.len()];
        for run in schedule.runs() {
            if let Some((partition, logged)) =
                layout.partition(run.job.submission.queue).zip(run.job.eligible_wait())
            {
                sums[partition][0] += run.wait().as_f64() + 1.0;
                sums[partition][1] += logged.as_f64() + 1.0;
            }
        }
        let log_ratio =
            |[simulated, logged]: [f64; 2]| libm::log(simulated.max(1.0) / logged.max(1.0));
        trial.by_partition = sums.iter().copied().map(log_ratio).collect();
        for (pool, found) in self.pools.iter().zip(&mut trial.by_pool) {
            let own = layout
                .partitions
                .iter()
                .zip(&sums)
                .filter(|(area, _)| area.component == pool.component);
            *found =
                log_ratio(own.fold([0.0; 2], |sum, (_, one)| [sum[0] + one[0], sum[1] + one[1]]));
        }
        trial.agreement = Agreement::of(&schedule);
        trial.shape = loss(&Agreement::scaled(&schedule, None, trial.agreement.ratio().recip()));
        trial.loss = loss(&trial.agreement);
        Ok(self.keep(trial, Some(schedule)))
    }
}

/// Errors alone would favour too little waiting, since a peak that is missed counts once and one in
/// the wrong place twice. So the mean is held near as well.
fn loss(agreement: &Agreement) -> f64 {
    let off = libm::log(agreement.ratio()).abs();
    agreement.error_by_period
        + 0.25 * (agreement.error_by_class + agreement.error_by_user)
        + 2.0 * (off - 1.5 * NEAR).max(0.0)
        + 20.0 * agreement.rejected_share()
}
