use predict_core::jobs::*;
use predict_core::{Probability, Unwatched};
use proptest::prelude::*;
use runtime_ml::evaluate::{MemoryScores, MemorySetup, Moment, Sizer, Split};
use runtime_ml::live::Live;
use runtime_ml::memory::{FailureCost, LearnedMemory, MAX_PEAK_BYTES, MemoryForecast};
use runtime_ml::protocol::{Refits, Server, TimeZone};
use serde_json::{Value, json};

const GIB: f64 = (1 << 30) as f64;

fn bytes(gibibytes: f64) -> u64 {
    (gibibytes * GIB) as u64
}

/// A job that asks for 64 GiB.
fn task(name: &str, id: u64) -> Submission {
    let job = Submission::new(JobId(id), Seconds::DAY * id as i64, 2).with_user("ada");
    job.with_name(name).with_amount(Resource::MEMORY, bytes(64.0))
}

fn ended(status: Status, gibibytes: f64) -> Outcome {
    Outcome::new(Seconds::HOUR, status).with_peak_memory(bytes(gibibytes))
}

/// From 0 to 1, evenly spread over any run of ids.
fn spread(id: u64) -> f64 {
    (id as f64 * 0.618_034).fract()
}

/// Has seen "align" use from 10 to 11 GiB.
fn taught(runs: u64) -> LearnedMemory {
    let mut memory = LearnedMemory::new();
    for id in 0..runs {
        memory.on_finish(&task("align", id), &ended(Status::Completed, 10.0 + spread(id)));
    }
    memory
}

fn ask(memory: &LearnedMemory, job: &Submission) -> f64 {
    memory.forecast(job).unwrap().ask(FailureCost::default()) as f64 / GIB
}

fn median(memory: &LearnedMemory, job: &Submission) -> f64 {
    memory.forecast(job).unwrap().median() as f64 / GIB
}

#[test]
fn the_ask_starts_at_the_request_and_closes_in_on_the_peaks() {
    let asks = [0, 2, 10, 90].map(|runs| ask(&taught(runs), &task("align", 99)));
    assert!(asks[0] == 64.0 && asks.is_sorted_by(|a, b| a > b), "{asks:?}");
    assert!((11.0..13.0).contains(&asks[3]), "{asks:?}");
    assert_eq!(LearnedMemory::new().forecast(&Submission::new(JobId(0), Seconds::ZERO, 1)), None);

    let forecast = taught(10).forecast(&task("align", 99)).unwrap();
    let by_cost = [1.0, 10.0, 100.0].map(|cost| forecast.ask(FailureCost::new(cost).unwrap()));
    assert!(by_cost.is_sorted_by(|a, b| a < b), "{by_cost:?}");
    assert!([0.5, f64::NAN, 1e9].iter().all(|&cost| FailureCost::new(cost).is_err()));
}

#[test]
fn a_peak_that_never_moves_is_trusted_sooner_than_one_that_does() {
    let mut fixed = LearnedMemory::new();
    (0..8).for_each(|id| fixed.on_finish(&task("align", id), &ended(Status::Completed, 11.0)));
    let asks = [fixed, taught(8)].map(|memory| ask(&memory, &task("align", 99)));
    assert!((11.0..14.0).contains(&asks[0]) && asks[0] < asks[1], "{asks:?}");
}

#[test]
fn the_ask_is_the_least_expected_waste_of_any_amount() {
    let forecast = taught(20).forecast(&task("align", 99)).unwrap();
    let waste = |ask: u64| ask as f64 + 3.0 * 64.0 * GIB * forecast.chance_above(ask);
    let least =
        (1..=6_400).map(|step| waste(bytes(0.01 * f64::from(step)))).fold(f64::MAX, f64::min);
    assert!(waste(forecast.ask(FailureCost::default())) < 1.002 * least);
}

#[test]
fn a_lower_request_does_not_lower_the_forecast() {
    let (memory, job) = (taught(40), task("align", 99));
    let tight = job.clone().with_amount(Resource::MEMORY, bytes(12.0));
    assert!((10.0..11.0).contains(&median(&memory, &tight)));
    let short = job.with_amount(Resource::MEMORY, bytes(4.0));
    assert!(ask(&memory, &short) > 11.0);
}

#[test]
fn the_size_of_an_input_scales_the_forecast_and_a_category_divides_it() {
    let (mut by_size, mut by_kind) = (LearnedMemory::new(), LearnedMemory::new());
    for id in 0..40 {
        let size = 1.0 + 9.0 * spread(id);
        let job = task("sort", id).with_attribute("input", size * 1e9);
        by_size.on_finish(&job, &ended(Status::Completed, 2.0 * size));
        let (kind, peak) = [("mouse", 5.0), ("wheat", 40.0)][id as usize % 2];
        by_kind.on_finish(
            &task("sort", id).with_attribute("genome", kind),
            &ended(Status::Completed, peak),
        );
    }
    for size in [1.5, 8.0, 20.0] {
        let found = median(&by_size, &task("sort", 99).with_attribute("input", size * 1e9));
        assert!((found / size - 2.0).abs() < 0.1, "{size}: {found}");
    }
    for (kind, peak) in [("mouse", 5.0), ("wheat", 40.0)] {
        let found = median(&by_kind, &task("sort", 99).with_attribute("genome", kind));
        assert!((found / peak - 1.0).abs() < 0.1, "{kind}: {found}");
    }
}

#[test]
fn what_a_sample_took_in_an_earlier_step_scales_the_next() {
    let of = |name, id: u64| task(name, id).with_attribute("tag", Label::from_number(id));
    let (mut memory, size) = (LearnedMemory::new(), |id| 1.0 + 9.0 * spread(id));
    for id in 0..30 {
        // The first step streams, so only its time shows the sample's size.
        let mut outcome = ended(Status::Completed, 0.3);
        outcome.runtime = Seconds::new((600.0 * size(id)) as i64);
        memory.on_finish(&of("check", id), &outcome);
    }
    (0..20).for_each(|id| {
        memory.on_finish(&of("align", id), &ended(Status::Completed, 3.0 * size(id)))
    });
    for id in 20..30 {
        let found = median(&memory, &of("align", id));
        assert!((found / size(id) - 3.0).abs() < 0.2, "{id}: {found}");
    }
}

#[test]
fn a_new_program_goes_by_what_the_users_others_used_of_their_requests() {
    let mut memory = LearnedMemory::new();
    for id in 0..90 {
        let name: String =
            [id / 26, id % 26].map(|at| char::from(b'a' + at as u8)).iter().collect();
        memory.on_finish(&task(&name, id), &ended(Status::Completed, 4.0 + spread(id)));
    }
    assert!(ask(&memory, &task("new", 99)) < 8.0);
    assert_eq!(ask(&memory, &task("new", 99).with_user("bob")), 64.0);
}

#[test]
fn runs_that_have_not_ended_widen_the_forecast() {
    let (mut memory, job) = (taught(4), task("align", 99));
    let before = ask(&memory, &job);
    (10..60).for_each(|id| memory.on_start(&task("align", id)));
    assert!(ask(&memory, &job) > 1.1 * before);
    (10..60).for_each(|id| memory.on_withdraw(&task("align", id)));
    assert_eq!(ask(&memory, &job), before);
}

#[test]
fn running_out_teaches_a_lower_bound_and_a_crash_or_no_peak_teaches_nothing() {
    let mut memory = LearnedMemory::new();
    (0..10).for_each(|id| memory.on_finish(&task("big", id), &ended(Status::OutOfMemory, 3.0)));
    assert!(median(&memory, &task("big", 99)) > 64.0 && ask(&memory, &task("big", 99)) > 80.0);

    let (mut memory, job) = (taught(10), task("align", 99));
    let before = memory.forecast(&job);
    memory.on_finish(&job, &ended(Status::Failed, 0.01));
    memory.on_finish(&job, &ended(Status::Completed, 0.0));
    memory.on_finish(&job, &Outcome::new(Seconds::HOUR, Status::Completed));
    memory.on_finish(&job, &ended(Status::Completed, 0.0).with_peak_memory(MAX_PEAK_BYTES + 1));
    assert_eq!(memory.forecast(&job), before);
    memory.on_finish(&job, &ended(Status::Cancelled, 30.0));
    assert!(ask(&memory, &job) > 30.0);
}

fn log() -> Vec<Job> {
    let job = |id| {
        let (name, peak) = [("align", 10.0), ("sort", 2.0)][id as usize % 2];
        let peak = peak * (0.6 * spread(id) + 0.3 * spread(id * id)).exp();
        Job { submission: task(name, id), outcome: ended(Status::Completed, peak) }
    };
    (0..500).map(job).collect()
}

#[test]
fn bounds_hold_and_no_forecast_moves_with_the_future() {
    let setup = MemorySetup {
        moment: Moment::Submission,
        level: Probability::P90,
        failure_cost: FailureCost::default(),
    };
    let learned = |jobs: &[Job]| {
        let scored =
            Split::Temporal.apply(jobs, 0).unwrap().score_memory(setup, &mut Unwatched).unwrap();
        let [(Sizer::Requested, requested), _, (Sizer::Learned, learned)] = &scored[..] else {
            panic!()
        };
        let figures = Vec::from_iter(learned.iter().map(|it| [it.median, it.upper, it.ask]));
        (figures, MemoryScores::of(learned), MemoryScores::of(requested))
    };
    let mut jobs = log();
    let (before, scores, requested) = learned(&jobs);
    assert!((0.85..0.97).contains(&scores.coverage) && scores.out_of_memory <= 0.01, "{scores:?}");
    assert!(scores.waste < 0.15 * requested.waste && requested.out_of_memory == 0.0);

    jobs[450..].iter_mut().for_each(|job| job.outcome = ended(Status::Completed, 60.0));
    let (after, ..) = learned(&jobs);
    assert!(before[..=50] == after[..=50] && before[52] != after[52]);
}

fn send(server: &mut Server, line: Value) -> Value {
    serde_json::to_value(server.answer(line.to_string().as_bytes(), Seconds::DAY * 600)).unwrap()
}

#[test]
fn the_protocol_gives_an_ask_and_after_a_failure_the_next() {
    let live = Live::train(Default::default(), &log()[..60], &mut Unwatched).unwrap();
    let server = &mut Server::new(live, TimeZone::UTC, Refits::AtOnce);
    let submit = json!({"event": "submit", "id": 1, "user": "ada", "name": "align", "procs": 2,
        "resources": {"mem": bytes(64.0)}, "attributes": {"tag": "huge"}});
    let mut asks = vec![send(server, submit.clone())["memory"]["ask"].as_u64().unwrap()];
    let saved = server.live().to_bytes();
    for peak in [json!(-1), json!(1e30), json!("4G"), json!(0.5)] {
        let reply = send(server, json!({"event": "finish", "id": 1, "peak_bytes": peak}));
        assert!(reply["error"].as_str().unwrap().contains("peak_bytes"), "{reply}");
    }
    let safe = send(server, json!({"event": "forecast", "id": 1, "failure_cost": 1_000}));
    assert!(safe["memory"]["ask"].as_u64() > Some(asks[0]) && server.live().to_bytes() == saved);

    for _ in 0..6 {
        let had = asks[asks.len() - 1];
        let reply = send(
            server,
            json!({"event": "finish", "id": 1, "status": "OOM", "allocated_bytes": had}),
        );
        asks.push(reply["memory"]["ask"].as_u64().unwrap());
        assert!(send(server, submit.clone())["memory"]["ask"].as_u64() > Some(had), "{asks:?}");
    }
    assert!(
        asks.is_sorted_by(|a, b| a < b) && asks[0] < bytes(30.0) && asks[6] > bytes(64.0),
        "{asks:?}"
    );
    assert!(send(server, json!({"event": "forecast", "user": "bob"})).get("memory").is_none());
}

#[test]
fn a_saved_model_forecasts_the_same_and_earlier_ones_go_on_to_learn_memory() {
    let job = task("align", 61).with_attribute("input", 5.0).with_attribute("tag", "a");
    let trained = Live::train(Default::default(), &log()[..60], &mut Unwatched).unwrap().to_bytes();
    for saved in
        [&trained[..], include_bytes!("version-1.state"), include_bytes!("version-2.state")]
    {
        let mut live = Live::from_bytes(saved).unwrap();
        for id in ["ends", "runs"] {
            live.submit(id, job.clone()).unwrap();
            live.start(id, job.time).unwrap();
        }
        live.finish_with("ends", job.time + Seconds::HOUR, None, ended(Status::Completed, 12.0))
            .unwrap();
        let loaded = Live::from_bytes(&live.to_bytes()).unwrap();
        assert_eq!(loaded.memory().forecast(&job), live.memory().forecast(&job));
        assert!((10.0..20.0).contains(&median(loaded.memory(), &job)));
    }
}

fn assert_coherent(forecast: &MemoryForecast) {
    let [low, median, high] =
        [0.1, 0.5, 0.99].map(|it| forecast.quantile(Probability::new(it).unwrap()));
    let ask = forecast.ask(FailureCost::default());
    assert!(
        0 < low && low <= median && median <= high && median <= ask + ask / 1_000,
        "{forecast:?}"
    );
    assert!((0.0..=1.0).contains(&forecast.chance_above(ask)));
    let next = forecast.after_failure(ask).ask(FailureCost::default());
    assert!(next > ask || ask == MAX_PEAK_BYTES, "{ask} then {next}: {forecast:?}");
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_history_gives_ordered_figures_and_a_higher_ask_after_a_failure(
        runs in prop::collection::vec((0..64_u32, 0..64_u32, 0..3_usize, any::<f64>(), 0..4_u64), 1..30),
    ) {
        let mut memory = LearnedMemory::new();
        for (request, peak, status, number, tag) in runs {
            let job = task(["a", "b"][peak as usize % 2], 0).with_amount(Resource::MEMORY, (1 << request) - 1);
            let job = job.with_attribute("n", number).with_attribute("tag", Label::from_number(tag));
            memory.forecast(&job).iter().for_each(assert_coherent);
            let status = [Status::Completed, Status::OutOfMemory, Status::Failed][status];
            memory.on_finish(&job, &Outcome::new(Seconds::HOUR, status).with_peak_memory(1 << peak));
        }
    }
}
