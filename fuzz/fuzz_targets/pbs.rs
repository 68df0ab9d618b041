//! The accounting logs of PBS and Torque.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Ok(log) = trace_formats::pbs::read(bytes, &Default::default()) {
        assert!(log.jobs.iter().all(|job| job.submission.procs > 0 && job.end() > job.start()));
    }
});
