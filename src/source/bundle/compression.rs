//! The compression formats that klaxon opens. Each decoder reads all the streams of a file.

use std::io::{self, BufRead, Read};

use liblzma::{bufread::XzDecoder, stream};

use super::{
    limits::{MAX_XZ_MEMORY_BYTES, Meter, refusal},
    member::Reader,
};
use crate::model::SkipCause;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Compression {
    Gzip,
    Zstd,
    Xz,
    Bzip2,
}

impl Compression {
    pub fn of(head: &[u8]) -> Option<Self> {
        Some(match head {
            [0x1f, 0x8b, ..] => Self::Gzip,
            // pzstd begins with a frame that is there to be skipped.
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => Self::Zstd,
            [0xfd, b'7', b'z', b'X', b'Z', 0, ..] => Self::Xz,
            // Text may begin with "BZh9" too, so a block or the end of the stream must follow.
            [b'B', b'Z', b'h', b'1'..=b'9', rest @ ..]
                if rest.starts_with(b"1AY&SY") || rest.starts_with(b"\x17rE8P\x90") =>
            {
                Self::Bzip2
            }
            _ => return None,
        })
    }

    pub fn decoder<'a>(self, packed: impl BufRead + 'a, meter: &Meter) -> io::Result<Reader<'a>> {
        let unpacked: Reader = match self {
            Self::Gzip => Box::new(flate2::bufread::MultiGzDecoder::new(packed)),
            Self::Zstd => Box::new(zstd::Decoder::with_buffer(packed)?),
            Self::Bzip2 => Box::new(bzip2::bufread::MultiBzDecoder::new(packed)),
            Self::Xz => {
                let limited =
                    stream::Stream::new_stream_decoder(MAX_XZ_MEMORY_BYTES, stream::CONCATENATED)?;
                Box::new(LimitedXz(XzDecoder::new_stream(packed, limited)))
            }
        };
        Ok(Box::new(meter.expanding(unpacked)))
    }
}

/// Tells a file that asks for too much memory from a damaged one.
struct LimitedXz<R>(XzDecoder<R>);

impl<R: BufRead> Read for LimitedXz<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).map_err(|error| {
            match error.get_ref().and_then(|cause| cause.downcast_ref()) {
                Some(stream::Error::MemLimit) => refusal(
                    SkipCause::Limit,
                    format!(
                        "it needs over {} MiB of memory to unpack; unpack it with `xz -d`",
                        MAX_XZ_MEMORY_BYTES >> 20
                    ),
                ),
                _ => error,
            }
        })
    }
}
