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

/// Written by the first release's `predict --state`, with a job "waiting", one "running" and one
/// "requeued". Its users ask for GPUs and memory.
const VERSION_1_STATE: &[u8] = include_bytes!("version-1.state");

/// Written by `predict --state` as version 2 was fixed, after 270 jobs on a machine that runs one at
/// a time. It has trees of runtimes and of waits, and the jobs "running", "waiting", "held" and
/// "after". The runtimes of the user "cy" follow an attribute.
const VERSION_2_STATE: &[u8] = include_bytes!("version-2.state");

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
    // What that release forecast.
    for (forecast, then) in forecasts.into_iter().zip([310.0, 7_013.0]) {
        let figures = [forecast.mean(), forecast.median(), forecast.upper().unwrap()];
        assert!(figures.iter().all(|figure| (figure / then - 1.0).abs() < 0.06), "{figures:?}");
    }
    let running = predict_core::jobs::Dependency::after_end(live.job_id("7").unwrap());
    let dependent = job(0, "ada", 1_056_000, 1).submission.with_dependency(running);
    assert_eq!(live.wait_if_submitted(&dependent), predict_core::jobs::Wait::After(running.job));
    live.finish("7", Seconds::new(1_057_000), Status::Completed, None).unwrap();
    assert!(live.into_predictor().refit_task().is_some(), "its examples are kept");
}

#[cfg(feature = "protocol")]
#[test]
fn a_state_of_version_1_goes_on_as_the_first_release_did() {
    use runtime_ml::protocol::{Refits, Server, TimeZone};

    let migrated = Live::from_bytes(VERSION_1_STATE).unwrap();
    let saved_again = Live::from_bytes(&migrated.to_bytes()).unwrap();
    for live in [migrated, saved_again] {
        let params = live.predictor().params();
        assert_eq!((live.active_jobs(), params.level.get(), params.window), (3, 0.8, 600));
        let oslo_in_winter = TimeZone::fixed(jiff::tz::offset(1));
        let mut server = Server::new(live, oslo_in_winter, Refits::AtOnce);
        // Events, each followed by that release's reply.
        let lines: Vec<&str> = include_str!("version-1.state.jsonl").lines().collect();
        for [event, reply] in lines.as_chunks().0 {
            let found = server.answer(event.as_bytes(), Seconds::ZERO).to_string();
            let [found, then] =
                [&*found, reply].map(|text| text.parse::<serde_json::Value>().unwrap());
            assert!(
                ["id", "ok", "error"].iter().all(|&field| found[field] == then[field]),
                "{found}"
            );
            if let Some(then) = then["median"].as_f64() {
                assert!(
                    (found["median"].as_f64().unwrap() / then).ln().abs() < 0.25,
                    "{found} {then}"
                );
            }
        }
        assert_eq!(server.live().active_jobs(), 1);
    }
}

#[test]
fn a_state_of_version_2_opens_whole() {
    use predict_core::jobs::{JobId, Submission, Wait};

    let mut live = Live::from_bytes(VERSION_2_STATE).unwrap();
    let now = Seconds::new(1_700_408_100);
    assert_eq!(
        (live.active_jobs(), live.running_jobs(), live.predictor().params().window),
        (4, 1, 500)
    );
    assert_eq!(live.tally().finished, 270);
    assert_eq!(live.wait("held", now), Ok(Wait::Held));
    assert_eq!(live.wait("after", now), Ok(Wait::After(live.job_id("running").unwrap())));
    let wait = live.wait("waiting", now).unwrap().forecast().unwrap();
    assert!((250.0..700.0).contains(&wait.median()), "{wait:?}");
    for size in [1.0, 8.0] {
        let build = Submission::new(JobId(0), now, 1).with_user("cy").with_name("build");
        let build = build.with_attribute("size", size).with_attribute("compiler", "cc");
        assert!((live.predictor().forecast(&build).unwrap().median() / size - 0.25).abs() < 0.02);
    }
    live.finish("running", now, Status::Completed, None).unwrap();
    assert!(live.wait("after", now).unwrap().forecast().is_some());
    assert!(live.into_predictor().refit_task().is_some(), "its examples are kept");
}

#[test]
fn saving_gives_version_2_and_the_same_bytes_each_time() {
    let bytes = Live::from_bytes(VERSION_1_STATE).unwrap().to_bytes();
    assert_eq!(bytes[8..12], 2_u32.to_le_bytes());
    assert_eq!(Live::from_bytes(&bytes).unwrap().to_bytes(), bytes);
}

#[test]
fn a_field_that_a_later_release_adds_is_passed_over() {
    let bytes = Live::from_bytes(VERSION_1_STATE).unwrap().to_bytes();
    let mut later = bytes[..bytes.len() - 4].to_vec();
    // The body is a MessagePack map whose first byte holds its length: add `"later": [1, 2]`.
    later[20] += 1;
    later.extend(b"\xa5later\x92\x01\x02");
    let length = later.len() as u64 + 4;
    later[12..20].copy_from_slice(&length.to_le_bytes());
    later.extend(crc32fast::hash(&later).to_le_bytes());
    assert_eq!(Live::from_bytes(&later).unwrap().to_bytes(), bytes);
}

#[test]
fn a_predictor_can_be_part_of_what_serde_saves() {
    let live = Live::from_bytes(VERSION_1_STATE).unwrap();
    let (_, reloaded): (u8, Live) =
        serde_json::from_str(&serde_json::to_string(&(1, &live)).unwrap()).unwrap();
    assert_eq!(reloaded.to_bytes(), live.to_bytes());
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
    let (table, mut targets) = uniform(300, |x, y, _| x * y);
    // Missing values that matter give an infinite border, which JSON cannot hold as a number.
    let gaps = (0..300).map(|row| if row % 3 == 0 { f32::NAN } else { 1.0 });
    targets.iter_mut().step_by(3).for_each(|target| *target += 5.0);
    let users = (0..300).map(|row| category(["a", "b"][row % 2]));
    let table =
        table.with_numbers(gaps.collect()).unwrap().with_categories(users.collect()).unwrap();
    let model =
        BoosterParams::default().check().unwrap().fit(&table, &targets, &mut Unwatched).unwrap();

    let json = serde_json::to_string(&model).unwrap();
    assert!(json.contains(r#""border":null"#));
    let binary = postcard::to_allocvec(&model).unwrap();
    let reloaded: [BoostedTrees; 2] =
        [serde_json::from_str(&json).unwrap(), postcard::from_bytes(&binary).unwrap()];
    for reloaded in reloaded {
        assert_eq!(reloaded.predict(&table), model.predict(&table));
    }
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

/// The same model in each version, with its places that are not among the examples, which are
/// nearly all of it.
static FILES: LazyLock<[(Vec<u8>, Vec<usize>); 2]> = LazyLock::new(|| {
    [VERSION_1.to_vec(), Live::from_bytes(VERSION_1).unwrap().to_bytes()].map(|bytes| {
        let places = (20..12_000).chain(bytes.len() - 70_000..bytes.len() - 4).collect();
        (bytes, places)
    })
});

proptest! {
    #![proptest_config(ProptestConfig { cases: 800, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Default::default() })]

    #[test]
    fn no_content_with_a_right_checksum_panics(
        version in 0..2_usize,
        changes in prop::collection::vec((any::<prop::sample::Index>(), prop::sample::select(vec![0_u8, 1, 0x7f, 0x80, 0xff]), 1..5_usize), 1..4),
    ) {
        let (file, places) = &FILES[version];
        let mut bytes = file[..file.len() - 4].to_vec();
        for (place, byte, count) in changes {
            bytes.iter_mut().skip(*place.get(places)).take(count).for_each(|old| *old = byte);
        }
        bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
        if let Ok(live) = Live::from_bytes(&bytes) {
            let _ = live.revise("7", Seconds::new(1_060_000));
            let forecasts = replay(&habits(270..274), &mut live.into_predictor(), &mut Unwatched).unwrap();
            prop_assert!(forecasts.iter().flatten().all(|forecast| forecast.median() > 0.0));
        }
    }
}
