//! Made-up rows under the headers of public datasets and of usual queries.

use predict_core::jobs::{Label, Resource, Seconds};

use super::*;

#[test]
fn the_database_is_known_when_a_query_renames_its_times() {
    let rows = "1\t5\t4\t1440\t3\t\"my\t2024-03-04 08:00:00\t2024-03-04 08:00:00\t2024-03-04 08:30:00\n\
                2\t5\t4\t1440\t3\trun\"\t2024-03-04 08:00:00\t2024-03-04 08:00:00\t2024-03-04 08:01:00\n";
    let unaliased = ["submit", "start", "end"].map(|event| format!("FROM_UNIXTIME(time_{event})"));
    for times in ["submit\tstart\tend", &unaliased.join("\t")] {
        let log = read(&format!(
            "id_job\tid_user\tcpus_req\ttimelimit\tstate\tjob_name\t{times}\n{rows}"
        ));
        assert_eq!(runtimes(&log), [1_800.0, 60.0], "and it quotes nothing");
        assert_eq!(log.jobs[0].submission.limit(), Some(Seconds::DAY));
    }
}

#[test]
fn two_ids_do_not_make_a_table_slurms_database() {
    let log = read("id_job,id_user,submit,runtime,procs,timelimit,state\n1,5,100,60,1,3600,1\n");
    assert_eq!(log.jobs[0].submission.limit(), Some(Seconds::HOUR));
}

#[test]
fn a_sites_own_resources_are_listed_until_they_are_named() {
    let text =
        "id_job|tres_req|time_submit|time_start|time_end\n1|1=4,5=4,1002=2,1003=1|100|100|200\n";
    assert_eq!(Vec::from_iter(read(text).unnamed_tres), [1002, 1003]);
    let named = configured(|options| {
        options.tres_names = [("1002".into(), "gres/gpu:volta".into())].into()
    });
    let log = read_with(text, &named);
    assert_eq!(log.jobs[0].submission.amount(Resource::gpu("volta")), 2);
    assert_eq!((log.jobs[0].submission.gpus(), Vec::from_iter(log.unnamed_tres)), (2, vec![1003]));
}

#[test]
fn argonnes_jobs_have_ids_users_machines_and_eligibility() {
    let log = read(
        "COBALT_JOBID,MACHINE_NAME,QUEUED_TIMESTAMP,START_TIMESTAMP,USERNAME_GENID,RUNTIME_SECONDS,CORES_REQUESTED,ELIGIBLE_WAIT_SECONDS\n\
         51,one,2021-01-01 00:00:00,2021-01-01 02:00:00,350,60.0,64.0,600\n\
         52,two,2021-01-01 01:00:00,2021-01-01 02:00:00,351,60.0,64.0,3600\n",
    );
    assert_eq!((ids(&log), log.user_count(), log.clusters.len()), (vec!["51", "52"], 2, 2));
    let delays =
        log.jobs.iter().map(|job| (job.submission.earliest_start() - job.submission.time).whole());
    assert_eq!(Vec::from_iter(delays), [6_600, 0]);
}

#[test]
fn kestrel_and_marconi_have_users_sizes_and_gpus() {
    for header in [
        "user_hash,nodelist,nodes_req,processors_req,processors_used,gpus_requested",
        "user_id,req_nodes,num_nodes_req,num_cores_req,num_cores_alloc,num_gpus_req",
    ] {
        let log =
            read(&format!("submit_time,run_time,{header}\n100,60,u1,[900 901],2,8,256,4.0\n"));
        let (job, asked) = (&log.jobs[0], &log.jobs[0].submission);
        assert_eq!(
            (log.user_count(), asked.nodes(), asked.procs, job.held_procs(), asked.gpus()),
            (1, Some(2), 8, 256, 4)
        );
    }
}

#[test]
fn a_column_of_waits_called_queue_names_no_queue() {
    let queues = |[first, second]: [&str; 2]| {
        let log = read(&format!(
            "submit,start,duration,cpu_num,queue\n10,10,5,1,{first}\n20,320,5,1,{second}\n"
        ));
        Vec::from_iter(log.jobs.iter().map(|job| job.submission.queue))
    };
    assert_eq!(queues(["0", "300.0"]), [None, None]);
    assert_eq!(queues(["0", "1"]), ["0", "1"].map(|name| Some(Label::new(name))));
}

#[test]
fn memory_follows_the_allocated_processors_and_an_unset_peak_is_unknown() {
    let log = read(
        "JobID|Submit|Elapsed|ReqCPUS|AllocCPUS|ReqMem|MaxRSS\n1|100|00:01:00|1|16|8000Mc|17179869184G\n",
    );
    let Job { submission, outcome } = &log.jobs[0];
    assert_eq!(submission.amount(Resource::MEMORY), 8_000 << 20);
    assert_eq!(outcome.allocated().unwrap().amount(Resource::MEMORY), 128_000 << 20);
    assert_eq!(outcome.peak_memory(), None);
}

#[test]
fn overlapping_exports_may_count_processors_differently() {
    let log = read(
        "JobID|Submit|Elapsed|ReqCPUS\n1|100|00:01:00|1\nJobID|Submit|Elapsed|NCPUS\n1|100|00:01:00|16\n",
    );
    assert_eq!((log.jobs.len(), skipped(&log)), (1, vec![(SkipReason::Duplicate, 1)]));
}

#[test]
fn the_fields_of_gwf_do_not_shift() {
    let record = format!("1 100 5 60 1 50 9000 1 600 -1 1 U G X Q -1 a b{}", " -1".repeat(11))
        .replace(' ', "\t");
    assert_eq!(runtimes(&read(&record)), [60.0]);
    let spaced = read(&record.replace("50", "about 50").replace('U', " Ada L "));
    assert_eq!(spaced.jobs[0].submission.procs, 1);
    assert_eq!(spaced.jobs[0].submission.user, Some(Label::new("Ada L")));
    let short = format!(
        "# JobId SubmitTime WaitTime RunTime NProcs ReqNProcs\n{}",
        record.replace("\ta", "\t")
    );
    assert!(refusal(&short).to_string().contains("expected 29 fields, found 28"));
}
