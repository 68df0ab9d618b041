//! The JSON lines of `foresched predict`, for a program that brings its own transport.
//!
//! A [`Server`] answers one line at a time. It opens nothing and reads no clock: the caller gives it
//! the lines and the time, and decides where refits run and when the model is saved.
//!
//! ```
//! use predict_core::jobs::Seconds;
//! use runtime_ml::live::Live;
//! use runtime_ml::protocol::{Refits, Server, TimeZone};
//!
//! let mut server = Server::new(Live::default(), TimeZone::UTC, Refits::AtOnce);
//! let line = br#"{"event":"submit","id":7,"user":"ada","requested_time":3600}"#;
//! let reply = server.answer(line, Seconds::new(1_700_000_000));
//! assert!(reply.to_string().starts_with(r#"{"id":7,"mean":3600.0,"median":3600.0,"upper":3600.0"#));
//! ```

mod fields;
mod job;
mod refusal;
mod reply;
mod request;
mod server;

pub use jiff::tz::TimeZone;
pub use reply::Reply;
pub use server::{MAX_LINE_BYTES, Server};

pub use crate::live::Refits;
