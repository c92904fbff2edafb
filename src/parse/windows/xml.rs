//! Events as XML, from Event Viewer or wevtutil.

use quick_xml::{
    Reader, XmlVersion,
    escape::unescape,
    events::{BytesStart, Event as Xml},
};

use super::{
    date::Date,
    event::{Event, level},
};
use crate::{model::SkipCause, parse::sink::Sink};

pub fn is_export(head: &str) -> bool {
    head.trim_start().starts_with('<') && head.contains("<Event") && head.contains("<System>")
}

pub fn read(text: &str, sink: &mut Sink) -> Vec<Event> {
    let (mut events, mut damaged, mut number, mut at) = (Vec::new(), Vec::new(), 1, 0);
    let is_event =
        |start: &usize| text[start + "<Event".len()..].starts_with([' ', '>', '\r', '\n']);
    let starts: Vec<_> =
        text.match_indices("<Event").map(|(start, _)| start).filter(is_event).collect();
    for (&start, end) in starts.iter().zip(starts.iter().skip(1).copied().chain([text.len()])) {
        number += text[at..start].matches('\n').count() as u64;
        at = start;
        match event(&text[start..end]) {
            Some(event) => events.push(Event { number, ..event }),
            None => damaged.push(number),
        }
    }
    if let Some(first) = damaged.first() {
        sink.skipped(
            SkipCause::Damaged,
            format!("{} of its events can't be read, the first at line {first}", damaged.len()),
        );
    }
    events
}

fn attribute(element: &BytesStart, name: &str) -> Option<String> {
    let attribute = element.try_get_attribute(name).ok()??;
    Some(attribute.normalized_value(XmlVersion::Implicit1_0).ok()?.into_owned())
}

/// Reads the `<Event>` that `text` begins with.
pub fn event(text: &str) -> Option<Event> {
    let mut reader = Reader::from_str(text);
    reader.config_mut().expand_empty_elements = true;
    let (mut event, mut data, mut content) = (Event::default(), Vec::new(), String::new());
    let (mut is_in_data, mut data_name) = (false, None);
    loop {
        match reader.read_event().ok()? {
            Xml::Start(element) => {
                content.clear();
                data_name = attribute(&element, "Name").filter(|name| !name.starts_with("param"));
                match element.local_name().as_ref() {
                    "Provider" if event.source.is_empty() => {
                        event.source = data_name.take().unwrap_or_default()
                    }
                    "TimeCreated" => {
                        event.date = attribute(&element, "SystemTime")
                            .and_then(|time| Some(Date::leading(&time)?.0))
                    }
                    "EventData" | "UserData" => is_in_data = true,
                    _ => {}
                }
            }
            Xml::Text(text) => content.push_str(&text),
            Xml::CData(text) => content.push_str(&text),
            Xml::GeneralRef(name) => content.push_str(&unescape(&format!("&{};", &*name)).ok()?),
            Xml::End(element) => {
                let content = std::mem::take(&mut content);
                match element.local_name().as_ref() {
                    "Event" => break,
                    "EventData" | "UserData" => is_in_data = false,
                    "Binary" => {}
                    _ if content.trim().is_empty() => {}
                    _ if is_in_data => data.push(
                        data_name
                            .take()
                            .map_or(content.clone(), |name| format!("{name}={content}")),
                    ),
                    "EventID" => event.id = content,
                    "Level" => event.level = event.level.or(level(&content)),
                    "Computer" => event.host = Some(content),
                    "Message" => event.message = content,
                    _ => {}
                }
            }
            Xml::Eof => return None,
            _ => {}
        }
    }
    if event.message.is_empty() {
        event.message = data.join(" ");
    }
    Some(event)
}
