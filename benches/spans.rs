//! Reading spans and fitting their model, beside serde_json parsing the same text into a `Value`,
//! and streaming it into structs.
//!
//! The traces are generated, and their `database` has four workers at 75% utilisation, whose pool
//! is found and replayed. `SPANS=FILE.json` times an uncompressed file of your own as well. The
//! last line is the peak memory of reading, fitting and replaying a million spans, where Linux
//! reports it.

#![allow(
    missing_docs,
    clippy::unwrap_used,
    clippy::print_stdout,
    reason = "a benchmark has no users"
)]

use std::collections::HashMap;
use std::io::{BufReader, Cursor, Read};
use std::time::Duration;

use bayes_net::spans::{Change, TraceModel};
use criterion::{BatchSize, Criterion, SamplingMode, Throughput};
use rand::{Rng, SeedableRng};
use rand_pcg::Pcg64Mcg;
use serde::Deserialize;
use serde_json::{Value, json};

/// Each span's service and its stages: one after another, a stage's calls in parallel.
const CALLS: [(&str, &[&[usize]]); 10] = [
    ("gateway", &[&[1], &[2, 3, 4], &[9]]),
    ("auth", &[]),
    ("search", &[&[5], &[6]]),
    ("prices", &[&[7, 8]]),
    ("ads", &[]),
    ("index", &[]),
    ("rank", &[]),
    ("cache", &[]),
    ("database", &[]),
    ("render", &[]),
];

/// The span that queues, and the microseconds for which it holds one of its workers.
const POOLED: usize = 8;
const HELD: std::ops::Range<u64> = 10_000..50_000;

/// Adds the span `at` and those below it, and returns its end in microseconds.
fn visit(
    at: usize,
    parent: Option<usize>,
    start: u64,
    random: &mut Pcg64Mcg,
    trace: &mut Value,
    free: &mut [u64; 4],
) -> u64 {
    let (service, stages) = CALLS[at];
    let mut now = start;
    for stage in stages {
        let begin = now + random.random_range(50..400);
        let call = |&callee: &usize| {
            visit(callee, Some(at), begin + random.random_range(0..300), random, trace, free)
        };
        now = stage.iter().map(call).max().unwrap();
    }
    let mut end = now + random.random_range(200..5000);
    if at == POOLED {
        end = now.max(free[0]) + random.random_range(HELD);
        free[0] = end;
        free.sort_unstable();
    }
    let (id, span_id) = (trace["traceID"].clone(), |at: usize| format!("{:016x}", at + 1));
    let reference =
        |parent| json!({"refType": "CHILD_OF", "traceID": id, "spanID": span_id(parent)});
    let span = json!({
        "traceID": id, "spanID": span_id(at), "operationName": format!("{service}/call"),
        "references": Vec::from_iter(parent.map(reference)), "startTime": start, "duration": end - start,
        "tags": [{"key": "span.kind", "type": "string", "value": "server"}], "processID": service,
    });
    trace["spans"].as_array_mut().unwrap().push(span);
    trace["processes"][service] = json!({"serviceName": service, "tags": []});
    end
}

/// A Jaeger document, a trace at a time.
fn pieces(spans: usize) -> impl Iterator<Item = String> {
    let (mut random, mut free) = (Pcg64Mcg::seed_from_u64(1), [0; 4]);
    let traces = (0..(spans / CALLS.len()) as u64).map(move |number| {
        let mut trace =
            json!({"traceID": format!("{:032x}", random.random::<u128>()), "spans": []});
        visit(0, None, 1_700_000_000_000_000 + 9973 * number, &mut random, &mut trace, &mut free);
        format!("{}{trace}", if number == 0 { "" } else { "," })
    });
    [r#"{"data":["#.into()].into_iter().chain(traces).chain(["]}".into()])
}

/// Reads text as it is generated, so that none of the memory measured is the file's.
struct Stream<I>(I, Cursor<String>);

impl<I: Iterator<Item = String>> Read for Stream<I> {
    fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
        if self.1.position() == self.1.get_ref().len() as u64 {
            self.1 = Cursor::new(self.0.next().unwrap_or_default());
        }
        self.1.read(buffer)
    }
}

/// A Jaeger document as `serde_json::from_reader` would stream it, dropping each trace in turn.
#[allow(dead_code, non_snake_case, reason = "only the parsing of Jaeger's keys is timed")]
mod streamed {
    use super::*;

    #[derive(Deserialize)]
    pub(super) struct Document {
        data: Vec<Dropped>,
    }

    #[derive(Deserialize)]
    #[serde(from = "Trace")]
    struct Dropped;

    impl From<Trace> for Dropped {
        fn from(_: Trace) -> Self {
            Self
        }
    }

    #[derive(Deserialize)]
    struct Trace {
        spans: Vec<Span>,
        processes: HashMap<String, Process>,
    }

    #[derive(Deserialize)]
    struct Span {
        traceID: String,
        spanID: String,
        processID: String,
        operationName: String,
        startTime: u64,
        duration: u64,
        references: Vec<Reference>,
        tags: Vec<Tag>,
    }

    #[derive(Deserialize)]
    struct Reference {
        refType: String,
        traceID: String,
        spanID: String,
    }

    #[derive(Deserialize)]
    struct Process {
        serviceName: String,
        tags: Vec<Tag>,
    }

    #[derive(Deserialize)]
    struct Tag {
        key: String,
        value: Value,
    }
}

fn read_and_fit(input: impl Read) -> TraceModel {
    TraceModel::fit(&trace_formats::spans::read(input).unwrap()).unwrap()
}

fn compare(criterion: &mut Criterion, name: &str, text: &str, with_value: bool) {
    let mut group = criterion.benchmark_group(name);
    group.sampling_mode(SamplingMode::Flat).throughput(Throughput::Bytes(text.len() as u64));
    group.bench_function("read and fit", |bencher| bencher.iter(|| read_and_fit(text.as_bytes())));
    let read = || trace_formats::spans::read(text.as_bytes()).unwrap();
    group.bench_function("read", |bencher| bencher.iter(read));
    let stream =
        || serde_json::from_reader::<_, streamed::Document>(BufReader::new(text.as_bytes()));
    if stream().is_ok() {
        group.bench_function("from_reader", |bencher| bencher.iter(stream));
    }
    let (model, change) = (read_and_fit(text.as_bytes()), Change::new().load(1.1));
    group.bench_function("what if", |bencher| bencher.iter(|| model.what_if(&change).unwrap()));
    group.bench_function("rank", |bencher| bencher.iter(|| model.rank(&change, 0.5).unwrap()));
    if with_value {
        // Dropping the value is not timed.
        let parse = |()| serde_json::from_str::<Value>(text).unwrap();
        group.bench_function("serde_json", |bencher| {
            bencher.iter_batched(|| (), parse, BatchSize::PerIteration)
        });
    }
}

fn main() {
    let model = read_and_fit(Stream(pieces(1_000_000), Cursor::default()));
    assert_eq!(model.what_if(&Change::new().load(1.1)).unwrap().pools[0].workers, 4);
    drop(model);
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap_or("unknown");

    let mut criterion = Criterion::default()
        .sample_size(10)
        .warm_up_time(Duration::from_millis(300))
        .measurement_time(Duration::from_secs(1))
        .configure_from_args();
    for spans in [10_000, 100_000, 1_000_000] {
        // A `Value` of a million spans would take several gigabytes.
        compare(
            &mut criterion,
            &format!("{spans} spans"),
            &String::from_iter(pieces(spans)),
            spans < 1_000_000,
        );
    }
    if let Some(path) = std::env::var_os("SPANS") {
        compare(&mut criterion, "file", &std::fs::read_to_string(path).unwrap(), true);
    }
    println!("peak memory for a million spans: {}", peak.trim());
}
