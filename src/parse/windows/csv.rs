//! Events as CSV, from Event Viewer (by position) or PowerShell's Export-Csv (by name).

use csv::{ReaderBuilder, StringRecord};

use super::{
    date::Date,
    event::{Event, level},
};
use crate::{model::SkipCause, parse::sink::Sink};

const DATE_TITLES: &[&str] = &["TimeCreated", "TimeGenerated", "TimeWritten"];

struct Columns {
    level: Option<usize>,
    date: usize,
    source: Option<usize>,
    id: Option<usize>,
    host: Option<usize>,
    message: usize,
}

impl Columns {
    const EVENT_VIEWER: Self =
        Self { level: Some(0), date: 1, source: Some(2), id: Some(3), host: None, message: 5 };

    fn named(header: &StringRecord) -> Option<Self> {
        let find = |names: &[&str]| {
            names.iter().find_map(|name| header.iter().position(|title| title == *name))
        };
        Some(Self {
            level: find(&["Level", "LevelDisplayName", "EntryType"]),
            date: find(DATE_TITLES)?,
            source: find(&["ProviderName", "Source"]),
            id: find(&["Id", "EventID", "InstanceId"]),
            host: find(&["MachineName"]),
            message: find(&["Message", "ReplacementStrings"])?,
        })
    }

    fn event(&self, row: &StringRecord) -> Option<Event> {
        let cell = |column: Option<usize>| row.get(column?).map(str::to_owned);
        Some(Event {
            number: row.position()?.line(),
            date: Some(Date::leading(row.get(self.date)?)?.0),
            level: cell(self.level).as_deref().and_then(level),
            source: cell(self.source).unwrap_or_default(),
            id: cell(self.id).unwrap_or_default(),
            host: cell(self.host),
            message: row.get(self.message).unwrap_or_default().to_owned(),
        })
    }
}

fn rows(text: &str, delimiter: u8) -> impl Iterator<Item = StringRecord> {
    let mut reader = ReaderBuilder::new();
    reader.has_headers(false).flexible(true).delimiter(delimiter);
    // The text is UTF-8 and rows may have any length, which leaves no way for one to fail.
    reader.from_reader(text.as_bytes()).into_records().flatten()
}

/// The delimiter, the columns, and how many rows come before the first event.
fn layout(text: &str) -> Option<(u8, Columns, usize)> {
    // Every file of a bundle is asked, and a CSV reader is slow to set up. Without a header that
    // names the date, one of the first two rows must have the four cells up to an event's id.
    let names_date = DATE_TITLES.iter().any(|title| text.contains(title));
    let may_fit = |&delimiter: &u8| {
        let mut lines = text.split(['\r', '\n']).filter(|line| !line.is_empty()).take(2);
        names_date || lines.any(|line| line.bytes().filter(|&it| it == delimiter).count() >= 3)
    };
    [b',', b';', b'\t'].into_iter().filter(may_fit).find_map(|delimiter| {
        rows(text, delimiter).take(4).enumerate().find_map(|(index, row)| {
            let is_event = |event: Event| event.id.parse::<u32>().is_ok() && event.level.is_some();
            match Columns::named(&row) {
                Some(columns) => Some((delimiter, columns, index + 1)),
                None if delimiter == b'\t' || index > 1 => None,
                None => Columns::EVENT_VIEWER.event(&row).is_some_and(is_event).then_some((
                    delimiter,
                    Columns::EVENT_VIEWER,
                    index,
                )),
            }
        })
    })
}

pub fn is_export(head: &str) -> bool {
    layout(head).is_some()
}

pub fn read(text: &str, sink: &mut Sink) -> Vec<Event> {
    let Some((delimiter, columns, preamble)) = layout(text) else { return Vec::new() };
    let mut events = Vec::new();
    for row in rows(text, delimiter).skip(preamble).filter(|row| !row.as_slice().trim().is_empty())
    {
        // A row without a date is kept as it is, in case it is a message that lost its quotes.
        let number = row.position().map_or(0, csv::Position::line);
        let loose = || Event {
            number,
            message: row.iter().collect::<Vec<_>>().join(" "),
            ..Event::default()
        };
        events.push(columns.event(&row).unwrap_or_else(loose));
    }
    if let Some(first) = events.iter().find(|event| event.date.is_none()) {
        sink.skipped(
            SkipCause::ReadAsText,
            format!(
                "line {} is not an event with a date, and was read as plain text",
                first.number
            ),
        );
    }
    events
}
