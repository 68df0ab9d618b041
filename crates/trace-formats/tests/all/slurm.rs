//! The output of a running Slurm's commands. The lines are as 22.05 printed them, with shorter
//! times, and `|` for the delimiter.

use predict_core::jobs::{ArrayTask, Label, Phase, Resource, Seconds, Status};
use trace_formats::jobs::Options;
use trace_formats::slurm::{Delimiter, Settings, accounting, sbatch, sprio, squeue};

const DELIMITER: Delimiter = Delimiter(0x1234_5678_9abc_def0);

fn delimited(text: &str) -> String {
    text.replace('|', &DELIMITER.to_string())
}

const QUEUE: &str = "\
1|1|N/A|N/A|PENDING|Priority|(null)|185|1|ada|lab|batch,gpu|normal|365|486|N/A|N/A|0:00|10:00:00|cpu=4,mem=400M,node=1,billing=4|wrap|
217|2|7|N/A|RUNNING|None|(null)|1|1|ada|lab|gpu|normal|221|421|421|36421|4:45|10:00:00|cpu=1,mem=100M,node=1,billing=1,gres/gpu=2,gres/gpu:a100=2|wrap|
2|2|9|N/A|PENDING|JobArrayTaskLimit|(null)|25|1|ada|lab|gpu|normal|221|N/A|N/A|N/A|0:00|10:00:00|cpu=1,mem=100M,node=1,billing=1|wrap|
4|4|N/A|N/A|PENDING|JobHeldUser|(null)|0|1|ada|lab|batch|normal|221|N/A|N/A|N/A|0:00|UNLIMITED|cpu=1,mem=100M,node=1,billing=1|wrap|
5|5|N/A|N/A|PENDING|Dependency|afterok:1(unfulfilled)|78|1|ada|lab|batch|normal|221|N/A|N/A|N/A|0:00|2:00|cpu=1,mem=100M,node=1,billing=1|wrap|
10|10|N/A|9|PENDING|Resources|(null)|266|1|ada|lab|batch|normal|221|221|706|36706|0:00|10:00:00|cpu=1,mem=100M,node=1,billing=1|wrap|
11|11|N/A|N/A|CANCELLED|Priority|(null)|1|1|ada|lab|batch|normal|703|703|704|704|0:00|10:00:00|cpu=4,mem=400M,node=1,billing=4|wrap|
12|2|1|N/A|COMPLETING|None|(null)|77|1|ada|lab|gpu|normal|221|221|221|362|2:21|10:00:00|cpu=1,mem=100M,node=1,billing=1|wrap|
13|13|N/A|N/A|COMPLETED|None|(null)|78|1|ada|lab|batch|normal|221|365|365|378|0:13|10:00:00|cpu=1,mem=100M,node=1,billing=1|wrap|
";

#[test]
fn the_queue_tells_waiting_held_running_and_ended_jobs_apart() {
    let queue = squeue::read(&delimited(QUEUE), DELIMITER, None).unwrap();
    let at = |time| Some(Seconds::new(time));
    let (never, runtime) = (Some(Seconds::NEVER), Seconds::new(13));
    let found: Vec<_> = queue
        .jobs()
        .map(|(job, listing)| {
            (&*job.id, listing.whole, job.submission.eligible, job.start, job.phase)
        })
        .collect();
    let finished = Phase::Finished {
        end: Seconds::new(378),
        runtime,
        status: Status::Completed,
        peak_memory: None,
    };
    let expected = [
        ("1", 1, at(486), None, Phase::Waiting),
        ("2_7", 2, at(421), at(421), Phase::Running),
        ("2_9", 2, None, None, Phase::Waiting),
        ("4", 4, never, None, Phase::Waiting),
        ("5", 5, never, None, Phase::Waiting),
        ("10", 9, None, None, Phase::Waiting),
        ("11", 11, None, None, Phase::Withdrawn { end: Seconds::new(704) }),
        ("2_1", 2, None, at(221), Phase::Changing),
        ("13", 13, at(365), at(365), finished),
    ];
    assert_eq!(found, expected);
    let limits = [0, 3, 4].map(|place| queue.records[place].submission.limit());
    assert_eq!(limits, [at(36_000), None, at(120)]);
    assert_eq!(
        [3, 4].map(|at| &queue.listings[at].reason),
        ["JobHeldUser", "afterok:1(unfulfilled)"]
    );
    assert_eq!(queue.records[0].submission.queue, Some(Label::new("batch")));
}

#[test]
fn a_name_can_hold_a_whole_line_and_stays_a_name() {
    let (first, name) = (QUEUE.lines().next().unwrap(), format!("$(x)|\n{}", QUEUE.trim_end()));
    let queue = squeue::read(&delimited(first).replace("wrap", &name), DELIMITER, None).unwrap();
    assert_eq!((queue.records.len(), &queue.listings[0].name), (1, &name));
}

#[test]
fn output_that_is_cut_anywhere_is_whole_records_or_an_error() {
    let text = delimited(QUEUE);
    for cut in 1..text.len() {
        let is_between = text[..cut].ends_with('\n') || text[cut..].starts_with('\n');
        assert_eq!(squeue::read(&text[..cut], DELIMITER, None).is_ok(), is_between, "{cut}");
    }
}

#[test]
fn a_record_that_cannot_be_read_costs_only_its_job() {
    let queue = squeue::read(&delimited(QUEUE).replace("217", "x"), DELIMITER, None).unwrap();
    assert_eq!(queue.faults, ["line 2: JobID: expected a whole number, found \"x\""]);
    assert_eq!((queue.records.len(), queue.listings.len()), (8, 8));
}

#[test]
fn the_accounting_gives_the_queues_ids_and_the_requests_that_a_log_gives() {
    let row = "CANCELLED by 0|ada|lab|gpu|normal|221|230|240|381|00:02:21|10:00:00|cpu=2,gres/gpu:a100=2,gres/gpu=2,mem=1G,node=1|fit_7";
    let requeued = row.replace("CANCELLED by 0", "REQUEUED");
    let text = format!("2_1|12|{row}|\n9+1|10|{requeued}|\n8_[1-3]|8|{row}|\n");
    let (jobs, _) = accounting::read(&delimited(&text), DELIMITER, None).unwrap();
    assert_eq!(jobs.iter().map(|job| &*job.id).collect::<Vec<_>>(), ["2_1", "10"]);
    assert_eq!(jobs[1].phase, Phase::Withdrawn { end: Seconds::new(381) });
    assert_eq!(jobs[0].submission.array(), Some(ArrayTask::new(2, 1)));

    let header = "JobID|State|User|Account|Partition|QOS|Submit|Eligible|Start|End|Elapsed|Timelimit|ReqTRES|JobName";
    let log = trace_formats::sacct::read(
        format!("{header}\n2_1|{row}\n").as_bytes(),
        &Options::default(),
    );
    assert_eq!(jobs[0].submission, log.unwrap().jobs[0].submission);

    let arguments = accounting::arguments(Seconds::DAY, None, DELIMITER).join(" ");
    assert!(arguments.contains("--starttime=1970-01-02T00:00:00 --endtime=now"), "{arguments}");
}

#[test]
fn a_priority_with_no_factors_was_set_by_an_administrator() {
    let text = "8 220 -4 224 0 0 0 0 0 0 \n7 1 0 0 0 0 0 0 0 0 \n9 50 0 0 0 0 0 0 0 -50 \n6 5000 0 0 0 0 0 0 0 0 \n";
    let found: Vec<_> =
        sprio::read(text).unwrap().iter().map(|it| (it.site_factor, it.is_fixed)).collect();
    assert_eq!(found, [(-4, false), (0, false), (0, false), (0, true)]);
    assert_eq!(sprio::read(text).unwrap()[2].nice, -50);
    assert_eq!(sprio::read("8 220 0\nno jobs\n").unwrap_err().line(), Some(2));
}

#[test]
fn settings_that_do_not_say_what_is_private_are_refused() {
    let text = "ClusterName = lab\nAccountingStorageType = (null)\nSlurmUser = slurm(640)\n";
    assert!(Settings::read(text).is_err());
    let settings = Settings::read(&format!("{text}PrivateData = accounts,jobs\n")).unwrap();
    assert!(settings.jobs_are_private && !settings.has_accounting);
    assert_eq!([0, 640, 641].map(|user| settings.is_administrator(user)), [true, true, false]);
    let sees = [None, Some(0), Some(7), Some(8)].map(|user| settings.shows_job(7, user));
    assert_eq!(sees, [false, true, true, false]);
}

#[test]
fn settings_say_how_often_tasks_are_sampled() {
    let sampling = |plugin: &str, frequency: &str| {
        let text = format!(
            "ClusterName = lab\nPrivateData = none\nJobAcctGatherType = jobacct_gather/{plugin}\n\
             JobAcctGatherFrequency = {frequency}\n"
        );
        Settings::read(&text).unwrap().sampling.map(Seconds::whole)
    };
    let found = ["5", "energy=60,Task=15", "energy=60", "task=0"].map(|it| sampling("linux", it));
    assert_eq!(found, [Some(5), Some(15), Some(30), None]);
    assert_eq!(sampling("none", "30"), None);
}

#[test]
fn sbatchs_options_give_totals_for_the_job() {
    let size = sbatch::Size {
        nodes: Some("2-4"),
        ntasks_per_node: Some(4),
        cpus_per_task: Some(3),
        mem: Some("8G"),
        gres: Some("gpu:a100:2"),
        ..Default::default()
    };
    let found = size.resources().unwrap();
    let amounts =
        [Resource::CPUS, Resource::MEMORY, Resource::gpu("a100")].map(|it| found.amount(it));
    assert_eq!((found.nodes(), amounts), (Some(2), [24, 16 << 30, 4]));
    let size = sbatch::Size {
        ntasks: Some(4),
        mem_per_cpu: Some("500"),
        gpus: Some("3"),
        ..Default::default()
    };
    let found = size.resources().unwrap();
    assert_eq!([Resource::MEMORY, Resource::GPUS].map(|it| found.amount(it)), [2_000 << 20, 3]);
    assert!(sbatch::Size { gpus: Some("many"), ..size }.resources().is_err());

    let minutes =
        ["90", "1:30", "2:00:00", "1-2", "1-0:30"].map(|it| sbatch::time(it).unwrap().whole() / 60);
    assert_eq!(minutes, [90, 2, 120, 1_560, 1_470]);
    assert!(["", "1h", "1:2:3:4", "-5"].iter().all(|text| sbatch::time(text).is_err()));
}
