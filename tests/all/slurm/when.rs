use std::io::{Read, Write};
use std::os::unix::net::UnixStream;

use serde_json::Value;

use super::{Slurm, said};

fn ids(answer: &Value) -> Vec<&str> {
    answer["jobs"].as_array().unwrap().iter().map(|job| job["id"].as_str().unwrap()).collect()
}

#[test]
fn each_waiting_job_gets_times_in_order_and_a_held_one_its_reason() {
    let slurm = Slurm::new();
    let answer = slurm.json("slurm when");
    assert_eq!(ids(&answer), ["1", "2", "3", "4", "5_1", "5_2", "6"]);
    let (held, others) = answer["jobs"].as_array().unwrap().split_last().unwrap();
    assert!(held["median"].is_null() && held["held"] == true && held["reason"] == "JobHeldUser");
    for job in others {
        let [start, latest, end, latest_end] =
            ["median", "upper", "end_median", "end_upper"].map(|key| job[key].as_u64().unwrap());
        assert!(slurm.now <= start && start <= latest && end <= latest_end, "{job}");
        assert_eq!(end - start < 10_000, job["name"] == "quick", "{job}");
        assert!(latest_end - latest <= 36_000, "{job}");
    }
    assert_eq!(slurm.calls("update"), 0);
}

#[test]
fn a_running_watch_answers_for_jobs_or_users_without_asking_slurm() {
    let slurm = Slurm::new();
    let watch = slurm.watch("");
    slurm.folder.write("calls", "");
    assert_eq!(ids(&slurm.json("slurm when --job 2,5")), ["2", "5_1", "5_2"]);
    assert_eq!(
        ["ada", "bob"].map(|it| ids(&slurm.json(&format!("slurm when -u {it}"))).len()),
        [7, 0]
    );
    slurm.assert_refused("slurm when -j 99", "no job 99 was waiting");

    let mut client = UnixStream::connect(slurm.folder.path("socket")).unwrap();
    client.write_all(b"{\"event\":\"cancel\",\"id\":1}\n").unwrap();
    let mut reply = String::new();
    client.read_to_string(&mut reply).unwrap();
    assert!(reply.contains("unknown variant"), "{reply}");
    assert_eq!(slurm.folder.read("calls"), "");

    assert!(watch.stop() && !slurm.folder.path("socket").exists());
    assert!(said(&slurm.run("slurm when")).contains("no `slurm watch`"));
    slurm.assert_refused("slurm when --socket socket", "cannot ask");
}

#[test]
fn the_table_has_a_row_for_an_array_and_shows_names_as_text() {
    let slurm = Slurm::new();
    slurm
        .folder
        .write("queue", slurm.folder.read("queue") + &slurm.waiting(7, "N/A", "a\x1b[2J\nb"));
    let table = String::from_utf8(slurm.run("slurm when").stdout).unwrap();
    assert!(table.contains("5 (2 tasks)") && table.contains("JobHeldUser"), "{table}");
    assert!(table.contains("[2J") && !table.contains('\x1b'), "{table}");
}

#[test]
fn partitions_are_compared_for_a_job_that_is_not_yet_submitted() {
    let slurm = Slurm::new();
    let verdicts = |options: &str| {
        let answer = slurm.json(&format!("slurm when -u ada -J quick {options}"));
        let verdict = |it: &Value| {
            assert_eq!(it["refused"].is_null(), it["end_median"].is_u64(), "{it}");
            format!("{} {}", it["partition"].as_str().unwrap(), it["refused"].is_null())
        };
        answer["partitions"].as_array().unwrap().iter().map(verdict).collect::<Vec<_>>()
    };
    assert_eq!(verdicts("--gres gpu:a100:2 -t 1:00:00"), ["gpu true", "batch false"]);
    assert_eq!(verdicts("-t 2-0"), ["batch true", "gpu false"]);
    assert_eq!(verdicts("-p gpu,other -c 6"), ["gpu true", "other false"]);
    slurm.assert_refused("slurm when -t soon", "--time");
    slurm.assert_refused("slurm when -t 5 -j 1", "cannot be used with");
}

#[test]
fn starts_are_simulated_in_the_order_of_slurms_priorities() {
    let slurm = Slurm::new();
    let whole_node = |id| slurm.waiting(id, "N/A", "slow").replace("cpu=1", "cpu=4");
    slurm.folder.write("queue", whole_node(1) + &whole_node(2).replace("|9|", "|50|"));
    let jobs = &slurm.json("slurm when")["jobs"];
    let [first, second] = [0, 1].map(|job| jobs[job]["median"].as_u64().unwrap());
    assert!(first > second + 3_600, "{jobs}");
    let places = &slurm.json("slurm when -u ada -t 60")["partitions"];
    assert_eq!([&places[0]["partition"], &places[1]["partition"]], ["gpu", "batch"]);
    assert!(places[1]["median"].as_u64().unwrap() > first, "{places}");
}
