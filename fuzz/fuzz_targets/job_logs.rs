//! Any job log, in the format that it seems to have.

#![no_main]

use trace_formats::jobs::{self, Options};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut options = Options::default();
    (options.keep_names, options.keep_usage) = (true, true);
    let Ok(log) = jobs::read(bytes, &options) else { return };
    assert!(log.jobs.is_sorted_by_key(|job| job.submission.time));
    for job in &log.jobs {
        assert!(job.submission.procs > 0 && job.outcome.runtime.as_millis() > 0);
        assert!(log.id(job.submission.id).is_some());
    }
});
