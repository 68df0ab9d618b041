use alloc::string::String;
use alloc::vec::Vec;

use crate::jobs::{Attribute, JobId, Label, Seconds, Submission};

/// What is known of a task before it starts, and nothing else.
#[derive(Clone, Debug, PartialEq)]
pub struct Task {
    id: String,
    program: String,
    request: Submission,
    states_procs: bool,
    /// Empty once it is in a workflow, which has them by place.
    pub(super) parents: Vec<String>,
}

impl Task {
    /// A task that needs one processor and waits for nothing. Tasks of one `program` are expected
    /// to take like times, in this run and in others.
    pub fn new(id: impl Into<String>, program: impl Into<String>) -> Self {
        let program = program.into();
        let request = Submission::new(JobId(0), Seconds::ZERO, 1).with_name(&program);
        Self { id: id.into(), program, request, states_procs: false, parents: Vec::new() }
    }

    /// Makes it wait for the tasks with these ids too.
    #[must_use]
    pub fn after(mut self, parents: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.parents.extend(parents.into_iter().map(Into::into));
        self
    }

    /// Sets the processors that it needs.
    #[must_use]
    pub fn with_procs(mut self, procs: u32) -> Self {
        (self.request.procs, self.states_procs) = (procs, true);
        self
    }

    /// Sets a named number or category, such as the size of its input.
    #[must_use]
    pub fn with_attribute(self, name: impl Into<Label>, value: impl Into<Attribute>) -> Self {
        Self { request: self.request.with_attribute(name, value), ..self }
    }

    /// Replaces its whole request and its attributes. The name of `request` is kept if it has one,
    /// and its dependencies are dropped: [`after`](Self::after) gives those.
    #[must_use]
    pub fn with_request(self, mut request: Submission) -> Self {
        if !request.dependencies().is_empty() {
            request = request.without_dependencies();
        }
        if request.executable.is_none() {
            request = request.with_name(&self.program);
        }
        Self { request, states_procs: true, ..self }
    }

    /// What tells it from the workflow's other tasks.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// What it runs.
    pub fn program(&self) -> &str {
        &self.program
    }

    /// The processors that it needs, if they were set. Its request otherwise says 1.
    pub fn stated_procs(&self) -> Option<u32> {
        self.states_procs.then_some(self.request.procs)
    }

    /// What it asks for, and its attributes, as a runtime predictor takes them.
    pub fn request(&self) -> &Submission {
        &self.request
    }
}
