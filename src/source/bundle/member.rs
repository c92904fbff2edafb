//! One file of a bundle, wherever its bytes lie.

use std::{
    fs::File,
    io::{self, Read, Seek, SeekFrom, Write},
    path::Path,
    sync::{Arc, Mutex, PoisonError},
};

use super::{limits::Meter, packing::peel, zip::Zipped};
use crate::model::{FileSpan, Time};

pub type Reader<'a> = Box<dyn Read + 'a>;

/// What is known of a file without reading it.
#[derive(Clone, Debug, Default)]
pub struct Label {
    /// As the user would name it.
    pub name: String,
    /// Its whole path, through any archives, with `/` between the parts. Layouts are told by this.
    pub route: String,
    pub size: u64,
    pub modified: Option<Time>,
    /// Which of the user's paths it came from.
    pub argument: usize,
    /// The user named this very file.
    pub is_named: bool,
    /// More may be written to it, so its lines can't wait for a full block.
    pub is_live: bool,
}

impl Label {
    /// The label of a member of this archive. `None` if its path climbs out of the archive.
    pub fn inside(&self, path: &str, size: u64, modified: Option<Time>) -> Option<Label> {
        let path = normalized(path)?;
        Some(Label {
            name: format!("{}/{path}", self.name),
            route: format!("{}/{path}", self.route),
            size,
            // Reproducible archives date everything 1970 or 1980.
            modified: modified.filter(|time| time.as_second() > 1_000_000_000).or(self.modified),
            argument: self.argument,
            ..Label::default()
        })
    }

    pub fn folder(&self) -> &str {
        self.route.rsplit_once('/').map_or("", |(folder, _)| folder)
    }

    pub fn file_name(&self) -> &str {
        self.route.rsplit('/').next().unwrap_or_default()
    }
}

/// A relative path without `.` and `..`, unless it climbs above its start.
pub fn normalized(path: &str) -> Option<String> {
    let mut parts = Vec::new();
    for part in path.split(['/', '\\']) {
        match part {
            "" | "." => {}
            ".." => drop(parts.pop()?),
            part => parts.push(part),
        }
    }
    Some(parts.join("/"))
}

#[derive(Clone)]
pub struct Member {
    pub label: Label,
    pub content: Content,
}

#[derive(Clone)]
pub enum Content {
    File(Arc<Path>),
    Span(Span),
    Zipped(Zipped),
}

impl Content {
    pub fn open(&self, meter: &Meter) -> io::Result<Reader<'static>> {
        Ok(match self {
            Content::File(path) => Box::new(meter.reading(File::open(path)?)),
            Content::Span(span) => span.open(meter),
            Content::Zipped(zipped) => zipped.open(meter)?,
        })
    }

    /// The bytes, if they can be read in any order.
    pub fn span(&self) -> Option<Span> {
        match self {
            Content::File(path) => Span::of_file(path).ok(),
            Content::Span(span) => Some(span.clone()),
            Content::Zipped(_) => None,
        }
    }

    /// Where the bytes lie unchanged in a file of the user's.
    pub fn stored(&self) -> Option<FileSpan> {
        match self {
            Content::File(path) => Some(FileSpan { path: path.clone(), offset: 0 }),
            Content::Span(span) => Some(FileSpan { path: span.path.clone()?, offset: span.offset }),
            Content::Zipped(_) => None,
        }
    }

    /// The start of the text. What can't be read is left out: the real reading reports it.
    pub fn head(&self, bytes: u64) -> String {
        let (meter, mut head) = (Meter::default(), Vec::new());
        if let Ok(peeled) = self.open(&meter).and_then(|reader| peel(reader, &meter, 0)) {
            let _ = peeled.reader.take(bytes).read_to_end(&mut head);
        }
        String::from_utf8_lossy(&head).into_owned()
    }

    /// The last whole lines of the text, or its start if it is packed.
    pub fn tail(&self, bytes: u64) -> String {
        let plain = self.span().and_then(|span| {
            let (start, mut tail) = (span.length.saturating_sub(bytes), Vec::new());
            span.part(start, bytes).cursor().read_to_end(&mut tail).ok()?;
            let cut = if start == 0 { 0 } else { memchr::memchr(b'\n', &tail)? + 1 };
            String::from_utf8(tail.split_off(cut)).ok().filter(|text| !text.is_empty())
        });
        plain.unwrap_or_else(|| self.head(bytes))
    }
}

/// A stretch of an open file.
#[derive(Clone)]
pub struct Span {
    file: Arc<Mutex<File>>,
    /// `None` for a scratch file.
    path: Option<Arc<Path>>,
    offset: u64,
    pub length: u64,
}

impl Span {
    fn of_file(path: &Arc<Path>) -> io::Result<Span> {
        let file = File::open(path)?;
        let length = file.metadata()?.len();
        Ok(Span { file: Arc::new(Mutex::new(file)), path: Some(path.clone()), offset: 0, length })
    }

    /// As much of that part as there is.
    pub fn part(&self, start: u64, length: u64) -> Span {
        let start = start.min(self.length);
        let length = length.min(self.length - start);
        Span { offset: self.offset + start, length, ..self.clone() }
    }

    pub fn cursor(&self) -> SpanCursor {
        SpanCursor { span: self.clone(), position: 0 }
    }

    pub fn open(&self, meter: &Meter) -> Reader<'static> {
        match self.path {
            Some(_) => Box::new(meter.reading(self.cursor())),
            None => Box::new(self.cursor()),
        }
    }
}

pub struct SpanCursor {
    span: Span,
    position: u64,
}

impl Read for SpanCursor {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let left = self.span.length.saturating_sub(self.position);
        if left == 0 {
            return Ok(0);
        }
        let mut file = self.span.file.lock().unwrap_or_else(PoisonError::into_inner);
        file.seek(SeekFrom::Start(self.span.offset + self.position))?;
        let count = Read::take(&mut *file, left).read(buffer)?;
        self.position += count as u64;
        Ok(count)
    }
}

impl Seek for SpanCursor {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(position) => Some(position),
            SeekFrom::End(step) => self.span.length.checked_add_signed(step),
            SeekFrom::Current(step) => self.position.checked_add_signed(step),
        };
        self.position = position.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.position)
    }
}

/// Holds members of an archive that can only be read front to back, until their turn comes.
/// The file is private and has no name, so it goes with its last span, however klaxon ends.
#[derive(Default)]
pub struct Scratch {
    file: Option<Arc<Mutex<File>>>,
    pub length: u64,
}

impl Scratch {
    /// Keeps all that can be read. The inner error is the one that ended the reading early.
    pub fn keep(&mut self, reader: &mut dyn Read) -> io::Result<(Span, Option<io::Error>)> {
        let file = match &self.file {
            Some(file) => file.clone(),
            None => self.file.insert(Arc::new(Mutex::new(tempfile::tempfile()?))).clone(),
        };
        let offset = self.length;
        let mut buffer = vec![0; 64 * 1024];
        let damage = loop {
            let count = match reader.read(&mut buffer) {
                Ok(0) => break None,
                Ok(count) => count,
                Err(error) => break Some(error),
            };
            let mut file = file.lock().unwrap_or_else(PoisonError::into_inner);
            file.seek(SeekFrom::Start(self.length))?;
            file.write_all(&buffer[..count])?;
            self.length += count as u64;
        };
        Ok((Span { file, path: None, offset, length: self.length - offset }, damage))
    }
}
