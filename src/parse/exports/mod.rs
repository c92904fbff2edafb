//! Exports from log stores and collectors. Each record goes to the log of the pod that wrote it.
//!
//! `json`, `yaml`, `csv` and `lines` find the records of one format. `record` reads a record by the names in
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
mod yaml;

use output::{Output, Records};

use super::{buffer::Buffer, encoding, sink::Sink};

/// A title, a prompt, a code fence or Excel's `sep=` may come before an export. CRLF counts twice.
const MOST_LINES_ABOVE: usize = 12;

enum Format {
    Lines,
    Json(json::Layout),
    Yaml,
    Csv(csv::Header),
}

/// Reads the export that comes next. If there is none, nothing is taken.
pub fn read(buffer: &mut Buffer, sink: &mut Sink) -> bool {
    let Some((start, format)) = find(buffer.ahead()) else { return false };
    let (above, mut output) = (buffer.take(start), Output::new(sink));
    for (line, number) in encoding::to_text(&above.bytes).lines().zip(above.first_number..) {
        if !line.starts_with("sep=") {
            output.push_other(line, number);
        }
    }
    match format {
        Format::Lines => lines::read(buffer, &mut output),
        Format::Json(layout) => json::read(buffer, layout, &mut output),
        Format::Yaml => yaml::read(buffer, &mut output),
        Format::Csv(header) => csv::read(buffer, &header, &mut output),
    }
    output.finish();
    true
}

/// Where the export begins, and its format.
fn find(head: &[u8]) -> Option<(usize, Format)> {
    // A bundle has thousands of these.
    if head.strip_prefix(b"---\n").unwrap_or(head).starts_with(b"apiVersion: ") {
        return None;
    }
    let mut start = 0;
    let mut document = None;
    for line in head.split_inclusive(|byte| b"\r\n".contains(byte)).take(MOST_LINES_ABOVE) {
        if json::begins_document(&head[start..]) {
            document = Some(&head[start..]);
            break;
        } else if yaml::begins_records(&head[start..]) {
            return Some((start, Format::Yaml));
        } else if let Some(header) = csv::Header::of(line) {
            return Some((start, Format::Csv(header)));
        } else if memchr::memmem::find(line, b"kubectl ").is_some() {
            // A pasted session has more in it than the export.
            break;
        }
        start += line.len();
    }
    // A list may have a record on each line too. Without a list, a broken line costs only itself.
    let is_list = document.is_some_and(|json| json.trim_ascii_start().starts_with(b"["));
    let as_json = || Some((start, Format::Json(json::Layout::of(document?)?)));
    let as_lines = || lines::is_export(head).then_some((0, Format::Lines));
    if is_list { as_json().or_else(as_lines) } else { as_lines().or_else(as_json) }
}
