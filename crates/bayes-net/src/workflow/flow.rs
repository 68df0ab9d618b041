use crate::{Dag, Result};

/// How one request passes through services. [`Workflow::new`](super::Workflow::new) checks it.
///
/// A service that is named twice is one variable, with the same time in both places.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize), serde(transparent))]
pub struct Flow {
    /// In postfix order, so that no depth of nesting needs recursion.
    pub(super) steps: Vec<Step>,
}

#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(rename_all = "snake_case")
)]
pub(super) enum Step {
    Service(String),
    Dag(Dag),
    Sequence(usize),
    Parallel(usize),
    Choice(Vec<f64>),
    /// A choice averaged over many requests.
    Blend(Vec<f64>),
    Repeat(f64),
    Retry(f64),
}

impl Step {
    /// How many of the flows before it the step joins.
    pub(super) fn arity(&self) -> usize {
        match self {
            Self::Service(_) | Self::Dag(_) => 0,
            Self::Sequence(parts) | Self::Parallel(parts) => *parts,
            Self::Choice(chances) | Self::Blend(chances) => chances.len(),
            Self::Repeat(_) | Self::Retry(_) => 1,
        }
    }
}

impl Flow {
    /// One call. `Flow::from(name)` is the same.
    pub fn service(name: impl Into<String>) -> Self {
        Self { steps: vec![Step::Service(name.into())] }
    }

    /// No call at all, for a branch of a choice.
    pub fn nothing() -> Self {
        Self { steps: vec![Step::Sequence(0)] }
    }

    /// One part after another: their times add.
    pub fn sequence(parts: impl IntoIterator<Item = impl Into<Self>>) -> Self {
        Self::join(parts, Step::Sequence)
    }

    /// Every part at once: the slowest decides.
    pub fn parallel(parts: impl IntoIterator<Item = impl Into<Self>>) -> Self {
        Self::join(parts, Step::Parallel)
    }

    /// One branch a request, each with its probability. The probabilities must sum to 1.
    pub fn choice(branches: impl IntoIterator<Item = (f64, impl Into<Self>)>) -> Self {
        let (chances, parts): (Vec<f64>, Vec<_>) = branches.into_iter().unzip();
        Self::join(parts, |_| Step::Choice(chances))
    }

    /// A loop of `passes` passes, which may be a mean. Its services' times are those of a request's
    /// mean pass.
    pub fn repeat(passes: f64, body: impl Into<Self>) -> Self {
        Self::join([body], |_| Step::Repeat(passes))
    }

    /// A loop that goes round again with probability `chance` after each pass.
    pub fn retry(chance: f64, body: impl Into<Self>) -> Self {
        Self::join([body], |_| Step::Retry(chance))
    }

    /// Services that each start when all those before them have finished: the longest path decides.
    ///
    /// `edges` are `(before, after)` pairs. The graph need not be series-parallel.
    ///
    /// # Errors
    /// A repeated service or edge, an unknown name, or a cycle, which is reported with its path.
    pub fn dag<S: AsRef<str>, E: AsRef<str>>(
        services: impl IntoIterator<Item = S>,
        edges: impl IntoIterator<Item = (E, E)>,
    ) -> Result<Self> {
        Ok(Self { steps: vec![Step::Dag(Dag::new(services, edges)?)] })
    }

    fn join(
        parts: impl IntoIterator<Item = impl Into<Self>>,
        step: impl FnOnce(usize) -> Step,
    ) -> Self {
        let mut parts = parts.into_iter().map(Into::into);
        let (mut steps, mut count) =
            parts.next().map_or((Vec::new(), 0), |first: Self| (first.steps, 1));
        for part in parts {
            steps.extend(part.steps);
            count += 1;
        }
        steps.push(step(count));
        Self { steps }
    }

    pub(super) fn averaged(&self) -> Self {
        let average = |step: &Step| match step {
            Step::Choice(chances) => Step::Blend(chances.clone()),
            Step::Retry(chance) => Step::Repeat(1.0 / (1.0 - chance)),
            other => other.clone(),
        };
        Self { steps: self.steps.iter().map(average).collect() }
    }

    /// Reduces the flow from the inside out: `combine` gets each step with the results for its
    /// parts.
    pub(super) fn fold<T>(&self, mut combine: impl FnMut(&Step, Vec<T>) -> Result<T>) -> Result<T> {
        let malformed = || crate::Error::inconsistent("the saved flow", "is not well formed");
        let mut stack = Vec::new();
        for step in &self.steps {
            let parts =
                stack.split_off(stack.len().checked_sub(step.arity()).ok_or_else(malformed)?);
            stack.push(combine(step, parts)?);
        }
        stack.pop().filter(|_| stack.is_empty()).ok_or_else(malformed)
    }
}

impl From<&str> for Flow {
    fn from(service: &str) -> Self {
        Self::service(service)
    }
}

impl From<String> for Flow {
    fn from(service: String) -> Self {
        Self::service(service)
    }
}
