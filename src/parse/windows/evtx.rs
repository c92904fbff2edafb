//! Windows's own binary event log. It holds each event's data, but not the sentence around it.

use std::io::Cursor;

use evtx::EvtxParser;

use super::{event::Event, xml};
use crate::{
    model::{SkipCause, counted},
    parse::{input::Error, sink::Sink},
};

pub fn is_evtx(head: &[u8]) -> bool {
    head.starts_with(b"ElfFile\0")
}

/// An event's number is its record's.
pub fn read(bytes: &[u8], sink: &mut Sink) -> Result<Vec<Event>, Error> {
    let mut parser = EvtxParser::from_read_seek(Cursor::new(bytes))
        .map_err(|error| Error::Damaged(error.to_string()))?;
    let (mut events, mut damaged) = (Vec::new(), 0_u64);
    for record in parser.records() {
        match record.ok().and_then(|record| {
            Some(Event { number: record.event_record_id, ..xml::event(&record.data)? })
        }) {
            Some(event) => events.push(event),
            None => damaged += 1,
        }
    }
    if damaged > 0 {
        sink.skipped(
            SkipCause::Damaged,
            format!("{} could not be read", counted(damaged, "damaged record")),
        );
    }
    // Newest first, as the other exports are.
    events.sort_by_key(|event| std::cmp::Reverse(event.number));
    Ok(events)
}
