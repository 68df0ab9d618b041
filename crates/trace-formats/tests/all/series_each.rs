//! Reading every series of an input.

use trace_formats::series::{Options, read, read_each};
use trace_formats::table::Problem;
use trace_formats::timestamp::Zone;

/// Each series as its name and its `time=value` pairs.
fn each(text: &str) -> Vec<String> {
    let all = read_each(text.as_bytes(), &Options::default()).unwrap();
    let pair = |(time, value): (f64, Option<f64>)| format!(" {time}={}", value.unwrap_or(-1.0));
    all.iter().map(|one| one.name.clone() + &one.points().map(pair).collect::<String>()).collect()
}

#[test]
fn long_wide_and_prometheus_forms_give_the_same_series() {
    let range = r#"{"status": "success", "data": {"resultType": "matrix", "result": [
        {"metric": {"job": "web", "instance": "a"}, "values": [[0, "1.5"], [60, "NaN"]]},
        {"metric": {"job": "web", "instance": "b"}, "values": [[0, "7"], [60.0, "8"]]}]}}"#;
    for text in [
        range,
        "Time,a,b\n0,1.5,7\n60,,8\n",
        "\u{feff}Exported by ops\r\nTime;a;b\r\n60;;8\r\n0;1,5;7\r\nTotal;1,5;15\r\n",
        ",a,b\n0,1.5,7\n60,,8\n",
        "time,a,b\n0,1.5,7\ntime,b,a\n60,8,\n",
        "unique_id,ds,y\na,0,1.5\nb,0,7\na,60,\nb,60,8\n",
        "time,box,load\n0,a,1.5\n0,b,7\n60,a,\n60,b,8\n",
        "0,a,1.5\n0,b,7\n60,a,\n60,b,8\n",
    ] {
        assert_eq!(each(text), ["a 0=1.5 60=-1", "b 0=7 60=8"], "{text}");
    }
}

#[test]
fn labels_are_joined_and_measurements_with_a_labels_name_are_not_labels() {
    assert_eq!(each("time,host,metric,value\n0,a,cpu,1\n0,a,ram,2\n"), ["a/cpu 0=1", "a/ram 0=2"]);
    assert_eq!(each("time,user,disk\n0,1,2\n"), ["user 0=1", "disk 0=2"]);
    assert_eq!(each("time,vm_id,cpu\n0,17,1\n0,18,2\n"), ["17 0=1", "18 0=2"]);
    assert_eq!(each("time,a,a\n0,1,2\n"), ["a 0=1", "a 0=2"]);
}

/// A table of twelve rows, five minutes apart, with the cells that `cells` gives for each.
fn table(header: &str, cells: impl Fn(u32) -> String) -> String {
    let row = |n| cells(n).replace("TIME", &format!("2024-03-01 00:{:02}:00", 5 * n)) + "\n";
    format!("{header}\n{}", (0..12).map(row).collect::<String>())
}

#[test]
fn the_rows_show_which_columns_are_labels() {
    let names = |text: String, value: Option<&str>| {
        let mut options = Options::default();
        options.value_column = value.map(Into::into);
        let all = read_each(text.as_bytes(), &options).unwrap();
        assert!(all.iter().all(|one| one.is_dated && one.points().len() == 12), "{text}");
        Vec::from_iter(all.into_iter().map(|one| one.name))
    };
    assert_eq!(names(table("time,used", |n| format!("TIME,{}M", 900 + n)), None), ["used"]);
    let sysstat = table("hostname;timestamp;%user;%idle", |n| format!("vm;TIME;{n}.5;9{n}.5"));
    assert_eq!(names(sysstat + "vm;2024-03-01 01:00:00;LINUX-RESTART\n", Some("%idle")), ["vm"]);
    assert_eq!(names(table("id,time,value", |n| format!("{n},TIME,5")), None), [""]);
    assert_eq!(
        names(table("Time,server,client", |n| format!("TIME,{n}.5,9")), None),
        ["server", "client"]
    );
    let interfaces = table("host,time,port,value", |n| format!("vm,TIME,lo,0\nvm,TIME,eth0,{n}"));
    assert_eq!(names(interfaces, None), ["vm/lo", "vm/eth0"]);
    assert_eq!(
        names(table("time,index,load", |n| format!("TIME.0,0,{n}\nTIME.1,1,50")), None),
        ["0", "1"]
    );
    for header in ["host,a,b\ntimestamp,,", "Id,a,b\nStatusCode,Complete,Complete\nMessages,,"] {
        assert_eq!(names(table(header, |n| format!("TIME,{n},1")), None), ["a", "b"]);
    }
    let commented = table("time,value,comment", |n| {
        format!("TIME,1,{}", if n == 5 { "\"new\n2 disks\"" } else { "" })
    });
    assert_eq!(names(commented, None), [""]);
    assert_eq!(
        names(table("time,power,run", |n| format!("TIME,28{n}W,7")), None),
        ["power", "run"]
    );
    assert_eq!(
        names(table("time,block,iops", |n| format!("TIME,4k,{n}\nTIME,1M,9")), None),
        ["4k", "1M"]
    );
    assert_eq!(names(table("time,vm,value", |n| format!("TIME,17,{n}")), None), ["17"]);
    let damaged = table("time,a,b", |n| format!("TIME,{},1", if n == 0 { "about 5" } else { "5" }));
    assert_eq!(read_each(damaged.as_bytes(), &Options::default()).unwrap_err().line(), Some(2));
}

#[test]
fn a_column_of_dates_is_the_time_whatever_its_name() {
    for (header, cells) in [
        ("created_at,value", "TIME,7"),
        (",value", "TIME,7"),
        (",0", "TIME,7"),
        ("itemid,clock,value,ns", "3,UNIX,7,0"),
        ("Timestamp,Average,Unit", "TIME,7,Percent"),
    ] {
        let text = table(header, |n| cells.replace("UNIX", &(1_709_251_200 + 300 * n).to_string()));
        let last = read(text.as_bytes(), &Options::default())
            .unwrap()
            .points()
            .last()
            .map(|it| (it.time, it.value));
        assert_eq!(last, Some((1_709_254_500.0, Some(7.0))), "{header}");
    }
    for (header, cells) in [("clock_hz,value", "2400000000,7"), ("value,updated", "7,never")] {
        let text = table(header, |n| {
            if n == 3 {
                cells.into()
            } else {
                cells.replace("never", "TIME").replace("00,", &format!("{n:02},"))
            }
        });
        assert_eq!(
            read(text.as_bytes(), &Options::default()).unwrap().points().last().unwrap().time,
            11.0
        );
    }
    for (dates, first) in [
        (["2024-03-05", "2024-01-09", "2024-02-01"], 0.0),
        (["01/01/2024", "02/01/2024", "03/01/2024"], 0.0),
        (["2024-03-03", "2024-03-02", "2024-03-01"], 1_709_424_000.0),
    ] {
        let text = format!("value,due\n1,{}\n", dates.join("\n1,"));
        assert_eq!(
            read(text.as_bytes(), &Options::default()).unwrap().points().next().unwrap().time,
            first
        );
    }
    let by_hour = table("day,hour,value", |n| format!("2024-03-01,{n},{n}"));
    assert_eq!(
        read(by_hour.as_bytes(), &Options::default()).unwrap().points().last().unwrap().time,
        11.0
    );
}

#[test]
fn interleaved_series_are_not_read_as_one() {
    let idle: String = (0..6).map(|port| format!("\nTIME,idle{port},0")).collect();
    for text in [
        table("time,port,value", |n| format!("TIME,eth0,{}{idle}", n + 1)),
        table("time,index,value", |n| format!("TIME.0,0,{n}\nTIME.1,1,50")),
        table("time,value", |n| format!("TIME,{n}\nTIME,10{n}")),
        table("time,disk,value", |n| format!("TIME,{},{n}", n * n % 5)),
        table("name,value", |n| format!("{},{n}", if n < 6 { "used" } else { "free" })),
    ] {
        let error = read(text.as_bytes(), &Options::default()).unwrap_err();
        assert!(matches!(Problem::of(&error), Some(Problem::SeveralSeries { .. })), "{text}");
    }
    // Times that are coarser than the rows, and a measurement that is named like a label.
    for text in [
        table("time,value", |n| format!("TIME,{}\nTIME,{}", 2 * n, 2 * n + 1)),
        table("time,gpu,value", |n| format!("TIME,{},{n}", n % 2 * 100)),
        table("time,cpu,value", |n| format!("TIME,{},{n}", n * n % 7)),
    ] {
        assert!(read(text.as_bytes(), &Options::default()).is_ok(), "{text}");
    }
}

#[test]
fn series_share_a_unit_where_they_can() {
    let found = each("time,a,b,c\n0,900 MB,1.2 GB,5 ms\n1,1 GB,2 GB,1 s\n");
    assert_eq!(found, ["a 0=900 1=1000", "b 0=1200 1=2000", "c 0=5 1=1000"]);
}

#[test]
fn the_repeated_hour_is_put_in_order_in_every_series() {
    let mut options = Options::default();
    options.zone = Zone::named("Europe/Berlin").unwrap();
    let rows =
        ["02:00", "02:30", "02:00", "02:30", "03:00"].map(|at| format!("2024-10-27 {at},1,2\n"));
    for series in read_each(format!("time,a,b\n{}", rows.concat()).as_bytes(), &options).unwrap() {
        let times: Vec<_> = series.points().map(|(time, _)| time).collect();
        assert!(series.is_dated && times.array_windows().all(|[a, b]| b - a == 1_800.0));
    }
}

#[test]
fn blends_and_other_replies_are_refused() {
    let rows: String = (0..9).map(|time| format!("{time},0,10\n{time},1,90\n")).collect();
    for (text, message) in [
        (&format!("time,card,value\n{rows}")[..], "several values at the same times"),
        (r#"{"status": "error", "error": "query timed out"}"#, "query timed out"),
        (r#"{"data": {"result": [{"metric": {}, "value": [0, "1"]}]}}"#, "query_range"),
        (r#"{"data": {"result": [{"values": [[0, "many"]]}]}}"#, "expected a number"),
        (r#"{"data": {"result": []}}"#, "found no rows"),
        ("time,a,b\n0,1,2\n1,1,many\n", "line 3: b: expected a number"),
    ] {
        let error = read_each(text.as_bytes(), &Options::default()).unwrap_err().to_string();
        assert!(error.contains(message), "{error}");
    }
    let error = read(&br#"{"data": {}}"#[..], &Options::default()).unwrap_err();
    assert_eq!(Problem::of(&error), Some(&Problem::Json));
}

#[test]
fn kubernetes_quantities_are_brought_to_the_unit_of_the_first() {
    let values = |cells: &[&str]| {
        let rows: String =
            (0..).zip(cells).map(|(time, cell)| format!("{time},{cell}\n")).collect();
        let series = read(format!("time,value\n{rows}").as_bytes(), &Options::default()).unwrap();
        Vec::from_iter(series.points().map(|point| (point.value.unwrap() * 1e6).round() / 1e6))
    };
    assert_eq!(values(&["1", "900m", "250000u", "500000000n"]), [1.0, 0.9, 0.25, 0.5]);
    assert_eq!(values(&["900m", "2", "500000000n"]), [900.0, 2_000.0, 500.0]);
    assert_eq!(values(&["512Mi", "2Gi", "1048576"]), [512.0, 2_048.0, 1.0]);
    assert_eq!(values(&["900m", "2km"]), [900.0, 2_000.0]);
}

#[test]
fn prometheus_warnings_come_with_its_series_or_with_the_lack_of_them() {
    let answer = |result: &str| {
        let text =
            format!(r#"{{"data": {{"result": [{result}]}}, "warnings": ["a store is down"]}}"#);
        read_each(text.as_bytes(), &Options::default())
    };
    assert_eq!(*answer(r#"{"values": [[0, "1"]]}"#).unwrap()[0].warnings, ["a store is down"]);
    assert!(answer("").unwrap_err().to_string().contains("a store is down"));
}
