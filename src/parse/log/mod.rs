//! Logs of any size. A block goes out as it was read, unless something in it must be undone first.

mod cri;
mod docker;
mod journal;
mod line;
mod piece;
mod prefix;
pub mod record;
mod unwrap;
pub mod versions;

use std::{collections::BTreeMap, sync::Arc};

pub use journal::json_entry as journal_entry;
pub use line::{JournalRecord, Parts, TextFormat};
pub use prefix::{Stern, container};
pub use unwrap::Unwrapper;
use versions::versions_in_log;

use super::{
    buffer::{Buffer, Chunk, records},
    encoding,
    sink::Sink,
    time::Clock,
};
use crate::model::{FileSpan, Line, LogBlock, Observation, Origin, Stream, without_colour};

/// How many lines at the start of a log decide its form.
const SAMPLE_LINES: usize = 50;

/// Reads all that is left as one log.
pub fn read(buffer: &mut Buffer, sink: &mut Sink) {
    let mut log = Log::new(sink.input.own_origin(), sink);
    while !sink.stopped()
        && let Some(chunk) = buffer.take_lines(LogBlock::TARGET_BYTES)
    {
        log.push(chunk, sink);
    }
    log.finish(sink);
}

/// Whether the text begins as a runtime's log file does.
pub fn is_runtime_file(head: &[u8]) -> bool {
    let is_piece = |record: &[u8]| cri::piece(record).or_else(|| docker::piece(record)).is_some();
    let pieces = records(head).take(SAMPLE_LINES).filter(|record| is_piece(record)).count();
    pieces * 10 > records(head).take(SAMPLE_LINES).count() * 9
}

pub struct Log {
    stream: Arc<Stream>,
    /// `None` until the first lines have been seen.
    format: Option<Arc<TextFormat>>,
    unwrapper: Unwrapper,
    is_cri: bool,
    is_of_node: bool,
    /// Every line has an envelope or a prefix.
    is_wrapped: bool,
}

impl Log {
    pub fn new(origin: Origin, sink: &Sink) -> Self {
        let input = sink.input;
        let reads_journal = !matches!(origin, Origin::Container { .. });
        let format = TextFormat { clock: Clock::new(&input.settings), reads_journal };
        let mut unwrapper = Unwrapper::new(format, input.namespace.clone().unwrap_or_default());
        unwrapper.keeps_colour = input.settings.verbatim;
        let stream = input.stream(origin);
        Self {
            stream,
            format: None,
            unwrapper,
            is_cri: false,
            is_of_node: false,
            is_wrapped: false,
        }
    }

    fn learn_form(&mut self, head: &[u8]) -> Arc<TextFormat> {
        let written: Vec<_> =
            records(head).take(SAMPLE_LINES).map(String::from_utf8_lossy).collect();
        let sample: Vec<_> = written.iter().map(|line| without_colour(line)).collect();
        let unwrapper = &mut self.unwrapper;
        let names_speakers = unwrapper.format.reads_journal;
        if names_speakers {
            unwrapper.stern = Stern::detect(sample.iter().map(AsRef::as_ref));
        }
        self.is_cri = sample.iter().any(|line| cri::piece(line.as_bytes()).is_some());
        self.is_of_node = matches!(self.stream.origin, Origin::Node { .. })
            || names_speakers && sample.iter().any(|line| Parts::of(line).speaker.is_some());
        let names_speaker = |line: &str| {
            journal::json_entry(line.as_bytes(), 0).is_some()
                || prefix::kubectl(line, "").is_some()
                || prefix::stern_json(line).is_some()
        };
        self.is_wrapped = unwrapper.stern.is_some()
            || sample.iter().any(|line| {
                docker::piece(line.as_bytes()).is_some() || names_speakers && names_speaker(line)
            });
        let dated = sample.iter().filter_map(|line| Parts::of(line).stamp);
        let clock = &mut unwrapper.format.clock;
        let latest = dated.filter(|s| s.year.is_some()).filter_map(|s| clock.resolve(s)).max();
        if let Some(latest) = latest {
            clock.take_year_from(latest.time);
        }
        Arc::clone(self.format.insert(Arc::new(unwrapper.format.clone())))
    }

    pub fn push(&mut self, chunk: Chunk, sink: &mut Sink) {
        let format = self.format.clone().unwrap_or_else(|| self.learn_form(&chunk.bytes));
        let bytes = &chunk.bytes[..];
        let must_rewrite = self.is_wrapped
            || self.unwrapper.is_joining()
            || memchr::memchr(0x1b, bytes).is_some()
            || self.is_cri && cri::has_fragment(bytes)
            || std::str::from_utf8(bytes).is_err()
            || !bytes.ends_with(b"\n");
        if must_rewrite {
            return self.rewrite(chunk, sink);
        }
        let stored = sink.input.path.clone().map(|path| FileSpan { path, offset: chunk.offset });
        let block = LogBlock {
            stream: Arc::clone(&self.stream),
            bytes: chunk.bytes,
            format,
            first_number: chunk.first_number,
            line_count: chunk.line_endings as u32,
            stored,
        };
        if self.is_of_node && versions::may_be_in(&block.bytes) {
            versions_in_log(block.lines(), sink);
        }
        sink.send(Observation::Log(block));
    }

    fn rewrite(&mut self, chunk: Chunk, sink: &mut Sink) {
        self.unwrapper.encoding = encoding::detect(&chunk.bytes);
        let mut by_origin = BTreeMap::<Option<Origin>, Vec<Line>>::new();
        for (record, number) in records(&chunk.bytes).zip(chunk.first_number..) {
            if let Some((origin, line)) = self.unwrapper.push(record, number) {
                by_origin.entry(origin).or_default().push(line);
            }
        }
        // Packing the lines copies them once more, which counts if one is megabytes long.
        drop(chunk);
        for (origin, lines) in by_origin {
            sink.lines(origin.unwrap_or_else(|| self.stream.origin.clone()), &lines);
        }
    }

    pub fn finish(mut self, sink: &mut Sink) {
        sink.lines(self.stream.origin.clone(), &self.unwrapper.finish());
    }
}
