//! Finds replicas that the spans do not tell apart, each with a queue inside the span.
//!
//! If each call's replica were known, its wait would follow as for one queue. A particle filter
//! keeps many guesses at the replicas of the open calls, and so gives the likelihood of a layout.
//! The density of the work is first that of the calls that found the service emptiest, and then
//! that of the work which the last pass left.

use super::likelihood::{Density, LEAST_GAIN, Likelihood};
use super::lineage::{Choice, Lineage};
use super::pool_fit::{PoolFit, RIVAL_GAIN};
use crate::math::ln;
use crate::random::Random;
use crate::spans::NONE;
use crate::spans::queues::layout::Layout;
use crate::spans::queues::pool::Balance;
use crate::spans::timing::quantiles;

pub(super) const MOST_REPLICAS: usize = 8;
/// Beyond this many different guesses, this many are drawn in proportion to their chances.
const MOST_GUESSES: usize = 48;
/// Guesses that have not agreed after this many choices are cut to one, to bound the memory.
const MOST_PENDING: usize = 1 << 19;
/// Layouts are compared on this many visits.
const COMPARED: usize = 2_000;
/// A guess has a bit for each open call, so a service must mostly have far fewer.
const MOST_OPEN: usize = 63;
/// The utilisations that are tried, going by the work of the calmest calls, which is too long.
const UTILISATIONS: [f64; 2] = [0.35, 1.3];
const CALMEST_SHARE: f64 = 0.15;
/// A pass is given up once it is this far behind no queue.
const HOPELESS: f64 = -40.0;
/// Layouts within this of the best get further passes.
const PROMISING: f64 = 25.0;
const FURTHER_PASSES: usize = 2;

/// For each replica, a bit for each open call that it has, the last to end in the lowest. Replicas
/// are alike, so they are kept in order, and guesses that differ only in their order are one.
type Calls = [u64; MOST_REPLICAS];

#[derive(Clone, Copy)]
struct Guess {
    calls: Calls,
    chance: f64,
    /// Its latest choice in the lineage.
    last: u32,
}

/// The likeliest layouts, if they beat no queue.
pub(super) fn find(likelihood: &Likelihood<'_>) -> Vec<PoolFit> {
    let list = &likelihood.visits.list;
    let open: Vec<_> = likelihood.visits.open_counts().collect();
    let [calm, busy] = quantiles(open.iter().map(|&open| open as f64), [CALMEST_SHARE, 0.95]);
    if busy > MOST_OPEN as f64 {
        return Vec::new();
    }
    let calmest = || (0..list.len()).filter(|&at| open[at] as f64 <= calm);
    let work = calmest().map(|at| list[at].length).sum::<f64>() / calmest().count() as f64;
    let offered = work * list.len() as f64 / (list[list.len() - 1].start - list[0].start);
    let filter =
        Filter { likelihood, plain: likelihood.density((0..list.len()).map(|at| (at, 0.0))) };
    let first_work = likelihood.density(calmest().map(|at| (at, 0.0)));

    let (mut tried, mut best) = (Vec::new(), LEAST_GAIN);
    for replicas in 2..=MOST_REPLICAS {
        let [most, fewest] =
            UTILISATIONS.map(|share| (offered / share / replicas as f64).min(busy));
        let mut best_here = f64::NEG_INFINITY;
        for workers in (fewest.ceil() as usize).max(1)..=most as usize {
            for balance in [Balance::Random, Balance::LeastConnections] {
                let layout = Layout { replicas, balance, ..Layout::queue(workers) };
                let fit = filter.pass(layout, &first_work, COMPARED);
                if let Some(fit) = fit.and_then(|fit| filter.again(&fit, COMPARED)) {
                    best_here = best_here.max(fit.gain);
                    tried.push(fit);
                }
            }
        }
        // A count of replicas that cannot divide the workers does badly, so one such is passed by.
        if replicas > 3 && best_here < best - PROMISING {
            break;
        }
        best = best.max(best_here);
    }
    tried.retain(|fit| fit.gain >= (best - PROMISING).max(LEAST_GAIN));
    for _ in 0..FURTHER_PASSES {
        tried = tried.iter().filter_map(|fit| filter.again(fit, COMPARED)).collect();
    }
    let best = tried.iter().map(|fit| fit.gain).fold(LEAST_GAIN, f64::max);
    let likely = tried.iter().filter(|fit| fit.gain >= best - RIVAL_GAIN);
    likely.filter_map(|fit| filter.again(fit, list.len())).collect()
}

struct Filter<'a> {
    likelihood: &'a Likelihood<'a>,
    /// The density of the times as they are.
    plain: Density,
}

impl Filter<'_> {
    fn again(&self, fit: &PoolFit, count: usize) -> Option<PoolFit> {
        let work = self.likelihood.density(fit.waits.iter().copied().enumerate());
        self.pass(fit.layout, &work, count)
    }

    /// The gain of the first `count` visits, and their waits in one history, drawn by its chance.
    fn pass(&self, layout: Layout, work: &Density, count: usize) -> Option<PoolFit> {
        let list = &self.likelihood.visits.list;
        let (mut random, mut lineage, mut gain) = (Random::new(0, 0), Lineage::default(), 0.0);
        let mut guesses = vec![Guess { calls: Calls::default(), chance: 1.0, last: NONE }];
        // The end and the position of each open call, the last to end first.
        let (mut open, mut ratios, mut next) = (Vec::<(f64, u32)>::new(), Vec::new(), Vec::new());
        for (at, visit) in list.iter().take(count).enumerate() {
            open.truncate(open.partition_point(|call| call.0 > visit.start).min(MOST_OPEN - 1));
            let still_open = (1_u64 << open.len()) - 1;
            for Guess { calls, .. } in &mut guesses {
                *calls = calls.map(|calls| calls & still_open);
                calls[..layout.replicas].sort_unstable();
            }
            thin(&mut guesses, &mut random);
            if guesses.len() == 1 || lineage.pending.len() > MOST_PENDING {
                let kept = draw(&guesses, &mut random);
                lineage.settle(kept.last);
                guesses = vec![Guess { chance: 1.0, last: NONE, ..kept }];
            }

            // A call waits for the end of one that is open, or for none, which comes last.
            let wait = |place: usize| open.get(place).map_or(0.0, |call| call.0 - visit.start);
            let ratio = |place| self.likelihood.ratio(at, wait(place), work, &self.plain);
            ratios.clear();
            ratios.extend((0..=open.len()).map(ratio));
            let end = visit.start + visit.length;
            let new_place = open.partition_point(|call| call.0 > end);
            for Guess { calls, chance, last } in guesses.drain(..) {
                let replicas = &calls[..layout.replicas];
                let most_open = match layout.balance {
                    Balance::LeastConnections => replicas.iter().map(|it| it.count_ones()).min(),
                    _ => None,
                };
                let may_get = |&at: &usize| most_open.is_none_or(|it| calls[at].count_ones() <= it);
                let chance = chance / (0..replicas.len()).filter(may_get).count() as f64;
                for replica in (0..replicas.len()).filter(may_get) {
                    let place = awaited_place(calls[replica], layout.workers).min(open.len());
                    let mate = open.get(calls[replica].trailing_zeros() as usize);
                    let (mate, wait) = (mate.map_or(NONE, |it| it.1), wait(place).min(visit.lead));
                    let last = lineage.push(Choice { previous: last, mate, wait });
                    let mut calls = calls.map(|calls| make_room(calls, new_place));
                    calls[replica] |= 1 << new_place;
                    next.push(Guess { calls, chance: chance * ratios[place], last });
                }
            }
            let total: f64 = next.iter().map(|guess| guess.chance).sum();
            gain += ln(total);
            if gain < HOPELESS {
                return None;
            }
            guesses.extend(next.drain(..).map(|it| Guess { chance: it.chance / total, ..it }));
            open.insert(new_place, (end, at as u32));
        }
        lineage.settle(draw(&guesses, &mut random).last);
        let mut fit =
            PoolFit::inside(layout, lineage.settled.iter().map(|it| it.wait).collect(), gain);
        if layout.balance == Balance::Random && count >= list.len() {
            let spans = list.iter().map(|visit| (visit.start, visit.start + visit.length));
            fit.labels = lineage.labels(spans, layout.replicas);
        }
        Some(fit)
    }
}

fn draw(guesses: &[Guess], random: &mut Random) -> Guess {
    guesses[random.pick(&Vec::from_iter(guesses.iter().map(|guess| guess.chance)))]
}

/// Joins equal guesses, whose chances sum to 1, and draws from them if too many are left.
fn thin(guesses: &mut Vec<Guess>, random: &mut Random) {
    guesses.sort_unstable_by_key(|guess| (guess.calls, guess.last));
    guesses.dedup_by(|later, first| {
        if later.calls != first.calls {
            return false;
        }
        first.chance += later.chance;
        if random.uniform() * first.chance < later.chance {
            first.last = later.last;
        }
        true
    });
    if guesses.len() <= MOST_GUESSES {
        return;
    }
    // Those above a share stay as they are, and each of the rest has its chance of a whole share.
    let (share, mut owed) = (1.0 / MOST_GUESSES as f64, random.uniform() / MOST_GUESSES as f64);
    guesses.retain_mut(|Guess { chance, .. }| {
        if *chance >= share {
            return true;
        }
        owed += std::mem::replace(chance, share);
        let is_drawn = owed >= share;
        owed -= if is_drawn { share } else { 0.0 };
        is_drawn
    });
}

/// The place of the call whose end frees one of `workers`; 64 if one is free already.
fn awaited_place(calls: u64, workers: usize) -> usize {
    (1..workers).fold(calls, |calls, _| calls & calls.wrapping_sub(1)).trailing_zeros() as usize
}

/// Moves the bits from `place` on up by one.
fn make_room(calls: u64, place: usize) -> u64 {
    let below = (1 << place) - 1;
    calls & below | (calls & !below) << 1
}
