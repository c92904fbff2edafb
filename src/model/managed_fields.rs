//! When an object was written. The server notes when each manager last wrote, and which fields are its own.

use serde::{Deserialize, de::IgnoredAny};
use serde_json::value::RawValue;

use super::Time;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Writes {
    managed_fields: Vec<Manager>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Manager {
    time: Option<Time>,
    fields_v1: Parts,
}

#[derive(Default, Deserialize)]
struct Parts {
    #[serde(rename = "f:spec")]
    spec: Option<IgnoredAny>,
    #[serde(rename = "f:status")]
    status: Option<IgnoredAny>,
}

impl Writes {
    pub fn of_metadata(metadata: Option<&RawValue>) -> Self {
        metadata.and_then(|it| serde_json::from_str(it.get()).ok()).unwrap_or_default()
    }

    pub fn of_object(json: &[u8]) -> Self {
        #[derive(Deserialize)]
        struct Envelope {
            metadata: Writes,
        }
        serde_json::from_slice(json).map(|it: Envelope| it.metadata).unwrap_or_default()
    }

    pub fn last_of_spec(&self) -> Option<Time> {
        self.last(|parts| parts.spec.is_some())
    }

    pub fn last_of_status(&self) -> Option<Time> {
        self.last(|parts| parts.status.is_some())
    }

    fn last(&self, owns: impl Fn(&Parts) -> bool) -> Option<Time> {
        self.managed_fields.iter().filter(|it| owns(&it.fields_v1)).filter_map(|it| it.time).max()
    }
}
