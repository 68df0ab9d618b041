use predict_core::jobs::{
    ArrayTask, JobId, Label, Resource, Resources, Seconds, Status, Submission,
};
use trace_formats::jobs::SkipReason::*;
use trace_formats::jobs::{Field, Format};
use trace_formats::timestamp::Zone;

use super::*;

#[test]
fn the_documented_command_gives_every_feature_under_the_labels_of_its_names() {
    let header = trace_formats::sacct::COMMAND.rsplit(' ').next().unwrap().replace(',', "|");
    let rows = "7_3|lab|ada|chem|gpu|high|1000|1030|1060|1660|00:10:00|01:00:00|8|64|2|16G|\
                cpu=8,gres/gpu=4,mem=16G,node=2|cpu=64,gres/gpu:a100=4,gres/gpu=4,node=2||||00:00:00|\
                TIMEOUT|fit|run_12\n\
                7_3.batch|lab||chem|||1060|1060|1060|1660|00:10:00||32|32|1|||cpu=32|1|3G|3G|01:00.500|FAILED|batch\n\
                7_3.0|lab||chem|||1060|1060|1060|1660|00:10:00||64|64|2|||cpu=64|2|1024K|512K|1-00:00:00|FAILED|fit\n";
    let log = read(&format!("{header}\n{rows}"));
    let request =
        Resources::cpus(8).on_nodes(2).with(Resource::GPUS, 4).with(Resource::MEMORY, 16 << 30);
    let mut expected = Submission::new(JobId(0), Seconds::new(1000), 8)
        .with_resources(request)
        .with_request(Seconds::HOUR)
        .with_eligible(Seconds::new(1030))
        .with_cluster("lab")
        .with_array(ArrayTask::new(7, 3))
        .with_user("ada")
        .with_name("fit|run_12");
    expected.group = Some(Label::new("chem"));
    expected.queue = Some(Label::new("gpu"));
    expected.qos = Some(Label::new("high"));
    let Job { submission, outcome } = &log.jobs[0];
    assert_eq!((log.format, submission), (Format::Sacct, &expected));
    assert_eq!((outcome.wait, outcome.status), (Some(Seconds::MINUTE), Status::TimedOut));
    let held =
        Resources::cpus(64).on_nodes(2).with(Resource::GPUS, 4).with(Resource::gpu("a100"), 4);
    assert_eq!((outcome.allocated(), outcome.peak_memory()), (Some(&held), Some(3 << 30)));
    assert_eq!(outcome.cpu_time(), Some(Seconds::from_millis(86_460_500)));
    for (column, procs) in [("AllocCPUS", 64), ("ReqCPUS", 8)] {
        let options =
            configured(|options| options.column_for = [(Field::Procs, column.into())].into());
        let job = &read_with(&format!("{header}\n{rows}"), &options).jobs[0];
        assert_eq!((job.submission.procs, job.held_procs()), (procs, procs));
    }
}

#[test]
fn memory_is_in_kilobytes_a_processor() {
    let rows = ["1Mc", "4Mn", "8M", "0n", ""].map(|memory| format!("u|0|5|8|2|{memory}|gpu:3\n"));
    let log =
        read(&format!("User|Submit|ElapsedRaw|NCPUS|NNodes|ReqMem|ReqGRES\n{}", rows.concat()));
    let memory: Vec<_> = log.jobs.iter().map(|job| job.submission.kilobytes_per_proc()).collect();
    assert_eq!(memory, [Some(1024.0), Some(1024.0), Some(1024.0), None, None]);
    assert_eq!(log.jobs[0].submission.gpus(), 6);
}

#[test]
fn every_record_is_a_job_or_counted() {
    let log = read(&fixture("sacct-parsable.txt"));
    assert_eq!(ids(&log), ["101", "102_1", "102_2", "103", "105+0"]);
    assert_eq!(skipped(&log), [(PartOfJob, 2), (Unfinished, 2), (ZeroRuntime, 1)]);
    use Status::*;
    let statuses: Vec<_> = log.jobs.iter().map(|job| job.outcome.status).collect();
    assert_eq!(statuses, [Completed, Failed, TimedOut, Cancelled, OutOfMemory]);
}

#[test]
fn the_ways_of_exporting_give_the_same_jobs() {
    let clean = fixture("sacct-parsable.txt");
    let expected = contents(&read(&clean));
    let (header, rows) = clean.split_once('\n').unwrap();
    let (early, late) = rows.split_at(rows.find("103|").unwrap());
    let reverse = |line: &str| line.rsplit('|').collect::<Vec<_>>().join(";") + "\n";
    let quote = |line: &str| format!("\"{}\"\n", line.replace('"', "\"\"").replace('|', "\",\""));
    let mut texts = vec![
        clean.replace('\n', "|\n"),
        clean.replace('\n', "\r"),
        clean.lines().map(quote).collect(),
        format!("{}\n{rows}", header.to_uppercase()),
        format!("$ sacct -P --format {}\nsacct: warning: slow\n{clean}", header.replace('|', ",")),
        format!("{header}\n{early}\u{feff}Second half\n\n{header}\n{late}"),
        format!(
            "{header}\n{early}{}{}",
            reverse(header),
            late.lines().map(reverse).collect::<String>()
        ),
        format!("{early}{header}\n{late}"),
        format!("{clean}{header}\n{late}"),
        format!("{clean}{rows}"),
    ];
    texts.extend([",", ";", "\t", "@", "^|^", "§"].map(|delimiter| clean.replace('|', delimiter)));
    for text in texts {
        assert_eq!(contents(&read(&text)), expected, "{text}");
    }
    for text in [rows, &rows.replace('\n', "|\n"), &rows.replace('|', ";"), &clean] {
        assert_eq!(contents(&read_with(text, &with_columns(header))), expected, "{text}");
    }
    let options = {
        let mut options = with_columns(header);
        options.delimiter = Some("~~".into());
        options
    };
    assert_eq!(contents(&read_with(&rows.replace('|', "~~"), &options)), expected);
}

#[test]
fn an_id_may_come_again_as_another_attempt_or_another_job() {
    let log = read(
        "JobID|Submit|Elapsed|NCPUS|State\n7|10|01:00|1|REQUEUED\n7|90|02:00|1|NODE_FAIL\n\
         7|300|03:00|1|COMPLETED\n7|300|03:00|1|COMPLETED\n7|9000000|03:00|1|COMPLETED\n",
    );
    assert_eq!(runtimes(&log), [120.0, 180.0, 180.0]);
    assert_eq!(skipped(&log), [(Requeued, 1), (Duplicate, 1)]);
    let numbers: Vec<_> = log.jobs.iter().map(|job| job.submission.id.0).collect();
    assert_eq!(numbers, [0, 1, 2]);
}

#[test]
fn without_a_state_a_job_with_no_end_is_unfinished() {
    let log = read("JobID|Submit|End|Elapsed|NCPUS\n1|10|70|01:00|2K\n2|10|Unknown|01:00|1\n");
    assert_eq!((log.jobs[0].submission.procs, skipped(&log)), (2048, vec![(Unfinished, 1)]));
}

#[test]
fn a_delimiter_inside_a_value_is_put_back_only_where_that_is_certain() {
    let log = read("JobID|JobName|Submit|Elapsed|NCPUS|Constraints|User\n1|a|0|01:00|4|x|y|ada\n");
    let submission = &log.jobs[0].submission;
    assert_eq!(submission.user, Some(Label::new("ada")));
    assert_eq!(submission.executable, Some(Label::new("a")));
    let open = "JobID|Submit|Elapsed|NCPUS|JobName|User|Constraints\n1|0|01:00|4|a|b|c|d\n";
    assert!(matches!(problem(open), Problem::CellCount { expected: 7, found: 8, .. }));
}

const CUT: &str = "\
JobID             User     Submit    Elapsed  Timelimit    JobName      NCPUS 
------------ --------- ---------- ---------- ---------- ---------- ---------- 
12345678_10+ alexande+         50   00:10:00 Partition+     my job          4 
12345678_10+                   50   00:10:00                 batch          4 
12345678_10+ alexande+         50   00:10:00 Partition+     my job          4 
";

#[test]
fn fixed_width_output_keeps_tasks_whose_ids_were_cut() {
    for text in [CUT.into(), CUT.replace(' ', "\u{a0}"), CUT.replace(" \n", "\n")] {
        let log = read(&text);
        assert_eq!((log.jobs.len(), log.jobs_with_cut_names), (2, 2));
        assert_eq!(skipped(&log), [(PartOfJob, 1)]);
        assert_eq!(log.jobs[0].submission.executable, Some(Label::new("my job")));
    }
    let cut_runtime = CUT.replace("  00:10:00", "125-00:00+");
    assert!(matches!(problem(&cut_runtime), Problem::CutValue { field: Field::Runtime, .. }));
}

#[test]
fn a_limit_whose_seconds_were_cut_is_still_exact() {
    let request = |limit| read(&CUT.replace("Partition+", limit)).jobs[0].submission.requested_time;
    assert_eq!(request("120-01:30+"), Some(Seconds::DAY * 120 + Seconds::MINUTE * 90));
    assert_eq!(request("365-00:00+"), None);
    assert!(matches!(problem(&CUT.replace("Partition+", " 120-01:3+")), Problem::CutValue { .. }));
}

#[test]
fn fixed_width_output_may_lack_its_header_or_be_joined_to_other_output() {
    let clean = fixture("sacct-fixed-width.txt");
    let rows = clean.splitn(3, '\n').last().unwrap();
    let options = with_columns("JobID,User,Submit,Start,Elapsed,Timelimit,ReqCPUS,State");
    assert_eq!(contents(&read_with(rows, &options)), contents(&read(&clean)));
    let joined = read(&[&clean, CUT, &fixture("sacct-trailing-pipe.txt"), &clean].concat());
    assert_eq!(ids(&joined), ["12345678_10+", "12345678_10+", "301", "201", "302", "202"]);
}

#[test]
fn a_zone_moves_the_clock_and_keeps_the_local_time() {
    let options = configured(|options| options.zone = Zone::named("asia/tokyo").ok());
    let log = read_with("JobID|Submit|Elapsed|NCPUS\n1|1970-01-01T10:00:00|01:00|1\n", &options);
    let submission = &log.jobs[0].submission;
    assert_eq!((submission.time, submission.local_time), (Seconds::HOUR, Seconds::HOUR * 10));
    assert_eq!(log.time_zone.as_deref(), Some("Asia/Tokyo"));
}

#[test]
fn missing_columns_and_cut_files_are_refused() {
    let default_output = "JobID|JobName|Partition|Account|AllocCPUS|State\n1|a|b|c|4|COMPLETED\n";
    let Problem::MissingColumns { format, fields, .. } = problem(default_output) else { panic!() };
    assert_eq!((format, fields), (Format::Sacct, vec![Field::Submit, Field::Runtime]));
    assert_eq!(problem("1|ada|2024-03-04T08:00:00|01:00|4\n"), Problem::NoHeader);
    let clean = fixture("sacct-parsable.txt");
    let error = refusal(&clean[..clean.len() - 30]);
    assert_eq!(error.to_string(), "line 11: expected 13 cells, found 9");
}

/// The order that `--format ALL` gives these columns in, around the free text of one job.
fn wide_export(constraints: &str, name: &str, command: &str) -> String {
    let header = "AdminComment|AllocCPUS|AllocNodes|AllocTRES|Cluster|Comment|Constraints|Elapsed|\
                  JobID|JobName|NCPUS|State|Submit|SubmitLine|Suspended|Timelimit|User|WorkDir";
    let row = |id: &str, constraints: &str, name: &str, command: &str| {
        format!(
            "|4|1|cpu=4,node=1|lab||{constraints}|00:10:00|{id}|{name}|4|COMPLETED|50|{command}|\
             00:00:00|01:00:00|ada|/home/ada\n"
        )
    };
    let rows = [row("1", constraints, name, command), row("1.batch", "", "sh", command)];
    format!("{header}\n{}{}", rows.concat(), row("2", "", "next", "sbatch next.sh"))
}

#[test]
fn delimiters_and_line_breaks_in_free_text_change_no_job() {
    for constraints in ["", "skylake|rome", "[a|b|c]"] {
        for name in ["fit", "a|b", "two\nlines"] {
            let expected = contents(&read(&wide_export("", "", "")));
            for command in ["sbatch", "sbatch --wrap a | b | c", "sh -c \n\na | b\n12 34\n"] {
                let text = wide_export(constraints, name, command);
                let (mut expected, log) = (expected.clone(), read(&text));
                let job = &mut expected[0].2.submission;
                let mut asked = job.constraints().clone();
                asked.features = constraints.parse().unwrap();
                *job = job.clone().with_name(&name.replace('\n', " ")).with_constraints(asked);
                assert_eq!(contents(&log), expected, "{text}");
                assert_eq!(skipped(&log), [(PartOfJob, 1)], "{text}");
            }
        }
    }
}

#[test]
fn a_row_that_is_cut_in_its_name_does_not_swallow_the_next() {
    let header = "JobID|JobName|Submit|Elapsed|NCPUS\n";
    for rest in ["2|b|0|01:00|4\n", "\n2|b|0|01:00|4\n", "1.0|b|0|01:00\n", ""] {
        let error = refusal(&format!("{header}1|a\n{rest}"));
        assert_eq!(error.to_string(), "line 2: expected 5 cells, found 2", "{rest}");
    }
}

#[test]
fn commas_in_a_name_and_in_a_list_of_resources_are_both_put_back() {
    let text = "JobID|Submit|Elapsed|ReqTRES|State|JobName\n\
                1|0|01:00|cpu=4,gres/gpu=2,mem=8G|FAILED|a,7\n";
    assert_eq!(contents(&read(&text.replace('|', ","))), contents(&read(text)));
}

#[test]
fn a_limit_of_a_year_is_no_limit() {
    let rows = ["364-00:00:00", "365-00:00:00", "UNLIMITED"].map(|l| format!("u|0|01:00|1|{l}\n"));
    let log = read(&format!("User|Submit|Elapsed|NCPUS|Timelimit\n{}", rows.concat()));
    let requests: Vec<_> = log.jobs.iter().map(|job| job.submission.requested_time).collect();
    assert_eq!(requests, [Some(Seconds::DAY * 364), None, None]);
}

#[test]
fn a_row_that_reads_in_two_ways_is_refused() {
    for text in [
        // The user is v100 or bob, and the last cell is empty either way.
        "JobID|Submit|Elapsed|NCPUS|Constraints|User|JobName|\n1|0|01:00|4|a100|v100|bob|fit|\n",
        // The id is 102 or 2080.
        "JobName|JobID|Constraints|Submit|Elapsed|NCPUS\nfit|102|2080|3090|0|01:00|4\n",
        // The row looks whole before its last line.
        "JobID|Submit|Elapsed|NCPUS|SubmitLine|User\n1|0|01:00|4|cd x\nzcat | wc\necho|bob\n",
        "JobID|Submit|Elapsed|NCPUS|SubmitLine|User\n1|0|01:00|4|zcat | wc\necho|bob\n",
        // Its last line looks whole, and its first like a title.
        "User|NCPUS|Comment|Submit|Elapsed|JobName\nbob|4|a\n42|0|01:00|1|2|3|4\n",
        // The bar in the name makes up for the one that the line break took.
        "User|JobName|Elapsed|NCPUS|Submit|Comment|\nbob|7|0:08|01:00|4|50|a\n|\n",
    ] {
        assert!(matches!(problem(text), Problem::CellCount { .. }), "{text}");
    }
}

#[test]
fn the_first_piece_of_a_broken_row_is_no_title() {
    let text = "User|JobName|JobID|Submit|Elapsed|NCPUS|State\nbob|a|b c|1|0|01:00|4|completed\n";
    assert_eq!(contents(&read(&text.replace("b c", "b\nc"))), contents(&read(text)));
}

#[test]
fn a_bare_number_in_a_name_is_not_taken_for_the_elapsed_time() {
    let log = read("User|JobName|Elapsed|NCPUS|Submit|Comment\nbob|fit|7|01:00|4|50|note\n");
    assert_eq!((runtimes(&log), log.jobs[0].submission.procs), (vec![60.0], 4));
    assert_eq!(log.jobs[0].submission.executable, Some(Label::new("fit|7")));
}

#[test]
fn broken_rows_in_succession_do_not_run_together() {
    let text = "Account|Comment|Elapsed|JobID|JobName|NCPUS|Submit|WorkDir\n\
                chem|a\n|01:00|1|fit|4|50|/home\nchem||02:00|2|two\nlines|4|60|/home\n";
    assert_eq!(ids(&read(text)), ["1", "2"]);
    let early_end = "NCPUS|Comment|Elapsed|JobName|Submit|SubmitLine|User\n\
                     4||01:00|fit|50|zcat | wc\necho|ada\n4||02:00|two\nlines|60|sbatch|bob\n";
    assert!(matches!(problem(early_end), Problem::CellCount { .. }));
}

#[test]
fn the_peak_of_a_job_too_short_to_be_sampled_is_forgotten() {
    let text = "JobID|Submit|Elapsed|NCPUS|MaxRSS\n1|50|00:00:08|1|1M\n2|60|00:05:00|1|9G\n";
    let mut log = read(text);
    assert_eq!(log.forget_partial_peaks(), 1);
    assert!(log.jobs.iter().map(|job| job.outcome.peak_memory()).eq([None, Some(9 << 30)]));
}
