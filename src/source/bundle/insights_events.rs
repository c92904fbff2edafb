//! The events of an OpenShift Insights archive, which keeps five fields of each.

use std::{io::BufReader, sync::Arc};

use serde::Deserialize;

use super::member::Reader;
use crate::model::{Event, Evidence, Time};

#[derive(Deserialize)]
struct List {
    items: Option<Vec<Compacted>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Compacted {
    namespace: String,
    last_timestamp: Time,
    reason: String,
    message: String,
    /// Older archives have no type, and hold only warnings.
    #[serde(rename = "type")]
    kind: Option<String>,
}

pub fn read(name: &str, reader: Reader) -> serde_json::Result<Vec<Arc<Event>>> {
    let list: List = serde_json::from_reader(BufReader::new(reader))?;
    let event = |(index, item): (usize, Compacted)| {
        // Go writes the year 1 for a time that is not set.
        let last = Some(item.last_timestamp).filter(|time| *time > Time::UNIX_EPOCH);
        let mut event = Event {
            key: format!("{name}:{index}"),
            namespace: item.namespace,
            warning: item.kind.is_none_or(|kind| kind == "Warning"),
            reason: item.reason,
            message: item.message,
            count: 1,
            first: last,
            last,
            ..Event::default()
        };
        let (source, text) = (name.to_owned(), event.text());
        event.cited = Some(Evidence { source, time: last, text, ..Evidence::default() });
        Arc::new(event)
    };
    Ok(list.items.into_iter().flatten().enumerate().map(event).collect())
}
