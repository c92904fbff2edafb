//! Log lines, the streams they belong to, and the blocks they travel in.

use std::{
    fmt,
    io::Write,
    path::Path,
    sync::{Arc, LazyLock},
};

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use super::{Level, ObjectRef, Time, lossy_text};

/// One log: a run of one container, a node's journal, a file.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Stream {
    pub origin: Origin,
    /// The file or archive member that it was read from, as the user would name it.
    pub file: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Origin {
    Container {
        pod: ObjectRef,
        /// Tells apart pods that had the same name. Empty if unknown.
        pod_uid: String,
        /// Empty if unknown.
        container: String,
        run: Run,
    },
    /// A node's own log. Lines of a journal name their host and unit themselves.
    Node { node: Option<String>, unit: Option<String> },
    /// Text of unknown origin. It may hold anything: logs, events, statuses, prose.
    Text,
    /// klaxon's own failures to reach the cluster.
    Connection,
}

/// Which run of a container a log is from. Earlier runs sort first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Run {
    /// The run that had this restart count.
    Numbered(u32),
    Previous,
    Current,
}

impl Stream {
    pub fn pod(&self) -> Option<&ObjectRef> {
        match &self.origin {
            Origin::Container { pod, .. } => Some(pod),
            _ => None,
        }
    }
}

/// The `source` of a piece of evidence.
impl fmt::Display for Stream {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match (&self.origin, &self.file) {
            (Origin::Container { pod, container, .. }, _) if container.is_empty() => {
                write!(f, "{pod}")
            }
            (Origin::Container { pod, container, .. }, _) => write!(f, "{pod}/{container}"),
            (Origin::Connection, _) => f.write_str("connection"),
            (_, Some(file)) => f.write_str(file),
            (Origin::Node { node, unit }, None) => {
                write!(
                    f,
                    "node/{}/{}",
                    node.as_deref().unwrap_or("-"),
                    unit.as_deref().unwrap_or("journal")
                )
            }
            (Origin::Text, None) => f.write_str("text"),
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Line {
    /// Its line in the file or log that it came from, counted from 1.
    pub number: u64,
    pub time: Option<Time>,
    /// The year, the zone or the whole time was inferred.
    pub time_guessed: bool,
    /// The line whole, less the envelope that only carried it (CRI, Docker JSON, `--timestamps`).
    pub text: String,
    /// The machine and the program, where the line itself names them, as a journal's does.
    pub host: Option<String>,
    pub unit: Option<String>,
    /// Written by klaxon, not by the program: a possible gap, say. It is shown and never matched.
    pub is_notice: bool,
    /// The pasted session that it is in goes on to show that what it tells of is over.
    pub is_resolved: bool,
    /// The level that its envelope gave it, as a Windows event's does. Read it with `level()`.
    pub level: Option<Level>,
    /// How much of a very long line is missing from `text`, which marks each gap with `…`.
    pub omitted_bytes: usize,
}

impl Line {
    pub fn level(&self) -> Option<Level> {
        Level::of(&self.text).or(self.level)
    }
}

/// Turns one stored record into a line. Decoding is put off until a line is matched or shown.
pub trait LineFormat: fmt::Debug + Send + Sync {
    /// `record` has no line ending. The line's text must be a plain part of it, with no escapes
    /// to undo, because signatures are nominated from the raw bytes.
    fn decode(&self, record: &[u8], number: u64) -> Line;
}

/// Consecutive lines of one stream, a record for each, every one ending in `\n`.
#[derive(Clone, Debug)]
pub struct LogBlock {
    pub stream: Arc<Stream>,
    pub bytes: Bytes,
    pub format: Arc<dyn LineFormat>,
    /// The number of the first line.
    pub first_number: u64,
    pub line_count: u32,
    /// Where exactly these bytes lie in a file that outlives the console. Other blocks are spooled.
    pub stored: Option<FileSpan>,
}

#[derive(Clone, Debug)]
pub struct FileSpan {
    pub path: Arc<Path>,
    pub offset: u64,
}

impl LogBlock {
    /// The best size for a block: large enough to match quickly, small enough to read back for one screen.
    pub const TARGET_BYTES: usize = 256 * 1024;

    pub fn new(
        stream: Arc<Stream>,
        bytes: Bytes,
        format: Arc<dyn LineFormat>,
        first_number: u64,
    ) -> Self {
        let line_count = memchr::memchr_iter(b'\n', &bytes).count() as u32;
        Self { stream, bytes, format, first_number, line_count, stored: None }
    }

    /// Packs lines that had to be decoded or rejoined. A line break inside a text becomes a space.
    pub fn from_lines<'a>(stream: Arc<Stream>, lines: impl IntoIterator<Item = &'a Line>) -> Self {
        let mut bytes = Vec::new();
        lines.into_iter().for_each(|line| Packed::encode(line, &mut bytes));
        Self::new(stream, bytes.into(), PACKED.clone(), 1)
    }

    /// Whether its records can be appended to others of that format whose next number would be this.
    pub fn continues(&self, format: &Arc<dyn LineFormat>, next_number: u64) -> bool {
        Arc::ptr_eq(&self.format, format)
            && (self.first_number == next_number || Arc::ptr_eq(format, &PACKED))
    }

    /// The records, without their line endings.
    pub fn records(&self) -> impl DoubleEndedIterator<Item = &[u8]> {
        Records(self.bytes.strip_suffix(b"\n"))
    }

    /// Decodes the record that is `index` lines into the block.
    pub fn decode(&self, record: &[u8], index: u32) -> Line {
        self.format.decode(
            record.strip_suffix(b"\r").unwrap_or(record),
            self.first_number + u64::from(index),
        )
    }

    pub fn lines(&self) -> impl Iterator<Item = Line> {
        self.records().zip(0..).map(|(record, index)| self.decode(record, index))
    }
}

/// Text split at each `\n`. `split` would look at one byte at a time.
struct Records<'a>(Option<&'a [u8]>);

impl<'a> Iterator for Records<'a> {
    type Item = &'a [u8];

    fn next(&mut self) -> Option<&'a [u8]> {
        let rest = self.0?;
        let end = memchr::memchr(b'\n', rest);
        self.0 = end.map(|end| &rest[end + 1..]);
        Some(&rest[..end.unwrap_or(rest.len())])
    }
}

impl DoubleEndedIterator for Records<'_> {
    fn next_back(&mut self) -> Option<Self::Item> {
        let rest = self.0?;
        let end = memchr::memrchr(b'\n', rest);
        self.0 = end.map(|end| &rest[..end]);
        Some(&rest[end.map_or(0, |end| end + 1)..])
    }
}

/// The records of `LogBlock::from_lines`: a line's fields with a unit separator between them.
#[derive(Debug)]
struct Packed;

static PACKED: LazyLock<Arc<dyn LineFormat>> = LazyLock::new(|| Arc::new(Packed));

impl Packed {
    const SEPARATOR: char = '\x1f';
    const LEVELS: [Level; 5] =
        [Level::Debug, Level::Info, Level::Warning, Level::Error, Level::Fatal];

    fn encode(line: &Line, out: &mut Vec<u8>) {
        let name = |name: &Option<String>| {
            name.as_deref().unwrap_or("").replace([Self::SEPARATOR, '\n'], " ")
        };
        let time = line.time.map(|time| time.as_nanosecond().to_string()).unwrap_or_default();
        let level = line.level.map_or(0, |level| level as u8 + 1);
        let flags = u8::from(line.time_guessed)
            | u8::from(line.is_notice) << 1
            | u8::from(line.is_resolved) << 2
            | level << 3;
        let (gap, host, unit) = (Self::SEPARATOR, name(&line.host), name(&line.unit));
        // Writing to a vector can't fail.
        let _ = write!(out, "{}{gap}{time}{gap}{flags}{gap}{host}{gap}{unit}{gap}", line.number);
        out.reserve(line.text.len() + 1);
        out.extend(line.text.bytes().map(|byte| if byte == b'\n' { b' ' } else { byte }));
        out.push(b'\n');
    }
}

impl LineFormat for Packed {
    fn decode(&self, record: &[u8], _: u64) -> Line {
        let record = lossy_text(record);
        let mut fields = record.splitn(6, Self::SEPARATOR);
        let mut next = || fields.next().unwrap_or_default();
        let name = |field: &str| (!field.is_empty()).then(|| field.to_owned());
        let number = next().parse().unwrap_or_default();
        let time = next().parse().ok().and_then(|nanos| Time::from_nanosecond(nanos).ok());
        let flags: u8 = next().parse().unwrap_or_default();
        let (host, unit, text) = (name(next()), name(next()), next().to_owned());
        Line {
            number,
            time,
            time_guessed: flags & 1 != 0,
            text,
            host,
            unit,
            is_notice: flags & 2 != 0,
            is_resolved: flags & 4 != 0,
            level: usize::from(flags >> 3)
                .checked_sub(1)
                .and_then(|index| Self::LEVELS.get(index).copied()),
            omitted_bytes: 0,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn packed_lines_come_back_whole() {
        let full = Line {
            number: 7,
            time: Some("2026-03-01T08:08:13.5Z".parse().unwrap()),
            time_guessed: true,
            text: "a\x1fb 错误".into(),
            host: Some("node-a".into()),
            unit: Some("kubelet".into()),
            is_notice: true,
            is_resolved: true,
            level: Some(Level::Fatal),
            omitted_bytes: 0,
        };
        let lines = [full, Line::default()];
        let block =
            LogBlock::from_lines(Arc::new(Stream { origin: Origin::Text, file: None }), &lines);
        assert_eq!(block.lines().collect::<Vec<_>>(), lines);
    }
}
