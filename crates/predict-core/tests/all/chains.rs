//! The operations on a forecast, many times in a row.

use predict_core::Probability;
use predict_core::jobs::{Forecast, Seconds};
use rand::{Rng, SeedableRng};
use rand_pcg::Pcg64Mcg;

const LEVELS: [f64; 9] = [0.01, 0.05, 0.15, 0.4, 0.5, 0.6, 0.8, 0.9, 0.99];
const DRAWS: usize = 4_000;

fn new(mean: f64, median: f64, upper: f64) -> Forecast {
    Forecast::new(mean, median, upper).unwrap()
}

fn at(forecast: &Forecast, level: f64) -> f64 {
    forecast.quantile(Probability::new(level).unwrap())
}

fn chain(terms: &[Forecast]) -> Forecast {
    terms[1..].iter().fold(terms[0], |sum, term| sum.followed_by(term))
}

fn in_pairs(terms: &[Forecast]) -> Forecast {
    match terms.split_at(terms.len() / 2) {
        ([], rest) => rest[0],
        (first, rest) => in_pairs(first).followed_by(&in_pairs(rest)),
    }
}

/// The most by which the share of sampled sums below a quantile differs from its level, whether the
/// terms are added forwards, backwards or in pairs.
fn miss(terms: &[Forecast]) -> f64 {
    let mut random = Pcg64Mcg::seed_from_u64(7);
    let mut draw = |term| at(term, random.random_range(1e-9..1.0));
    let sums: Vec<f64> = (0..DRAWS).map(|_| terms.iter().map(&mut draw).sum()).collect();
    let backwards: Vec<_> = terms.iter().rev().copied().collect();
    let mean: f64 = terms.iter().map(Forecast::mean).sum();
    let mut most = 0.0_f64;
    for total in [chain(terms), chain(&backwards), in_pairs(terms)] {
        assert!((total.mean() - mean).abs() <= 1e-12 * mean, "{} for {mean}", total.mean());
        for level in LEVELS {
            let quantile = at(&total, level);
            let below = sums.iter().filter(|&&sum| sum <= quantile).count();
            most = most.max((below as f64 / DRAWS as f64 - level).abs());
        }
    }
    most
}

#[test]
fn a_chain_of_like_terms_agrees_with_sampling() {
    // Usual, nearly certain, wide, with a rare long run, and with a mean that is out of reach.
    let terms = [
        new(100.0, 80.0, 200.0),
        new(3_600.0, 3_600.0, 3_610.0),
        new(900.0, 60.0, 2_000.0),
        new(1_000.0, 80.0, 200.0),
        new(10.0, 80.0, 200.0),
        new(0.002, 0.001, 0.004),
    ];
    for term in terms {
        // Sampling alone misses by up to 0.02. Where a few rare long runs decide the sum, it has
        // several humps, which a curve of eight stretches smooths.
        let humped = if term.mean() > 10.0 * term.median() { 0.07 } else { 0.03 };
        for (length, most) in [(2, 0.03), (10, humped), (40, humped), (100, humped), (1_000, 0.03)]
        {
            let miss = miss(&vec![term; length]);
            assert!(miss < most, "{length} of {term:?}: {miss}");
        }
    }
}

#[test]
fn a_chain_of_unlike_terms_agrees_with_sampling() {
    let mut random = Pcg64Mcg::seed_from_u64(3);
    for length in [2, 5, 30, 1_000] {
        for _ in 0..3 {
            let mut term = |_| {
                let median = random.random_range(0.0..8.0_f64).exp();
                let ratio = random.random_range(1.0..4.0_f64);
                match random.random_range(0..4) {
                    0 => Forecast::point(median).unwrap(),
                    _ => new(median * ratio.sqrt(), median, median * ratio),
                }
            };
            let mut terms: Vec<_> = (0..length).map(&mut term).collect();
            terms.push(new(100.0, 80.0, 200.0));
            let miss = miss(&terms);
            assert!(miss < 0.03, "{length}: {miss}");
        }
    }
}

#[test]
fn one_long_wait_keeps_its_shape_under_many_short_jobs() {
    for wait in [new(1e4, 8e3, 2e4), new(1e6, 8e5, 2e6), new(1e5, 1e3, 1e5)] {
        let mut terms = vec![new(100.0, 80.0, 200.0); 1_000];
        terms[0] = wait;
        let miss = miss(&terms);
        assert!(miss < 0.03, "{wait:?}: {miss}");
    }
}

#[test]
fn certain_times_only_move_a_forecast() {
    let first = new(100.0, 80.0, 200.0);
    let step = Forecast::point(0.25).unwrap();
    let followed = (0..1_000).fold(first, |sum, _| step.followed_by(&sum));
    let after = (0..1_000).fold(first, |sum, _| sum.after(Seconds::from_millis(250)));
    let flat = (0..1_000).fold(first, |sum, _| sum.followed_by(&new(0.25, 0.25, 0.25)));
    for moved in [followed, after, flat] {
        assert_eq!(moved.mean(), 350.0);
        assert!((moved.median() - 330.0).abs() < 0.01, "{moved:?}");
        assert!((moved.upper().unwrap() - 450.0).abs() < 0.01, "{moved:?}");
    }
    for level in LEVELS {
        assert!((at(&followed, level) - at(&first, level) - 250.0).abs() < 0.01);
        assert!((at(&after, level) - at(&first, level) - 250.0).abs() < 0.01);
    }
}

#[test]
fn only_the_last_leaning_counts() {
    let first = new(100.0, 80.0, 200.0);
    let levels = (0..1_000).map(|step| Probability::new(LEVELS[step % 9]).unwrap());
    let leaned = levels.fold(first, Forecast::leaning_to);
    let wary = Probability::new(0.7).unwrap();
    assert_eq!(leaned.leaning_to(wary), first.leaning_to(wary));
    assert_eq!(leaned.leaning_to(Probability::P50), first);
}

#[test]
fn only_the_latest_bound_counts_and_no_quantile_gets_earlier() {
    let usual = new(100.0, 80.0, 200.0);
    let wary = usual.leaning_to(Probability::new(0.7).unwrap());
    for first in [usual, wary, chain(&[usual; 3]), Forecast::point(80.0).unwrap()] {
        let other = |step: u32| new(f64::from(step), f64::from(step), 2.0 * f64::from(step));
        let stepwise = (1..=1_000).fold(first, |all, step| all.with_later_bound(&other(step)));
        let at_once = first.with_later_bound(&other(1_000));
        assert_eq!((stepwise.median(), stepwise.upper()), (first.median(), Some(2_000.0)));
        assert!((stepwise.mean() - at_once.mean()).abs() < 0.01);
        for level in LEVELS {
            assert!((at(&stepwise, level) - at(&at_once, level)).abs() < 0.01);
            assert!(at(&stepwise, level) >= at(&first, level) - 0.01);
        }
    }
}

#[test]
fn sums_of_extreme_forecasts_stay_finite_and_ordered() {
    let at_level = |level| {
        let bound = (Probability::new(level).unwrap(), 50.0);
        Forecast::from_quantiles(9.0, [0.0, 0.0, 0.0, 0.0, 5.0, 90.0], bound, 1e3).unwrap()
    };
    let terms = [
        new(0.0, 0.0, 0.0),
        new(5.0, 0.0, 1e9),
        new(1e-300, 1e-300, 1e-290),
        new(f64::MAX, f64::MAX, f64::MAX),
        new(f64::MAX, 1.0, 2.0),
        Forecast::point(f64::MAX).unwrap(),
        at_level(0.5),
        at_level(0.85),
        at_level(0.999),
    ];
    for first in terms {
        for next in terms {
            let mut sum = first;
            for _ in 0..30 {
                sum = sum.followed_by(&next);
                let quantiles = LEVELS.map(|level| at(&sum, level));
                let upper = sum.upper().unwrap_or(sum.median());
                let figures = quantiles.into_iter().chain([sum.mean(), sum.median(), upper]);
                assert!(figures.into_iter().all(|f| f.is_finite() && f >= 0.0), "{sum:?}");
                assert!(quantiles.is_sorted() && upper >= sum.median(), "{sum:?}");
            }
        }
    }
}
