use crate::support::Folder;

#[test]
fn each_model_forecasts_the_last_fifth_alike_on_any_threads() {
    let folder = Folder::new();
    let rows = folder.rows("evaluate log.swf --threads 1");
    assert_eq!(rows.len(), 4 * 140);
    assert_eq!(
        [&rows[0]["model"], &rows[0]["job_id"], &rows[0]["upper"]],
        ["requested", "561", ""]
    );
    let figure = |row: &crate::support::Row, name| row[name].parse::<f64>().unwrap();
    assert!(
        rows[420..]
            .iter()
            .all(|row| row["model"] == "learned" && figure(row, "upper") >= figure(row, "median"))
    );
    assert!(rows == folder.rows("evaluate log.swf --threads 3"));
}

#[test]
fn the_study_is_within_reach() {
    let folder = Folder::new();
    let results = folder
        .json("evaluate log.swf --all-models --encoding target-mean --split user --completed-only");
    assert_eq!(
        (results["models"].as_array().unwrap().len(), &results["split"]),
        (18, &"user_cold_start".into())
    );
    let printed = folder.output("evaluate log.swf --model tree --split random --by-length --ablation --importance --entropy");
    for part in
        ["random (optimistic)", "under 10 min", "Ablation of tree", "importance in tree", "bits"]
    {
        assert!(printed.contains(part), "{part} is not in {printed}");
    }
}

#[test]
fn a_short_log_and_options_out_of_range_are_refused() {
    let folder = Folder::new();
    folder.write(
        "short.swf",
        folder.read("log.swf").split_inclusive('\n').take(8).collect::<String>(),
    );
    folder.assert_refused("evaluate short.swf", 1, "too short to split");
    folder.assert_refused("evaluate log.swf --level 1.5", 2, "--level");
    folder.assert_refused("evaluate log.swf --window 3", 2, "window must be from 500");
    folder.assert_refused("evaluate log.swf --model oracle", 2, "last-two");
}

#[test]
fn attributes_and_the_moment_of_the_forecast_can_be_chosen() {
    let folder = Folder::new();
    let rows = (0..200).map(|id| format!("{0},{1},1,{1}\n", 1_000 * id, 1 + id * 37 % 500));
    folder.write("builds.csv", format!("submit,runtime,procs,size\n{}", rows.collect::<String>()));
    let error = |options| {
        folder.json(&format!("evaluate builds.csv --model learned {options}"))["models"][0]["log_mae"].as_f64().unwrap()
    };
    assert!(error("--attribute size") < 0.1 * error(""));
    folder.assert_refused("evaluate builds.csv --attribute bytes", 1, "bytes");
    folder.assert_refused("evaluate log.swf --attribute size", 2, "fixed columns");
    folder.assert_refused("evaluate builds.csv --at start", 1, "no starts");
}

#[test]
fn waits_are_scored_beside_recent_waits() {
    let folder = Folder::new();
    let rows = (0..200).map(|id| format!("{},{},50,1\n", 1_000 * id, id % 2 * 400));
    folder.write("waits.csv", format!("submit,wait,runtime,procs\n{}", rows.collect::<String>()));
    let rows = folder.rows("evaluate waits.csv --target wait");
    assert_eq!(
        [&rows[0]["model"], &rows[1]["wait"], &rows[79]["model"]],
        ["recent-waits", "400", "learned"]
    );
    assert!(folder.output("evaluate waits.csv --target wait --by-length").contains("under 10 min"));
    assert_eq!(folder.json("evaluate waits.csv --target wait")["models"][0]["coverage"], 1.0);
    folder.assert_refused("evaluate log.swf --target wait", 1, "no waits");
    folder.assert_refused(
        "evaluate waits.csv --target wait --model paper",
        2,
        "does not forecast waits",
    );
    folder.assert_refused("evaluate waits.csv --model recent-waits", 2, "--target wait");
}
