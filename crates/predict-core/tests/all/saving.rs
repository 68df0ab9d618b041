use predict_core::Probability;
use predict_core::series::*;
use predict_core::sites::{Criterion, Probe, SiteProfiles};
use proptest::prelude::*;
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Value, json};

use crate::support::{Unevenly, every_model, fed, noise, seeded};

fn through_json<T: Serialize + DeserializeOwned>(value: &T) -> T {
    serde_json::from_str(&serde_json::to_string(value).unwrap()).unwrap()
}

fn through_postcard<T: Serialize + DeserializeOwned>(value: &T) -> T {
    postcard::from_bytes(&postcard::to_allocvec(value).unwrap()).unwrap()
}

fn calibrated_models() -> impl Iterator<Item = Calibrated<Model>> {
    let calibrate = |model| Calibrated::with_horizon(model, Probability::P50, 3).unwrap();
    every_model().into_iter().map(calibrate)
}

#[test]
fn every_model_restores_exactly() {
    for model in calibrated_models() {
        conformance::check_restoring(|| model.clone(), through_json).unwrap();
        conformance::check_restoring(|| model.clone(), through_postcard).unwrap();

        let original = fed(model, noise(1).take(50));
        let [restored, original] =
            [through_json(&original), original].map(|m| fed(m, noise(2).take(9)));
        assert_eq!(restored.interval_ahead(3).unwrap(), original.interval_ahead(3).unwrap());
    }
    for model in every_model::<f32>() {
        conformance::check_restoring(|| model.clone(), through_postcard).unwrap();
    }
    let timed = || Unevenly { predictor: TimedRegression::new(5).unwrap(), step: 0 };
    let restore =
        |saved: &Unevenly<_>| Unevenly { predictor: through_json(&saved.predictor), ..*saved };
    conformance::check_restoring(timed, restore).unwrap();
}

#[test]
fn states_saved_by_version_0_1_load_whole_and_go_on() {
    assert_goes_on(
        include_str!("../fixtures/released.json"),
        include_bytes!("../fixtures/released.postcard"),
    );
}

#[test]
fn released_states_with_trends_and_far_weights_load_whole_and_go_on() {
    assert_goes_on(
        include_str!("../fixtures/with-trends.json"),
        include_bytes!("../fixtures/with-trends.postcard"),
    );
}

fn assert_goes_on(json: &str, bytes: &[u8]) {
    /// `auto` and single models, each with the forecast that it made then.
    type Saved = (Auto, Vec<Model>, f64, Vec<f64>);
    for saved in
        [serde_json::from_str::<Saved>(json).unwrap(), postcard::from_bytes(bytes).unwrap()]
    {
        assert_eq!(serde_json::to_string(&saved).unwrap(), json.trim_end());
        assert_eq!(postcard::to_allocvec(&saved).unwrap(), bytes);
        let (auto, models, next, forecasts) = saved;
        assert_eq!(auto.predict(), Some(next));
        assert!(models.iter().map(|model| model.predict().unwrap()).eq(forecasts));
        let auto =
            fed(auto, (60..200).map(|step| f64::from(20 + step * step % 7 + 10 * (step % 4))));
        assert!(auto.interval_ahead(3).unwrap().contains(41.0));
    }
}

#[test]
fn a_long_window_restores_exactly() {
    let original = fed(WindowedRegression::new(3000).unwrap(), noise(3).take(7500));
    let [restored, original] = [through_postcard(&original), original].map(|m| fed(m, [0.5]));
    assert_eq!(restored.predict(), original.predict());
}

#[test]
fn site_profiles_restore_exactly() {
    let mut sites = SiteProfiles::new(Ewma::new(0.3).unwrap(), f64::INFINITY).unwrap();
    for (step, x) in (0..60).zip(noise(4)) {
        let probe = Probe { free_cores: Some(50.0 + 20.0 * x), ..Probe::default() };
        sites.record(format!("site{}", step % 3), f64::from(step), &probe).unwrap();
    }
    let ranking = |sites: &SiteProfiles<String, Ewma>| -> Vec<_> {
        let top = sites.top(3, Criterion::FreeCores, 1e9).unwrap();
        top.iter().map(|r| (r.site.clone(), r.score, r.profile.supply_probability(50))).collect()
    };
    assert_eq!(ranking(&sites).len(), 3);
    assert_eq!(ranking(&through_json(&sites)), ranking(&sites));
}

#[test]
fn impossible_states_are_refused() {
    fn refusal<T: DeserializeOwned + std::fmt::Debug>(state: Value) -> String {
        serde_json::from_value::<T>(state).unwrap_err().to_string()
    }
    let window = |window: u64, next: u64, samples: Value| json!({"window": window, "next": next, "samples": samples});
    for values in
        [window(0, 0, json!([])), window(2, 0, json!([1, 2, 3])), window(2, 1, json!([1e99]))]
    {
        assert!(refusal::<MovingAverage>(json!({ "values": values })).contains("damaged"));
    }
    let huge = window(1 << 50, 0, json!([]));
    assert!(refusal::<MovingAverage>(json!({ "values": huge })).contains("from 1 to 1000000"));
    let backwards = window(3, 2, json!([[5, 1], [4, 1]]));
    assert!(refusal::<TimedRegression>(json!({ "points": backwards })).contains("damaged"));
    assert!(refusal::<Ewma>(json!({"alpha": 2, "level": 1})).contains("damaged"));

    let mixture = Mixture::new(Member::<f64>::standard(None).unwrap()).unwrap();
    let mut state = serde_json::to_value(mixture).unwrap();
    state["state"]["members"].as_array_mut().unwrap().pop();
    assert!(refusal::<Mixture<Member>>(state).contains("do not match its members"));
}

/// The JSON pointer of every number and array in `value`.
fn pointers(value: &Value, at: String, found: &mut Vec<String>) {
    match value {
        Value::Object(fields) => {
            fields.iter().for_each(|(k, v)| pointers(v, format!("{at}/{k}"), found))
        }
        Value::Array(items) => {
            items
                .iter()
                .take(8)
                .enumerate()
                .for_each(|(i, v)| pointers(v, format!("{at}/{i}"), found));
            found.push(at);
        }
        _ => found.push(at),
    }
}

fn assert_still_works(mut model: Calibrated<Model>) {
    for value in noise(5).take(40) {
        assert!(model.predict_ahead(2).is_none_or(f64::is_finite), "{model:?}");
        assert!(
            model.interval().is_none_or(|interval| interval.lower <= interval.upper),
            "{model:?}"
        );
        model.observe(value).unwrap();
    }
}

#[test]
fn a_state_with_any_one_field_changed_is_refused_or_still_works() {
    let changes = [json!(0), json!(-1), json!(u64::MAX), json!(1e308), json!(-1e308), json!([])];
    for model in calibrated_models() {
        let state = serde_json::to_value(fed(model, noise(6).take(33))).unwrap();
        let mut fields = Vec::new();
        pointers(&state, String::new(), &mut fields);
        for (field, change) in fields.iter().flat_map(|f| changes.iter().map(move |c| (f, c))) {
            let mut changed = state.clone();
            *changed.pointer_mut(field).unwrap() = change.clone();
            serde_json::from_value(changed).into_iter().for_each(assert_still_works);
        }
    }
}

proptest! {
    #![proptest_config(seeded(100))]

    #[test]
    fn a_state_with_a_wrong_byte_is_refused_or_still_works(at: prop::sample::Index, byte: u8) {
        for model in calibrated_models() {
            let mut bytes = postcard::to_allocvec(&fed(model, noise(7).take(33))).unwrap();
            *at.get_mut(&mut bytes) = byte;
            postcard::from_bytes(&bytes).into_iter().for_each(assert_still_works);
        }
    }
}
