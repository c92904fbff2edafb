//! Records in JSON: a list of them, or a store's reply. Only one record is in memory at a time.

use bytes::Bytes;
use serde::de::IgnoredAny;
use serde_json::Value;

use super::{
    fields::{Fields, Object},
    output::{Output, Records, Sample},
    record::{MAX_RECORD_BYTES, Record},
    source::Source,
    time,
};
use crate::{
    model::{LogBlock, SkipCause, counted, one_line},
    parse::{buffer::Buffer, encoding},
};

/// What the objects at the top of the file are, alone or in a list.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layout {
    Records,
    Replies,
}

/// Keys of a reply whose lists hold records.
const RECORD_LISTS: &[&str] =
    &["hits", "events", "logEvents", "results", "entries", "data", "logs"];
/// Keys of a reply that lead to such lists.
const PARTS: &[&str] = &["data", "result", "streams", "hits", "responses", "rawResponse"];
/// Keys that only a store's reply has, which show it even if it holds no record.
const REPLY_KEYS: &[&str] = &["_shards", "searchedLogStreams", "nextForwardToken"];

impl Layout {
    pub fn of(head: &[u8]) -> Option<Self> {
        let head = Bytes::copy_from_slice(&head[..head.len().min(LogBlock::TARGET_BYTES)]);
        [Self::Records, Self::Replies].into_iter().find(|layout| {
            let (mut buffer, mut sample) = (Buffer::of(head.clone(), 1), Sample::default());
            let mut walk = Walk::new(&mut buffer, &mut sample);
            // A program's log may quote a reply further on, so only the first document counts as one.
            while walk.document(*layout) == Ok(true) && *layout == Self::Records {}
            walk.is_reply || sample.records > 0
        })
    }
}

/// Kubernetes objects are left to their own reader without being parsed twice.
pub fn begins_document(head: &[u8]) -> bool {
    let start = head.iter().position(|byte| !b"[ \t\r\n".contains(byte)).unwrap_or_default();
    let keys: [&[u8]; 4] = [b"\"kind\"", b"\"apiVersion\"", b"\"items\"", b"\"metadata\""];
    head[start..]
        .strip_prefix(b"{")
        .is_some_and(|fields| !keys.iter().any(|key| fields.trim_ascii_start().starts_with(key)))
}

pub fn read(buffer: &mut Buffer, layout: Layout, output: &mut Output) {
    let mut unread = Vec::new();
    let end = loop {
        let mut walk = Walk::new(buffer, output);
        match walk.document(layout) {
            Ok(true) if !walk.has_list && layout == Layout::Replies => unread.push(buffer.number()),
            Ok(true) => {}
            end => break end,
        }
        if output.sink.input.follow && buffer.ahead().trim_ascii().is_empty() {
            output.flush();
        }
        if output.stopped() {
            break Err(Stop::Unwanted);
        }
    };
    if let Some(first) = unread.first() {
        let documents = counted(unread.len(), "JSON document");
        let reason =
            format!("{documents} in it had no list of records; the first ends at line {first}");
        output.sink.skipped(SkipCause::Irrelevant, reason);
    }
    let line = buffer.number();
    let rest = "and the rest was read as plain text";
    match end {
        Ok(_) if output.is_empty() => {
            output
                .sink
                .skipped(SkipCause::Irrelevant, "it is a query's reply with no records".into());
        }
        Ok(_) if buffer.ahead().starts_with(b"```") => buffer.skip_line(),
        Ok(_) | Err(Stop::Unwanted) => {}
        Err(Stop::Truncated) => {
            buffer.take(buffer.ahead().len());
            output
                .sink
                .skipped(SkipCause::Damaged, format!("its records break off at line {line}"));
        }
        Err(Stop::Invalid) => {
            let reason = format!("its JSON is invalid at line {line}, {rest}");
            output.sink.skipped(SkipCause::Damaged, reason);
        }
        Err(Stop::TooLarge) => {
            let reason =
                format!("a record at line {line} is over {} MiB, {rest}", MAX_RECORD_BYTES >> 20);
            output.sink.skipped(SkipCause::Limit, reason);
        }
    }
}

#[derive(Debug, PartialEq, Eq)]
enum Stop {
    Truncated,
    Invalid,
    TooLarge,
    /// The receiver wants no more.
    Unwanted,
}

struct Walk<'a, 'b> {
    buffer: &'a mut Buffer<'b>,
    records: &'a mut dyn Records,
    is_reply: bool,
    has_list: bool,
}

/// A reply is never nested deeper, and recursion must end.
const DEEPEST: usize = 8;

impl<'a, 'b> Walk<'a, 'b> {
    fn new(buffer: &'a mut Buffer<'b>, records: &'a mut dyn Records) -> Self {
        Self { buffer, records, is_reply: false, has_list: false }
    }

    /// False if no document comes next.
    fn document(&mut self, layout: Layout) -> Result<bool, Stop> {
        let Ok(first) = self.peek() else { return Ok(false) };
        let is_empty_list = self.buffer.ahead().starts_with(b"[]");
        if !is_empty_list && !begins_document(self.buffer.look_ahead(64)) {
            return Ok(false);
        }
        match (layout, first) {
            (Layout::Replies, _) => self.part(0)?,
            (Layout::Records, b'[') => self.list(|walk| walk.record(None))?,
            (Layout::Records, _) => self.record(None)?,
        }
        Ok(true)
    }

    /// The next byte that is not a space.
    fn peek(&mut self) -> Result<u8, Stop> {
        loop {
            let ahead = self.buffer.ahead();
            self.buffer.take(ahead.len() - ahead.trim_ascii_start().len());
            match self.buffer.ahead().first().copied() {
                Some(byte) => return Ok(byte),
                None if self.buffer.read_more(LogBlock::TARGET_BYTES) => {}
                None => return Err(Stop::Truncated),
            }
        }
    }

    fn eat(&mut self, byte: u8) -> Result<bool, Stop> {
        let is_next = self.peek()? == byte;
        self.buffer.take(is_next.into());
        Ok(is_next)
    }

    /// The text of the next value.
    fn take_value(&mut self) -> Result<String, Stop> {
        let is_number = self.peek()?.is_ascii_digit();
        loop {
            let ahead = self.buffer.ahead();
            let mut values = serde_json::Deserializer::from_slice(ahead).into_iter::<IgnoredAny>();
            let length = ahead.len();
            match (values.next(), values.byte_offset()) {
                // More digits may be on their way.
                (Some(Ok(_)), end) if is_number && end == length => {}
                (Some(Ok(_)), end) => {
                    return Ok(encoding::to_text(&self.buffer.take(end).bytes).into_owned());
                }
                (Some(Err(error)), _) if !error.is_eof() => return Err(Stop::Invalid),
                _ if length >= MAX_RECORD_BYTES => return Err(Stop::TooLarge),
                _ => {}
            }
            if !self.buffer.read_more(length.max(LogBlock::TARGET_BYTES)) {
                return Err(Stop::Truncated);
            }
        }
    }

    fn list(&mut self, mut each: impl FnMut(&mut Self) -> Result<(), Stop>) -> Result<(), Stop> {
        self.eat(b'[')?;
        self.has_list = true;
        while !self.eat(b']')? {
            each(self)?;
            self.eat(b',')?;
        }
        Ok(())
    }

    /// Takes one value, and hands on the record that `read` makes of it.
    fn take_record(&mut self, read: impl FnOnce(Value) -> Option<Record>) -> Result<(), Stop> {
        self.peek()?;
        let (line, text) = (self.buffer.number(), self.take_value()?);
        match serde_json::from_str(&text).ok().and_then(read) {
            Some(record) => self.records.push(record, line),
            None => self.records.push_other(&one_line(&text), line),
        }
        if self.records.stopped() { Err(Stop::Unwanted) } else { Ok(()) }
    }

    /// `stream` is the source that the reply gives for all of its records.
    fn record(&mut self, stream: Option<&Source>) -> Result<(), Stop> {
        self.take_record(|value| match (value, stream) {
            (Value::Object(object), None) => Record::of_json(&object),
            (Value::Object(object), Some(stream)) => {
                let record = Record::of_row(&object);
                Some(Record { source: record.source.or(stream), ..record })
            }
            (Value::Array(cells), _) => insights_row(&cells).map(|row| Record::of_row(&row)),
            _ => None,
        })
    }

    /// A reply, a part of one, or a list of either.
    fn part(&mut self, depth: usize) -> Result<(), Stop> {
        if depth < DEEPEST && self.peek()? == b'[' {
            return self.list(|walk| walk.part(depth + 1));
        }
        if depth >= DEEPEST || !self.eat(b'{')? {
            return self.take_value().map(drop);
        }
        let mut seen = Object::new();
        while !self.eat(b'}')? {
            let key: String = serde_json::from_str(&self.take_value()?).or(Err(Stop::Invalid))?;
            self.eat(b':')?.then_some(()).ok_or(Stop::Invalid)?;
            self.field(key, &mut seen, depth)?;
            self.eat(b',')?;
        }
        // Loki writes a stream's labels first, but a tool in between may not have.
        if let (Some(labels), Some(Value::Array(entries))) =
            (seen.get("stream"), seen.get("values"))
        {
            let (stream, line) = (Source::of_labels(labels), self.buffer.number());
            for entry in entries {
                match loki_entry(entry, &stream) {
                    Some(record) => self.records.push(record, line),
                    None => self.records.push_other(&entry.to_string(), line),
                }
            }
        }
        Ok(())
    }

    fn field(&mut self, key: String, seen: &mut Object, depth: usize) -> Result<(), Stop> {
        let is_list = self.peek()? == b'[';
        self.is_reply |= REPLY_KEYS.contains(&key.as_str());
        if let Some(labels) = seen.get("stream").filter(|_| is_list && key == "values") {
            let stream = Source::of_labels(labels);
            self.list(|walk| walk.take_record(|entry| loki_entry(&entry, &stream)))
        } else if is_list && RECORD_LISTS.contains(&key.as_str()) {
            let stream =
                seen.contains_key("logStream").then(|| Source::of(&Fields::of(seen), false));
            self.list(|walk| walk.record(stream.as_ref()))
        } else if PARTS.contains(&key.as_str()) {
            self.part(depth + 1)
        } else {
            let text = self.take_value()?;
            self.is_reply |= key == "resultType" && text == "\"streams\"";
            if ["stream", "values", "logStream"].contains(&key.as_str()) {
                seen.insert(key, serde_json::from_str(&text).or(Err(Stop::Invalid))?);
            }
            Ok(())
        }
    }
}

/// `["NANOSECONDS", "LINE"]`, perhaps with more labels after them.
fn loki_entry(entry: &Value, stream: &Source) -> Option<Record> {
    let [time, Value::String(line), more @ ..] = entry.as_array()?.as_slice() else { return None };
    let own =
        more.first().map(|more| Source::of_labels(more.get("structuredMetadata").unwrap_or(more)));
    let source = stream.clone().or(&own.unwrap_or_default());
    Some(Record::of_message(line, source, Some(time::of_value(time)?)))
}

/// Logs Insights gives a row as a list of `{"field": …, "value": …}`.
fn insights_row(cells: &[Value]) -> Option<Object> {
    let cell =
        |cell: &Value| Some((cell.get("field")?.as_str()?.to_owned(), cell.get("value")?.clone()));
    let row: Object = cells.iter().map(cell).collect::<Option<_>>()?;
    row.keys().any(|key| key.starts_with('@')).then_some(row)
}
