//! The `forecast` command.

use std::fs;
use std::path::PathBuf;

use assert_cmd::Command;
use serde::Deserialize;
use serde_json::{Value, json};

fn forecast(table: &str, options: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_foresched"));
    command.args(["forecast", "-"]).args(options.split_whitespace()).write_stdin(table);
    command
}

fn report(table: &str, options: &str) -> Value {
    let run = forecast(table, options).arg("--json").assert().success();
    serde_json::from_slice(&run.get_output().stdout).unwrap()
}

fn written(table: &str, options: &str) -> String {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("out.csv");
    forecast(table, options).arg("--out").arg(&path).assert().success();
    fs::read_to_string(path).unwrap()
}

#[derive(Debug, Deserialize, PartialEq)]
struct Row {
    timestamp: String,
    value: Option<f64>,
    forecast: Option<f64>,
    lower: Option<f64>,
    upper: Option<f64>,
}

fn rows(table: &str, options: &str) -> Vec<Row> {
    let text = written(table, options);
    csv::Reader::from_reader(text.as_bytes()).deserialize().map(Result::unwrap).collect()
}

fn table(values: impl IntoIterator<Item = impl std::fmt::Display>) -> String {
    let lines = values.into_iter().enumerate().map(|(step, value)| format!("{step},{value}\n"));
    format!("timestamp,value\n{}", lines.collect::<String>())
}

fn daily_load() -> impl Iterator<Item = u32> {
    (0..1200).map(|step| step * step % 7 + if step % 48 < 20 { 80 } else { 20 })
}

#[track_caller]
fn assert_refused(table: &str, options: &str, code: i32, message: &str) {
    let run = forecast(table, options).assert().code(code);
    let said = String::from_utf8_lossy(&run.get_output().stderr);
    assert!(said.contains(message), "{options}: {said}");
}

#[test]
fn the_worked_cases_come_out() {
    #[derive(Deserialize)]
    struct Case {
        about: String,
        options: String,
        values: Vec<Value>,
        next: f64,
    }
    let cases: Vec<Case> =
        serde_json::from_str(include_str!("../fixtures/series-cases.json")).unwrap();
    for Case { about, options, values, next } in cases {
        let cells = values.iter().map(|v| v.as_str().map_or_else(|| v.to_string(), String::from));
        let rows = rows(&table(cells.chain(["0".into()])), &options);
        assert_eq!(rows[values.len()].forecast, Some(next), "{about}");
    }
}

#[test]
fn rewriting_the_future_moves_no_earlier_forecast() {
    let outlooks = |from: usize| -> Vec<_> {
        let values =
            daily_load().enumerate().map(|(step, v)| if step < from { v } else { 3 * v + 1 });
        let rows = rows(&table(values), "--period 48");
        rows.into_iter().map(|row| (row.forecast, row.lower, row.upper)).collect()
    };
    let (original, rewritten) = (outlooks(usize::MAX), outlooks(600));
    assert_eq!(original[..=600], rewritten[..=600]);
    assert_ne!(original[601], rewritten[601]);
}

#[test]
fn gaps_are_counted_and_keep_their_rows() {
    let table = table(["4", "", "inf", "6"]);
    let report = report(&table, "--model last");
    assert_eq!((&report["rows"], &report["gaps"]), (&json!(4), &json!(2)));
    assert_eq!(
        (&report["models"][0]["mae"], &report["next"][0]["forecast"]),
        (&json!(2.0), &json!(6.0))
    );
    assert_eq!(
        written(&table, "--model last"),
        "timestamp,value,forecast,lower,upper\n0,4.0,,,\n1,,4.0,,\n2,,4.0,,\n3,6.0,4.0,,\n"
    );
}

#[test]
fn missing_rows_keep_a_season_in_phase_as_empty_ones_do() {
    let cell = |(step, load): (usize, u32)| match step {
        100..107 | 500..530 => String::new(),
        _ => load.to_string(),
    };
    let emptied = table(daily_load().enumerate().map(cell));
    let dropped: String = emptied.split_inclusive('\n').filter(|l| !l.ends_with(",\n")).collect();
    for options in ["--period 48", "--period 48 --horizon 6"] {
        let mut expected = rows(&emptied, options);
        expected.retain(|row| row.value.is_some());
        assert_eq!(rows(&dropped, options), expected, "{options}");
    }
    let scores =
        |table, warm_up| report(table, &format!("--compare --period 48 --warm-up {warm_up}"));
    assert_eq!(scores(&dropped, 193)["models"], scores(&emptied, 200)["models"]);
}

#[test]
fn dates_written_as_numbers_have_no_missing_rows_and_by_row_ignores_any() {
    let timed = |time: fn(u32) -> u32| -> String {
        (0..84).map(|day| format!("{},{}\n", time(day), day % 7 * 10)).collect()
    };
    let report = |table: &str, options| report(table, options)["models"].clone();
    let expected = report(&timed(|day| day), "--period 7");
    let coded = timed(|day| 20_240_101 + day / 28 * 100 + day % 28);
    assert_eq!(report(&coded, "--period 7"), expected);
    let paused = timed(|day| day + day / 28 * 3);
    assert_eq!(report(&paused, "--period 7 --by-row"), expected);
    assert_ne!(report(&paused, "--period 7"), expected);
}

#[test]
fn rows_out_of_order_are_forecast_by_time_and_written_as_they_came() {
    let rows = rows("timestamp,value\n2,30\n1,20\n0,10\n", "--model last");
    let forecasts: Vec<_> = rows.iter().map(|row| (&*row.timestamp, row.forecast)).collect();
    assert_eq!(forecasts, [("2", Some(20.0)), ("1", Some(10.0)), ("0", None)]);
}

#[test]
fn a_horizon_gives_that_many_forecasts_and_timestamps_can_space_a_line() {
    let ahead = report(&table([10, 20, 30]), "--model olr --horizon 2");
    assert_eq!(
        (&ahead["next"][0]["forecast"], &ahead["next"][1]["forecast"]),
        (&json!(40.0), &json!(50.0))
    );
    let uneven = "timestamp,value\n0,0\n1,2\n10,20\n11,0\n";
    assert_eq!(rows(uneven, "--model olr --by-time")[2].forecast, Some(20.0));
    assert_eq!(rows(uneven, "--model afolr --alpha 0.5 --by-time")[3].forecast, Some(20.0));
}

#[test]
fn a_comparison_scores_every_model_on_the_same_rows_best_first() {
    let report = report(&table(daily_load()), "--compare --period 48 --alpha stdev --warm-up 200");
    let models = report["models"].as_array().unwrap();
    assert_eq!(models.len(), 11);
    assert!(models.iter().all(|model| model["scored"] == 1000));
    assert!(models.iter().map(|model| model["rmse"].as_f64().unwrap()).is_sorted());
    let auto = models.iter().find(|model| model["model"] == "auto").unwrap();
    assert!(auto["relative_rmse"].as_f64().unwrap() < 0.5);
}

fn sites() -> String {
    let round = |t: u32| {
        format!("{t},lyon,100\n{t},=seoul,300\n{t},turin,{}\n", if t < 120 { "900" } else { "" })
    };
    format!("timestamp,site,value\n{}", (0..20).map(|step| round(60 * step)).collect::<String>())
}

#[test]
fn sites_are_ranked_and_stale_ones_left_out() {
    assert_eq!(
        written(&sites(), "--need 200"),
        "rank,site,forecast,probability\n1,'=seoul,300.0,1.0\n2,lyon,100.0,0.0\n"
    );
    let best = |table: &str, options| report(table, options)["sites"][0]["site"].clone();
    assert_eq!(report(&sites(), "")["stale"], json!(["turin"]));
    assert_eq!(best(&sites(), "--stale-after 9999"), "turin");
    assert_eq!(best(&sites(), "--rank time"), "lyon");
    assert_eq!(best(&sites().replace("value", "Response time"), ""), "lyon");
    assert_eq!(report(&sites(), "--top 1")["sites"].as_array().unwrap().len(), 1);
    assert_eq!(report(&sites(), "--site turin")["gaps"], 18);
}

#[test]
fn a_site_spelled_in_two_ways_gets_a_note() {
    let run = forecast(&sites().replacen("lyon", "Lyon", 1), "").assert().success();
    let said = String::from_utf8_lossy(&run.get_output().stderr);
    assert!(said.contains("\"Lyon\" and \"lyon\" look alike"), "{said}");
}

#[test]
fn a_sites_name_cannot_steer_the_terminal() {
    let table = sites().replace("lyon", "a\u{1b}[2J").replace("turin", "b\u{1b}[2J");
    let run = forecast(&table, "").assert().success();
    let shown = String::from_utf8_lossy(&run.get_output().stdout);
    assert_eq!((shown.matches("\\u{1b}[2J").count(), shown.contains('\u{1b}')), (2, false));
}

#[test]
fn an_ambiguous_table_names_the_option_that_settles_it() {
    for (table, option, choice, next) in [
        ("date,value\n01/02/2024,1\n02/01/2024,2\n", "--date-order", "day-first", 1.0),
        ("time;value\n0;1,250\n", "--decimal", "comma", 1.25),
        ("time,cpu,memory\n0,1,2\n", "--column", "value=memory", 2.0),
    ] {
        assert_refused(table, "", 1, option);
        assert_eq!(
            report(table, &format!("--model last {option} {choice}"))["next"][0]["forecast"],
            next
        );
    }
}

#[test]
fn bad_input_exits_1_and_bad_usage_2() {
    assert_refused(&table(["1", "many"]), "", 1, "line 3: value: expected a number");
    assert_refused(&table(["1", "1e300"]), "", 1, "line 3: expected a value between");
    assert_refused(&table(["", "NaN"]), "", 1, "every value is missing");
    assert_refused(&table([1]), "--top 3", 1, "no column of sites");
    assert_refused(&sites(), "--site oslo", 1, "no site named");
    assert_refused(&sites().replace("100", "-100"), "", 1, "line 2: expected the free cores");
    for (options, message) in [
        ("--model mv --window 0", "the window"),
        ("--model afmv --alpha -1", "alpha"),
        ("--model ewma --alpha fitted", "a number"),
        ("--period 1", "the period"),
        ("--horizon 0", "the horizon"),
        ("--level 90", "probability"),
        ("--by-time", "olr or afolr"),
        ("--compare", "--site"),
        ("--rank time --need 4", "--rank cores"),
        ("--stale-after 0", "stale"),
    ] {
        assert_refused(&sites(), options, 2, message);
    }
}

#[test]
#[ignore = "needs the data folder named by FORESCHED_DATA"]
fn auto_beats_the_last_value_on_real_series_and_its_intervals_cover() {
    let folder = PathBuf::from(std::env::var_os("FORESCHED_DATA").expect("FORESCHED_DATA is set"));
    let mut scores = Vec::new();
    for entry in fs::read_dir(folder.join("series")).unwrap().map(Result::unwrap) {
        let text = fs::read_to_string(entry.path()).unwrap();
        let period =
            if entry.file_name().to_string_lossy().starts_with("mslat") { 24 } else { 288 };
        let warm_up = (text.lines().count() - 1) / 3;
        let report = report(&text, &format!("--compare --period {period} --warm-up {warm_up}"));
        scores.extend(report["models"].as_array().unwrap().iter().cloned());
    }
    let summary = |model: &str| {
        let column = |name: &str| -> Vec<f64> {
            let own = scores.iter().filter(|score| score["model"] == model);
            own.map(|score| score[name].as_f64().unwrap()).collect()
        };
        let mean = |values: Vec<f64>| values.iter().sum::<f64>() / values.len() as f64;
        let geometric_mean = |name| mean(column(name).into_iter().map(f64::ln).collect()).exp();
        let worst = column("relative_rmse").into_iter().fold(0.0, f64::max);
        [
            geometric_mean("relative_rmse"),
            geometric_mean("relative_mae"),
            worst,
            mean(column("coverage")),
        ]
    };
    #[allow(clippy::print_stdout, reason = "`--nocapture` shows the accuracy of every model")]
    for model in predict_core::series::ModelKind::ALL {
        println!("{model:6} RMSE, MAE, worst RMSE, coverage: {:.3?}", summary(model.name()));
    }
    let [rmse, mae, worst, coverage] = summary("auto");
    assert!(rmse <= 0.82 && mae <= 0.82 && worst <= 1.1 && (0.88..=0.93).contains(&coverage));
}

#[test]
fn dashboard_exports_are_forecast_as_they_are_meant() {
    let two = report(include_str!("../fixtures/inputs/two-series.csv"), "--model last").to_string();
    assert!(two.contains("pool-a") && two.contains("pool-b"), "{two}");
    let millis = include_str!("../fixtures/inputs/milliseconds.csv");
    assert_eq!(report(millis, "--stale-after 600 --model last")["stale"], json!([]));
    let units = include_str!("../fixtures/inputs/cell-units.csv");
    assert_eq!(report(units, "--model mv --window 4")["next"][0]["forecast"], 945.0);
    let autumn = include_str!("../fixtures/inputs/series-repeated-hour.csv");
    let rows = rows(autumn, "--timezone Europe/Berlin --model last");
    assert!(rows.windows(2).all(|pair| pair[1].forecast == pair[0].value));
}

const NOW: i32 = 1_790_000_000;

/// Hourly rows for two weeks up to `NOW`, whose cells are made from the days before it.
fn fortnight(header: &str, cells: impl Fn(f64) -> String) -> String {
    let row = |hour: i32| format!("{},{}\n", NOW + 3_600 * hour, cells(f64::from(hour) / 24.0));
    format!("{header}\n{}", (-14 * 24..=0).map(row).collect::<String>())
}

fn disks() -> String {
    fortnight("time,level,slow,=<b>fast", |day| {
        format!("{},{},{}", 78.0 + (40.0 * day).sin() / 10.0, 78.0 + day, 78.0 + 2.0 * day)
    })
}

#[test]
fn until_says_when_a_disk_is_full_or_that_it_will_not_be() {
    let filling = report(&disks(), "--column value==<b>fast --until 100");
    let days = |end: &str| (filling["crossing"][end].as_f64().unwrap() - f64::from(NOW)) / 86_400.0;
    assert!((days("median") - 11.0).abs() < 0.2, "{filling}");
    assert!(days("lower") <= days("median") && days("median") <= days("upper"));
    let level = forecast(&disks(), "--column value=level --until 100").assert().success();
    assert!(
        String::from_utf8_lossy(&level.get_output().stdout).contains("No crossing is in sight")
    );
    let past = report(&disks(), "--column value=level --until 70 --direction up");
    assert_eq!(past["crossing"]["median"], f64::from(NOW + 3_600));
}

#[test]
fn every_output_tells_the_answers_apart_and_names_the_pattern() {
    let table = fortnight("time,rotated,stuck,filling,full", |day| {
        format!("{},50,{},{}", 40.0 + 30.0 * (day + 0.49).rem_euclid(1.0), 78.0 + day, 95.0 + day)
    });
    let found = report(&table, "--each --until 90");
    let [rotated, stuck, filling, full] = [0, 1, 2, 3].map(|at| &found["series"][at]["crossing"]);
    assert_eq!(
        [rotated, stuck, filling, full].map(|it| &it["answer"]),
        ["clear", "unknown", "date", "already"]
    );
    assert_eq!(rotated["clear_until"], f64::from(NOW + 7 * 86_400));
    assert_eq!(rotated["pattern"]["resets"], "regular");
    assert_eq!((&stuck["reason"], &stuck["lower"]), (&json!("constant"), &json!(null)));
    assert_eq!(filling["pattern"]["course"], "steady");

    let shown =
        |options| String::from_utf8(forecast(&table, options).output().unwrap().stdout).unwrap();
    for output in ["--each --until 90", "--each --until 90 --report -", "--each --until 90 --out -"]
    {
        let text = shown(output);
        let places = ["steady growth", "never changed", "no trend, reset every 24.0 h"]
            .map(|it| text.find(it));
        assert!(places[0].is_some() && places.is_sorted(), "{text}");
    }
    for output in ["--column value=stuck --until 90", "--column value=stuck --until 90 --report -"]
    {
        let text = shown(output);
        assert!(text.contains("too little evidence") && !text.contains("No crossing"), "{text}");
        assert!(!text.contains("as soon as"), "{text}");
    }
}

#[test]
fn months_go_on_by_the_calendar_and_a_series_that_rose_through_is_full() {
    let monthly = report(include_str!("../fixtures/inputs/monthly.csv"), "--horizon 2 --until 695");
    assert_eq!(monthly["next"][0]["timestamp"], 1_706_745_600.0);
    assert_eq!(monthly["next"][1]["timestamp"], 1_709_251_200.0);
    assert_eq!(monthly["crossing"]["median"], 1_719_792_000.0);
    let full = report(include_str!("../fixtures/inputs/already-full.csv"), "--until 90");
    assert_eq!(
        (&full["crossing"]["already"], &full["crossing"]["direction"]),
        (&json!(true), &json!("up"))
    );
}

/// The days from `NOW` to the lower, median and upper crossing of a line sampled at these minutes.
fn days_to_cross(minutes: impl Iterator<Item = i32>, slope: f64, until: u32) -> [f64; 3] {
    let row = |minute: i32| {
        let wobble = f64::from(minute.rem_euclid(7)) / 100.0;
        format!("{},{}\n", NOW + 60 * minute, 78.0 + slope * f64::from(minute) / 1_440.0 + wobble)
    };
    let found = report(&minutes.map(row).collect::<String>(), &format!("--until {until}"));
    ["lower", "median", "upper"]
        .map(|end| (found["crossing"][end].as_f64().unwrap() - f64::from(NOW)) / 86_400.0)
}

#[test]
fn a_crossing_goes_by_the_clock_at_any_pace() {
    let hourly = || (-14 * 24..=0).map(|hour| 60 * hour);
    let office_hours = hourly().filter(|minute: &i32| (-minute).rem_euclid(1_440) < 600);
    let quickening = hourly().take(12 * 24).chain((-2 * 288..=0).map(|row| 5 * row));
    for [_, days, _] in [days_to_cross(office_hours, 2.0, 100), days_to_cross(quickening, 2.0, 100)]
    {
        assert!((days - 11.0).abs() < 0.6, "{days}");
    }
    let [_, empty, latest] = days_to_cross(hourly(), -6.0, 0);
    assert!((empty - 13.0).abs() < 0.6 && latest < 20.0, "{empty} {latest}");
}

#[test]
fn gaps_at_the_end_count_towards_the_distance() {
    let cell = |day: f64| if day > -4.0 { String::new() } else { (78.0 + 2.0 * day).to_string() };
    let found = report(&fortnight("time,value", cell), "--until 100");
    let days = (found["crossing"]["median"].as_f64().unwrap() - f64::from(NOW)) / 86_400.0;
    assert!((days - 11.0).abs() < 0.3, "{found}");
    assert!((found["next"][0]["forecast"].as_f64().unwrap() - 78.0).abs() < 0.5, "{found}");
}

#[test]
fn series_that_are_full_dead_or_new_are_said_to_be() {
    let mut long = format!("time,host,value\n{NOW},new,5\n");
    for hour in 0..100 {
        long += &format!("{},full,100\n", NOW - 3_600 * hour);
        long += &format!("{},dead,{}\n", NOW - 3_600 * (hour + 500), 90.0 - f64::from(hour) / 2.0);
    }
    let run = forecast(&long, "--each --until 100 --horizon 24h").assert().success();
    let [table, notes] = [&run.get_output().stdout, &run.get_output().stderr]
        .map(|text| String::from_utf8_lossy(text));
    let row = |name| table.lines().find(|line| line.starts_with(name)).unwrap();
    assert!(row("full").contains("already") && row("dead").contains("overdue"), "{table}");
    assert!(notes.contains("one row: 1, such as \"new\""), "{notes}");
}

#[test]
fn lengths_may_be_times_and_future_rows_have_timestamps() {
    let load = fortnight("time,value", |day| (day.rem_euclid(1.0) * 24.0).round().to_string());
    let by_time = report(&load, "--period 1d --horizon 6h");
    assert_eq!(by_time, report(&load, "--period 24 --horizon 6"));
    assert_eq!(by_time["next"][5]["timestamp"], f64::from(NOW + 6 * 3_600));
    assert_refused(&load, "--horizon 100w", 2, "16,800 rows");
    assert_refused(&load, "--horizon soon", 2, "such as 90min");
    assert_refused(&table([1]), "--horizon 1h", 2, "in rows");

    let dated = "date,value\n2024-01-30,5\n2024-01-31,5\n";
    let run = forecast(dated, "--model last --horizon 2d --future -").assert().success();
    let rows = "2024-02-01T00:00:00Z,5.0,5.0,5.0\n2024-02-02T00:00:00Z,5.0,5.0,5.0\n";
    run.stdout(format!("timestamp,forecast,lower,upper\n{rows}"));
}

#[test]
fn the_period_is_found_from_the_past_alone() {
    let load = fortnight("time,value", |day| (day.rem_euclid(1.0) * 24.0).round().to_string());
    assert_eq!(report(&load, "")["period"], 24);
    assert_eq!(report(&load, "--by-row")["period"], Value::Null);
    let start: String = load.split_inclusive('\n').take(61).collect();
    assert_eq!(rows(&start, "--horizon 12"), rows(&load, "--horizon 12")[..60]);
    let compared = report(&load, "--compare --horizon 24h --warm-up 48");
    let models = compared["models"].as_array().unwrap();
    assert_eq!(models.iter().find(|model| model["model"] == "seasonal").unwrap()["mae"], 0.0);
}

#[test]
fn each_keeps_the_files_order_in_json_and_shows_the_soonest_first() {
    let found = report(&disks(), "--each --until 100 --threads 1");
    let names = found["series"].as_array().unwrap().iter().map(|one| one["name"].as_str().unwrap());
    assert!(names.eq(["level", "slow", "=<b>fast"]));
    assert_eq!(found, report(&disks(), "--each --until 100 --threads 3"));
    let alone = report(&disks(), "--column value=slow --until 100");
    assert_eq!(found["series"][1]["crossing"], alone["crossing"]);

    let csv = written(&disks(), "--each --until 100");
    let names = csv.lines().map(|line| line.split(',').next().unwrap());
    assert!(names.eq(["series", "'=<b>fast", "slow", "level"]), "{csv}");
    let run = forecast(&disks(), "--each --until 100 --report -").assert().success();
    let page = String::from_utf8_lossy(&run.get_output().stdout);
    assert!(
        page.matches("<svg").count() == 3 && page.contains("fast") && !page.contains("<b>fast")
    );
    let run = forecast(&disks(), "--each --horizon 2h --future -").assert().success();
    assert_eq!(String::from_utf8_lossy(&run.get_output().stdout).lines().count(), 1 + 3 * 2);
}

#[test]
fn several_files_are_named_by_their_stems_and_need_each() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("db.csv");
    fs::write(&path, table([4, 4])).unwrap();
    let run = forecast(&table([1, 1]), "--each --json").arg(&path).assert().success();
    let found: Value = serde_json::from_slice(&run.get_output().stdout).unwrap();
    let second = &found["series"][1];
    assert_eq!((&second["name"], &second["next"][0]["forecast"]), (&json!("db"), &json!(4.0)));
    forecast("", "").arg(&path).assert().code(2);
    assert_refused(&disks(), "", 1, "--each");
    assert_refused(&sites(), "--until 5", 2, "--each");
}

#[test]
fn hosts_use_of_cpu_ranks_the_idlest_first_and_any_guess_is_stated() {
    for (column, best, said) in
        [("cpu", "lyon", "taken as load"), ("value", "=seoul", "taken as free cores")]
    {
        let table = sites().replace("value", column);
        assert_eq!(report(&table, "")["sites"][0]["site"], best);
        assert_refused(&table, "", 0, said);
    }
    assert_eq!(report(&sites().replace("value", "cpu_idle"), "")["rank_by"], "cores");
}

#[test]
fn series_whose_names_look_alike_get_a_note() {
    let folder = crate::support::Folder::new();
    folder.write("load.csv", "time,cpu,CPU\n0,1,2\n60,1,2\n");
    let notes = folder.command("forecast load.csv --each").output().unwrap().stderr;
    assert!(String::from_utf8(notes).unwrap().contains(r#""cpu" and "CPU" look alike"#));
}
