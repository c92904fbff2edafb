//! Cuts YAML at its top-level keys and items, so that the parser only ever sees one object.

use std::ops::Range;

use bytes::Bytes;
use memchr::{memchr, memmem};

use super::{
    item::{Item, Unread},
    json, kind,
    list::{Document, List, ListHead, MAX_OBJECT_BYTES, report_unknown},
};
use crate::{
    model::{LogBlock, SkipCause},
    parse::{buffer::Buffer, sink::Sink, yaml},
};

/// What an object or a list begins with.
const FIRST_KEYS: &[&str] = &["apiVersion", "kind", "items", "metadata"];
/// What else one may begin with, if its kind is left out or its keys are in another order.
const OTHER_FIRST_KEYS: &[&str] = &[
    "action",
    "addressType",
    "aggregationRule",
    "allowVolumeExpansion",
    "binaryData",
    "count",
    "data",
    "eventTime",
    "firstTimestamp",
    "immutable",
    "involvedObject",
    "spec",
    "status",
];
/// kubectl's and Go's own words, which look like keys when they come right after a document.
const NOT_KEYS: &[&str] = &["error", "warning", "panic", "fatal"];
/// How far past a stray line the next item of a list is looked for.
const MAX_STRAY_LINES: usize = 5000;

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
        || top_level(line).is_some_and(|(key, _)| !NOT_KEYS.contains(&key))
}

fn has_key(line: &[u8], keys: &[&str]) -> bool {
    top_level(line).is_some_and(|(key, _)| keys.contains(&key))
}

/// The first line of a list that is only its items.
fn begins_array(line: &[u8]) -> bool {
    line.strip_prefix(b"- ").is_some_and(|rest| has_key(rest, FIRST_KEYS))
}

fn to_json(yaml: &[u8]) -> Result<Bytes, Unread> {
    let with_plain_spaces = |error| match String::from_utf8_lossy(yaml) {
        text if text.contains('\u{a0}') => yaml::to_json(text.replace('\u{a0}', " ").as_bytes()),
        _ => Err(error),
    };
    yaml::to_json(yaml)
        .or_else(with_plain_spaces)
        .map(Bytes::from)
        .map_err(|error| Unread::Invalid(format!("YAML: {error}")))
}

fn to_item(yaml: Bytes, number: u64) -> Result<Item, Unread> {
    Item::new(to_json(&yaml)?, yaml, number)
}

pub fn read(buffer: &mut Buffer, sink: &mut Sink) -> Option<Document> {
    let is_preamble = |line: &[u8]| is_filler(line) || line.trim_ascii_end() == b"---";
    // Looking further would hold up a log that is being followed.
    let mut lines =
        buffer.look_ahead(1024).split(|&byte| byte == b'\n').skip_while(|it| is_preamble(it));
    // Lines that end in a bare carriage return are split when the text is read as pasted.
    let first = lines.next().filter(|line| !line.trim_ascii_end().contains(&b'\r'))?;
    let is_array = begins_array(first);
    let is_first = is_array
        || has_key(first, FIRST_KEYS)
        || has_key(first, OTHER_FIRST_KEYS)
            && lines.take_while(|it| is_inside_document(it)).any(|it| has_key(it, &["metadata"]));
    is_first.then_some(())?;
    let start = skip_while(buffer, 0, is_preamble);
    let mut keys = Keys::default();
    if is_array {
        return list(buffer, start, Keys { is_array, ..keys }, sink);
    }
    let end = skip_while(buffer, start, |line| keys.take(line));
    let Some(line) = line_at(buffer, end).filter(|line| has_key(line, &["items"])) else {
        return single(buffer, start..end, &keys, sink);
    };
    let after_key = end + line.len();
    if top_level(line).is_some_and(|(_, value)| value.starts_with('[') && scalar(value) != "[]") {
        let end = skip_while(buffer, after_key, |line| line.starts_with(b"]") || keys.take(line));
        return flow_list(buffer, start..end, sink);
    }
    let first_item = skip_while(buffer, after_key, is_filler);
    list(buffer, first_item, keys, sink)
}

fn single(
    buffer: &mut Buffer,
    span: Range<usize>,
    keys: &Keys,
    sink: &mut Sink,
) -> Option<Document> {
    let text = Bytes::copy_from_slice(&buffer.ahead()[span.clone()]);
    let number =
        buffer.number() + memchr::memchr_iter(b'\n', &buffer.ahead()[..span.start]).count() as u64;
    let is_template = || memmem::find(&text, b"{{").is_some();
    let is_all = span.end == buffer.ahead().len() && buffer.ended();
    match to_item(text.clone(), number) {
        Ok(item) => {
            let told = item.kind_given(None, sink.input.kind);
            if let Some(kind) = told.or_else(|| kind::by_fields(item.json())) {
                // If it can't be read, what its status says is still of use as text.
                item.report(kind, sink).then_some(())?;
                buffer.take(span.end);
                return Some(Document::Object);
            }
            report_unknown(1, number, sink);
        }
        // A program's own configuration has a kind and no metadata, and is meant to be read as text.
        Err(_) if !keys.has_metadata => {}
        Err(Unread::Invalid(error)) => {
            let cause =
                if is_all && !is_template() { SkipCause::Damaged } else { SkipCause::ReadAsText };
            sink.skipped(cause, format!("the object at line {number} is not valid {error}"));
        }
        Err(Unread::Nameless) => sink.skipped(
            SkipCause::ReadAsText,
            format!("the YAML at line {number} has no metadata.name, so it was read as text"),
        ),
    }
    None
}

/// `items: [...]` can't be cut at its lines, so all of it goes through the parser.
fn flow_list(buffer: &mut Buffer, span: Range<usize>, sink: &mut Sink) -> Option<Document> {
    let number = buffer.number();
    match to_json(&buffer.ahead()[span.clone()]) {
        Ok(json) => {
            let document = json::read(&mut Buffer::of(json, number), sink)?;
            buffer.take(span.end);
            Some(document)
        }
        Err(_) => {
            sink.skipped(
                SkipCause::Damaged,
                format!("the list at line {number} is not valid YAML"),
            );
            None
        }
    }
}

/// The top-level keys of a document so far.
#[derive(Clone, Default)]
struct Keys {
    head: ListHead,
    has_metadata: bool,
    /// It has a key that objects have and lists don't.
    has_body: bool,
    is_array: bool,
}

impl Keys {
    /// False at `items`, and where the document ends. Not every writer puts `---` between two.
    fn take(&mut self, line: &[u8]) -> bool {
        let note_once = |slot: &mut Option<String>, value| {
            slot.is_none() && slot.replace(scalar(value).to_owned()).is_none()
        };
        match top_level(line) {
            Some(("items", _)) => return false,
            Some(("apiVersion", value)) => return note_once(&mut self.head.api_version, value),
            Some(("kind", value)) => return note_once(&mut self.head.kind, value),
            Some(("metadata", _)) => self.has_metadata = true,
            Some(("spec" | "status", _)) => self.has_body = true,
            Some(_) => {}
            None => {
                match line.strip_prefix(b"  ").and_then(top_level).filter(|_| self.has_metadata) {
                    Some(("selfLink", link)) => self.head.self_link = scalar(link).into(),
                    Some(("continue", token)) => {
                        self.head.has_next_page = !scalar(token).is_empty()
                    }
                    _ => {}
                }
            }
        }
        is_inside_document(line)
    }
}

/// A value without its quotes and its comment.
fn scalar(value: &str) -> &str {
    value.split(" #").next().unwrap_or_default().trim().trim_matches(['"', '\''])
}

/// The end of the item that begins at `start`, and its text with the dash and the margin removed.
fn item_at(buffer: &mut Buffer, start: usize) -> Option<(usize, Vec<u8>)> {
    let first = line_at(buffer, start)?;
    let margin = first.len() - first.trim_ascii_start().strip_prefix(b"-")?.len() + 1;
    first.get(margin - 1).is_some_and(u8::is_ascii_whitespace).then_some(())?;
    let (mut text, after_first) = (first[margin..].to_vec(), start + first.len());
    let end = skip_while(buffer, after_first, |line| {
        let rest =
            line.split_at_checked(margin).filter(|(spaces, _)| spaces.trim_ascii().is_empty());
        // An editor may have made a tab of the margin.
        let rest = line.strip_prefix(b"\t").or(rest.map(|(_, rest)| rest));
        let rest = rest.or(is_filler(line).then_some(b"\n"));
        rest.map(|rest| text.extend_from_slice(rest)).is_some()
    });
    Some((end, text))
}

fn list(buffer: &mut Buffer, first: usize, mut keys: Keys, sink: &mut Sink) -> Option<Document> {
    if !keys.head.is_certain()
        && let Some((_, text)) = item_at(buffer, first)
    {
        let has_metadata = memmem::find(&text, b"metadata:").is_some();
        match to_item(text.into(), 0) {
            Ok(_) => {}
            Err(Unread::Invalid(_)) if has_metadata => {}
            Err(_) if keys.is_array => return None,
            Err(_) => {
                let reason = format!(
                    "the list at line {} holds no Kubernetes objects, so it was read as text",
                    buffer.number()
                );
                sink.skipped(SkipCause::ReadAsText, reason);
                return None;
            }
        }
    }
    buffer.take(first);
    let opening = line_at(buffer, 0).and_then(|line| Some(line[..=memchr(b':', line)?].to_vec()));
    let opening = opening.filter(|it| it.trim_ascii_start().starts_with(b"- "));
    let mut list = List::new(&keys.head);
    loop {
        while !sink.stopped()
            && let Some((end, text)) = item_at(buffer, 0)
        {
            let number = buffer.take(end).first_number;
            list.push(to_item(text.into(), number), number, sink);
        }
        let next =
            opening.as_ref().filter(|_| !sink.stopped()).and_then(|it| next_item(buffer, it));
        let Some(next) = next else { break };
        list.damaged(
            format!("its list of objects has a stray line, line {}", buffer.number()),
            sink,
        );
        buffer.take(next);
    }
    let (number, before) = (buffer.number(), keys.clone());
    let end = skip_while(buffer, 0, |line| keys.take(line));
    buffer.take(end);
    // Go writes a list's kind and metadata after its items, so a list with neither was cut short.
    let has_end = keys.is_array || keys.head.kind.is_some() || keys.has_metadata;
    if (!has_end || keys.has_body && !before.has_body) && !sink.stopped() {
        list.damaged(format!("its list of objects breaks off at line {number}"), sink);
    }
    Some(list.finish(&keys.head, sink))
}

/// Where a list goes on after a line that belongs to no item, such as an ellipsis or a wrapped value.
fn next_item(buffer: &mut Buffer, opening: &[u8]) -> Option<usize> {
    let mut at = 0;
    for _ in 0..MAX_STRAY_LINES {
        let line = line_at(buffer, at)?;
        if line.starts_with(opening) {
            return Some(at).filter(|at| *at > 0);
        }
        let is_separator = [b"---", b"===", b"```"].iter().any(|it| line.starts_with(*it));
        if is_separator || has_key(line, &["apiVersion", "kind", "items"]) {
            return None;
        }
        at += line.len();
    }
    None
}

/// How many of these lines are the YAML document that begins on the first.
pub fn pasted_length(lines: &[&str]) -> Option<usize> {
    let first = lines[0].trim_start();
    // With a margin, the other first lines are likely from the middle of an object.
    let is_first = first.starts_with("apiVersion: ")
        || first.starts_with("kind: ")
        || has_key(lines[0].as_bytes(), FIRST_KEYS)
        || begins_array(lines[0].as_bytes());
    is_first.then_some(())?;
    let margin = &lines[0][..lines[0].len() - first.len()];
    let (mut keys, mut has_items) = (Keys::default(), false);
    let is_inside = |line: &&&str| {
        let rest = line.strip_prefix(margin).map(str::as_bytes);
        line.trim().is_empty()
            || rest.is_some_and(|rest| match has_key(rest, &["items"]) {
                true => !std::mem::replace(&mut has_items, true),
                false => keys.take(rest),
            })
    };
    Some(lines.iter().take_while(is_inside).count().max(1))
}

/// Where the document begins that the text ends in, if it ends in one.
pub fn unfinished_start(text: &[u8]) -> Option<usize> {
    let (mut at, mut start) = (text.len(), None);
    for line in text.split_inclusive(|&byte| byte == b'\n').rev() {
        at -= line.len();
        if matches!(line.trim_ascii_end(), b"{" | b"[") || has_key(line, &["apiVersion"]) {
            return Some(at);
        } else if has_key(line, FIRST_KEYS) {
            start = Some(at);
        } else if !is_inside_document(line) {
            break;
        }
    }
    start
}
