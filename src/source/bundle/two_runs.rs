//! `istioctl bug-report` puts a container's previous log in the same file, after its current one.

use std::io::{self, BufRead, Read};

/// The first line of such a file.
pub const NOTICE: &str = "========= Previous log present (appended at the end) =========";
const DIVIDER: &[u8] = b"========= Previous log =========";
/// A longer line is passed on in parts.
const PART_BYTES: u64 = 64 << 10;

/// Reads up to the divider, and leaves `reader` after it.
pub struct CurrentRun<R> {
    reader: R,
    line: io::Cursor<Vec<u8>>,
    /// How many lines have been taken from the reader.
    pub line_count: u64,
    has_ended: bool,
}

impl<R: BufRead> CurrentRun<R> {
    pub fn new(reader: R) -> Self {
        Self { reader, line: io::Cursor::default(), line_count: 0, has_ended: false }
    }
}

impl<R: BufRead> Read for CurrentRun<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.line.fill_buf()?.is_empty() && !self.has_ended {
            let mut line = Vec::new();
            self.reader.by_ref().take(PART_BYTES).read_until(b'\n', &mut line)?;
            self.line_count += u64::from(line.ends_with(b"\n"));
            self.has_ended = line.trim_ascii_end() == DIVIDER;
            // The notice is not the container's. An empty line keeps the others' numbers.
            if line.starts_with(NOTICE.as_bytes()) {
                line.drain(..NOTICE.len());
            }
            if !self.has_ended {
                self.line = io::Cursor::new(line);
            }
        }
        self.line.read(buffer)
    }
}
