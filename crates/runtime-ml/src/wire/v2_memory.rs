//! Version 2's predictor of memory. The rules of [`v2`](super::v2) hold here too, and a size is
//! ln(GiB).

use serde::{Deserialize, Serialize};

use super::v2::{Generations, Label};

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Memory {
    /// By user and family of names, the latest first.
    pub(crate) programs: Generations<Label, Vec<Run>>,
    /// One run for each of the user's programs.
    pub(crate) users: Generations<Option<Label>, Vec<Run>>,
    /// Each step's program, size and log time.
    pub(crate) samples: Generations<Label, Vec<(Option<Label>, f32, f32)>>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Run {
    pub(crate) program: Option<Label>,
    pub(crate) request: Option<f32>,
    pub(crate) procs: u32,
    /// Logarithms, by name.
    pub(crate) numbers: Vec<(Label, f32)>,
    pub(crate) categories: Vec<(Label, Label)>,
    /// Its peak, or all that it had if it ran out.
    pub(crate) peak: f32,
    pub(crate) ran_out: bool,
}
