//! Amounts that are given for each task, and sizes that are not processors.

use predict_core::jobs::Resource;

use super::*;

#[test]
fn a_steps_peak_is_that_of_all_its_tasks() {
    assert_eq!(read(&fixture("many-tasks.psv")).jobs[0].outcome.peak_memory(), Some(21 << 30));
    for (names, cells, gibibytes) in [
        ("NTasks|AveRSS", "4|2G", 8),
        ("NTasks|Comment", "4|", 12),
        ("NTasks|TRESUsageInTot", "4|cpu=00:10:00,mem=7G", 7),
        ("NNodes|Comment", "1|", 3),
    ] {
        let log = read(&format!(
            "JobID|User|Submit|Elapsed|NCPUS|MaxRSS|{names}\n1|ada|0|00:10:00|4||1|\n1.0||0|00:10:00|4|3G|{cells}\n"
        ));
        assert_eq!(log.jobs[0].outcome.peak_memory(), Some(gibibytes << 30), "{names}");
        assert_eq!(log.has_peaks_of_one_task, gibibytes == 3);
    }
    for (figure, bytes) in [("max", 400), ("total", 100)] {
        let log = read(&format!(
            r#"{{"job_id": 7, "state": {{"current": "COMPLETED"}}, "required": {{"CPUs": 4}},
            "time": {{"submission": 9, "elapsed": 60}}, "steps": [{{"tasks": {{"count": 4}},
            "tres": {{"requested": {{"{figure}": [{{"type": "mem", "count": 100}}]}}}}}}]}}"#
        ));
        assert_eq!(log.jobs[0].outcome.peak_memory(), Some(bytes));
    }
}

#[test]
fn torques_tasks_and_pbs_chunks_add_up() {
    let request = "Resource_Request_2.0=-L tasks=2:lprocs=4:memory=8gb";
    for (asked, expected) in [
        (request, (8, 16, 0)),
        (&format!("{request}:gpus=1 -L tasks=1:memory=1024mb"), (9, 17, 2)),
        ("Resource_Request_2.0=-L tasks=2:lprocs=all:place=node:swap=4gb", (8, 8, 0)),
        ("Resource_List.select=2:ncpus=2:mem=3gb+1:ncpus=1:mem=1gb", (5, 7, 0)),
        ("Resource_List.nodes=2:ppn=3 Resource_List.pvmem=1gb", (6, 6, 0)),
    ] {
        let job =
            read(&fixture("torque-numa.pbs").replace(request, asked)).jobs.remove(0).submission;
        assert_eq!(
            (job.procs, job.amount(Resource::MEMORY) >> 30, job.gpus()),
            expected,
            "{asked}"
        );
    }
}

#[test]
fn gpus_are_the_size_only_where_there_is_no_other() {
    let sizes = |text: &str| {
        let log = read(text);
        (Vec::from_iter(log.jobs.iter().map(|job| job.submission.procs)), log.counts_gpus)
    };
    assert_eq!(sizes(&fixture("gpus-only.csv")), (vec![1, 8], true));
    assert_eq!(sizes("submit,runtime,cpus,gpus\n0,9,0,2\n1,9,,4\n2,9,0,0\n"), (vec![2, 4], true));
    assert_eq!(sizes("submit,runtime,nodes,gpus\n0,9,1,2\n1,9,1,4\n2,9,,4\n"), (vec![1, 1], false));
    assert_eq!(sizes("submit,runtime,cpus,gpus\n0,9,6,2\n1,9,8,4\n2,9,,4\n"), (vec![6, 8], false));
}
