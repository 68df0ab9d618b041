//! Values on their way in from Python, and out to it.

pub(crate) mod columns;
pub(crate) mod objects;
pub(crate) mod options;
pub(crate) mod output;

use std::fmt::Display;
use std::sync::{Mutex, MutexGuard, PoisonError};

use pyo3::PyErr;
use pyo3::exceptions::PyValueError;

/// A refusal by the library, whose message says what was wrong and where.
pub(crate) fn refused(error: impl Display) -> PyErr {
    PyValueError::new_err(error.to_string())
}

/// The one of `choices` that is called `name`. `what` is the argument that gave the name.
pub(crate) fn choose<T, N: Display>(
    what: &str,
    name: &str,
    choices: impl IntoIterator<Item = (N, T)>,
) -> Result<T, PyErr> {
    let mut names = Vec::new();
    for (known, choice) in choices {
        let known = known.to_string();
        if known == name {
            return Ok(choice);
        }
        names.push(known);
    }
    Err(refused(format_args!("{what}: expected one of {}, found {name:?}", names.join(", "))))
}

/// The same, for values that display their own names.
pub(crate) fn choose_displayed<T: Display>(
    what: &str,
    name: &str,
    choices: impl IntoIterator<Item = T>,
) -> Result<T, PyErr> {
    choose(what, name, choices.into_iter().map(|choice| (choice.to_string(), choice)))
}

/// Never wait for this with the GIL held, if the lock's holder may need the GIL.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
