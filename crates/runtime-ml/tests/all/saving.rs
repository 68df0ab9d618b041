use std::sync::LazyLock;

use predict_core::RuntimePredictor;
use predict_core::jobs::{Job, Seconds, Status};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use runtime_ml::boost::{BoostedTrees, BoosterParams};
use runtime_ml::evaluate::replay;
use runtime_ml::learned::{Learned, LearnedParams, RefitAtOnce};
use runtime_ml::live::Live;
use runtime_ml::{LoadError, Unwatched};

use crate::support::*;

/// Written by the first release: a predictor trained on `habits(0..260)`, with job "7" running.
const VERSION_1: &[u8] = include_bytes!("version-1.model");

fn habits(ids: std::ops::Range<u64>) -> Vec<Job> {
    let habit = |id: u64| {
        let (user, runtime) = [("ada", 300), ("bob", 7_000)][id as usize % 2];
        job(id, user, 4_000 * id as i64, runtime + (id as i64 * 7) % 20)
    };
    ids.map(habit).collect()
}

#[test]
fn a_model_of_version_1_opens_whole() {
    let mut live = Live::from_bytes(VERSION_1).unwrap();
    assert_eq!((live.time_zone.as_deref(), live.active_jobs()), (Some("Europe/Oslo"), 1));
    let forecasts = ["ada", "bob"]
        .map(|user| live.predictor().forecast(&job(0, user, 1_060_000, 1).submission).unwrap());
    assert_eq!(
        forecasts.map(|f| [f.mean(), f.median(), f.upper().unwrap()]),
        [[310.0; 3], [7_011.0, 7_013.0, 7_013.0]]
    );
    live.finish("7", Seconds::new(1_057_000), Status::Completed, None).unwrap();
    assert!(live.into_predictor().refit_task().is_some(), "its examples are kept");
}

#[test]
fn a_reloaded_predictor_goes_on_with_the_same_bits() {
    let jobs = workload(1_400);
    let trained = Learned::train(LearnedParams::default(), &jobs[..700], &mut Unwatched).unwrap();
    let reloaded = Learned::from_bytes(&trained.to_bytes()).unwrap();
    let [first, second] = [trained, reloaded]
        .map(|predictor| replay(&jobs[700..], &mut RefitAtOnce(predictor), &mut Unwatched));
    assert!(first.is_ok() && first == second);
}

#[test]
fn a_booster_is_saved_whole() {
    let (table, targets) = uniform(300, |x, y, _| x * y);
    let table =
        table.with_categories((0..300).map(|row| category(["a", "b"][row % 2])).collect()).unwrap();
    let model =
        BoosterParams::default().check().unwrap().fit(&table, &targets, &mut Unwatched).unwrap();
    let reloaded: BoostedTrees =
        postcard::from_bytes(&postcard::to_allocvec(&model).unwrap()).unwrap();
    assert_eq!(reloaded.predict(&table), model.predict(&table));
}

#[test]
fn other_cut_altered_and_newer_files_are_told_apart() {
    let refusal = |bytes: &[u8]| Live::from_bytes(bytes).unwrap_err();
    let changed = |index: usize, byte: u8| {
        let mut bytes = VERSION_1.to_vec();
        bytes[index] ^= byte;
        refusal(&bytes)
    };
    assert_eq!(
        [refusal(b""), refusal(b"; MaxProcs: 64\n")],
        [LoadError::NotAModel, LoadError::NotAModel]
    );
    for length in [8, 19, 20, 23, VERSION_1.len() - 1] {
        assert!(matches!(refusal(&VERSION_1[..length]), LoadError::Cut { .. }));
    }
    assert_eq!(changed(5_000, 1), LoadError::Damaged);
    assert_eq!(refusal(&[VERSION_1, b"\n"].concat()), LoadError::Damaged);
    assert!(matches!(changed(9, 1), LoadError::Newer { found: 257, .. }));
}

/// The places in the file that are not among the examples, which are nearly all of it.
static PLACES: LazyLock<Vec<usize>> =
    LazyLock::new(|| (20..3_000).chain(VERSION_1.len() - 60_000..VERSION_1.len() - 4).collect());

proptest! {
    #![proptest_config(ProptestConfig { cases: 400, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Default::default() })]

    #[test]
    fn no_content_with_a_right_checksum_panics(
        changes in prop::collection::vec((any::<prop::sample::Index>(), prop::sample::select(vec![0_u8, 1, 0x7f, 0x80, 0xff]), 1..5_usize), 1..4),
    ) {
        let mut bytes = VERSION_1[..VERSION_1.len() - 4].to_vec();
        for (place, byte, count) in changes {
            bytes.iter_mut().skip(*place.get(&PLACES)).take(count).for_each(|old| *old = byte);
        }
        bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
        if let Ok(live) = Live::from_bytes(&bytes) {
            let _ = live.revise("7", Seconds::new(1_060_000));
            let forecasts = replay(&habits(270..274), &mut live.into_predictor(), &mut Unwatched).unwrap();
            prop_assert!(forecasts.iter().flatten().all(|forecast| forecast.median() >= 1.0));
        }
    }
}
