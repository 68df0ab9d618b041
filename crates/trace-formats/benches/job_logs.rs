//! How fast each format of job log is read, for one job and for many.

use std::hint::black_box;

use criterion::{BenchmarkId, Criterion, Throughput};
use jiff::Timestamp;
use trace_formats::jobs::{self, Format, Options};

fn header(format: Format) -> &'static str {
    match format {
        Format::Sacct => "JobID|User|Submit|Start|Elapsed|Timelimit|ReqCPUS|ReqMem|State|JobName\n",
        Format::Csv => "job_id,user,submit,wait,runtime,procs,requested_time\n",
        _ => "",
    }
}

/// The record of job `id`, whose figures are scattered by a multiplicative hash.
fn record(format: Format, id: i64) -> String {
    let draw = |limit: i64| id * 2_654_435_761 / 7 % limit;
    let (submit, wait, runtime) = (1_700_000_000 + 30 * id, draw(900), 1 + draw(3_599));
    let (procs, user) = (1 << draw(7), draw(211));
    let date = |time| Timestamp::from_second(time).expect("it is near 2023").strftime("%FT%T");
    let archive = || {
        format!(
            "{id} {submit} {wait} {runtime} {procs} -1 -1 {procs} 3600 -1 1 {user} 1 -1 1 -1 -1 -1"
        )
    };
    match format {
        Format::Sacct => format!(
            "{id}|user{user}|{}|{}|00:{:02}:{:02}|01:00:00|{procs}|4G|COMPLETED|run_{id}\n",
            date(submit),
            date(submit + wait),
            runtime / 60,
            runtime % 60,
        ),
        Format::Csv => format!("{id},user{user},{submit},{wait},{runtime},{procs},3600\n"),
        Format::Gwf => format!("{}{}\n", archive(), " -1".repeat(11)),
        _ => archive() + "\n",
    }
}

fn main() {
    let mut criterion = Criterion::default().sample_size(20).configure_from_args();
    let mut group = criterion.benchmark_group("read");
    for format in [Format::Swf, Format::Gwf, Format::Sacct, Format::Csv] {
        for count in [1, 60_000] {
            let records: String = (1..=count).map(|id| record(format, id)).collect();
            let text = [header(format), &records].concat();
            let read = || jobs::read(black_box(text.as_bytes()), &Options::default());
            let log = read().expect("the log is valid");
            assert_eq!((log.format, log.jobs.len() as i64), (format, count));
            group.throughput(Throughput::Elements(count as u64));
            group.bench_function(BenchmarkId::new(format.name(), count), |b| b.iter(read));
        }
    }
    group.finish();
    criterion.final_summary();
}
