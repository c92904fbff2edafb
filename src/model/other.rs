//! An object of a kind that has no struct of its own. Only what its health needs is kept, and a
//! field of an unexpected type is taken to be absent: every operator has its own idea of a status.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Value as Json, value::RawValue};

use super::{health::Resource, *};

/// Some controllers put a whole build log into a message.
const LONGEST_MESSAGE: usize = 4096;
const LONGEST_WORD: usize = 256;
const MOST_CONDITIONS: usize = 256;
const MOST_VALUES: usize = 32;

/// What controllers write into a field for an error when there is none.
const NO_TEXT: &[&str] = &["", "none", "nil", "<nil>", "<none>", "null", "n/a", "no error", "ok"];

const SPEC_KEYS: &[&str] = &["replicas", "suspend", "suspended", "paused", "pause"];

api_struct! {
    pub struct Other {
        pub spec: OtherSpec,
        pub status: OtherStatus,
        #[serde(rename = "klaxon")]
        pub kept: Kept,
        // Worked out once, as a diagnosis looks at every object.
        #[serde(skip)]
        pub health: ResourceHealth,
    }

    pub struct OtherSpec {
        pub replicas: Option<i64>,
        pub suspend: bool,
        pub paused: bool,
    }

    pub struct OtherStatus {
        pub conditions: Vec<Condition>,
        pub observed_generation: Option<i64>,
        pub phase: String,
        pub state: String,
        pub health: String,
        pub ready: Option<bool>,
        pub replicas: Option<i64>,
        pub ready_replicas: Option<i64>,
        pub message: String,
        pub error: String,
        pub completion_time: Option<Time>,
    }

    /// What has no one place in the API's shape.
    pub struct Kept {
        pub spec_written: Option<Time>,
        pub status_written: Option<Time>,
        // The fields and labels that the kind's description names.
        pub fields: Vec<KeptField>,
        // A state under an unusual name, if it tells of a failure.
        pub failure: Option<KeptField>,
        pub uses: Vec<ObjectRef>,
        // Namespaces.
        pub applies_to: Vec<String>,
    }

    pub struct KeptField {
        pub path: String,
        pub text: String,
    }
}

/// The spec stays unparsed: it can be a schema of a megabyte.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Parts<'a> {
    #[serde(borrow)]
    metadata: Option<&'a RawValue>,
    #[serde(borrow)]
    spec: Option<&'a RawValue>,
    status: Json,
    klaxon: Json,
}

impl Other {
    pub fn with_conditions(conditions: Vec<Condition>) -> Box<Self> {
        Self { status: OtherStatus { conditions, ..OtherStatus::default() }, ..Self::default() }
            .into()
    }

    pub(super) fn read(
        kind: Kind,
        json: &[u8],
    ) -> serde_json::Result<(Meta, Self, Box<[FieldWrite]>)> {
        let Parts { metadata, spec, status, klaxon } = serde_json::from_slice(json)?;
        let (meta, writes) = (meta(metadata), managed_fields::ManagedFields::of_metadata(metadata));
        let description = kind.description();
        let spec = switches(spec, description);
        let mut object = Json::Null;
        (object["spec"], object["status"]) = (spec, status);
        let (spec, status) = (&object["spec"], &object["status"]);
        let is_on = |keys: [&str; 2]| keys.iter().any(|key| spec[key] == true);
        let is_whole = |path: &str| health::is_about_the_whole(path, kind.name());
        let failure = failed_state(status, "status", 1, &is_whole)
            .or_else(|| failed_state(status, "status", 1, &|_| true))
            .filter(|_| description.rules.is_empty());
        let (failure, beside) = failure.unzip();
        let mut other = Self {
            spec: OtherSpec {
                replicas: spec["replicas"].as_i64(),
                suspend: is_on(["suspend", "suspended"]),
                paused: is_on(["paused", "pause"]),
            },
            status: OtherStatus {
                conditions: conditions(&object, description),
                ..OtherStatus::read(status)
            },
            kept: Kept::deserialize(&klaxon).unwrap_or_else(|_| Kept {
                fields: described_fields(&object, &meta.labels, description),
                failure,
                uses: references(&object, &meta.namespace, description),
                applies_to: (description.applies_to.iter())
                    .flat_map(|path| path.values(&object))
                    .filter_map(|it| Some(name(it)?.to_owned()))
                    .collect(),
                spec_written: writes.last_of_spec(),
                status_written: writes.last_of_status(),
            }),
            health: ResourceHealth::Unknown,
        };
        if let Some(beside) = beside.filter(|_| other.status.message.is_empty()) {
            let OtherStatus { message, error, .. } = OtherStatus::read(beside);
            other.status.message = if message.is_empty() { error } else { message };
        }
        Ok((meta, other, writes.writes(kind)))
    }

    /// Works out a custom resource's health, and drops the text that no finding will quote.
    pub(super) fn assess(&mut self, kind: Kind, meta: &mut Meta) {
        let signals = Resource::new(kind, meta, self).signals();
        self.health = signals.first().map(|signal| signal.health).unwrap_or_default();
        if !self.health.needs_attention() {
            self.status.message = String::new();
            self.status.conditions.iter_mut().for_each(|it| it.message = String::new());
        }
        if meta.annotations.values().any(|value| value.len() > LONGEST_WORD) {
            meta.annotations.retain(|_, value| value.len() <= LONGEST_WORD);
        }
    }

    pub(super) fn field(&self, path: &str) -> impl Iterator<Item = &str> {
        self.kept.fields.iter().filter(move |it| it.path == path).map(|it| it.text.as_str())
    }
}

impl OtherStatus {
    fn read(status: &Json) -> Self {
        let first = |keys: &[&str], longest| {
            let mut texts = keys.iter().map(|key| message(&status[key], longest));
            texts
                .find(|text| !NO_TEXT.iter().any(|it| it.eq_ignore_ascii_case(text.trim())))
                .unwrap_or_default()
        };
        let word = |keys: &[&str]| {
            let found = keys.iter().find_map(|key| status[key].as_str());
            cut(found.unwrap_or_default(), LONGEST_WORD)
        };
        let ends = [
            "completionTime",
            "completionTimestamp",
            "completedAt",
            "finishedAt",
            "stoppedAt",
            "terminationTime",
        ];
        Self {
            conditions: Vec::new(),
            // Flux writes -1, and others 0, for none.
            observed_generation: number(&status["observedGeneration"]).filter(|&it| it > 0),
            phase: word(&["phase"]),
            state: word(&["state", "status"]),
            health: word(&["health"]),
            ready: status["ready"].as_bool(),
            replicas: number(&status["replicas"]),
            ready_replicas: number(&status["readyReplicas"])
                .max(number(&status["availableReplicas"])),
            message: first(&["message", "reason"], LONGEST_MESSAGE),
            error: first(
                &["error", "errorMessage", "failureMessage", "failureReason"],
                LONGEST_MESSAGE,
            ),
            completion_time: ends.iter().find_map(|key| time(&status[key])),
        }
    }
}

fn meta(metadata: Option<&RawValue>) -> Meta {
    let written = metadata.map_or("{}", RawValue::get);
    if let Ok(meta) = serde_json::from_str(written) {
        return meta;
    }
    let mut metadata: Json = serde_json::from_str(written).unwrap_or_default();
    // A manifest that no server has seen may have `version: 2` among its labels.
    for key in ["labels", "annotations"] {
        let entries = metadata.get_mut(key).and_then(Json::as_object_mut).into_iter().flatten();
        entries.for_each(|(_, value)| *value = text(value, usize::MAX).into());
    }
    if let Some(fields) = metadata.as_object_mut() {
        fields.retain(|key, value| Meta::deserialize(serde_json::json!({ key: value })).is_ok());
    }
    Meta::deserialize(metadata).unwrap_or_default()
}

/// The parts of a spec that the conventions or the description name.
fn switches(spec: Option<&RawValue>, description: &KindDescription) -> Json {
    let entries = spec.and_then(|spec| serde_json::from_str(spec.get()).ok());
    let entries: BTreeMap<String, &RawValue> = entries.unwrap_or_default();
    let is_wanted = |key: &str| SPEC_KEYS.contains(&key) || description.reads_spec_key(key);
    let wanted = entries.into_iter().filter(|(key, _)| is_wanted(key));
    Json::Object(
        wanted
            .map(|(key, raw)| (key, serde_json::from_str(raw.get()).unwrap_or_default()))
            .collect(),
    )
}

fn conditions(object: &Json, description: &KindDescription) -> Vec<Condition> {
    let usual: Vec<(&str, &Json)> = match &object["status"]["conditions"] {
        Json::Array(list) => list.iter().map(|it| ("", it)).collect(),
        Json::Object(by_type) => by_type.iter().map(|(key, it)| (key.as_str(), it)).collect(),
        _ => Vec::new(),
    };
    let nested = description.conditions.iter().flat_map(|path| path.values(object));
    let mut all: Vec<Condition> = Vec::new();
    for new in usual.into_iter().chain(nested.map(|it| ("", it))).filter_map(condition) {
        // Several parents or listeners may each have a condition of one type. Anywhere else a
        // repeated type is a history.
        let repeats = |old: &Condition| match description.conditions.is_empty() {
            true => old.kind == new.kind,
            false => old.kind == new.kind && old.status == new.status && old.message == new.message,
        };
        match all.iter().position(repeats) {
            Some(at) if all[at].last_transition_time <= new.last_transition_time => all[at] = new,
            None if all.len() < MOST_CONDITIONS => all.push(new),
            _ => {}
        }
    }
    // A policy of any group reports as Gateway API says: on each ancestor that it attaches to.
    let ancestors = object["status"]["ancestors"].as_array().into_iter().flatten();
    let lists = ancestors.filter_map(|it| it["conditions"].as_array());
    let lists = lists.filter(|_| description.conditions.is_empty());
    for new in lists.flatten().filter_map(|it| condition(("", it))) {
        match all.iter().position(|old| old.kind == new.kind) {
            Some(at) if new.is_troubled() => all[at] = new,
            None if all.len() < MOST_CONDITIONS => all.push(new),
            _ => {}
        }
    }
    all
}

fn condition((key, json): (&str, &Json)) -> Option<Condition> {
    let kind = json.as_object()?.get("type").and_then(Json::as_str).unwrap_or(key);
    let status = match text(&json["status"], LONGEST_WORD).to_ascii_lowercase().as_str() {
        // Argo CD lists only the conditions that hold.
        _ if json.get("status").is_none() => "True",
        "true" => "True",
        "false" => "False",
        _ => "Unknown",
    };
    (!kind.is_empty()).then(|| Condition {
        kind: cut(kind, LONGEST_WORD),
        status: status.into(),
        reason: text(&json["reason"], LONGEST_WORD),
        message: text(&json["message"], LONGEST_MESSAGE),
        last_transition_time: time(&json["lastTransitionTime"])
            .or_else(|| time(&json["lastUpdateTime"])),
        last_heartbeat_time: None,
        observed_generation: number(&json["observedGeneration"])
            .and_then(|it| it.try_into().ok())
            .unwrap_or_default(),
        severity: ConditionSeverity::deserialize(&json["severity"]).unwrap_or_default(),
    })
}

fn described_fields(
    object: &Json,
    labels: &Labels,
    description: &KindDescription,
) -> Vec<KeptField> {
    let label =
        |key: &str| Some(KeptField { path: key.into(), text: cut(labels.get(key)?, LONGEST_WORD) });
    let mut fields: Vec<_> = description.labels().filter_map(label).collect();
    for path in description.fields() {
        // Text in a spec could be a password. Switches and counts can't.
        let may_keep = |value: &&Json| path.spec_key().is_none() || !value.is_string();
        let texts = path.values(object).into_iter().filter(may_keep);
        let texts = texts.map(|it| text(it, LONGEST_MESSAGE)).filter(|text| !text.is_empty());
        for text in texts.take(MOST_VALUES) {
            let field = KeptField { path: path.as_str().to_owned(), text };
            if !fields.contains(&field) {
                fields.push(field);
            }
        }
    }
    fields
}

/// A field such as `syncState` or `job.status` that names a failure, and the struct that it is in.
fn failed_state<'a>(
    json: &'a Json,
    path: &str,
    depth: usize,
    is_wanted: &dyn Fn(&str) -> bool,
) -> Option<(KeptField, &'a Json)> {
    const DEEPEST: usize = 3;
    json.as_object()?.iter().find_map(|(key, value)| {
        let is_usual =
            depth == 1 && ["conditions", "health", "phase", "state", "status"].contains(&&**key);
        let path = || format!("{path}.{key}");
        match value {
            _ if health::is_about_the_past(key) => None,
            Json::String(text)
                if !is_usual && health::is_failed_state(key, text) && is_wanted(&path()) =>
            {
                Some((KeptField { path: cut(&path(), LONGEST_WORD), text: text.clone() }, json))
            }
            Json::Object(_) if depth < DEEPEST => {
                failed_state(value, &path(), depth + 1, is_wanted)
            }
            _ => None,
        }
    })
}

fn references(object: &Json, namespace: &str, description: &KindDescription) -> Vec<ObjectRef> {
    let of = |kind: Kind, json: &Json| {
        let namespace = name(&json["namespace"]).unwrap_or(namespace);
        let id = ObjectRef::new(kind, namespace, name(&json["name"])?);
        json.get("kind").is_none_or(|it| it == kind.name()).then_some(id)
    };
    let each = |reference: &UsedObject| {
        let found = reference.field.values(object).into_iter().take(MOST_VALUES);
        found.filter_map(|json| of(reference.kind, json)).collect::<Vec<_>>()
    };
    description.uses.iter().flat_map(each).collect()
}

fn name(json: &Json) -> Option<&str> {
    json.as_str().filter(|text| ValueType::Name.accepts(text))
}

/// Text, a list of texts, or a struct with a `message`.
fn message(json: &Json, longest: usize) -> String {
    match json {
        Json::String(text) => cut(text, longest),
        Json::Array(list) => {
            cut(&list.iter().filter_map(Json::as_str).collect::<Vec<_>>().join("; "), longest)
        }
        _ => cut(json["message"].as_str().unwrap_or_default(), longest),
    }
}

fn text(json: &Json, longest: usize) -> String {
    match json {
        Json::String(text) => cut(text, longest),
        Json::Bool(_) | Json::Number(_) => json.to_string(),
        _ => String::new(),
    }
}

/// It ends between words, as half of a token would no longer be recognised as a secret.
fn cut(text: &str, longest: usize) -> String {
    if text.len() <= longest {
        return text.to_owned();
    }
    let start = &text[..text.floor_char_boundary(longest - "…".len())];
    format!("{}…", start.rsplit_once(char::is_whitespace).map_or("", |(whole, _)| whole))
}

fn number(json: &Json) -> Option<i64> {
    json.as_i64().or_else(|| json.as_str()?.parse().ok())
}

/// Go writes the year 1 for a time that is not set.
fn time(json: &Json) -> Option<Time> {
    json.as_str()?.parse().ok().filter(|time: &Time| time.as_second() > 0)
}
