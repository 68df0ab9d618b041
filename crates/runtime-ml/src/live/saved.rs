//! The saved-model format.
//!
//! | Bytes | Hold |
//! |---|---|
//! | 8 | the magic number |
//! | 4 | the format version, little-endian |
//! | 8 | the length of the whole, little-endian |
//! | any | a [`Live`], in postcard's encoding |
//! | 4 | the CRC-32 of all before, little-endian |
//!
//! The encoding follows the fields of the types. A change to those, or to the meaning of a feature,
//! needs a new version and a migration from each earlier one.

use super::Live;
use crate::LoadError;
use crate::learned::Learned;

/// As in PNG's, the first byte is not text and the last two show a change of line endings.
const MAGIC: [u8; 8] = *b"\x89FSMDL\r\n";
const VERSION: u32 = 1;
const HEADER: usize = 20;

impl Live {
    /// The predictor with its history and its waiting and running jobs.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = postcard::to_extend(self, vec![0; HEADER]).expect("every length is known");
        let length = bytes.len() as u64 + 4;
        bytes[..HEADER]
            .copy_from_slice(&[&MAGIC[..], &VERSION.to_le_bytes(), &length.to_le_bytes()].concat());
        bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
        bytes
    }

    /// Loads what [`to_bytes`](Self::to_bytes) or [`Learned::to_bytes`] wrote, in this release or
    /// an earlier one. It forecasts the same bits as the one that was saved.
    ///
    /// No bytes can cause a panic, or an allocation out of proportion to their number.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, LoadError> {
        let found = bytes.len() as u64;
        let cut = |expected| LoadError::Cut { expected, found };
        let rest = bytes.strip_prefix(&MAGIC).ok_or(LoadError::NotAModel)?;
        let (&version, rest) = rest.split_first_chunk().ok_or(cut(HEADER as u64))?;
        let version = u32::from_le_bytes(version);
        if version > VERSION {
            return Err(LoadError::Newer { found: version, supported: VERSION });
        }
        let (&length, rest) = rest.split_first_chunk().ok_or(cut(HEADER as u64))?;
        if found < u64::from_le_bytes(length) {
            return Err(cut(u64::from_le_bytes(length)));
        }
        let (body, &checksum) = rest.split_last_chunk().ok_or(LoadError::Damaged)?;
        if crc32fast::hash(&bytes[..HEADER + body.len()]) != u32::from_le_bytes(checksum) {
            return Err(LoadError::Damaged);
        }
        let Ok((mut live, [])) = postcard::take_from_bytes::<Self>(body) else {
            return Err(LoadError::Invalid("its content is not a predictor"));
        };
        live.predictor.forget_tasks();
        Ok(live)
    }
}

impl Learned {
    /// The predictor with its history, in a format with a magic number, a version and a checksum.
    pub fn to_bytes(&self) -> Vec<u8> {
        Live::new(self.clone()).to_bytes()
    }

    /// Loads a predictor, as [`Live::from_bytes`] does.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, LoadError> {
        Live::from_bytes(bytes).map(Live::into_predictor)
    }
}
