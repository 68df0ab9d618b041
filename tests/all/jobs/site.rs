use crate::support::Folder;

const LOG: &str = "JobID|User|Partition|Submit|Elapsed|Timelimit|ReqCPUS|ReqTRES|State
1|ada|gpu|1700000000|00:10:00|00:20:00|4|cpu=4,gres/gpu=3,node=1|COMPLETED
2|bob|gpu|1700000010|00:10:00|00:20:00|4|cpu=4,gres/gpu=2,node=1|COMPLETED
3|bob|gpu|1700000020|00:10:00|00:20:00|4|cpu=4,gres/gpu=8,node=1|COMPLETED
4|ada|cpu|1700000030|00:10:00|00:20:00|16|cpu=16,node=2|COMPLETED
";

fn described() -> (Folder, serde_json::Value) {
    let folder = Folder::new();
    folder.write("log.psv", LOG);
    folder.write("nodes.conf", "NodeName=c[1-2] CPUs=8\nNodeName=g1 CPUs=32 Gres=gpu:4\n");
    let partitions = "PartitionName=cpu Nodes=c[1-2] Default=YES\nPartitionName=gpu Nodes=g1\n";
    folder.write(
        "slurm.conf",
        format!("SelectType=select/cons_tres\nTopologyPlugin=topology/tree\nInclude nodes.conf\n{partitions}"),
    );
    let summary = folder.json("site log.psv --slurm-conf slurm.conf --out site.toml");
    (folder, summary)
}

#[test]
fn a_site_is_described_and_its_jobs_are_explained() {
    let (folder, summary) = described();
    assert_eq!(
        (&summary["procs"], &summary["not_modelled"][0]),
        (&48.into(), &"TopologyPlugin=topology/tree".into())
    );
    assert_eq!(summary["rejected"]["too few of its nodes have the GPUs that it needs"], 1);

    let result = folder.json(
        "simulate log.psv --site site.toml --policy easy --by partition,cause --explain why.csv",
    );
    let expected = "job_id,wait,waited_for,nodes,rejected\n1,0,,g1,\n2,590,gpu,g1,\n\
                    3,,,,too few of its nodes have the gpu that it needs\n4,0,,c[1-2],\n";
    assert_eq!(folder.read("why.csv"), expected);
    let classes =
        result["results"][0]["breakdown"].as_array().unwrap().iter().map(|class| &class["class"]);
    assert!(classes.eq(["cpu", "gpu", "waited for gpu"]));
    assert_eq!(result["results"][0]["resources"][1]["utilisation"], 0.625);

    let rows = folder.rows("simulate log.psv --site site.toml --policy site");
    let placed: Vec<_> =
        rows.iter().map(|row| [&*row["job_id"], &*row["allocated_resources"]]).collect();
    assert_eq!(placed, [["1", "16-19"], ["4", "0-15"], ["2", "16-19"], ["3", ""]]);
    assert!(folder.output("simulate log.psv --site site.toml").contains("site  "));
}

#[test]
fn a_site_is_needed_and_checked() {
    let (folder, _) = described();
    folder.assert_refused("simulate log.swf --policy site", 2, "need --site");
    folder.write("bad.toml", "[[nodes]]\nnames = \"n1\"\ncpus = -1\n");
    folder.assert_refused("simulate log.psv --site bad.toml", 1, "bad.toml: line 3");
    folder.assert_refused(
        "site log.psv --slurm-conf slurm.conf --out nodes.conf",
        2,
        "is an input",
    );
}

#[test]
fn a_site_is_fitted_to_a_log_and_compared_with_a_larger_one() {
    let folder = super::report::with_cluster_log(2_500);
    let fitted = folder.json("site jobs.csv --out site.toml");
    assert_eq!((&fitted["partitions"], fitted["obstacle"].is_null()), (&2.into(), true));
    let site = folder.read("site.toml");
    folder.output("site jobs.csv --threads 1 --out again.toml");
    assert_eq!(folder.read("again.toml"), site);

    folder.write("larger.toml", site.replacen("cpus = ", "cpus = 1", 1));
    let command = "simulate jobs.csv --site site.toml --site larger.toml --site site.toml";
    let compared = folder.json(&format!("{command} --by partition"));
    assert_eq!((&compared["repeats"], &compared["agreement"]), (&5.into(), &fitted["agreement"]));
    let [larger, same] = [0, 1].map(|at| &compared["changes"][at]);
    let by = &larger["breakdown"][0]["mean_wait"]["by"];
    assert!(by["mean"].as_f64().unwrap() + by["margin"].as_f64().unwrap() < 0.0);
    assert_eq!(same["mean_wait"]["by"], serde_json::json!({"mean": 0.0, "margin": 0.0}));
    let printed = folder.output(command);
    assert!(printed.contains("better") && printed.contains("no clear change"));
    folder.assert_refused(&format!("{command} --out x.csv"), 2, "one --site at a time");

    assert!(larger["both_ways"]["with_feedback"]["after"].is_f64() && same["both_ways"].is_null());
    assert_eq!(larger["both_ways"]["as_logged"], larger["mean_wait"]);
    let patient = folder.json(&format!("{command} --feedback --page page.html"));
    assert_eq!(patient["changes"][0]["both_ways"], larger["both_ways"]);
    let page = folder.read("page.html");
    assert!(page.contains("users who gain most") && page.contains("wait for their results"));
    assert!(page.contains("onerror") && !page.contains("<img"));
    folder.assert_refused("simulate jobs.csv --site site.toml --page page.html", 2, "--site twice");
}

#[test]
fn with_feedback_submissions_move_and_a_log_without_starts_is_refused() {
    let folder = Folder::new();
    folder.write("jobs.csv", "user,submit,wait,runtime,procs\nada,0,50,100,1\nada,160,0,100,1\n");
    let rows = folder.rows("simulate jobs.csv --procs 1 --policy fcfs --feedback");
    assert_eq!(rows[1]["submission_time"].parse(), Ok(110.0));
    folder.write("bare.csv", "user,submit,runtime,procs\nada,0,100,1\n");
    folder.assert_refused("simulate bare.csv --procs 1 --feedback", 1, "needs each job's start");
}

#[test]
fn jobs_that_one_site_rejects_are_compared_on_none() {
    let folder = Folder::new();
    for cpus in [32, 4] {
        folder.write(
            &format!("{cpus}.toml"),
            format!("[[nodes]]\nnames = 'a'\ncpus = {cpus}\npool = true"),
        );
    }
    let compared = folder.json("simulate log.swf --site 32.toml --site 4.toml --repeats 1");
    let rejected = compared["changes"][0]["rejected"].as_u64().unwrap();
    assert!(rejected > 0 && compared["jobs"] == 700 - rejected && compared["agreement"].is_null());
}

#[test]
fn a_site_gains_nothing_by_rejecting_jobs_and_gpus_without_cpus_are_noted() {
    let folder = Folder::new();
    folder.write(
        "jobs.csv",
        "submit,wait,runtime,procs,requested_time\n0,0,9000,4,9000\n100,8900,10,4,60\n",
    );
    let pool = "[[nodes]]\nnames = 'a'\ncpus = 4\npool = true\nresources = { gpu = 1 }\n";
    folder.write("all.toml", pool);
    let partition = "[[partitions]]\nname = 'p'\nnodes = 'a'\nmax_time = '1h'\n";
    folder.write("short.toml", pool.replace("gpu = 1", "gpu = 2") + partition);
    let command = "simulate jobs.csv --site all.toml --site short.toml --repeats 1";
    let compared = folder.json(command);
    assert_eq!((&compared["jobs"], &compared["agreement"]["jobs"]), (&1.into(), &2.into()));
    assert_eq!(compared["changes"][0]["mean_wait"]["by"]["mean"], 0.0);
    assert!(folder.output(command).contains("Pool a has more GPUs but no more CPUs"));
}

#[test]
fn unknown_waits_are_not_called_short() {
    let (folder, _) = described();
    assert!(folder.output("site log.psv --out fitted.toml").contains("when its jobs started"));
}

#[test]
fn settings_in_their_other_spellings_give_the_waits_that_slurm_would() {
    let cases = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/sites");
    let expected: Vec<serde_json::Value> =
        serde_json::from_slice(&std::fs::read(cases.join("expected.json")).unwrap()).unwrap();
    for case in expected {
        let folder = Folder::new();
        for key in ["log", "conf", "qos"] {
            if let Some(name) = case[key].as_str() {
                folder.write(key, std::fs::read(cases.join(name)).unwrap());
            }
        }
        let qos = if case["qos"].is_string() { "--qos qos" } else { "" };
        folder.output(&format!("site log --slurm-conf conf {qos} --out site.toml"));
        let result = &folder.json("simulate log --site site.toml --policy site")["results"][0];
        let error = result["wait"]["mean"].as_f64().unwrap() - case["mean_wait"].as_f64().unwrap();
        assert!(result["rejected"] == 0 && error.abs() <= 60.0, "{case}: {result}");
    }
}

#[test]
fn a_logs_jobs_keep_to_the_features_nodes_and_licences_that_they_asked_for() {
    let folder = Folder::new();
    let nodes = "NodeName=a CPUs=8 Features=amd\nNodeName=b,c CPUs=8";
    folder.write(
        "conf",
        format!(
            "SelectType=select/cons_tres\nLicenses=x:1\n{nodes}\nPartitionName=all Nodes=ALL\n"
        ),
    );
    let jobs =
        [(8, "amd", ""), (1, "amd", ""), (1, "", "-L x -w c"), (1, "", "--licenses=x -x a,c")];
    let row = |(id, (cpus, features, options))| {
        format!("{id}|1700000000|00:10:00|00:20:00|{cpus}|{features}|sbatch {options} job.sh\n")
    };
    let rows: String = (1..).zip(jobs).map(row).collect();
    folder.write(
        "log",
        format!("JobID|Submit|Elapsed|Timelimit|ReqCPUS|Constraints|SubmitLine\n{rows}"),
    );
    folder.output("site log --slurm-conf conf --out site.toml");
    folder.output("simulate log --site site.toml --policy easy --explain why.csv");
    let expected =
        "job_id,wait,waited_for,nodes,rejected\n1,0,,a,\n2,600,cpu,a,\n3,0,,c,\n4,600,licence,b,\n";
    assert_eq!(folder.read("why.csv"), expected);
}
