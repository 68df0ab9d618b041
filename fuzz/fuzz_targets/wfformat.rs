//! The WfFormat reader, and the forecast of whatever it accepts.

#![no_main]

use planner::workflow::History;
use trace_formats::wfformat;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(run) = wfformat::read_run(bytes) else { return };
    let mut history = History::default();
    _ = history.learn(&run);
    let starts = run.progress().iter().filter_map(|task| task.start);
    for now in run.start().into_iter().chain(starts.max()) {
        if let Some(forecast) = history.finish(&run, now).ok().as_ref().and_then(|it| it.forecast())
        {
            assert!(now <= forecast.lower() && forecast.median() <= forecast.upper());
        }
    }
});
