//! Ranks the services by what scaling each would gain, through the pools.

use std::collections::BTreeMap;

use super::{EndpointModel, equally_likely};
use crate::Result;
use crate::kert::{Opportunity, best_first, check_factor};
use crate::parallel::map_range;
use crate::spans::queues::Doubts;
use crate::spans::{Change, Decline};

/// One endpoint's services.
#[derive(Debug, Default)]
pub(in crate::spans) struct Ranking {
    /// The largest gain first.
    pub(in crate::spans) ranked: Vec<Opportunity>,
    /// Those whose gain the traces do not settle, in order of name.
    pub(in crate::spans) declined: Vec<(String, Decline)>,
}

/// The ranking of each of `endpoints`, which are of one model, with one joint replay a service.
pub(in crate::spans) fn rank_together(
    endpoints: &[&EndpointModel],
    change: &Change,
    factor: f64,
) -> Result<Vec<Ranking>> {
    check_factor(&endpoints[0].services[0], factor)?;
    endpoints.iter().try_for_each(|endpoint| endpoint.check_size(2.0))?;
    let mut users = BTreeMap::<_, Vec<_>>::new();
    for (at, endpoint) in endpoints.iter().enumerate() {
        for alone in endpoint.rank_alone(&change.factors(&endpoint.services), factor) {
            users.entry(alone.service.clone()).or_default().push((at, alone));
        }
    }
    let (queues, users) = (&endpoints[0].queues, Vec::from_iter(users));
    let is_pooled: Vec<_> = endpoints.iter().map(|endpoint| endpoint.is_pooled(change)).collect();
    let before = is_pooled.contains(&true).then(|| queues.replay(change));
    let found = map_range(users.len(), |service| {
        let (service, users) = &users[service];
        let change = change.clone().scale(service, factor);
        let after = users.iter().any(|user| is_pooled[user.0]).then(|| queues.replay(&change));
        let doubts = Doubts::new(queues, &change, after.as_ref());
        let judge = |(at, alone): &(usize, Opportunity)| {
            let (endpoint, position) = (endpoints[*at], endpoints[*at].position);
            let Some((before, after)) =
                before.as_ref().zip(after.as_ref()).filter(|_| is_pooled[*at])
            else {
                let times = Vec::from_iter(alone.response.values());
                return doubts
                    .objection(position, Some(&times))
                    .map_or(Ok(Some(alone.clone())), Err);
            };
            let after = queues.responses(after, position);
            if let Some(decline) = doubts.objection(position, after) {
                return Err(decline);
            }
            let before = queues.responses(before, position);
            Ok(after.map(|after| through_pools(endpoint, alone, before, after)))
        };
        users.iter().map(|user| (user.0, service, judge(user))).collect::<Vec<_>>()
    });
    let mut rankings = Vec::from_iter(endpoints.iter().map(|_| Ranking::default()));
    for (at, service, judged) in found.into_iter().flatten() {
        match judged {
            Ok(opportunity) => rankings[at].ranked.extend(opportunity),
            Err(decline) => rankings[at].declined.push((service.clone(), decline)),
        }
    }
    for (ranking, endpoint) in rankings.iter_mut().zip(endpoints) {
        // Equal gains stay in the order of the workflow.
        ranking.ranked.sort_by_key(|it| endpoint.services.position(&it.service));
        ranking.ranked = best_first(std::mem::take(&mut ranking.ranked));
    }
    Ok(rankings)
}

/// If the endpoint is overloaded `before`, the gain is from the measured times.
fn through_pools(
    endpoint: &EndpointModel,
    alone: &Opportunity,
    before: Option<&[f64]>,
    after: &[f64],
) -> Opportunity {
    let gains = match before {
        Some(before) => equally_likely(before.iter().zip(after).map(|(old, new)| old - new)),
        None => {
            let measured = endpoint.measured().mean();
            equally_likely(after.iter().map(|new| measured - new))
        }
    };
    Opportunity {
        service: alone.service.clone(),
        gain: gains.mean(),
        gain_error: gains.mean_error(),
        critical: alone.critical,
        critical_share: alone.critical_share,
        response: equally_likely(after.iter().copied()),
    }
}
