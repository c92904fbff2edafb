//! Turns the fields of one record into its source, its time and its text.

use serde::Deserialize;
use serde_json::Value;

use super::{
    fields::{Field, Fields, Object},
    source::Source,
    time,
};
use crate::{
    model::{ApiEvent, Event, Level},
    parse::time::Stamp,
};

/// The most that one record may take. A file, or a line of JSON that lists many, may be any size.
pub const MAX_RECORD_BYTES: usize = 32 << 20;
/// A store's record may hold a collector's, and that one a runtime's.
const MOST_NESTED: usize = 3;

/// What a collector adds to a structured line when it merges the two.
const COLLECTOR_KEYS: &[&str] = &["kubernetes", "docker", "stream", "_p", "logtag", "tags"];

#[derive(Debug, Default)]
pub struct Record {
    pub source: Source,
    pub time: Option<Stamp>,
    /// A time that is there, but in no form that klaxon knows.
    pub bad_time: Option<String>,
    pub level: Option<Level>,
    /// It may have several lines.
    pub text: String,
    /// Some stores keep the cluster's events among the logs.
    pub event: Option<Box<Event>>,
}

impl Record {
    /// `None` if nothing shows that a store or a collector wrote it. A program's own line may well
    /// have a time, a message and a pod.
    pub fn of_json(object: &Object) -> Option<Self> {
        Self::recognize(object, 0)
    }

    /// A row of a table. Its columns were chosen by the one who exported it.
    pub fn of_row(row: &Object) -> Self {
        Self::read(row, &Fields::of(row), true, 0)
    }

    /// A message whose source and time were written beside it.
    pub fn of_message(text: &str, source: Source, time: Option<Stamp>) -> Self {
        let mut record = Self { source, time, ..Self::default() };
        record.take_text(text, 0);
        record
    }

    fn recognize(object: &Object, depth: usize) -> Option<Self> {
        let stored = stored_document(object);
        let body = stored.unwrap_or(object);
        let fields = Fields::of(body);
        let has = |key| body.contains_key(key);
        let is_runtime_line = body.get("log").is_some_and(Value::is_string)
            && matches!(body.get("stream").and_then(Value::as_str), Some("stdout" | "stderr"));
        // Promtail's `pack` stage moves labels into the line.
        let plain = is_runtime_line || has("_entry");
        // A program may follow OpenTelemetry's names for a pod that it only talks about.
        let has_pod_metadata = fields.has_qualified(Field::Pod)
            && body.keys().any(|key| key.starts_with("kubernetes") || key.starts_with("resource"));
        // The journal's own JSON has a reader of its own.
        let is_of_journal = fields.has_qualified(Field::Unit)
            && [Field::Host, Field::Message]
                .iter()
                .all(|field| fields.all(*field).next().is_some())
            && (depth > 0 || !has("__REALTIME_TIMESTAMP"));
        let is_export = stored.is_some()
            || has_pod_metadata
            || is_of_journal
            || is_loki_row(body)
            || fields.has_qualified(Field::Path) && fields.all(Field::Message).next().is_some()
|| [Field::Message, Field::Other, Field::Labels]
                .into_iter()
                .any(|field| fields.has_qualified(field))
            // HashiCorp's programs also write `@message`, but always with `@level`.
            || has("@message") && !has("@level")
            || is_runtime_line && (depth > 0 || Source::of(&fields, true).pod.is_some());
        is_export.then(|| Self::read(body, &fields, plain, depth))
    }

    fn read(body: &Object, fields: &Fields, plain: bool, depth: usize) -> Self {
        let labels = fields.all(Field::Labels).map(Source::of_labels);
        let source = labels.fold(Source::of(fields, plain), |source, other| source.or(&other));
        let mut record = Self { source, level: level(body, fields), ..Self::default() };
        // Grafana writes the browser's local time beside an exact one.
        let times = fields.all(Field::Time).filter_map(time::of_value);
        record.time = times.min_by_key(|stamp| stamp.offset.is_none());
        if record.time.is_none() {
            let written = fields.all(Field::Time).find(|value| !value.is_null());
            record.bad_time = written.map(Value::to_string);
        }
        match message(body, fields) {
            Some(Value::String(text)) => {
                record.take_text(text, depth);
                record.append_errors(fields);
            }
            Some(Value::Object(payload)) => record.take_payload(payload, depth),
            _ => {
                let mut own = body.clone();
                own.retain(|key, _| !COLLECTOR_KEYS.contains(&key.as_str()));
                record.text = Value::Object(own).to_string();
            }
        }
        record
    }

    fn take_text(&mut self, text: &str, depth: usize) {
        let object = text.starts_with('{').then(|| serde_json::from_str(text).ok()).flatten();
        if !object.is_some_and(|object| self.take_nested(&object, depth)) {
            self.text = text.to_owned();
        }
    }

    fn take_payload(&mut self, payload: &Object, depth: usize) {
        // Google's agent takes a klog line apart, and keeps a journal's fields.
        let is_bare = payload.keys().all(|key| matches!(key.as_str(), "message" | "pid"));
        let message = payload.get("MESSAGE").or(payload.get("message").filter(|_| is_bare));
        if let Some(message) = message.and_then(Value::as_str) {
            self.take_text(message, depth);
        } else if !self.take_nested(payload, depth) {
            self.text = Value::Object(payload.clone()).to_string();
        }
    }

    /// False if the object is just a program's structured line.
    fn take_nested(&mut self, object: &Object, depth: usize) -> bool {
        // A container that prints a record, as a collector may, is still the one that said it.
        let is_known = self.source.pod.is_some() && self.source.container.is_some();
        if !is_known && let Some(event) = event(object) {
            self.event = Some(Box::new(event));
            return true;
        }
        let inner = (depth < MOST_NESTED).then(|| Self::recognize(object, depth + 1)).flatten();
        let Some(inner) = inner.filter(|inner| {
            !is_known || inner.source.pod.is_none() || inner.source.pod == self.source.pod
        }) else {
            return false;
        };
        // The inner time is nearer to when the line was written, and often finer.
        let time =
            [inner.time, self.time].into_iter().flatten().min_by_key(|it| it.offset.is_none());
        *self = Self {
            source: inner.source.or(&self.source),
            time,
            bad_time: self.bad_time.take().or(inner.bad_time).filter(|_| time.is_none()),
            level: inner.level.or(self.level),
            ..inner
        };
        true
    }

    fn append_errors(&mut self, fields: &Fields) {
        for error in fields.all(Field::Error).filter_map(Value::as_str) {
            // A message that is still the whole line has it already, perhaps with escapes.
            if !self.text.starts_with('{') && !self.text.contains(error) {
                self.text = format!("{}: {error}", self.text.trim_end());
            }
        }
    }
}

/// `None` if the program's line was merged into the record, so that no one field holds it.
fn message<'a>(body: &Object, fields: &Fields<'a>) -> Option<&'a Value> {
    let is = |key, value| body.get(key).is_some_and(|own| std::ptr::eq(own, value));
    // In Elastic's schema `log` is an object that describes the file.
    let messages =
        fields.all(Field::Message).filter(|it| it.is_string() || it.is_object() && !is("log", *it));
    // Beside another message, `line` is a place in the program's source.
    let best = messages.min_by_key(|it| is("line", *it))?;
    (!is("msg", best)).then_some(best)
}

/// The document inside a search hit, or the log inside a reply of Datadog's API.
fn stored_document(object: &Object) -> Option<&Object> {
    let inside = |key| object.get(key)?.as_object();
    let of_datadog = |log: &&Object| {
        log.contains_key("timestamp")
            && ["tags", "service"].iter().any(|key| log.contains_key(*key))
    };
    inside("_source")
        .or_else(|| inside("fields").filter(|_| object.contains_key("_index")))
        .or_else(|| {
            object.get("id").and(inside("attributes").or(inside("content"))).filter(of_datadog)
        })
}

/// As Grafana and logcli write it. A program's `line` is a number, and has a message beside it.
fn is_loki_row(object: &Object) -> bool {
    object.get("line").is_some_and(Value::is_string)
        && object.contains_key("timestamp")
        && object
            .keys()
            .all(|key| ["line", "timestamp", "date", "fields", "labels"].contains(&&**key))
}

fn level(body: &Object, fields: &Fields) -> Option<Level> {
    // Google calls all of stderr an error, unless its agent found a klog header there.
    let log_name = body.get("logName").and_then(Value::as_str);
    let has_header = body.keys().any(|key| key.starts_with("sourceLocation"));
    let is_default = body.contains_key("severity")
        && log_name.is_none_or(|name| name.ends_with("stderr"))
        && !has_header;
    let level = fields.texts(Field::Level, true).find_map(Level::from_word);
    level.filter(|level| !(is_default && *level == Level::Error))
}

fn event(object: &Object) -> Option<Event> {
    let is_event = object.get("kind")? == "Event" && object.contains_key("involvedObject");
    is_event.then(|| ApiEvent::deserialize(object).ok().map(Event::from))?
}
