//! The stretches of a text that are only a log, and go out in blocks as they were read.

use crate::{
    model::{LogBlock, Origin},
    parse::{buffer::Buffer, log::Log, sink::Sink},
};

#[derive(Default)]
pub struct PlainLog(Option<(Origin, Log)>);

impl PlainLog {
    /// Takes the lines in the next `length` bytes.
    pub fn take(
        &mut self,
        origin: Origin,
        mut length: usize,
        buffer: &mut Buffer,
        sink: &mut Sink,
    ) {
        if self.0.as_ref().is_some_and(|(current, _)| *current != origin) {
            self.finish(sink);
        }
        let (_, log) = self.0.get_or_insert_with(|| (origin.clone(), Log::new(origin, sink)));
        while length > 0
            && let Some(chunk) = buffer.take_lines(length.min(LogBlock::TARGET_BYTES))
        {
            length = length.saturating_sub(chunk.bytes.len());
            log.push(chunk, sink);
        }
    }

    pub fn finish(&mut self, sink: &mut Sink) {
        if let Some((_, log)) = self.0.take() {
            log.finish(sink);
        }
    }
}
