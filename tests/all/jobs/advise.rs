use serde_json::json;

use crate::support::Folder;

/// Sixty jobs that ask for 64 GiB and a day. Each of their four tasks uses about a GiB.
fn with_accounting(has_tasks: bool) -> Folder {
    let rows = (0..60).map(|id| {
        let (time, peak) = (1_700_000_000 + 7_200 * id, 1_000_000 + 1_000 * (id % 10));
        let [job, step] = if has_tasks { ["|", "|4"] } else { [""; 2] };
        format!(
            "{id}|ada|{time}|00:50:00|1-00:00:00|4|64G||COMPLETED|fit_{id}{job}\n\
             {id}.0||{time}|00:50:00||4||{peak}K|COMPLETED|fit{step}\n"
        )
    });
    let header = "JobID|User|Submit|Elapsed|Timelimit|ReqCPUS|ReqMem|MaxRSS|State|JobName";
    let (folder, tasks) = (Folder::new(), if has_tasks { "|NTasks" } else { "" });
    folder.write("sacct.psv", format!("{header}{tasks}\n{}", rows.collect::<String>()));
    folder
}

#[test]
fn accounting_gives_sbatch_lines_with_a_trial_and_a_gain() {
    let folder = with_accounting(true);
    let text = folder.output("advise sacct.psv --user ada");
    assert!(text.contains("#SBATCH --time=01:00:00") && text.contains("0 of 20"), "{text}");
    let found = folder.json("advise sacct.psv --procs 4 --repeats 2");
    let gibibytes =
        found["programs"][0]["memory"]["advised"].as_f64().unwrap() / f64::from(1 << 30);
    assert!((4.0..8.0).contains(&gibibytes), "{found}");
    assert_eq!([&found["site_gain"]["advised"], &found["site_gain"]["failed"]], [40, 0]);
    folder.assert_refused("advise sacct.psv --user bob", 1, "no job of the user");
    folder.assert_refused("advise sacct.psv --failure-cost 0", 2, "from 1 to 1000");
}

#[test]
fn the_peak_of_one_task_among_several_is_not_taken_for_the_jobs() {
    let folder = with_accounting(false);
    assert!(folder.json("advise sacct.psv")["programs"][0]["memory"].is_null());
    folder.assert_refused("evaluate sacct.psv --target memory", 1, "no peaks of memory");
}

#[test]
fn a_log_teaches_train_and_evaluate_its_peaks() {
    let folder = with_accounting(true);
    let models = &folder.json("evaluate sacct.psv --target memory")["models"];
    assert_eq!([&models[0]["model"], &models[2]["model"]], ["requested", "learned"]);
    assert!(models[2]["waste"].as_f64() < models[0]["waste"].as_f64().map(|it| it / 20.0));
    assert_eq!(folder.rows("evaluate sacct.psv --target memory").len(), 3 * 12);

    folder.output("train sacct.psv --out site.model");
    let event = json!({"event": "forecast", "user": "ada", "name": "fit_99", "procs": 4});
    let memory = &folder.predict("site.model", format!("{event}\n"))[0]["memory"];
    assert!((4.05e9..4.2e9).contains(&memory["median"].as_f64().unwrap()), "{memory}");
}

#[test]
fn a_nextflow_trace_gives_a_configuration() {
    let rows = (0..60).map(|id| {
        let (name, peak) = [("QC:STEP1", 300 << 20), ("QC:STEP2", 6_u64 << 30)][id % 2];
        let time = 1_700_000_000_000 + 1_000 * id;
        format!("{id}\t{name}\tCOMPLETED\t4\t{}\t{time}\t600000\t390\t{peak}\n", 32_u64 << 30)
    });
    let header = "task_id\tprocess\tstatus\tcpus\tmemory\tsubmit\trealtime\t%cpu\tpeak_rss\n";
    let folder = Folder::new();
    folder.write("trace.txt", header.to_owned() + &rows.collect::<String>());
    let text = folder.output("advise trace.txt --lines");
    assert!(
        text.starts_with("process {\n    withName: 'QC:STEP1' {\n        memory = { "),
        "{text}"
    );
    assert!(text.contains("'QC:STEP2'") && text.contains("time = { 15.min * task.attempt }"));
    assert!(text.ends_with("    }\n}\n") && !text.contains("cpus"));
}
