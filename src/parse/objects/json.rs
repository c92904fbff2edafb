//! Finds where each JSON value ends, so that serde only ever sees one object.

use bytes::Bytes;
use memchr::{memchr2, memmem};
use serde_json::Value as Json;

use super::{
    item::{Item, Unread},
    kind,
    list::{Document, List, ListHead, MAX_OBJECT_BYTES, report_unknown},
};
use crate::{
    model::{LogBlock, SkipCause},
    parse::{
        buffer::{Buffer, Chunk},
        log,
        sink::Sink,
    },
};

/// Top-level keys of OpenAPI documents and JSON schemas.
const SCHEMA_KEYS: &[&str] = &["swagger", "openapi", "$schema"];
/// What an object or a list begins with, when it is written on one line.
const FIRST_KEYS: &[&str] = &["kind", "apiVersion", "items", "metadata", "selfLink"];

/// A place in what the buffer has read ahead.
struct Scanner<'a, 'b> {
    buffer: &'a mut Buffer<'b>,
    at: usize,
}

impl Scanner<'_, '_> {
    fn read_more(&mut self) -> Option<()> {
        let length = self.buffer.ahead().len();
        (length < MAX_OBJECT_BYTES && self.buffer.read_more(length.max(LogBlock::TARGET_BYTES)))
            .then_some(())
    }

    /// The next byte that is not a space.
    fn peek(&mut self) -> Option<u8> {
        loop {
            let rest = self.buffer.ahead()[self.at..].trim_ascii_start();
            self.at = self.buffer.ahead().len() - rest.len();
            match rest.first() {
                Some(&byte) => return Some(byte),
                None => self.read_more()?,
            }
        }
    }

    fn eat(&mut self, byte: u8) -> bool {
        let is_next = self.peek() == Some(byte);
        self.at += usize::from(is_next);
        is_next
    }

    /// Steps over one value.
    fn value(&mut self) -> Option<&[u8]> {
        self.peek()?;
        loop {
            match value_length(&self.buffer.ahead()[self.at..]) {
                Some(0) => return None,
                Some(length) => {
                    self.at += length;
                    return Some(&self.buffer.ahead()[self.at - length..self.at]);
                }
                None => self.read_more()?,
            }
        }
    }

    /// Steps over an object's fields, noting those that tell what it is. True if it stopped at the
    /// value of `items`.
    fn fields(&mut self, seen: &mut Seen) -> Option<bool> {
        loop {
            self.eat(b',');
            if self.eat(b'}') {
                return Some(false);
            }
            let key: String = serde_json::from_slice(self.value()?).ok()?;
            self.eat(b':').then_some(())?;
            seen.has_metadata |= key == "metadata";
            if key == "items" || key == "Items" {
                return Some(true);
            }
            seen.note(&key, self.value()?);
        }
    }

    /// Takes what has been stepped over, and gives the last `length` bytes of it.
    fn take(&mut self, length: usize) -> Chunk {
        self.buffer.take(std::mem::take(&mut self.at) - length);
        self.buffer.take(length)
    }

    fn items(&mut self, list: &mut List, sink: &mut Sink) -> Option<()> {
        if !self.eat(b'[') {
            return (self.value()? == b"null").then_some(());
        }
        while !self.eat(b']') && !sink.stopped() {
            let length = self.value()?.len();
            let Chunk { bytes, first_number, .. } = self.take(length);
            list.push(Item::new(bytes.clone(), bytes, first_number), first_number, sink);
            self.eat(b',');
        }
        Some(())
    }

    /// Whether the array ahead holds objects. One that is empty might.
    fn has_objects(&mut self) -> bool {
        let start = self.at;
        let is_object = |json: &[u8]| match Item::new(Bytes::copy_from_slice(json), Bytes::new(), 0)
        {
            Ok(_) => true,
            Err(Unread::Invalid(_)) => memmem::find(json, b"\"metadata\"").is_some(),
            Err(Unread::Nameless) => false,
        };
        let answer = match self.eat(b'[') {
            true => self.eat(b']') || self.value().is_some_and(is_object),
            false => self.value().is_some_and(|value| value == b"null"),
        };
        self.at = start;
        answer
    }
}

/// What the top-level fields of a document have said so far.
#[derive(Default)]
struct Seen {
    head: ListHead,
    has_metadata: bool,
    is_schema: bool,
}

impl Seen {
    fn note(&mut self, key: &str, value: &[u8]) {
        let text = || serde_json::from_slice::<String>(value).ok();
        match key {
            "kind" => self.head.kind = text(),
            "apiVersion" => self.head.api_version = text(),
            "selfLink" => self.head.self_link = text().unwrap_or_default(),
            "continue" => self.head.has_next_page = text().is_some_and(|it| !it.is_empty()),
            // A list's metadata is a few short fields. Parsing an object's here would only cost time.
            "metadata" if value.len() < 2048 => {
                let metadata: Json = serde_json::from_slice(value).unwrap_or_default();
                let field = |key: &str| metadata[key].as_str().unwrap_or_default();
                self.head.self_link = field("selfLink").into();
                self.head.has_next_page = !field("continue").is_empty();
            }
            _ => self.is_schema |= SCHEMA_KEYS.contains(&key),
        }
    }
}

/// `None` if the value goes on beyond these bytes.
fn value_length(bytes: &[u8]) -> Option<usize> {
    let (mut at, mut depth) = (0, 0_usize);
    loop {
        match bytes.get(at)? {
            b'"' => loop {
                at += 1 + memchr2(b'"', b'\\', bytes.get(at + 1..)?)?;
                if bytes[at] == b'"' {
                    break;
                }
                at += 1;
            },
            b'{' | b'[' => depth += 1,
            b'}' | b']' if depth > 0 => depth -= 1,
            _ if depth == 0 => return bytes.iter().position(|byte| b",]} \r\n".contains(byte)),
            _ => {}
        }
        at += 1;
        if depth == 0 {
            return Some(at);
        }
    }
}

/// A log of JSON lines also begins with a brace, but then goes on with other keys.
fn may_be_objects(head: &[u8]) -> bool {
    let head = head.trim_ascii_start();
    let rest = head.strip_prefix(b"[").map_or(head, <[u8]>::trim_ascii_start);
    let is_audit_log = memmem::find(&head[..head.len().min(80)], b"audit.k8s.io").is_some();
    match rest.strip_prefix(b"{") {
        Some(fields) if !is_audit_log => {
            let first_key = fields.split(|&byte| byte == b'"').nth(1).unwrap_or_default();
            ends_line(fields)
                || FIRST_KEYS.iter().chain(SCHEMA_KEYS).any(|key| key.as_bytes() == first_key)
        }
        _ => rest.starts_with(b"]") && rest.len() < head.len(),
    }
}

fn ends_line(rest: &[u8]) -> bool {
    rest.iter().find(|&&byte| byte != b' ').is_some_and(|byte| b"\r\n".contains(byte))
}

pub fn read(buffer: &mut Buffer, sink: &mut Sink) -> Option<Document> {
    may_be_objects(buffer.look_ahead(1024)).then_some(())?;
    let mut scanner = Scanner { buffer, at: 0 };
    let is_array = scanner.peek()? == b'[';
    let (start, mut seen) = (scanner.at, Seen::default());
    let is_indented = ends_line(&scanner.buffer.ahead()[start + 1..]);
    let found = match is_array || !scanner.eat(b'{') {
        true => Some(true),
        false => scanner.fields(&mut seen),
    };
    let number = scanner.buffer.number();
    let unread = match found {
        Some(true) if seen.head.is_certain() || scanner.has_objects() => {
            return Some(list(&mut scanner, is_array, seen, sink));
        }
        Some(true) => Unread::Nameless,
        Some(false) => match single(&mut scanner, start, is_indented, &seen, sink) {
            Ok(document) => return Some(document),
            Err(unread) => unread,
        },
        None => Unread::Invalid("JSON: it breaks off".into()),
    };
    match unread {
        Unread::Invalid(error) if seen.has_metadata => sink.skipped(
            SkipCause::Damaged,
            format!("the object at line {number} is not valid {error}"),
        ),
        // On one line it is likely a line of a log.
        _ if is_indented => sink.skipped(
            SkipCause::ReadAsText,
            format!("the JSON at line {number} is no Kubernetes object, so it was read as text"),
        ),
        _ => {}
    }
    None
}

fn list(scanner: &mut Scanner, is_array: bool, mut seen: Seen, sink: &mut Sink) -> Document {
    let mut list = List::new(&seen.head);
    let is_whole = scanner.items(&mut list, sink).is_some()
        && (is_array || scanner.fields(&mut seen) == Some(false));
    if is_whole {
        scanner.buffer.take(scanner.at);
    } else if !sink.stopped() {
        list.damaged(
            format!("its list of objects breaks off after line {}", scanner.buffer.number()),
            sink,
        );
        // What is left of an object is no use as text, and it may be a Secret's.
        if scanner.buffer.ended() && !has_unindented_line(scanner.buffer.ahead()) {
            scanner.buffer.take(scanner.buffer.ahead().len());
        }
        scanner.buffer.skip_line();
    }
    list.finish(&seen.head, sink)
}

fn single(
    scanner: &mut Scanner,
    start: usize,
    is_indented: bool,
    seen: &Seen,
    sink: &mut Sink,
) -> Result<Document, Unread> {
    let json = &scanner.buffer.ahead()[start..scanner.at];
    let length = json.len();
    if let Some(mut line) = log::journal_entry(json, 0) {
        line.number = scanner.take(length).first_number;
        sink.lines(sink.input.own_origin(), &[line]);
        return Ok(Document::Object);
    }
    if seen.is_schema && !seen.has_metadata {
        let number = scanner.take(length).first_number;
        sink.skipped(SkipCause::Irrelevant, format!("the JSON at line {number} is a schema"));
        return Ok(Document::Object);
    }
    let json = Bytes::copy_from_slice(json);
    let mut item = Item::new(json.clone(), json, 0)?;
    let kind = item.kind_given(None, sink.input.kind).or_else(|| kind::by_fields(item.json()));
    // A line of a log may have a `metadata.name` too.
    if kind.is_none() && !is_indented && memmem::find(item.json(), b"\"resourceVersion\"").is_none()
    {
        return Err(Unread::Nameless);
    }
    item.number = scanner.take(length).first_number;
    match kind {
        Some(kind) => drop(item.report(kind, sink)),
        None => report_unknown(1, item.number, sink),
    }
    Ok(Document::Object)
}

fn has_unindented_line(bytes: &[u8]) -> bool {
    bytes
        .split(|&byte| byte == b'\n')
        .skip(1)
        .any(|line| line.first().is_some_and(|byte| !byte.is_ascii_whitespace()))
}

/// How many of these lines are the JSON document that begins on the first.
pub fn pasted_length(lines: &[&str]) -> Option<usize> {
    let first = lines[0].trim();
    if first != "{" && !(first == "[" && lines.get(1).is_some_and(|next| next.trim() == "{")) {
        let is_compact = first.trim_start_matches('[').starts_with("{\"");
        return (is_compact && may_be_objects(first.as_bytes())).then_some(1);
    }
    let mut depth = 0_isize;
    for (index, line) in lines.iter().map(|line| line.trim().trim_end_matches(',')).enumerate() {
        if !line.is_empty()
            && !line.starts_with(|c: char| "\"{}[]-tfn".contains(c) || c.is_ascii_digit())
        {
            return Some(index);
        }
        depth +=
            isize::from(line.ends_with(['{', '['])) - isize::from(line.starts_with(['}', ']']));
        if depth <= 0 {
            return Some(index + 1);
        }
    }
    Some(lines.len())
}
