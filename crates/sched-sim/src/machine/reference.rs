//! The choice of nodes, and of times on them, against the same steps taken one by one.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::Range;

use predict_core::jobs::{Job, Requested, Seconds};
use rand::SeedableRng;
use rand_pcg::Pcg64Mcg;

use super::selection::{Need, Offer, placement_on, select};
use super::{CPUS, Calendar, Demand, Layout, NodeSet, Occupancy, Placement};
use crate::policy::Backfilling;
use crate::testing::{crowded_log, some_of, uneven_machine};
use crate::{Settings, Simulation};

fn offer_of(layout: &Layout, occupancy: &Occupancy, demand: &Demand, first: u32) -> Offer {
    let (group, is_open) = (layout.group(first), occupancy.free(first, CPUS) > 0);
    let cpus = if is_open { demand.offer(group, occupancy.row(first)) } else { 0 };
    Offer { first, count: 1, cpus, weight: group.weight }
}

/// Also says how many sizes of offer had to be left out.
fn plainly(
    layout: &Layout,
    occupancy: &Occupancy,
    demand: &Demand,
    among: &NodeSet,
) -> Option<(Placement, usize)> {
    let mut offers =
        Vec::from_iter(among.iter().map(|node| offer_of(layout, occupancy, demand, node)));
    for left_out in 0.. {
        let floor = if left_out == 0 { 0 } else { offers.iter().map(|offer| offer.cpus).min()? };
        offers.retain(|offer| offer.cpus > floor);
        match run_by_run(layout, demand, &offers) {
            None if demand.nodes.is_some() => {}
            placement => return Some((placement?, left_out)),
        }
    }
    None
}

fn run_by_run(layout: &Layout, demand: &Demand, offers: &[Offer]) -> Option<Placement> {
    let follows = |a: &Offer, b: &Offer| a.first + 1 == b.first && a.weight == b.weight;
    let mut runs: Vec<&[Offer]> = offers.chunk_by(follows).collect();
    let (mut need, mut taken) = (Need::of(demand), Vec::new());
    while need.wants_more() {
        let rank = |&at: &usize| {
            let cpus: u32 = runs[at].iter().map(|offer| offer.cpus).sum();
            let is_enough = cpus >= need.cpus && runs[at].len() as u32 >= need.nodes.unwrap_or(0);
            (runs[at][0].weight, !is_enough, is_enough.then_some(cpus), Reverse(cpus))
        };
        let run = runs.remove((0..runs.len()).min_by_key(rank)?);
        let alone =
            run.iter().filter(|offer| offer.cpus >= need.cpus && need.nodes.unwrap_or(1) == 1);
        for offer in alone.min_by_key(|offer| offer.cpus).map_or(run, std::slice::from_ref) {
            need.take(layout, demand, *offer, |_, _| {});
            taken.push(offer);
        }
    }
    placement_on(layout, demand, taken)
}

#[test]
fn the_short_cuts_change_no_placement() {
    let (mut retried, mut repeated) = (0, 0);
    for seed in 0..12 {
        let random = &mut Pcg64Mcg::seed_from_u64(seed);
        let (settings, jobs) = (Settings::on(uneven_machine(random)), crowded_log(random, 300));
        let mut simulation =
            Simulation::new(&jobs, settings, Backfilling::fcfs(), Requested).unwrap();
        while simulation.step().unwrap().is_some() {
            let nodes = simulation.cluster().nodes.as_deref().unwrap();
            let (layout, occupancy) = (nodes.layout(), &nodes.occupancy);
            for demand in nodes.shapes.iter().map(|shape| &shape.demand).step_by(9) {
                let among = some_of(demand.area(layout), random);
                let placement = occupancy.place(layout, demand, &among);
                assert_eq!(occupancy.fits(layout, demand, &among), placement.is_some());
                if demand.named().is_none()
                    && let Some((plain, left_out)) = plainly(layout, occupancy, demand, &among)
                {
                    assert_eq!(placement.as_ref(), Some(&plain), "seed {seed}: {demand:?}");
                    retried += usize::from(left_out > 1);
                }
                let (Some(placement), mut after) = (placement, occupancy.clone()) else { continue };
                after.occupy(layout, demand, &placement);
                if after.takes_another(layout, demand, &placement) {
                    assert_eq!(after.place(layout, demand, &among), Some(placement));
                    repeated += 1;
                }
            }
        }
    }
    assert!(retried > 500 && repeated > 500, "{retried} {repeated}");
}

#[test]
fn the_calendar_finds_the_first_end_after_which_a_job_has_room_throughout() {
    for seed in 0..3 {
        let random = &mut Pcg64Mcg::seed_from_u64(seed);
        let mut nodes = uneven_machine(random).idle_at(Seconds::ZERO);
        let jobs = crowded_log(random, 220);
        let class = |job: &Job| Some((nodes.classify(&job.submission).ok()?, job.outcome.runtime));
        let jobs: Vec<_> = jobs.iter().filter_map(class).collect();
        let (layout, mut planned) = (nodes.layout(), Vec::<(Range<Seconds>, _, Placement)>::new());
        let mut calendar = Calendar::new(layout, Seconds::ZERO);
        // What is free from each start and end on.
        let mut moments = BTreeMap::from([(Seconds::ZERO, Occupancy::new(layout))]);
        for (class, length) in jobs {
            let demand = nodes.demand(class);
            let plain = moments.keys().find_map(|&start| {
                let offer = |first| {
                    let during = moments.range(start..start + length);
                    during
                        .map(|(_, then)| offer_of(layout, then, demand, first))
                        .min_by_key(|it| it.cpus)
                };
                let offers =
                    demand.area(layout).iter().filter_map(offer).filter(|offer| offer.cpus > 0);
                Some((start, select(layout, demand, &mut offers.collect())?))
            });
            let (start, placement) = plain.unwrap();
            let earliest = |before| calendar.earliest(layout, &[], demand, [length; 2], before);
            assert_eq!(earliest(start), None);
            assert_eq!(earliest(start + Seconds::ONE), Some((start, placement.clone())));

            calendar.take(layout, demand, &placement, start..start + length);
            planned.push((start..start + length, demand, placement));
            moments.insert(start + length, Occupancy::new(layout));
            for (time, then) in &mut moments {
                *then = Occupancy::new(layout);
                let running = planned.iter().filter(|job| job.0.contains(time));
                running.for_each(|(_, demand, placement)| then.occupy(layout, demand, placement));
            }
        }
        assert!(planned.iter().any(|job| job.0.start > Seconds::ZERO));
    }
}
