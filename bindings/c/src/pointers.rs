//! Reading and writing through the caller's pointers.

use std::ffi::{CStr, c_char};
use std::mem::MaybeUninit;
use std::{ptr, slice};

use predict_core::jobs::Seconds;
use runtime_ml::live::check_time;

use crate::status::{Failure, Result, Status};

/// A larger size is taken to be one that was never set.
const LARGEST_STRUCT: usize = 4_096;

pub(crate) fn required<T>(pointer: Option<T>, name: &str) -> Result<T> {
    pointer.ok_or_else(|| Failure::null(name))
}

pub(crate) fn seconds(value: f64, name: &str) -> Result<Seconds> {
    Seconds::from_f64(value).ok_or_else(|| Failure::value(name, "in seconds", value))
}

/// A Unix time, within the range of the events' times.
pub(crate) fn instant(value: f64, name: &str) -> Result<Seconds> {
    check_time(seconds(value, name)?)
        .map_err(|error| Failure::new(Status::BadValue, format_args!("{name}: {error}")))
}

/// Gives C the handle that `make` returns, or NULL if there is none or it fails.
pub(crate) fn hand_over<T>(
    out: Option<&mut MaybeUninit<*mut T>>,
    make: impl FnOnce() -> Result<Option<T>>,
) -> Result<()> {
    let out = required(out, "out")?.write(ptr::null_mut());
    if let Some(value) = make()? {
        *out = Box::into_raw(Box::new(value));
    }
    Ok(())
}

/// Text that must be given.
///
/// # Safety
/// `pointer` is NULL, or ends with a NUL and does not change during `'a`.
pub(crate) unsafe fn text<'a>(pointer: *const c_char, name: &str) -> Result<&'a str> {
    if pointer.is_null() {
        return Err(Failure::null(name));
    }
    // SAFETY: it is not NULL, and the caller vouches for the rest.
    let text = unsafe { CStr::from_ptr(pointer) }.to_str();
    text.map_err(|error| {
        Failure::new(Status::BadText, format_args!("{name} is not UTF-8: {error}"))
    })
}

/// Text that is missing if it is NULL or empty.
///
/// # Safety
/// As for [`text`].
pub(crate) unsafe fn optional_text<'a>(
    pointer: *const c_char,
    name: &str,
) -> Result<Option<&'a str>> {
    if pointer.is_null() {
        return Ok(None);
    }
    // SAFETY: the caller's promise is the same.
    Ok(Some(unsafe { text(pointer, name) }?).filter(|text| !text.is_empty()))
}

/// An array of at most `most` items, which may be NULL if it has none.
///
/// # Safety
/// `pointer` is NULL, or points to `count` items that do not change during `'a`.
pub(crate) unsafe fn array<'a, T>(
    pointer: *const T,
    count: usize,
    most: usize,
    name: &str,
) -> Result<&'a [T]> {
    match count {
        0 => Ok(&[]),
        _ if count > most => {
            Err(Failure::value(name, format_args!("at most {most} in number"), count))
        }
        _ if pointer.is_null() => Err(Failure::null(name)),
        // SAFETY: it is not NULL, and the caller vouches for the rest.
        _ => Ok(unsafe { slice::from_raw_parts(pointer, count) }),
    }
}

/// A struct that later releases may lengthen, so the caller's may be shorter or longer than ours.
///
/// # Safety
/// It is `repr(C)` and begins with its size as a `usize`. Any bytes make a valid value.
pub(crate) unsafe trait Growable: Copy {
    /// Its size in the first release. Once it has grown, this must say what that was.
    const FIRST_SIZE: usize = size_of::<Self>();

    /// The caller's struct, with zero for the fields that it is too old to have.
    ///
    /// # Safety
    /// `pointer` is NULL, or points to as many bytes as its `size` says.
    unsafe fn read(pointer: *const Self, name: &str) -> Result<Self> {
        // SAFETY: the caller's promise is the same.
        let size = unsafe { size_of_theirs(pointer, name) }?;
        let (bytes, shared) = (pointer.cast::<u8>(), size.min(size_of::<Self>()));
        // SAFETY: these are the last of its `size` bytes.
        let unknown = unsafe { slice::from_raw_parts(bytes.add(shared), size - shared) };
        if unknown.iter().any(|&byte| byte != 0) {
            let message = format_args!("{name} sets a field that this release does not have");
            return Err(Failure::new(Status::BadSize, message));
        }
        let mut ours = MaybeUninit::<Self>::zeroed();
        // SAFETY: both have `shared` bytes, and any bytes make a valid value.
        unsafe {
            ptr::copy_nonoverlapping(bytes, ours.as_mut_ptr().cast(), shared);
            Ok(ours.assume_init())
        }
    }
}

/// # Safety
/// `pointer` is NULL, or points to a `usize` at least.
unsafe fn size_of_theirs<T: Growable>(pointer: *const T, name: &str) -> Result<usize> {
    // SAFETY: the struct begins with its size.
    let size = *required(unsafe { pointer.cast::<usize>().as_ref() }, name)?;
    if !(T::FIRST_SIZE..=LARGEST_STRUCT).contains(&size) {
        let ours = size_of::<T>();
        let message = format_args!("expected {name}.size to be its sizeof, {ours}, found {size}");
        return Err(Failure::new(Status::BadSize, message));
    }
    Ok(size)
}

/// A struct of the caller's to fill in. It is checked before the work, so that filling cannot fail.
pub(crate) struct Output<T> {
    pointer: *mut T,
    size: usize,
    /// As the caller gave it, to be changed and then written back.
    pub(crate) value: T,
}

impl<T: Growable> Output<T> {
    /// # Safety
    /// As for [`Growable::read`], and those bytes may be written for as long as the result lives.
    pub(crate) unsafe fn new(pointer: *mut T, name: &str) -> Result<Self> {
        // SAFETY: the caller's promise covers both.
        let (size, value) = unsafe { (size_of_theirs(pointer, name)?, T::read(pointer, name)?) };
        Ok(Self { pointer, size, value })
    }

    /// Writes the fields that both the caller and this release have.
    pub(crate) fn write(self) {
        let (ours, shared) = ((&raw const self.value).cast::<u8>(), self.size.min(size_of::<T>()));
        // SAFETY: `new` was promised that `size` bytes may be written.
        unsafe { ptr::copy_nonoverlapping(ours, self.pointer.cast(), shared) };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A struct that has gained its last field since the first release.
    #[repr(C)]
    #[derive(Clone, Copy, Debug, PartialEq)]
    struct Grown([usize; 3]);

    // SAFETY: it is three integers, of which the first is its size.
    unsafe impl Growable for Grown {
        const FIRST_SIZE: usize = 2 * size_of::<usize>();
    }

    #[test]
    fn an_older_callers_struct_is_neither_read_nor_written_past_its_end() {
        let mut memory = [Grown::FIRST_SIZE, 5, 99];
        // SAFETY: the array is longer than the size that it states.
        let mut output = unsafe { Output::<Grown>::new(memory.as_mut_ptr().cast(), "it") }.unwrap();
        assert_eq!(output.value, Grown([Grown::FIRST_SIZE, 5, 0]));
        output.value.0[1..].fill(7);
        output.write();
        assert_eq!(memory, [Grown::FIRST_SIZE, 7, 99]);
    }
}
