use predict_core::jobs::Seconds;
use trace_formats::jobs::SkipReason::*;
use trace_formats::jobs::{Field, Unit};
use trace_formats::table::{self, DecimalMark};
use trace_formats::timestamp::DateOrder;
use trace_formats::{ErrorKind, text};

use super::*;

const HEADER: &str = "job_id,user,submit,runtime,procs,requested_time\n";
const FIRST: &str = "1,ada,2024-01-02 08:00:00,90.5,4,3600\n";
const SECOND: &str = "2,bob,2024-01-13 09:30:00,1200,1024,\n";

fn choosing(field: Field, name: &str) -> Options {
    configured(|options| options.column_for = [(field, name.into())].into())
}

fn measuring(field: Field, unit: Unit) -> Options {
    configured(|options| options.unit_of = [(field, unit)].into())
}

#[test]
fn the_ways_of_saving_a_table_give_the_same_jobs() {
    let clean = [HEADER, FIRST, SECOND].concat();
    let expected = contents(&read(&clean));
    assert_eq!(runtimes(&read(&clean)), [90.5, 1200.0]);
    let semicolons = clean.replace(',', ";").replace('.', ",");
    for text in [
        format!("\u{feff}{}", clean.replace('\n', "\r\n")),
        clean.replace(',', "\t"),
        clean.replace(',', " , "),
        clean.replace(',', "   ").replace("1024   ", "1024   -"),
        format!("sep=;\n{}", semicolons.replace("1200", "1.200")),
        clean.replace("1024", "\"1,024\""),
        clean.replace("\n1,", "\n1.0,").replace("\n2,", "\n2.0,").replace(",4,", ",4.0,"),
        clean.replace("1024,", "1024"),
        clean.replace('\n', ",\n,,,\n \n"),
        clean.replace(HEADER, "Job ID,USER,\"Submit time (UTC)\",RunTime [s],Cores,TimeLimit\n"),
        clean.replace("2024-01-02", "02/01/2024").replace("2024-01-13", "13/01/2024"),
        clean.replace("2024-01-02", "1/2/24").replace("2024-01-13", "1/13/24"),
        clean.replace("submit", "submit_date,submit_time").replace(" 0", ",0"),
        clean
            .replace("90.5", "01:30.5")
            .replace("1200", "0 days 00:20:00")
            .replace("3600", "1:00:00"),
        clean.replace("requested_time", "walltime_min").replace("3600", "60"),
        format!("{HEADER},,,s,,h\n{}{SECOND}", FIRST.replace("3600", "1")),
        format!(
            "Submit and runtime by CPUs, 2024\nExported,2024-03-01\n\n{clean}Total,,,1290.5,1028,\n"
        ),
        format!("{}# {clean}# the end, \"finally\n", "# about this file\n".repeat(150)),
        format!(
            "{HEADER}{FIRST}Part 2\nprocs;runtime;submit;user;job\n1024;1200;1705138200;bob;2\n"
        ),
        format!("{HEADER}{FIRST}{clean}"),
    ] {
        assert_eq!(contents(&read(&text)), expected, "{text}");
    }
}

#[test]
fn equal_rows_of_one_export_are_tasks_of_an_array() {
    let log = read(&[HEADER, FIRST, FIRST, "Total,,,181,8,\n", HEADER, FIRST].concat());
    assert_eq!((ids(&log), skipped(&log)), (vec!["1", "1"], vec![(Duplicate, 1), (NotARecord, 1)]));
}

#[test]
fn a_user_called_total_is_not_a_total() {
    let log = read("user,id,submit,runtime,cpus\ntotal,1,0,5,1\nTotal,,0,5,1\n");
    assert_eq!((ids(&log), skipped(&log)), (vec!["1"], vec![(NotARecord, 1)]));
}

#[test]
fn the_runtime_and_the_wait_follow_from_the_start_and_the_end() {
    let log = read("submit,start,end,cpus\n10,15,75,1\n20,25,,1\n30,40,35,1\n,1,2,1\n");
    assert_eq!((ids(&log), runtimes(&log)), (vec!["1"], vec![60.0]));
    assert_eq!(log.jobs[0].outcome.wait, Some(Seconds::new(5)));
    assert_eq!(skipped(&log), [(Unfinished, 1), (NoSubmitTime, 1), (NoRuntime, 1)]);
}

#[test]
fn an_open_choice_of_column_is_refused_until_it_is_made() {
    let text = "submit,runtime,duration,cpus\n0,5,7,1\n";
    let found = vec!["runtime".into(), "duration".into()];
    let expected = table::Problem::AmbiguousColumn { role: "runtime", found };
    assert_eq!(table::Problem::of(&refusal(text)), Some(&expected));
    for choice in ["Duration", "3"] {
        assert_eq!(runtimes(&read_with(text, &choosing(Field::Runtime, choice))), [7.0]);
    }
    let error = jobs::read(text.as_bytes(), &choosing(Field::Runtime, "took")).unwrap_err();
    assert!(error.to_string().contains("\"took\""), "{error}");
}

#[test]
fn a_walltime_is_whichever_of_runtime_and_request_is_not_named() {
    let request = |log: JobLog| log.jobs[0].submission.requested_time.map(Seconds::whole);
    assert_eq!(request(read("submit,run_time,wall_time,cpus\n0,5,60,1\n")), Some(60));
    assert_eq!(runtimes(&read("submit,walltime,timelimit,cpus\n0,5,60,1\n")), [5.0]);
    let open = "submit,start,end,walltime,cpus\n0,1,6,60,1\n";
    assert_eq!(problem(open), Problem::AmbiguousWalltime("walltime".into()));
    assert_eq!(request(read_with(open, &choosing(Field::RequestedTime, "walltime"))), Some(60));
}

#[test]
fn open_dates_and_numbers_are_refused_until_they_are_settled() {
    let dates = "submit,runtime,cpus\n01/01/1970,5,1\n01/02/1970,5,1\n";
    let error = refusal(dates);
    let expected = table::Problem::AmbiguousDate("01/02/1970".into());
    assert_eq!((error.line(), table::Problem::of(&error)), (Some(3), Some(&expected)));
    let options = configured(|options| options.date_order = Some(DateOrder::MonthFirst));
    assert_eq!(read_with(dates, &options).jobs[1].submission.time, Seconds::DAY);
    assert_eq!(refusal(&format!("{dates}13/01/1970,5,1\n01/13/1970,5,1\n")).line(), Some(5));
    let settled_by_end = "submit,end,runtime,cpus\n01/02/1970,01/13/1970,5,1\n";
    assert_eq!(read(settled_by_end).jobs[0].submission.time, Seconds::DAY);

    let numbers = "submit;runtime;cpus\n0;1.200;1\n";
    let expected = table::Problem::AmbiguousNumber("1.200".into());
    assert_eq!(table::Problem::of(&refusal(numbers)), Some(&expected));
    let options = configured(|options| options.decimal_mark = Some(DecimalMark::Comma));
    assert_eq!(runtimes(&read_with(numbers, &options)), [1200.0]);
    assert_eq!(runtimes(&read(&numbers.replace(';', ","))), [1.2]);
    let mixed = format!("{numbers}1;0,5;1\n2;0.5;1\n");
    assert_eq!(table::Problem::of(&refusal(&mixed)), Some(&expected));
    assert_eq!(runtimes(&read_with(&mixed, &options)), [1200.0, 0.5, 0.5]);
}

#[test]
fn open_units_are_refused_until_they_are_given() {
    let clock = "submit,runtime,cpus\n0,01:30,1\n";
    let expected = table::Problem::AmbiguousDuration { role: "runtime", value: "01:30".into() };
    assert_eq!(table::Problem::of(&refusal(clock)), Some(&expected));
    let hours = measuring(Field::Runtime, Unit::HoursAndMinutes);
    assert_eq!(runtimes(&read_with(clock, &hours)), [5400.0]);
    let ticks = "submit,runtime (ticks),cpus\n0,5,1\n";
    assert!(matches!(problem(ticks), Problem::UnknownUnit { field: Field::Runtime, .. }));

    let submit =
        |text, unit| read_with(text, &measuring(Field::Submit, unit)).jobs[0].submission.time;
    let millis = "submit,runtime,cpus\n1709539200000,5,1\n";
    assert!(matches!(problem(millis), Problem::UnknownUnit { field: Field::Submit, .. }));
    assert_eq!(submit(millis, Unit::Milliseconds), Seconds::new(1_709_539_200));
    let serial = "submit,runtime,cpus\n45355.333333,5,1\n";
    assert_eq!(problem(serial), Problem::AmbiguousClock("45355.333".into()));
    assert_eq!(submit(serial, Unit::SpreadsheetDays), Seconds::new(1_709_539_200));
    assert_eq!(submit(serial, Unit::Seconds).whole(), 45_355);
}

#[test]
fn damaged_rows_are_refused_with_their_line() {
    for (row, message) in [
        ("2,bob,5,about 5,1,\n", "line 3: runtime: expected seconds"),
        ("2,bob,yesterday,5,1,\n", "line 3: submit: expected seconds, or a time"),
        ("2,bob,5,5,1.5,\n", "line 3: procs: expected a whole number"),
        ("2,bob,5,12,5,1,60\n", "line 3: expected 6 cells, found 7"),
        ("2,bob,5\n", "line 3: expected 6 cells, found 3"),
        ("2,bob,5,5,10", "line 3: expected 6 cells, found 5"),
        ("2,\"bob,5,5,1,\n3,cy,5,5,1,\n", "line 3: a quote is opened"),
        ("job_id,user,submit,procs\n", "line 3: no column for runtime"),
    ] {
        let error = refusal(&[HEADER, FIRST, row].concat()).to_string();
        assert!(error.starts_with(message), "{error}");
    }
    assert_eq!(refusal("submit,runtime,cpus\nyesterday,5,1\n").line(), Some(2));
    for text in ["", "\n\n", HEADER] {
        assert!(matches!(refusal(text).kind(), ErrorKind::Empty(_)));
    }
}

#[test]
fn input_past_a_limit_is_refused() {
    let long_line = format!("{HEADER}{}", "1".repeat(text::MAX_LINE_BYTES as usize + 1));
    let endless_cell = format!("{HEADER}1,\"{}", "many lines\n".repeat(100_000));
    let wide = format!("submit,runtime,cpus{}\n", ",x".repeat(table::MAX_COLUMNS));
    let chatter = format!("{HEADER}{}", "x\n".repeat(100_001));
    for text in [long_line, endless_cell, wide, chatter] {
        assert!(matches!(refusal(&text).kind(), ErrorKind::TooLarge { .. }));
    }
}

#[test]
fn a_column_of_numbers_is_a_numeric_attribute_and_any_other_a_category() {
    use predict_core::jobs::Attribute;

    let text =
        "submit;runtime;procs;Input MB;branch\n1;9;1;2,5;7\n2;9;1;NA;main\n3;9;1;1.024,5;7\n";
    let naming = |names: &[&str]| {
        configured(|options| options.attributes = names.iter().map(|&name| name.into()).collect())
    };
    let log = read_with(text, &naming(&["input_mb", "branch"]));
    let column =
        |name: &str| log.jobs.iter().map(|job| job.submission.attribute(name)).collect::<Vec<_>>();
    assert_eq!(
        column("input_mb"),
        [Some(Attribute::Number(2.5)), None, Some(Attribute::Number(1_024.5))]
    );
    assert_eq!(column("branch"), ["7", "main", "7"].map(|name| Some(name.into())));
    assert_eq!(log.mostly_numeric_categories, [("branch".into(), "2".into())]);

    let refused = |name| jobs::read(text.as_bytes(), &naming(&[name])).unwrap_err().to_string();
    assert!(refused("size").contains("Input MB"), "{}", refused("size"));
    assert!(refused("runtime").contains("not known at submission"));
}
