//! Reading tables of service times.

use trace_formats::table::DecimalMark;
use trace_formats::{Error, times};

fn rows(workflow: &str, text: &str) -> Result<Vec<Vec<f64>>, Error> {
    let workflow = times::read_workflow(workflow.as_bytes())?;
    Ok(times::read(text.as_bytes(), &workflow, None)?.rows().collect())
}

#[test]
fn every_spelling_gives_the_same_table() {
    for text in [
        "web,db,D\n1.5,2,3.5\n4,5,9\n",
        "\u{feff}D;DB;Web\r\n3,5;2;1,5\r\n;;\r\n9;5;4\r\n",
        "Times of web\n\nid\tweb (s)\tdb [s]\td\n\ts\ts\ts\n1\t1.5\t2\t3.5\n2\t4\t5\t9\nTotal\t5.5\t7\t12.5\n",
        "web,db,D\n1.5,2,3.5\ndb,web,D\n5,4,9\n",
    ] {
        assert_eq!(rows("web + db", text).unwrap(), [[1.5, 2.0, 3.5], [4.0, 5.0, 9.0]], "{text}");
    }
}

#[test]
fn times_are_converted_to_the_unit_of_the_response_time() {
    for text in [
        "A (ms),B [s],D (s)\n500,2,2.5\n",
        "A_ms,B_us,D_s\n500,2000000,2.5\n",
        "A,B,D\nms,s,s\n500,2,2.5\n",
        "A,B,D\n500 ms,2 s,2.5 s\n",
        "A (s),B,D\n0.5,2,2.5\n",
        "A (usec),\"B (p95, ms)\",D (in s)\n500000,2000,2.5\n",
    ] {
        assert_eq!(rows("A + B", text).unwrap(), [[0.5, 2.0, 2.5]], "{text}");
    }
    let table = rows("A + max(B, C)", include_str!("../fixtures/times-in-two-units.csv")).unwrap();
    assert_eq!(table[0], [1.158, 1.02, 0.918, 2.178]);
    assert_eq!(rows("api_us + B", "api_us,B (s)\n1,2\n").unwrap(), [[1.0, 2.0]]);
    assert_eq!(rows("A_ms + B_us", "A_ms,B_us\n1,2000\n").unwrap(), [[1.0, 2.0]]);
    assert_eq!(rows("A + B", "A,B,unit\n1,2,s\n500,250,ms\n").unwrap(), [[1.0, 2.0], [0.5, 0.25]]);
    for (workflow, text) in [
        ("A + B", "A,B (p95 over 5 min),D (ms)\n1,2,3\n"),
        ("A + B", "A,\"B (ms, min)\",D (ms)\n1,2,3\n"),
        ("A + B", "A/ms,B/s,D/ms\n1,0.002,3\n"),
        ("A + B", "A,B,D,unit\n1,2,3,sales\n1,2,3,hr\n"),
        ("api_us + db_us", "api_us,db_us,D (ms)\n1,2,3\n"),
    ] {
        assert_eq!(rows(workflow, text).unwrap()[0], [1.0, 2.0, 3.0], "{text}");
    }
    let open = rows("A + B", "A (ms),B,D (s)\n500,2,2.5\n").unwrap_err();
    assert_eq!(open.to_string(), "line 2: cannot convert values in no stated unit to \"s\"");
}

#[test]
fn exact_names_come_before_loose_ones() {
    assert_eq!(rows("a + A + d", "A,d,a\n1,2,3\n").unwrap(), [[3.0, 1.0, 2.0]]);
}

#[test]
fn gaps_are_missing_and_only_services_need_columns() {
    let found =
        rows("A + B; resource disk: A, B; resource link: A", "A,B,disk\n1,,7\n2,NA,8\n").unwrap();
    assert!(found.iter().all(|row| row.len() == 3 && row[1].is_nan()));
    assert_eq!((found[1][0], found[1][2]), (2.0, 8.0));
}

#[test]
fn mistakes_are_named_and_placed() {
    for (text, expected) in [
        ("A,C,D\n1,2,3\n", "line 1: no column for the service: expected one named \"B\""),
        ("1,2,3\n", "line 1: no column for the service: expected one named \"A\""),
        ("A,B,B\n1,2,3\n", "line 1: the time could be in any of the columns"),
        ("A,B,D\n1,2,3\n1,soon,3\n", "line 3: B: expected a number"),
        ("A,B,D\n1,2,3\n1,2", "line 3: expected 3 fields, found 2"),
        ("A,B,D\n1,5,2,5,4\n", "line 2: expected 3 cells, found 5"),
        ("A,B,D\n", "found no rows of times"),
        ("A;B\n1,234;2\n", "line 2: cannot tell whether \"1,234\" has decimals"),
    ] {
        let found = rows("A + B", text).unwrap_err().to_string();
        assert!(found.starts_with(expected), "{found}");
    }
    assert!(rows("A +\n max(B", "").unwrap_err().to_string().starts_with("line 2, column 7"));
}

#[test]
fn a_stated_mark_settles_an_ambiguous_number() {
    let workflow = "A + B".parse().unwrap();
    let table = times::read(&b"A;B\n1,234;2\n"[..], &workflow, Some(DecimalMark::Comma)).unwrap();
    assert_eq!(table.column("A").unwrap(), [1.234]);
}

#[test]
fn no_row_of_data_is_dropped_as_a_remark() {
    let named = rows("A + B", "op,A,B\nsum,1,2\nget,3,4\nsum,5,6\n").unwrap();
    assert_eq!(named, [[1.0, 2.0], [3.0, 4.0], [5.0, 6.0]]);
    assert_eq!(rows("A + B", &format!("op,A,B\n{}", "sum,1,2\n".repeat(9))).unwrap().len(), 9);
    let damaged = rows("A + B", "A,B\n1,2\ntimeout,timeout\n").unwrap_err();
    assert!(damaged.to_string().contains("line 3"), "{damaged}");
}
