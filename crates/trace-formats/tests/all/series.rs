//! Reading series.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use trace_formats::series::{MAX_SITES, Options, read};
use trace_formats::table::{DecimalMark, MAX_COLUMNS, Problem};
use trace_formats::timestamp::Zone;
use trace_formats::{Error, ErrorKind};

const CLEAN: &str =
    "timestamp,value\n2024-01-31 00:00,1.5\n2024-01-31 00:05,\n2024-02-01 00:00,3\n";

fn pairs(input: impl AsRef<[u8]>, options: &Options) -> Result<Vec<(f64, Option<f64>)>, Error> {
    let series = read(input.as_ref(), options)?;
    Ok(series.points_by_time().map(|point| (point.time, point.value)).collect())
}

fn configured(change: impl FnOnce(&mut Options)) -> Options {
    let mut options = Options::default();
    change(&mut options);
    options
}

fn refusal(text: &str) -> Error {
    pairs(text, &Options::default()).unwrap_err()
}

#[test]
fn the_ways_of_saving_a_table_give_the_same_series() {
    let expected =
        [(1_706_659_200.0, Some(1.5)), (1_706_659_500.0, None), (1_706_745_600.0, Some(3.0))];
    let (start, last_row) = CLEAN.split_at(CLEAN.find("2024-02").unwrap());
    let texts = [
        CLEAN.into(),
        format!("\u{feff}{}", CLEAN.replace('\n', "\r\n")),
        CLEAN.replace('\n', "\r"),
        CLEAN.replace(',', "\t"),
        CLEAN.replace(',', " | "),
        CLEAN.replace(',', ";").replace('.', ","),
        CLEAN.replace('\n', ",\n,,\n  \n"),
        CLEAN.replace("timestamp,value", "\"Time (UTC)\",CPU %"),
        CLEAN.replace("timestamp,value", "when,load"),
        CLEAN.replace("timestamp,value\n", ""),
        CLEAN.replace("value\n", "value\nUTC,percent\n") + "Total,4.5\n",
        CLEAN.replace("timestamp", "Date,Time").replace(' ', ","),
        CLEAN.replace("2024-01-31", "1/31/2024").replace("2024-02-01", "2/1/2024"),
        format!("Load, by time\nDate,2024-03-01\nHost,node1\n\n{CLEAN}"),
        format!("{start}\u{feff}Export 2\nTIMESTAMP,VALUE\n{last_row}"),
        format!("{start}value,timestamp\n3,2024-02-01 00:00"),
        format!("timestamp,value\n{last_row}{start}"),
    ];
    for text in &texts {
        assert_eq!(pairs(text, &Options::default()).unwrap(), expected, "{text:?}");
    }
    let utf16: Vec<u8> = texts[1].encode_utf16().flat_map(u16::to_be_bytes).collect();
    assert_eq!(pairs(utf16, &Options::default()).unwrap(), expected);
}

#[test]
fn a_bare_list_is_timed_by_its_rows() {
    for text in ["4\nNaN\n6\n", "load\n4\nNaN\n6\n"] {
        let expected = [(0.0, Some(4.0)), (1.0, None), (2.0, Some(6.0))];
        assert_eq!(pairs(text, &Options::default()).unwrap(), expected);
    }
}

#[test]
fn points_keep_their_site_line_and_spelling() {
    let text = "Site,Time,Value\n\"a,\nb\",1e1,5\nc,20,6\n,sum,11\n\"a,\nb\",30,7\n";
    let series = read(text.as_bytes(), &Options::default()).unwrap();
    let found: Vec<_> = series.points().map(|p| (p.site.unwrap(), p.line, p.timestamp)).collect();
    assert_eq!(found, [("a,\nb", 2, "1e1"), ("c", 4, "20"), ("a,\nb", 6, "30")]);
    assert_eq!((series.sites().len(), series.remarks()), (2, 1));
}

#[test]
fn an_open_choice_of_column_is_refused_until_it_is_made() {
    let text = "time,cpu,memory\n0,1,2\n";
    let found = vec!["cpu".into(), "memory".into()];
    assert_eq!(
        Problem::of(&refusal(text)),
        Some(&Problem::AmbiguousColumn { role: "value", found })
    );
    let choosing = |name: &str| configured(|options| options.value_column = Some(name.into()));
    assert_eq!(pairs(text, &choosing("Memory")).unwrap(), [(0.0, Some(2.0))]);
    assert!(pairs(text, &choosing("disk")).unwrap_err().to_string().contains("\"disk\""));
}

#[test]
fn a_point_may_group_thousands_only_between_semicolons() {
    let text = "time;value\n0;900\n1;1.200\n";
    assert_eq!(Problem::of(&refusal(text)), Some(&Problem::AmbiguousNumber("1.200".into())));
    for settled in [text.replace(';', ","), format!("{text}2;0.5\n")] {
        assert_eq!(pairs(settled, &Options::default()).unwrap()[1], (1.0, Some(1.2)));
    }
    let comma = configured(|options| options.decimal_mark = Some(DecimalMark::Comma));
    assert_eq!(pairs(text, &comma).unwrap()[1], (1.0, Some(1200.0)));
}

#[test]
fn other_spellings_of_a_site_are_pointed_out() {
    let names = ["Genève", "n1-12", "n11-2", "GENÈVE", "Gene\u{300}ve", "Genève.", "Ｇenève"];
    let text: String = names.iter().map(|name| format!("0,{name},1\n")).collect();
    let series = read(text.as_bytes(), &Options::default()).unwrap();
    let expected: Vec<_> = names[3..].iter().map(|&name| ("Genève", name)).collect();
    assert_eq!(series.lookalike_sites().collect::<Vec<_>>(), expected);
}

#[test]
fn damaged_rows_are_refused_with_their_line() {
    for (row, message) in [
        ("1,about 5", "line 3: value: expected a number, found \"about 5\""),
        ("yesterday,5", "line 3: timestamp: expected seconds, or a time"),
        (",5", "line 3: timestamp: expected"),
        ("1,12,5", "line 3: expected 2 cells, found 3"),
        ("1", "line 3: expected 2 fields, found 1"),
        ("1,\"5\n2,6", "line 3: a quote is opened"),
    ] {
        let error = refusal(&format!("timestamp,value\n0,1\n{row}\n")).to_string();
        assert!(error.starts_with(message), "{error}");
    }
    for text in ["", "\n\n", "timestamp,value\n"] {
        assert!(matches!(refusal(text).kind(), ErrorKind::Empty(_)));
    }
}

fn values(text: &str) -> Vec<f64> {
    pairs(text, &Options::default()).unwrap().into_iter().filter_map(|(_, value)| value).collect()
}

fn list(cells: &[&str]) -> String {
    cells
        .iter()
        .zip(0..)
        .map(|(cell, time)| format!("{time}\t{cell}\n"))
        .fold("t\ty\n".into(), |text: String, row| text + &row)
}

#[test]
fn one_cell_settles_the_decimal_mark_for_all() {
    for (cells, expected) in [
        (["1,234", "0,5"], [1.234, 0.5]),
        (["1,234", "0.5"], [1234.0, 0.5]),
        (["1.234", "2 000,5"], [1234.0, 2000.5]),
        (["1.234", "12 %"], [1.234, 12.0]),
        (["−1,5E+3", "1"], [-1500.0, 1.0]),
    ] {
        assert_eq!(values(&list(&cells)), expected);
    }
    assert_eq!(refusal(&list(&["7", "1,234"])).line(), Some(3));
    assert_eq!(values(&list(&["", "NaN", "-inf", "1e999", "N/A", "#DIV/0!", "1"])), [1.0]);
    for cell in ["about 5", "1,23,4", "1 2", "5x"] {
        assert_eq!(refusal(&list(&["1", cell])).line(), Some(3), "{cell}");
    }
}

#[test]
fn cells_with_units_are_converted_to_the_first() {
    for (cells, expected) in [
        (["900 ms", "1.2 s", "0"], [900.0, 1200.0, 0.0]),
        (["1 min", "30s", "2 hours"], [1.0, 0.5, 120.0]),
        (["512 MiB", "1.5 GiB", "1024 KiB"], [512.0, 1536.0, 1.0]),
        (["500 kB/s", "2 MB/s", "100 B/s"], [500.0, 2000.0, 0.1]),
        (["950", "1.2 K", "2M"], [950.0, 1200.0, 2e6]),
        (["500 K", "2 Mil", "1 Bil"], [500.0, 2000.0, 1e6]),
        (["990 req/s", "1.5K req/s", "2K req/s"], [990.0, 1500.0, 2000.0]),
        (["5 day", "1 week", "2 weeks"], [5.0, 7.0, 14.0]),
        (["500 m", "1.5 km", "2 km"], [500.0, 1500.0, 2000.0]),
        (["1 core", "2 cores", "3 cores"], [1.0, 2.0, 3.0]),
    ] {
        assert_eq!(values(&list(&cells)), expected);
    }
    assert_eq!(values("t,wait (s)\n0,2\n1,500 ms\nt,wait (min)\n2,1\n"), [2.0, 0.5, 60.0]);
    assert_eq!(values("t,latency_ms\n0,2\n1,1.5 s\n"), [2.0, 1500.0]);
    for cells in [
        ["5 ms", "5 MB"],
        ["500k", "1.2m"],
        ["950", "1.2m"],
        ["5 ms", "5"],
        ["5 MB", "5 Mb"],
        ["5 °C", "41 °F"],
    ] {
        assert!(
            matches!(Problem::of(&refusal(&list(&cells))), Some(Problem::MixedUnits(..))),
            "{cells:?}"
        );
    }
}

#[test]
fn unix_times_are_seconds_whatever_their_unit() {
    for (zeros, expected) in [("", 1.7e9), ("000", 1.7e9), ("000000", 1.7e9), ("000000000", 1.7e9)]
    {
        let text = format!("time,value\n1700000000{zeros},1\n");
        assert_eq!(pairs(text, &Options::default()).unwrap()[0].0, expected);
    }
    assert_eq!(pairs("time (ms),value\n1500,1\n", &Options::default()).unwrap()[0].0, 1.5);
}

#[test]
fn the_repeated_hour_is_settled_by_the_order_of_each_sites_rows() {
    let berlin = configured(|options| options.zone = Zone::named("Europe/Berlin").unwrap());
    for clocks in [
        &["01:30", "02:00", "02:30", "02:00", "02:30", "03:00"][..],
        &["01:00", "02:00", "02:00", "03:00"],
    ] {
        let row = |(n, clock)| format!("2023-10-29 {clock},a,{n}\n2023-10-29 {clock},b,{n}\n");
        let rows = clocks.iter().enumerate().map(row);
        for text in [rows.clone().collect::<String>(), rows.rev().collect()] {
            let found = pairs(&text, &berlin).unwrap();
            let step = found[2].0 - found[0].0;
            assert!(
                found.iter().all(|(time, n)| *time == found[0].0 + step * n.unwrap()),
                "{text}"
            );
        }
    }
}

#[test]
fn two_series_are_named_or_refused_but_never_blended() {
    let rows = "1,a,5\n1,b,500\n2,a,6\n2,b,501\n";
    let sites =
        |text: &str, options: &Options| read(text.as_bytes(), options).unwrap().sites().to_vec();
    for header in ["ds,unique_id,y", "time,instance,load"] {
        assert_eq!(sites(&format!("{header}\n{rows}"), &Options::default()), ["a", "b"]);
    }
    let by_kind = format!("time,kind,value,host\n{}", rows.replace('\n', ",n1\n"));
    let column = Some(("kind".into(), ["a".into(), "b".into()]));
    assert_eq!(Problem::of(&refusal(&by_kind)), Some(&Problem::SeveralSeries { column }));
    let both = configured(|options| options.site_column = Some("host+kind".into()));
    assert_eq!(sites(&by_kind, &both), ["n1/a", "n1/b"]);
    for text in ["time,cpu\n1,5\ntime,memory\n2,500\n", "t,y\n1,5\n2,6\nt,y\n1,500\n2,501\n"] {
        assert_eq!(Problem::of(&refusal(text)), Some(&Problem::SeveralSeries { column: None }));
    }
    let jittered = "time,vm_id,value\n10,7,5\n11,8,500\n20,7,6\n21,8,501\n";
    assert!(matches!(Problem::of(&refusal(jittered)), Some(Problem::SeveralSeries { .. })));
    let as_one = configured(|options| options.site_column = Some(String::new()));
    assert_eq!(pairs(jittered, &as_one).unwrap().len(), 4);
    assert_eq!(values("time,value,state\n1,5,up\n2,0,down\n3,6,up\n4,0,down\n").len(), 4);
}

#[test]
fn input_past_a_limit_is_refused() {
    let sites: String = (0..=MAX_SITES).map(|site| format!("0,s{site},1\n")).collect();
    let endless_cell = format!("timestamp,value\n0,\"{}", "many lines\n".repeat(100_000));
    let wide = format!("value{}\n1\n", ",x".repeat(MAX_COLUMNS));
    for text in [sites, endless_cell, wide] {
        assert!(matches!(refusal(&text).kind(), ErrorKind::TooLarge { .. }));
    }
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..Config::with_cases(1000) })]

    #[test]
    fn a_mutated_table_is_refused_or_gives_finite_points(
        edits in prop::collection::vec((any::<prop::sample::Index>(), "[,;\t\"\r\n /:.0-9eTé-]{0,3}|.", 0..3_usize), 1..6),
    ) {
        let mut bytes = CLEAN.as_bytes().to_vec();
        for (at, text, removed) in edits {
            let start = at.index(bytes.len());
            bytes.splice(start..bytes.len().min(start + removed), text.bytes());
        }
        for (time, value) in pairs(bytes, &Options::default()).unwrap_or_default() {
            prop_assert!(time.is_finite() && value.is_none_or(f64::is_finite));
        }
    }

    #[test]
    fn arbitrary_bytes_give_a_row_or_an_error(bytes in prop::collection::vec(1..=255_u8, 0..200)) {
        prop_assert!(!pairs(bytes, &Options::default()).is_ok_and(|pairs| pairs.is_empty()));
    }

    #[test]
    fn written_values_read_back_to_the_same_bits(
        values in prop::collection::vec(prop::option::of(prop::num::f64::NORMAL), 1..20),
        separator in "[,;\t|]",
    ) {
        let cell = |value: &Option<f64>| value.map(|value| format!("{value:?}")).unwrap_or_default();
        let rows: String = values.iter().zip(0..).map(|(v, t)| format!("{t}{separator}{}\n", cell(v))).collect();
        let read = pairs(format!("timestamp{separator}value\n{rows}"), &Options::default()).unwrap();
        prop_assert_eq!(read.into_iter().map(|(_, value)| value).collect::<Vec<_>>(), values);
    }
}

#[test]
fn a_column_of_units_is_applied() {
    let values = |text| -> Vec<_> {
        pairs(text, &Options::default()).unwrap().iter().map(|pair| pair.1.unwrap()).collect()
    };
    assert_eq!(values("time,value,unit\n1,900,ms\n2,1.2,s\n"), [900.0, 1200.0]);
    let metrics = "time,metric,value,unit\n1,rtt,9,ms\n2,ram,2,GB\n3,ram,500,MB\n";
    assert_eq!(values(metrics), [9.0, 2.0, 0.5]);
}

#[test]
fn mounts_that_are_read_a_moment_apart_are_not_blended() {
    let rows = (0..9).map(|at| format!("{},/,10\n{},/home,90\n", 60 * at, 60 * at + 1));
    let error = refusal(&format!("time,mount,value\n{}", rows.collect::<String>()));
    assert!(matches!(Problem::of(&error), Some(Problem::SeveralSeries { .. })), "{error}");
}

#[test]
fn a_spreadsheets_day_numbers_are_refused_until_their_unit_is_given() {
    use trace_formats::series::{Options, read, read_each};

    let (days, mut options) = ("date,value\n45355,1\n45355.5,2\n", Options::default());
    assert!(read(days.as_bytes(), &options).unwrap_err().to_string().contains("spreadsheet"));
    assert!(read_each(days.as_bytes(), &options).is_err());
    assert!(read("t,value\n45000,1\n45060,2\n".as_bytes(), &options).is_ok());
    options.time_unit = Some(trace_formats::table::Unit::SpreadsheetDays);
    let series = read(days.as_bytes(), &options).unwrap();
    // 2024-03-04 at midnight and at noon.
    assert_eq!(
        series.points().map(|point| point.time).collect::<Vec<_>>(),
        [1_709_510_400.0, 1_709_553_600.0]
    );
}
