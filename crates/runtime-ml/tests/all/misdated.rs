//! Events with wrong dates, among true ones.

use predict_core::RuntimePredictor;
use predict_core::jobs::{JobId, Seconds, Status, Submission, Wait};
use rand::{Rng, SeedableRng};
use rand_pcg::Pcg64Mcg;
use runtime_ml::live::{Live, Standing};

const NOW: i64 = 1_700_000_000;
const DAY: i64 = 86_400;
const YEAR: i64 = 365 * DAY;
const USERS: [(&str, i64); 3] = [("ada", 300), ("bob", 2_000), ("cy", 9_000)];

fn at(time: i64) -> Seconds {
    Seconds::new(time)
}

fn request(user: &str, time: i64) -> Submission {
    Submission::new(JobId(0), at(time), 1).with_user(user).with_request(Seconds::HOUR * 4)
}

fn unlimited(time: i64) -> Submission {
    Submission::new(JobId(0), at(time), 1).with_user("ada")
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Step {
    Submit,
    Start,
    Finish,
}

/// The time, the step and the number of a job, whose user follows from that.
type Event = (i64, Step, usize);

fn true_events(random: &mut Pcg64Mcg) -> Vec<Event> {
    let (mut events, mut submit) = (Vec::new(), NOW);
    for job in 0..120 {
        submit += random.random_range(1..600);
        let start = submit + random.random_range(0..900);
        let end = start + USERS[job % 3].1 * random.random_range(90..110) / 100;
        events.extend([
            (submit, Step::Submit, job),
            (start, Step::Start, job),
            (end, Step::Finish, job),
        ]);
    }
    events.sort_unstable();
    events
}

fn tell(live: &mut Live, (time, step, job): Event) {
    let id = &job.to_string();
    match step {
        Step::Submit => live.submit(id, request(USERS[job % 3].0, time)).map(drop),
        Step::Start => live.start(id, at(time)),
        Step::Finish => live.finish(id, at(time), Status::Completed, None),
    }
    .unwrap();
}

/// Another user's jobs, which are submitted and cancelled at these times.
fn burst(live: &mut Live, times: &[i64]) {
    for (task, &time) in times.iter().enumerate() {
        live.submit(&format!("task {task}"), request("eve", time)).unwrap();
    }
    for task in 0..times.len() {
        let time = at(times[times.len() - 1]);
        live.finish(&format!("task {task}"), time, Status::Cancelled, None).unwrap();
    }
}

fn medians(live: &Live, time: i64) -> [f64; 3] {
    USERS.map(|(user, _)| live.predictor().forecast(&request(user, time)).unwrap().median())
}

#[test]
fn misdated_bursts_change_neither_the_live_jobs_nor_the_forecasts() {
    for seed in 0..40 {
        let random = &mut Pcg64Mcg::seed_from_u64(seed);
        let (mut truth, mut mixed) = (Live::default(), Live::default());
        // Wrong dates that stand still, over a week away, pass no time. Others may, and then a forecast
        // can weigh a user's runtimes, which differ by a fifth, in another way.
        let (is_timeless, tolerance) = if seed % 2 == 0 { (true, 0.001) } else { (false, 0.25) };
        for (place, event) in true_events(random).into_iter().enumerate() {
            if place > 0 && random.random_ratio(1, 90) {
                let errors = [YEAR, 10 * YEAR, 31 * DAY, 8 * DAY, -YEAR, 3 * DAY, -3 * DAY];
                let error = errors[random.random_range(0..if is_timeless { 5 } else { 7 })];
                // Its dates stand still, creep or race.
                let pace = [0, 1, 6 * 3_600]
                    [random.random_range(0..if is_timeless { 1 } else { 3 })]
                    * error.signum();
                let length = 1 << random.random_range(0..10);
                let times: Vec<_> = (0..length).map(|task| event.0 + error + task * pace).collect();
                burst(&mut mixed, &times);
            }
            tell(&mut truth, event);
            tell(&mut mixed, event);
            let context = format!("seed {seed}, event {place}");
            for job in 0..120 {
                let id = &job.to_string();
                assert_eq!(mixed.standing(id), truth.standing(id), "{context}, job {job}");
            }
            assert_eq!(mixed.active_jobs(), truth.active_jobs(), "{context}");
            if place % 20 == 0 {
                for (found, expected) in
                    medians(&mixed, event.0).into_iter().zip(medians(&truth, event.0))
                {
                    assert!(
                        (found / expected - 1.0).abs() < tolerance,
                        "{context}: {found} for {expected}"
                    );
                }
            }
        }
        assert_eq!(mixed.tally().finished, 120, "seed {seed}");
    }
}

#[test]
fn true_events_that_are_misdated_lose_no_job_and_teach_no_wrong_runtime() {
    for seed in 0..40 {
        let random = &mut Pcg64Mcg::seed_from_u64(seed);
        let (mut live, mut error, mut left) = (Live::default(), 0, 0);
        for (place, (time, step, job)) in true_events(random).into_iter().enumerate() {
            if left == 0 {
                error = [YEAR, -YEAR, 40 * DAY][random.random_range(0..3)];
                left = if place > 0 && random.random_ratio(1, 40) {
                    1 << random.random_range(0..7)
                } else {
                    0
                };
            }
            tell(&mut live, (if left > 0 { time + error } else { time }, step, job));
            left = (left - 1).max(0);
        }
        assert_eq!((live.active_jobs(), live.tally().forgotten), (0, 0), "seed {seed}");
        assert!(live.tally().longest_wait < at(900), "seed {seed}");
        for (user, usual) in USERS {
            let forecast = live.predictor().forecast(&request(user, NOW + DAY)).unwrap();
            assert!(
                (forecast.median() / usual as f64 - 1.0).abs() < 0.2,
                "seed {seed}: {forecast:?}"
            );
        }
    }
}

#[test]
fn an_array_with_next_years_date_is_no_evidence_that_time_has_passed() {
    let mut live = Live::default();
    live.submit("old", request("ada", NOW)).unwrap();
    live.start("old", at(NOW)).unwrap();
    for task in 0..1_000 {
        live.submit(&format!("7_{task}"), request("eve", NOW + YEAR)).unwrap();
    }
    assert_eq!((live.standing("old"), live.active_jobs()), (Ok(Standing::Running), 1_001));
    live.finish("old", at(NOW + 600), Status::Completed, None).unwrap();
    live.start("7_0", at(NOW + 600)).unwrap();
    live.finish("7_0", at(NOW + 650), Status::Completed, None).unwrap();
    let median = |user| live.predictor().forecast(&request(user, NOW + 700)).unwrap().median();
    assert_eq!((median("ada"), median("eve"), live.tally().far_behind), (600.0, 50.0, 0));
}

#[test]
fn an_end_that_is_not_believed_ends_the_job_and_teaches_nothing() {
    let mut live = Live::default();
    for (id, start, end) in [("1", NOW, NOW + YEAR), ("2", NOW + 10, NOW + 310)] {
        live.submit(id, unlimited(start)).unwrap();
        live.start(id, at(start)).unwrap();
        live.finish(id, at(end), Status::Completed, None).unwrap();
    }
    let forecast = live.predictor().forecast(&unlimited(NOW + 400)).unwrap();
    assert_eq!((live.active_jobs(), live.tally().finished, live.tally().far_ahead), (0, 1, 1));
    assert!(forecast.mean() < 600.0, "{forecast:?}");
}

#[test]
fn a_long_job_on_a_quiet_cluster_is_learned_if_its_limit_allows_it() {
    let mut live = Live::default();
    let long = |time| unlimited(time).with_request(Seconds::DAY * 14);
    live.submit("1", long(NOW)).unwrap();
    live.start("1", at(NOW)).unwrap();
    live.finish("1", at(NOW + 10 * DAY), Status::Completed, None).unwrap();
    assert_eq!(live.submit("2", long(NOW + 10 * DAY)).unwrap().unwrap().median(), 864_000.0);
}

#[test]
fn after_a_real_outage_time_passes_and_lost_jobs_expire() {
    let mut live = Live::default();
    live.submit("lost", request("ada", NOW)).unwrap();
    live.start("lost", at(NOW)).unwrap();
    live.submit("held", request("ada", NOW).with_eligible(Seconds::NEVER)).unwrap();
    for job in 0..200 {
        let time = NOW + 30 * DAY + 3_600 * job as i64;
        for (delay, step) in [(0, Step::Submit), (100, Step::Start), (400, Step::Finish)] {
            tell(&mut live, (time + delay, step, job));
        }
    }
    let mut held = live.request("held").unwrap();
    held.time = at(NOW + 39 * DAY);
    live.update("held", held).unwrap();
    assert_eq!((live.active_jobs(), live.standing("held")), (1, Ok(Standing::Held)));
    assert_eq!((live.tally().finished, live.tally().longest_wait), (200, at(100)));
}

#[test]
fn a_begin_time_keeps_its_date_across_an_outage() {
    let (mut live, back) = (Live::default(), NOW + 30 * DAY);
    live.submit("before", request("ada", NOW)).unwrap();
    live.submit("later", request("ada", back).with_eligible(at(back + 600))).unwrap();
    for (job, delay) in [0, 100, 200].into_iter().enumerate() {
        assert_eq!(live.wait("later", at(back + delay)), Ok(Wait::NotBefore(at(back + 600))));
        tell(&mut live, (back + delay, Step::Submit, job));
    }
    assert!(live.wait("later", at(back + 900)).unwrap().forecast().is_some());
}

#[cfg(feature = "serde")]
#[test]
fn a_state_that_is_saved_during_a_burst_recovers_too() {
    for error in [3 * DAY, YEAR] {
        let mut live = Live::default();
        live.submit("old", request("ada", NOW)).unwrap();
        live.start("old", at(NOW)).unwrap();
        burst(&mut live, &[NOW + error; 200]);
        let mut live = Live::from_bytes(&live.to_bytes()).unwrap();
        live.submit("new", request("ada", NOW + 60)).unwrap();
        assert_eq!((live.standing("old"), live.tally().far_behind), (Ok(Standing::Running), 0));
    }
}

#[cfg(feature = "protocol")]
#[test]
fn a_runtime_from_a_start_time_is_doubted_likewise_and_a_stated_one_is_not() {
    use runtime_ml::protocol::{Refits, Server, TimeZone};

    let mut server = Server::new(Live::default(), TimeZone::UTC, Refits::AtOnce);
    let mut finished = |line: String| {
        let reply = server.answer(line.as_bytes(), at(NOW)).to_string();
        assert!(!reply.contains("error"), "{reply}");
        server.live().tally().finished
    };
    let end = NOW + YEAR;
    finished(r#"{"event":"submit","id":"1","user":"ada"}"#.into());
    for id in ["1", "never submitted"] {
        let fields = format!(r#""id":"{id}","user":"ada","start_time":{NOW},"time":{end}"#);
        assert_eq!(finished(format!(r#"{{"event":"finish",{fields}}}"#)), 0);
    }
    let stated = format!(r#"{{"event":"finish","id":"3","user":"ada","runtime":60,"time":{end}}}"#);
    assert_eq!(finished(stated), 1);
}
