//! Finds where each JSON value ends, so that serde only ever sees one object.

use memchr::{memchr2, memmem};

use super::{
    item::{Head, Item},
    list::{List, MAX_OBJECT_BYTES},
};
use crate::{
    model::LogBlock,
    parse::{buffer::Buffer, log, sink::Sink},
};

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

    /// Steps over an object's fields, noting its kind. True if it stopped at the value of `items`.
    fn fields(&mut self, kind: &mut Option<String>) -> Option<bool> {
        loop {
            self.eat(b',');
            if self.eat(b'}') {
                return Some(false);
            }
            let key: String = serde_json::from_slice(self.value()?).ok()?;
            self.eat(b':').then_some(())?;
            if key == "items" {
                return Some(true);
            }
            let value = self.value()?;
            if key == "kind" {
                *kind = serde_json::from_slice(value).ok();
            }
        }
    }

    /// Takes what has been stepped over, of which the last `length` bytes are the item.
    fn take_item(&mut self, length: usize) -> Item {
        self.buffer.take(std::mem::take(&mut self.at) - length);
        let chunk = self.buffer.take(length);
        Item { json: chunk.bytes.clone(), original: chunk.bytes, number: chunk.first_number }
    }

    fn items(&mut self, list: &mut List, sink: &mut Sink) -> Option<()> {
        if !self.eat(b'[') {
            return self.value().map(drop);
        }
        while !self.eat(b']') && !sink.stopped() {
            let length = self.value()?.len();
            list.push(self.take_item(length), sink);
            self.eat(b',');
        }
        Some(())
    }

    /// Whether the array ahead holds objects. One that is empty might.
    fn has_objects(&mut self) -> Option<bool> {
        let start = self.at;
        let is_empty = !self.eat(b'[') || self.eat(b']');
        let answer = is_empty || Head::of(self.value()?).is_named();
        self.at = start;
        Some(answer)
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
    let keys: [&[u8]; 4] = [b"\"kind\"", b"\"apiVersion\"", b"\"items\"", b"\"metadata\""];
    match rest.strip_prefix(b"{") {
        Some(fields) if !is_audit_log => {
            fields.starts_with(b"\n")
                || fields.starts_with(b"\r")
                || keys.iter().any(|key| fields.trim_ascii_start().starts_with(key))
        }
        _ => rest.starts_with(b"]") && rest.len() < head.len(),
    }
}

pub fn read(buffer: &mut Buffer, sink: &mut Sink) -> bool {
    may_be_objects(buffer.look_ahead(1024))
        && document(&mut Scanner { buffer, at: 0 }, sink).is_some()
}

fn document(scanner: &mut Scanner, sink: &mut Sink) -> Option<()> {
    let is_array = scanner.peek()? == b'[';
    let (start, mut kind) = (scanner.at, None);
    if !is_array && scanner.eat(b'{') && !scanner.fields(&mut kind)? {
        return single(scanner, start, sink);
    }
    scanner.has_objects()?.then_some(())?;
    let mut list = List::new(kind.as_deref(), sink);
    let mut is_whole = scanner.items(&mut list, sink).is_some();
    is_whole = is_whole && (is_array || scanner.fields(&mut kind) == Some(false));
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
    list.is_intact &= is_whole;
    list.finish(kind.as_deref(), sink);
    Some(())
}

fn has_unindented_line(bytes: &[u8]) -> bool {
    bytes
        .split(|&byte| byte == b'\n')
        .skip(1)
        .any(|line| line.first().is_some_and(|byte| !byte.is_ascii_whitespace()))
}

fn single(scanner: &mut Scanner, start: usize, sink: &mut Sink) -> Option<()> {
    let json = &scanner.buffer.ahead()[start..scanner.at];
    let (head, length) = (Head::of(json), json.len());
    if let Some(mut line) = log::journal_entry(json, 0) {
        line.number = scanner.take_item(length).number;
        sink.lines(sink.input.own_origin(), &[line]);
        return Some(());
    }
    let fallback = sink.input.kind.map(|kind| kind.name().to_owned());
    (head.is_named() && (head.kind.is_some() || fallback.is_some())).then_some(())?;
    let item = scanner.take_item(length);
    item.report(&item.own_kind().or(fallback).unwrap_or_default(), sink);
    Some(())
}

/// How many of these lines are the JSON document that begins on the first.
pub fn pasted_length(lines: &[&str]) -> Option<usize> {
    let first = lines[0].trim();
    if first != "{" {
        return (first.starts_with("{\"") && may_be_objects(first.as_bytes())).then_some(1);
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
