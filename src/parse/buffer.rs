//! Reads ahead, and hands out whole lines without copying them.

use std::io::{self, Read};

use bytes::{Buf, Bytes};
use memchr::{memchr, memchr_iter, memrchr};

use crate::model::LogBlock;

/// The rest of a longer line is left out, and that is reported.
pub const MAX_LINE_BYTES: usize = 16 << 20;

pub struct Buffer<'a> {
    reader: Box<dyn Read + 'a>,
    ahead: Bytes,
    follow: bool,
    ended: bool,
    offset: u64,
    number: u64,
    /// A failed read ends the input, so that what came before it is still used.
    pub failure: Option<io::Error>,
    /// The numbers of the lines that were too long.
    pub cut_lines: Vec<u64>,
}

/// Consecutive lines. The last may lack its line ending.
pub struct Chunk {
    pub bytes: Bytes,
    pub offset: u64,
    pub first_number: u64,
    pub line_endings: usize,
}

impl<'a> Buffer<'a> {
    pub fn new(reader: impl Read + 'a, first_number: u64, follow: bool) -> Self {
        Self {
            reader: Box::new(reader),
            ahead: Bytes::new(),
            follow,
            ended: false,
            offset: 0,
            number: first_number.max(1),
            failure: None,
            cut_lines: Vec::new(),
        }
    }

    pub fn of(bytes: Bytes, first_number: u64) -> Self {
        Self { ahead: bytes, ended: true, ..Self::new(io::empty(), first_number, false) }
    }

    /// Puts a decoder between the bytes and their reader.
    pub fn through<R: Read + 'a>(self, decoder: impl FnOnce(Box<dyn Read + 'a>) -> R) -> Self {
        let rest: Box<dyn Read> = if self.ended { Box::new(io::empty()) } else { self.reader };
        let reader = decoder(Box::new(self.ahead.reader().chain(rest)));
        Self { failure: self.failure, ..Self::new(reader, self.number, self.follow) }
    }

    pub fn ahead(&self) -> &[u8] {
        &self.ahead
    }

    /// The number of the next line.
    pub fn number(&self) -> u64 {
        self.number
    }

    /// Nothing is left but what has been read ahead.
    pub fn ended(&self) -> bool {
        self.ended
    }

    /// Reads up to `more` bytes; when following, only what has arrived. False if there were none.
    pub fn read_more(&mut self, more: usize) -> bool {
        if self.ended {
            return false;
        }
        let had = self.ahead.len();
        let more = if self.follow { more.min(LogBlock::TARGET_BYTES) } else { more };
        // A line of many megabytes grows in place, where a copy at each step would double its cost.
        let mut bytes = Vec::from(std::mem::take(&mut self.ahead));
        bytes.reserve_exact(more);
        let ended = if self.follow {
            read_once(&mut self.reader, &mut bytes, more).map(|count| count == 0)
        } else {
            self.reader.by_ref().take(more as u64).read_to_end(&mut bytes).map(|count| count < more)
        };
        self.ended = ended.unwrap_or_else(|error| {
            self.failure = Some(error);
            true
        });
        if bytes.len() < bytes.capacity() / 2 {
            bytes.shrink_to_fit();
        }
        self.ahead = bytes.into();
        self.ahead.len() > had
    }

    /// Reads until `wanted` bytes are ahead; when following, only until a whole line is.
    pub fn look_ahead(&mut self, wanted: usize) -> &[u8] {
        while self.ahead.len() < wanted
            && !(self.follow && memchr(b'\n', &self.ahead).is_some())
            && self.read_more(wanted - self.ahead.len())
        {}
        &self.ahead
    }

    pub fn take(&mut self, count: usize) -> Chunk {
        let bytes = self.ahead.split_to(count);
        let line_endings = memchr_iter(b'\n', &bytes).count();
        let chunk = Chunk { bytes, offset: self.offset, first_number: self.number, line_endings };
        self.offset += count as u64;
        self.number += line_endings as u64;
        chunk
    }

    /// The whole lines within the next `size` bytes, or else the one line that is longer.
    pub fn peek_lines(&mut self, size: usize) -> &[u8] {
        if self.ahead.len() < size / 2 {
            self.look_ahead(size);
        }
        loop {
            let length = self.ahead.len();
            if self.ended && length <= size {
                return &self.ahead;
            }
            let within = &self.ahead[..length.min(size)];
            let allowed = &self.ahead[..length.min(MAX_LINE_BYTES)];
            if let Some(end) = memrchr(b'\n', within).or_else(|| memchr(b'\n', allowed)) {
                return &self.ahead[..=end];
            }
            if self.ended || length > MAX_LINE_BYTES {
                return &self.ahead[..length.min(MAX_LINE_BYTES)];
            }
            self.read_more(length.min(MAX_LINE_BYTES - length).max(LogBlock::TARGET_BYTES));
        }
    }

    /// Takes what `peek_lines` shows. `None` at the end of the input.
    pub fn take_lines(&mut self, size: usize) -> Option<Chunk> {
        let length = self.peek_lines(size).len();
        let chunk = self.take(length);
        if !chunk.bytes.ends_with(b"\n") && !self.ahead.is_empty() {
            self.cut_lines.push(self.number);
            self.skip_line();
        }
        (length > 0).then_some(chunk)
    }

    pub fn skip_line(&mut self) {
        loop {
            let end = memchr(b'\n', &self.ahead);
            self.take(end.map_or(self.ahead.len(), |end| end + 1));
            if end.is_some() || !self.read_more(LogBlock::TARGET_BYTES) {
                return;
            }
        }
    }

    pub fn skip_blank_lines(&mut self) {
        while self
            .look_ahead(1024)
            .split(|&byte| byte == b'\n')
            .next()
            .is_some_and(|line| line.trim_ascii().is_empty())
            && !self.ahead.is_empty()
        {
            self.skip_line();
        }
    }

    /// All that is left, unless that is more than `limit` bytes.
    pub fn take_all(&mut self, limit: usize) -> Option<Chunk> {
        while self.ahead.len() <= limit && !self.ended {
            let room = limit + 1 - self.ahead.len();
            self.read_more(self.ahead.len().max(LogBlock::TARGET_BYTES).min(room));
        }
        (self.ahead.len() <= limit).then(|| self.take(self.ahead.len()))
    }
}

fn read_once(reader: &mut dyn Read, bytes: &mut Vec<u8>, more: usize) -> io::Result<usize> {
    let had = bytes.len();
    bytes.resize(had + more, 0);
    let result = loop {
        match reader.read(&mut bytes[had..]) {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            result => break result,
        }
    };
    bytes.truncate(had + result.as_ref().map_or(0, |count| *count));
    result
}

/// The lines of `bytes` without their endings.
pub fn records(mut bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        if bytes.is_empty() {
            return None;
        }
        let end = memchr(b'\n', bytes).unwrap_or(bytes.len());
        let mut record = &bytes[..end];
        bytes = bytes.get(end + 1..).unwrap_or_default();
        while let Some(shorter) = record.strip_suffix(b"\r") {
            record = shorter;
        }
        Some(record)
    })
}
