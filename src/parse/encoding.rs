//! Turns bytes into UTF-8.

use std::{borrow::Cow, io::Read};

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, UTF_16BE, UTF_16LE};
use encoding_rs_io::DecodeReaderBytesBuilder;

/// The detector is slow, and learns nothing more from a longer text.
const SAMPLE_BYTES: usize = 16 << 10;

/// Gives UTF-8 from the encoding that the user or a byte order mark names.
pub fn decoder(reader: impl Read, encoding: &'static Encoding) -> impl Read {
    DecodeReaderBytesBuilder::new().encoding(Some(encoding)).bom_override(true).build(reader)
}

/// What a byte order mark names. The detector knows no UTF-16, so without a mark that is told by
/// its ASCII characters.
pub fn of_stream(head: &[u8]) -> Option<&'static Encoding> {
    let (units, _) = head[..head.len().min(SAMPLE_BYTES)].as_chunks::<2>();
    let is_ascii_in = |order: fn([u8; 2]) -> u16| {
        let ascii = units.iter().filter(|unit| matches!(order(**unit), 9..=13 | 32..=126));
        units.len() > 1 && ascii.count() * 5 > units.len() * 2
    };
    (Encoding::for_bom(head).map(|(encoding, _)| encoding))
        .or_else(|| is_ascii_in(u16::from_le_bytes).then_some(UTF_16LE))
        .or_else(|| is_ascii_in(u16::from_be_bytes).then_some(UTF_16BE))
}

/// The encoding, such as GBK, of those lines that are not UTF-8.
pub fn detect(bytes: &[u8]) -> &'static Encoding {
    let others = lines(bytes).filter(|line| str::from_utf8(line).is_err());
    let sample: Vec<u8> = others.flatten().copied().take(SAMPLE_BYTES).collect();
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(&sample, false);
    detector.guess(None, Utf8Detection::Allow)
}

/// UTF-8 stays as it is, so that a stray byte changes no line but its own.
pub fn decode_line<'a>(line: &'a [u8], encoding: &'static Encoding) -> Cow<'a, str> {
    match str::from_utf8(line.trim_ascii_end()) {
        // No length means that the line was only cut inside its last character.
        Err(error) if error.error_len().is_some() => encoding.decode_without_bom_handling(line).0,
        _ => String::from_utf8_lossy(line),
    }
}

pub fn to_text(bytes: &[u8]) -> Cow<'_, str> {
    str::from_utf8(bytes).map(Cow::Borrowed).unwrap_or_else(|_| {
        let encoding = detect(bytes);
        lines(bytes).map(|line| decode_line(line, encoding)).collect::<String>().into()
    })
}

fn lines(bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    bytes.split_inclusive(|&byte| byte == b'\n')
}
