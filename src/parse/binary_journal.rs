//! The files under /var/log/journal.

use std::{
    fs::File,
    io::{self, Write},
};

use sdjournal::{EntryRef, Journal, SdJournalError};

use super::{buffer::Buffer, encoding, input::Error, sink::Sink};
use crate::model::{Level, Line, LogBlock, Origin, SkipCause, Time, without_colour};

const BATCH_LINES: usize = 1000;
const ADVICE: &str = "open the output of `journalctl --file` on it";

pub fn is_journal(head: &[u8]) -> bool {
    head.starts_with(b"LPKSHHRH")
}

pub fn read(buffer: &mut Buffer, sink: &mut Sink) -> Result<(), Error> {
    // The library opens only folders, and keeps their files open, so this one can go at once.
    let folder = tempfile::tempdir()?;
    copy(buffer, File::create(folder.path().join("copy.journal"))?, sink)?;
    let journal = Journal::open_dir(folder.path());
    drop(folder);
    let entries = match journal.and_then(|journal| journal.query().iter()) {
        Ok(entries) => entries,
        Err(error) => {
            report(&error, "it", sink);
            return Ok(());
        }
    };
    let origin = Origin::Node { node: sink.input.node.clone(), unit: None };
    let (mut lines, mut bytes, mut failures, mut first_failure) = (Vec::new(), 0, 0, None);
    for (entry, number) in entries.zip(1..) {
        match entry {
            Ok(entry) => lines.push(line(&entry, number)),
            Err(error) => {
                failures += 1;
                first_failure.get_or_insert(error);
                continue;
            }
        }
        bytes += lines.last().map_or(0, |line| line.text.len());
        if lines.len() >= BATCH_LINES || bytes >= LogBlock::TARGET_BYTES {
            sink.lines(origin.clone(), &std::mem::take(&mut lines));
            bytes = 0;
        }
        if sink.stopped() {
            break;
        }
    }
    sink.lines(origin, &lines);
    if let Some(error) = first_failure {
        report(&error, &format!("at least {failures} of its entries"), sink);
    }
    Ok(())
}

/// Stops where the header says that the journal ends, since a followed file has no end.
fn copy(buffer: &mut Buffer, mut file: File, sink: &mut Sink) -> io::Result<()> {
    let size_at = |at: usize| Some(u64::from_le_bytes(*buffer.ahead().get(at..)?.first_chunk()?));
    let (header, arena) = (size_at(88), size_at(96));
    let length = header.unwrap_or(u64::MAX).saturating_add(arena.unwrap_or(u64::MAX));
    let mut copied = 0;
    loop {
        let chunk = buffer.take(buffer.ahead().len());
        file.write_all(&chunk.bytes)?;
        copied += chunk.bytes.len() as u64;
        if copied >= length {
            return Ok(());
        }
        if !buffer.read_more(LogBlock::TARGET_BYTES) {
            break;
        }
    }
    sink.skipped(SkipCause::Damaged, "it is a truncated journal".into());
    // With zeros for the rest the library reads what there is. If that fails, it says why.
    let _ = file.set_len(length);
    Ok(())
}

fn line(entry: &EntryRef, number: u64) -> Line {
    let field = |name| entry.get(name).map(|bytes| encoding::to_text(bytes).into_owned());
    let microseconds = i64::try_from(entry.realtime_usec()).ok();
    Line {
        number,
        time: microseconds.and_then(|microseconds| Time::from_microsecond(microseconds).ok()),
        text: without_colour(&field("MESSAGE").unwrap_or_default()).into_owned(),
        host: field("_HOSTNAME"),
        unit: field("SYSLOG_IDENTIFIER").or_else(|| field("_COMM")),
        level: field("PRIORITY").as_deref().and_then(Level::from_priority),
        ..Line::default()
    }
}

/// The library's own words are left out, because they name the temporary file.
fn report(error: &SdJournalError, what: &str, sink: &mut Sink) {
    let (cause, why) = match error {
        SdJournalError::Unsupported { .. } => {
            (SkipCause::Unsupported, "uses xz or a feature that klaxon does not read")
        }
        SdJournalError::LimitExceeded { .. } => {
            (SkipCause::Limit, "has an entry that is too large")
        }
        _ => (SkipCause::Damaged, "is damaged"),
    };
    sink.skipped(cause, format!("the journal {why}, so {what} could not be read; {ADVICE}"));
}
