//! Finding and opening the files that the readers of `formats` take.

mod compression;
mod folders;

pub use self::compression::decompressed;
pub use self::folders::{FolderError, expand};
