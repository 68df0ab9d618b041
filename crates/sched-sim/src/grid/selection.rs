use std::fmt;

use predict_core::Predictor;
use predict_core::sites::{Criterion, Probe, SiteProfiles};
use rand::seq::SliceRandom;
use rand_pcg::Pcg64;

use super::site::Site;
use super::{Error, Experiment, STEP};

/// A site is stale, and is not chosen, after this many failed probes in a row.
const FAILED_PROBES: u32 = 2;

/// A way of choosing the sites that get a bag.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Strategy {
    /// The most free cores, as predicted from probes.
    PredictedCores,
    /// The shortest response time, as predicted from probes.
    PredictedTime,
    /// The most free cores, as the information service last saw them.
    InformationService,
    /// Any sites.
    Random,
}

impl Strategy {
    /// The paper's four.
    pub const ALL: [Self; 4] =
        [Self::PredictedCores, Self::PredictedTime, Self::InformationService, Self::Random];
}

impl fmt::Display for Strategy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::PredictedCores => "predicted cores",
            Self::PredictedTime => "predicted time",
            Self::InformationService => "information service",
            Self::Random => "random",
        })
    }
}

/// What the probes and the information service say when the bag is submitted.
pub(super) struct Knowledge<P> {
    profiles: SiteProfiles<usize, P>,
    /// The free cores of each site that was up.
    advertised: Vec<Option<u32>>,
    now: u32,
}

impl<P: Predictor + Clone> Knowledge<P> {
    /// Uses nothing about `sites` from after the time of submission.
    pub(super) fn gather(
        sites: &[Site],
        experiment: &Experiment,
        predictor: &P,
        random: &mut Pcg64,
    ) -> Result<Self, Error> {
        let (now, interval) = (experiment.history, experiment.probe_interval);
        let mut profiles = SiteProfiles::new(predictor.clone(), (FAILED_PROBES * interval).into())?;
        for rounds_ago in (1..=now / interval).rev() {
            let sent = now - rounds_ago * interval;
            for (name, site) in sites.iter().enumerate() {
                profiles.record(name, sent.into(), &probe(site, sent, sent + interval, random))?;
            }
        }
        let states = sites.iter().map(|site| site.at(now - experiment.information_age));
        let advertised = states.map(|state| state.is_up.then_some(state.free_cores)).collect();
        Ok(Self { profiles, advertised, now })
    }

    /// At most `count` sites, best first.
    pub(super) fn choose(
        &self,
        strategy: Strategy,
        count: usize,
        random: &mut Pcg64,
    ) -> Result<Vec<usize>, Error> {
        let predicted = |criterion| -> Result<Vec<usize>, Error> {
            let top = self.profiles.top(count, criterion, self.now.into())?;
            Ok(top.iter().map(|ranked| *ranked.site).collect())
        };
        let mut sites: Vec<usize> = (0..self.advertised.len()).collect();
        match strategy {
            Strategy::PredictedCores => return predicted(Criterion::FreeCores),
            Strategy::PredictedTime => return predicted(Criterion::ResponseTime),
            Strategy::InformationService => {
                sites.retain(|&site| self.advertised[site].is_some());
                sites.sort_by_key(|&site| std::cmp::Reverse(self.advertised[site]));
            }
            Strategy::Random => sites.shuffle(random),
        }
        sites.truncate(count);
        Ok(sites)
    }
}

/// An empty task that waits for a free core, counts the others, and must be back before `timeout`.
fn probe(site: &Site, sent: u32, timeout: u32, random: &mut Pcg64) -> Probe {
    let mut chances = (sent..timeout).step_by(STEP as usize);
    let Some(start) = chances.find(|&time| site.at(time).free_cores > 0) else {
        return Probe { free_cores: Some(0.0), ..Probe::FAILED };
    };
    match site.attempt(start, 0, random) {
        (end, true) if end < timeout => Probe {
            free_cores: Some(site.at(start).free_cores.into()),
            queue_wait: Some((start - sent).into()),
            response_time: Some((end - sent).into()),
            failed: false,
        },
        _ => Probe::FAILED,
    }
}

#[cfg(test)]
mod tests {
    use predict_core::series::LastValue;

    use super::super::random::{Purpose, stream};
    use super::super::site::State;
    use super::*;

    fn site(state_at: impl Fn(u32) -> (u32, f32, bool)) -> Site {
        let states = (0..2000).map(|step| state_at(step * STEP));
        let state = |(free_cores, overhead, is_up)| State { free_cores, overhead, is_up };
        Site { states: states.map(state).collect(), loss: 0.0 }
    }

    #[test]
    fn each_strategy_sees_its_own_part_of_the_past_and_none_of_the_future() {
        let experiment = Experiment::default();
        let now = experiment.history;
        let sites = [
            site(|time| (900, 30.0, time < now - 1800)),
            site(|_| (500, 60.0, true)),
            site(|_| (10, 2.0, true)),
            site(|time| if time < now { (5, 90.0, true) } else { (5000, 1.0, true) }),
        ];
        let random = &mut stream(0, 0, Purpose::Probes);
        let knowledge = Knowledge::gather(&sites, &experiment, &LastValue::new(), random).unwrap();
        let mut choose = |strategy| knowledge.choose(strategy, 4, random).unwrap();
        assert_eq!(choose(Strategy::PredictedCores), [1, 2, 3]);
        assert_eq!(choose(Strategy::PredictedTime), [2, 1, 3]);
        assert_eq!(choose(Strategy::InformationService), [0, 1, 2, 3]);
    }
}
