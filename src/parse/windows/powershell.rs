//! Events as PowerShell prints them, in a table (wrapped or not) or as a list of properties.

use super::{
    date::Date,
    event::{Event, level, report},
};
use crate::parse::{log::record::Record, names::split_word, sink::Sink};

const TIMES: [&str; 3] = ["TimeCreated", "TimeGenerated", "TimeWritten"];
const MESSAGES: [&str; 2] = ["Message", "ReplacementStrings"];

/// Reports the events among the records, and gives back the other records.
pub fn take_printed_events(records: Vec<Record>, sink: &mut Sink) -> Vec<Record> {
    let mut is_event = vec![false; records.len()];
    let (mut events, mut titles, mut source) = (Vec::new(), Vec::new(), "");
    let mut index = 0;
    while let Some(record) = records.get(index) {
        let text = record.text.trim();
        if let Some(name) = text.strip_prefix("ProviderName: ") {
            source = name;
        } else if is_header(text) {
            titles = text.split_whitespace().collect();
        }
        let rest = &records[index..];
        let Some((count, mut event)) = table_row(rest, &titles).or_else(|| list_entry(rest)) else {
            index += 1;
            continue;
        };
        if event.source.is_empty() {
            source.clone_into(&mut event.source);
        }
        events.push(Event { number: record.number, ..event });
        is_event[index..index + count].fill(true);
        index += count;
    }
    report(events, sink);
    records
        .into_iter()
        .zip(is_event)
        .filter(|(_, is_event)| !is_event)
        .map(|(record, _)| record)
        .collect()
}

pub fn is_header(line: &str) -> bool {
    TIMES.contains(&split_word(line).0)
        && MESSAGES.iter().any(|title| line.trim_end().ends_with(title))
}

/// A row and the indented lines that continue its message.
fn table_row(records: &[Record], titles: &[&str]) -> Option<(usize, Event)> {
    let [_, between @ .., last] = titles else { return None };
    let (date, mut rest) = Date::leading(&records[0].text)?;
    let mut event = Event { date: Some(date), ..Event::default() };
    for title in between {
        let (cell, after) = split_word(rest);
        event.set(title, cell);
        rest = after;
    }
    let count = 1 + continuation(&records[1..]);
    event.set(last, &unwrapped(rest, &records[..count]));
    Some((count, event))
}

/// `Key : value` lines that begin with the time or, from Get-EventLog, with an index.
fn list_entry(records: &[Record]) -> Option<(usize, Event)> {
    let is_first = |(key, _): (&str, &str)| TIMES.contains(&key) || key == "Index";
    property(&records[0].text).is_some_and(is_first).then_some(())?;
    let (mut event, mut count) = (Event::default(), 0);
    while let Some((key, value)) = records.get(count).and_then(|record| property(&record.text))
        && (count == 0 || !records[0].text.starts_with(key))
    {
        let lines = &records[count..=count + continuation(&records[count + 1..])];
        event.set(key, &unwrapped(value, lines));
        count += lines.len();
    }
    (event.date.is_some() && !event.message.is_empty()).then_some((count, event))
}

fn property(line: &str) -> Option<(&str, &str)> {
    let (key, rest) = split_word(line);
    let value = rest.strip_prefix(':')?;
    line.starts_with(char::is_uppercase).then_some((key, value.trim_start()))
}

fn continuation(records: &[Record]) -> usize {
    let is_indented = |record: &Record| record.text.starts_with("    ");
    let length =
        records.iter().take_while(|record| is_indented(record) || record.text.is_empty()).count();
    records[..length].iter().rposition(is_indented).map_or(0, |last| last + 1)
}

/// PowerShell breaks after a space, which it keeps, or else inside a word that fills the column.
fn unwrapped(first: &str, records: &[Record]) -> String {
    let full = records.iter().map(|record| record.text.len()).max().unwrap_or_default();
    let (mut text, mut above) = (first.trim_start().to_owned(), first.trim_start());
    for pair in records.windows(2) {
        let is_broken = above.ends_with(' ') || pair[0].text.len() == full && !above.contains(' ');
        above = pair[1].text.trim_start();
        text.extend([if is_broken { "" } else { "\n" }, above]);
    }
    text
}

impl Event {
    fn set(&mut self, property: &str, value: &str) {
        match property {
            _ if TIMES.contains(&property) => {
                self.date = Date::leading(value).map(|(date, _)| date)
            }
            "Message" => value.clone_into(&mut self.message),
            "ReplacementStrings" if self.message.is_empty() => {
                let value = value.trim();
                let strings =
                    value.strip_prefix('{').map(|rest| rest.strip_suffix('}').unwrap_or(rest));
                strings.unwrap_or(value).clone_into(&mut self.message);
            }
            "Id" | "EventID" | "InstanceId" => value.clone_into(&mut self.id),
            "LevelDisplayName" | "EntryType" => self.level = level(value),
            "ProviderName" | "Source" => value.trim().clone_into(&mut self.source),
            "MachineName" => self.host = Some(value.trim().to_owned()),
            _ => {}
        }
    }
}
