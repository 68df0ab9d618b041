//! The C interface to foresched's live predictor and its priority function.
//!
//! This crate only converts. `include/foresched.h` is generated from it, and begins with the rules
//! for pointers, ownership and threads that every function here relies on.

#![allow(clippy::missing_safety_doc, reason = "the header states the rules once, for all")]

mod events;
mod forecast;
mod job;
mod memory;
mod outcome;
mod pointers;
mod predictor;
mod priority;
mod questions;
mod refit;
mod status;

pub use events::*;
pub use forecast::{Answer, Forecast};
pub use job::{Attribute, Job, Resource};
pub use memory::*;
pub use outcome::{Ending, Outcome};
pub use predictor::*;
pub use priority::*;
pub use questions::*;
pub use refit::*;
pub use status::*;
