//! Cuts YAML at its top-level keys and items, so that the parser only ever sees one object.

use bytes::Bytes;
use memchr::memchr;

use super::{
    item::{Head, Item},
    list::{List, MAX_OBJECT_BYTES},
};
use crate::{
    model::LogBlock,
    parse::{buffer::Buffer, sink::Sink, yaml},
};

/// The line that begins `at` bytes ahead, with its ending.
fn line_at<'a>(buffer: &'a mut Buffer, at: usize) -> Option<&'a [u8]> {
    while memchr(b'\n', &buffer.ahead()[at..]).is_none() {
        let length = buffer.ahead().len();
        if length > MAX_OBJECT_BYTES || !buffer.read_more(length.max(LogBlock::TARGET_BYTES)) {
            break;
        }
    }
    let rest = &buffer.ahead()[at..];
    let line = memchr(b'\n', rest).map_or(rest, |end| &rest[..=end]);
    (!line.is_empty() && at < MAX_OBJECT_BYTES).then_some(line)
}

/// The end of the lines from `at` on that all fit.
fn skip_while(buffer: &mut Buffer, mut at: usize, mut fits: impl FnMut(&[u8]) -> bool) -> usize {
    while let Some(line) = line_at(buffer, at).filter(|line| fits(line)) {
        at += line.len();
    }
    at
}

/// The key and value of a line that has no indentation.
fn top_level(line: &[u8]) -> Option<(&str, &str)> {
    let length = line.iter().take_while(|byte| byte.is_ascii_alphanumeric()).count();
    let value = line[length..].strip_prefix(b":").filter(|_| line[0].is_ascii_lowercase())?;
    let text = |bytes| std::str::from_utf8(bytes).ok();
    value
        .first()
        .is_none_or(u8::is_ascii_whitespace)
        .then_some((text(&line[..length])?, text(value)?.trim()))
}

fn is_filler(line: &[u8]) -> bool {
    line.trim_ascii().is_empty() || line.starts_with(b"#") && !line.starts_with(b"# kubectl")
}

fn is_inside_document(line: &[u8]) -> bool {
    is_filler(line)
        || line.starts_with(b" ")
        || line.starts_with(b"- ")
        || top_level(line).is_some()
}

fn begins_document(line: &[u8]) -> bool {
    top_level(line)
        .is_some_and(|(key, _)| ["apiVersion", "kind", "items", "metadata"].contains(&key))
}

fn to_json(yaml: &[u8]) -> Result<Bytes, String> {
    yaml::to_json(yaml).map(Bytes::from)
}

pub fn read(buffer: &mut Buffer, sink: &mut Sink) -> bool {
    let head = buffer.look_ahead(1024);
    let is_preamble = |line: &[u8]| is_filler(line) || line.trim_ascii_end() == b"---";
    // Looking further would hold up a log that is being followed.
    if !head
        .split(|&byte| byte == b'\n')
        .find(|line| !is_preamble(line))
        .is_some_and(begins_document)
    {
        return false;
    }
    let start = skip_while(buffer, 0, is_preamble);
    let mut keys = Keys::default();
    let end = skip_while(buffer, start, |line| keys.take(line));
    let items = line_at(buffer, end).and_then(top_level).filter(|(key, _)| *key == "items");
    if items.is_some() {
        return list(buffer, end, keys, sink).is_some();
    }
    let Ok(json) = to_json(&buffer.ahead()[start..end]) else { return false };
    let head = Head::of(&json);
    if !head.is_named() || head.kind.is_none() {
        return false;
    }
    buffer.take(start);
    let chunk = buffer.take(end - start);
    let item = Item { json, original: chunk.bytes, number: chunk.first_number };
    item.report(&item.own_kind().unwrap_or_default(), sink);
    true
}

/// The top-level keys of a document so far.
#[derive(Default)]
struct Keys {
    kind: Option<String>,
    has_version: bool,
}

impl Keys {
    /// False at `items`, and where the document ends. Not every writer puts `---` between two.
    fn take(&mut self, line: &[u8]) -> bool {
        match top_level(line) {
            Some(("items", _)) => false,
            Some(("apiVersion", _)) => !std::mem::replace(&mut self.has_version, true),
            Some(("kind", kind)) if self.kind.is_none() => {
                self.kind = Some(kind.trim_matches(['"', '\'']).to_owned());
                true
            }
            Some(("kind", _)) => false,
            _ => is_inside_document(line),
        }
    }
}

/// The end of the item that begins at `start`, and its text with the dash and the margin removed.
fn item_at(buffer: &mut Buffer, start: usize) -> Option<(usize, Vec<u8>)> {
    let first = line_at(buffer, start)?;
    let margin = first.len() - first.trim_ascii_start().strip_prefix(b"- ")?.len();
    let mut text = first[margin..].to_vec();
    let end = skip_while(buffer, start + margin + text.len(), |line| {
        let rest =
            line.split_at_checked(margin).filter(|(spaces, _)| spaces.trim_ascii().is_empty());
        // An editor may have made a tab of the margin.
        let rest = line.strip_prefix(b"\t").or(rest.map(|(_, rest)| rest));
        let rest = rest.or(is_filler(line).then_some(b"\n"));
        rest.map(|rest| text.extend_from_slice(rest)).is_some()
    });
    Some((end, text))
}

fn list(buffer: &mut Buffer, items_line: usize, mut keys: Keys, sink: &mut Sink) -> Option<()> {
    let after_key = items_line + line_at(buffer, items_line)?.len();
    let first = skip_while(buffer, after_key, is_filler);
    if let Some((_, text)) = item_at(buffer, first) {
        Head::of(&to_json(&text).ok()?).is_named().then_some(())?;
    }
    buffer.take(first);
    let mut list = List::new(keys.kind.as_deref(), sink);
    while !sink.stopped()
        && let Some((end, text)) = item_at(buffer, 0)
    {
        let number = buffer.take(end).first_number;
        match to_json(&text) {
            Ok(json) => list.push(Item { json, original: text.into(), number }, sink),
            Err(error) => list
                .damaged(format!("the object at line {number} is not valid YAML: {error}"), sink),
        }
    }
    let end = skip_while(buffer, 0, |line| keys.take(line));
    buffer.take(end);
    if keys.kind.is_none() && !sink.stopped() {
        list.damaged(format!("its list of objects breaks off at line {}", buffer.number()), sink);
    }
    list.finish(keys.kind.as_deref(), sink);
    Some(())
}

/// How many of these lines are the YAML document that begins on the first.
pub fn pasted_length(lines: &[&str]) -> Option<usize> {
    let first = lines[0].trim_start();
    (first.starts_with("apiVersion: ") || first.starts_with("kind: ")).then_some(())?;
    let margin = &lines[0][..lines[0].len() - first.len()];
    let mut keys = Keys::default();
    let is_inside = |line: &&&str| {
        let rest = line.strip_prefix(margin).map(str::as_bytes);
        line.trim().is_empty()
            || rest.is_some_and(|rest| rest.starts_with(b"items:") || keys.take(rest))
    };
    Some(lines.iter().take_while(is_inside).count().max(1))
}
