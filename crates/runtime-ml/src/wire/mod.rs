//! The saved-model format.
//!
//! | Bytes | Hold |
//! |---|---|
//! | 8 | the magic number |
//! | 4 | the format version, little-endian |
//! | 8 | the length of the whole, little-endian |
//! | any | the model, as [`v1`] or [`v2`] describes it |
//! | 4 | the CRC-32 of all before, little-endian |
//!
//! The types here hold only numbers and text, and name nothing else in the workspace. So no change
//! to the predictor can change what a file means.

mod migration;
mod v1;
pub(crate) mod v2;
pub(crate) mod v2_live;
pub(crate) mod v2_memory;
pub(crate) mod v2_waits;

use crate::LoadError;

/// As in PNG's, the first byte is not text and the last two show a change of line endings.
const MAGIC: [u8; 8] = *b"\x89FSMDL\r\n";
const VERSION: u32 = 2;
const HEADER: usize = 20;
/// How deep a body's lists and maps may nest. A model needs under ten levels.
const MAX_DEPTH: usize = 32;

pub(crate) fn encode(model: &v2_live::Model) -> Vec<u8> {
    let mut bytes = vec![0; HEADER];
    rmp_serde::encode::write_named(&mut bytes, model).expect("every length is known");
    let length = bytes.len() as u64 + 4;
    bytes[..HEADER]
        .copy_from_slice(&[&MAGIC[..], &VERSION.to_le_bytes(), &length.to_le_bytes()].concat());
    bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
    bytes
}

/// The model in a file of any version.
pub(crate) fn decode(bytes: &[u8]) -> Result<v2_live::Model, LoadError> {
    let model = match unwrap(bytes)? {
        (1, body) => match postcard::take_from_bytes::<v1::Model>(body) {
            Ok((model, [])) => Some(model.into()),
            _ => None,
        },
        (2, body) => {
            let mut reader = rmp_serde::Deserializer::from_read_ref(body);
            reader.set_max_depth(MAX_DEPTH);
            serde::Deserialize::deserialize(&mut reader).ok()
        }
        _ => None,
    };
    model.ok_or(LoadError::Invalid("its content is not a predictor"))
}

/// The version and the body of a file that is whole.
fn unwrap(bytes: &[u8]) -> Result<(u32, &[u8]), LoadError> {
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
    Ok((version, body))
}
