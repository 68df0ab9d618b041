//! Judges an answer, by what the recording showed that the model lacks, and by replaying the change
//! under the other systems that could have given the same traces.

use std::cell::OnceCell;

use super::layout::Layout;
use super::replay::Replayed;
use super::standing::{Bound, Decline, Reason, Standing};
use super::summary::{self, Summary};
use super::{Change, Queues, THIN_SAMPLE};
use crate::kert::Distribution;

/// Another system decides the answer if it moves the mean or the 95th percentile by this ratio.
const DECISIVE_RATIO: f64 = 1.3;
/// The tightest unseen pool and the ends of a rate are the extremes of their doubts, so must do more.
const EXTREME_RATIO: f64 = 1.6;
/// A queue that a sample may hide decides it if it moves the mean by this share. Tails move more.
const DECISIVE_SHARE: f64 = 0.15;
/// Retries feed on themselves, so even this share of new timeouts may tip a system over.
const NEW_TIMEOUTS: f64 = 0.002;
/// A replay keeps the recorded timeouts, which is harmless below this share.
const OLD_TIMEOUTS: f64 = 0.01;
/// The share by which the formula for a sample's waits may put a response time out.
const FORMULA_ERROR: f64 = 0.05;
/// A sample's true rate is within this many standard errors of its count.
const RATE_ERRORS: f64 = 2.0;

/// The doubts about one change. Each further replay is made when it is first needed.
pub(in crate::spans) struct Doubts<'a> {
    queues: &'a Queues,
    change: &'a Change,
    /// The joint replay, if any pool takes part.
    central: Option<&'a Replayed>,
    /// With a pool, wherever none was found, of the most calls that were open there.
    crowded: OnceCell<Option<Replayed>>,
    /// With the tightest rival of each pool, and with the loosest.
    rivals: OnceCell<Vec<Replayed>>,
    /// At the least and the greatest true rate of a sample.
    rates: OnceCell<Vec<Replayed>>,
}

impl<'a> Doubts<'a> {
    pub(in crate::spans) fn new(
        queues: &'a Queues,
        change: &'a Change,
        central: Option<&'a Replayed>,
    ) -> Self {
        let (crowded, rivals, rates) = Default::default();
        Self { queues, change, central, crowded, rivals, rates }
    }

    /// The standing of an endpoint's `times`, which are `None` if it waits for an overloaded pool.
    pub(in crate::spans) fn standing(&self, endpoint: usize, times: Option<&[f64]>) -> Standing {
        match (self.weigh(endpoint, times), times) {
            (Err(reason), _) => Standing::Declined(self.decline(reason, endpoint, times)),
            (Ok(_), None) => Standing::Overloaded,
            (Ok(mut others), Some(times)) => {
                // Each pass is one way in which calls could have gone to the replicas.
                let drawn = self.central.filter(|it| it.passes > 1 && !self.change.is_empty());
                if let Some(Replayed { times, passes, .. }) = drawn {
                    let pass = |at: usize| {
                        Vec::from_iter(times[endpoint][at..].iter().step_by(*passes).copied())
                    };
                    others.extend((0..*passes).map(|at| Summary::of(&pass(at))));
                }
                Standing::Within(summary::range(times, &others))
            }
        }
    }

    /// As [`standing`](Self::standing), for a caller that needs no range.
    pub(in crate::spans) fn objection(
        &self,
        endpoint: usize,
        times: Option<&[f64]>,
    ) -> Option<Decline> {
        Some(self.decline(self.weigh(endpoint, times).err()?, endpoint, times))
    }

    fn decline(&self, reason: Reason, endpoint: usize, times: Option<&[f64]>) -> Decline {
        let Queues { graph, found, is_doubted, .. } = self.queues;
        let is_guess =
            |&(at, _): &(u32, f64)| is_doubted[at as usize] && found[at as usize].pool.is_some();
        // Timeouts cut responses short, and a pool that is only a guess may err either way.
        let may_bound = matches!(
            reason,
            Reason::ThinSample { .. } | Reason::Unexplained { .. } | Reason::BeyondRecording { .. }
        ) && !graph.stations[endpoint].iter().any(is_guess);
        let times = times.filter(|_| may_bound).and_then(|it| Distribution::from_draws(it).ok());
        let bound = match times {
            Some(times) if self.change.only_strains() => Some(Bound::AtLeast(times)),
            Some(times) if self.change.only_eases() => Some(Bound::AtMost(times)),
            _ => None,
        };
        Decline { reason, bound }
    }

    /// What the other systems give, or why there is no answer.
    fn weigh(&self, endpoint: usize, times: Option<&[f64]>) -> Result<Vec<Summary>, Reason> {
        if self.change.is_empty() {
            return Ok(Vec::new());
        } else if let Some(seconds) = self.queues.limits.tail {
            return Err(Reason::TailSampled { seconds });
        }
        let Some(times) = times else { return self.weigh_overload(endpoint).map(|()| Vec::new()) };
        self.check_slowing(endpoint)?;
        self.check_timeouts(endpoint)?;
        let central = OnceCell::new();
        let central = || *central.get_or_init(|| Summary::of(times));
        let mut others = self.weigh_samples(endpoint, central)?;
        let pools = self.central.map_or(&[][..], |replayed| &replayed.pools);
        let mut awaited = self.queues.awaited(endpoint).filter_map(|at| pools.get(at)?.as_ref());
        if let Some(pool) = awaited.find(|pool| pool.near_capacity) {
            return Err(Reason::NearCapacity { service: pool.service.clone() });
        }
        for replayed in self.rates() {
            let other = Summary::of(&replayed.times[endpoint]);
            let pools = self.queues.awaited(endpoint).filter_map(|at| replayed.pools[at].as_ref());
            let busiest = pools.max_by(|a, b| a.utilisation.total_cmp(&b.utilisation));
            if let Some(pool) = busiest.filter(|_| other.ratio_to(central()) > EXTREME_RATIO) {
                return Err(Reason::NearCapacity { service: pool.service.clone() });
            }
            others.push(other);
        }
        for rival in self.rivals() {
            let other = Summary::of(&rival.times[endpoint]);
            let is_decisive = self.queues.overloads(rival, endpoint)
                || other.ratio_to(central()) > DECISIVE_RATIO;
            if let Some(reason) = self.pool_in_doubt(endpoint).filter(|_| is_decisive) {
                return Err(reason);
            }
            others.push(other);
        }
        if let Some(crowded) = self.crowded() {
            let other = Summary::of(&crowded.times[endpoint]);
            let is_deadlocked = crowded.usage.iter().any(|usage| usage.is_deadlocked);
            let is_slower = other.mean() > central().mean();
            let is_decisive =
                is_deadlocked || is_slower && other.ratio_to(central()) > EXTREME_RATIO;
            if let Some(reason) = self.most_crowded(crowded).filter(|_| is_decisive) {
                return Err(reason);
            }
            others.push(other);
        }
        Ok(others)
    }

    /// An overload stands if its pool is trusted, and no rival pool has room.
    fn weigh_overload(&self, endpoint: usize) -> Result<(), Reason> {
        let pools = self.central.map_or(&[][..], |replayed| &replayed.pools);
        let is_overloaded = |&at: &usize| pools[at].as_ref().is_some_and(|pool| pool.overloaded);
        let overloaded = || self.queues.awaited(endpoint).filter(is_overloaded);
        if overloaded().all(|at| self.queues.is_doubted[at])
            && let Some(at) = overloaded().next()
        {
            return Err(self.unexplained(self.queues.stations[at].service.clone()));
        }
        let has_room = self.rivals().iter().any(|rival| !self.queues.overloads(rival, endpoint));
        self.pool_in_doubt(endpoint).filter(|_| has_room).map_or(Ok(()), Err)
    }

    fn unexplained(&self, service: String) -> Reason {
        match self.queues.arrivals.sampled < 1.0 {
            true => Reason::ThinSample { service },
            false => Reason::Unexplained { service },
        }
    }

    fn check_slowing(&self, endpoint: usize) -> Result<(), Reason> {
        let Queues { limits, graph, .. } = self.queues;
        let mut slowing = limits.slowing.iter().zip(graph.variables.iter());
        let found = slowing.find(|(it, _)| {
            (it.endpoints.binary_search(&endpoint).is_ok() && self.change.touches(&it.beneath))
                || (self.change.load > 1.0 && it.suspected.binary_search(&endpoint).is_ok())
        });
        found.map_or(Ok(()), |(_, name)| Err(self.unexplained(name.clone())))
    }

    fn check_timeouts(&self, endpoint: usize) -> Result<(), Reason> {
        for (at, timeout) in self.queues.limits.timeouts.iter().enumerate() {
            if timeout.endpoints.binary_search(&endpoint).is_err() {
                continue;
            }
            let recorded = timeout.timed_out as f64 / timeout.calls as f64;
            let replayed = self.central.or_else(|| self.crowded());
            if (recorded >= OLD_TIMEOUTS && self.change.touches(&timeout.beneath))
                || replayed.is_some_and(|replayed| replayed.late[at] >= NEW_TIMEOUTS)
            {
                let (service, seconds) = (timeout.service.clone(), timeout.seconds);
                return Err(Reason::Timeouts { service, seconds });
            }
        }
        Ok(())
    }

    /// What the response time would be under the other pools that a sample leaves open.
    fn weigh_samples(
        &self,
        endpoint: usize,
        central: impl Fn() -> Summary,
    ) -> Result<Vec<Summary>, Reason> {
        let (queues, mut others) = (self.queues, Vec::new());
        if queues.arrivals.sampled < 1.0 {
            // A replay of a sample is long, which hides the chance in the sample itself.
            let formula = if self.central.is_some() { FORMULA_ERROR } else { 0.0 };
            let error = 1.0 + formula + RATE_ERRORS / queues.arrivals.traced.sqrt();
            others.extend([central().times(error), central().times(1.0 / error)]);
        }
        for &(at, calls) in queues.graph.stations[endpoint].iter().filter(|it| it.1 > 0.0) {
            let (station, found) = (&queues.stations[at as usize], &queues.found[at as usize]);
            let Some(traffic) = &found.sample else { continue };
            let (after, factor) =
                (queues.workers(at as usize, self.change), self.change.factor_of(&station.service));
            let lead = |today| traffic.changed_lead(today, after, self.change.load, factor);
            let modelled = found.layout.map(|layout| layout.workers);
            let is_trusted = modelled.is_some() && queues.arrivals.sampled >= THIN_SAMPLE;
            let open = match is_trusted {
                true => [modelled.map(|workers| workers + 1), modelled],
                false => [queues.tightest[at as usize], None],
            };
            for workers in open.into_iter().filter(|&workers| workers != modelled) {
                let share = calls * (lead(workers) - lead(modelled)) / central().mean();
                let is_decisive = !share.is_finite() || share.abs() > DECISIVE_SHARE;
                if is_decisive && !is_trusted && central().mean() > 0.0 {
                    return Err(Reason::ThinSample { service: station.service.clone() });
                }
                others.extend(share.is_finite().then(|| central().times((1.0 + share).max(0.0))));
            }
        }
        Ok(others)
    }

    fn pool_in_doubt(&self, endpoint: usize) -> Option<Reason> {
        let at =
            self.queues.awaited(endpoint).find(|&at| !self.queues.found[at].rivals.is_empty())?;
        Some(Reason::PoolInDoubt { service: self.queues.stations[at].service.clone() })
    }

    /// The supposed pool at which calls waited longest.
    fn most_crowded(&self, crowded: &Replayed) -> Option<Reason> {
        let Queues { found, stations, .. } = self.queues;
        let is_supposed = |&at: &usize| self.queues.workers(at, self.change).is_none();
        let peaks =
            (0..found.len()).filter(is_supposed).filter_map(|at| Some((at, found[at].peak?)));
        let waited = |at: usize| crowded.usage[at].waited;
        let (at, calls) = peaks.max_by(|a, b| waited(a.0).total_cmp(&waited(b.0)))?;
        Some(Reason::BeyondRecording { service: stations[at].service.clone(), calls })
    }

    fn crowded(&self) -> Option<&Replayed> {
        let crowded = self.crowded.get_or_init(|| {
            let layouts =
                self.queues.found.iter().map(|it| it.layout.or(it.peak.map(Layout::queue)));
            let has_timeouts = !self.queues.limits.timeouts.is_empty();
            let has_peaks = self.queues.found.iter().any(|found| found.peak.is_some());
            (!self.change.only_eases() && (has_peaks || has_timeouts))
                .then(|| self.queues.replay_with(layouts, self.change))
        });
        crowded.as_ref()
    }

    fn rates(&self) -> &[Replayed] {
        self.rates.get_or_init(|| {
            let arrivals = &self.queues.arrivals;
            // Under a change that only eases the pools, the rate matters little.
            if arrivals.sampled >= 1.0 || self.central.is_none() || self.change.only_eases() {
                return Vec::new();
            }
            let error = 1.0 + RATE_ERRORS / arrivals.traced.sqrt();
            let at = |load| self.queues.replay(&self.change.clone().load(load));
            vec![at(self.change.load / error), at(self.change.load * error)]
        })
    }

    fn rivals(&self) -> &[Replayed] {
        self.rivals.get_or_init(|| {
            let (found, mut replays) = (&self.queues.found, Vec::new());
            for direction in [-1.0, 1.0] {
                let layouts: Vec<_> = found.iter().map(|it| it.furthest_rival(direction)).collect();
                if layouts.iter().zip(found).any(|(layout, found)| *layout != found.layout) {
                    replays.push(self.queues.replay_with(layouts.into_iter(), self.change));
                }
            }
            replays
        })
    }
}
