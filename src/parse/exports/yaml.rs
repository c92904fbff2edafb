//! Records as YAML documents, each after a `---` line. `gcloud logging read` prints them so by default.

use super::{
    output::{Output, Records},
    record::{MAX_RECORD_BYTES, Record},
};
use crate::{
    model::{LogBlock, SkipCause, counted},
    parse::{buffer::Buffer, encoding, yaml},
};

pub fn begins_records(head: &[u8]) -> bool {
    if !begins_document(head) {
        return false;
    }
    let document = &head[..length(head).unwrap_or(head.len())];
    let has = |key: &str| document.split(is_line_end).any(|line| line.starts_with(key.as_bytes()));
    // Kubernetes objects are left to their own reader without being parsed twice. Every entry of
    // Google's has a log name, which shows it even if its YAML is damaged.
    !has("apiVersion:") && (has("logName:") || record(document).is_some())
}

pub fn read(buffer: &mut Buffer, output: &mut Output) {
    let mut unread = Vec::new();
    while !output.stopped() && begins_document(buffer.look_ahead(8)) {
        while length(buffer.ahead()).is_none()
            && buffer.ahead().len() < MAX_RECORD_BYTES
            && buffer.read_more(LogBlock::TARGET_BYTES)
        {}
        let chunk = buffer.take(length(buffer.ahead()).unwrap_or(buffer.ahead().len()));
        if let Some(record) = record(&chunk.bytes) {
            output.push(record, chunk.first_number);
        } else {
            let text = encoding::to_text(&chunk.bytes);
            let lines = text["---".len()..].lines().zip(chunk.first_number..);
            let lines: Vec<_> = lines.filter(|(line, _)| !line.trim().is_empty()).collect();
            unread.extend(lines.first().map(|&(_, number)| number));
            lines.into_iter().for_each(|(line, number)| output.push_other(line, number));
        }
        if output.sink.input.follow {
            output.flush();
        }
    }
    if let Some(first) = unread.first() {
        let documents = counted(unread.len(), "YAML document");
        let reason =
            format!("{documents} in it could be read only as plain text, from line {first}");
        output.sink.skipped(SkipCause::ReadAsText, reason);
    }
    if buffer.ahead().starts_with(b"```") {
        buffer.skip_line();
    }
}

fn begins_document(text: &[u8]) -> bool {
    text.starts_with(b"---") && text.get(3).is_some_and(is_line_end)
}

fn is_line_end(byte: &u8) -> bool {
    matches!(byte, b'\n' | b'\r')
}

/// Up to the next document, or the end of a code block.
fn length(text: &[u8]) -> Option<usize> {
    let mut starts = memchr::memchr2_iter(b'\n', b'\r', text).map(|at| at + 1);
    starts.find(|&at| begins_document(&text[at..]) || text[at..].starts_with(b"```"))
}

fn record(document: &[u8]) -> Option<Record> {
    let json = yaml::to_json(encoding::to_text(document).as_bytes()).ok()?;
    Record::of_json(&serde_json::from_slice(&json).ok()?)
}
