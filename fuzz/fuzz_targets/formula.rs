//! The text form of a workflow.

#![no_main]

use bayes_net::Workflow;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let Ok(workflow) = text.parse::<Workflow>() else { return };
    // A graph that is no sum of maxima is described, and not written as a formula.
    let shown = workflow.to_string();
    if !shown.contains("longest path(") {
        assert_eq!(shown.parse::<Workflow>().unwrap().services().len(), workflow.services().len());
    }
    let _ = workflow.averaged().response_time(&vec![1.0; workflow.services().len()], 0);
});
