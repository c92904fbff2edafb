//! One object's text, and what is reported of it.

use std::sync::{Arc, atomic::Ordering};

use bytes::Bytes;
use memchr::memmem;
use serde::Deserialize;
use serde_json::Value as Json;

use super::{kind::SelfLink, reshape};
use crate::{
    model::{
        ApiEvent, Body, Detail, Event, Evidence, Kind, Object, Observation, SkipCause, lossy_text,
    },
    parse::sink::Sink,
};

/// How much of the objects' own text is kept for display, over all inputs that share their settings.
const MAX_ORIGINAL_BYTES: usize = 24 << 20;
/// A longer value of a ConfigMap is a CA bundle, a dashboard or the like. It is only ever shown.
const LONGEST_USED_VALUE: usize = 32 << 10;

/// JSON in the API's shape, with a name.
pub struct Item {
    json: Bytes,
    head: Head,
    /// As it was written.
    original: Bytes,
    pub number: u64,
}

/// Why some text is no item.
pub enum Unread {
    /// The format's name, and the parser's words.
    Invalid(String),
    Nameless,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Head {
    kind: Option<String>,
    api_version: Option<String>,
    metadata: Option<Identity>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Identity {
    name: Option<String>,
    namespace: Option<String>,
    self_link: Option<String>,
}

impl Head {
    fn of(json: &[u8]) -> Result<Self, Unread> {
        let head: Self = serde_json::from_slice(json).map_err(|error| {
            if error.is_data() {
                Unread::Nameless
            } else {
                Unread::Invalid(format!("JSON: {error}"))
            }
        })?;
        let is_named = head.metadata.as_ref().is_some_and(|it| it.name.is_some());
        if is_named { Ok(head) } else { Err(Unread::Nameless) }
    }
}

impl Item {
    pub fn new(json: Bytes, original: Bytes, number: u64) -> Result<Self, Unread> {
        let (head, json) = match Head::of(&json) {
            Err(Unread::Nameless) => {
                let json = reshape::to_api_shape(&json).ok_or(Unread::Nameless)?;
                (Head::of(&json)?, json.into())
            }
            head => (head?, json),
        };
        Ok(Self { json, head, original, number })
    }

    pub fn json(&self) -> &[u8] {
        &self.json
    }

    pub fn size(&self) -> usize {
        self.json.len()
    }

    pub fn namespace(&self) -> &str {
        self.head.metadata.as_ref().and_then(|it| it.namespace.as_deref()).unwrap_or_default()
    }

    pub fn states_kind(&self) -> bool {
        self.head.kind.as_ref().is_some_and(|kind| !kind.is_empty())
    }

    /// By its own word, or else its list's, its `selfLink`, or the caller's hint.
    pub fn kind_given(&self, of_list: Option<Kind>, hint: Option<Kind>) -> Option<Kind> {
        let Head { kind, api_version, metadata } = &self.head;
        if self.states_kind() {
            return Kind::from_api(api_version.as_deref().unwrap_or_default(), kind.as_ref()?);
        }
        let linked = || SelfLink::parse(metadata.as_ref()?.self_link.as_ref()?)?.kind();
        // Of two that are equal, the hint has the capitals that a link lacks.
        of_list.or_else(|| linked().filter(|kind| Some(*kind) != hint)).or(hint)
    }

    /// False if it could not be read, which is then reported.
    pub fn report(&self, kind: Kind, sink: &mut Sink) -> bool {
        let observation = self.read(kind, &self.json, sink).or_else(|error| {
            let mut json = serde_json::from_slice(&self.json).map_err(|_| error)?;
            tidy(&mut json);
            self.read(kind, &serde_json::to_vec(&json)?, sink)
        });
        match observation {
            Ok(observation) => {
                sink.send(observation);
                true
            }
            Err(error) => {
                let detail =
                    if kind == Kind::Secret { String::new() } else { format!(": {error}") };
                sink.skipped(
                    SkipCause::Damaged,
                    format!("the {} at line {} can't be read{detail}", kind.name(), self.number),
                );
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
        // A manifest that no server has seen lacks its status and its defaults. A server gives these
        // kinds a status from the start, so without one the text was cut short.
        let is_stored = !object.meta.uid.is_empty() || object.meta.creation_timestamp.is_some();
        let has_status =
            kind.is_workload() || matches!(kind, Kind::Pod | Kind::Node | Kind::Service);
        if (!is_stored || has_status) && memmem::find(json, b"\"status\"").is_none() {
            object.detail = Detail::Described;
        }
        if let (Body::ConfigMap(map), true) =
            (&mut object.body, sink.input.settings.drops_originals)
        {
            let files = map.data.values_mut().filter(|value| value.len() > LONGEST_USED_VALUE);
            files.for_each(|value| *value = String::new());
        }
        let kept = &sink.input.settings.original_bytes;
        // Helm's record of a release holds its values. Healthy custom resources, CRDs above all,
        // would leave no room for the pods' text.
        let is_secret = kind == Kind::Secret || object.helm_revision().is_some();
        let is_shown = kind.is_built_in() || object.resource_health().needs_attention();
        let is_wanted = is_shown && !is_secret && !sink.input.settings.drops_originals;
        if is_wanted && kept.load(Ordering::Relaxed) < MAX_ORIGINAL_BYTES {
            kept.fetch_add(self.original.len(), Ordering::Relaxed);
            object.original = Some(unindented(&lossy_text(&self.original)).into());
        }
        Ok(Observation::Object { object: Arc::new(object), at: None })
    }
}

/// The API takes `null` for any field and `2.0` for a count, where the model wants neither.
fn tidy(json: &mut Json) {
    match json {
        Json::Array(items) => items.iter_mut().for_each(tidy),
        Json::Object(fields) => {
            fields.retain(|_, value| !value.is_null());
            fields.values_mut().for_each(tidy);
        }
        Json::Number(number) if number.is_f64() => {
            if let Some(whole) = number.as_f64().filter(|it| it.fract() == 0.0) {
                *json = (whole as i64).into();
            }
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
