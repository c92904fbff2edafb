//! What the diagnosis concludes.

use std::{
    collections::{BTreeSet, HashSet},
    ops::Range,
    sync::Arc,
};

use jiff::SignedDuration;
use serde::{Deserialize, Serialize};

use super::*;

macro_rules! word_enums {
    ($($(#[$doc:meta])* $name:ident { $($variant:ident),* })*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[derive(strum::Display, strum::EnumString)]
        #[serde(rename_all = "kebab-case")]
        #[strum(serialize_all = "kebab-case")]
        pub enum $name { $($variant),* }
    )*};
}

word_enums! {
    Severity { Info, Warning, Error, Critical }
    Confidence { Possible, Likely, Confirmed }
    Role { Cause, Symptom }
    FindingState { Active, Resolved }
    /// How much one finding covers, or how far a cause reaches.
    Scope { Workload, Node, Cluster }
    /// What kind of failure a signature is.
    Effect {
        Crash, Unready, Scheduling, Image, Sandbox, Volume, ContainerStart, Admission, Eviction, Teardown,
        NodeDown, KubeletExit, RuntimeDown, Resources, ApiDown, Etcd, Auth, Tls, Dns, Connection, Routing,
        Controller, AppError, None
    }
    /// Who vouches for a finding, weakest first.
    Witness { Text, ContainerLog, NodeLog, Api }
}

/// Who could have written the evidence, which limits what a fix may change because of it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Trust {
    /// An ordinary pod printed it.
    Pod,
    /// It is an Event that any user of this namespace could have written.
    Namespace(String),
    /// Kubernetes, a node or a system component said it, or the user brought it.
    Cluster,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Finding {
    /// The signature's id.
    pub id: String,
    /// The ids of other signatures that saw the same failure, and whose evidence it holds.
    pub joined: BTreeSet<String>,
    /// Unique, and the same from one diagnosis to the next.
    pub key: String,
    pub title: String,
    pub label: String,
    pub explanation: String,
    /// What would settle it, if it isn't confirmed.
    pub settle: Option<String>,
    pub checks: Vec<Command>,
    pub role: Role,
    pub severity: Severity,
    pub confidence: Confidence,
    pub state: FindingState,
    pub effect: Effect,
    pub scope: Scope,
    /// The program exits because of it.
    pub fatal: bool,
    /// It only looks alarming.
    pub noise: bool,
    /// It began long ago, and is folded behind newer findings.
    pub chronic: bool,
    pub witness: Witness,
    pub trust: Trust,
    pub subject: Subject,
    /// Everything affected: the subject's workload or node first, then its pods.
    pub objects: Vec<ObjectRef>,
    /// What it hurts, itself or through its symptoms. Empty where nothing is known to be hurt.
    pub impact: Vec<Arc<Impact>>,
    /// The longest path of hurt objects that ends in this one, each depending on the next. Often empty.
    pub chain: Vec<ObjectRef>,
    pub count: u64,
    pub first_seen: Option<Time>,
    pub last_seen: Option<Time>,
    /// The longest that the container was seen to run before it failed.
    pub time_to_failure: Option<SignedDuration>,
    pub explained_by: Vec<CauseLink>,
    /// Why it ranks where it does, or why it counts as resolved.
    pub reasons: Vec<String>,
    /// What changed just before it began.
    pub changes: Vec<RecentChange>,
    pub evidence: Vec<Evidence>,
    /// For the templates in `fixes`.
    pub values: Values,
    /// As the signature has them. `fix::offers` decides which of them fit.
    pub fixes: Vec<Fix>,
}

/// What a finding is about. It comes from where the evidence was found, never from what it says.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Subject {
    /// The pod, Service, claim or other object that shows it best.
    pub object: Option<ObjectRef>,
    pub container: Option<String>,
    /// That pod's workload. A pod without one is its own.
    pub workload: Option<ObjectRef>,
    pub node: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct CauseLink {
    /// The key of the finding behind this one.
    pub key: String,
    pub reason: String,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct RecentChange {
    pub time: Time,
    pub text: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Evidence {
    pub source: String,
    pub line: Option<u64>,
    pub time: Option<Time>,
    /// The line as it was read. A long one is cut around the match.
    pub text: String,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub time_guessed: bool,
    /// For an Event, the namespace that it was written in.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub event_namespace: Option<String>,
    /// The bytes of `text` that matched.
    #[serde(skip)]
    pub matched: Option<Range<usize>>,
    /// Where the logs pane finds it, if it is a log line.
    #[serde(skip)]
    pub place: Option<Place>,
}

/// A line's place in the log store.
#[derive(Clone, Debug, PartialEq)]
pub struct Place {
    pub stream: Arc<Stream>,
    /// How many lines of the stream came before it.
    pub position: u64,
}

impl Evidence {
    /// To follow its source and line, so that a reader knows who could have written it.
    pub fn origin_note(&self) -> String {
        self.event_namespace.as_ref().map(|it| format!(" (event in {it})")).unwrap_or_default()
    }

    /// A statement about an object, as opposed to a line of a log.
    pub fn about(id: &ObjectRef, text: impl Into<String>) -> Self {
        Self { source: id.to_string(), text: text.into(), ..Self::default() }
    }
}

impl Subject {
    pub fn pod(&self) -> Option<&ObjectRef> {
        self.object.as_ref().filter(|object| object.kind == Kind::Pod)
    }
}

impl Finding {
    pub fn is_active(&self) -> bool {
        self.state == FindingState::Active
    }

    /// Whether this is its signature's id, or that of one that joined it.
    pub fn has_id(&self, id: &str) -> bool {
        self.id == id || self.joined.contains(id)
    }

    /// Whether it makes `scan` exit 1.
    pub fn is_alarm(&self) -> bool {
        self.is_active() && self.severity >= Severity::Error
    }

    /// Its own objects, then the others that it hurts. A fix acts only on the first of these.
    pub fn objects_and_victims(&self) -> Vec<&ObjectRef> {
        let hurt = self.impact.iter().map(|it| &it.object);
        let pods = self.impact.iter().flat_map(|it| &it.pods);
        let mut seen = HashSet::new();
        self.objects.iter().chain(hurt).chain(pods).filter(|&id| seen.insert(id)).collect()
    }

    /// `deployment/web → deployment/api`, if it has a chain.
    pub fn chain_text(&self) -> Option<String> {
        let names: Vec<_> = self.chain.iter().map(ObjectRef::kind_and_name).collect();
        (!names.is_empty()).then(|| names.join(" → "))
    }

    pub fn pods(&self) -> impl Iterator<Item = &ObjectRef> {
        self.objects.iter().filter(|object| object.kind == Kind::Pod)
    }
}
