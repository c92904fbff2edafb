//! Objects as JSON or YAML. A list is read one item at a time, so its size doesn't matter.

mod item;
mod json;
mod kind;
mod list;
mod reshape;
mod yaml;

use std::ops::ControlFlow;

pub use list::{Contents, Document};
pub use yaml::unfinished_start;

use super::{buffer::Buffer, input::Input, sink::Sink};
use crate::model::Observation;

/// Reads the document that comes next. If it is no object or list of them, nothing is taken, and a
/// document that was not understood is listed.
pub fn read_document(buffer: &mut Buffer, sink: &mut Sink) -> Option<Document> {
    // A web page's no-break spaces are no indentation. Reading the text as pasted replaces them.
    let head = buffer.look_ahead(1024);
    let head = &head[..head.len().min(1024)];
    let has = |text: &str| memchr::memmem::find(head, text.as_bytes()).is_some();
    (!has("\n\u{a0}") && !has(":\u{a0}")).then_some(())?;
    json::read(buffer, sink).or_else(|| yaml::read(buffer, sink))
}

/// A document among pasted lines.
pub struct Embedded {
    pub line_count: usize,
    /// `None` if it could not be read.
    pub document: Option<Document>,
    pub found: Vec<Observation>,
}

/// The document that begins on the first of these lines.
pub fn embedded(lines: &[&str], first_number: u64, input: &Input) -> Option<Embedded> {
    let line_count = json::pasted_length(lines).or_else(|| yaml::pasted_length(lines))?;
    let margin = &lines[0][..lines[0].len() - lines[0].trim_start().len()];
    let lines = lines[..line_count].iter().map(|line| line.strip_prefix(margin).unwrap_or(line));
    let text = lines.collect::<Vec<_>>().join("\n");
    let mut found = Vec::new();
    let mut collect = |observation| {
        found.push(observation);
        ControlFlow::Continue(())
    };
    let mut buffer = Buffer::of(text.into(), first_number);
    let document = read_document(&mut buffer, &mut Sink::new(input, &mut collect));
    Some(Embedded { line_count, document, found })
}
