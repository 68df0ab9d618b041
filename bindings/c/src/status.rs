//! Status codes, their messages, and the guard that every call passes through.

use std::any::Any;
use std::cell::Cell;
use std::ffi::c_char;
use std::fmt::Display;
use std::panic::{AssertUnwindSafe, catch_unwind};

use runtime_ml::LoadError;
use runtime_ml::live::EventError;

const MESSAGE_BYTES: usize = 512;

thread_local! {
    // It has no destructor, so a plugin that links the library can be unloaded before its threads end.
    static MESSAGE: Cell<[u8; MESSAGE_BYTES]> = const { Cell::new([0; MESSAGE_BYTES]) };
}

/// How a call went. Later releases may add reasons for failure.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub enum Status {
    /// It did what was asked.
    Ok = 0,
    /// A pointer that is needed was NULL.
    NullPointer = 1,
    /// Some text was not UTF-8.
    BadText = 2,
    /// A value was out of range.
    BadValue = 3,
    /// A struct's size was not set, or it sets a field that only a later release has.
    BadSize = 4,
    /// No waiting or running job has the id.
    UnknownJob = 5,
    /// The job or the refit is not at the stage for this, as when an event is repeated.
    OutOfTurn = 6,
    /// The bytes are not a model, or are cut, altered or of a later release.
    BadModel = 7,
    /// Your callback stopped the work.
    Cancelled = 8,
    /// A fault in the library. A predictor that was being changed can then only be freed.
    Internal = 9,
}

#[derive(Debug)]
pub(crate) struct Failure {
    status: Status,
    message: String,
}

pub(crate) type Result<T> = std::result::Result<T, Failure>;

impl Failure {
    pub(crate) fn new(status: Status, message: impl Display) -> Self {
        Self { status, message: message.to_string() }
    }

    pub(crate) fn null(name: &str) -> Self {
        Self::new(Status::NullPointer, format_args!("{name} is NULL"))
    }

    pub(crate) fn value(name: &str, expected: impl Display, found: impl Display) -> Self {
        Self::new(Status::BadValue, format_args!("expected {name} to be {expected}, found {found}"))
    }

    fn of_panic(payload: &(dyn Any + Send)) -> Self {
        let text = payload.downcast_ref::<String>().map(String::as_str);
        let text = text.or(payload.downcast_ref::<&str>().copied()).unwrap_or("no message");
        Self::new(Status::Internal, format_args!("a fault in foresched: {text}"))
    }

    /// Leaves the message for [`foresched_last_error`], cut at a whole character.
    fn report(self) -> Status {
        let message = self.message.replace('\0', " ");
        let length = message.floor_char_boundary(MESSAGE_BYTES - 1);
        let mut bytes = [0; MESSAGE_BYTES];
        bytes[..length].copy_from_slice(&message.as_bytes()[..length]);
        MESSAGE.set(bytes);
        self.status
    }
}

impl From<EventError> for Failure {
    fn from(error: EventError) -> Self {
        let status = match error {
            EventError::UnknownJob(_) => Status::UnknownJob,
            EventError::AlreadySubmitted(_)
            | EventError::AlreadyStarted(_)
            | EventError::AlreadyEnded(_)
            | EventError::NotRunning(_) => Status::OutOfTurn,
            _ => Status::BadValue,
        };
        Self::new(status, error)
    }
}

impl From<LoadError> for Failure {
    fn from(error: LoadError) -> Self {
        Self::new(Status::BadModel, format_args!("cannot load the model: {error}"))
    }
}

impl From<runtime_ml::Error> for Failure {
    fn from(error: runtime_ml::Error) -> Self {
        let is_cancelled = matches!(error, runtime_ml::Error::Cancelled { .. });
        Self::new(if is_cancelled { Status::Cancelled } else { Status::BadValue }, error)
    }
}

/// Runs the body of a call, so that neither an error nor a panic reaches C but as a status.
pub(crate) fn guard(call: impl FnOnce() -> Result<()>) -> Status {
    // What a panic may leave half changed is a predictor, and that is marked as broken.
    match catch_unwind(AssertUnwindSafe(call)) {
        Ok(Ok(())) => Status::Ok,
        Ok(Err(failure)) => failure.report(),
        Err(payload) => Failure::of_panic(&*payload).report(),
    }
}

/// Why the last call that failed on this thread did so, or "". It is never NULL, and lasts until
/// the thread's next failure or its end.
#[unsafe(no_mangle)]
pub extern "C" fn foresched_last_error() -> *const c_char {
    MESSAGE.with(|message| message.as_ptr().cast_const().cast())
}

/// The library's release, such as "0.1.0". It lasts for good.
#[unsafe(no_mangle)]
pub extern "C" fn foresched_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}

#[cfg(test)]
mod tests {
    use std::ffi::CStr;

    use super::*;

    fn message() -> String {
        CStr::from_bytes_until_nul(&MESSAGE.get()).unwrap().to_str().unwrap().into()
    }

    #[test]
    fn a_panic_becomes_a_status_with_its_message() {
        assert_eq!(guard(|| panic!("tree {} is missing", 7)), Status::Internal);
        assert_eq!(message(), "a fault in foresched: tree 7 is missing");
    }

    #[test]
    fn a_long_message_is_cut_at_a_whole_character() {
        let status = guard(|| Err(Failure::new(Status::BadValue, "é".repeat(400))));
        assert_eq!((status, message()), (Status::BadValue, "é".repeat(255)));
    }
}
