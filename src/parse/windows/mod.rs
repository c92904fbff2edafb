//! Windows events in each form that they are exported in. They come out oldest first, one to a line.

mod csv;
mod date;
mod event;
mod evtx;
mod json;
mod powershell;
mod text;
mod xml;

use event::{Event, report};
pub use evtx::is_evtx;
pub use powershell::{is_header as is_table_header, take_printed_events};
pub use text::{begins_event, take_events};

use super::{buffer::Buffer, encoding, input::Error, sink::Sink};

/// An export is sorted, so all of it is held at once. Windows keeps 20 MB of each log by default.
pub const MAX_EXPORT_BYTES: usize = 256 << 20;

/// Reads the whole input if it is an export of events. Event Viewer's text is left to `take_events`.
pub fn read(buffer: &mut Buffer, sink: &mut Sink) -> Result<bool, Error> {
    let head = buffer.ahead();
    let text = encoding::to_text(&head[..head.len().min(4096)]);
    type Reader = fn(&[u8], &mut Sink) -> Result<Vec<Event>, Error>;
    let read: Reader = match () {
        _ if is_evtx(head) => evtx::read,
        _ if xml::is_export(&text) => |bytes, sink| Ok(xml::read(&encoding::to_text(bytes), sink)),
        _ if json::is_export(&text) => {
            |bytes, sink| Ok(json::read(&encoding::to_text(bytes), sink))
        }
        _ if csv::is_export(&text) => |bytes, sink| Ok(csv::read(&encoding::to_text(bytes), sink)),
        _ => return Ok(false),
    };
    let too_large =
        Error::TooLarge { what: "an export of Windows events", limit: MAX_EXPORT_BYTES };
    let events = read(&buffer.take_all(MAX_EXPORT_BYTES).ok_or(too_large)?.bytes, sink)?;
    report(events, sink);
    Ok(true)
}
