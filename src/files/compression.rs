//! Compressed input, known by its first bytes.

use std::io::{self, Cursor, Read};

use niffler::Format;

/// The bytes of `input`, decompressed if they are gzip, xz or zstd.
///
/// # Errors
/// Input that cannot be read, has under five bytes, or is compressed with bzip2.
pub fn decompressed(mut input: Box<dyn Read>) -> io::Result<Box<dyn Read>> {
    let mut head = Vec::new();
    input.by_ref().take(4).read_to_end(&mut head)?;
    // pzstd starts with one of these, which niffler does not know.
    let is_skippable_frame = matches!(head[..], [0x50..=0x5f, 0x2a, 0x4d, 0x18]);
    let input = Box::new(Cursor::new(head).chain(input));
    let (input, format) = niffler::sniff(input).map_err(|error| match error {
        niffler::Error::FileTooShort => invalid("it is empty, or nearly so"),
        niffler::Error::IOError(error) => error,
        error => io::Error::other(error),
    })?;
    // niffler's own xz reader stops after the first of several files joined by `cat`.
    Ok(match if is_skippable_frame { Format::Zstd } else { format } {
        Format::No => input,
        Format::Gzip => Box::new(flate2::read::MultiGzDecoder::new(input)),
        Format::Lzma => Box::new(liblzma::read::XzDecoder::new_multi_decoder(input)),
        Format::Zstd => Box::new(zstd::Decoder::new(input)?),
        Format::Bzip => {
            return Err(invalid("it is compressed with bzip2; pipe it in through `bzcat`"));
        }
    })
}

fn invalid(fault: &str) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, fault)
}
