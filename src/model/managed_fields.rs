//! When an object was written, and by whom. The server notes when each manager last wrote, and
//! which fields are its own. It does not note which of them that write changed.

use std::collections::BTreeMap;

use jiff::SignedDuration;
use serde::{Deserialize, de::IgnoredAny};
use serde_json::{Value as Json, json, value::RawValue};

use super::{Kind, Object, Time};

/// The creation time and its entry's time come from two looks at the clock.
const AT_CREATION: SignedDuration = SignedDuration::from_secs(1);
const MOST_WRITES: usize = 6;
/// A longer list of keys gives way to the name of their parent, such as `data`.
const LONGEST_FIELD_LIST: usize = 200;
const LAST_APPLIED: &str = "f:kubectl.kubernetes.io/last-applied-configuration";

/// One manager's latest write of an object's content: not of its status, or of its metadata alone.
#[derive(Clone, Debug, PartialEq)]
pub struct FieldWrite {
    /// The program, such as `kubectl-edit` or `helm`.
    pub manager: Box<str>,
    /// The server does not date a write through the `scale` subresource.
    pub time: Option<Time>,
    /// Separated by spaces, so that they take one allocation.
    fields: Box<str>,
    /// The manager also owns labels or annotations, so that write may have changed only those.
    pub may_be_metadata: bool,
}

impl FieldWrite {
    /// What the manager owns, such as `spec.selector` or `data.strategy`.
    pub fn fields(&self) -> impl Iterator<Item = &str> {
        self.fields.split(' ')
    }

    /// Whether it may have set a field such as `spec.template`.
    pub fn covers(&self, field: &str) -> bool {
        let parent = field.split('.').next().unwrap_or_default();
        self.fields().any(|it| it == field || it == parent)
    }

    /// As an entry of `managedFields`, which reads back the same.
    pub(super) fn to_json(&self) -> Json {
        let mut fields = json!({});
        for field in self.fields() {
            match field.split_once('.') {
                Some((parent, key)) => {
                    fields[format!("f:{parent}")][format!("f:{key}")] = json!({})
                }
                None => fields[format!("f:{field}")] = json!({}),
            }
        }
        if self.may_be_metadata {
            fields["f:metadata"] = json!({ "f:labels": {} });
        }
        json!({ "manager": self.manager, "time": self.time, "fieldsV1": fields })
    }
}

impl Object {
    /// The dated writes after its creation, the oldest first.
    pub fn edits(&self) -> impl DoubleEndedIterator<Item = (Time, &FieldWrite)> {
        let dated = self.writes.iter().filter_map(|write| Some((write.time?, write)));
        dated.filter(|&(time, _)| is_after(time, self.meta.creation_timestamp))
    }

    /// Whoever created it, unless they have written it since.
    pub fn creator(&self) -> Option<&str> {
        let created = self.meta.creation_timestamp;
        let first = self.writes.iter().find(|it| it.time.is_some_and(|it| !is_after(it, created)));
        first.map(|write| &*write.manager)
    }
}

fn is_after(time: Time, created: Option<Time>) -> bool {
    created.is_none_or(|created| time.duration_since(created) > AT_CREATION)
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct ManagedFields<'a> {
    creation_timestamp: Option<Time>,
    #[serde(borrow)]
    managed_fields: Vec<Entry<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Entry<'a> {
    manager: String,
    time: Option<Time>,
    subresource: String,
    #[serde(borrow)]
    fields_v1: BTreeMap<&'a str, &'a RawValue>,
}

impl<'a> ManagedFields<'a> {
    pub fn of_metadata(metadata: Option<&'a RawValue>) -> Self {
        let text = metadata.map(RawValue::get).filter(|it| it.contains("\"managedFields\""));
        text.and_then(|it| serde_json::from_str(it).ok()).unwrap_or_default()
    }

    pub fn last_of_spec(&self) -> Option<Time> {
        self.last_of("f:spec")
    }

    pub fn last_of_status(&self) -> Option<Time> {
        self.last_of("f:status")
    }

    fn last_of(&self, part: &str) -> Option<Time> {
        let owners = self.managed_fields.iter().filter(|it| it.fields_v1.contains_key(part));
        owners.filter_map(|it| it.time).max()
    }

    /// The oldest first.
    pub fn writes(&self, kind: Kind) -> Box<[FieldWrite]> {
        let of_content = self.managed_fields.iter().filter(|it| it.subresource != "status");
        let mut writes: Vec<_> = of_content.filter_map(|it| self.write(it, kind)).collect();
        writes.sort_by_key(|write| write.time);
        writes.split_off(writes.len().saturating_sub(MOST_WRITES)).into()
    }

    fn write(&self, entry: &Entry, kind: Kind) -> Option<FieldWrite> {
        let is_edit = entry.time.is_none_or(|time| is_after(time, self.creation_timestamp));
        // Even the names of a Secret's keys are left unread.
        let lists_keys = is_edit && !matches!(kind, Kind::Secret | Kind::ControllerRevision);
        let content = entry.fields_v1.iter().filter_map(|(part, keys)| {
            let part = field_name(part).filter(|it| !["metadata", "status"].contains(it))?;
            Some(lists_keys.then(|| key_list(part, keys)).flatten().unwrap_or(part.into()))
        });
        let fields = content.collect::<Vec<_>>().join(" ");
        let metadata = entry.fields_v1.get("f:metadata").filter(|_| is_edit);
        (!fields.is_empty()).then(|| FieldWrite {
            manager: entry.manager.as_str().into(),
            time: entry.time,
            fields: fields.into(),
            may_be_metadata: metadata.is_some_and(|it| has_labels_or_annotations(it)),
        })
    }
}

fn field_name(key: &str) -> Option<&str> {
    key.strip_prefix("f:").filter(|name| !name.is_empty() && !name.contains(' '))
}

/// `data.a data.b`
fn key_list(part: &str, keys: &RawValue) -> Option<String> {
    let keys: BTreeMap<String, IgnoredAny> = serde_json::from_str(keys.get()).ok()?;
    let names = keys.keys().filter_map(|key| field_name(key));
    let list = names.map(|name| format!("{part}.{name}")).collect::<Vec<_>>().join(" ");
    (1..=LONGEST_FIELD_LIST).contains(&list.len()).then_some(list)
}

/// kubectl's copy of the manifest does not count: it changes only with something else.
fn has_labels_or_annotations(metadata: &RawValue) -> bool {
    #[derive(Default, Deserialize)]
    #[serde(default)]
    struct Owned {
        #[serde(rename = "f:labels")]
        labels: Option<IgnoredAny>,
        #[serde(rename = "f:annotations")]
        annotations: BTreeMap<String, IgnoredAny>,
    }
    let owned: Owned = serde_json::from_str(metadata.get()).unwrap_or_default();
    owned.labels.is_some() || owned.annotations.keys().any(|key| key != "." && key != LAST_APPLIED)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn written(kind: Kind) -> Object {
        let entry = |manager, second: u8, fields| {
            let time = format!("2026-05-01T10:00:{second:02}Z");
            json!({ "manager": manager, "time": time, "fieldsV1": fields })
        };
        let managed = [
            entry("kubectl-create", 0, json!({ "f:data": { ".": {}, "f:mode": {} } })),
            entry("kubectl-patch", 20, json!({ "f:data": { "f:app.ini": {} } })),
            entry("kubectl-label", 30, json!({ "f:metadata": { "f:labels": { "f:team": {} } } })),
            entry("operator", 40, json!({ "f:status": { "f:phase": {} } })),
        ];
        let metadata =
            json!({ "creationTimestamp": "2026-05-01T10:00:00Z", "managedFields": managed });
        Object::from_json(kind, &json!({ "metadata": metadata })).unwrap()
    }

    #[test]
    fn only_a_later_write_of_content_is_an_edit() {
        let object = written(Kind::ConfigMap);
        let edits: Vec<_> = object.edits().map(|(_, it)| (&*it.manager, &*it.fields)).collect();
        assert_eq!(edits, [("kubectl-patch", "data.app.ini")]);
        assert_eq!(object.creator(), Some("kubectl-create"));
        assert_eq!(Object::from_json(Kind::ConfigMap, &object.to_json()).unwrap(), object);
    }

    #[test]
    fn a_secret_keeps_no_key_and_a_pod_nothing() {
        let secret = written(Kind::Secret);
        assert_eq!(secret.edits().count(), 1);
        assert!(!secret.to_json().to_string().contains("app.ini"));
        assert!(written(Kind::Pod).writes.is_empty());
    }
}
