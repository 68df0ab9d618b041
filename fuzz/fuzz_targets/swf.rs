//! SWF and GWF, and the SWF writer.

#![no_main]

use trace_formats::jobs::JobLog;
use trace_formats::{gwf, swf};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let _ = gwf::read(bytes);
    let Ok(log) = swf::read(bytes) else { return };
    let is_writable = |job: &predict_core::jobs::Job| {
        (0.0..1e11).contains(&job.submission.time.as_f64()) && job.outcome.runtime.as_f64() < 1e11
    };
    if log.jobs.is_empty() || !log.jobs.iter().all(is_writable) {
        return;
    }
    let mut text = Vec::new();
    swf::write(&mut text, 1, (1..).zip(&log.jobs)).unwrap();
    let figures = |log: &JobLog| {
        let jobs = log.jobs.iter();
        Vec::from_iter(
            jobs.map(|job| (job.submission.time, job.submission.procs, job.outcome.runtime)),
        )
    };
    assert_eq!(figures(&swf::read(&text[..]).unwrap()), figures(&log));
});
