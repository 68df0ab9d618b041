//! Exports of `sacct --truncate`.

use trace_formats::jobs::SkipReason::*;

use super::*;

const HEADER: &str = "JobID|User|Submit|Start|End|NCPUS|State\n";

/// A record of job 9, from and to a day and time in March.
fn piece(start: &str, end: &str, state: &str) -> String {
    format!("9|ada|2024-03-04T21:50:00|2024-03-0{start}|2024-03-0{end}|4|{state}\n")
}

#[test]
fn a_job_that_is_cut_at_midnight_is_one_job() {
    let log = read(&fixture("truncated-days.psv"));
    assert_eq!((runtimes(&log), waits(&log)), (vec![1_800.0, 18_000.0], vec![Some(60), Some(600)]));
    assert_eq!(skipped(&log), [(PartOfJob, 1)]);
}

#[test]
fn pieces_are_joined_in_any_order_and_whatever_state_the_early_ones_show() {
    for (state, midnight, header) in [
        ("TIMEOUT", ["5T00:00:00", "6T00:00:00"], HEADER),
        ("TIMEOUT", ["4T23:59:59", "5T23:59:59"], ""),
        ("RUNNING", ["4T23:59:00", "5T23:59:00"], HEADER),
    ] {
        let days = [
            piece("4T22:00:00", midnight[0], state),
            piece("5T00:00:00", midnight[1], state),
            piece("6T00:00:00", "6T03:00:00", "TIMEOUT"),
        ];
        for order in [[0, 1, 2], [2, 0, 1]] {
            let log = read(&[HEADER, &order.map(|day| &*days[day]).join(header)].concat());
            assert_eq!((runtimes(&log), waits(&log)), (vec![29.0 * 3_600.0], vec![Some(600)]));
            assert_eq!(skipped(&log), [(PartOfJob, 2)]);
        }
    }
}

#[test]
fn a_whole_record_covers_its_pieces_and_attempts_stay_apart() {
    let whole = piece("4T22:00:00", "6T03:00:00", "COMPLETED");
    let day = piece("5T00:00:00", "6T00:00:00", "COMPLETED");
    assert_eq!(runtimes(&read(&[HEADER, &whole, HEADER, &day].concat())), [29.0 * 3_600.0]);
    let attempts = [
        piece("4T22:00:00", "4T23:00:00", "NODE_FAIL"),
        piece("5T01:00:00", "5T03:00:00", "NODE_FAIL"),
    ];
    assert_eq!(runtimes(&read(&[HEADER, &attempts.join(HEADER)].concat())), [3_600.0, 7_200.0]);
    let unended = read(&[HEADER, &piece("4T22:00:00", "5T00:00:00", "RUNNING")].concat());
    assert_eq!((unended.jobs.len(), skipped(&unended)), (0, vec![(Unfinished, 1)]));
}
