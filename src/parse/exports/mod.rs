//! Exports from log stores and collectors. Each record goes to the log of the pod that wrote it.
//!
//! `json`, `csv` and `lines` find the records of one format. `record` reads a record by the names in
//! `fields`, and `output` sends the records on in order.

mod csv;
mod fields;
mod json;
mod lines;
mod output;
mod record;
mod sort;
mod source;
mod time;

use output::Output;

use super::{buffer::Buffer, sink::Sink};

/// The most that one record may take. A file, or a line of JSON that lists many, may be any size.
const MAX_RECORD_BYTES: usize = 32 << 20;

/// Reads the export that comes next. If there is none, nothing is taken.
pub fn read(buffer: &mut Buffer, sink: &mut Sink) -> bool {
    let head = buffer.ahead();
    type Reader = Box<dyn FnOnce(&mut Buffer, &mut Output)>;
    let read: Reader = if lines::is_export(head) {
        Box::new(lines::read)
    } else if let Some(layout) = json::Layout::of(head) {
        Box::new(move |buffer, output| json::read(buffer, layout, output))
    } else if let Some(header) = csv::Header::find(head) {
        Box::new(move |buffer, output| csv::read(buffer, &header, output))
    } else {
        return false;
    };
    let mut output = Output::new(sink);
    read(buffer, &mut output);
    output.finish();
    true
}
