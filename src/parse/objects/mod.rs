//! Objects as JSON or YAML. A list is read one item at a time, so its size doesn't matter.

mod item;
mod json;
mod list;
mod yaml;

use std::ops::ControlFlow;

use super::{buffer::Buffer, input::Input, sink::Sink};
use crate::model::Observation;

/// Reads the document that comes next. If it is no object or list of them, nothing is taken.
pub fn read_document(buffer: &mut Buffer, sink: &mut Sink) -> bool {
    json::read(buffer, sink) || yaml::read(buffer, sink)
}

/// How many of these pasted lines are one document, and what it holds.
pub fn embedded(
    lines: &[&str],
    first_number: u64,
    input: &Input,
) -> Option<(usize, Vec<Observation>)> {
    let count = json::pasted_length(lines).or_else(|| yaml::pasted_length(lines))?;
    let margin = &lines[0][..lines[0].len() - lines[0].trim_start().len()];
    let lines = lines[..count].iter().map(|line| line.strip_prefix(margin).unwrap_or(line));
    let text = lines.collect::<Vec<_>>().join("\n");
    let mut found = Vec::new();
    let mut collect = |observation| {
        found.push(observation);
        ControlFlow::Continue(())
    };
    let mut buffer = Buffer::of(text.into(), first_number);
    read_document(&mut buffer, &mut Sink::new(input, &mut collect));
    Some((count, found))
}
