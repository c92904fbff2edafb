//! Bytes to observations. The encoding and the format are told from the content.

mod binary;
mod binary_journal;
mod buffer;
mod certificate;
mod describe;
mod dump;
mod encoding;
mod exports;
mod input;
mod log;
mod names;
mod objects;
mod pretty;
mod printed;
mod secrets;
mod sink;
mod table;
#[cfg(test)]
mod tests;
mod time;
mod transcript;
mod windows;
mod yaml;

use std::{io::Read, ops::ControlFlow};

use buffer::{Buffer, MAX_LINE_BYTES};
pub use certificate::{embedded_expiry, pem_expiry};
use encoding_rs::UTF_8;
pub use input::{Error, Input, Settings};
pub use log::JournalRecord;
pub use pretty::{Pretty, pretty};
use sink::Sink;

use crate::model::{LogBlock, Observation, SkipCause, counted};

/// Reports all that the input holds, as it is read, until it ends or `emit` breaks.
pub fn read(
    mut input: Input,
    reader: impl Read,
    emit: &mut dyn FnMut(Observation) -> ControlFlow<()>,
) -> Result<(), Error> {
    let mut buffer = as_text(Buffer::new(reader, input.first_number, input.follow), &mut input)?;
    let mut sink = Sink::new(&input, emit);
    if binary_journal::is_journal(buffer.ahead()) {
        binary_journal::read(&mut buffer, &mut sink)?;
    } else if input.is_container_log() || !windows::read(&mut buffer, &mut sink)? {
        read_text(&mut buffer, &mut sink);
    }
    if let Some(first) = buffer.cut_lines.first() {
        let (lines, limit) = (counted(buffer.cut_lines.len(), "line"), MAX_LINE_BYTES >> 20);
        sink.skipped(
            SkipCause::Limit,
            format!("{lines} cut at {limit} MiB, the first at line {first}"),
        );
    }
    buffer.failure.map_or(Ok(()), |error| Err(error.into()))
}

/// Undoes the encoding that the user or a byte order mark names. Others are detected block by block.
fn as_text<'a>(mut buffer: Buffer<'a>, input: &mut Input) -> Result<Buffer<'a>, Error> {
    let head = buffer.look_ahead(LogBlock::TARGET_BYTES);
    if windows::is_evtx(head) || binary_journal::is_journal(head) {
        return Ok(buffer);
    }
    let marked = encoding::of_stream(head);
    if let Some(encoding) = input.settings.encoding.or(marked.filter(|it| *it != UTF_8)) {
        buffer = buffer.through(|reader| encoding::decoder(reader, encoding));
        input.path = None;
    }
    if buffer.look_ahead(LogBlock::TARGET_BYTES / 2).starts_with("\u{feff}".as_bytes()) {
        buffer.take(3);
    }
    if buffer.ended() && buffer.ahead().trim_ascii().is_empty() {
        return Err(buffer.failure.map_or(Error::Empty, Error::Io));
    }
    if !input.is_container_log() && binary::is_binary(buffer.ahead()) {
        return Err(Error::Binary);
    }
    Ok(buffer)
}

/// Reads documents and a dump's logs for as long as they come, and then the rest as lines.
fn read_text(buffer: &mut Buffer, sink: &mut Sink) {
    let is_log = sink.input.is_container_log();
    if is_log && binary::is_binary(buffer.ahead()) && !log::is_runtime_file(buffer.ahead()) {
        let reason = "it looks like binary data; if it is text, name its encoding with --encoding";
        sink.skipped(SkipCause::Unsupported, reason.into());
    }
    if !is_log && exports::read(buffer, sink) && (sink.stopped() || buffer.look_ahead(1).is_empty())
    {
        return;
    }
    let (mut dump, mut lists) = (dump::Dump::default(), dump::Lists::default());
    loop {
        if sink.stopped() {
            return;
        }
        if dump.read_log(buffer, sink) {
            buffer.skip_blank_lines();
        } else if !is_log && let Some(document) = objects::read_document(buffer, sink) {
            lists.note(document).into_iter().for_each(|it| sink.send(Observation::Listed(it)));
            buffer.skip_blank_lines();
        } else if is_log || !dump::read_interlude(buffer, sink) {
            break;
        }
    }
    let is_log = is_log || log::is_runtime_file(buffer.peek_lines(LogBlock::TARGET_BYTES));
    // Reading it as a transcript would tidy the lines, but only that can tell whose they are.
    let is_log = is_log
        || sink.input.settings.verbatim
            && memchr::memmem::find(buffer.ahead(), b"kubectl ").is_none();
    if !is_log && transcript::suits(buffer, sink.input) {
        transcript::read(buffer, sink);
    } else {
        log::read(buffer, sink);
    }
}
