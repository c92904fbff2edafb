//! Events from PowerShell's ConvertTo-Json: an array of them, or just one.

use serde_json::Value as Json;

use super::{
    date::Date,
    event::{Event, level},
};
use crate::{model::SkipCause, parse::sink::Sink};

pub fn is_export(head: &str) -> bool {
    let has = |keys: &[&str]| keys.iter().any(|key| head.contains(&format!("\"{key}\":")));
    head.trim_start().starts_with(['[', '{'])
        && has(&["TimeCreated", "TimeGenerated", "Qualifiers", "EntryType"])
        && has(&["ProviderName", "Message", "MachineName"])
}

pub fn read(text: &str, sink: &mut Sink) -> Vec<Event> {
    let (mut events, mut rest, mut number) = (Vec::new(), text, 1);
    let lines_in = |text: &str| text.matches('\n').count() as u64;
    while let Some(start) = rest.find('{') {
        number += lines_in(&rest[..start]);
        let mut values = serde_json::Deserializer::from_str(&rest[start..]).into_iter::<Json>();
        let Some(Ok(json)) = values.next() else {
            sink.skipped(SkipCause::Damaged, format!("its events break off at line {number}"));
            break;
        };
        events.push(event(&json, number));
        let (read, after) = rest[start..].split_at(values.byte_offset());
        (number, rest) = (number + lines_in(read), after);
    }
    events
}

fn event(json: &Json, number: u64) -> Event {
    let text = |value: &Json| match value {
        Json::String(text) => Some(text.clone()),
        Json::Number(number) => Some(number.to_string()),
        // A date with PowerShell's extra properties, or one of an event's properties.
        other => other["value"].as_str().or(other["Value"].as_str()).map(str::to_owned),
    };
    let field = |keys: &[&str]| keys.iter().find_map(|key| text(&json[key]));
    // Get-EventLog numbers its levels in another way than Get-WinEvent.
    let entry_type = field(&["EntryType"]).map(|kind| match kind.as_str() {
        "1" => "Error".into(),
        "2" => "Warning".into(),
        _ => kind,
    });
    let values = ["Properties", "ReplacementStrings"]
        .iter()
        .filter_map(|key| json[key].as_array())
        .flatten();
    Event {
        number,
        date: field(&["TimeCreated", "TimeGenerated"])
            .and_then(|date| Some(Date::leading(&date)?.0)),
        level: field(&["Level", "LevelDisplayName"]).or(entry_type).as_deref().and_then(level),
        source: field(&["ProviderName", "Source"]).unwrap_or_default(),
        id: field(&["Id", "EventID"]).unwrap_or_default(),
        host: field(&["MachineName"]),
        message: field(&["Message"])
            .unwrap_or_else(|| values.filter_map(text).collect::<Vec<_>>().join(" ")),
    }
}
