//! Walks a zip archive, or what is left of one that has lost its table of contents.

use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};

use flate2::{CrcReader, bufread::DeflateDecoder};
use jiff::{civil, tz::TimeZone};
use zip::{CompressionMethod, DateTime, ZipArchive};

use super::{
    Flow,
    compression::Compression,
    limits::{Meter, refusal},
    member::{Content, Label, Member, Reader, Span, SpanCursor},
    packing::TRUNCATED,
    shelf::{Link, Shelf},
};
use crate::model::{SkipCause, Time};

const LOCAL_HEADER: &[u8] = b"PK\x03\x04";

/// A member as it lies in the archive.
#[derive(Clone)]
pub struct Zipped {
    packed: Span,
    method: CompressionMethod,
    is_encrypted: bool,
    checksum: u32,
}

impl Zipped {
    pub fn open(&self, meter: &Meter) -> io::Result<Reader<'static>> {
        let packed = BufReader::with_capacity(64 * 1024, self.packed.open(meter));
        let unpacked: Reader = match self.method {
            _ if self.is_encrypted => return Err(refusal(SkipCause::Unsupported, ENCRYPTED)),
            CompressionMethod::STORE => Box::new(packed),
            CompressionMethod::DEFLATE => Box::new(meter.expanding(DeflateDecoder::new(packed))),
            CompressionMethod::ZSTD => Compression::Zstd.decoder(packed, meter)?,
            CompressionMethod::XZ => Compression::Xz.decoder(packed, meter)?,
            CompressionMethod::BZIP2 => Compression::Bzip2.decoder(packed, meter)?,
            _ => return Err(refusal(SkipCause::Unsupported, FOREIGN_METHOD)),
        };
        Ok(Box::new(Checked { reader: CrcReader::new(unpacked), checksum: self.checksum }))
    }
}

const ENCRYPTED: &str = "it is encrypted; unpack the archive with its password";
const FOREIGN_METHOD: &str =
    "it is compressed in a way that klaxon does not read; unpack the archive with `7z x`";

struct Checked {
    reader: CrcReader<Reader<'static>>,
    checksum: u32,
}

impl Read for Checked {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self.reader.read(buffer)? {
            0 if !buffer.is_empty() && self.reader.crc().sum() != self.checksum => Err(refusal(
                SkipCause::Damaged,
                "it is damaged: its checksum is wrong, so some of its text may be too",
            )),
            count => Ok(count),
        }
    }
}

pub fn walk(shelf: &mut Shelf, archive: &Label, span: &Span) -> Flow {
    // In a cut archive the last table of contents may be that of another archive stored inside it.
    let intact =
        ZipArchive::new(BufReader::new(span.cursor())).ok().filter(|zip| zip.offset() == 0);
    let Some(mut zip) = intact else {
        shelf.sink.skip(&archive.name, SkipCause::Damaged, TRUNCATED)?;
        return salvage(shelf, archive, span);
    };
    if zip.has_overlapping_files().unwrap_or(false) {
        let reason = "its members overlap, which lets a small archive unpack without end";
        return shelf.sink.skip(&archive.name, SkipCause::Damaged, reason);
    }
    for index in 0..zip.len() {
        if shelf.is_full() {
            return shelf.sink.skip(&archive.name, SkipCause::Limit, Shelf::too_many());
        }
        let known_as = zip.name_for_index(index).and_then(Result::ok).map(String::from);
        let path = known_as.unwrap_or_else(|| format!("member {}", index + 1));
        let entry = match zip.by_index_raw(index) {
            Ok(entry) if entry.is_dir() => continue,
            Ok(entry) => entry,
            Err(error) => {
                let reason = format!("it is damaged ({error})");
                shelf.sink.skip(&format!("{}/{path}", archive.name), SkipCause::Damaged, reason)?;
                continue;
            }
        };
        let modified = entry.last_modified().and_then(time_of);
        let Some(label) = shelf.label_inside(archive, &path, entry.size(), modified)? else {
            continue;
        };
        let content = Content::Zipped(Zipped {
            packed: span.part(entry.data_start().unwrap_or(u64::MAX), entry.compressed_size()),
            method: entry.compression(),
            is_encrypted: entry.encrypted(),
            checksum: entry.crc32(),
        });
        match entry.is_symlink() {
            true => shelf.add_link(Link::in_archive(label, content.head(4096))),
            false => shelf.add(Member { label, content }),
        }
    }
    Flow::Continue(())
}

/// Zip keeps local time with no zone, which is near enough to tell the year by.
fn time_of(time: DateTime) -> Option<Time> {
    let date = civil::Date::new(time.year() as i16, time.month() as i8, time.day() as i8).ok()?;
    let clock = civil::Time::new(time.hour() as i8, time.minute() as i8, 0, 0).ok()?;
    TimeZone::UTC.to_timestamp(date.to_datetime(clock)).ok()
}

/// Reads front to back, by the header that stands before each member.
fn salvage(shelf: &mut Shelf, archive: &Label, span: &Span) -> Flow {
    let meter = shelf.sink.meter.clone();
    let mut reader = BufReader::new(span.cursor());
    while let Some(header) = LocalHeader::next(&mut reader).ok().filter(|_| !shelf.is_full()) {
        if header.path.ends_with('/') {
            continue;
        }
        let Some(label) = shelf.label_inside(archive, &header.path, 0, None)? else { continue };
        match (header.method, header.packed_size) {
            _ if header.is_encrypted => {
                shelf.sink.skip(&label.name, SkipCause::Unsupported, ENCRYPTED)?
            }
            (0, Some(size)) => {
                shelf.add_passing(label, &mut meter.reading((&mut reader).take(size)))?
            }
            (0, None) => shelf.sink.skip(
                &label.name,
                SkipCause::Damaged,
                "its length was lost with the cut",
            )?,
            (8, _) => {
                meter.count_read(header.packed_size.unwrap_or(0).min(span.length));
                shelf.add_passing(label, &mut meter.expanding(DeflateDecoder::new(&mut reader)))?;
            }
            _ => shelf.sink.skip(&label.name, SkipCause::Unsupported, FOREIGN_METHOD)?,
        }
    }
    Flow::Continue(())
}

struct LocalHeader {
    path: String,
    method: u16,
    is_encrypted: bool,
    /// Programs that stream an archive write it only after the data.
    packed_size: Option<u64>,
}

impl LocalHeader {
    /// Leaves the reader at the member's data.
    fn next(reader: &mut BufReader<SpanCursor>) -> io::Result<LocalHeader> {
        let mut fields = [0; 29];
        loop {
            reader.skip_until(LOCAL_HEADER[0])?;
            reader.read_exact(&mut fields)?;
            if fields.starts_with(&LOCAL_HEADER[1..]) {
                break;
            }
            reader.seek_relative(-(fields.len() as i64))?;
        }
        // Offsets are from the header's first byte, which is already read.
        let number = |at: usize| u16::from_le_bytes([fields[at - 1], fields[at]]);
        let (flags, size) = (number(6), u64::from(number(18)) | u64::from(number(20)) << 16);
        let mut path = vec![0; number(26).into()];
        reader.read_exact(&mut path)?;
        reader.seek(SeekFrom::Current(number(28).into()))?;
        Ok(LocalHeader {
            path: String::from_utf8_lossy(&path).into_owned(),
            method: number(8),
            is_encrypted: flags & 1 != 0,
            packed_size: (flags & 8 == 0).then_some(size),
        })
    }
}
