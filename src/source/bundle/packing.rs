//! Tells compression and archives by their first bytes, and takes the compression off.

use std::io::{self, BufReader, Cursor, Read};

use super::{
    compression::Compression,
    limits::{MAX_LAYERS, Meter, refusal, refusal_cause},
    member::Reader,
    recording, tar,
};
use crate::model::SkipCause;

const READ_AHEAD_BYTES: usize = 64 * 1024;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    Empty,
    Tar,
    Zip,
    Recording,
    /// Anything else, for the content parsers to judge.
    Plain,
}

pub struct Peeled<'a> {
    pub form: Form,
    /// How many layers of compression came off.
    pub layers: usize,
    pub reader: Reader<'a>,
}

/// Formats that klaxon can name but not open, and the command that can.
const FOREIGN: &[(&[u8], &str)] = &[
    (
        b"7z\xbc\xaf\x27\x1c",
        "it is a 7z archive, which klaxon does not read; unpack it with `7z x`",
    ),
    (b"Rar!\x1a\x07", "it is a RAR archive, which klaxon does not read; unpack it with `unrar x`"),
    (b"\x04\x22\x4d\x18", "it is LZ4 data, which klaxon does not read; unpack it with `lz4 -d`"),
    (b"\x1f\x9d", "it is .Z data, which klaxon does not read; unpack it with `gzip -d`"),
    (b"LZIP\x01", "it is lzip data, which klaxon does not read; unpack it with `lzip -d`"),
    (b"\x89LZO\0", "it is lzop data, which klaxon does not read; unpack it with `lzop -d`"),
    (b"MSCF\0\0\0\0", "it is a cabinet, which klaxon does not read; unpack it with `7z x`"),
];

pub fn peel<'a>(mut reader: Reader<'a>, meter: &Meter, depth: usize) -> io::Result<Peeled<'a>> {
    for layers in 0..=MAX_LAYERS.saturating_sub(depth) {
        let (head, failure) = read_head(&mut reader);
        let failure = match failure {
            Some(error) if head.is_empty() => return Err(error),
            failure => failure,
        };
        let whole = Cursor::new(head.clone()).chain(Resumed { failure, reader });
        reader = match Compression::of(&head) {
            Some(compression) => {
                compression.decoder(BufReader::with_capacity(READ_AHEAD_BYTES, whole), meter)?
            }
            None => match form_of(&head)? {
                Form::Tar | Form::Zip if depth + layers >= MAX_LAYERS => break,
                form => return Ok(Peeled { form, layers, reader: Box::new(whole) }),
            },
        };
    }
    Err(refusal(
        SkipCause::Limit,
        format!("it is packed more than {MAX_LAYERS} layers deep; unpack some of them"),
    ))
}

fn form_of(head: &[u8]) -> io::Result<Form> {
    if let Some((_, reason)) = FOREIGN.iter().find(|(magic, _)| head.starts_with(magic)) {
        return Err(refusal(SkipCause::Unsupported, *reason));
    }
    Ok(match head {
        [] => Form::Empty,
        [b'P', b'K', 3, 4, ..] | [b'P', b'K', 5, 6, ..] => Form::Zip,
        _ if tar::is_header(head) => Form::Tar,
        _ if head.starts_with(recording::MAGIC) => Form::Recording,
        _ => Form::Plain,
    })
}

/// Reads a tar header's worth, but stops at a whole line of text: a pipe may send no more for hours.
fn read_head(reader: &mut dyn Read) -> (Vec<u8>, Option<io::Error>) {
    let (mut head, mut buffer) = (Vec::new(), [0; tar::BLOCK]);
    let is_text =
        |head: &[u8]| head.contains(&b'\n') && !head.iter().any(|byte| matches!(byte, 0..=7));
    while head.len() < tar::BLOCK && !is_text(&head) {
        match reader.read(&mut buffer[head.len()..]) {
            Ok(0) => break,
            Ok(count) => head.extend_from_slice(&buffer[head.len()..][..count]),
            Err(error) => return (head, Some(error)),
        }
    }
    (head, None)
}

/// What follows the head: first the error that cut the head short, if one did.
struct Resumed<'a> {
    failure: Option<io::Error>,
    reader: Reader<'a>,
}

impl Read for Resumed<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.failure.take().map_or_else(|| self.reader.read(buffer), Err)
    }
}

/// Why a file could not be read to its end, in words for the list of what was skipped.
pub fn reason_for(error: &io::Error) -> String {
    match error.kind() {
        _ if refusal_cause(error).is_some() => error.to_string(),
        _ if error.raw_os_error().is_some() => format!("it cannot be read: {error}"),
        io::ErrorKind::UnexpectedEof => TRUNCATED.to_owned(),
        _ => format!("it is damaged ({error}); {PARTLY_READ}"),
    }
}

pub fn cause_of(error: &io::Error) -> SkipCause {
    let is_from_system = error.raw_os_error().is_some();
    refusal_cause(error).unwrap_or(if is_from_system {
        SkipCause::Failed
    } else {
        SkipCause::Damaged
    })
}

pub const PARTLY_READ: &str = "only what came before that was read";
pub const TRUNCATED: &str = "it is truncated; only what came before that was read";
