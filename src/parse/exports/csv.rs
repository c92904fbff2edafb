//! Records as CSV. The header says which column is which.

use std::io::{self, Cursor, Read};

use csv::{ReaderBuilder, StringRecord};
use serde_json::Value;

use super::{
    fields::{Field, Name, Object},
    output::{Output, Records},
    record::{MAX_RECORD_BYTES, Record},
};
use crate::{
    model::{LogBlock, SkipCause},
    parse::{buffer::Buffer, encoding},
};

const MAX_HEADER_BYTES: usize = 64 << 10;
/// Put after the last row. The reader takes it into a field if a quote is still open there.
const END: &str = "\u{3}";
/// Google spreads these objects over a column for each of their fields.
const PAYLOADS: [&str; 2] = ["jsonPayload.", "protoPayload."];

pub struct Header {
    delimiter: u8,
    names: Vec<String>,
}

impl Header {
    pub fn of(line: &[u8]) -> Option<Self> {
        let text = String::from_utf8_lossy(Some(line).filter(|it| it.len() < MAX_HEADER_BYTES)?);
        // Building a reader takes too long to do it for every file of a bundle.
        let delimiter = [b',', b';', b'\t'].into_iter().find(|&delimiter| {
            line.contains(&delimiter)
                && has_export_columns(text.split(char::from(delimiter)).map(bare))
        })?;
        let row = reader(delimiter, text.as_bytes()).into_records().next()?.ok()?;
        Some(Self { delimiter, names: row.iter().map(bare).map(str::to_owned).collect() })
    }

    /// `None` if its cells don't line up with the columns.
    fn row(&self, cells: &StringRecord) -> Option<Object> {
        if cells.iter().skip(self.names.len()).any(|cell| !cell.trim().is_empty()) {
            return None;
        }
        let mut row = Object::new();
        for (name, cell) in self.names.iter().zip(cells) {
            // Kibana's ways to write a missing value.
            if matches!(cell.trim(), "" | "-" | "(empty)" | "(null)") {
                continue;
            }
            match PAYLOADS.iter().any(|payload| name.starts_with(payload)) {
                true => insert_nested(&mut row, name, cell),
                false => drop(row.entry(name).or_insert_with(|| cell.into())),
            }
        }
        let is_message = |name: &String| field_of(name) == Some(Field::Message);
        let has_message = row.keys().any(is_message);
        let blank = || self.names.iter().zip(cells).filter(|(_, cell)| cell.trim().is_empty());
        if !has_message && blank().any(|(name, _)| is_message(name)) {
            // A program may print a blank line. With more blank cells it is a row of totals or units.
            (blank().count() == 1).then_some(())?;
            row.insert("message".into(), "".into());
        }
        (cells.len() >= self.names.len() || cells.len() > 1 && has_message).then_some(row)
    }
}

fn field_of(column: &str) -> Option<Field> {
    let is_payload = PAYLOADS.iter().any(|payload| column.starts_with(payload));
    if is_payload { Some(Field::Message) } else { Name::of(column).map(|name| name.field) }
}

/// Only the known columns are kept, so a program's own table with others must stay plain text.
fn has_export_columns<'a>(names: impl Iterator<Item = &'a str> + Clone) -> bool {
    let mut names = names.filter(|name| !name.is_empty());
    // JSON, prose and log lines have commas too.
    if names.clone().any(|name| name.len() > 200 || name.contains(['{', '}', '='])) {
        return false;
    }
    let has = |field| names.clone().any(|name| field_of(name) == Some(field));
    let qualified = || names.clone().filter_map(Name::of).filter(|name| !name.is_plain);
    if !has(Field::Message) {
        return qualified().any(|name| name.field == Field::Pod) && has(Field::Time);
    }
    let is_stores = qualified().next().is_some() || names.clone().any(|name| name.starts_with('@'));
    let (has_time, has_pod) = (has(Field::Time), has(Field::Pod));
    has_pod && (has_time || has(Field::Namespace))
        || is_stores && (has_time || has_pod)
        || has_time && names.all(|name| field_of(name).is_some())
}

fn bare(name: &str) -> &str {
    name.trim_matches(|c: char| c == '"' || c.is_whitespace())
}

fn insert_nested(object: &mut Object, path: &str, cell: &str) {
    // A path is at most as deep as a column's name is long.
    match path.split_once('.') {
        Some((key, rest)) => {
            if let Value::Object(inner) = object.entry(key).or_insert_with(|| Object::new().into())
            {
                insert_nested(inner, rest, cell);
            }
        }
        None => {
            // An event is not read with a count that is text.
            let count = cell.parse::<u32>().ok().filter(|_| path == "count");
            object.insert(path.to_owned(), count.map_or_else(|| cell.into(), Value::from));
        }
    }
}

fn reader<R: Read>(delimiter: u8, text: R) -> csv::Reader<R> {
    ReaderBuilder::new().has_headers(false).flexible(true).delimiter(delimiter).from_reader(text)
}

pub fn read(buffer: &mut Buffer, header: &Header, output: &mut Output) {
    let lines_above = buffer.number() - 1;
    let text = Text { buffer, chunk: Cursor::default(), given: 0, row_start: 0, has_ended: false };
    let (mut rows, mut cells) = (reader(header.delimiter, text), StringRecord::new());
    while !output.stopped() {
        let (line, start) = (lines_above + rows.position().line(), rows.position().byte());
        // One byte of a CRLF may be left over.
        if output.sink.input.follow && start + 1 >= rows.get_ref().given {
            output.flush();
            if output.stopped() {
                return;
            }
        }
        rows.get_mut().row_start = start;
        match rows.read_record(&mut cells) {
            Ok(true) if cells.as_slice() == END => break,
            Ok(true) if cells.as_slice().ends_with(END) => {
                let reason =
                    format!("a quote that opens in the row at line {line} is never closed");
                output.sink.skipped(SkipCause::Damaged, reason);
                let text = cells.iter().collect::<Vec<_>>().join(" ");
                return output.push_other(text.trim_end_matches(END), line);
            }
            Ok(true) => push_row(&cells, header, line, output),
            Ok(false) => break,
            Err(_) => {
                let limit = MAX_RECORD_BYTES >> 20;
                let reason =
                    format!("the row at line {line} is over {limit} MiB; reading stopped there");
                output.sink.skipped(SkipCause::Limit, reason);
                while rows.get_mut().buffer.take_lines(LogBlock::TARGET_BYTES).is_some() {}
                return;
            }
        }
    }
    if output.is_empty() {
        output.sink.skipped(SkipCause::Irrelevant, "it is a table of logs with no rows".into());
    }
}

fn push_row(cells: &StringRecord, header: &Header, line: u64, output: &mut Output) {
    let is_header = cells.iter().map(bare).eq(&header.names);
    if is_header || cells.as_slice().trim().is_empty() {
        return;
    }
    match header.row(cells) {
        Some(row) => output.push(Record::of_row(&row), line),
        None => {
            let delimiter = char::from(header.delimiter).to_string();
            output.push_other(&cells.iter().collect::<Vec<_>>().join(&delimiter), line);
        }
    }
}

/// The rest of the buffer as UTF-8, and then `END`.
struct Text<'a, 'b> {
    buffer: &'a mut Buffer<'b>,
    chunk: Cursor<String>,
    /// Counts all of `chunk`.
    given: u64,
    row_start: u64,
    has_ended: bool,
}

impl Read for Text<'_, '_> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let count = self.chunk.read(out)?;
        if count > 0 || self.has_ended {
            return Ok(count);
        }
        if self.given - self.row_start > MAX_RECORD_BYTES as u64 {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        let chunk = self.buffer.take_lines(LogBlock::TARGET_BYTES);
        self.has_ended = chunk.is_none();
        let text =
            chunk.map_or(format!("\n{END}"), |chunk| encoding::to_text(&chunk.bytes).into_owned());
        self.given += text.len() as u64;
        self.chunk = Cursor::new(text);
        self.chunk.read(out)
    }
}
