//! Events as Event Viewer saves them to text, with the tabs or without.

use super::{
    date::Date,
    event::{Event, level, report},
};
use crate::parse::{
    log::record::{Record, is_fence},
    names::{offset_in, split_word},
    sink::Sink,
};

const QUOTES: [char; 3] = ['"', '“', '”'];
/// The category of an event that has none.
const NO_CATEGORY: &[&str] =
    &["None", "无", "無", "なし", "없음", "Keine", "Aucun", "Ninguno", "Отсутствует"];

/// `LEVEL DATE TIME SOURCE ID CATEGORY MESSAGE`. The message may go on below if it is quoted.
fn first_line(line: &str) -> Option<(Event, &str)> {
    let (name, rest) = split_word(line);
    let (date, rest) = Date::leading(rest)?;
    let (source, id, message) = match rest
        .strip_prefix('\t')
        .map(|cells| cells.splitn(4, '\t').collect::<Vec<_>>())
        .as_deref()
    {
        Some(&[source, id, _, message]) => (source, id, message),
        Some(&[source, id, _]) => (source, id, ""),
        _ => level(name).and_then(|_| without_tabs(rest))?,
    };
    id.parse::<u32>().ok()?;
    let event = Event {
        date: Some(date),
        level: level(name),
        source: source.trim().into(),
        id: id.into(),
        ..Event::default()
    };
    Some((event, message))
}

fn without_tabs(cells: &str) -> Option<(&str, &str, &str)> {
    let id =
        cells.split_ascii_whitespace().take(6).skip(1).find(|word| word.parse::<u32>().is_ok())?;
    let (source, rest) = cells.split_at(offset_in(cells, id));
    let (category, message) = split_word(&rest[id.len()..]);
    if NO_CATEGORY.contains(&category) || category.starts_with('(') {
        return Some((source, id, message));
    }
    // A category of several words ends only where a quoted message begins.
    let start = message.find(QUOTES).filter(|start| *start < 40)?;
    Some((source, id, &message[start..]))
}

pub fn begins_event(line: &str) -> bool {
    first_line(line).is_some()
}

/// Reports the events among the records, and gives back the other records.
pub fn take_events(records: Vec<Record>, sink: &mut Sink) -> Vec<Record> {
    let (mut events, mut others) = (Vec::new(), Vec::new());
    let mut records = records.into_iter().peekable();
    while let Some(record) = records.next() {
        let Some((mut event, message)) = first_line(&record.text) else {
            others.push(record);
            continue;
        };
        event.number = record.number;
        event.message = message.strip_prefix(QUOTES).unwrap_or(message).to_owned();
        if message.starts_with(QUOTES) {
            while !is_closed(&event.message)
                && let Some(next) =
                    records.next_if(|next| !begins_event(&next.text) && !is_fence(&next.text))
            {
                event.message.extend(["\n", &next.text]);
            }
            if is_closed(&event.message) {
                event.message.truncate(event.message.trim_end().len());
                event.message.pop();
            }
            event.message = event.message.replace("\"\"", "\"");
        }
        events.push(event);
    }
    report(events, sink);
    others
}

/// Quotes inside the message are doubled, so an odd number of them ends it.
fn is_closed(message: &str) -> bool {
    let last_line = message.rsplit('\n').next().unwrap_or_default().trim_end();
    last_line.chars().rev().take_while(|c| QUOTES.contains(c)).count() % 2 == 1
}
