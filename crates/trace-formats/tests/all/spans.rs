//! Reading OTLP, Jaeger, Zipkin and console output.

use std::io::Read;
use std::path::PathBuf;

use bayes_net::spans::{Span, SpanKind, TraceModel};
use serde_json::Value;
use trace_formats::spans;

const OTLP: &str = r#"{"resourceSpans": [
  {"resource": {"attributes": [{"key": "service.name", "value": {"stringValue": "web"}}]},
   "scopeSpans": [{"scope": {"name": "x"}, "spans": [
     {"traceId": "000000000000000000000000000000AB", "spanId": "0000000000000001", "name": "get \"/\"",
      "parentSpanId": "", "kind": 2, "startTimeUnixNano": "5000", "endTimeUnixNano": 9000},
     {"traceId": "ab", "spanId": "2", "parentSpanId": "1", "name": "select", "kind": "SPAN_KIND_CLIENT",
      "startTimeUnixNano": "6000", "endTimeUnixNano": "8000", "attributes": [
        {"key": "db.system", "value": {"stringValue": "mysql"}}, {"key": "rows", "value": {"intValue": 3}},
        {"key": "peer.service", "value": {"stringValue": "orders"}}]}]}]}]}"#;

const JAEGER: &str = r#"{"data": [{"traceID": "ab", "spans": [
  {"traceID": "ab", "spanID": "1", "operationName": "get \"/\"", "startTime": 5, "duration": 4, "processID": "p1",
   "references": [{"refType": "FOLLOWS_FROM", "traceID": "cd", "spanID": "7"}],
   "tags": [{"key": "span.kind", "value": "server"}, {"key": "list", "value": [1, {}]}], "logs": null},
  {"traceID": "ab", "spanID": "2", "operationName": "select", "startTime": 6.0, "duration": 2, "processID": "p1",
   "references": [{"refType": "FOLLOWS_FROM", "traceID": "ab", "spanID": "9"}, {"refType": "CHILD_OF", "traceID": "ab", "spanID": "1"}],
   "tags": [{"key": "span.kind", "value": "client"}, {"key": "peer.service", "value": "orders"}]}],
  "processes": {"p1": {"serviceName": "web", "tags": []}}}], "total": 1, "errors": null}"#;

const ZIPKIN: &str = r#"[
  {"traceId": "ab", "id": "1", "name": "get \"/\"", "shared": true, "timestamp": 5, "duration": 4,
   "localEndpoint": {"serviceName": "web"}, "remoteEndpoint": {"serviceName": "browser"}},
  {"traceId": "ab", "id": "2", "parentId": "1", "name": "select", "kind": "CLIENT", "timestamp": 6, "duration": 2,
   "localEndpoint": {"serviceName": "web"}, "remoteEndpoint": {"serviceName": "orders"}}]"#;

const PYTHON: &str = r#"[
  {"name": "get \"/\"", "context": {"trace_id": "0xab", "span_id": "0x01"}, "kind": "SpanKind.SERVER", "parent_id": null,
   "start_time": "1970-01-01T00:00:00.000005Z", "end_time": "1970-01-01T00:00:00.000009Z", "attributes": {},
   "resource": {"attributes": {"service.name": "web"}, "schema_url": ""}},
  {"name": "select", "context": {"trace_id": "0xab", "span_id": "0x02"}, "kind": "SpanKind.CLIENT", "parent_id": "0x01",
   "start_time": "1970-01-01T00:00:00.000006Z", "end_time": "1970-01-01T00:00:00.000008Z",
   "attributes": {"server.address": "db1", "service.peer.name": "orders"}, "resource": {"attributes": {"service.name": "web"}}}]"#;

const GO: &str = r#"[
  {"Name": "get \"/\"", "SpanContext": {"TraceID": "ab", "SpanID": "01"}, "Parent": {"SpanID": "00"}, "SpanKind": 2,
   "StartTime": "1970-01-01T01:00:00.000005+01:00", "EndTime": "1970-01-01T00:00:00.000009Z", "Attributes": null,
   "Resource": [{"Key": "service.name", "Value": {"Type": "STRING", "Value": "web"}}]},
  {"Name": "select", "SpanContext": {"TraceID": "ab", "SpanID": "02"}, "Parent": {"SpanID": "01"}, "SpanKind": 3,
   "StartTime": "1970-01-01T00:00:00.000006Z", "EndTime": "1970-01-01T00:00:00.000008Z",
   "Attributes": [{"Key": "server.address", "Value": {"Type": "STRING", "Value": "orders"}}],
   "Resource": [{"Key": "service.name", "Value": {"Type": "STRING", "Value": "web"}}]}]"#;

/// A protobuf field that has a length.
fn field(number: u8, bytes: &[u8]) -> Vec<u8> {
    let length = [bytes.len() as u8 | 0x80, (bytes.len() >> 7) as u8];
    [&[number << 3 | 2][..], &length, bytes].concat()
}

/// An OTLP request with the `expected` spans.
fn protobuf() -> Vec<u8> {
    let pair = |key: &str, text: &str| {
        [field(1, key.as_bytes()), field(2, &field(1, text.as_bytes()))].concat()
    };
    let encode = |(span, kind): (Span<'_>, u8)| {
        let parts = [
            field(1, &span.trace.to_be_bytes()),
            field(2, &span.id.to_be_bytes()),
            span.parent.map_or(Vec::new(), |parent| field(4, &parent.to_be_bytes())),
            field(5, span.operation.as_bytes()),
            [&[0x30, kind, 0x39][..], &span.start.to_le_bytes()].concat(),
            [&[0x41][..], &(span.start + span.duration.unwrap()).to_le_bytes()].concat(),
            span.peer.map_or(Vec::new(), |peer| field(9, &pair("peer.service", peer))),
        ];
        field(2, &parts.concat())
    };
    let spans: Vec<u8> = expected().into_iter().zip([2, 3]).flat_map(encode).collect();
    let resource = field(1, &field(1, &pair("service.name", "web")));
    field(1, &[resource, field(2, &spans), field(3, b"a schema")].concat())
}

#[test]
fn protobuf_may_be_bare_or_follow_its_length() {
    let bare = protobuf();
    let framed = [&(bare.len() as u32).to_be_bytes()[..], &bare].concat();
    for bytes in [bare, framed] {
        assert_reads(&bytes.repeat(3), 3);
        for length in 40..bytes.len() {
            let found = spans::read(&bytes[..length]).unwrap_err().to_string();
            assert!(found.contains("cut short"), "{length}: {found}");
        }
    }
    assert_reads(format!("\n{OTLP}").as_bytes(), 1);
}

#[test]
fn an_id_is_the_same_in_hexadecimal_and_either_base64() {
    let ids = |trace: &str, id: &str| {
        let text = format!(r#"{{"traceId": "{trace}", "id": "{id}"}}"#);
        spans::read(text.as_bytes()).unwrap().iter().map(|span| (span.trace, span.id)).next()
    };
    let expected = Some((0xfbff_0000_0000_0000_0000_0000_0000_00a9, 0xfbff_0000_0000_0001));
    assert_eq!(ids("FBff00000000000000000000000000a9", "fbff000000000001"), expected);
    assert_eq!(ids("+/8AAAAAAAAAAAAAAAAAqQ==", "+/8AAAAAAAE="), expected);
    assert_eq!(ids("-_8AAAAAAAAAAAAAAAAAqQ", "-_8AAAAAAAE"), expected);
}

#[test]
fn names_may_be_padded_or_numbers_and_times_may_have_a_point() {
    let text = r#"{"traceId": 1, "id": 2, "name": 404, "localEndpoint": {"serviceName": " web "},
                   "timestamp": 1700000000000001.0, "duration": 2.5}"#;
    let expected = Span::new(1, 2, "web", "404", 1_700_000_000_000_001_000, 2500);
    assert!(spans::read(text.as_bytes()).unwrap().iter().eq([expected]));
}

#[test]
fn a_resource_without_a_name_is_an_unknown_service() {
    let read = spans::read(OTLP.replace("service.name", "host").as_bytes()).unwrap();
    assert!(read.iter().map(|span| span.service).eq(["unknown_service"; 2]));
}

fn expected() -> [Span<'static>; 2] {
    let mut select =
        Span::new(0xab, 2, "web", "select", 6000, 2000).child_of(1).kind(SpanKind::Client);
    let root = Span::new(0xab, 1, "web", "get \"/\"", 5000, 4000).kind(SpanKind::Server);
    select.peer = Some("orders");
    [root, select]
}

#[track_caller]
fn assert_reads(bytes: &[u8], copies: usize) {
    assert_eq!(spans::read(bytes).unwrap().iter().collect::<Vec<_>>(), expected().repeat(copies));
}

fn message(text: &str) -> String {
    spans::read(text.as_bytes()).unwrap_err().to_string()
}

#[test]
fn each_format_gives_the_same_spans_however_it_is_saved() {
    for text in [OTLP, JAEGER, ZIPKIN, PYTHON, GO] {
        let sorted_keys = serde_json::from_str::<Value>(text).unwrap().to_string();
        let utf16: Vec<_> =
            format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
        assert_reads(text.as_bytes(), 1);
        assert_reads(sorted_keys.as_bytes(), 1);
        assert_reads(&utf16, 1);
        assert_reads(format!("[{text}, {text}]").as_bytes(), 2);
        assert_reads(format!("{sorted_keys}\r\n\r\n").repeat(2000).as_bytes(), 2000);
    }
    let (head, tail) = OTLP.split_once("\"scopeSpans\"").unwrap();
    let resource = head.split_once("[\n  {").unwrap().1.trim_end().trim_end_matches(',');
    let scopes = tail.strip_suffix("}]}").unwrap();
    assert_reads(format!(r#"{{"batches": [{{"scopeSpans"{scopes}, {resource}}}]}}"#).as_bytes(), 1);
    assert_reads([OTLP, JAEGER, ZIPKIN].concat().as_bytes(), 3);
}

#[test]
fn a_span_may_be_longer_than_the_reading_window() {
    let padded = format!(r#""logs": "{}""#, "x".repeat(2 << 20));
    assert_reads(JAEGER.replace(r#""logs": null"#, &padded).as_bytes(), 1);
}

#[test]
fn a_character_may_lie_across_two_reads() {
    for padding in ["", "a", "ab", "abc"] {
        let name = format!("{padding}{}", "🙂".repeat(100_000));
        let read = spans::read(ZIPKIN.replace("select", &name).as_bytes()).unwrap();
        assert!(read.iter().any(|span| span.operation == name));
    }
}

#[test]
fn every_cut_says_that_the_file_is_cut() {
    for text in [OTLP, JAEGER, ZIPKIN, PYTHON, GO] {
        for length in 1..text.len() {
            let found = message(&text[..length]);
            assert!(found.contains("cut short"), "{length}: {found}");
        }
    }
}

#[test]
fn mistakes_are_named_and_placed() {
    for (text, expected) in [
        (
            OTLP.replace("\"5000\"", "\"noon\""),
            "line 4: startTimeUnixNano: expected a time in nanoseconds",
        ),
        (JAEGER.replace("\"spanID\": \"2\", ", ""), "line 5: spanID: expected an id"),
        (JAEGER.replace("{\"p1\":", "{\"p2\":"), "line 8: spans have no service"),
        (
            ZIPKIN.replace("\"duration\": 4,", "\"duration\": 4"),
            "line 3: at byte 103: expected `,` or `}`",
        ),
        (
            ZIPKIN.replace("\"shared\"", "\"binaryAnnotations\""),
            "line 2: spans have no service: expected Zipkin v2",
        ),
        ("trace,span\n1,2".into(), "line 1: at byte 0: expected OTLP, Jaeger or Zipkin v2 JSON"),
        (r#"{"name": "package"}"#.into(), "found no spans"),
        ("\n\0\0".into(), "expected text, found binary data"),
    ] {
        let found = message(&text);
        assert!(found.starts_with(expected), "{found}");
    }
}

#[test]
fn deep_or_endless_json_is_refused_or_passed_over() {
    assert!(message(&"[".repeat(1_000_000)).contains("the limit"));
    assert!(message(&"{\"data\":".repeat(100_000)).contains("the limit"));
    let deep = format!("{}{}", "[".repeat(100_000), "]".repeat(100_000));
    assert_reads(JAEGER.replace("[1, {}]", &deep).as_bytes(), 1);
    let endless = br#"{"note": ""#.chain(std::io::repeat(b'x'));
    assert!(spans::read(endless).unwrap_err().to_string().contains("bytes in one value"));
}

#[test]
fn a_span_without_an_end_is_untimed_and_an_empty_list_is_no_error() {
    let unfinished = spans::read(OTLP.replace(": 9000", ": \"0\"").as_bytes()).unwrap();
    assert_eq!(unfinished.iter().next().unwrap().duration, None);
    for text in ["[]", r#"{"data": []}"#, r#"{"resourceSpans": []}"#] {
        assert!(spans::read(text.as_bytes()).unwrap().is_empty());
    }
}

#[test]
#[ignore = "needs FORESCHED_DATA"]
fn the_projects_own_fixtures_give_models() {
    let data = PathBuf::from(std::env::var_os("FORESCHED_DATA").expect("FORESCHED_DATA is set"));
    for format in ["jaeger", "otlp", "zipkin"] {
        let entries = std::fs::read_dir(data.join("span-formats").join(format)).unwrap();
        let paths = entries.map(|entry| entry.unwrap().path());
        for path in paths.filter(|path| path.extension().unwrap() != "xz") {
            let read = spans::read(std::fs::File::open(&path).unwrap());
            assert!(read.is_ok_and(|spans| TraceModel::fit(&spans).is_ok()), "{path:?}");
        }
    }
}

#[test]
fn every_format_gives_failures_instances_and_sampling_rates() {
    let otlp = r#"{"resourceSpans": [{"scopeSpans": [{"spans": [
      {"traceId": "a", "spanId": "1", "status": {"code": 2}, "traceState": "x=1,ot=rv:9;th:c"},
      {"traceId": "a", "spanId": "2", "status": {"code": 1}}]}],
      "resource": {"attributes": [{"key": "host.name", "value": {"stringValue": "node"}},
        {"key": "service.instance.id", "value": {"stringValue": "pod"}}]}}]}"#;
    let jaeger = r#"{"spans": [
      {"traceID": "a", "spanID": "1", "processID": "p", "tags": [{"key": "error", "value": true},
        {"key": "sampler.param", "value": 0.25}, {"key": "sampler.type", "value": "probabilistic"}]},
      {"traceID": "a", "spanID": "2", "processID": "p", "tags": [{"key": "error", "value": false},
        {"key": "sampler.param", "value": 0.25}, {"key": "sampler.type", "value": "ratelimiting"}]}],
      "processes": {"p": {"serviceName": "web", "tags": [{"key": "hostname", "value": "pod"}]}}}"#;
    let zipkin = r#"[
      {"traceId": "a", "id": "1", "localEndpoint": {"ipv4": "pod"}, "tags": {"http.status_code": "503", "SampleRate": "4"}},
      {"traceId": "a", "id": "2", "localEndpoint": {"ipv4": "pod"}, "tags": {"http.status_code": "404"}}]"#;
    let console = r#"[
      {"context": {"trace_id": "0xa", "span_id": "0x1"}, "status": {"status_code": "ERROR"},
       "attributes": {"SampleRate": 4}, "resource": {"attributes": {"k8s.pod.name": "pod"}}},
      {"SpanContext": {"TraceID": "a", "SpanID": "2"}, "Status": {"Code": "Unset"},
       "Resource": [{"Key": "host.name", "Value": {"Type": "STRING", "Value": "pod"}}]}]"#;
    for text in [otlp, jaeger, zipkin, console] {
        let spans = spans::read(text.as_bytes()).unwrap();
        let found =
            spans.iter().map(|it| (it.failed, it.instance, it.sampling.map(|rate| rate.get())));
        assert_eq!(
            Vec::from_iter(found),
            [(true, Some("pod"), Some(0.25)), (false, Some("pod"), None)]
        );
    }
}

#[test]
fn a_programs_own_lines_may_stand_between_the_spans_that_it_prints() {
    let span =
        |id| format!("{{\n \"context\": {{\"trace_id\": \"0xa\", \"span_id\": \"0x{id}\"}}\n}}\n");
    let text =
        format!(" * Serving 'app'\n{}[2024-03-01 INFO] GET /\n{}{{'a': 1}}\nBye", span(1), span(2));
    assert_eq!(
        Vec::from_iter(spans::read(text.as_bytes()).unwrap().iter().map(|it| it.id)),
        [1, 2]
    );
    let prefixed =
        span(1) + &span(2).lines().map(|line| format!("web-1 | {line}\n")).collect::<String>();
    assert_eq!(spans::read(prefixed.as_bytes()).unwrap_err().line(), Some(5));
    assert_eq!(spans::read(format!("Starting\n{OTLP}").as_bytes()).unwrap_err().line(), Some(1));
}

#[test]
fn peers_of_one_name_in_two_namespaces_are_two_services() {
    let span = |id, rest: &str| {
        format!(
            r#"{{"traceId": "a", "id": "{id}", "name": "get", "localEndpoint": {{"serviceName": "web"}}, {rest}}}"#
        )
    };
    let call = |id: u32, namespace| {
        let tags =
            format!(r#"{{"service.peer.name": "db", "service.peer.namespace": "{namespace}"}}"#);
        span(
            id,
            &format!(
                r#""parentId": "1", "kind": "CLIENT", "timestamp": {id}00, "duration": 50, "tags": {tags}"#
            ),
        )
    };
    let text = span(1, r#""timestamp": 100, "duration": 900"#) + &call(2, "shop") + &call(3, "pay");
    let model = TraceModel::fit(&spans::read(text.as_bytes()).unwrap()).unwrap();
    let ranking = model.rank(&bayes_net::spans::Change::new(), 0.5).unwrap().remove(0);
    let mut services = Vec::from_iter(ranking.iter().map(|entry| &entry.service[..]));
    services.sort_unstable();
    assert_eq!(services, ["pay/db", "shop/db", "web"]);
}

#[test]
fn json_log_lines_among_console_spans_are_passed_over() {
    let span = |id| format!(r#"{{"context": {{"trace_id": "0xa", "span_id": "0x{id}"}}}}"#);
    for line in [
        r#"{"level": "info", "traceId": "a", "spanId": "1"}"#,
        r#"{"traceId": "a", "id": "7", "name": "app", "duration": 3, "msg": "done"}"#,
        r#"{"traceId": "a", "text": "no usual key"}"#,
        r#"{"context": "main", "text": "no usual key"}"#,
        r#"{"context": {"trace_id": "0xa", "span_id": "0x1"}, "message": "hello"}"#,
        r#"{"data": {"traceId": "a"}, "spans": 3, "level": 30}"#,
        r#"INFO {"trace_id": "a", "span_id": "1"}"#,
    ] {
        let spans = spans::read([line, &span(1), line, &span(2), line].join("\n").as_bytes());
        assert_eq!(Vec::from_iter(spans.expect(line).iter().map(|it| it.id)), [1, 2], "{line}");
        assert!(spans::read(line.as_bytes()).is_err(), "{line}");
    }
}

#[test]
fn peers_of_one_name_are_told_apart_by_what_differs_in_their_endpoints() {
    let services = |tags: [&str; 2]| {
        let span = |id, rest: &str| {
            format!(
                r#"{{"traceId": "a", "id": "{id}", "name": "op{id}", "timestamp": {}, {rest},
                "localEndpoint": {{"serviceName": "web"}}}}"#,
                10 * id
            )
        };
        let call = |id, tags| {
            span(
                id,
                &format!(r#""parentId": "1", "kind": "CLIENT", "duration": 5, "tags": {{{tags}}}"#),
            )
        };
        let text = [span(1, r#""duration": 50"#), call(2, tags[0]), call(3, tags[1])].join("\n");
        let model = TraceModel::fit(&spans::read(text.as_bytes()).unwrap()).unwrap();
        let ranking = model.rank(&bayes_net::spans::Change::new(), 0.5).unwrap().remove(0);
        let mut services = Vec::from_iter(ranking.iter().map(|entry| entry.service.to_string()));
        services.sort_unstable();
        services
    };
    let database = |rest: &str| format!(r#""db.system": "mysql", {rest}"#);
    let cases = [
        ([r#""db.name": "a""#, r#""db.namespace": "b""#], &["mysql:a", "mysql:b", "web"][..]),
        ([r#""server.address": "x""#, r#""server.address": "y""#], &["mysql:x", "mysql:y", "web"]),
        ([r#""db.name": "a""#, r#""server.port": 3306"#], &["mysql", "web"]),
    ];
    for ([first, second], expected) in cases {
        assert_eq!(services([&database(first), &database(second)]), expected);
    }
    let at = |host, port| format!(r#""server.address": "{host}", "server.port": "{port}""#);
    assert_eq!(services([&at("api", 80), &at("api", 81)]), ["api:80", "api:81", "web"]);
    assert_eq!(services([&at("web", 80), &at("web", 81)]), ["web"], "it sends its own spans");
}
