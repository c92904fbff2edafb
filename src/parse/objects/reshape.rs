//! Objects that a Go program saved in a shape of its own, put back into the API's.

use serde_json::{Map, Value as Json};

type Fields = Map<String, Json>;

/// Fields whose keys are the user's, and stay as they are.
const MAPS: &[&str] = &[
    "allocatable",
    "annotations",
    "binaryData",
    "capacity",
    "data",
    "hard",
    "labels",
    "limits",
    "matchLabels",
    "nodeSelector",
    "parameters",
    "requests",
    "selector",
    "used",
];

/// `None` unless the JSON has such a shape.
pub fn to_api_shape(json: &[u8]) -> Option<Vec<u8>> {
    let fields: Fields = serde_json::from_slice(json).ok()?;
    let is_go = |key: &String| key.starts_with(|c: char| c.is_ascii_uppercase());
    let has = |key| fields.contains_key(key);
    let is_internal = has("name") && (has("uid") || has("selfLink")) && fields.keys().any(is_go);
    (is_internal || has("ObjectMeta")).then_some(())?;
    serde_json::to_vec(&from_go(fields, true)).ok()
}

/// Dumps of 2017 hold the server's internal types. Their fields have Go's names, and
/// those of the metadata, which keep the API's, stand among them.
fn from_go(fields: Fields, has_metadata: bool) -> Fields {
    let (mut api, mut metadata) = (Fields::new(), Fields::new());
    for (key, value) in fields {
        match (key.as_str(), value) {
            (_, Json::Null) => {}
            ("TypeMeta", Json::Object(inner)) => api.extend(inner),
            ("ObjectMeta", Json::Object(inner)) => metadata.extend(inner),
            ("kind" | "apiVersion", value) => drop(api.insert(key, value)),
            (_, value) if has_metadata && key.starts_with(char::is_lowercase) => {
                metadata.insert(key, value);
            }
            (_, value) => {
                let key = api_name(&key);
                let value = if MAPS.contains(&key.as_str()) { value } else { nested(&key, value) };
                api.insert(key, value);
            }
        }
    }
    if has_metadata {
        api.insert("metadata".into(), metadata.into());
    }
    if let Some(uses_host) =
        api.get("securityContext").and_then(|it| it.get("hostNetwork")).cloned()
    {
        api.insert("hostNetwork".into(), uses_host);
    }
    api
}

fn nested(key: &str, value: Json) -> Json {
    match value {
        Json::Object(fields) => from_go(fields, matches!(key, "template" | "jobTemplate")).into(),
        Json::Array(items) => items.into_iter().map(|item| nested("", item)).collect(),
        other => other,
    }
}

/// `podIP` for `PodIP`, `httpGet` for `HTTPGet`, `uid` for `UID`.
fn api_name(go_name: &str) -> String {
    if go_name == "LastTerminationState" {
        return "lastState".into();
    }
    let capitals = go_name.bytes().take_while(u8::is_ascii_uppercase).count();
    let begins_next_word = capitals > 1 && capitals < go_name.len();
    let (first, rest) = go_name.split_at(capitals - usize::from(begins_next_word));
    first.to_ascii_lowercase() + rest
}
