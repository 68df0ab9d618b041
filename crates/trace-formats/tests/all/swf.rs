//! The SWF reader and writer.

use predict_core::jobs::{Label, Seconds, Status};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use trace_formats::jobs::{JobLog, SkipReason};
use trace_formats::swf;

const UNTIDY: &str = "; MaxProcs: 64 (32, 32)
;Note: made up

  2  50.0 5 120.5 4 -1 -1 -1 600 -1 1 3 1 -1 1 -1 -1 -1 extra
1\t10\t-1\t30\t8\t-1\t-1\t8\t-1\t-1\t0\t92605928607567\t1\t-1\t1\t-1\t-1\t-1
3 60 0 -1 -1 -1 -1 4 600 -1 5 3 1 -1 1 -1 -1 -1
4 -1 0 10 1 -1 -1 1 60 -1 1 3 1 -1 1 -1 -1 -1
5 70 0 0 1 -1 -1 1 60 -1 1 3 1 -1 1 -1 -1 -1
6 70 0 9 0 -1 -1 -1 60 -1 1 3 1 -1 1 -1 -1 -1";

fn read(text: &str) -> JobLog {
    swf::read(text.as_bytes()).expect("the log is valid")
}

fn line(id: u32, submit: i64, status: u32) -> String {
    format!("{id} {submit} 0 10 1 -1 -1 1 60 -1 {status} 3 1 -1 1 -1 -1 -1\n")
}

#[test]
fn an_untidy_log_gives_its_jobs_in_submit_order() {
    let log = read(UNTIDY);
    let [first, second] = &log.jobs[..] else { panic!("{:?}", log.jobs) };
    assert_eq!(log.procs, Some(64));
    assert_eq!((log.id(first.submission.id), log.id(second.submission.id)), (Some("1"), Some("2")));
    assert_eq!(log.user_name(first.submission.user.unwrap()), Some("92605928607567"));
    assert_eq!((first.outcome.wait, first.submission.requested_time), (None, None));
    assert_eq!(first.outcome.status, Status::Failed);
    assert_eq!(second.submission.procs, 4, "allocated processors stand in for requested ones");
    assert_eq!(second.outcome.runtime, Seconds::from_millis(120_500));
    assert_eq!(
        (second.submission.queue, second.submission.executable),
        (Some(Label::new("1")), None)
    );
}

#[test]
fn every_skipped_record_is_counted_under_its_reason() {
    use SkipReason::*;
    let skipped: Vec<_> = read(UNTIDY).skipped.into_iter().collect();
    assert_eq!(skipped, [(NoSubmitTime, 1), (NoRuntime, 1), (ZeroRuntime, 1), (NoProcessors, 1)]);
    let parts = read(&[line(1, 0, 1), line(1, 0, 2), line(1, 5, 3)].concat());
    assert_eq!((parts.jobs.len(), parts.skipped[&PartOfJob]), (1, 2));
}

#[test]
fn a_job_in_parts_is_one_job_with_or_without_a_summary() {
    let (first, last, other) = (line(1, 0, 2), line(1, -1, 4), line(2, 5, 1));
    for text in [[&first, &first, &last, &other], [&first, &other, &first, &last]] {
        let log = read(&text.map(String::as_str).concat());
        let found: Vec<_> =
            log.jobs.iter().map(|job| (job.outcome.runtime.whole(), job.outcome.status)).collect();
        assert_eq!(found, [(30, Status::Failed), (10, Status::Completed)]);
    }
    assert_eq!(read(&[first.clone(), last, line(1, 0, 0)].concat()).jobs.len(), 1);
    let unended = read(&["; Preemption: Yes\n".into(), first, other].concat());
    assert_eq!(Vec::from_iter(unended.skipped), [(SkipReason::Unfinished, 1)]);
}

#[test]
fn a_status_of_2_3_or_4_alone_is_an_exit_code() {
    let statuses = [2, 0, 3, 2, 2, 4, 1, 2, 2, 2, 3, 2];
    let distinct: String = (1..).zip(statuses).map(|(id, status)| line(id, 7, status)).collect();
    // Tasks that share an id and a submission, in a log with a code that SWF does not define.
    let tasks = line(9, 0, 127) + &statuses.map(|status| line(1, 7, status)).concat();
    let unnumbered = statuses.map(|status| line(1, 7, status).replacen('1', "-1", 1)).concat();
    for (text, jobs) in [(&distinct, 12), (&tasks, 13), (&unnumbered, 12)] {
        let log = read(text);
        assert_eq!((log.jobs.len(), log.skipped_total()), (jobs, 0), "{text}");
        assert!(log.jobs.iter().all(|job| job.outcome.runtime == Seconds::new(10)));
    }
    let log = read(&distinct);
    let ids = log.jobs.iter().map(|job| log.id(job.submission.id).unwrap().parse::<u32>().unwrap());
    assert!(ids.eq(1..=12), "ties stay in the file's order");
}

#[test]
fn local_time_follows_the_zone_through_summer_time() {
    let header = "; UnixStartTime: 1704067200\n; TimeZone: 0\n; TimeZoneString: Europe/Paris\n";
    let log = read(&[header, &line(1, 0, 1), &line(2, 182 * 86_400, 1)].concat());
    let hours = log.jobs.iter().map(|job| job.submission.local_time.whole() % 86_400 / 3_600);
    assert_eq!(hours.collect::<Vec<_>>(), [1, 2]);
}

#[test]
fn joined_logs_share_the_clock_of_the_first() {
    let parts =
        ["; UnixStartTime: 1000\n", &line(1, 5, 1), "; UnixStartTime: 4000\n", &line(1, 2, 1)];
    let times: Vec<_> = read(&parts.concat()).jobs.iter().map(|job| job.submission.time).collect();
    assert_eq!(times, [Seconds::new(5), Seconds::new(3002)]);
}

#[test]
fn errors_give_the_line_the_field_and_what_was_expected() {
    let message = |bytes: &[u8]| swf::read(bytes).unwrap_err().to_string();
    assert_eq!(
        message(UNTIDY.replace("120.5", "2m").as_bytes()),
        "line 4: field 4 (run time): expected a number, or -1 for unknown, found \"2m\""
    );
    assert_eq!(
        message(&UNTIDY.as_bytes()[..UNTIDY.len() - 12]),
        "line 9: expected 18 fields, found 14: the file is cut short or not SWF"
    );
    assert!(message(UNTIDY.replace("120.5", "1e300").as_bytes()).contains("at most"));
    assert!(message(UNTIDY.replace("120.5 4", "120.5 4.5").as_bytes()).contains("whole number"));
    assert_eq!(message(b"; only a comment\n"), "found no job records");
    assert_eq!(message(b"\x7fELF\x02\0\0"), "line 1: expected text, found binary data");
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn mutated_input_gives_an_error_or_usable_jobs(
        edits in prop::collection::vec((0..UNTIDY.len(), prop::sample::select(&b"0-9e. \n;\0\xff"[..])), 1..8),
    ) {
        let mut bytes = UNTIDY.as_bytes().to_vec();
        edits.into_iter().for_each(|(at, byte)| bytes[at] = byte);
        for job in swf::read(&bytes[..]).map(|log| log.jobs).unwrap_or_default() {
            prop_assert!(job.outcome.runtime > Seconds::ZERO && job.submission.procs > 0);
        }
    }

    #[test]
    fn what_is_written_reads_back(
        jobs in prop::collection::vec((-1..9_000, 1..9_000_000, 1..64, -1..9_000), 1..20),
    ) {
        let lines = jobs.iter().enumerate().map(|(id, (wait, millis, procs, request))| {
            let runtime = f64::from(*millis) / 1e3;
            format!("{id} {id} {wait} {runtime} {procs} -1 -1 -1 {request} 8 1 1 1 -1 1 1 -1 -1\n")
        });
        let log = read(&format!("; UnixStartTime: 77\n{}", lines.collect::<String>()));
        let mut written = Vec::new();
        swf::write(&mut written, 64, (1..).zip(&log.jobs)).unwrap();
        prop_assert_eq!(swf::read(&written[..]).unwrap().jobs, log.jobs);
    }
}

#[test]
fn names_and_usage_are_kept_only_when_asked_for() {
    use predict_core::jobs::{Label, Seconds};
    use trace_formats::jobs::{self, Options};

    let text = "; MaxProcs: 8\n1 0 5 120 4 30 2048 4 600 -1 1 3 11 12 13 -1 -1 -1\n";
    let mut options = Options::default();
    let plain = jobs::read(text.as_bytes(), &options).unwrap();
    assert_eq!((plain.name(Label::new("13")), plain.jobs[0].outcome.cpu_time()), (None, None));

    (options.keep_names, options.keep_usage) = (true, true);
    let full = jobs::read(text.as_bytes(), &options).unwrap();
    assert!(["3", "11", "12", "13"].iter().all(|&name| full.name(Label::new(name)) == Some(name)));
    let used = &full.jobs[0].outcome;
    assert_eq!((used.cpu_time(), used.peak_memory()), (Some(Seconds::new(120)), Some(8 << 20)));
}
