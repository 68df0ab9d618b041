//! What holds for every command.

use std::process::Stdio;

use crate::support::Folder;

const ON_LOGS: [&str; 4] = ["evaluate", "simulate", "train --out m", "report --out r.html"];

#[test]
fn every_help_has_an_example() {
    let folder = Folder::new();
    let commands = "demo,site,inspect,evaluate,simulate,report,train,predict,forecast,infer,completions,latency,\
                    latency what-if,latency diagnose,latency estimate,latency query";
    for command in commands.split(',') {
        let help = folder.output(&format!("{command} --help"));
        let example = help.split_once("Example").map_or("", |(_, example)| example);
        assert!(example.contains(&format!("foresched {command}")), "{command}");
    }
    assert!(folder.output("completions bash").contains("--underestimate-cost"));
}

#[test]
fn an_empty_cut_or_binary_file_is_bad_input() {
    let folder = Folder::new();
    let log = folder.read("log.swf");
    folder.write("empty", "");
    folder.write("cut", &log[..log.len() - 30]);
    folder.write("binary", (0..4_000_u32).map(|byte| (byte * 37) as u8).collect::<Vec<_>>());
    for command in ON_LOGS {
        for (file, message) in
            [("empty", "empty"), ("cut", "line 703"), ("binary", "binary"), ("absent", "absent")]
        {
            folder.assert_refused(&format!("{command} {file}"), 1, message);
        }
    }
}

#[test]
fn no_command_overwrites_its_input() {
    let folder = Folder::new();
    let log = folder.read("log.swf");
    for command in ["evaluate --model requested", "simulate --policy easy", "train", "report"] {
        folder.assert_refused(&format!("{command} log.swf --out ./log.swf"), 2, "is an input");
        folder.assert_refused(&format!("{command} log.swf --out absent/out"), 1, "not a folder");
    }
    assert_eq!(folder.read("log.swf"), log);
}

#[test]
fn a_closed_pipe_ends_quietly_and_no_bar_is_drawn_off_a_terminal() {
    let folder = Folder::new();
    for command in ["simulate log.swf --policy easy", "inspect log.swf --out -", "completions zsh"]
    {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let output =
            folder.process(command).stdout(writer).stderr(Stdio::piped()).output().unwrap();
        assert_eq!((output.status.code(), &output.stderr[..]), (Some(0), &[][..]), "{command}");
    }
}

#[test]
fn the_demo_says_that_it_is_synthetic_and_shows_forecasts_paying_off() {
    let demo = Folder::new().json("demo");
    assert_eq!(demo["synthetic"], true);
    let models = demo["evaluation"]["models"].as_array().unwrap();
    assert!(models.iter().map(|model| &model["model"]).eq([
        "requested",
        "last-two",
        "paper",
        "learned"
    ]));
    assert!(models.is_sorted_by(|a, b| a["mae"].as_f64() > b["mae"].as_f64()));
    let results = demo["simulation"]["results"].as_array().unwrap();
    let slowdown = |policy: &str, estimates: &str| {
        let found = results.iter().find(|r| r["policy"] == policy && r["estimates"] == estimates);
        found.unwrap()["bounded_slowdown"].as_f64().unwrap()
    };
    assert!(slowdown("predictive", "learned") < 0.7 * slowdown("easy", "requested"));
    assert!(slowdown("site-predictive", "learned") < slowdown("site", "requested"));
    assert_eq!(results[0]["resources"][1]["resource"], "gpu");
    assert!(results.iter().all(|result| result["jobs"] == 10_000));
}

#[test]
fn a_failed_or_refused_write_leaves_the_old_file_whole() {
    let folder = Folder::new();
    folder.write("old", "precious");
    let simulate = "simulate log.swf --policy easy --out old";
    folder.assert_refused(&format!("{simulate} --timeline ./old"), 2, "two outputs");
    folder.assert_refused(&format!("{simulate} --timeline absent/new"), 1, "not a folder");
    folder.write(
        "n.bif",
        "variable a\u{7} { type discrete [1] {x}; } probability (a\u{7}) { table 1; }",
    );
    folder.assert_refused("infer n.bif --bif old", 1, "cannot hold");
    assert_eq!(folder.read("old"), "precious");
    let names = std::fs::read_dir(folder.path("")).unwrap().map(|entry| entry.unwrap().file_name());
    assert_eq!(names.filter(|name| name.to_string_lossy().contains("old")).count(), 1);
}

#[test]
fn a_dash_is_standard_output_and_holds_nothing_else() {
    let folder = Folder::new();
    folder.output("inspect log.swf --out jobs.csv");
    assert_eq!(folder.output("inspect log.swf --out -"), folder.read("jobs.csv"));
    assert_eq!(folder.output("inspect log.swf --json --out /dev/stdout"), folder.read("jobs.csv"));
    folder.assert_refused("simulate log.swf --policy easy --out - --timeline -", 2, "two outputs");
    assert!(!folder.path("-").exists());
}

#[cfg(unix)]
#[test]
fn links_and_devices_are_written_through_and_a_model_is_private() {
    use std::os::unix::fs::{PermissionsExt, symlink};

    let folder = Folder::new();
    symlink("target.csv", folder.path("link")).unwrap();
    folder.output("simulate log.swf --policy easy --out link --timeline /dev/null");
    assert!(folder.path("link").is_symlink() && folder.read("target.csv").contains("job_id"));
    let mode_after_saving = || {
        folder.output("train log.swf --out model");
        folder.path("model").metadata().unwrap().permissions().mode() & 0o777
    };
    assert_eq!(mode_after_saving(), 0o600);
    for (before, after) in [(0o640, 0o640), (0o666, 0o640), (0o604, 0o600)] {
        std::fs::set_permissions(folder.path("model"), PermissionsExt::from_mode(before)).unwrap();
        assert_eq!(mode_after_saving(), after);
    }
}

#[test]
fn zstd_may_start_with_a_skippable_frame() {
    let folder = Folder::new();
    let frame = zstd::encode_all(folder.read("log.swf").as_bytes(), 1).unwrap();
    folder.write("log.zst", [&b"\x5a\x2a\x4d\x18\x02\0\0\0hi"[..], &frame].concat());
    assert_eq!(folder.rows("inspect log.zst"), folder.rows("inspect log.swf"));
}

#[test]
fn json_and_dot_hold_nothing_that_steers_a_terminal() {
    let (folder, name) = (Folder::new(), "a\u{7f}\u{9b}\u{202e}z");
    folder.write(
        "n.bif",
        format!(
            "variable {name} {{ type discrete [1] {{x}}; }} probability ({name}) {{ table 1; }}"
        ),
    );
    assert!(folder.output("infer n.bif --json --dot n.dot").is_ascii());
    assert!(!folder.read("n.dot").contains(['\u{7f}', '\u{9b}', '\u{202e}']));
    assert_eq!(folder.json("infer n.bif")["marginals"][name]["x"], 1.0);
}
