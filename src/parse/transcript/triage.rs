//! Keeps plain logs away from the line-by-line reading that pasted text needs.

use memchr::memmem;

use super::rejoin;
use crate::{
    model::LogBlock,
    parse::{
        buffer::{Buffer, records},
        dump, table, windows,
    },
};

/// Text up to this size is read as a whole. Longer text is read in batches of this size.
pub const BATCH_BYTES: usize = 8 << 20;
/// Less than this is quick to read either way.
const SMALL_BYTES: usize = 32 << 10;
const SAMPLE_LINES: usize = 50;

/// Signs of commands, kubectl's output, node configs and keys.
const MARKS: &[&str] = &[
    "kubectl ",
    "k logs ",
    "oc logs ",
    "NAME ",
    "Name: ",
    "Events:",
    "apiVersion: ",
    "\"apiVersion\"",
    "cgroupDriver",
    "io.containerd.grpc.v1.cri\"]",
    "SystemdCgroup =",
    "-----BEGIN",
    "TimeCreated",
    "TimeGenerated",
    dump::START,
];

/// Whether the rest of the input may be more than one long log.
pub fn suits(buffer: &mut Buffer, follow: bool) -> bool {
    if follow || begins_with_rows(buffer.peek_lines(LogBlock::TARGET_BYTES)) {
        return true;
    }
    buffer.look_ahead(BATCH_BYTES);
    buffer.ended()
}

pub fn is_plain_log(batch: &[u8]) -> bool {
    if batch.len() < SMALL_BYTES || memchr::memchr(b'\n', batch).is_none() {
        return false;
    }
    let sample: Vec<_> = records(batch).take(SAMPLE_LINES).map(String::from_utf8_lossy).collect();
    !begins_with_rows(batch)
        && !rejoin::is_wrapped(&sample.iter().map(AsRef::as_ref).collect::<Vec<_>>())
        && MARKS.iter().all(|mark| memmem::find(batch, mark.as_bytes()).is_none())
}

fn begins_with_rows(text: &[u8]) -> bool {
    records(text).take(SAMPLE_LINES).map(String::from_utf8_lossy).any(|line| {
        line.starts_with("Name: ")
            || table::Header::parse(&line).is_some()
            || table::is_row_by_shape(&line)
            || table::is_event_line(&line)
            || windows::begins_event(&line)
            || windows::is_table_header(&line)
    })
}
