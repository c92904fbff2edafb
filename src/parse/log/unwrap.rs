//! Takes lines out of whatever carried them, one record at a time.

use encoding_rs::{Encoding, UTF_8};

use super::{
    cri, docker, journal,
    line::TextFormat,
    piece::Piece,
    prefix::{self, Stern},
};
use crate::{
    model::{Line, Origin, without_colour},
    parse::{buffer::MAX_LINE_BYTES, encoding, time::Stamp},
};

struct Unfinished {
    number: u64,
    stamp: Option<Stamp>,
    bytes: Vec<u8>,
}

pub struct Unwrapper {
    pub format: TextFormat,
    pub encoding: &'static Encoding,
    pub stern: Option<Stern>,
    /// For prefixes that name none.
    pub namespace: String,
    pub keeps_colour: bool,
    /// Of stdout and of stderr, whose fragments may alternate.
    unfinished: [Option<Unfinished>; 2],
}

impl Unwrapper {
    pub fn new(format: TextFormat, namespace: String) -> Self {
        Self {
            format,
            encoding: UTF_8,
            stern: None,
            namespace,
            keeps_colour: false,
            unfinished: [None, None],
        }
    }

    pub fn is_joining(&self) -> bool {
        self.unfinished.iter().any(Option::is_some)
    }

    /// The line that this record completes, and its container if the record names one.
    pub fn push(&mut self, record: &[u8], number: u64) -> Option<(Option<Origin>, Line)> {
        if let Some(piece) = cri::piece(record).or_else(|| docker::piece(record)) {
            return self.join(piece, number).map(|line| (None, line));
        }
        let written = encoding::decode_line(record, self.encoding);
        let text = without_colour(&written);
        let bare_line = || match self.format.line(&text, number) {
            line if self.keeps_colour && line.text == text => {
                Line { text: written.to_string(), ..line }
            }
            line => line,
        };
        if !self.format.reads_journal {
            return Some((None, bare_line()));
        }
        if text.starts_with('{') {
            if let Some(line) = journal::json_entry(record, number) {
                return Some((
                    None,
                    Line { text: without_colour(&line.text).into_owned(), ..line },
                ));
            }
            if let Some((origin, text)) = prefix::stern_json(&text) {
                return Some((Some(origin), self.container_line(&without_colour(&text), number)));
            }
        }
        let prefixed = prefix::kubectl(&text, &self.namespace)
            .or_else(|| self.stern?.split(&text, &self.namespace));
        Some(match prefixed {
            Some((origin, text)) => (Some(origin), self.container_line(text, number)),
            None => (None, bare_line()),
        })
    }

    /// Lines whose last fragment never came.
    pub fn finish(&mut self) -> Vec<Line> {
        let mut rest: Vec<_> = std::mem::take(&mut self.unfinished).into_iter().flatten().collect();
        rest.sort_by_key(|line| line.number);
        rest.iter().map(|line| self.joined(line.number, line.stamp, &line.bytes)).collect()
    }

    fn container_line(&self, text: &str, number: u64) -> Line {
        Line { host: None, unit: None, ..self.format.line(text, number) }
    }

    fn join(&mut self, piece: Piece, number: u64) -> Option<Line> {
        let slot = &mut self.unfinished[usize::from(piece.is_stderr)];
        if slot.is_none() && !piece.is_fragment {
            return Some(self.joined(number, piece.stamp, &piece.bytes));
        }
        let line = slot.get_or_insert(Unfinished { number, stamp: piece.stamp, bytes: Vec::new() });
        line.bytes.extend_from_slice(&piece.bytes);
        let line = slot.take_if(|line| !piece.is_fragment || line.bytes.len() >= MAX_LINE_BYTES)?;
        Some(self.joined(line.number, line.stamp, &line.bytes))
    }

    fn joined(&self, number: u64, stamp: Option<Stamp>, bytes: &[u8]) -> Line {
        let moment = stamp.and_then(|stamp| self.format.clock.resolve(stamp));
        let text = encoding::decode_line(bytes, self.encoding);
        Line {
            number,
            time: moment.map(|moment| moment.time),
            time_guessed: moment.is_some_and(|moment| moment.guessed),
            text: if self.keeps_colour {
                text.into_owned()
            } else {
                without_colour(&text).into_owned()
            },
            ..Line::default()
        }
    }
}
