//! Compressed input, known by its first bytes.

use std::io::{Cursor, Read};

use anyhow::{Result, anyhow, bail};
use niffler::Format;

pub(crate) fn decompressed(mut input: Box<dyn Read>) -> Result<Box<dyn Read>> {
    let mut head = Vec::new();
    input.by_ref().take(4).read_to_end(&mut head)?;
    // pzstd starts with one of these, which niffler does not know.
    let is_skippable_frame = matches!(head[..], [0x50..=0x5f, 0x2a, 0x4d, 0x18]);
    let input = Box::new(Cursor::new(head).chain(input));
    let (input, format) = niffler::sniff(input).map_err(|error| match error {
        niffler::Error::FileTooShort => anyhow!("it is empty, or nearly so"),
        error => error.into(),
    })?;
    // niffler's own xz reader stops after the first of several files joined by `cat`.
    Ok(match if is_skippable_frame { Format::Zstd } else { format } {
        Format::No => input,
        Format::Gzip => Box::new(flate2::read::MultiGzDecoder::new(input)),
        Format::Lzma => Box::new(liblzma::read::XzDecoder::new_multi_decoder(input)),
        Format::Zstd => Box::new(zstd::Decoder::new(input)?),
        Format::Bzip => bail!("it is compressed with bzip2; pipe it in through `bzcat`"),
    })
}
