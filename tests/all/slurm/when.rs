use std::fs::{self, Permissions};
use std::io::{Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{Command, Output};

use serde_json::{Value, json};

use super::{CONFIG, NODES, PARTITIONS, Slurm, said};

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

#[test]
fn a_job_is_spread_over_the_fewest_nodes_that_hold_it() {
    let slurm = Slurm::new();
    slurm.folder.write("nodes", NODES.replace("=n1", "=n[1-3]").replace("=g1", "=g[1-2]"));
    slurm
        .folder
        .write("partitions", PARTITIONS.replace("=n1", "=n[1-3]").replace("=g1", "=g[1-2]"));
    for (options, can_run) in [
        ("batch -n 12 --mem 3G", true),
        ("batch -n 13", false),
        ("batch -n 8 --mem 5G", false),
        ("batch -n 8 -N 1", false),
        ("batch -c 8", false),
        ("batch -n 3 -c 3", true),
        ("batch -n 4 -c 3", false),
        ("gpu -G 8", true),
        ("gpu -G 9", false),
        ("gpu -G 8 -n 1", false),
        ("gpu -n 16 --gres gpu:4", true),
    ] {
        let place = &slurm.json(&format!("slurm when -t 5 -p {options}"))["partitions"][0];
        assert_eq!(place["refused"].is_null(), can_run, "{options}: {place}");
    }
}

/// How long the first job of this queue is likely to wait.
fn likely_wait(slurm: &Slurm, queue: &str) -> u64 {
    slurm.folder.write("queue", queue);
    let answer = slurm.json("slurm when");
    answer["jobs"][0]["median"].as_u64().unwrap() - answer["time"].as_u64().unwrap()
}

#[test]
fn nodes_that_are_down_or_drained_start_no_jobs() {
    let slurm = Slurm::new();
    let partitions = PARTITIONS.replace("=n1", "=n0,n1") + "\nPartitionName=small Nodes=n0\n";
    slurm.folder.write("partitions", partitions);
    let whole_node = |id| slurm.waiting(id, "N/A", "slow").replace("cpu=1", "cpu=4");
    let running = whole_node(2)
        .replace("PENDING|Priority", "RUNNING|None")
        .replace("N/A|N/A|0:00", &format!("{}|N/A|0:20", slurm.now - 20));
    let ahead = whole_node(2).replace("|9|", "|50|");
    for (state, other, waits) in [
        ("IDLE", &running, false),
        ("IDLE+DRAIN", &running, true),
        ("DOWN*", &running, true),
        ("MIXED+DRAIN", &ahead, true),
    ] {
        let node = format!("\nNodeName=n0 CPUTot=4 RealMemory=4000 State={state}\n");
        slurm.folder.write("nodes", NODES.to_owned() + &node);
        assert_eq!(likely_wait(&slurm, &(whole_node(1) + other)) > 3_600, waits, "{state}");
    }
}

#[test]
fn a_job_that_slurm_keeps_back_beside_idle_nodes_gets_no_times() {
    let slurm = Slurm::new();
    let fresh = slurm.waiting(1, "N/A", "slow");
    let old = fresh.replace(&(slurm.now - 30).to_string(), &(slurm.now - 3_000).to_string());
    assert!(likely_wait(&slurm, &fresh) <= 1);
    slurm.folder.write("queue", old);
    let job = &slurm.json("slurm when")["jobs"][0];
    assert!(job["median"].is_null() && job["held"] == false, "{job}");
    let table = String::from_utf8(slurm.run("slurm when").stdout).unwrap();
    assert!(table.contains("No times for 1: the scheduler keeps jobs back"), "{table}");
}

#[test]
fn a_job_that_waits_for_another_starts_as_that_ends() {
    let slurm = Slurm::new();
    let child = |id, parents: &str| {
        slurm
            .waiting(id, "N/A", "quick")
            .replace("Priority|(null)", &format!("Dependency|{parents}"))
            .replace(&format!("{}|N/A|N/A|0:00", slurm.now - 30), "N/A|N/A|N/A|0:00")
    };
    let children = child(2, "afterok:1(unfulfilled)") + &child(3, "afternotok:1(unfulfilled)");
    slurm.folder.write("queue", slurm.waiting(1, "N/A", "slow") + &children);
    let jobs = &slurm.json("slurm when")["jobs"];
    let end = jobs[0]["end_median"].as_u64().unwrap();
    assert!(jobs[1]["median"].as_u64().unwrap().abs_diff(end) < 900, "{jobs}");
    assert!(jobs[2]["median"].is_null() && jobs[2]["why"].as_str().unwrap().contains("afternotok"));

    let new = &slurm.json("slurm when -u ada -p batch -t 5 --mem 1 -d afterok:1")["partitions"][0];
    assert!(new["median"].as_u64().unwrap().abs_diff(end) < 900, "{new}");
    let behind_untimed = &slurm.json("slurm when -u ada -p gpu -t 5 -d afterok:3")["partitions"][0];
    assert!(behind_untimed["median"].is_null(), "{behind_untimed}");
    slurm.assert_refused("slurm when -t 5 -d afterok:9", "jobs that are in the queue");
    slurm.assert_refused("slurm when -t 5 -d singleton", "afterok or afterany");
}

#[test]
fn a_new_job_takes_features_nodes_and_licences() {
    let slurm = Slurm::new();
    slurm.folder.write("nodes", NODES.replace("Gres=(null)", "AvailableFeatures=intel,ib"));
    slurm
        .folder
        .write("licenses", "LicenseName=solver\n    Total=2 Used=0 Free=2 Reserved=0 Remote=no\n");
    for (options, can_run) in [
        ("-C intel&ib", true),
        ("-C amd|ib", true),
        ("-C amd", false),
        ("-w n1", true),
        ("-w g1", false),
        ("-x n1", false),
        ("-L solver:2", true),
        ("-L solver:3", false),
    ] {
        let place =
            &slurm.json(&format!("slurm when -u ada -t 5 -p batch {options}"))["partitions"][0];
        assert_eq!(
            [place["refused"].is_null(), place["median"].is_u64()],
            [can_run; 2],
            "{options}: {place}"
        );
    }
    slurm.assert_refused("slurm when -t 5 -C intel*2", "--constraint");
}

#[test]
fn a_reservation_is_for_its_own_users_and_ends_their_jobs() {
    let slurm = Slurm::new();
    let (from, until) = (slurm.now - 60, slurm.now + 3_600);
    let reservation = format!(
        "ReservationName=class StartTime={from} EndTime={until}\n   Nodes=g1 Users=ada Groups=(null)\n"
    );
    slurm.folder.write("reservations", reservation);
    let place =
        &slurm.json("slurm when -u ada -p gpu -t 600 -J slow --reservation class")["partitions"][0];
    assert!(place["end_median"].as_u64().unwrap().abs_diff(until) < 60, "{place}");
    for options in ["-u bob --reservation class", "-u ada --reservation other"] {
        slurm.assert_refused(&format!("slurm when -t 5 {options}"), "there is no reservation");
    }
}

#[test]
fn a_record_that_cannot_be_read_is_named_and_costs_only_its_job() {
    let slurm = Slurm::new();
    slurm.folder.write("queue", slurm.folder.read("queue").replacen("2|2|", "x|2|", 1));
    assert!(said(&slurm.run("slurm when")).contains("squeue: line 2: JobID"));
    assert_eq!(ids(&slurm.json("slurm when")), ["1", "3", "4", "5_1", "5_2", "6"]);
}

#[test]
fn a_job_that_can_never_start_has_its_reason_and_no_times() {
    let slurm = Slurm::new();
    let lasting = "PartitionTimeLimit PartitionConfig BadConstraints PartitionNodeLimit \
        PartitionDown PartitionInactive InvalidAccount InvalidQOS QOSMaxWallDurationPerJobLimit \
        AssocMaxCpuPerJobLimit QOSMaxGRESPerNode QOSMinCpuNotSatisfied";
    let passing = ["QOSMaxJobsPerUserLimit", "AssocGrpCpuLimit", "Licenses"];
    let reasons = (1..).zip(lasting.split(' ').chain(passing));
    let jobs = reasons.map(|(id, why)| slurm.waiting(id, "N/A", "slow").replace("Priority", why));
    slurm.folder.write("queue", jobs.collect::<String>());
    let answer = slurm.json("slurm when");
    assert_eq!(ids(&answer).len(), 15);
    for job in answer["jobs"].as_array().unwrap() {
        let will_start = passing.contains(&job["reason"].as_str().unwrap());
        assert_eq!([job["median"].is_u64(), job["held"] == false], [will_start; 2], "{job}");
    }
}

#[test]
fn a_bad_question_is_refused_and_the_next_one_answered() {
    let slurm = Slurm::new();
    let _watch = slurm.watch("");
    let ask = |limit: i64, cpus: u32, memory: u64, count: usize| {
        let resources = json!({"cpus": cpus, "nodes": 1, "memory": memory, "others": []});
        let choice = json!({"partition": "batch", "limit": limit, "resources": resources});
        let job = json!({"user": "ada", "exclusive": false});
        let question = json!({"new": {"job": job, "choices": vec![choice; count]}});
        let mut client = UnixStream::connect(slurm.folder.path("socket")).unwrap();
        client.write_all(format!("{question}\n").as_bytes()).unwrap();
        serde_json::from_reader::<_, Value>(client).unwrap()
    };
    for (reply, fault) in [
        (ask(-60, 1, 0, 1), "a limit"),
        (ask(i64::MAX, 1, 0, 1), "a limit"),
        (ask(60_000, 0, 0, 1), "one CPU"),
        (ask(60_000, u32::MAX, 0, 1), "a size"),
        (ask(60_000, 1, u64::MAX, 1), "a size"),
        (ask(60_000, 1, 0, 300), "partitions"),
    ] {
        assert!(reply["Err"].as_str().is_some_and(|said| said.contains(fault)), "{reply}");
    }
    assert!(ask(60_000, 1, 0, 1)["Ok"]["partitions"][0]["median"].is_u64());
}

/// Runs a command as a user with no rights. Root may ask anything, so it asks as nobody, who may not
/// reach the build's folder.
fn as_a_user(slurm: &Slurm, arguments: &str) -> Output {
    let (program, usual) = (slurm.folder.path("client"), slurm.process(arguments));
    if !program.exists() {
        let built = usual.get_program();
        fs::hard_link(built, &program).or_else(|_| fs::copy(built, &program).map(drop)).unwrap();
    }
    fs::set_permissions(slurm.folder.path(""), Permissions::from_mode(0o755)).unwrap();
    let mut client = Command::new(&program);
    client.args(usual.get_args()).current_dir(slurm.folder.path(""));
    client.envs(usual.get_envs().filter_map(|(name, value)| Some((name, value?))));
    if rustix::process::geteuid().is_root() {
        client.uid(65_534);
    }
    client.output().unwrap()
}

#[test]
fn a_user_is_shown_no_more_partitions_than_slurm_would_show() {
    let slurm = Slurm::new();
    let others = [
        "hidden Hidden=YES",
        "staff AllowGroups=staff-only",
        "paid AllowAccounts=rich",
        "shut State=DOWN",
    ];
    let others = others.map(|partition| format!("\nPartitionName={partition} Nodes=n1\n"));
    slurm.folder.write("partitions", PARTITIONS.to_owned() + &others.concat());
    let unseen = [(7, "|hidden|"), (8, "|staff|")]
        .map(|(id, to)| slurm.waiting(id, "N/A", "slow").replace("|batch|", to));
    slurm.folder.write("queue", slurm.waiting(1, "N/A", "slow") + &unseen.concat());
    let ask = |options: &str| -> Value {
        serde_json::from_slice(&as_a_user(&slurm, &format!("slurm when --json {options}")).stdout)
            .unwrap()
    };
    let verdicts = |options: &str| {
        let verdict = |it: &Value| {
            format!(
                "{}: {}",
                it["partition"].as_str().unwrap(),
                it["refused"].as_str().unwrap_or("yes")
            )
        };
        let mut all =
            Vec::from_iter(ask(options)["partitions"].as_array().unwrap().iter().map(verdict));
        all.sort();
        all
    };
    for has_watch in [false, true] {
        let _watch = has_watch.then(|| slurm.watch(""));
        assert_eq!([ids(&ask("")), ids(&ask("-j 7"))], [["1"], ["7"]]);
        assert_eq!(verdicts("-t 5"), ["batch: yes", "gpu: yes", "shut: its state is down"]);
        let named = [
            "hidden: yes",
            "none: there is no such partition",
            "paid: this user, account or QOS may not use it",
            "staff: there is no such partition",
        ];
        assert_eq!(verdicts("-t 5 -p hidden,none,paid,staff"), named);
    }
}

#[test]
fn another_users_new_job_is_answered_for_that_user_unless_jobs_are_private() {
    let slurm = Slurm::new();
    let ask = |user: &str| {
        as_a_user(&slurm, &format!("slurm when -u {user} -p batch -t 600 -J quick --json"))
    };
    let watch = slurm.watch("");
    let [ada, bob] = ["ada", "bob"].map(|user| {
        let answer: Value = serde_json::from_slice(&ask(user).stdout).unwrap();
        answer["partitions"][0]["end_median"].as_u64().unwrap()
    });
    assert!(ada < bob, "only ada's `quick` is known to be quick: {ada}, {bob}");
    assert!(watch.stop());

    slurm.folder.write("config", CONFIG.replace("= none", "= jobs"));
    let _watch = slurm.watch("");
    assert!(said(&ask("ada")).contains("jobs are private"));
}
