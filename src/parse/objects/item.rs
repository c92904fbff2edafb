//! One object's text, and what is reported of it.

use std::sync::{Arc, atomic::Ordering};

use bytes::Bytes;
use memchr::memmem;
use serde::Deserialize;
use serde_json::Value as Json;

use crate::{
    model::{
        ApiEvent, Detail, Event, Evidence, Kind, Line, Object, Observation, Origin, SkipCause,
        one_line,
    },
    parse::sink::Sink,
};

/// How much of the objects' own text is kept for display, over all inputs that share their settings.
const MAX_ORIGINAL_BYTES: usize = 24 << 20;

pub struct Item {
    pub json: Bytes,
    /// As it was written.
    pub original: Bytes,
    pub number: u64,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Head {
    pub kind: Option<String>,
    api_version: Option<String>,
    metadata: Name,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Name {
    name: Option<String>,
}

impl Head {
    pub fn of(json: &[u8]) -> Self {
        serde_json::from_slice(json).unwrap_or_default()
    }

    pub fn is_named(&self) -> bool {
        self.metadata.name.is_some()
    }
}

impl Item {
    /// `Pod`, or `Certificate.cert-manager.io`.
    pub fn own_kind(&self) -> Option<String> {
        let Head { kind, api_version, .. } = Head::of(&self.json);
        let name = kind.filter(|kind| !kind.is_empty())?;
        Some(Kind::from_api(&api_version.unwrap_or_default(), &name).map_or(name, String::from))
    }

    /// For a list that was cut off before it named its kind.
    pub fn kind_by_fields(&self) -> Option<Kind> {
        let telling = [
            ("\"involvedObject\"", Kind::Event),
            ("\"qosClass\"", Kind::Pod),
            ("\"nodeInfo\"", Kind::Node),
            ("\"clusterIP\"", Kind::Service),
            ("\"numberReady\"", Kind::DaemonSet),
            ("\"progressDeadlineSeconds\"", Kind::Deployment),
            ("\"podManagementPolicy\"", Kind::StatefulSet),
            ("\"fullyLabeledReplicas\"", Kind::ReplicaSet),
        ];
        let has = |field: &str| memmem::find(&self.json, field.as_bytes()).is_some();
        telling.into_iter().find(|(field, _)| has(field)).map(|(_, kind)| kind)
    }

    /// False if it could not be read, which is then reported.
    pub fn report(&self, kind: &str, sink: &mut Sink) -> bool {
        let Ok(known) = Kind::try_from(kind.to_owned()) else {
            self.report_messages(kind, sink);
            return true;
        };
        // The API takes `null` for any field, where the model wants it left out.
        let observation = self.read(known, &self.json, sink).or_else(|error| {
            let mut json = serde_json::from_slice(&self.json).map_err(|_| error)?;
            remove_nulls(&mut json);
            self.read(known, &serde_json::to_vec(&json)?, sink)
        });
        match observation {
            Ok(observation) => {
                sink.send(observation);
                true
            }
            Err(error) => {
                let detail =
                    if known == Kind::Secret { String::new() } else { format!(": {error}") };
                sink.skipped(
                    SkipCause::Damaged,
                    format!("the {kind} at line {} can't be read{detail}", self.number),
                );
                self.report_messages(kind, sink);
                false
            }
        }
    }

    fn read(&self, kind: Kind, json: &[u8], sink: &Sink) -> serde_json::Result<Observation> {
        if kind == Kind::Event {
            let mut event = Event::from(serde_json::from_slice::<ApiEvent>(json)?);
            let (source, line) = (sink.input.name.clone(), Some(self.number));
            event.cited = Some(Evidence {
                source,
                line,
                time: event.last,
                text: event.text(),
                ..Evidence::default()
            });
            return Ok(Observation::Event(Arc::new(event)));
        }
        let mut object = Object::from_slice(kind, json)?;
        // A manifest that no server has seen lacks its status and its defaults.
        let is_stored = !object.meta.uid.is_empty() || object.meta.creation_timestamp.is_some();
        if !is_stored && memmem::find(json, b"\"status\"").is_none() {
            object.detail = Detail::Described;
        }
        let kept = &sink.input.settings.original_bytes;
        if kind != Kind::Secret && kept.load(Ordering::Relaxed) < MAX_ORIGINAL_BYTES {
            kept.fetch_add(self.original.len(), Ordering::Relaxed);
            object.original = Some(unindented(&String::from_utf8_lossy(&self.original)).into());
        }
        Ok(Observation::Object { object: Arc::new(object), at: None })
    }

    /// Of any other kind, what its status says goes to the text stream, to be matched there.
    fn report_messages(&self, kind: &str, sink: &mut Sink) {
        let Ok(json) = serde_json::from_slice::<Json>(&self.json) else { return };
        let name = json["metadata"]["name"].as_str().unwrap_or_default();
        let mut messages = Vec::new();
        collect_messages(&json["status"], &mut messages);
        let line = |message| Line {
            number: self.number,
            text: format!("{}/{name}: {message}", kind.to_ascii_lowercase()),
            ..Line::default()
        };
        sink.lines(Origin::Text, &messages.into_iter().map(line).collect::<Vec<_>>());
    }
}

fn collect_messages(status: &Json, messages: &mut Vec<String>) {
    match status {
        Json::Array(items) => items.iter().for_each(|item| collect_messages(item, messages)),
        Json::Object(fields) => {
            let text =
                |key: &str| fields.get(key).and_then(Json::as_str).filter(|text| !text.is_empty());
            let is_message = |key: &&String| {
                let key = key.to_ascii_lowercase();
                key.ends_with("message") || key.ends_with("error")
            };
            let words: Vec<_> = text("reason")
                .into_iter()
                .chain(fields.keys().filter(is_message).filter_map(|key| text(key)))
                .collect();
            if !words.is_empty() {
                let state = text("type")
                    .zip(text("status"))
                    .map(|(kind, status)| format!("{kind}={status} "));
                messages.push(state.unwrap_or_default() + &one_line(&words.join(": ")));
            }
            fields.values().for_each(|value| collect_messages(value, messages));
        }
        _ => {}
    }
}

fn remove_nulls(json: &mut Json) {
    match json {
        Json::Array(items) => items.iter_mut().for_each(remove_nulls),
        Json::Object(fields) => {
            fields.retain(|_, value| !value.is_null());
            fields.values_mut().for_each(remove_nulls);
        }
        _ => {}
    }
}

/// An item of a JSON list is indented as far as its closing brace.
fn unindented(text: &str) -> String {
    let last = text.lines().next_back().unwrap_or_default();
    let margin =
        last.strip_suffix('}').filter(|margin| margin.trim().is_empty()).unwrap_or_default();
    text.lines().flat_map(|line| [line.strip_prefix(margin).unwrap_or(line), "\n"]).collect()
}
