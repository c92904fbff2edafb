//! A Kubernetes event.

use serde::{Deserialize, Serialize};

use super::*;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Event {
    /// Stays the same when the event repeats: its UID, or its place in a file.
    pub key: String,
    /// `None` if the event doesn't say, or gives a custom kind without its group.
    pub about: Option<ObjectRef>,
    /// `kind/name` as the event gave it, for any kind.
    pub about_text: String,
    pub namespace: String,
    pub container: Option<String>,
    pub warning: bool,
    pub reason: String,
    pub message: String,
    /// Who reported it, such as `kubelet`.
    pub reporter: String,
    pub node: Option<String>,
    pub count: u32,
    pub first: Option<Time>,
    pub last: Option<Time>,
    /// The row of pasted text that it was read from.
    pub cited: Option<Evidence>,
}

api_struct! {
    /// Both API views of an event, core/v1 and events.k8s.io.
    pub struct ApiEvent {
        pub metadata: Meta,
        #[serde(alias = "regarding")]
        pub involved_object: Involved,
        #[serde(rename = "type")]
        pub kind: String,
        pub reason: String,
        #[serde(alias = "note")]
        pub message: String,
        #[serde(alias = "deprecatedSource")]
        pub source: EventSource,
        #[serde(alias = "reportingController")]
        pub reporting_component: String,
        #[serde(alias = "deprecatedCount")]
        pub count: u32,
        #[serde(alias = "deprecatedFirstTimestamp")]
        pub first_timestamp: Option<Time>,
        #[serde(alias = "deprecatedLastTimestamp")]
        pub last_timestamp: Option<Time>,
        pub event_time: Option<Time>,
        pub series: Option<EventSeries>,
    }

    pub struct Involved {
        pub api_version: String,
        pub kind: String,
        pub namespace: String,
        pub name: String,
        pub field_path: String,
    }

    pub struct EventSource {
        pub component: String,
        pub host: String,
    }

    pub struct EventSeries {
        pub count: u32,
        pub last_observed_time: Option<Time>,
    }
}

impl From<ApiEvent> for Event {
    fn from(api: ApiEvent) -> Self {
        let (meta, about, series) =
            (api.metadata, api.involved_object, api.series.unwrap_or_default());
        let container =
            about.field_path.split_once('{').and_then(|(_, rest)| rest.strip_suffix('}'));
        let first = api.first_timestamp.or(api.event_time).or(meta.creation_timestamp);
        Self {
            key: if meta.uid.is_empty() {
                format!("{}/{}", meta.namespace, meta.name)
            } else {
                meta.uid
            },
            about: Kind::from_api(&about.api_version, &about.kind)
                .map(|kind| ObjectRef::new(kind, &about.namespace, &about.name)),
            about_text: format!("{}/{}", about.kind.to_ascii_lowercase(), about.name),
            namespace: meta.namespace,
            container: container.map(str::to_owned),
            warning: api.kind == "Warning",
            reason: api.reason,
            message: api.message,
            reporter: if api.source.component.is_empty() {
                api.reporting_component
            } else {
                api.source.component
            },
            node: Some(api.source.host).filter(|host| !host.is_empty()),
            count: series.count.max(api.count).max(1),
            first,
            last: series.last_observed_time.or(api.last_timestamp).or(first),
            cited: None,
        }
    }
}

impl Event {
    /// The one line that signatures are matched against.
    pub fn text(&self) -> String {
        let kind = if self.warning { "Warning" } else { "Normal" };
        format!("{kind} {}: {}", self.reason, one_line(&self.message))
    }
}
